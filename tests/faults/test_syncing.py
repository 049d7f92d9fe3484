"""What is asked of the disk: room, and the order in which files are synced and renamed."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import BUILD, millrace, run, workflow

STAND_INS = BUILD / "tests/devices/stand_ins"


def stand_in():
    return {
        "LD_LIBRARY_PATH": STAND_INS,
        "LD_PRELOAD": STAND_INS / "libdisk.so.1",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "STAND_IN_LOG": Path("log").resolve(),
        "STAND_IN_DISK": Path.cwd(),
    }


def calls_of(text, *arguments, **inputs):
    run(text, *arguments, "--device", "opencl:0", outputs=[], env=stand_in(), **inputs)
    return [line.split(" ", 1) for line in Path("log").read_text().splitlines()]


def test_a_file_reaches_the_disk_before_it_replaces_another():
    paths = ("a.npy", "a.h5", "frames/%d.csv")
    text = "\n".join(f'w{n}: {{type: write, in: x, path: "{p}"}}' for n, p in enumerate(paths))
    run(text, x=np.zeros((40, 2)))
    with h5py.File("a.h5", "a") as file:
        file.attrs["note"] = 1
    calls = calls_of(text, x=np.ones((40, 2)))
    renamed = [(place, path) for place, (call, path) in enumerate(calls) if call == "rename"]
    assert len(renamed) == 42 + 1  # with the report
    assert all(["fsync", path] in calls[:place] for place, path in renamed)


def test_a_loop_s_outputs_reach_the_disk_before_its_snapshot():
    save = '{type: write, in: step, path: "%d.npy", number: step}'
    text = f"steps: {{type: loop, count: 3, counter: step, units: {{save: {save}}}}}"
    synced = [Path(path).name for _, path in calls_of(text, "--snapshot", "kept")]
    assert {"0.npy", "1.npy", "2.npy"} <= set(synced[: synced.index("millrace-snapshot.next")])


@pytest.mark.parametrize(("place", "status"), [("path: 0.h5", 2), ("path: '%d.h5', number: n", 1)])
def test_the_copy_of_an_annotated_file_needs_room_too(place, status):
    text = "\n".join(f"{name}: {{type: write, in: x, dataset: {name}, {place}}}" for name in "ab")
    file = workflow(text, x=np.ones(100000, "u1"), n=np.array(0))

    def attempt(room, status):
        env = stand_in() | {"STAND_IN_ROOM": room}
        return millrace("run", file, "--device", "opencl:0", env=env, status=status).stderr

    for _ in range(2):
        attempt("210000", 0)
    with h5py.File("0.h5", "a") as earlier:
        earlier.attrs["note"] = 1
    before = Path("0.h5").read_bytes()
    assert "of space" in attempt("290000", status)
    assert Path("0.h5").read_bytes() == before
    attempt("420000", 0)
