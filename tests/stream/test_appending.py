"""A loop adds a row to a file in each pass."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import close, millrace, refused, run, workflow

X = np.arange(12, dtype="f4").reshape(3, 4)


def looping(units, count=12):
    lines = "".join(f"\n    {line}" for line in units)
    return f"""_l:
  type: loop
  count: {count}
  counter: n
  carry: {{u: {{start: x, next: u + 1}}}}
  units:{lines}
"""


def rows(passes, x=X):
    return np.stack([x + n for n in passes])


EVERY_FORMAT = [
    "a: write(u, 'all.npy', append=true)",
    "b: write(u, 'all.raw', append=true)",
    "c: write(u, 'all.h5', dataset='/frames', append=true, when=n % 5 == 1, compression=gzip)",
    "d: write(n, 'all.h5', dataset='/steps', append=true)",
    "e: write(u, 'all.zarr', append=true, axes=tyx)",
    "f: write(u[0, :2], 'log.csv', append=true, columns=[p, q])",
    "g: write(u, 'table.csv', append=true)",
]


def check_every_format():
    want = rows(range(12))
    close(np.load("all.npy"), want, 0)
    close(np.fromfile("all.raw", "f4"), want.ravel(), 0)
    with h5py.File("all.h5") as file:
        close(file["frames"], rows([1, 6, 11]), 0)
        close(file["steps"], np.arange(12), 0)
    assert Path("log.csv").read_text().startswith("p,q\n0")
    close(np.loadtxt("log.csv", delimiter=",", skiprows=1), want[:, 0, :2], 0)
    close(np.loadtxt("table.csv", delimiter=","), want.reshape(-1, 4), 0)
    close(run("y: read('all.zarr')")["y"], want, 0)


def test_every_format_grows_and_a_second_run_starts_afresh():
    around = "before: write(x, 'all.h5', dataset='/start')\n"
    file = workflow(around + looping(EVERY_FORMAT), x=X)
    millrace("run", file)
    millrace("run", file)
    check_every_format()
    with h5py.File("all.h5") as earlier:
        close(earlier["start"], X, 0)


def test_a_failed_pass_leaves_no_row_and_a_resumed_run_goes_on():
    """A folder in the way fails the eighth pass, once the other units have run."""
    last = "z: write(u, 'stop-%d.npy', number=n, when=n == 7, after=[a, b, c, d, e, f, g])"
    file = workflow(looping([*EVERY_FORMAT, last]), x=X)
    saving = ["--snapshot", "progress", "--snapshot-every", "1e-9", "--resume"]
    Path("stop-7.npy").mkdir()
    millrace("run", file, *saving, status=1)
    close(np.load("all.npy"), rows(range(7)), 0)
    with h5py.File("all.h5") as stopped:
        assert len(stopped["steps"]) == 7
    assert len(Path("log.csv").read_text().splitlines()) == 8
    Path("stop-7.npy").rmdir()
    whole = Path("log.csv").read_text()
    Path("log.csv").write_text("p,q\n")
    assert "has lost rows" in millrace("run", file, *saving, status=1).stderr
    Path("log.csv").write_text(whole + "left,over\n" * 50)
    assert "resumes after pass 7" in millrace("run", file, *saving).stderr
    check_every_format()


@pytest.mark.slow
def test_rows_that_do_not_fit():
    x = np.arange(60_000, dtype="f4").reshape(-1, 20)
    units = [EVERY_FORMAT[0], "h: write(u, 'all.h5', append=true, chunks=[1, 50, 20])"]
    assert run(looping(units, 3), "--memory", "160K", outputs=[], x=x).report["chunks"] > 9
    close(np.load("all.npy"), rows(range(3), x), 0)
    with h5py.File("all.h5") as file:
        close(file["data"], rows(range(3), x), 0)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a: write(x, 'all.npy', append=true)", "earlier run"),
        (looping(["a: write(u, 'all.png', append=true)"]), "can grow"),
        (looping(["a: write(u, 'a-%d.npy', number=n, append=true)"]), "takes no number"),
        (looping(["a: write(u, 'a.h5', chunks=[2, 3, 4], append=true)"]), "must be 1"),
        (looping(["a: write(measure(u > 0).area, 'a.h5', append=true)"]), "only a CSV"),
    ],
)
def test_what_cannot_grow_is_refused(text, says):
    refused(text, says, x=X)
