"""Loops, gates and faults while running: batches and replay must not show."""

from pathlib import Path

import numpy as np
import pytest
from harness import close, refused, run


def printed(out, name):
    lines = [line.split(" = ") for line in out.stdout.splitlines()]
    return [int(value) for unit, value in lines if unit == name]


def fibonacci(passes):
    a, b = 0, 1
    for step in range(passes):
        a, b = b, (a + b + step) % 1009
    return a, b


def test_until_stops_on_the_exact_pass():
    """Every way for the end to fall in a batch, with the same kernels. The count ends the last."""
    text = """
        ends:
          type: loop
          count: 300
          counter: step
          until: step == last
          carry:
            a: {start: 0, next: b}
            b: {start: 1, next: (a + b + step) % 1009}
    """
    for last in (0, 1, 2, 3, 5, 6, 7, 126, 127, 200, 299, 300):
        out = run(text, outputs="ends.a ends.b ends.passes", last=np.array(last),
                  env={"MILLRACE_ALSO_COMPILE": None} if last else {})  # fmt: skip
        passes = min(last + 1, 300)
        assert [*out.arrays.values()] == [*fibonacci(passes), passes]


def test_gated_sinks_see_their_own_pass(either_plan):
    x = np.arange(3000, dtype="f4").reshape(50, 60)
    text = """
        count:
          type: loop
          count: 1000
          counter: step
          until: step == 700
          carry:
            u: {start: x, next: u + 1}
            n: {start: 0, next: n + step}
          units:
            often: {type: print, in: n, when: step % 7 == 3 or step % 50 == 4}
            picture: {type: write, in: u * 2, path: u-%d.npy, number: step, when: step % 350 == 0}
            never: {type: write, in: u, path: never.npy, when: step < 0}
    """
    out = run(text, outputs="count.u count.n", x=x)
    steps = [step for step in range(701) if step % 7 == 3 or step % 50 == 4]
    assert printed(out, "count/often") == [sum(range(step)) for step in steps]
    assert {file.name for file in Path().glob("[un]*")} == {"u-0.npy", "u-350.npy", "u-700.npy"}
    for step in (0, 350, 700):
        close(np.load(f"u-{step}.npy"), (x + step) * 2, 0)
    close(out["count.u"], x + 701, 0)
    assert out["count.n"] == sum(range(701))


@pytest.mark.parametrize("count", [0, 1, 2, 777])
def test_carried_values_change_together(count):
    x = np.arange(35, dtype="f4").reshape(5, 7)
    text = f"""
        turn:
          type: loop
          count: {count}
          carry:
            a: {{start: x, next: b}}
            b: {{start: 2 * x, next: c}}
            c: {{start: x, next: flipped}}
            same: {{start: x, next: same}}
            fixed: {{start: 2 * x, next: x}}
            twin: {{start: x, next: b}}
          units:
            flipped: {{type: slice, in: a, at: "::-1"}}
    """
    out = run(
        text, outputs="turn.a turn.b turn.c turn.same turn.fixed turn.twin turn.passes x", x=x
    )
    a, b, c = x, 2 * x, x
    for _ in range(count):
        a, b, c = b, c, a[::-1]
    for got, want in zip(out.arrays.values(), [a, b, c, x, x if count else 2 * x, a, count, x]):
        close(got, want, 0)


