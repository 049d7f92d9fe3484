"""Arrays that stay on a device between calls, for those who have no other library to hold them."""

import functools
import json
import math
from typing import Any

import numpy as np

from . import _core
from ._types import DTYPES, TYPES, HostArray, Shape, address_of, native

DL_OPENCL, DL_CUDA = 4, 2


@functools.cache
def place_of(device: str) -> int:
    return _core.find_devices(device)[0]


class DeviceArray:
    """An array in a device's memory, from `to_device` or from a workflow that was given one.

    `np.asarray` copies it to the host. On CUDA, any library's `from_dlpack` shares it.
    """

    def __init__(self, dtype: "np.dtype[Any]", shape: Shape, device: str) -> None:
        self._type, self._shape, self._device = TYPES[np.dtype(dtype)], tuple(shape), device
        self._buffer, self._address = _core.allocate(place_of(device), self.nbytes)

    @property
    def dtype(self) -> "np.dtype[Any]":
        return DTYPES[self._type]

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def device(self) -> str:
        """The device's id, such as "cuda:0"."""
        return self._device

    @property
    def nbytes(self) -> int:
        return math.prod(self._shape) * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"<millrace.DeviceArray {self.dtype} {list(self._shape)} on {self._device}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an array on a device reaches the host only as a copy")
        array = np.empty(self._shape, self.dtype)
        _core.copy(self._buffer, address_of(array), array.nbytes, False)
        return np.asarray(array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        backend, number = self._device.split(":")
        return DL_CUDA if backend == "cuda" else DL_OPENCL, int(number)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No `stream` has to wait, since the work that made the array has ended."""
        kind, card = self.__dlpack_device__()
        if kind != DL_CUDA or copy or dl_device not in (None, (kind, card)):
            raise BufferError("only CUDA memory is shared, and as it is: np.asarray() makes a copy")
        is_versioned = max_version is not None and max_version[0] >= 1
        return _core.share(self._buffer, self._type, self._shape, card, is_versioned)


def to_device(array: object, device: str | None = None) -> DeviceArray:
    """Copies an array from the host to the best of the devices that `device` names."""
    host = np.asarray(native(array), order="C")
    chosen = json.loads(_core.describe_device(_core.select_device(device), False))["id"]
    made = DeviceArray(host.dtype, host.shape, chosen)
    _core.copy(made._buffer, address_of(host), host.nbytes, True)
    return made
