"""What `devices` and `run` tell of a device, against clinfo and lscpu."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, millrace, run
from rigs import POCL, listed, rig

CLINFO_NAMES = {
    "name": "CL_DEVICE_NAME",
    "vendor": "CL_DEVICE_VENDOR",
    "driver": "CL_DRIVER_VERSION",
    "api_version": "CL_DEVICE_VERSION",
    "compute_units": "CL_DEVICE_MAX_COMPUTE_UNITS",
    "max_alloc_bytes": "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    "local_memory_bytes": "CL_DEVICE_LOCAL_MEM_SIZE",
    "max_work_group": "CL_DEVICE_MAX_WORK_GROUP_SIZE",
    "cache_bytes": "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE",
    "image_max_width": "CL_DEVICE_IMAGE2D_MAX_WIDTH",
}


def output_of(*command, **variables):
    env = {**os.environ, "LC_ALL": "C", **variables}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(not shutil.which("clinfo"), reason="needs clinfo")
def test_agrees_with_clinfo():
    env = rig(POCL)
    (device,) = listed(env=env)
    raw = output_of("clinfo", "--raw", OCL_ICD_VENDORS=str(env["OCL_ICD_VENDORS"]))
    theirs = dict(re.findall(r"^\[\w+/0\] +(\w+) +(.*?) *$", raw, re.M))
    for ours, name in CLINFO_NAMES.items():
        assert str(device[ours]) == theirs[name]
    extensions = theirs["CL_DEVICE_EXTENSIONS"].split()
    assert device["f64"] == ("cl_khr_fp64" in extensions)
    assert device["f16"] == ("cl_khr_fp16" in extensions)
    assert device["type"] == "cpu" and "pci" not in device and device["host"]["cores"] > 0


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="lscpu's fields differ")
def test_host_agrees_with_lscpu():
    host = listed("host", env={})
    theirs = dict(re.findall(r"^ *(.+?): +(.*)$", output_of("lscpu"), re.M))
    assert (host["name"], host["vendor"]) == (theirs["Model name"], theirs["Vendor ID"])
    assert (host["family"], host["model"]) == (int(theirs["CPU family"]), int(theirs["Model"]))
    assert {"sse2"} <= set(host["vector_sets"]) <= set(theirs["Flags"].split())
    assert ("avx2" in host["vector_sets"]) == ("avx2" in theirs["Flags"].split())
    caches = dict(row.split() for row in output_of("lscpu", "-B", "-C=NAME,ONE-SIZE").splitlines())
    for ours, name in {"l1_bytes": "L1d", "l2_bytes": "L2", "l3_bytes": "L3"}.items():
        assert host.get(ours, 0) == int(caches.get(name, 0))
    assert host["threads"] == len(os.sched_getaffinity(0))
    assert 0 < host["free_memory_bytes"] <= host["memory_bytes"]


def test_host_counts_only_the_cores_allowed():
    one = str(min(os.sched_getaffinity(0)))
    host = json.loads(output_of("taskset", "-c", one, PROGRAM, "devices", "host", "--json"))
    assert host["cores"] == host["threads"] == 1


def test_whole_extension_names_and_nothing_guessed():
    (device,) = listed(env=rig(platforms="plain"))
    assert device["subgroups_short"] and device["f16"]
    assert not (device["subgroups"] or device["f64"] or device["f16_denormals"])
    assert not {"clock_mhz", "vendor", "pci", "uuid", "image_max_width"} & set(device)


def test_text_shows_every_property():
    env = rig(platforms="plain")
    text = millrace("devices", "opencl:0", env=env).stdout
    assert re.search(r"^local_memory_bytes +48(\.0)? KiB$", text, re.M)
    for name, value in listed(env=env)[0].items():
        assert isinstance(value, dict) or re.search(f"^{name} ", text, re.M)


def test_table_of_a_run():
    x = np.arange(6, dtype="f4")
    out = run("y: x * 2", env=rig(POCL), x=x)
    heading, *rows = out.stderr.splitlines()
    assert heading.split() == "device dtype rating BLOCK_SIZE VECTOR_OPT version".split()
    assert [row.split()[-6] for row in rows[:5]] == "f16 f32 f64 c64 c128".split()
    assert run("y: x * 2", "--quiet", env=rig(POCL), x=x).stderr == ""
