"""The planner keeps the rules of its forms, and shows them. Planning alone compiles nothing, so it
takes more random graphs than the tests that run them. conftest.py turns the verifier on."""

import numpy as np
import random_stencils
from harness import millrace, workflow
from random_graphs import Graph, seeds


def plan(text, outputs, *arguments, **inputs):
    return millrace("plan", workflow(text, outputs, **inputs), *arguments).stdout


def test_random_graphs_keep_the_rules(either_plan):
    for seed in seeds(4):
        graph = Graph(3000 + 2 * seed + (either_plan == "gpu"))
        outputs = [value.name for value in graph.exact + graph.rounded]
        assert "kernel" in plan(graph.text(), outputs, **graph.inputs)


def test_random_stencils_keep_the_rules(either_plan):
    programs = 0
    for seed in seeds(3):
        for kind in random_stencils.pipeline, random_stencils.loop:
            text, inputs, wanted = kind(3000 + 2 * seed + (either_plan == "gpu"))
            programs += plan(text, list(wanted), "--forms", **inputs).count("cell program")
    assert programs > 0


def test_each_form_is_shown(either_plan):
    shown = plan(
        """
        y:
          type: loop
          count: 64
          carry: {u: {start: x, next: b}}
          units: {b: {type: correlate, in: u, weights: [[1, 0, 2]], mode: nearest}}
        """,
        ["y"],
        "--forms",
        x=np.zeros((300, 400), "f4"),
    )
    graph, lowered, program, schedule = shown.split("/* ---- ")[1:5]
    assert "= device(" in graph and "of 64 passes" in graph
    assert "= device(" not in lowered and ") tiles, " in lowered
    assert " nearest] = " in program and "[0, -1]" in program and "the next s" in program
    assert "across by" in schedule and " held as " in schedule
