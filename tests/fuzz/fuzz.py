#!/usr/bin/python3
"""Builds the fuzzers with clang, ASan and UBSan, and runs each for some seconds.

Each keeps its corpus, its log and any input that fails in a folder of its own under the build
folder, and goes on from there the next time.
"""

import argparse
import gzip
import io
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = {
    "MILLRACE_PLUGIN_PATH": "",
    "G_SLICE": "always-malloc",
    "G_DEBUG": "fatal-criticals",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "ASAN_OPTIONS": "allocator_may_return_null=1:quarantine_size_mb=64",
}
# What stands in the holes of the tests' own templates.
HOLES = {"x": "x", "twin": "x", "mode": "reflect", "WIDTH": "4"}


def texts(*patterns):
    return [path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def matches(pattern, *files):
    return sorted({found for text in texts(*files) for found in re.findall(pattern, text)})


def workflow_seeds():
    """The project's workflows, with a constant in place of each file that they read."""
    whole = texts("workflows/**/*.yaml", "examples/*.yaml")
    whole += matches(r"(?s)```yaml\n(.*?)```", "docs/*.md")
    for text in whole:
        text = re.sub(r"\{type: read,.*\}", "{type: full, shape: [4, 6, 8], value: 1}", text)
        text = re.sub(r"\bread\([^()]*\)", "ones([4, 6, 8])", text)
        text = re.sub(r"\bwrite\((.*), ['$].*\)", r"print(\1)", text)
        yield re.sub(r"\{type: (write|print), (in: [^,}]*).*\}", r"{type: print, \2}", text)
    arrays = "units:\n  x: {type: random, shape: [4, 6]}\n  y: "
    yield from (arrays + unit for unit in matches(r'"(\{type: [^"\n]*\})"', "tests/**/*.py"))
    yield "units: {a: &one 1, b: {<<: {type: workflow}, path: b.yaml, with: {x: a, p: *one}}}"


def expression_seeds():
    for text in matches(r'"([^"\n{}]*[-+*/<(@~[][^"\n{}]*)"', "tests/expr/*.*"):
        yield re.sub(r"\b[xyz]\b", lambda name: "abc"["xyz".index(name[0])], text)
        yield re.sub(r"\b[i-kmu-z]\b", lambda name: "abcd"[ord(name[0]) % 4], text)
    yield from ("einsum('...ij,kj->...ik', c, a)", "einsum('ii', c[0])")


def live_seeds():
    for text in matches(r'"([^"\n]*\bx\b[^"\n]*)"', "tests/live/*.py"):
        yield re.sub(r"\{(\w*).*?\}", lambda name: HOLES.get(name[1], "2"), text)


def virtual_seeds():
    for seed in range(40):
        yield np.random.default_rng(seed).integers(0, 2 + seed % 4, 80, "u1").tobytes()


def slice_seeds():
    tested = matches(r"""["']([-\d:, .]*:[-\d:, .]*)["']""", "tests/units/test_views.py")
    for text in ("10:20, ..., ::-2", "None, -1,", "::-9223372036854775808", *tested):
        yield from (shape + text for shape in "01234")


def npy_seeds():
    for code in ("?", "u1", ">i2", "f2", ">f8", "c8"):
        block = np.arange(24).astype(code).reshape(2, 3, 4)
        for array, version in ((block, 1), (block.T, 2), (block[0, 0, :1], 3), (block[:0], 1)):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (version, 0))
            yield file.getvalue()


def npz_seeds():
    block = np.arange(24, dtype="u2").reshape(2, 3, 4)
    for save in np.savez, np.savez_compressed:
        for arrays in [block], [block.T], [block, block[0]]:
            file = io.BytesIO()
            save(file, *arrays)
            yield file.getvalue()


def mrc_seeds():
    for order, mode, group in ("<", 0, 0), (">", 1, 1), ("<", 2, 401):
        words = np.zeros(256, order + "i4")
        words[:4], words[7:10], words[16:19], words[22] = (4, 3, 2, mode), 2, (1, 2, 3), group
        plain = words.tobytes() + bytes(24 << mode)
        yield from (plain, gzip.compress(plain, mtime=0))


def codec_seeds():
    plain = bytes(range(64)) * 4
    block = b"\xf0\xf1" + plain  # of LZ4, with nothing but literals
    framed = (256).to_bytes(8, "big") + b"\0\0\1\0" + len(block).to_bytes(4, "big") + block
    for kind in range(11):
        for data in plain, framed, b"\0\1\0\0" + block, gzip.compress(plain, mtime=0):
            yield bytes([kind, 1, 255, 0]) + data


