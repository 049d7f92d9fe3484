"""A peer in a process of its own, so that many compile at once and a crash costs one job."""

import gc
import multiprocessing
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import numpy as np
from common import time_peer
from libraries import PEERS
from workload import Case, jobs_of


class PeerError(Exception):
    pass


class Server:
    """The process's side. It holds one job at a time."""

    call: Callable[[], Any]

    def __init__(self, peer: str, platform: str) -> None:
        self.peer, self.library = peer, PEERS[peer](platform)

    def prepare(
        self, set_name: str, name: str, folder: Path, inputs: list[str], settings: dict[str, int]
    ) -> Path:
        """Compiles and runs a job on the inputs in a folder. Gives the file of its result."""
        self.call = lambda: None
        gc.collect()
        self.library.release()
        case = Case({key: np.load(folder / f"{key}.npy") for key in inputs}, settings)
        self.call = self.library.prepare(jobs_of(set_name)[name].work, case)
        path = folder / f"result-{self.peer}.npy"
        np.save(path, self.library.fetch(self.call()))
        return path

    def time(self) -> dict[str, Any]:
        return {"ms": time_peer(self.call, self.library.wait), "by": self.library.description}


def serve(pipe: Connection, peer: str, platform: str) -> None:
    """Answers requests until one fails, after which the device's state is not to be trusted."""
    try:
        server = Server(peer, platform)
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(server, method)(*arguments))
    except (EOFError, KeyboardInterrupt):
        pass
    except Exception as error:
        traceback.print_exc(limit=-3)
        pipe.send(PeerError(f"{type(error).__name__}: {error}".splitlines()[0]))


class Worker:
    """Calls a `Server`'s methods. The process starts on demand, and anew after a failure."""

    def __init__(self, peer: str, platform: str, seconds: float) -> None:
        self.peer, self.platform, self.seconds = peer, platform, seconds
        self.process: BaseProcess | None = None

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, self.peer, self.platform))
        self.process.start()
        theirs.close()

    def ask(self, method: str, *arguments: object) -> Any:
        if self.process is None:
            self.start()
        try:
            self.pipe.send((method, arguments))
            answered = self.pipe.poll(self.seconds)
            answer = self.pipe.recv() if answered else PeerError(f"took over {self.seconds:g} s")
        except (EOFError, OSError):
            answer = PeerError("its process ended")
        if isinstance(answer, PeerError):
            self.stop()
            raise answer
        return answer

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None
