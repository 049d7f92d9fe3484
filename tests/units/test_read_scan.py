"""The unit read_scan: finding a scan's parts, its angles and its field, and mending its pixels."""

import h5py
import numpy as np
import pytest
import tifffile
from batches import GPU
from harness import close, millrace, refused, run, workflow
from scans import discs_sinogram, save_exchange

DEGREES = np.arange(60.0) * 3
FLATS, DARKS = np.full((2, 5, 64), 1010, "f4"), np.full((2, 5, 64), 10, "f4")


def passed(degrees=DEGREES, centre=31.2, radius=28):
    return np.exp(-discs_sinogram(np.radians(degrees), 64, centre, radius))[:, None].repeat(5, 1)


CLEAR = passed().astype("f4")
COUNTS = 10 + 1000 * CLEAR


def exchange(path="scan.h5", **changes):
    whole = dict(data=COUNTS, data_white=FLATS, data_dark=DARKS, theta=DEGREES)
    return save_exchange(path, **whole | changes)


def nexus(path, entry, names=("instrument", "detector", "sample"), darks=True, inside=False):
    offset = 0 if darks else 10
    parts = [DARKS if darks else DARKS[:0], FLATS - offset, COUNTS - offset, DARKS]
    with h5py.File(path, "a") as file:
        group = file.create_group(entry)
        group.attrs["NX_class"] = "NXsubentry" if inside else "NXentry"
        detector = group.create_group(f"{names[0]}/{names[1]}")
        detector["data"] = np.concatenate(parts)
        detector["image_key"] = np.repeat([2, 1, 0, 3], [len(part) for part in parts])
        turned = np.r_[[np.nan] * (2 + len(parts[0])), np.radians(DEGREES), 0, 0]
        group.create_dataset(f"{names[2]}/rotation_angle", data=turned).attrs["units"] = ["rad"]
        detector.attrs["NX_class"] = np.bytes_("NXdetector")
        detector.parent.attrs["NX_class"] = "NXinstrument"
        group[names[2]].attrs["NX_class"] = "NXsample"
    return path


def tiff(path, frames):
    tifffile.imwrite(path, np.float32(frames), photometric="minisblack")
    return path


def read(settings, *ports, arguments=(), env=None):
    """Reads several scans in one run, and gives each one's outputs."""
    units = "".join(f"s{n}: {{type: read_scan, {each}}}\n" for n, each in enumerate(settings))
    names = [[f"s{n}.{port}" for port in ports] for n in range(len(settings))]
    out = run(units, *arguments, outputs=[name for some in names for name in some], env=env)
    assert "warning" not in out.stderr
    return [[out[name] for name in some] for some in names]


def test_every_layout_gives_the_same_scan():
    nexus("two.nx", "a")
    settings = [
        f"path: {exchange()}",
        f"path: {exchange('rad.h5', theta=np.radians(DEGREES), units='Radians ')}",
        f"path: {exchange('bare.h5', theta=np.radians(DEGREES))}, angle_unit: radians",
        f"path: {exchange('turns.h5', theta=DEGREES + 3600000, units='°')}",
        f"path: {exchange('still.h5', theta=0 * DEGREES)}, span: 177, endpoint: true",
        f"path: {exchange('light.h5', data=COUNTS - 10, data_white=FLATS - 10, data_dark=None)}",
        f"path: {exchange('done.h5', data=CLEAR)}, flats: none",
        f"path: {nexus('named.nx', 'entry0000', ('beamline', 'pco', 'stone'))}",
        f"path: {nexus('sub.nx', 'entry1/tomo', darks=False, inside=True)}",
        f"path: {nexus('two.nx', 'b')}, entry: b, format: nexus",
        f"path: {tiff('p.tif', COUNTS)}, flats: {tiff('f.tif', FLATS[0])}, "
        f"darks: {tiff('d.tif', DARKS)}",
    ]
    for each, (transmission, angles) in zip(settings, read(settings, "transmission", "angles")):
        close(transmission, CLEAR, 1e-5, each)
        close(angles, np.radians(DEGREES), 1e-6, each)


def test_flats_may_be_numbered_among_the_projections():
    for number in (0, 1, 2, 3, 4, 5, 66, 67, 68):
        tiff(f"flat_{number:04}.tif", FLATS[0] - 10)
    ((transmission,),) = read(
        [f"path: {tiff('p.tif', COUNTS - 10)}, flats: flat_*.tif"], "transmission"
    )
    close(transmission, CLEAR, 1e-5)


