"""Arrays that are on the device: kernels use them in place, and never change an input."""

import os

import millrace
import numpy as np
import pytest
from harness import close, whole
from random_graphs import Graph, seeds
from surroundings import function, own_folder, same  # noqa: F401

X = np.arange(12, dtype="f4").reshape(3, 4)


def kinds(workflow):
    return [step["kind"] for stage in workflow.plan()["stages"] for step in stage["steps"]]


@pytest.mark.filterwarnings("ignore:.*before its `until` held")
@pytest.mark.parametrize("seed", seeds(1))
def test_random_graphs(seed):
    graph = Graph(seed, steps=24 if "MILLRACE_SLOW_TESTS" in os.environ else 10, size=500)
    names = ", ".join(value.name for value in graph.exact)
    text = f"inputs: [{', '.join(graph.inputs)}]\noutputs: [{names}, {next(iter(graph.inputs))}]\n"
    workflow = millrace.Workflow(text + whole(graph.text()))
    inputs = {name: millrace.to_device(array) for name, array in graph.inputs.items()}
    # The later calls replay, on other outputs and then on freed ones.
    calls = [workflow(**inputs) for _ in range(3)]
    calls += [list(map(np.asarray, workflow(**inputs))) for _ in range(3)]
    assert "upload" not in kinds(workflow)
    for results in calls:
        for value, result in zip(graph.exact, results):
            close(result, value.array, 0, value.text)
    for name, array in graph.inputs.items():
        same(inputs[name], array)


def test_outputs_that_no_kernel_writes_there(capsys):
    loop = {"type": "loop", "count": 3, "carry": {"u": {"start": "x", "next": "u + x"}}}
    units = {"more": loop, "twice": "2 * x", "shown": "print(x[0, 1])", "kept": "write(x, 'x.npy')"}
    outputs = dict(a="x", b="twice", c="ravel(twice)", d="[1, 2]", e="more.u", f="k", g="x[:0]")
    workflow = function("x k", units, **outputs)
    for x in (X, X + 1):
        results = workflow(millrace.to_device(x), np.int8(7))
        for got, want in zip(results, [x, 2 * x, 2 * x.ravel(), [1, 2], 4 * x, np.int8(7), x[:0]]):
            assert isinstance(got, millrace.DeviceArray)
            same(got, want)
        same(np.load("x.npy"), x)
    assert capsys.readouterr().out == "shown = 1.0\nshown = 2.0\n"


def test_results_that_kernels_change_in_place():
    count = function("keys", y="scatter(keys=keys, size=3, op=count)")
    for keys in (np.int16([0, 2, 2, 0, 2]), np.int16([1, 1, 1, 1, 0])):
        assert np.asarray(count(millrace.to_device(keys))).tolist() == [*np.bincount(keys, None, 3)]


def test_a_length_that_depends_on_the_data():
    areas = function("x", {"found": "measure(label(x))"}, y="found.area")
    for row, want in (([1, 1, 0, 1, 0], [2, 1]), ([0] * 5, []), ([1, 0, 1, 0, 1], [1, 1, 1])):
        for put in (np.asarray, millrace.to_device):
            assert np.asarray(areas(put(np.array([row], bool)))).tolist() == want


def test_work_that_does_not_fit_is_streamed():
    x = np.random.default_rng(1).integers(0, 9, 300).astype("f4")
    options = {"memory": 100000}
    spread = function("x", {"w": "write(x[:, None] - x, 'all.npy')"}, options=options, y="x")
    same(spread(millrace.to_device(x)), x)
    same(np.load("all.npy"), x[:, None] - x)
    assert spread.report()["chunks"] > 1


def test_what_cannot_work_is_refused():
    with pytest.raises(millrace.WorkflowError, match="snapshots"):
        function("x", y="x", options={"snapshot": "kept"})(millrace.to_device(X))
    with pytest.raises(millrace.WorkflowError, match="C order"):
        function("x", y="x", options={"snapshot": "kept"})(X.T)
    with pytest.raises(millrace.WorkflowError, match="'x': it needs 64.0.KiB"):
        function("x", y="x", options={"memory": 60000})(millrace.to_device(np.zeros(8192)))
    with pytest.raises(ValueError, match="copy"):
        millrace.to_device(X).__array__(copy=False)
