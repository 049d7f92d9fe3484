"""Runs that keep snapshots, and stopping them part of the way."""

import json
import subprocess
import time
import zlib
from pathlib import Path

from harness import PROGRAM, millrace

INDEX = Path("kept/millrace-snapshot.json")
KEEP = ("--snapshot", "kept", "--resume")


def contents():
    return json.loads(INDEX.read_text())["contents"] if INDEX.exists() else {}


def rewrite_index(change):
    index = json.loads(INDEX.read_text()) | {"crc32": "00000000"}
    change(index)
    text = json.dumps(index)
    INDEX.write_text(text.replace("00000000", f"{zlib.crc32(text.encode()):08x}", 1))


def start(*arguments, every=0.002):
    command = [PROGRAM, "run", "case.yaml", *KEEP, "--snapshot-every", str(every), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def kill_again_and_again(rng, progress, marks, *arguments):
    """Kills a run at a random moment after `progress()` reaches each mark, and gives those seen."""
    seen = []
    for mark in marks:
        with start(*arguments) as running:
            while running.poll() is None and progress() < mark:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.005))
            running.kill()
            said = running.communicate()[1]
        assert running.returncode in (0, -9), said
        seen.append(progress())
    return seen


def finish(*arguments, **options):
    """Runs to the end. Gives the report, and the bytes of each output, which it removes."""
    done = millrace("run", "case.yaml", "--report", "report.json", *arguments, **options)
    files = {file.name: file.read_bytes() for file in Path().glob("out*")}
    assert files
    for name in files:
        Path(name).unlink()
    return json.loads(Path("report.json").read_text()) | {"said": done.stderr}, files
