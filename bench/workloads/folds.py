"""Folds: several over the same data, nested ones, all pairs, and products."""

from typing import Any

from libraries import Library
from workload import Case, Maker, job


def make_softmax(make: Maker) -> Case:
    batch, queries, keys = make.shape(13, 509, 781)
    return Case({"scores": make.uniform((batch, 12, queries, keys), -4, 4)})


@job(make_softmax)
def softmax(lib: Library, scores: Any) -> Any:
    raised = lib.xp.exp(scores - lib.xp.amax(scores, -1)[..., None])
    return raised / raised.sum(-1)[..., None]


def make_moments(make: Maker) -> Case:
    return Case({"volume": make.uniform(make.shape(401, 433, 467), 0.5, 1.5) ** 2})


@job(make_moments)
def moments(lib: Library, volume: Any) -> Any:
    mean = volume.mean()
    second, third, fourth = (((volume - mean) ** power).mean() for power in (2, 3, 4))
    shape = [second**0.5, third / second**1.5, fourth / second**2]
    return lib.xp.stack([volume.min(), volume.max(), mean, *shape])


def make_quantise(make: Maker) -> Case:
    (count,) = make.shape(2_000_003)
    return Case({"points": make.uniform((count, 6)), "centres": make.uniform((100, 6))})


# Rounding decides between two centres that are equally near.
@job(make_quantise, outliers=1e-3)
def quantise(lib: Library, points: Any, centres: Any) -> Any:
    return ((points[:, None] - centres) ** 2).sum(-1).argmin(1)


def make_kernel_regression(make: Maker) -> Case:
    asked, known = make.shape(20_011, 50_021)
    inputs = {name: make.uniform((known,)) for name in ("x", "y", "value")}
    return Case({**inputs, "at_x": make.uniform((asked, 1)), "at_y": make.uniform((asked, 1))})


@job(make_kernel_regression)
def kernel_regression(lib: Library, x: Any, y: Any, value: Any, at_x: Any, at_y: Any) -> Any:
    weight = lib.xp.exp(-((at_x - x) ** 2 + (at_y - y) ** 2) / (2 * 0.05**2))
    return (weight * value).sum(1) / weight.sum(1)


def make_gemver(make: Maker) -> Case:
    side, _ = make.shape(9001, 9001)
    vectors = {name: make.normal((side,)) for name in ("u1", "v1", "u2", "v2", "y", "z")}
    return Case({"a": make.uniform((side, side), -30, 30), **vectors})


@job(make_gemver)
def gemver(lib: Library, a: Any, u1: Any, v1: Any, u2: Any, v2: Any, y: Any, z: Any) -> Any:
    updated = a + u1[:, None] * v1 + u2[:, None] * v2
    return 1.5 * (updated @ (1.2 * (y @ updated) + z))


def make_correlation(make: Maker) -> Case:
    return Case({"table": make.uniform(make.shape(60_013, 701), 2, 5)})


@job(make_correlation)
def correlation(lib: Library, table: Any) -> Any:
    centred = table - table.mean(0)
    scaled = centred / lib.xp.sqrt((centred**2).mean(0))
    return scaled.T @ scaled / len(table)
