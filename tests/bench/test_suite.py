"""The benchmark suite's workflows still load. Nothing here is timed, or needs the peers."""

import sys
from pathlib import Path

import pytest
from harness import ROOT, millrace

sys.path.append(str(ROOT / "bench"))
from suite import export  # noqa: E402
from workload import SETS, jobs_of  # noqa: E402

JOBS = [job for name in SETS for job in jobs_of(name).values()]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_a_job_s_workflow_loads(job):
    assert millrace("check", *export(job, "small", Path.cwd())).stderr == ""


def test_each_workflow_belongs_to_one_job():
    files = [path for path in ROOT.glob("bench/*/*.yaml") if path.parent.name != "jobs"]
    assert sorted(path.stem for path in files) == sorted(job.name for job in JOBS)
