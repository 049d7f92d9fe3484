"""Seeded random graphs of maps and windows, alone or as the body of a loop, with their values by
NumPy and SciPy in double precision."""

import numpy as np
from scipy import ndimage

PADS = {
    "constant": "constant",
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
}


class Body:
    """Units, and for each a function from the values so far to its own. All have one shape."""

    def __init__(self, rng, shape, names, prefix):
        self.rng, self.shape, self.names, self.prefix = rng, shape, list(names), prefix
        self.lines, self.functions = [], []
        # An axis that wraps does so throughout, as in a real simulation, but for now and then.
        self.modes = ["wrap"] if rng.random() < 0.25 else list(PADS)[: 4 + (rng.random() < 0.1)]
        self.axes = [a for a in range(len(shape)) if shape[a] > 4 and rng.random() < 0.85][-3:]

    def add(self, text, function):
        name = f"{self.prefix}{len(self.lines)}"
        self.lines.append(f"{name}: {text}")
        self.functions.append((name, function))
        return name

    def evaluate(self, values):
        values = dict(values)
        for name, function in self.functions:
            values[name] = function(values)
        return values

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def source(self):
        return self.names[-1] if self.rng.random() < 0.6 else self.pick(self.names)

    def size(self, most):
        return [int(self.rng.integers(1, most + 1)) if a in self.axes else 1 for a in self.ranks]

    @property
    def ranks(self):
        return range(len(self.shape))

    def slice(self, name, index):
        text = ", ".join(f"{part.start}:{part.stop}" for part in index)
        return self.add(f'{{type: slice, in: {name}, at: "{text}"}}', lambda v: v[name][index])

    def pad(self, name, widths):
        mode = self.pick(self.modes)
        text = f"{{type: pad, in: {name}, width: {[list(w) for w in widths]}, mode: {mode}}}"
        return self.add(text, lambda v: np.pad(v[name], widths, PADS[mode]))

    def blend(self, names):
        weights = np.round(self.rng.dirichlet(np.ones(len(names))), 3)
        text = " + ".join(f"{w} * {n}" for w, n in zip(weights, names))
        return self.add(text, lambda v: sum(w * v[n] for w, n in zip(weights, names)))

    def taps(self, name, spare):
        """A blend of slices, each `spare` shorter than the array."""
        extents = [n - s for n, s in zip(self.evaluate_shape(name), spare)]
        starts = [[int(self.rng.integers(s + 1)) for s in spare] for _ in range(3)]
        indices = [tuple(slice(a, a + n) for a, n in zip(s, extents)) for s in starts]
        return self.blend([self.slice(name, index) for index in indices])

    def evaluate_shape(self, name):
        return self.shapes.get(name, self.shape)

    def widths(self, most):
        return [
            tuple(int(w) for w in self.rng.integers(most + 1, size=2)) if a in self.axes else (0, 0)
            for a in self.ranks
        ]

    def correlate(self):
        name, mode = self.source(), self.pick(self.modes)
        size = self.size(5 if len(self.axes) < 3 else 3)
        weights = self.rng.random(size) * (self.rng.random(size) < 0.6)
        weights.flat[self.rng.integers(weights.size)] = 1
        weights = np.round(weights / weights.sum(), 3)
        text = f"{{type: correlate, in: {name}, weights: {weights.tolist()}, mode: {mode}}}"
        return self.add(text, lambda v: ndimage.correlate(v[name], weights, mode=mode))

    def weights_from_a_file(self):
        name, mode = self.source(), self.pick(self.modes)
        text = f"{{type: correlate, in: {name}, weights: {self.prefix}taps, mode: {mode}}}"
        key = f"{self.prefix}taps"
        return self.add(text, lambda v: ndimage.correlate1d(v[name], v[key], mode=mode))

    def extreme(self):
        name, mode, size = self.source(), self.pick(self.modes), self.size(3)
        kind = self.pick(["minimum", "maximum"])
        function = getattr(ndimage, f"{kind}_filter")
        text = f"{{type: {kind}, in: {name}, size: {size}, mode: {mode}}}"
        return self.add(text, lambda v: function(v[name], size, mode=mode))

    def pad_then_slice(self):
        widths = self.widths(2)
        padded = self.pad(self.source(), widths)
        self.shapes = {padded: [n + sum(w) for n, w in zip(self.shape, widths)]}
        return self.taps(padded, [sum(w) for w in widths])

    def slice_then_pad(self):
        widths, self.shapes = self.widths(1), {}
        return self.pad(self.taps(self.source(), [sum(w) for w in widths]), widths)

    def keep_the_rim(self):
        if not self.axes:
            return self.map()
        name, axis, self.shapes = self.source(), self.pick(self.axes), {}
        inner = self.taps(name, [2 * (a == axis) for a in self.ranks])
        ends = [
            self.slice(
                name, tuple(end if a == axis else slice(0, n) for a, n in enumerate(self.shape))
            )
            for end in (slice(0, 1), slice(self.shape[axis] - 1, self.shape[axis]))
        ]
        parts = [ends[0], inner, ends[1]]
        text = f"{{type: concat, in: [{', '.join(parts)}], axis: {axis}}}"
        return self.add(text, lambda v: np.concatenate([v[p] for p in parts], axis))

    def map(self):
        a, b, p = self.source(), self.pick(self.names), self.prefix
        text, function = self.pick(
            [
                (f"0.5 * {a} + 0.5 * {b}", lambda v: 0.5 * v[a] + 0.5 * v[b]),
                (f"tanh({a}) + 0.1 * {b}", lambda v: np.tanh(v[a]) + 0.1 * v[b]),
                (f"{a} * {p}field + 0.2", lambda v: v[a] * v[f"{p}field"] + 0.2),
                (
                    f"max({a}, {p}line) - 0.1 * {b}",
                    lambda v: np.maximum(v[a], v[f"{p}line"]) - 0.1 * v[b],
                ),
                (
                    f'{{type: kernel, in: {{x: {a}}}, formula: "return x / (1 + x * x);"}}',
                    lambda v: v[a] / (1 + v[a] ** 2),
                ),
            ]
        )
        return self.add(text, function)

    def grow(self, count):
        kinds = [self.correlate, self.extreme, self.pad_then_slice, self.slice_then_pad]
        kinds += [self.keep_the_rim, self.weights_from_a_file, self.correlate, self.map, self.map]
        for _ in range(count):
            self.names.append(self.pick(kinds)())