def zarr_seeds():
    plain = [{"name": "transpose", "configuration": {"order": [1, 0]}}, {"name": "bytes"}]
    shards = {"chunk_shape": [2, 2], "codecs": plain, "index_codecs": plain[1:]}
    grid = {"name": "regular", "configuration": {"chunk_shape": [2, 4]}}
    new = dict(zarr_format=3, shape=[3, 4], data_type="float16", fill_value="NaN", chunk_grid=grid)
    new |= dict(chunk_key_encoding="default", dimension_names=["y", None])
    new["attributes"] = {"voxel_size": [1.5, 2e-3], "voxel_unit": "\u00b5m"}
    index = np.array([0, 8, 8, 8], "<u8").tobytes()
    for codecs, data in [
        (plain, bytes(16)),
        ([*plain, {"name": "gzip"}], gzip.compress(bytes(16), mtime=0)),
        ([{"name": "sharding_indexed", "configuration": shards}], bytes(16) + index),
    ]:
        yield json.dumps({**new, "codecs": codecs}).encode() + b"\0" + data
    old = dict(zarr_format=2, shape=[3], chunks=[2], dtype=">c8", fill_value=[1, 2], order="F")
    yield json.dumps({**old, "compressor": None, "filters": [{"id": "shuffle", "elementsize": 8}]})


def ome_zarr_seeds():
    scale = [{"type": "scale", "scale": [1, 0.5, 2e-3]}]
    axes = [{"name": "c"}, {"name": "y", "unit": "micrometer"}, "x"]
    image = dict(axes=axes, datasets=[{"path": "0", "coordinateTransformations": scale}])
    for attributes in {"multiscales": [image]}, {"ome": {"multiscales": [image]}, "a": [1, "b"]}:
        yield json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes})


def tiff_seeds():
    yield "ImageJ=1.5\nimages=6\nslices=3\nframes=2\nunit=\\u00B5m\nspacing=0.5\nfinterval=2\n"
    yield json.dumps({"shape": [2, 3, 2, 4], "axes": "TZYX", "voxel_size": [1, 2], "name": "a"})
    yield "shape=(6, 2, 4)"
    sizes = 'SizeX="4" SizeY="2" SizeZ="3" SizeC="1" SizeT="2" PhysicalSizeX="0.5" Type="uint8"'
    other = '<TiffData FirstT="1" IFD="3" PlaneCount="3"><UUID FileName="a.tif">u</UUID></TiffData>'
    modulo = '<Modulo><ModuloAlongT Type="phase" Start="0" End="1" Step="1"/></Modulo>'
    notes = f'<XMLAnnotation ID="m"><Value>{modulo}</Value></XMLAnnotation>'
    notes += '<MapAnnotation ID="n"><Value><M K="a">[1]</M></Value></MapAnnotation>'
    notes = f"<StructuredAnnotations>{notes}</StructuredAnnotations>"
    for planes in "<TiffData/>", '<Channel SamplesPerPixel="1"/><TiffData PlaneCount="3"/>' + other:
        image = f'<Image Name="a"><Pixels DimensionOrder="XYZCT" {sizes}>{planes}</Pixels>'
        image += '<AnnotationRef ID="m"/><AnnotationRef ID="n"/></Image>'
        for body in image, image * 2 + notes, '<BinaryOnly MetadataFile="a.tif"/>':
            yield f'<?xml version="1.0"?><OME UUID="u">{body}</OME>'


def names_seeds():
    yield from ("a_9.tif\na_10.tif\na_12.tif", "t1_z01\nt1_z02\nt2_z01\nt2_z02", "-0.5\n1.5\nb (2)")


def dialect_seeds():
    yield from (text for text in texts("kernels/**/*.cl", "examples/*.cl") if len(text) < 3000)
    yield "#define F(a, ...) a##_x(__VA_ARGS__)\n#if 0\n{\n#else\nint F(b, int c) {}\n#endif"


def idx_seeds():
    for code, size in ((8, 1), (9, 1), (11, 2), (12, 4), (13, 4), (14, 8)):
        plain = bytes([0, 0, code, 2, 0, 0, 0, 2, 0, 0, 0, 3, *range(6 * size)])
        yield from (plain, gzip.compress(plain, mtime=0))


def csv_seeds():
    table = 'A title\n\nx,"y, z"\n1.5,-2e3\n"1,234.5",nan\n,inf\n'
    yield from (table, table.replace(",", "\t"), table.replace(",", ";").replace(".", ","))
    yield from (table.replace("\n", "\r\n").encode(code) for code in ("utf-8-sig", "utf-16"))
    yield from ("sep=;\n1;2\n", "# a note\n1 2\n3 4\n", "1\n2\n")


def tuning_seeds():
    yield from texts("tuning/defaults.json")
    tuned = {"kernel_family": "xaxpy", "precision": "32", "device": "card", "device_type": "CPU"}
    yield json.dumps({**tuned, "best_parameters": "PRECISION=32 VW=1 WGS=64 WPT=2"})
    card = {"backend": "opencl", "name": "card", "driver": "1", "dtype": "f32"}
    for facts in (
        {"measure": "product", "side": 64, "seconds": 0.5, "gflops": 2.0},
        {"measure": "copy", "bytes_per_second": 1e9},
        {"unit": "matmul", "compute_units": 2, "parameters": {"BLOCK_SIZE": 8}},
        {"kernel": "Xaxpy", "parameters": {"VW": 1}},
    ):
        yield json.dumps({"version": 1, "entries": [{**card, **facts}]})


