"""A loop's small kernels merge, and whole passes run in one launch. Only the launches may show."""

import json
import os
import random

import numpy as np
import pytest
from harness import close, millrace, refused, run, workflow
from scipy import ndimage

SEEDS = range(int(os.environ.get("MILLRACE_SEEDS", "2")))
CROSS = [[0, 0.2, 0], [0.2, 0.2, 0.2], [0, 0.2, 0]]

# Each makes an array of the state's shape from the last two, `p` and `q`, and keeps it small.
MOVES = [
    ("{type: matmul, a: P, b: right}", "T", lambda p, q, v: p @ v["right"]),
    ("{type: matmul, a: left, b: P}", "T + 0.1 * Q", lambda p, q, v: v["left"] @ p + 0.1 * q),
    (
        "{type: reduce, in: P, op: mean, axis: 0}",
        "Q - 0.5 * T",
        lambda p, q, v: q - 0.5 * p.mean(0),
    ),
    (
        "{type: reduce, in: abs(P), op: max, axis: 1, keepdims: true}",
        "P / (1 + T)",
        lambda p, q, v: p / (1 + abs(p).max(1, keepdims=True)),
    ),
    (
        "{type: reduce, in: P * Q, op: mean}",
        "0.5 * P + 0.1 * tanh(T)",
        lambda p, q, v: 0.5 * p + 0.1 * np.tanh((p * q).mean()),
    ),
    (
        f"{{type: correlate, in: P, weights: {CROSS}, mode: wrap}}",
        "T",
        lambda p, q, v: ndimage.correlate(p, np.array(CROSS), mode="wrap"),
    ),
    ("{type: slice, in: P, at: '::-1'}", "0.5 * (T + Q)", lambda p, q, v: 0.5 * (p[::-1] + q)),
]


def kernels(text, *arguments, key="name", **inputs):
    """The names of the kernels in loops, or what else the plan says of them."""
    plan = millrace("plan", workflow(text, **inputs), "--json", *arguments).stdout
    steps = json.loads(plan)["stages"][0]["steps"]
    return [step[key] for step in steps if step["kind"] == "kernel" and "loop" in step]


def random_loop(seed, more="", least=2):
    """Gives the units, the inputs, and the state at the end."""
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    most = least + (28 if seed < 4 else 150)
    rows, columns = pick.randint(least, most), pick.randint(least, most)
    count = pick.randint(33, 70)
    inputs = {
        "left": rng.uniform(-1, 1, (rows, rows)) / rows,
        "right": rng.uniform(-1, 1, (columns, columns)) / columns,
        "drive": rng.uniform(-1, 1, (count, rows, columns)),
        "start": rng.uniform(-1, 1, (rows, columns)),
    }
    inputs = {name: array.astype("f4") for name, array in inputs.items()}
    moves = pick.choices(MOVES, k=3) + [MOVES[seed % 5]]
    stop = pick.choice([None, pick.randrange(count)])
    units, names = "", ["older", "driven"]
    for number, (task, formula, _) in enumerate(moves):
        for name, text in ((f"t{number}", task), (f"v{number}", formula)):
            text = text.replace("P", names[-1]).replace("Q", names[-2]).replace("T", f"t{number}")
            units += f"    {name}: {text}\n"
        names.append(f"v{number}")
    text = (
        f"turn:\n  type: loop\n  count: {count}\n  counter: step\n"
        + (f"  until: step == {stop}\n" if stop is not None else "")
        + f"  carry:\n    state: {{start: start, next: {names[-1]}}}\n"
        "    old: {start: start, next: state}\n    older: {start: 2 * start, next: old}\n"
        "  units:\n    now: {type: take, in: drive, indices: step}\n    driven: 0.5 * state + now\n"
        + units
        + more
    )
    state = old = inputs["start"].astype("f8")
    older = 2 * state
    for step in range(count if stop is None else stop + 1):
        before, last = older, 0.5 * state + inputs["drive"][step]
        for _, _, move in moves:
            before, last = last, move(last, before, inputs)
        state, old, older = last, state, old
    return text, inputs, (state, older)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_small_loops(either_plan, seed):
    text, inputs, wanted = random_loop(seed)
    few, many = (
        run(text, outputs="turn.state turn.older", env={"MILLRACE_LAUNCH_MS": limit}, **inputs)
        for limit in (1e6, 1e-3)
    )
    for name, want in zip(few.arrays, wanted):
        close(few[name], want)
        close(many[name], few[name], 0)
    assert seed >= 4 or kernels(text, outputs=["turn.state"], **inputs) == ["resident"]


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_groups_that_wait_for_each_other(seed, monkeypatch):
    """On a busy machine some miss the roll call, which must change no bit."""
    monkeypatch.setenv("MILLRACE_SPIN", "1")
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "3")
    text, inputs, wanted = random_loop(seed, least=120)
    first, second = (run(text, outputs="turn.state turn.older", **inputs) for _ in range(2))
    for name, want in zip(first.arrays, wanted):
        close(first[name], want)
        close(second[name], first[name], 0)
    if seed == 1:
        (groups,) = kernels(text, key="groups", outputs=["turn.state"], **inputs)
        assert groups > 1


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_kernels_merge_between_calls_of_the_host(either_plan, seed):
    text, inputs, wanted = random_loop(seed, "    show: {type: print, in: step}\n")
    out = run(text, outputs="turn.state", **inputs)
    close(out["turn.state"], wanted[0])
    assert seed != 1 or "merged" in kernels(text, outputs=["turn.state"], **inputs)


