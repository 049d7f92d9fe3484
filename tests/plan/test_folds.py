"""Folds share passes with each other and with maps, and folds over pairs are tiled.

Data are small whole numbers wherever results must be exact in any order.
"""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from batches import compared, together
from harness import case_units, check, close, millrace, run, workflow
from random_graphs import seeds


def fold(op, text, axis=None, keepdims=False):
    axes = "all" if axis is None else np.array(axis).tolist()
    return f'{{type: reduce, in: "{text}", op: {op}, axis: {axes}, keepdims: {keepdims}}}'


def view(name, at):
    return f'{{type: slice, in: {name}, at: "{at}"}}'


def whole_numbers(seed, *shape, dtype="f4"):
    return np.random.default_rng(seed).integers(0, 8, shape).astype(dtype)


def steps(cases, units="", **inputs):
    """The kernels that make the cases. An input may be a shape, of which no data is written."""
    for name, shape in inputs.items():
        if isinstance(shape, tuple):
            np.lib.format.open_memmap(f"{name}.npy", "w+", "f4", shape)
            units += f"\n{name}: {{type: read, path: {name}.npy}}"
    arrays = {name: array for name, array in inputs.items() if not isinstance(array, tuple)}
    names, body = case_units(list(cases), units)
    plan = json.loads(millrace("plan", workflow(body, names, **arrays), "--json").stdout)
    return [step for step in plan["stages"][0]["steps"] if step["kind"] == "kernel"]


def passes(cases, units="", **inputs):
    """How many kernels move about as many bytes as x has, or more."""
    size = 4 * np.prod(inputs["x"])
    return sum(step["bytes"] >= size for step in steps(cases, units, **inputs))


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)])
def test_folds_of_one_array_take_the_kernels_of_one(axis, either_plan):
    shape = (3000, 20, 70)
    ops = ["min", "max", "sum", "argmax"]
    found = steps([fold(op, "x * 2", axis) for op in ops], x=shape)
    assert len(found) == len(steps([fold("argmax", "x * 2", axis)], x=shape))
    assert {f"case_{n}" for n in range(len(ops))} <= set(found[0]["units"])


def test_passes_over_the_data(either_plan):
    x = (9000, 200)
    moments = f"m: {fold('mean', 'x', 0)}\ns: {fold('std', 'x', 0)}"
    assert passes(["(x - m) / s"], moments, x=x) == 2
    assert passes([fold("sum", f"x ** {n}", 0) for n in range(2, 22)], x=x) == 1
    assert passes([fold("sum", f"x ** {n}", 0) for n in range(2, 42)], x=x) == 2
    assert passes([fold("sum", text) for text in ["x", "y", "x * y", "y * y"]], x=x, y=x) == 1
    # The second waits for a small fold of other data, and the first for the second.
    assert (
        passes([fold("min", "x"), fold("max", "x * w")], f"w: {fold('sum', 'v')}", x=x, v=(9,)) == 1
    )
    assert (
        passes(
            [fold("min", "x", 0), fold("min", "t", 0)], "t: {type: transpose, in: x}", x=(999, 999)
        )
        == 2
    )
    for axis in None, 0, 1:
        assert passes(["x * 2", fold("max", "x * 2", axis)], x=x) == 1
        assert passes([fold("max", "x", axis), "x * 2"], x=x) == 1
    softmax = f"e: exp(x - m)\nm: {fold('max', 'x', 1, True)}\ns: {fold('sum', 'e', 1, True)}"
    assert passes(["e / s"], softmax, x=(30, 40, 50, 60)) == 1


NBODY = f"""
a: {view("x", ":, None")}
d: x - a
r: {fold("sum", "d * d", 2, True)}
k: exp(-r) / (r * sqrt(r) + 1)
"""
DISTANCES = f"a: {view('x', ':, None')}\nd: {fold('sum', 'abs(a - c)', 2)}"


def test_pairs_are_never_in_memory(either_plan):
    for cases, units, inputs in [
        ([fold("sum", "d * k", 1)], NBODY, dict(x=(3000, 3))),
        ([fold("sum", "k"), fold("max", "k")], NBODY, dict(x=(3000, 12))),
        (
            [fold("argmin", "d", 1), fold("min", "d", 1)],
            DISTANCES,
            dict(x=(30000, 20), c=(300, 20)),
        ),
    ]:
        found = steps(cases, units, **inputs)
        assert [step["name"] for step in found].count("pairs") == 1
        assert max(step["bytes"] for step in found) < 3000 * 3000


def test_shared_passes_give_each_fold_its_own_result(either_plan):
    x, n = whole_numbers(1, 1100, 6, 37), whole_numbers(2, 1100, 6, 37, dtype="u1")
    x[7, 2, 5] = np.nan
    cases = {}
    for axis in None, 0, 2:
        cases[fold("max", "x", axis)] = x.max(axis)
        cases[fold("sum", "x + n", axis)] = (x + n).sum(axis)
        cases[fold("argmin", "n", axis)] = np.asarray(n.argmin(axis))
        cases[fold("min", "n", axis)] = n.min(axis)
        cases[fold("std", "f64(n)", axis)] = n.std(axis)
    cases["x - n"] = x - n
    check(cases, x=x, n=n)


