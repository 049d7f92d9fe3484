"""Units called in expressions, and unit types that are written in YAML."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, close, millrace, refused, run, workflow
from scipy import ndimage

X = np.random.default_rng(0).normal(size=(5, 6)).astype("f4")
SCALE = """
description: Scales. And shifts.
attributes:
  in:     {kind: input, help: The data.}
  factor: {kind: reals, range: 0.., default: [1]}
  floor:  {kind: input, optional: true}
  axis:   {kind: integers, optional: true}
  op:     {kind: choice, choices: sum max, default: sum}
  out:    {kind: output}
  total:  {kind: output}
units:
  raised: {type: select, by: $floor, cases: {"": in}, otherwise: "max(in, floor)"}
  out:    require(raised * $factor, in.ndim > 0, 'a scalar cannot be scaled')
  total:  reduce(out, $op, $axis)
"""


def checked(text, *arguments):
    listed = json.loads(millrace("check", workflow(text), "--json", *arguments).stdout)
    return {unit["unit"]: unit for unit in listed}


def test_calls_take_every_kind_of_argument():
    Path("scale.yaml").write_text(SCALE)
    Path("part.yaml").write_text("params: {by: 1}\ninputs: [a]\noutputs: {b: a + $by}")
    shutil.copy(BUILD / "tests/workflow/plugins/sample.so", ".")
    out = run(
        """
        plugins: [scale.yaml, sample.so]
        params: {mode: wrap, nothing: "", level: auto, size: [2, 3]}
        units:
          blurred: 2 * gaussian(x, (1, 0.5 * 4), mode=$mode)
          quoted:  x + pad(x[1:], [[1, 0], [0, 0]], "nearest")
          absent:  sum(x, $nothing) + x.sum(axis=None) + sum(x, axis=all)
          _marks:  label(x > 0)
          counts:  _marks.count + 100 * label(x > 1).count
          joined:  concatenate((x, x[:1] * 2), axis=0).reshape($size[0], -1, 3).T
          pairs:   max(x, 0) + x.max(0) + max(x) + maximum(x, 3) + maximum(x, size=3)
          middles: median(x, 0) + median(x, size=3)
          product: x.T @ x @ x[0]
          picked:  select($level, auto=mean(x), otherwise=read('absent.npy'))
          plugin:  1 + tally(0.25, plus=x, minus=sum(x, 0))
          nested:  workflow('part.yaml', a=sum(x, 1), by=3)
          written: scale(x, 1 + 1) + scale(x, floor=0, axis=1, op=max).total[:, None]
        """,
        x=X,
    )
    close(out["blurred"], 2 * ndimage.gaussian_filter(X, (1, 2), mode="wrap"))
    close(out["quoted"], X + X[[1, 1, 2, 3, 4]])
    close(out["absent"], 3 * X.sum())
    assert out["counts"] == ndimage.label(X > 0)[1] + 100 * ndimage.label(X > 1)[1]
    close(out["joined"], np.concatenate((X, X[:1] * 2)).reshape(2, -1, 3).T)
    filtered = ndimage.maximum_filter(X, 3)
    close(out["pairs"], np.maximum(X, 0) + X.max(0) + X.max() + np.maximum(X, 3) + filtered)
    close(out["middles"], np.median(X, 0) + ndimage.median_filter(X, 3))
    close(out["product"], X.T @ X @ X[0])
    close(out["picked"], X.mean())
    close(out["plugin"], 1.25 + X - X.sum(0))
    close(out["nested"], X.sum(1) + 3)
    close(out["written"], 2 * X + np.maximum(X, 0).max(1)[:, None])


def test_calls_keep_to_gates_and_loops():
    out = run(
        """
        kept:  {type: gaussian, in: "sort(x)", sigma: 1, when: "max(x) > 100"}
        _off:  {type: print, in: "read('absent.npy')", when: false}
        _halve:
          type: loop
          count: len(x) * 10
          until: sum(abs(u)) < 1
          carry: {u: {start: "cumsum(x, 1)", next: "u / 2 + 0 * mean(u)"}}
          units:
            show: print(max(u), when=min(abs(u)) < 0)
        passes: _halve.passes
        """,
        "--check-finite",
        x=X,
    )
    close(out["kept"], np.sort(X))
    assert out["passes"] == np.ceil(np.log2(abs(X.cumsum(1)).sum())) + 1
    assert out.stdout == ""


def test_names_of_units_and_of_functions_do_not_meet():
    out = run(
        """
        sum:   x + 1
        None:  2
        T:     sum(sum) * None
        _np:   {type: loop, count: 1,
                carry: {T: {start: x, next: T + 1}, size: {start: 1, next: 7}}}
        ports: _np.T + _np.size
        """,
        x=X,
    )
    close(out["T"], (X + 1).sum() * 2)
    close(out["ports"], X + 8)


def test_a_whole_call_is_that_unit_and_others_are_named_after_theirs():
    units = checked("x: random([3, 4])\ny: sum(sort(x), 0) + sum(x) + x.T @ x")
    assert {name: (unit["type"], unit["inputs"]) for name, unit in units.items()} == {
        "x": ("random", []),
        "y:sort": ("sort", ["x"]),
        "y:sum": ("reduce", ["y:sort"]),
        "y:sum#2": ("reduce", ["x"]),
        "y:matmul": ("matmul", ["x"]),
        "y": ("map", ["y:sum", "y:sum#2", "y:matmul"]),
    }


def test_reports_lead_to_the_call():
    file = workflow("y: 1 + sum(gaussian(log(x), 1))\nshow: print(y)", x=X)
    said = millrace("run", file, "--check-finite", status=1).stderr
    assert "case.yaml:2:14: unit 'y:gaussian': its input `in` has a NaN" in said
    dump = millrace("run", file, "--dump-unit-attributes", "pretty", "--dry-run").stdout
    assert "y:gaussian in log(x)" in " ".join(dump.split())
    assert "y:sum" in millrace("plan", file).stdout
    assert "y:gaussian" in millrace("graph", file).stdout


def test_a_call_of_a_plugin_that_is_not_loaded_stays_unchecked():
    units = checked("plugins: [absent.so]\nunits:\n  y: 1 + mine(2, k=3)\n  z: mine(1)\n  w: 1")
    assert [name for name, unit in units.items() if unit["checked"]] == ["w"]


def test_a_plugin_hides_built_in_names_but_not_from_built_in_units():
    for name in ("sum", "reshape"):
        Path(f"{name}.yaml").write_text("attributes: {out: {kind: output}}\nunits: {out: [1,2,3]}")
    text = "plugins: [sum.yaml, reshape.yaml]\nunits:\n  a: sum()\n  b: {type: reshape}\n"
    units = checked(text + "  c: outer(a, [1, 2])")
    assert [units[name]["outputs"][0]["shape"] for name in "abc"] == [[3], [3], [3, 2]]


def test_a_plugin_may_be_called_grad():
    Path("grad.yaml").write_text("attributes: {out: {kind: output}}\nunits: {out: [1,2,3]}")
    assert checked("plugins: [grad.yaml]\nunits: {a: grad()}")["a"]["outputs"][0]["shape"] == [3]


def test_the_listing_shows_how_a_unit_is_called():
    calls = {unit["type"]: unit["call"] for unit in json.loads(millrace("units", "--json").stdout)}
    assert calls["sort"] == "sort(in, axis=-1)"
    assert calls["sosfilt"] == "sosfilt(sos, in, axis=-1, zi=None)"
    assert calls["median"] == "median(in, *, size, mode=reflect)"
    assert calls["einsum"] == "einsum(subscripts, *in)"
    assert calls["select"] == "select(by, otherwise=None, **cases)"
    assert calls["loop"] is None
    for name, unit in (("sum", "reduce"), ("ifft2", "fft"), ("median", "median")):
        assert millrace("units", name).stdout.startswith(calls[unit])

    own = "attributes: {in: {kind: input}, out: {kind: output}}\nunits: {out: in}"
    Path("sosfilt.yaml").write_text(own)
    assert millrace("units", "--plugin", "sosfilt.yaml", "sosfilt").stdout.startswith("sosfilt(in)")


def test_a_unit_in_yaml_is_listed_from_its_table():
    Path("scale.yaml").write_text(SCALE)
    listed = json.loads(millrace("units", "--json", "--plugin", "scale.yaml").stdout)
    (scale,) = (unit for unit in listed if unit["type"] == "scale")
    assert scale["help"] == "Scales. And shifts."
    assert [(each["name"], each["kind"], each["required"]) for each in scale["attributes"][:3]] == [
        ("in", "input", True),
        ("factor", "reals", False),
        ("floor", "input", False),
    ]


@pytest.mark.parametrize(
    ("text", "at", "words"),
    [
        ("1 + gausian(x, 1)", "gausian", "did you mean 'gaussian'"),
        ("1 + gaussian(x, sigm=1)", "sigm", "did you mean 'sigma'"),
        ("1 + gaussian(x)", "gaussian", "`sigma` is missing"),
        ("gaussian(x, 1, mode='warp')", "warp", "did you mean 'wrap'"),
        ("sum(1 + sum(x * darck))", "darck", "no unit 'darck'"),
        ("sum(x, axis=2)", "2", "no axis 2"),
        ("sum(x, 0, axis=1)", "axis", "has its `axis` already"),
        ("sum(x, 0, true)", "true", "at most 2 arguments without a keyword: in, axis"),
        ("sum(axis=0, -x)", "-x", "cannot follow"),
        ("1 + concat(x, x)", "x", "must be a list"),
        ("sort(x, None)", "None", "without a default"),
        ("x + x @ x", "@", "[5, 6]"),
        ("2 * x[0, 9]", "[", "index 9 is out of range for axis 1"),
        ("x[:i64(x[0, 0])]", "[", "arange(n)"),
        ("1 + np.sum(x)", "np", "no prefix"),
        ("x * np.pi", "np", "no prefix"),
        ("nanmax(x)", "nanmax", "isnan(x), -inf"),
        ("x.astype(f32)", "astype", "f32(x)"),
        ("read(/data/a.npy)", "/", "goes in 'quotes'"),
        ("1 + print(x)", "print", "has no output"),
        ("1 + label(x).cont", "label", "did you mean 'count'"),
        ("1 + loop(3)", "loop", "cannot be called"),
        ("1 + scale(x, -1)", "-1", "must be at least 0"),
    ],
)
def test_mistakes_are_pointed_at(text, at, words):
    Path("scale.yaml").write_text(SCALE)
    file = f"plugins: [scale.yaml]\nunits:\n  y: {text}"
    refused(file, f"case.yaml:3:{6 + text.index(at)}: unit 'y", words, x=X)


@pytest.mark.parametrize("start", ["", ">\n    ", "|\n    "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_mistakes_are_pointed_at_on_any_line(start, ending):
    text = f"units:\n  é: {start}1 + sum(ones(3) +\n\n      2 * sum(1 +\n        darck), 0)\n"
    Path("case.yaml").write_bytes(text.replace("\n", ending).encode())
    said = millrace("check", "case.yaml", status=2).stderr
    assert said.startswith(f"case.yaml:{text.count(chr(10))}:9: unit 'é:sum#2'")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("attributes: {in: {kind: inptu}}\nunits: {a: 1}", "own.yaml:1:14: the attribute 'in'"),
        ("attributes: {in: {kind: input, hlep: x}}\nunits: {a: 1}", "did you mean 'help'"),
        ("attributes: {when: {kind: flag}}\nunits: {a: 1}", "keeps for itself"),
        ("attributes: {out: {kind: output}}\nunits: {a: 1}", "no unit 'out'"),
        ("attributes: {out: {kind: output}}\nunits: {out: own()}", "includes itself"),
        ("attributes: {out: {kind: output}}\nunits:\n  out: require(1, 0, 'never')", "never"),
    ],
)
def test_faults_in_a_unit_s_file_are_named(text, words):
    Path("own.yaml").write_text(text)
    refused("plugins: [own.yaml]\nunits: {y: own()}", words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y: {type: print, in: x[1:-1, ::2]}", 'as in {in: "u[1:-1, ::2]"}'),
        ("y: {type: print, in: x[:, 0]}", "brackets of an index"),
        ("y: {type: concat, in: [x[0], x[1]]}", "brackets of an index"),
        ("y: {type: print, in: sum(x[0])}", "quote the value"),
        ("y: {type: print, in: sum(x, axis=0)}", "quote the value"),
        ("y: x[1: 3]", "without that space"),
    ],
)
def test_what_yaml_trips_over_is_explained(text, words):
    refused(text, "case.yaml:2:", words, x=X)


OLD = """
  u:      {type: random, shape: [64, 96]}
  picks:  {type: argsort, in: u, axis: 0}
  heat:
    type: loop
    count: 50
    carry: {v: {start: u, next: next}}
    units:
      above: {type: slice, in: v, at: ":-2, 1:-1"}
      right: {type: slice, in: v, at: "1:-1, 2:"}
      next:  {type: pad, in: (above + right) / 2, width: 1}
  blur:   {type: gaussian, in: heat, sigma: 1}
  mean:   {type: reduce, in: blur, op: mean, axis: 1, keepdims: true}
  turned: {type: transpose, in: blur}
  gram:   {type: matmul, a: blur - mean, b: turned}
  first:  {type: slice, in: picks, at: ":, 0"}
  sorted: {type: take, in: gram, indices: first, axis: 1}
  save:   {type: write, in: sorted, path: out.npy}
