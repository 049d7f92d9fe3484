"""Scans stream along their own axis, and scatters along any."""

import json

import numpy as np
import pytest
from harness import close, millrace, run, workflow
from scipy import ndimage, signal

LIMIT = ("--memory", "160K")
SOS = signal.butter(3, 0.01, output="sos")
FILTERED = f"_y: {{type: sosfilt, in: x, sos: {json.dumps(SOS.tolist())}}}\n"


def streamed(text, **inputs):
    out = run(text, *LIMIT, **inputs)
    assert out.report["chunks"] > 3 and out.report["peak_device_bytes"] <= 160 << 10
    return out


def stage_count(text, **inputs):
    plan = millrace("plan", workflow(text, ["y"], **inputs), "--json", *LIMIT)
    return len(json.loads(plan.stdout)["stages"])


def test_state_passes_from_chunk_to_chunk(rng):
    x = rng.integers(-9, 10, 49_152, "i2")
    want = signal.sosfilt(SOS, np.cumsum(x))
    out = streamed(FILTERED.replace("in: x", "in: f32(cumsum(x))") + "y: _y", x=x)
    close(out["y"], want, 3e-6)


@pytest.mark.parametrize(
    "use", ["_y[5::7]", "_y[1:] - _y[:-1]", "gaussian(_y, 2)", "reshape(_y, [-1, 10]).max(1)"]
)
def test_gaps_and_halos_take_no_second_pass(use):
    assert stage_count(f"{FILTERED}y: {use}", x=np.ones(200_000, "f4")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("use", "reference"),
    [
        ("_y[5::7]", lambda y: y[5::7]),
        ("_y[1:] - _y[:-1] + _y[1:]", lambda y: np.diff(y) + y[1:]),
        ("gaussian(_y, 2)", lambda y: ndimage.gaussian_filter(y, 2)),
        (
            "cummax(gaussian(_y, 2))[::3]",
            lambda y: np.maximum.accumulate(ndimage.gaussian_filter(y, 2))[::3],
        ),
        ("cumsum(_y[::-1])[::-1]", lambda y: np.cumsum(y[::-1])[::-1]),
        ("_y[70000:]", lambda y: y[70_000:]),
        ("_y[100:900]", lambda y: y[100:900]),
        ("_y[::40000]", lambda y: y[::40_000]),
        ("_y[300:] + _y[:-300]", lambda y: y[300:] + y[:-300]),
        ("_y - mean(_y)", lambda y: y - y.mean()),
        ("cumprod(1 + _y / 1000)", lambda y: np.cumprod(1 + y / 1000)),
        (
            "lfilter([1], [1, -0.9], _y, zi=[50])",
            lambda y: signal.lfilter([1], [1, -0.9], y, zi=[50])[0],
        ),
    ],
)
def test_whatever_uses_a_scan(rng, either_plan, use, reference):
    x = rng.normal(size=100_003)
    out = run(f"{FILTERED}y: {use}", *LIMIT, x=x)
    assert out.report["peak_device_bytes"] <= 160 << 10
    close(out["y"], reference(signal.sosfilt(SOS, x)), 1e-10)


def test_a_scatter_is_cut_by_frames_or_by_keys(rng):
    stack, rings = rng.integers(0, 99, (64, 1024), "i4"), rng.integers(0, 9, 1024)
    keys = rng.integers(0, 9, stack.shape, "u1")
    text = "frames: scatter(stack, rings, 9)\nall: scatter(stack, keys, 9)"
    out = streamed(text, stack=stack, rings=rings, keys=keys)
    close(out["frames"], [np.bincount(rings, frame) for frame in stack], 0)
    close(out["all"], np.bincount(keys.ravel(), stack.ravel()), 0)
