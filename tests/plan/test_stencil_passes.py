"""Loops of stencils run several passes in one kernel, with the results of single passes."""

import numpy as np
import pytest
from harness import close, run
from scipy import ndimage

AS_GPU = {"MILLRACE_PLAN_AS": "gpu"}
LOPSIDED = [[0.05, 0.2, 0], [0.15, 0.1, 0.25], [0, 0.2, 0.05]]
WIDE = (np.arange(20).reshape(4, 5) / 190).tolist()


@pytest.mark.parametrize(
    ("shape", "dtype", "weights", "mode"),
    [
        ((75, 131), "f4", LOPSIDED, "constant"),
        pytest.param((2, 40, 68), "f4", LOPSIDED, "reflect", marks=pytest.mark.slow),
        pytest.param((37, 50), "f8", LOPSIDED, "wrap", marks=pytest.mark.slow),
        ((50, 61), "f4", WIDE, "mirror"),
        ((2500,), "f4", [0.3, 0.2, 0.5], "nearest"),
    ],
)
def test_passes_have_the_bits_of_single_ones(rng, shape, dtype, weights, mode):
    text = f"""
        relax:
          type: loop
          count: 67
          carry:
            u: {{start: x, next: smoother}}
          units:
            smoother: {{type: correlate, in: u, weights: {weights}, mode: {mode}}}
        """
    want = x = rng.random(shape).astype(dtype)
    fused = run(text, outputs="relax.u relax.passes", env=AS_GPU, x=x)
    single = run(text, "--no-fuse", outputs="relax.u", env=AS_GPU, x=x)
    assert fused.report["launches"] < 25
    assert fused["relax.passes"] == 67
    close(fused["relax.u"], single["relax.u"], 0)
    kernel = np.array(weights, ndmin=len(shape))
    for _ in range(67):
        want = ndimage.correlate(want.astype("f8"), kernel, mode=mode)
    close(fused["relax.u"], want)


def test_fields_maps_and_outer_arrays_ride_along(rng):
    laplace = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
    text = f"""
        wave:
          type: loop
          count: 48
          carry:
            u: {{start: x, next: 2 * u - before + speed * speed * curve - 0.01 * tanh(u)}}
            before: {{start: x, next: u}}
          units:
            curve: {{type: correlate, in: u, weights: {laplace}, mode: wrap}}
        """
    x, speed = rng.random((45, 70), "f4"), rng.uniform(0.2, 0.5, 70).astype("f4")
    out = run(text, outputs="wave.u wave.before", env=AS_GPU, x=x, speed=speed)
    assert out.report["launches"] < 25
    u = before = x.astype("f8")
    for _ in range(48):
        curve = ndimage.correlate(u, laplace, mode="wrap")
        u, before = 2 * u - before + speed * speed * curve - 0.01 * np.tanh(u), u
    close(out["wave.u"], u, 1e-4)
    close(out["wave.before"], before, 1e-4)
