"""The axes and series that TIFF files record, against tifffile."""

import itertools
import json
from pathlib import Path

import numpy as np
import tifffile
from harness import millrace
from test_formats import reads, refuses_to_read, sample

GREY = dict(photometric="minisblack")


def save_pages(path, pages, description=None, **options):
    tifffile.imwrite(path, pages, description=description, metadata=None, **GREY, **options)


def ome(body, uuid="0"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?><!-- a <note> -->'
        f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{uuid}">'
        f"{body}</OME>"
    )


def image(runs, t=1, z=1, name="a"):
    sizes = f'SizeX="7" SizeY="6" SizeZ="{z}" SizeC="1" SizeT="{t}"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}>{runs}</Pixels>'
    return f'<Image Name="{name}">{pixels}</Image>'


def in_file(name, attributes=""):
    return f'<TiffData {attributes}><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'


def test_random_axes(rng):
    cases = {}
    for number in range(60):
        kind = rng.choice(["ome", "ome", "imagej", "shaped"])
        axes = "TZC" if kind == "imagej" else "".join(rng.permutation(list("TZC")))
        axes += rng.choice(["YX", "YX", "YXS"] + ["SYX"] * (kind != "imagej"))
        sizes = dict(S=3, Y=6, X=7)
        array = sample(rng, "u1", *(sizes.get(axis) or rng.integers(1, 4) for axis in axes))
        options = dict(
            photometric="rgb" if "S" in axes else "minisblack",
            planarconfig="separate" if "SY" in axes else None,
            byteorder=rng.choice(list("<>")),
            compression="zlib" if rng.random() < 0.3 else None,
        )
        flags = {} if kind == "shaped" else {str(kind): True}
        name = f"{number}.tif"
        tifffile.imwrite(name, array, metadata={"axes": axes}, **options, **flags)
        cases[name] = array if kind == "shaped" else array.squeeze()
        assert tifffile.imread(name).shape == cases[name].shape
    reads(cases)


def test_other_ways_to_record_axes(rng):
    stack = sample(rng, "u1", 24, 6, 7)
    for order in map("".join, itertools.permutations("czt")):
        text = f"ImageJ=1.54\nimages=24\nchannels=2\nslices=3\nframes=4\norder={order}\n"
        save_pages(f"{order}.tif", stack, text)
    save_pages("old.tif", stack, "shape=(4, 6, 6, 7)")
    backwards = "".join(f'<TiffData IFD="{n}" FirstT="{23 - n}"/>' for n in range(24))
    save_pages("backwards.tif", stack, ome(image(backwards, t=24)))
    save_pages("default.tif", stack, ome(image("<TiffData/>", t=4, z=6)))
    tifffile.imwrite(
        "folded.ome.tif", stack.reshape(2, 3, 4, 6, 7), metadata={"axes": "THZYX"}, **GREY
    )
    with tifffile.TiffWriter("pyramid.ome.tif") as file:
        file.write(stack, subifds=1, metadata={"axes": "ZYX"})
        file.write(stack[:, ::2, ::2], subfiletype=1, **GREY)
    cases = {path.name: tifffile.imread(path) for path in Path().glob("*.tif")}
    assert cases["tzc.tif"].shape == (2, 3, 4, 6, 7) == cases["folded.ome.tif"].shape

    for frame in stack:
        tifffile.imwrite("appended.tif", frame, append=True)
    save_pages("all-marked.tif", stack, subfiletype=1)
    planes = (33629, "2I", 24, (1,) * 48, True)
    tifffile.imwrite("metamorph.tif", stack, truncate=True, extratags=[planes])
    tifffile.tiffcomment("metamorph.tif", "Exposure: 1 ms")
    reads(cases | dict.fromkeys(["appended.tif", "all-marked.tif", "metamorph.tif"], stack))


