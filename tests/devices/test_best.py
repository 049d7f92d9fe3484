"""Which device `best` takes, and what it measures for that."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import millrace, workflow
from rigs import POCL, cold_cache, listed, rig

X = np.arange(6, dtype="f4")


def store_times(env, times):
    """Takes {id: {dtype: seconds}}."""
    entries = [
        {name: device[name] for name in ("backend", "name", "driver")}
        | {"measure": "product", "dtype": dtype, "seconds": seconds, "gflops": 17.2 / seconds}
        for device in listed(env=env)
        for dtype, seconds in times.get(device["id"], {}).items()
    ]
    Path("data/millrace").mkdir(parents=True, exist_ok=True)
    Path("data/millrace/ratings.json").write_text(json.dumps({"version": 1, "entries": entries}))


def best_for(x, env):
    done = millrace("plan", workflow("y: x * 2", ["y"], x=x), "--json", env=env)
    return json.loads(done.stdout)["device"], done.stderr


def test_each_type_has_its_own_best():
    env = rig(POCL, cuda=True)
    store_times(env, {"cuda:0": {"f32": 1, "f64": 9}, "opencl:0": {"f32": 2, "f64": 4}})
    assert "cuda:0" in best_for(X, env)[0]
    assert "opencl:0" in best_for(X.astype("f8"), env)[0]


def test_a_lone_device_is_not_rated():
    best_for(X, rig(POCL))
    assert not Path("data/millrace/ratings.json").exists()


def test_devices_without_a_chance_are_not_rated():
    env = rig(POCL, platforms="nvidia", cuda=True)
    store_times(env, {"cuda:0": {"f32": 1e-6}})
    device, said = best_for(X, env)
    assert "cuda:0" in device and "rating" not in said


def test_a_wrong_product_gives_no_rating_and_is_measured_once():
    """The stand-in card computes nothing."""
    env = rig(POCL, cuda=True, **cold_cache())
    store_times(env, {"opencl:0": {"f32": 100}})
    said = millrace("rate", "--device", "cuda", "--types", "f32", "--size", "40", env=env).stderr
    assert "cuda:0 gave a wrong f32 matrix product" in said
    assert listed("cuda", env=env)[0]["ratings"] == {}
    device, said = best_for(X, env)
    assert "opencl:0" in device and "rating" not in said
    why = "cuda:0 is not used, since it gave a wrong f32 matrix product"
    assert why in millrace("devices", env=env).stdout
    named = millrace("run", "case.yaml", "--device", "cuda", env=env, status=1).stderr
    assert "gave a wrong f32 matrix product" in named
    again = millrace("rate", "--device", "cuda", "--types", "f32", "--size", "40", env=env).stderr
    assert "cuda:0 gave a wrong" in again


@pytest.mark.optimised
def test_a_missing_rating_is_measured():
    env = rig(POCL, cuda=True)
    store_times(env, {"cuda:0": {"f32": 1e4}})
    device, said = best_for(X, env)
    assert "opencl:0" in device and "rating opencl:0" in said
    assert listed("cpu", env=env)[0]["ratings"] == {"f32": 1}
