"""What the tests of chunked and other stores share."""

import json

import numpy as np
from harness import check, millrace, run


def sample(rng, dtype, *shape):
    """Random elements, of which half are small, so that they compress."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) > 0.5)
    if dtype.kind in "iu":
        native = dtype.newbyteorder("=")
        values = rng.integers(np.iinfo(native).min, np.iinfo(native).max, shape, native)
    else:
        values = rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
    return np.asarray(np.where(rng.random(shape) > 0.5, values, 1), dtype)


def reads(cases, *arguments, env=None):
    """Checks {a read unit's attributes, from its path on: its array}."""
    wanted = {
        f"{{type: read, path: {text}}}": array.astype(array.dtype.newbyteorder("="))
        for text, array in cases.items()
    }
    return check(wanted, *arguments, tolerance=0, env=env)


def writes(cases, *arguments, env=None):
    """Writes {a write unit's attributes, from its path on: its array}."""
    units = [f"w{n}: {{type: write, in: x{n}, path: {text}}}" for n, text in enumerate(cases)]
    arrays = {f"x{n}": array for n, array in enumerate(cases.values())}
    return run("\n".join(units), *arguments, env=env, **arrays)


def same(got, want):
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def attributes_of(path, place=0):
    return json.loads(millrace("inspect", path, "--json").stdout)["datasets"][place]["attributes"]


def axes_of(path, place=0):
    found = attributes_of(path, place)
    return [found.get(name) for name in ("axis_names", "voxel_size", "voxel_unit")]
