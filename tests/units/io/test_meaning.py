"""Attributes, axis names, voxel sizes and provenance, against h5py and tifffile."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import check, millrace, refused, run, workflow
from stores import attributes_of, axes_of

TEXT = 'Ångström "per" <line>\n& = 😀'


def test_attributes_are_written_and_read_again(rng):
    x = rng.random((6, 40, 500), "f4")
    given = f"""attributes: {{top: max(x), counts: [[1, 2], [3, 4]], step: $step, none: $none,
            odd: [inf, 0.1], good: true, note: {{text: {json.dumps(TEXT, ensure_ascii=False)}}},
            code: {{text: "0012"}}, name: {{text: "run $step"}}}}"""
    paths = {"a.h5": "", "a.tif": "", "a.ome.tif": "", "j.tif": "imagej: true,", "a.npy": ""}
    units = "".join(
        f"  w{number}: {{type: write, in: x, path: {path}, {more} {given}}}\n"
        for number, (path, more) in enumerate(paths.items())
    )
    text = f"params: {{step: 0.65, none: ''}}\nunits:\n{units}"
    assert "'a.npy': its format holds no" in run(text, "--memory", "300K", x=x).stderr
    source = Path("case.yaml").read_text()
    wanted = {"top": x.max(), "counts": [[1, 2], [3, 4]], "step": 0.65, "good": True}
    wanted |= {"note": TEXT, "code": "0012", "name": "run 0.65"}
    with h5py.File("a.h5") as file, tifffile.TiffFile("a.tif") as tiff:
        for found in file["data"].attrs, tiff.shaped_metadata[0]:
            assert {name: np.asarray(found[name]).tolist() for name in wanted} == wanted
            assert "none" not in found
        assert file["data"].attrs["odd"].tolist() == [np.inf, 0.1]
    for path in list(paths)[:4]:
        found = attributes_of(path)
        assert {name: found[name] for name in wanted} == wanted, path
        assert found["millrace"]["text"] == source
        assert found["millrace"]["parameters"] == {"step": "0.65", "none": ""}
        if path != "a.h5":
            np.testing.assert_array_equal(tifffile.imread(path), x)
    assert " from case.yaml, with step=0.65, none=\n" in millrace("inspect", "a.h5").stdout
    check(
        {
            "f64(attribute('a.h5', step))": np.float64(0.65),
            "attribute('a.tif', top)": x.max(),
            "attribute('a.ome.tif', counts)": np.array([[1, 2], [3, 4]]),
            "f64(attribute('j.tif', odd))": np.array([np.inf, 0.1]),
            "attribute('a.h5', other, default=7)": np.int64(7),
            "full(attribute('a.tif', 'counts/1'), 1)": np.ones((3, 4), "f4"),
        }
    )
    refused("x: attribute('a.h5', other)", "no attribute 'other'", "counts")
    refused("x: attribute('a.h5', note)", "is no number")


def test_a_dataset_loses_the_attributes_of_its_old_values_and_keeps_the_user_s():
    run("w: {type: write, in: [1, 2], path: a.h5, attributes: {scale: 3, kept: 1}}")
    with h5py.File("a.h5", "a") as file:
        file["data"].attrs["sample"] = "tooth"
        file.create_group("entry").attrs["energy"] = np.float32(25)
    for values in "[3, 4]", "[3.5]":
        run(f"w: {{type: write, in: {values}, path: a.h5, attributes: {{kept: 2}}}}")
        with h5py.File("a.h5") as file:
            assert sorted(file["data"].attrs) == ["kept", "millrace", "sample"]
            assert file["data"].attrs["kept"] == 2
    check({"attribute('a.h5', energy, '/entry')": np.float32(25)})
    run("w: write([1], 'b.h5', provenance=false)", outputs=[])
    assert attributes_of("b.h5") == {}


@pytest.mark.parametrize(
    "settings, words",
    [
        ("path: a.h5, attributes: {a: 1j}", "real numbers"),
        ("path: a.h5, attributes: {a: 'zeros([5000])'}", "at most 4096"),
        ("path: a.h5, attributes: {a: {txt: b}}", "{text: ...}"),
        ("path: a.tif, attributes: {shape: 1}", "cannot be called 'shape'"),
        ("path: a.h5, axes: yx", "names 2, but the array has 4"),
        ("path: a.h5, voxel_size: -1", "positive"),
        ("path: a.ome.tif", "`axes: czyx`"),
        ("path: a.ome.tif, axes: zyxc", "channels must come before"),
        ("path: a.tif, imagej: true, axes: czyx", "order tzcyx"),
        ("path: a.tif, imagej: true, axes: zcyx, attributes: {slices: 1}", "'slices'"),
    ],
)
def test_what_a_file_cannot_say_is_refused(settings, words):
    refused(f"w: {{type: write, in: 'zeros([2, 2, 5, 6])', {settings}}}", words)


@pytest.mark.parametrize(
    "axes",
    ["TZCYX", "ZYXS"]
    + [pytest.param(axes, marks=pytest.mark.slow) for axes in ("YX", "ZYX", "TCYX", "CTZYX")],
)
def test_hyperstacks_go_both_ways(axes, rng):
    x = rng.integers(0, 255, [dict(T=2, Z=4, C=5, Y=6, X=7, S=3)[a] for a in axes], "u1")
    sizes = dict(PhysicalSizeX=0.65, PhysicalSizeY=0.5, PhysicalSizeZ=2.0, TimeIncrement=30.0)
    tifffile.imwrite("in.ome.tif", x, metadata={"axes": axes, **sizes})
    suits_imagej = axes != "CTZYX"
    units = ["a: write(read('in.ome.tif'), 'a.ome.tif')", "b: write(read('in.ome.tif'), 'b.tif')"]
    units += ["c: write(read('in.ome.tif'), 'c.h5')"]
    paths = ["in.ome.tif", "a.ome.tif", "b.tif", "c.h5"]
    if suits_imagej:
        notes = {"axes": axes, "spacing": 2.0, "unit": "micron", "finterval": 30.0}
        tifffile.imwrite("in.tif", x, imagej=True, resolution=(1 / 0.65, 2), metadata=notes)
        units += ["d: write(read('in.tif'), 'd.tif', imagej=true)"]
        paths += ["in.tif", "d.tif"]
    millrace("run", workflow("\n".join(units)))
    spaced = axes.lstrip("C")
    for path in paths:
        assert axes_of(path) == [
            list(axes.lower()),
            [dict(T=30, Z=2, Y=0.5, X=0.65).get(a, 0) for a in spaced],
            [dict(T="s", Z="um", Y="um", X="um").get(a, "") for a in spaced],
        ], path
        if path.endswith(".tif"):
            with tifffile.TiffFile(path) as tiff:
                assert tiff.series[0].axes == axes
                np.testing.assert_array_equal(tiff.asarray(), x)
                assert len(tiff.pages) == x.size // tiff.pages[0].size
    with tifffile.TiffFile("a.ome.tif") as tiff, h5py.File("c.h5") as file:
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
        assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeYUnit"]) == (0.65, "µm")
        assert [axis.label for axis in file["data"].dims] == list(axes.lower())
    if suits_imagej:
        with tifffile.TiffFile("d.tif") as tiff:
            assert tiff.series[0].dataoffset and tiff.imagej_metadata["unit"] == "micron"
            over, under = tiff.pages[0].tags["XResolution"].value
            assert under / over == 0.65


@pytest.mark.parametrize("part", [slice(3, 10), pytest.param(slice(None), marks=pytest.mark.slow)])
def test_axes_reach_the_output_only_where_they_stay_true(rng, part):
    with h5py.File("in.h5", "w") as file:
        file["x"] = rng.random((4, 8, 8), "f4")
        file["x"].attrs["element_size_um"] = [3, 0.5, 0.25]
        for axis, name in zip(file["x"].dims, "zyx"):
            axis.label = name
    cases = {
        "x - mean(x, axis=0)": ("zyx", [3, 0.5, 0.25]),
        "gaussian(x, sigma=1, mode=wrap)": ("zyx", [3, 0.5, 0.25]),
        "label(x > 0.5)": ("zyx", [3, 0.5, 0.25]),
        "cumsum(x, axis=1)": ("zyx", [3, 0.5, 0.25]),
        "x[1, ::-2, 1:]": ("yx", [1, 0.25]),
        "max(x, axis=1).T": ("xz", [0.25, 3]),
        "bin(x, [2, 4])": ("zyx", [3, 1, 1]),
        "tile(repeat(x, 2, axis=1), 2)": ("zyx", [3, 0.25, 0.25]),
        "x + swapaxes(x, 1, 2)": ("z  ", [3, 0, 0]),
        "abs(fft(x))": ("zy ", [3, 0.5, 0]),
        "reshape(x, [4, 64])": ("z ", [3, 0]),
        "x[[0, 3, 1]]": (" yx", [0.5, 0.25]),
        "zoom(x, [1, 1.875])": ("zyx", [3, 0.5, 0.125]),
        "rotate(x, 30)": ("  x", [0.25]),
    }
    cases = dict(list(cases.items())[part])
    units = [f"w{n}: write({text}, 'out.h5', '/{n}')" for n, text in enumerate(cases)]
    run("\n".join(["x: read('in.h5')", *units]), outputs=[])
    with h5py.File("out.h5") as file:
        for number, (text, (names, sizes)) in enumerate(cases.items()):
            found = file[str(number)].attrs
            assert [name or " " for name in found["axis_names"]] == list(names), text
            assert found["voxel_size"].tolist() == sizes, text


@pytest.mark.parametrize(
    "start, end, unit, want",
    [
        (b"ImageJ=", b"\r\n", b"\xb5m", "um"),
        (b"ImageJ=", b" \r", b"\\u00C5", "angstrom"),
        (b"SCIFIO=", b"\n", b"micron", "um"),
    ],
)
def test_imagej_s_lines_as_other_programs_write_them(start, end, unit, want):
    text = end.join([start, *b"images=6 slices=3 frames=2 spacing=4".split(), b"unit=" + unit, b""])
    x = np.zeros((6, 5, 7), "u1")
    tifffile.imwrite("a.tif", x, description=text, metadata=None, resolution=(2, 2))
    assert axes_of("a.tif") == [list("tzyx"), [4, 0.5, 0.5], [want] * 3]


def test_a_loop_keeps_the_axes_that_its_passes_keep():
    run("w: write(ones([2, 4, 4]), 'in.h5', axes=zyx, voxel_size=[3, 2, 1])", outputs=[])
    text = """
        x: read('in.h5')
        l:
          type: loop
          count: 3
          carry:
            kept: {start: x, next: kept + 1}
            gained: {start: "zeros([2, 4, 4])", next: gained + kept}
            turned: {start: x, next: "swapaxes(turned, 1, 2)"}
          units:
            a: write(kept, 'kept.h5', append=true)
            b: write(turned, 'turned.h5', append=true)
        c: write(l.gained, 'gained.h5')
        d: write(l.turned, 'last.h5')
        """
    run(text, outputs=[])
    assert axes_of("kept.h5")[:2] == [["", *"zyx"], [3, 2, 1]]
    assert axes_of("gained.h5")[:2] == [list("zyx"), [3, 2, 1]]
    assert axes_of("turned.h5")[:2] == [["", "z", "", ""], [3, 0, 0]]
    assert axes_of("last.h5")[:2] == [["z", "", ""], [3, 0, 0]]


def test_settings_name_the_axes_of_each_frame():
    run(
        "w: write(zeros([2, 3, 5, 6]), 'f_%d.tif', axes=tzyx, voxel_size=2, voxel_unit=nm)",
        outputs=[],
    )
    assert axes_of("f_1.tif") == [list("zyx"), [2, 2, 2], ["nm"] * 3]
    with tifffile.TiffFile("f_1.tif") as tiff:
        over, under = tiff.pages[0].tags["XResolution"].value
        assert over / under == pytest.approx(5e6)


def test_settings_never_make_an_array_s_own_sizes_untrue():
    run("w: write(ones([2, 3, 4]), 'a.h5', axes=zyx, voxel_size=2, voxel_unit=um)", outputs=[])
    text = "a: write(read('a.h5'), 'b.h5', voxel_unit=nm)\nb: write(read('a.h5'), 'c.h5', axes=tyx)"
    run(text, outputs=[])
    assert axes_of("b.h5")[1:] == [[pytest.approx(2000)] * 3, ["nm"] * 3]
    assert axes_of("c.h5") == [list("tyx"), [2, 2], ["um"] * 2]