def test_phases_along_columns(either_plan):
    x = np.random.default_rng(1).normal(size=(9, 70, 5, 19)).astype("f4")
    e = np.exp(x - x.max(1, keepdims=True))
    units = f"e: exp(x - m)\nm: {fold('max', 'x', 1, True)}\ns: {fold('sum', 'e', 1, True)}"
    cases = {"e / s": e / e.sum(1, keepdims=True), "x + 1": x + 1}
    check(cases | {"m + log(s)": np.log(np.exp(x).sum(1, keepdims=True))}, units=units, x=x)


def test_pairs(either_plan):
    p = np.random.default_rng(1).normal(size=(701, 3)).astype("f4")
    d = p - p[:, None]
    r = (d * d).sum(2, keepdims=True)
    k = np.exp(-r) / (r * np.sqrt(r) + 1)
    pulls = {
        fold("sum", "d * k", 1): (d * k).sum(1),
        fold("sum", "k"): np.float32(k.sum(dtype="f8")),
    }
    batches = [compared(pulls, NBODY, x=p)]
    for count, centres, depth in (2003, 37, 7), (301, 130, 45):
        x, c = whole_numbers(1, count, depth), whole_numbers(2, centres, depth)
        apart = abs(x[:, None] - c).sum(2)
        cases = {fold("argmin", "d", 1): apart.argmin(1), "d": apart}
        batches.append(compared(cases, DISTANCES, x=x, c=c))
    together(*batches)


def test_folds_in_loops_and_behind_gates(either_plan):
    x = whole_numbers(1, 300, 200)
    text = f"""
        _low: {fold("min", "x")}
        shown: {{type: print, in: _high, when: _low > 0}}
        _high: {fold("max", "x")}
        out:
          type: loop
          count: 9
          until: top > 30
          carry: {{u: {{start: x, next: u + top - bottom + total % 2}}}}
          units: {{top: {fold("max", "u")}, bottom: {fold("min", "u")}, total: {fold("sum", "u")}}}
    """
    want, last = x, False
    while not last:
        want, last = want + want.max() - want.min() + want.sum() % 2, want.max() > 30
    out = run(text, x=x)
    close(out["out"], want, 0)
    assert out.report["results"] == {}


def test_a_fold_does_not_wait_for_a_loop_that_prints():
    text = f"""
        _low: {fold("min", "x")}
        first: {{type: print, in: _low}}
        _twice:
          type: loop
          count: 1
          carry: {{n: {{start: 1.0, next: n + 1}}}}
          units: {{second: {{type: print, in: n}}}}
        high: {fold("max", "x * _twice")}
    """
    out = run(text, x=whole_numbers(1, 300))
    assert out.stdout.index("first") < out.stdout.index("second") and out["high"] == 14


def random_folds(seed, size):
    """A few folds and maps of operands that each have a random part of the axes."""
    choose = random.Random(seed)
    shape = [choose.choice([2, 3, 5, 8, 12, 17, 33, 64, 100]) for _ in range(choose.randint(2, 4))]
    while np.prod(shape) > size:
        shape[shape.index(max(shape))] //= 2
    shape[choose.randrange(len(shape))] *= int(size // np.prod(shape))
    shape[shape.index(max(shape))] += choose.randint(0, 3)
    lacking = choose.sample(range(len(shape)), 2) if choose.random() < 0.6 else [None, None]
    inputs = {}
    for name, absent in zip("ab", lacking):
        own = [1 if n == absent or choose.random() < 0.1 else e for n, e in enumerate(shape)]
        dtype = choose.choice(["f4", "f4", "f8", "u1"])
        inputs[name] = whole_numbers(choose.getrandbits(16), *own, dtype=dtype)
    units, value = "v: abs(f32(a) - f32(b))", abs(np.subtract(*inputs.values(), dtype="f4"))
    name = "v"
    if choose.random() < 0.4:
        inner = int(np.argmin(shape))
        units += f"\nw: {fold('max', 'v', inner, True)}"
        name, value = "w", value.max(inner, keepdims=True)
    axis = tuple(sorted(choose.sample(range(len(shape)), choose.choice([1, 1, 1, 2, len(shape)]))))
    units += f"\ntop: {fold('max', name, axis, True)}"
    top = value.max(axis, keepdims=True)
    cases = {
        fold("sum", f"{name} % 3", axis): (value % 3).sum(axis),
        fold("min", f"{name} + 1", axis): value.min(axis) + np.float32(1),
        fold("argmax", name, axis[0]): value.argmax(axis[0]),
        fold("sum", f"{name} == top", axis): (value == top).sum(axis),
        f"{name} * 2": value * 2,
        f"top - {name}": top - value,
        "top + 1": top + 1,
    }
    return compared(dict(choose.sample(list(cases.items()), 3)), units, 0, **inputs)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_folds(seed, either_plan):
    together(*(random_folds(4 * seed + n, 300_000) for n in range(4)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_no_races_and_no_stray_accesses(seed, simulator):
    together(*(random_folds(2 * seed + n, 18_000) for n in range(2)), env=simulator)
    assert Path("found").read_text() == ""
