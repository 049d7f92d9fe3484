"""Small files that claim, or unpack to, huge arrays."""

import gzip
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import PROGRAM, check

SIDE = 60000


def inspect(path):
    """Gives the exit status and all that was said. The memory limit leaves room for sanitizers."""
    command = [PROGRAM, "inspect", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        said = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert usage.ru_maxrss >> 10 < 500
    return os.waitstatus_to_exitcode(status), said


def png(side, *extra):
    head = (b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    chunks = [head, *extra, (b"IDAT", zlib.compress(b"\0\7")), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks
    )


def make_npy(path):
    with open(path, "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (SIDE, SIDE)}
        np.lib.format.write_array_header_1_0(file, header)


def make_idx(path):
    """Its last bytes bear the header out."""
    packed = gzip.compress(struct.pack(">HBBII", 0, 8, 2, SIDE, SIDE) + bytes(1 << 20))
    Path(path).write_bytes(packed[:-4] + struct.pack("<I", SIDE * SIDE + 12))


def make_tiff(path, **layout):
    tifffile.imwrite(path, np.zeros((16, 16), "u1"), metadata=None, **layout)
    with tifffile.TiffFile(path, mode="r+") as file:
        for tag in file.pages[0].tags:
            if tag.name in ("ImageWidth", "ImageLength", "RowsPerStrip", "TileWidth", "TileLength"):
                tag.overwrite(SIDE)


def make_table(path):
    with open(path, "wb") as file:
        file.truncate(5 << 30)


MAKERS = {
    "a.npy": make_npy,
    "a.idx.gz": make_idx,
    "a.png": lambda path: Path(path).write_bytes(png(SIDE)),
    "plain.tif": make_tiff,
    "tiled.tif": lambda path: make_tiff(path, tile=(16, 16)),
    "packed.tif": lambda path: make_tiff(path, compression="zlib"),
    "a.csv": make_table,
}


@pytest.mark.parametrize("path", MAKERS)
def test_a_false_claim_is_refused_on_opening(path):
    MAKERS[path](path)
    status, said = inspect(path)
    assert status == 2 and ("4 GiB" if path == "a.csv" else "truncated") in said


def test_what_is_not_the_array_is_not_unpacked():
    zeros = bytes(7 << 20)
    Path("a.png").write_bytes(png(1, *[(b"zTXt", b"note\0\0" + zlib.compress(zeros))] * 200))
    damaged = gzip.compress(zeros)[:-9]
    Path("a.idx.gz").write_bytes(gzip.compress(b"\0\0\x08\x01\0\0\0\x01\x07") + damaged)
    assert inspect("a.png")[0] == 0
    assert "more than its header says" in inspect("a.idx.gz")[1]
    check({"{type: read, path: a.png}": np.array([[7]], "u1")})
