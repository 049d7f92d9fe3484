"""Starts the `millrace` program of a wheel. It stands outside the package, to start quickly."""

import os
import signal
import sys


def offer_cuda_libraries() -> None:
    """Has Millrace take NVRTC and cuBLAS from NVIDIA's wheels, as the process's other users do."""
    found: list[str] = []
    for place in sys.path:
        top = os.path.join(place, "nvidia")
        if os.path.isabs(top) and os.path.isdir(top):
            found += [os.path.join(top, name, "lib") for name in sorted(os.listdir(top))]
    if found:
        os.environ.setdefault("MILLRACE_LIBRARY_PATH", ":".join(found))


def main() -> None:
    offer_cuda_libraries()
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "millrace", "bin", "millrace")
    os.execv(program, ["millrace", *sys.argv[1:]])
