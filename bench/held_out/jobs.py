"""The held-out jobs: their inputs, and the peers' versions."""

import math
from typing import Any

import numpy as np
from libraries import Library, State
from workload import Case, Maker, job


def make_shallow_water(make: Maker) -> Case:
    rows, columns = shape = make.shape(2311, 2897)
    swell = np.sin(0.05 * np.arange(rows))[:, None] * np.cos(0.03 * np.arange(columns))
    depth = (make.uniform(shape, 0.9, 1.1) + 0.2 * swell).astype("f4")
    return Case({"depth": depth}, {"steps": make.steps(100), "every": make.steps(25)})


@job(make_shallow_water)
def shallow_water(lib: Library, depth: Any, steps: int, every: int) -> Any:
    def advance(q: Any, flux_x: Any, flux_y: Any) -> Any:
        mean = lib.correlate(q, [[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]], "wrap")
        across = lib.correlate(flux_x, [-1, 0, 1], "wrap")
        return mean - 0.04 * (across + lib.correlate(flux_y, [[-1], [0], [1]], "wrap"))

    def step(h: Any, hu: Any, hv: Any) -> State:
        pressure, shear = 4.905 * h * h, hu * hv / h
        return (
            advance(h, hu, hv),
            advance(hu, hu * hu / h + pressure, shear),
            advance(hv, shear, hv * hv / h + pressure),
        )

    def energy(h: Any, hu: Any, hv: Any) -> Any:
        return (4.905 * h * h + 0.5 * (hu * hu + hv * hv) / h).mean()

    start = depth, lib.xp.zeros_like(depth), lib.xp.zeros_like(depth)
    state, energies = lib.watch(step, start, steps, every, energy)
    return state[0], energies


def make_allen_cahn(make: Maker) -> Case:
    shape = make.shape(251, 283, 317)
    inputs = {"start": make.uniform(shape, -1, 1), "mobility": make.uniform(shape, 0.05, 0.12)}
    return Case(inputs, {"steps": make.steps(80)})


@job(make_allen_cahn)
def allen_cahn(lib: Library, start: Any, mobility: Any, steps: int) -> Any:
    def step(u: Any) -> State:
        p, m = lib.pad(u, [(1, 1)] * 3, "nearest"), slice(1, -1)
        around = p[:-2, m, m] + p[2:, m, m] + p[m, :-2, m] + p[m, 2:, m] + p[m, m, :-2]
        return (u + mobility * (around + p[m, m, 2:] - 6 * u + 0.5 * (u - u**3)),)

    return lib.repeat(step, (start,), steps)[0]


def make_burgers(make: Maker) -> Case:
    runs, cells = make.shape(301, 20_011)
    start = make.uniform((runs, cells), -1, 1).astype("f8") + np.sin(0.01 * np.arange(cells)) / 2
    viscosity = np.linspace(0.02, 0.1, runs)[:, None]
    return Case({"start": start, "viscosity": viscosity}, {"steps": make.steps(150)})


@job(make_burgers, 1e-6)
def burgers(lib: Library, start: Any, viscosity: Any, steps: int) -> Any:
    xp = lib.xp

    def step(u: Any) -> State:
        padded = lib.pad(u, [(1, 1)], "nearest")
        left, right = padded[:, :-1], padded[:, 1:]
        flux = xp.maximum(xp.clip(left, 0, None) ** 2, xp.clip(right, None, 0) ** 2) / 2
        flux = flux - viscosity * (right - left)
        return (u - 0.4 * (flux[:, 1:] - flux[:, :-1]),)

    return lib.repeat(step, (start,), steps)[0]


def make_chambolle(make: Maker) -> Case:
    return Case({"image": make.uniform(make.shape(2503, 3331))}, {"steps": make.steps(80)})


@job(make_chambolle)
def chambolle(lib: Library, image: Any, steps: int) -> Any:
    xp = lib.xp

    def step(_: Any, px: Any, py: Any) -> State:
        divergence = px - lib.pad(px[:, :-1], [(1, 0)]) + py - lib.pad(py[:-1], [(1, 0), (0, 0)])
        u = image - divergence
        gx, gy = lib.pad(u[:, 1:] - u[:, :-1], [(0, 1)]), lib.pad(u[1:] - u[:-1], [(0, 1), (0, 0)])
        norm = 1 + 2 * xp.sqrt(gx * gx + gy * gy)
        return u, (px - 0.2 * gx) / norm, (py - 0.2 * gy) / norm

    return lib.repeat(step, (image, xp.zeros_like(image), xp.zeros_like(image)), steps)[0]


def make_horn_schunck(make: Maker) -> Case:
    shape = make.shape(1087, 1931)
    inputs = {"before": make.uniform(shape), "after": make.uniform(shape)}
    return Case(inputs, {"steps": make.steps(300)})


@job(make_horn_schunck)
def horn_schunck(lib: Library, before: Any, after: Any, steps: int) -> Any:
    xp = lib.xp
    ring = [[1 / 12, 1 / 6, 1 / 12], [1 / 6, 0, 1 / 6], [1 / 12, 1 / 6, 1 / 12]]

    def slopes(before: Any, after: Any) -> State:
        ix = lib.correlate(before + after, [-0.25, 0, 0.25], "nearest")
        iy = lib.correlate(before + after, [[-0.25], [0], [0.25]], "nearest")
        return ix, iy, after - before

    ix, iy, it = lib.compile(slopes)(before, after)

    def step(u: Any, v: Any) -> State:
        u, v = lib.correlate(u, ring, "nearest"), lib.correlate(v, ring, "nearest")
        misfit = (ix * u + iy * v + it) / (0.25 + ix * ix + iy * iy)
        return u - ix * misfit, v - iy * misfit

    return xp.stack(lib.repeat(step, (xp.zeros_like(it), xp.zeros_like(it)), steps))


