"""Which folder may include what, and that work flows one way through the engine's stages."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, millrace

# Loading and describing a workflow. None of this needs a device.
LOADING = ["engine/graph", "engine/expr", "engine/workflow"]
# All that it takes to run a plan on a device.
EXECUTING = ["base", "devices/device.h", "engine/graph", "engine/plan", "engine/stream"]
EXECUTING += ["engine/execute"]
# Devices are rated with a built-in unit, beside the host's BLAS, and the figures are stored.
RATED_WITH = ["units/builtin.h", "devices/host_blas.h", "devices/stores.h"]

# From the bottom up: what each may include beside its own headers and the public ones.
MAY_USE = {
    "base": [],
    "devices": ["base", "kernels"],
    "engine/graph": ["base", "kernels"],
    "engine/grad": ["base", "engine/graph"],
    "engine/expr": ["base", "engine/graph"],
    "engine/workflow": ["base", "engine/graph", "engine/grad", "engine/expr", "units/builtin.h"],
    "engine/dialect": [],
    "engine/plan": ["base", "kernels", "engine/graph", "engine/dialect", "devices/device.h"],
    "engine/stream": ["base", "engine/graph", "engine/plan", "devices/device.h"],
    "engine/live": ["base", *LOADING, "engine/plan", "engine/stream"],
    "engine/execute": [*EXECUTING, "devices/host.h"],
    "engine/snapshot": EXECUTING,
    "engine/cluster": EXECUTING,
    "engine/run": [*EXECUTING, *LOADING, "engine/live", "engine/snapshot", "engine/cluster"],
    "engine/rate": [*EXECUTING, *LOADING, "engine/cluster", "engine/run", *RATED_WITH],
    "engine/inspect": [*EXECUTING, *LOADING, "engine/live", "engine/run"],
    "units": ["kernels"],
    "tools": ["base/json_text.h"],
    "examples": [],
    "python": [],
}

FOLDERS = ("base", "devices", "engine", "examples", "include", "kernels", "tests", "tools", "units")
FOLDERS += ("python",)


def sources(folder):
    return sorted((ROOT / folder).rglob("*.[ch]"))


def includes(folder):
    """(file, header) for every include in a folder, with the project's own paths from its root."""
    for file in sources(folder):
        for name in re.findall(r'^\s*#\s*include\s*[<"](.*)[>"]', file.read_text(), re.M):
            beside = (file.parent / name).resolve()
            yield (
                str(file.relative_to(ROOT)),
                str(beside.relative_to(ROOT) if beside.exists() else name),
            )


def within(path, places):
    return any(path == place or path.startswith(f"{place}/") for place in places)


def test_every_source_has_a_rule():
    files = [str(file.relative_to(ROOT)) for file in sources("engine")]
    assert [file for file in files if not within(file, MAY_USE)] == []


@pytest.mark.parametrize("folder", MAY_USE)
def test_folders_use_only_those_below(folder):
    own = [(file, name) for file, name in includes(folder) if within(name, FOLDERS)]
    assert [
        (file, name) for file, name in own if not within(name, [folder, *MAY_USE[folder]])
    ] == []


def test_the_rules_lead_one_way():
    folders = list(MAY_USE)
    for place, folder in enumerate(folders):
        above = [name for name in MAY_USE[folder] if within(name, folders[place + 1 :])]
        # The engine takes the built-in units as it takes a plugin's.
        assert set(above) <= {"units/builtin.h"}, folder


def calls():
    """(file, file) for each use of a private function in another file of the library."""
    built = json.loads((BUILD / "compile_commands.json").read_text())
    files = {
        each["output"]: str((BUILD / each["file"]).resolve().relative_to(ROOT))
        for each in built
        if each["output"].startswith("libinternals")
    }
    listing = subprocess.check_output(["nm", "-gAP", *files], cwd=BUILD, text=True)
    symbols = re.findall(r"^(.*): (?!mr_)(\w+) ([TU])", listing, re.M)
    homes = {name: files[output] for output, name, kind in symbols if kind == "T"}
    return [(files[output], homes[name]) for output, name, _ in symbols if name in homes]


@pytest.mark.skipif(not (BUILD / "build.ninja").exists(), reason="needs the whole build folder")
def test_no_folders_form_a_cycle():
    """By calls too, since a header could declare what a folder above it defines."""
    named = [pair for folder in MAY_USE for pair in includes(folder)]
    headers = [(file, name) for file, name in named if (ROOT / name).exists()]
    order = graphlib.TopologicalSorter()
    for user, used in headers + calls():
        # The engine takes the table of built-in units as it takes a plugin's.
        if Path(user).parent != Path(used).parent and not used.startswith("units/builtin."):
            order.add(Path(user).parent, Path(used).parent)
    assert len(list(order.static_order())) > len(MAY_USE)


def test_the_engine_asks_for_traits_and_not_for_a_cpu():
    """But for the two folders that choose among devices."""
    asking = {file.parent.name for file in sources("engine") if "is_cpu" in file.read_text()}
    assert asking == {"cluster", "rate"}


def test_units_see_only_the_unit_header():
    public = {name for _, name in includes("units") if name.startswith("millrace/")}
    # The last two are the parts of the API that the file formats implement.
    assert public <= {f"millrace/{name}.h" for name in ("unit", "live", "types", "files", "format")}


def test_public_headers_need_only_the_c_library():
    assert [
        n for _, n in includes("include") if not re.fullmatch(r"(millrace/|std)\w+\.h", n)
    ] == []


def test_only_the_backends_see_a_vendor_s_api():
    vendor = re.compile(r"CL/|cuda|nvrtc|cublas|clblast|devices/(opencl|cuda)/")
    users = {file for folder in MAY_USE for file, name in includes(folder) if vendor.match(name)}
    assert users and all(within(file, ["devices/opencl", "devices/cuda"]) for file in users)


def test_the_engine_names_no_unit_type_but_the_structural_ones():
    types = {unit["type"] for unit in json.loads(millrace("units", "--json").stdout)}
    names = "|".join(types - {"map", "loop", "workflow", "select"})
    # By comparing or looking up its name, in a workflow's text, or by its table.
    naming = re.compile(rf'>name, "({names})"|"[^"\n]*type: ({names})\b|\b({names})_unit\b')
    files = [file for folder in ("engine", "base") for file in sources(folder)]
    found = [(file.name, naming.search(file.read_text())) for file in files]
    assert [(name, match[0]) for name, match in found if match] == []


def test_device_code_is_in_files_of_its_own():
    entry = re.compile(r'"\s*(__kernel |__global__ |MR_KERNEL(\\n| \{))')
    files = [file for folder in ("engine", "units") for file in sources(folder)]
    assert [file.name for file in files if entry.search(file.read_text())] == []


def test_no_struct_is_aligned_after_its_brace():
    """NVRTC then aligns the name, and leaves the size, so that an array's elements are astray."""
    late = re.compile(r"(?<!\w)struct\b[^;{]*\{[^}]*\} MR_ALIGNED")
    kernels = list((ROOT / "kernels").rglob("*.cl"))
    assert kernels and [file.name for file in kernels if late.search(file.read_text())] == []