def test_nested_loops():
    text = """
        outer:
          type: loop
          count: 9
          counter: i
          carry:
            total: {start: 0, next: (inner.sum + sometimes.twice + steady.n) % 1009}
            passes_inside: {start: 0, next: passes_inside + inner.passes + sometimes.passes}
          units:
            inner:
              type: loop
              count: 6
              counter: j
              until: j == i
              carry:
                sum: {start: total, next: sum + i * j}
              units:
                pair: {type: print, in: 10 * i + j, when: (i + j) % 4 == 0}
            sometimes:
              type: loop
              count: 3
              when: i % 2 == 1
              carry:
                twice: {start: total, next: twice * 2}
            steady: {type: loop, count: 5, carry: {n: {start: 1, next: 3 * n}}}
            each: {type: print, in: total}
    """
    out = run(text, outputs="outer.total outer.passes_inside")
    totals, pairs, passes = [0], [], 0
    for i in range(9):
        inside = range(min(i + 1, 6))
        pairs += [10 * i + j for j in inside if (i + j) % 4 == 0]
        passes += len(inside) + 3 * (i % 2)
        totals.append((totals[-1] * (9 if i % 2 else 2) + i * sum(inside) + 3**5) % 1009)
    assert printed(out, "outer/each") == totals[:-1] and printed(out, "outer/inner/pair") == pairs
    assert [*out.arrays.values()] == [totals[-1], passes]


def test_a_gated_kernel_in_a_loop(either_plan, rng):
    x = rng.integers(0, 99, (9, 40)).astype("f4")
    text = """
        mix:
          type: loop
          count: 50
          counter: step
          until: step == 41
          carry:
            u: {start: x, next: moved}
          units:
            moved: {type: correlate, in: u + 1, weights: [0, 0, 1], mode: wrap, when: step % 3 == 0}
    """
    close(run(text, x=x)["mix"], np.roll(x, -14, 1) + 42, 0)


LOOKUP = """
    units:
      sum:
        type: loop
        count: 100
        counter: step
        until: step == last
        carry:
          total: {start: 0, next: total + item}
        units:
          item: {type: take, in: x, indices: step}
          frame: {type: write, in: total, path: total.npy, when: step == 1000}
      shown: {type: print, in: sum}
"""


def test_passes_after_the_end_raise_no_fault():
    assert run(LOOKUP, outputs=(), x=np.arange(20), last=np.array(19)).stdout == "shown = 190\n"


def test_a_fault_in_a_pass_ends_the_run():
    refused(LOOKUP, "'sum/item'", "out of range", status=1, x=np.arange(20), last=np.array(20))


def test_a_closed_gate_raises_no_fault():
    text = """
        item: {type: take, in: x, indices: at}
        shown: {type: print, in: item, when: at < 5}
        moved: {type: take, in: x, indices: x + at, when: at < 1}
    """
    out = run(text, outputs="moved", x=np.arange(5), at=np.array(7))
    assert out.stdout == ""
    close(out["moved"], np.arange(5))


def test_memory_and_launches_follow_the_passes():
    text = "params: {n: 1}\nunits:\n  l: {type: loop, count: $n, carry: {u: {start: x, next: -u}}}"
    few, many = (run(text, "--set", f"n={n}", x=np.ones(99, "f4")).report for n in (3, 3003))
    assert many["peak_device_bytes"] == few["peak_device_bytes"]
    assert few["launches"] < many["launches"] < 10 and many["compiled"] == 0


def test_reaching_the_count_before_until_holds_is_reported():
    out = run(
        """
        _outer:
          type: loop
          count: 4
          counter: round
          carry: {total: {start: 0, next: total + inner.passes}}
          units:
            inner: {type: loop, count: 3, until: n > round + 1, carry: {n: {start: 1, next: n + 1}}}
        total: _outer.total
        """
    )
    assert out["total"] == 2 + 3 + 3 + 3
    assert out.report["unconverged"] == {"_outer/inner": 2}
    assert out.stderr.count("'_outer/inner': it reached its `count` of 3 before its `until`") == 1


def test_unchanging_work_is_done_though_it_comes_after_its_reader_s_kernel():
    """The next value joins the kernel of the sum, which is grouped before the product is."""
    x = np.random.default_rng(0).random((30, 30), "f4")
    carry = '{u: {start: x, next: "u / sum(u, 1, keepdims=true) + x @ x"}}'
    out = run(f"y: {{type: loop, count: 2, carry: {carry}}}", x=x)
    once = x / x.sum(1, keepdims=True) + x @ x
    close(out["y"], once / once.sum(1, keepdims=True) + x @ x)
