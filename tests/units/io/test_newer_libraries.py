"""Stores against libraries that Debian lacks. Run pytest from an environment that has them:

pip install pytest scipy zarr tensorstore ome-zarr ome-zarr-models h5py hdf5plugin
"""

import numpy as np
import pytest
from harness import TYPES
from stores import axes_of, reads, same, sample, writes

pytestmark = pytest.mark.slow


def test_zarr_3_is_read(rng):
    zarr = pytest.importorskip("zarr", "3")
    from zarr import codecs

    chains = ["auto", None, [codecs.GzipCodec()], [codecs.BloscCodec(), codecs.Crc32cCodec()]]
    cases = {}
    for number in range(56):
        dtype = list(TYPES.values())[number % 14]
        x = cases[f"{number}.zarr"] = sample(rng, dtype, *rng.integers(1, 30, 1 + number % 3))
        chunks = rng.integers(2, 12, x.ndim)
        x[: chunks[0]] = 1
        zarr.create_array(
            f"{number}.zarr",
            data=x,
            chunks=tuple(chunks.tolist()),
            shards=tuple((chunks * rng.integers(1, 4, x.ndim)).tolist())
            if number % 5 < 3
            else None,
            compressors=chains[number % 4],
            filters=[codecs.TransposeCodec(order=rng.permutation(x.ndim).tolist())][: number % 2],
            serializer=codecs.BytesCodec(endian="big" if number % 7 == 3 else "little"),
            chunk_key_encoding={
                "name": ["default", "v2"][number // 8 % 2],
                "separator": "./"[number // 4 % 2],
            },
            fill_value=dtype.type(1),
        )
    reads(cases)


def test_zarr_3_is_written(rng):
    zarr, tensorstore = pytest.importorskip("zarr", "3"), pytest.importorskip("tensorstore")
    kinds = ["none", "gzip", "zstd", "blosc", "bitshuffle"]
    cases = {}
    for number in range(56):
        x = sample(rng, list(TYPES.values())[number % 14], *rng.integers(1, 30, number % 4))
        chunks = rng.integers(2, 12, x.ndim)
        text = f"{number}.zarr, compression: {kinds[number % 5]}, chunks: {chunks.tolist()}"
        if number % 3 == 0:
            text += f", shards: {(chunks * rng.integers(1, 4, x.ndim)).tolist()}"
        cases[text + (", zarr: 2" if number % 3 == 1 else "")] = x
    writes(cases)
    for number, x in enumerate(cases.values()):
        same(zarr.open(f"{number}.zarr", mode="r")[...], x)
        spec = {"driver": "zarr" if number % 3 == 1 else "zarr3"}
        spec["kvstore"] = {"driver": "file", "path": f"{number}.zarr"}
        same(tensorstore.open(spec).result().read().result(), x)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_goes_both_ways(rng, version):
    zarr, models = pytest.importorskip("zarr", "3"), pytest.importorskip("ome_zarr_models")
    from ome_zarr import io, reader, writer

    x = sample(rng, "u2", 2, 3, 600, 700)
    meaning = "axes: czyx, voxel_size: [2, 0.5, 0.5], voxel_unit: um"
    writes(
        {
            f"a.ome.zarr, zarr: {version}, {meaning}"
            + ", shards: [1, 3, 512, 512]" * (version - 2): x
        }
    )
    assert type(models.open_ome_zarr(zarr.open_group("a.ome.zarr", mode="r"))).__name__ == "Image"
    (image,) = reader.Reader(io.parse_url("a.ome.zarr"))()
    assert [level.shape[2:] for level in image.data] == [(600, 700), (300, 350)]
    same(image.data[0], x)
    writer.write_image(x, zarr.open_group("b.zarr", mode="w", zarr_format=version), axes="czyx")
    reads({"b.zarr": x})
    assert axes_of("b.zarr")[0] == list("czyx")


def test_hdf5plugin_goes_both_ways(rng):
    h5py, plugin = pytest.importorskip("h5py"), pytest.importorskip("hdf5plugin")
    if plugin.version_info < (4, 1):
        pytest.skip("needs a later hdf5plugin")
    x = sample(rng, "u4", 5, 130, 77)
    filters = [plugin.Bitshuffle(), plugin.Bitshuffle(cname="zstd"), plugin.Zstd(), plugin.LZ4()]
    filters += [plugin.Blosc(cname=name) for name in ("blosclz", "lz4", "zstd")]
    with h5py.File("a.h5", "w", libver=("earliest", "v110")) as file:
        for number, options in enumerate(filters):
            file.create_dataset(str(number), data=x, chunks=(2, 100, 77), **options)
    env = {"HDF5_PLUGIN_PRELOAD": "::"}
    reads({f"a.h5, dataset: {number}": x for number in range(len(filters))}, env=env)
    kinds = ["gzip", "zstd", "blosc", "bitshuffle"]
    writes({f"b.h5, dataset: {kind}, compression: {kind}": x for kind in kinds}, env=env)
    with h5py.File("b.h5") as file:
        for kind in kinds:
            np.testing.assert_array_equal(file[kind], x)
