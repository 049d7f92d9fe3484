"""Seeded random workflows have the same bits in chunks as they do whole.

Their values are small whole numbers, so that no order of arithmetic rounds.
STREAM_SEEDS="FIRST END" picks other seeds.
"""

import json
import os
import random

import numpy as np
import pytest
from harness import close, run

SHAPES = [(45, 38, 52), (600, 90), (2100, 24), (50_000,)]
MODES = ["reflect", "mirror", "nearest", "constant", "wrap"]


class Steps:
    """Each step gives the text of a unit on `source`, and an array of its result's shape."""

    def __init__(self, pick, name, shapes):
        self.pick, self.name, self.shapes = pick, name, shapes
        self.source, self.shape = list(shapes.items())[-1]
        self.twin = pick.choice([other for other in shapes if shapes[other] == self.shape])
        self.like = np.empty(self.shape, "u1")
        longest = int(np.argmax(self.shape))
        self.axis = pick.choice([longest, longest, pick.randrange(len(self.shape))])
        self.extent = self.shape[self.axis]
        self.mode = pick.choice(MODES)
        self.op = pick.choice(["max", "min"])

    def along(self, value, otherwise):
        return [value if axis == self.axis else otherwise for axis in range(len(self.shape))]

    def cut(self, source, text):
        return f"{source}[{', '.join(self.along(text, ':'))}]"

    def formula(self):
        return f"({self.source} * 3 - {self.twin}) % 101", self.like

    def coordinates(self):
        places = f"reshape(f32(arange({self.extent})), {self.along(-1, 1)})"
        return f"({self.source} + {places}) % 101", self.like

    def window(self):
        sizes = [self.pick.choice([1, 2, 3, 5]) for _ in self.shape]
        return f"maximum({self.source}, size={sizes}, mode={self.mode}) * 7 % 101", self.like

    def neighbours(self):
        padded = f"pad({self.source}, {self.along([2, 1], [0, 0])}, {self.mode})"
        return f"({self.cut(padded, '3:')} + 2 * {self.cut(padded, ':-3')}) % 101", self.like

    def roll(self):
        shift = self.pick.choice([1, -2, self.pick.randrange(self.extent)])
        return f"(roll({self.source}, {shift}, {self.axis}) + {self.twin}) % 101", self.like

    def whole_value(self):
        return f"({self.source} + {self.op}({self.twin} * 13 % 97)) % 101", self.like

    def value_of_lines(self):
        top = f"{self.op}({self.source}, axis={self.axis}, keepdims=true)"
        return f"({self.source} * 2 + {top}) % 101", self.like

    def probe(self):
        """An element, a row or a part of the array."""
        first = self.pick.randrange(self.extent)
        element = f"{self.source}{[self.pick.randrange(extent) for extent in self.shape]}"
        row = self.cut(self.source, f"{first}:{first + 1}")
        part = f"max({self.cut(self.source, f'{first}:')})"
        return f"({self.twin} * 2 + {self.pick.choice([element, row, part])}) % 101", self.like

    def scan(self):
        return f"f32(cumsum(i32({self.source}), {self.axis}) % 101)", self.like

    def transpose(self):
        order = self.pick.sample(range(len(self.shape)), len(self.shape))
        return f"transpose({self.source}, {order})", self.like.transpose(order)

    def slice(self):
        start, step = self.pick.choice([(1, 1), (3, 1), (0, 2), (None, -1)])
        like = self.like[tuple(self.along(slice(start, None, step), slice(None)))]
        return self.cut(self.source, f"{start or ''}::{step}"), like

    def reshape(self):
        merged = (*self.shape[: self.axis], -1, *self.shape[self.axis + 2 :])
        return f"reshape({self.source}, {list(merged)})", self.like.reshape(merged)

    def pad(self):
        widths = [self.pick.choice([0, 1, 2, self.pick.randrange(self.extent)]) for _ in "ab"]
        widths = self.along(widths, [0, 0])
        return f"pad({self.source}, {widths}, {self.mode})", np.pad(self.like, widths)

    def concat(self):
        like = np.concatenate([self.like, self.like], self.axis)
        return f"concat([{self.source}, 100 - {self.twin}], axis={self.axis})", like

    def segment(self):
        size, step = self.pick.choice([(4, 2), (3, 1), (2, 3)])
        like = self.like[..., : self.shape[-1] - size + 1 : step]
        return f"max(segment({self.source}, {size}, {step}), axis=-1)", like

    def take(self):
        picks = f"(arange({self.extent}) * 7919 + 5) % {self.extent}"
        return f"take({self.source}, {picks}, {self.axis})", self.like

    def loop(self):
        shapes, units = {**self.shapes, f"{self.name}_u": self.shape}, {}
        for number in range(self.pick.randint(1, 2)):
            name = f"{self.name}_{number}"
            inner = Steps(self.pick, name, shapes)
            kinds = [inner.formula, inner.window, inner.neighbours, inner.roll] * 3
            kinds += [inner.coordinates, inner.whole_value, inner.value_of_lines, inner.scan]
            kinds += [inner.probe]
            units[name] = self.pick.choice(kinds + [inner.loop] * (len(self.name) < 3))()[0]
            shapes[name] = self.shape
        following = f"({name} + {self.name}_n) % 101"
        carry = {f"{self.name}_u": {"start": self.source, "next": following}}
        count = self.pick.choice([1, 2, 5, 23] if len(self.name) < 3 else [2, 3])
        loop = {"type": "loop", "count": count, "counter": f"{self.name}_n"}
        return {**loop, "carry": carry, "units": units}, self.like

    def any(self):
        names = "formula coordinates window neighbours roll whole_value value_of_lines scan"
        names += " transpose slice reshape pad concat segment take probe loop loop loop"
        return getattr(self, self.pick.choice(names.split()))()


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("STREAM_SEEDS", "1 2").split())))
def test_random_graphs_have_the_same_bits_in_chunks(seed):
    pick = random.Random(seed)
    x = np.random.default_rng(seed).integers(0, 101, pick.choice(SHAPES)).astype("f4")
    shapes, lines = {"x": x.shape}, []
    for name in ["u0", "u1", "u2", "u3"]:
        unit, like = Steps(pick, name, shapes).any()
        shapes[name] = like.shape
        lines.append(f"{name}: {json.dumps(unit)}")
    text, outputs = "\n".join(lines), ["u3", pick.choice(["u0", "u1", "u2"])]
    whole = run(text, outputs=outputs, x=x)
    limit = pick.randrange(128 << 10, max(whole.report["peak_device_bytes"], 200 << 10))
    pieces = run(text, "--memory", limit, outputs=outputs, x=x)
    assert pieces.report["peak_device_bytes"] <= limit
    for name in outputs:
        close(pieces[name], whole[name], 0, f"{name} under {limit} of\n{text}\n")


