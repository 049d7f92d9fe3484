"""The kernel cache: whatever happens to it costs at most a warning and a rebuild."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import close, millrace, run, workflow
from rigs import FAULTY_POCL, POCL, cold_cache, rig

X = np.arange(6, dtype="f4")


def own_cache(library=POCL, **variables):
    """Without the self-test, whose kernel and verdict would be entries too."""
    return rig(library, **cold_cache(), MILLRACE_SELF_TEST=0, **variables)


def entries():
    return sorted(Path("cache/millrace/kernels").iterdir())


def doubled(env):
    """Runs one kernel, and gives the number built and the number of warnings."""
    out = run("y: x * 2", "--quiet", env=env, x=X)
    close(out["y"], X * 2)
    return out.report["compiled"], len(out.stderr.splitlines())


def test_damaged_entry():
    env = own_cache()
    assert doubled(env) == (1, 0)
    assert doubled(env) == (0, 0)
    (entry,) = entries()
    good = entry.read_bytes()
    for bad in (good[: len(good) // 2], b"", good[:-1] + bytes([good[-1] ^ 1])):
        entry.write_bytes(bad)
        assert doubled(env) == (1, 1)
        assert doubled(env) == (0, 0)


def test_another_driver_version():
    assert doubled(own_cache(FAULTY_POCL, STAND_IN_DRIVER="1")) == (1, 0)
    (first,) = entries()
    assert doubled(own_cache(FAULTY_POCL, STAND_IN_DRIVER="2")) == (1, 0)
    (second,) = set(entries()) - {first}
    second.write_bytes(first.read_bytes())
    assert doubled(own_cache(FAULTY_POCL, STAND_IN_DRIVER="2")) == (1, 1)


def test_eight_processes_on_a_cold_cache():
    env = own_cache()
    file = workflow("y: x * 2\nshow: {type: print, in: y}", x=X)
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: millrace("run", file, "--quiet", env=env), range(8)))
    assert {(done.stdout, done.stderr) for done in runs} == {(runs[0].stdout, "")}
    assert "10" in runs[0].stdout and len(entries()) == 1
    assert doubled(env) == (0, 0)


@pytest.mark.parametrize("home", ["/proc/missing", "/proc/self"])
def test_missing_or_read_only_home(home):
    """Not even root can write to these."""
    env = rig(POCL, HOME=home, XDG_CACHE_HOME=None, XDG_DATA_HOME=None, POCL_CACHE_DIR=None)
    assert doubled(env) == (1, 1)


def test_size_limit_drops_the_longest_unused():
    folder = Path("cache/millrace/kernels")
    folder.mkdir(parents=True)
    for age in range(10):
        (folder / f"aged-{age}").write_bytes(bytes(200_000))
        os.utime(folder / f"aged-{age}", (1000 - age, 1000 - age))
    env = own_cache(MILLRACE_CACHE_MIB=1)
    assert doubled(env) == (1, 0)
    assert sum(entry.stat().st_size for entry in entries()) <= 1 << 20
    aged = [entry.name for entry in entries() if entry.name.startswith("aged")]
    assert aged and aged == [f"aged-{age}" for age in range(len(aged))]
    assert doubled(env) == (0, 0)
