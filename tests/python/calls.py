"""Loading workflows, and calling them on the host's arrays."""

import contextlib
import io
import json
import os
import re
import threading
from pathlib import Path
from xml.etree import ElementTree

import millrace
import numpy as np
import pytest
from harness import ROOT, TYPES, close
from surroundings import function, own_folder, random_view, same  # noqa: F401

X = np.arange(12, dtype="f4").reshape(3, 4)
SCALING = "params: {gain: 2}\ninputs: [x]\noutputs: {y: x * $gain}\n"


def test_sources():
    Path("scaling.yaml").write_text(SCALING, "utf-16")
    as_dict = {"params": {"gain": 2}, "inputs": ["x"], "outputs": {"y": "x * $gain"}}
    for source in (SCALING, as_dict, json.dumps(as_dict), "scaling.yaml", Path("scaling.yaml")):
        same(millrace.run(source, X), 2 * X)
    loaded = millrace.Workflow("scaling.yaml")
    os.chdir("..")
    same(loaded(x=X), 2 * X)


def test_plans_again_for_other_shapes_types_and_parameters():
    scale = millrace.Workflow(SCALING, {"gain": 3})
    first = scale(X)
    same(scale(X[:2] + 1), 3 * X[:2] + 3)
    same(scale(X.astype("f8")), 3 * X.astype("f8"))
    same(scale(X, gain=np.array([1, 2, 3, 4])), X * np.float32([1, 2, 3, 4]))
    same(scale(X + 1, gain=None), 3 * X + 3)
    same(first, 3 * X)
    assert len(scale._plans) == 4


def test_few_plans_are_kept():
    keep = function("x", y="x")
    for count in range(40):
        same(keep(np.arange(count)), np.arange(count))
    assert len(keep._plans) == 16


@pytest.mark.parametrize("memory", [None, 40000], ids=["whole", "streamed"])
def test_any_type_and_layout(memory):
    rng, keep = np.random.default_rng(1), function("x", y="x", options={"memory": memory})
    for dtype in 3 * list(TYPES.values()):
        shape = (60, 9, 50) if memory else rng.integers(1, 6, rng.integers(1, 5))
        view = random_view(rng, tuple(shape), dtype)
        same(keep(view), view)
    assert keep.report()["chunks"] > 1 or not memory


def test_arrays_as_files_give_them():
    keep = function("x", y="x")
    same(keep(X.astype(">f4")), X)
    table = np.array([(1, 2.5), (3, 4.5)], "u1, f4")
    same(keep(table["f1"]), table["f1"])
    np.save("x.npy", X)
    same(keep(np.load("x.npy", mmap_mode="r")[:, 1]), X[:, 1])
    same(keep([[1, 2]]), [[1, 2]])
    same(keep(np.float16(2)), np.float16(2))
    same(keep(X[:0, ::2]), X[:0, ::2])


def test_numbers_widen_no_float_and_lose_no_digits():
    scale = function("x k", y="x * k")
    same(scale(X, 0.1), X * np.float32(0.1))
    same(scale(X, 40000), X * np.float32(40000))
    same(scale(X, 2**24 + 1), X.astype("f8") * (2**24 + 1))
    same(scale(X.astype("f8"), 0.1), X.astype("f8") * 0.1)


def test_outputs_are_named():
    results = function("x", a="x", b="x", **{"no name": "x"})(X)
    assert results._fields == ("a", "b", "_2") and not np.shares_memory(results.a, results.b)
    same(results[2], X)


def test_text_stays_text():
    for name in ("a \"b\" #c: 'd' é😀 .npy", "[ab].npy", "null.npy"):
        for units, given in (
            ({"w": {"type": "write", "in": "x", "path": name}}, {}),
            ({"w": "write(x, $to)"}, {"to": Path(name)}),
        ):
            assert function("x", units, {"to": ""})(X, **given) == {}
            same(np.load(name), X)
            os.remove(name)


def test_files_are_looked_at_for_each_call():
    read = function("", y="read('x.npy')")
    for array in (X, X[:2].astype("i2")):
        np.save("x.npy", array)
        same(read(), array)
    write = function("x", {"w": "write(x, 'y.npy')"})
    for _ in range(2):
        os.mkdir("deeper")
        os.chdir("deeper")
        write(X)
        same(np.load("y.npy"), X)


