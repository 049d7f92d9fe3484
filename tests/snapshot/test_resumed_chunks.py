"""A streamed run that is stopped and resumed gives the same data, and computes each chunk once."""

import fcntl
import io
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import close, millrace, workflow
from stopping import INDEX, KEEP, contents, finish, kill_again_and_again, rewrite_index, start

# A pass for the mean, and one with halos to several sinks.
CASE = """
    mean: {type: reduce, in: x, op: mean}
    smooth: {type: correlate, in: x - mean, weights: [[[1]], [[2]], [[1]]]}
    pages: {type: write, in: smooth, path: out.tif}
    table: {type: write, in: smooth, path: out.h5}
    never: {type: write, in: smooth, path: out-never.npy, when: mean < 0}
"""
LIMIT = ("--memory", "160K")


def chunks():
    return sum(len(stage["chunks"]) for stage in contents().get("stages", {}).values())


def data(files):
    """HDF5 files also hold the time."""
    return files | {"out.h5": h5py.File(io.BytesIO(files["out.h5"]))["data"][()].tobytes()}


@pytest.fixture
def x(rng):
    array = rng.uniform(0, 1, (601, 16, 64)).astype("f4")
    workflow(CASE, ["smooth"], x=array)
    return array


def test_killed_at_random_moments(x, rng):
    unbroken, want = finish(*LIMIT)
    total = unbroken["chunks"]
    seen = kill_again_and_again(rng, chunks, [total * n // 8 for n in (1, 3, 5)], *LIMIT)
    assert 0 < seen[0] < total and not list(Path().glob("out*"))
    resumed, got = finish(*KEEP, *LIMIT)
    assert data(got) == data(want)
    assert resumed["launches"] < unbroken["launches"] * 0.6
    assert list(Path("kept").iterdir()) == [INDEX] and not list(Path().glob(".*"))


def test_a_signal_saves_and_other_chunks_are_computed_again(x):
    with start(*LIMIT, every=1000) as running:
        while running.poll() is None and len(list(Path().glob("kept/*.npy"))) < 10:
            time.sleep(0.001)
        running.send_signal(signal.SIGTERM)
        running.communicate()
    assert running.returncode == 130 and chunks() > 0
    assert len(list(Path().glob("kept/*.npy"))) >= chunks()
    assert "computed again" in millrace("run", "case.yaml", *KEEP, "--memory", "1M").stderr
    centred = np.pad(x - x.mean(dtype="f8"), [(1, 1), (0, 0), (0, 0)], "symmetric")
    close(np.load("out-0.npy"), centred[:-2] + 2 * centred[1:-1] + centred[2:])


def test_chunks_before_a_failure_are_kept():
    at = np.arange(200000)
    at[-1] += 1
    workflow("y: {type: take, in: t, indices: at % 4 + 9 * (at // 200000)}", ["y"], t=at[:4], at=at)
    assert "out of range" in millrace("run", "case.yaml", *KEEP, *LIMIT, status=1).stderr
    assert chunks() > 0
    assert "resumes with" in millrace("run", "case.yaml", *KEEP, *LIMIT, status=1).stderr
    assert not Path("out-0.npy").exists()


def save_first_stage(memory):
    """The lock keeps the run from finishing. Gives the number of that stage's chunks."""
    with open(".millrace-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with start("--memory", memory) as running:
            while running.poll() is None and len(contents().get("stages", {})) < 2:
                time.sleep(0.001)
            running.kill()
    return len(contents()["stages"]["0"]["chunks"])


def test_as_many_partial_results_of_other_ranges_are_not_mixed():
    x = np.arange(1, 8009, dtype="f4").reshape(1001, 8)
    text = "total: {type: reduce, in: x, op: sum}\nsave: {type: write, in: x / total, path: out.h5}"
    workflow(text, x=x)
    count = save_first_stage("31K")
    INDEX.unlink()
    assert save_first_stage("25K") == count
    rewrite_index(lambda index: index["contents"]["stages"]["0"]["chunks"].pop("1"))
    millrace("run", "case.yaml", *KEEP, "--memory", "31K")
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["data"], x / x.sum(dtype="f8"), rtol=1e-5)


def test_a_scan_resumes_from_its_state(rng):
    x = rng.integers(-9, 10, 1 << 20, "i1")
    workflow("y: cumsum(x)", ["y"], x=x)
    unbroken, want = finish(*LIMIT)
    assert 0 < kill_again_and_again(rng, chunks, [unbroken["chunks"] // 2], *LIMIT)[0]
    resumed, got = finish(*KEEP, *LIMIT)
    assert got == want and resumed["launches"] < unbroken["launches"] * 0.6
    close(np.load(io.BytesIO(got["out-0.npy"])), np.cumsum(x))
