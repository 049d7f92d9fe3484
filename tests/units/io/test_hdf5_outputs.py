"""An HDF5 file with other datasets is refused. All else in it, and what comes later, is kept."""

import fcntl
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import PROGRAM, millrace, refused, run, workflow

X = np.arange(24, dtype="f4").reshape(3, 2, 4)


def write(dataset, name="w", value="x"):
    return f"{name}: {{type: write, in: {value}, path: a.h5, dataset: {dataset}}}\n"


def finish_beside(text, meanwhile, **inputs):
    """Holds a run back just before it replaces its first file."""
    with open(".millrace-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen([PROGRAM, "run", workflow(text, **inputs), "--quiet"])
        wait_at_lock(process)
        meanwhile()
    assert process.wait() == 0


def wait_at_lock(process):
    while process.poll() is None and not has_open(process.pid, ".millrace-lock"):
        time.sleep(0.01)


def annotate(item):
    item.attrs["units"] = "µm"
    item.attrs["names"] = ["a", "bc"]
    item.attrs["fixed"] = np.bytes_("abc")
    item.attrs["none"] = h5py.Empty("f4")
    item.attrs["record"] = np.array((1, 2.5), "i2,>f8")
    item.attrs["points_at"] = item.file["axis"].ref


def fill(file, **storage):
    file["axis"] = [1.0, 2, 3]
    file["axis"].make_scale()
    data = file.create_dataset("entry/data", data=X + 1, **storage)
    data.dims[0].attach_scale(file["axis"])
    file["entry/notes"] = "precious"
    file["entry/soft"] = h5py.SoftLink("/entry/data")
    file["broken"] = h5py.SoftLink("/nowhere")
    file["outside"] = h5py.ExternalLink("other.h5", "/x")
    file["kind"] = np.dtype("i2,f4")
    file["empty/again"] = file.create_group("empty/group")
    for item in (file, file["entry"], data, file["empty/group"]):
        annotate(item)


def description(file):
    """All but the values of /entry/data."""

    def plain(value):
        if isinstance(value, h5py.Reference):
            return file[value].name
        if isinstance(value, np.ndarray) and value.dtype == object:
            return [plain(each) for each in value]
        return repr(value)

    def describe(group):
        found = {}
        for name in group:
            link = group.get(name, getlink=True)
            if not isinstance(link, h5py.HardLink):
                found[name] = repr(link)
                continue
            item = group[name]
            found[name] = [
                {k: plain(v) for k, v in item.attrs.items() if k != "REFERENCE_LIST"},
                describe(item) if isinstance(item, h5py.Group) else item.dtype.names,
                plain(item[()]) if isinstance(item, h5py.Dataset) and name != "data" else None,
            ]
        return found

    return describe(file), {key: plain(value) for key, value in file.attrs.items()}


@pytest.mark.parametrize(
    ("options", "storage", "x"),
    [
        ({}, {}, X),
        ({}, {"compression": "gzip"}, X),
        ({"userblock_size": 512}, {}, X[:, 0] > 3),
        ({"libver": "latest", "track_order": True}, {}, np.arange(30000).reshape(3, -1)),
        ({"fs_strategy": "page", "fs_persist": True}, {}, X[:, :0]),
    ],
)
def test_all_else_is_kept(options, storage, x):
    with h5py.File("later.h5", "w", **options) as file:
        fill(file, **storage)
        if "libver" in options:
            file["entry/data"].attrs["large"] = np.arange(20000)
        before = description(file)
    with open("later.h5", "r+b") as file:
        if "userblock_size" in options:
            file.write(b"MATLAB")
    head = Path("later.h5").read_bytes()[:6]
    text = write("entry/data") + write("new/group/b", "v")
    finish_beside(text, lambda: os.rename("later.h5", "a.h5"), x=x)
    assert Path("a.h5").read_bytes()[:6] == head
    with h5py.File("a.h5", "a") as file:
        for name in ("entry/soft", "new/group/b"):
            np.testing.assert_array_equal(file[name][()], x, strict=True)
        assert file[file["axis"].attrs["REFERENCE_LIST"][0][0]].name == "/entry/data"
        del file["new"], file["entry/data"].attrs["millrace"]
        assert description(file) == before


@pytest.mark.parametrize("holder", ["/", "entry", "entry/data"])
def test_one_attribute_is_enough(holder):
    with h5py.File("a.h5", "w") as file:
        file["entry/data"] = 1
        file[holder].attrs["sample"] = "basalt"
    run(write("entry/data"), x=X)
    with h5py.File("a.h5") as file:
        assert file[holder].attrs["sample"] == "basalt"
        np.testing.assert_array_equal(file["entry/data"], X)


@pytest.mark.parametrize(
    "other", ["precious", X, h5py.SoftLink("/nowhere"), h5py.ExternalLink("frames.h5", "/x")]
)
def test_a_file_with_other_datasets_is_refused(other):
    with h5py.File("0.h5", "w") as file:
        file["data"] = 1
        file["entry/other"] = other
    before = Path("0.h5").read_bytes()
    refused("w: {type: write, in: x, path: 0.h5}", "/entry/other", "another path", x=X)
    if other is X:
        refused("w: {type: write, in: x, path: '%d.h5'}", "/entry/other", x=X)
        numbered = "w: {type: write, in: x, path: '%d.h5', number: n}"
        refused(numbered, "/entry/other", status=1, x=X, n=np.array(0))
    assert Path("0.h5").read_bytes() == before


def test_a_workflow_may_write_its_own_datasets_again():
    units = """
      fixed: {type: write, in: x, path: 1.h5}
      steps:
        type: loop
        count: 2
        counter: step
        units:
          u: {type: write, in: step, path: "%d.h5", dataset: u, number: step}
          v: {type: write, in: step, path: "%d.h5", dataset: v, number: step}
    """
    for _ in range(2):
        run(units, outputs=[], x=X)
    with h5py.File("1.h5") as file:
        assert list(file) == ["data", "u", "v"]


def test_a_numbered_file_that_another_run_makes_meanwhile_is_shared():
    def other_run():
        with h5py.File("1.h5", "w") as file:
            file["other"] = 7

    save = '{type: write, in: step, path: "%d.h5", number: step}'
    text = f"steps: {{type: loop, count: 2, counter: step, units: {{w: {save}}}}}"
    finish_beside(text, other_run)
    with h5py.File("1.h5") as file:
        assert {name: file[name][()] for name in file} == {"data": 1, "other": 7}


def test_data_under_another_name_or_in_another_file_stays():
    with h5py.File("later.h5", "w") as file:
        file["raw"] = file.create_dataset("data", data=X)
        file.create_dataset("apart", data=X, external="apart.bin")
    finish_beside(write("data") + write("apart", "v"), lambda: os.rename("later.h5", "a.h5"), x=-X)
    with h5py.File("a.h5") as file:
        np.testing.assert_array_equal([file["raw"], file["data"], file["apart"]], [X, -X, -X])
    assert Path("apart.bin").read_bytes() == X.tobytes()


def test_a_name_that_stands_for_something_else_is_refused():
    with h5py.File("a.h5", "w") as file:
        fill(file)
    before = Path("a.h5").read_bytes()
    for dataset in ("entry", "kind", "axis/inner", "entry/soft", "outside", "outside/inner"):
        refused(write(dataset), "choose another dataset", x=X)
    assert Path("a.h5").read_bytes() == before
    with h5py.File("a.h5", "a"):
        refused(write("data"), "open for writing", x=X)


def test_rewriting_does_not_make_a_file_grow():
    with h5py.File("a.h5", "w") as file:
        file.attrs["note"] = 1
    sizes = []
    for length in (100000, 99999, 99998, 99998):
        run(write("data"), x=np.ones(length))
        sizes.append(Path("a.h5").stat().st_size)
    assert max(sizes) < 1.1 * 800000


def test_runs_that_end_together_all_keep_their_datasets():
    workflow("params: {name: a}\nunits:\n  " + write("$name"), x=X)
    with open(".millrace-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [PROGRAM, "run", "case.yaml", "--quiet", "--set"]
        runs = [subprocess.Popen([*command, f"name={name}"]) for name in "abc"]
        for each in runs:
            wait_at_lock(each)
    assert [each.wait() for each in runs] == [0, 0, 0]
    with h5py.File("a.h5") as file:
        np.testing.assert_equal({name: file[name][()] for name in file}, dict.fromkeys("abc", X))
    assert not list(Path().glob(".*"))


def has_open(process, name):
    links = Path(f"/proc/{process}/fd").iterdir()
    try:
        return any(os.readlink(link).endswith(name) for link in links)
    except FileNotFoundError:
        return False


def test_a_pass_is_kept_though_another_unit_has_yet_to_finish_the_file():
    text = f"""
        {write("before")}
        steps:
          type: loop
          count: 3
          counter: step
          after: [w]
          units:
            {write("passes", "v", "step")}
            item: {{type: take, in: x, indices: 2 * step}}
            show: {{type: print, in: item}}
    """
    assert "out of range" in millrace("run", workflow(text, x=X), status=1).stderr
    with h5py.File("a.h5") as file:
        assert {name: file[name][()] for name in file} == {"passes": 1}
