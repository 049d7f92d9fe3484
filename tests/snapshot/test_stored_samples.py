"""Snapshots of format 1, as release 0.1.0 wrote them. Every later release must go on from them."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import close, millrace
from scipy import ndimage
from stopping import INDEX, KEEP, contents


def take_sample(name):
    shutil.copytree(Path(__file__).parent / name, ".", dirs_exist_ok=True)


def test_a_loop():
    """It was stopped after 3 of its 10 passes, with 1000 added so that starting afresh shows."""
    take_sample("format-1")
    assert millrace("run", "case.yaml", *KEEP).stdout == "sum/early = 1\ntotal = 1090\n"


def test_a_loop_of_stencils(either_plan):
    """It was stopped while it ran several passes in a kernel."""
    take_sample("format-1-stencil")
    carried = contents()["loops"]["heat"]["carried"]
    u, v = (np.load(Path("kept", carried[name]["array"])).astype("f8") for name in "uv")
    done = millrace("run", "case.yaml", *KEEP, "--report", "report.json")
    assert "resumes after pass 2816\n" in done.stderr and done.stdout == "passes = 3400\n"
    assert json.loads(Path("report.json").read_text())["launches"] < 3 * (3400 - 2816)
    weights = np.array([[0, 0.001, 0], [0.002, 0.996, 0], [0, 0.001, 0]], "f4")
    for _ in range(3400 - 2816):
        u, v = ndimage.correlate(u, weights, mode="wrap") + 0.001 * (v - u), v + 0.001 * (u - v)
    close(np.load("u.npy"), u)
    close(np.load("v.npy"), v)


def test_a_loop_whose_types_have_since_been_widened():
    """It carried f32, c64 and i64."""
    take_sample("format-1-widened")
    assert "resumes after pass 1024\n" in millrace("run", "case.yaml", *KEEP).stderr
    got = [np.load(f"{name}.npy") for name in ("total", "turned", "n")]
    assert [array.dtype for array in got] == ["f8", "c16", "u8"]
    assert [array.tolist() for array in got] == [[15e4, 5e4], [3e5j, 1e5j], [2**32 + 100003]]


def test_chunks():
    """It has 2 of 6 chunks, with 1000 added. Later releases compute them again."""
    take_sample("format-1-chunks")
    said = millrace("run", "case.yaml", *KEEP, "--memory", "2K").stderr
    want = 2.0 * np.fromfile("data.raw", "u1").reshape(6, 50) + 0.5
    assert "computed again" in said
    np.testing.assert_array_equal(np.load("out.npy"), want)
    assert list(Path("kept").iterdir()) == [INDEX]


@pytest.mark.parametrize("memory", ["4K", "1M"])
def test_chunks_of_two_stages(memory):
    """With 4K, it has all the partial results of a mean, and the first chunk of an output."""
    take_sample("format-1-stages")
    millrace("run", "case.yaml", *KEEP, "--memory", memory)
    x = np.load("data.npy")
    close(np.load("out.npy"), ndimage.correlate(x - x.mean(), [[1], [2], [1]]))


@pytest.mark.parametrize("memory", ["25K", "31K"])
def test_partial_results_of_equal_work(memory):
    """With 25K, it has two of four partial results for each of two sums that are now one."""
    take_sample("format-1-partials")
    x = np.arange(1, 8009, dtype="<f4").reshape(1001, 8)
    x.tofile("data.raw")
    millrace("run", "case.yaml", *KEEP, "--memory", memory)
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["data"], 2 * x / x.sum(dtype="f8"), rtol=1e-5)


def test_an_installed_workflow_that_has_since_been_reworded():
    take_sample("format-1-installed")
    command = "run reaction-diffusion --set size=8 --set pictures=4 --set steps=5".split()
    assert "resumes after pass 2\n" in millrace(*command, *KEEP).stderr
    resumed = np.load("pattern.npy")
    millrace(*command)
    close(resumed, np.load("pattern.npy"))


@pytest.mark.slow
def test_a_network_whose_backward_pass_was_written_by_hand():
    take_sample("format-1-network")
    settings = "images=i.npy labels=l.npy test_images=i.npy test_labels=l.npy classes=2 width=4"
    settings += " batch=10 epochs=400 rate=0.002"
    command = ["run", "train-network", *(f"--set={each}" for each in settings.split())]
    assert "resumes after pass 19\n" in millrace(*command, *KEEP).stderr
    Path("network.h5").rename("resumed.h5")
    millrace(*command)
    with h5py.File("resumed.h5") as resumed, h5py.File("network.h5") as unbroken:
        close(resumed["w1"], unbroken["w1"])
