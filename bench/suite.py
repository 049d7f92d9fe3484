#!/usr/bin/env python3
"""Times Millrace beside torch.compile and JAX on everyday jobs, and checks its results.

JAX compiles a job whole, with `lax` loops. PyTorch compiles a loop's step, and replays the whole
job as a CUDA graph, unless the host must test an `until` after each pass. The peers' windows are
sums of shifted slices. Every result is compared with JAX's, within a share of its largest value,
and with a few outliers where rounding can tip a comparison. A peer whose result is wrong does not
count. A job that fails, is wrong or runs out of time is named, and the exit status is 1.

Jobs compile side by side, and are then timed one at a time. Inputs and results pass through
$TMPDIR. Use --reuse only with the same kind of machine. To add a job, put its workflow in
bench/workloads, and its inputs and the peers' version in a module there.
"""

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import scores
from common import ROOT
from libraries import PEERS
from trial import Record, Trial
from workers import Worker
from workload import SCALES, SETS, Job, Maker, jobs_of

Chosen = list[tuple[str, Job]]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("job", nargs="*", help=f"by default all of the set: {', '.join(jobs_of('main'))}")
    add("--set", action="append", choices=SETS, help="may be repeated; by default main")
    add("--millrace", action="append", type=Path, help="may be repeated, to compare programs")
    add("--device", action="append", help="may be repeated; by default cuda. `cpu` stands alone")
    add(
        "--peer",
        action="append",
        choices=PEERS,
        help="jax and torch.compile; on a CPU and for gradients, jax",
    )
    add("--scale", choices=SCALES, help="full; on a CPU, medium. small only serves to check")
    add("--json", type=Path, help="write the records here, after each job")
    add("--reuse", type=Path, help="take the peers' times and samples from an earlier --json")
    add("--timeout", type=float, default=90, help="seconds for any one step of a job")
    add("--parallel", type=int, help="jobs that compile at once; by default 3 for every 4 cores")
    add("--export", type=Path, help="only write each job's workflow and inputs under this folder")
    return parser


def parse() -> tuple[argparse.Namespace, Chosen]:
    parser = make_parser()
    options = parser.parse_args()
    options.device = options.device or ["cuda"]
    on_cpu = "cpu" in options.device
    if on_cpu and len(options.device) > 1:
        parser.error("the CPU has peers of its own, so it needs a run of its own")
    options.platform = "cpu" if on_cpu else "cuda"
    only_jax = on_cpu or "gradients" in (options.set or [])
    options.peer = options.peer or (["jax"] if only_jax else ["jax", "torch.compile"])
    options.scale = options.scale or ("medium" if on_cpu else "full")
    options.millrace = options.millrace or [ROOT / "build/tools/millrace"]
    options.parallel = max(options.parallel or len(os.sched_getaffinity(0)) * 3 // 4, 1)
    options.set = list(dict.fromkeys(options.set or ["main"]))
    jobs = [(name, job) for name in options.set for job in jobs_of(name).values()]
    for name in set(options.job) - {job.name for _, job in jobs}:
        parser.error(f"there is no job '{name}' in {' or '.join(options.set)}")
    for path in [options.reuse, *([] if options.export else options.millrace)]:
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    return options, [pair for pair in jobs if not options.job or pair[1].name in options.job]


def export(job: Job, scale: str, folder: Path) -> list[str]:
    """Writes a job's files, and gives the arguments with which millrace takes them."""
    case = job.make(Maker(scale))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "job.yaml").write_text(job.text)
    for name, array in case.inputs.items():
        np.save(folder / f"{name}.npy", array)
    settings = {"folder": folder, **case.settings}
    return [str(folder / "job.yaml"), *(f"--set={key}={value}" for key, value in settings.items())]


def reusable(options: argparse.Namespace, chosen: Chosen) -> dict[str, Record]:
    """The earlier records of the same work, in which every peer was timed."""
    if not options.reuse:
        return {}
    earlier = json.loads(options.reuse.read_text())
    if (earlier["platform"], earlier["scale"]) != (options.platform, options.scale):
        sys.exit(f"{options.reuse} is for {earlier['platform']}, at the {earlier['scale']} scale")
    versions = {job.name: job.version for _, job in chosen}
    return {
        record["job"]: record
        for record in earlier["jobs"]
        if record["version"] == versions.get(record["job"])
        and all("ms" in record["peers"].get(peer, {}) for peer in options.peer)
    }


def measure(options: argparse.Namespace, chosen: Chosen) -> Iterator[Record]:
    """Takes the jobs in rounds: a round's are prepared side by side, and timed one by one."""
    earlier = reusable(options, chosen)
    width = math.ceil(len(chosen) / math.ceil(len(chosen) / options.parallel))
    crews = [
        [Worker(peer, options.platform, options.timeout) for peer in options.peer]
        for _ in range(width)
    ]
    with ExitStack() as cleanup, ThreadPoolExecutor(width) as pool:
        for worker in sum(crews, []):
            cleanup.callback(worker.stop)
        for start in range(0, len(chosen), width):
            trials = [
                Trial(set_name, job, options, crew, earlier.get(job.name, {}))
                for (set_name, job), crew in zip(chosen[start:], crews, strict=False)
            ]
            for trial in trials:
                cleanup.enter_context(trial.files)
            list(pool.map(Trial.prepare, trials))
            for trial in trials:
                with trial.files:
                    trial.time()
                yield trial.record


def summarise(records: list[Record]) -> list[Record]:
    sets = dict.fromkeys(record["set"] for record in records)
    return [s for name in sets for s in scores.summarise([r for r in records if r["set"] == name])]


def print_ending(options: argparse.Namespace, records: list[Record]) -> None:
    peers = {entry["by"] for r in records for entry in r["peers"].values() if "by" in entry}
    print(f"\nAt the {options.scale} scale, beside {' and '.join(sorted(peers)) or 'no peer'}.")
    if any(record["reused"] for record in records):
        print(f"* Reused from {options.reuse}: not timed now, and checked only at a sample.")
    for number, program in enumerate(options.millrace, 1):
        print(f"#{number} is {program}")
    for record in records:
        for failure in scores.failures(record):
            print(failure)
    for summary in summarise(records):
        scores.print_summary(summary)


def main() -> int:
    options, chosen = parse()
    if options.export:
        for _, job in chosen:
            print(*export(job, options.scale, options.export / job.name))
        return 0
    start = time.monotonic()
    records: list[Record] = []
    for record in measure(options, chosen):
        if not records or records[-1]["set"] != record["set"]:
            scores.print_heading(record, options.peer)
        scores.print_row(record, options.peer)
        records.append(record)
        if options.json:
            report = {"platform": options.platform, "scale": options.scale}
            report |= {"summary": summarise(records), "jobs": records}
            options.json.write_text(json.dumps(report))
    print_ending(options, records)
    print(f"This took {time.monotonic() - start:.0f} s.")
    return any(map(scores.failures, records))


if __name__ == "__main__":
    sys.exit(main())
