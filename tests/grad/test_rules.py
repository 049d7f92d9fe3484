"""The derivatives of maps, views, folds, products and windows."""

import numpy as np
import pytest
from gradients import check
from harness import close, run
from scipy import ndimage

ONE_OPERAND = "sqrt exp log log2 log10 sin cos tan sinh cosh tanh abs"
MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}
MODES["constant"] = "constant"


def test_functions(rng):
    names = f"{ONE_OPERAND} asin acos atan erf erfc log1p expm1 radians".split()
    steps = [f"x * {name}(5 * x)" for name in ("floor", "ceil", "round", "trunc", "sign")]
    check([f"{name}(x)" for name in names] + steps + ["-x"], rng, x=rng.uniform(0.1, 0.9, 7))


def test_two_operands_that_broadcast(rng):
    cases = [f"x {operator} y" for operator in "+ - * / % **".split()]
    cases += [f"{name}(x, y)" for name in "min max atan2 hypot".split()]
    cases += ["where(x > y, x * x, y)", "clip(x, 0.5 * y, y)", "x ** 3 * y ** -1.5", "x * (x // y)"]
    check(cases, rng, "x y", x=rng.uniform(0.5, 2, (4, 1)), y=rng.uniform(0.5, 2, 3))


def test_complex_values(rng):
    cases = [f"{name}(z)" for name in f"{ONE_OPERAND} conj real imag angle".split()]
    cases += ["z * x", "x / z", "z ** x", "x ** z", "z - x", "complex(x, x * x) * z", "var(z)"]
    z = rng.uniform(0.2, 1, 4) + 1j * rng.uniform(-1, 1, 4)
    check(cases, rng, "z x", z=z, x=rng.uniform(0.5, 2, 4))


def test_ties_and_corners_follow_pytorch():
    text = """absolute: grad(sum(abs(x)), x)
    larger: grad(sum(max(x, 0)), x)
    held: grad(sum(clip(x, 0, 2)), x)
    largest: grad(max(x), x)
    power: grad(sum(x ** 0 + sign(x)), x)
    spread: grad(std(x[2:]), x)"""
    out = run(text.replace("\n    ", "\n"), x=np.float32([-1, 0, 2, 2]))
    wanted = {"absolute": [-1, 0, 1, 1], "larger": [0, 0.5, 1, 1], "held": [0, 1, 1, 1]}
    wanted |= {"largest": [0, 0, 0.5, 0.5], "power": [0] * 4, "spread": [0] * 4}
    for name, want in wanted.items():
        close(out[name], want, 0, name)


def test_affine_views(rng):
    cases = ["x[1:-1, ::2]", "x[::-1, 5:0:-3]", "x[2]", "x[:, None, 3]", "x.T", "x[-1, -2]"]
    cases += ["reshape(x, (7, 4))[1:]", "concatenate([x[:1], 2 * x, x[2:]], axis=0)", "x[1:1]"]
    cases += [("[x[0], x[1] * x[2]]", "stack([x[0], x[1] * x[2]])"), "x[argmax(x[:, 0])]"]
    check(cases, rng, x=rng.standard_normal((4, 7)))


def test_indices(rng):
    cases = ["x[i]", "x[:, i]", "x[i, i]", "x[i[0], 1::2]", "x[i[:, :1], :, None][..., ::-1, :]"]
    check(cases, rng, x=rng.standard_normal((4, 5)), i=np.array([[3, 0, 3], [-1, 2, 0]]))


@pytest.mark.parametrize("widths", [[[2, 1], [0, 3]], [[7, 9], [0, 0]], [[0, 0], [41, 41]]])
def test_paddings(widths, rng):
    cases = [
        (f"pad(x, {widths}, mode={ours})", f"pad(x, {widths}, mode='{theirs}')")
        for ours, theirs in MODES.items()
    ]
    cases += [("pad(x, 2, mode=wrap)[1:4, 3:7]", "roll(x, (1, -1), (0, 1))")]
    check(cases, rng, x=rng.standard_normal((3, 4)))


def test_folds(rng):
    cases = [f"{name}(x, axis=0)" for name in "sum mean var std min max".split()]
    cases += ["var(x)", "max(x, axis=(0, 2))", "x / sum(x, axis=1, keepdims=True)"]
    cases += [("bin(x, [2, 1, 2])", "x.reshape(2, 2, 3, 1, 2).mean((1, 4))")]
    check(cases, rng, x=rng.uniform(1, 2, (4, 3, 2)))


@pytest.mark.parametrize("kind", [1, 1 + 0.5j])
def test_products(kind, rng):
    cases = ["a @ b", "a[0] @ b", "b.T @ transpose(a, (0, 2, 1))", "a @ b[:, 0]", "a[0, 0] @ b"]
    cases += ["a[:, None] @ transpose(a, (0, 2, 1))", "a[..., :2] @ b[:2]"]
    check(cases, rng, "a b", a=rng.random((2, 5, 6)) * kind, b=rng.random((6, 7)) * kind**2)


@pytest.mark.parametrize("mode", MODES)
def test_windows(mode, rng):
    cases = ["correlate(x, w, mode=M)", "correlate(x, [[1, 2], [0, -3], [4, 1]], mode=M)"]
    cases += ["gaussian(x, 1.3, mode=M)"]
    cases = [(case.replace("=M", f"={mode}"), case) for case in cases]
    check(cases, rng, "x w", {"M": mode}, x=rng.random((4, 7)), w=rng.random((2, 5)))


