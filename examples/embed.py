"""Runs a workflow on NumPy arrays, through ctypes. Usage: embed.py [PATH/TO/libmillrace.so]"""

import ctypes
import sys
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

# In the order of mr_type.
TYPES = [np.dtype(code) for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split()]


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_int), ("extent", c_int64 * 8))


class Array(ctypes.Structure):
    _fields_ = (("type", c_int), ("shape", Shape), ("data", c_void_p))


class DeclaredInput(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_int), ("shape", Shape))


class LoadOptions(ctypes.Structure):
    """The first fields of mr_load_options. The library takes defaults beyond `size`."""

    _fields_ = (
        ("size", c_size_t),
        ("settings", POINTER(c_char_p)),
        ("plugins", POINTER(c_char_p)),
        ("inputs", POINTER(DeclaredInput)),
    )


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char_p))


def load_library(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    for name in ("mr_devices_new", "mr_workflow_parse", "mr_run_new"):
        getattr(library, name).restype = c_void_p
    library.mr_run_bind.restype = library.mr_run_execute.restype = c_bool
    library.mr_run_output.restype = POINTER(Array)
    return library


def describe(array: NDArray[Any]) -> tuple[int, Shape]:
    return TYPES.index(array.dtype), Shape(array.ndim, array.shape)


class Workflow:
    """Planned once, for inputs with the types and shapes of `examples`."""

    def __init__(self, library: ctypes.CDLL, text: str, **examples: NDArray[Any]) -> None:
        self.library = library
        declared = [DeclaredInput(name.encode(), *describe(x)) for name, x in examples.items()]
        inputs = (DeclaredInput * (len(declared) + 1))(*declared)
        options = LoadOptions(size=ctypes.sizeof(LoadOptions), inputs=inputs)
        self.devices = c_void_p(library.mr_devices_new(None))
        parsed = self.call("mr_workflow_parse", text.encode(), b"<text>", byref(options))
        self.workflow = c_void_p(parsed)
        self.run = c_void_p(self.call("mr_run_new", self.workflow, self.devices, None))

    def call(self, function: str, *arguments: object) -> Any:
        error = POINTER(Error)()
        result = getattr(self.library, function)(*arguments, byref(error))
        if not result:
            message = error.contents.message.decode()
            self.library.mr_error_free(error)
            raise RuntimeError(message)
        return result

    def execute(self, **inputs: NDArray[Any]) -> None:
        # The library reads the arrays while it executes, so they must live until then.
        arrays = {name: np.require(x, requirements="C") for name, x in inputs.items()}
        for name, x in arrays.items():
            bound = Array(*describe(x), x.ctypes.data)
            self.call("mr_run_bind", self.run, name.encode(), byref(bound))
        self.call("mr_run_execute", self.run)

    def output(self, name: str) -> NDArray[Any]:
        """A copy, since the library's own lasts only until the next execution."""
        found = self.library.mr_run_output(self.run, name.encode())
        if not found:
            raise KeyError(name)
        array = found.contents
        result = np.empty(array.shape.extent[: array.shape.rank], TYPES[array.type])
        ctypes.memmove(result.ctypes.data, array.data, result.nbytes)
        return result

    def close(self) -> None:
        self.library.mr_run_free(self.run)
        self.library.mr_workflow_free(self.workflow)
        self.library.mr_devices_free(self.devices)


STANDARDIZE = """
inputs: [rows]
outputs: [scores]
units:
  mean:   {type: reduce, in: rows, op: mean, axis: 1, keepdims: true}
  spread: {type: reduce, in: rows, op: std, axis: 1, keepdims: true}
  scores: (rows - mean) / spread
"""


def main() -> None:
    library = load_library(sys.argv[1] if len(sys.argv) > 1 else "libmillrace.so.0")
    batches = np.random.default_rng(0).normal(5, 2, (3, 64, 1000)).astype("f4")
    workflow = Workflow(library, STANDARDIZE, rows=batches[0])
    for rows in batches:
        workflow.execute(rows=rows)
        expected = (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True)
        print(
            f"largest difference from NumPy: {abs(workflow.output('scores') - expected).max():.1e}"
        )
    workflow.close()


if __name__ == "__main__":
    main()