def snapshot_seeds():
    folder = ROOT / "tests/snapshot/format-1/kept"
    marks = iter(("00000000", "#0", "#1"))
    index = (folder / "millrace-snapshot.json").read_text()
    index = re.sub(r'(?<="crc32" : ")\w+', lambda _: next(marks), index)
    arrays = [path.read_bytes() for path in sorted(folder.glob("*.npy"))]
    for text in (index, json.dumps(json.loads(index), separators=(",", ":"))):
        yield b"\n--\n".join([text.encode(), *arrays])


# Each target's seeds, and the sources whose short strings are its dictionary.
TARGETS = {
    "workflow": (workflow_seeds, "engine/workflow/*.c", "engine/expr/*.c", "units/*/*.c"),
    "expression": (expression_seeds, "engine/expr/*.c", "units/functions.c", "units/basic/*.c"),
    "live": (live_seeds, "engine/expr/*.c", "units/functions.c", "units/[bis]*/*.c"),
    "unit_file": (lambda: texts("units/*/*.yaml"), "engine/workflow/*.c"),
    "dialect": (dialect_seeds, "engine/dialect/*.c"),
    "slice": (slice_seeds, "units/basic/slice.c"),
    "npy": (npy_seeds, "units/io/npy.c"),
    "npz": (npz_seeds, "units/io/npy.c"),
    "mrc": (mrc_seeds, "units/io/mrc.c"),
    "zarr": (zarr_seeds, "units/io/zarr/*.c", "units/io/notes.c"),
    "ome_zarr": (ome_zarr_seeds, "units/io/zarr/*.c", "units/io/axes.c"),
    "tiff": (tiff_seeds, "units/io/tiff/*.c", "units/io/axes.c"),
    "virtual": (virtual_seeds,),
    "names": (names_seeds, "units/io/names.c"),
    "codec": (codec_seeds, "units/io/codecs/*.c"),
    "idx": (idx_seeds, "units/io/idx.c"),
    "csv": (csv_seeds, "units/io/csv/*.c"),
    "tuning": (tuning_seeds, "base/*.c", "devices/[rt]*ing*.c", "engine/rate/tuner_file.c"),
    "snapshot": (snapshot_seeds, "engine/snapshot/*.c", "base/types.c"),
}
EDGES = ["2147483648", "4294967296", "9223372036854775807", "-9223372036854775808", "1e308", "nan"]


def build(folder, names):
    if not (folder / "build.ninja").exists():
        options = ["-Dfuzz=true", "-Db_sanitize=address,undefined", "-Db_lundef=false"]
        setup = ["meson", "setup", folder, ROOT, "-Doptimization=1", *options]
        subprocess.run(setup, env={**os.environ, "CC": "clang"}, check=True)
    programs = [f"tests/fuzz/fuzz-{name}" for name in names]
    subprocess.run(["ninja", "-C", folder, *programs], check=True)


def prepare(home, name):
    seeds, *sources = TARGETS[name]
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        data = seed.encode() if isinstance(seed, str) else seed
        (home / f"corpus/seed-{number}").write_bytes(data)
    words = matches(r'"([\w.:<>=*/$-]{2,20})"', *sources) + EDGES
    (home / "words").write_text("".join(f'"{word}"\n' for word in words))


def fuzz(program, home, seconds):
    """Prints the figures of one target's run, and gives whether it found nothing."""
    limits = [f"-max_total_time={seconds}", "-timeout=60", "-rss_limit_mb=2048", "-max_len=4096"]
    files = [f"-dict={home}/words", f"-artifact_prefix={home}/", home / "corpus"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as scratch, (home / "log").open("w") as log:
        homes = {"XDG_CACHE_HOME": f"{home}/cache", "XDG_DATA_HOME": scratch}
        status = subprocess.call(
            [program, *limits, *files],
            cwd=scratch,
            stderr=log,
            env=os.environ | ENVIRONMENT | homes,
        )
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    said = (home / "log").read_text(errors="replace")
    runs, edges = [(0, 0), *re.findall(r"^#(\d+)\s.* cov: (\d+)", said, re.M)][-1]
    verdict = f"FAILED: see {home}/log" if status else "passed"
    print(f"{home.name}: {runs} runs, {spent:.0f} s of CPU, {edges} edges, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--build", type=Path, default=ROOT / "build-fuzz", help="the build folder")
    parser.add_argument("--no-rebuild", action="store_true")
    options = parser.parse_args()
    folder, names = options.build.resolve(), options.targets or list(TARGETS)
    if unknown := set(names) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if not options.no_rebuild:
        build(folder, names)
    passed = True
    for name in names:
        home = folder / "fuzzed" / name
        prepare(home, name)
        passed &= fuzz(folder / f"tests/fuzz/fuzz-{name}", home, options.seconds)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
