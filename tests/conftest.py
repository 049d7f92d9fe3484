"""The surroundings of every Python test."""

import ctypes.util
import os
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD

# Tests share their compiled kernels with each other, and nothing with the user.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "test-home/cache")
os.environ["XDG_DATA_HOME"] = str(BUILD / "test-home/data")
os.environ.pop("MILLRACE_PLUGIN_PATH", None)
# PoCL would compile each kernel a second time at its first launch, which doubles the tests' time.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# meson adds the build folder, which would hide what an installed copy finds by itself.
folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
os.environ["LD_LIBRARY_PATH"] = ":".join(f for f in folders if f and Path(f).resolve() != BUILD)

HAS_NVRTC = ctypes.util.find_library("nvrtc") is not None


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("MILLRACE_SLOW_TESTS"):
        pytest.skip("set MILLRACE_SLOW_TESTS=1")


@pytest.fixture(autouse=True)
def compile_for_cuda(request, monkeypatch):
    """The tests that cover the kernels also compile them for CUDA, which needs no GPU."""
    covers_kernels = request.node.path.parent.name in ("units", "plan", "run")
    if covers_kernels and HAS_NVRTC and "MILLRACE_DEVICE" not in os.environ:
        monkeypatch.setenv("MILLRACE_ALSO_COMPILE", "sm_90")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["native", "gpu"])
def either_plan(request, monkeypatch):
    """Runs a test twice: planned for the device as it is, and as if it were a GPU."""
    if request.param == "gpu":
        monkeypatch.setenv("MILLRACE_PLAN_AS", "gpu")
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(1)
