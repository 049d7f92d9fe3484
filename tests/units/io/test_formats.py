"""Each file format, read and written, against NumPy, h5py, tifffile and Pillow."""

import gzip
import json
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import TYPES, check, millrace, refused
from PIL import Image
from stores import same, writes


def sample(rng, dtype, *shape):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) > 0.5
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype.kind == "c" else 0)
    return np.asarray(values, dtype)


def reads(cases, parts=True):
    """Checks {a read unit's attributes, from its path on: its array}, whole and in part."""
    units, wanted = [], {}
    for number, (attributes, array) in enumerate(cases.items()):
        units += [f"{name}{number}: {{type: read, path: {attributes}}}" for name in "wp"]
        wanted[f"w{number}"] = array
        part = tuple(slice(extent // 3, extent - extent // 4) for extent in array.shape)
        if part and parts:
            at = ", ".join(f"{s.start}:{s.stop}" for s in part)
            wanted[f'{{type: slice, in: p{number}, at: "{at}"}}'] = array[part]
    return check(wanted, units="\n".join(units), tolerance=0)


def refuses_to_read(attributes, *words):
    refused(f"x: {{type: read, path: {attributes}}}\nshow: {{type: print, in: x}}", *words)


def test_npy_of_every_type_and_order(rng):
    cases = {}
    for name, dtype in TYPES.items():
        array = cases[f"{name}.npy"] = cases[f"{name}-other.NPY"] = sample(rng, dtype, 4, 5, 37)
        np.save(f"{name}.npy", array)
        with open(f"{name}-other.NPY", "wb") as file:
            other = np.asfortranarray(array.astype(dtype.newbyteorder(">")))
            np.lib.format.write_array(file, other, version=(2, 0))
    for name, shape in dict(scalar=(), empty=(0, 4), hollow=(3, 0), deep=(2,) * 8).items():
        cases[f"{name}.npy"] = sample(rng, "f4", *shape)
        np.save(f"{name}.npy", cases[f"{name}.npy"])
    reads(cases)


def test_npy_of_other_things():
    np.save("records.npy", np.zeros(3, [("a", "f4")]))
    refuses_to_read("records.npy", "records.npy", "fields")
    np.save("text.npy", np.array(["a"]))
    refuses_to_read("text.npy", "<U1")
    np.save("deep.npy", np.zeros((1,) * 9))
    refuses_to_read("deep.npy", "8 axes")
    with open("two.npy", "wb") as file:
        np.save(file, np.zeros(3))
        np.save(file, np.ones(3))
    refuses_to_read("two.npy", "152 bytes more")


def test_raw(rng):
    stack = sample(rng, "i2", 5, 6, 7)
    Path("a.raw").write_bytes(stack.tobytes())
    Path("a.vol").write_bytes(bytes(3) + stack.tobytes())
    reads(
        {
            "a.raw, dtype: i16, shape: [5, -1, 7]": stack,
            "a.raw, dtype: i16": stack.ravel(),
            "a.vol, dtype: i16, shape: [5, 6, 7], offset: 3": stack,
            "a.vol, dtype: i16, shape: [-1, 6, 7], offset: 3, trailer: 84": stack[:4],
        }
    )
    refuses_to_read("a.raw", "dtype")
    refuses_to_read("a.raw, dtype: i16, shape: [5, 6, 6]", "360 of its 420 bytes")
    refuses_to_read("a.raw, dtype: i32, shape: [5, 6, 7]", "truncated")
    refuses_to_read("a.raw, dtype: i16, shape: [-1, 11]", "420 bytes")
    refuses_to_read("a.vol, dtype: i16, shape: [5, 6, 6], offset: 3", "trailer: 60")
    refuses_to_read("a.vol, dtype: i16, offset: 3, trailer: 421", "423 bytes")
    writes({"b.bin": stack})
    assert Path("b.bin").read_bytes() == stack.tobytes()


def idx(array, code):
    head = struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape)
    return head + array.astype(array.dtype.newbyteorder(">")).tobytes()


def test_idx(rng):
    images, floats = sample(rng, "u1", 9, 28, 28), sample(rng, "f4", 50)
    Path("images-idx3-ubyte").write_bytes(idx(images, 8))
    Path("images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(images, 8)))
    data = idx(floats, 13)
    Path("two-members.idx.gz").write_bytes(gzip.compress(data[:50]) + gzip.compress(data[50:]))
    reads(
        {"images-idx3-ubyte": images, "images-idx3-ubyte.gz": images, "two-members.idx.gz": floats}
    )
    Path("long.idx").write_bytes(data + bytes(4))
    refuses_to_read("long.idx", "4 bytes more")


def test_hdf5_of_every_type_and_layout(rng):
    cases = {}
    layouts = {
        "plain": {},
        "frames": dict(chunks=(1, 20, 30)),
        "tiles": dict(chunks=(2, 8, 8)),
        "packed": dict(chunks=(2, 16, 16), compression="gzip", shuffle=True, fletcher32=True),
        "deflated": dict(chunks=(2, 7, 30), compression="gzip"),
        "shuffled": dict(chunks=(2, 16, 16), compression="gzip", shuffle=True),
    }
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        for name, dtype in TYPES.items():
            array = sample(rng, dtype, 5, 20, 30)
            for layout in layouts if name in ("u16", "c64") else ("plain", "shuffled"):
                for order, code in dict(little="<", big=">").items():
                    stored = array.astype(dtype.newbyteorder(code))
                    file.create_dataset(f"{layout}/{order}/{name}", data=stored, **layouts[layout])
                    cases[f"a.h5, dataset: {layout}/{order}/{name}"] = array
        file["scalar"] = cases["a.h5, dataset: scalar"] = np.array(2.5)
        file["empty"] = cases["a.h5, dataset: empty"] = np.zeros((0, 3), "i1")
        file.create_dataset("unwritten", (3, 4), "f4", fillvalue=7)
        cases["a.h5, dataset: unwritten"] = np.full((3, 4), 7, "f4")
        file.create_dataset("sparse", (9, 8), "i2", chunks=(2, 4), compression="gzip", fillvalue=3)
        file["sparse"][4, 5] = 1
        cases["a.h5, dataset: sparse"] = file["sparse"][()]
    reads(cases)


def linked_scan(rng):
    stack = sample(rng, "u2", 6, 10, 12)
    Path("scan").mkdir()
    layout = h5py.VirtualLayout(stack.shape, stack.dtype)
    for part in range(2):
        with h5py.File(f"scan/part{part}.h5", "w") as file:
            file["frames"] = stack[part::2]
            file["title"] = "text is not a candidate"
        layout[part::2] = h5py.VirtualSource(f"part{part}.h5", "frames", (3, 10, 12))
    with h5py.File("scan/all.nxs", "w") as file:
        file.create_virtual_dataset("virtual", layout)
        file["linked"] = h5py.ExternalLink("part1.h5", "/frames")
        file["group"] = h5py.ExternalLink("part0.h5", "/")
        file["key"] = [2, 1, 0, 0, 1, 0]
    return stack


def test_hdf5_links_virtual_datasets_and_keys(rng):
    stack = linked_scan(rng)
    out = reads(
        {
            "scan/all.nxs, dataset: /virtual": stack,
            "scan/all.nxs, dataset: /linked": stack[1::2],
            "scan/all.nxs, dataset: /group/frames": stack[::2],
            "scan/part0.h5": stack[::2],
            '"scan/part*.h5"': np.concatenate([stack[::2], stack[1::2]]),
            "scan/all.nxs, dataset: /virtual, key: /key, key_value: 0": stack[[2, 3, 5]],
            "scan/all.nxs, dataset: /virtual, key: /key, key_value: 3": stack[:0],
        }
    )
    assert "no frame has" in out.stderr


def test_hdf5_refusals(rng):
    linked_scan(rng)
    refuses_to_read("scan/all.nxs", "which dataset", "/virtual [6, 10, 12]", "/group/frames")
    for name in ("/nope", "/group", "/key/inside", "/nope/inside"):
        refuses_to_read(f"scan/all.nxs, dataset: {name}", f"no dataset {name}", "/linked")
    refuses_to_read("scan/part0.h5, dataset: /title", "text")
    refuses_to_read("scan/all.nxs, dataset: /linked, key: /key, key_value: 0", "[6]", "3 frames")
    for dataset in ("virtual", "linked"):
        text = f"x: {{type: read, path: scan/all.nxs, dataset: {dataset}}}\n"
        refused(text + "w: {type: write, in: x, path: scan/part1.h5}", "part1.h5", "reads it")
    Path("scan/part1.h5").unlink()
    refuses_to_read("scan/all.nxs, dataset: /virtual", "part1.h5")
    refuses_to_read("scan/all.nxs, dataset: /linked", "part1.h5")


def test_missing_hdf5_filter_is_named():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("frames", data=np.zeros((50, 50)), compression="lzf")
    text = "x: {type: read, path: a.h5}\nshow: {type: print, in: x}"
    refused(text, "LZF", "hdf5-plugin-lzf", env={"HDF5_PLUGIN_PRELOAD": "::"})


def test_hdf5_written(rng):
    arrays = {f"/all/{name}": sample(rng, dtype, 3, 40, 50) for name, dtype in TYPES.items()}
    arrays |= {"scalar": np.array(3.5), "empty": np.zeros((0, 2), "u1"), "größe": np.arange(3)}
    for _ in range(2):
        writes({f"a.h5, dataset: {name}": array for name, array in arrays.items()})
        with h5py.File("a.h5") as file:
            for name, array in arrays.items():
                same(np.asarray(file[name][()]), array)


def test_tiff_read(rng):
    stack, colour = sample(rng, "u2", 5, 37, 21), sample(rng, "u1", 2, 37, 21, 3)
    cases = {}

    def save(array, stored=None, photometric="minisblack", **options):
        name = f"{len(cases)}.tif"
        tifffile.imwrite(
            name, array if stored is None else stored, photometric=photometric, **options
        )
        cases[name] = array

    for dtype in TYPES.values():
        save(sample(rng, dtype, 2, 9, 11), byteorder=">", metadata=None)
        if dtype.kind != "b":
            save(sample(rng, dtype, 9, 11), byteorder=">", compression="zlib")
    save(stack, tile=(16, 16))
    save(stack, rowsperstrip=5, compression="zlib", predictor=True)
    save(stack, rowsperstrip=5, bigtiff=True)
    save(stack, imagej=True, truncate=True, byteorder=">")
    save(stack, truncate=True)
    save(stack[:1])
    save(sample(rng, "f4", 2, 3, 2, 8, 9), imagej=True)
    save(sample(rng, "f4", 2, 1, 3, 8, 9), compression="zlib")
    save(colour, photometric="rgb")
    save(colour[0], photometric="rgb", tile=(16, 16), compression="zlib")
    planes = np.moveaxis(colour, -1, 1)
    save(colour, planes, "rgb", planarconfig="separate", rowsperstrip=8, metadata=None)
    save(planes[0], photometric="rgb", planarconfig="separate")
    save(planes, photometric="rgb", planarconfig="separate", tile=(16, 16))
    with tifffile.TiffWriter("thumbnail.tif") as file:
        file.write(stack[0], metadata=None)
        file.write(stack[0, ::4, ::4], subfiletype=1, metadata=None)
    cases["thumbnail.tif"] = stack[0]
    for compression in ("tiff_lzw", "packbits", "jpeg"):
        Image.fromarray(colour[0]).save(f"{compression}.tif", compression=compression)
        cases[f"{compression}.tif"] = np.array(Image.open(f"{compression}.tif"))
    reads(cases)


def test_tiff_written(rng):
    cases = {f"{name}.tif": sample(rng, dtype, 3, 9, 13) for name, dtype in TYPES.items()}
    for shape in (
        (),
        (7,),
        (7, 1),
        (600, 500),
        (1, 5, 6),
        (2, 2, 2),
        (5, 1, 6),
        (2, 23, 23),
        (2, 3, 5, 6),
        (5, 6, 1),
        (5, 6, 3),
        (2, 5, 6, 4),
        (2, 5, 1, 1),
    ):
        cases["x".join(map(str, ("size", *shape))) + ".tiff"] = sample(rng, "u2", *shape)
    said = writes(cases).stderr
    for name, array in cases.items():
        same(tifffile.imread(name), array)
    assert "'i64.tif'" in said and "cast" in said and "'u16.tif'" not in said
    with Image.open("f32.tif") as plain:
        plain.seek(2)
        same(np.array(plain), cases["f32.tif"][2])
    reads(cases, parts=False)
    refused("w: {type: write, in: x, path: a.tif}", "empty", x=np.zeros((0, 3)))


def test_png(rng):
    cases = {f"{n}.png": sample(rng, "u1", 9, 13, n) for n in (2, 3, 4)}
    cases |= {"grey.png": sample(rng, "u1", 9, 13), "deep.png": sample(rng, "u2", 9, 13)}
    writes(cases)
    for name, array in cases.items():
        same(np.array(Image.open(name), array.dtype), array)
        Image.fromarray(array).save(name)
    palette = Image.fromarray(cases["3.png"]).quantize(7)
    palette.save("palette.png")
    reads(cases | {"palette.png": np.array(palette.convert("RGB"))})
    frames = [Image.fromarray(cases["grey.png"] // n) for n in (1, 2)]
    frames[0].save("moving.png", save_all=True, append_images=frames[1:])
    refuses_to_read("moving.png", "animation")
    refused("w: {type: write, in: x, path: a.png}", "[2, 5, 6]", "%05d", x=np.zeros((2, 5, 6)))


def test_png_is_scaled_to_its_finite_range():
    cases = {
        "special.png": ([-1, 0, 4, np.nan, np.inf, -np.inf], [0, 51, 255, 0, 255, 0]),
        "huge.png": ([-1.5e308, -0.9e308, 1.5e308], [0, 51, 255]),
        "flat.png": ([2.0, 2.0], [0, 0]),
        "nothing.png": ([np.nan], [0]),
        "mask.png": ([True, True], [255, 255]),
        "labels.png": ([0, 1, 5], [0, 51, 255]),
    }
    writes({name: np.array([values]) for name, (values, _) in cases.items()})
    for name, (_, shades) in cases.items():
        same(np.array(Image.open(name)), np.array([shades], "u1"))


@pytest.mark.parametrize(
    "ending", ["npy", "h5", "tif", "zip.tif", "ij.tif", "png", "idx", "idx.gz"]
)
def test_truncated_files_are_refused(rng, ending):
    stack, path = sample(rng, "u1", 4, 40, 50), Path(f"cut.{ending}")
    if ending == "npy":
        np.save(path, stack)
    elif ending == "h5":
        with h5py.File(path, "w") as file:
            file["data"] = stack
    elif ending == "png":
        Image.fromarray(stack[0]).save(path)
    elif "idx" in ending:
        path.write_bytes(gzip.compress(idx(stack, 8)) if "gz" in ending else idx(stack, 8))
    else:
        options = {"zip.tif": dict(compression="zlib"), "ij.tif": dict(imagej=True, truncate=True)}
        tifffile.imwrite(path, stack, photometric="minisblack", **options.get(ending, {}))
    whole = path.read_bytes()
    for length in (len(whole) - 200, len(whole) // 2, 20, 0):
        path.write_bytes(whole[:length])
        said = millrace("inspect", path, status=2).stderr
        assert path.name in said and said.count("\n") == 1
        assert "truncated" in said or length == 0
    refuses_to_read(path, "case.yaml:2:", path.name)


def test_inspect(rng):
    linked_scan(rng)
    with h5py.File("scan/all.nxs", "a") as file:
        file.create_dataset("packed", data=np.ones((4, 6), "f4"), chunks=(2, 3), compression="gzip")
        file["gone"] = h5py.ExternalLink("absent.h5", "/x")
    found = json.loads(millrace("inspect", "scan/all.nxs", "--json").stdout)
    datasets = {dataset.pop("name"): dataset for dataset in found["datasets"]}
    wanted = dict(dtype="f32", shape=[4, 6], grain=[2, 3], problem=None, attributes={})
    assert datasets["/packed"] == wanted
    assert "absent.h5" in datasets["/gone"]["problem"]
    lines = [line.split() for line in millrace("inspect", "scan/all.nxs").stdout.splitlines()]
    assert ["/virtual", "u16", "[6,", "10,", "12]"] in [line[:5] for line in lines]
    for number in range(3):
        np.save(f"{number}.npy", np.zeros((2, 5), "c8"))
    assert "[3, 2, 5]" in millrace("inspect", "*.npy").stdout
