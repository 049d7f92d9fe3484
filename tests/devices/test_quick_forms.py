"""NVIDIA's cards divide and take roots by forms of our own, in tiles and in folds over pairs.

They run on an emulated card, and on a real one where there is one.
"""

import numpy as np
import pytest
from harness import check, millrace
from rigs import ON_A_GPU, card

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def hard_numbers(rng, *shape):
    """Stretches of any bits, of rare values, and of ordinary ones at every scale."""
    stretches = (*shape[:-1], shape[-1] // 64)
    bits = rng.integers(0, 2**32, shape, "u4").view("f4")
    rare = rng.choice(np.float32([0, np.inf, np.nan, 1e-45, 5e-39, 2e-38, 3e38, 1]), shape)
    rare *= rng.choice([-1, 1], shape)
    scale = 2.0 ** rng.integers(-126, 127, stretches).repeat(64, -1)
    kind = rng.integers(0, 8, stretches).repeat(64, -1)
    plain = rng.uniform(1, 2, shape) * rng.choice([0, 1, 1, 1], shape)
    lone = np.where(rng.random(shape) < 0.05, rare, plain + 1)
    return np.select([kind == 0, kind == 1, kind < 5], [bits, rare, plain * scale], lone).astype(
        "f4"
    )


def check_exactly(text, want, **inputs):
    env = {} if ON_A_GPU else card(9)
    check({text: want}, tolerance=0, env=env, **inputs)
    assert "&is_plain" in millrace("plan", "case.yaml", "--source", env=env).stdout


@pytest.mark.parametrize("text", ["sqrt(x)", "x / y"])
def test_in_a_tile(rng, text):
    x, y = hard_numbers(rng, 2, 512, 1024)
    value = eval(text, {"sqrt": np.sqrt, "x": x, "y": y})
    want = np.minimum(value, np.roll(value, 1, 1))
    check_exactly(f"minimum({text}, size=[1, 2], mode=wrap)", want, x=x, y=y)


def test_in_a_fold_over_pairs(rng):
    a, x = hard_numbers(rng, 4096)[::64], hard_numbers(rng, 512, 1024)
    own = rng.integers(0, 64, x.shape, "i4")
    text = "max(where(own[..., None] == arange(64), a / x[..., None], -inf), axis=2)"
    check_exactly(text, a[own] / x, a=a, x=x, own=own)
