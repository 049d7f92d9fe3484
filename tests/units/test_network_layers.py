"""Convolutions, pooling and optimisers, and their gradients."""

import numpy as np
import pytest
from gradients import check
from harness import close, millrace, run, workflow
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, size, stride, padding, dilation=1, fill=0):
    """[batch, channels, places ..., taps ...], from PyTorch's definition."""
    rank = x.ndim - 2
    size, stride, padding, dilation = (
        np.broadcast_to(n, rank) for n in (size, stride, padding, dilation)
    )
    x = np.pad(x, [(0, 0), (0, 0), *zip(padding, padding)], constant_values=fill)
    view = sliding_window_view(x, (size - 1) * dilation + 1, range(2, x.ndim))
    return view[(..., *(slice(None, None, n) for n in (*stride, *dilation)))]


def conv(x, w, bias=0, stride=1, padding=0, dilation=1):
    taps = list(range(2, w.ndim))
    view = windows(x, w.shape[2:], stride, padding, dilation)
    sums = np.tensordot(view, w, ([1, *(axis + len(taps) for axis in taps)], [1, *taps]))
    return np.moveaxis(sums + bias, -1, 1)


def pool(fold, fill):
    def pooled(x, size, stride=None, padding=0):
        return fold(
            windows(x, size, stride or size, padding, 1, fill), tuple(range(x.ndim, 2 * x.ndim - 2))
        )

    return pooled


NAMES = {"conv": conv, "max_pool": pool(np.max, -np.inf), "avg_pool": pool(np.mean, 0)}
CASES = [
    ((2, 3, 9), (4, 3, 3), "stride=2, padding=2, dilation=2"),
    ((2, 2, 6, 5), (5, 2, 3, 2), "bias, stride=(2, 1), padding=(1, 0)"),
    ((1, 2, 4, 3, 5), (2, 2, 2, 3, 2), "stride=(2, 1, 3), padding=1"),
]


@pytest.mark.parametrize("shape, size, settings", CASES)
def test_conv(shape, size, settings, rng):
    inputs = {"x": rng.random(shape), "w": rng.standard_normal(size), "bias": rng.random(size[0])}
    text = f"conv(x, w, {settings})"
    close(run(f"y: {text}", **inputs)["y"], eval(text, NAMES | inputs))
    check([text], rng, "x w", NAMES, **inputs)


def test_pooling(rng):
    x = rng.standard_normal((2, 1, 7, 6))
    cases = [
        f"{name}(x, {how})" for name in ("max_pool", "avg_pool") for how in ("2", "(3, 2), 2, 1")
    ]
    out = run("unused: x", outputs=cases, x=x)
    for case in cases:
        close(out[case], eval(case, NAMES | {"x": x}), name=case)
    check(cases, rng, names=NAMES, x=x)


def test_the_first_of_equals_gets_a_pool_s_gradient():
    out = run("slope: grad(sum(max_pool(x, 2)), x)", x=np.float32([[[[0, 5], [5, 5]]]]))
    close(out["slope"], [[[[0, 1], [0, 0]]]], 0)


@pytest.mark.parametrize(
    "text, said",
    [
        ("conv(x, x[:, :1])", "with the channels"),
        ("conv(x[..., :2], x)", "a window spans 4 elements"),
        ("max_pool(x, 2, padding=2)", "at most half"),
        ("avg_pool(x[0, 0], 2)", "[batch, channels]"),
        ("max_pool(x, (2, 2, 2))", "has 3 numbers"),
    ],
)
def test_what_does_not_fit_is_refused(text, said):
    file = workflow(f'y: "{text}"', ["y"], x=np.ones((1, 2, 4, 4), "f4"))
    assert said in millrace("check", file, status=2).stderr


def test_optimisers(rng):
    text = """
    run:
      type: loop
      count: 30
      counter: n
      carry:
        a: {start: x, next: first}
        m: {start: 0 * x, next: first.mean}
        v: {start: 0 * x, next: first.square}
        b: {start: x, next: second}
        p: {start: 0 * x, next: second.push}
      units:
        first: adam(a, grad(sum(cosh(a)), a), m, v, n, rate=0.05)
        second: momentum(b, grad(sum(cosh(b)), b), p, 0.05, keep=0.8)"""
    x = rng.standard_normal(5)
    a, b, m, v, p = x, x, 0, 0, 0
    for n in range(1, 31):
        m, v = 0.9 * m + 0.1 * np.sinh(a), 0.999 * v + 0.001 * np.sinh(a) ** 2
        a = a - 0.05 * m / (1 - 0.9**n) / (np.sqrt(v / (1 - 0.999**n)) + 1e-8)
        p = 0.8 * p + np.sinh(b)
        b = b - 0.05 * p
    out = run(text, outputs="run.a run.b", x=x)
    close(out["run.a"], a, 1e-10)
    close(out["run.b"], b, 1e-10)
