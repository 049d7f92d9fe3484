"""Random chains of Fourier transforms, maps and views, each with NumPy's result."""

import numpy as np

LENGTHS = [1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 16, 17, 18, 20, 34, 50]


class Chain:
    """Adds one unit after the other, and keeps the last one's name and value."""

    def __init__(self, rng, dtype="f4"):
        self.rng, self.dtype, self.units, self.inputs = rng, dtype, [], {}
        shape = tuple(rng.choice(LENGTHS, rng.integers(1, 4)))
        self.name, self.value = self.data(shape, rng.random() < 0.25)
        self.earlier = []

    def data(self, shape, is_complex):
        value = self.rng.uniform(0.5, 1.5, shape).astype(self.dtype)
        if is_complex:
            value = value + 1j * self.rng.normal(size=shape).astype(self.dtype)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value
        return name, value.astype("c16" if is_complex else "f8")

    def add(self, text, value):
        self.earlier.append((self.name, self.value))
        self.name, self.value = f"v{len(self.units)}", value
        self.units.append(f"{self.name}: {text}")

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def transform(self, kind, axes, lengths=None):
        norm = self.pick(["backward", "backward", "ortho", "forward"])
        if kind == "rfft" and np.iscomplexobj(self.value):
            self.add(f"real({self.name})", self.value.real)
        if lengths is None and (self.rng.random() < 0.15 or kind == "irfft"):
            lengths = [int(self.pick(LENGTHS)) for _ in axes]
        unit = "fft, inverse: true" if kind == "ifft" else kind
        sizes = f", s: {lengths}" if lengths else ""
        self.add(
            f"{{type: {unit}, in: {self.name}, axes: {axes}, norm: {norm}{sizes}}}",
            getattr(np.fft, f"{kind}n")(self.value, lengths, axes, norm),
        )

    def map(self):
        a, x = self.name, self.value
        shape = tuple(n if self.rng.random() < 0.8 else 1 for n in x.shape)
        same = [pair for pair in self.earlier if pair[1].shape == x.shape]
        if same and self.rng.random() < 0.3:
            b, y = self.pick(same)
        else:
            b, y = self.data(shape[self.rng.random() < 0.2 :], self.rng.random() < 0.5)
        self.add(
            *self.pick(
                [
                    (f"{a} * {b}", x * y),
                    (f"{a} * conj({b})", x * y.conj()),
                    (f"{a} * {b} * {b} / (abs({b}) + 1)", x * y * y / (abs(y) + 1)),
                    (f"{b} - {a} / 2", y - x / 2),
                    (f"abs({a})", abs(x)),
                    (f"{a} / (abs({a}) + 1)", x / (abs(x) + 1)),
                    (f"{a} * (2 + 1j)", x * (2 + 1j)),
                    (f"imag({a} + 1j) + real({a})", (x + 1j).imag + x.real),
                ]
            )
        )

    def view(self):
        axis = int(self.rng.integers(self.value.ndim))
        n = self.value.shape[axis]
        text, part = self.pick(
            [
                (f":{n // 2 + 1}", np.s_[: n // 2 + 1]),
                (f":{n // 3 + 1}", np.s_[: n // 3 + 1]),
                (f"{n // 2}::-1", np.s_[n // 2 :: -1]),
                ("::2", np.s_[::2]),
            ]
        )
        self.add(
            f'{{type: slice, in: {self.name}, at: "{":, " * axis}{text}"}}',
            self.value[(np.s_[:],) * axis + (part,)],
        )

    def some_axes(self):
        rank = self.value.ndim
        return [int(axis) for axis in self.rng.permutation(rank)[: self.rng.integers(rank) + 1]]

    def there_and_back(self):
        axes = self.some_axes()
        there, back = self.pick(
            [("fft", "ifft"), ("fft", "ifft"), ("ifft", "fft"), ("fft", "fft"), ("rfft", "irfft")]
        )
        lengths = [self.value.shape[axis] for axis in axes]
        self.transform(there, axes)
        for _ in range(self.rng.integers(3)):
            self.view() if self.rng.random() < 0.2 else self.map()
        if self.rng.random() < 0.2:
            return
        if self.rng.random() < 0.15:
            axes, lengths = self.some_axes(), None
        self.transform(back, axes, lengths if back == "irfft" else None)
        if self.rng.random() < 0.2:
            self.view()
        if self.rng.random() < 0.7:
            self.add(f"real({self.name})", self.value.real)
        if self.rng.random() < 0.5:
            self.map()


def random_chain(rng, dtype="f4"):
    """The units, the inputs, and the values of the outputs by name."""
    chain = Chain(rng, dtype)
    for _ in range(rng.integers(1, 3)):
        chain.there_and_back()
    outputs = dict([(chain.name, chain.value)])
    if rng.random() < 0.3 and len(chain.earlier) > 1:
        outputs |= dict([chain.pick(chain.earlier[1:])])
    return "\n".join(chain.units), chain.inputs, outputs
