"""A workflow as a function, with a plan for each set of parameters and layouts that it meets."""

import collections
import json
import os
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from . import _core, _drawing
from ._catalogue import Path, Record
from ._events import Cancelled, Listener, Progress, WorkflowError
from ._libraries import Borrowed
from ._sources import Source, locate, setting
from ._types import HostArray, Layout, Shape, array_of

# What the plans of earlier calls may hold on to.
MOST_PLANS, MOST_DEVICE_BYTES = 16, 1 << 30
# Other host tasks, such as readers and writers, look at their files when a workflow is loaded.
TIMELESS_TASKS = {"input", "output", "print"}

Settings = tuple[bytes, ...]


class Plan:
    __slots__ = ("device_bytes", "handle", "outputs")

    def __init__(self, handle: object, names: Iterable[str]) -> None:
        self.handle = handle
        self.outputs: list[tuple[int, Shape]] = [_core.output(handle, name) for name in names]
        self.device_bytes = 0


class Workflow:
    """A workflow that is loaded once, and called like a function.

    `source` is the name of a ready workflow, a path, YAML text or a dict. `params` replaces
    defaults. The other options are those of `millrace run`, with `memory` in bytes. `progress` may
    be a function of the work's name, what is done, and its total.
    """

    def __init__(
        self,
        source: Source,
        params: Mapping[str, Any] | None = None,
        *,
        device: str | None = None,
        memory: int | None = None,
        plugins: Iterable[Path] = (),
        progress: Progress = True,
        fuse: bool = True,
        check_finite: bool = False,
        keep_values: bool = False,
        profile: bool = False,
        snapshot: Path | None = None,
        resume: bool = False,
    ) -> None:
        if memory is not None and memory < 1:
            raise ValueError("`memory` is a number of bytes above 0")
        if resume and not snapshot:
            raise ValueError("`resume` needs a `snapshot` folder")
        self._name, self._text = locate(source)
        summary = json.loads(_core.summarise(os.fsencode(self._name), self._text))
        self.description: str = summary["description"]
        self.inputs: tuple[str, ...] = tuple(summary["inputs"])
        self.outputs: tuple[str, ...] = tuple(summary["outputs"])
        self.params: dict[str, Record] = {each.pop("name"): each for each in summary["params"]}
        self._settings = self._settings_of(params or {})
        self._device, self._memory = device, int(memory or 0)
        self._flags = (not fuse, check_finite, keep_values, profile, resume)
        self._snapshot = os.fsencode(os.path.abspath(snapshot)) if snapshot else b""
        self._plugins = [os.fsencode(os.path.abspath(path)) for path in plugins]
        self._listener = Listener(progress)
        self._results: Any = None
        if len(self.outputs) > 1:
            self._results = collections.namedtuple("Outputs", self.outputs, rename=True)  # type: ignore[misc]
        self._plans: dict[object, Plan] = {}
        self._last: Plan | None = None
        self._is_cancelled = False  # since planning began
        self._lock = threading.RLock()

    def __call__(self, /, *arrays: Any, **keywords: Any) -> Any:
        """Runs it on its inputs, in order or by name. Other keywords set parameters.

        Gives its one output, or a named tuple of several, in the library of the inputs. Without
        outputs, gives a dict of what its `print` units showed last.
        """
        settings: Settings = ()
        if keywords or len(arrays) != len(self.inputs):
            arrays, settings = self._sort(arrays, keywords)
        given = Borrowed(self.inputs, arrays)
        library, like, addresses = given.library, given.like, given.addresses
        listener = self._listener
        with self._lock:
            key = (settings, *given.layouts)
            plan = self._last = self._plans.get(key) or self._plan(key, settings, given)
            results = []
            for number, shape in plan.outputs:
                result, address = library.empty(like, number, shape, given.device)
                results.append(result)
                addresses.append(address)
            printed = listener.printed = {}
            try:
                short = _core.execute(plan.handle, addresses, given.stream)
            finally:
                if listener.bar:
                    listener.close()
        for place, rows in short or ():
            results[place] = library.shorten(results[place], rows)
        if len(results) == 1:
            return library.finish(like, results[0])
        return self._results(*[library.finish(like, at) for at in results]) if results else printed

    def cancel(self) -> None:
        """Has the call that is running, in another thread, end with `Cancelled`."""
        self._is_cancelled = True
        if plan := self._last:
            _core.cancel(plan.handle)

    # ---- Of the last call. Before any, those that need no run load the workflow without inputs.

    def report(self) -> Record:
        """{device, seconds, launches, compiled, peak_device_bytes, chunks, results ...}"""
        return dict(json.loads(self._tell("report")))

    def plan(self) -> Record:
        """Its stages, and their kernels and transfers."""
        return dict(json.loads(self._tell("plan")))

    def timeline(self) -> list[Record]:
        """With `profile`, what ran: {kind, name, units, track, start, seconds, bytes}."""
        return list(json.loads(self._tell("timeline")))

    def dump(self, full: bool = False) -> list[Record]:
        """Each unit's attributes, and with `keep_values` its values: all of them if `full`."""
        return list(json.loads(self._tell("full dump" if full else "dump")))

    def graph(self) -> str:
        """Graphviz text, with a box around the units that share a kernel."""
        return self._tell("graph")

    def value(self, unit: str, output: str | None = None) -> HostArray:
        """With `keep_values`, what a unit gave."""
        with self._lock:
            copy = _core.value(self._last.handle, unit, output) if self._last else None
        if not copy:
            raise KeyError(f"no call with `keep_values` has left a value of '{unit}'")
        return array_of(copy)

    def __repr__(self) -> str:
        names = ", ".join([*self.inputs, *(f"{name}=" for name in self.params)])
        return f"<millrace.Workflow {self._name}({names}) -> {', '.join(self.outputs) or 'None'}>"

    def _repr_svg_(self) -> str:
        """Until its inputs and parameters are known, a notebook shows it as one box."""
        try:
            boxes = _drawing.boxes_of(self.graph())
        except (TypeError, WorkflowError):
            boxes = _drawing.outline(os.path.basename(self._name), self.inputs, self.outputs)
        return _drawing.draw(boxes)

    # ---- Planning

    def _settings_of(self, values: Mapping[str, Any]) -> dict[str, bytes]:
        for name in values.keys() - self.params.keys():
            known = ", ".join([*self.inputs, *self.params]) or "none"
            raise TypeError(f"the workflow has no parameter '{name}'; it takes: {known}")
        return {name: setting(name, value) for name, value in values.items() if value is not None}

    def _sort(
        self, arrays: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[tuple[Any, ...], Settings]:
        """Gives all the inputs in their order, and the settings."""
        named = self.inputs[len(arrays) :]
        twice = keywords.keys() & self.inputs[: len(arrays)] - self.params.keys()
        if len(arrays) > len(self.inputs) or twice or not keywords.keys() >= set(named):
            raise TypeError(f"the workflow needs each of its inputs once: {list(self.inputs)}")
        arrays += tuple([keywords.pop(name) for name in named])
        return arrays, tuple(self._settings_of(keywords).values()) if keywords else ()

    def _load(self, settings: Settings, layouts: list[Layout], on_device: bool) -> Plan:
        every = [*self._settings.values(), *settings]
        named = {text.partition(b"=")[0].decode() for text in every}
        for name, parameter in self.params.items():
            if parameter["default"] is None and name not in named:
                text = f"the parameter '{name}' needs a value. {parameter['help']}"
                raise TypeError(text.strip())
        inputs = list(zip(self.inputs, layouts))
        outputs = [name.encode() for name in self.outputs]
        file = os.fsencode(self._name)
        handle = _core.load(
            file, self._text, every, self._plugins, inputs, outputs, on_device, self._listener
        )
        return Plan(handle, self.outputs)

    def _device_for(self, given: Borrowed) -> str | None:
        if not given.device:
            return self._device
        for name, layout in zip(self.inputs, given.layouts):
            if layout[3] not in (None, given.device):
                raise ValueError(f"'{name}' is on {layout[3]}, and another input on {given.device}")
        (place,) = _core.find_devices(given.device)
        if self._device and place not in _core.find_devices(self._device):
            raise ValueError(f"the inputs are on {given.device}, but `device` is '{self._device}'")
        return given.device

    def _plan(self, key: object, settings: Settings, given: Borrowed) -> Plan:
        self._last, self._is_cancelled, plans = None, False, self._plans
        while len(plans) >= MOST_PLANS or (
            sum(plan.device_bytes for plan in plans.values()) > MOST_DEVICE_BYTES
        ):
            del plans[next(iter(plans))]
        device = self._device_for(given)
        plan = self._last = self._load(settings, given.layouts, given.device is not None)
        _core.start(plan.handle, device, self._memory, *self._flags, self._snapshot)
        planned = self.plan()
        plan.device_bytes = planned["peak_device_bytes"]
        steps = [step for stage in planned["stages"] for step in stage["steps"]]
        if {step["name"] for step in steps if step["kind"] == "host"} <= TIMELESS_TASKS:
            plans[key] = plan
        if self._is_cancelled:
            raise Cancelled("interrupted")
        return plan

    def _tell(self, what: str) -> str:
        with self._lock:
            if not self._last and self.inputs:
                raise TypeError("that depends on the workflow's inputs, so call it first")
            text = _core.tell((self._last or self._load((), [], False)).handle, what)
        if text is None:
            raise TypeError(f"the workflow has no {what} until it has been called")
        return text


def run(source: Source, /, *arrays: Any, device: str | None = None, **keywords: Any) -> Any:
    """Loads a workflow, and calls it once with these inputs and parameters. See `Workflow`."""
    return Workflow(source, device=device)(*arrays, **keywords)
