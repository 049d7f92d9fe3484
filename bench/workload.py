"""What a job of the suite is: a workflow, its inputs at some scale, and the peers' version."""

import hashlib
import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from common import Array

# The modules that define the jobs of each set, with their workflows beside them.
SETS = {
    "small-loops": ["workloads.small_loops"],
    "main": ["workloads.loops", "workloads.pipelines", "workloads.folds", "workloads.algebra"],
    "gradients": ["workloads.gradients"],
    "held-out": ["held_out.jobs"],
}
# The share of a job's elements, and of its passes.
SCALES = {"full": (1, 1), "medium": (1 / 8, 1 / 2), "small": (1 / 1000, 1 / 5)}
LEAST_EXTENT = 19


class Maker:
    """Gives a job its sizes at one scale, and random inputs that are the same in every run."""

    def __init__(self, scale: str) -> None:
        self.elements, self.passes = SCALES[scale]
        self.rng = np.random.default_rng(0)

    def shape(self, *extents: int) -> tuple[int, ...]:
        factor = self.elements ** (1 / len(extents))
        return tuple(max(round(n * factor), min(n, LEAST_EXTENT)) for n in extents)

    def steps(self, count: int) -> int:
        return round(count * self.passes)

    def uniform(self, shape: tuple[int, ...], low: float = 0, high: float = 1) -> Array:
        values = self.rng.random(shape, np.float32)
        values *= high - low
        values += low
        return values

    def normal(self, shape: tuple[int, ...]) -> Array:
        return self.rng.standard_normal(shape, np.float32)


@dataclass
class Case:
    """A job's inputs, and the workflow's parameters. Only a job with a loop has `steps`."""

    inputs: dict[str, Array]
    settings: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """`work` takes a `Library`, and the inputs and settings by name. It gives the result, or a
    tuple of the result and what the workflow prints."""

    work: Callable[..., Any]
    make: Callable[[Maker], Case]
    tolerance: float
    outliers: float

    @property
    def name(self) -> str:
        return self.work.__name__

    @property
    def text(self) -> str:
        return Path(inspect.getfile(self.work)).with_name(f"{self.name}.yaml").read_text()

    @property
    def version(self) -> str:
        """Changes with the code of the inputs or of the peers, which outdates the peers' times."""
        code = inspect.getsource(self.make) + inspect.getsource(self.work)
        return hashlib.sha256(code.encode()).hexdigest()[:12]


def job(
    make: Callable[[Maker], Case], tolerance: float = 1e-4, outliers: float = 0
) -> Callable[[Callable[..., Any]], Job]:
    """Makes a job of the peers' function. The last two arguments are those of `agrees`."""
    return lambda work: Job(work, make, tolerance, outliers)


def jobs_of(set_name: str) -> dict[str, Job]:
    modules = map(importlib.import_module, SETS[set_name])
    found = (value for module in modules for value in vars(module).values())
    return {value.name: value for value in found if isinstance(value, Job)}
