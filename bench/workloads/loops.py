"""Loops: stencils in one to three axes, iterations of single elements, and a spectral method."""

import math
from typing import Any

import numpy as np
from libraries import Library, State
from workload import Case, Maker, job


def make_jacobi1d(make: Maker) -> Case:
    return Case({"rod": make.uniform(make.shape(12_000_017))}, {"steps": make.steps(150)})


@job(make_jacobi1d)
def jacobi1d(lib: Library, rod: Any, steps: int) -> Any:
    def step(a: Any) -> State:
        return (lib.xp.concatenate([a[:1], 0.33333 * (a[:-2] + a[1:-1] + a[2:]), a[-1:]]),)

    return lib.repeat(step, (rod,), steps)[0]


def make_fdtd2d(make: Maker) -> Case:
    shape, steps = make.shape(2803, 3301), make.steps(100)
    fields = {name: make.uniform(shape, -1, 1) for name in ("ex0", "ey0", "hz0")}
    return Case({**fields, "drive": np.sin(0.3 * np.arange(steps, dtype="f4"))}, {"steps": steps})


@job(make_fdtd2d)
def fdtd2d(lib: Library, ex0: Any, ey0: Any, hz0: Any, drive: Any, steps: int) -> Any:
    xp = lib.xp

    def step(ex: Any, ey: Any, hz: Any, t: Any) -> State:
        top = xp.broadcast_to(drive[t], (1, ey.shape[1]))
        ey = xp.concatenate([top, ey[1:] - 0.5 * (hz[1:] - hz[:-1])])
        ex = ex - 0.5 * lib.pad(hz[:, 1:] - hz[:, :-1], [(1, 0)])
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz - 0.7 * lib.pad(curl, [(0, 1), (0, 1)]), t + 1

    return lib.repeat(step, (ex0, ey0, hz0, xp.zeros_like(drive[:1], dtype=xp.int32)), steps)[2]


def make_gray_scott(make: Maker) -> Case:
    rows, columns = shape = make.shape(1801, 2203)
    seeds = (np.arange(rows)[:, None] % 37 < 9) & (np.arange(columns) % 41 < 9)
    inputs = {"u0": make.uniform(shape, 0.9, 1), "v0": seeds * make.uniform(shape, 0.3, 0.6)}
    return Case(inputs, {"steps": make.steps(300)})


@job(make_gray_scott, 1e-3)
def gray_scott(lib: Library, u0: Any, v0: Any, steps: int) -> Any:
    laplace = [[0.05, 0.2, 0.05], [0.2, -1, 0.2], [0.05, 0.2, 0.05]]

    def step(u: Any, v: Any) -> State:
        reaction = u * v * v
        return (
            u + lib.correlate(u, laplace, "wrap") - reaction + 0.04 * (1 - u),
            v + 0.5 * lib.correlate(v, laplace, "wrap") + reaction - (0.04 + 0.058) * v,
        )

    return lib.repeat(step, (u0, v0), steps)[1]


def make_poisson(make: Maker) -> Case:
    return Case({"charge": make.normal(make.shape(3001, 3503))}, {"steps": 1000})


@job(make_poisson, 1e-3)
def poisson(lib: Library, charge: Any, steps: int) -> Any:
    def step(u: Any) -> State:
        around = lib.correlate(u, [[0, 1, 0], [1, 0, 1], [0, 1, 0]], "constant")
        better = (around + charge) / 4.1
        return better, abs(better - u).max() < 2e-3

    return lib.until(step, (lib.xp.zeros_like(charge),), steps)[0]


def make_acoustic3d(make: Maker) -> Case:
    shape = make.shape(221, 263, 301)
    inputs = {
        "start": make.uniform(shape, -0.1, 0.1),
        "courant": make.uniform(shape, 0.2, 0.4),
        "emitters": (make.uniform(shape) < 1e-3).astype("f4"),
    }
    return Case(inputs, {"steps": make.steps(60)})


@job(make_acoustic3d)
def acoustic3d(lib: Library, start: Any, courant: Any, emitters: Any, steps: int) -> Any:
    taps = [-1 / 560, 8 / 315, -1 / 5, 8 / 5, -205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]
    along_axes: list[list[Any]] = [taps, [[tap] for tap in taps], [[[tap]] for tap in taps]]

    def step(now: Any, old: Any, t: Any) -> State:
        bend = sum(lib.correlate(now, weights, "constant") for weights in along_axes)
        phase = (0.15 * (t - 15)) ** 2
        ricker = (1 - 2 * phase) * lib.xp.exp(-phase)
        return 2 * now - old + courant**2 * (bend + ricker * emitters), now, t + 1

    return lib.repeat(step, (start, start, lib.xp.zeros_like(start[0, 0, 0])), steps)[0]


