"""What `write` and `print` promise: whole files or none, and nothing lost."""

import fcntl
import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from harness import PROGRAM, millrace, refused, run, workflow

X = np.arange(24, dtype="f4").reshape(3, 2, 4)


def names(folder="."):
    own = ("case.yaml", "report.json")
    return sorted(
        p.name for p in Path(folder).iterdir() if p.name not in own and "in-" not in p.name
    )


def write(path):
    return f'w: {{type: write, in: x, path: "{path}"}}'


def test_print():
    out = run("a: {type: print, in: x}\nb: {type: print, in: y}", x=np.array(2.5), y=np.arange(3))
    assert sorted(out.stdout.splitlines()) == ["a = 2.5", "b = [0, 1, 2]"]
    assert out.report["results"] == {"a": 2.5, "b": [0, 1, 2]}


def test_a_file_for_each_frame():
    run(write("new/%s%n 100%_%03d.tif"), x=X)
    assert names("new") == [f"%s%n 100%_00{n}.tif" for n in range(3)]
    np.testing.assert_array_equal(tifffile.imread("new/%s%n 100%_002.tif"), X[2])
    refused(write("new/%s%n 100%_%03d.tif"), "_002.tif' and any after", x=-X[:2])
    np.testing.assert_array_equal(tifffile.imread("new/%s%n 100%_001.tif"), X[1])


def test_frames_in_a_loop_never_replace_those_of_an_earlier_pass():
    text = """
        steps:
          type: loop
          count: 3
          counter: step
          carry: {u: {start: x, next: u + 1}}
          units:
            save: {type: write, in: u, path: "f_%d.csv", when: WHEN}
        """
    refused(text.replace("WHEN", "true"), "case.yaml:8:", "`number`", x=X)
    said = millrace("run", workflow(text.replace("WHEN", "step > 0"), x=X), status=1).stderr
    assert "`number`" in said
    np.testing.assert_array_equal(np.loadtxt("f_2.csv", delimiter=","), X[2] + 1)
    run(text.replace("WHEN", "step == 2"), outputs=[], x=X)
    np.testing.assert_array_equal(np.loadtxt("f_2.csv", delimiter=","), X[2] + 2)


def test_numbered_files_from_a_loop():
    run(
        """
        fixed: {type: write, in: x, path: "fixed%d.npy", number: 7}
        steps:
          type: loop
          count: 4
          counter: step
          carry: {u: {start: x, next: u + 1}}
          units:
            a: {type: write, in: u, path: "s%02d.h5", dataset: u, number: step, when: step % 2 == 1}
            b: {type: write, in: step, path: "s%02d.h5", dataset: n, number: step, when: step > 1}
            last: {type: write, in: u, path: both.h5, dataset: last}
        first: {type: write, in: x, path: both.h5, dataset: first}
        """,
        outputs=[],
        x=X,
    )
    assert names() == ["both.h5", "fixed7.npy", "s01.h5", "s02.h5", "s03.h5"]
    wanted = {
        "s01.h5": dict(u=X + 1),
        "s02.h5": dict(n=2),
        "s03.h5": dict(u=X + 3, n=3),
        "both.h5": dict(first=X, last=X + 3),
    }
    for name, datasets in wanted.items():
        with h5py.File(name) as file:
            np.testing.assert_equal({key: file[key][()] for key in file}, datasets)


def test_a_gated_unit_leaves_its_dataset():
    text = """
        a: {type: write, in: x, path: a.h5, dataset: always}
        b: {type: write, in: x, path: a.h5, dataset: gated/data, when: go}
        """
    run(text, x=X, go=np.array(True))
    run(text, x=-X, go=np.array(False))
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal(file["always"], -X)
        np.testing.assert_array_equal(file["gated/data"], X)


def test_links_and_permissions_are_kept():
    Path("real").mkdir()
    np.save("real/a.npy", 0)
    os.chmod("real/a.npy", 0o604)
    Path("a.npy").symlink_to("real/a.npy")
    Path("b.npy").symlink_to("real/b.npy")
    before = os.umask(0o027)
    try:
        run(write("a.npy") + "\nv: {type: write, in: x, path: b.npy}", x=X)
    finally:
        os.umask(before)
    assert Path("a.npy").is_symlink() and names("real") == ["a.npy", "b.npy"]
    for name, mode in (("real/a.npy", 0o604), ("real/b.npy", 0o640)):
        np.testing.assert_array_equal(np.load(name), X)
        assert stat.S_IMODE(os.stat(name).st_mode) == mode


def test_unwritable_outputs_are_refused():
    Path("folder.npy").mkdir()
    os.mkfifo("pipe.npy")
    refused(write("absent/a.npy"), "case.yaml:2:", "absent' does not exist", x=X)
    refused(write("folder.npy"), "is a folder", x=X)
    refused(write("pipe.npy"), "regular file", x=X)
    refused(write("a.jpg"), ".png", x=X)
    refused(write("a.idx"), "only read", x=X)
    refused(write("%d-%d.npy"), "two numbers", x=X)
    refused("w: {type: write, in: x, path: a.npy, number: 1}", "%05d", x=X)
    refused('w: {type: write, in: x, path: "%d.npy", number: 0.5}', "integer", x=X)
    refused(write("new/%d.npy") + "\nv: {type: write, in: x, path: absent/a.npy}", "absent", x=X)


