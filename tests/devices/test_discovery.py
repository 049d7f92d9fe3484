"""Finding devices among good, bad and missing drivers, and naming them by a SPEC."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import close, millrace, run, workflow
from rigs import FAULTY_POCL, PLATFORMS, POCL, ids, listed, rig, take_log

X = np.arange(6, dtype="f4")


def test_no_platform():
    env = rig()
    assert listed(env=env) == []
    for said in (
        millrace("devices", env=env).stdout,
        millrace("run", workflow("y: x * 2", ["y"], x=X), env=env, status=1).stderr,
    ):
        assert "no platform" in said and "CUDA: " in said and "pocl-opencl-icd" in said


def test_bad_platforms_hide_no_good_one():
    env = rig("libmissing.so", POCL, platforms="rusticl,broken,old")
    assert [device["type"] for device in listed(env=env)] == ["cpu"]
    said = millrace("devices", env=env).stdout
    for words in ("RUSTICL_ENABLE", "'broken' cannot list", "older than OpenCL 1.2", "libmissing"):
        assert words in said
    close(run("y: x * 2", env=env, x=X)["y"], X * 2)


def test_driver_that_does_not_load():
    Path("libdamaged.so").write_text("not a library")
    env = rig("libmissing.so", Path("libdamaged.so").resolve(), "libz.so.1")
    said = millrace("run", workflow("y: x * 2", ["y"], x=X), env=env, status=1).stderr
    assert "'libmissing.so' is registered, but does not load: libmissing.so: cannot open" in said
    assert "libdamaged.so: file too short" in said
    assert "'libz.so.1' loads, but offers no platform" in said
    assert "no driver is installed" not in said
    alone = rig(OCL_ICD_VENDORS="libabsent.so")
    assert "'libabsent.so' is registered, but" in millrace("devices", env=alone).stdout


def test_empty_pocl():
    said = millrace("devices", env=rig(POCL, POCL_DEVICES="none")).stdout
    assert "'Portable Computing Language' has no device" in said


def test_platform_registered_twice(tmp_path):
    assert ids(env=rig(POCL, POCL)) == ["opencl:0"]
    copy = shutil.copy(PLATFORMS, tmp_path / "copy.so")
    assert ids(env=rig(copy, platforms="plain")) == ["opencl:0"]


def test_identical_devices():
    assert ids(env=rig(platforms="twins")) == ["opencl:0", "opencl:1"]


@pytest.mark.parametrize(
    "spec, named",
    {
        "all": "cuda:0 opencl:0 opencl:1 opencl:2",
        "opencl": "opencl:0 opencl:1 opencl:2",
        "CUDA": "cuda:0",
        "gpu": "cuda:0 opencl:0 opencl:1",
        "cpu": "opencl:2",
        "opencl:1": "opencl:1",
        "in card": "cuda:0 opencl:0 opencl:1",
        "opencl:1, cuda:0,gpu,": "opencl:1 cuda:0 opencl:0",
    }.items(),
)
def test_spec(spec, named):
    assert ids(spec, env=rig(POCL, platforms="twins", cuda=True)) == named.split()


@pytest.mark.parametrize(
    "spec", ["opencl:7", "opencl:", "cuda", "cpu", "voodoo", "gpu,voodoo", ","]
)
def test_spec_that_names_nothing(spec):
    said = millrace("devices", spec, env=rig(platforms="plain"), status=2).stderr
    assert "no device matches" in said and "opencl:0 (Stand-in Card)" in said


@pytest.mark.optimised
def test_best_is_a_device_that_works():
    assert [device["type"] for device in listed("best", env=rig(POCL, platforms="plain"))] == [
        "cpu"
    ]


def test_variable_sets_the_default():
    env = rig(POCL, platforms="plain", MILLRACE_DEVICE="voodoo")
    file = workflow("y: x * 2", ["y"], x=X)
    assert "'voodoo'" in millrace("run", file, env=env, status=2).stderr
    millrace("run", file, "--device", "cpu", env=env)


def test_backend_loads_only_when_needed():
    env = rig(platforms="plain", cuda=True)
    listed("opencl", env=env)
    assert "started CUDA" not in take_log()
    listed("cuda:0", env=env)
    assert not any(line.startswith("loaded with") for line in take_log())


def test_device_that_cannot_be_opened():
    file = workflow("y: x * 2", ["y"], x=X)
    said = millrace("run", file, env=rig(platforms="plain"), status=1).stderr
    assert "cannot open opencl:0" in said and "CL_DEVICE_NOT_AVAILABLE" in said


def test_device_without_f64():
    env = rig(FAULTY_POCL, STAND_IN_HIDE="cl_khr_fp64")
    assert listed(env=env)[0]["f64"] is False
    angles = np.linspace(-3, 3, 7)
    out = run("y: sin(angles) * 3", env=env, angles=angles)
    close(out["y"], np.sin(angles) * 3, 1e-6)
    assert "warning" in out.stderr and "f64" in out.stderr
    inline = workflow("y: {type: quantile, in: f32(f64(x) / 3), q: 0.5}", ["y"], x=X)
    assert "has no f64" in millrace("plan", inline, env=env).stderr
    large = workflow("y: x * 2", ["y"], x=np.ones(1 << 22))
    assert "f64" in millrace("run", large, env=env, status=2).stderr
