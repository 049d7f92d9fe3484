"""Pipes, folders, HDF5 files and sockets as live sources, and the sinks that take rows."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from feeding import Live, rows_in, source
from harness import close, millrace, refused, workflow

X = np.random.default_rng(3).integers(0, 1000, (12, 3, 5), "u2")


def test_named_pipes():
    os.mkfifo("in")
    os.mkfifo("out")
    with Live(workflow(source(X, "'in'", offset=5) + "w: write(x, 'out')")) as run:
        run.ready()
        Path("in").write_bytes(b"head\n" + X.tobytes())
        assert Path("out").read_bytes() == X.tobytes()
        run.wait()


def test_a_file_goes_to_standard_output_and_a_reader_may_leave():
    file = workflow("w: write(x, '-')", x=X)
    with Path("x.raw").open("wb") as redirected, Live(file, stdout=redirected) as run:
        run.wait()
    assert Path("x.raw").read_bytes() == X.tobytes()
    with Live(workflow(source(X) + "w: write(x, '-')"), stdout=subprocess.PIPE) as run:
        run.process.stdout.close()
        run.send(X)
        assert "its reader has gone" in run.wait(1).said


def test_an_interrupt_that_stops_the_reader_too_costs_no_other_output():
    text = source(X, batch=1) + "w: write(pad(x, [[0, 1], [0, 0], [0, 0]]), '-')"
    with Live(workflow(text, ["x[-1]"]), stdout=subprocess.PIPE) as run:
        run.send(X)
        with open(run.process.stdout.fileno(), "rb", closefd=False) as rows:
            assert rows.read(X.nbytes) == X.tobytes()
        run.process.stdout.close()
        run.process.send_signal(signal.SIGINT)
        assert "lacks the last rows" in run.wait().said
    close(np.load("out-0.npy"), X[-1])


def test_count_and_timeout_end_a_stream():
    for settings, count in ({"count": 5}, 5), ({"timeout": 0.3}, 12):
        with Live(workflow(source(X, **settings), ["x"])) as run:
            run.send(X)
            run.wait()
        close(np.load("out-0.npy"), X[:count])
    X.tofile("x.raw")
    millrace("run", workflow(source(X, "'x.raw'", count=5), ["x"]))
    close(np.load("out-0.npy"), X[:5])


def test_files_grow_with_the_stream():
    text = """
