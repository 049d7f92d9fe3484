"""Projection and reconstruction in any geometry, against exact chords of ellipsoids and NumPy."""

import numpy as np
import pytest
from harness import close, millrace, refused, run, workflow
from projectors import circle, ellipsoid_integrals, ellipsoid_volume, inner_error, joseph, joseph_3d
from scipy import ndimage
from scipy.spatial.transform import Rotation

slow = pytest.mark.slow


def turn(count, degrees=360):
    return np.radians(np.arange(count) * degrees / count)


def any_views(rng, count):
    """Near, far and parallel beams from all sides, on skew detectors with any size of pixel."""
    vectors = np.concatenate(
        [circle([0], [25, 60, 1e7, None][i % 4], rng.uniform(0, 20)) for i in range(count)]
    )
    vectors[:, 3:6] += rng.normal(size=(count, 3))
    vectors[:, 6:12] += 0.15 * rng.normal(size=(count, 6))
    vectors[:, 6:12] *= np.exp(rng.uniform(-1, 1, (count, 1)))
    for row, rotation in zip(vectors, Rotation.random(count, random_state=rng)):
        row[:12] = rotation.apply(row[:12].reshape(4, 3)).ravel()
    return vectors


PAIR = """
    sums: project(x, vectors, 9.3, 19, 12)
    spread: project_adjoint(y, vectors, 9.3, (11, 18), 7)
"""


@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=slow)])
def test_the_pair_is_matched_in_any_geometry(rng, either_plan, dtype):
    # In the last views, some rays follow two axes equally well.
    ties = circle(np.arange(4) * np.pi / 4, 25, 10, 1.5, offset=(0, -0.3))
    vectors = np.concatenate([any_views(rng, 40), ties])
    x, y = rng.normal(size=(7, 11, 18)).astype(dtype), rng.normal(size=(44, 12, 19)).astype(dtype)
    out = run(PAIR, x=x, y=y, vectors=vectors)
    tolerance = 2e-5 if dtype == "f4" else 1e-8
    close(out["sums"][:40], joseph_3d(x, vectors[:40], 12, 19, 9.3), tolerance)
    forwards, backwards = out["sums"] * y.astype("f8"), out["spread"] * x.astype("f8")
    assert abs(forwards.sum() - backwards.sum()) < tolerance * np.linalg.norm(forwards)


@slow
@pytest.mark.optimised
def test_the_adjoint_of_scanners_with_tall_volumes(rng, either_plan):
    """Upright, rolled and tilted detectors each have a way of their own. A NaN stays on its ray."""
    scanners = [
        dict(source=source, pixel=pixel, tilt=tilt, roll=roll)
        for source in (None, 45, 200)
        for pixel in (0.45, 1, 2.2)
        for tilt, roll in [(0, 0), (0, 0.2), (0.5, 0), (-0.8, 1)]
    ]
    angles = [np.pi / 4, 0, rng.uniform(0, 7)]
    vectors = np.concatenate([circle(angles, **each) for each in scanners])
    x, y = rng.normal(size=(45, 13, 35)), rng.normal(size=(len(vectors), 50, 30))
    text = """
        sums: project(x, vectors, 14.3, 30, 50)
        spread: project_adjoint(y, vectors, 14.3, (13, 35), 45)
    """
    out = run(text, x=np.float32(x), y=np.float32(y), vectors=vectors)
    forwards = out["sums"] * y
    assert abs(forwards.sum() - np.sum(out["spread"] * x)) < 2e-5 * np.linalg.norm(forwards)
    y[:], y[[11, 38], 20, 12] = 0, 1
    ones = run(text, x=np.float32(x), y=np.float32(y), vectors=vectors)["spread"]
    y[y == 1] = np.nan
    spoilt = run(text, x=np.float32(x), y=np.float32(y), vectors=vectors)["spread"]
    assert ones.any() and (np.isnan(spoilt) == (ones > 0)).all()


