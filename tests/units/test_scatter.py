"""Folds by key, against NumPy."""

import os

import numpy as np
import pytest
from harness import check, close, refused, run


def by_key(op, values, keys, size, mask=True, axes=None):
    axes = np.ndim(keys) if axes is None else axes
    values, keys, mask = np.broadcast_arrays(values, keys, mask)
    kept, kind = values.shape[: values.ndim - axes], values.dtype.kind
    if op == "sum":
        out = np.zeros((*kept, size), {"f": np.longdouble, "c": "c16"}.get(kind, "i8"))
    else:
        ends = (
            (-np.inf, np.inf)
            if kind == "f"
            else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        )
        out = np.full((*kept, size), ends[op == "min"], values.dtype)
    rows = [place[mask] for place in np.indices(values.shape)[: len(kept)]]
    with np.errstate(invalid="ignore"):
        {"sum": np.add, "min": np.minimum, "max": np.maximum}[op].at(
            out, (*rows, keys[mask]), values[mask]
        )
    return out.astype(values.dtype) if kind in "fc" else out


def test_a_stack_with_one_set_of_keys(rng, either_plan):
    x = rng.normal(size=(9, 37, 132)).astype("f4")
    keys = np.hypot(*np.indices(x.shape[1:])).astype("i2") * 3 + rng.integers(0, 3, x.shape[1:])
    mask = rng.random(keys.shape) < 0.9
    keys[~mask] = -7
    text = "{type: scatter, in: x, keys: keys, size: 420, where: mask}"
    check({text: by_key("sum", x, keys, 420, mask)}, x=x, keys=keys, mask=mask)


def test_each_key_keeps_its_own_digits(rng, either_plan):
    keys = rng.integers(0, 8, (2, 1001))
    x = (rng.normal(1, 1, keys.shape) * 1e8 ** (keys - 4.0)).astype("f4")
    keys[0, :4], x[0, :4] = [8, 9, 9, 10], [-np.inf, np.inf, -np.inf, np.nan]
    text = """
        sums: {type: scatter, in: x, keys: keys, size: 12, axes: 1}
        least: {type: scatter, in: x, keys: keys, size: 12, axes: 1, op: min}
    """
    out = run(text, x=x, keys=keys)
    np.testing.assert_allclose(out["sums"], by_key("sum", x, keys, 12, axes=1), 2e-7)
    close(out["least"], by_key("min", x, keys, 12, axes=1), 0)


def test_counts_means_and_weights(rng):
    x, keys = rng.normal(size=(2, 50)).astype("f4"), rng.integers(0, 5, 50, "u1")
    counts = np.bincount(keys, minlength=6)
    with np.errstate(invalid="ignore"):
        means = (by_key("sum", x, keys, 6) / counts).astype("f4")
    weighed = [np.histogram(keys, 3, (1, 4), weights=row)[0] for row in x]
    cases = {
        "{type: scatter, keys: keys, size: 6, op: count}": counts,
        "{type: scatter, in: x, keys: keys, size: 6, op: mean}": means,
        "{type: histogram, in: keys, bins: 3, low: 1, high: 4, weights: x}": np.array(weighed),
    }
    check(cases, x=x, keys=keys)


def test_refusals():
    keys = np.array([0, 2, 2**32 + 1])
    text = "y: {type: scatter, keys: %s, size: 3}\nz: {type: write, in: y, path: y.npy}"
    refused(text % "keys", "unit 'y'", "out of range", "0 to 2", status=1, keys=keys)
    refused(text % "keys", "out of range", status=1, keys=np.array([0, -1, 1]))
    refused(text % "keys / 2", "integers, not f", keys=keys)
    refused(text % "keys, in: [1, 2]", "do not broadcast", keys=keys)
    refused(text % "keys, axes: 2", "the last 2 axes", keys=keys)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("MILLRACE_SEEDS", "8"))))
def test_any_shape(either_plan, seed):
    rng = np.random.default_rng(seed)
    frames, size = int(rng.choice([1, 3, 8, 21])), int(rng.choice([1, 7, 900, 70_000]))
    shape = [(5,), (9001,), (70, 203), (130, 256), (3, 40, 5)][rng.integers(5)]
    dtype = ["f4", "f8", "i2", "i8", "c8", "u4"][seed % 6]
    x = (
        (rng.normal(size=(frames, *shape)) * 1000)
        .astype("i8" if dtype == "u4" else dtype)
        .astype(dtype)
    )
    keys = rng.integers(0, size, shape) // int(rng.choice([1, 1, size]))
    mask = rng.random(x.shape if seed % 5 == 4 else shape) < 0.8
    text = "{type: scatter, in: x, keys: keys, where: mask, size: %d, op: %s}"
    ops = ["sum"] if dtype == "c8" else ["sum", "min", "max"]
    cases = {text % (size, op): by_key(op, x, keys, size, mask) for op in ops}
    check(cases, x=x, keys=keys, mask=mask)
