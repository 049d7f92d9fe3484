"""What only a CPU's tiles do: joined rows of pixels, and shortcuts within a lane loop."""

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


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_distances_compare_and_counters_saturate(rng, dtype):
    near = np.nextafter(np.array([5, 5], dtype), np.array([0, 9], dtype))
    sides = np.array([0, 3, -4, 5, *near, 1e-30, 1e30, -np.inf, np.nan], dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(sides, sides))
    start = rng.choice([0, 2**31 - 4, 3 - 2**31, -1], x.shape).astype("i4")
    tests = {"a": ("+", "<"), "b": ("-", "<="), "c": ("+", ">"), "d": ("-", ">=")}
    carry = [
        f'{name}: {{start: start, next: "i32({name} {sign} (hypot(u, y) {test} 5))"}}'
        for name, (sign, test) in tests.items()
    ]
    text = (
        f"run: {{type: loop, count: 6, carry: {{u: {{start: x, next: -u}}, {', '.join(carry)}}}}}"
    )
    out = run(text, outputs=[f"run.{name}" for name in tests], x=x, y=y, start=start)
    distance = np.hypot(x, y)
    counts = [6 * (distance < 5), -6 * (distance <= 5), 6 * (distance > 5), -6 * (distance >= 5)]
    for name, count in zip(tests, counts):
        want = np.clip(start + count, -(2**31), 2**31 - 1)
        np.testing.assert_array_equal(out[f"run.{name}"], want, name)
    assert strided_loops() == 1
