"""Runs a folder of TileLang, cuTile or Triton programs on tilec, and tells how each ends."""

from __future__ import annotations

import argparse
import dataclasses
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

from . import manifest, outcomes, running
from .outcomes import Outcome, Result

_FAILURES = (Outcome.WRONG, Outcome.CRASH, Outcome.TIMED_OUT)


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev conform", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="the root of a checkout, or any folder of programs")
    add("patterns", nargs="*", help="run only the programs whose path has one of these globs")
    add("--manifest", type=Path, help="default: the one in manifests/ that fits the folder")
    add("--seconds", type=float, help="each program's time limit, in place of the manifest's")
    add("--logs", type=Path, default=Path("build/conformance"), help="default: %(default)s")
    return parser


def _warn_of_another_commit(folder: Path, commit: str) -> None:
    if not commit or not (folder / ".git").exists():
        return
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True)
    if not head.stdout.startswith(commit):
        print(f"warning: the manifest is for {commit}, not {head.stdout[:12]}", file=sys.stderr)


def _count(results: Iterable[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[kind]} {kind.value}" for kind in Outcome if counts[kind])


def _run_all(programs: list[manifest.Program], folder: Path, logs: Path) -> bool:
    """Prints each row as its program ends, and returns whether none failed."""
    width = max(len(program.path) for program in programs)
    print(f"{'program':{width}}  {'outcome':12}  seconds  detail")
    verdicts, tests = [], []
    for program in programs:
        start = time.monotonic()
        results = running.run(program, folder, logs)
        verdicts.append(outcomes.worst(results))
        outcome, detail = verdicts[-1]
        if program.is_pytest and not program.left_out:
            tests += results
            detail = f"[{_count(results)}] {detail}"
        row = f"{program.path:{width}}  {outcome.value:12}  {time.monotonic() - start:7.0f}"
        print(f"{row}  {detail[:200]}".rstrip(), flush=True)
    print(f"\nprograms: {_count(verdicts)}")
    if tests:
        print(f"tests: {_count(tests)}")
    print(f"logs: {logs}")
    return not any(verdict.outcome in _FAILURES for verdict in verdicts)


def main(words: Sequence[str] | None = None) -> int:
    parser = _make_parser()
    options = parser.parse_intermixed_args(words)
    folder = options.folder.resolve()
    if not folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    try:
        body = manifest.read(options.manifest) if options.manifest else manifest.for_folder(folder)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    programs = [
        dataclasses.replace(program, seconds=options.seconds or program.seconds)
        for program in body.programs
        if any(fnmatch(program.path, f"*{pattern}*") for pattern in options.patterns or [""])
    ]
    if not programs:
        parser.error("no program matches")
    _warn_of_another_commit(folder, body.commit)
    return 0 if _run_all(programs, folder, options.logs.resolve() / folder.name) else 1


if __name__ == "__main__":
    sys.exit(main())
