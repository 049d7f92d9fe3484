"""The C extension. Types are the numbers of `mr_type`, and devices their places."""

from collections.abc import Callable
from typing import Any

from ._types import Copy, Layout, Shape

_Listener = Callable[[int, bytes, Any], None]

def set_up(make_error: Callable[..., Exception], listener: _Listener, main: int, /) -> None: ...
def about() -> tuple[str, str]:
    """The version and the data folder."""

def summarise(name: bytes, text: str | None, /) -> str: ...
def units(plugins: list[bytes], /) -> str: ...
def find_devices(spec: str | None, /) -> tuple[int, ...]: ...
def select_device(spec: str | None, /) -> int: ...
def describe_device(place: int, is_full: bool, /) -> str: ...
def ratings(place: int, /) -> str: ...
def rate(place: int, types: str | None, side: int, /) -> None: ...
def load(
    name: bytes,
    text: str | None,
    settings: list[bytes],
    plugins: list[bytes],
    inputs: list[tuple[str, Layout]],
    outputs: list[bytes],
    outputs_on_device: bool,
    listener: _Listener,
    /,
) -> object:
    """Gives a plan, which keeps the lists."""

def output(plan: object, name: str, /) -> tuple[int, Shape]: ...
def start(
    plan: object,
    device: str | None,
    memory: int,
    no_fuse: bool,
    check_finite: bool,
    keep_values: bool,
    profile: bool,
    resume: bool,
    snapshot: bytes,
    /,
) -> None: ...
def execute(plan: object, addresses: list[int], stream: int, /) -> list[tuple[int, int]] | None:
    """Takes the inputs and then the outputs. Gives the place and rows of each that is not full."""

def cancel(plan: object, /) -> None: ...
def tell(plan: object, what: str, /) -> str | None: ...
def value(plan: object, unit: str, output: str | None, /) -> Copy | None: ...
def open_capsule(capsule: object, /) -> tuple[Layout, int, int]:
    """Gives the layout, the address and 0."""

def exchange(table: object, array: object, /) -> tuple[Layout, int, int] | None:
    """The same with the library's current stream, if it has such a table that serves."""

def allocate(place: int, size: int, /) -> tuple[object, int]:
    """Gives a buffer and its address."""

def copy(buffer: object, host_address: int, size: int, writes: bool, /) -> None: ...
def share(buffer: object, type: int, shape: Shape, card: int, is_versioned: bool, /) -> object: ...
