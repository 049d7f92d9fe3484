"""What the files of cases share. test_package.py runs them."""

import millrace
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def function(inputs, units=None, params=None, options=None, **outputs):
    """A workflow with these outputs."""
    source = {"params": params, "inputs": inputs.split(), "outputs": outputs, "units": units}
    return millrace.Workflow(source, **options or {})


def same(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got, want)


def random_view(rng, shape, dtype="f4"):
    """Small whole numbers, with their axes in any order, and skipped, reversed or repeated."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, -1, -1, 0, 2, -3], len(shape))
    extents = [shape[axis] * abs(steps[axis]) or 1 for axis in order]
    extents = [extent + (rng.random() < 0.15) for extent in extents]
    memory = rng.integers(0, 9, extents).astype(dtype).transpose(np.argsort(order))
    view = memory[tuple(slice(None, None, step) if step else slice(1) for step in steps)]
    return np.broadcast_to(view[tuple(map(slice, shape))], shape)