@pytest.mark.parametrize(
    "arrays, keywords, error, words",
    [
        ((), {}, TypeError, "each of its inputs"),
        ((X, X), {}, TypeError, "each of its inputs"),
        ((X,), {"x": X}, TypeError, "each of its inputs"),
        ((X,), {"gian": 1}, TypeError, "'gian'; it takes: x, gain"),
        ((X,), {"gain": {1}}, TypeError, "set"),
        ((X,), {"gain": "1\0"}, ValueError, "null"),
        ((X,), {"gain": "x"}, millrace.WorkflowError, "must be a number"),
        ((X,), {"device": "abacus"}, millrace.WorkflowError, "no device matches"),
        ((np.array(["a"]),), {}, TypeError, "'x': Millrace has no type for <U1"),
        ((None,), {}, TypeError, "'x'"),
        ((np.ma.masked_less(X, 2),), {}, TypeError, "mask"),
        ((np.zeros([1] * 9),), {}, ValueError, "8 axes"),
    ],
)
def test_wrong_calls(arrays, keywords, error, words):
    with pytest.raises(error, match=words):
        millrace.run(SCALING, *arrays, **keywords)


def test_ready_workflows_by_name():
    assert {each["name"] for each in millrace.workflows()} == {
        file.stem for file in ROOT.glob("workflows/*.yaml")
    }
    with pytest.raises(TypeError, match="'scan' needs a value. The HDF5"):
        millrace.run("reconstruct")
    with pytest.raises(millrace.WorkflowError, match="absent.h5"):
        millrace.run("reconstruct", scan=Path("absent.h5"))
    with pytest.raises(millrace.WorkflowError, match="cannot read the workflow"):
        millrace.Workflow("reconstruction")


def test_threads_share_a_workflow():
    scale, results = millrace.Workflow(SCALING), {}

    def work(number):
        results[number] = [scale(X + number) for _ in range(30)]

    threads = [threading.Thread(target=work, args=[number]) for number in range(3)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    for number in range(3):
        same(results[number], [2 * (X + number)] * 30)


def test_plain_data():
    device = millrace.devices()[0]
    assert {"id", "name", "memory_bytes", "ratings"} <= set(device)
    assert "reduce" in {unit["type"] for unit in millrace.units()}
    options = {"keep_values": True, "profile": True}
    twice = function("x", {"z": "x * 2"}, options=options, y="z")
    with pytest.raises(TypeError, match="call it first"):
        twice.dump()
    twice(X)
    same(twice.value("z"), 2 * X)
    (unit,) = twice.dump(full=True)
    assert unit["attributes"]["out.value"] == (2 * X).tolist()
    assert twice.report()["launches"] == 1 and "kernel" in {at["kind"] for at in twice.timeline()}
    with pytest.raises(KeyError):
        twice.value("absent")


@pytest.mark.skipif("MILLRACE_SLOW_TESTS" not in os.environ, reason="slow")
def test_ratings():
    name = millrace.devices()[0]["id"]
    (rating,) = millrace.rate(name, "f32", 32)
    assert rating["dtype"] == "f32" and rating["gflops"] > 0 and millrace.ratings(name) == [rating]


def drawn(workflow):
    """The names of the boxes from the top down, and the number of arrows."""
    picture = ElementTree.fromstring(workflow._repr_svg_())
    places = [[float(at.get(key)) for key in ("x", "y", "width")] for at in picture if at.get("rx")]
    for x, y, width in places:
        assert 0 <= x and x + width <= float(picture.get("width"))
        assert sum(y == row and x <= left < x + width for left, row, _ in places) == 1
    names = sorted((float(at.get("y")), at.text) for at in picture if at.get("font-weight"))
    return [name for _, name in names], sum(" m" in at.get("d", "") for at in picture)


def test_shown_as_its_graph():
    odd = '<a "&amp;" \\n>'
    twice = function("x", {"z": "x * 2", odd: "write(z, 'z.npy')"}, y="z")
    assert drawn(twice) == (["x", "<dict>", "y"], 2)
    twice(X)
    assert drawn(twice) == (["x", "z", odd, "y"], 3)
    demo = millrace.Workflow("reaction-diffusion")
    names, arrows = drawn(demo)
    assert {unit["unit"] for unit in demo.dump()} <= set(names) and arrows >= len(names) - 1


def test_the_manual_s_first_example():
    text = (ROOT / "docs/python.md").read_text()
    names = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(re.search(r"```python\n(.*?)```", text, re.S)[1], names)
    frames = names["frames"]
    close(names["totals"], 2 * (frames - frames.mean(0)).clip(0).sum((1, 2)))
