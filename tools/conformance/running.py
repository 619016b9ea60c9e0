"""Runs a program in a process of its own, and gathers what became of it."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from . import outcomes
from .manifest import Program
from .outcomes import Outcome, Result


def run(program: Program, folder: Path, logs: Path) -> list[Result]:
    """One result for a script, and one for each test of a pytest file."""
    if program.left_out:
        return [Result(Outcome.LEFT_OUT, program.left_out)]
    log = logs / f"{program.path}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    record = log.with_suffix(".results")
    record.write_text("")
    status = _run_process(program, folder, log, record, logs / "cache")
    results = outcomes.recorded(record)
    if status is None:
        results.append(Result(Outcome.TIMED_OUT, f"after {program.seconds:g} s"))
    elif status < 0:
        results.append(Result(Outcome.CRASH, signal.Signals(-status).name))
    elif not results or (status and outcomes.worst(results).outcome in _NO_FAILURE):
        results.append(Result(Outcome.CRASH, f"it stopped early, with status {status}"))
    if program.wrong_if_printed:
        mismatch = re.search(program.wrong_if_printed, log.read_text(errors="replace"))
        if mismatch:
            results = [result for result in results if program.is_pytest]
            results.append(Result(Outcome.WRONG, f"it printed {mismatch[0]!r}"))
    return results


_NO_FAILURE = (Outcome.PASS, Outcome.LEFT_OUT)


def _run_process(
    program: Program, folder: Path, log: Path, record: Path, cache: Path
) -> int | None:
    """The exit status, or None if time ran out."""
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    own = [str(folder / entry) for entry in program.python_path]
    path = [*own, *inherited, str(Path(__file__).parents[1])]
    environment = os.environ | program.environment
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path))
    # Timings from one run must not stand in for those of a real search.
    environment.setdefault("TILEC_CACHE_DIR", str(cache))
    command = [sys.executable, "-u", "-m", "tilec", "run", "-m", f"{__package__}.child"]
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, record, json.dumps(dataclasses.asdict(program))],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return process.wait(program.seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # Its children go too.
        process.wait()
