"""Chooses the fastest of some configs.

Configs are traced on the calling thread, where the user's callbacks expect to run, and compiled on
a pool meanwhile. Timing starts once the pool is idle. It never writes the caller's arrays, because
`tileProgramTime` runs a kernel on copies.
"""

from __future__ import annotations

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

from tilec import _native, observers
from tilec.capture.source import caller_location
from tilec.dispatch import ForkSafeLock
from tilec.errors import ArgumentError, LaunchError, Location, TileError, TuningError
from tilec.tuning import timings
from tilec.tuning.candidates import Candidate
from tilec.tuning.progress import Progress
from tilec.tuning.timings import Timing

_BUDGET_US = 10_000
"""What one round spends on one config, within the bounds below."""
_FEWEST_RUNS, _MOST_RUNS = 5, 40
_SLOW_US = 500_000
"""A first run that takes this long is not repeated."""

_CLOSE = 1.1
"""The configs within this factor of the best are timed again in turns, since clocks drift."""
_FINALISTS, _FINAL_ROUNDS = 8, 3

_LONGEST_WAIT_S, _POLL_INTERVAL_S = 600, 0.01
"""For another process's search, which may have been stopped."""

_stopwatch = ForkSafeLock()
"""Two searches that timed at once would measure each other."""


class Outcome(NamedTuple):
    """Configs go by their positions."""

    best: int
    timings: dict[int, Timing]
    failures: dict[int, Exception]
    is_final: bool
    """False if a capture or a dry run left configs untimed. The next call should search again."""


def search(
    name: str,
    configs: Sequence[Any],
    trace: Callable[[Any], Candidate],
    *,
    stream: object = None,
    quiet: bool = False,
) -> Outcome:
    """Raises `TuningError` if no config works."""
    if not configs:
        raise TuningError(f"`{name}` has no config to try", caller_location())
    return _Search(name, configs, stream, Progress(name, quiet=quiet)).run(trace)


class _Entry:
    """The configs that come to the same code on the same problem, and so share a timing."""

    def __init__(self, candidate: Candidate, key: str) -> None:
        self.candidate = candidate
        self.key = key
        self.positions: list[int] = []
        self.load()

    def load(self) -> None:
        self.timing = timings.load(self.key)
        self.is_stored = self.timing is not None

    @property
    def microseconds(self) -> float:
        assert self.timing is not None
        return self.timing.microseconds