def make_pendulums(make: Maker) -> Case:
    shape = make.shape(5_000_011)
    inputs = {"start": make.uniform(shape, -1, 1), "force": make.uniform(shape, 0, 0.4)}
    return Case(inputs, {"steps": make.steps(400)})


@job(make_pendulums)
def pendulums(lib: Library, start: Any, force: Any, steps: int) -> Any:
    xp, dt = lib.xp, 0.03125

    def pull(angle: Any, rate: Any, t: Any) -> Any:
        return force * xp.cos(0.7 * t) - 0.3 * rate - xp.sin(angle)

    def step(angle: Any, rate: Any, t: Any) -> State:
        mid_angle, mid_rate = angle + dt / 2 * rate, rate + dt / 2 * pull(angle, rate, t)
        return angle + dt * mid_rate, rate + dt * pull(mid_angle, mid_rate, t + dt / 2), t + dt

    state = start, xp.zeros_like(start), xp.zeros_like(start[0])
    return lib.repeat(step, state, steps, together=4)[0]


def make_edges(make: Maker) -> Case:
    return Case({"frames": make.rng.integers(0, 256, make.shape(7, 2161, 3839), "u1")})


# Rounding decides between equal neighbours.
@job(make_edges, outliers=2e-3)
def edges(lib: Library, frames: Any) -> Any:
    smooth = lib.gaussian(lib.f32(frames), 1, 2, "mirror")
    gx = lib.correlate(smooth, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], "mirror")
    gy = lib.correlate(smooth, [[-1, -2, -1], [0, 0, 0], [1, 2, 1]], "mirror")
    strength = lib.xp.sqrt(gx * gx + gy * gy)
    across = lib.xp.maximum(*lib.shifts(strength, [3], "constant")[::2])
    down = lib.xp.maximum(*lib.shifts(strength, [3, 1], "constant")[::2])
    return (strength >= lib.xp.where(abs(gx) > abs(gy), across, down)) & (strength > 100)


def make_guided(make: Maker) -> Case:
    shape = make.shape(3457, 5183)
    guide = make.uniform(shape)
    return Case({"guide": guide, "image": guide**2 + make.uniform(shape, 0, 0.2)})


@job(make_guided)
def guided(lib: Library, guide: Any, image: Any) -> Any:
    def box(array: Any) -> Any:
        return lib.separable(array, [1 / 7] * 7, 2, "nearest")

    mean_guide, mean_image = box(guide), box(image)
    variance = box(guide * guide) - mean_guide**2
    slope = (box(guide * image) - mean_guide * mean_image) / (variance + 0.01)
    return box(slope) * guide + box(mean_image - slope * mean_guide)


def make_blobs(make: Maker) -> Case:
    return Case({"volume": make.uniform(make.shape(131, 487, 523), -1, 1)})


# Rounding decides between equal neighbours.
@job(make_blobs, 1e-3, outliers=1e-3)
def blobs(lib: Library, volume: Any) -> Any:
    fine, coarse = (lib.gaussian(volume, sigma, 3, "nearest", 3) for sigma in (1, 1.6))
    band = fine - coarse
    return lib.xp.where(band >= lib.extreme(band, lib.xp.maximum, 3, 3, "nearest"), band, 0)


def make_chamfer(make: Maker) -> Case:
    scanned, modelled = make.shape(17_003, 23_011)
    return Case({"scan": make.normal((scanned, 3)), "model": make.normal((modelled, 3))})


@job(make_chamfer)
def chamfer(lib: Library, scan: Any, model: Any) -> Any:
    squares = sum((scan[:, k, None] - model[:, k]) ** 2 for k in range(3))
    there, back = (lib.xp.sqrt(lib.xp.amin(squares, axis)) for axis in (1, 0))
    return lib.xp.stack([there.mean() + back.mean(), lib.xp.maximum(there.max(), back.max())])


def make_sinkhorn(make: Maker) -> Case:
    return Case({"cost": make.uniform(make.shape(5003, 7001))}, {"steps": make.steps(25)})


@job(make_sinkhorn)
def sinkhorn(lib: Library, cost: Any, steps: int) -> Any:
    gibbs = lib.compile(lambda cost: lib.xp.exp(-cost / 0.05))(cost)

    def step(_: Any, v: Any) -> State:
        u = 1 / (gibbs * v).mean(1)[:, None]
        return u, 1 / (gibbs * u).mean(0)

    u, v = lib.repeat(step, (lib.xp.ones_like(cost[:, :1]), lib.xp.ones_like(cost[0])), steps)
    return lib.compile(lambda u, gibbs, v: u * gibbs * v)(u, gibbs, v)


def make_register(make: Maker) -> Case:
    count, rows, columns = make.shape(37, 600, 840)
    reference = make.uniform((rows, columns), -1, 1)
    moved = [np.roll(reference, (k, -2 * k), (0, 1)) for k in range(count)]
    frames = np.stack(moved) + make.uniform((count, rows, columns), -0.5, 0.5)
    return Case({"frames": frames, "reference": reference})


@job(make_register, 0)
def register(lib: Library, frames: Any, reference: Any) -> Any:
    fft = lib.xp.fft
    cross = fft.rfft2(frames) * fft.rfft2(reference).conj()
    match = fft.irfft2(cross / (abs(cross) + 1e-6), reference.shape)
    return match.reshape(len(frames), math.prod(reference.shape)).argmax(1)
