"""The kernel unit."""

import os
from pathlib import Path

import numpy as np
import pytest
from harness import close, millrace, refused, run, workflow
from scipy import ndimage

SMOOTH = """
smooth:
  type: kernel
  in: {x: 2 * frames, dark: dark, weights: [0.25, 0.5, 0.25]}
  constants: {OFFSET: -1.5, REACH: 1}
  follow: [0, 1]
  halo: [1, 0]
  whole: weights
  code: |
    MR_KERNEL
    {
        const mr_index row = mr_global() / out_extent1, column = mr_global() % out_extent1;
        if (row >= out_extent0)
            return;
        f32 sum = OFFSET - load_dark(column);
        for (int d = -REACH; d <= REACH; d++)
            sum += load_weights(d + 1) * load_x(mr_edge(row + d, x_extent0, MR_REFLECT), column);
        store_out(row, column, sum);
    }
"""


def test_a_formula_fuses_and_keeps_its_names(rng):
    x, n = rng.random((3, 50), "f4"), np.arange(50, dtype="u2")
    text = """
        _mixed:
          type: kernel
          in: {b: x + 1, a: n}
          formula: return b / (1 + (a & 3));
        y: 2 * _mixed
    """
    out = run(text, x=x, n=n)
    close(out["y"], 2 * (x + 1) / (1 + n % 4))
    assert out.report["launches"] == 1


def test_a_kernel_streams_with_a_halo(rng):
    frames, dark = rng.random((300, 257), "f4"), rng.random(257, "f4")
    whole = run(SMOOTH, frames=frames, dark=dark)
    close(whole["smooth"], ndimage.correlate1d(2 * frames, [0.25, 0.5, 0.25], 0) - dark - 1.5)
    assert whole.report["launches"] == 1
    cut = run(SMOOTH, "--memory", "400K", frames=frames, dark=dark)
    assert cut.report["chunks"] > 1
    close(cut["smooth"], whole["smooth"], 0)


def test_groups_share_memory(rng):
    text = """
        counts:
          type: kernel
          in: {x: x}
          shape: size(x, 0)
          dtype: i32
          launch: group_per_element
          threads: 32
          code: |
            MR_KERNEL
            {
                MR_SHARED i32 count[1];
                if (mr_thread() == 0)
                    count[0] = 0;
                mr_barrier();
                for (mr_index i = mr_thread(); i < x_extent1; i += MR_THREADS)
                    mr_atomic_add(count, load_x(mr_group(), i));
                mr_barrier();
                if (mr_thread() == 0)
                    store_out(mr_group(), count[0]);
            }
    """
    x = rng.random((5, 100)) < 0.3
    close(run(text, x=x)["counts"], x.sum(1))


def test_editing_an_included_file_rebuilds():
    os.mkdir("code")
    Path("code/main.cl").write_bytes(
        b'\xef\xbb\xbf/*\r\n#include "absent.h"\r\n*/\r\n'
        b'#include "value.h"\r\n#include "value.h"\r\n'
        b"MR_KERNEL { if (mr_global() == 0) store_out(value()); }"
    )
    for value in (1, 2):
        helper = f'#include "main.cl"\nMR_FUNCTION f32 value(void) {{ return {value}; }}'
        Path("code/value.h").write_text(helper)
        assert run("y: {type: kernel, file: code/main.cl, shape: []}")["y"] == value


def test_fused_formulas_may_include_the_same_helpers():
    Path("twice.h").write_text("MR_FUNCTION f32 twice(f32 x) { return 2 * x; }\n")
    rest = """helpers: '#include "twice.h"', formula: 'return twice(v);'}"""
    text = f"_y: {{type: kernel, in: {{v: x}}, {rest}\nz: {{type: kernel, in: {{v: _y}}, {rest}"
    close(run(text, x=np.float32([1, 2]))["z"], [4, 8])


@pytest.mark.parametrize("helper, place", [("\n\n", "case.yaml:8:"), ("\n\nwrong;", "helper.h:3:")])
def test_compiler_errors_name_the_user_s_line(helper, place):
    Path("helper.h").write_text(helper)
    text = """
        y:
          type: kernel
          shape: []
          code: |
            #include "helper.h"
            MR_KERNEL {
                store_out(undeclared);
            }
    """
    said = millrace("run", workflow(text, ["y"]), status=1, env={"MILLRACE_ALSO_COMPILE": None})
    assert place in said.stderr.replace("(", ":").replace(")", ":") and "unit 'y'" in said.stderr


def test_check_says_that_there_is_code():
    file = workflow("y: {type: kernel, in: {v: 1}, formula: return v;}")
    assert "unit 'y' runs code" in millrace("check", file).stderr


@pytest.mark.parametrize(
    "attributes, says",
    [
        ("in: {v: x}", "exactly one"),
        ("formula: a", "at least one input"),
        ("in: {v: x}, formula: a, shape: 3", "not with 'formula'"),
        ("in: {out: x}, formula: a", "'out'"),
        ("in: {a b: x}, formula: a", "'a b'"),
        ("in: {v: x}, code: return v;", "MR_KERNEL"),
        ("code: MR_KERNEL", "'shape'"),
        ("shape: 1, file: absent.cl", "absent.cl"),
        ("shape: 1, file: .", "ordinary file"),
        ("shape: 1, file: in-x.npy", "plain text"),
        ("shape: 1, code: MR_KERNEL, constants: {N: x}", "put it under 'in'"),
        ("in: {v: x}, code: MR_KERNEL, shape: 4, follow: 0", "'whole'"),
        ("in: {v: x}, code: MR_KERNEL, whole: w", "no input 'w'"),
        ("in: {v: x}, code: MR_KERNEL, follow: 0, halo: [1, 1]", "'halo'"),
        ("in: {v: x}, code: MR_KERNEL, follow: 0, groups: 2", "'launch'"),
    ],
)
def test_refusals(attributes, says):
    refused(f"y: {{type: kernel, {attributes}}}", "case.yaml:2:", says, x=np.zeros(3))
