"""One job's trial: its results are checked beside other jobs', and then it is timed alone.

The record of a trial is plain data:

    {job, set, version, shape, sample, reused,
     peers: {NAME: {ms, by} or {error}},
     runs: [{millrace, device, ms, launches} or {millrace, device, error}]}
"""

import subprocess
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from common import Array, Workflow, agrees, workflow
from workers import PeerError, Worker
from workload import Job, Maker

Record = dict[str, Any]
SAMPLED, ENDS = 2000, 16


class WrongResult(Exception):
    pass


def sample(array: Array) -> Array:
    """The same few values of any array of this size, with its two ends and its largest magnitude,
    which sets the scale of the tolerance."""
    flat = array.ravel()
    if flat.size <= SAMPLED:
        return flat
    places = np.random.default_rng(0).integers(flat.size, size=SAMPLED)
    return np.concatenate([flat[:ENDS], flat[places], flat[-ENDS:], [np.abs(flat).max()]])


@contextmanager
def noting_failure(entry: Record) -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired as error:
        entry["error"] = f"took over {error.timeout:g} s"
    except subprocess.CalledProcessError as error:
        entry["error"] = f"exit status {error.returncode}"
    except (PeerError, WrongResult, OSError, ValueError) as error:
        entry["error"] = str(error)


class Trial:
    """`earlier` is a record whose peers stand in for the workers."""

    def __init__(
        self, set_name: str, job: Job, options: Namespace, workers: list[Worker], earlier: Record
    ) -> None:
        self.job, self.options = job, options
        self.workers = [] if earlier else workers
        self.files = ExitStack()
        self.record: Record = {
            "job": job.name,
            "set": set_name,
            "version": job.version,
            **earlier,
            "peers": {peer: earlier["peers"][peer] if earlier else {} for peer in options.peer},
            "reused": bool(earlier),
            "runs": [
                {"millrace": str(program), "device": device}
                for program in options.millrace
                for device in options.device
            ],
        }

    def ours(self, run: Record) -> Workflow:
        return Workflow(Path(run["millrace"]).resolve(), self.folder, self.options.timeout)

    def prepare(self) -> None:
        """Has everyone compile and run the job, and compares the results."""
        try:
            self.check()
        except Exception as error:  # such as a full disk, which a smaller job may survive
            peers = [self.record["peers"][worker.peer] for worker in self.workers]
            for entry in peers + self.record["runs"]:
                entry.setdefault("error", f"{type(error).__name__}: {error}")

    def check(self) -> None:
        case = self.job.make(Maker(self.options.scale))
        made = workflow(self.options.millrace[0], self.job.text, case.inputs)
        self.folder, self.settings = self.files.enter_context(made).folder, case.settings
        request = self.record["set"], self.job.name, self.folder, list(case.inputs), case.settings
        with ThreadPoolExecutor() as pool:
            asked = {w.peer: pool.submit(w.ask, "prepare", *request) for w in self.workers}
            results = []
            for run in self.record["runs"]:
                with noting_failure(run):
                    results.append((run, self.ours(run).result(run["device"], **self.settings)))
        want = None
        for peer, answer in asked.items():
            with noting_failure(self.record["peers"][peer]):
                theirs = np.load(answer.result()).astype("f4", copy=False)
                if want is None:
                    want = theirs
                    self.record.update(shape=list(want.shape), sample=sample(want).tolist())
                else:
                    self.compare(theirs, want)
        for run, got in results:
            with noting_failure(run):
                self.compare(got.astype("f4", copy=False), want)
        for path in self.folder.glob("result*.npy"):
            path.unlink()

    def compare(self, got: Array, want: Array | None) -> None:
        """Without the whole of a peer's result, the record's sample of it serves."""
        if "sample" not in self.record:
            raise WrongResult("no peer gave a result to check against")
        if list(got.shape) != self.record["shape"]:
            raise WrongResult(f"WRONG: shape {list(got.shape)}, not {self.record['shape']}")
        if want is None:
            got, want = sample(got), np.array(self.record["sample"], "f4")
        if not agrees(got, want, self.job.tolerance, self.job.outliers):
            off = np.abs(got - want).max() / np.abs(want).max()
            raise WrongResult(f"WRONG: off by {off:.2g} of the largest value")

    def time(self) -> None:
        """Times all who gave the right result. Nothing else may run meanwhile."""
        for worker in self.workers:
            entry = self.record["peers"][worker.peer]
            if "error" not in entry:
                with noting_failure(entry):
                    entry.update(worker.ask("time"))
        for run in self.record["runs"]:
            if "error" not in run:
                with noting_failure(run):
                    timed = self.ours(run).bench(run["device"], **self.settings)
                    run.update(ms=timed["ms"], launches=timed["launches"])