def test_orders(rng):
    cases = ["sort(x)", "quantile(x, 0.3)", "median(x, axis=0)", "prod(x * (x > -1), axis=1)"]
    cases += [
        (f"{name}(x, size=3)", f"ndimage.{name}_filter(x, 3)") for name in ("maximum", "median")
    ]
    cases += [("segment(x, 3, 2)", "stack([x[:, :3], x[:, 2:]], 1)")]
    check(cases, rng, x=rng.standard_normal((4, 5)))


def test_scans_and_scatters(rng):
    cases = ["cumsum(x, 1)", "cumprod(x * (x > -1), 1)", ("cummax(x, 0)", "maximum.accumulate(x)")]
    cases += [("lfilter([1, 2], [1, -0.5], x)", "signal.lfilter([1, 2], [1, -0.5], x)")]
    cases += [("scatter(x, i, 3)", "x @ eye(3)[i]")]
    cases += [("scatter(x, i, 3, op=max)", "stack([x[:, i == k].max(1) for k in range(3)], 1)")]
    check(cases, rng, x=rng.standard_normal((4, 5)), i=np.array([2, 0, 1, 2, 0]))


def test_sampling(rng):
    cases = [
        (f"map_coordinates(x, at, order={order}, mode=mirror)", f"sample(x, at, order={order})")
        for order in (1, 3)
    ]
    names = {"sample": lambda *both, order: ndimage.map_coordinates(*both, None, order, "mirror")}
    check(cases, rng, "x at", names, x=rng.random((4, 5)), at=rng.uniform(-1, 5, (2, 6)))


LINEAR_ALGEBRA = {name: getattr(np.linalg, name) for name in ("solve", "inv", "det", "pinv")}
LINEAR_ALGEBRA["eigh"] = np.linalg.eigh
# NumPy 1 takes a `b` of one axis fewer for vectors.
LINEAR_ALGEBRA["solve"] = lambda a, b: np.linalg.inv(a) @ b
REAL_OR_COMPLEX = [0, pytest.param(1j, marks=pytest.mark.slow)]


def numbers(rng, shape, imaginary):
    return rng.standard_normal(shape) + imaginary * rng.standard_normal(shape)


@pytest.mark.parametrize("imaginary", REAL_OR_COMPLEX)
def test_square_matrices(imaginary, rng):
    cases = ["solve(a, b)", "det(a)"]
    if imaginary:
        cases += [
            "inv(a)",
            "solve(a, b[:, 0])",
            "solve(a[0], b * a[:, :, :1])",
            "det(a[:, :1, :1])",
        ]
        cases += ["det(a[0, [0, 1, 1]])", "det(eye(6) + a.reshape(6, 3) @ a.reshape(3, 6) / 9)"]
    inputs = {"a": numbers(rng, (2, 3, 3), imaginary), "b": numbers(rng, (3, 2), imaginary)}
    check(cases, rng, "a b", LINEAR_ALGEBRA, **inputs)


@pytest.mark.slow
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_least_squares(imaginary, rng):
    cases = [
        ("lstsq(a, b)", "pinv(a) @ b"),
        ("lstsq(a[:, :2], b[:2, 0])", "pinv(a[:, :2]) @ b[:2, 0]"),
    ]
    cases += [("lstsq(a[0], b).residuals", "linalg.lstsq(a[0], b, None)[1]")]
    cases += [("lstsq(a[0][:, [0, 1, 1]], b)", "pinv(a[0][:, [0, 1, 1]], 1e-12) @ b")]
    inputs = {"a": numbers(rng, (2, 6, 3), imaginary), "b": numbers(rng, (6, 2), imaginary)}
    check(cases, rng, "a b", LINEAR_ALGEBRA, **inputs)


@pytest.mark.slow
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_eigenvalues_and_vectors(imaginary, rng):
    cases = [("eigh(a)", "eigh(a)[0]"), ("eigh(a, U)", "eigh(a, 'U')[0]")]
    cases += [("abs(eigh(a).eigenvectors)", "abs(eigh(a)[1])")]
    check(cases, rng, "a", LINEAR_ALGEBRA, a=numbers(rng, (2, 3, 3), imaginary))


TRANSFORMS = {name: getattr(np.fft, name) for name in "fft ifft rfft irfft rfftn irfftn".split()}


def test_fourier_transforms(rng):
    check(
        ["fft(z * irfft(z[:, :4] * rfft(x)))"],
        rng,
        "x",
        TRANSFORMS,
        x=rng.random((3, 6)),
        z=numbers(rng, (3, 6), 1j),
    )


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 5, 8, 17])
def test_transforms_that_pad_and_cut(length, rng):
    cases = [f"{name}(z, {length})" for name in ("fft", "ifft", "irfft")]
    cases += [f"rfft(x, {length}, 0, 'ortho')", f"fft(x, {length})", "rfftn(x)", "irfftn(z)"]
    check(cases, rng, "x z", TRANSFORMS, x=rng.random((3, 6)), z=numbers(rng, (3, 6), 1j))


@pytest.mark.slow
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_convolutions_by_transforms(imaginary, rng):
    cases = [
        (f"convolve(x, w, {mode}, fft)", f"signal.convolve(x, w, '{mode}')")
        for mode in ("full", "valid")
    ]
    cases += [
        (f"convolve(x, w, {mode}, fft)", f"ndimage.convolve(x, w, mode='{mode}')")
        for mode in ("wrap", "mirror")
    ]
    check(cases, rng, "x w", x=numbers(rng, (5, 6), imaginary), w=numbers(rng, (3, 2), imaginary))


@pytest.mark.slow
def test_the_ramp_filter_is_its_own_adjoint(rng):
    x, w = rng.random((2, 3, 20))
    out = run(
        "g: grad(sum(w * ramp_filter(x)), x)\nrows: ramp_filter(eye(20, dtype=f64))", x=x, w=w
    )
    close(out["g"], w @ out["rows"].T)
