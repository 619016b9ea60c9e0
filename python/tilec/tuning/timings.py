"""Timings, and their entries in the disk cache.

Each config of each problem on each kind of device has its own entry, so processes never have to
merge theirs. The cache publishes an entry whole, checks it, and keeps builds of tilec apart.

    key     ["timing", FORMAT, machine, schedule, hash of the code, problem]
    value   {"microseconds": [each run's]}
"""

from __future__ import annotations

import functools
import hashlib
import json
import math
import os
import platform
import re
import statistics
from typing import NamedTuple

from tilec import _native
from tilec.capture.source import caller_location
from tilec.errors import LaunchError
from tilec.tuning.candidates import Candidate, outline, place_of

FORMAT = 1
"""Raise it when the key, the value or the way of timing changes."""

_LOCATIONS = re.compile(r"^#loc\d+ = .*\n| loc\(#loc\d+\)", re.MULTILINE)


class Timing(NamedTuple):
    runs: tuple[float, ...]
    """In microseconds."""

    @property
    def typical(self) -> list[float]:
        """The middle half, which leaves out the runs that something else disturbed."""
        quarter = len(self.runs) // 4
        return sorted(self.runs)[quarter : len(self.runs) - quarter]

    @property
    def microseconds(self) -> float:
        return statistics.fmean(self.typical)


def key_of(candidate: Candidate) -> str:
    # A kernel that has only moved in its file keeps its timings.
    code = _LOCATIONS.sub("", candidate.kernel.source).encode(errors="surrogateescape")
    schedule = place_of(candidate.device)[1]
    parts = [machine_of(candidate), schedule, hashlib.sha256(code).hexdigest()]
    return json.dumps(["timing", FORMAT, *parts, outline(candidate.problem)])


def load(key: str) -> Timing | None:
    try:
        runs = tuple(map(float, json.loads(_native.cache_load(key) or "")["microseconds"]))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None
    return Timing(runs) if runs and all(0 <= run < math.inf for run in runs) else None


def store(key: str, timing: Timing) -> None:
    _native.cache_store(key, json.dumps({"microseconds": timing.runs}))


def machine_of(candidate: Candidate) -> str:
    """Such as "cuda on NVIDIA H200 (90)". GPUs of one model share their timings."""
    if candidate.device is not None:
        try:
            name, capability, _ = _native.find_gpus()[candidate.device]
        except OSError as error:
            raise LaunchError(str(error), caller_location()) from None
        return f"{candidate.target or 'cuda'} on {name} ({capability})"
    target = candidate.target or place_of(None)[0]
    return f"{target} on {len(os.sched_getaffinity(0))} cores of {_processor()}"


@functools.cache
def _processor() -> str:
    try:
        with open("/proc/cpuinfo", encoding="utf-8") as lines:
            return next(line.partition(":")[2].strip() for line in lines if "model name" in line)
    except (OSError, StopIteration):
        return platform.machine()
