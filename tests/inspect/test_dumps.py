"""Attribute dumps, --check-finite and the drawing."""

import json
import re

import numpy as np
import pytest
from harness import close, millrace, refused, run, workflow

CHAIN = """
    params: {gain: 2}
    units:
      scaled: x * $gain
      root: sqrt(scaled)
      rows: {type: reduce, in: root, op: max, axis: 1}
"""
X = np.arange(60, dtype="f4").reshape(3, 20) - 1


def dumped(text, *arguments, status=0, outputs=(), **inputs):
    file = workflow(text, outputs, **inputs)
    done = millrace("run", file, "--dump-format", "json", *arguments, status=status)
    units = json.loads(done.stdout)
    assert [unit["index"] for unit in units] == list(range(len(units)))
    return {unit["unit"]: unit["attributes"] for unit in units}


def test_before_shows_defaults_shapes_and_kernels():
    found = dumped(CHAIN, "--dump-unit-attributes", "pretty", "--dry-run", outputs=["rows"], x=X)
    assert list(found) == ["x", "scaled", "root", "rows", "write_0"]
    rows = found["rows"]
    assert list(rows) == sorted(rows)
    assert (rows["axis"], rows["keepdims"], rows["op"], rows["in"]) == (1, False, "max", "root")
    assert (rows["out.dtype"], rows["out.shape"]) == ("f32", [3])
    assert "out.value" not in rows
    assert found["scaled"]["expr"] == "x * 2"
    assert found["scaled"]["kernel"] == found["root"]["kernel"] == rows["kernel"][:1]


@pytest.mark.filterwarnings("ignore:invalid value")
def test_after_shows_the_values_that_fusion_would_remove():
    root = np.sqrt(2 * X)
    found = dumped(CHAIN, "--dump-unit-attributes", "pretty", "--dump-when", "after", x=X)
    summary = found["root"]["out.value"]
    assert (summary["shape"], summary["length"], summary["nan"]) == ([3, 20], 60, 1)
    close(
        np.float32([summary[k] for k in ("min", "max", "mean")]), [0, root[2, 19], np.nanmean(root)]
    )
    close(np.float32(found["rows"]["out.value"]), root.max(1))

    found = dumped(CHAIN, "--dump-unit-attributes", "all", "--dump-when", "after", x=X)
    close(np.float32(found["root"]["out.value"]), root)


def test_the_table_wraps_long_values():
    file = workflow(f"long: {list(range(1000, 1100))}")
    lines = millrace("run", file, "--dump-unit-attributes", "all").stdout.splitlines()
    assert lines[0].split() == ["#", "unit", "attr", "value"]
    assert max(map(len, lines)) <= 100
    assert "1099]" in lines[-2]
    pretty = millrace("run", file, "--dump-unit-attributes", "pretty").stdout
    assert "i64 [100], length 100, min 1000, max 1099, mean 1049.5, nan 0" in pretty


HALVING = """
    outer:
      type: loop
      count: 3
      counter: i
      carry: {u: {start: x, next: inner}}
      units:
        fixed: {type: loop, count: 2, carry: {w: {start: x, next: more}}, units: {more: w + 1}}
        inner:
          type: loop
          count: 2
          counter: j
          carry: {v: {start: u, next: less}}
          units:
            less: v - 1 + 0 * fixed
            risky: log(less)
"""


def test_values_in_loops_are_those_of_the_last_pass():
    found = dumped(HALVING, "--dump-when", "after", x=np.float32([10, 20]))
    assert found["outer/inner/less"]["out.value"] == found["outer"]["u.value"] == [4, 14]
    assert found["outer/fixed/more"]["out.value"] == [12, 22]
    assert found["outer"]["passes.value"] == 3


def test_a_failed_run_dumps_what_there_is():
    found = dumped(CHAIN, "--dump-when", "after", "--check-finite", status=1, x=X)
    assert found["root"]["out.value"]["nan"] == 1


def blamed(text, *words, arguments=(), **inputs):
    return refused(text, *words, status=1, arguments=("--check-finite", *arguments), **inputs)


def test_check_finite_blames_the_first_unit():
    save = "      save: {type: write, in: rows, path: rows.npy}"
    words = "case.yaml:4:3: unit 'root': its value has a NaN at element [0, 0]"
    blamed(CHAIN + save, words, x=X)
    broken = X.copy()
    broken[2, 7] = np.inf
    blamed(CHAIN + save, "unit 'x': its value has an infinity at element [2, 7]", x=broken)
    close(run(CHAIN, "--check-finite", outputs="rows", x=X + 1)["rows"], np.sqrt(2 * X + 2).max(1))


def test_check_finite_sees_an_expression_in_a_sink():
    blamed(
        "save: {type: write, in: 1 / x, path: y.npy}", "input `in` has an infinity", "[0, 1]", x=X
    )


def test_check_finite_names_the_pass():
    words = "unit 'outer/inner/risky': its value has an infinity at element [1]"
    passes = "in pass 1 of 'outer/inner', in pass 1 of 'outer'"
    blamed(HALVING, words, passes, x=np.float32([10, 4]))
    assert "in pass" not in blamed(HALVING, "unit 'x'", x=np.float32([np.nan, 4]))


def test_check_finite_passes_over_what_a_gate_closes():
    text = "l: {type: loop, count: 1, when: gate, units: {risky: log(x)}}"
    run(text, "--check-finite", x=X, gate=np.array(False))
    blamed(text, "l/risky", x=X, gate=np.array(True))


def test_probes_stream():
    x = np.ones((600, 1000), "f4")
    x[5, 5], x[590, 3] = 0, -1
    text = "root: sqrt(x)\ninverse: 1 / root"
    blamed(text, "unit 'root'", "[590, 3]", arguments=("--memory", "1M"), x=x)
    summary = dumped(text, "--dump-when", "after", "--memory", "1M", x=x)["root"]["out.value"]
    assert (summary["min"], summary["max"], summary["nan"]) == (0, 1, 1)


def test_the_drawing_groups_fused_units_and_keeps_names_as_text():
    text = CHAIN + """      '"]; a -> b &lt; \\': {type: print, in: rows}"""
    dot = millrace("graph", workflow(text, x=X)).stdout
    nodes = dict(re.findall(r'(n\d+) \[label="((?:[^"\\]|\\.)*)"', dot))
    assert nodes["n2"] == r"root\nmap\nf32 [3, 20]"
    assert nodes["n4"] == r"\"]; a -> b &amp;lt; \\\nprint"
    assert re.findall(r"(n\d+) -> (n\d+)", dot) == [(f"n{n}", f"n{n + 1}") for n in range(4)]
    assert re.search(r"subgraph cluster_0 \{[^}]* n1; n2; n3;", dot)
