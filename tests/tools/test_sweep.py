"""run --sweep."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from harness import millrace, workflow

SUM = """
params: {a: 0, b: 0, word: x}
units:
  sum:   {type: print, in: $a + $b}
  same:  {type: write, in: $a + $b, path: sum.npy}
"""


def table(*arguments, status=0):
    said = millrace("run", "case.yaml", *arguments, status=status).stdout
    return [line.split() for line in said.splitlines()]


def written():
    return sorted(name for name in os.listdir() if name.endswith(".npy"))


def test_every_combination_has_a_row_and_its_own_files():
    workflow(SUM + "  named: {type: write, in: $a, path: 'own-$a-$b.npy'}")
    rows = table("--sweep", "a=1,2", "--sweep", "b=10:30:10", "--report", "report.json")
    points = [(a, b) for a in (1, 2) for b in (10, 20)]
    assert rows == [["a", "b", "sum"], *([str(a), str(b), str(a + b)] for a, b in points)]
    assert len(written()) == 8
    for a, b in points:
        assert np.load(f"sum_a={a}_b={b}.npy") == a + b and np.load(f"own-{a}-{b}.npy") == a
    last = json.loads(Path("report.json").read_text())["points"][3]
    assert last["params"] == {"a": "2", "b": "20"} and last["report"]["results"] == {"sum": 22}


@pytest.mark.parametrize(
    "values, want",
    [
        ("-0.3:0.15:0.1", "-0.3 -0.2 -0.1 0 0.1"),
        ("0:0.3:0.1", "0 0.1 0.2"),
        ("3:0:-1", "3 2 1"),
        ("1e-3:3e-3:1e-3", "0.001 0.002"),
        ("7:9", "7 8"),
        ("0:1e-30:3e-31", "0 3e-31 6e-31 9e-31"),
        ("0:2, 2:4", "0:2 2:4"),
        ("0:2,", "0:2"),
        ("[1,2],[3]", "[1,2] [3]"),
    ],
)
def test_values(values, want):
    workflow(SUM)
    assert [row[0] for row in table("--sweep", f"word={values}")[1:]] == want.split()


def test_values_that_cannot_be_file_names_stay_apart():
    workflow(SUM)
    table("--sweep", "word=../a,..%a")
    assert written() == ["sum_word=1-.._a.npy", "sum_word=2-.._a.npy"]


def test_a_failed_point_leaves_the_others():
    workflow(
        """
        params: {i: 0}
        units:
          item: {type: take, in: x, indices: $i}
          shown: {type: print, in: item}
    """,
        x=np.array([5, 6]),
    )
    assert table("--sweep", "i=0,2,1", status=1) == [
        ["i", "shown", "status"],
        ["0", "5", "done"],
        ["2", "-", "failed"],
        ["1", "6", "done"],
    ]


@pytest.mark.parametrize(
    "sweeps, says",
    [
        (["a"], "NAME="),
        (["a="], "no values"),
        (["a=1:5:0"], "no values"),
        (["a=1,1"], "twice"),
        (["a=1", "a=2"], "twice"),
        (["a=0:1e18"], "at most"),
        (["a=0:1000", "b=0:1000"], "at most"),
        (["c=1,2"], "'c'"),
        (["a=1,two"], "a=two"),
    ],
)
def test_a_wrong_sweep_runs_nothing(sweeps, says):
    done = millrace("run", workflow(SUM), *(f"--sweep={each}" for each in sweeps), status=2)
    assert says in done.stderr and done.stdout == "" and written() == []


DOUBLE = """
params: {image: , gain: 2, out: twice.npy}
units:
  total: print(sum(read($image)))
  save:  write(read($image) * $gain, $out)
