"""Products on NVIDIA's tensor cores: on an emulated card, and on a real one where there is one."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import HAS_NVRTC
from harness import ROOT, check, millrace, workflow

sys.path.append(str(ROOT / "tests/devices"))
from rigs import ON_A_GPU, card


def tuned(use):
    """Installed defaults that choose the instruction, and allow the widest tiles."""
    Path("installed/tuning").mkdir(parents=True, exist_ok=True)
    values = dict(TENSOR_CORES=use, BLOCK_WIDTH=256, LIBRARY=1)
    entries = [dict(backend=name, unit="matmul", parameters=values) for name in ("cuda", "opencl")]
    Path("installed/tuning/defaults.json").write_text(json.dumps(dict(version=1, entries=entries)))
    return {"MILLRACE_DATA": Path("installed").resolve()}


@pytest.fixture(params=[1, 2], ids=["mma", "wgmma"])
def env(request):
    """Ampere has the first, and Hopper both, with another instruction for f64."""
    return tuned(request.param) | ({} if ON_A_GPU else card(7 + request.param))


def whole_numbers(rng, *shape, dtype):
    """Their sums are exact in any order, so one wrong term shows."""
    return rng.integers(-3, 4, shape).astype(dtype)


def product(a, b):
    return f'{{type: matmul, a: "{a}", b: "{b}", route: kernel}}'


def exact(a, b):
    return (a.astype("f8") @ b.astype("f8")).astype(b.dtype)


def steps(file, env):
    plan = json.loads(millrace("plan", file, "--json", env=env).stdout)
    listed = [step for stage in plan["stages"] for step in stage["steps"]]
    return [step["name"] for step in listed if step["kind"] in ("kernel", "library")]


@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_layouts_and_ragged_edges(rng, env, dtype):
    """Copied operands along k and across it, each on either side, with maps in the stores."""
    a, b = whole_numbers(rng, 376, 488, dtype=dtype), whole_numbers(rng, 488, 376, dtype=dtype)
    bias = whole_numbers(rng, 376, dtype="f4")
    cases = {
        "max(ab + bias, 0)": np.maximum(exact(a, b) + bias, 0),
        product("b.T", "a.T"): exact(b.T, a.T),
    }
    units = f"ab: {product('a', 'b')}"
    check(cases, units=units, tolerance=0, env=env, a=a, b=b, bias=bias)
    assert steps("case.yaml", env) == ["product_tensor"] * 2


def test_computed_operands_of_odd_sizes_and_a_sum_in_parts(rng, env):
    a, b = whole_numbers(rng, 2, 101, 3413, dtype="i1"), whole_numbers(rng, 2, 3413, 99, dtype="f2")
    b[1, -1, 5] = np.nan
    check({product("f16(2 * a)", "b"): exact(2 * a, b)}, tolerance=0, env=env, a=a, b=b)
    assert steps("case.yaml", env)[0] == "product_tensor"


@pytest.mark.slow
def test_random_shapes(rng, env):
    cases, inputs, units = {}, {}, []
    for n in range(10):
        dtype = rng.choice(["f2", "f2", "f8"])
        grain = rng.choice([1, 2, 8, 64])
        rows, columns = (-(-int(2 ** rng.uniform(4.7, 11)) // grain) * grain for _ in range(2))
        batch = rng.choice([1, 1, 3, 20])
        depth = -(-max(24, 1 + 2**26 // (batch * rows * columns)) // grain) * grain
        sides = []
        for name, shape in ((f"a{n}", (rows, depth)), (f"b{n}", (depth, columns))):
            sides.append(whole_numbers(rng, batch, *shape, dtype=dtype))
            turned = rng.random() < 0.5
            inputs[f"{name}_"] = sides[-1].swapaxes(1, 2).copy() if turned else sides[-1]
            axes = [0, 2, 1] if turned else [0, 1, 2]
            units.append(f"{name}: {{type: transpose, in: {name}_, axes: {axes}}}")
        cases[product(f"a{n}", f"b{n}")] = exact(*sides)
    check(cases, units="\n".join(units), tolerance=0, env=env, **inputs)
    assert steps("case.yaml", env).count("product_tensor") == 10


@pytest.mark.slow
@pytest.mark.parametrize("dtype, depth", [("f2", 1096), ("f2", 72), ("f8", 88)])
def test_the_largest_tiles(rng, env, dtype, depth):
    a = whole_numbers(rng, 1700, depth, dtype=dtype)
    b = whole_numbers(rng, depth, 1800, dtype=dtype)
    check({product("a", "b"): exact(a, b)}, tolerance=0, env=env, a=a, b=b)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_the_instructions_assemble(architecture):
    if not HAS_NVRTC or ON_A_GPU:
        pytest.skip("needs NVRTC, and no GPU")
    a = np.ones((424, 400), "f2")
    cases = {product("a", "a.T"): exact(a, a.T), "f64(a) @ a.T": np.full((424, 424), 400.0)}
    check(cases, env={"MILLRACE_ALSO_COMPILE": architecture}, a=a)


def test_the_library_keeps_products_that_no_map_would_join():
    def route(k, result):
        text = f"""
            a: {{type: read, path: a.raw, dtype: f16, shape: [2048, {k}]}}
            at: {{type: transpose, in: a}}
            c: {{type: matmul, a: a, b: at}}
            squares: {{type: reduce, in: c * c, op: sum, axis: 1}}
            """
        with open("a.raw", "wb") as file:
            file.truncate(2048 * k * 2)
        return steps(workflow(text, [result]), card(9))

    assert route(256, "tanh(c) * 2") == ["product_tensor"]
    assert route(256, "tanh(f32(a) @ a.T)") == ["product_tiled"]
    assert "product_tiled" not in route(256, "tanh(matmul(f32(a), a.T, tf32=true))")
    for k, result in (256, "c"), (256, "squares"), (8192, "tanh(c) * 2"):
        assert "product_tensor" not in route(k, result)