a: write(x, 'x.h5', '/a')
b: write(x, 'x.h5', '/b', compression=gzip, chunks=[5, 3, 5])
c: write(x[-1], 'x.h5', '/c')
d: write(x, 'x.zarr', zarr=2, chunks=[5, 2, 5])
e: write(x, 'x.raw')
f: write(x.reshape(-1, 15), 'x.csv')
g: write(x, 'frames/%03d.tif')
h: write(x, 'last.npy', latest=true)
"""
    with Live(workflow(source(X, batch=2) + text, ["x"])) as run:
        for end in (1, 2, 6, 7, 12):
            run.send(X[rows_in("out-0.npy") : end])
            run.until(lambda end=end: rows_in("out-0.npy") == end)
        run.end()
    with h5py.File("x.h5") as file:
        close(file["a"], X), close(file["b"], X), close(file["c"], X[-1])
    close(zarr.open("x.zarr", "r")[:], X)
    assert Path("x.raw").read_bytes() == X.tobytes()
    close(np.loadtxt("x.csv", delimiter=","), X.reshape(12, 15))
    close([tifffile.imread(path) for path in sorted(Path("frames").iterdir())], X)
    close(np.load("last.npy"), X[-1])
    refused(source(X) + "g: write(x, 'frames/%03d.tif')", "left from before")
    millrace("run", workflow("h: write(x, 'last.npy', latest=true)", x=X[:5]))
    close(np.load("last.npy"), X[4])


def test_a_folder_that_fills():
    Path("in").mkdir()
    with Live(workflow("x: read('in', follow=true)", ["x"])) as run:
        run.until(lambda: "waiting for 'in'" in run.said)
        Path("in/notes.txt").write_text("a log")
        tifffile.imwrite("in/p_8.tif", X[0])
        run.until(lambda: rows_in("out-0.npy") == 1)
        # One comes early and by renaming, and one has its full size before its data.
        tifffile.imwrite("in/p_10.tmp", X[2])
        Path("in/p_10.tmp").rename("in/p_10.tif")
        tifffile.imwrite("whole.tif", X[1])
        tifffile.imwrite("blank.tif", 0 * X[1])
        with Path("in/p_9.tif").open("wb", buffering=0) as file:
            file.write(Path("blank.tif").read_bytes())
            millrace("units")
            os.pwrite(file.fileno(), Path("whole.tif").read_bytes(), 0)
        tifffile.imwrite("in/p_11.tif", X[3:], photometric="minisblack")
        run.until(lambda: rows_in("out-0.npy") == 12)
        run.process.send_signal(signal.SIGINT)
        assert "too late" not in run.wait().said
    close(np.load("out-0.npy"), X)


def test_a_file_that_comes_after_its_turn_is_told_of():
    Path("in").mkdir()
    np.save("in/f_1.npy", X[1])
    with Live(workflow("x: read('in', follow=true, count=2)", ["x"])) as run:
        run.until(lambda: rows_in("out-0.npy") == 1)
        np.save("in/f_0.npy", X[0])
        run.until(lambda: "came too late, and are left out: 1 so far" in run.said)
        np.save("in/f_2.npy", X[2])
        assert run.wait().said.count("too late") == 1
    close(np.load("out-0.npy"), X[1:3])


def test_a_folder_s_bad_files_are_named():
    faults = {"gap": "missing between", "cut": "truncated", "other": "holds frames of u16 [2, 5]"}
    runs = []
    for name in faults:
        Path(name).mkdir()
        np.save(f"{name}/0.npy", X[0])
        np.save(f"{name}/{1 + (name == 'gap')}.npy", X[1, : 2 + (name != "other")])
        if name == "cut":
            os.truncate("cut/1.npy", 140)
        text = f"units:\n  x: read('{name}', follow=true, timeout=0.2)\n  w: write(x, '{name}.npy')"
        Path(f"{name}.yaml").write_text(text)
        runs.append(Live(f"{name}.yaml"))
    for run, (name, words) in zip(runs, faults.items()):
        with run:
            assert "frame 1: " in run.wait(1).said and words in run.said
        close(np.load(f"{name}.npy"), X[:1])
    millrace("run", workflow("x: read('gap', irregular=true, follow=true, count=2)", ["x"]))
    close(np.load("out-0.npy"), X[:2])
    refused("x: read('none', follow=true, timeout=0.05)", "no whole file")
    refused("x: read('gap.npy', follow=true)", "can be followed")


def test_an_hdf5_file_that_grows():
    with Live(workflow("x: read('in.h5', follow=true)", ["x"])) as run:
        run.until(lambda: "waiting for 'in.h5'" in run.said)
        with h5py.File("in.h5", "w", libver="latest") as file:
            data = file.create_dataset(
                "entry/data", (0, 3, 5), ">u2", maxshape=(None, 3, 5), compression="gzip"
            )
            file.swmr_mode = True
            for first, end in (0, 1), (1, 5), (5, 12):
                run.until(lambda first=first: rows_in("out-0.npy") == first)
                data.resize(end, 0)
                data[first:end] = X[first:end]
                data.flush()
        run.wait()
    close(np.load("out-0.npy"), X)


@pytest.fixture
def sockets():
    zmq = pytest.importorskip("zmq")
    said = millrace("check", workflow(source(X, "'tcp://:5555'")), status=None).stderr
    if "without ZeroMQ" in said:
        pytest.skip("needs ZeroMQ")
    context = zmq.Context()
    context.setsockopt(zmq.RCVTIMEO, 120_000)
    yield lambda kind: context.socket(getattr(zmq, kind))
    context.destroy(0)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_sockets_bind_to_the_loopback(sockets):
    sender, receiver = sockets("PUSH"), sockets("PULL")
    port, back = free_port(), receiver.bind_to_random_port("tcp://127.0.0.1")
    text = source(X, f"'tcp://:{port}'") + f"w: write(x, 'tcp://:{back}', connect=true)"
    with Live(workflow(text)) as run:
        run.ready()
        assert f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
        sender.connect(f"tcp://127.0.0.1:{port}")
        sender.send_multipart([b'{"frame": 0}', X[0].tobytes()])
        assert receiver.recv() == X[0].tobytes()
        sender.send(X[1:].tobytes())
        sender.send(b"")
        assert list(iter(receiver.recv, b"")) == [frame.tobytes() for frame in X[1:]]
        run.wait()


def test_a_malformed_message_is_named(sockets):
    sender = sockets("XPUB")
    port = sender.bind_to_random_port("tcp://127.0.0.1")
    text = source(X, f"'tcp://localhost:{port}'", socket="sub", connect="true")
    with Live(workflow(text, ["x"])) as run:
        sender.recv()  # the subscription
        sender.send(X[:2].tobytes())
        sender.send(b"1234567")
        assert "frame 2 is malformed: its message has 7 bytes" in run.wait(1).said
    close(np.load("out-0.npy"), X[:2])
    refused(source(X, f"'tcp://:{port}'") + "w: write(x, 'y.npy')", "in use")
    refused(source(X, "'tcp://camera'"), "needs a port")
