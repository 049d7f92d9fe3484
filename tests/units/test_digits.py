"""Integers and constants keep their digits, and only what needs double precision gets it."""

import json
import operator
import os
import re
from pathlib import Path

import numpy as np
import pytest
from batches import compared, joined, together
from harness import TYPES, close, millrace, refused, run, workflow
from scipy import ndimage

INTEGERS = [name for name, dtype in TYPES.items() if dtype.kind in "iu"]
ON_A_DEVICE = [
    pytest.param(n, marks=[] if n in ("i32", "u64") else pytest.mark.slow) for n in INTEGERS
]
SEEDS = range(int(os.environ.get("MILLRACE_SEEDS", 1)))
COMPARISONS = dict(zip("< <= == != >= >".split(), "lt le eq ne ge gt".split()))
MATHS = "sqrt log log2 log10 atan tanh radians degrees".split()
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sample(rng, name, count=12, bits=64):
    """The ends of the type, or of so many bits, and numbers of every size between them."""
    limits = np.iinfo(TYPES[name])
    low, high = max(limits.min, -(2**bits)), min(limits.max, 2**bits)
    numbers = rng.integers(low, high, count, TYPES[name]).tolist()
    numbers = [n >> int(rng.integers(0, limits.bits)) * (i % 2) for i, n in enumerate(numbers)]
    return rng.permutation(np.array([low, high, high - 1, 0, *numbers[4:]], TYPES[name]))


def exact(function, *arrays, dtype):
    """Through Python's integers, and wrapped into `dtype` as NumPy would."""
    numbers = map(function, *(array.tolist() for array in arrays))
    return np.array([n % 2**64 for n in numbers], "u8").astype(dtype)


def real(*arrays):
    return "f8" if any(array.itemsize > 2 for array in arrays) else "f4"


