"""Records how each test of a pytest file ends."""

from __future__ import annotations

import sys
from collections.abc import Generator
from pathlib import Path

import pytest

from . import outcomes
from .outcomes import Outcome, Result


class Recorder:
    def __init__(self, results: Path) -> None:
        self._results = results

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.skipped:
            outcomes.record(self._results, Result(Outcome.LEFT_OUT, "it skips itself"))
        elif report.passed and report.when == "call":
            outcomes.record(self._results, Result(Outcome.PASS))
        return report

    def pytest_exception_interact(self, call: pytest.CallInfo[object]) -> None:
        """Called for a failure of a test, of a fixture or of the file's import."""
        assert call.excinfo is not None
        # pytest would print this at its end, which a crash may keep it from reaching.
        print("", call.excinfo.getrepr(style="short"), sep="\n", file=sys.__stdout__)
        outcomes.record(self._results, outcomes.of_error(call.excinfo.value))