def make_hotspot(make: Maker) -> Case:
    shape = make.shape(3203, 4099)
    inputs = {"start": make.uniform(shape, 40, 90), "power": make.uniform(shape, 0, 2)}
    return Case(inputs, {"steps": make.steps(200), "every": make.steps(40)})


@job(make_hotspot)
def hotspot(lib: Library, start: Any, power: Any, steps: int, every: int) -> Any:
    def step(t: Any) -> State:
        p = lib.pad(t, [(1, 1), (1, 1)], "nearest")
        down, across = p[:-2, 1:-1] + p[2:, 1:-1] - 2 * t, p[1:-1, :-2] + p[1:-1, 2:] - 2 * t
        return (t + 0.5 * (power + 0.3 * down + 0.4 * across + 0.02 * (25 - t)),)

    (chip,), peaks = lib.watch(step, (start,), steps, every, lambda t: t.max())
    return chip, peaks


def make_perona_malik(make: Maker) -> Case:
    return Case({"image": make.uniform(make.shape(3007, 4013), 0, 0.3)}, {"steps": make.steps(50)})


@job(make_perona_malik)
def perona_malik(lib: Library, image: Any, steps: int) -> Any:
    def step(u: Any) -> State:
        p = lib.pad(u, [(1, 1), (1, 1)], "nearest")
        slopes = [side - u for side in (p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:])]
        return (u + 0.2 * sum(d * lib.xp.exp(-((d / 0.25) ** 2)) for d in slopes),)

    return lib.repeat(step, (image,), steps)[0]


def make_life(make: Maker) -> Case:
    board = (make.uniform(make.shape(4501, 5003)) < 0.3).astype("u1")
    return Case({"board": board}, {"steps": make.steps(100)})


@job(make_life, 0)
def life(lib: Library, board: Any, steps: int) -> Any:
    xp = lib.xp

    def step(cells: Any) -> State:
        around = sum(lib.shifts(cells, [3, 3], "wrap")) - cells
        return (xp.where(around == 3, 1, xp.where(around == 2, cells, 0)),)

    return lib.repeat(step, (board,), steps)[0]


def make_mandelbrot(make: Maker) -> Case:
    rows, columns = make.shape(2001, 3001)
    inputs = {
        "xs": np.linspace(-2.25, 0.75, columns, dtype="f4"),
        "ys": np.linspace(-1.25, 1.25, rows, dtype="f4")[:, None],
    }
    return Case(inputs, {"steps": make.steps(200)})


# Rounding changes the count at the set's border.
@job(make_mandelbrot, outliers=0.01)
def mandelbrot(lib: Library, xs: Any, ys: Any, steps: int) -> Any:
    xp = lib.xp

    # In real numbers, since torch.compile makes no kernels for complex ones.
    def step(x: Any, y: Any, count: Any) -> State:
        inside = x * x + y * y < 4
        x, y = xp.where(inside, x * x - y * y + xs, x), xp.where(inside, 2 * x * y + ys, y)
        return x, y, count + inside

    zero = xp.zeros_like(xs + ys)
    state = zero, xp.zeros_like(zero), xp.zeros_like(zero, dtype=xp.int32)
    return lib.repeat(step, state, steps, together=10)[2]


def make_kepler(make: Maker) -> Case:
    shape = make.shape(20_000_003)
    inputs = {"mean": make.uniform(shape, 0, 2 * math.pi), "oval": make.uniform(shape, 0, 0.95)}
    return Case(inputs, {"steps": 50})


@job(make_kepler)
def kepler(lib: Library, mean: Any, oval: Any, steps: int) -> Any:
    xp = lib.xp

    def step(anomaly: Any) -> State:
        move = (anomaly - oval * xp.sin(anomaly) - mean) / (1 - oval * xp.cos(anomaly))
        return anomaly - move, abs(move).max() < 1e-4

    return lib.until(step, (xp.full_like(mean, math.pi),), steps)[0]


def make_split_step(make: Maker) -> Case:
    rows, columns = shape = make.shape(1500, 2016)
    squares = np.fft.fftfreq(rows, 1)[:, None] ** 2 + np.fft.fftfreq(columns, 1) ** 2
    inputs = {
        "start": (make.uniform(shape) + 1j * make.uniform(shape)).astype("c8"),
        "potential": make.uniform(shape),
        "drift": np.exp(-2j * squares).astype("c8"),
    }
    return Case(inputs, {"steps": make.steps(40)})


@job(make_split_step, 1e-3)
def split_step(lib: Library, start: Any, potential: Any, drift: Any, steps: int) -> Any:
    xp = lib.xp

    def step(psi: Any) -> State:
        kicked = psi * xp.exp(-0.05j * (potential + psi.real**2 + psi.imag**2))
        return (xp.fft.ifft2(xp.fft.fft2(kicked) * drift),)

    return abs(lib.repeat(step, (start,), steps)[0]) ** 2
