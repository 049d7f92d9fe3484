#!/usr/bin/env python3
"""Times the Python package: a warm call on small arrays, and `import` up to a first cached result.

It needs the package (PYTHONPATH=build/python will do) and an NVIDIA card, with PyTorch and CuPy.
With `--device cpu`, the arrays are on the host and only PyTorch is needed.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

COUNT = 1024
SOURCE = {"inputs": ["a", "b"], "outputs": {"y": "tanh(a * b + 1)"}}
CALLS, TIMINGS = 500, 9

# Each starts from the host's data and ends with the result there, so each pays for NumPy.
START = "import time; start = time.perf_counter(); import numpy as np; a = np.ones({}, 'f4')\n"
END = "\nassert abs(y[0] - np.tanh(2)) < 1e-6; print(time.perf_counter() - start)"
FIRST_RESULTS = {
    "Millrace": f"import millrace; y = millrace.run({SOURCE}, a, a, device='cuda')",
    "CuPy": "import cupy; x = cupy.asarray(a); y = cupy.tanh(x * x + 1).get()",
}


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    def timing() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        wait()
        return (time.perf_counter() - start) * 1e6 / CALLS

    timing()
    return statistics.median(timing() for _ in range(TIMINGS))


def warm_calls(device: str, compiles: bool) -> None:
    import millrace

    torch: Any = importlib.import_module("torch")

    def eager(a: Any, b: Any) -> Any:
        return torch.tanh(a * b + 1)

    def show(name: str, call: Callable[[], object]) -> None:
        print(f"| {name} | {microseconds(call, wait):.1f} µs |", flush=True)

    wait = torch.cuda.current_stream().synchronize if device == "cuda" else lambda: None
    ours = millrace.Workflow(SOURCE, device=device)
    a, b = torch.rand(2, COUNT, device=device)
    peer, name = (torch.compile(eager), "torch.compile") if compiles else (eager, "PyTorch")
    torch.testing.assert_close(ours(a, b), peer(a, b))
    show("Millrace, on PyTorch's arrays", lambda: ours(a, b))
    x, y = a.cpu().numpy(), b.cpu().numpy()
    show("Millrace, on NumPy's", lambda: ours(x, y))
    if device == "cuda":
        import cupy

        c, d = cupy.asarray(x), cupy.asarray(y)
        show("Millrace, on CuPy's", lambda: ours(c, d))
    # A call of Millrace has ended when it returns.
    show(f"{name}, waiting for each result", lambda: (peer(a, b), wait()))
    show(f"{name}, queued", lambda: peer(a, b))


def first_results(rounds: int) -> None:
    def seconds(code: str) -> float:
        words = [sys.executable, "-c", START.format(COUNT) + code + END]
        return float(subprocess.check_output(words))

    # In turn, since a driver's start varies. The first of each fills the caches.
    taken = [[seconds(code) for code in FIRST_RESULTS.values()] for _ in range(rounds + 1)]
    for name, times in zip(FIRST_RESULTS, zip(*taken[1:])):
        print(f"| {name}, from import to a result | {statistics.median(times):.3f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--only", choices=["calls", "start"])
    parser.add_argument("--rounds", type=int, default=5, help="of timing the start")
    parser.add_argument("--eager", action="store_true", help="do without torch.compile")
    options = parser.parse_args()
    if options.only != "calls" and options.device == "cuda":
        first_results(options.rounds)
    if options.only != "start":
        warm_calls(options.device, not options.eager)


if __name__ == "__main__":
    main()
