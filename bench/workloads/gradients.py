"""Training, inverting and fitting by gradients. Their only peer is JAX."""

from typing import Any

import numpy as np
from libraries import Jax, State
from workload import Case, Maker, job


def make_batches(make: Maker, steps: int, batch: int, *sample: int) -> dict[str, Any]:
    answers = np.eye(10, dtype="f4")[make.rng.integers(10, size=(steps, batch))]
    return {"samples": make.uniform((steps, batch, *sample)), "answers": answers}


def descend(lib: Jax, scores: Any, start: State, samples: Any, answers: Any) -> Any:
    """The weights after a step of momentum descent on the cross-entropy of each batch."""
    jax = lib.jax

    def loss(weights: State, sample: Any, answer: Any) -> Any:
        return -(answer * jax.nn.log_softmax(scores(sample, *weights))).sum() / len(answer)

    def step(state: Any, given: Any) -> Any:
        weights, pushes = state
        pushes = jax.tree.map(lambda p, g: 0.9 * p + g, pushes, jax.grad(loss)(weights, *given))
        return (jax.tree.map(lambda w, p: w - 0.003 * p, weights, pushes), pushes), None

    state = start, jax.tree.map(lib.xp.zeros_like, start)
    return jax.lax.scan(step, state, (samples, answers), unroll=lib.unroll)[0][0]


def make_dense_training(make: Maker) -> Case:
    steps = make.shape(1000)[0]
    inputs = make_batches(make, steps, 60, 784)
    inputs["first"] = make.uniform((784, 100), -0.05, 0.05)
    inputs["second"] = make.uniform((100, 10), -0.05, 0.05)
    return Case(inputs, {"steps": steps})


@job(make_dense_training, 1e-3)
def dense_training(
    lib: Any, samples: Any, answers: Any, first: Any, second: Any, steps: int
) -> Any:
    def scores(x: Any, a: Any, a_bias: Any, b: Any, b_bias: Any) -> Any:
        return lib.xp.tanh(x @ a + a_bias) @ b + b_bias

    start = first, lib.xp.zeros(100), second, lib.xp.zeros(10)
    return descend(lib, scores, start, samples[:steps], answers)[2]


def make_conv_training(make: Maker) -> Case:
    steps = make.steps(20)
    inputs = make_batches(make, steps, make.shape(128)[0], 1, 28, 28)
    inputs["first"] = make.normal((32, 1, 3, 3)) / 3
    inputs["second"] = make.normal((64, 32, 3, 3)) / 17
    inputs["third"] = make.normal((64 * 7 * 7, 10)) / 56
    return Case(inputs, {"steps": steps})


@job(make_conv_training, 2e-3)
def conv_training(
    lib: Any, samples: Any, answers: Any, first: Any, second: Any, third: Any, steps: int
) -> Any:
    lax, window = lib.jax.lax, (1, 1, 2, 2)

    def scores(x: Any, a: Any, b: Any, c: Any) -> Any:
        for weights in a, b:
            x = lib.xp.maximum(lax.conv(x, weights, (1, 1), "SAME"), 0)
            x = lax.reduce_window(x, -np.inf, lax.max, window, window, "VALID")
        return x.reshape(len(x), -1) @ c

    return descend(lib, scores, (first, second, third), samples[:steps], answers)[0]


def make_wave_gradient(make: Maker) -> Case:
    shape = make.shape(1500, 1700)
    inputs = {"start": make.normal(shape), "speed": make.uniform(shape, 0.3, 0.5)}
    return Case({**inputs, "seen": make.normal(shape)}, {"steps": make.steps(500)})


@job(make_wave_gradient, 1e-3)
def wave_gradient(lib: Any, start: Any, speed: Any, seen: Any, steps: int) -> Any:
    laplace = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]

    def loss(c: Any) -> Any:
        def step(now: Any, old: Any) -> State:
            return 2 * now - old + c * c * lib.correlate(now, laplace, "constant"), now

        return ((lib.repeat(step, (start, start), steps)[0] - seen) ** 2).sum()

    return lib.jax.grad(loss)(speed)


def make_decay_fits(make: Maker) -> Case:
    (count,), times = make.shape(1_000_000), np.linspace(0, 5, 32, dtype="f4")
    height, rate, floor = (make.uniform((count,), low, 2 * low) for low in (2, 0.7, 0.4))
    curves = height * np.exp(-rate * times[:, None]) + floor + make.normal((32, count)) / 100
    return Case({"times": times, "curves": curves}, {"steps": 10})


@job(make_decay_fits, 1e-3)
def decay_fits(lib: Any, times: Any, curves: Any, steps: int) -> Any:
    xp = lib.xp

    def fit(curve: Any) -> Any:
        def errors(p: Any) -> Any:
            return p[0] * xp.exp(-p[1] * times) + p[2] - curve

        def step(p: Any, damping: Any) -> State:
            slopes, off = lib.jax.jacfwd(errors)(p), errors(p)
            normal = slopes.T @ slopes * (1 + damping * xp.eye(3))
            trial = p - xp.linalg.solve(normal, slopes.T @ off)
            gains = (errors(trial) ** 2).sum() < (off**2).sum()
            return xp.where(gains, trial, p), damping * xp.where(gains, 0.2, 5)

        return lib.repeat(step, (xp.ones(3), xp.float32(0.01)), steps)[0]

    return lib.jax.vmap(fit, 1, 1)(curves)
