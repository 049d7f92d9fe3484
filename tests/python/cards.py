"""DLPack with CUDA, on two stand-in cards whose memory is the host's."""

import ctypes
import os
from ctypes import byref, c_int, c_int32, c_void_p, py_object
from pathlib import Path

import millrace
import numpy as np
import pytest
from surroundings import function, random_view, same

# The emulator's compiler needs no sanitizer.
os.environ.pop("LD_PRELOAD", None)
cuda = ctypes.CDLL("libcuda.so.1")
contents = ctypes.PYFUNCTYPE(c_void_p, py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
X = np.arange(12, dtype="f4").reshape(3, 4)


def with_device(capsule, kind, card):
    (c_int32 * 2).from_address(contents(capsule, b"dltensor") + 8)[:] = kind, card
    return capsule


class Foreign:
    """An array from before DLPack 1.0. `filling` is still queued when it is lent."""

    def __init__(self, array, card=0, filling=None, kind=2):
        self.array, self.device = array, (kind, card)
        self.filling = filling and ctypes.CFUNCTYPE(None)(filling)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream):
        if self.filling:
            cuda.stand_in_defer(c_void_p(stream), self.filling)
        return with_device(self.array.__dlpack__(), *self.device)


class Seen:
    """Has NumPy take a result's capsule."""

    def __init__(self, result):
        self.result = result

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **_):
        return with_device(self.result.__dlpack__(stream=1), 1, 0)


def copies():
    log = Path(os.environ["STAND_IN_LOG"])
    lines = log.read_text().splitlines()
    log.write_text("")
    return sum(line.startswith("copied") for line in lines)


TWICE = function("x", y="2 * x")


def test_nothing_is_copied():
    TWICE(Foreign(X))
    copies()
    result = TWICE(Foreign(X + 1))
    assert result.__dlpack_device__() == (2, 0)
    shared = np.from_dlpack(Seen(result))
    assert shared.ctypes.data == result._address and copies() == 0
    del result
    TWICE(Foreign(X))
    same(shared, 2 * X + 2)


def test_the_run_waits_for_the_producer():
    for _ in range(2):
        late = np.zeros_like(X)
        same(TWICE(Foreign(late, filling=lambda late=late: np.copyto(late, X))), 2 * X)


def test_memory_that_is_not_aligned_is_copied():
    memory = np.arange(13, dtype="f4")
    for start in (0, 1, 0):
        x = memory[start : start + 12].reshape(3, 4)
        copies()
        result = TWICE(Foreign(x))
        assert copies() == start
        same(result, 2 * x)


def test_a_column_is_read_where_it_lies():
    TWICE(Foreign(X[:, 1]))
    copies()
    result = TWICE(Foreign(X[:, 3]))
    assert copies() == 0
    same(result, 2 * X[:, 3])


@pytest.mark.parametrize("seed", range(8 if "MILLRACE_SLOW_TESTS" in os.environ else 1))
def test_strides(seed):
    rng, shape = np.random.default_rng(seed), (3, 8, 4)
    views = [random_view(rng, shape, "i4") for _ in range(7)]
    views += [np.arange(96, dtype="i4").reshape(4, 3, 8).transpose(1, 2, 0)[::-1] % 9]
    for view in views:
        view.flags.writeable = True  # which NumPy's old capsules demand
    names = [f"x{at}" for at in range(len(views))]
    digits = function(" ".join(names), y=" + ".join(f"x{at} * {10**at}" for at in range(8)))
    same(digits(*map(Foreign, views)), sum(x.astype("i8") * 10**at for at, x in enumerate(views)))


def test_the_run_is_on_the_arrays_card_and_the_thread_keeps_its_own():
    first, now = c_void_p(), c_void_p()
    cuda.cuDevicePrimaryCtxRetain(byref(first), c_int(0))
    cuda.cuCtxSetCurrent(first)
    result = TWICE(Foreign(X, card=1))
    assert result.device == TWICE.report()["device"] == "cuda:1"
    same(result, 2 * X)
    del result
    cuda.cuCtxGetCurrent(byref(now))
    assert now.value == first.value


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="'b' is on cuda:1, and another input on cuda:0"):
        function("a b", y="a")(Foreign(X), Foreign(X, card=1))
    with pytest.raises(ValueError, match="`device` is 'cuda:1'"):
        function("x", y="x", options={"device": "cuda:1"})(Foreign(X))
    with pytest.raises(TypeError, match="'x': it is neither on the host"):
        TWICE(Foreign(X, kind=10))
    with pytest.raises(BufferError):
        millrace.to_device(X, "cuda:0").__dlpack__(dl_device=(1, 0))


def test_versioned_capsules():
    class Newer(Foreign):
        def __dlpack__(self, stream, max_version):
            return self.array.__dlpack__(stream=stream, max_version=max_version)

    held = TWICE(Foreign(X))
    capsule = held.__dlpack__(max_version=(1, 2))
    assert list((c_int32 * 2).from_address(contents(capsule, b"dltensor_versioned"))) == [1, 0]
    same(TWICE(Newer(held)), 4 * X)
