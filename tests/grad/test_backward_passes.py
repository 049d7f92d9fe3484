"""Gradients through loops, gates and users' code, of gradients, and where there are none."""

import json

import numpy as np
import pytest
from gradients import differences
from harness import close, millrace, run, workflow
from scipy import ndimage

SWING = """
run:
  type: loop
  count: {count}
  counter: n
  {until}
  carry:
    now: {{start: x, next: next}}
    old: {{start: 0.5 * x, next: now}}
    cost: {{start: f64(0), next: "cost + sum((now - seen[n]) ** 2)"}}
    idle: {{start: x, next: sin(idle)}}
  units:
    next: 2 * now - old - k * sin(now) + 0.01 * n
loss: run.cost + sum(run.old * run.now)
by_x: grad(loss, x)
by_k: grad(loss, k)
by_seen: grad(loss, seen)
"""


def swing(count, limit, x, k, seen):
    now, old, cost = x, 0.5 * x, 0
    for n in range(count):
        cost += ((now - seen[n]) ** 2).sum()
        now, old = 2 * now - old - k * np.sin(now) + 0.01 * n, now
        if now[0] > limit:
            break
    return cost + (old * now).sum()


@pytest.mark.parametrize("count, limit", [(0, None), (1, None), (12, None), (13, None), (50, 3)])
def test_a_loop(count, limit, rng):
    inputs = {"x": rng.uniform(0.3, 0.5, 3), "k": rng.uniform(0, 0.01, 3)}
    inputs["seen"] = rng.random((13, 3))
    text = SWING.format(count=count, until=f'until: "next[0] > {limit}"' if limit else "")
    names = list(inputs) if count else ["x"]
    text = "\n".join(
        line for line in text.splitlines() if count or line[:4] not in ("by_k", "by_s")
    )
    out = run(text, outputs=[f"by_{name}" for name in names], **inputs)
    for name in names:

        def loss(value, name=name):
            return swing(count, limit or np.inf, **{**inputs, name: value})

        close(out[f"by_{name}"], differences(loss, inputs[name]), 1e-6, name)


@pytest.mark.slow
def test_nested_loops_twice_over(rng):
    text = """
    outer:
      type: loop
      count: 3
      carry: {u: {start: x, next: inner.v * x}}
      units:
        inner: {type: loop, count: 2, carry: {v: {start: u, next: sin(v) + u * u}}}
    slope: grad(sum(outer.u), x)
    bend: grad(sum(slope * slope), x)"""

    def value(x):
        u = x
        for _ in range(3):
            u = (np.sin(np.sin(u) + u * u) + u * u) * x
        return u

    def slope(x):
        return value(x + 1e-20j).imag / 1e-20

    x = rng.uniform(0.2, 0.6, 3)
    out = run(text, outputs="slope bend", x=x)
    close(out["slope"], slope(x))
    close(out["bend"], differences(lambda x: (slope(x) ** 2).sum(), x), 1e-6)


WAVE = """
run:
  type: loop
  count: {count}
  carry:
    now: {{start: x, next: next}}
    old: {{start: x, next: now}}
  units:
    next: 2 * now - old + c * correlate(now, [[0, 1, 0], [1, -4, 1], [0, 1, 0]], mode=constant)
slope: grad(sum(run.now ** 2), c)
"""


def test_a_wave_by_its_speed(rng, either_plan):
    def loss(c):
        now = old = x
        for _ in range(64):
            now, old = 2 * now - old + c * ndimage.laplace(now, mode="constant"), now
        return (now**2).sum()

    x, c = rng.standard_normal((150, 203)), rng.uniform(0.1, 0.2, (150, 203))
    slope = run(WAVE.format(count=64), outputs="slope", x=x, c=c)["slope"]
    for way in rng.standard_normal((3, *c.shape)):
        close((slope * way).sum(), loss(c + 1e-20j * way).imag / 1e-20, 1e-9)


def test_memory_grows_with_the_root_of_the_passes():
    grid = np.zeros((100, 100), "f4")
    peaks = []
    for count in (400, 40000):
        file = workflow(WAVE.format(count=count), ["slope"], x=grid, c=grid)
        peaks.append(json.loads(millrace("plan", file, "--json").stdout)["peak_device_bytes"])
    assert peaks[0] < 90 * grid.nbytes and peaks[1] < 10 * peaks[0]


def test_descent_in_a_loop(rng):
    text = """
    run:
      type: loop
      count: 200
      carry:
        w: {start: "zeros(3, dtype=f64)", next: "w - 0.5 * grad(loss, w)"}
        b: {start: f64(0), next: "b - 0.5 * grad(loss, b)"}
      units:
        loss: mean((x @ w + b - y) ** 2)"""
    x, y = rng.standard_normal((40, 3)), rng.standard_normal(40)
    out = run(text, outputs="run.w run.b", x=x, y=y)
    best = np.linalg.lstsq(np.c_[x, np.ones(40)], y, rcond=None)[0]
    close(np.r_[out["run.w"], out["run.b"]], best, 1e-8)


