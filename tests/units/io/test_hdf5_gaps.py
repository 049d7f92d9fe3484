"""HDF5 data that is not there, the files that a dataset depends on, and why a file won't open."""

import json
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from harness import BUILD, PROGRAM, check, millrace, refused

FRAME = (4, 5)
STACK = np.arange(1, 201, dtype="u2").reshape(10, *FRAME)


def read(dataset, more="", path="a.h5"):
    return f"{{type: read, path: {path}, dataset: {dataset}{more and ', '}{more}}}"


def refuses(unit, *words, env=None):
    return refused(f"x: {unit}\nshow: {{type: print, in: x}}", *words, env=env)


def problems(path="a.h5", env=None):
    found = json.loads(millrace("inspect", path, "--json", env=env).stdout)["datasets"]
    return {dataset["name"][1:]: dataset["problem"] for dataset in found}


def without(frames, value=0, stack=STACK):
    array = stack.copy()
    array[frames] = value
    return array


def save(path, data, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=data, **options)


def virtual(name, sources, path="a.h5", shape=STACK.shape, dtype="u2", **options):
    """`sources` lists (frames, file, dataset, the shape that is expected of it)."""
    layout = h5py.VirtualLayout(shape, dtype)
    for frames, *source in sources:
        layout[frames] = h5py.VirtualSource(*source)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(name, layout, **options)


def endless(name, sources, block=1):
    """A virtual dataset whose files take turns, a block of frames each."""
    creation = h5p.create(h5p.DATASET_CREATE)
    for turn, path in enumerate(sources):
        here, there = (h5s.create_simple((0, *FRAME), (h5s.UNLIMITED, *FRAME)) for _ in "ab")
        stride = (block * len(sources), 1, 1)
        here.select_hyperslab((turn * block, 0, 0), (h5s.UNLIMITED, 1, 1), stride, (block, *FRAME))
        there.select_hyperslab((0, 0, 0), (1, 1, 1), None, (h5s.UNLIMITED, *FRAME))
        if "%b" in path:
            there = h5s.create_simple((block, *FRAME))
        creation.set_virtual(here, path.encode(), b"data", there)
    with h5py.File("a.h5", "a") as file:
        h5d.create(file.id, name.encode(), h5t.STD_U16LE, here, creation)


def test_what_was_never_written():
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        for name, options in dict(holes={}, filled=dict(fillvalue=7)).items():
            data = file.create_dataset(name, STACK.shape, "u2", chunks=(1, 2, 5), **options)
            data[:2], data[3:6], data[9] = STACK[:2], STACK[3:6], STACK[9]
        file.create_dataset("blank", (3,), "f4")
        file.create_dataset("scalar", (), "c8")
        file.create_dataset("huge", (60000, 60000), "u1", chunks=(1, 64))[0] = 5
        file.create_dataset("sparse", (60000, 60000), "u1", chunks=(1, 64))[-1, -1] = 5
        file["whole"] = STACK
        file.create_dataset("key", (10,), "u1", chunks=(5,))[:5] = 0
    refuses(read("holes"), "holes lacks data in frames 2, 6 to 8 (of 10", "never written", "fill:")
    assert "fill:" not in refuses(read("whole", "key: key, key_value: 0, fill: 0"), "5 to 9")
    for value in ("-1", "0.5", "65536", "nan"):
        refuses(read("holes", f"fill: {value}"), "u16", "fill value")
    said = problems()
    assert "elements 0 to 2" in said["blank"] and "never written" in said["scalar"]
    assert "rows 1 to 59999 (" in said["huge"] and "at least" in said["sparse"]
    lost = [2, 6, 7, 8]
    warned = check(
        {
            read("holes", "fill: 65535"): without(lost, 65535),
            read("filled"): without(lost, 7),
            read("filled", "fill: 0"): without(lost),
            read("blank", "fill: nan"): np.full(3, np.nan, "f4"),
            read("scalar", "fill: 2"): np.array(2, "c8"),
            '{type: slice, in: huge, at: ":2, 0"}': np.array([5, 1], "u1"),
        },
        units="huge: " + read("huge", "fill: 1"),
    ).stderr
    assert warned.count("lacks data") == 1 and "filled lacks data in frames 2, 6 to 8" in warned


