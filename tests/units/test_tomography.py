"""The tomography units, against SciPy, scikit-image and closed forms."""

import numpy as np
from batches import GPU, Batch, compared, together
from harness import close, refused, run
from projectors import smear
from scans import discs_sinogram
from scipy import signal
from skimage import data, transform


def ram_lak(rows):
    n = rows.shape[-1]
    k = np.arange(1 - n, n)
    kernel = np.where(k == 0, 0.25, -(k % 2) / (np.pi * np.maximum(abs(k), 1)) ** 2)
    return np.apply_along_axis(lambda row: signal.convolve(row, kernel, "same"), -1, rows)


def ramp_filters(rng):
    odd, fine = rng.normal(size=(2, 5, 45)).astype("f4"), rng.normal(size=(20, 50))
    odd[1, 2, 3] = np.nan
    want = ram_lak(np.nan_to_num(odd)).astype("f4")
    want[1, 2] = np.nan
    cases = {"{type: ramp_filter, in: odd}": want, "{type: ramp_filter, in: fine}": ram_lak(fine)}
    return compared(cases, odd=odd, fine=fine)


def rows_too_long_for_one_kernel(rng):
    x = rng.integers(0, 99, (2, 8200), dtype="u1")
    return compared({"{type: ramp_filter, in: x}": ram_lak(x.astype("f8")).astype("f4")}, x=x)


def test_windows_and_backprojection_agree_with_scikit_image(rng):
    degrees, sinogram = np.linspace(0, 180, 20, endpoint=False), rng.normal(size=(20, 50))
    windows = ["none", "shepp-logan", "cosine", "hamming", "hann", "parzen"]
    text = "".join(
        f"f{i}: {{type: ramp_filter, in: x, window: {window}}}\n"
        f"b{i}: {{type: backproject, in: f{i}, angles: radians(degrees), size: 30}}\n"
        for i, window in enumerate(windows)
    )
    out = run(text, x=sinogram, degrees=degrees)
    for i, name in enumerate(["ramp", *windows[1:5]]):
        close(out[f"b{i}"], transform.iradon(sinogram.T, degrees, 30, name, circle=False))
    plain = np.fft.fft(np.fft.ifftshift(ram_lak(np.eye(128)[64]))).real
    parzen = np.fft.ifftshift(signal.windows.parzen(129)[:-1])
    close(out["f5"], np.fft.ifft(np.fft.fft(sinogram, 128) * plain * parzen).real[:, :50], 0.02)


def backprojections(rng):
    # More angles than a GPU group plans at once, in no order, and some on the axes.
    angles = np.concatenate([np.arange(8) * np.pi / 4, rng.uniform(-7, 7, 131)])
    x, centres = rng.normal(size=(7, 139, 37)).astype("f4"), np.array([-90, 3.3, 1e12, np.nan])
    # A NaN or an infinity reaches only the pixels that interpolate it.
    x[5, 20, 7], x[5, 30, 36], x[6] = np.nan, np.inf, x[1]
    units = """
        stack: {type: backproject, in: x, angles: angles, centre: 17.6, size: 67}
        trials: {type: backproject, in: f64(one), angles: angles, centre: centres}
    """

    def verify(stack, trials):
        close(stack, [smear(sinogram, angles, 17.6, 67) for sinogram in x])
        close(stack[6], stack[1], 0)
        close(trials, [smear(x[5], angles, centre, 37) for centre in centres])

    inputs = dict(x=x, one=x[5], angles=angles, centres=centres)
    return Batch(units, inputs, ["stack", "trials"], verify)


def blob():
    v, u = np.indices((41, 48)) - np.array([20, 24])[:, None, None]
    return np.exp(-((u - 5) ** 2 + (v + 3) ** 2) / 32)


def blob_integrals(angles, centre, size):
    peak = 5 * np.cos(angles) + 3 * np.sin(angles) + centre
    return np.sqrt(32 * np.pi) * np.exp(-((np.arange(size) - peak[:, None]) ** 2) / 32)


def projections_of_a_stack():
    angles, heights = np.linspace(-1, 6, 23), np.arange(1, 6)[:, None, None]
    want = (heights * blob_integrals(angles, 24, 48)).astype("f4")
    cases = {"{type: project, in: x, angles: angles}": want}
    return compared(cases, tolerance=0.01, x=(heights * blob()).astype("f4"), angles=angles)


def projections_about_two_centres():
    angles = np.linspace(-1, 6, 23)
    want = np.array([blob_integrals(angles, centre, 70) for centre in (25.5, 30)])
    cases = {"{type: project, in: x, angles: angles, centre: [25.5, 30], size: 70}": want}
    return compared(cases, tolerance=0.01, x=blob(), angles=angles)