"""


def images(*names):
    workflow(DOUBLE)
    for value, name in enumerate(names, 1):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.save(name, np.full(2, value, "f4"))


def test_a_glob_gives_a_point_for_each_file_and_names_outputs_by_its_stem():
    images("in [1]/well 10.npy", "in [1]/well 2.npy", "in [1]/größe 5%d.npy", "in [1]/.hidden.npy")
    rows = table("--sweep", "image=in [1]/*.npy")
    assert [row[-1] for row in rows] == ["total", "6", "4", "2"]
    assert written() == ["twice_größe 5_d.npy", "twice_well 10.npy", "twice_well 2.npy"]
    assert list(np.load("twice_well 2.npy")) == [4, 4]


@pytest.mark.parametrize(
    "arguments, want",
    [
        (["--sweep=image=in/a/x.npy,in/a/y.npy"], ["twice_x", "twice_y"]),
        (["--sweep=image=in/*/x.npy"], ["twice_a_x", "twice_b_x"]),
        (["--sweep=image=in/b/*"], ["twice_x"]),
        (["--sweep=image=in/a/*", "--set=out={stem}-2.npy"], ["x-2", "y-2"]),
        (["--sweep=image=in/b/*", "--set=out={stem}-2.npy"], ["x-2"]),
        (["--sweep=image=in/b/*", "--sweep=gain=2,3"], ["twice_x_gain=2", "twice_x_gain=3"]),
        (["--sweep=image=in/b/*,"], ["twice"]),
        (["--sweep=image=in/b/*", "--sweep=gain=2", "--set=out={stem}.npy"], ["x"]),
        (
            ["--sweep=image=in/b/*", "--sweep=gain=2,3", "--set=out={stem}.npy"],
            ["x_gain=2", "x_gain=3"],
        ),
        (["--sweep=image=c, d/*"], ["twice_e,f"]),
        (["--sweep=image=c, d/e,f.npy", "--set=out={stem}.npy"], ["e,f"]),
    ],
)
def test_names_of_outputs(arguments, want):
    images("in/a/x.npy", "in/a/y.npy", "in/b/x.npy", "c, d/e,f.npy")
    table(*arguments)
    assert written() == [f"{name}.npy" for name in want]


def test_a_stem_may_name_a_folder_and_a_store_may_end_in_a_slash():
    images("in/a.npy", "in/b.npy", "in/c.npy")
    Path("in/c.npy").write_bytes(b"no array")
    sweep = ["run", "case.yaml", "--sweep=image=in/*"]
    millrace(*sweep, "--set=out={stem}/deep/x.npy", "--dry-run", status=2)
    millrace(*sweep, "--set=out=typo/{stem}/x.npy", status=2)
    assert [path.name for path in Path().glob("*") if path.is_dir()] == ["in"]
    millrace(*sweep, "--set=out={stem}/deep/x.npy", status=2)
    assert list(np.load("b/deep/x.npy")) == [4, 4] and not Path("c").exists()
    millrace(*sweep, "--set=out=x.zarr/", status=2)
    assert sorted(path.name for path in Path().glob("*.zarr")) == ["x_a.zarr", "x_b.zarr"]


def test_a_bad_file_is_reported_at_the_end_and_stops_no_other():
    images("in/a.npy", "in/b.npy", "in/c.npy")
    Path("in/a.npy").write_bytes(b"no array")
    done = millrace("run", "case.yaml", "--sweep", "image=in/*.npy", status=2)
    assert written() == ["twice_b.npy", "twice_c.npy"]
    assert "image=in/a.npy failed: " in done.stderr.splitlines()[-1]
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:]] == ["failed", "done", "done"]


@pytest.mark.parametrize(
    "arguments, says",
    [
        (["--sweep=image=in/*.tif"], "no file matches"),
        (["--sweep=image=in/*", "--sweep=gain=2,two"], "gain=two"),
        (["--sweep=image=in/*", "--set=out=in/{stem}.npy"], "reads"),
    ],
)
def test_a_wrong_sweep_over_files_runs_nothing(arguments, says):
    images("in/a.npy", "in/b.npy")
    done = millrace("run", "case.yaml", *arguments, status=2)
    assert says in done.stderr and done.stdout == "" and written() == []