def test_sources_that_are_missing_short_or_unmapped():
    half = (5, *FRAME)
    save("even.h5", STACK[::2])
    save("short.h5", STACK[1:6:2])
    save("other.h5", np.ones((5, 2, 10), "u2")[:4])
    Path("cut.h5").write_bytes(Path("even.h5").read_bytes()[:-10])
    with h5py.File("link.h5", "w") as file:
        file["data"] = h5py.ExternalLink("gone.h5", "/data")
    with h5py.File("partly.h5", "w") as file:
        file.create_dataset("data", half, "u2", chunks=(1, *FRAME))[:3] = STACK[1:6:2]
    even = (np.s_[::2], "even.h5", "data", half)
    for name in ("gone", "short", "partly", "link", "other", "cut"):
        sources = [even, (np.s_[1::2], f"{name}.h5", "data", half)]
        virtual(name, sources, dtype="f4", fillvalue=9)
    virtual("unmapped", [even])
    virtual("by_design", [even], fillvalue=9)
    virtual("circle", [(np.s_[:], ".", "circle", STACK.shape)])
    said = problems()
    for name in ("gone", "link"):
        assert "frames 1, 3, 5, 7, 9 (" in said[name] and "'gone.h5' is missing" in said[name]
    for name in ("short", "partly"):
        assert "frames 7, 9 (" in said[name] and f"'{name}.h5'" in said[name]
    assert "[4, 2, 10]" in said["other"] and "circle" in said["circle"]
    assert "frames 1, 3, 5, 7, 9 (" in said["unmapped"] and not said["by_design"]
    refuses(read("cut", "fill: 0"), "'cut.h5'", "truncated")
    odd, floats = np.s_[1::2], STACK.astype("f4")
    check(
        {read(name, "fill: nan"): without(odd, np.nan, floats) for name in ("gone", "link")}
        | {read(name, "fill: -1"): without([7, 9], -1, floats) for name in ("short", "partly")}
        | {read("unmapped", "fill: 3"): without(odd, 3), read("by_design"): without(odd, 9)}
    )


def test_virtual_datasets_that_grow_with_their_sources():
    for number in range(5):
        save(f"100%_{number}.h5", STACK[2 * number : 2 * number + 2])
    for name, frames in dict(even=STACK[::2], odd=STACK[1::2], short=STACK[1:4:2]).items():
        save(f"{name}.h5", frames, maxshape=(None, *FRAME))
    endless("numbered", ["100%%_%b.h5"], block=2)
    endless("turns", ["even.h5", "odd.h5"])
    endless("uneven", ["even.h5", "short.h5"])
    endless("nothing", ["gone_%b.h5"])
    with h5py.File("a.h5") as file:
        cases = {read(name): file[name][()] for name in ("numbered", "turns")}
        cases[read("uneven", "fill: 0")] = file["uneven"][()]
    assert np.array_equal(cases[read("numbered")], STACK)
    check(cases)
    Path("100%_2.h5").unlink()
    said = problems()
    assert "frames 4 to 5 (of 10" in said["numbered"] and "100%_2.h5" in said["numbered"]
    assert "frames 5, 7 (of 9" in said["uneven"] and "gone_0.h5" in said["nothing"]
    check({read("numbered", "fill: 0"): without([4, 5])})


def test_prefixes_from_the_environment():
    Path("scan/parts").mkdir(parents=True)
    save("scan/parts/first.h5", STACK[:5])
    STACK.tofile("scan/parts/all.raw")
    sources = [(np.s_[:5], "first.h5"), (np.s_[5:], "/moved/away/second.h5")]
    virtual("virtual", [(*source, "data", (5, *FRAME)) for source in sources], "scan/a.h5")
    with h5py.File("scan/a.h5", "a") as file:
        file.create_dataset("raw", STACK.shape, "u2", external=[("all.raw", 0, h5py.h5f.UNLIMITED)])
    assert "HDF5_EXTFILE_PREFIX" in problems("scan/a.h5")["raw"]
    for prefix in ("nowhere:scan/parts", "${ORIGIN}/parts"):
        env = {"HDF5_VDS_PREFIX": prefix, "HDF5_EXTFILE_PREFIX": prefix.split(":")[-1]}
        said = problems("scan/a.h5", env)
        assert "frames 5 to 9" in said["virtual"] and not said["raw"]
    save("scan/parts/second.h5", STACK[5:])
    check({read(name, path="scan/a.h5"): STACK for name in ("virtual", "raw")}, env=env)


