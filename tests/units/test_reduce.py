"""The reduce unit, against NumPy in double precision."""

import warnings

import numpy as np
from harness import check, close, refused, run


def cases(name, x, ops, axis=None, keepdims=False):
    """{unit: result} for each operation in `ops`."""
    inexact = x.dtype if x.dtype in ("f8", "c8", "c16") else np.dtype("f4")
    inexact = np.dtype("f8") if x.dtype.kind in "iu" and x.itemsize > 2 else inexact
    real = np.empty(0, inexact).real.dtype
    types = {"sum": "i8" if x.dtype.kind in "biu" else inexact, "mean": inexact, "var": real}
    types |= {"std": real, "min": x.dtype, "max": x.dtype, "any": "?", "all": "?"}
    wide = x.astype({"f": "f8", "c": "c16"}.get(x.dtype.kind, "i8"))
    more = "" if axis is None else f", axis: {np.array(axis).tolist()}"
    more += ", keepdims: true" if keepdims else ""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            f"{{type: reduce, in: {name}, op: {op}{more}}}": np.asarray(
                getattr(np, op)(wide, axis=axis, keepdims=keepdims), types.get(op, "i8")
            )
            for op in ops.split()
        }


def test_axes(rng, either_plan):
    x = rng.normal(size=(5, 37, 70)).astype("f4")
    check(
        cases("x", x, "sum argmax")
        | cases("x", x, "std", -1, keepdims=True)
        | cases("x", x, "min argmin", 1)
        | cases("x", x, "mean", (0, 2)),
        x=x,
    )


def test_types(rng):
    counts = rng.integers(0, 65536, (6, 50)).astype("u2")
    half = np.full((6, 50), 2000, "f2")
    waves = (rng.normal(size=(6, 50)) + 1j * rng.normal(size=(6, 50))).astype("c8")
    far = rng.integers(0, 9, (6, 50)) + 2**40
    flags = rng.random((6, 50)) < [[0], [1], [0.5], [0.01], [0.99], [0.5]]
    check(
        cases("counts", counts, "sum mean max", 1)
        | cases("half", half, "sum min", 1)
        | cases("waves", waves, "mean var", 1)
        | cases("far", far, "var", 1)
        | cases("flags", flags, "sum min argmax any all", 1),
        counts=counts,
        half=half,
        waves=waves,
        far=far,
        flags=flags,
    )


def test_nan_infinity_and_ties(either_plan):
    x = np.zeros((5, 700), "f4")
    x[0, [600, 31, 300]] = np.nan
    x[1, [650, 9]], x[1, [10, 699]] = 4, -4
    x[2], x[3] = np.inf, -np.inf
    check(cases("x", x, "min max argmin argmax", 1), x=x)


def test_places_count_over_the_reduced_axes(rng):
    x = rng.permutation(60).reshape(3, 4, 5)
    want = x.transpose(1, 0, 2).reshape(4, 15).argmax(1)
    check({"{type: reduce, in: x, op: argmax, axis: [2, 0]}": want}, x=x)


def test_long_sums_far_from_zero(rng):
    x = (1000 + rng.normal(size=3_000_001)).astype("f4")
    out = run(
        "m: {type: reduce, in: x, op: mean}\nv: {type: reduce, in: x, op: var, axis: all}", x=x
    )
    close(out["m"], x.mean(dtype="f8"), 1e-6)
    close(out["v"], x.var(dtype="f8"))


def test_variance_in_one_pass_is_as_exact_as_in_two(rng, either_plan):
    x = rng.normal(size=(3001, 6)).astype("f4") + np.float32([0, 1e6, 0, 0, 0, 0])
    x[0, 2], x[:200, 3], x[200:, 3], x[:, 4], x[7, 5] = 1e6, 0, 0.7, 0.1, np.inf
    got = run("v: {type: reduce, in: x, op: var, axis: 0}", x=x)["v"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(got, x.var(0, "f8"), rtol=5e-6)


def test_folds_of_a_few_elements_need_no_kernel_of_their_own(rng):
    x = rng.integers(0, 3, (70, 3)).astype("f4")
    x[5, 1] = np.nan
    out = run(
        """
        _sum: {type: reduce, in: x, op: sum, axis: 1}
        _place: {type: reduce, in: x, op: argmax, axis: 1}
        both: complex(_sum, _place)
        """,
        x=x,
    )
    close(out["both"].real, x.sum(1), 0)
    close(out["both"].imag, x.argmax(1), 0)
    assert out.report["launches"] == 1


def test_empty_axes_and_scalars():
    empty, one = np.zeros((0, 3), "f4"), np.array(2.5, "f4")
    check(
        cases("empty", empty, "sum mean var any all", 0)
        | cases("empty", empty, "max", 1)
        | cases("one", one, "sum var argmin"),
        empty=empty,
        one=one,
    )


def test_refusals():
    x = np.zeros((0, 3), "f4")
    refused("m: {type: reduce, in: x, op: min}", "empty axis", x=x)
    refused("m: {type: reduce, in: x, op: sum, axis: [1, -1]}", "twice", x=x)
    refused("m: {type: reduce, in: x, op: sum, axis: 2}", "case.yaml:2:", "axis", x=x)
    refused("m: {type: reduce, in: x, op: max}", "no order", x=np.zeros(2, "c8"))
