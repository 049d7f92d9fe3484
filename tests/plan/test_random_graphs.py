"""Random workflows give NumPy's results, however they are planned."""


import pytest
from random_graphs import Graph, seeds


@pytest.mark.parametrize("seed", seeds(2))
def test_fused(seed, either_plan):
    Graph(2 * seed + (either_plan == "gpu")).check()


@pytest.mark.parametrize("seed", seeds(1))
def test_unfused(seed):
    graph = Graph(seed, steps=10)
    assert graph.check("--no-fuse").report["launches"] > graph.check().report["launches"]


@pytest.mark.parametrize("seed", seeds(1))
def test_large(seed, either_plan):
    Graph(1000 + 2 * seed + (either_plan == "gpu"), steps=10, size=300000).check()