@slow
@pytest.mark.optimised
def test_plain_angles_are_a_case_of_vectors(rng, either_plan):
    x, y = rng.normal(size=(3, 37, 70)).astype("f4"), rng.normal(size=(3, 20, 50)).astype("f4")
    angles = np.concatenate([np.arange(4) * np.pi / 4, rng.uniform(-7, 7, 16)])
    text = """
        sums: project(x, angles, 22.6, 50)
        spread: project_adjoint(y, angles, 22.6, (37, 70))
        sums_3d: swapaxes(project(x, orbit(angles), 22.6, 50), 0, 1)
        spread_3d: project_adjoint(swapaxes(y, 0, 1), orbit(angles), 22.6, (37, 70))
    """
    out = run(text, x=x, y=y, angles=angles)
    close(out["sums"], [joseph(each, angles, 22.6, 50) for each in x])
    close(out["sums_3d"], out["sums"])
    close(out["spread_3d"], out["spread"])
    close(np.sum(out["sums"] * y, dtype="f8"), np.sum(out["spread"] * x, dtype="f8"), 1e-4)


@slow
@pytest.mark.optimised
def test_projections_of_ellipsoids_and_their_gradient():
    scanners = [dict(source=70, detector=30, pixel=1.4), dict(tilt=0.9), dict(source=90, tilt=-0.5)]
    vectors = np.concatenate([circle(turn(7), **each) for each in scanners])
    x, want = ellipsoid_volume(20, (44, 44, 44)), ellipsoid_integrals(20, vectors, 48, 50)
    text = """
        sums: project(x, vectors, size=50, rows=48)
        slope: grad(sum(sums ** 2) / 2, x)
        again: grad(sum(project_adjoint(sums, vectors, size=44, slices=44) * x), sums)
    """
    out = run(text, x=x, vectors=vectors)
    assert np.linalg.norm(out["sums"] - want) < 0.025 * np.linalg.norm(want)
    close(out["sums"].sum((1, 2)), want.sum((1, 2)), 0.003)
    close(np.sum(out["slope"] * x), np.sum(out["sums"] ** 2))
    close(out["again"], out["sums"])


def test_orbit():
    text = """
        cone: orbit([0.3, 2], 50, 25, 0.3, tilt=0.4, roll=0.1, offset=(2, -3), reverse=true)
        parallel: orbit([0.3, 2], pixel_size=3, voxel_size=2)
    """
    out = run(text)
    close(out["cone"], circle([-0.3, -2], 250, 125, 1.5, 0.4, 0.1, (2, -3)))
    close(out["parallel"], circle([0.3, 2], pixel=1.5))


# The degrees, the axis's column, and the scanner. All have one shape, and so share their kernels.
SCANS = {
    "whole": (360, 24.3, dict(source=200, detector=100, pixel=1.5)),
    "near": (360, 23, dict(source=70, offset=(1.5, 0))),
    "short": (215, 24, dict(source=100)),
    "short_backwards": (-250, 24, dict(source=100)),
    "offset": (360, 38.5, dict(source=100)),
    "rolled": (360, 24, dict(source=150, roll=0.1)),
    "fine_voxels": (360, 24, dict(source=150, pixel=1.6)),
    "coarse_voxels": (360, 24, dict(source=150, pixel=0.4)),
    "half_a_parallel_turn": (180, 24, {}),
}


@pytest.mark.optimised
def test_fdk_of_ellipsoids(rng, either_plan):
    for name, (degrees, centre, scanner) in SCANS.items():
        scale = np.array([19, 19, 8]) * min(scanner.get("pixel", 1), 1)
        vectors = rng.permutation(circle(turn(90, degrees), **scanner))
        frames = ellipsoid_integrals(scale, vectors, 24, 48, centre).astype("f4")
        out = run(
            "x: fdk(frames, vectors, centre, 44, 20)",
            frames=frames,
            vectors=vectors,
            centre=np.float32(centre),
        )
        truth = ellipsoid_volume(scale, (20, 44, 44))
        assert inner_error(out["x"], truth) < 0.03, name
        assert "warning" not in out.stderr


