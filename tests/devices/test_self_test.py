"""A device proves itself before its first use. The stand-in card computes nothing, and so fails."""

from pathlib import Path

import numpy as np
from harness import close, millrace, run, workflow
from rigs import POCL, cold_cache, listed, rig, take_log
from test_best import store_times

X = np.arange(6, dtype="f4")


def untried_card(*libraries, **variables):
    return rig(*libraries, cuda=True, MILLRACE_SELF_TEST=None, **cold_cache(), **variables)


def test_a_failure_is_remembered_and_explained():
    env = untried_card(STAND_IN_WATCHDOG=1)
    assert "fault" not in listed(env=env)[0]
    file = workflow("y: x * 2", ["y"], x=X)
    for launches in (1, 0):
        said = millrace("run", file, env=env, status=1).stderr
        assert "failed its self-test: comparing a widened integer gave 0, not 1" in said
        assert sum(line.startswith("launched") for line in take_log()) == launches
    assert not Path("out-0.npy").exists()
    assert "failed its self-test" in listed(env=env)[0]["fault"]
    assert "cuda:0 is not used, since it failed" in millrace("devices", env=env).stdout
    assert "self-test" in millrace("rate", env=env, status=1).stderr
    assert sum(line.startswith("launched") for line in take_log()) == 1


def test_the_next_best_takes_the_work():
    env = untried_card(POCL)
    store_times(env, {"cuda:0": {"f32": 1}, "opencl:0": {"f32": 2}})
    for is_first in (True, False):
        out = run("y: x * 2", env=env, x=X)
        close(out["y"], X * 2)
        assert ("cuda:0 (Stand-in Card) is not used" in out.stderr) == is_first


def test_a_pass_is_remembered():
    env = rig(POCL, **cold_cache())
    run("y: x * 2", env=env, x=X)
    entries = list(Path("cache/millrace/kernels").iterdir())
    (kernel,) = (entry for entry in entries if b"self_test" in entry.read_bytes())
    kernel.unlink()
    run("y: x * 2", env=env, x=X)
    assert not kernel.exists()