def test_inputs_are_never_replaced():
    Path("scan").mkdir()
    np.save("scan/1.npy", X)
    Path("soft.npy").symlink_to("scan/1.npy")
    Path("linked").symlink_to("scan")
    os.link("scan/1.npy", "hard.npy")
    reader = 'r: {type: read, path: "scan/*.npy"}\nshow: {type: print, in: r}'
    for path in ("scan/../scan/1.npy", "soft.npy", "hard.npy", "linked/%d.npy"):
        for units in ((reader, write(path)), (write(path), reader)):
            other = "x: {type: full, shape: [3], value: 1}"
            refused("\n".join([other, *units]), ".npy", "another path")


def test_outputs_never_replace_each_other():
    second = "\nv: {type: write, in: x, path: %s}"
    refused(write("a.npy") + second % "./a.npy", "writes it too", x=X)
    refused(write("new/a.npy") + second % "new/./a.npy", "writes it too", x=X)
    Path("here").symlink_to(".")
    refused(write("a.npy") + second % "new/../here/a.npy", "writes it too", x=X)
    refused(write("new/../in-x.npy"), "in-x.npy", "unit 'x'", x=X)
    refused(write("%d.npy") + second % "2.npy", "writes it too", x=X)
    refused(write("a.h5") + second % "a.h5, dataset: data/inner", "its own dataset", x=X)
    refused(write("%d.npy") + second % "'%01d.npy'", "writes it too", x=X)
    for _ in range(2):
        run(write("%d.npy") + second % "3.npy", x=X)
    Path("1.npy").unlink()
    Path("1.npy").symlink_to("0.npy")
    refused(write("%d.npy") + second % "3.npy", "links to that one file", status=1, x=X)


def test_check_makes_no_file():
    millrace("check", workflow(write("new/%d.npy") + "\nv: {type: write, in: x, path: a.h5}", x=X))
    assert not names()


@pytest.mark.parametrize("ending", ["npy", "raw", "h5", "tif", "png", "csv"])
def test_a_failed_write_leaves_earlier_files(rng, ending):
    """A limit on the size of files stands in for a full disk."""
    text = "small: {type: write, in: y, path: small.npy}\n" + write(f"large.{ending}")
    run(text, x=rng.integers(0, 60000, (300, 300), "u2"), y=X)
    for name in names():
        Path(name).write_text("earlier")
    done = subprocess.run(
        [PROGRAM, "run", "case.yaml", "--quiet"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1, done.stderr
    assert done.stderr.endswith(f"cannot write 'large.{ending}': File too large\n")
    assert done.stderr.count("\n") == 1
    assert [Path(name).read_text() for name in names()] == ["earlier"] * 2


def test_leftovers_go_but_a_running_writer_is_left_alone():
    for slot in range(3):
        Path(f".millrace-partial-{slot}").mkdir()
        Path(f".millrace-partial-{slot}/0").write_text("half")
    with open(".millrace-partial-0/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(write("a.npy"), x=X)
    assert names() == [".millrace-partial-0", "a.npy"]
    assert names(".millrace-partial-0") == ["0", "lock"]


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_streaming_from_and_to_every_format(rng, axes):
    stack = rng.integers(0, 60000, (70, 90, 110), "u2")
    with h5py.File("scan.h5", "w") as file:
        file.create_dataset("data", data=stack, chunks=(4, 32, 110), compression="gzip")
    tifffile.imwrite("scan.tif", stack, compression="zlib", rowsperstrip=16)
    paths = ["a.npy", "a.h5", "a.tif", "frames/%d.npy"]
    out = run(
        f"""
        a: {{type: read, path: scan.h5}}
        b: {{type: read, path: scan.tif}}
        y: {{type: transpose, in: f32(a + b + x), axes: {list(axes)}}}
        """
        + "\n        ".join(
            f'w{n}: {{type: write, in: y, path: "{p}"}}' for n, p in enumerate(paths)
        ),
        "--memory",
        "1M",
        outputs=[],
        x=stack,
    )
    want = 3 * stack.astype("f4").transpose(axes)
    assert out.report["chunks"] > 1
    frames = [np.load(f"frames/{number}.npy") for number in range(len(want))]
    with h5py.File("a.h5") as file:
        for got in (np.load("a.npy"), file["data"], tifffile.imread("a.tif"), frames):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(("cause", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_the_earlier_file(cause, status):
    Path("a.npy").write_text("earlier")
    endless = "{type: loop, count: 2000000000, carry: {u: {start: x, next: sin(u)}}, units: {}}"
    file = workflow(f"{write('a.npy')}\nspin: {endless}\nshow: {{type: print, in: spin.u}}", x=X)
    with subprocess.Popen([PROGRAM, "run", file, "--quiet"]) as process:
        while process.poll() is None and not Path(".millrace-partial-0").exists():
            time.sleep(0.01)
        process.send_signal(cause)
    assert process.returncode == status
    assert Path("a.npy").read_text() == "earlier"
    run(write("b.npy"), x=X)
    assert names() == ["a.npy", "b.npy"]
