"""Folders and globs of files."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import check, refused
from PIL import Image

SHOW = "x: {type: read, path: scan}\nshow: {type: print, in: x}"


@pytest.fixture
def stack(rng):
    return rng.integers(0, 255, (5, 6, 7), "u1")


def save(folder, names, frames):
    Path(folder).mkdir()
    for name, frame in zip(names, frames):
        tifffile.imwrite(f"{folder}/{name}", frame, photometric="minisblack")


def test_natural_order_without_side_files(stack):
    save("scan [1]", ["p_1.tif", "p_02.TIF", "p_9.tiff", "p_10.tif", f"p_{10**30}.tif"], stack)
    for name in ("._p_1.tif", ".DS_Store", "log.txt", "Thumbs.db"):
        Path("scan [1]", name).write_text("no frame")
    Path("scan [1]/old.tif").mkdir()
    cases = {"scan [1]": stack, "scan [1]/*": stack, "scan [1]/p_1*": stack[[0, 3, 4]]}
    cases["scan [1]/p_?.tiff"] = stack[2:3]
    out = check({f'{{type: read, path: "{path}"}}': want for path, want in cases.items()})
    assert "warning" not in out.stderr


def test_stacks_are_joined_and_colour_pictures_stacked(stack):
    save("scan", ["a1.tif", "a2.tif", "a3.tif"], [stack[:2], stack[2], stack[3:]])
    colour = np.stack([stack, stack // 2, stack // 3], -1)
    for number, picture in enumerate(colour):
        Image.fromarray(picture).save(f"{number}.png")
        Image.fromarray(picture).save(f"{number}.tif")
        np.save(f"{number}.npy", np.array(number))
        stack[number].tofile(f"{number}.dat")
    check(
        {
            "{type: read, path: scan}": stack,
            '{type: slice, in: again, at: "1:4, 2:, :3"}': stack[1:4, 2:, :3],
            '{type: read, path: "*.png"}': colour,
            '{type: read, path: "*.tif"}': colour,
            '{type: read, path: "?.npy"}': np.arange(5),
            '{type: read, path: "*.dat", dtype: u8, shape: [6, 7]}': stack,
        },
        units="again: {type: read, path: scan}",
    )


def test_strays_are_warned_of(stack):
    save("scan", ["p_1.tif", "p_2.tif", "p_180deg.tif"], stack)
    Path("scan/angles.csv").write_text("0\n1\n")
    said = check({"{type: read, path: scan}": stack[:3]}).stderr
    assert "p_180deg.tif" in said and "angles.csv" in said


@pytest.mark.parametrize("odd", [0, 2])
def test_the_odd_file_is_named(stack, odd):
    save("scan", [f"{number}.tif" for number in range(3)], stack)
    tifffile.imwrite(f"scan/{odd}.tif", stack[0, 1:])
    refused(SHOW, f"'scan/{odd}.tif' holds frames of u8 [5, 7]", "[6, 7]")
    tifffile.imwrite(f"scan/{odd}.tif", stack[0].astype("f4"))
    refused(SHOW, f"'scan/{odd}.tif' holds frames of f32")


def test_nothing_to_read():
    refused(SHOW, "scan", "No such file")
    Path("scan").mkdir()
    refused(SHOW, "no file matches")
    Path("scan/a.jpg").touch()
    refused(SHOW, "a.jpg")
    refused(SHOW.replace("scan", "scan/a.jpg"), ".tif", ".npy")
