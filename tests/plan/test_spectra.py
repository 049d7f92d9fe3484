"""The rewrites of Fourier transforms: what they save, and that they keep NumPy's results."""

import json
from pathlib import Path

import numpy as np
import pytest
from batches import GPU, Batch, together
from harness import close, millrace, workflow
from random_graphs import seeds
from random_spectra import random_chain


def chain_batch(seed):
    dtype, tolerance = ("f8", 1e-12) if seed % 4 == 3 else ("f4", 3e-5)
    units, inputs, outputs = random_chain(np.random.default_rng(seed), dtype)

    def verify(*arrays):
        for got, (name, want) in zip(arrays, outputs.items()):
            assert np.iscomplexobj(got) == np.iscomplexobj(want)
            close(got, want, tolerance, f"{name} of seed {seed}:\n{units}\n")

    return Batch(units, inputs, list(outputs), verify)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_random_chains(seed, either_plan):
    first = 8 * seed + (4 if either_plan == "gpu" else 0)
    together(*map(chain_batch, range(first, first + 4)))


@pytest.mark.parametrize("plan", ["gpu", "cpu"])
@pytest.mark.parametrize("seed", seeds(1))
def test_random_chains_have_no_races_and_no_stray_accesses(seed, plan, simulator):
    first = 1000 + 8 * seed + (4 if plan == "gpu" else 0)
    together(*map(chain_batch, range(first, first + 4)), env=simulator | {"MILLRACE_PLAN_AS": plan})
    assert Path("found").read_text() == ""


def kernels(units, **inputs):
    """Each kernel's name, and its bytes as a multiple of those of x."""
    file = workflow(units, ["y"], **inputs)
    (stage,) = json.loads(millrace("plan", file, "--json", env=GPU).stdout)["stages"]
    steps = [step for step in stage["steps"] if step["kind"] == "kernel"]
    return [(step["name"], round(step["bytes"] / inputs["x"].nbytes)) for step in steps]


X, H = np.zeros((64, 128, 256), "f4"), np.zeros((128, 256), "c8")


@pytest.mark.parametrize(
    "text, want",
    [
        ("fft(x)", [("fft", 3)]),
        ("abs(fft(x))[..., :129]", [("fft", 2)]),
        ("fft2(x)[..., :129]", [("fft", 2), ("fft", 2)]),
        ("real(ifft2(complex(x, 1)))", [("fft", 2), ("fft", 2)]),
        ("real(ifft(fft(x) * h))", [("convolve", 2)]),
        ("ifft(fft(x) * h)", [("convolve", 3)]),
        ("real(ifft(fft(complex(x, 1)) * h))", [("convolve", 2)]),
        ("real(ifft2(fft2(x) * h * h / (abs(h) + 1)))", [("fft", 2), ("convolve", 2), ("fft", 2)]),
        ("irfft2(rfft2(x) * h[:, :129])", [("fft", 2), ("convolve", 2), ("fft", 2)]),
        ("abs(ifft2(abs(fft2(x)) ** 2))", [("fft", 2), ("convolve", 2), ("fft", 2)]),
    ],
)
def test_kernels_and_traffic(text, want):
    assert [step for step in kernels(f"y: {text}", x=X, h=H) if step[1]] == want


def test_a_small_table_of_phases_stays_out_of_a_transform():
    """Its stores are unrolled, so that a function in them is compiled dozens of times."""
    inputs = dict(x=np.zeros((512, 96), "c8"), a=np.zeros(96, "f4"))
    assert kernels("y: fft(x) * sin(a)", **inputs) == [("map", 0), ("fft", 2)]
    assert kernels("y: fft(x) * (a + 1)", **inputs) == [("fft", 2)]


def test_a_spectrum_that_is_also_used_is_computed_once():
    steps = kernels("f: fft(x)\ny: real(ifft(f * h)) + abs(f)", x=X, h=H)
    assert [name for name, size in steps if size] == ["fft", "fft"]


@pytest.mark.parametrize("env", [None, GPU], ids=["own", "gpu"])
def test_stacks_of_other_lengths_share_kernels(env):
    def sources(frames):
        file = workflow(
            "y: irfft2(rfft2(x) * h)", ["y"], x=np.zeros((frames, 48, 40), "f4"), h=H[:48, :21]
        )
        (stage,) = json.loads(millrace("plan", file, "--json", "--source", env=env).stdout)[
            "stages"
        ]
        return [step["source"] for step in stage["steps"] if step["kind"] == "kernel"]

    assert sources(100) == sources(101)
