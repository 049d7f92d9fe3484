"""Equal work is done once, and work that only looks equal is not."""

import json

import numpy as np
import pytest
from harness import check, close, millrace, refused, run, workflow
from scipy import ndimage

X = np.random.default_rng(2).random((24, 32), "f4")
TASKS = [
    "{type: gaussian, in: x * 2, sigma: 1.5}",
    "{type: median, in: x, size: 3}",
    "{type: fft, in: x + 1}",
    "{type: matmul, a: x, b: _t}",
    "{type: sort, in: x}",
    "{type: reduce, in: abs(x), op: argmax, axis: 0}",
]


def kernels(text, outputs, *arguments):
    file = workflow(text, outputs, x=X)
    (stage,) = json.loads(millrace("plan", file, "--json", *arguments).stdout)["stages"]
    return [step for step in stage["steps"] if step["kind"] in ("kernel", "library")]


@pytest.mark.parametrize("task", TASKS)
def test_a_task_written_twice_runs_once_under_both_names(task, either_plan):
    text = f"_t: {{type: transpose, in: x}}\na: {task}\nb: {task}"
    once, twice = kernels(text, ["a"]), kernels(text, ["a", "b"])
    assert [step["source"] for step in twice if "source" in step] == [
        step["source"] for step in once if "source" in step
    ]
    assert len(twice) == len(once)
    assert {"a", "b"} <= set(twice[-1]["units"])
    assert len(kernels(text, ["a", "b"], "--no-fuse")) > len(once)


def test_the_order_of_a_sum_does_not_matter():
    text = "a: {type: sort, in: x * 2 + sin(x)}\nb: {type: sort, in: sin(x) + 2 * x}"
    assert len(kernels(text, ["a", "b"])) == len(kernels(text, ["a"]))


def test_kernels_name_only_the_units_whose_work_they_do():
    text = "unused: {type: sort, in: x + 1}\na: {type: sort, in: x + 1}\nb: (x + 1) * 3"
    assert {tuple(step["units"]) for step in kernels(text, ["a", "b"])} == {("a",), ("b",)}


def test_work_that_differs_in_one_thing_stays_apart():
    near = 1 + 1e-10
    formula = "{type: kernel, in: {%s}, formula: 'return p - q;'}"
    cases = {
        "x - 1": X - 1,
        "1 - x": 1 - X,
        "1 / (x * 0.0)": np.full_like(X, np.inf),
        "1 / (x * -0.0)": np.full_like(X, -np.inf),
        "(f64(x) * 1.0 - x) * 1e10": np.zeros(X.shape),
        f"(f64(x) * {near} - x) * 1e10": (X.astype("f8") * near - X) * 1e10,
        formula % "p: x, q: 1": X - 1,
        formula % "q: x, p: 1": 1 - X,
        "{type: slice, in: x, at: '1:3'}": X[1:3],
        "{type: slice, in: x, at: '2:4'}": X[2:4],
        "{type: slice, in: x, at: '1:4:2'}": X[1:4:2],
        "{type: reduce, in: x, op: min, axis: 0}": X.min(0),
        "{type: reduce, in: x, op: max, axis: 0}": X.max(0),
        "{type: gaussian, in: x, sigma: 1}": ndimage.gaussian_filter(X, 1),
        "{type: gaussian, in: x, sigma: 1.1}": ndimage.gaussian_filter(X, 1.1),
        "{type: minimum, in: x, size: 3}": ndimage.minimum_filter(X, 3),
        "{type: maximum, in: x, size: 3}": ndimage.maximum_filter(X, 3),
    }
    for weights in [[1, 2, 3]], [[1, 2, 4]], [[1], [2], [3]]:
        cases[f"{{type: correlate, in: x, weights: {weights}}}"] = ndimage.correlate(X, weights)
    for mode in "wrap", "reflect":
        padded = np.pad(X, 2, mode.replace("reflect", "symmetric"))
        cases[f"{{type: pad, in: x, width: 2, mode: {mode}}}"] = padded
    check(cases, tolerance=1e-5, x=X)


def test_random_streams_stay_apart():
    out = run("\n".join(f"r{n}: {{type: random, shape: 9, seed: {n // 2}}}" for n in range(3)))
    assert (out["r0"] == out["r1"]).all() and (out["r0"] != out["r2"]).all()


def test_work_behind_different_gates_stays_behind_them():
    text = """
        _m: {type: slice, in: x, at: '0, 0'}
        _a: {type: sort, in: x * 2}
        _b: {type: sort, in: x * 2}
        show_a: {type: print, in: _a, when: _m > 2}
        show_b: {type: print, in: _b, when: _m %s 2}
    """
    sorts = [
        [step["units"] for step in kernels(text % sign, []) if "_a" in step["units"]]
        for sign in "<>"
    ]
    assert sorts[0] and all("_b" not in units for units in sorts[0])
    assert all("_b" in units for units in sorts[1])
    assert list(run(text % "<", outputs=[], x=X).report["results"]) == ["show_b"]


def test_loops_keep_their_counters_and_carried_values():
    text = """
        out:
          type: loop
          count: 5
          counter: i
          carry:
            u: {start: x, next: u + f32(i + 1)}
            p: {start: x * 2, next: p + q}
            q: {start: x * 2, next: q + p}
    """
    out = run(text, outputs="out.u out.p out.q", x=X)
    close(out["out.u"], X + 15)
    close(out["out.p"], X * 64)
    close(out["out.q"], X * 64)


def test_checks_blame_a_unit_that_is_used():
    text = """
        a: log(x - 2)
        b: log(x - 2)
        show: {type: print, in: a + b}
    """
    assert "'b'" not in refused(text, "'a'", "NaN", status=1, arguments=["--check-finite"], x=X)
    text = """
        unused: {type: take, in: x, indices: i64(x * 99)}
        used: {type: take, in: x, indices: i64(x * 99)}
        show: {type: print, in: used}
    """
    refused(text, "'used'", status=1, x=X)


def test_streaming_shares_too():
    x = np.random.default_rng(3).random((600, 500), "f4")
    text = "a: {type: reduce, in: x, op: max}\nb: {type: reduce, in: x, op: max}"
    once = run(text, "--memory", "512K", outputs=["x / a + a"], x=x)
    twice = run(text, "--memory", "512K", outputs=["x / a + b"], x=x)
    assert twice.report["chunks"] == once.report["chunks"] > 2
    close(twice["x / a + b"], x / x.max() + x.max())
