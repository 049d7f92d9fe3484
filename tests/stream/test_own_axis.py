"""Paddings, joins, windows and lookups stream along the axis that they work on."""

import h5py
import numpy as np
import pytest
from chunked import planned, steps, streamed
from harness import close, refused
from numpy.lib.stride_tricks import sliding_window_view
from random_graphs import PADDING
from scipy import ndimage

rng = np.random.default_rng(3)
X = rng.integers(-99, 100, 60_000).astype("f4")
PICKS = rng.integers(-len(X), len(X), 30_000).astype("i4")
slow = pytest.mark.slow

# Those that take one pass over the data.
DIRECT = {
    "pad(x, [[5, 3]], mirror)": lambda: np.pad(X, (5, 3), "reflect"),
    "concat([x, 2 * x[:40000]])": lambda: np.concatenate([X, 2 * X[:40_000]]),
    "segment(x, 8, 3)": lambda: sliding_window_view(X, 8)[::3],
    "maximum(x + f32(arange(60000)), size=5, mode=wrap)": lambda: ndimage.maximum_filter(
        X + np.arange(len(X), dtype="f4"), 5, mode="wrap"
    ),
    "take(x + 1, i)": lambda: X[PICKS] + 1,
    "roll(x, 20001, 0) - x": lambda: np.roll(X, 20_001) - X,
    "x[2 * arange(30000) + 1]": lambda: X[1::2],
    "x[59999 - arange(60000)]": lambda: X[::-1],
    "pad(cummax(x), [[30000, 30000]], nearest)": lambda: np.pad(
        np.maximum.accumulate(X), 30_000, "edge"
    ),
    "concat([cummax(x), cummin(x)])": lambda: np.concatenate(
        [np.maximum.accumulate(X), np.minimum.accumulate(X)]
    ),
    "median(x, size=3, mode=wrap) + x": lambda: ndimage.median_filter(X, 3, mode="wrap") + X,
    **{
        f"pad(x, [[45000, 59000]], {mode})": lambda theirs=theirs: np.pad(X, (45000, 59000), theirs)
        for mode, theirs in PADDING.items()
    },
}
STORED = {
    "pad(x, [[130001, 190000]], reflect)": lambda: np.pad(X, (130_001, 190_000), "symmetric"),
    "pad(x, [[190000, 70000]], mirror)": lambda: np.pad(X, (190_000, 70_000), "reflect"),
    "pad(cummax(x), [[9, 50000]], reflect)": lambda: np.pad(
        np.maximum.accumulate(X), (9, 50_000), "symmetric"
    ),
    "minimum(maximum(x, size=3), size=7, mode=wrap)": lambda: ndimage.minimum_filter(
        ndimage.maximum_filter(X, 3), 7, mode="wrap"
    ),
    "maximum(x[5:-9], size=3, mode=wrap)": lambda: ndimage.maximum_filter(X[5:-9], 3, mode="wrap"),
    "maximum(cumsum(x), size=3, mode=wrap)": lambda: ndimage.maximum_filter(
        np.cumsum(X), 3, mode="wrap"
    ),
    "cumsum(x) - cumsum(x)[-1]": lambda: np.cumsum(X) - X.sum(),
    "x + concat([x, -x])[70000] * pad(x, 9, mirror)[3]": lambda: X - X[10_000] * X[6],
    "cummax(x)[i]": lambda: np.maximum.accumulate(X)[PICKS],
    "(x * f32(arange(60000) % 3))[reshape(i, [100, -1])]": lambda: (
        X * (np.arange(len(X)) % 3)
    )[PICKS.reshape(100, -1)],
    "reshape(x, [200, 300])[i % 200, i % 300]": lambda: X.reshape(200, 300)[
        PICKS % 200, PICKS % 300
    ],
    "roll(x, i[0], 0)": lambda: np.roll(X, PICKS[0]),
}


@pytest.mark.parametrize(
    "text",
    [pytest.param(t, marks=[slow] * (n not in (0, 4))) for n, t in enumerate([*DIRECT, *STORED])],
)
def test_a_signal_that_does_not_fit(text):
    close(streamed(f"y: {text}", x=X, i=PICKS)["y"], {**DIRECT, **STORED}[text](), 0)


