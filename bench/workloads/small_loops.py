"""Loops whose passes are so small that launches would take most of their time."""

from typing import Any

import numpy as np
from libraries import Library, State
from workload import Case, Maker, job


def make_conjugate(make: Maker) -> Case:
    size, _ = make.shape(500, 500)
    turn = np.linalg.qr(make.normal((size, size)))[0]
    a = (turn * np.geomspace(1e-3, 1, size, dtype="f4")) @ turn.T
    return Case({"a": (a + a.T) / 2, "b": make.normal((size,))}, {"steps": 1000})


@job(make_conjugate, 2e-3)
def conjugate(lib: Library, a: Any, b: Any, steps: int) -> Any:
    first = (b * b).sum()

    def step(x: Any, residual: Any, way: Any, before: Any) -> State:
        image = a @ way
        stride = before / (way * image).sum()
        rest = residual - stride * image
        left = (rest * rest).sum()
        return x + stride * way, rest, rest + left / before * way, left, left < 1e-12 * first

    return lib.until(step, (0 * b, b, b, first), steps)[0]


def make_membrane(make: Maker) -> Case:
    return Case({"load": make.uniform(make.shape(150, 170))}, {"steps": make.steps(300)})


@job(make_membrane, 2e-3)
def membrane(lib: Library, load: Any, steps: int) -> Any:
    def step(x: Any, residual: Any, way: Any, before: Any) -> State:
        image = lib.correlate(way, [[0, -1, 0], [-1, 4, -1], [0, -1, 0]], "constant")
        stride = before / (way * image).sum()
        rest = residual - stride * image
        left = (rest * rest).sum()
        return x + stride * way, rest, rest + left / before * way, left

    return lib.repeat(step, (0 * load, load, load, (load * load).sum()), steps)[0]


def make_kuramoto(make: Maker) -> Case:
    shape = make.shape(1000)
    inputs = {"start": make.uniform(shape, 0, 4), "pace": make.uniform(shape, -0.5, 0.5)}
    return Case(inputs, {"steps": make.steps(2000)})


@job(make_kuramoto, 1e-3)
def kuramoto(lib: Library, start: Any, pace: Any, steps: int) -> Any:
    def rate(phase: Any) -> Any:
        x, y = lib.xp.cos(phase), lib.xp.sin(phase)
        return pace + 2 * (y.mean() * x - x.mean() * y)

    def step(phase: Any) -> State:
        return (phase + 0.01 * rate(phase + 0.005 * rate(phase)),)

    return lib.repeat(step, (start,), steps, together=10)[0]


def make_orbits(make: Maker) -> Case:
    shape = make.shape(300, 300)[0], 3
    inputs = {"places": make.normal(shape), "speeds": make.uniform(shape, -0.3, 0.3)}
    return Case(inputs, {"steps": make.steps(1000)})


@job(make_orbits, 1e-3)
def orbits(lib: Library, places: Any, speeds: Any, steps: int) -> Any:
    def step(place: Any, speed: Any) -> State:
        apart = place - place[:, None]
        square = (apart * apart).sum(-1)[..., None] + 0.1
        faster = speed + 0.001 * (apart / (square * lib.xp.sqrt(square))).mean(1)
        return place + 0.001 * faster, faster

    return lib.repeat(step, (places, speeds), steps, together=10)[0]


def make_lloyd(make: Maker) -> Case:
    (count,) = make.shape(5000)
    centres = 6 * make.normal((12, 4))
    points = centres[np.arange(count) % 12] + make.normal((count, 4))
    return Case({"points": points, "guess": centres + 0.5}, {"steps": make.steps(200)})


@job(make_lloyd, 1e-3)
def lloyd(lib: Library, points: Any, guess: Any, steps: int) -> Any:
    def step(centres: Any) -> State:
        distance = ((points[:, None] - centres) ** 2).sum(-1)
        belongs = lib.f32(distance == lib.xp.amin(distance, 1)[:, None])[..., None]
        return ((belongs * points[:, None]).sum(0) / belongs.sum(0).clip(1),)

    return lib.repeat(step, (guess,), steps, together=10)[0]


def make_power(make: Maker) -> Case:
    size, _ = make.shape(90, 90)
    inputs = {"a": make.uniform((size, size)), "guess": make.uniform((size,))}
    return Case(inputs, {"steps": make.steps(2000)})


@job(make_power)
def power(lib: Library, a: Any, guess: Any, steps: int) -> Any:
    def step(v: Any) -> State:
        image = a @ v
        return (image / lib.xp.sqrt((image * image).sum()),)

    return lib.repeat(step, (guess,), steps, together=10)[0]


def make_recurrent(make: Maker) -> Case:
    (batch, width), steps = make.shape(24, 200), make.steps(1000)
    inputs = {name: make.normal((width, width)) / width**0.5 for name in ("gates", "weights")}
    inputs |= {"signal": make.normal((steps, batch, width)), "start": make.normal((batch, width))}
    return Case(inputs, {"steps": steps})


@job(make_recurrent, 1e-3)
def recurrent(lib: Library, signal: Any, gates: Any, weights: Any, start: Any, steps: int) -> Any:
    xp = lib.xp

    def step(state: Any, t: Any) -> State:
        now = signal[t][0]
        opening = 1 / (1 + xp.exp(now - state @ gates))
        return state + opening * (xp.tanh((opening * state) @ weights + now) - state), t + 1

    first = xp.zeros_like(start[0, :1], dtype=xp.int32)
    return lib.repeat(step, (start, first), steps, together=10)[0]
