"""Data of another length finds its kernels compiled, and they give the right values for it."""

import json

import numpy as np
import pytest
from harness import case_units, check, millrace, run, workflow
from scipy import ndimage


def reduction(op, axis, more=""):
    return f"{{type: reduce, in: x, op: {op}, axis: {axis}{more}}}"


def stack_cases(rng, length):
    x, image = rng.random((length, 23, 31), "f4"), rng.random((23, 31), "f4")
    cases = {
        "(x - image) / size(x, 0)": (x - image) / np.float32(length),
        reduction("mean", 0): x.mean(0),
        reduction("max", 2): x.max(2),
        reduction("std", "all"): x.std(),
        "{type: slice, in: x, at: '::-1, 2:'}": x[::-1, 2:],
        "{type: pad, in: x, width: 2, mode: wrap}": np.pad(x, 2, "wrap"),
        "{type: maximum, in: x, size: [3, 3, 1]}": ndimage.maximum_filter(x, (3, 3, 1)),
        "{type: median, in: x, size: [3, 3, 3]}": ndimage.median_filter(x, 3),
        "{type: sort, in: x}": np.sort(x),
        "{type: linspace, start: 0, stop: 3, count: 'size(x, 0)', dtype: f32}": np.linspace(
            0, 3, length, dtype="f4"
        ),
    }
    return cases, {"x": x, "image": image}


def signal_cases(rng, length):
    x = rng.random(length, "f4")
    cases = {
        "x * x + 1": x * x + 1,
        reduction("mean", 0): x.mean(),
        reduction("argmax", 0): x.argmax(),
        "{type: median, in: x, size: 5}": ndimage.median_filter(x, 5),
        "{type: histogram, in: x, bins: 8, low: 0, high: 1}": np.histogram(x, 8, (0, 1))[0],
        "{type: concat, in: [x, x * 2]}": np.concatenate([x, x * 2]),
    }
    return cases, {"x": x}


def turned_cases(rng, length):
    """The length becomes a stride. One that aligns the rows would get vectors of its own."""
    x = rng.random((length, 23, 31), "f4")
    return {"{type: transpose, in: x}": x.T}, {"x": x}


def sources(cases, inputs):
    names, body = case_units(cases, "")
    plan = json.loads(millrace("plan", workflow(body, names, **inputs), "--json").stdout)
    return {
        step["source"] for stage in plan["stages"] for step in stage["steps"] if "source" in step
    }


@pytest.mark.parametrize(
    ("make", "lengths"),
    [(stack_cases, (100, 101)), (turned_cases, (101, 103)), (signal_cases, (100_003, 100_777))],
)
def test_lengths_share_their_kernels(rng, either_plan, make, lengths):
    first = sources(*make(rng, lengths[0]))
    for length in lengths:
        cases, inputs = make(rng, length)
        assert sources(cases, inputs) == first
        check(cases, **inputs)


def test_a_short_last_chunk_compiles_nothing(rng, tmp_path):
    """The length is a prime, and a cache of its own shows what is compiled."""
    x, image = rng.random((1009, 32, 32), "f4"), rng.random((32, 32), "f4")
    env = {"XDG_CACHE_HOME": tmp_path / "cache"}
    out = run("y: x - image", "--memory", "3M", env=env, x=x, image=image)
    np.testing.assert_array_equal(out["y"], x - image)
    assert out.report["chunks"] > 1 and out.report["compiled"] == 1


def test_divisions_by_arguments_are_exact(rng):
    """Joining the axes of a transposed array divides each index by the length."""
    for length in [33, 63, 65, 1023, 4097, *rng.integers(33, 5000, 3)]:
        x = np.arange(length * 37, dtype="i4").reshape(length, 37)
        check(
            {"flat + 1": x.T.ravel().astype("i8") + 1},
            units="turned: transpose(x)\nflat: reshape(turned, [-1])",
            x=x,
        )