@pytest.mark.parametrize("text", DIRECT)
def test_it_takes_one_pass(text):
    assert len(planned(f"y: {text}", x=X, i=PICKS)) == 1


@pytest.mark.parametrize("text", STORED)
def test_it_is_planned(text):
    assert planned(f"y: {text}", x=X, i=PICKS)


def test_only_the_rows_that_are_taken_are_read():
    (stage,) = planned("y: x[[70, 3, 3]] - 1", x=np.zeros((100, 2048), "f4"))
    assert stage["chunks"] == 1


@slow
def test_an_index_out_of_range_still_fails():
    text = "save: write(x[i + 60000], 'y.npy')"
    refused(text, "out of range", status=1, arguments=["--memory", "160K"], x=X, i=PICKS)


def passes(plan):
    return sum(stage["chunks"] > 1 for stage in plan)


def test_folds_of_the_same_data_share_a_pass():
    text = "y: (x - min(x)) / (max(x) - min(x)) + argmax(-x) + histogram(x, 4, 0, 100)[1]"
    assert passes(planned(text, x=X)) == 2
    want = (X - X.min()) / np.ptp(X) + X.argmin() + np.histogram(X, 4, (0, 100))[0][1]
    close(streamed(text, x=X)["y"], want)
    many = dict(limit=16 << 20, x=np.zeros(1 << 22, "f4"))
    two, one = (planned(f"y: {q}", **many) for q in ("quantile(x, 0.1) + median(x)", "median(x)"))
    assert passes(two) == passes(one) == 3


def test_folds_within_a_chunk_take_no_pass_of_their_own():
    x = X.reshape(-1, 200)
    text = "y: 2 * max(abs(x - mean(x, 1, keepdims=true)) / std(x, 1, keepdims=true))"
    assert passes(planned(text, x=x)) == 1
    close(streamed(text, x=x)["y"], 2 * abs((x.T - x.mean(1)) / x.std(1)).max())


LINKS = {
    "X - max(X) + 2": lambda x: x - x.max() + 2,
    "(X - mean(X)) / std(X) + x": lambda x: (x - x.mean()) / x.std() + X,
    "X - mean(X * x) * x / 99999": lambda x: x - (x * X).mean() * X / 99999,
    "(X + X[7]) % 101": lambda x: (x + x[7]) % 101,
}


def chain(link, count):
    text = [f"_x{n + 1}: {link.replace('X', f'_x{n}')}" for n in range(count)]
    return "\n".join(["_x0: x", *text, f"y: _x{count}"])


@pytest.mark.parametrize("link", list(LINKS)[:3])
def test_a_chain_of_whole_array_values_takes_linear_work(link):
    short, long = (len(steps(planned(chain(link, n), x=X), "upload")) for n in (40, 80))
    assert long < 2.3 * short


@slow
@pytest.mark.parametrize("link", LINKS)
def test_a_chain_gives_the_same_from_stores(link):
    want = X.astype("f8")
    for _ in range(20):
        want = LINKS[link](want)
    close(streamed(chain(link, 20), x=X)["y"], want)


def filters(count):
    text = [f"_x{n + 1}: maximum(_x{n}, size=[7, 3]) - _x{n}" for n in range(count)]
    return "\n".join(["_x0: x", *text, f"y: _x{count}"])


def test_a_chain_of_filters_is_stored_where_its_halos_add_up_to_too_much():
    x = X.reshape(300, 200)
    assert len(planned(filters(3), x=x)) == 1
    plan = planned(filters(24), x=x)
    assert 1 < len(plan) <= 8 and max(stage["chunks"] for stage in plan) < 150


@slow
def test_a_chain_of_filters_gives_the_same_from_stores():
    x = want = X.reshape(300, 200)
    for _ in range(12):
        want = ndimage.maximum_filter(want, (7, 3)) - want
    close(streamed(filters(12), x=x)["y"], want, 0)


@pytest.mark.parametrize("count, passes", [(300, 1), (30_000, 2)])
def test_many_picks_from_compressed_chunks_decode_them_once(count, passes):
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=X, chunks=(1000,), compression="gzip")
    plan = planned("y: read('x.h5')[i]", i=PICKS[:count])
    assert len(plan) == passes
