"""The shipped tomography workflows, on scans of an object whose slices are known."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import close, shipped_report
from PIL import Image
from scans import discs_sinogram, discs_slice, save_exchange
from scipy import ndimage
from skimage.transform import iradon

# The tests of find_centre have this size too, so they share kernels.
DEGREES, COLUMNS, CENTRE, RADIUS = np.arange(180.0), 128, 65.4, 56
TRUTH = discs_slice(COLUMNS, RADIUS)
INSIDE = np.hypot(*(np.indices(TRUTH.shape) - COLUMNS // 2)) < 58


def ship(name, *arguments, **settings):
    return shipped_report(name, *arguments, **settings)["results"]


def error(image):
    return np.sqrt(np.mean((image - TRUTH)[INSIDE] ** 2)) / TRUTH.max()


@pytest.fixture
def scan(rng):
    """Projections, flat frames and dark frames, of three rows."""
    flats = np.repeat(rng.integers(30000, 40000, (1, 3, COLUMNS), dtype="u2"), 2, 0)
    passed = np.exp(-discs_sinogram(np.radians(DEGREES), COLUMNS, CENTRE, RADIUS))[:, None]
    return (100 + (flats[0] - 100) * passed).round().astype("u2"), flats, np.full_like(flats, 100)


def save(data, flats, darks, degrees=DEGREES):
    return save_exchange(data=data, data_white=flats, data_dark=darks, theta=degrees)


def test_every_format_gives_the_slices(scan):
    results = ship("reconstruct", scan=save(*scan))
    slices = tifffile.imread("slices.tif")
    assert abs(results["centre"] - CENTRE) < 0.25
    assert slices.shape == (3, 128, 128) and error(slices[1]) < 0.06
    assert np.corrcoef(np.ravel(Image.open("preview.png")), slices[1].ravel())[0, 1] > 0.99

    data, flats, darks = scan
    with h5py.File("scan.nxs", "w") as file:
        file["tomo/instrument/detector/data"] = np.concatenate([darks, flats[:1], data, flats[1:]])
        file["tomo/instrument/detector/image_key"] = [2, 2, 1] + [0] * len(data) + [1]
        file["tomo/sample/rotation_angle"] = [0, 0, 0, *DEGREES, 0]
    ship("reconstruct", scan="scan.nxs", format="nexus", entry="/tomo", output="nx.npy")
    close(np.load("nx.npy"), slices)

    for name, frames in zip(("data", "flats", "darks"), scan):
        Path(name).mkdir()
        for number, frame in enumerate(frames):
            tifffile.imwrite(f"{name}/{number}.tif", frame, photometric="minisblack")
    ship(
        "reconstruct",
        scan="data",
        format="tiff",
        flats="flats",
        darks="darks",
        output="t.npy",
    )
    close(np.load("t.npy"), slices, 1e-4)


def test_bad_pixels_leave_no_mark(scan):
    data, flats, darks = scan
    flats[:, 1, 20] = 100
    flats[:, :, :2] = 0
    data[:, 1, 40], data[7, 1, 30] = 0, 65535
    ship("reconstruct", scan=save(*scan))
    slices = tifffile.imread("slices.tif")
    assert np.isfinite(slices).all() and error(slices[1]) < 0.06


def sorted_out(sinogram, size):
    """The sorting method of Vo, Atwood and Drakopoulos."""
    order, clean = np.argsort(sinogram, 0, kind="stable"), np.empty_like(sinogram)
    np.put_along_axis(clean, order, ndimage.median_filter(np.sort(sinogram, 0), (1, size)), 0)
    return clean


def test_the_sorting_method_is_its_authors(rng):
    removal = pytest.importorskip("algotom.prep.removal")
    sinogram = rng.random((30, 40), "f4")
    close(sorted_out(sinogram, 5), removal.remove_stripe_based_sorting(sinogram, 5), 0)


@pytest.mark.slow
def test_rings_are_removed_as_well_as_by_the_reference():
    """The error is what differs from the slice of a scan without stripes."""
    columns, inside = 512, INSIDE.repeat(4, 0).repeat(4, 1)
    clean = discs_sinogram(np.radians(DEGREES), columns, columns // 2, 4 * RADIUS)
    striped = clean + np.bincount([120, 336, 337, 440], [0.05, -0.15, -0.15, 0.1], columns)
    save(np.float32(np.exp(-np.stack([clean, striped], 1))), None, None)

    def by_millrace(stripes):
        settings = dict(flats="none", centre=columns // 2, method="backprojection")
        ship("reconstruct", scan="scan.h5", stripes=stripes, **settings)
        return tifffile.imread("slices.tif")

    misfit = (sorted_out(striped, 5) - clean).T
    reference = iradon(misfit, DEGREES, columns, circle=False)[inside].std()
    truth, ringed = by_millrace(0)
    assert reference < (ringed - truth)[inside].std() / 3
    assert (by_millrace(5)[1] - truth)[inside].std() == pytest.approx(reference, rel=0.01)
    assert (by_millrace("auto")[1] - truth)[inside].std() < reference


@pytest.mark.slow
def test_one_row_in_eight_bits(scan):
    ship("reconstruct", scan=save(*scan), centre=CENTRE, rows=1, dtype="u8", output="y.npy")
    slices = np.load("y.npy")
    assert slices.dtype == "u1" and slices.shape == (1, 128, 128)
    close(slices[0], Image.open("preview.png"))
    assert np.corrcoef(slices[0][INSIDE], TRUTH[INSIDE])[0, 1] > 0.97


def save_offset_scan():
    """A whole turn of a sample that is nearly twice as wide as the detector."""
    passed = np.exp(-discs_sinogram(np.radians(2 * DEGREES), COLUMNS, 110.3, 110))
    save(np.float32(passed[:, None].repeat(12, 1)), None, None, 2 * DEGREES)
    return dict(scan="scan.h5", flats="none")


def offset_error(image):
    truth = discs_slice(224, 110)
    inside = np.hypot(*(np.indices(truth.shape) - 112)) < 108
    return np.sqrt(np.mean((image - truth)[inside] ** 2)) / truth.max()


@pytest.mark.slow
@pytest.mark.optimised
def test_an_offset_axis_in_chunks():
    report = shipped_report("reconstruct", "--memory=6M", rows="1:11", **save_offset_scan())
    slices = tifffile.imread("slices.tif")
    assert abs(report["results"]["centre"] - 110.3) < 0.1 and slices.shape == (10, 224, 224)
    assert report["chunks"] > 2
    assert max(map(offset_error, slices)) < 0.06


@pytest.mark.slow
def test_an_offset_axis_in_the_other_workflows():
    ship("sirt", rows=1, passes=60, **save_offset_scan())
    assert offset_error(tifffile.imread("slices.tif")[0]) < 0.06
    ship("centre-search", count=5, **save_offset_scan())
    assert np.argmin([offset_error(page) for page in tifffile.imread("trials.tif")]) == 2


@pytest.mark.slow
def test_phase_retrieval_smooths_and_keeps_the_level(scan):
    ship("reconstruct", scan=save(*scan), centre=CENTRE, stripes=0, delta_beta=3)
    middle = tifffile.imread("slices.tif")[1]
    assert abs(np.diff(middle)).max() < 0.5 * abs(np.diff(TRUTH)).max()
    assert middle[INSIDE].sum() == pytest.approx(TRUTH.sum(), rel=0.05)


@pytest.mark.slow
def test_centre_search(scan):
    ship("centre-search", scan=save(*scan), row=1, centre=CENTRE + 1, count=5)
    trials = np.loadtxt("trials.csv", delimiter=",", skiprows=1)
    close(trials, np.transpose([np.arange(1, 6), CENTRE + np.arange(-1, 4)]), 1e-6)
    assert np.argmin([error(page) for page in tifffile.imread("trials.tif")]) == 1
    assert Image.open("preview.png").size == (3 * 128, 128)


@pytest.mark.optimised
def test_sirt_beats_filtered_backprojection_at_30_angles():
    results = ship("sirt", size=128, passes=100)
    assert results["sirt_error"] < 0.8 * results["fbp_error"]
    # What ASTRA 2.5's SIRT reaches, with its `linear` projector and a least value of 0.
    assert results["sirt_error"] == pytest.approx(0.06863, rel=0.002)
    assert Image.open("preview.png").size == (256, 128)


@pytest.mark.slow
@pytest.mark.optimised
def test_the_other_iterative_methods_at_30_angles():
    by_cgls = ship("sirt", size=128, method="cgls", passes=20)
    # What SciPy's LSQR reaches on the matrix of ASTRA 2.5's `linear` projector.
    assert by_cgls["sirt_error"] == pytest.approx(0.08807, rel=0.002)
    by_tv, by_sirt = (ship("sirt", size=128, method=method) for method in ("tv", "sirt"))
    assert by_tv["sirt_error"] < 0.2 * by_sirt["sirt_error"]


@pytest.mark.slow
def test_sirt_of_a_scan(scan):
    assert ship("sirt", scan=save(*scan), rows=1, centre=CENTRE, passes=60) == {}
    assert error(tifffile.imread("slices.tif")[0]) < 0.06


@pytest.mark.optimised
def test_demo():
    printed = ship("demo", size=128, angles=150)["error"]
    phantom, found = np.hsplit(np.array(Image.open("demo.png")) / 510, 2)
    assert np.sqrt(np.mean((found - phantom) ** 2)) < printed < 0.08
