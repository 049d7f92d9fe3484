"""Gradients of seeded random workflows, by an input and by values on the way.

Each workflow is also written as a Python function, which NumPy or JAX runs. Its values have one
shape, but for padded ones, of which users take a part.
"""

import random
import textwrap
from pathlib import Path

import numpy as np
import pytest
from gradients import differences
from harness import close, run
from random_graphs import seeds

SHAPE = (5, 5)
# Ours, and Python's where that differs.
STEPS = [
    "{0}",
    "{0} * {1}",
    "sin({0}) + {1}",
    "{0} / (2 + cos({1}))",
    "where({0} > 0.123, {1}, 0.5 * {0})",
    "hypot({0}, 1 + {1} * {1}) - 1",
    "{0}.T - {1}[::-1]",
    "{0}[2] * {1}[:, 1:2]",
    "{0}[i] + {1}[:, i]",
    "concatenate([{0}[:2], {1}[1:4]], axis=0)",
    "tanh({0} @ {1})",
    "{0} - mean({1}, axis=0)",
    "{0} * var({1}, axis=1, keepdims=True)",
    "{0} - ({1} + ramp).max(0)",
    "cumsum({0}, 1) / 3",
    "roll({0}, 2, 1) * {1}",
    "sort({0} + ramp)",
    "einsum('ii,ij->ij', {0}, {1})",
    "real(ifft(fft({0}) * fft({1}))) / 3",
    ("solve(3 * eye(5) + sin({0}) / 2, {1})", "linalg.solve(3 * eye(5) + sin({0}) / 2, {1})"),
    ("correlate({0}, [[0.5, 0, 0.25]], mode=wrap)", "roll({0}, 1, 1) / 2 + roll({0}, -1, 1) / 4"),
]
PADDINGS = {"wrap": "wrap", "mirror": "reflect", "nearest": "edge", "constant": "constant"}


class Program:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        names = ["x", "y"]
        ours, theirs = self.block(names, 7, 0)
        made = names[2:]
        loss = " + ".join(f"sum(w * {self.part(name)})" for name in ["x", *made])
        named = [name for name in made if "." not in name]
        self.by = ["x", *self.random.sample(named, min(2, len(named)))]
        self.text = f"{ours}loss: {loss}\n"
        self.text += "".join(f"by_{name}: grad(loss, {name})\n" for name in self.by)
        self.code = f"x = x + nudge.get('x', 0)\n{theirs}loss = {loss}".replace(".u", "_u")

    def fresh(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def part(self, name):
        row, column = self.random.randrange(5), self.random.randrange(5)
        return f"{name}[{row}:{row + 5}, {column}:{column + 5}]" if name[0] == "p" else name

    def pick(self, names):
        return self.part(self.random.choice(names[-3:] if self.random.random() < 0.5 else names))

    def step(self, *operands):
        step = self.random.choice(STEPS)
        return [text.format(*operands) for text in ([step] * 2 if isinstance(step, str) else step)]

    def block(self, names, length, depth):
        """Adds to `names`, and gives both texts."""
        ours = theirs = ""
        for _ in range(length):
            kinds = [self.plain] * 4 + [self.padded, self.gated] + [self.loop] * (2 - depth)
            name, own, other = self.random.choice(kinds)(names, depth)
            ours += own
            theirs += other + ("" if "." in name else f"{name} = {name} + nudge.get('{name}', 0)\n")
            names.append(name)
        return ours, theirs

    def plain(self, names, _):
        name = self.fresh("v")
        ours, theirs = self.step(self.pick(names), self.pick(names))
        return name, f"{name}: {ours}\n", f"{name} = {theirs}\n"

    def padded(self, names, _):
        name, value = self.fresh("p"), self.pick(names)
        ours, theirs = self.random.choice([*PADDINGS.items(), ("wrap", "wrap")])
        call = f"pad({value}, 2, mode='{{}}')\n"
        return name, f"{name}: {call.format(ours)}", f"{name} = {call.format(theirs)}"

    def gated(self, names, _):
        name, first, second = self.fresh("g"), self.pick(names), self.pick(names)
        when = f"sum(w * {self.pick(names)}) > 0"
        ours, theirs = self.step("a", "b")
        Path(f"{name}.yaml").write_text(
            f"inputs: [a, b, i, ramp]\noutputs: [c]\nunits:\n  c: {ours}\n"
        )
        call = f"workflow('{name}.yaml', a={first}, b={second}, i=i, ramp=ramp, when={when})"
        code = f"a, b = {first}, {second}\n{name} = {theirs} if {when} else a\n"
        return name, f"{name}: {call}\n", code

    def loop(self, names, depth):
        name, count = self.fresh("l"), self.random.choice([1, 2, 3, 5] if depth else [1, 4, 7, 10])
        now, old, counter = f"n{name}", f"o{name}", f"c{name}"
        starts = self.pick(names), self.pick(names)
        inner = [*names, old, now]
        ours, theirs = self.block(inner, 2, depth + 1)
        following = (
            f"sin({self.part(inner[-1])} + {self.pick(inner)}) / 2 + {old} / (2 + {counter})"
        )
        until = self.random.choice([None, f"{counter} >= i[0]"])
        text = f"""{name}:
  type: loop
  count: {count}
  counter: {counter}
  {f"until: {until}" if until else ""}
  carry:
    u: {{start: "{starts[0]}", next: "{following}"}}
    {old}: {{start: "{starts[1]}", next: u}}
  units:
    {now}: u
{textwrap.indent(ours, "    ")}"""
        code = f"""{now}, {old} = {starts[0]}, {starts[1]}
for {counter} in range({count}):
{textwrap.indent(theirs, "    ")}    {now}, {old} = {following}, {now}
    if {until}: break
{name}_u = {now}
"""
        return f"{name}.u", text, code


def trial(seed, xp, gradient):
    program, rng = Program(seed), np.random.default_rng(seed)
    inputs = {name: rng.uniform(-1, 1, SHAPE) for name in ("x", "y", "w", "ramp")}
    inputs["i"] = rng.integers(0, 5, 5)
    out = run(program.text, outputs=[f"by_{name}" for name in program.by], **inputs)
    code = compile(program.code, "program", "exec")
    for name in program.by:

        def loss(nudge, name=name):
            names = {**vars(xp), "fft": xp.fft.fft, "ifft": xp.fft.ifft, "nudge": {name: nudge}}
            names |= {key: xp.asarray(value) for key, value in inputs.items()}
            exec(code, names)
            return names["loss"]

        yield out[f"by_{name}"], gradient(loss, np.zeros((9, 9) if name[0] == "p" else SHAPE))


@pytest.mark.parametrize("seed", seeds(1))
def test_beside_differences(seed):
    for got, want in trial(seed, np, differences):
        close(got, want, 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(40))
def test_beside_jax(seed, either_plan):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    for got, want in trial(seed, jax.numpy, lambda loss, at: jax.grad(loss)(at)):
        close(got, want, 1e-9)
