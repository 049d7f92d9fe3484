"""Cheaper operations give the values of those that they replace."""

import numpy as np
import pytest
from harness import run


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_distances_compare_and_counters_saturate(rng, dtype):
    near = np.nextafter(np.array([5, 5], dtype), np.array([0, 9], dtype))
    sides = np.array([0, 3, -4, 5, *near, 1e-30, 1e30, -np.inf, np.nan], dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(sides, sides))
    start = rng.choice([0, 2**31 - 4, 3 - 2**31, -1], x.shape).astype("i4")
    tests = {"a": ("+", "abs(complex(u, y)) < 5"), "b": ("-", "5 >= hypot(u, y)")}
    tests |= {"c": ("+", "5 < abs(complex(u, y))"), "d": ("-", "hypot(u, y) >= 5")}
    carry = [
        f'{name}: {{start: start, next: "i32({name} {sign} ({test}))"}}'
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