"""
NEW = """
  u:     random([64, 96])
  picks: argsort(u, 0)
  heat:
    type: loop
    count: 50
    carry: {v: {start: u, next: "pad((v[:-2, 1:-1] + v[1:-1, 2:]) / 2, 1)"}}
  blur:  gaussian(heat, 1)
  save:  write(((blur - blur.mean(1, keepdims=true)) @ blur.T)[:, picks[:, 0]], 'out.npy')
"""


@pytest.mark.parametrize("kind", ["gpu", "cpu"])
def test_both_notations_get_one_plan(kind):
    def steps(text):
        said = millrace("plan", workflow(text), "--json", env={"MILLRACE_PLAN_AS": kind}).stdout
        unnamed = {"units": None, "source": ""}
        return [
            step | unnamed | {"code": re.sub(r"mr_fault = \d+", "", step.get("source", ""))}
            for stage in json.loads(said)["stages"]
            for step in stage["steps"]
        ]

    assert steps(NEW) == steps(OLD)


def test_rows_that_are_looked_up_are_made_once_for_the_products_that_read_them():
    text = """
      batch: f32(x[argsort(random(6000))[arange(100)]]) / 255 - 0.5
      save:  write(batch.T @ (batch @ random([784, 128])), 'out.npy')
    """
    file = workflow(text, x=np.zeros((6000, 784), "u1"))
    plan = json.loads(millrace("plan", file, "--json", env={"MILLRACE_PLAN_AS": "gpu"}).stdout)
    assert [s["name"] for s in plan["stages"][0]["steps"] if "batch" in s["units"]][-1] == "map"