def phantom():
    def verify(solid):
        assert np.mean(abs(solid[4] - data.shepp_logan_phantom()) > 0.01) < 0.02
        close(solid[:4], solid[:4:-1], 0)
        assert solid.min() == 0 and 0 < solid[1].sum() < solid[4].sum()

    return Batch("solid: {type: phantom, shape: [9, 400, 400]}", {}, ["solid"], verify)


def test_results(rng):
    together(
        ramp_filters(rng),
        backprojections(rng),
        rows_too_long_for_one_kernel(rng),
        projections_of_a_stack(),
        phantom(),
    )


def test_results_as_on_a_gpu(rng):
    together(ramp_filters(rng), backprojections(rng), projections_about_two_centres(), env=GPU)


def test_find_centre(rng):
    # All have one shape, and so share their kernels.
    half, whole = np.arange(180) * np.pi / 180, np.arange(180) * np.pi / 90
    scans = {
        "half": (half, 70.3, 50),
        "both_ends": (np.linspace(0, np.pi, 180), 58.75, 50),
        "backwards": (1 - half, 61.1, 50),
        "wider_than_the_view": (half, 66.6, 75),
        "whole": (whole, 55.4, 50),
        "shuffled": (rng.permutation(whole), 64.9, 50),
        "axis_near_the_edge": (whole, 25.3, 90),
        "axis_at_the_edge": (whole, 121.6, 110),
    }
    for name, (angles, centre, radius) in scans.items():
        x = discs_sinogram(angles, 128, centre, radius) + 0.1
        x = x + 0.01 * rng.normal(size=(2, *x.shape)) + 0.01 * rng.normal(size=(2, 1, 128))
        x[0, :, 40] = np.nan
        out = run(
            "centre: {type: find_centre, in: x, angles: angles}", x=x.astype("f4"), angles=angles
        )
        assert out["centre"].shape == () and abs(out["centre"] - centre) < 0.25, name


def test_find_centre_says_when_it_cannot_know():
    text = "centre: {type: find_centre, in: x, angles: angles}"
    x = np.ones((2, 180, 128), "f4")
    out = run(text, x=x, angles=np.linspace(0, 3.1, 180))
    assert out["centre"] == 64 and "nothing" in out.stderr
    text += "\nshow: {type: print, in: centre}"
    refused(text, "only 115 degrees", status=1, x=x, angles=np.linspace(0, 2, 180))


def test_paganin_undoes_fresnel_propagation():
    pixel, distance, wavelength, delta_beta = 2e-6, 0.05, 1.239842e-9 / 25, 300
    v, u = np.indices((96, 128)) - np.array([45, 70])[:, None, None]
    absorption = 0.02 * np.exp(-(((u * u + v * v) / 300) ** 2))
    wave = np.exp(-absorption / 2 * (1 + 1j * delta_beta))
    squared = np.fft.fftfreq(96, pixel)[:, None] ** 2 + np.fft.fftfreq(128, pixel) ** 2
    spread = np.exp(-1j * np.pi * wavelength * distance * squared)
    seen = abs(np.fft.ifft2(np.fft.fft2(wave) * spread)) ** 2
    out = run(
        "t: {type: paganin, in: x, pixel_size: 2e-6, distance: 0.05, energy: 25, delta_beta: 300}",
        x=seen[None, 5:90, 10:125].astype("f4"),
    )
    assert abs(-np.log(seen) - absorption).max() > 0.2 * absorption.max()
    close(-np.log(out["t"][0]), absorption[5:90, 10:125], 0.02)


def test_refusals():
    x = np.zeros((2, 3, 8), "f4")
    unit = "y: {type: backproject, in: x, angles: %s}"
    refused(unit % "[0, 1]", "2 angles", "3 rows", x=x)
    refused(unit % "[0, 1, 2], centre: [1, 2, 3]", "do not broadcast", x=x)
    refused(unit % "[0, 1, 2]", "must be real", x=x.astype("c8"))
    refused(unit % "[0]", "[..., angles, columns]", x=x[0, 0])
    refused("y: {type: ramp_filter, in: x}\nx: {type: full, shape: 1e12, value: 1}", "at most")
    refused("y: {type: phantom, shape: [8]}", "two or three axes")
    refused("y: {type: find_centre, in: x, angles: [0, 1, 2]}", "at least 4 angles", x=x)
    paganin = "y: {type: paganin, in: x, pixel_size: 0, distance: 1, energy: 9, delta_beta: 9}"
    refused(paganin, "'pixel_size' must be above zero", x=x)
