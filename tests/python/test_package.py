"""The Python package of the build folder. A sanitizer's library must be there when Python starts,
and a driver is chosen once for a process, so each file of cases has a pytest of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT

sys.path.append(str(ROOT / "tests/devices"))
from rigs import cold_cache, rig

EXTENSION = BUILD / "python/millrace/_core.abi3.so"
if not EXTENSION.exists():
    pytest.skip("needs the build option `python`", allow_module_level=True)


def passes(cases, **variables):
    linked = subprocess.check_output(["ldd", EXTENSION], text=True)
    environment = os.environ | {
        "PYTHONPATH": f"{BUILD / 'python'}:{ROOT / 'tests'}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
        "LD_PRELOAD": " ".join(re.findall(r"libasan\S* => (\S+)", linked)),
        "LSAN_OPTIONS": "detect_leaks=0",
        **variables,
    }
    options = ["--noconftest", "-q", "-W", "error::UserWarning", f"--basetemp={Path.cwd()}/cases"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(ROOT / "tests/python" / at for at in cases)],
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0 and " passed" in done.stdout, (done.stdout + done.stderr)[-6000:]


def test_on_a_real_device():
    cases = ["calls.py", "events.py", "lending.py"]
    passes(cases, XDG_DATA_HOME=Path("data").resolve())


def test_on_an_emulated_card():
    emulator = ROOT / "tests/devices/emulator/compile.py"
    cards = dict(STAND_IN_CARDS=2, STAND_IN_COPIES=1, STAND_IN_EMULATOR=emulator)
    passes(["cards.py"], **rig(cuda=True, **cards, **cold_cache()))


@pytest.mark.slow
def test_with_other_libraries():
    """Those that are installed, on the host and on a card if there is one."""
    passes(["libraries.py"])


@pytest.mark.slow
def test_wheel():
    """Builds the last commit, with tools from PyPI."""
    subprocess.run([ROOT / "tools/wheel"], check=True)
