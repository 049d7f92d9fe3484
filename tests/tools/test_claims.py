"""Nothing that a command writes replaces what it reads, or what another part of it writes."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, ROOT, millrace, workflow

EVERYTHING = """
    plugins: [named.so]
    units:
      stack:  {type: read, path: "scan/*.npy"}
      inner:  {type: workflow, path: inner.yaml, with: {x: stack}}
      own:    {type: kernel, in: {v: inner}, file: own.cl}
      save:   {type: write, in: own, path: out.npy}
      frames: {type: write, in: own, path: "frames/%d.npy"}
"""
# A unit that only names its output, as one written for the first release does.
PLUGIN = """
#include <millrace/unit.h>
static void run(mr_unit *unit, const mr_call *call) {}
static void define(mr_unit *unit)
{
    static const mr_host_functions functions = {.size = sizeof functions, .run = run};
    mr_task_input(mr_host_task(unit, &functions, NULL), mr_literal(unit, 1));
}
static const mr_attribute attributes[] = {{"to", MR_OUTPUT_PATH, "A file."}, {0}};
static const mr_unit_type type = {NAME, "Writes.", attributes, define};
MR_PLUGIN(&type)
"""
READ = ["case.yaml", "inner.yaml", "own.cl", "part.h", "named.so", "given.so", "scan/1.npy"]
WRITTEN = ["out.npy", "frames/1.npy"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*arguments, says):
    before = files()
    said = millrace("run", "case.yaml", *arguments, status=2).stderr
    assert says in said and files() == before, said


@pytest.fixture
def project():
    Path("scan").mkdir()
    Path("frames").mkdir()
    for number in range(2):
        np.save(f"scan/{number}.npy", np.ones(3, "f4"))
    Path("inner.yaml").write_text("{inputs: [x], outputs: [y], units: {y: x * 2}}")
    Path("own.cl").write_text('#include "part.h"\nMR_KERNEL {}\n')
    Path("part.h").write_text("/* nothing */\n")
    for name in ("named", "given"):
        command = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", f'-DNAME="{name}"', "-xc", "-"]
        subprocess.run([*command, "-o", f"{name}.so"], input=PLUGIN, text=True, check=True)
    workflow(EVERYTHING)
    return "--plugin", "given.so"


def spellings(path):
    """Ways to name a file, of which the last is there only if the file is."""
    Path("links").mkdir(exist_ok=True)
    name = path.replace("/", "-")
    Path("links", name).symlink_to(f"../{path}")
    Path("links", name + ".folder").symlink_to("..")
    found = [path, Path(path).resolve(), f"scan/../{path}", f"links/{name}"]
    found += [f"links/{name}.folder/{path}"]
    if Path(path).exists():
        os.link(path, f"links/{name}.hard")
        found += [f"links/{name}.hard"]
    return found


def test_reports_traces_and_plugins_replace_nothing(project, rng):
    for path in READ + WRITTEN:
        one, other, third = rng.choice(spellings(path), 3, replace=False)
        says = "overwritten" if path in READ else "writes it too"
        workflow(EVERYTHING)
        assert_refused(*project, "--report", one, says=says)
        assert_refused(*project, "--trace", other, says=says)
        workflow(EVERYTHING + f"      log: {{type: given, to: '{third}'}}")
        assert_refused(*project, says=says)


def test_the_stored_ratings_are_no_place_for_a_report():
    Path("millrace").mkdir()
    arguments = "run", workflow("show: {type: print, in: 1}"), "--report", "millrace/ratings.json"
    assert "overwritten" in millrace(*arguments, status=2, env={"XDG_DATA_HOME": Path.cwd()}).stderr


def redirected(path, *arguments):
    with open(path, "a") as output:
        return subprocess.run([PROGRAM, *arguments], stdout=output, stderr=subprocess.PIPE)


@pytest.mark.parametrize("command", ["run", "graph", "plan", "bench", "check"])
def test_standard_output_spoils_no_input(command):
    workflow("y: x * 2", ["y"], x=np.ones(3, "f4"))
    before = files()
    for path in ("case.yaml", "in-x.npy"):
        assert b"overwritten" in redirected(path, command, "case.yaml").stderr
    assert files() == before


def test_what_is_printed_is_not_replaced():
    workflow("show: {type: print, in: 1}\nsave: {type: write, in: '[1]', path: out.csv}")
    assert b"writes it too" in redirected("out.csv", "run", "case.yaml").stderr
    Path("out.csv").unlink()
    for report in ("/dev/stdout", "log"):
        Path("log").write_text("earlier\n")
        assert redirected("log", "run", "case.yaml", "--report", report).returncode == 0
        earlier, shown, text = Path("log").read_text().split("\n", 2)
        assert (earlier, shown, json.loads(text)["results"]) == ("earlier", "show = 1", {"show": 1})


def test_a_report_is_written_through_a_link_and_stays_private():
    Path("real.json").touch(0o600)
    Path("link.json").symlink_to("real.json")
    millrace("run", workflow("show: {type: print, in: 1}"), "--report", "link.json")
    assert json.loads(Path("real.json").read_text())["results"] == {"show": 1}
    assert Path("link.json").is_symlink() and Path("real.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("units", "arguments", "says"),
    [
        ("w: {type: write, in: x, path: '$b.npy'}", ["--sweep=b=2,3"], "overwritten"),
        ("w: {type: write, in: x, path: 'x_a=$a.npy'}", ["--trace=x.npy"], "writes it too"),
        ("w: {type: write, in: x, path: y.npy}", ["--report=y_a=2.npy"], "writes it too"),
        ("w: {type: write, in: x, path: kept.npy}\n  r: {type: read, path: kept_a=2.npy}\n"
         "  p: {type: print, in: r}", [], "overwritten"),
        ("w: {type: write, in: x, path: y.npy}\n  v: {type: write, in: x, path: '$b$a.npy'}\n"
         "  u: {type: write, in: x, path: 'u$a%d.npy'}", [], "writes it too"),
    ],
)  # fmt: skip
def test_points_of_a_sweep_replace_nothing(units, arguments, says):
    for name in ("1", "2", "11", "kept_a=2"):
        np.save(name, np.arange(12))
    workflow("params: {a: 1, b: b}\nunits:\n  x: {type: read, path: $a.npy}\n  " + units)
    assert_refused("--sweep=a=1,2,11", *arguments, says=says)


def test_points_that_reach_one_file_by_links_get_a_file_each():
    Path("one").mkdir()
    Path("two").symlink_to("one")
    workflow("params: {to: one}\nunits:\n  w: {type: write, in: '[1]', path: $to/out.npy}")
    millrace("run", "case.yaml", "--sweep=to=one,two")
    assert sorted(os.listdir("one")) == ["out_to=one.npy", "out_to=two.npy"]


def test_a_number_that_is_known_only_while_running():
    text = """
        x: {type: read, path: s2.npy}
        steps:
          type: loop
          count: 3
          counter: step
          units:
            save: {type: write, in: x + step, path: "s%d.npy", number: step + FIRST}
    """
    np.save("s2.npy", 7)
    assert "overwritten" in millrace("run", workflow(text.replace("FIRST", "1")), status=1).stderr
    workflow(text.replace("FIRST", "3"))
    assert "--report" in millrace("run", "case.yaml", "--report", "s5.npy", status=1).stderr
    millrace("run", "case.yaml")
    assert [np.load(f"s{number}.npy") for number in range(2, 6)] == [7, 7, 8, 9]
