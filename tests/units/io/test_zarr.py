"""Zarr and OME-Zarr, against zarr-python 2 and a writer of version 3 from its specification."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import zarr
from harness import PROGRAM, TYPES, check, millrace, refused, run, workflow
from scipy import ndimage
from stores import attributes_of, axes_of, reads, same, sample, writes

OLD = {} if zarr.__version__ < "3" else {"zarr_format": 2}
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
SHOW = "x: read('a.zarr')\nshow: print(x)"


def save(path, array, chunks, **options):
    zarr.create(array.shape, chunks=chunks, dtype=array.dtype, store=path, **options, **OLD)[
        ...
    ] = array


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def save_sharded(path, x):
    """Of [8, 6, 4]: two shards with the index first, turned chunks in reverse, and one missing."""
    inner = [{"name": "transpose", "configuration": {"order": [1, 2, 0]}}]
    inner += [{"name": "bytes", "configuration": {"endian": "big"}}, {"name": "gzip"}]
    sharding = dict(chunk_shape=[2, 3, 4], codecs=inner, index_location="start")
    sharding["index_codecs"] = [BYTES, {"name": "crc32c"}]
    document = dict(zarr_format=3, node_type="array", shape=x.shape, data_type="float32")
    document |= dict(fill_value="0x40400000", chunk_key_encoding={"name": "default"})
    document["chunk_grid"] = {"name": "regular", "configuration": {"chunk_shape": [4, 6, 4]}}
    document["codecs"] = [{"name": "sharding_indexed", "configuration": sharding}]
    for shard in range(2):
        index, data = np.full((2, 2, 2), 2**64 - 1, "<u8"), b""
        for i, j in [(1, 1), (1, 0), (0, 1), (0, 0)][shard:]:
            chunk = x[4 * shard + 2 * i :, 3 * j :][:2, :3].transpose(1, 2, 0)
            packed = numcodecs.GZip().encode(chunk.astype(">f4").tobytes())
            index[i, j], data = (68 + len(data), len(packed)), data + packed
        Path(f"{path}/c/{shard}/0").mkdir(parents=True)
        Path(f"{path}/c/{shard}/0/0").write_bytes(index.tobytes() + crc32c(index.tobytes()) + data)
    Path(path, "zarr.json").write_text(json.dumps(document))


def test_version_2_is_read(rng):
    codecs = [None, numcodecs.Zlib(), numcodecs.GZip(), numcodecs.Zstd(), numcodecs.LZ4()]
    codecs += [numcodecs.Blosc(name, 5, n % 3) for n, name in enumerate(["lz4", "zstd", "zlib"])]
    cases = {}
    for number, dtype in enumerate([*TYPES.values(), ">u2", ">f8", ">c8"]):
        x = cases[f"{number}.zarr"] = sample(rng, dtype, *rng.integers(1, 40, 1 + number % 3))
        options = dict(compressor=codecs[number % len(codecs)], order="CF"[number % 2])
        options["dimension_separator"] = "./"[number // 2 % 2]
        options["filters"] = [numcodecs.Shuffle(x.itemsize)] if number % 4 == 3 else None
        save(f"{number}.zarr", x, rng.integers(3, 25, x.ndim).tolist(), **options)
    for number, (dtype, fill) in enumerate(
        [("f2", 0.1), ("f4", np.nan), ("u8", 2**64 - 3), ("i2", -7), ("c8", 1 - 2j), ("?", True)]
    ):
        zarr.create((5,), chunks=(2,), dtype=dtype, fill_value=fill, store=f"f{number}", **OLD)[
            :2
        ] = 0
        cases[f"f{number}/"] = np.array([0, 0, fill, fill, fill], dtype)
    for rounding in numcodecs.BitRound(5), numcodecs.Quantize(1, "f4"):
        path = f"{rounding.codec_id}.zarr"
        save(path, sample(rng, "f4", 9), (4,), filters=[rounding])
        cases[path] = zarr.open(path, mode="r")[...]
    for name, x in {"scalar.zarr": np.array(2.5), "empty.zarr": np.zeros((0, 3), "u1")}.items():
        save(name, cases.setdefault(name, x), (1,) * x.ndim)
    reads(cases)


def test_shards_are_read(rng):
    x = sample(rng, "f4", 8, 6, 4)
    save_sharded("a.zarr", x)
    x[6:, 3:] = 3
    check({"read('a.zarr')": x, "read('a.zarr')[3:7, 1:5]": x[3:7, 1:5]}, tolerance=0)
    shard = Path("a.zarr/c/1/0/0")
    whole = shard.read_bytes()
    for damaged, words in [
        (b"\1" + whole[1:], "index is truncated or damaged"),
        (whole[:-1], "chunk 0 of"),
        (whole[:-20] + bytes(20), "chunk 0 of"),
        (whole[:10], "truncated"),
    ]:
        shard.write_bytes(damaged)
        refused(SHOW, "'a.zarr/c/1/0/0'", words, status=1)


def test_both_versions_are_written(rng):
    kinds = ["auto", "none", "gzip, level: 6", "zstd", "blosc", "bitshuffle"]
    arrays = [sample(rng, dtype, 9, 31, 20) for dtype in TYPES.values()]
    arrays += [np.array(2.5), np.zeros((0, 3), "u1"), sample(rng, "f4", 3, 500, 700)]
    cases = {}
    for number, x in enumerate(arrays):
        more = f"compression: {kinds[number % 6]}" + ", chunks: [4, 8, 20]" * (x.size == 5580)
        cases[f"old{number}.zarr/, zarr: 2, {more}"] = x
        cases[
            f"new{number}.zarr, {more}"
            + ", shards: [8, 16, 40]" * (x.ndim == 3 and number % 2 == 0)
        ] = x
    writes(cases)
    for number, x in enumerate(arrays):
        same(zarr.open(f"old{number}.zarr", mode="r")[...], x)
    reads({f"new{number}.zarr": x for number, x in enumerate(arrays)})
    shard = Path("new0.zarr/c/1/1/0").read_bytes()
    assert shard[-4:] == crc32c(shard[-132:-4])
    offset, size = np.frombuffer(shard[-132:-4], "<u8").reshape(2, 2, 2, 2)[0, 1, 0].tolist()
    corner = np.frombuffer(numcodecs.Zstd().decode(shard[offset : offset + size]), "?")
    same(corner.reshape(4, 8, 20)[:1, :7], arrays[0][8:, 24:])


def test_long_chunks_have_their_checksums_and_stores_their_own_levels(rng):
    noise, steps = rng.integers(0, 256, 110_003, dtype="u1"), rng.integers(0, 4, 9000, dtype="u1")
    text = """
        a: write(noise, 'a.zarr', compression=blosc)
        b: write(steps, 'b.zarr', compression=gzip, level=1)
        c: write(steps, 'c.zarr', compression=gzip, level=9)
        """
    millrace("run", workflow(text, noise=noise, steps=steps))
    long, quick, hard = (Path(f"{name}.zarr/c/0").read_bytes() for name in "abc")
    assert len(long) > noise.size and long[-4:] == crc32c(long[:-4])
    assert numcodecs.Blosc().decode(long[:-4]) == noise.tobytes()
    assert len(hard) < len(quick)


def test_a_filter_streams_from_store_to_store(rng):
    x = rng.random((96, 60, 70), "f4")
    save("in.zarr", x, (8, 32, 32))
    text = """
        y: maximum(read('in.zarr'), size=[3, 1, 1])
        w: write(y, 'out.zarr', zarr=2, chunks=[8, 32, 32])
    """
    assert run(text, "--memory", "2M", outputs=[]).report["chunks"] > 2
    same(zarr.open("out.zarr")[...], ndimage.maximum_filter(x, (3, 1, 1)))


def test_groups_and_globs(rng):
    x = sample(rng, "u2", 4, 5)
    group = zarr.open_group("a.zarr", mode="w", **OLD)
    group.attrs["energy"] = {"keV": 25.0, "odd": float("nan"), "wide": 2**64 - 1, "fine": 1e-30}
    group.create_group("scan")
    save("a.zarr/scan/frames", x, (2, 2))
    for number in range(3):
        save(f"t_{number}.zarr", x + number, (4, 5))
    reads({"a.zarr": x, "a.zarr/scan/frames": x, "t_*.zarr": np.stack([x, x + 1, x + 2])})
    for number in range(2):
        save(f"wells/{number}/frames", x + number, (4, 5))
    reads({"wells/*/frames": np.stack([x, x + 1]), "t_*": np.stack([x, x + 1, x + 2])})
    wanted = {"keV": 25, "wide": 2.0**64, "fine": 1e-30}
    check({f"attribute('a.zarr', 'energy/{k}')": np.float32(v) for k, v in wanted.items()})
    save("a.zarr/dark", x[0], (5,))
    reads({"a.zarr, dataset: dark": x[0], "a.zarr, dataset: /scan/frames": x})
    refused(SHOW, "which dataset", "/dark, /scan/frames")
    refused("x: read('a.zarr', dataset=flat)", "no dataset flat", "/dark")
    refused("w: write(read('a.zarr/scan/frames'), 'a.zarr')", "overwritten")
    refused("w: write([1], 'a.zarr')", "no Zarr array or image")
    assert "/scan/frames" in millrace("inspect", "a.zarr").stdout


@pytest.mark.parametrize(
    "change, words",
    [
        ({"dtype": "<U3"}, 'type, "<U3"'),
        ({"compressor": {"id": "bz2"}}, '"bz2"'),
        ({"filters": [{"id": "delta"}]}, '"delta"'),
        ({"chunks": [0]}, "chunk shape"),
        ({"chunks": [2**40]}, "larger than"),
        ({"shape": [2**40, 2**40]}, "its shape"),
        ({"fill_value": 300}, "fill value"),
        ({"zarr_format": 4}, "version"),
        ("[" * 10000, "nested too deeply"),
        ('{"shape": [4', "not valid JSON"),
        (None, "not finished"),
    ],
)
def test_a_document_that_cannot_be_followed_is_refused(change, words):
    save("a.zarr", np.arange(4, dtype="u1"), (2,))
    document = Path("a.zarr/.zarray")
    if isinstance(change, dict):
        change = json.dumps(json.loads(document.read_text()) | change)
    document.write_text(change) if change else document.unlink()
    refused(SHOW, words)


def test_a_damaged_chunk_fails_by_name(rng):
    x = sample(rng, "u2", 4, 300)
    kinds = ["none", "gzip", "zstd", "blosc"]
    writes({f"{kind}.zarr, compression: {kind}, chunks: [1, 300]": x for kind in kinds})
    for kind in kinds:
        chunk = Path(f"{kind}.zarr/c/2/0")
        whole = chunk.read_bytes()
        flipped = whole[:100] + bytes([whole[100] ^ 4]) + whole[101:]
        for damaged in [b"", whole[:-5]] + [flipped] * (kind != "none"):
            chunk.write_bytes(damaged)
            refused(f"w: write(read('{kind}.zarr'), 'b.zarr')", f"'{chunk}' is", status=1)
    save("a.zarr", x, (1, 300), fill_value=None)
    Path("a.zarr/1.0").unlink()
    refused(SHOW, "'a.zarr/1.0' is missing", "fill: 0", status=1)
    x[1] = 9
    reads({"a.zarr, fill: 9": x})


def test_a_store_is_replaced_whole_or_not_at_all():
    writes({"a.zarr, zarr: 2, chunks: [2]": np.arange(9)})
    Path("a.zarr").chmod(0o750)
    before = files("a.zarr")
    np.save("big.npy", np.ones((4000, 1000), "u1"))
    text = "w: write(read('big.npy'), 'a.zarr', chunks=[1, 10])"
    process = subprocess.Popen([PROGRAM, "run", workflow(text), "--quiet"])
    while process.poll() is None and not Path(".millrace-partial-0/0/c/1").exists():
        time.sleep(0.001)
    os.kill(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL and files("a.zarr") == before
    assert not list(Path(".millrace-partial-0").rglob("zarr.json"))
    writes({"a.zarr": np.arange(3)})
    assert sorted(map(str, files("a.zarr"))) == ["a.zarr/c/0", "a.zarr/zarr.json"]
    assert not list(Path().glob(".millrace*")) and Path("a.zarr").stat().st_mode & 0o777 == 0o750
    Path("a.zarr/notes.txt").write_text("precious")
    refused("w: write([1], 'a.zarr')", "'notes.txt'")
    refused("w: write(read('a.zarr'), 'a.zarr/')", "overwritten")


def test_ome_images_have_a_pyramid_and_their_axes(rng):
    x = sample(rng, "u2", 2, 3, 1101, 70)
    labels = sample(rng, "i4", 21, 30)
    meaning = "axes: czyx, voxel_size: [2, 0.5, 0.5], voxel_unit: um, attributes: {gain: 3}"
    writes({f"a.ome.zarr, zarr: 2, {meaning}": x, "l.ome.zarr, zarr: 2, levels: 2": labels})
    group = zarr.open("a.ome.zarr", mode="r")
    (image,) = group.attrs["multiscales"]
    assert image["version"] == "0.4" and group.attrs["gain"] == 3
    assert image["axes"][:2] == [
        {"name": "c", "type": "channel"},
        {"name": "z", "type": "space", "unit": "micrometer"},
    ]
    assert [level["path"] for level in image["datasets"]] == ["0", "1", "2"]
    scale, shift = image["datasets"][2]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([1, 2, 2, 2], [0, 0, 0.75, 0.75])
    level = x
    for path in "012":
        same(group[path][...], level)
        even = np.pad(level, [(0, 0), (0, 0), *[(0, n % 2) for n in level.shape[2:]]], "edge")
        sums = even.reshape(2, 3, -1, 2, even.shape[3] // 2, 2).sum((3, 5))
        level = ((sums + 2) // 4).astype("u2")
    same(zarr.open("l.ome.zarr", mode="r")["1"][...], labels[::2, ::2])
    millrace("run", workflow("w: write(read('a.ome.zarr', dataset=1), 'b.ome.zarr')"))
    assert axes_of("b.ome.zarr") == [list("czyx"), [2, 1, 1], ["um"] * 3]
    reads({"a.ome.zarr": x, "a*.zarr": x[None], "b.ome.zarr": group["1"][...]})
    millrace("run", workflow("w: write(read('b.ome.zarr'), 'c.zarr')"))
    assert axes_of("c.zarr") == axes_of("b.ome.zarr") and "millrace" in attributes_of("c.zarr")
    refused("w: write(zeros([2, 2, 2, 2]), 'd.ome.zarr', axes=zcyx)", "order tczyx")


def test_a_level_goes_by_its_number_whatever_its_name(rng):
    x = sample(rng, "u2", 4, 6)
    for path in "a.zarr", "a.zarr/labels", "a.zarr/labels/cells":
        levels = [{"path": "s0"}, {"path": "s1"}]
        zarr.open_group(path, mode="a", **OLD).attrs["multiscales"] = [{"datasets": levels}]
        save(f"{path}/s0", x, (2, 2))
        save(f"{path}/s1", x[:: len(path) // 3], (2, 2))
    reads({"a.zarr, dataset: 1": x[::2], "a.zarr, dataset: labels/cells/1": x[:1]})
    refused("x: read('a.zarr', dataset=2)", "no dataset 2", "/s1")


def test_nothing_else_within_a_store_is_lost_with_it():
    writes({"a.zarr": np.ones((2, 2))})
    refused("a: write([1], 'a.zarr/b.npy')\nb: write([1], 'a.zarr')", "lies within it")
    np.save("a.zarr/c/0/mine.npy", np.ones(2))
    refused("w: write(read('a.zarr/c/0/mine.npy'), 'a.zarr')", "holds 'c/0/mine.npy'")
