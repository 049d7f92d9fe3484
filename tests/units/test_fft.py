"""The units fft, rfft, irfft, fftshift and segment, against NumPy."""

import json

import numpy as np
import pytest
from batches import GPU, Batch, compared, joined, together
from harness import check, close, millrace, refused, workflow


def noise(rng, shape, dtype="c8"):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def every_radix(rng):
    # This is split into 585 = 13 * 9 * 5 and 616 = 8 * 11 * 7.
    x = noise(rng, (2, 585 * 616))
    return compared({"{type: fft, in: x}": np.fft.fft(x).astype("c8")}, tolerance=1e-6, x=x)


def a_prime_length(rng):
    # Bluestein's method pads this to 256.
    x = noise(rng, (11, 127))
    x[4, 7], x[10] = np.nan, x[5]

    def rows_do_not_depend_on_each_other(y):
        assert np.isnan(y[4]).all()
        close(np.delete(y, 4, 0), np.fft.fft(np.delete(x, 4, 0)), 1e-6)
        close(y[10], y[5], 0)

    return Batch("y: {type: fft, in: x}", dict(x=x), ["y"], rows_do_not_depend_on_each_other)


def double_inverse_of_a_long_prime(rng):
    x = noise(rng, (2053, 2), "c16")
    return compared(
        {"{type: fft, in: x, axes: 0, inverse: true}": np.fft.ifft(x, axis=0)}, tolerance=1e-14, x=x
    )


def long_columns(rng):
    """Their real and imaginary parts take turns in shared memory."""
    x = noise(rng, (2048, 5))
    return compared({"{type: fft, in: x, axes: 0}": np.fft.fft(x, axis=0).astype("c8")}, x=x)


def axes_types_and_views(rng):
    x = rng.normal(size=(20, 1, 5))
    return compared(
        {
            "{type: fft, in: turned, axes: [1, -1], inverse: true}": np.fft.ifft2(x.T),
            "{type: fft, in: empty}": np.zeros((0, 4), "c8"),
        },
        units="turned: {type: transpose, in: x}",
        x=x,
        empty=np.zeros((0, 4), "u2"),
    )


def real_lines(rng):
    """Rows with a prime radix and a ragged end, columns, and an odd length."""
    x = rng.normal(size=(9, 68)).astype("f4")
    z = noise(rng, (6, 11))
    return compared(
        {
            "rfft(x)": np.fft.rfft(x).astype("c8"),
            "ifft(x, 12, 0)": np.fft.ifft(x, 12, 0).astype("c8"),
            "irfftn(z, axes=(1, 0), norm=ortho)": np.fft.irfftn(z, None, (1, 0), "ortho").astype(
                "f4"
            ),
            "irfft(z, 25)": np.fft.irfft(z, 25).astype("f4"),
        },
        tolerance=1e-6,
        x=x,
        z=z,
    )


def long_real_lines(rng):
    x = rng.normal(size=(2, 30000)).astype("f4")
    gains = noise(rng, 15001)
    want = np.fft.irfft(np.fft.rfft(x) * gains).astype("f4")
    return compared({"irfft(rfft(x) * gains)": want}, tolerance=2e-6, x=x, gains=gains)


def fftshift_and_segment():
    x = np.arange(92).reshape(4, 1, 23)
    windows = np.lib.stride_tricks.sliding_window_view(x, 5, -1)
    return joined(
        {
            "{type: fftshift, in: x}": np.fft.fftshift(x),
            "{type: fftshift, in: x, axes: -1, inverse: true}": np.fft.ifftshift(x, -1),
            "{type: segment, in: x, size: 5}": windows[:, :, ::5],
            "{type: segment, in: x, size: 5, step: 2}": windows[:, :, ::2],
        },
        x=x,
    )


@pytest.mark.optimised
def test_results(rng):
    together(
        every_radix(rng),
        a_prime_length(rng),
        axes_types_and_views(rng),
        double_inverse_of_a_long_prime(rng),
        real_lines(rng),
        fftshift_and_segment(),
    )


@pytest.mark.optimised
def test_results_as_on_a_gpu(rng):
    together(
        every_radix(rng),
        a_prime_length(rng),
        axes_types_and_views(rng),
        long_columns(rng),
        real_lines(rng),
        env=GPU,
    )


@pytest.mark.slow
def test_real_lines_that_fit_no_kernel(rng):
    together(long_real_lines(rng), env=GPU)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [2, 6, 31, 62, 113, 254, 1000, 4096, 10000, 20002])
def test_every_kind_of_transform(length, dtype, either_plan, rng):
    x = rng.normal(size=(length, 5)).astype(dtype)
    z = np.fft.fft(x, axis=0).astype(np.result_type(x, "c8")) + 1j
    cases = {
        "fft(x, axis=0)": np.fft.fft(x, axis=0).astype(z.dtype),
        "rfft(x.T)": np.fft.rfft(x.T).astype(z.dtype),
        f"irfft(z, {length}, 0)": np.fft.irfft(z, length, 0).astype(dtype),
        "ifft(fft(z.T) * x.T)": np.fft.ifft(np.fft.fft(z.T) * x.T).astype(z.dtype),
    }
    together(compared(cases, tolerance=20 * np.finfo(dtype).eps, x=x, z=z))


def test_shapes_follow_numpy():
    x = np.zeros((3, 4, 6))
    calls = [
        "fftn(x)",
        "rfftn(x)",
        "irfftn(x)",
        "rfftn(x, (2, 9))",
        "ifftn(x, axes=(0,), s=(5,))",
        "rfft2(x)",
        "irfft2(x, (5, 7), (1, 0))",
        "fft2(x, s=(1, 2))",
        "rfft(x, 5, 1)",
    ]
    file = workflow("\n".join(f"y{n}: {call}" for n, call in enumerate(calls)), x=x)
    listed = {
        unit["unit"]: unit["outputs"]
        for unit in json.loads(millrace("check", file, "--json").stdout)
    }
    for n, call in enumerate(calls):
        assert tuple(listed[f"y{n}"][0]["shape"]) == eval(call, vars(np.fft), dict(x=x)).shape, call


def test_long_rows_and_their_maps_take_one_kernel():
    file = workflow("y: {type: fft, in: x * 2}", ["abs(y)"], x=np.zeros((4, 8192), "f4"))
    (stage,) = json.loads(millrace("plan", file, "--json", env=GPU).stdout)["stages"]
    assert [step["name"] for step in stage["steps"] if step["kind"] == "kernel"] == ["fft"]


def test_refusals():
    refused("y: {type: segment, in: x, size: 5}", "only 4", x=np.zeros(4))
    refused("y: {type: fft, in: x}", "empty", x=np.zeros((3, 0)))
    refused("y: {type: fft, in: x, axes: [2]}", "axis", x=np.zeros((3, 4)))
    refused("y: rfft(x)", "must be real", x=np.zeros(4, "c8"))
    refused("y: irfft(x)", "one frequency", x=np.zeros(1, "c8"))
    refused("y: rfft2(x, s=4)", "1 lengths for 2 axes", x=np.zeros((3, 4)))
    refused("y: rfftn(x)", "an axis", x=np.zeros(()))


def test_frequencies():
    cases = {f"fftfreq({n}, f64(0.1))": np.fft.fftfreq(n, 0.1) for n in (1, 6, 7)}
    cases["rfftfreq(7)"] = np.fft.rfftfreq(7).astype("f4")
    check(cases)
