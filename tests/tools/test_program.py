"""The program's command line, messages and exit statuses."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, ROOT, millrace, refused, run, workflow

SMALL = """
params: {gain: 2}
units:
  x: {type: linspace, start: 0, stop: 3, count: 4}
  y: x * $gain
  values: {type: print, in: y}
"""

ENDLESS = """
spin:
  type: loop
  count: 1000000000000
  carry: {u: {start: f32(0), next: v}}
  units: {v: cos(u)}
save: {type: write, in: spin.u, path: kept.npy}
"""


def commands():
    return re.findall(r"^  ([a-z-]+) ", millrace("--help").stdout, re.M)


def test_every_command_has_help_and_documentation():
    manual = (ROOT / "docs/commands.md").read_text()
    assert {"run", "check", "plan", "bench", "units", "workflows", "new-unit"} <= set(commands())
    for command in commands():
        text = millrace(command, "--help").stdout
        assert f"millrace {command}" in text and f"`{command}" in manual
        assert "--wrong" in millrace(command, "--wrong", status=2).stderr
    for option in re.findall(r"--[a-z-]+", millrace("help", "run").stdout):
        assert option in manual
    assert re.fullmatch(r"millrace \d+\.\d+\.\d+\n", millrace("--version").stdout)


@pytest.mark.parametrize(
    "arguments, says",
    [
        ("", "Usage"),
        ("runn", "no command 'runn'"),
        ("run", "needs FILE"),
        ("run case.yaml more", "unexpected argument 'more'"),
        ("run absent.yaml", "absent.yaml"),
        ("run case.yaml --memory lots", "512M"),
        ("run case.yaml --memory 0", "512M"),
        ("run case.yaml --resume", "--snapshot"),
        ("run case.yaml --snapshot-every 5", "needs --snapshot DIR"),
        ("run case.yaml --report ./case.yaml", "overwritten"),
        ("run case.yaml --report both --trace both", "a file each"),
        ("run reconstuct", "'millrace workflows' lists them"),
        ("run case.yaml --snapshot s --snapshot-every 0", "above 0"),
        ("run case.yaml --set gian=1", "gain"),
        ("run case.yaml --report absent/report.json", "cannot write"),
        ("run case.yaml --report case.yaml/report.json", "cannot write"),
        ("run case.yaml --trace .", "cannot write"),
        ("units reduec", "no unit type"),
        ("workflows absent", "no workflow"),
    ],
)
def test_a_wrong_command_is_refused_before_any_work(arguments, says):
    workflow(SMALL)
    done = millrace(*arguments.split(), status=2)
    assert says in done.stderr and done.stdout == ""


def test_results_and_report():
    out = run(SMALL, "--set", "gain=0.5", "--quiet", "--memory", "1.5GiB", outputs=[])
    assert (out.stdout, out.stderr) == ("values = [0, 0.5, 1, 1.5]\n", "")
    assert out.report["results"] == {"values": [0, 0.5, 1, 1.5]}
    assert {"device", "seconds", "launches", "compiled", "peak_device_bytes"} <= set(out.report)


def test_a_report_may_go_to_a_pipe():
    said = millrace("run", workflow(SMALL), "--report", "/dev/fd/1").stdout
    assert json.loads(said.split("\n", 1)[1])["results"] == {"values": [0, 2, 4, 6]}


def test_a_full_standard_output_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "units"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output" in done.stderr


def test_a_dry_run_writes_nothing():
    done = millrace("run", workflow(SMALL, ["y"]), "--dry-run", "--report", "report.json")
    assert done.stdout == "" and os.listdir() == ["case.yaml"]


def test_check_needs_no_device():
    os.mkdir("none")
    said = millrace("check", workflow(SMALL), env={"OCL_ICD_VENDORS": "none"}).stdout
    assert ["1", "y", "map", "f32", "[4]"] in [line.split() for line in said.splitlines()]


def test_names_cannot_steer_the_terminal():
    said = refused('x: {type: read, path: "\\e[2J\\u202e.npy"}', "\\x1b[2J")
    assert "\x1b" not in said and "\u202e" not in said


def test_plan_and_bench():
    file = workflow("y: sqrt(x) + 1", ["y"], x=np.ones(1000, "f4"))
    assert "sqrt" in millrace("plan", file, "--source").stdout
    assert re.search(r"^kernel .* y\b", millrace("plan", file).stdout, re.M)
    timed = json.loads(millrace("bench", file, "--json").stdout)
    assert set(timed) == {"device", "ms", "launches"} and timed["launches"] == 1
    assert not Path("out-0.npy").exists()


@pytest.mark.optimised
def test_profile_and_trace():
    out = run("y: sqrt(x) + 1", "--profile", "--trace", "trace.json", x=np.ones(1000, "f4"))
    assert re.search(r" 1 +[\d.]+ +[\d.]+ +\d+% .*\by\b", out.stderr), out.stderr
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    tracks = {event["tid"] for event in events if event["ph"] == "M"}
    spans = [event for event in events if event["ph"] == "X"]
    assert all(span["tid"] in tracks and span["dur"] >= 0 for span in spans)
    assert [span["args"]["bytes"] for span in spans if span["cat"] == "kernel"] == [8000]


@pytest.mark.parametrize("on_terminal, number", [(True, signal.SIGINT), (False, signal.SIGTERM)])
def test_progress_shows_and_a_signal_stops_the_run(on_terminal, number):
    Path("kept.npy").write_text("earlier")
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    with subprocess.Popen([PROGRAM, "run", workflow(ENDLESS)], stderr=writer) as process:
        os.close(writer)
        try:
            said = b""
            while b" left" not in said:
                more = os.read(reader, 4096)
                assert more, said
                said += more
            process.send_signal(number)
            assert process.wait(60) == 130
        finally:
            process.kill()
            os.close(reader)
    assert (b"\r[" in said) == on_terminal
    assert sorted(os.listdir()) == ["case.yaml", "kept.npy"]
    assert Path("kept.npy").read_text() == "earlier"


def test_installed_workflows_go_by_name():
    listed = json.loads(millrace("workflows", "--json").stdout)
    assert [w["name"] for w in listed] == sorted(p.stem for p in ROOT.glob("workflows/*.yaml"))
    assert all(w["description"] for w in listed)
    assert re.search(r"^scan +required", millrace("workflows", "reconstruct").stdout, re.M)
    os.mkdir("demo")
    assert "fbp" in millrace("check", "demo").stdout


def completions(*words):
    script = f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words)}; '
    script += '_millrace "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"'
    arguments = ["bash", "-c", script, ROOT / "packaging/millrace.bash", PROGRAM, *words]
    return subprocess.check_output(arguments, text=True).split()


def test_completion():
    assert completions("ne") == ["new-unit"]
    assert completions("run", "--sn") == ["--snapshot", "--snapshot-every"]
    assert completions("run", "dem") == ["demo"]
    assert completions("units", "resh") == ["reshape"]
