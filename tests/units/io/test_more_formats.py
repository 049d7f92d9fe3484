"""MRC, .npz and sound files against mrcfile, NumPy and soundfile, and a plugin's format."""

import gzip
import io
import subprocess
import zipfile
from pathlib import Path

import mrcfile
import numpy as np
import pytest
import soundfile
from harness import ROOT, TYPES, check, millrace, refused, workflow
from PIL import Image
from stores import attributes_of, axes_of, reads, same, sample, writes

MRC_TYPES = ["i1", "i2", "u2", "f2", "f4", "c8"]


def test_mrc_is_read(rng):
    cases = {}
    for number, dtype in enumerate([*MRC_TYPES, ">i2", ">f4"]):
        x = cases[f"{number}.mrc"] = sample(rng, dtype, *(2, 3, 5, 7)[number % 3 :])
        with mrcfile.new(f"{number}.mrc", x) as file:
            file.voxel_size = (1.06, 2, 3)
            file.set_extended_header(np.zeros(10 * number, "V1"))
    with mrcfile.new("stack.mrcs", cases["1.mrc"]) as file:
        file.set_image_stack()
    rest = cases["1.mrc"].ravel()
    reads(cases | {"stack.mrcs": cases["1.mrc"], "1.mrc, dtype: i16, offset: 1034": rest})
    assert axes_of("7.mrc") == [list("zyx"), [3, 2, 1.06], ["angstrom"] * 3]
    assert axes_of("stack.mrcs") == [["", "y", "x"], None, None]
    Path("cut.mrc").write_bytes(Path("0.mrc").read_bytes()[:-1])
    refused("x: read('cut.mrc')", "truncated")
    Path("text.map").write_text("a linker's map\n" * 100)
    refused("x: read('text.map')", "not an MRC file")


def test_mrc_is_written(rng):
    arrays = [sample(rng, dtype, *(2, 3, 50, 70)[n % 3 :]) for n, dtype in enumerate(MRC_TYPES)]
    cases = {f"{n}.mrc, voxel_size: 0.2, voxel_unit: nm": x for n, x in enumerate(arrays)}
    cases |= {"a.mrcs": arrays[4], "b.map, axes: yxz, voxel_size: [1, 2, 3]": arrays[4]}
    writes(cases)
    for text, x in cases.items():
        path, said = text.split(",")[0], io.StringIO()
        # It would add up f16 in that type.
        assert x.dtype == "f2" or mrcfile.validate(path, said), said.getvalue()
        with mrcfile.open(path) as file:
            same(file.data, x)
            assert file.is_image_stack() == (path == "a.mrcs")
            assert "nm" not in text or file.voxel_size.tolist() == (2, 2, 2)
    with mrcfile.open("b.map") as file:
        assert (file.header.mapc, file.header.maps, file.voxel_size.tolist()) == (3, 2, (2, 1, 3))
    refused("w: write([[1]], 'c.mrc')", "no i64")


def test_npz_is_read(rng):
    arrays = {name: sample(rng, dtype, 9, 30, 40) for name, dtype in TYPES.items()}
    arrays |= {
        "größe": np.asfortranarray(arrays["u16"]),
        "one": np.array(2.5),
        "big": np.ones(2, ">i4"),
    }
    np.savez("a.npz", **arrays)
    np.savez_compressed("b.npz", **arrays)
    np.savez("only.npz", arrays["f32"])
    reads({f"{f}.npz, dataset: {name}": x for name, x in arrays.items() for f in "ab"})
    check(
        {
            "read('b.npz', dataset=f32)[5:, 3]": arrays["f32"][5:, 3],
            "read('only.npz')": arrays["f32"],
        }
    )
    refused("x: read('a.npz')", "which dataset", "c64, c128")
    refused("x: read('a.npz', dataset=other)", "no dataset other")
    assert "/größe" in millrace("inspect", "b.npz").stdout
    whole = Path("only.npz").read_bytes()
    Path("only.npz").write_bytes(whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:])
    refused("w: write(read('only.npz'), 'c.npy')", "only.npz", "checksum", status=1)
    Path("only.npz").write_bytes(whole[:-30])
    refused("x: read('only.npz')", "truncated")


def test_deflated_files_are_read_in_any_order(rng):
    x = rng.integers(0, 3, (40, 500, 500), "i2")
    np.savez_compressed("a.npz", x[:3])
    mrcfile.write("a.map", x, voxel_size=2)
    whole = Path("a.map").read_bytes()
    Path("a.map.gz").write_bytes(b"".join(gzip.compress(p, 1) for p in (whole[:999], whole[999:])))
    cases = {"read('a.npz')[::-1]": x[2::-1], "read('a.map.gz')[::-1]": x[::-1]}
    assert check(cases, "--memory", "2M").report["chunks"] > 9
    assert axes_of("a.map.gz") == axes_of("a.map")
    small = gzip.compress(whole[:8] + b"\1" + whole[9 : 1024 + x[0].nbytes], 1)
    Path("cut.map.gz").write_bytes(small[:-9])
    refused("x: read('cut.map.gz')", "truncated")
    Path("bad.map.gz").write_bytes(small[:-8] + bytes([small[-8] ^ 1]) + small[-7:])
    refused("w: write(read('bad.map.gz'), 'b.npy')", "damaged", status=1)


