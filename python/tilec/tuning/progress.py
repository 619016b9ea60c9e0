"""Tells on standard error how a search goes."""

from __future__ import annotations

import os
import sys
import time

_LOG_INTERVAL_S = 2.0


class Progress:
    """A terminal gets one line that is rewritten, and a log or a notebook one every few seconds."""

    def __init__(self, name: str, *, quiet: bool) -> None:
        self._prefix = f"tilec: tuning `{name}`: "
        self._is_on = not quiet and os.environ.get("TILEC_PROGRESS") != "0" and bool(sys.stderr)
        self._is_terminal = self._is_on and sys.stderr.isatty()
        self._start = time.monotonic()
        self._shown: float | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def step(self, activity: str, number: int, total: int) -> None:
        text = f"{self._prefix}{activity} {number} of {total} configs"
        if self._is_terminal:
            self._write(f"\r\033[K{text}")
        elif self._shown is None or self.seconds - self._shown >= _LOG_INTERVAL_S:
            self._write(f"{text}\n")
        else:
            return
        self._shown = self.seconds

    def erase(self) -> None:
        if self._is_terminal and self._shown is not None:
            self._write("\r\033[K")

    def report(self, text: str) -> None:
        self._write(f"{self._prefix}{text}\n")

    def _write(self, text: str) -> None:
        if self._is_on:
            print(text, end="", file=sys.stderr, flush=True)