def test_whole_turns_and_wide_samples_are_recognised(rng):
    # The degrees, centre and radius; then the size of the slices, and what lies beyond them.
    scans = [
        (DEGREES, 20, 18, 64, 0),
        (DEGREES, 31, 60, 64, 32),
        (2 * DEGREES, 33.4, 28, 64, 0),
        (2 * DEGREES, 10.3, 50, 112, 0),
        (2 * DEGREES, 44.6, 80, 96, 32),
    ]
    settings = []
    for n, (degrees, centre, radius, *_) in enumerate(scans):
        data = np.float32(rng.poisson(20000 * passed(degrees, centre, radius)) / 20000)
        order = rng.permutation(60)
        settings += [
            f"path: {tiff(f'{n}.tif', data)}, flats: none",
            f"path: {exchange(f'{n}.h5', data=data[order], theta=-degrees[order])}, flats: none",
        ]
    for n, (angles, *field) in enumerate(read(settings, "angles", "size", "beyond")):
        close(np.sort(abs(angles)), np.radians(scans[n // 2][0]), 1e-6, settings[n])
        assert field == list(scans[n // 2][3:]), settings[n]


@pytest.mark.parametrize("env", [None, GPU], ids=["cpu", "gpu"])
def test_bad_pixels_are_mended_and_real_features_stay(rng, env):
    slope = np.exp(-np.linspace(1, 2, 64, dtype="f4")) * np.ones((60, 5, 1), "f4")
    data, flats = 10 + 1000 * slope, FLATS.copy()
    for frames in (data, flats):
        frames[..., :3] = rng.normal(10, 0.5, frames[..., :3].shape)
        frames[..., 20:27], frames[:, 3] = 0, 0
    data[:, 1, 40], data[5, 0, 50], data[6, 1, 33:35], data[7, :2, 44:46] = 0, 900, 1100, 65535
    data[8, 1, 10] = np.nan

    real = slope.copy()
    real[0, :, 30] = 1  # a crack
    real[1, range(5), range(20, 25)] = 1.4  # a fringe
    real[2, :2, :30] = 1  # a corner
    real[3, :, 30:34] = 1e-6  # an opaque pin
    counted = real * (real > 1e-6)
    dim = np.float32(1 + rng.poisson(9, real.shape)) / 10
    settings = [
        f"path: {exchange(data=data, data_white=flats)}",
        f"path: {exchange('real.h5', data=counted)}, flats: none",
        f"path: {exchange('dim.h5', data=dim)}, flats: none",
    ]
    (mended,), (kept,), (noisy,) = read(settings, "transmission", env=env)
    assert abs(np.log(mended / slope)).max() < 0.05
    close(mended[9:, :, 3:], slope[9:, :, 3:], 1e-5)
    close(kept, real, 0)
    assert noisy.mean() == pytest.approx(dim.mean(), rel=0.01)


@pytest.mark.slow
def test_chosen_rows_are_those_of_the_whole_scan(rng):
    data = rng.uniform(0.5, 0.7, (6, 70, 64)).astype("f4")
    data[:, 40, 9] = 1.9
    scan = f"path: {exchange(data=data, theta=DEGREES[::10])}, flats: none"
    phase = scan + ", delta_beta: 2, pixel_size: 1e-6, distance: 0.1, energy: 20"
    settings = [
        scan,
        scan + ", rows: 40",
        scan + ", rows: '::-9'",
        phase,
        phase + ", rows: '38:41'",
    ]
    (plain,), (one,), (some,), (retrieved,), (few,) = read(settings, "transmission")
    assert plain.max() < 0.7
    close(one, plain[:, 40:41], 0)
    close(some, plain[:, ::-9], 0)
    close(few, retrieved[:, 38:41], 1e-4)


def test_a_missing_wedge_is_named():
    file = workflow(f"s: {{type: read_scan, path: {exchange(theta=DEGREES * 2 / 3)}}}", ["s"])
    assert "leave out 62 of 180 degrees" in millrace("check", file).stderr


def test_refusals():
    def refuse(words, settings="", path=None, **changes):
        refused(f"s: {{type: read_scan, path: {path or exchange(**changes)}, {settings}}}", words)

    refuse("all alike", theta=0 * DEGREES + 12)
    refuse("along one line", theta=DEGREES % 2 * 180)
    refuse("projection 1 is not a finite", theta=np.where(DEGREES == 3, np.inf, DEGREES))
    refuse("unit is unclear: the file names none", theta=np.radians(DEGREES))
    refuse("unit is unclear: the file says degrees", theta=np.radians(DEGREES), units="deg")
    refuse("unit is unclear: the file says radians", units="rad")
    refuse("unknown units 'mm'", units="mm")
    refuse("60 projections, but the angles", theta=DEGREES[1:])
    refuse("no angles", theta=None)
    refuse("`span` is the degrees", "span: pi")
    refuse("no flat frames", data_white=None)
    refuse("does not fit", data_white=FLATS[:, :1])
    refuse("no brighter", data_white=DARKS)
    refuse("as bright as the flats", data_white=DARKS + 1)
    refuse("most are above 3", "flats: none")
    refuse("after a logarithm", "flats: none", data=-np.log(passed(radius=20)))
    refuse("picks none", "rows: '7:9'")
    refuse("not among the detector's 64 columns", "centre: 64")
    refuse("no NXtomo scan", "format: nexus")
    refuse("[angles, rows, columns]", data=COUNTS[:, 0])
    nexus("two.nx", "a")
    refuse("holds 2 scans", path=nexus("two.nx", "b"))
    square = sum(-np.log(passed(DEGREES + turn)) for turn in range(0, 360, 90)) / 4
    refuse("half a turn or a whole one", "flats: none", tiff("square.tif", np.exp(-square)))
