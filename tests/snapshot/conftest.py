"""These tests start the program many times, and have no kernels that others do not have."""

import pytest


@pytest.fixture(autouse=True)
def compile_for_one_device(monkeypatch):
    monkeypatch.delenv("MILLRACE_ALSO_COMPILE", raising=False)
