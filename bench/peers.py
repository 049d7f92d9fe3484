"""The benchmark's jobs: their inputs, and the same work in PyTorch, JAX or CuPy."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import torch
from common import Array

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_default_matmul_precision", "highest")
rng = np.random.default_rng(0)


@dataclass
class Job:
    workflow: str
    inputs: dict[str, Array]
    peers: dict[str, Callable[[], Any]]
    want: Any
    tolerance: float = 1e-4
    timed: dict[str, int] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)


def wait(result: Any) -> None:
    jax.block_until_ready(result)
    torch.cuda.synchronize()


def in_torch_and_jax(workflow: str, work: Callable[..., Any], **inputs: Array) -> Job:
    """`work` takes the library and the inputs, and is compiled by each."""
    tensors = [torch.as_tensor(array, device="cuda") for array in inputs.values()]
    arrays = [jnp.asarray(array) for array in inputs.values()]
    compiled = torch.compile(work, dynamic=False)
    jitted = jax.jit(lambda *given: work(jnp, *given))
    peers = {"torch.compile": lambda: compiled(torch, *tensors), "JAX": lambda: jitted(*arrays)}
    return Job(workflow, inputs, peers, jitted(*arrays))


def flatfield(*shape: int) -> Job:
    def work(xp: Any, frames: Any, dark: Any, flat: Any) -> Any:
        counts = frames.float() if xp is torch else frames.astype("f4")
        return -xp.log(xp.clip((counts - dark) / (flat - dark), 1e-6, 1))

    dark = 100 + 10 * rng.random(shape[1:], "f4")
    frames = rng.integers(500, 30000, shape, "u2")
    return in_torch_and_jax("flatfield", work, frames=frames, dark=dark, flat=dark + 31000)


def standardize(*shape: int) -> Job:
    def work(xp: Any, rows: Any) -> Any:
        deviation = rows - rows.mean(-1)[:, None]
        return xp.tanh(deviation / xp.sqrt((deviation**2).mean(-1)[:, None] + 1e-5))

    return in_torch_and_jax("standardize", work, rows=rng.random(shape, "f4"))


def heat(height: int, width: int, steps: int) -> Job:
    def spread(padded: Any) -> Any:
        return (padded[:-2, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] + padded[2:, 1:-1]) / 4

    grid = rng.random((height, width), "f4")
    tensor, array = torch.as_tensor(grid, device="cuda"), jnp.asarray(grid)
    step = torch.compile(lambda u: spread(torch.nn.functional.pad(u, [1] * 4)), dynamic=False)
    step(tensor)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        state = tensor
        for _ in range(200):
            state = step(state)

    def diffuse(start: Any) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, u: spread(jnp.pad(u, 1)), start, unroll=20)

    jitted = jax.jit(diffuse)

    def replay() -> Any:
        for _ in range(steps // 200):
            graph.replay()
        return tensor  # which the graph reads, so it must stay alive

    peers = {"torch.compile, graph": replay, "JAX": lambda: jitted(array)}
    return Job("heat", {"grid": grid}, peers, jitted(array), 1e-3, {"steps": steps})


def mlp(steps: int, batch: int, pixels: int, hidden: int, classes: int) -> Job:
    def loss(weights: Any, samples: Any, answers: Any) -> Any:
        a, a_bias, b, b_bias = weights
        scores = jnp.tanh(samples @ a + a_bias) @ b + b_bias
        return -jnp.sum(answers * jax.nn.log_softmax(scores)) / batch

    def descend(state: Any, given: Any) -> Any:
        weights, moves = state
        moves = jax.tree.map(lambda m, g: 0.9 * m + g, moves, jax.grad(loss)(weights, *given))
        return (jax.tree.map(lambda w, m: w - 0.03 * m, weights, moves), moves), None

    inputs = {
        "samples": rng.random((steps, batch, pixels), "f4"),
        "answers": np.eye(classes, dtype="f4")[rng.integers(classes, size=(steps, batch))],
        "first": (rng.random((pixels, hidden), "f4") - 0.5) / 10,
        "second": (rng.random((hidden, classes), "f4") - 0.5) / 10,
    }
    samples, answers, first, second = map(jnp.asarray, inputs.values())
    start = (first, jnp.zeros(hidden), second, jnp.zeros(classes))
    state = (start, jax.tree.map(jnp.zeros_like, start))
    train = jax.jit(lambda *given: jax.lax.scan(descend, state, given, unroll=10)[0][0][2])
    # Training amplifies rounding, so only its beginning is compared.
    want = train(samples[:20], answers[:20])
    peers = {"JAX": lambda: train(samples, answers)}
    return Job("mlp", inputs, peers, want, 1e-3, {"steps": steps}, {"steps": 20})


smear = cupy.ElementwiseKernel(
    "raw float32 rows, raw float32 cosines, raw float32 sines, int32 w, int32 count",
    "float32 pixel",
    """
    const float x = i % w - w / 2, y = i / w % w - w / 2;
    const float *row = &rows[i / w / w * count * (w + 2)] + 1;
    float total = 0;
    for (int k = 0; k < count; k++, row += w + 2) {
        const float at = x * cosines[k] - y * sines[k] + w / 2;
        const int bin = floorf(at);
        if (bin >= -1 && bin < w)
            total += row[bin] + (at - bin) * (row[bin + 1] - row[bin]);
    }
    pixel = total * (3.14159265f / count);
    """,
)


def fbp(slices: int, count: int, n: int) -> Job:
    sinograms = rng.random((slices, count, n), "f4")
    angles = np.linspace(0, np.pi, count, endpoint=False)
    distance = np.minimum(np.arange(2 * n), np.arange(2 * n, 0, -1))
    taps = np.where(distance % 2, -1 / (np.pi * distance.clip(1)) ** 2, (distance == 0) / 4)
    rows, response = cupy.asarray(sinograms), cupy.asarray(np.fft.rfft(taps).real, "f4")
    cosines, sines = cupy.asarray(np.cos(angles), "f4"), cupy.asarray(np.sin(angles), "f4")
    padded, pixels = cupy.zeros((slices, count, n + 2), "f4"), cupy.empty((slices, n, n), "f4")

    def reconstruct() -> None:
        padded[..., 1:-1] = cupy.fft.irfft(cupy.fft.rfft(rows, 2 * n) * response)[..., :n]
        smear(padded, cosines, sines, n, count, pixels)

    reconstruct()
    inputs = {"sinograms": sinograms, "angles": angles}
    return Job("fbp", inputs, {"CuPy, a plain kernel": reconstruct}, pixels.get(), 1e-3)


def gemm(side: int, dtype: str, tolerance: float) -> Job:
    inputs = {name: rng.standard_normal((side, side)).astype(dtype) for name in ("left", "right")}
    left, right = (torch.as_tensor(array, device="cuda") for array in inputs.values())
    return Job("gemm", inputs, {"cuBLAS": lambda: left @ right}, (left @ right).cpu(), tolerance)


JOBS: dict[str, Callable[[], Job]] = {
    "flatfield": lambda: flatfield(64, 2048, 2048),
    "flatfield-odd": lambda: flatfield(37, 1499, 2047),
    "standardize": lambda: standardize(262144, 1024),
    "standardize-odd": lambda: standardize(40001, 3001),
    "fbp": lambda: fbp(64, 1024, 1024),
    "fbp-odd": lambda: fbp(13, 721, 1001),
    "heat-large": lambda: heat(8192, 8192, 200),
    "heat-odd": lambda: heat(3001, 4999, 200),
    "heat-small": lambda: heat(256, 256, 20000),
    "mlp": lambda: mlp(1000, 60, 784, 100, 10),
    "gemm-f16": lambda: gemm(4096, "f2", 2e-3),
    "gemm-f32": lambda: gemm(4096, "f4", 2e-5),
    "gemm-f64": lambda: gemm(4096, "f8", 1e-11),
}
