"""A CPU's own maths functions and conversions of f16, beside NumPy in higher precision."""

import numpy as np
import pytest
from harness import on_a_cpu, run

SPECIAL = [0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, np.inf, -np.inf, np.nan]


def numbers(rng, dtype):
    """Pairs: special ones, any bits, every size near 1, and the ends of exp's range."""
    info = np.finfo(dtype)
    special = np.array([*SPECIAL, info.max, info.tiny], dtype)
    bits = rng.integers(0, 256, (2, 20000 * info.bits // 8), "u1").view(dtype)
    bits[np.isnan(bits) | (abs(bits) < info.tiny)] = 7
    usual = rng.normal(size=(2, 40003)) * 2.0 ** rng.integers(-12, 8, (2, 40003))
    near_one = 1 + rng.normal(size=(2, 5000)) * 2.0 ** rng.integers(-20, 0, (2, 5000))
    ends = np.log(info.max) * rng.uniform(0.95, 1.2, (2, 2000)) * rng.choice([-1, 1], (2, 2000))
    grid = np.reshape(np.meshgrid(special, special), (2, -1))
    return np.hstack([grid, bits, usual, near_one, ends]).astype(dtype)


def assert_within(got, want, places, name):
    """In units of the last place. Denormal results may count as zeros."""
    rounded, tiny = want.astype(got.dtype), np.finfo(got.dtype).tiny
    exact = ~np.isfinite(rounded) | (want == 0)
    np.testing.assert_array_equal(got[exact], rounded[exact], name)
    assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all(), name
    unit = np.where(abs(want) < tiny, tiny, abs(np.spacing(rounded / 2)) * 2)
    assert (abs(got - want) / unit)[~exact].max() <= places, name


@on_a_cpu
@pytest.mark.optimised
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@np.errstate(all="ignore")
def test_functions(rng, dtype):
    x, y = numbers(rng, dtype)
    a, b = x.astype(np.longdouble), y.astype(np.longdouble)
    cases = {
        "exp(x)": (np.exp(a), 1.5),
        "log(x)": (np.log(a), 1.5),
        "log2(x)": (np.log2(a), 2.5),
        "log10(x)": (np.log10(a), 2.5),
        "tanh(x)": (np.tanh(a), 3),
        "hypot(x, y)": (np.hypot(a, b), 1.5),
        "x % y": (x % y, 0),
    }
    if dtype == "f4":
        cases |= {"sin(x)": (np.sin(a), 2.5), "cos(x)": (np.cos(a), 2.5), "x ** y": (a**b, 1)}
    out = run(
        "\n".join(f"r{k}: {text}" for k, text in enumerate(cases)),
        outputs=[f"r{k}" for k in range(len(cases))],
        x=x,
        y=y,
    )
    for k, (text, (want, places)) in enumerate(cases.items()):
        assert_within(out[f"r{k}"], want, places, text)


@on_a_cpu
@pytest.mark.parametrize("dtype, most", [("f4", 10), ("f8", 22)])
def test_whole_results_are_exact(dtype, most):
    k = np.arange(most + 1, dtype=dtype)
    text = "a: log10(tens)\nb: log2(twos)\nc: hypot(3 * k, 4 * k)\nd: (0 * k + 2) ** k"
    out = run(
        text,
        outputs="a b c d",
        k=k,
        tens=np.array([10**n for n in range(most + 1)], dtype),
        twos=2**k,
    )
    for name, want in {"a": k, "b": k, "c": 5 * k, "d": 2**k}.items():
        np.testing.assert_array_equal(out[name], want, name)


@pytest.mark.optimised
@np.errstate(all="ignore")
def test_every_f16_and_every_tie_between_two(rng):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    ladder = np.append(halves[:0x7C00].astype("f8"), 65536)
    ties = (ladder[1:] + ladder[:-1]) / 2
    inputs = {}
    for name, dtype in {"x": "f4", "y": "f8"}.items():
        near = [np.nextafter(ties.astype(dtype), np.array(way, dtype)) for way in (0, np.inf)]
        sizes = np.hstack([ladder, ties, *near, numbers(rng, dtype)[0]]).astype(dtype)
        inputs[name] = np.hstack([sizes, -sizes])
    out = run("a: f32(h)\nb: f16(x)\nc: f16(y)", outputs="a b c", h=halves, **inputs)
    wanted = {
        "a": halves.astype("f4"),
        "b": inputs["x"].astype("f2"),
        "c": inputs["y"].astype("f2"),
    }
    for name, want in wanted.items():
        np.testing.assert_array_equal(out[name], want, name)
        assert (np.signbit(out[name]) == np.signbit(want))[~np.isnan(want)].all(), name
