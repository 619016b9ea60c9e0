"""How a script or a test can end, and the file in which its process reports that."""

from __future__ import annotations

import enum
import json
import re
import traceback
from pathlib import Path
from typing import NamedTuple

from tilec.errors import TileError, UnsupportedError

EXPECTED = "The test expects an error here."
"""A note on an error of tilec's."""


class Outcome(enum.Enum):
    """From best to worst. A program's outcome is the worst of its tests'."""

    LEFT_OUT = "left out"
    PASS = "pass"
    OTHER_ERROR = "other error"
    NOT_REFUSED = "not refused"
    UNSUPPORTED = "unsupported"
    TIMED_OUT = "timed out"
    CRASH = "crash"
    WRONG = "wrong result"


class Result(NamedTuple):
    outcome: Outcome
    detail: str = ""


def worst(results: list[Result]) -> Result:
    return max(results, key=lambda result: list(Outcome).index(result.outcome))


def of_error(error: BaseException) -> Result:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, TileError) and cause.location and _is_refusal(cause):
            place = f"{Path(cause.location.file).name}:{cause.location.line}"
            return Result(Outcome.UNSUPPORTED, f"{place}: {_first_line(cause.message)}")
        cause = cause.__cause__
    # `pytest.raises` saw another class of error, other words, or no error.
    is_reworded = isinstance(error, AssertionError) and str(error).startswith("Regex pattern did")
    if is_reworded or EXPECTED in getattr(error, "__notes__", ()):
        return Result(Outcome.OTHER_ERROR, _first_line(str(error.__context__ or error)))
    if type(error).__name__ == "Failed" and str(error).startswith("DID NOT RAISE"):
        return Result(Outcome.NOT_REFUSED, str(error))
    frames = traceback.walk_tb(error.__traceback__)
    raiser = [frame.f_globals.get("__name__", "") for frame, _ in frames][-1:]
    is_ours = isinstance(error, TileError) or any(name.startswith("tilec") for name in raiser)
    outcome = Outcome.WRONG if isinstance(error, AssertionError) and not is_ours else Outcome.CRASH
    message = error.message if isinstance(error, TileError) else str(error)
    return Result(outcome, f"{type(error).__name__}: {_first_line(message)}")


def _is_refusal(error: TileError) -> bool:
    # The compiler's own refusals have no class of their own.
    return isinstance(error, UnsupportedError) or bool(
        re.search("not support|has no model of", error.message)
    )


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def record(file: Path, result: Result) -> None:
    """Appends at once, so that what came before a crash is kept."""
    with file.open("a") as stream:
        print(json.dumps([result.outcome.value, result.detail]), file=stream)


def recorded(file: Path) -> list[Result]:
    entries = map(json.loads, file.read_text().splitlines())
    return [Result(Outcome(outcome), detail) for outcome, detail in entries]
