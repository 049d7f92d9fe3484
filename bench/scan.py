#!/usr/bin/env python3
"""Times a CT scan from HDF5 to slices on disk under --memory 2G, beside each stage alone.

A job is the number of detector rows. 512 rows take 12 GiB in $TMPDIR, and 2048 take 48 GiB.
"""

import time

from common import Workflow, parse_options, workflow

HEAD = "params: {folder: , rows: }\nunits:\n"
READ = "  counts: {type: read, path: $folder/scan.h5}\n"
MAKE = """
  noise: {type: random, shape: [2048, $rows, 2048]}
  save: {type: write, in: u16(10000 + 20000 * noise), path: $folder/scan.h5}
"""
RECONSTRUCT = """
  angles: {type: linspace, start: 0, stop: pi, count: 2048, endpoint: false}
  sinograms: {type: transpose, in: -log(counts / 30000), axes: [1, 0, 2]}
  filtered: {type: ramp_filter, in: sinograms}
  slices: {type: backproject, in: filtered, angles: angles}
"""
MAKE_UP = "  slices: {type: random, shape: [$rows, 2048, 2048]}\n"
SAVE = "  save: {type: write, in: slices, path: $folder/slices.h5}\n"
GLANCE = """
  peaks: {type: reduce, in: %s, op: max, axis: [%d, 2]}
  save: {type: write, in: peaks, path: $folder/result.npy}
"""
NEXT_TO_NOTHING = "  one: {type: full, shape: [1], value: 1}\n  say: {type: print, in: one}\n"

STAGES = {
    "start-up": NEXT_TO_NOTHING,
    "reading alone": READ + GLANCE % ("counts", 0),
    "reading and computing": READ + RECONSTRUCT + GLANCE % ("slices", 1),
    "writing alone": MAKE_UP + SAVE,
    "the whole scan": READ + RECONSTRUCT + SAVE,
}


def seconds(job: Workflow, units: str, device: str, rows: str) -> float:
    (job.folder / "slices.h5").unlink(missing_ok=True)
    (job.folder / "job.yaml").write_text(HEAD + units)
    start = time.perf_counter()
    job.command("run", device, "--memory=2G", {"rows": rows})
    return time.perf_counter() - start


def main() -> None:
    options = parse_options(__doc__, ["512", "2048"])
    for rows in options.job:
        with workflow(options.millrace, "", {}) as job:
            seconds(job, MAKE, options.device[0], rows)
            for name, units in STAGES.items():
                # The first of the two compiles the kernels.
                best = min(seconds(job, units, options.device[0], rows) for _ in range(2))
                print(f"| {rows} rows | {name} | {best:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
