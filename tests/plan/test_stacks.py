"""A loop whose state is a stack runs in strides, as one with an array for each layer does."""

import json

import numpy as np
import pytest
from harness import close, millrace, run
from scipy import ndimage

LAPLACIAN = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
WAYS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
OPPOSITE = [0, 3, 4, 1, 2]


def loop(units, count, more=""):
    lines = ["run:", "  type: loop", f"  count: {count}", f"  {more}"]
    lines += ["  carry: {u: {start: x, next: next}}", "  units:"]
    return "\n".join(lines + ["    " + line.strip() for line in units.splitlines()])


def check(text, x, want, **more):
    out = run(text, outputs=["run.u"], x=x, **more)
    close(out["run.u"], want, 1e-4)
    (stage,) = json.loads(millrace("plan", "case.yaml", "--json").stdout)["stages"]
    assert max(step.get("stride", 1) for step in stage["steps"]) > 1


@pytest.mark.parametrize("shape, axis", [((3, 1003), 0), ((41, 35, 3), -1), ((3,), 0)])
def test_a_system_of_equations(shape, axis, rng, either_plan):
    at = "..., {0}:{1}" if axis else "{0}:{1}"
    units = [f'{"abc"[k]}: {{type: slice, in: u, at: "{at.format(k, k + 1)}"}}' for k in range(3)]
    rates = "[10 * (b - a), a * (28 - c) - b, a * b - 2 * c]"
    units += [f"rate: {{type: concat, in: {rates}, axis: {axis}}}", "next: u + 0.001 * rate"]
    x = rng.random(shape, "f4")
    u = x.astype("f8")
    for _ in range(101):
        a, b, c = np.moveaxis(u, axis, 0)
        u = u + 0.001 * np.stack([10 * (b - a), a * (28 - c) - b, a * b - 2 * c], axis)
    check(loop("\n".join(units), 101), x, u)


@pytest.mark.slow
def test_a_window_over_the_stack_until_it_settles(rng, either_plan):
    units = f"""spread: {{type: correlate, in: u, weights: {LAPLACIAN}, mode: nearest}}
    a: {{type: slice, in: u, at: "0"}}
    b: {{type: slice, in: u, at: "1"}}
    rates: {{type: reshape, in: "[0.2, 0.1]", shape: [2, 1, 1]}}
    next: u + rates * spread + 0.01 * [b - a, a * a - b]
    change: {{type: reduce, in: abs(next - u), op: max}}"""
    x = rng.random((2, 203, 301), "f4")
    u, rates = x.astype("f8"), np.reshape([0.2, 0.1], (2, 1, 1))
    for _ in range(300):
        spread = ndimage.correlate(u, [LAPLACIAN], mode="nearest")
        change = rates * spread + 0.01 * np.stack([u[1] - u[0], u[0] ** 2 - u[1]])
        u = u + change
        if abs(change).max() < 2.7e-3:
            break
    else:
        raise AssertionError("the reference never settles")
    check(loop(units, 300, "until: change < 2.7e-3"), x, u)


def test_a_lattice_gas(rng, either_plan):
    """It sums over its layers, looks them up in a table, and moves each its own way."""
    height, width = 150, 211
    units = f"""density: {{type: reduce, in: u, op: sum, axis: 0}}
    weights: {{type: reshape, in: "[0.4, 0.15, 0.15, 0.15, 0.15]", shape: [5, 1, 1]}}
    back: {{type: take, in: u, indices: "{OPPOSITE}", axis: 0}}
    mixed: where(walls, back, u + 0.7 * (weights * density - u))
    padded: {{type: pad, in: mixed, width: [[0, 0], [1, 1], [1, 1]], mode: wrap}}"""
    for k, (i, j) in enumerate(WAYS):
        at = f"{k}, {1 - i}:{1 - i + height}, {1 - j}:{1 - j + width}"
        units += f'\nf{k}: {{type: slice, in: padded, at: "{at}"}}'
    x, walls = rng.random((5, height, width), "f4"), rng.random((height, width)) < 0.1
    u, weights = x.astype("f8"), np.reshape([0.4, 0.15, 0.15, 0.15, 0.15], (5, 1, 1))
    for _ in range(25):
        mixed = np.where(walls, u[OPPOSITE], u + 0.7 * (weights * u.sum(0) - u))
        u = np.stack([np.roll(layer, way, (0, 1)) for layer, way in zip(mixed, WAYS)])
    check(loop(units + '\nnext: "[f0, f1, f2, f3, f4]"', 25), x, u, walls=walls)
