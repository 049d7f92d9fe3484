"""Fails each call to the driver in turn. The run then names the cause and leaves nothing behind."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import close, millrace, workflow
from rigs import FAULTY_POCL, cold_cache, rig, take_log

# A run may get over these: it builds a cached kernel again, and it waits while cleaning up.
SURVIVABLE = {
    "clCreateProgramWithBinary",
    "clBuildProgram",
    "clCreateKernel",
    "clFinish",
    "cuModuleLoadData",
    "cuModuleGetFunction",
    "cuStreamSynchronize",
}
CAUSES = {"opencl": "CL_OUT_OF_RESOURCES", "cuda": "CUDA_ERROR_UNKNOWN"}

LOOP = """
again:
  type: loop
  count: 3
  carry: {u: {start: x, next: v}}
  units: {v: u * 2 + 1}
y: again.u
"""
X = np.arange(3 * 4096, dtype="f4").reshape(3, 4096)
JOBS = {"loop": (LOOP, [], X * 8 + 7), "chunks": ("y: x * 2", ["--memory", "48K"], X * 2)}
OUTPUT = Path("out-0.npy")


def attempt(backend, job, fail):
    """Runs a job with a call failing, checks the outcome, and gives the calls that it made."""
    text, arguments, expected = JOBS[job]
    drivers = [FAULTY_POCL] if backend == "opencl" else []
    env = rig(*drivers, cuda=not drivers, STAND_IN_FAIL=fail, **cold_cache())
    file = workflow(text, ["y"], x=X)
    OUTPUT.write_text("earlier")
    before = set(Path().iterdir())
    done = millrace("run", file, "-q", "-d", backend, *arguments, env=env, status=None, timeout=60)
    log = take_log()
    failed = [line.split()[1] for line in log if line.startswith("failed")]
    story = f"call {fail}, {failed[:1]}: status {done.returncode}, {done.stderr}"

    assert not [line for line in log if line.startswith("leaked")], story
    assert set(Path().iterdir()) - before <= {Path("cache")}, story
    if done.returncode == 0:
        assert set(failed) <= SURVIVABLE, story
        if backend == "opencl":
            close(np.load(OUTPUT), expected)
    else:
        assert done.returncode == 1 and failed and CAUSES[backend] in done.stderr, story
        assert OUTPUT.read_bytes() == b"earlier", story
    return [line.split()[1] for line in log if line.startswith(("called", "failed"))]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("backend, onwards", [("opencl", ""), ("cuda", ""), ("cuda", "+")])
def test_every_call(backend, onwards, job):
    attempt(backend, job, 0)
    calls = attempt(backend, job, 0)
    assert sum("Kernel" in call or "Launch" in call for call in calls) >= 3
    for number in range(1, len(calls) + 1):
        attempt(backend, job, f"{number}{onwards}")


def test_every_call_of_a_build():
    calls = attempt("opencl", "chunks", 0)
    first, last = calls.index("clCreateProgramWithSource"), calls.index("clCreateKernel")
    for number in range(first + 1, last + 2):
        shutil.rmtree("cache/millrace", ignore_errors=True)
        attempt("opencl", "chunks", number)
