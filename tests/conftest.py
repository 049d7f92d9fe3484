"""The surroundings of every Python test."""

import ctypes.util
import os

import numpy as np
import pytest
from harness import BUILD

# Tests share their compiled kernels with each other, and nothing with the user.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "test-home/cache")
os.environ["XDG_DATA_HOME"] = str(BUILD / "test-home/data")
os.environ.pop("MILLRACE_PLUGIN_PATH", None)
# PoCL would compile each kernel a second time at its first launch, which doubles the tests' time.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

# Tests that are not aimed at a device also compile their kernels for CUDA, which needs no GPU.
if "MILLRACE_DEVICE" not in os.environ and ctypes.util.find_library("nvrtc"):
    os.environ.setdefault("MILLRACE_ALSO_COMPILE", "sm_90")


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
