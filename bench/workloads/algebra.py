"""Matrix products with maps around them, and stacks of small matrices."""

from typing import Any

import numpy as np
from libraries import Library
from workload import Case, Maker, job


def make_gated_layer(make: Maker) -> Case:
    (rows,) = make.shape(40_009)
    shapes = {"x": (rows, 384), "gate": (384, 1400), "up": (384, 1400), "down": (1400, 384)}
    inputs = {name: make.normal(shape) for name, shape in shapes.items()}
    for name in ("gate", "up", "down"):
        inputs[name] /= len(inputs[name]) ** 0.5
    return Case({name: array.astype("f2") for name, array in inputs.items()})


@job(make_gated_layer, tolerance=5e-3)
def gated_layer(lib: Library, x: Any, gate: Any, up: Any, down: Any) -> Any:
    opening = x @ gate
    return (opening / (1 + lib.xp.exp(-opening)) * (x @ up)) @ down + x


def make_newton_step(make: Maker) -> Case:
    (count,) = make.shape(3_000_017)
    slopes = make.uniform((count, 4, 4), -1, 1) + 4 * np.eye(4, dtype="f4")
    return Case({"slopes": slopes, "errors": make.normal((count, 4, 1))})


@job(make_newton_step)
def newton_step(lib: Library, slopes: Any, errors: Any) -> Any:
    return lib.xp.clip(lib.xp.linalg.solve(slopes, -errors), -0.5, 0.5)
