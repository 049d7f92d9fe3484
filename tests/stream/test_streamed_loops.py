"""Loops whose arrays do not fit: in slices, by sweeps over stores, or reading rows as they go."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from chunked import LIMIT, planned, stages, steps, streamed
from harness import ROOT, close, millrace, run, workflow
from scipy import ndimage

rng = np.random.default_rng(5)
X = rng.integers(0, 100, (3000, 16)).astype("f4")
slow = pytest.mark.slow


def loop(following, count, more="", units=""):
    return f"""
        _l:
          type: loop
          count: {count}
          counter: n
          carry: {{u: {{start: x, next: v}}, {more}}}
          units: {{v: "{following}", {units}}}
        y: _l.u
        """


def repeat(function, count, u=X):
    for n in range(count):
        u = function(u, n)
    return u


def sweeps(plan):
    return [(each["loop"], each["passes"]) for stage in plan for each in stage["sweeps"]]


@slow
def test_independent_slices_run_the_whole_loop_in_their_chunk():
    text = loop("(u + max(u, axis=1, keepdims=true) + x + n) % 101", 9)
    want = repeat(lambda u, n: (u + u.max(1, keepdims=True) + X + n) % 101, 9)
    close(streamed(text, x=X)["y"], want, 0)
    assert len(planned(text, x=X)) == 1


def around(mode):
    return lambda u, n: (ndimage.maximum_filter(u, 3, mode=mode) * 3 + u + n) % 101


def by_slices(u, n):
    return np.pad(u[2:, 1:-1] + u[:-2, :-2] * 2 + X[1:-1, 1:-1], 1) % 101


def rolled(u, n):
    return (np.roll(u, 1, 0) * 2 + np.roll(u, (-2, 1), (0, 1))) % 101


STENCILS = {
    "(maximum(u, size=3, mode=wrap) * 3 + u + n) % 101": around("wrap"),
    "pad(u[2:, 1:-1] + u[:-2, :-2] * 2 + x[1:-1, 1:-1], 1) % 101": by_slices,
    "(maximum(u, size=3, mode=mirror) * 3 + u + n) % 101": around("mirror"),
    "(roll(u, 1, 0) * 2 + roll(u, (-2, 1), (0, 1))) % 101": rolled,
}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        pytest.param(text, count, marks=[slow] * ((place, count) != (0, 47)))
        for place, text in enumerate(STENCILS)
        for count in (4, 47)
    ],
)
def test_a_stencil_takes_several_passes_a_sweep(text, count):
    close(streamed(loop(text, count), x=X)["y"], repeat(STENCILS[text], count), 0)
    swept = sweeps(stages("case.yaml", "--memory", LIMIT))
    assert not swept if count == 4 else 4 < swept[0][1] < count


@slow
@pytest.mark.parametrize("count", [3, 40])
def test_values_of_other_shapes_are_carried_along(count):
    more = "t: {start: 1.0, next: t * 2 % 7}, w: {start: 0 * x.T, next: w + u.T}"
    text = loop("(maximum(u, size=3) + t) % 101", count, more) + "t: _l.t\n        w: _l.w"
    u, t, w = X, 1, 0 * X.T
    for _ in range(count):
        u, t, w = (ndimage.maximum_filter(u, 3) + t) % 101, t * 2 % 7, w + u.T
    out = streamed(text + "\n        passes: _l.passes", 320 << 10, x=X)
    for name, want in {"y": u, "t": t, "w": w, "passes": count}.items():
        close(out[name], want, 0, name)


WATCHED = """
    _l:
      type: loop
      count: 9
      counter: n
      until: top < 20
      carry: {u: {start: x, next: v}}
      units:
        v: floor((u + max(u)) / 3)
        top: max(v)
        say: print(top)
        save: write(v, 'pass-%d.npy', number=n, when=n % 2 == 1)
    y: _l.u
    passes: _l.passes
    """


def watched_passes():
    passes = [X]
    while passes[-1].max() >= 20:
        passes.append(np.floor((passes[-1] + passes[-1].max()) / 3))
    return passes[1:]


def test_any_other_loop_keeps_its_arrays_in_stores():
    out, want = streamed(WATCHED, x=X), watched_passes()
    close(out["y"], want[-1], 0)
    assert out["passes"] == len(want) == out.stdout.count("say") == 4
    assert sorted(path.name for path in Path().glob("pass-*")) == ["pass-1.npy", "pass-3.npy"]
    close(np.load("pass-1.npy"), want[1], 0)


@slow
def test_a_loop_that_runs_out_of_passes_warns():
    out = streamed(WATCHED.replace("count: 9", "count: 2"), x=X)
    assert out.report["unconverged"] == {"_l": 1}


@slow
@pytest.mark.parametrize("shift", [0, 1000])
def test_a_gated_loop(shift):
    text = loop("u + max(u)", 2).replace("count", "when: max(x) < 500\n          count", 1)
    want = X + shift if shift else repeat(lambda u, n: u + u.max(), 2)
    close(streamed(text + "passes: _l.passes", x=X + shift)["y"], want, 0)


@slow
def test_conjugate_gradients():
    text = """
        _l:
          type: loop
          count: 12
          carry:
            u: {start: 0 * x, next: u + a * p}
            r: {start: x, next: s}
            p: {start: x, next: s + sum(s * s) / sum(r * r) * p}
          units:
            q: correlate(p, [[0, -1, 0], [-1, 8, -1], [0, -1, 0]], constant)
            a: sum(r * r) / sum(p * q)
            s: r - a * q
        y: correlate(_l.u, [[0, -1, 0], [-1, 8, -1], [0, -1, 0]], constant)
        """
    close(streamed(text, x=X)["y"], X, 1e-5)


@slow
def test_nested_loops_write_the_frames_of_a_simulation():
    file = ROOT / "workflows/reaction-diffusion.yaml"
    settings = [word for s in ["size=192", "pictures=2", "steps=11"] for word in ("--set", s)]
    millrace("run", file, *settings)
    whole = np.load("pattern.npy")
    Path("frames/frame-00022.png").unlink()
    millrace("run", file, *settings, "--memory", "480K")
    close(np.load("pattern.npy"), whole)
    assert Path("frames/frame-00022.png").exists()
    assert sweeps(stages(file, *settings, "--memory", "480K"))


@slow
def test_iterative_reconstruction_of_a_scan_that_does_not_fit():
    text = """
        _angles: linspace(0, pi, 24, endpoint=false)
        _l:
          type: loop
          count: 4
          carry:
            u: {start: "zeros([60, 32, 32])", next: u + spread / 768}
          units:
            spread: backproject(x - project(u, _angles, 16, 32), _angles, 16, 32)
        y: _l.u
        """
    scan = rng.uniform(0, 9, (60, 24, 32)).astype("f4")
    close(streamed(text, x=scan)["y"], run(text, x=scan)["y"])
    assert not sweeps(stages("case.yaml", "--memory", LIMIT))


FRAMES = """
    _flat: (x - x[0]) * 2
    _l:
      type: loop
      count: len(x)
      counter: n
      carry: {u: {start: "0 * x[0]", next: "(3 * u + _flat[n]) % 101"}}
    y: _l.u
    """


def frames_summed(frames):
    return repeat(lambda u, n: (3 * u + (frames[n] - frames[0]) * 2) % 101, len(frames), 0)


def test_a_loop_reads_its_frames_as_it_goes():
    frames = X.reshape(50, 60, 16)
    out = run(FRAMES, "--memory", "64K", x=frames)
    close(out["y"], frames_summed(frames), 0)
    assert "store" not in steps(stages("case.yaml", "--memory", "64K")[:1], "upload")
    assert out.report["chunks"] <= 3


@slow
def test_frames_that_do_not_fit_either():
    frames = np.stack([X, X[::-1], X + 1])
    close(streamed(FRAMES, x=frames)["y"], frames_summed(frames), 0)


@slow
def test_frames_that_are_compressed_together():
    frames = X.reshape(50, 60, 16)
    with h5py.File("frames.h5", "w") as file:
        file.create_dataset("data", data=frames, chunks=(10, 6, 16), compression="gzip")
    out = streamed(FRAMES + "x: read('frames.h5')", 64 << 10, outputs="y")
    close(out["y"], frames_summed(frames), 0)


@slow
@pytest.mark.parametrize("limits", [(LIMIT, LIMIT), (LIMIT, "1G"), ("1G", LIMIT)])
def test_a_swept_loop_goes_on_from_its_snapshot(limits):
    """A file in the way fails the fourth pass."""
    file = workflow(WATCHED, ["y"], x=X)
    saving = ["--snapshot", "progress", "--snapshot-every", "1e-9", "--resume", "--memory"]
    Path("pass-3.npy").mkdir()
    millrace("run", file, *saving, limits[0], status=1)
    index = json.loads(Path("progress/millrace-snapshot.json").read_text())
    assert index["contents"]["loops"]["_l"]["passes"] == 3
    Path("pass-3.npy").rmdir()
    assert millrace("run", file, *saving, limits[1]).stdout.count("say") == 1
    close(np.load("out-0.npy"), watched_passes()[-1], 0)


@slow
def test_a_gate_keeps_a_frame_past_the_end_from_failing_the_run():
    text = """
        _l:
          type: loop
          count: len(x)
          counter: n
          units:
            steps: write(x[n + 1] - x[n], 'steps.npy', append=true, when=n + 1 < len(x))
        """
    frames = X.reshape(50, 60, 16)
    run(text, "--memory", "64K", x=frames)
    close(np.load("steps.npy"), np.diff(frames, axis=0), 0)


@slow
def test_the_pass_of_a_swept_loop_that_makes_a_nan_is_named():
    file = workflow(loop("u + sqrt(2 - n)", 5), ["y"], x=X)
    said = millrace("run", file, "--memory", LIMIT, "--check-finite", status=1).stderr
    assert "pass 3" in said


PROBES = {
    "u[100, 5] + v[-1, 0]": lambda u, v: u[100, 5] + v[-1, 0],
    "std(u)": lambda u, _: u.std(),
    "sum(cummax(v, 0)[-2:])": lambda _, v: np.maximum.accumulate(v)[-2:].sum(),
}


@pytest.mark.parametrize("probe", PROBES)
@pytest.mark.parametrize("runs", [False, pytest.param(True, marks=slow)])
def test_a_swept_loop_looks_at_a_few_of_its_elements(probe, runs):
    more = f"t: {{start: 0.0, next: '2 * t + {probe}'}}"
    text = loop("(maximum(u, size=3) + u) % 101", 4, more) + "t: _l.t"
    assert sweeps(planned(text, ["t"], x=X))
    u, t = X, 0
    for _ in range(4):
        v = (ndimage.maximum_filter(u, 3) + u) % 101
        u, t = v, 2 * t + PROBES[probe](u, v)
    if runs:
        close(streamed(text, x=X)["t"], t)
