#!/usr/bin/env python3
"""Times compressed Zarr and HDF5 beside TensorStore, h5py and Dask, and at ten times the size.

A job is the number of frames of 1024 x 1024 u16. 512 frames need about 15 GiB in $TMPDIR. The
peers are tensorstore, h5py, hdf5plugin, dask, zarr and scipy, and cupy if the device is a GPU.
Millrace's times are of whole runs, less its start-up. Its reads also upload and reduce the data.
"""

import importlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import Workflow, agrees, parse_options, workflow

SIDE = 1024
CHUNKS = [16, 128, 256]
TIMINGS = 5

# Counts as a camera gives them: a smooth picture, and noise in the low bits.
COUNTS = """
  row: 900 + 600 * sin(arange(1024) / 40)
  counts: u16(row + row[:, None] + 20 * random([$frames, 1024, 1024], normal))
"""
MAKE = COUNTS + "  save: write(counts, '$folder/x.npy')\n"
SAVE = "  save: write({}, '$folder/{}', chunks={}, compression={})\n"
GLANCE = "  save: write(max(read('$folder/{}'), axis=[1, 2]), '$folder/result.npy')\n"
PLAIN = "read('$folder/x.npy')"
SMOOTH = SAVE.format("gaussian(read('$folder/x.zarr'), sigma=2)", "y.zarr", CHUNKS, "zstd")
# Prints a program's peak memory. A child of this large process would count its memory too.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def best(call: Callable[[], object], output: Path | None = None, count: int = TIMINGS) -> float:
    """Seconds. The first timing compiles kernels and fills the page cache."""
    timings = []
    for _ in range(count):
        if output:
            shutil.rmtree(output, ignore_errors=True)
        start = time.perf_counter()
        call()
        timings.append(time.perf_counter() - start)
    return min(timings)


class Runs:
    def __init__(self, job: Workflow, device: str, frames: int) -> None:
        self.job, self.device, self.frames = job, device, frames
        self.start_up = self.peak_mib = 0.0
        self.start_up = self.seconds("  say: print(full([1], 1))\n")

    def once(self, units: str) -> None:
        file = self.job.folder / "job.yaml"
        head = f"params: {{folder: '{self.job.folder}', frames: {self.frames}}}\nunits:\n"
        file.write_text(head + units)
        words = [str(self.job.program), "run", str(file), "--quiet"]
        words = [sys.executable, "-Sc", LAUNCHER, *words, "--device", self.device]
        self.peak_mib = int(subprocess.check_output(words).split()[-1]) / 1024

    def seconds(self, units: str, output: str | None = None, count: int = TIMINGS) -> float:
        path = self.job.folder / output if output else None
        return best(lambda: self.once(units), path, count) - self.start_up


def show(name: str, seconds: float, peer: str, peer_seconds: float) -> None:
    figures = f"{seconds:.3f} s | {peer} | {peer_seconds:.3f} s | {peer_seconds / seconds:.2f}"
    print(f"| {name} | {figures} |", flush=True)


def open_store(path: Path, **more: Any) -> Any:
    # Neither side waits for the disk when it makes a new store.
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}, **more}
    spec["context"] = {"file_io_sync": False}
    return importlib.import_module("tensorstore").open(spec).result()


def mapped(folder: Path) -> Any:
    """Both sides start from this file."""
    return np.load(folder / "x.npy", mmap_mode="r")


def zarr_job(runs: Runs, compression: str) -> None:
    folder = runs.job.folder
    x, theirs = mapped(folder), folder / "t.zarr"
    seconds = runs.seconds(SAVE.format(PLAIN, "x.zarr", CHUNKS, compression), "x.zarr")
    store = open_store(folder / "x.zarr")
    assert np.array_equal(store.read().result(), x)
    like = {"metadata": store.spec().to_json()["metadata"], "create": True}
    peer = best(lambda: open_store(theirs, **like).write(mapped(folder)).result(), theirs)
    show(f"Zarr written, {compression}", seconds, "TensorStore", peer)
    seconds = runs.seconds(GLANCE.format(theirs.name))
    assert np.array_equal(np.load(folder / "result.npy"), x.max((1, 2)))
    peer = best(lambda: open_store(theirs).read().result())
    show(f"Zarr read, {compression}", seconds, "TensorStore", peer)


