"""Expressions against NumPy, which evaluates the same text."""

import json
import os
import random

import numpy as np
import pytest
from batches import joined, together
from harness import TYPES, close, millrace, refused, run, workflow
from scipy import special

SEEDS = int(os.environ.get("MILLRACE_SEEDS", "1"))
RNG = np.random.default_rng(0)
ARRAYS = {
    "x": RNG.normal(size=(4, 5, 6)).astype("f4"),
    "m": RNG.normal(size=(6, 6)).astype("f4"),
    "v": RNG.normal(size=6).astype("f4"),
    "k": RNG.integers(-50, 50, (4, 5, 6)),
    "i": RNG.integers(-3, 3, (2, 3)),
    "j": RNG.integers(-3, 3, 3).astype("i2"),
    "u": RNG.integers(0, 256, 6).astype("u1"),
    "w": np.array([0, 1, 63, 64, 2**63 + 5, 2**64 - 1], "u8"),
    "z": (RNG.normal(size=(2, 6)) + 1j * RNG.normal(size=(2, 6))).astype("c8"),
}
NAMES = {name: getattr(np, name) for name in np.__all__ if name in vars(np)} | ARRAYS
NAMES |= {"erf": special.erf, "erfc": special.erfc, "norm": np.linalg.norm}
NAMES |= {"len": len, "abs": abs, "max": np.max}
NAMES |= {"f32": np.float32, "i64": np.int64, "u8": np.uint8, "u64": np.uint64, "true": True}


def numpy(text):
    return np.asarray(eval(text, {"__builtins__": {}}, NAMES))


def agree(texts, tolerance=2e-5):
    """In few kernels: the results are joined, and only their kinds and shapes checked apart."""
    cases = {}
    listed = json.loads(
        millrace(
            "check",
            workflow("\n".join(f"c{n}: {json.dumps(t)}" for n, t in enumerate(texts)), **ARRAYS),
            "--json",
        ).stdout
    )
    dtypes = {unit["unit"]: unit["outputs"][0]["dtype"] for unit in listed}
    for number, text in enumerate(texts):
        want, ours = numpy(text), TYPES[dtypes[f"c{number}"]]
        assert ours.kind.replace("u", "i") == want.dtype.kind.replace("u", "i"), text
        cases[text] = want.astype(ours)
    together(joined(cases, tolerance=tolerance, **ARRAYS))


def subscript(rng, extent):
    ends = ["", "", *map(str, range(-extent - 1, extent + 2))]
    choices = [f"{rng.choice(ends)}:{rng.choice(ends)}:{rng.choice(['', 1, 2, -1, -3])}", ":"] * 2
    if extent:
        choices.append(str(rng.randrange(-extent, extent)))
    if extent >= 3:
        choices += ["i", "j", "[[0], [-2]]", "j[1]"]
    return rng.choice(choices)


def index(rng, shape):
    named = rng.randint(min(1, len(shape)), len(shape))
    gap = rng.choice([None, rng.randint(0, named)])
    before = named if gap is None else gap
    parts = [subscript(rng, extent) for extent in shape[:before]]
    parts += ["..."] * (gap is not None or not named)
    parts += [subscript(rng, extent) for extent in shape[len(shape) - named + before :]]
    if len(shape) < 4 and rng.random() < 0.3:
        parts.insert(rng.randint(0, len(parts)), "None")
    return ", ".join(parts)


def step(rng, text):
    """One more operation on an expression."""
    value = numpy(text)
    choices = [f"{text}[{index(rng, value.shape)}]"] * 6
    choices += [f"({text} * 2 - {text}.ndim)", f"{text}.T", f"sign({text})", f"flip({text})"]
    if value.dtype.kind == "i":
        choices += [f"(~{text} ^ {text} << 2 | 5 & {text} >> 1)"] * 2
    else:
        choices += [f"erf({text})", f"log1p(abs({text}))", f"expm1(tanh({text}))"]
    if 0 < value.ndim < 5 and value.size:
        axis = rng.randrange(-value.ndim, value.ndim)
        choices += [
            f"roll({text}, {rng.randint(-9, 9)}, axis={axis})",
            f"{rng.choice(['sum', 'max'])}({text}, axis={axis}, keepdims={rng.random() < 0.5})",
            f"diff({text}, axis={axis})",
            f"moveaxis({text}, {axis}, 0)",
            f"repeat({text}, 2, {axis})",
            f"stack([{text}, -{text}], {axis})",
            f"({text} + arange({text}.shape[-1]))",
        ]
    return rng.choice(choices)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_expressions(seed):
    rng = random.Random(seed)
    texts = []
    for _ in range(24):
        text = rng.choice("xxkm")
        for _ in range(rng.randint(1, 4)):
            longer = step(rng, text)
            text = longer if numpy(longer).ndim <= 6 else text
        texts.append(text)
    agree(texts)


