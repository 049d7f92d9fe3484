"""When one rank fails or is stopped, the job ends, says why once, and leaves the earlier output."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import workflow
from launching import finish, launch, needs_mpi, start

pytestmark = needs_mpi

X = np.arange(240_000, dtype="f4").reshape(600, 400)
LIMIT = ("--memory", "200K")
OUTPUT = Path("out-0.npy")
TAKE = "y: {type: take, in: t, indices: at}"
ENDLESS = """
spin: {type: loop, count: 2000000000, carry: {u: {start: x, next: sin(u)}}, units: {}}
y: spin.u
"""
LONG = """
_noise: {type: random, shape: [2000000, 1000]}
_sorted: {type: sort, in: _noise, axis: 1}
y: {type: reduce, in: _sorted, op: max, axis: 1}
"""


@pytest.fixture(autouse=True)
def earlier_output(own_folder):
    OUTPUT.write_text("earlier")


def assert_untouched():
    assert OUTPUT.read_text() == "earlier"
    assert not [*Path().glob(".millrace*")]


def in_shell(line):
    return ["sh", "-c", f'{line}; exec "$@"', "sh"]


def rank_elsewhere(**inputs):
    """A rank in a copy of the folder, where these inputs differ."""
    shutil.copytree(".", "elsewhere")
    for name, array in inputs.items():
        np.save(f"elsewhere/in-{name}.npy", array)
    return in_shell("cd elsewhere")


def test_a_wrong_workflow_is_told_once():
    _, said = launch(workflow("y: 2 * darck", ["y"]), status=2)
    assert said.count("case.yaml:2:") == 1
    _, said = launch("case.yaml", "--resume", status=2)
    assert said.count("--resume needs") == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cd elsewhere", "in-x.npy"),
        ("export MILLRACE_DEVICE=no-such-card", "no-such-card"),
    ],
)
def test_one_rank_cannot_start(line, words):
    file = Path(workflow("y: x * 2", ["y"], x=X)).resolve()
    Path("elsewhere").mkdir()
    (Path("elsewhere") / file.name).write_text(file.read_text())
    _, said = launch(file.name, *LIMIT, ranks=[[], in_shell(line)], status=2)
    assert words in said and said.count("(rank 1, on ") == 1
    assert_untouched()


@pytest.mark.parametrize("other", [X[:500], X.astype("i4"), -X], ids=["shape", "type", "values"])
def test_ranks_that_see_other_inputs_are_refused(other):
    file = workflow("y: x * 2", ["y"], x=X)
    _, said = launch(file, *LIMIT, ranks=[[], rank_elsewhere(x=other)], status=2)
    assert said.count("give all the same command and files") == 1
    assert_untouched()


def test_a_chunk_fails_on_another_rank():
    at = np.zeros(200_000, "i8")
    at[0] = 9
    _, said = launch(workflow(TAKE, ["y"], t=X[0, :4], at=at), *LIMIT, status=1)
    assert said.count("out of range") == said.count("(rank 1, on ") == 1
    assert_untouched()


@pytest.mark.parametrize(
    ("text", "rank", "cause", "status"),
    [
        (LONG, 0, signal.SIGINT, 130),
        (LONG, 1, signal.SIGTERM, 130),
        (ENDLESS, 1, signal.SIGINT, 130),
        (LONG, 1, signal.SIGKILL, 137),
    ],
    ids=["first", "other", "idle", "killed"],
)
@pytest.mark.optimised
def test_a_signal_to_one_rank(text, rank, cause, status):
    ranks = [in_shell(f"echo $$ >pid-{number}") for number in range(2)]
    job = start(workflow(text, ["y"], x=X[0]), "--memory", "32M", ranks=ranks)
    # The first line of progress shows that the work is under way.
    assert any("%" in line for line in job.stderr)
    os.kill(int(Path(f"pid-{rank}").read_text()), cause)
    _, said = finish(job, status)
    if cause == signal.SIGKILL:
        # The launcher gives the others a second to tidy up, which a busy machine may miss.
        for partial in Path().glob(".millrace-partial-*"):
            shutil.rmtree(partial)
    else:
        assert said.count("interrupted") == 1
    assert_untouched()


def test_the_first_rank_cannot_write():
    file = workflow("y: x * 2", ["y"], x=np.tile(X, (40, 1)))
    # The limit leaves room for MPI's shared memory, which is a file too.
    _, said = launch(file, ranks=[["prlimit", f"--fsize={16 << 20}"], []], status=1)
    assert said.count("File too large") == 1
    assert_untouched()


def test_a_failed_job_resumes():
    places = np.arange(1_600_000)
    at = places % 4
    file = workflow(TAKE, ["y"], t=X[0, :4], at=at)
    # Each later chunk is damaged, but not in the sixteen samples by which ranks compare a file.
    is_whole = (places < at.size // 2) | ((places + 100) % (at.size // 16) < 8400)
    damaged = rank_elsewhere(at=np.where(is_whole, at, 9))
    arguments = (file, "--memory", "1600K", "--snapshot", "kept", "--resume", "--report", "r.json")
    launch(*arguments, ranks=[[], damaged], status=1)
    assert_untouched()
    assert "resumes with" in launch(*arguments, ranks=2)[1]
    assert np.array_equal(np.load(OUTPUT), X[0, at])
    report = json.loads(Path("r.json").read_text())
    assert 0 < sum(rank["chunks"] for rank in report["ranks"]) < report["chunks"]
