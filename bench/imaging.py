#!/usr/bin/env python3
"""Times the imaging units beside CuPy on 256 MiB of data, and checks that the results agree."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cupy
from common import agrees, parse_options, time_peer, workflow
from cupyx.scipy import ndimage

SIDE = 8192
VOLUME = (256, 512, 512)
TEXT = """
params: {folder: }
units:
  y: {in: x, type: %s}
  save: {type: write, in: y, path: $folder/result.npy}
"""


def noise(*shape: int) -> Any:
    return cupy.random.default_rng(1).standard_normal(shape or (SIDE, SIDE), dtype="f4")


def blobs() -> Any:
    """A mask of many rounded objects, as a thresholded micrograph has."""
    smooth = ndimage.gaussian_filter(noise(), 4)
    return (smooth > smooth.std() / 2).astype("i4")


def maze() -> Any:
    """A random mask at the percolation threshold, where objects wind the most."""
    return (noise() < 0.2346).astype("i4")


def disc() -> Any:
    """One object that fills the picture, so that the distances are long."""
    along = cupy.linspace(-1, 1, SIDE, dtype="f4")
    return (along**2 + along[:, None] ** 2 < 1).astype("i4")


def grains() -> Any:
    """Many rounded objects in a volume."""
    smooth = ndimage.gaussian_filter(noise(*VOLUME), 4)
    return (smooth > smooth.std() / 2).astype("i4")


def swirl(shape: tuple[int, ...]) -> Any:
    """Coordinates that bend an array smoothly, by up to 20 elements."""
    places = cupy.indices(shape, "f4")
    return places + 20 * cupy.sin(places[::-1] / 90)


@dataclass
class Job:
    """`peer` gets the data, and then the `more` inputs."""

    data: Callable[[], Any]
    unit: str
    peer: Callable[..., Any]
    tolerance: float = 0
    outliers: float = 0
    more: dict[str, Callable[[], Any]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        reads = (f"  {key}: {{type: read, path: $folder/{key}.npy}}\n" for key in ["x", *self.more])
        return TEXT % self.unit + "".join(reads)


def distances(mask: Callable[[], Any]) -> Job:
    def peer(x: Any) -> Any:
        return ndimage.distance_transform_edt(x, float64_distances=False)

    return Job(mask, "distance_transform_edt", peer, 1e-6)


def sampling(shape: tuple[int, ...], order: int) -> Job:
    return Job(
        lambda: noise(*shape),
        f"map_coordinates, coordinates: at, order: {order}, mode: mirror",
        lambda x, at: ndimage.map_coordinates(x, at, order=order, mode="mirror"),
        1e-3,
        more={"at": lambda: swirl(shape)},
    )


def moving(name: str, setting: str, amount: float, order: int, side: int = SIDE) -> Job:
    """CuPy finds its positions in single precision, so it is less exact, most of all at edges."""
    keeps_shape = {"reshape": False} if name == "rotate" else {}
    settings = {setting: amount, "order": order, **keeps_shape}
    return Job(
        lambda: noise(side, side),
        ", ".join([name, *(f"{key}: {value}".lower() for key, value in settings.items())]),
        lambda x: getattr(ndimage, name)(x, **settings),
        1e-3,
        1e-3,
    )


JOBS = {
    "gaussian": Job(noise, "gaussian, sigma: 2", lambda x: ndimage.gaussian_filter(x, 2), 1e-5),
    "median-3": Job(noise, "median, size: 3", lambda x: ndimage.median_filter(x, 3)),
    "median-5": Job(noise, "median, size: 5", lambda x: ndimage.median_filter(x, 5)),
    "sort-flat": Job(lambda: noise(SIDE * SIDE), "sort", cupy.sort),
    "sort-rows": Job(lambda: noise(SIDE * SIDE // 1024, 1024), "sort", cupy.sort),
    "histogram": Job(
        noise,
        "histogram, bins: 256, low: -4, high: 4",
        lambda x: cupy.histogram(x, 256, (-4, 4))[0],
    ),
    "label-blobs": Job(blobs, "label", lambda x: ndimage.label(x)[0]),
    "label-maze": Job(maze, "label", lambda x: ndimage.label(x)[0]),
    "edt-blobs": distances(blobs),
    "edt-disc": distances(disc),
    "edt-volume": distances(grains),
    "sample-1": sampling((SIDE, SIDE), 1),
    "sample-3": sampling((SIDE, SIDE), 3),
    "volume-1": sampling(VOLUME, 1),
    "volume-3": sampling(VOLUME, 3),
    "rotate-1": moving("rotate", "angle", 33, 1),
    "rotate-3": moving("rotate", "angle", 33, 3),
    "shift-3": moving("shift", "shift", 2.3, 3),
    "zoom-1": moving("zoom", "zoom", 2, 1, SIDE // 2),
}


def time_cupy(job: Job, inputs: dict[str, Any]) -> float:
    return time_peer(
        lambda: job.peer(*inputs.values()), lambda _: cupy.cuda.runtime.deviceSynchronize()
    )


def compare(description: str | None, jobs: dict[str, Job]) -> int:
    """Prints the table for the jobs on the command line, and gives the exit status."""
    options = parse_options(description, jobs)
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, CuPy {cupy.__version__}")
    print(f"{'job':12} {'device':10} {'CuPy ms':>9} {'ours ms':>9} {'speed':>7}")
    speeds: dict[str, list[float]] = {device: [] for device in options.device}
    wrong = False
    for name in options.job:
        job = jobs[name]
        inputs = {"x": job.data(), **{key: make() for key, make in job.more.items()}}
        theirs, want = time_cupy(job, inputs), job.peer(*inputs.values()).get()
        arrays = {key: array.get() for key, array in inputs.items()}
        with workflow(options.millrace, job.text, arrays) as ours:
            for device in options.device:
                ms = ours.time(device)
                right = agrees(ours.result(device), want, job.tolerance, job.outliers)
                wrong |= not right
                speeds[device].append(theirs / ms)
                verdict = f"{theirs / ms:7.2f}" if right else "  WRONG"
                print(f"{name:12} {device:10} {theirs:9.3f} {ms:9.3f} {verdict}", flush=True)
    if not wrong:
        for device, ratios in speeds.items():
            print(f"{device}: geometric mean {statistics.geometric_mean(ratios):.2f}")
    return int(wrong)


if __name__ == "__main__":
    sys.exit(compare(__doc__, JOBS))