def test_the_shapes_of_many_indices():
    rng = random.Random(0)
    texts = [f"x[..., None][{index(rng, (4, 5, 6, 1))}]" for _ in range(500)]
    units = "\n".join(f"c{number}: {text}" for number, text in enumerate(texts))
    listed = json.loads(millrace("check", workflow(units, **ARRAYS), "--json").stdout)
    shapes = {unit["unit"]: tuple(unit["outputs"][0]["shape"]) for unit in listed}
    for number, text in enumerate(texts):
        assert shapes[f"c{number}"] == numpy(text).shape, text


def test_operators_and_functions():
    agree(
        [
            *("~u", "~w", "~j", "~(v > 0)", "(v > 0) & (u > 99) | (v < -1) ^ (u < 9)"),
            *("w >> w[::-1]", "w << w[::-1]", "w & u64(255)", "k[0] >> u % 70", "k[0] << u % 70"),
            *("1 | 6 ^ 3 & 5 << 1 + 1", "-7 >> 1", "sign(u)", "sign(w)", "sign(v * (v > 0))"),
            *("erfc(v)", "trunc(v * 3)", "sinc(v * (v > 0))", "isinf(1 / (v * (v > 0)))"),
            *("f32(erf(0.5) + erfc(1) + log1p(0.25) + expm1(-1) + trunc(-2.5))", "z.real + z.imag"),
            *("x.shape[1:]", "x.size + len(x)", "zeros_like(k[0]) + ones_like(v)"),
            "full_like(u, 7)",
        ]
    )


def test_numpy_s_names():
    agree(
        [
            *("arange(5)", "arange(7, -3, -4)", "arange(3, 1)", "arange(0.5, 2, 0.3)"),
            *("arange(4, dtype=f32)", "eye(3)", "eye(2, 4, 1, dtype=i64)", "ones((2, 1))"),
            *("roll(m, 8)", "roll(m, (1, -2), (0, 1))", "roll(m, (1, 2), 0)", "roll(m, j[0], 1)"),
            *("tile(i, (2, 1, 2))", "repeat(i, 3)", "broadcast_to(j, (2, 3))", "diff(v, 2)"),
            *("squeeze(x[:1, :, :1])", "expand_dims(i, (0, -1))", "swapaxes(x, 0, -1)[0]"),
            *("prod(j)", "prod(m, 0)", "prod(z, 1)", "std(m, 0, ddof=1)", "outer(i, v)"),
            *("norm(z, axis=1)", "dot(m, v)", "percentile(v, [10, 75])", "diff(v > 0)"),
            *("nansum(sqrt(m), 1)", "nanmean(sqrt(m))", "x.ravel()[::17]"),
        ]
    )


def test_einsum():
    agree(
        [
            *("einsum('ii', m)", "einsum('ii->i', m)", "einsum('ba', i)", "einsum('i,i', v, v)"),
            *("einsum('...k,kl->l...', x[:2], m)", "einsum('bij,bkj->bik', x, x)"),
            *("einsum('ij,kj', i, i)", "einsum('i,j,->ij', j, v, 2)", "einsum('aj,jk,k', z, m, v)"),
            *("einsum('abc,ab->c', x, x[:1, :, 0])", "einsum('ij, jj -> ij', z, m)"),
        ]
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("einsum('ij,jk', m)", "for 2 operands, but there are 1"),
        ("einsum('ijk', m)", "does not fit"),
        ("einsum('i,i', v, j)", "another extent"),
        ("einsum('i->j', v)", "letters once"),
        ("einsum('...->', v)", "'...'"),
        ("einsum('i1', v)", "only letters"),
        ("roll(m, 0.5)", "one integer"),
        ("arange(v[0])", "known at load time"),
        ("arange(0, 1, 0)", "zero"),
        ("squeeze(m, 0)", "extent 1"),
        ("dot(m, x)", "case.yaml:2:3: unit 'y/out:require': for a stack"),
    ],
)
def test_mistakes(text, words):
    assert words in millrace("check", workflow(f"y: {text}", **ARRAYS), status=2).stderr


def test_an_index_out_of_range_fails_the_run():
    refused("y: print(m[0, j * 9 + 7])", "unit 'y'", "out of range for axis 1", status=1, **ARRAYS)


def test_rows_that_are_counted_while_running_can_be_indexed():
    out = run(
        """
        _table: measure(label(mask))
        areas:  _table[:, 1] + zeros_like(_table[:, 0])
        last:   _table[-1, 1] + 10 * len(_table)
        """,
        mask=np.array([1, 1, 0, 1, 0, 1, 1, 1], "?"),
    )
    close(out["areas"], [2.0, 1, 3])
    assert out["last"] == 33
