"""The shipped workflow for cones, fans and laminography, on exact scans of ellipsoids."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import close, millrace, run, shipped, shipped_report, workflow
from PIL import Image
from projectors import circle, ellipsoid_integrals, ellipsoid_volume, inner_error, rays_of
from scans import save_exchange

pytestmark = pytest.mark.optimised
SCALE, CENTRE, DENSITY = np.array([26, 26, 10]), 33.3, 0.02
CONE = dict(source_distance=0.075, detector_distance=0.15, pixel_size=0.0015)  # 150 voxels away


def save(degrees, source=150, sense=1, rows=32, scale=SCALE, **scanner):
    degrees = np.arange(120) * degrees / 120
    vectors = circle(sense * np.radians(degrees), source, **scanner)
    passed = np.exp(-DENSITY * ellipsoid_integrals(scale, vectors, rows, 64, CENTRE))
    flats = np.full((2, rows, 64), 40000, "u2")
    data = (100 + 39900 * passed).round().astype("u2")
    return save_exchange(
        data=data, data_white=flats, data_dark=np.full_like(flats, 100), theta=degrees
    )


def ship(*arguments, **settings):
    return shipped_report("reconstruct-cone", *arguments, **CONE | settings)


def error(scale=SCALE):
    volume = tifffile.imread("slices.tif").reshape(-1, 64, 64) / DENSITY
    return inner_error(volume, ellipsoid_volume(scale, volume.shape))


def test_a_source_inside_the_volume_is_refused():
    near = CONE | dict(source_distance=0.015, detector_distance=0.03)
    said = shipped("reconstruct-cone", scan=save(360), status=2, **near).stderr
    assert "the source is inside the volume" in said and not Path("slices.tif").exists()
    said = shipped("reconstruct-cone", scan="scan.h5", status=2, **CONE | dict(source_distance=0))
    assert "'source_distance' must be finite and above zero" in said.stderr


def test_a_tilt_is_found_in_a_whole_turn(rng):
    """In a wide cone, with an offset detector and in laminography."""
    degrees, units, tilts = np.arange(90) * 4.0 + 7, "", [0, 2, -4, 3]
    scanners = [(90, 0, 30), (90, 0, 33), (200, 0, 19), (None, 0.5, 31)]
    for n, (source, slant, centre) in enumerate(scanners):
        vectors = circle(np.radians(degrees), source, tilt=slant, roll=np.radians(tilts[n]))
        (points, ways), chords = rays_of(vectors, 48, 64, centre), 0
        for radius in rng.uniform(4, 8, 6):
            apart = points - rng.uniform(-1, 1, 3) * [18, 18, 16]
            inside = radius**2 + (apart * ways).sum(-1) ** 2 - (apart**2).sum(-1)
            chords += np.sqrt(np.maximum(inside, 0))
        counts = rng.poisson(3000 * np.exp(-chords / 15)).astype("u2")
        flats = np.full_like(counts[:1], 3000)
        save_exchange(f"{n}.h5", data=counts, data_white=flats, theta=degrees)
        units += f"t{n}: read_scan('{n}.h5', tilt=auto, cone=true).lean\n"
    found = [float(tilt) for tilt in run(units).arrays.values()]
    # That moves the last row by a fifth of a column.
    assert found[0] == 0 and found == pytest.approx(tilts, abs=0.5)


def test_a_short_scan_says_that_it_shows_no_tilt():
    file = workflow(f"y: print(read_scan('{save(215)}', tilt=auto, cone=true).lean)")
    assert "whether its axis leans" in millrace("check", file).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scan", "settings"),
    [
        (dict(degrees=360), {}),
        (dict(degrees=215), {}),
        (dict(degrees=215, sense=-1), dict(reverse="true")),
        (dict(degrees=360, roll=np.radians(4), offset=(2, 0)), dict(tilt=4, middle_row=18)),
        (dict(degrees=360, roll=np.radians(-4)), {}),
        (dict(degrees=215, rows=1), {}),
    ],
    ids=["whole", "short", "reversed", "askew", "tilted", "fan"],
)
def test_scans(scan, settings):
    results = ship(scan=save(**scan), **settings)["results"]
    # `centre` is in the detector's middle row, and CENTRE in the central ray's.
    centre = CENTRE - np.tan(scan.get("roll", 0)) * (0.5 + scan.get("offset", [0])[0])
    assert abs(results["centre"] - centre) < 0.15 and results["voxel"] == pytest.approx(0.0005)
    assert error() < 0.03


@pytest.mark.slow
def test_a_binned_region_in_sixteen_bits():
    settings = dict(bin=2, region="4:28,8:", unit="1/m", dtype="u16")
    results = ship(scan=save(360), **settings)["results"]
    assert abs(results["centre"] - CENTRE) < 0.2 and results["voxel"] == pytest.approx(0.001)
    with tifffile.TiffFile("slices.tif") as file:
        numbers, notes = file.asarray(), file.shaped_metadata[0]
    assert numbers.dtype == "u2" and notes["voxel_size"] == [1000] * 3 and notes["units"] == "1/m"
    found = (notes["offset"] + notes["scale"] * numbers) * 0.0005 / DENSITY
    assert inner_error(found, ellipsoid_volume(SCALE / 2, (16, 32, 32))[:, 4:28, 8:]) < 0.02


@pytest.mark.slow
def test_phase_retrieval_allows_for_the_magnification():
    """Fresnel's scaling: three times magnified, the pixels and the distance count as a third."""
    scan, settings = save(360), dict(centre=CENTRE, tilt=0, stripes=0)
    ship(scan=scan, delta_beta=3e4, energy=1, **settings)
    found = tifffile.imread("slices.tif")
    with h5py.File(scan) as file:
        passed, degrees = (file["exchange/data"][:] - 100.0) / 39900, file["exchange/theta"][:]
    padded = np.pad(passed, [(0, 0), (32, 32), (32, 32)], "edge")
    down, across = (np.fft.fftfreq(extent, 0.0005) for extent in padded.shape[1:])
    damping = 1 + np.pi * 1.23984e-9 * 0.05 * 3e4 * (down[:, None] ** 2 + across**2)
    retrieved = np.fft.ifft2(np.fft.fft2(padded) / damping).real[:, 32:-32, 32:-32]
    assert abs(retrieved - passed).max() > 0.1
    ship(scan=save_exchange(data=np.float32(retrieved), theta=degrees), flats="none", **settings)
    close(found, tifffile.imread("slices.tif"), 0.01)
    lacking = CONE | dict(detector_distance=0, delta_beta=100)
    said = shipped("reconstruct-cone", scan=scan, status=2, **lacking).stderr
    assert "needs `detector_distance`" in said