def random_shape(rng):
    rank = rng.integers(1, 4)
    most = [3000, 200, 44][rank - 1]
    shape = [int(rng.integers(6, most)) for _ in range(rank)]
    if rng.random() < 0.4:
        shape[-1] = shape[-1] // 8 * 8 + 8
    if rng.random() < 0.2:
        shape.insert(len(shape) * int(rng.integers(2)), int(rng.integers(1, 4)))
    return tuple(shape)


def random_inputs(rng, shape, prefix):
    axis = rng.integers(len(shape))
    shapes = {"a": shape, "b": shape, "field": shape, "signal": (64,)}
    shapes["line"] = tuple(n if a == axis else 1 for a, n in enumerate(shape))
    dtype = "f8" if rng.random() < 0.15 else "f4"
    inputs = {prefix + name: rng.random(each).astype(dtype) for name, each in shapes.items()}
    inputs[prefix + "taps"] = rng.dirichlet(np.ones(3)).astype(dtype)
    return inputs


def pipeline(seed):
    """A workflow's units, its inputs, and the right value of each of its outputs."""
    rng, prefix = np.random.default_rng(seed), f"p{seed}_"
    shape = random_shape(rng)
    inputs = random_inputs(rng, shape, prefix)
    body = Body(rng, shape, [prefix + "a", prefix + "b"], prefix)
    body.grow(rng.integers(2, 5))
    if rng.random() < 0.4:
        name, op = body.source(), body.pick(["sum", "max"])
        total = body.add(
            f"{{type: reduce, in: {name}, op: {op}}}", lambda v: getattr(np, op)(v[name])
        )
        body.names.append(body.add(f"{name} / {total}", lambda v: v[name] / v[total]))
        body.grow(rng.integers(2))
    values = body.evaluate({name: x.astype("f8") for name, x in inputs.items()})
    outputs = {body.names[-1], body.pick(body.names[2:])}
    return "\n".join(body.lines), inputs, {name: values[name] for name in sorted(outputs)}


def loop(seed):
    """The same for a loop, which may have a source, a scalar, a fold, an early end or a print."""
    rng, p = np.random.default_rng(seed), f"l{seed}_"
    shape = random_shape(rng)
    inputs = random_inputs(rng, shape, p)
    count = int(rng.integers(9, 60))
    body = Body(rng, shape, ["old", "now"][rng.integers(2) :], p)
    body.grow(rng.integers(1, 3))
    last = body.names[-1]
    if rng.random() < 0.3:
        drive = body.add(
            f"{{type: take, in: {p}signal, indices: n}}", lambda v: v[f"{p}signal"][v["n"]]
        )
        last = body.add(
            f"0.9 * {last} + 0.1 * {drive} * cos(t) * {p}line",
            lambda v, u=last: 0.9 * v[u] + 0.1 * v[drive] * np.cos(v["t"]) * v[f"{p}line"],
        )
    carry = {"now": (f"{p}a", last), "t": ("0.0", body.add("t + 0.25", lambda v: v["t"] + 0.25))}
    state = {"now": inputs[f"{p}a"].astype("f8"), "t": 0.0}
    if "old" in body.names:
        carry["old"], state["old"] = (f"{p}b", "now"), inputs[f"{p}b"].astype("f8")
    if rng.random() < 0.4:
        change = body.add(
            f'{{type: reduce, in: "abs({last} - now)", op: mean}}',
            lambda v: abs(v[last] - v["now"]).mean(),
        )
        carry["path"] = ("0.0", body.add(f"path + f32({change})", lambda v: v["path"] + v[change]))
        state["path"] = 0.0
    end = int(rng.integers(count)) if rng.random() < 0.4 else None
    if rng.random() < 0.3:
        body.lines.append(f"show: {{type: print, in: t, when: n % {rng.integers(7, 30)} == 3}}")
    lines = [f"{p}loop:", "  type: loop", f"  count: {count}", "  counter: n", "  carry:"]
    lines += [f"    {name}: {{start: {start}, next: {to}}}" for name, (start, to) in carry.items()]
    lines += [] if end is None else [f"  until: t > {end / 4 - 0.1}"]
    lines += ["  units:", *("    " + line for line in body.lines)]
    passes = count if end is None else end + 1
    outside = {name: x.astype("f8") for name, x in inputs.items()}
    for n in range(passes):
        values = body.evaluate({**outside, **state, "n": n})
        state = {name: values[to] for name, (_, to) in carry.items()}
    want = {f"{p}loop.{name}": value for name, value in state.items()}
    return "\n".join(lines), inputs, {**want, f"{p}loop.passes": passes}
