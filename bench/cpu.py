#!/usr/bin/env python3
"""Times Millrace on a CPU device beside NumPy and scikit-image, and checks its results."""

import sys
from collections.abc import Callable

import numpy as np
from common import ROOT, Array, agrees, parse_options, time_peer, workflow
from skimage.transform import iradon

rng = np.random.default_rng(0)
Job = tuple[dict[str, Array], Callable[[], Array]]


def flatfield() -> Job:
    frames = rng.integers(500, 30000, (32, 1024, 1024), "u2")
    dark = 100 + 10 * rng.random(frames.shape[1:], "f4")
    flat = dark + 31000
    inputs = {"frames": frames, "dark": dark, "flat": flat}
    return inputs, lambda: -np.log(np.clip((frames - dark) / (flat - dark), 1e-6, 1))


def standardize() -> Job:
    rows = rng.random((32768, 1024), "f4")

    def work() -> Array:
        deviation = rows - rows.mean(1, keepdims=True)
        return np.asarray(np.tanh(deviation / np.sqrt((deviation**2).mean(1)[:, None] + 1e-5)))

    return {"rows": rows}, work


def halves() -> Job:
    first, second = rng.random((2, 13, 1009, 1283), "f4").astype("f2")

    def work() -> Array:
        blend = 0.75 * first.astype("f4") + 0.25 * second.astype("f4")
        return np.asarray((blend - blend.mean(-1, keepdims=True)).astype("f2"))

    return {"first": first, "second": second}, work


def fbp() -> Job:
    # The two libraries treat the detector's ends differently, so these are far from the signal.
    sinograms = np.pad(rng.random((2, 181, 440), "f4"), [(0, 0), (0, 0), (100, 100)])
    degrees = np.linspace(0, 180, 181, endpoint=False)
    inputs = {"sinograms": sinograms, "angles": np.radians(degrees)}
    return inputs, lambda: np.stack([iradon(s.T, degrees, 640, circle=False) for s in sinograms])


JOBS = {"flatfield": flatfield, "standardize": standardize, "halves": halves, "fbp": fbp}


def main() -> int:
    options = parse_options(__doc__, JOBS, "cpu")
    print("| Job | Peer: ms | Millrace: ms | Speed |\n|---|---|---|---|")
    all_right = True
    for name in options.job:
        inputs, peer = JOBS[name]()
        theirs = time_peer(peer, lambda _: None)
        text = (ROOT / f"bench/jobs/{name}.yaml").read_text()
        with workflow(options.millrace, text, inputs) as job:
            ours = job.time(options.device[0])
            right = agrees(job.result(options.device[0]), peer(), 1e-3)
        all_right &= right
        speed = f"{theirs / ours:.1f}" if right else "WRONG"
        print(f"| {name} | {theirs:.3g} | {ours:.3g} | {speed} |", flush=True)
    return not all_right


if __name__ == "__main__":
    sys.exit(main())
