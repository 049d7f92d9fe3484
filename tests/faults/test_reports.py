"""A full disk at each call in turn, while the program writes a report, a trace and a kernel."""

import itertools
import json
import os
import shutil
from pathlib import Path

from harness import BUILD, millrace, workflow

STAND_INS = BUILD / "tests/devices/stand_ins"
FILES = [Path("report.json"), Path("trace.json")]


def test_each_file_is_whole_or_as_it_was():
    file = workflow("x: {type: random, shape: [4]}\nshow: {type: print, in: x}")
    env = {
        "LD_LIBRARY_PATH": STAND_INS,
        "LD_PRELOAD": STAND_INS / "libdisk.so.1",
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "MILLRACE_SELF_TEST": 0,  # the stand-in card computes nothing
        "STAND_IN_LOG": "/dev/stderr",
        "STAND_IN_DISK": Path.cwd(),
        "XDG_CACHE_HOME": Path.cwd() / "cache",
    }
    arguments = ("run", file, "-q", "-d", "cuda", "--report", FILES[0], "--trace", FILES[1])
    outcomes = []
    for number in itertools.count(1):
        shutil.rmtree("cache", ignore_errors=True)
        Path("cache").mkdir()
        for each in FILES:
            each.write_text('"earlier"')
        done = millrace(*arguments, env=env | {"STAND_IN_FAIL": number}, status=None)
        kept = [each.name for each in FILES if json.loads(each.read_text()) == "earlier"]
        assert done.returncode == bool(kept), done.stderr
        assert not kept or "No space left" in done.stderr
        assert set(os.listdir()) == {file, "cache", *map(str, FILES)}
        assert not list(Path("cache").rglob("*.??????")), "a temporary file is left"
        outcomes.append((len(kept), "kernel cache" in done.stderr))
        if "\nfailed " not in done.stderr:
            break
    assert {(0, True), (1, False)} <= set(outcomes)
