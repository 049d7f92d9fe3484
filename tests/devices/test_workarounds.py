"""The vendor workarounds, as a driver sees them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import millrace, workflow
from rigs import FAULTY_POCL, PLATFORMS, POCL, cold_cache, listed, register, rig, take_log

USUAL = {
    "CUDA_CACHE_DISABLE": "1",
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    "GPU_FORCE_64BIT_PTR": "1",
    "GPU_SINGLE_ALLOC_PERCENT": "100",
}


def seen_by_driver(*arguments, **variables):
    variables = {**dict.fromkeys(USUAL), "CUDA_CACHE_PATH": "mine", **variables}
    env = rig(platforms="plain", cuda=True, **variables)
    shown = millrace("devices", *arguments, env=env).stdout
    lines = [line.split(" ", 2)[2] for line in take_log() if line.startswith("loaded with")]
    seen = dict(line.split("=", 1) for line in lines)
    return {name: seen[name] for name in USUAL if name in seen}, shown


def test_applied_and_shown():
    seen, shown = seen_by_driver(CUDA_VISIBLE_DEVICES=None)
    assert seen == USUAL
    assert all(f"{name}={value}" in shown for name, value in USUAL.items())


def test_the_user_wins():
    seen, shown = seen_by_driver(CUDA_CACHE_DISABLE="0", CUDA_VISIBLE_DEVICES="0")
    assert seen["CUDA_CACHE_DISABLE"] == "0" and "CUDA_DEVICE_ORDER" not in seen
    assert "CUDA_" not in shown


def test_turned_off():
    seen, shown = seen_by_driver("--no-workarounds")
    assert seen == {} and "workaround" not in shown


@pytest.mark.parametrize(
    "library, compute, seen",
    [("libamdocl64.so", None, ""), ("libamdocl64.so", ":9", ":9"), ("libother.so", None, ":9")],
)
def test_display_is_hidden_from_amd_and_comes_back(library, compute, seen):
    driver = Path(shutil.copy(PLATFORMS, library)).resolve()
    env = rig(driver, STAND_IN_PLATFORMS="plain", DISPLAY=":9", COMPUTE=compute)
    millrace("run", workflow("y: x * 2", ["y"], x=np.ones(3, "f4")), env=env, status=1)
    log = take_log()
    assert ("loaded with DISPLAY=:9" in log) == bool(seen)
    assert log[-2:] == [f"opened with DISPLAY={seen}", "ended with DISPLAY=:9"]


def test_unregistered_nvidia_driver(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "tmp").mkdir()
    shutil.copy(PLATFORMS, "lib/libnvidia-opencl.so.1")
    chosen = rig(POCL, STAND_IN_PLATFORMS="nvidia", LD_LIBRARY_PATH=tmp_path / "lib")
    system = {"OCL_ICD_VENDORS": None, "OPENCL_VENDOR_PATH": register(), "TMPDIR": tmp_path / "tmp"}

    def types(*arguments, env):
        return sorted(device["type"] for device in listed(*arguments, env=env))

    assert types(env=chosen | system) == ["cpu", "gpu"]
    assert not list(Path("tmp").iterdir())
    assert types("--no-workarounds", env=chosen | system) == ["cpu"]
    assert types(env=chosen) == ["cpu"]


def test_nvidia_s_cache_keeps_only_the_driver_s_own_kernels(tmp_path):
    for folder in ("lib", "tmp"):
        Path(folder).mkdir()
    Path("lib/libnvidia-opencl.so.1").touch()
    env = rig(FAULTY_POCL, **cold_cache(), STAND_IN_CACHES=1, MILLRACE_SELF_TEST=0)
    env |= {"LD_LIBRARY_PATH": tmp_path / "lib", "TMPDIR": tmp_path / "tmp"}
    env |= {"CUDA_CACHE_DISABLE": None, "CUDA_CACHE_PATH": None}

    def cached(**more):
        file = workflow("y: x * 2", ["y"], x=np.ones(3, "f4"))
        millrace("run", file, env=env | more)
        return [line.split()[1] for line in take_log() if line.startswith("cached")]

    assert cached() == ["clCreateContext", "clBuildProgram"]
    assert cached() == ["clBuildProgram"]
    assert cached(CUDA_CACHE_DISABLE=1) == []
    assert not list(Path("tmp").iterdir())
