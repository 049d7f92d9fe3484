"""Each family of kernels under Oclgrind, which reports races and stray accesses. The sizes are the
least that take several groups. The results must be those of the usual device."""

import json
import re
from pathlib import Path

import pytest
from harness import close, millrace, run

pytestmark = pytest.mark.slow

SHAPES = dict(x=(37, 47), v=(9, 12, 35), m=(3, 11, 11), long=9001, frames=(8, 700))
LAPLACE = "correlate(u, [[0, 1, 0], [1, -4, 1], [0, 1, 0]], mode=wrap)"
SCAN = "t: linspace(0, pi, 8, endpoint=false)\ns: project(v[:3, :, :12], t)"
CONE = """
g: orbit(linspace(0, 2 * pi, 6, endpoint=false), source_distance=400, detector_distance=99, tilt={})
p: project(v[:5, :, :12], g, size=17, rows=9)
back: project_adjoint(p, g, size=12, slices=5)
volume: fdk(p, g, size=12, slices=5)
few: fdk(p, g, size=12, slices=3)
"""


def loop(count, start, step, more=""):
    carry = f'{{u: {{start: "{start}", next: "{step}"}}}}'
    return f"l: {{type: loop, count: {count}, {more} carry: {carry}}}"


def each(*expressions):
    return "".join(f'\nr{number}: "{text}"' for number, text in enumerate(expressions))


# The units, and kernels that a GPU's plan of them must have.
CASES = {
    "tiles": (
        each("maximum(minimum(x, 3), 3) * x", "v[1:, 1:, 1:] - v[:-1, 1:, 1:] * v[1:, :-1, :-1]"),
        "",
    ),
    "strides": (loop(19, "x", f"u + {LAPLACE} / 9", 'until: "max(u) < 0.7",'), "tiles"),
    "sweeps": (loop(9, "v", "(u + roll(u, 1, 0) + roll(u, -1, 1) + roll(u, 1, 2)) / 4"), "tiles"),
    "resident": (loop(40, "m[0, 0]", "m[0] @ u / norm(m[0] @ u) - mean(u) / 9"), "resident"),
    "folds": (each("softmax(x, 1)", "x / std(x, axis=0)", "argmax(long)"), "rows columns"),
    "pairs": (each("sum(abs(long[:260, None] - long[:270]), axis=1)"), "pairs"),
    "scans": (each("cumsum(long)", "cumsum(x, 0)", "cummax(x, 1)"), "scan scan_totals"),
    "filters": (
        each("sosfilt([[1, 2, 1, 1, -0.5, 0.1]], long)", "lfilter([1], [2, -1], x, 0)"),
        "scan",
    ),
    "scatters": (
        each(
            "scatter(frames, i32(49 * frames[0]), 50)",
            "scatter(x, i32(99 * x) - 9, 50, where=(x > 0.1) & (x < 0.5))",
            "scatter(x, i32(9999 * x), 10000, op=mean)[i32(9999 * x)]",
        ),
        "order_keys scatter tally",
    ),
    "parallel": (
        SCAN + each("fbp(s, t, method=backprojection)", "project_adjoint(s, t)"),
        "backproject",
    ),
    "gridding": (SCAN + each("fbp(s, t, method=fourier)"), "gridding"),
    "cone": (CONE.format(0), "cone_smear cone_sum"),
    "laminography": (CONE.format(0.9), "cone_spread"),
    "distances": (each("distance_transform_edt(v[:4, :, :17] > 0.05)"), "nearest"),
    "sampling": (each("rotate(x, 10)", "zoom(x, 1.3, order=1)"), ""),
    "matrices": (
        each(
            "inv(m[:, :4, :4] + eye(4))",
            "det(m)",
            "eigh(m).eigenvalues",
            "lstsq(x[:, :3], x[:, 4]).x",
        ),
        "eliminate jacobi triangle",
    ),
    "products": (each("matmul(x, x.T, route=kernel)"), "product_direct"),
    "sorts": (
        each("median(x, size=3)", "sort(x)", "sort(long)", "quantile(x, 0.3)"),
        "sort_by_digit",
    ),
}


@pytest.mark.parametrize("plan", ["gpu", "cpu"])
@pytest.mark.parametrize("name", CASES)
def test_no_races_and_no_stray_accesses(name, plan, rng, request):
    text, kernels = CASES[name]
    used = [key for key in SHAPES if re.search(rf"\b{key}\b", text)]
    inputs = {key: rng.random(SHAPES[key], "f4") for key in used}
    usual = run(text, **inputs)
    environment = request.getfixturevalue("simulator") | {"MILLRACE_PLAN_AS": plan}
    simulated = run(text, env=environment, **inputs)
    assert Path("found").read_text() == ""
    for output, want in usual.arrays.items():
        close(simulated[output], want, 1e-4, output)
    planned = millrace("plan", "case.yaml", "--json", env=environment).stdout
    steps = {step["name"] for stage in json.loads(planned)["stages"] for step in stage["steps"]}
    assert plan == "cpu" or set(kernels.split()) <= steps
