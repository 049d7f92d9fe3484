"""A part that the build leaves out says so when it is asked for."""

import json
from pathlib import Path

import pytest
from harness import BUILD, millrace, workflow

OPTIONS = BUILD / "meson-info/intro-buildoptions.json"


def require_disabled(name):
    options = json.loads(OPTIONS.read_text()) if OPTIONS.exists() else []
    if not any((each["name"], each["value"]) == (name, "disabled") for each in options):
        pytest.skip(f"needs a build with -D{name}=disabled")


@pytest.mark.parametrize(
    "name, file", [("hdf5", "a.nxs"), ("tiff", "a.TIF"), ("png", "a.png"), ("sound", "a.wav")]
)
def test_a_format(name, file):
    require_disabled(name)
    Path("folder").mkdir()
    Path("folder", file).write_text("any contents")
    for unit in (
        f"{{type: read, path: folder/{file}}}",
        "{type: read, path: folder}",
        f"{{type: write, in: [[1]], path: {file}}}",
    ):
        assert f"-D{name}=enabled" in millrace("check", workflow(f"x: {unit}"), status=2).stderr
    assert f"-D{name}=enabled" in millrace("inspect", "folder", status=2).stderr


def test_mpi():
    require_disabled("mpi")
    done = millrace("run", workflow("x: 1"), env={"PMI_SIZE": 2}, status=2)
    assert "-Dmpi=enabled" in done.stderr
