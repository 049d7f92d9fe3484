#!/usr/bin/env python3
"""Times `fft`, `rfft` and `convolve` beside CuPy's cuFFT, and checks that the results agree."""

import sys

import cupy
from cupyx.scipy import signal
from imaging import Job, compare, noise


def transform(shape: tuple[int, ...], axes: list[int], dtype: str = "c8") -> Job:
    return Job(
        lambda: noise(*shape, 2).view("c8").reshape(shape).astype(dtype),
        f"fft, axes: {axes}",
        lambda x: cupy.fft.fftn(x, axes=axes),
        1e-5,
    )


def real_transform(shape: tuple[int, ...], axes: list[int]) -> Job:
    return Job(
        lambda: noise(*shape), f"rfft, axes: {axes}", lambda x: cupy.fft.rfftn(x, axes=axes), 1e-5
    )


def convolution(shape: tuple[int, ...], taps: int) -> Job:
    """The weights are a corner of the data."""
    corner = ", ".join([f":{taps}"] * len(shape))
    return Job(
        lambda: noise(*shape),
        f'convolve, weights: "x[{corner}]", mode: same',
        lambda x: signal.fftconvolve(x, x[(slice(taps),) * x.ndim], "same"),
        1e-5,
    )


JOBS = {
    "rows-1024": transform((16384, 1024), [1]),
    "rows-8192": transform((2048, 8192), [1]),
    "rows-10000": transform((1600, 10000), [1]),
    "rows-6000": transform((2700, 6000), [1]),
    "rows-prime": transform((4096, 4001), [1]),
    "rows-long": transform((16, 1 << 20), [1]),
    "rows-c128": transform((2048, 4096), [1], "c16"),
    "plane-2048": transform((2048, 2048), [0, 1]),
    "plane-4096": transform((4096, 4096), [0, 1]),
    "real-rows": real_transform((11000, 3000), [1]),
    "real-volume": real_transform((200, 384, 400), [0, 1, 2]),
    "convolve-1d": convolution((30_000_000,), 701),
    "convolve-3d": convolution((150, 420, 500), 25),
}

if __name__ == "__main__":
    sys.exit(compare(__doc__, JOBS))
