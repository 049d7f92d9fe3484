"""PyTorch and JAX behind one face, so that a job's peers are written once.

`xp` is `torch` or `jax.numpy`. The methods are what the two spell differently, and windows made of
shifted slices, which both compilers fuse with their neighbours.
"""

import functools
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from common import Array
from workload import Case

State = tuple[Any, ...]
Step = Callable[..., State]
Widths = Sequence[tuple[int, int]]


def first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result


class Library(ABC):
    xp: Any
    description: str

    @abstractmethod
    def prepare(self, work: Callable[..., Any], case: Case) -> Callable[[], Any]:
        """Puts the inputs on the device, and gives the call to time."""

    @abstractmethod
    def wait(self, result: Any) -> None: ...

    @abstractmethod
    def fetch(self, result: Any) -> Array: ...

    @abstractmethod
    def release(self) -> None:
        """Forgets what was compiled."""

    @abstractmethod
    def compile(self, function: Callable[..., Any]) -> Any:
        """For work outside the loop of a job that has one. Other jobs are compiled whole."""

    @abstractmethod
    def f32(self, array: Any) -> Any: ...

    @abstractmethod
    def pad(self, array: Any, widths: Widths, mode: str = "constant") -> Any:
        """Pads the trailing axes. The modes have SciPy's names, but there is no `reflect`."""

    @abstractmethod
    def segments(self, signal: Any, size: int, step: int) -> Any: ...

    @abstractmethod
    def repeat(self, step: Step, state: State, count: int, together: int = 1) -> State:
        """`count` passes of `state = step(*state)`. A step that looks at no neighbours gains
        from having several passes compiled `together`."""

    @abstractmethod
    def until(self, step: Step, state: State, most: int) -> State:
        """As `repeat`, but `step` gives one more value, which ends the loop if it is true."""

    @abstractmethod
    def watch(
        self, step: Step, state: State, count: int, every: int, report: Callable[..., Any]
    ) -> tuple[State, Any]:
        """As `repeat`, and also gives `report(*state)` after each stretch of `every` passes."""

    def shifts(self, array: Any, extents: Sequence[int], mode: str) -> list[Any]:
        """The array as each place of a window over its trailing axes sees it, in C order."""
        views = [self.pad(array, [(n // 2, (n - 1) // 2) for n in extents], mode)]
        for axis, extent in enumerate(extents, array.ndim - len(extents)):
            before, length = (slice(None),) * axis, array.shape[axis]
            views = [v[(*before, slice(k, k + length))] for v in views for k in range(extent)]
        return views

    def correlate(self, array: Any, weights: list[Any], mode: str) -> Any:
        """`weights` are nested lists of numbers."""
        extents = [len(weights)]
        while isinstance(weights[0], list):
            extents.append(len(weights[0]))
            weights = [weight for row in weights for weight in row]
        views = self.shifts(array, extents, mode)
        return sum(weight * view for weight, view in zip(weights, views, strict=True) if weight)

    def separable(self, array: Any, taps: list[Any], axes: int, mode: str) -> Any:
        for _ in range(axes):
            array = self.correlate(array, taps, mode)
            taps = [[tap] for tap in taps]
        return array

    def gaussian(self, array: Any, sigma: float, axes: int, mode: str, truncate: float = 4) -> Any:
        reach = int(truncate * sigma + 0.5)
        bell = [math.exp(-0.5 * (k / sigma) ** 2) for k in range(-reach, reach + 1)]
        total = sum(bell)
        return self.separable(array, [tap / total for tap in bell], axes, mode)

    def extreme(self, array: Any, choose: Any, size: int, axes: int, mode: str) -> Any:
        """A minimum or maximum filter, one axis after another."""
        for axis in range(axes):
            array = functools.reduce(choose, self.shifts(array, [size] + [1] * axis, mode))
        return array


class Jax(Library):
    MODES = {"constant": "constant", "nearest": "edge", "mirror": "reflect", "wrap": "wrap"}
    # Passes in one turn of the loop, which spares XLA a copy of the state in each. On a CPU, more
    # than two make it compute wide stencils again and again.
    UNROLL = {"cuda": 4, "cpu": 2}

    def __init__(self, platform: str) -> None:
        os.environ["JAX_PLATFORMS"] = platform
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.xp, self.unroll = jax, jax.numpy, self.UNROLL[platform]
        self.description = f"JAX {jax.__version__} on {jax.devices()[0].device_kind}"

    def prepare(self, work: Callable[..., Any], case: Case) -> Callable[[], Any]:
        doubles = any(array.dtype == "f8" for array in case.inputs.values())
        self.jax.config.update("jax_enable_x64", doubles)
        arrays = {name: self.xp.asarray(array) for name, array in case.inputs.items()}
        jitted = self.jax.jit(functools.partial(work, self, **case.settings))
        return lambda: jitted(**arrays)

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def fetch(self, result: Any) -> Array:
        return np.asarray(first(result))

    def release(self) -> None:
        self.jax.clear_caches()

    def compile(self, function: Callable[..., Any]) -> Any:
        return function

    def f32(self, array: Any) -> Any:
        return array.astype("f4")

    def pad(self, array: Any, widths: Widths, mode: str = "constant") -> Any:
        leading = [(0, 0)] * (array.ndim - len(widths))
        return self.xp.pad(array, [*leading, *widths], self.MODES[mode])

    def segments(self, signal: Any, size: int, step: int) -> Any:
        starts = self.xp.arange(0, signal.shape[-1] - size + 1, step)
        return signal[..., starts[:, None] + self.xp.arange(size)]

    def repeat(self, step: Step, state: State, count: int, together: int = 1) -> State:
        unroll = max(together, self.unroll)
        return tuple(self.jax.lax.fori_loop(0, count, lambda _, s: step(*s), state, unroll=unroll))

    def until(self, step: Step, state: State, most: int) -> State:
        _, *final, _ = self.jax.lax.while_loop(
            lambda carried: (carried[0] < most) & ~carried[-1],
            lambda carried: (carried[0] + 1, *step(*carried[1:-1])),
            (0, *state, self.xp.array(False)),
        )
        return tuple(final)

    def watch(
        self, step: Step, state: State, count: int, every: int, report: Callable[..., Any]
    ) -> tuple[State, Any]:
        def stretch(before: State, _: None) -> tuple[State, Any]:
            after = self.repeat(step, before, every)
            return after, report(*after)

        state, reports = self.jax.lax.scan(stretch, state, length=count // every)
        return self.repeat(step, state, count % every), reports


class EagerTorch(Library):
    MODES = {
        "constant": "constant",
        "nearest": "replicate",
        "mirror": "reflect",
        "wrap": "circular",
    }

    def __init__(self, platform: str) -> None:
        # Jobs are compiled side by side already.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        import torch

        self.xp, self.platform = torch, platform
        device = torch.cuda.get_device_name() if platform == "cuda" else platform
        self.description = f"PyTorch {torch.__version__} on {device}"
        self.asks_the_host = False

    def prepare(self, work: Callable[..., Any], case: Case) -> Callable[[], Any]:
        tensors = {k: self.xp.as_tensor(v, device=self.platform) for k, v in case.inputs.items()}
        whole = work if "steps" in case.settings else self.compile(work)
        return lambda: whole(self, **tensors, **case.settings)

    def wait(self, result: Any) -> None:
        if self.platform == "cuda":
            self.xp.cuda.synchronize()

    def fetch(self, result: Any) -> Array:
        return np.asarray(first(result).cpu())

    def release(self) -> None:
        self.xp.cuda.empty_cache()

    def compile(self, function: Callable[..., Any]) -> Any:
        return function

    def f32(self, array: Any) -> Any:
        return array.float()

    def pad(self, array: Any, widths: Widths, mode: str = "constant") -> Any:
        flat = [width for pair in reversed(widths) for width in pair]
        if mode == "constant" or array.ndim > len(widths):
            return self.xp.nn.functional.pad(array, flat, self.MODES[mode])
        # The other modes want an axis of channels.
        return self.pad(array[None], widths, mode)[0]

    def segments(self, signal: Any, size: int, step: int) -> Any:
        return signal.unfold(-1, size, step)

    def shifts(self, array: Any, extents: Sequence[int], mode: str) -> list[Any]:
        if mode != "wrap":
            return super().shifts(array, extents, mode)
        # A roll compiles to an index, and a circular pad to copies.
        views = [array]
        for axis, extent in enumerate(extents, array.ndim - len(extents)):
            moves = range(extent // 2, extent // 2 - extent, -1)
            views = [view.roll(move, axis) if move else view for view in views for move in moves]
        return views

    def repeat(self, step: Step, state: State, count: int, together: int = 1) -> State:
        def several(*state: Any) -> State:
            for _ in range(together):
                state = step(*state)
            return state

        for function, calls in (several, count // together), (step, count % together):
            compiled = self.compile(function)
            for _ in range(calls):
                state = compiled(*state)
        return state

    def until(self, step: Step, state: State, most: int) -> State:
        self.asks_the_host = True
        compiled = self.compile(step)
        for _ in range(most):
            given = compiled(*state)
            state = given[:-1]
            if given[-1]:
                break
        return state

    def watch(
        self, step: Step, state: State, count: int, every: int, report: Callable[..., Any]
    ) -> tuple[State, Any]:
        reports = []
        for _ in range(count // every):
            state = self.repeat(step, state, every)
            reports.append(self.compile(report)(*state))
        return self.repeat(step, state, count % every), reports


class CompiledTorch(EagerTorch):
    """torch.compile, replayed as a CUDA graph unless the host must decide when a loop ends."""

    def __init__(self, platform: str) -> None:
        super().__init__(platform)
        # A job makes its functions anew in each call, and wrapping them anew would be timed.
        self.apply = self.xp.compile(lambda f, *a, **k: f(*a, **k), dynamic=False, fullgraph=True)

    def prepare(self, work: Callable[..., Any], case: Case) -> Callable[[], Any]:
        self.asks_the_host = False
        call = super().prepare(work, case)
        self.wait(call())
        if self.platform != "cuda" or self.asks_the_host:
            return call
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            result = call()

        # The graph reads the inputs that `call` holds.
        def replay(_alive: object = call) -> Any:
            graph.replay()
            return result

        return replay

    def release(self) -> None:
        self.xp.compiler.reset()
        super().release()

    def compile(self, function: Callable[..., Any]) -> Any:
        return functools.partial(self.apply, function)


PEERS: dict[str, Callable[[str], Library]] = {
    "jax": Jax,
    "torch.compile": CompiledTorch,
    "torch": EagerTorch,
}