def feldkamp(frames, angles, distance, tilt, shape):
    """The textbook's, for a whole turn and a detector at the axis whose rows end in zeros."""
    rows, columns = frames.shape[1:]
    v, u = np.indices((rows, columns)) - np.array([rows, columns])[:, None, None] // 2
    frames = np.pad(
        frames * distance / np.sqrt(distance**2 + u * u + v * v),
        [(0, 0), (0, 0), (columns // 2,) * 2],
    )
    k = np.subtract.outer(*[np.arange(frames.shape[2])] * 2)
    frames = frames @ np.where(k == 0, 0.25, -(k % 2) / (np.pi * np.maximum(abs(k), 1)) ** 2)
    places, total = np.stack(np.indices(shape)[::-1], -1) - np.array(shape[::-1]) // 2, 0
    for frame, view in zip(frames, circle(angles, distance, tilt=tilt)):
        scale = 1 / (1 - places @ view[:3] / distance**2)
        at = [
            scale * (places @ view[9:12]) + rows // 2,
            scale * (places @ view[6:9]) + columns // 2 * 2,
        ]
        total = total + scale**2 * ndimage.map_coordinates(frame, at, order=1, mode="grid-constant")
    return total * np.pi / len(angles) * np.cos(tilt)


@slow
@pytest.mark.optimised
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fdk_is_the_textbooks_on_noise(rng, either_plan, dtype):
    frames = np.pad(rng.normal(size=(70, 60, 30)), [(0, 0), (0, 0), (7, 7)]).astype(dtype)
    for distance, tilt in [(400, 0), (90, 0), (32, 0), (100, 0.5), (1e9, -1)]:
        vectors = circle(turn(70), distance, tilt=tilt)
        out = run(
            "x: fdk(frames, vectors, size=(35, 40), slices=70)", frames=frames, vectors=vectors
        )
        close(
            out["x"],
            feldkamp(frames, turn(70), distance, tilt, (70, 35, 40)),
            5e-5 if dtype == "f4" else 1e-6,
        )


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=slow)])
def test_fdk_into_coarse_voxels_or_few_slices(rng, either_plan, dtype):
    frames = np.pad(rng.normal(size=(20, 60, 30)), [(0, 0), (0, 0), (7, 7)]).astype(dtype)
    for distance, tilt in [(60, 0), (100, 0.5)]:
        scanner = f"{turn(20).tolist()}, {distance}, tilt={tilt}"
        text = f"""
            coarse: fdk(frames, orbit({scanner}, voxel_size=2), size=(18, 20), slices=34)
            few: fdk(frames, orbit({scanner}), size=(36, 40), slices=3)
        """
        out = run(text, frames=frames)
        want = feldkamp(frames, turn(20), distance, tilt, (68, 36, 40))
        close(out["coarse"], 2 * want[::2, ::2, ::2], 5e-5)
        close(out["few"], want[33:36], 5e-5)


@slow
@pytest.mark.optimised
@pytest.mark.parametrize("source", [None, 150])
def test_laminography_is_exact_for_upright_rods(source):
    scale, errors = np.array([19, 19, 3000]), []
    for tilt in (0, 0.6):
        vectors = circle(turn(90), source, tilt=tilt)
        frames = ellipsoid_integrals(scale, vectors, 40, 48).astype("f4")
        out = run("x: fdk(frames, vectors, size=44, slices=6)", frames=frames, vectors=vectors)
        errors.append(inner_error(out["x"], ellipsoid_volume(scale, (6, 44, 44))))
        close(out["x"], feldkamp(frames, turn(90), source or 1e9, tilt, (6, 44, 44)))
    assert errors[1] < errors[0] < 0.016


@slow
@pytest.mark.optimised
def test_fans_keep_the_level_everywhere(either_plan):
    """Smoothing takes away the ripples that sharp edges leave, and would show any wrong weight."""
    truth = ellipsoid_volume(56, (1, 128, 128))[0]
    even = ndimage.maximum_filter(truth, 13) == ndimage.minimum_filter(truth, 13)
    uneven = turn(300) + 0.3 * np.sin(turn(300))
    for angles, centre in [(turn(300, 225), 64), (turn(300, -300), 62.5), (uneven, 100.2)]:
        vectors = circle(angles, 160, 80, 1.5)
        sinogram = ellipsoid_integrals(56, vectors, 1, 128, centre)[:, 0].astype("f4")
        text = "x: fdk(sinogram, vectors[:, :12], centre)\nagain: project(x, vectors)"
        out = run(text, sinogram=sinogram, vectors=vectors, centre=np.float32(centre))
        assert abs(ndimage.gaussian_filter(out["x"] - truth, 2)[even & (truth > 0)]).max() < 0.005
        assert out["again"].shape == sinogram.shape


