"""Users' device code means the same, whatever it is fused with."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import close, millrace, refused, run

# Helpers in which @ is a number, and a formula that then gives v + @. Their names are also those of
# each other, of the generated code, of the kernels' templates and of OpenCL's own functions.
KINDS = [
    ("MR_FUNCTION f32 curve(f32 t) { return t + @; }", "return curve(v);"),
    ("#define curve(t) ((t) + @)", "return curve(v);"),
    ("#ifndef curve\n#define curve @\n#endif", "return v + curve;"),
    ("#ifndef MR_WARP\n#define MR_WARP 1\n#endif\n#define MR_TAPS @", "return v + MR_TAPS;"),
    ("", "#ifndef LOCAL\n#define LOCAL @\n#endif\nreturn v + LOCAL;"),
    (
        "MR_TABLE f32 curve[2] MR_ALIGNED(8) = {0, @}, b = 0, result = 1;",
        "return v * result + curve[1] + b;",
    ),
    ("enum curve { ROWS = 0, LANES = @ + ROWS, };", "return v + LANES;"),
    (
        "typedef enum { ONE = 1 } k; typedef struct pair { f32 scale[@]; k n; } pair;\n"
        "MR_FUNCTION f32 scale(const pair *p) { return sizeof p->scale / 4 * ONE; }",
        "struct pair p; return v + scale(&p);",
    ),
    ("MR_TABLE f32 x[] = {@}, y = 0;", "const c64 z = mr_c64(v, x[0]); return z.x + z.y + y;"),
    ("#define lane @\n#define t0 0\n#define a 1\n#define MR_EACH 0", "return v * a + lane + t0;"),
    (
        "MR_FUNCTION f32 results(f32 t);\n"
        "MR_FUNCTION f32 map_at(f32 t) { return results(t); }\n"
        "MR_FUNCTION f32 results(f32 t) { return t + @; }",
        "return map_at(v);",
    ),
    (
        "MR_FUNCTION f32 step(f32 t) { return t + @; }\n"
        "MR_FUNCTION f32 mr_min_f32(f32 t) { return step(t); }",
        "return mr_min_f32(v);",
    ),
    (
        "#define JOIN_(a, b) a##b\n#define JOIN(a, b) JOIN_(a, b)\n#define T f32\n"
        "#define MAKE(name, ...) \\\n"
        "  MR_FUNCTION T JOIN(name, T)(__VA_ARGS__) { return t + u + @; }\n"
        "MAKE(add_, T t, T u)",
        "return add_f32(v, 0);",
    ),
    (
        "#if !MR_OPENCL\nMR_FUNCTION f32 mad(f32 a, f32 b, f32 c) { return a * b + c; }\n#endif\n"
        "#if MR_OPENCL\n#define least(a, b) fmin(a, b)\n#else\n"
        "MR_FUNCTION f32 least(f32 a, f32 b) { return fmin(a, b); }\n#endif",
        "return mad(v, 1.0f, least(@.0f, 1e3f));",
    ),
    (
        "#if 0\nIt's no sqrt(x) {\n#endif\n/* f32 fabs( { */ // f32 fabs( \\\n {\n"
        "#if MR_CPU\nMR_FUNCTION f32 one(f32 t) {\n"
        "#else\nMR_FUNCTION f32 one(const f32 t) {\n#endif\n"
        "return sqrt(t) + '}' - 125; }\nMR_FUNCTION f32 two(f32 t) { return fabs(t) + @; }",
        "return v + two(one(0));",
    ),
]


def formula(source, helpers, body):
    return json.dumps(
        dict(type="kernel", helpers=helpers, formula=body, **{"in": {"v": source, "u": 0.5}})
    )


def chain(source, rng):
    """Each kind twice, in a random order, as units that end with _end. And what they add."""
    text, total = "", 0
    for number, kind in enumerate(rng.permutation(2 * len(KINDS)) // 2, 1):
        helpers, body = (part.replace("@", str(number)) for part in KINDS[kind])
        text += f"_u{number}: {formula(source, helpers, body)}\n"
        source, total = f"_u{number}", total + number
    return text + f"_end: {source}\n", total


@pytest.mark.parametrize(
    "user, want",
    [
        ("min(_end, 1e6)", lambda x: x),
        ("{type: reduce, in: _end, op: sum, axis: 1}", lambda x: x.sum(1)),
        (
            "{type: kernel, in: {v: _end, v_wide: 1}, constants: {x: 2, curve: 3}, code: '"
            "MR_TABLE f32 y = 1; MR_FUNCTION f32 step(f32 t) { return t * x + curve; } MR_KERNEL { "
            "if (mr_global() < 40) store_out(mr_global() / 20, mr_global() % 20, step(load_v("
            "mr_global() / 20, mr_global() % 20)) + mr_c64(0, y).y * load_v_wide()); }'}",
            lambda x: 2 * x + 4,
        ),
    ],
    ids=["map", "fold", "kernel"],
)
def test_helpers_keep_their_names_in_one_kernel(user, want, either_plan, rng):
    x = np.arange(40, dtype="f4").reshape(2, 20)
    text, total = chain("x", rng)
    out = run(text + f"y: {user}", outputs="y", x=x)
    close(out["y"], want(x + total), 0)
    assert out.report["launches"] <= 2


def test_one_formula_with_two_sets_of_helpers():
    text = """
        _a: {type: kernel, in: {v: x}, helpers: '#define K 2', formula: &same return v * K;}
        y: {type: kernel, in: {v: _a}, helpers: '#define K 3', formula: *same}
    """
    out = run(text, x=np.float32([1, 2]))
    close(out["y"], [6, 12])
    assert out.report["launches"] == 1


@pytest.mark.parametrize(
    "opening", ["MR_KERNEL /* { */ // {\n{", "#define BEGIN MR_KERNEL {\nBEGIN"]
)
def test_a_loop_stops_a_kernel_whatever_its_comments_say(opening):
    Path("MR_KERNEL.cl").write_text(
        "// MR_KERNEL calls this.\nMR_FUNCTION f32 next(f32 t) { return t + 1; }\n"
        f"{opening}\nMR_SHARED f32 held[1]; held[0] = load_v(); store_out(next(held[0])); }}"
    )
    text = """
        l:
          type: loop
          count: 100
          until: n > 4
          carry: {u: {start: 0.0, next: n}}
          units: {n: {type: kernel, in: {v: u}, threads: 1, file: MR_KERNEL.cl}}
    """
    out = run(text, outputs="l.u l.passes")
    assert (out["l.u"], out["l.passes"]) == (5, 5)


def test_a_comment_is_no_kernel():
    refused("y: {type: kernel, shape: 1, code: '/* MR_KERNEL { } */ MR_KERNELS'}", "no 'MR_KERNEL")


def test_errors_keep_their_lines_after_renamed_helpers():
    Path("h.h").write_text(
        "MR_FUNCTION f32\none(void) { return 1; }\n/*\n*/ MR_TABLE f32 t = wrong;"
    )
    Path("w.yaml").write_text(
        "units:\n  y: {type: kernel, in: {v: 1}, helpers: '#include \"h.h\"', formula: return v;}\n"
        "  p: {type: print, in: y}"
    )
    said = millrace("run", "w.yaml", status=1, env={"MILLRACE_ALSO_COMPILE": None}).stderr
    assert "h.h:4:" in said.replace("(", ":").replace(")", ":")


def test_macros_that_expand_without_end_cost_little():
    lines = [f"#define M{n}(x) M{n + 1}(x x) M{n + 1}(x##x)" for n in range(200)]
    Path("h.h").write_text("\n".join([*lines, "#if MR_WARP == 7", "M0(a)", "#endif"]))
    text = "y: {type: kernel, in: {v: x}, helpers: '#include \"h.h\"', formula: return 2 * v;}"
    assert run(text, x=np.float32(2))["y"] == 4
