"""Sampling at coordinates, and shifting, zooming and rotating, against SciPy."""

import numpy as np
import pytest
from batches import compared, joined, together
from harness import close, refused, run
from scipy import ndimage

# The tests after the first have the other two.
MODES = "reflect mirror wrap grid-wrap grid-constant".split()


def shifts_in_every_mode(rng):
    x, offsets = rng.normal(size=25), np.array([[0.3], [-1.75], [4], [-26.5], [61.2]])
    unit = "{type: shift, in: x, shift: offsets, mode: %s, order: 1}"
    want = {
        unit % mode: np.array([ndimage.shift(x, by, mode=mode, order=1) for by in offsets])
        for mode in MODES
    }
    return compared(want, x=x, offsets=offsets)


def a_shift_for_each_frame(rng):
    x, offsets = rng.integers(0, 999, (3, 12, 17), "u2"), rng.uniform(-3, 3, (3, 2))
    want = np.array([ndimage.shift(*pair, order=0, mode="nearest") for pair in zip(x, offsets)])
    unit = "{type: shift, in: x, shift: offsets, order: 0, mode: nearest}"
    return compared({unit: want}, x=x, offsets=offsets)


def zoom_and_rotate(rng):
    x = rng.normal(size=(2, 13, 20)).astype("f4")
    return compared(
        {
            "{type: zoom, in: x, zoom: [2.5, 1], order: 1}": ndimage.zoom(
                x, (1, 2.5, 1), order=1, mode="nearest"
            ),
            "{type: rotate, in: x, angle: -33, axes: [-2, -1]}": ndimage.rotate(x, -33, (1, 2)),
            "{type: rotate, in: x, angle: 90, order: 0}": np.rot90(x),
        },
        x=x,
    )


def test_results(rng):
    together(shifts_in_every_mode(rng), a_shift_for_each_frame(rng), zoom_and_rotate(rng))


def coordinates(rng):
    x, at = rng.normal(size=(2, 9, 11)).astype("f4"), rng.uniform(-2, 12, (2, 2, 30)).astype("f4")
    unit = "{type: map_coordinates, in: x, coordinates: %s}"
    return compared(
        {
            unit % "at, mode: grid-constant, cval: 5": np.array(
                [ndimage.map_coordinates(it, at, mode="grid-constant", cval=5) for it in x]
            ),
            unit % "at, per_frame: true, order: 1, cval: nan": np.array(
                [ndimage.map_coordinates(x[i], at[:, i], order=1, cval=np.nan) for i in (0, 1)]
            ),
            unit % "[0.25, [[1.5], [7]], [2, -3.5, 9.75]], order: 1, mode: mirror": (
                ndimage.map_coordinates(
                    x,
                    np.broadcast_arrays(0.25, [[1.5], [7]], [2, -3.5, 9.75]),
                    order=1,
                    mode="mirror",
                )
            ),
        },
        x=x,
        at=at,
    )


def affine_maps(rng):
    x, maps = rng.normal(size=(3, 9, 11)), np.eye(2, 3) + rng.normal(0, 0.3, (3, 2, 3))
    whole = np.r_[np.eye(3, 4) + rng.normal(0, 0.2, (3, 4)), [[0, 0, 0, 1]]]
    unit = "{type: affine_transform, in: x, matrix: %s}"
    return compared(
        {
            unit % "maps, order: 1, output_shape: [5, 14]": np.array(
                [ndimage.affine_transform(*pair, 0, (5, 14), order=1) for pair in zip(x, maps)]
            ),
            unit % "whole, order: 0": ndimage.affine_transform(x, whole, order=0),
            unit % "[0.7, 1.1], offset: 0.4, prefilter: false": np.array(
                [
                    ndimage.affine_transform(it, np.diag([0.7, 1.1]), 0.4, prefilter=False)
                    for it in x
                ]
            ),
        },
        x=x,
        maps=maps,
        whole=whole,
    )


def test_sampling_at_coordinates(rng):
    together(coordinates(rng), affine_maps(rng))


def test_sampling_fuses_and_streams(rng):
    text = """
        _row: {type: linspace, start: 0, stop: 63, count: 64}
        _column: {type: reshape, in: _row, shape: [64, 1]}
        _bent:
          type: map_coordinates
          in: x
          coordinates: [_column + 3 * sin(_row / 9), _row * 0.9]
          order: 1
          mode: nearest
        y: 2 * _bent - x
    """
    x = rng.integers(0, 999, (40, 64, 64), "u2")
    row, column = np.indices((64, 64))
    at = [row + 3 * np.sin(column / 9), column * 0.9]
    want = [2 * ndimage.map_coordinates(it, at, "f8", 1, "nearest") - it for it in x]
    out = run(text, "--memory", "400K", x=x)
    close(out["y"], want)
    assert out.report["launches"] == out.report["chunks"] > 1


@pytest.mark.slow
@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("shape", [(1,), (2,), (3,), (25,), (14, 17), (13, 15, 16)])
def test_every_mode_at_every_order(shape, order, rng):
    x = rng.normal(size=shape)
    ties = np.arange(-120, 160) / 2 if len(shape) == 1 else np.arange(-8, 8) / 2
    at = np.array(
        [
            np.r_[rng.uniform(-3 * n - 15, 4 * n + 15, 99), rng.uniform(-1, n, 99), ties]
            for n in shape
        ]
    )
    modes = [*MODES, "constant", "nearest"]
    if order == 3 and min(shape) < 12:
        modes.remove("reflect")  # SciPy's filter is only approximate for so few elements
    unit = "{type: map_coordinates, in: x, coordinates: at, cval: -2, order: %d, mode: %s}"
    cases = {
        unit % (order, mode): ndimage.map_coordinates(x, at, None, order, mode, -2)
        for mode in modes
    }
    together(joined(cases, x=x, at=at))


def test_refusals():
    x = np.zeros((4, 4), "f4")
    refused("y: {type: shift, in: x, shift: [1, 2, 3]}", "does not suit", x=x)
    refused("y: {type: zoom, in: x, zoom: 1e30}", "too large", x=x)
    refused("y: {type: rotate, in: x, angle: 5, axes: [1, -1]}", "twice", x=x)
    refused("y: {type: map_coordinates, in: x, coordinates: x}", "coordinates for 4", x=x)
    refused("y: {type: map_coordinates, in: x, coordinates: [x, [1, 2]]}", "broadcast", x=x)
    refused("y: {type: map_coordinates, in: x, coordinates: [1], per_frame: true}", "frames", x=x)
    refused("y: {type: affine_transform, in: x, matrix: x}", "does not suit", x=x)
    refused("y: {type: affine_transform, in: x, matrix: [1, 1], offset: [1]}", "offset", x=x)