class _Search:
    def __init__(
        self, name: str, configs: Sequence[Any], stream: object, progress: Progress
    ) -> None:
        self._name = name
        self._configs = configs
        self._stream = stream
        self._progress = progress
        self._entries: dict[str, _Entry] = {}
        self._failures: dict[int, Exception] = {}
        self._errors: dict[_Entry, Exception] = {}
        self._is_captured: bool | None = None
        self._claim: _native.CacheClaim | None = None

    def run(self, trace: Callable[[Any], Candidate]) -> Outcome:
        if observers.is_dry_run():
            return self._first_that_traces(trace)
        try:
            self._compile(trace)
            if not self._is_captured:
                self._time()
        finally:
            self._progress.erase()
            if self._claim is not None:
                self._claim.release()
        best = self._choose()
        for entry, error in self._errors.items():
            self._failures.update(dict.fromkeys(entry.positions, error))
        failures = dict(sorted(self._failures.items()))
        if best is None:
            raise self._refusal(failures)

        found = {p: e.timing for e in self._working() if e.timing for p in e.positions}
        is_final = all(entry.timing for entry in self._working())
        outcome = Outcome(best.positions[0], dict(sorted(found.items())), failures, is_final)
        self._report(outcome)
        return outcome

    def _first_that_traces(self, trace: Callable[[Any], Candidate]) -> Outcome:
        for position, config in enumerate(self._configs):
            try:
                trace(config)
            except Exception as error:
                self._failures[position] = error
            else:
                return Outcome(position, {}, self._failures, is_final=False)
        raise self._refusal(self._failures)

    def _take_turn(self) -> None:
        """Waits for any process that makes the same search, and takes over its timings."""
        if self._claim is not None or not self._entries:
            return
        self._claim = _native.CacheClaim()
        key, deadline = next(iter(self._entries)), time.monotonic() + _LONGEST_WAIT_S
        while not self._claim.try_acquire(key) and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL_S)
        for entry in self._entries.values():
            entry.load()

    def _working(self) -> list[_Entry]:
        return [entry for entry in self._entries.values() if entry not in self._errors]

    def _ranked(self) -> list[_Entry]:
        return sorted((e for e in self._working() if e.timing), key=lambda e: e.microseconds)

    @contextmanager
    def _blaming(self, entry: _Entry) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._errors[entry] = error

    def _trace_new(self, trace: Callable[[Any], Candidate]) -> Iterator[_Entry]:
        """Traces each config, and yields the entries that have no timing."""
        for position, config in enumerate(self._configs):
            try:
                candidate = trace(config)
            except Exception as error:
                self._failures[position] = error
                continue
            key = timings.key_of(candidate)
            if key not in self._entries:
                self._entries[key] = _Entry(candidate, key)
            entry = self._entries[key]
            entry.positions.append(position)
            if not entry.is_stored:
                self._take_turn()
            if not entry.is_stored and len(entry.positions) == 1:
                yield entry
        # A search that is in its final rounds has stored every timing, but may yet change them.
        self._take_turn()

    def _compile(self, trace: Callable[[Any], Candidate]) -> None:
        workers = len(os.sched_getaffinity(0))
        pending: dict[Future[None], _Entry] = {}

        def settle(limit: int) -> None:
            while len(pending) > limit:
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    with self._blaming(pending.pop(future)):
                        future.result()

        with ThreadPoolExecutor(workers, "tilec-tuning") as pool:
            for entry in self._trace_new(trace):
                candidate = entry.candidate
                with self._blaming(entry):
                    if self._is_captured is None and candidate.device is not None:
                        self._is_captured = candidate.is_captured(self._stream)
                    if not self._is_captured:
                        self._progress.step("compiling", entry.positions[0] + 1, len(self._configs))
                        request = tuple(candidate.arguments()), candidate.target
                        pending[pool.submit(candidate.kernel._prepare, *request)] = entry
                settle(workers)  # Each pending config holds its arguments.
            settle(0)

    def _time(self) -> None:
        fresh = [entry for entry in self._working() if not entry.is_stored]
        if not fresh:
            return
        with _stopwatch.current():
            repeatable = []
            for number, entry in enumerate(fresh, 1):
                self._progress.step("timing", number, len(fresh))
                with self._blaming(entry):
                    entry.candidate.check()
                    if self._first_round(entry):
                        repeatable.append(entry)

            ranked = self._ranked()
            close = [e for e in ranked if e.microseconds <= _CLOSE * ranked[0].microseconds]
            finalists = [entry for entry in close[:_FINALISTS] if entry in repeatable]
            for entry in finalists * _FINAL_ROUNDS if len(close) > 1 else ():
                with self._blaming(entry), entry.candidate.trial() as arguments:
                    self._record(entry, self._run(entry, arguments, _runs_in(entry.microseconds)))

    def _first_round(self, entry: _Entry) -> bool:
        """Tells whether more runs would be worth their time."""
        # The simulator's time says little, but its one run checks the config.
        is_simulated = timings.machine_of(entry.candidate).startswith("sim:")
        with entry.candidate.trial() as arguments:
            runs = self._run(entry, arguments, 1)
            is_repeatable = runs[0] < _SLOW_US and not is_simulated
            if is_repeatable:
                runs = self._run(entry, arguments, _runs_in(runs[0]))
        self._record(entry, runs)
        return is_repeatable

    def _run(self, entry: _Entry, arguments: Sequence[object], runs: int) -> list[float]:
        request = tuple(arguments), entry.candidate.target, self._stream, runs
        try:
            return entry.candidate.kernel._time(*request)
        except LaunchError as error:
            if "out of memory" not in error.message or "torch" not in sys.modules:
                raise
        sys.modules["torch"].cuda.empty_cache()  # It may hold all that is free.
        return entry.candidate.kernel._time(*request)

    def _record(self, entry: _Entry, runs: list[float]) -> None:
        earlier = entry.timing.runs if entry.timing else ()
        entry.timing = Timing((*earlier, *(round(run, 3) for run in runs)))
        timings.store(entry.key, entry.timing)

    def _choose(self) -> _Entry | None:
        for entry in self._ranked():
            with self._blaming(entry):
                # The reference may have changed since the timing was stored.
                if entry.is_stored and not self._is_in_capture(entry.candidate):
                    entry.candidate.check()
                return entry
        for entry in self._working():  # Only a capture leaves any.
            with self._blaming(entry):
                candidate = entry.candidate
                candidate.kernel._prepare(tuple(candidate.arguments()), candidate.target)
                return entry
        return None

    def _is_in_capture(self, candidate: Candidate) -> bool:
        return candidate.device is not None and candidate.is_captured(self._stream)

    def _list(self, failures: dict[int, Exception], prefix: str = "") -> str:
        return "".join(
            f"\n  {prefix}{self._configs[position]}: {_reason(error)}"
            for position, error in failures.items()
        )

    def _refusal(self, failures: dict[int, Exception]) -> Exception:
        first, *others = failures.values()
        if isinstance(first, ArgumentError) and all(str(e) == str(first) for e in others):
            return first  # The call is at fault, and not the configs.
        message = f"no config of `{self._name}` works:{self._list(failures)}"
        error = TuningError(message, caller_location())
        error.__cause__ = first
        return error

    def _report(self, outcome: Outcome) -> None:
        best = self._configs[outcome.best]
        timed = sum(len(e.positions) for e in self._working() if not e.is_stored)
        if not outcome.is_final:
            place = caller_location() or Location(__file__, 0)
            warnings.warn_explicit(
                f"`{self._name}` cannot be tuned while a CUDA graph is captured, so the graph gets "
                f"the config {best}; call it once before the capture",
                UserWarning,
                place.file,
                place.line,
            )
        elif timed:
            self._progress.report(
                f"timed {timed} of {len(self._configs)} configs in {self._progress.seconds:.1f} s; "
                f"the best takes {outcome.timings[outcome.best].microseconds:.1f} us: {best}"
                + self._list(outcome.failures, "skipped ")
            )


def _runs_in(microseconds: float) -> int:
    return max(_FEWEST_RUNS, min(int(_BUDGET_US / max(microseconds, 1)), _MOST_RUNS))


def _reason(error: Exception) -> str:
    if not isinstance(error, TileError):
        return f"{type(error).__name__}: {error}"
    notes = [note.message for note in error.notes if note.severity == "note"]
    text = "; ".join([error.message, *notes])
    return f"{error.location}: {text}" if error.location else text
