#!/usr/bin/env python3
"""Runs one workflow on files of several lengths, as for a folder, starting with no kernels."""

import json
import os
import subprocess
import time
from collections.abc import Callable

import numpy as np
from common import ROOT, Array, Workflow, parse_options, workflow

UNITS = """
params: {folder: }
units:
  x: {type: read, path: $folder/x.npy}
  y: "UNIT"
  save: {type: write, in: y, path: $folder/result.npy}
"""
SPECTROMETER = (ROOT / "workflows/spectrometer.yaml", ["samples=x.npy", "dtype=complex"])
OBJECTS = (ROOT / "workflows/count-objects.yaml", ["image=x.npy", "neck=0"])
FRAMES, SAMPLES = [211, 212, 230, 197, 251], [3_000_017, 3_001_001, 2_900_003, 3_250_000, 2_777_777]
rng = np.random.default_rng(1)


def stack(length: int) -> Array:
    return rng.integers(0, 4096, (length, 240, 320), "u2")


def signal(length: int) -> Array:
    return rng.random(length, "f4")


def picture(rows: int) -> Array:
    return np.outer(np.sin(np.arange(rows) / 9), np.sin(np.arange(1300) / 11)).astype("f4")


# An expression in x or a ready workflow, how to make x, and its lengths.
JOBS: dict[str, tuple[str | tuple[object, list[str]], Callable[[int], Array], list[int]]] = {
    "normalise": ("(x - mean(x, axis=0)) / std(x, axis=0)", stack, FRAMES),
    "edges": ("max(abs(x - gaussian(x, [0, 1.5, 1.5])), axis=[1, 2])", stack, FRAMES),
    "signal": ("histogram(cumsum(x - mean(x)), bins=64)", signal, SAMPLES),
    "spectrometer": (SPECTROMETER, lambda length: signal(length).astype("c8"), SAMPLES),
    "count-objects": (OBJECTS, picture, [1031, 1032, 1100, 977, 1200]),
}


def run(job: Workflow, arguments: list[str], device: str) -> str:
    """The kernels that a run compiled, and its seconds."""
    words = [str(job.program), "run", *arguments, "-d", device, "--report", "report.json", "-q"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(job.folder / "cache")}
    start = time.perf_counter()
    subprocess.run(words, cwd=job.folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    return f"{json.loads((job.folder / 'report.json').read_text())['compiled']} in {seconds:.2f} s"


def main() -> None:
    options = parse_options(__doc__, JOBS)
    print("| Job | Device | Kernels compiled for each length |\n|---|---|---|")
    for name in options.job:
        work, make, lengths = JOBS[name]
        text, arguments = "", ["job.yaml", "--set=folder=."]
        if isinstance(work, str):
            text = UNITS.replace("UNIT", work)
        else:
            arguments = [str(work[0]), *(f"--set={setting}" for setting in work[1])]
        for device in options.device:
            with workflow(options.millrace, text, {}) as job:
                cells = []
                for length in lengths:
                    np.save(job.folder / "x.npy", make(length))
                    cells.append(f"{length}: {run(job, arguments, device)}")
            print(f"| {name} | {device} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