@pytest.mark.slow
def test_laminography():
    rods, scan = np.array([26, 26, 3000]), dict(source=None, tilt=np.radians(30), rows=48)
    settings = dict(source_distance="parallel", laminography=30, slices=8)
    assert abs(ship(scan=save(360, **scan), **settings)["results"]["centre"] - CENTRE) < 0.15
    ship(scan=save(360, scale=rods, **scan), **settings)
    assert error(rods) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("method", ["sirt", "cgls", "tv"])
def test_iterative_methods(method):
    ship(
        scan=save(360), centre=CENTRE, method=method, passes=dict(sirt=60, cgls=12, tv=150)[method]
    )
    assert error() < 0.02


@pytest.mark.slow
def test_laminography_that_does_not_fit():
    scan = save(360, source=None, tilt=np.radians(30), rows=101)
    settings = dict(scan=scan, source_distance="parallel", laminography=30, slices=97)
    ship(**settings)
    whole, preview = tifffile.imread("slices.tif"), np.array(Image.open("preview.png"))
    assert ship("--memory=1200K", **settings)["peak_device_bytes"] < whole.nbytes
    close(tifffile.imread("slices.tif"), whole, 1e-4)
    close(Image.open("preview.png"), preview, 0.005)


@pytest.mark.slow
def test_slabs():
    scan = save(360, rows=192, source=600, scale=np.array([26, 26, 80]))
    ship(scan=scan, source_distance=0.3, detector_distance=0.6)
    whole = tifffile.imread("slices.tif")
    assert ship("--memory=3M", scan=scan, source_distance=0.3, detector_distance=0.6)["chunks"] > 4
    close(tifffile.imread("slices.tif"), whole, 1e-4)