@slow
@pytest.mark.optimised
@pytest.mark.parametrize(
    ("scanner", "memory"), [("300", "900K"), ("100, tilt=0.5", "2000K")], ids=["slabs", "tilted"]
)
@pytest.mark.parametrize("unit", ["fdk", "project", "project_adjoint"])
def test_chunks_give_the_whole(rng, either_plan, unit, scanner, memory):
    x = rng.normal(size=(128, 48, 48) if unit == "project" else (48, 128, 48)).astype("f4")
    text = f"y: {unit}(x, orbit({turn(48).tolist()}, {scanner}))"
    whole, cut = run(text, x=x), run(text, "--memory", memory, x=x)
    assert cut.report["chunks"] > 2
    close(cut["y"], whole["y"], 1e-4)


WIDE = {
    "laminography": "orbit(linspace(0, 2 * pi, 61, endpoint=false), tilt=0.7)",
    "wide_cone": f"orbit({turn(61).tolist()}, 60)",
}


@pytest.mark.parametrize(
    ("unit", "scan"),
    [
        pytest.param(unit, scan, marks=[] if (unit, scan) == ("project", "wide_cone") else slow)
        for unit in ("fdk", "project", "project_adjoint")
        for scan in WIDE
    ],
)
@pytest.mark.optimised
def test_neither_array_need_fit(rng, unit, scan):
    x = rng.normal(size=(67, 40, 40) if unit == "project" else (61, 67, 40)).astype("f4")
    text = f"y: {unit}(x, {WIDE[scan]})"
    whole, cut = run(text, x=x), run(text, "--memory=300K", x=x)
    assert cut.report["peak_device_bytes"] < min(x.nbytes, whole["y"].nbytes)
    close(cut["y"], whole["y"], 1e-4)


@slow
@pytest.mark.optimised
@pytest.mark.parametrize("scanner", ["500", "tilt=0.7"], ids=["slabs", "tilted"])
@pytest.mark.parametrize("call", ["fdk(x, g)[70:100]", "project(x, g)[3:, 70:100]"])
def test_a_part_of_a_result_that_does_not_fit(rng, call, scanner):
    x = rng.normal(size=(48, 128, 48) if "fdk" in call else (128, 48, 48)).astype("f4")
    text = f"_g: orbit({turn(48).tolist()}, {scanner})\ny: {call.replace('g)', '_g)')}"
    close(run(text, "--memory=170K", x=x)["y"], run(text, x=x)["y"], 1e-4)


def test_impossible_geometries_are_refused():
    x = np.ones((2, 8, 40), "f4")
    for call, cause in {
        "orbit([0, 1], 15)": "in view 0, the source is inside the volume",
        "orbit([0, 0.5], 26)": "in view 1, a corner of the volume reaches behind the source",
        "orbit([0, 1], 0)": "'source_distance' must be finite and above zero",
        "orbit([0, 1], 90, -5)": "the detector must be at the axis or beyond it",
        "orbit([0, 1], tilt=30)": "less than a right angle",
        "orbit([0, nan])": "angle 1 is not a finite number",
        "orbit([0, 1, 2])": "vectors for 3 views",
        "orbit([0, 1], roll=pi / 2)": "rows must lie across the axis",
        "[0, 1]": "must be vectors",
        "ones([2, 9])": "[views, 12]",
    }.items():
        refused(f"y: fdk(x, {call})", cause, x=x)
    good = [0, -90, 0, 0, 50, 0, 1, 0, 0, 0, 0, 1]
    for place, number, cause in [
        (4, -90, "the source is in the plane of the detector"),
        (4, -120, "the volume is behind the source"),
        (6, 0, "the detector has no area"),
        (2, 30, "another height in view 1"),
    ]:
        bad = [*good[:place], number, *good[place + 1 :]]
        refused(f"y: fdk(x, {[good, bad]})", cause, x=x)


def test_a_scan_that_is_too_short_gets_a_warning():
    text = f"y: fdk(ones([90, 4, 40]), orbit({turn(90, 180).tolist()}, 75))"
    assert "cover 180 degrees, but it takes 210" in millrace("check", workflow(text)).stderr


def test_vectors_from_a_file_are_checked_while_running():
    text = "y: project_adjoint(x, vectors)\nsave: write(y, 'y.npy')"
    x, vectors = np.ones((2, 8, 40), "f4"), circle([0, 1], 15)
    refused(text, "the source is inside the volume", status=1, x=x, vectors=vectors)
