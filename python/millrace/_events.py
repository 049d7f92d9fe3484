"""What the library reports: errors, warnings, printed values and progress."""

import html
import os
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from ._types import array_of

Progress = bool | Callable[[str, int, int], object]


class Error(Exception):
    """The base of Millrace's errors. The parts of its message are None where they do not apply."""

    cause: str | None = None
    unit: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None


class WorkflowError(Error, ValueError):
    """A workflow, an input or an option is wrong."""


class RunError(Error, RuntimeError):
    """A run failed."""


class Cancelled(Error):
    """A run was ended by `Workflow.cancel`, or by a SIGINT whose handler raises nothing."""


class WorkflowWarning(UserWarning):
    """Something that the command would warn of."""


def make_error(
    status: int,
    message: bytes,
    cause: bytes,
    unit: bytes | None,
    file: bytes | None,
    line: int,
    column: int,
) -> Error:
    error = {2: WorkflowError, 130: Cancelled}.get(status, RunError)(readable(message))
    error.cause = readable(cause)
    error.unit = None if unit is None else readable(unit)
    error.file = None if file is None else os.fsdecode(file)
    error.line, error.column = line or None, column or None
    return error


def readable(text: bytes) -> str:
    return text.decode(errors="replace")


def callers_level() -> int:
    """The `stacklevel` of the first frame outside the package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


class Bar:
    """Shows progress in a notebook or on a terminal, and nowhere else."""

    WIDTH = 20

    def __init__(self) -> None:
        self.work, self.start, self.first = "", 0.0, 0
        self.cell: Any = None
        self.is_drawn = False

    def __call__(self, work: str, done: int, total: int) -> None:
        now = time.monotonic()
        if work != self.work or done < self.first:
            self.work, self.start, self.first = work, now, done
        line = f"{work}: {100 * done // total}%"
        if done > self.first:
            left = int((now - self.start) / (done - self.first) * (total - done) + 1)
            line += f", {left // 60} min {left % 60} s left" if left >= 60 else f", {left} s left"
        if "ipykernel" in sys.modules:
            self.display(f'<progress value="{done}" max="{total}"></progress> {html.escape(line)}')
        elif sys.stderr and sys.stderr.isatty():
            bar = ("#" * round(self.WIDTH * done / total)).ljust(self.WIDTH, "-")
            line = "".join(filter(str.isprintable, f"[{bar}] {line}"))
            # A line that wrapped could not be drawn over.
            room = shutil.get_terminal_size().columns - 1
            print(f"\r{line[:room]}\033[K", end="", file=sys.stderr, flush=True)
            self.is_drawn = True

    def display(self, text: str) -> None:
        if self.cell:
            self.cell.update({"text/html": text}, raw=True)
        else:
            show = sys.modules["IPython.display"].display
            self.cell = show({"text/html": text}, raw=True, display_id=True)

    def hide(self) -> None:
        if self.is_drawn:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        self.is_drawn = False

    def close(self) -> None:
        self.hide()
        if self.cell:
            self.display("")


class Listener:
    """Takes the library's events, on whichever thread they come."""

    WARNING, NOTE, RESULT, PROGRESS = range(4)

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.bar: Bar | None = None
        self.printed: dict[str, Any] = {}

    def __call__(self, kind: int, raw: bytes, detail: Any) -> None:
        text = readable(raw)
        if kind == self.PROGRESS:
            if callable(self.progress):
                self.progress(text, *detail)
            elif self.progress:
                self.bar = self.bar or Bar()
                self.bar(text, *detail)
            return
        if self.bar:
            self.bar.hide()
        if kind == self.WARNING:
            warnings.warn(text, WorkflowWarning, stacklevel=callers_level())
        elif kind == self.NOTE and self.progress is True:
            print(f"millrace: {text}", file=sys.stderr)
        elif kind == self.RESULT:
            self.printed[text] = array_of(detail)[()]
            print(f"{text} = {self.printed[text]!s}")

    def close(self) -> None:
        if self.bar:
            self.bar.close()
        self.bar = None