def hdf5_job(runs: Runs) -> None:
    h5py, plugin = importlib.import_module("h5py"), importlib.import_module("hdf5plugin")
    x = mapped(runs.job.folder)
    with h5py.File(runs.job.folder / "x.h5", "w") as file:
        file.create_dataset("data", data=x, chunks=(1, SIDE, SIDE), **plugin.Bitshuffle())
    seconds = runs.seconds(GLANCE.format("x.h5"))
    assert np.array_equal(np.load(runs.job.folder / "result.npy"), x.max((1, 2)))
    with h5py.File(runs.job.folder / "x.h5") as file:
        peer = best(lambda: file["data"][...], count=2)
    show("HDF5 read, bitshuffle-LZ4", seconds, "h5py", peer)


def dask_seconds(folder: Path, on_gpu: bool) -> float:
    arrays, zarr = importlib.import_module("dask.array"), importlib.import_module("zarr")
    filters = importlib.import_module("cupyx.scipy.ndimage" if on_gpu else "scipy.ndimage")
    module = importlib.import_module("cupy" if on_gpu else "numpy")

    def smooth(block: Any) -> Any:
        result = filters.gaussian_filter(module.asarray(block), 2, output="f4")
        return result.get() if on_gpu else result

    def everything() -> None:
        x = arrays.from_zarr(folder / "x.zarr", chunks=(64, 512, 512))
        codec = zarr.codecs.ZstdCodec(level=1, checksum=True)
        target = zarr.create_array(
            folder / "d.zarr", shape=x.shape, chunks=tuple(CHUNKS), dtype="f4", compressors=codec
        )
        x.map_overlap(smooth, depth=8, boundary="none", dtype="f4").store(target, lock=False)

    return best(everything, folder / "d.zarr", 1 + on_gpu)


def gaussian_job(runs: Runs) -> None:
    folder = runs.job.folder
    seconds = runs.seconds(SMOOTH, "y.zarr", 3)
    peers = {"Dask with SciPy": False} | ({"Dask with CuPy": True} if "cuda" in runs.device else {})
    for peer, on_gpu in peers.items():
        show("Gaussian, Zarr to Zarr", seconds, peer, dask_seconds(folder, on_gpu))
        ours, theirs = (
            open_store(folder / name)[:20].read().result() for name in ("y.zarr", "d.zarr")
        )
        assert agrees(ours, theirs, 1e-5)


def size_job(runs: Runs) -> None:
    runs.once(COUNTS + SAVE.format("counts", "x.zarr", CHUNKS, "zstd"))
    seconds = runs.seconds(SMOOTH, "y.zarr", 2)
    print(f"| {runs.frames} | {seconds:.2f} | {runs.peak_mib:.0f} MiB |", flush=True)


def main() -> None:
    options = parse_options(__doc__, ["32", "512"])
    for frames in options.job:
        with workflow(options.millrace, "", {}) as job:
            runs = Runs(job, options.device[0], int(frames))
            runs.once(MAKE)
            cores = len(os.sched_getaffinity(0))
            print(f"{frames} frames on {cores} cores. Start-up takes {runs.start_up:.2f} s.")
            print("| Job | Millrace | Peer | Its time | Ratio |\n|---|---|---|---|---|")
            zarr_job(runs, "blosc")
            zarr_job(runs, "zstd")
            hdf5_job(runs)
            gaussian_job(runs)
        print("| The Gaussian, of frames | Seconds | Host memory |\n|---|---|---|")
        for count in (int(frames) // 2, int(frames) * 5):
            with workflow(options.millrace, "", {}) as job:
                size_job(Runs(job, options.device[0], count))


if __name__ == "__main__":
    main()
