"""Which folder may include what."""

import re

import pytest
from harness import ROOT

# Beside its own headers and the public ones.
MAY_USE = {
    "base": set(),
    "devices": {"base", "kernels"},
    "engine": {"base", "devices", "kernels"},
    "units": {"kernels"},
    "tools": set(),
    "examples": set(),
}


def includes(folder):
    """(file, header) for every include in a folder, with the project's own paths from its root."""
    for file in (ROOT / folder).rglob("*.[ch]"):
        for name in re.findall(r'^#\s*include [<"](.*)[>"]', file.read_text(), re.M):
            beside = (file.parent / name).resolve()
            yield (
                str(file.relative_to(ROOT)),
                str(beside.relative_to(ROOT) if beside.exists() else name),
            )


@pytest.mark.parametrize("folder", MAY_USE)
def test_folders_use_only_those_below(folder):
    barred = {*MAY_USE, "kernels", "tests", "include"} - MAY_USE[folder] - {folder}
    found = {(file, name) for file, name in includes(folder) if name.split("/")[0] in barred}
    # The engine takes the built-in units as it takes a plugin's.
    assert not {(f, name) for f, name in found if (folder, name) != ("engine", "units/builtin.h")}


def test_units_see_only_the_unit_header():
    public = {name for _, name in includes("units") if name.startswith("millrace/")}
    # files.h is the part of the API that the file formats implement.
    assert public <= {"millrace/unit.h", "millrace/types.h", "millrace/files.h"}


def test_public_headers_need_only_the_c_library():
    assert [
        n for _, n in includes("include") if not re.fullmatch(r"(millrace/|std)\w+\.h", n)
    ] == []


def test_only_the_backends_see_a_vendor_s_api():
    vendor = re.compile(r"CL/|cuda|nvrtc|devices/(opencl|cuda)/")
    users = {file for folder in MAY_USE for file, name in includes(folder) if vendor.match(name)}
    assert users and all(file.startswith(("devices/opencl/", "devices/cuda/")) for file in users)
