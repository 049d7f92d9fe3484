"""solve, inv, det, eigh and lstsq against NumPy, with tables in registers and in both memories."""

import json

import numpy as np
import pytest
from batches import GPU, Batch, compared, together
from harness import check, close, millrace, refused, run
from numpy import linalg


def noise(rng, *shape, dtype="f4"):
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def regular(rng, *shape, dtype="f4"):
    """Well conditioned, and with small numbers on the diagonal, so that rows must change places."""
    side = shape[-1]
    values = noise(rng, *shape, side, dtype=dtype) / (3 * side**0.5)
    return (values + np.roll(np.eye(side), 1, 0)).astype(dtype)


def eliminations(rng, batch, side, columns, dtype):
    a, b = regular(rng, batch, side, dtype=dtype), noise(rng, batch, side, columns, dtype=dtype)
    cases = {"{type: solve, a: a, b: b}": linalg.solve(a, b), "{type: det, a: a}": linalg.det(a)}
    return compared(cases, a=a, b=b)


def eigenvectors(a, uplo="L"):
    """The triangle that is not read holds other numbers."""
    lower = np.tril(a if uplo == "L" else a.conj().swapaxes(-1, -2), -1)
    whole = lower + lower.conj().swapaxes(-1, -2) + a.real * np.eye(a.shape[-1])
    sizes = abs(whole).max((-1, -2), keepdims=True, initial=1e-300)

    def verify(values, vectors):
        assert (values.dtype, vectors.dtype) == (a.real.dtype, a.dtype)
        tolerance = 2e-5 if values.dtype == "f4" else 1e-13
        close(values / sizes[..., 0], linalg.eigvalsh(whole / sizes), tolerance)
        rebuilt = vectors * (values[..., None, :] / sizes) @ vectors.conj().swapaxes(-1, -2)
        close(rebuilt, whole / sizes, tolerance)
        identity = np.broadcast_to(np.eye(a.shape[-1]), a.shape)
        close(vectors @ vectors.conj().swapaxes(-1, -2), identity, tolerance)

    text = f"e: {{type: eigh, a: a, uplo: {uplo}}}\nvectors: e.eigenvectors"
    return Batch(text, dict(a=a), ["e", "vectors"], verify)


def awkward_tensors(rng):
    a = noise(rng, 300, 3, 3)
    a[0], a[1], a[2] = 0, 1, np.diag([2, -1, 2])
    a[3] *= 1e30
    a[4] *= 1e-30
    gradients = noise(rng, 50, 3, 1)
    a[5:55] = gradients * gradients.swapaxes(1, 2)
    return eigenvectors(a)


def fits(a, b):
    def verify(x, residuals, rank, s):
        assert x.dtype == np.result_type(a, b) and rank.dtype == "i8"
        lefts = np.broadcast_to(a, x.shape[:1] + a.shape[-2:])
        for n, (left, right) in enumerate(zip(lefts, b)):
            want, _, want_rank, want_s = linalg.lstsq(left, right, rcond=None)
            assert rank[n] == want_rank
            close(x[n], want)
            close(s[n], want_s)
            errors = (abs(left @ want - right) ** 2).sum(0)
            assert abs(residuals[n] - errors).max() <= 1e-4 * (abs(right) ** 2).sum(0).max()

    text = "f: {type: lstsq, a: a, b: b}\nresiduals: f.residuals\nrank: f.rank\ns: f.s"
    return Batch(text, dict(a=a, b=b), ["f", "residuals", "rank", "s"], verify)


def fits_of_any_rank(rng):
    a = rng.integers(-9, 9, (40, 11, 3)).astype("f4")
    a[0], a[1, :, 2], a[2, :, 0] = 0, a[1, :, 0] - 2 * a[1, :, 1], 0
    return fits(a, noise(rng, 40, 11, 1))


def test_tiny_matrices(rng):
    a, v = regular(rng, 2, 70, 4), noise(rng, 4, dtype="f8")
    together(
        eliminations(rng, 1001, 3, 7, "f4"),
        compared(
            {
                "{type: inv, a: a}": linalg.inv(a),
                "{type: solve, a: a, b: v}": linalg.solve(a, v[None, None, :, None])[..., 0],
            },
            a=a,
            v=v,
        ),
        awkward_tensors(rng),
        fits_of_any_rank(rng),
    )


