"""Cuts the tests of a pytest file down to size, and records how each ends."""

from __future__ import annotations

import random
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from tilec.errors import TileError

from . import outcomes
from .manifest import Program
from .outcomes import Outcome, Result


class Trimmer:
    def __init__(self, program: Program) -> None:
        self._program = program

    @pytest.hookimpl(trylast=True)  # After `-k` has had its say.
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        cases_by_test: dict[str, list[pytest.Item]] = {}
        for item in items:
            cases_by_test.setdefault(item.nodeid.partition("[")[0], []).append(item)
            for reason, names in self._program.left_out_tests.items():
                if item.name.partition("[")[0] in names:
                    item.add_marker(pytest.mark.skip(reason))
            parameters = item.callspec.params if hasattr(item, "callspec") else {}
            for name in parameters.keys() & self._program.largest.keys():
                parameters[name] = min(parameters[name], self._program.largest[name])
        items.clear()
        for test, cases in cases_by_test.items():
            # Every n-th case of a cross product might leave some parameter at one value.
            random.Random(test).shuffle(order := list(range(len(cases))))
            items += [cases[position] for position in sorted(order[: self._program.cases])]


def _note_expected_errors() -> None:
    leave = pytest.RaisesExc.__exit__

    def note_and_leave(self: Any, kind: Any, error: BaseException | None, traceback: Any) -> bool:
        if isinstance(error, TileError) and error.location and not self.matches(error):
            error.add_note(outcomes.EXPECTED)
        return leave(self, kind, error, traceback)

    pytest.RaisesExc.__exit__ = note_and_leave  # type: ignore[method-assign]


class Recorder:
    def __init__(self, results: Path) -> None:
        self._results = results
        _note_expected_errors()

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
