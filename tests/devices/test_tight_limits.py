"""Kernels that do not fit a device are planned again, and long launches are made in parts."""

import numpy as np
from harness import check, millrace, workflow
from rigs import FAULTY_POCL, POCL, rig, take_log


def cramped(threads):
    return rig(FAULTY_POCL, MILLRACE_PLAN_AS="gpu", STAND_IN_THREADS=threads)


def test_fewer_threads(rng):
    x = rng.random((40, 3000), "f4")
    cases = {"x * 2": x * 2, "{type: reduce, in: x, op: sum, axis: 1}": x.sum(1)}
    check(cases, env=cramped(96), x=x)
    millrace("bench", "case.yaml", env=cramped(96))


def test_less_local_memory(rng):
    x = rng.random((2, 4096), "f4")
    check({"{type: sort, in: x}": np.sort(x)}, env=cramped(1024), x=x)
    taken = [int(line.split()[-1]) for line in take_log() if line.startswith("a kernel takes")]
    assert max(taken) > 32 << 10


def test_a_kernel_that_cannot_shrink():
    code = "MR_KERNEL { MR_SHARED f32 all[5000]; all[mr_thread()] = 1; mr_barrier(); "
    code += "store_out(mr_global(), all[63 - mr_thread()]); }"
    text = f'y: {{type: kernel, code: "{code}", shape: [64], threads: 64}}'
    said = millrace("run", workflow(text, ["y"]), status=1, env=cramped(64)).stderr
    assert "unit 'y': its kernel takes" in said and "bytes of local memory more than" in said
    assert "at most 32 threads" in millrace("run", "case.yaml", status=2, env=cramped(32)).stderr


def test_launches_in_parts(rng):
    """No launch can keep to this limit, so all come in the smallest parts, in every pass."""
    x = rng.integers(0, 9, (70, 301)).astype("f4")
    loop = "grow: {type: loop, count: 5, carry: {u: {start: x, next: u * 2 + 1}}, units: {}}"
    cases = {"grow.u": x * 32 + 31, "{type: reduce, in: x, op: sum, axis: 1}": x.sum(1)}
    env = rig(POCL, MILLRACE_PLAN_AS="gpu", MILLRACE_LAUNCH_MS=1e-6)
    check(cases, "--no-fuse", units=loop, tolerance=0, env=env, x=x)
