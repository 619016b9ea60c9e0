"""Runs cases in a process of its own, so that a crash or a hang is only one more failure."""

from __future__ import annotations

import multiprocessing
import os
import signal
import tempfile
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from .case import Case
from .coverage import find_features
from .execution import Failure, Setup, check, check_and_trace

Outcome = tuple[Failure | None, set[str]]


def _serve(connection: Connection, log: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    # Kernels that are run once would only push the user's out of the cache.
    os.environ["TILEC_CACHE_SIZE"] = "0"
    connection.send("ready")
    while True:
        case, setup, is_traced = connection.recv()
        os.truncate(log, 0)
        if is_traced:
            failure, trace = check_and_trace(case, setup)
            connection.send((failure, find_features(trace)))
        else:
            connection.send((check(case, setup), set()))


class Worker:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._process: BaseProcess | None = None
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "stderr")

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._log.touch()
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, str(self._log)), daemon=True)
        self._process.start()
        theirs.close()
        self._connection.recv()

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if not process:
            return None
        process.kill()
        process.join()
        self._connection.close()
        return process.exitcode

    def check(self, case: Case, setup: Setup, is_traced: bool = False) -> Outcome:
        """The failure if there is one, and the features that were hit if it is traced."""
        if not self._process:
            self._start()
        self._connection.send((case, setup, is_traced))
        if not self._connection.poll(self.timeout):
            self._stop()
            return Failure(setup, "timed out", f"no result in {self.timeout} s"), set()
        try:
            outcome: Outcome = self._connection.recv()
        except (EOFError, ConnectionError):
            assert self._process
            self._process.join(self.timeout)
            status, said = self._stop(), self._log.read_text(errors="replace")
            return Failure(setup, "the process died", f"status {status}\n{said[-4000:]}"), set()
        if outcome[0] and setup.is_gpu and not outcome[0].is_mismatch:
            self._stop()  # After a fault, a process cannot use the GPU again.
        return outcome
