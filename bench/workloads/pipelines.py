"""Pipelines of windows and maps, from imaging, weather models and signal processing."""

from typing import Any

import numpy as np
from libraries import Library
from workload import Case, Maker, job


def make_harris(make: Maker) -> Case:
    return Case({"rgb": make.uniform((3, *make.shape(4321, 6007)))})


@job(make_harris)
def harris(lib: Library, rgb: Any) -> Any:
    grey = 0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]
    gx = lib.correlate(grey, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], "nearest") / 12
    gy = lib.correlate(grey, [[-1, -2, -1], [0, 0, 0], [1, 2, 1]], "nearest") / 12
    xx, xy, yy = (sum(lib.shifts(p, [3, 3], "nearest")) for p in (gx * gx, gx * gy, gy * gy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def make_unsharp(make: Maker) -> Case:
    return Case({"photo": make.rng.integers(1, 256, (*make.shape(4003, 6011), 3), "u1")})


@job(make_unsharp)
def unsharp(lib: Library, photo: Any) -> Any:
    rgb = lib.f32(photo) / 255
    grey = 0.299 * rgb[..., 0] + 0.587 * rgb[..., 1] + 0.114 * rgb[..., 2]
    gain = (2 * grey - lib.gaussian(grey, 1.5, 2, "nearest")) / grey
    return lib.xp.clip(rgb * gain[..., None], 0, 1)


def make_hdiff(make: Maker) -> Case:
    rows, columns, levels = make.shape(601, 709, 80)
    field = make.uniform((rows + 4, columns + 4, levels))
    return Case({"field": field, "coefficient": make.uniform((rows, columns, levels), 0, 0.1)})


# The limiter is a jump, which rounding can cross.
@job(make_hdiff, outliers=1e-3)
def hdiff(lib: Library, field: Any, coefficient: Any) -> Any:
    def limited(flux: Any, slope: Any) -> Any:
        return lib.xp.where(flux * slope > 0, 0, flux)

    f = field
    lap = 4 * f[1:-1, 1:-1] - (f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2])
    flx = limited(lap[1:, 1:-1] - lap[:-1, 1:-1], f[2:-1, 2:-2] - f[1:-2, 2:-2])
    fly = limited(lap[1:-1, 1:] - lap[1:-1, :-1], f[2:-2, 2:-1] - f[2:-2, 1:-2])
    return f[2:-2, 2:-2] - coefficient * (flx[1:] - flx[:-1] + fly[:, 1:] - fly[:, :-1])


def make_ssim(make: Maker) -> Case:
    shape = make.shape(9, 1081, 1921)
    clean = make.uniform(shape)
    return Case({"clean": clean, "noisy": clean + make.uniform(shape, -0.3, 0.3)})


@job(make_ssim)
def ssim(lib: Library, clean: Any, noisy: Any) -> Any:
    products = clean, noisy, clean * clean, noisy * noisy, clean * noisy
    x, y, xx, yy, xy = (lib.gaussian(p, 1.5, 2, "mirror", 3.5) for p in products)
    top = (2 * x * y + 1e-4) * (2 * (xy - x * y) + 9e-4)
    return (top / ((x * x + y * y + 1e-4) * (xx - x * x + yy - y * y + 9e-4))).mean((1, 2))


def make_top_hat(make: Maker) -> Case:
    frames, rows, columns = make.shape(11, 1023, 1277)
    return Case({"frames": make.rng.integers(0, 4096, (frames, 2 * rows, 2 * columns), "i2")})


@job(make_top_hat)
def top_hat(lib: Library, frames: Any) -> Any:
    eroded = lib.extreme(frames, lib.xp.minimum, 7, 2, "nearest")
    spots = lib.f32(frames - lib.extreme(eroded, lib.xp.maximum, 7, 2, "nearest"))
    count, rows, columns = spots.shape
    return spots.reshape(count, rows // 2, 2, columns // 2, 2).mean((2, 4))


def make_demodulate(make: Maker) -> Case:
    channels, samples = make.shape(23, 1_000_003)
    taps = np.sinc(np.linspace(-4, 4, 33)) * np.hamming(33)
    inputs = {
        "signal": make.uniform((channels, samples), -1, 1),
        "phase": (0.9 * np.arange(samples) % (2 * np.pi)).astype("f4"),
        "taps": (taps / taps.sum()).astype("f4"),
    }
    return Case(inputs)


@job(make_demodulate)
def demodulate(lib: Library, signal: Any, phase: Any, taps: Any) -> Any:
    def low_pass(mixed: Any) -> Any:
        views = lib.shifts(mixed, [len(taps)], "constant")
        return sum(taps[k] * view[:, ::4] for k, view in enumerate(views))

    return lib.xp.hypot(low_pass(signal * lib.xp.cos(phase)), low_pass(signal * lib.xp.sin(phase)))


def make_welch(make: Maker) -> Case:
    channels, samples = make.shape(19, 2_000_003)
    signal = make.uniform((channels, samples + 1024), -1, 2)
    return Case({"signal": signal, "window": np.hanning(1024).astype("f4")})


@job(make_welch)
def welch(lib: Library, signal: Any, window: Any) -> Any:
    pieces = lib.segments(signal, 1024, 512)
    spectra = lib.xp.fft.rfft((pieces - pieces.mean(-1)[..., None]) * window)
    return (spectra.real**2 + spectra.imag**2).mean(1)


def make_wiener(make: Maker) -> Case:
    _, rows, columns = shape = make.shape(40, 1200, 1000)
    blur = make.uniform((7, 9))
    response = np.fft.fft2(blur / blur.sum(), (rows, columns)).astype("c8")
    return Case({"frames": make.uniform(shape), "response": response})


@job(make_wiener)
def wiener(lib: Library, frames: Any, response: Any) -> Any:
    fft, half = lib.xp.fft, response[:, : frames.shape[2] // 2 + 1]
    gains = half.conj() / (half.real**2 + half.imag**2 + 0.01)
    return fft.irfft2(fft.rfft2(frames) * gains, frames.shape[1:])
