"""Ranks share one run, or a sweep, and the user sees one of everything."""

import json
import shutil
from pathlib import Path

import harness
import numpy as np
import pytest
from harness import BUILD, close, millrace, workflow
from launching import launch, needs_mpi, run

X = np.random.default_rng(3).integers(-99, 99, (96, 40, 64)).astype("f4")
LIMIT = ("--memory", "200K")
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "MILLRACE_DEVICE": "cpu"}


def shares(out):
    return [rank["chunks"] for rank in out.report["ranks"]]


@needs_mpi
def test_stages_are_shared_and_reductions_combine():
    text = """
    _total: {type: reduce, in: x, op: sum}
    _low: {type: reduce, in: x, op: min, axis: 0}
    y: x - _low + _total
    show: {type: print, in: _total}
    """
    out = run(text, *LIMIT, x=X)
    close(out["y"], X - X.min(0) + X.sum(), 0)
    name, value = out.stdout.split(" = ")
    assert (name, float(value)) == ("show", X.sum())
    assert out.stderr.count("device") == 1
    assert min(shares(out)) > 0 and sum(shares(out)) == out.report["chunks"]
    assert out.report["peak_device_bytes"] <= 200 << 10


@needs_mpi
@pytest.mark.slow
def test_an_array_is_resliced_through_a_scratch_file():
    text = """
    _rows: {type: sort, in: x, axis: 1}
    y: {type: sort, in: _rows, axis: 0}
    """
    x = X.reshape(480, 512)
    out = run(text, *LIMIT, x=x)
    close(out["y"], np.sort(np.sort(x, 1), 0), 0)
    assert min(shares(out)) > 0


@needs_mpi
def test_what_does_not_split_runs_once():
    text = "y: x * 2\nshow: {type: print, in: y}"
    out = run(text, "--dump-unit-attributes", "pretty", x=np.int32([1, 2]))
    assert out["y"].tolist() == [2, 4] and shares(out) == [1, 0, 0]
    assert out.stdout.count("show = [2, 4]") == out.stdout.count(" attr ") == 1


@needs_mpi
def test_ranks_take_different_devices_and_blocks_go_in_pieces():
    x = np.arange(6 * 2_500_001, dtype="i4").reshape(6, -1)
    out = run("y: x + 1", ranks=2, env=TWO_DEVICES, x=x)
    assert np.array_equal(out["y"], x + 1)
    assert len({rank["device"] for rank in out.report["ranks"]}) == 2 and min(shares(out)) > 0


@needs_mpi
def test_ranks_with_other_devices_and_limits_divide_alike():
    file = workflow("_m: {type: reduce, in: x, op: max, axis: 0}\ny: x - _m", ["y"], x=X)
    lower = ["sh", "-c", 'exec "$@" --memory 200K', "sh"]
    launch(file, "--report", "r.json", ranks=[[], lower, ["env", "MILLRACE_PLAN_AS=gpu"]])
    close(np.load("out-0.npy"), X - X.max(0), 0)
    report = json.loads(Path("r.json").read_text())
    assert report["peak_device_bytes"] <= 200 << 10
    assert all(rank["chunks"] for rank in report["ranks"])


@needs_mpi
def test_a_sweep_has_one_table_and_one_report():
    text = """
    params: {n: 1}
    units:
      y: {type: take, in: x, indices: at + $n}
      show: {type: print, in: y}
    """
    file = workflow(text, ["y"], x=np.int32([5, 6, 7, 8]), at=np.int32(0))
    out, said = launch(file, "--sweep", "n=0,1,9,2,3", "--report", "r.json", status=1)
    rows = [line.split() for line in out.splitlines() if line.split()[0].isdigit()]
    assert [row[:2] for row in rows] == [["0", "5"], ["1", "6"], ["9", "-"], ["2", "7"], ["3", "8"]]
    assert said.count("out of range") == 2
    points = json.loads(Path("r.json").read_text())["points"]
    assert [point["status"] for point in points] == [0, 0, 1, 0, 0]
    assert [np.load(file) for file in sorted(Path().glob("out-*"))] == [5, 6, 7, 8]


def test_a_copy_without_the_module_refuses_several_ranks():
    shutil.copy(BUILD / "libmillrace.so.0", ".")
    file = workflow("y: x * 2", ["y"], x=np.int32([1, 2]))
    bare = {"LD_PRELOAD": Path("libmillrace.so.0").resolve(), "PMI_SIZE": 4}
    said = millrace("run", file, env=bare, status=2).stderr
    assert "one of 4 ranks" in said and "-Dmpi=enabled" in said
    assert not Path("out-0.npy").exists()
    millrace("run", file, env={**bare, "MILLRACE_MPI": "off"})
    assert np.load("out-0.npy").tolist() == [2, 4]


def test_a_plain_run_loads_no_mpi():
    file = workflow("y: x * 2", ["y"], x=np.int32([1, 2]))
    loaded = millrace("run", file, env={"LD_DEBUG": "files", "SLURM_NTASKS": 4}).stderr
    assert "libmillrace" in loaded and "libmpi" not in loaded


@needs_mpi
def test_a_scan_passes_its_state_from_rank_to_rank():
    out = run("y: cumsum(x)", *LIMIT, x=X.ravel())
    close(out["y"], np.cumsum(X), 0)
    assert min(shares(out)) > 0


@pytest.mark.slow
@needs_mpi
def test_loops_are_shared_in_slices_and_by_sweeps():
    x = np.random.default_rng(1).integers(0, 99, (3000, 16)).astype("f4")
    text = """
        _near: {type: loop, count: 2, carry: {u: {start: x, next: "roll(u, 1, 0) + x"}}}
        _far:
          type: loop
          count: 9
          until: max(u) < 100
          carry: {u: {start: _near.u, next: floor((u + max(u)) / 3)}}
        y: _far.u[arange(3000) * 7 % 3000]
        """
    out = run(text, "--memory", "160K", ranks=2, x=x)
    u = np.roll(np.roll(x, 1, 0) + x, 1, 0) + x
    top = 100
    while top >= 100:
        top = u.max()
        u = np.floor((u + top) / 3)
    close(out["y"], u[np.arange(3000) * 7 % 3000], 0)
    assert all(rank["chunks"] for rank in out.report["ranks"])


@needs_mpi
def test_ranks_write_their_own_chunks():
    x = np.arange(256_000, dtype="f4").reshape(256, 10, 100)
    text = """
        y: x + 1
        _h: write(y, 'y.h5')
        _z: write(y, 'y.zarr', chunks=[2, 10, 50])
        _t: write(y, 'y.tif')
        """
    out = run(text, "--memory", "320K", ranks=2, x=x)
    close(out["y"], x + 1, 0)
    back = harness.run("h: read('y.h5')\nz: read('y.zarr')\nt: read('y.tif')")
    for name in "hzt":
        close(back[name], x + 1, 0, name)
    # One stage of equal chunks. All but the TIFF file are written by the rank that has the chunk.
    follower, chunks = out.report["ranks"][1], out.report["chunks"]
    assert len(x) % chunks == 0 and follower["chunks"] > 0
    assert follower["bytes_written"] == 3 * follower["chunks"] * x.nbytes // chunks
