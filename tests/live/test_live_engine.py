"""What a workflow does with a source that has no end."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from feeding import Live, check_as_file, rows_in, source, streamed
from harness import BUILD, close, millrace, refused, workflow
from scipy.ndimage import maximum_filter
from scipy.signal import lfilter

X = np.random.default_rng(2).integers(0, 1000, (60, 4), "u2")
ONE = source(X, batch=1)


def test_windows_folds_and_filters_keep_their_state():
    outputs = ["maximum(x, size=[5, 1])", "cumsum(x, 0)", "lfilter([0.01], [1, -0.99], x, axis=0)"]
    outputs += ["std(x, axis=0)"]
    got = streamed("", outputs, X, pieces=[3, 100, 101], batch=1)
    close(got[0], maximum_filter(X, (5, 1)))
    close(got[1], X.cumsum(0))
    close(got[2], lfilter([0.01], [1, -0.99], X, axis=0))
    close(got[3], X.std(0))


def test_a_row_appears_as_soon_as_its_frames_have_come_and_no_sooner():
    with Live(workflow(ONE, ["x[1:]", "x[:-3]"])) as run:
        for count in range(1, 8):
            run.send(X[count - 1])
            want = (count - 1, max(count - 3, 0))
            run.until(lambda want=want: (rows_in("out-0.npy"), rows_in("out-1.npy")) == want)
        live = run.end().report["live"]
    close(np.load("out-1.npy"), X[:4])
    assert (live["frames"], live["dropped"], live["interrupted"]) == (7, 0, False)
    assert live["bytes_per_second"] == pytest.approx(8 * live["frames_per_second"])
    assert 0 < live["latency_ms"]["median"] <= live["latency_ms"]["p99"]


def test_an_interrupt_finishes_the_frames_in_hand():
    with Live(workflow(ONE + "n: print(len(x))", ["x", "x[-2:]"])) as run:
        run.send(X.tobytes()[:-3])
        run.until(lambda: rows_in("out-0.npy") == 59)
        run.process.send_signal(signal.SIGINT)
        report = run.wait().report
    assert report["live"]["interrupted"] and report["results"] == {"n": 59}
    close(np.load("out-0.npy"), X[:59])
    close(np.load("out-1.npy"), X[57:59])


def test_an_interrupt_before_any_frame_leaves_earlier_files():
    np.save("out-0.npy", X)
    with Live(workflow(ONE, ["x"])) as run:
        run.ready()
        run.process.send_signal(signal.SIGINT)
        run.wait(130)
    close(np.load("out-0.npy"), X)


def test_a_short_frame_is_named_and_those_before_it_are_kept():
    with Live(workflow(ONE, ["x", "x[-1]"])) as run:
        run.send(X.tobytes()[:-3])
        said = run.end(1).said
    assert "unit 'x': frame 59 is short: the stream ended after 5 of its 8 bytes" in said
    close(np.load("out-0.npy"), X[:59])
    close(np.load("out-1.npy"), X[58])


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_shortest_streams(count):
    check_as_file("", ["x", "x[1:]"], X[:count], batch=1)


def test_a_stream_that_is_too_short_says_so():
    with Live(workflow(ONE, ["x[5]"])) as run:
        run.send(X[:3])
        assert "the stream ended after 3 frames" in run.end(1).said


@pytest.mark.parametrize("count", [56, 60])
def test_a_stream_warns_of_what_does_not_fill_a_reshape(count):
    with Live(workflow(ONE, ["x.reshape(-1, 7, 4)"])) as run:
        run.send(X[:count])
        said = run.end().said
    assert re.findall(r"after (\d+) of the 7 rows of a group", said) == ["4"] * (count > 56)
    close(np.load("out-0.npy"), X[:56].reshape(8, 7, 4))


@pytest.mark.parametrize(
    ("text", "unit", "words"),
    [
        ("x - mean(x, axis=0)", "y", "known only at the stream's end"),
        ("sort(x, axis=0)", "y", "all the frames at once"),
        ("fft(x, axis=0)", "y", "all the frames at once"),
        ("x[::-1]", "y", "last frames before the first"),
        ("roll(x, 1, 0)", "y", "last frames before the first"),
        ("x[len(x) // 2]", "y", "all the frames at once"),
        ("x[:, 0, None] * x[:, 1]", "y", ""),
        ("x / len(x)", "y", "the number of frames"),
        ("arange(len(x))", "w", "the number of frames"),
        ("x.T", "w", "make that the first"),
        ("x + read('-', dtype=u8, shape=[-1, 4])", "y:read", "one live source"),
    ],
)
def test_what_needs_the_whole_stream_is_refused_when_loading(text, unit, words):
    file = workflow(f"{ONE}y: {text}\nw: write(y, 'y.npy')")
    said = millrace("check", file, status=2).stderr
    assert f"unit '{unit}'" in said and words in said


def test_what_a_live_run_cannot_do_is_refused():
    text = ONE + "w: write(x, 'y.npy')"
    refused(text, "no snapshots", arguments=["--snapshot", "kept"])
    refused(text, "try it on a file", arguments=["--check-finite"])
    refused(ONE + "w: write(x, 'y.tif')", "%05d", "latest")
    refused(ONE + "w: {type: write, in: x, path: y.h5, attributes: {n: len(x)}}", "number of")
    refused("outputs: [x]\nunits:\n  " + ONE, "has no end")
    refused("x: read('-')", "dtype and shape")
    refused("x: read('-', dtype=u8, shape=[4, -1])", "starts with -1")
    assert "needs files" in millrace("bench", workflow(text), status=2).stderr
    assert "the stream of x" in millrace("plan", workflow(text)).stdout


def test_the_stream_s_extent_is_shown_as_unknown():
    units = json.loads(millrace("check", workflow(ONE + "y: x[2:].T", ["y.T"]), "--json").stdout)
    assert [unit["outputs"][0]["shape"] for unit in units[:2]] == [[-1, 4], [4, -1]]
    refused(ONE + "y: x + [1, 2]", "[-1, 4]")


def test_a_source_that_no_sink_needs_is_not_read():
    with Live(workflow(ONE + "n: print(3)")) as run:
        assert "live" not in run.wait().report


def test_the_end_is_built_from_what_was_loaded():
    np.save("dark.npy", X[0])
    with Live(workflow(ONE + "dark: read('dark.npy')", ["x - dark", "sum(x - dark)"])) as run:
        run.ready()
        Path("case.yaml").write_text("units: [")
        Path("dark.npy").unlink()
        run.send(X)
        run.end()
    close(np.load("out-1.npy"), (X.astype("i8") - X[0]).sum())


BIG = np.arange(400, dtype="u2").repeat(1 << 15).reshape(400, -1)


def test_a_slow_reader_slows_the_source():
    text = source(BIG, buffer=4) + "w: write(x, '-')\nn: print(len(x))"
    with Live(workflow(text), stdout=subprocess.PIPE) as run:
        run.ready()
        os.set_blocking(run.process.stdin.fileno(), False)
        os.set_blocking(run.process.stdout.fileno(), False)
        data, sent, got, ahead = memoryview(BIG.tobytes()), 0, bytearray(), 0
        while len(got) < len(data):
            while sent < len(data) and (count := run.process.stdin.write(data[sent:])):
                sent += count
            ahead = max(ahead, sent - len(got))
            got += run.process.stdout.read(1 << 14) or b""
        assert "n = 400" in run.end().said
    assert got == data and ahead < 3 << 20  # two pipes, and a few frames


def test_dropped_frames_are_counted():
    text = source(BIG, buffer=4, drop="true") + "w: write(x, '-')"
    with Live(workflow(text), stdout=subprocess.PIPE) as run:
        run.send(BIG)
        run.process.stdin.close()
        got = np.frombuffer(run.process.stdout.readall(), "u2").reshape(-1, BIG.shape[1])
        live = run.wait().report["live"]
        assert f"dropped {live['dropped']} of 400 frames" in run.said
    assert live["frames"] == len(got) == 400 - live["dropped"] < 100
    assert (np.diff(got[:, 0].astype(int)) > 0).all()
    close(got, BIG[got[:, 0]])


def test_memory_stays_flat_over_a_million_frames():
    frames = np.ones((100_000, 32), "u2")
    text = source(frames, buffer=4096) + "n: print(sum(x))"
    environment = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASAN_OPTIONS", environment)
        run = Live(workflow(text, ["x[:, 0]"]))
    with run:
        sizes = []
        for part in range(1, 11):
            run.send(frames)
            run.until(lambda part=part: rows_in("out-0.npy") == part * len(frames))
            status = Path(f"/proc/{run.process.pid}/status").read_text()
            sizes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]))
        assert run.end().report["results"] == {"n": 32_000_000}
    assert sizes[-1] - sizes[1] < 4096, sizes  # KiB, while 50 MiB passed


def test_a_failed_check_leaves_valid_files():
    text = ONE + "table: arange(1000)"
    with Live(workflow(text, ["table[x]"])) as run:
        run.send(X)
        run.until(lambda: rows_in("out-0.npy") == 60)
        run.send(X + 1000)
        assert "out of range" in run.wait(1).said
    close(np.load("out-0.npy"), X)


def test_a_plugin_can_be_a_source():
    file = workflow("t: ticks(5)\nshow: print(t)")
    plugin = BUILD / "tests/workflow/plugins/ticks.so"
    done = millrace("run", file, "--plugin", plugin, "--report", "report.json")
    assert done.stdout == "".join(f"show = {tick}\n" for tick in range(5))
    assert json.loads(Path("report.json").read_text())["live"]["frames"] == 5


@pytest.mark.slow
def test_loops_products_and_scatters():
    units = """
steps:
  type: loop
  count: 3
  carry: {u: {start: f32(x), next: (u * 2 + x) % 101}}
  units: {}
"""
    outputs = ["steps.u", "f64(x).T @ f64(x)", "argmin(x)", "x - mean(x[:8], axis=0)", "any(x > 5)"]
    outputs += ["mean(x, axis=0)", "arange(len(x)) * 0.5 + x[:, 0]", "argmax(x, axis=1) * 0.5"]
    check_as_file(units, outputs, X, batch=2, pieces=[9, 200])


@pytest.mark.slow
def test_long_sums_keep_their_digits():
    frames = np.full((30_000, 2), 0.1, "f4")
    close(streamed("", ["mean(x, axis=0)"], frames, batch=1)[0], frames[0], 1e-7)
