"""Runs pytest with TAP on standard output, and its usual report on standard error."""

import os
import sys

import pytest


class Tap:
    def __init__(self, stream):
        self.stream = stream
        self.count = 0

    def say(self, report):
        self.count += 1
        name = report.nodeid.replace("#", "_").replace("\n", " ")
        verdict = "not ok" if report.failed else "ok"
        directive = " # SKIP" if report.skipped else ""
        print(f"{verdict} {self.count} - {name}{directive}", file=self.stream, flush=True)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.say(report)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.say(report)

    def pytest_sessionfinish(self):
        print(f"1..{self.count}", file=self.stream, flush=True)


if __name__ == "__main__":
    tap = Tap(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    status = pytest.main(["-q", "--durations=5", *sys.argv[1:]], plugins=[tap])
    # A file that skips itself as a whole collects nothing.
    sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and tap.count else status)
