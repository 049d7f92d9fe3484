#!/usr/bin/env python3
"""Times scans, filters and scatters beside CuPy and a copy, and checks that the results agree."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy
import scipy.signal
from common import agrees, parse_options, time_peer, workflow
from cupyx.scipy import signal, sparse

LONG = 1 << 26
RINGS = 1000
SOS = scipy.signal.butter(8, 0.05, output="sos")
B, A = scipy.signal.butter(2, 0.05)
SOSFILT = f"sosfilt({json.dumps(SOS.tolist())}, x, axis=%d)"
TEXT = """
params: {folder: }
units:
  x: read('$folder/x.npy')
  keys: read('$folder/keys.npy')
  save: write(%s, '$folder/result.npy')
"""


def noise(*shape: int) -> dict[str, Any]:
    return {"x": cupy.random.default_rng(1).standard_normal(shape, dtype="f4")}


def frames(count: int, dtype: str) -> dict[str, Any]:
    """Frames of a detector, with each pixel's ring."""
    rows, columns = cupy.ogrid[:2048, :2048]
    radii = cupy.hypot(rows - 900, columns - 1100)
    x = cupy.random.default_rng(1).random((count, 2048, 2048), dtype="f4") * 1000
    return {"x": x.astype(dtype), "keys": (radii * (RINGS / (radii.max() + 1))).astype("i4")}


def keyed(size: int) -> dict[str, Any]:
    return noise(LONG) | {"keys": cupy.random.default_rng(2).integers(0, size, LONG, "i4")}


def integrate(x: Any, keys: Any) -> Any:
    """As a sparse product, which is how pyFAI does it."""
    rings = sparse.csr_matrix(
        (cupy.ones(keys.size, "f4"), (keys.ravel(), cupy.arange(keys.size, dtype="i4")))
    )
    return cupy.stack([rings @ frame.ravel().astype("f4", copy=False) for frame in x])


@dataclass
class Job:
    data: Callable[[], dict[str, Any]]
    expression: str
    peer: Callable[..., Any]
    # The share of the inputs' bytes that is written.
    written: float = 1
    tolerance: float = 1e-3


def sections(axis: int) -> Callable[[Any], Any]:
    return lambda x: signal.sosfilt(cupy.asarray(SOS, "f4"), x, axis)


JOBS = {
    "cumsum": Job(lambda: noise(LONG), "cumsum(x)", lambda x: x.cumsum()),
    "cumsum-rows": Job(lambda: noise(8192, 8192), "cumsum(x, 1)", lambda x: x.cumsum(1)),
    "cumsum-columns": Job(lambda: noise(8192, 8192), "cumsum(x, 0)", lambda x: x.cumsum(0)),
    "lfilter": Job(
        lambda: noise(LONG),
        f"lfilter({B.tolist()}, {A.tolist()}, x)",
        lambda x: signal.lfilter(cupy.asarray(B, "f4"), cupy.asarray(A, "f4"), x),
    ),
    "sosfilt": Job(lambda: noise(LONG), SOSFILT % 0, sections(0)),
    "sosfilt-rows": Job(lambda: noise(64, LONG // 64), SOSFILT % 1, sections(1)),
    "sosfilt-columns": Job(lambda: noise(LONG // 64, 64), SOSFILT % 0, sections(0)),
    "integrate": Job(lambda: frames(64, "f4"), f"scatter(x, keys, {RINGS})", integrate, 0),
    "integrate-u16": Job(
        lambda: frames(64, "u2"), f"scatter(f32(x), keys, {RINGS})", integrate, 0
    ),
    "bincount": Job(
        lambda: keyed(256), "scatter(x, keys, 256)", lambda x, keys: cupy.bincount(keys, x), 0
    ),
    "bincount-large": Job(
        lambda: keyed(1 << 20),
        "scatter(x, keys, 1 << 20)",
        lambda x, keys: cupy.bincount(keys, x),
        0,
    ),
}


def time_cupy(work: Callable[..., Any], **arrays: Any) -> float:
    return time_peer(lambda: work(**arrays), lambda _: cupy.cuda.runtime.deviceSynchronize())


def main() -> int:
    options = parse_options(__doc__, JOBS)
    copy_rate = 2 * 4 * LONG / time_cupy(lambda x: x.copy(), **noise(LONG))
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, CuPy {cupy.__version__}, a copy moves {copy_rate / 1e6:.0f} GB/s")
    print(f"{'job':16} {'device':10} {'CuPy ms':>9} {'ours ms':>9} {'of copy':>8} {'speed':>7}")
    wrong = False
    for name in options.job:
        job = JOBS[name]
        arrays = job.data()
        theirs, want = time_cupy(job.peer, **arrays), job.peer(**arrays).get()
        moved = sum(array.nbytes for array in arrays.values()) * (1 + job.written)
        inputs = {key: array.get() for key, array in ({"keys": cupy.zeros(1)} | arrays).items()}
        with workflow(options.millrace, TEXT % job.expression, inputs) as ours:
            for device in options.device:
                ms = ours.time(device)
                right = agrees(ours.result(device), want, job.tolerance)
                wrong |= not right
                verdict = f"{theirs / ms:7.2f}" if right else "  WRONG"
                share = moved / ms / copy_rate
                print(f"{name:16} {device:10} {theirs:9.3f} {ms:9.3f} {share:8.0%} {verdict}")
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
