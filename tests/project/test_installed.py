"""An installed copy, moved elsewhere: its files, new units of each kind, and the examples."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, ROOT, close, millrace, run
from scipy import ndimage, special

if not (BUILD / "build.ninja").exists():
    pytest.skip("installing needs the whole build folder", allow_module_level=True)


def call(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def only(folder, pattern):
    (found,) = folder.rglob(pattern)
    return found


def sanitizers(prefix):
    return re.findall(r"libasan\S* => (\S+)", call("ldd", only(prefix, "libmillrace.so.0")))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    staging = tmp_path_factory.mktemp("install")
    call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", staging / "root")
    return only(staging, "bin").parent.rename(staging / "moved")


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside") / "examples"
    shutil.copytree(ROOT / "examples", folder, ignore=shutil.ignore_patterns("build"))
    search = str(only(prefix, "pkgconfig"))
    # A program must be linked with its library's sanitizer.
    linking = "-fsanitize=address" if sanitizers(prefix) else ""
    call("meson", "setup", "build", "--werror", cwd=folder, PKG_CONFIG_PATH=search, LDFLAGS=linking)
    call("ninja", "-C", "build", cwd=folder)
    return folder / "build"


def test_the_copy_uses_only_its_own_files(prefix):
    program = prefix / "bin/millrace"
    assert str(prefix) in re.search(r"libmillrace\.so\.0 => .*", call("ldd", program))[0]
    listed = json.loads(call(program, "workflows", "--json"))
    assert all(Path(workflow["path"]).is_relative_to(prefix) for workflow in listed)
    assert "fbp" in call(program, "check", "demo")
    assert "\\-\\-sweep" in (prefix / "share/man/man1/millrace.1").read_text()
    assert (prefix / "share/bash-completion/completions/millrace").is_file()
    assert (prefix / "share/millrace/workflow.schema.json").is_file()
    for folder in ("workflows", "tuning"):
        assert set(os.listdir(prefix / "share/millrace" / folder)) == set(os.listdir(ROOT / folder))


def test_the_library_exports_what_the_headers_declare(prefix):
    symbols = call("nm", "-D", "--defined-only", "-j", only(prefix, "libmillrace.so.0")).split()
    headers = "".join(path.read_text() for path in (prefix / "include/millrace").iterdir())
    declared = set(re.findall(r"^MR_API [^(]*\b(mr_\w+)\(", headers, re.M))
    assert set(symbols) == declared - {"mr_plugin_entry"}


@pytest.mark.parametrize(
    "kind, name", [("element-wise", "test"), ("device", "my-kernel"), ("host", "float")]
)
def test_a_new_unit_builds_and_passes_its_test(prefix, kind, name):
    program = prefix / "bin/millrace"
    call(program, "new-unit", name, "--kind", kind)
    call("meson", "setup", "build", "--werror", cwd=name)
    call("meson", "test", "-C", "build", "--print-errorlogs", cwd=name)
    assert "correct = true" in call(program, "run", f"{name}/example.yaml")
    if kind == "element-wise":
        text = f"_y: {{type: {name}, in: x + 1}}\nz: 2 * _y"
        out = run(text, "--plugin", f"{name}/build/lib{name}.so", x=np.float32([0, 1]))
        close(out["z"], 2 * np.tanh([1, 2]))
        assert out.report["launches"] == 1


def test_a_new_unit_may_have_a_name_that_was_built_in_later():
    assert "hide the built-in" in millrace("new-unit", "squeeze").stderr
    assert Path("squeeze/squeeze.c").exists()


def test_new_unit_refuses_what_could_not_work():
    os.mkdir("mine")
    assert "exists" in millrace("new-unit", "mine", status=2).stderr
    assert "already" in millrace("new-unit", "loop", status=2).stderr
    assert "cannot name" in millrace("new-unit", "2 fast", status=2).stderr
    assert "--kind" in millrace("new-unit", "other", "--kind", "gpu", status=2).stderr
    assert os.listdir() == ["mine"] and os.listdir("mine") == []


@pytest.mark.parametrize("limit", [[], ["--memory", "400K"]], ids=["whole", "streamed"])
def test_the_reduction_and_the_stencil(examples, rng, limit):
    x = rng.normal(0, 100, (400, 301)).astype("f4")
    text = "total: {type: logsumexp, in: x, axis: 0}\nedges: {type: sobel, in: x}"
    out = run(text, *limit, env={"MILLRACE_PLUGIN_PATH": examples}, x=x)
    close(out["total"], special.logsumexp(x.astype("f8"), 0, keepdims=True))
    close(out["edges"], np.hypot(*(ndimage.sobel(x, axis, mode="nearest") for axis in (0, 1))))
    assert out.report["chunks"] > 1 or not limit


def test_the_example_s_workflow(examples):
    file = examples.parent / "edges.yaml"
    millrace("run", file)
    assert Path("edges.png").is_file()
    assert "sqrt" in millrace("plan", file, "--source").stdout
    assert "chunks along" in millrace("plan", file, "--memory", "512K").stdout


def test_the_source_keeps_its_state(examples):
    text = """
        blocks:
          type: loop
          count: 5
          carry: {total: {start: zeros, next: total + wave}}
          units:
            wave: {type: tone, frequency: 0.013, count: 16}
        zeros: {type: full, shape: 16, value: 0}
    """
    out = run(text, "--plugin", examples / "libtone.so", outputs="blocks.total")
    close(out["blocks.total"], np.sin(2 * np.pi * 0.013 * np.arange(80)).reshape(5, 16).sum(0))


def test_embedding_in_c(examples):
    assert call(examples / "embed") == "frame 0: 3 11\nframe 1: 5 13\nframe 2: 7 15\n"