POWER = """
    turn:
      type: loop
      count: 100
      counter: step
      carry:
        v: {start: guess, next: image / length * share}
      units:
        image: {type: matmul, a: a, b: v}
        squares: {type: reduce, in: image * image, op: sum}
        length: sqrt(squares)
        share: {type: take, in: shares, indices: step}
"""


def power_inputs(shares):
    a = np.random.default_rng(0).random((20, 20), "f4")
    return {"a": a, "guess": a[0], "shares": np.asarray(shares, "f4")}


def test_a_check_that_fails_in_a_resident_kernel_is_reported():
    inputs = power_inputs(np.ones(99))
    assert kernels(POWER, outputs=["turn.v"], **inputs) == ["resident"]
    refused(POWER, "turn/share", "out of range", status=1, outputs=["turn.v"], **inputs)


def test_the_profile_names_all_the_units_of_a_resident_kernel():
    inputs = power_inputs(np.ones(100))
    out = run(POWER, "--trace", "trace.json", outputs="turn.v", **inputs)
    vector = np.linalg.eig(inputs["a"].astype("f8"))[1][:, 0].real
    close(out["turn.v"], abs(vector))
    assert out.report["launches"] == 1
    with open("trace.json") as file:
        (event,) = (each for each in json.load(file)["traceEvents"] if "turn/image" in str(each))
    assert "resident" in str(event) and "turn/squares" in str(event)


@pytest.mark.slow
def test_the_first_pass_that_is_not_finite_is_found():
    inputs = power_inputs([1] * 60 + [0] + [1] * 39)
    refused(POWER, "'turn'", status=1, arguments=["--check-finite"], outputs=["turn.v"], **inputs)


def test_what_stays_apart():
    """Few passes would not repay compiling, and the time of a user's code cannot be known."""
    inputs = power_inputs(np.ones(100)) | {"outputs": ["turn.v"]}
    root = "{type: kernel, in: {s: squares}, formula: 'return sqrt(s);'}"
    own = POWER.replace("sqrt(squares)", root)
    assert "resident" not in kernels(own, **inputs)
    for text, *arguments in ([POWER.replace("100", "10")], [POWER, "--no-fuse"]):
        assert not {"resident", "merged"} & set(kernels(text, *arguments, **inputs))