def test_gradients_of_one_loss_share_their_backward_pass():
    grid = np.zeros((50, 50), "f4")
    loops = []
    for more in ([], ["grad(loss, x)"]):
        text = WAVE.format(count=100).replace("slope: grad(", "loss: ").replace(", c)\n", "\n")
        file = workflow(text, ["grad(loss, c)", *more], x=grid, c=grid)
        (stage,) = json.loads(millrace("plan", file, "--json").stdout)["stages"]
        loops.append(sum(step["kind"] == "loop" for step in stage["steps"]))
    assert loops[0] == loops[1]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_closed_gate_hides_what_lies_behind_it(sign, rng):
    text = """
    units:
      root: {type: workflow, path: root.yaml, with: {v: 3 * x}, when: "x[0] > 0"}
      slope: grad(sum(root * x), x)"""
    with open("root.yaml", "w") as file:
        file.write("inputs: [v]\noutputs: {out: r}\nunits:\n  r: sqrt(v) * sum(log(v))\n")
    x = sign * rng.uniform(1, 2, 4)

    def loss(x):
        return ((np.sqrt(3 * x) * np.log(3 * x).sum() if sign > 0 else 3 * x) * x).sum()

    close(run(text, outputs="slope", x=x)["slope"], differences(loss, x), 1e-7)


def test_by_a_constant():
    text = """
    w: "[1.0, 2.0]"
    k: 0.5
    loss: sum(w * w * k) + sum(correlate(x, w, mode=wrap)) + stop_gradient(k)
    by_w: grad(loss, w)
    by_k: grad(loss, k)
    flat: full(3, 0.5)
    by_flat: grad(sum(f64(flat) * x + flat), flat)"""
    out = run(text, outputs="by_w by_k by_flat", x=np.float32([1, 2, 4]))
    close(out["by_w"], [8, 9])
    close(out["by_k"], 5)
    close(out["by_flat"], [2, 3, 5])


def test_users_kernels_declare_theirs(rng):
    text = """
    soft:
      type: kernel
      in: {u: x, v: y}
      formula: return log(1 + exp(u * v));
      derivative: const f64 s = 1 - exp(-out); d_u = s * v; d_v = s * u;
    turned:
      type: kernel
      in: {u: soft}
      code: |
        MR_KERNEL {
            const mr_index i = mr_global();
            if (i < 5) store_out(i, load_u(4 - i) * load_u(4 - i));
        }
      derivative: |
        MR_KERNEL {
            const mr_index i = mr_global();
            if (i < 5) store_d_u(i, 2 * load_u(i) * load_seed(4 - i));
        }
    loss: sum(turned * x)
    by_x: grad(loss, x)
    by_y: grad(loss, y)"""
    x, y = rng.standard_normal(5), rng.standard_normal(())

    def loss(x, y):
        return (np.log1p(np.exp(x * y))[::-1] ** 2 * x).sum()

    out = run(text, outputs="by_x by_y", x=x, y=y)
    close(out["by_x"], differences(lambda x: loss(x, y), x), 1e-7)
    close(out["by_y"], differences(lambda y: loss(x, y), y), 1e-7)


OWN = "own: {type: kernel, in: {u: x, v: x}, formula: return u * v;"
REFUSED = {
    "objects: label(x > 0)\ng: grad(sum(objects * x), x)": "'objects' (label), which has no",
    OWN + "}\ng: grad(sum(own), x)": "'own' (kernel), which declares no derivative",
    OWN + ", derivative: d_u = v;}\ng: grad(sum(own), x)": "declares no derivative by 'x'",
    "g: grad(sum(x > 0), x)": "only through comparisons",
    "y: 2 * x\ng: grad(sum(x), y)": "does not depend on this",
    "g: grad(x * x, x)": "one real number, but is f32 [4, 4]",
    "i: i32(x)\ng: grad(sum(i * x), i)": "no gradient by i32",
}


@pytest.mark.parametrize("text", REFUSED)
def test_what_has_no_gradient_is_named_when_loading(text):
    file = workflow(text, ["g"], x=np.ones((4, 4), "f4"))
    assert REFUSED[text] in millrace("check", file, status=2).stderr


def test_a_second_name_of_a_value_counts_only_its_own_uses():
    with open("force.yaml", "w") as file:
        file.write("inputs: [a, b]\noutputs: [f]\nunits:\n  f: grad(sum(a * a * b), a)\n")
    text = """
    same: f32(x)
    k: 0.5
    j: k
    loss: sum(same * x * x) + j * k * k
    all: "[grad(loss, same), grad(loss, x),
          workflow('force.yaml', a=x, b=x), grad(loss, j) + 0 * x]" """
    x = np.float32([1, 2, 3])
    close(run(text, outputs="all", x=x)["all"], [x * x, 3 * x * x, 2 * x * x, 0 * x + 0.25])


def test_a_wrapped_array_has_a_gradient_of_its_own():
    text = """
    ring: pad(x, 1, mode=wrap)
    run: {type: loop, count: 2, counter: n,
          carry: {u: {start: 0 * x, next: "u + ring[arange(3)[n]] + n * ring[2:]"}}}
    by_ring: grad(sum(ring[:3] * [1, 2, 3]) + ring[4], ring)
    by_x: grad(sum(run.u * [1, 2, 3]), x)"""
    out = run(text, outputs="by_ring by_x", x=np.float32([1, 2, 3]))
    close(out["by_ring"], [1, 2, 3, 0, 1])
    close(out["by_x"], [9, 1, 8])
