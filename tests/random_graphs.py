"""Seeded random workflows, with their results from NumPy.

All values are whole numbers, small enough that every order of arithmetic is exact. So results must
be equal, however the engine fuses or splits the work. Only a few last steps round.

MILLRACE_SEEDS=FIRST:END picks other seeds, for a longer hunt.
"""

import json
import math
import os
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from harness import TYPES as ALL_TYPES
from harness import WITHOUT_F64, close, run

TYPES = {n: t for n, t in ALL_TYPES.items() if not (WITHOUT_F64 and n in ("f64", "c128"))}
NAMES = {dtype: name for name, dtype in ALL_TYPES.items()}
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 48, 64, 67, 128, 130, 257]
PADDING = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap",
           "constant": "constant"}  # fmt: skip
# The text, the function, and whether it takes complex numbers.
FORMULAS = [
    ("{0} + {1}", lambda a, b, c: a + b, True),
    ("{0} - 2 * {1}", lambda a, b, c: a - 2 * b, True),
    ("{0} * {1} + {2}", lambda a, b, c: a * b + c, True),
    ("3 - {0}", lambda a, b, c: 3 - a, True),
    ("where({1} == {2}, {0}, {1} - {2})", lambda a, b, c: np.where(b == c, a, b - c), True),
    ("max({0}, {1})", lambda a, b, c: np.maximum(a, b), False),
    ("abs({0}) % 5 - min({1}, 1)", lambda a, b, c: abs(a) % 5 - np.minimum(b, 1), False),
    ("{0} // 3", lambda a, b, c: a // 3, False),
    ("clip({0}, -4, 9)", lambda a, b, c: np.clip(a, -4, 9), False),
]


def seeds(count):
    return range(*map(int, os.environ.get("MILLRACE_SEEDS", f"0:{count}").split(":")))


class Unsuitable(Exception):
    """A step that does not apply to the values that it picked, or would not be exact."""


def require(condition):
    if not condition:
        raise Unsuitable


def wide(array):
    return array.astype({"f": "f8", "c": "c16"}.get(array.dtype.kind, "i8"))


def is_long(dtype):
    return dtype.kind in "iu" and dtype.itemsize > 2


def common_type(*arrays):
    kinds = {array.dtype.kind for array in arrays}
    double = any(array.dtype in ("f8", "c16") for array in arrays)
    if "c" in kinds:
        return np.dtype("c16" if double else "c8")
    return np.dtype("f8" if double else "f4") if "f" in kinds else np.dtype("i8")


def cast(array, dtype):
    if dtype.kind in "iu":
        return np.clip(wide(array), np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**62)).astype(
            dtype
        )
    return array.astype(dtype)


@dataclass(eq=False)
class Value:
    name: str
    array: np.ndarray
    text: str = ""
    function: Callable | None = None
    operands: tuple = ()