def test_raw_files_that_are_short_or_missing():
    STACK[:5].tofile("first.raw")
    Path("second.raw").write_bytes(STACK[5:8].tobytes()[:-1])
    with h5py.File("a.h5", "w") as file:
        for name, paths in dict(short=("first", "second"), gone=("gone", "first")).items():
            parts = [(f"{path}.raw", 0, STACK.nbytes // 2) for path in paths]
            file.create_dataset(name, STACK.shape, "u2", external=parts, fillvalue=1)
    refuses(read("short"), "frames 7 to 9", "'second.raw' is too short")
    refuses(read("gone"), "frames 0 to 4", "'gone.raw' is missing")
    short, gone = np.where(STACK < 160, STACK, 2), without(np.s_[:5], 2, np.roll(STACK, 5, 0))
    check({read("short", "fill: 2"): short, read("gone", "fill: 2"): gone})


def test_no_file_behind_a_dataset_can_be_replaced():
    STACK.tofile("bytes.raw")
    with h5py.File("end.h5", "w") as file:
        file.create_dataset("data", STACK.shape, "u2", external=[("bytes.raw", 0, STACK.nbytes)])
    for path, target in {"middle.h5": "end.h5", "part_0.h5": "middle.h5"}.items():
        with h5py.File(path, "w") as file:
            file["data"] = h5py.ExternalLink(target, "/data")
    endless("data", ["part_%b.h5"], block=10)
    check({read("data"): STACK})
    for path in ("part_0.h5", "middle.h5", "end.h5", "bytes.raw"):
        refused(f"x: {read('data')}\nw: {{type: write, in: x, path: {path}}}", path, "reads it")


@pytest.mark.parametrize("grows", [False, True])
def test_more_sources_than_files_may_be_open(rng, grows):
    stack = rng.integers(1, 999, (200, *FRAME), "u2")
    paths = [f"{number}.h5" for number in range(len(stack))]
    for number, path in enumerate(paths):
        save(path, stack[number : number + 1], compression="gzip" if number % 2 else None)
    if grows:
        endless("data", paths)
    else:
        sources = [(n, path, "data", (1, *FRAME)) for n, path in enumerate(paths)]
        virtual("data", sources, shape=stack.shape)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (80, limits[1]))
    try:
        check({read("data"): stack}, "--memory", "4K")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_locks():
    save("a.h5", STACK)
    lockless = {"LD_PRELOAD": BUILD / "tests/devices/stand_ins/liblockless.so.1"}
    assert problems(env=lockless) == {"data": None}
    refuses(read("data"), "cannot lock", env=lockless | {"HDF5_USE_FILE_LOCKING": "TRUE"})
    with h5py.File("a.h5", "a"):
        refuses(read("data"), "another program has it open")


def test_files_that_are_still_being_written():
    with h5py.File("a.h5", "w", libver="v110") as file:
        data = file.create_dataset("data", data=STACK, maxshape=(None, *FRAME))
        file.flush()
        shutil.copy("a.h5", "crashed.h5")
        file.swmr_mode = True
        data.flush()
        refuses(read("data"), "SWMR", "h5clear")
        Path("behind.h5").write_bytes(Path("a.h5").read_bytes()[:-100])
    refuses(read("data", path="behind.h5"), "SWMR")
    refuses(read("data", path="crashed.h5"), "not closed it", "h5clear")
    check({read("data"): STACK})


def test_a_superblock_from_the_future():
    save("a.h5", STACK)
    whole = Path("a.h5").read_bytes()
    Path("a.h5").write_bytes(whole[:8] + b"\x09" + whole[9:])
    assert "damaged" not in refuses(read("data"), "newer than HDF5")


def save_as_native_complex(path, data, **options):
    """h5py stores a compound. This puts the type of HDF5 2 in its place, which is shorter."""
    save(path, data, **options)
    compound, part = (h5t.py_create(t).encode()[2:] for t in (data.dtype, data.real.dtype))
    native = struct.pack("<BBxxI", 5 << 4 | 11, 1, data.itemsize) + part
    whole = Path(path).read_bytes()
    assert whole.count(compound) == 1
    Path(path).write_bytes(whole.replace(compound, native.ljust(len(compound), b"\0")))


def test_native_complex_numbers_are_read_or_called_too_new():
    cases = {}
    for dtype in ("<c8", ">c8", "<c16", ">c16"):
        for options in ({}, dict(compression="gzip", shuffle=True)):
            data, path = (STACK + 0.5j * STACK[::-1]).astype(dtype), f"{len(cases)}.h5"
            save_as_native_complex(path, data, **options)
            cases[read("data", path=path)] = data.astype(dtype[1:])
    symbols = subprocess.check_output(["nm", "-D", BUILD / "libmillrace.so", PROGRAM], text=True)
    if "H5Dread_chunk2" in symbols:
        virtual("data", [(np.s_[:], "0.h5", "data", STACK.shape)], dtype="c16")
        check(cases | {read("data"): data.astype("c16")}, tolerance=0)
    else:
        assert "damaged" not in refuses(read("data", path="0.h5"), "newer than HDF5")
        assert "newer than HDF5" in problems("0.h5")["data"]
