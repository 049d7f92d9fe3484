"""Random workflows give NumPy's results, however they are planned."""


from pathlib import Path

import pytest
from random_graphs import Graph, seeds


@pytest.mark.parametrize("seed", seeds(1))
def test_fused(seed):
    Graph(2 * seed).check()


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_fused_as_for_a_gpu(seed):
    Graph(2 * seed + 1).check(env={"MILLRACE_PLAN_AS": "gpu"})


@pytest.mark.parametrize("seed", seeds(1))
def test_unfused(seed):
    graph = Graph(seed, steps=10)
    assert graph.check("--no-fuse").report["launches"] > graph.check().report["launches"]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.slow
def test_large(seed, either_plan):
    Graph(1000 + 2 * seed + (either_plan == "gpu"), steps=10, size=300000).check()


@pytest.mark.parametrize("seed", seeds(2))
def test_no_races_and_no_stray_accesses(seed, simulator):
    Graph(2001 + seed, steps=16, size=1500).check(env=simulator)
    assert Path("found").read_text() == ""
