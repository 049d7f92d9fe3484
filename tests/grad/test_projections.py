"""The derivatives of `project` and `backproject`, against differences of NumPy's versions."""

import gradients
import numpy as np
from harness import close, refused, run
from projectors import joseph, smear


def test_against_differences(rng, either_plan):
    angles = np.concatenate([np.arange(3) * np.pi / 4, rng.uniform(-7, 7, 6)])
    cases = [
        ("project(x, angles, 3.3, 10) ** 2", "joseph(x, angles, 3.3, 10) ** 2"),
        ("backproject(x, angles, 2.6, 8) ** 2", "smear(x, angles, 2.6, 8) ** 2"),
    ]
    names = {"joseph": joseph, "smear": smear}
    gradients.check(cases, rng, names=names, x=rng.normal(size=(9, 6)), angles=angles)


def test_stacks_and_second_derivatives_as_on_a_gpu(rng, monkeypatch):
    monkeypatch.setenv("MILLRACE_PLAN_AS", "gpu")
    x, v = rng.normal(size=(2, 5, 35, 70)).astype("f4")
    angles = rng.uniform(0, 7, 11)
    text = """
        slope: grad(sum(project(x, angles, 30.2) ** 2) / 2, x)
        curve: grad(sum(slope * v), x)
    """
    out = run(text, x=x, v=v, angles=angles)
    px, pv = (np.array([joseph(s, angles, 30.2, 70) for s in each]) for each in (x, v))
    close(np.sum(out["slope"] * x, dtype="f8"), np.sum(px * px), 1e-5)
    close(np.sum(out["curve"] * v, dtype="f8"), np.sum(pv * pv), 1e-5)


def test_the_geometry_has_no_derivative():
    text = "c: 2.5\ng: grad(sum(project(x, [0, 1], c)), c)"
    refused(text, "derivative", x=np.ones((4, 4), "f4"))