def operators(a, b, single):
    """Every expression of two integer arrays of one type, with its value."""
    whole, inexact = "u8" if a.dtype == "u8" else "i8", real(a)
    x, y = a.astype("f8"), b.astype("f8")
    cases = {
        "a + b": exact(operator.add, a, b, dtype=whole),
        "a * b": exact(operator.mul, a, b, dtype=whole),
        "a // b": exact(lambda m, n: m // n if n else 0, a, b, dtype=whole),
        "a % b": exact(lambda m, n: m % n if n else 0, a, b, dtype=whole),
        "a // 2 - b // 2": exact(lambda m, n: m // 2 - n // 2, a, b, dtype="i8"),
        "-(a // 2)": exact(lambda m: -(m // 2), a, dtype="i8"),
        "max(a, 3) - 3": exact(lambda m: max(m, 3) - 3, a, dtype=whole),
        "abs(a)": exact(abs, a, dtype=whole),
        "min(a, b)": np.minimum(a, b).astype(whole),
        "clip(a, 1, b)": exact(lambda m, n: min(max(m, 1), n), a, b, dtype=whole),
        "where(a > b, a, 7)": exact(lambda m, n: m if m > n else 7, a, b, dtype=whole),
        "isfinite(a) and not isnan(b)": np.ones(a.shape, bool),
        "a / b": (x / y).astype(inexact),
        "a ** 2": (x**2).astype(inexact),
        "a - 0.25": (x - 0.25).astype(inexact),
        "a + single": (x + single).astype(inexact),
        "hypot(a, b)": np.hypot(x, y).astype(inexact),
        "atan2(a, b)": np.arctan2(x, y).astype(inexact),
        "imag(complex(a, b))": y.astype(inexact),
    }
    for name in "round floor ceil real conj".split():
        cases[f"{name}(a)"] = a.astype(whole if inexact == "f8" else "f4")
    for name in MATHS:
        cases[f"{name}(a)"] = getattr(np, name.replace("atan", "arctan"))(x).astype(inexact)
    for name in INTEGERS:
        low, high = np.iinfo(TYPES[name]).min, np.iinfo(TYPES[name]).max
        cases[f"{name}(a)"] = np.array([min(max(n, low), high) for n in a.tolist()], TYPES[name])
    return cases


def comparisons(a, other, all_bounds):
    """Python compares integers and floats exactly."""
    bounds = [float(a[0]), float(a[1]) + 0.5, int(a[2]), -1, 2.0**63, 2.0**64, -1e30, np.nan]
    cases = {}
    for sign, name in COMPARISONS.items():
        holds = getattr(operator, name)
        cases[f"a {sign} other"] = exact(holds, a, other, dtype=bool)
        cases[f"other {sign} a"] = exact(holds, other, a, dtype=bool)
        for n in bounds if all_bounds else bounds[:1]:
            cases[f"a {sign} {n!r}"] = np.array([holds(m, n) for m in a.tolist()])
        cases[f"{bounds[1]!r} {sign} a"] = np.array([holds(bounds[1], m) for m in a.tolist()])
    return cases


def each_is_close(got, want, name):
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, 8 * np.finfo(want.dtype).eps, err_msg=name)
    else:
        np.testing.assert_array_equal(got, want, err_msg=name)


def expression_inputs(name, seed, all_bounds=False):
    rng = np.random.default_rng([seed, INTEGERS.index(name)])
    other = sample(rng, "i64" if name[0] == "u" else "u64")
    a, b, single = sample(rng, name), sample(rng, name), np.float32(rng.integers(0, 99, 12) / 4)
    return dict(a=a, b=b, other=other, single=single), operators(a, b, single) | comparisons(
        a, other, all_bounds
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ON_A_DEVICE)
def test_expressions_on_a_device(name, seed):
    """Results of one type are stacked, so that they share a kernel."""
    inputs, cases = expression_inputs(name, seed)
    groups = {}
    for text, want in cases.items():
        groups.setdefault(want.dtype, []).append(text)
    lines = [f"c{n}: {json.dumps(text)}" for n, text in enumerate(cases)]
    listed = json.loads(millrace("check", workflow("\n".join(lines), **inputs), "--json").stdout)
    types = {unit["unit"]: TYPES[unit["outputs"][0]["dtype"]] for unit in listed}
    assert {text: types[f"c{n}"] for n, text in enumerate(cases)} == {
        text: want.dtype for text, want in cases.items()
    }
    stacks = [f"[{', '.join(texts)}]" for texts in groups.values()]
    out = run("", outputs=stacks, **inputs)
    for stack, texts in zip(stacks, groups.values()):
        for got, text in zip(out[stack], texts):
            each_is_close(got, cases[text], text)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", INTEGERS)
def test_expressions_on_the_host(name, seed):
    inputs, cases = expression_inputs(name, seed, all_bounds=True)
    names = {dtype: word for word, dtype in TYPES.items()}
    lines = [f"{key}: {names[array.dtype]}({array.tolist()})" for key, array in inputs.items()]
    lines += [f"c{n}: {json.dumps(text)}" for n, text in enumerate(cases)]
    done = millrace("run", workflow("\n".join(lines)), "--dry-run", "--dump-format", "json")
    values = {unit["unit"]: unit["attributes"] for unit in json.loads(done.stdout)}
    for n, (text, want) in enumerate(cases.items()):
        got = values[f"c{n}"]
        assert TYPES[got["out.dtype"]] == want.dtype, text
        each_is_close(np.array(got["out.value"], want.dtype), want, text)


def units_on(name, rng):
    """Each result has the level taken off again, so that a tolerance hides no lost digit."""
    level = min(np.iinfo(TYPES[name]).max - 100, 2**33)
    t = (level + rng.integers(0, 100, (6, 8))).astype(TYPES[name])
    x, inexact = t.astype("f8"), real(t)
    small = x - level
    units = {
        "reduce, op: mean, axis: 0": x.mean(0),
        "quantile, q: [0.3, 0.5]": np.quantile(x, [0.3, 0.5]),
        "quantile, q: 0.3, axis: 1": np.quantile(x, 0.3, 1),
        "gaussian, sigma: [1]": ndimage.gaussian_filter1d(x, 1),
        "correlate, weights: [0.25, 0.75]": ndimage.correlate(x, [[0.25, 0.75]]),
        "bin, factor: 2": x.reshape(3, 2, 4, 2).mean((1, 3)),
        "shift, shift: 0.25, order: 1, mode: nearest": ndimage.shift(x, 0.25, None, 1, "nearest"),
        "zoom, zoom: 2, order: 1": ndimage.zoom(x, 2, order=1),
    }
    text = "".join(f"u{n}: {{type: {unit}, in: t}}\n" for n, unit in enumerate(units))
    text += "product: {type: matmul, a: t, b: [1, 0, 0, 0, 0, 0, 0, 0]}\n"
    text += "own: {type: kernel, in: {v: t}, formula: return v;}\n"
    cases = {f"u{n} - {level}": want - level for n, want in enumerate(units.values())}
    cases |= {f"product - {level}": small[:, 0], f"own - {level}": small}
    cases["{type: reduce, in: t, op: std, axis: 0}"] = small.std(0)
    cases["{type: reduce, in: t, op: var}"] = small.var()
    text += "spectrum: {type: fft, in: t}\nrest: {type: slice, in: spectrum, at: ':, 1:'}"
    cases["real(rest)"] = np.fft.fft(small)[:, 1:].real
    cases = {text: np.asarray(want, inexact) for text, want in cases.items()}
    return joined(cases, text, 1e-6 if inexact == "f8" else 1e-3, t=t)


def exact_units_on(name, rng):
    a = sample(rng, name, 48).reshape(6, 8)
    whole = "u8" if name == "u64" else "i8"
    wide = a.astype(whole)
    median = np.sort(np.lib.stride_tricks.sliding_window_view(np.pad(a, 1, "edge"), 3, 1))[
        1:-1, :, 1
    ]
    far = np.array([int(m) - int(n) >= 100 for m, n in zip(a.flat, median.flat)]).reshape(a.shape)
    cases = {
        "{type: reduce, in: a, op: sum, axis: 1}": wide.sum(1),
        "{type: reduce, in: a, op: max, axis: 1}": a.max(1),
        "{type: reduce, in: a, op: argmin, axis: 1}": a.argmin(1),
        "{type: cumsum, in: a, axis: 1}": wide.cumsum(1),
        "{type: sort, in: a}": np.sort(a),
        "{type: remove_outliers, in: a, size: [3], threshold: 100}": np.where(far, median, a),
        "bins.counts": np.histogram(a.astype("f8"), 5)[0],
    }
    return joined(cases, "bins: {type: histogram, in: a, bins: 5}", 0, a=a)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ON_A_DEVICE)
def test_units(name, seed):
    rng = np.random.default_rng([seed, INTEGERS.index(name)])
    together(units_on(name, rng), exact_units_on(name, rng))


def test_the_threshold_of_large_integers_parts_them():
    t = 1700000000 + np.array([1, 2, 3, 41, 42, 43])
    out = run("level: {type: otsu, in: t}\nabove: t > level", t=t)
    assert out["level"] == 1700000003 and out["above"].tolist() == [False] * 3 + [True] * 3


def types_of(text, **inputs):
    listed = json.loads(millrace("check", workflow(text, **inputs), "--json").stdout)
    return {unit["unit"]: unit["outputs"][0]["dtype"] for unit in listed if unit["outputs"]}


def test_counts_and_indices_stay_single_whatever_they_count():
    sources = {
        "sum": "{type: reduce, in: n * n, op: sum}",
        "running": "{type: cumsum, in: n}",
        "place": "{type: reduce, in: t, op: argmax}",
        "order": "{type: argsort, in: t}",
        "counts": "{type: histogram, in: t, bins: 4}",
        "late": "{type: reduce, in: t > 1.7e9, op: sum}",
        "labels": "{type: label, in: t}",
        "area": "objects.area",
        "rows": "size(objects, 0) + 0",
        "indices": "{type: linspace, start: 0, stop: 5e7, count: 5e7, endpoint: false, dtype: i64}",
        "picked": "{type: take, in: running, indices: t}",
        "rounded": "i32(x)",
        "short": "u16(t)",
        "extent": "size(indices, 0) - late",
        "literal": "100000000",
        "counted": "{type: loop, count: 1e9, counter: i, carry: {k: {start: 0, next: k + i}}}",
    }
    text = "objects: {type: measure, in: t}\n"
    for name, source in sources.items():
        text += f"{name}: {source}\n{name}_single: {name} * f32(2) / 100000000\n"
    found = types_of(text, n=np.zeros(4, "u2"), t=np.zeros(4, "i8"), x=np.zeros(4, "f4"))
    assert {found[f"{name}_single"] for name in sources} == {"f32"}


def test_what_comes_of_large_integers_is_double():
    sources = {
        "view": "{type: transpose, in: t}",
        "padded": "{type: pad, in: t, width: 1}",
        "sorted": "{type: sort, in: t}",
        "top": "{type: reduce, in: t, op: max}",
        "middle": "{type: median, in: t, size: 3}",
        "stacked": "'[t, n]'",
        "rounded": "i64(f64(n))",
        "offset": "n + 1700000000",
        "listed": "{type: reshape, in: [1700000000, 0], shape: [2, 1]}",
        "filled": "{type: full, shape: 2, value: 1.7e9, dtype: u32}",
        "spaced": "{type: linspace, start: 1.7e9, stop: 1.8e9, count: 3, dtype: i64}",
        "own": "{type: kernel, in: {v: n}, dtype: u32, formula: return v << 16;}",
        "carried": "{type: loop, count: 2, carry: {a: {start: 0 * n, next: b}, "
        "b: {start: 0 * n, next: t + 0}}}",
    }
    text = "".join(f"{name}: {source}\n{name}_2: {name} / 2\n" for name, source in sources.items())
    found = types_of(text, n=np.zeros(4, "u2"), t=np.zeros(4, "i4"))
    assert {name for name in sources if found[f"{name}_2"] != "f64"} == set()


def test_a_workflow_of_singles_has_no_double_in_its_kernels():
    text = """
        gain: 1700000000.25
        top: {type: reduce, in: n, op: argmax}
        l:
          type: loop
          count: 3
          counter: i
          carry: {u: {start: 0 * x, next: "u + x * gain * (i / 1e9) + (n > 0.5) * top + round(n)"}}
        mean: {type: reduce, in: l + n, op: mean}
    """
    file = workflow(text, ["mean"], x=np.zeros(5, "f4"), n=np.zeros(5, "u2"))
    sources = millrace("plan", file, "--source").stdout
    assert "MR_KERNEL" in sources and not re.search("f64|double", sources)


def test_constants_keep_their_digits_on_every_way():
    Path("inner.yaml").write_text(
        "params: {p: 0}\ninputs: [c]\noutputs: {same: c, given: $p}\nunits: {}"
    )
    text = """
        params: {t0: 0, id: 0, ns: 0}
        units:
          named: 1700000000.25
          again: named + 0
          chosen: {type: select, by: a, cases: {a: $t0}}
          inner: {type: workflow, path: inner.yaml, with: {c: named, p: $t0}}
          table: {type: reshape, in: [1700000000.25, 7], shape: [2, 1]}
          picked: {type: take, in: table, indices: i64(d < 0)}
          filled: {type: full, shape: 1, value: named, dtype: f64}
          off: {type: gaussian, in: named, sigma: 1, when: false}
          carried: {type: loop, count: 1, carry: {c: {start: named, next: c + 0 * d}}}
          formula: {type: kernel, in: {v: d, c: named}, formula: return v - c;}
          code: {type: kernel, in: {v: d}, dtype: f32, constants: {C: named}, threads: 1,
                 code: "MR_KERNEL { store_out(load_v() - C); }"}
    """
    ways = "named again chosen inner.same inner.given picked filled off carried".split()
    outputs = [f"d - {way}" for way in [*ways, "where(d > 0, named, 0)"]] + ["formula", "code"]
    whole = {"u == $id": 1, "u - $id": 0, "t - $ns": 1, "t - 17 * 10 ** 17": 2, "t % 10 ** 9": 2}
    whole |= {"u % 2 ** 32": 2**32 - 2, "u == 2 ** 64 - 2": 1, "t > 1.7e18": 1}
    settings = ["t0=1700000000.25", f"id={2**64 - 2}", f"ns={17 * 10**17 + 1}"]
    out = run(
        text,
        *(word for setting in settings for word in ("--set", setting)),
        outputs=outputs + list(whole),
        d=np.float64(1700000000.5),
        t=np.int64(17 * 10**17 + 2),
        u=np.uint64(2**64 - 2),
    )
    assert {name: out[name].item() for name in outputs} == dict.fromkeys(outputs, 0.25)
    assert {name: out[name].item() for name in whole} == whole


def test_carried_values_widen_to_hold_what_they_meet():
    text = """
        l:
          type: loop
          count: 3
          counter: i
          carry:
            total: {start: 0.0, next: total + now / 2}
            last: {start: 0, next: now}
            before: {start: 0, next: last}
            gap: {start: 0.0, next: now - before * 1.0}
            single: {start: 0.0, next: single + i}
          units:
            now: {type: take, in: t, indices: i}
        odd: {type: write, in: 1, path: 'a\\b.npy'}
    """
    t = 1700000001 + np.array([0, 30, 61])
    out = run(text, outputs="l.total l.gap l.single", t=t)
    assert (out["l.total"], out["l.gap"], out["l.single"].dtype) == (t.sum() / 2, 61, "f4")
    assert out.stderr.count("backslash") == 1


@pytest.mark.parametrize(
    "text, says",
    [("u - 1", "below zero"), ("u - u8(0)", "does not fit i64"), ("u + i8(1)", "meets a signed")],
)
def test_a_u64_that_does_not_fit_is_refused(text, says):
    u = np.array([0, 2**64 - 1], "u8")
    refused(f"show: {{type: print, in: {text}}}", says, status=1, u=u)
    refused(f"u: u64({u.tolist()})\nshow: {{type: print, in: {text}}}", says)


def test_small_u64_numbers_still_mix_with_signed_ones():
    u, s = np.array([5, 2**60 + 1], "u8"), np.int8([-7, 1])
    together(compared({"u + s": np.array([-2, 2**60 + 2]), "3 - u": 3 - u.astype("i8")}, u=u, s=s))
    close(run("y: {type: measure, in: u % 2}", u=np.uint64([0, 1]))["y"], [[1, 1, 1]])
