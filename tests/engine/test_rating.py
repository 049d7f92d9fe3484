"""Ratings, tuning, imports and the performance table, as users meet them."""

import csv
import ctypes.util
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, PROGRAM, ROOT, check, millrace

SMALL = ("--types", "f32", "--size", "48")
needs_clblast = pytest.mark.skipif(not ctypes.util.find_library("clblast"), reason="no CLBlast")


@pytest.fixture(autouse=True)
def own_stores(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("MILLRACE_DEVICE", "cpu")
    (tmp_path / "millrace").mkdir()


def ask(*arguments, **more):
    return json.loads(millrace(*arguments, "--json", **more).stdout)


def write_store(path, *entries, version=1):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"version": version, "entries": entries}))


def stored(name):
    return json.loads(Path(f"millrace/{name}.json").read_text())["entries"]


def cpu():
    return ask("devices", "cpu")[0]


def in_force(**more):
    return ask("tune", "--show", "--types", "f32", "--unit", "matmul", **more)[0]


def test_a_rating_compares_with_a_database_from_elsewhere():
    (alone,) = ask("rate", *SMALL)
    assert (alone["dtype"], alone["rating"]) == ("f32", 1)
    assert alone["gflops"] * alone["seconds"] == pytest.approx(2 * 2048**3 / 1e9)
    assert cpu()["copy_bytes_per_second"] > 0

    other = {"backend": "cuda", "name": "Other", "driver": "1", "measure": "product"}
    faster = {**other, "dtype": "f32", "seconds": alone["seconds"] / 4}
    write_store("millrace/ratings.json", *stored("ratings"), faster)
    assert cpu()["ratings"] == {"f32": pytest.approx(0.25)}
    assert " 0.250 " in millrace("rate", "--show").stdout


@pytest.mark.parametrize(
    "text",
    ["", '{"version": 1, "entries": [{"back', '{"a": ' + "[" * 200000,
     '{"version": 1, "entries": [3]}', '4{"version": 1, "entries": []}',
     '{"version": 1, "entries": []}{"version": 1, "entries": []}',
     '{"version": 1, "entries": [{"backend": "opencl", "seconds": -1, "parameters": 2}]}'],
    ids=["empty", "cut", "deep", "number", "prefixed", "twice", "values"],
)  # fmt: skip
def test_damaged_files_cost_one_warning_each(text):
    for name in ("ratings", "tuning"):
        Path(f"millrace/{name}.json").write_text(text)
    said = millrace("rate", *SMALL).stderr
    assert said.count("ratings.json is damaged") == said.count("tuning.json is damaged") == 1
    assert Path("millrace/ratings.json.damaged").read_text() == text
    assert len(stored("ratings")) == 2


def test_a_damaged_file_never_replaces_an_earlier_one():
    names = ["ratings.json.damaged", "ratings.json.damaged-2", "ratings.json"]
    for name in names:
        Path("millrace", name).write_text(name)
    millrace("rate", *SMALL)
    assert [path.read_text() for path in sorted(Path("millrace").glob("*.damaged*"))] == names


def test_a_later_version_is_left_alone():
    write_store("millrace/ratings.json", version=2)
    assert "later version" in millrace("rate", *SMALL).stderr
    assert stored("ratings") == []


def test_a_home_that_cannot_be_written():
    Path("file").touch()
    done = millrace("rate", *SMALL, env={"XDG_DATA_HOME": Path("file/data").resolve()})
    assert done.stderr.count("warning") == 1
    assert "1.000" in done.stdout


def test_processes_keep_each_others_ratings():
    commands = [[PROGRAM, "rate", "--types", name, "--size", "48"] for name in ("f32", "f64")]
    commands += commands[:1] * 6
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0] * 8
    assert set(cpu()["ratings"]) == {"f32", "f64"}


def test_tuning_is_looked_up_in_order():
    here = cpu()
    units = here["compute_units"]
    entry = {"backend": "opencl", "unit": "matmul", "dtype": "f32"}
    alike = {**entry, "architecture": here["architecture"]}
    env = {"MILLRACE_DATA": Path("installed").resolve()}

    write_store("installed/tuning/defaults.json")
    assert in_force(env=env)["source"] == "built-in"
    write_store(
        "installed/tuning/defaults.json",
        {
            **entry,
            "architecture": "other",
            "compute_units": units,
            "parameters": {"THREAD_ROWS": 4},
        },
        {**alike, "compute_units": units + 9, "parameters": {"THREAD_ROWS": 12}},
        {**alike, "compute_units": units + 2, "parameters": {"THREAD_ROWS": 6}},
    )
    found = in_force(env=env)
    assert (found["source"], found["parameters"]["THREAD_ROWS"]) == ("installed", 6)

    mine = {"THREAD_ROWS": 4, "BLOCK_SIZE": 0, "VECTOR_OPT": 3}
    write_store("millrace/tuning.json", {**entry, "name": here["name"], "parameters": mine})
    found = in_force(env=env)
    assert (found["source"], found["parameters"]["THREAD_ROWS"]) == ("user", 4)
    assert found["parameters"]["BLOCK_SIZE"] == 256
    a = np.arange(144, dtype="f4").reshape(12, 12)
    check({"{type: matmul, a: a, b: a}": a @ a}, env=env, a=a)
    assert "#define THREAD_ROWS 4" in millrace("plan", "case.yaml", "--json", env=env).stdout


