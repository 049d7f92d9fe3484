"""What `reconstruct` does besides its transform: the tilt, flats in time, and the output's form."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from batches import GPU
from harness import ROOT, close, millrace, refused, run, workflow
from scans import balls_scan, balls_volume, discs_sinogram, random_balls, save_exchange
from test_ct_workflows import CENTRE, COLUMNS, DEGREES, INSIDE, RADIUS, TRUTH, ship

SHAPE = (48, 96)


def tilts_of(paths):
    units = "".join(
        f"t{n}: read_scan('{path}', tilt=auto).lean\n" for n, path in enumerate(paths)
    )
    return [float(tilt) for tilt in run(units).arrays.values()]


def save_counts(path, rng, absorption, degrees, photons):
    """With noise, a beam that fades, and columns that the flats do not quite correct."""
    shape = absorption.shape[1:]
    gains = rng.normal(1, 0.005, shape[1]) * np.linspace(1, 0.97, len(degrees))[:, None, None]
    data, flats = rng.poisson(photons * gains * np.exp(-absorption)), rng.poisson(photons, shape)
    return save_exchange(path, data=np.float32(data), data_white=np.float32(flats), theta=degrees)


def test_a_tilt_is_found(rng):
    half, whole = np.arange(60) * 3.0, np.arange(24) * -15.0
    scans = [
        (half, 46.3, 3),
        (half, 51, -1.5),
        (half * 1.1, 44, 6),
        (whole, 49.5, -4),
        (whole, 28, 3),
    ]
    paths = []
    for n, (degrees, centre, tilt) in enumerate(scans):
        absorption = balls_scan(random_balls(rng, 60, 48), degrees, SHAPE, centre, tilt)
        paths.append(save_counts(f"{n}.h5", rng, absorption, degrees, 1e4))
    # That moves the last row by a tenth of a column.
    assert tilts_of(paths) == pytest.approx([tilt for *_, tilt in scans], abs=0.25)


@pytest.mark.parametrize(
    ("rows", "count", "turn", "photons"),
    [(16, 12, 180, 3e3), (48, 12, 360, 40), (48, 1, 180, 300), (48, 1, 360, 300)],
    ids=["few_rows", "noise", "one_ball", "one_ball_all_round"],
)
def test_a_tilt_that_is_hard_to_see(rng, rows, count, turn, photons):
    degrees, tilts, paths = np.arange(60) * turn / 60, [3, -4, 0], []
    for tilt in tilts:
        balls = random_balls(rng, 60, rows, count)
        if count == 1:
            balls[0] = 0.05, *25 * np.cos(rng.uniform(0, 7) + np.array([0, np.pi / 2])), 0, 11
        absorption = balls_scan(balls, degrees, (rows, 96), 47, tilt)
        paths.append(save_counts(f"{tilt}.h5", rng, absorption, degrees, photons))
    assert tilts_of(paths) == pytest.approx(tilts, rel=0.3)


def test_a_tilt_that_cannot_be_seen_gets_a_warning(rng):
    degrees = np.arange(30) * 4.0
    absorption = balls_scan(random_balls(rng, 60, 48), degrees, SHAPE, 47, 3)
    save_counts("short.h5", rng, absorption, degrees, 1e4)
    for tilt, warns in [("auto", True), (0, False)]:
        file = workflow(f"y: print(read_scan('short.h5', tilt={tilt}).lean)")
        assert ("whether its axis leans" in millrace("check", file).stderr) == warns


def test_an_upright_axis_is_left_alone(rng):
    """Even if the sample leans, creeps, is all in one place or is lost in noise."""
    paths = []
    for n in range(16):
        degrees = np.arange(30) * (6.0, 12.0, 180 / 29, 5.0)[n % 4]
        balls = random_balls(rng, rng.choice([40, 90]), 48, (1, 2, 12)[n % 3])
        if n % 5 == 0:
            balls[:, 1] = balls[:, 3] / 4
        moves = np.outer(np.linspace(0, n % 2, 30), [0, 0, 0, 1, 0])
        centre = rng.uniform(43, 53)
        views = [
            balls_scan(balls + move, [at], SHAPE, centre)[0] for at, move in zip(degrees, moves)
        ]
        paths.append(
            save_counts(f"{n}.h5", rng, np.array(views), degrees, rng.choice([30, 1e3, 1e7]))
        )
    assert tilts_of(paths) == [0] * len(paths)


@pytest.mark.parametrize(
    "env", [None, pytest.param(GPU, marks=pytest.mark.slow)], ids=["cpu", "gpu"]
)
def test_projections_are_turned_upright(rng, env):
    degrees, balls = np.arange(8) * 22.5, random_balls(rng, 40, 25)
    tilted, upright = (np.exp(-balls_scan(balls, degrees, SHAPE, 50.3, tilt)) for tilt in (5, 0))
    save_exchange(data=np.float32(tilted), theta=degrees)
    read = "read_scan('scan.h5', flats=none, centre=50.3, tilt=5"
    out = run(f"all: {read})\nsome: {read}, rows='30:20:-3')", env=env)
    assert np.std(out["all"] - upright) < np.std(tilted - upright) / 8
    close(out["some"], out["all"][:, 30:20:-3], 0)


@pytest.mark.slow
@pytest.mark.optimised
def test_a_tilted_scan_is_nearly_as_sharp_as_an_upright_one_even_in_chunks(rng):
    balls, errors = random_balls(rng, 56, 70, 30), {}
    for tilt, setting in [(0, "auto"), (3, 0), (3, "auto")]:
        absorption = balls_scan(balls, DEGREES, (96, COLUMNS), CENTRE, tilt)
        save_exchange(data=np.float32(np.exp(-absorption)), theta=DEGREES)
        results = ship("reconstruct", "--memory=16M", scan="scan.h5", flats="none", tilt=setting)
        errors[tilt, setting] = np.std(
            tifffile.imread("slices.tif") - balls_volume(balls, 96, COLUMNS)
        )
    assert json.loads(Path("report.json").read_text())["chunks"] > 2
    assert results["tilt"] == pytest.approx(3, abs=0.05) and abs(results["centre"] - CENTRE) < 0.2
    # Interpolation softens the edges a little: SciPy's cubic splines give 1.17 times the error.
    assert errors[3, "auto"] < 1.17 * errors[0, "auto"] < errors[3, 0] / 4, errors


def test_flats_are_interpolated_in_time(rng):
    passed = rng.uniform(0.6, 1, (12, 3, 16))
    beams = rng.uniform(800, 1000, (3, 3, 16))
    degrees, times = np.arange(12) * 15.0, np.arange(12)[:, None, None] + 0.5
    straight = passed * (beams[0] + (beams[2] - beams[0]) * times / 12)
    bent = passed * np.where(
        times < 4,
        beams[0] + (beams[1] - beams[0]) * times / 4,
        beams[1] + (beams[2] - beams[1]) * (times - 4) / 8,
    )
    pairs = beams[:, None] + np.reshape([-9, 9], (2, 1, 1))
    with h5py.File("scan.nx", "w") as file:
        parts = [pairs[0], bent[:4], pairs[1], bent[4:], pairs[2]]
        file["entry/instrument/detector/data"] = np.concatenate(parts)
        file["entry/instrument/detector/image_key"] = np.repeat([1, 0, 1, 0, 1], [2, 4, 2, 8, 2])
        file["entry/sample/rotation_angle"] = np.r_[0, 0, degrees[:4], 0, 0, degrees[4:], 0, 0]
    both = np.concatenate(pairs[::2])
    save_exchange("both.h5", data=straight, data_white=both, theta=degrees)
    save_exchange(
        "told.h5", data=straight, data_white=both, theta=degrees, theta_white=[0, 0, 180, 180]
    )
    save_exchange("first.h5", data=straight, data_white=pairs[0], theta=degrees)
    np.save("after.npy", pairs[2])
    out = run("""
        keyed: read_scan('scan.nx')
        halved: read_scan('both.h5', flats_after=half)
        told: read_scan('told.h5')
        apart: read_scan('first.h5', flats_after='after.npy')
        averaged: read_scan('told.h5', flats_after=none)
    """)
    close(out.arrays.pop("averaged"), straight / both.mean(0))
    for name, transmission in out.arrays.items():
        close(transmission, passed, name=name)


def put(file, name, value, units):
    file.create_dataset(name, data=value).attrs["units"] = units


def save_described(rows=3):
    passed = np.exp(-discs_sinogram(np.radians(DEGREES), COLUMNS, CENTRE, RADIUS))[:, None]
    flats = np.full((2, rows, COLUMNS), 30000, "u2")
    save_exchange(
        data=np.uint16(flats[0] * passed), data_white=flats, data_dark=0 * flats, theta=DEGREES
    )
    with h5py.File("scan.h5", "a") as file:
        put(file, "measurement/instrument/detector/actual_pixel_size_x", [2.5], "microns")
        put(file, "measurement/instrument/detector_motor_stack/setup/z", [150], "mm")
        put(file, "measurement/instrument/monochromator/energy", 24000, "eV")
    return "scan.h5"


@pytest.mark.optimised
@pytest.mark.slow
def test_phase_retrieval_takes_the_files_figures():
    with h5py.File(save_described()) as source, h5py.File("scan.nx", "w") as file:
        frames = [source["exchange/data_white"], source["exchange/data"]]
        file["entry/instrument/detector/data"] = np.concatenate(frames)
        file["entry/instrument/detector/image_key"] = np.repeat([1, 0], [2, len(DEGREES)])
        file["entry/sample/rotation_angle"] = np.r_[0, 0, DEGREES]
        put(file, "entry/instrument/detector/x_pixel_size", 2.5e-6, "m")
        put(file, "entry/instrument/detector/distance", 0.15, "m")
        put(file, "entry/instrument/beam/incident_energy", 24.0, "keV")
    out = run("""
        given: paganin(read_scan('scan.h5'), 2.5e-6, 0.15, 24, 50)
        exchange: read_scan('scan.h5', delta_beta=50)
        nexus: read_scan('scan.nx', delta_beta=50)
    """)
    assert "warning" not in out.stderr
    close(out["exchange"], out["given"])
    close(out["nexus"], out["given"])


@pytest.mark.slow
def test_sixteen_bits_of_a_region_in_a_unit():
    ship("reconstruct", scan=save_described())
    plain = tifffile.imread("slices.tif")[:, 20:90, 40:]
    ship("reconstruct", scan="scan.h5", region="20:90,40:", unit="1/cm", dtype="u16", output="y.h5")
    with h5py.File("y.h5") as file:
        (stored,) = file.values()
        notes, numbers = dict(stored.attrs), stored[...]
    assert numbers.dtype == "u2" and (numbers.min(), numbers.max()) == (0, 65535)
    close(notes["offset"] + notes["scale"] * numbers, plain / 2.5e-4, 2e-5)
    assert notes["units"] == "1/cm" and list(notes["voxel_size"]) == [2.5] * 3
    assert list(notes["voxel_unit"]) == ["um"] * 3 or notes["voxel_unit"] == "um"


@pytest.mark.slow
@pytest.mark.optimised
def test_binning_keeps_the_detectors_numbers():
    settings = dict(scan=save_described(9), bin=2, rows="2:8", unit="1/mm", method="fourier")
    results = ship("reconstruct", **settings)
    assert abs(results["centre"] - CENTRE) < 0.4 and results["fourier"]
    with tifffile.TiffFile("slices.tif") as file:
        slices, notes = file.asarray(), file.shaped_metadata[0]
    assert slices.shape == (3, 64, 64) and notes["voxel_size"] == [5] * 3
    assert slices[1][INSIDE[::2, ::2]].mean() == pytest.approx(
        TRUTH[INSIDE].mean() / 2.5e-3, rel=0.01
    )
    ship("reconstruct", centre=results["centre"], dtype="u16", range="[-1, 9]", **settings)
    close(tifffile.imread("slices.tif") / 6553.5 - 1, slices.clip(-1, 9), 1e-4)


def test_refusals():
    save_exchange(
        data=np.ones((8, 3, 16)), data_white=np.ones((3, 3, 16)), theta=np.arange(8) * 22.5
    )
    np.save("after.npy", np.ones((3, 16)))
    for setting, cause in {
        "tilt=45": "degrees from -20 to 20",
        "tilt=yes": "auto, or degrees",
        "bin=4": "larger than the projections",
        "flats_after=half": "odd number",
        "flats=none, flats_after='after.npy'": "from before the scan too",
    }.items():
        refused(f"y: read_scan('scan.h5', {setting})", cause)
    said = millrace(
        "check", ROOT / "workflows/reconstruct.yaml", "--set=scan=scan.h5", "--set=output=y.npy"
    )
    assert "warning" not in said.stderr
    with pytest.raises(AssertionError, match="no pixel size"):
        ship("reconstruct", scan="scan.h5", unit="1/cm")


@pytest.mark.slow
def test_flats_bins_and_a_tilt_in_chunks(rng):
    keys = np.repeat([1, 0, 1, 0, 1], [2, 20, 1, 20, 2])
    with h5py.File("scan.nx", "w") as file:
        frames = rng.uniform(600, 700, (45, 301, 64)) + 300 * keys[:, None, None]
        file["entry/instrument/detector/data"] = np.float32(frames)
        file["entry/instrument/detector/image_key"] = keys
        file["entry/sample/rotation_angle"] = np.arange(45) * 4.0
    units = "y: sort(read_scan('scan.nx', centre=30, tilt=4, bin=2), axis=0)"  # so rows are cut
    cut = run(units, "--memory=2M")
    assert cut.report["chunks"] > 2 and cut["y"].shape == (40, 150, 32)
    close(cut["y"], run(units)["y"])
