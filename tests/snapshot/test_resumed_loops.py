"""A loop that is stopped and resumed gives the bytes of an unbroken one."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, millrace, workflow
from stopping import KEEP, contents, finish, kill_again_and_again, rewrite_index, start

# The logistic map: one bit that is wrong in any pass changes the end entirely.
PLAIN = """
    orbit:
      type: loop
      count: 20001
      carry:
        u: {start: x, next: 3.9 * v * (1 - v)}
        v: {start: x / 2, next: u}
"""
GUARDED = """
    orbit:
      type: loop
      count: 100000
      counter: step
      until: step == 8999
      carry:
        u: {start: x, next: 3.9 * u * (1 - u)}
        total: {start: 0, next: total + step}
      units:
        frame: {type: write, in: u, path: out-%05d.npy, number: step, when: step % 701 == 0}
        early: {type: print, in: total, when: step == 5}
"""
NESTED = """
    orbit:
      type: loop
      count: 300
      counter: round
      carry:
        u: {start: x, next: inner.w}
      units:
        inner:
          type: loop
          count: 41
          carry:
            w: {start: u * 0.5 + 0.25 * sin(round) ** 2, next: 3.9 * w * (1 - w)}
        shown: {type: print, in: round}
"""
TWO = """
    first:
      type: loop
      count: 9000
      counter: step
      until: step == 4000
      carry:
        u: {start: x, next: 3.9 * u * (1 - u)}
    orbit:
      type: loop
      count: 12000
      carry:
        u: {start: first.u / 2, next: 3.8 * u * (1 - u) + first.u / first.passes}
"""
STENCIL = """
    orbit:
      type: loop
      count: 2400
      carry:
        u: {start: x, next: spread}
      units:
        spread:
          type: correlate
          in: u
          weights: [[0, 1e-4, 0], [1e-4, 0.9996, 1e-4], [0, 1e-4, 0]]
          mode: wrap
"""
STATEFUL = """
    orbit:
      type: loop
      count: 1500
      carry:
        u: {start: x, next: inner.w}
      units:
        inner:
          type: loop
          count: 2
          carry:
            w: {start: u, next: 3.8 * w * (1 - w) + 0.01 * wave}
          units:
            wave: {type: tone, frequency: 0.0131, count: 37}
"""


def passes():
    return sum(loop["passes"] for loop in contents().get("loops", {}).values())


def write_case(text):
    x = np.random.default_rng(1).uniform(0.1, 0.9, (29, 37)).astype("f4")
    workflow(text, ["orbit.u", "orbit.passes"], x=x)


@pytest.fixture
def tone():
    source = ROOT / "examples/tone.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "include", source, "-lm", "-o", "t.so"],
                   check=True)  # fmt: skip
    return "--plugin", "./t.so"


@pytest.mark.parametrize(
    ("text", "total"),
    [(PLAIN, 20001), (GUARDED, 9000), (NESTED, 300), (TWO, 16001)],
    ids=["plain", "until and gated sinks", "nested", "one after another"],
)
def test_killed_at_random_moments(text, total, rng):
    write_case(text)
    unbroken, want = finish()
    seen = kill_again_and_again(rng, passes, [total * n // 8 for n in (1, 3, 4, 6)])
    assert 0 < seen[0] < total and seen == sorted(seen)
    resumed, got = finish(*KEEP)
    assert got == want and resumed["results"] == unbroken["results"]
    assert resumed["launches"] < unbroken["launches"] / 2
    assert passes() == total


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_pass_saves_the_pass_before_with_its_states(number, tone):
    write_case(STATEFUL + '        sign: {type: print, in: "1"}\n')
    _, want = finish(*tone)
    for _ in range(3):
        before = passes()
        with start(*tone, every=1000) as running:
            for _ in range(2):
                running.stdout.readline()
            running.send_signal(number)
            said = running.communicate()[1]
        assert running.returncode == 130 and f"saved after pass {passes()}" in said
        assert before < passes() < 1500 and not list(Path().glob("out*"))
    assert finish(*KEEP, *tone)[1] == want


def test_a_changed_plugin_is_refused(tone):
    write_case(STATEFUL.replace("1500", "2"))
    finish(*KEEP, *tone)
    with open("t.so", "ab") as plugin:
        plugin.write(b"changed")
    assert "'tone' has changed" in millrace("run", "case.yaml", *KEEP, *tone, status=2).stderr


@pytest.mark.optimised
def test_a_device_that_runs_several_passes_at_once_goes_on_from_any():
    as_gpu = {"env": {"MILLRACE_PLAN_AS": "gpu"}}
    write_case(STENCIL)
    unbroken, want = finish("--snapshot", "kept", **as_gpu)
    assert unbroken["launches"] <= 1200 and passes() == 2400
    whole = contents()["origin"]
    for done in (1, 1201, 2399):
        write_case(STENCIL.replace("2400", str(done)))
        finish("--snapshot", "kept")
        rewrite_index(lambda index: index["contents"].update(origin=whole))
        write_case(STENCIL)
        report, got = finish(*KEEP, **as_gpu)
        assert f"resumes after pass {done}\n" in report["said"]
        assert got == want and passes() == 2400


def test_a_finished_sweep_is_not_computed_again():
    workflow("""
        params: {rate: 1}
        units:
          grow:
            type: loop
            count: 10
            counter: step
            carry: {n: {start: 0, next: n + $rate}}
            units:
              half: {type: print, in: n, when: step == 5}
          end: {type: print, in: grow}
    """)
    first, again = (millrace("run", "case.yaml", "--sweep", "rate=2,3", *KEEP) for _ in range(2))
    assert first.stdout.split()[-6:] == "2 10 20 3 15 30".split()
    assert again.stdout == first.stdout and again.stderr.count("resumes after pass 10") == 2
