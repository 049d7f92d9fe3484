"""Borrows the arrays of each library, and makes results in the same one.

All the arrays of a call are ordered on one CUDA stream, which the first that is on a card chooses.
The run waits for that stream, and has ended when the call returns. A library that can allocate
makes the results itself, so their memory follows its own rules for streams.
"""

import sys
from typing import Any

import numpy as np

from . import _core
from ._device_array import DeviceArray
from ._types import DTYPES, TYPES, Layout, Shape, address_of, native

NO_STREAM, LEGACY_STREAM = 0, 1
ON_A_CARD = (2, 13)  # DLPack's numbers for CUDA's device memory and its managed memory
# The layout, the address, what must live as long as that is used, and the call's stream.
Loan = tuple[Layout, int, object, int]


class Library:
    """NumPy, and all that it can make an array of."""

    def lend(self, value: Any, stream: int) -> Loan:
        array, strides = native(value), None
        if not array.flags.c_contiguous:
            if any(step % array.itemsize for step in array.strides):
                return self.lend(array.copy(), stream)
            strides = tuple(step // array.itemsize for step in array.strides)
        layout = (TYPES[array.dtype], array.shape, strides, None, False)
        return layout, address_of(array), array, stream

    def empty(self, like: Any, number: int, shape: Shape, device: str | None) -> tuple[Any, int]:
        """Memory for a result, and its address."""
        if device:
            held = DeviceArray(DTYPES[number], shape, device)
            return held, held._address
        array = np.empty(shape, DTYPES[number])
        return array, address_of(array)

    def shorten(self, result: Any, rows: int) -> Any:
        if not isinstance(result, DeviceArray):
            return result[:rows]
        result._shape = (rows, *result.shape[1:])
        return result

    def finish(self, like: Any, result: Any) -> Any:
        """What `empty` gave, as the caller gets it."""
        return result


class Number(Library):
    """Python's own numbers. As a workflow's literals do, they widen no float."""

    def __init__(self, real: str, complex_: str) -> None:
        self.dtypes = {bool: "?", int: "i8", float: real, complex: complex_}

    def lend(self, value: Any, stream: int) -> Loan:
        array = np.array(value, self.dtypes[type(value)])
        is_count = type(value) is int and abs(value) <= 1 << 24
        return (TYPES[array.dtype], (), None, None, is_count), address_of(array), array, stream


class Own(Library):
    def lend(self, value: DeviceArray, stream: int) -> Loan:
        layout = (value._type, value._shape, None, value._device, False)
        return layout, value._address, value, stream


class Packed(Library):
    """Any library that speaks DLPack. Its `from_dlpack` takes the results, if it names one."""

    def __init__(self, kind: type) -> None:
        self.table = getattr(kind, "__dlpack_c_exchange_api__", None)
        self.asking: dict[str, Any] = {"max_version": (1, 0)}

    def lend(self, value: Any, stream: int) -> Loan:
        if self.table and (seen := _core.exchange(self.table, value)):
            layout, address, current = seen
            if not layout[3]:
                return layout, address, value, stream
            if stream in (NO_STREAM, current or LEGACY_STREAM):
                return layout, address, value, current or LEGACY_STREAM
        if value.__dlpack_device__()[0] in ON_A_CARD:
            stream = stream or LEGACY_STREAM
            capsule = self.pack(value, stream)
        else:
            capsule = self.pack(value, None)
        layout, address, _ = _core.open_capsule(capsule)
        return layout, address, capsule, stream

    def pack(self, value: Any, stream: int | None) -> object:
        try:
            return value.__dlpack__(stream=stream, **self.asking)
        except TypeError:  # it is older than DLPack 1.0
            capsule = value.__dlpack__(stream=stream)
            self.asking = {}
            return capsule

    def finish(self, like: Any, result: Any) -> Any:
        if not hasattr(like, "__array_namespace__"):
            return result
        space = like.__array_namespace__()
        if isinstance(result, DeviceArray):
            return space.from_dlpack(result)
        return space.asarray(result, device=like.device)


class Torch(Packed):
    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        self.torch = sys.modules["torch"]
        self.dtypes = [getattr(self.torch, dtype.name, None) for dtype in DTYPES]

    def lend(self, value: Any, stream: int) -> Loan:
        if value.requires_grad:
            if self.torch.is_grad_enabled():
                raise TypeError("no gradient would reach it, so give `.detach()`")
            value = value.detach()
        # DLPack cannot say that signs are still to be changed.
        if value.is_conj() or value.is_neg():
            value = value.resolve_conj().resolve_neg()
        return super().lend(value, stream)

    def empty(self, like: Any, number: int, shape: Shape, device: str | None) -> tuple[Any, int]:
        tensor = like.new_empty(shape, dtype=self.dtypes[number])
        return tensor, tensor.data_ptr()

    def finish(self, like: Any, result: Any) -> Any:
        return result


class CuPy(Packed):
    def empty(self, like: Any, number: int, shape: Shape, device: str | None) -> tuple[Any, int]:
        with like.device:
            array = sys.modules["cupy"].ndarray(shape, DTYPES[number])
        return array, array.data.ptr

    def finish(self, like: Any, result: Any) -> Any:
        return result


NUMPY, SINGLE, DOUBLE = Library(), Number("f4", "c8"), Number("f8", "c16")
_known: dict[type, Library] = {DeviceArray: Own()} | dict.fromkeys(SINGLE.dtypes, SINGLE)
_DOUBLES = (TYPES[np.dtype("f8")], TYPES[np.dtype("c16")])


def _meet(kind: type) -> Library:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__}
    if ("torch", "Tensor") in bases:
        _known[kind] = Torch(kind)
    elif ("cupy", "ndarray") in bases:
        _known[kind] = CuPy(kind)
    elif hasattr(kind, "__dlpack__") and not issubclass(kind, np.ndarray | np.generic):
        _known[kind] = Packed(kind)
    else:
        _known[kind] = NUMPY
    return _known[kind]


class Borrowed:
    """The inputs of one call. The first on a device, or else the first array, is `like`."""

    __slots__ = ("addresses", "device", "layouts", "library", "like", "owners", "stream")

    def __init__(self, names: tuple[str, ...], values: tuple[Any, ...]) -> None:
        self.layouts: list[Layout] = []
        self.addresses: list[int] = []
        self.owners: list[object] = []
        self.device: str | None = None
        self.library, self.like, self.stream = NUMPY, None, NO_STREAM
        has_numbers = False
        for value in values:
            library = _known.get(type(value)) or _meet(type(value))
            try:
                layout, address, owner, self.stream = library.lend(value, self.stream)
            except TypeError as error:
                raise TypeError(f"the input '{names[len(self.owners)]}': {error}") from error
            if library is SINGLE:
                has_numbers = True
            elif not self.device and (layout[3] or self.like is None):
                self.library, self.like, self.device = library, value, layout[3]
            self.layouts.append(layout)
            self.addresses.append(address)
            self.owners.append(owner)
        if has_numbers and any(layout[0] in _DOUBLES for layout in self.layouts):
            self._double_numbers(values)

    def _double_numbers(self, values: tuple[Any, ...]) -> None:
        for at, value in enumerate(values):
            if type(value) in DOUBLE.dtypes:
                self.layouts[at], self.addresses[at], self.owners[at], _ = DOUBLE.lend(value, 0)
