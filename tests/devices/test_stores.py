"""A sample of version 1 of the ratings and the tuning, which every later release must read."""

import json
import shutil
from pathlib import Path

import pytest
from harness import millrace
from rigs import listed, rig


@pytest.fixture
def env():
    shutil.copytree(Path(__file__).parent / "stores-1", "data")
    return rig(platforms="nvidia", cuda=True)


def ask(*arguments, env):
    done = millrace(*arguments, "--json", env=env)
    assert "warning" not in done.stderr
    return json.loads(done.stdout)


def entries(name):
    return json.loads(Path(f"data/millrace/{name}.json").read_text())["entries"]


def import_a_set(env):
    Path("a.json").write_text(
        '{"kernel_family": "xgemv", "best_parameters": "PRECISION=64 WPT1=2"}'
    )
    return millrace("tune", "--import", "a.json", env=env).stderr


def test_ratings(env):
    known = {(row["name"], row["gflops"], row["rating"]) for row in ask("rate", "--show", env=env)}
    assert known == {("Stand-in Card", 8589.934592, 0.25), ("Elsewhere", 34359.738368, 1)}
    (card,) = listed("cuda", env=env)
    assert (card["ratings"], card["copy_bytes_per_second"]) == ({"f32": 0.25}, 2.5e12)


def test_tuning(env):
    rows = ask("tune", "--show", "--device", "cuda,opencl", "--types", "f32", env=env)
    own = [row for row in rows if row["source"] == "user"]
    assert [row.get("pending") for row in own] == [None, False, True]
    for row, entry in zip(own, entries("tuning")):
        assert row["parameters"].items() >= entry["parameters"].items()


def test_an_update_keeps_what_it_does_not_know(env):
    before = [*entries("tuning"), {"backend": "later", "more": [1, {"deep": True}]}]
    Path("data/millrace/tuning.json").write_text(json.dumps({"version": 1, "entries": before}))
    import_a_set(env)
    assert entries("tuning")[:-1] == before


def test_a_later_version_is_left_alone(env):
    text = '{"version": 2, "devices": {}}'
    Path("data/millrace/tuning.json").write_text(text)
    assert "later version" in import_a_set(env)
    assert Path("data/millrace/tuning.json").read_text() == text
    assert len(list(Path("data/millrace").iterdir())) == 2


def test_what_release_0_1_measured_on_another_machine(env):
    shutil.copytree(Path(__file__).parent / "stores-1-measured", "data", dirs_exist_ok=True)
    (rating,) = ask("rate", "--show", env=env)
    assert (rating["name"], rating["gflops"]) == ("pthread-haswell-AMD EPYC", 27.025154639175259)
    before = entries("tuning")
    assert "warning" not in import_a_set(env)
    assert entries("tuning")[:-1] == before
