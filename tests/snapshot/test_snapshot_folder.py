"""What a snapshot's folder holds, and when it is refused."""

import fcntl
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from harness import TYPES, millrace, workflow
from stopping import INDEX, KEEP, contents, rewrite_index

CASE = """
    params: {gain: 2}
    units:
      grow: {type: loop, count: 5, carry: {u: {start: x, next: u * $gain}}}
"""
X = np.arange(6, dtype="f4").reshape(2, 3)


def everything(folder="kept"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture
def array():
    """Leaves a snapshot, and gives its one array's path."""
    said = millrace("run", workflow(CASE, ["grow"], x=X), *KEEP).stderr
    assert "starting afresh" in said
    Path("out-0.npy").unlink()
    return Path("kept", contents()["loops"]["grow"]["carried"]["u"]["array"])


def assert_refused(*words, arguments=()):
    before = everything()
    said = millrace("run", "case.yaml", *KEEP, *arguments, status=2).stderr
    assert all(word in said for word in ("'kept'", *words)), said
    assert everything() == before and not Path("out-0.npy").exists()


def test_numpy_reads_every_type():
    arrays = {f"a_{name}": X.astype(dtype) for name, dtype in TYPES.items()}
    arrays |= {"scalar": np.array(7), "line": X[0], "empty": X[:0]}
    carry = ", ".join(f"{name}_: {{start: {name}, next: {name}_}}" for name in arrays)
    workflow(f"hold: {{type: loop, count: 3, carry: {{{carry}}}}}", ["hold"], **arrays)
    for _ in range(2):
        millrace("run", "case.yaml", *KEEP)
    for name, want in arrays.items():
        entry = contents()["loops"]["hold"]["carried"][name + "_"]
        file = Path("kept", entry["array"])
        np.testing.assert_array_equal(np.load(file), want, strict=True)
        assert entry["crc32"] == f"{zlib.crc32(file.read_bytes()):08x}"


def test_changes_are_named(array):
    assert_refused("'gain'", "from '2' to '3'", arguments=("--set", "gain=3"))
    before = os.stat("in-x.npy")
    np.save("in-x.npy", X + 1)
    os.utime("in-x.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_refused("in-x.npy' has changed")
    workflow(CASE.replace("5", "6"), ["grow"], x=X)
    assert_refused("workflow's text has changed")


def test_a_copy_in_another_place_is_taken(array, monkeypatch, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("copy")
    shutil.copytree(".", elsewhere, dirs_exist_ok=True)
    monkeypatch.chdir(elsewhere)
    os.utime("in-x.npy", (0, 0))
    assert "resumes after pass 5" in millrace("run", "case.yaml", *KEEP).stderr
    np.testing.assert_array_equal(np.load("out-0.npy"), X * 32)


def test_damage_is_named(array):
    whole = array.read_bytes()
    for damaged in (whole[:-1], whole[:-1] + b"\1", b""):
        array.write_bytes(damaged)
        assert_refused("damaged", array.name)
    array.unlink()
    assert_refused("damaged", array.name)
    array.write_bytes(whole)
    text = INDEX.read_text()
    for damaged in (
        text[:100],
        text.replace('"passes" : 5', '"passes" : 4'),
        "",
        "[]",
        '{"a": ' + "[" * 10**6,
        "0{}",
    ):
        INDEX.write_text(damaged)
        assert_refused("damaged", INDEX.name)


def test_a_later_format(array):
    rewrite_index(lambda index: index.update(format=2))
    assert_refused("format 2")
    before = everything()
    assert "format 2" in millrace("run", "case.yaml", "--snapshot", "kept", status=2).stderr
    assert everything() == before


@pytest.mark.parametrize(
    "change",
    [
        lambda loop: loop.update(passes=6),
        lambda loop: loop.update(carried=[]),
        lambda loop: loop["carried"]["u"].update(shape=[3, 2]),
        lambda loop: loop["carried"]["u"].update(array="../in-x.npy"),
    ],
)
def test_an_index_that_does_not_fit(array, change):
    rewrite_index(lambda index: change(index["contents"]["loops"]["grow"]))
    assert_refused()


def test_starting_afresh_replaces_only_the_snapshot(array):
    others = ["snapshot.json", "u.npy", "millrace-snapshot-mine.npy", array.name + ".bak"]
    for name in [*others, "millrace-snapshot-77.npy"]:
        Path("kept", name).write_text("left here")
    millrace("run", "case.yaml", "--snapshot", "kept", "--set", "gain=3")
    fresh = contents()["loops"]["grow"]["carried"]["u"]["array"]
    assert set(everything()) == {*others, INDEX.name, fresh}
    assert all(everything()[name] == b"left here" for name in others)
    np.testing.assert_array_equal(np.load(Path("kept", fresh)), X * 243)


@pytest.mark.parametrize("sample", ["format-1", "format-1-stages"])
def test_unfinished_work_is_replaced_only_once_it_is_finished(sample):
    shutil.copytree(Path(__file__).parent / sample, ".", dirs_exist_ok=True)
    before = everything()
    assert "--resume" in millrace("run", "case.yaml", "--snapshot", "kept", status=2).stderr
    assert everything() == before
    millrace("run", "case.yaml", *KEEP)
    millrace("run", "case.yaml", "--snapshot", "kept")


def test_its_files_serve_nothing_else(array):
    assert_refused("--report writes it too", arguments=("--report", INDEX))
    workflow(CASE + f"      look: {{type: read, path: {array}}}", ["grow", "look"], x=X)
    assert_refused("unit 'look' reads it")


def test_a_folder_that_cannot_serve(array):
    assert "Not a directory" in millrace("run", "case.yaml", "--snapshot", array, status=2).stderr
    held = os.open("kept", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert_refused("another run")
    os.close(held)