def test_series_are_never_joined(rng):
    first, second = sample(rng, "u1", 2, 5, 6, 7)
    cases = {}
    for name in ("a.ome.tif", "shaped.tif"):
        with tifffile.TiffWriter(name) as file:
            file.write(first, metadata={"axes": "ZYX", "Name": "left"})
            file.write(second, metadata={"axes": "ZYX", "Name": "right"})
    save_pages("longer.tif", np.concatenate([first, second]), "ImageJ=1.54\nimages=5\n")
    for name in ("a.ome.tif", "shaped.tif", "longer.tif"):
        refuses_to_read(name, "2 series", "[5, 6, 7]", "dataset: 0")
        cases[f"{name}, dataset: 0"], cases[f"{name}, dataset: 1"] = first, second
        cases[f"{name}, dataset: pages"] = np.concatenate([first, second])
    for frame in (first[0], second[0, 1:], first[1]):
        tifffile.imwrite("odd.tif", frame, append=True)
    refuses_to_read("odd.tif", "0 is [2, 6, 7], 1 is [5, 7]")
    refuses_to_read("a.ome.tif, dataset: 2", "1 ('right')")
    reads(cases | {"a.ome.tif, dataset: right": second, "odd.tif, dataset: 0": first[:2]})
    found = json.loads(millrace("inspect", "odd.tif", "--json").stdout)["datasets"]
    assert [(one["name"], one["shape"]) for one in found] == [("0", [2, 6, 7]), ("1", [5, 7])]


def test_a_series_is_whole_or_refused(rng):
    stack = sample(rng, "u1", 4, 6, 7)
    descriptions = {
        "ImageJ=1.54\nimages=6\nslices=6\n": "page 5 of them is missing",
        '{"shape": [2, 3, 6, 7]}': "page 5 of them is missing",
        ome(image("<TiffData/>", t=2, z=3)): "page 5 of them is missing",
        ome(image("<TiffData/>", t=2**30, z=2**10)): "page 5 of them is missing",
        ome(image('<TiffData PlaneCount="3"/><TiffData IFD="3"/>', z=4)): "given twice",
        ome(image('<TiffData/><TiffData FirstZ="4"/>', z=8)): "two places",
        ome(image('<TiffData FirstZ="4"/>', z=4)): "outside",
        ome(image("<TiffData/>", z=4)).replace('"7"', '"8"'): "do not make up",
        ome(image("<TiffData/>", z=4))[:-20]: "OME-XML is damaged",
    }
    for number, (description, words) in enumerate(descriptions.items()):
        save_pages(f"{number}.tif", stack, description)
        said = millrace("inspect", f"{number}.tif", status=2).stderr
        assert words in said and "dataset: pages" in said
    reads({f"{n}.tif, dataset: pages": stack for n in range(len(descriptions))}, parts=False)


def save_set(folder, parts, body, companion=None):
    Path(folder).mkdir()
    if companion:
        Path(folder, companion).write_text(ome(body))
        body = f'<BinaryOnly MetadataFile="{companion}" UUID="urn:uuid:0"/>'
    for number, (name, pages) in enumerate(parts.items()):
        options = dict(byteorder="<>"[number % 2], compression="zlib" if number == 2 else None)
        save_pages(f"{folder}/{name}", pages, ome(body, name), **options)


def test_a_series_in_several_files(rng):
    stack = sample(rng, "u2", 3, 5, 6, 7)
    parts = dict(zip(["m.tif", "m_1.tif", "m_2.tif"], stack))
    runs = [in_file(name, f'FirstT="{t}"') for t, name in enumerate(parts)]
    whole = image("".join(runs), t=3, z=5).replace("uint8", "uint16")
    save_set("set", parts, whole)
    np.testing.assert_array_equal(tifffile.imread("set/m_1.tif"), stack)
    save_set("companion", parts, whole, "m.companion.ome")
    positions = dict(zip(["pos0.tif", "pos1.tif", "pos2.tif"], stack))
    save_set("positions", positions, "".join(image(in_file(name), z=5) for name in positions))
    save_set("renamed", {"a.tif": stack[0]}, image(in_file("a.tif"), z=5))
    Path("renamed/a.tif").rename("renamed/b.tif")
    reads(
        dict.fromkeys(["set", "set/m_1.tif", "companion", "companion/m_2.tif", "positions"], stack)
        | {"positions/pos1.tif": stack[1], "positions, dataset: 2": stack[2], "renamed": stack[0]}
    )
    refuses_to_read('"set/m_*.tif"', "set/m.tif", "leaves out")
    save_pages("set/m_2.tif", stack[2], ome(image("<TiffData/>", z=5), "other"))
    refuses_to_read("set/m.tif", "set/m_2.tif", "another set")
    Path("set/m_2.tif").unlink()
    refuses_to_read("set", "set/m_2.tif", "No such file")
    Path("companion/m.companion.ome").unlink()
    refuses_to_read("companion/m.tif", "m.companion.ome")
