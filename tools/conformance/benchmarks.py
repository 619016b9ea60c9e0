"""Cuts a program's benchmarks and tuning short, since only its checks count."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from tilec import testing
from tilec.triton import reports
from tilec.tuning.search import _Search


def _sample_once(work: Callable[[], object], *args: object, **kwargs: object) -> list[float]:
    return [testing.wall_times_us(work, 1)[0] / 1e3]


def _skip_report(benchmarks: object) -> Callable[[object], SimpleNamespace]:
    return lambda fn: SimpleNamespace(fn=fn, run=lambda *args, **kwargs: None)


def cut_short(config_count: int) -> None:
    class ShortSearch(_Search):
        def __init__(self, name: str, configs: Sequence[Any], *rest: Any) -> None:
            super().__init__(name, configs[:config_count], *rest)

    # A config that counts as slow is timed only once.
    vars(sys.modules[_Search.__module__]).update(_Search=ShortSearch, _SLOW_US=0)
    vars(testing)["sample_ms"] = _sample_once
    vars(reports)["perf_report"] = _skip_report