FOLDS = {
    "sum({}, {})": np.sum,
    "min({}, axis={})": np.min,
    "max({}, axis={})": np.max,
    "var({}, {})": np.var,
}


@pytest.mark.parametrize("seed", range(*map(int, os.environ.get("STREAM_SEEDS", "1 2").split())))
def test_random_folds_share_passes_rightly(seed):
    """Along any axes of the same data, and of what earlier ones gave."""
    pick = random.Random(seed)
    x = np.random.default_rng(seed).integers(-9, 10, (70, 24, 50)).astype("f4")
    large, wanted = {"x": x, "(x * x)": x * x, "x[::-1]": x[::-1], "x.T": x.T}, {}
    for _ in range(6):
        name, (call, fold) = pick.choice(list(large)), pick.choice(list(FOLDS.items()))
        axes = sorted(pick.sample(range(3), pick.choice([1, 2, 2, 3])))
        text = call.format(name, axes)
        wanted[text] = fold(large[name].astype("f8"), tuple(axes))
        if fold in (np.min, np.max):
            large[f"(x - max({text}))"] = x - wanted[text].max()
    units = "\n".join(f"y{n}: {text}" for n, text in enumerate(wanted))
    out = run(units, "--memory", pick.randrange(128 << 10, 300 << 10), x=x)
    for n, (text, want) in enumerate(wanted.items()):
        close(out[f"y{n}"], want, name=text)
