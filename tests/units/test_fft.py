"""The units fft, fftshift and segment, against NumPy."""

import numpy as np
import pytest
from harness import check, close, refused, run


def noise(rng, shape, dtype="c8"):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def test_every_radix_and_route(either_plan, rng):
    # Powers of two, all odd radices, Bluestein's method, and a length that is split.
    arrays = {f"x{n}": noise(rng, (3, n)) for n in (1, 512, 180, 1001, 37, 10000)}
    cases = {f"{{type: fft, in: {name}}}": np.fft.fft(x).astype("c8") for name, x in arrays.items()}
    check(cases, tolerance=1e-6, **arrays)


@pytest.mark.slow
def test_double_inverse_of_a_long_prime(rng):
    x = noise(rng, (2053, 2), "c16")
    check(
        {"{type: fft, in: x, axes: 0, inverse: true}": np.fft.ifft(x, axis=0)}, tolerance=1e-14, x=x
    )


def test_long_columns_on_a_gpu(rng):
    x = noise(rng, (2048, 5))
    want = np.fft.fft(x, axis=0).astype("c8")
    check({"{type: fft, in: x, axes: 0}": want}, env={"MILLRACE_PLAN_AS": "gpu"}, x=x)


def test_axes_types_and_views(either_plan, rng):
    counts, fine = rng.integers(0, 999, (6, 20, 3), dtype="u2"), rng.normal(size=(32, 5))
    check(
        {
            "{type: fft, in: counts, axes: [0, -2]}": np.fft.fftn(counts, axes=(0, 1)).astype("c8"),
            "{type: fft, in: turned, inverse: true}": np.fft.ifft(fine.T),
            "{type: fft, in: empty}": np.zeros((0, 4), "c8"),
        },
        units="turned: {type: transpose, in: fine}",
        counts=counts,
        fine=fine,
        empty=np.zeros((0, 4), "f4"),
    )


def test_a_row_does_not_depend_on_its_neighbours(rng):
    x = noise(rng, (11, 24))
    x[4, 7] = np.nan
    out = run("all: {type: fft, in: x}\none: {type: fft, in: row}", x=x, row=x[5])
    close(out["one"], out["all"][5], 0)
    assert np.isnan(out["all"]).any(1).tolist() == [row == 4 for row in range(11)]


def test_maps_fuse_into_the_transform(rng):
    x = rng.normal(size=(4, 16)).astype("f4")
    out = run("_f: {type: fft, in: x * 2}\npower: abs(_f)", x=x)
    close(out["power"], abs(np.fft.fft(x * 2)))
    assert out.report["launches"] == 1


def test_fftshift():
    x = np.arange(20).reshape(4, 1, 5)
    check(
        {
            "{type: fftshift, in: x}": np.fft.fftshift(x),
            "{type: fftshift, in: x, axes: -1, inverse: true}": np.fft.ifftshift(x, -1),
        },
        x=x,
    )


def test_segment():
    x = np.arange(46).reshape(2, 23)
    windows = np.lib.stride_tricks.sliding_window_view(x, 5, -1)
    check(
        {
            "{type: segment, in: x, size: 5}": windows[:, ::5],
            "{type: segment, in: x, size: 5, step: 2}": windows[:, ::2],
        },
        x=x,
    )


def test_refusals():
    refused("y: {type: segment, in: x, size: 5}", "only 4", x=np.zeros(4))
    refused("y: {type: fft, in: x}", "empty", x=np.zeros((3, 0)))
    refused("y: {type: fft, in: x, axes: [2]}", "axis", x=np.zeros((3, 4)))
