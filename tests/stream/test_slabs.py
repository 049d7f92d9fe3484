"""Large arrays cross to and from the device in slabs, and files are read on several threads."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from chunked import stages
from harness import millrace, run, workflow

slow = pytest.mark.slow
AS_GPU = {"MILLRACE_PLAN_AS": "gpu"}


def numbers(*shape, dtype="i4"):
    return np.random.default_rng(shape).integers(0, 30000, shape).astype(dtype)


def calls(name):
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return sum(each.get("cat") == "host" and each["args"]["step"] == name for each in events)


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1, 823, 4001),
        pytest.param((3_300_001,), marks=slow),
        pytest.param((5, 660_001), marks=slow),
    ],
)
def test_slabs_make_up_the_array(shape):
    x = numbers(*shape)
    out = run("y: x + 1", "--trace", "trace.json", env=AS_GPU, x=x)
    assert np.array_equal(out["y"], x + 1)
    assert out.report["chunks"] == 1 and calls("read") > 2 and calls("write") > 2


@slow
def test_slabs_of_a_slice_and_of_each_pass():
    x = numbers(900, 4001)
    text = """
    l:
      type: loop
      count: 2
      carry: {u: {start: "x[77:]", next: i32(u + 1)}}
      units:
        log: {type: write, in: u, path: log.h5, append: true, attributes: {top: max(u)}}
    copy: write(z, 'copy.npy')
    y: z + 1
    """
    out = run(text, outputs=["y"], x=x, z=x)
    with h5py.File("log.h5") as file:
        assert np.array_equal(file["data"], [x[77:], x[77:] + 1])
    assert np.array_equal(out["y"], x + 1) and np.array_equal(np.load("copy.npy"), x)


@slow
def test_a_failed_check_writes_no_slab():
    file = workflow("y: require(x + 1, x >= 0, 'below zero')", ["y"], x=numbers(3_300_001) - 1)
    assert "below zero" in millrace("run", file, status=1).stderr
    assert sorted(os.listdir()) == ["case.yaml", "in-x.npy"]


@pytest.mark.parametrize("region", ["...", "1:, 3:-2, 5:", "2, 1:", ":, :, :300"])
def test_threads_read_the_parts_of_a_region(region):
    x = numbers(3, 701, 1009, dtype=">i4")
    assert np.array_equal(run(f"y: x[{region}]", x=x)["y"], eval(f"x[{region}]"))


def test_threads_read_the_files_of_a_series():
    x = numbers(23, 40, 50, dtype="u2")
    os.mkdir("in")
    for number, stack in enumerate(np.split(x, [2, 7, 9, 15, 21])):
        tifffile.imwrite(f"in/{number}.tif", stack, photometric="minisblack", compression="zlib")
    assert np.array_equal(run("y: read('in')[4:-1, 3:]")["y"], x[4:-1, 3:])


def planned_for(shape, text):
    np.lib.format.open_memmap("x.npy", "w+", "f4", shape)
    return stages(workflow(f"x: read('x.npy')\n{text}", ["y"]), "--memory", "1G")


def test_the_size_of_chunks_does_not_follow_the_data():
    small, large = (planned_for((n, 1024, 1024), "y: x + 1")[0] for n in (256, 2560))
    assert small["device_bytes"] == large["device_bytes"] < 256 << 20
    assert large["chunks"] == 10 * small["chunks"]


def test_nor_does_it_where_chunks_cut_across_the_rows_of_a_file():
    text = "y: sort(swapaxes(x, 0, 1), axis=1)"
    small, large = (planned_for((1024, n, 1024), text)[0] for n in (256, 2560))
    assert small["device_bytes"] == large["device_bytes"]
    assert large["chunks"] == 10 * small["chunks"]


def test_a_file_that_is_only_converted_is_not_held_whole():
    assert planned_for((64, 1024, 1024), "y: x")[0]["chunks"] > 4


def test_chunks_dwarf_their_partial_results():
    first = planned_for((4096, 512, 512), "y: var(x, axis=0)")[0]
    assert first["chunks"] <= 4096 // 32


def test_workers_compress_their_own_chunks_of_a_store():
    x = numbers(301, 40, 50)
    text = """
    plain: write(x, 'a.zarr', chunks=[4, 16, 50])
    image: write(x, 'b.ome.zarr', chunks=[2, 32, 32], shards=[4, 32, 64], levels=2)
    """
    for _ in range(2):  # the second replaces the first
        millrace("run", workflow(text, x=x), "--memory", "400K")
    out = run("y: read('a.zarr')\nz: read('b.ome.zarr')")
    assert np.array_equal(out["y"], x) and np.array_equal(out["z"], x)
