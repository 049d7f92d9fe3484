"""transpose, reshape, slice, take, concat and pad, against NumPy."""

import json

import numpy as np
import pytest
from batches import compared, joined, together
from harness import close, millrace, refused, run, workflow

X = np.arange(4 * 5 * 6, dtype="u2").reshape(4, 5, 6)
NUMPY_MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}


def indexed(array, text):
    return np.asarray(eval(f"array[{text}]", {"array": array}))


def transpose_and_reshape():
    return joined(
        {
            "{type: transpose, in: x}": X.T,
            "{type: reshape, in: turned, shape: [3, -1, 2]}": X.transpose(1, 2, 0).reshape(
                3, -1, 2
            ),
            "{type: reshape, in: empty, shape: [3, -1]}": np.zeros((3, 0)),
        },
        units="turned: {type: transpose, in: x, axes: [1, -1, 0]}",
        x=X,
        empty=np.zeros((0, 6)),
    )


def slices():
    texts = ["1:, 3:-9:-1, ::-2", "..., -1", "3, 0, 2,", "None, 2:99, ..., None", "3:1"]
    return joined(
        {f"{{type: slice, in: x, at: '{text}'}}": indexed(X, text) for text in texts}, x=X
    )


def test_every_kind_of_range_has_numpy_s_length():
    ends = [
        "",
        "0",
        "2",
        "5",
        "6",
        "-1",
        "-5",
        "-6",
        "99999999999999999999",
        "-99999999999999999999",
    ]
    texts = [f"{a}:{b}:{step}" for a in ends for b in ends for step in ("", 2, -1, -3, ends[-1])]
    units = "\n".join(f"s{i}: {{type: slice, in: x, at: '{t}'}}" for i, t in enumerate(texts))
    listed = json.loads(millrace("check", workflow(units, x=np.arange(5)), "--json").stdout)
    shapes = {unit["unit"]: unit["outputs"][0]["shape"] for unit in listed}
    for i, text in enumerate(texts):
        assert shapes[f"s{i}"] == [len(indexed(np.arange(5), text))], text


def take():
    picks = np.int8([[4, -5], [0, 0], [-1, 2]])
    return joined(
        {
            "{type: take, in: x, indices: picks, axis: 1}": X.take(picks, 1),
            "{type: take, in: x, indices: [2, 0, -1], axis: -1}": X.take([2, 0, -1], -1),
            "{type: take, in: x, indices: -2}": X[-2],
            "{type: take, in: x, indices: none}": X[:0],
        },
        x=X,
        picks=picks,
        none=np.zeros(0, "i4"),
    )


@pytest.mark.parametrize("index", [4, -5, 2**32])
def test_an_index_out_of_range_fails_the_run(index):
    text = "y: {type: take, in: x, indices: picks}\nsave: {type: write, in: y, path: y.npy}"
    refused(text, "unit 'y'", "out of range", status=1, x=X, picks=np.array([0, index]))


def concat():
    y = X[:, :2] + 1000
    return compared(
        {
            "{type: concat, in: [y, none, x, y], axis: -2}": np.concatenate([y, X, y], 1),
            "{type: concat, in: [x]}": X,
        },
        x=X,
        y=y,
        none=X[:, :0],
    )


def pads_wider_than_the_array():
    width = [(0, 0), (2, 0), (13, 14)]
    cases = {
        f"{{type: pad, in: x, width: [[2, 0], [13, 14]], mode: {mode}}}": X.take(
            np.pad(np.arange(5), width[1], name), 1
        ).take(np.pad(np.arange(6), 24, name)[11:-10], 2)
        for mode, name in NUMPY_MODES.items()
    }
    cases["{type: pad, in: x, width: [[2, 0], [13, 14]]}"] = np.pad(X, width)
    cases["{type: pad, in: x, width: 1}"] = np.pad(X, 1)
    return joined(cases, x=X)


def test_results():
    together(transpose_and_reshape(), slices(), take(), concat(), pads_wider_than_the_array())


@pytest.mark.parametrize(
    "unit, says",
    [
        ("transpose, axes: [0, 1]", "has 3"),
        ("transpose, axes: [0, 1, -2]", "twice"),
        ("reshape, shape: [7, -1]", "120 elements"),
        ("reshape, shape: [-1, -1]", "only one"),
        ("reshape, shape: [0, -1]", "do not fit"),
        ("slice, at: '4'", "out of range"),
        ("slice, at: '::0'", "zero"),
        ("slice, at: '1, 1, 1, 1'", "names 4 axes"),
        ("slice, at: '..., ...'", "only one"),
        ("slice, at: '1:2:3:4'", "whole number"),
        ("slice, at: '1.5'", "whole number"),
        ("slice, at: '1,,2'", "empty part"),
        ("slice, at: 'None,None,None,None,None,None'", "more than 8"),
        ("take, indices: [0.5]", "integers"),
        ("pad, width: [1, 2, 3]", "[before, after]"),
        ("pad, width: -1", "width"),
    ],
)
def test_refusals(unit, says):
    refused(f"y: {{in: x, type: {unit}}}", "case.yaml:2:", "unit 'y'", says, x=X)


def test_concat_refuses_arrays_that_differ():
    refused("y: {type: concat, in: [x, x * 0.5]}", "f32", "u16", x=X)
    refused("y: {type: concat, in: [x, z]}", "[4, 5, 6]", "[4, 6]", x=X, z=X[:, 0])


def test_a_held_index_is_told_from_the_last():
    """An assembler for NVIDIA's GPUs took every index for the last."""
    text = "last: where(pad(arange(11), 3, mode=nearest) == 10, -8.0, f64(x) * 0.7)"
    want = np.where(np.pad(np.arange(11), 3, "edge") == 10, -8, np.arange(17) * 0.7)
    close(run(text, x=np.arange(17.0))["last"], want)