class Graph:
    """`size` is about the number of elements in an input."""

    def __init__(self, seed, steps=24, size=6000, loops=True):
        self.random, self.size = random.Random(seed), size
        self.numbers = np.random.default_rng(seed)
        self.inputs, self.values, self.named = {}, [], 0
        self.steps = [self.formula] * 6 + [self.reduce, self.centre, self.transpose, self.slice] * 2
        self.steps += [self.reshape, self.reshape, self.convert, self.compare, self.take]
        self.steps += [self.pad, self.concat, self.gate]
        self.read(self.any_shape())
        self.grow(steps, self.steps + [self.loop] * loops)
        used = {operand for value in self.values for operand in value.operands}
        made = [value for value in self.values if value.text]
        self.exact = [value for value in made if value not in used or self.random.random() < 0.1]
        self.rounded = [self.round_off()]

    def text(self):
        return "\n".join(f"{v.name}: {v.text}" for v in self.values + self.rounded if v.text)

    def check(self, *arguments, env=None):
        outputs, text = self.exact + self.rounded, self.text()
        out = run(text, *arguments, outputs=[v.name for v in outputs], env=env, **self.inputs)
        for value in outputs:
            name = f"{value.name}: {value.text}"
            assert out[value.name].dtype == value.array.dtype, name
            close(out[value.name], value.array, 0 if value in self.exact else None, name)
        return out

    def grow(self, count, steps):
        for _ in range(count):
            while True:
                try:
                    self.random.choice(steps)()
                    break
                except Unsuitable:
                    pass

    def name(self):
        self.named += 1
        return f"v{self.named}"

    def any_shape(self):
        while True:
            shape = self.random.choices(EXTENTS, k=self.random.randint(1, 4))
            if self.random.random() < 0.2:
                shape[self.random.randrange(len(shape))] *= self.random.randint(8, 99)
            if self.size / 3 <= math.prod(shape) <= self.size * 2:
                return shape

    def read(self, shape, dtype=None, low=-4, high=5):
        dtype = np.dtype(dtype or self.random.choice([*TYPES.values(), *["f4"] * 6]))
        array = np.asarray(self.numbers.integers(low, high, shape))
        if dtype.kind == "c":
            array = array + 1j * self.numbers.integers(low, high, shape)
        value = Value(self.name(), np.asarray(cast(array, dtype)))
        self.inputs[value.name] = value.array
        return value if high != 5 else self.keep(value)

    def keep(self, value):
        self.values.append(value)
        return value

    def pick(self, real=False, rank=0):
        """Mostly a late one, for long chains, and seldom a small one."""
        weights = [1.3**place * (v.array.size + 9) ** 0.3 for place, v in enumerate(self.values)]
        (value,) = self.random.choices(self.values, weights)
        require(value.array.ndim >= rank and not (real and value.array.dtype.kind == "c"))
        return value

    def partner(self, value):
        """One that broadcasts to its shape."""
        shape = value.array.shape

        def fits(other):
            pairs = zip(other.array.shape[::-1], shape[::-1])
            return other.array.ndim <= len(shape) and all(a in (1, b) for a, b in pairs)

        if self.random.random() < 0.75:
            return self.random.choice(list(filter(fits, self.values)))
        own = [self.random.choice([1, extent, extent]) for extent in shape]
        return self.read(own[self.random.randint(0, len(own) // 2) :])

    def evaluate(self, function, arrays):
        array = np.asarray(function(*arrays))
        require(array.size <= 8 * self.size and array.ndim <= 8)
        require(abs(wide(array)).max(initial=0) < (2**11 if array.dtype == "f2" else 2**20))
        return array

    def add(self, text, function, *operands):
        array = self.evaluate(function, [operand.array for operand in operands])
        text = text.format(*(operand.name for operand in operands))
        text = text if text.startswith("{") else json.dumps(text)
        return self.keep(Value(self.name(), array, text, function, operands))

    def unit(self, kind, function, *operands, **attributes):
        settings = "".join(f", {key}: {json.dumps(each)}" for key, each in attributes.items())
        return self.add(f"{{{{type: {kind}, in: {{0}}{settings}}}}}", function, *operands)

    def formula(self, *operands):
        text, function, takes_complex = self.random.choice(FORMULAS)
        operands = list(operands or [self.pick()])
        while f"{{{len(operands)}}}" in text:
            operands.append(self.partner(operands[0]))
        operands = operands[: sum(f"{{{place}}}" in text for place in range(3))]
        dtype = common_type(*(operand.array for operand in operands))
        require(takes_complex or dtype.kind != "c")
        # Casts settle the types that depend on where integers came from, or on their signs.
        types = [operand.array.dtype for operand in operands]
        text = text.format(
            *(f"i64({{{n}}})" if t == "u8" else f"{{{n}}}" for n, t in enumerate(types))
        )
        if dtype.kind != "i" and any(map(is_long, types)):
            text = f"{NAMES[dtype]}({text})"

        def compute(*arrays):
            return np.asarray(function(*[*map(wide, arrays), 0, 0][:3])).astype(dtype)

        return self.add(text, compute, *operands)

    def compare(self):
        value = self.pick(real=True)
        other = self.partner(value)
        require(other.array.dtype.kind != "c")
        self.add("{0} < {1} or {0} == 2", lambda a, b: (wide(a) < wide(b)) | (a == 2), value, other)

    def convert(self):
        value, dtype = self.pick(), self.random.choice(list(TYPES.values()))
        if value.array.dtype.kind == "c":
            return self.add("imag({0})", np.imag, value)
        require(abs(wide(value.array)).max(initial=0) < 2**11)
        return self.add(NAMES[dtype] + "({0})", lambda a: cast(a, dtype), value)

    def some_axes(self, array):
        return sorted(self.random.sample(range(array.ndim), self.random.randint(1, array.ndim)))

    def reduce(self, value=None, keepdims=None):
        value = value or self.pick(rank=1)
        op = self.random.choice(["sum", "sum", "min", "max", "argmin", "argmax"])
        axes = self.some_axes(value.array)
        axis = (
            self.random.choice(axes) if "arg" in op or self.random.random() < 0.4 else tuple(axes)
        )
        keepdims = keepdims or self.random.random() < 0.3
        require(op == "sum" or (value.array.size and value.array.dtype.kind != "c"))
        total = "u8" if value.array.dtype == "u8" else common_type(value.array)
        dtype = {"sum": total, "min": None, "max": None}.get(op, "i8")

        def compute(a):
            require(op != "sum" or abs(wide(a)).sum(axis).max(initial=0) < 2**24)
            return getattr(np, op)(wide(a), axis, keepdims=keepdims).astype(dtype or a.dtype)

        return self.unit("reduce", compute, value, op=op, axis=axis, keepdims=keepdims)

    def centre(self):
        """A value with a reduction of itself, as row-wise groups have."""
        value = self.pick(rank=1)
        self.formula(value, self.reduce(value, keepdims=True))

    def transpose(self):
        value = self.pick(rank=2)
        axes = self.random.sample(range(value.array.ndim), value.array.ndim)
        self.unit("transpose", lambda a: a.transpose(axes), value, axes=axes)

    def reshape(self):
        value = self.pick()
        shape, rest = [], value.array.size
        for _ in range(self.random.randint(0, 3)):
            shape.append(self.random.choice([n for n in range(1, 300) if rest % n == 0]))
            rest //= shape[-1]
        shape.insert(self.random.randint(0, len(shape)), rest)
        self.unit("reshape", lambda a: a.reshape(shape), value, shape=shape)

    def slice(self):
        value = self.pick(rank=1)
        parts = []
        for extent in value.array.shape:
            start, step = self.random.randint(0, extent // 4), self.random.choice([2, -1, -1, -3])
            choices = [(None, None, None), (start, None, None), (start, extent - start, None)]
            choices += [(None, None, step), start if extent else (0, 0, None), (1, 1, None)]
            parts += self.random.choices(choices, [40, 10, 10, 15, 5, 1])
        index = tuple(part if isinstance(part, int) else slice(*part) for part in parts)
        at = [str(p) if isinstance(p, int) else ":".join(map(str, p)) for p in parts]
        self.unit("slice", lambda a: a[index], value, at=", ".join(at).replace("None", ""))

    def take(self):
        value = self.pick(rank=1)
        axis = self.random.randrange(value.array.ndim)
        extent = value.array.shape[axis]
        require(extent not in (0, 5))
        shape = self.random.choice([[], [extent], [extent // 2 + 3], [2, extent // 2 + 1]])
        indices = self.read(shape, "i4", -extent, extent)
        self.unit("take", lambda a, i: a.take(i, axis), value, indices, indices="{1}", axis=axis)

    def pad(self):
        value = self.pick(rank=1)
        require(value.array.size)
        mode = self.random.choice(list(PADDING))
        width = [self.random.choices([0, 0, 0, 1, 2, 4], k=2) for _ in value.array.shape]
        # Past one whole extent, NumPy's edges differ from SciPy's.
        width = [[min(n, extent - 1) for n in two] for two, extent in zip(width, value.array.shape)]
        self.unit("pad", lambda a: np.pad(a, width, PADDING[mode]), value, width=width, mode=mode)

    def concat(self):
        value = self.pick(rank=1)
        axis = self.random.randrange(value.array.ndim)

        def outline(array):
            return array.dtype, array.ndim, array.shape[:axis], array.shape[axis + 1 :]

        like = [other for other in self.values if outline(other.array) == outline(value.array)]
        parts = [value, *self.random.choices(like, k=self.random.randint(1, 2))]
        names = ", ".join(f"{{{place}}}" for place in range(len(parts)))
        text = f"{{{{type: concat, in: [{names}], axis: {axis}}}}}"
        self.add(text, lambda *arrays: np.concatenate(arrays, axis), *parts)

    def scalar(self, value):
        """A small integer that depends on all of a value."""
        require(value.array.dtype.kind != "c")
        text = '{{type: reduce, in: "i64({0}) % 3", op: sum}}'
        return self.add(text, lambda a: (a.astype("i8") % 3).sum(), value)

    def gate(self):
        value = self.pick(rank=1)
        self.unit(
            "slice",
            lambda a, n: a[..., ::-1] if n % 2 else a,
            value,
            self.scalar(self.pick()),
            at="..., ::-1",
            when="{1} % 2 == 1",
        )

    def loop(self):
        """Carries two values, each of which takes in the other, and something of a random body."""
        starts = [self.pick(real=True), self.pick(real=True)]
        require(all(abs(wide(start.array)).max(initial=0) < 2**11 for start in starts))
        outside = list(self.values)
        try:
            carried = [self.keep(Value(self.name(), start.array)) for start in starts]
            counter = self.keep(Value(self.name(), np.array(0)))
            self.grow(self.random.randint(1, 5), self.steps)
            nexts = [self.mix(carried[0], counter), self.mix(carried[1], carried[0])]
            last = self.scalar(nexts[0]) if self.random.random() < 0.5 else None
            body = [value for value in self.values if value.text and value not in outside]
        finally:
            self.values = outside
        count = self.random.choice([0, 1, 2, 5, 12])
        for _ in range(count):
            for value in body:
                value.array = self.evaluate(value.function, [v.array for v in value.operands])
            for value, array in zip(
                [*carried, counter], [v.array for v in nexts] + [counter.array + 1]
            ):
                value.array = np.asarray(array)
            if last and last.array % 4 == 0:
                break

        name = self.name()
        carry = ", ".join(
            f"{value.name}: {{start: {start.name}, next: {following.name}}}"
            for value, start, following in zip(carried, starts, nexts)
        )
        units = ", ".join(f"{value.name}: {value.text}" for value in body)
        until = f"until: {last.name} % 4 == 0, " if last else ""
        text = f"{{type: loop, count: {count}, counter: {counter.name}, {until}"
        text += f"carry: {{{carry}}}, units: {{{units}}}}}"
        whole = self.keep(Value(name, carried[0].array, text, operands=tuple(starts)))
        for port, value in [(carried[1].name, carried[1]), ("passes", counter)]:
            self.keep(Value(self.name(), value.array, f"{name}.{port}", operands=(whole,)))

    def mix(self, carried, other):
        """A next value of the type and shape of `carried`."""
        operands = carried, self.partner(carried), self.scalar(self.pick()), self.scalar(other)
        require(operands[1].array.dtype.kind != "c")
        dtype = carried.array.dtype
        return self.add(
            NAMES[dtype] + "(({0} + {1} + {2} + {3}) % 7)",
            lambda *arrays: cast(np.asarray(sum(map(wide, arrays)) % 7), dtype),
            *operands,
        )

    def round_off(self):
        value = self.random.choice([v for v in self.values if v.array.size and v.array.ndim])
        op, axes = self.random.choice(["mean", "var", "std"]), self.some_axes(value.array)
        array = np.asarray(getattr(np, op)(wide(value.array), tuple(axes)))
        dtype = common_type(value.array, np.float32(0))
        array = array.astype(dtype if op == "mean" else np.empty(0, dtype).real.dtype)
        source = f"f32({value.name})" if is_long(value.array.dtype) else value.name
        text = f"{{type: reduce, in: {source}, op: {op}, axis: {axes}}}"
        return Value(self.name(), array, text)
