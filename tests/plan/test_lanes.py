"""What only a CPU's lanes do: joined rows of pixels, and lookups that are loaded as runs."""

import json

import numpy as np
import pytest
from harness import close, millrace, on_a_cpu, run
from scipy import ndimage

pytestmark = on_a_cpu


def strided_loops():
    (stage,) = json.loads(millrace("plan", "case.yaml", "--json").stdout)["stages"]
    return sum(step.get("stride", 1) > 1 for step in stage["steps"])


@pytest.mark.optimised
@pytest.mark.parametrize("shape", [(61, 83, 3), (397, 5)])
def test_edges_repeat_whole_pixels(rng, shape):
    modes = ["constant", "reflect", "mirror", "nearest", "wrap"]
    x = rng.random(shape, "f4")
    weights = rng.dirichlet(np.ones(8)).round(3)
    weights = weights.reshape(2, 4, 1) if x.ndim == 3 else weights.reshape(8, 1)
    text = "\n".join(
        f"{mode}: {{type: loop, count: 6, carry: {{u: {{start: x, next: w}}}}, units: "
        f"{{w: {{type: correlate, in: u, weights: {weights.tolist()}, mode: {mode}}}}}}}"
        for mode in modes
    )
    out = run(text, outputs=[f"{mode}.u" for mode in modes], x=x)
    for mode in modes:
        u = x.astype("f8")
        for _ in range(6):
            u = ndimage.correlate(u, weights, mode=mode)
        close(out[f"{mode}.u"], u, name=mode)
    assert strided_loops() == len(modes)


@pytest.mark.optimised
def test_looked_up_lanes_may_be_a_run_or_not(rng):
    x = rng.random((11, 70), "f4")
    index = np.r_[3:19, 40:32:-1, 5, 6, 7, 9, 8, 10, 11, 12, [69] * 8, 62:70, rng.permutation(16)]
    out = run("y: fft(pad(x[:, i], [[0, 0], [13, 19]], mode=wrap))", x=x, i=index)
    close(out["y"], np.fft.fft(np.pad(x[:, index], [[0, 0], [13, 19]], "wrap")))
