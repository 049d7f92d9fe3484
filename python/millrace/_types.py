"""How the package and its extension describe arrays to each other."""

from typing import Any

import numpy as np

HostArray = np.ndarray[Any, np.dtype[Any]]
Shape = tuple[int, ...]
# The type, the shape, the strides in elements unless it is in C order, the device's id unless it is
# on the host, and whether it is a count. Each set of layouts has a plan of its own.
Layout = tuple[int, Shape, Shape | None, str | None, bool]
Copy = tuple[int, Shape, bytearray]

# In the order of `mr_type`.
DTYPES = [np.dtype(code) for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split()]
TYPES = {dtype: number for number, dtype in enumerate(DTYPES)}


def native(value: object) -> HostArray:
    """As a NumPy array of one of the types. It is a copy only if it must be."""
    array = np.asarray(value)
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise TypeError("its mask would be lost, so give `.filled(...)`")
    if array.dtype not in TYPES:
        if array.dtype.newbyteorder("=") not in TYPES:
            raise TypeError(f"Millrace has no type for {array.dtype}")
        array = array.astype(array.dtype.newbyteorder("="))
    return array


def address_of(array: HostArray) -> int:
    return int(array.__array_interface__["data"][0])


def array_of(copy: Copy) -> HostArray:
    number, shape, data = copy
    return np.frombuffer(data, DTYPES[number]).reshape(shape)
