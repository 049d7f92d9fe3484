"""What a power cut would leave: the order in which files are synced and renamed."""

import os
from pathlib import Path

import h5py
import numpy as np
from harness import BUILD, run

STAND_INS = BUILD / "tests/devices/stand_ins"


def calls_of(text, *arguments, **inputs):
    env = {
        "LD_LIBRARY_PATH": STAND_INS,
        "LD_PRELOAD": STAND_INS / "libdisk.so.1",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "STAND_IN_LOG": Path("log").resolve(),
        "STAND_IN_DISK": Path.cwd(),
    }
    run(text, *arguments, "--device", "opencl:0", outputs=[], env=env, **inputs)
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