def test_larger_matrices_as_on_a_gpu(rng):
    together(
        eliminations(rng, 5, 70, 3, "c16"),
        eigenvectors(noise(rng, 4, 13, 13, dtype="c8"), "U"),
        fits(noise(rng, 300, 12, dtype="f8") * 1e200, noise(rng, 3, 300, 5, dtype="f8")),
        env=GPU,
    )


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("side", [1, 2, 5, 8, 9, 33, 64, 130])
def test_sizes_and_types(rng, either_plan, side, dtype):
    batch = 3 + 200 // side
    rows = rng.choice([max(side - 2, 1), 2 * side + 1, 9 * side + 300])
    together(
        eliminations(rng, batch, side, rng.choice([1, side, 2 * side + 1]), dtype),
        eigenvectors(noise(rng, batch, side, side, dtype=dtype)),
        fits(noise(rng, 2, rows, side, dtype=dtype), noise(rng, 2, rows, 5, dtype=dtype)),
    )


def test_singular_matrices_are_reported(rng):
    """Products of thin matrices are singular, though rounding leaves few of their pivots zero."""
    a = (rng.integers(-9, 9, (500, 4, 3)) @ rng.integers(-9, 9, (500, 3, 4))).astype("f4")
    scales = np.array([1e-15, 1, 1e15, 1], "f4")
    a[:100] = regular(rng, 100, 4) * scales[:, None] * scales[::-1]
    a[0, 1, 2] = np.nan
    out = run("x: {type: inv, a: a, singular: nan}\nd: {type: det, a: a}", a=a)
    assert np.isnan(out["x"][100:]).all() and not out["d"][100:].any()
    assert np.isnan(out["x"][0]).any() and np.isfinite(out["x"][1:100]).all()
    close(out["d"][1:100], linalg.det(a[1:100]))
    text = "x: {type: inv, a: a}\nsave: {type: write, in: x, path: x.npy}"
    refused(text, "unit 'x'", "a matrix is singular", status=1, a=a)
    a[100:] = np.eye(4)
    run(text, a=a)


def test_neighbours_fuse_and_stacks_stream(rng):
    a, b = noise(rng, 30000, 2, 2), noise(rng, 30000, 2, 1)
    units = 'x: {type: solve, a: "a / 8 + [[1, 0], [0, 1]]", b: 2 * b}'
    want = abs(linalg.solve(a / 8 + np.eye(2, dtype="f4"), 2 * b))
    assert check({"abs(x)": want}, "--memory", "400K", units=units, a=a, b=b).report["chunks"] > 1
    plan = json.loads(millrace("plan", "case.yaml", "--json").stdout)
    assert [step["kind"] for step in plan["stages"][0]["steps"]].count("kernel") == 1


@pytest.mark.slow
def test_rows_past_a_length_do_not_count(rng):
    """`measure` has room for more objects than it finds."""
    image = np.zeros((12, 12), "u1")
    areas = np.array([1, 2, 5, 7])
    for row, area in enumerate(areas):
        image[2 * row, :area] = 1
    shared, b = regular(rng, 6), noise(rng, 5, 6, 2)
    text = """
        area: f32(measure(label(image)).area)
        inverses: inv(area[:, None, None] * [[0, 1], [2, 0]])
        line: lstsq(area[:, None] ** [0, 1], 3 + 2 * area)
        x: solve(shared, b)
        """
    out = run(text, outputs="inverses line x", image=image, shared=shared, b=b)
    close(out["inverses"], linalg.inv(areas[:, None, None] * [[0, 1], [2, 0]]))
    close(out["line"], [3, 2])
    close(out["x"], linalg.solve(shared[None], b))


def test_empty_stacks_and_matrices():
    none, flat = np.zeros((0, 3, 3), "f4"), np.zeros((2, 0, 0), "f4")
    cases = {
        "{type: inv, a: stack}": none,
        "{type: det, a: flat}": np.ones(2, "f4"),
        "{type: eigh, a: flat}": np.zeros((2, 0), "f4"),
    }
    check(cases, stack=none, flat=flat)


def test_bad_shapes(rng):
    a = noise(rng, 5, 3, 3)
    refused("x: {type: inv, a: a}", "[3, 4]", "square", a=noise(rng, 3, 4))
    refused("x: {type: det, a: 2}", "square")
    refused("x: {type: eigh, a: a}", "at most 256", a=noise(rng, 257, 257))
    refused("x: {type: solve, a: a, b: b}", "last axis of 1", a=a, b=noise(rng, 5, 3))
    refused("x: {type: solve, a: a, b: b}", "broadcast", a=a, b=noise(rng, 2, 3, 1))
    refused("x: {type: lstsq, a: a, b: b}", "an equation", a=noise(rng, 0, 2), b=noise(rng, 0))
