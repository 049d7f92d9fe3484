"""Running folds and recursive filters, against NumPy and SciPy."""

import json
import os

import numpy as np
import pytest
from harness import check, close, refused, run
from scipy import signal


def listed(numbers):
    return json.dumps(np.asarray(numbers).tolist())


def sosfilt(name, sos, more=""):
    return f"{{type: sosfilt, in: {name}, sos: {listed(sos)}{more}}}"


def lfilter(name, b, a, more=""):
    return f"{{type: lfilter, in: {name}, b: {listed(b)}, a: {listed(a)}{more}}}"


def test_running_folds(rng, either_plan):
    x = rng.normal(size=(3, 70, 17)).astype("f4")
    x[1, 40, 3] = np.nan
    long = rng.integers(-99, 100, 20_003, "i2")
    # No running product overflows, though that of the later elements does.
    steep = np.array([1e-30, 1e25, 1e25, -3, 0] + [1e30] * 60, "f4")
    cases = {
        "{type: cumsum, in: long * 2}": np.cumsum(long * 2),
        "{type: cummax, in: x, axis: 1}": np.maximum.accumulate(x, 1),
        "{type: cummin, in: x, axis: 2}": np.minimum.accumulate(x, 2),
        "{type: cumprod, in: steep}": np.cumprod(steep),
    }
    check(cases, x=x, long=long, steep=steep)


def test_sharp_filters_keep_their_digits_in_f32(rng, either_plan):
    x = rng.normal(size=(1, 30_001)).astype("f4")
    columns = rng.normal(size=(300, 17)).astype("f4")
    narrow = signal.ellip(3, 0.5, 60, [0.002, 0.0022], "bandpass", output="sos")
    b, a = signal.butter(5, 0.02)
    cases = {
        sosfilt("x", narrow): signal.sosfilt(narrow, x.astype("f8")).astype("f4"),
        lfilter("columns", b, a, ", axis: 0"): signal.lfilter(b, a, columns, 0).astype("f4"),
    }
    check(cases, tolerance=3e-6, x=x, columns=columns)


def test_filters_take_delays_long_numerators_and_files(rng):
    x = rng.normal(size=(2, 90, 3))
    sos, taps, a = signal.cheby1(4, 1, 0.2, output="sos"), rng.normal(size=12), [2, -1.1, 0.4]
    zi, zi_taps = rng.normal(size=(2, 2, 2, 3)), rng.normal(size=(2, 11, 3))
    cases = {
        "{type: sosfilt, in: x, sos: sos, axis: 1, zi: zi}": signal.sosfilt(sos, x, 1, zi)[0],
        lfilter("x", taps, a, ", axis: 1, zi: zi_taps"): signal.lfilter(taps, a, x, 1, zi_taps)[0],
    }
    check(cases, x=x, sos=sos, zi=zi, zi_taps=zi_taps)


def test_refusals():
    x = np.ones((2, 9), "f4")
    refused("y: " + lfilter("x", [1], [0, 1]), "must not be 0", x=x)
    refused("y: " + lfilter("x", [1], [1] * 34), "at most 33", x=x)
    refused("y: " + sosfilt("x", [[1, 0, 0, 1, 0]]), "six numbers", x=x)
    refused("y: " + lfilter("x", [1], [1, 0.5, 0.2], ", zi: x"), "must be [2, 2]", x=x)
    refused("y: {type: cummax, in: 'complex(x, x)'}", "no order", x=x)


FILTERS = {
    "slow low-pass": signal.butter(8, 1e-4, output="sos"),
    "high-pass": signal.butter(6, 1e-3, "high", output="sos"),
    "narrow band": signal.ellip(8, 0.1, 90, [0.3, 0.3005], "bandpass", output="sos"),
    "notch": signal.tf2sos(*signal.iirnotch(0.002, 300)),
    "odd order": signal.cheby2(5, 50, 0.1, output="sos"),
    "many sections": signal.butter(18, [0.1, 0.12], "bandpass", output="sos"),
    "resonator": [[1, 0, 0, 1, -2 * np.cos(0.3), 1]],
    "double integrator": [[1, 0, 0, 1, -2, 1]],
    "growing": [[1, 0, 0, 1, -1.0002, 0]],
    "cancelling": [[1, -0.5, 0, 1, -0.9, 0], [1, -0.9, 0, 1, -0.5, 0]],
    "silent": [[0, 0, 0, 1, -0.9, 0.1]],
    "a delay": [[0, 0, 1, 1, 0, 0]],
}


@pytest.mark.slow
def test_millions_of_elements(rng, either_plan):
    n = rng.integers(-9, 10, 9_000_001, "i1")
    sos = signal.butter(8, 1e-3, output="sos")
    cases = {"cumsum(n)": np.cumsum(n), sosfilt("n", sos): signal.sosfilt(sos, n).astype("f4")}
    check(cases, tolerance=3e-6, n=n)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILTERS)
def test_hard_filters(rng, either_plan, name):
    sos, x = np.array(FILTERS[name], "f8"), (rng.normal(size=100_003) + 1).astype("f4")
    want = signal.sosfilt(sos.astype(np.longdouble), x.astype(np.longdouble))
    out = run("y: " + sosfilt("x", sos), x=x)
    close(out["y"], want.astype("f8"), 3e-6)


@pytest.mark.slow
def test_a_high_order_is_as_exact_as_scipy(rng, either_plan):
    x = rng.normal(size=50_000)
    for b, a in signal.butter(8, 0.02), signal.cheby1(7, 1, 0.02, "high"):
        exact = signal.lfilter(*(np.asarray(each, np.longdouble) for each in (b, a, x)))
        got = run("y: " + lfilter("x", b, a), x=x)["y"]
        assert abs(got - exact).max() <= abs(signal.lfilter(b, a, x) - exact).max()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("MILLRACE_SEEDS", "6"))))
def test_any_shape(either_plan, seed):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([1, 3, 31, 257, 4096, 9001, 70_000, 300_000]))
    others = [int(rng.choice([1, 1, 2, 5, 33] if length < 10**4 else [1, 1, 3])) for _ in range(2)]
    x = rng.normal(size=(others[0], length, others[1])).astype(rng.choice(["f4", "f8", "c8"]))
    x += 1j * x[::-1] if x.dtype == "c8" else 0
    sos = signal.butter(int(rng.integers(1, 9)), rng.uniform(0.01, 0.6), output="sos")
    bytes_ = rng.integers(0, 250, x.shape, "u1")
    cases = {
        sosfilt("x", sos, ", axis: 1"): signal.sosfilt(sos, x, 1).astype(x.dtype),
        "{type: cumsum, in: x, axis: 1}": np.cumsum(x.astype(np.result_type(x, "f8")), 1).astype(
            x.dtype
        ),
        "{type: cummax, in: bytes, axis: 1}": np.maximum.accumulate(bytes_, 1),
        "{type: cumprod, in: 2 * bytes + 1, axis: 1}": np.cumprod(2 * bytes_.astype("i8") + 1, 1),
    }
    check(cases, x=x, bytes=bytes_)
