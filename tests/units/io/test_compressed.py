"""Compressed HDF5 and TIFF, against h5py with the filters' own plugins, and tifffile."""

import zlib
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import tifffile
from harness import TYPES, refused
from stores import reads, same, sample, writes

NO_PLUGINS = {"HDF5_PLUGIN_PRELOAD": "::"}
FILTERS = {
    "bitshuffle": dict(compression=32008, compression_opts=(0, 2)),
    "small_blocks": dict(compression=32008, compression_opts=(40, 2)),
    "lz4": dict(compression=32004, compression_opts=(1000,)),
    "blosc": dict(compression=32001, compression_opts=(0, 0, 0, 0, 5, 2, 1)),
    "checked": dict(compression="gzip", shuffle=True, fletcher32=True),
}


def test_detectors_filters_are_read(rng):
    cases = {}
    with h5py.File("a.h5", "w") as file:
        for name, options in FILTERS.items():
            for dtype in "u1", "u2", ">u4", "f8", "c16":
                x = cases[f"a.h5, dataset: '{name}{dtype}'"] = sample(rng, dtype, 5, 70, 61)
                chunks = (1, 70, 61) if dtype == "u2" else tuple(rng.integers(2, [5, 70, 61]))
                file.create_dataset(name + dtype, data=x, chunks=chunks, **options)
        x = cases["a.h5, dataset: zstd"] = sample(rng, "u2", 3, 50)
        options = dict(chunks=(1, 50), compression=32015, allow_unknown_filter=True)
        chunks = file.create_dataset("zstd", x.shape, x.dtype, **options).id
        chunks.write_direct_chunk((0, 0), x[0].tobytes(), filter_mask=1)
        for row in 1, 2:
            chunks.write_direct_chunk((row, 0), numcodecs.Zstd().encode(x[row]))
    reads(cases, env=NO_PLUGINS)


@pytest.mark.parametrize("env", [NO_PLUGINS, pytest.param(None, marks=pytest.mark.slow)])
def test_hdf5_is_compressed(rng, env):
    kinds = ["gzip", "blosc", "bitshuffle", "none"]
    arrays = [sample(rng, dtype, 9, 41, 53) for dtype in TYPES.values()]
    cases = {
        f"a.h5, dataset: {n}, compression: {kinds[n % 4]}, chunks: [4, 100, 30]": x
        for n, x in enumerate(arrays)
    }
    cases["a.h5, dataset: scalar, compression: gzip"] = np.array(1.5)
    cases["a.h5, dataset: zstd, compression: zstd"] = np.arange(5000, dtype="u2")
    for _ in range(2):
        writes(cases, "--memory", "8M", env=env)
        with h5py.File("a.h5", "a") as file:
            for number, x in enumerate(arrays):
                same(file[str(number)], x)
                assert file[str(number)].chunks == (4, 41, 30)
            assert file["2"].id.get_storage_size() < arrays[2].nbytes * 1.5
            planes = numcodecs.Zstd().decode(file["zstd"].id.read_direct_chunk((0,))[1])
            same(
                np.frombuffer(numcodecs.Shuffle(2).decode(planes), "u2"),
                np.arange(5000, dtype="u2"),
            )
            # The second time, the datasets go into a copy of this file.
            assert file["2"].attrs.setdefault("note", "kept") == "kept"
    with h5py.File("a.h5") as file:
        assert sorted(file["2"].attrs) == ["millrace", "note"]


@pytest.mark.parametrize("name", ["bitshuffle", "lz4", "blosc", "checked"])
def test_a_damaged_chunk_fails_by_name(rng, name):
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset(
            "x", data=sample(rng, "u2", 4, 900), chunks=(1, 900), **FILTERS[name]
        )
        x.id.write_direct_chunk((2, 0), x.id.read_direct_chunk((2, 0))[1][:-40])
    refused("w: write(read('a.h5'), 'b.npy')", "'a.h5'", "chunk at [2, 0] is", status=1)


def test_tiff_is_compressed_and_read_in_bands(rng):
    arrays = {"a.tif": sample(rng, "u2", 2, 900, 700), "b.tif": sample(rng, "?", 3, 20, 13)}
    arrays["c.ome.tif"] = sample(rng, "u1", 700, 500, 3)
    writes(
        {f"{path}, compression: gzip": x for path, x in arrays.items()}
        | {"z.tif, compression: zstd": arrays["a.tif"]}
    )
    for path, x in arrays.items():
        same(tifffile.imread(path), x)
    assert Path("z.tif").stat().st_size < arrays["a.tif"].nbytes
    arrays["z.tif"], arrays["t.tif"] = arrays["a.tif"], sample(rng, "f4", 600, 500)
    tifffile.imwrite("t.tif", arrays["t.tif"], tile=(48, 64), compression="zlib")
    reads(arrays)
    assert "does not apply" in writes({"a.npy, compression: gzip": np.zeros(2)}).stderr
    refused("w: write([[1]], 'a.tif', compression=blosc)", "gzip or zstd")
    refused("w: write([[1]], 'a.h5', compression=gzip, level=12)", "at most 9")


def test_tiff_has_its_predictors_undone_and_its_checksums_tested(rng):
    cases = {}
    for number, dtype in enumerate(["u1", "i2", "u4", "i8", "f4", "c8"]):
        for order, layout in ("<", dict(rowsperstrip=7)), (">", dict(tile=(16, 16))):
            x = sample(rng, dtype, 20, 30, 3)
            path = f"{number}{list(layout)[0]}.tif"
            options = dict(compression="zlib", predictor=number < 3, byteorder=order, **layout)
            tifffile.imwrite(path, x, photometric="minisblack", planarconfig="contig", **options)
            cases[path] = x
    reads(cases)
    # What damage often leaves: a stream that gives more than the strip holds.
    options = dict(shape=(2, 16, 16), dtype="u1", compression="zlib", tile=(16, 16))
    pieces = [zlib.compress(bytes(256)), zlib.compress(bytes(257))[:-1] + b"?"]
    tifffile.imwrite("a.tif", iter(pieces), **options)
    refused("w: write(read('a.tif'), 'a.npy')", "page 1: tile 0", "damaged", status=1)