def test_a_short_tuning_of_the_product():
    (found,) = ask("tune", *SMALL, "--unit", "matmul", "--seconds", "1")
    assert found["source"] == "user"
    assert stored("tuning")[0]["parameters"] == found["parameters"]


def test_a_plugin_is_tuned_and_its_wrong_results_lose():
    plugin = BUILD / "tests/libtunable.so"
    done = millrace("tune", "--plugin", plugin, "--unit", "negate", "--size", "8", "--json")
    assert "wrong result" in done.stderr
    assert json.loads(done.stdout)[0]["parameters"] == {"FACTOR": -1}


def tuner_file(name, family, parameters):
    Path(name).write_text(json.dumps({"kernel_family": family, "best_parameters": parameters}))
    return name


def library_sets():
    return {(s["kernel"], s["dtype"]): s for s in ask("tune", "--show") if "kernel" in s}


def test_partial_sets_merge_by_type_and_stay_pending():
    done = millrace(
        "tune", "--import",
        tuner_file("a.json", "xgemm_1", "KWG=16 MWG=32 PRECISION=3232"),
        tuner_file("b.json", "xgemm_12", "PRECISION=3232 MWG=64 NWG=8"),
        tuner_file("c.json", "xgemv_fast_rot", "PRECISION=64 VW3=2"),
        tuner_file("d.json", "xgemm_2", ""),
    )  # fmt: skip
    assert "d.json is skipped" in done.stderr
    assert "pending" in done.stdout
    sets = library_sets()
    assert set(sets) == {("Xgemm", "c64"), ("XgemvFastRot", "f64")}
    assert sets["Xgemm", "c64"]["parameters"] == {"KWG": 16, "MWG": 64, "NWG": 8}
    assert sets["XgemvFastRot", "f64"]["missing"] == "WGS3 WPT3"


@pytest.mark.parametrize(
    "parameters", ["PRECISION=32 VW", "PRECISION=32 VW=-1", "PRECISION=8 VW=1"]
)
def test_a_wrong_file_imports_nothing(parameters):
    files = (
        tuner_file("a.json", "xdot_1", "PRECISION=32 WGS1=64"),
        tuner_file("b.json", "xaxpy", parameters),
    )
    assert "b.json" in millrace("tune", "--import", *files, status=2).stderr
    assert not os.listdir("millrace")


def crash_the_proof(file):
    """No values crash every driver, so the import's child gets the signal from here."""
    with subprocess.Popen(
        [PROGRAM, "tune", "--import", file], stderr=subprocess.PIPE, text=True
    ) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        while parent.poll() is None and not children.read_text():
            time.sleep(0.002)
        os.kill(int(children.read_text()), signal.SIGKILL)
        said = parent.stderr.read()
    assert parent.returncode == 2
    return said


@needs_clblast
def test_only_sets_that_pass_their_proof_are_kept():
    def take(family, parameters, status):
        file = tuner_file("a.json", family, "PRECISION=32 " + parameters)
        return millrace("tune", "--import", file, status=status).stderr

    assert "pending" in take("xdot_1", "WGS1=32", 0)
    assert "proved" in take("xdot_2", "WGS2=16", 0)
    # Its sums halve the group again and again, which loses terms unless it is a power of two.
    assert "the result is wrong" in take("xdot_1", "WGS1=24", 2)
    assert "crashed" in crash_the_proof(tuner_file("a.json", "xdot_1", "PRECISION=32 WGS1=64"))
    sets = library_sets()
    assert set(sets) == {("Xdot", "f32")}
    assert sets["Xdot", "f32"]["parameters"] == {"WGS1": 32, "WGS2": 16}


@pytest.mark.skipif(not ctypes.util.find_library("blas"), reason="no BLAS")
def test_the_performance_table():
    rows = ask("perf", "--types", "f16,c128", "--size", "20")
    assert [row["function"] for row in rows[::2]] == ["axpy", "dot", "gemv", "gemm"]
    for row in rows:
        assert row["error"] < (1e-3 if row["dtype"] == "f16" else 1e-13), row
        assert min(row["rate"], row["reference_rate"], row["time_ratio"]) > 0
    text = millrace("perf", "--types", "c128", "--size", "20", "--csv").stdout
    assert [list(row) for row in csv.DictReader(text.splitlines())] == [list(rows[0])] * 4


def test_the_installed_defaults_name_only_declared_parameters():
    declared = set(in_force()["parameters"])
    for entry in json.loads((ROOT / "tuning/defaults.json").read_text())["entries"]:
        assert entry["unit"] != "matmul" or set(entry["parameters"]) <= declared


def test_wrong_options():
    assert "'i32'" in millrace("rate", "--types", "i32", status=2).stderr
    assert "nothing to tune" in millrace("tune", "--unit", "read", status=2).stderr
    assert "--import" in millrace("tune", "a.json", status=2).stderr