def test_npz_is_written(rng):
    arrays = {name: sample(rng, dtype, 9, 30, 40) for name, dtype in TYPES.items()}
    arrays |= {"größe": np.array(2.5), "empty": np.zeros((0, 2))}
    cases = {f"a.npz, dataset: {name}": x for name, x in arrays.items()}
    writes(cases)
    # A unit that is turned off keeps its earlier array, and the others replace theirs.
    arrays["u8"] = cases["a.npz, dataset: u8"] = np.arange(3)
    cases["a.npz, dataset: i8, when: x13 == 0"] = cases.pop("a.npz, dataset: i8") * 0
    writes(cases)
    assert zipfile.ZipFile("a.npz").testzip() is None
    with np.load("a.npz") as file:
        assert sorted(file) == sorted(arrays)
        for name, x in arrays.items():
            same(file[name], x)
    refused("w: write([1], 'a.npz')", "which this workflow does not write")


def test_sound_is_read(rng):
    x = np.sin(np.arange(80000)[:, None] * [0.01, 0.03]) * rng.uniform(0.4, 0.5, (80000, 2))
    kinds = {"a.wav": "PCM_16", "b.wav": "PCM_32", "c.wav": "FLOAT", "d.flac": "PCM_24"}
    kinds |= {"e.aiff": "PCM_16", "f.ogg": "VORBIS"}
    for path, subtype in kinds.items():
        soundfile.write(path, x[:, 0] if path == "c.wav" else x, 8000, subtype)
    cases = {p: soundfile.read(p, dtype="f8" if p == "b.wav" else "f4")[0] for p in kinds}
    reads(cases)
    check(
        {"read('d.flac')[70000:, 1]": cases["d.flac"][70000:, 1], "attribute('f.ogg', rate)": 8000}
    )
    Path("a.wav").write_bytes(Path("a.wav").read_bytes()[:1000])
    assert "not as long" in millrace("inspect", "a.wav").stderr
    Path("d.flac").write_bytes(Path("d.flac").read_bytes()[:100000])
    refused("w: write(read('d.flac'), 'g.npy')", "truncated or damaged", status=1)


@pytest.mark.parametrize("path, subtype", [("a.ogg", "VORBIS"), ("a.wav", "GSM610")])
def test_lossy_sound_gives_the_same_samples_in_any_order(rng, path, subtype):
    soundfile.write(path, rng.uniform(-0.5, 0.5, 100000), 8000, subtype)
    with soundfile.SoundFile(path) as file:
        x = file.read(file.frames, dtype="f4")
    cases = {f"read('{path}')[::-1]": x[::-1], f"read('{path}')[70001:]": x[70001:]}
    assert check(cases, "--memory", "200K", tolerance=0).report["chunks"] > 1


def test_sound_is_written_at_the_rate_that_it_has(rng):
    x = rng.uniform(-1, 1, (3000, 2)).astype("f4")
    writes(
        {
            "a.wav, rate: 44100": x,
            "b.flac, rate: 8000": x * 2,
            "c.wav, rate: 8000": sample(rng, "i2", 9),
        }
    )
    same(soundfile.read("a.wav", dtype="f4")[0], x)
    np.testing.assert_allclose(soundfile.read("b.flac")[0], np.clip(x * 2, -1, 1), atol=3e-7)
    assert soundfile.info("c.wav").subtype == "PCM_16"
    millrace("run", workflow("w: write(read('a.wav')[::2, 0], 'd.wav')"))
    samples, rate = soundfile.read("d.wav", dtype="f4")
    same(samples, x[::2, 0])
    assert rate == 22050
    refused("w: write([0.5], 'e.wav')", "rate: 48000")
    refused("w: write(zeros([0]), 'e.flac', rate=8000)", "cannot be empty")
    refused("w: write([0.5], 'e.flac', rate=1000000)", "samples a second")


@pytest.fixture
def pgm(monkeypatch):
    source = ROOT / "examples/pgm.c"
    build = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", "pgm.so"]
    subprocess.run(build, check=True)
    monkeypatch.setenv("MILLRACE_PLUGIN_PATH", "pgm.so")


@pytest.mark.usefixtures("pgm")
def test_a_plugin_adds_a_format(rng):
    x = sample(rng, "u1", 3, 20, 30)
    writes({"frames/%d.pgm": x})
    same(Image.open("frames/2.pgm"), x[2])
    Image.fromarray(x[0]).save("a.PGM", "PPM")
    check({"read('frames')": x, "read('a.PGM')[3:, 5:9]": x[0, 3:, 5:9]})
    assert attributes_of("a.PGM") == {"white": 255}
    refused("w: write([1.5], 'b.pgm')", "cannot write 'b.pgm': a PGM picture has two axes")
    Path("c.pgm").write_text("other")
    refused("x: read('c.pgm')", "cannot read 'c.pgm': it is not a binary PGM")
