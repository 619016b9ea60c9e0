"""What a row of the benchmark is, and how it prints."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

_COLUMNS = "{:44} {:>10} {:>5} {:>7}  {:10} {:>10} {:>7} {:>5} {:>5}  {}"
HEADER = _COLUMNS.format(
    "", "tilec µs", "TB/s", "TFLOP/s", "peer", "µs", "ratio", "must", "aim", "verdict"
)


class WrongResultError(Exception):
    """Raised in place of a time, since a wrong result has no speed."""


class Times(NamedTuple):
    ours_us: float
    peer_us: float
    bytes_moved: int = 0
    is_memory_bound: bool = False
    """tilec runs so near the device's copy rate that the row's must is met at any ratio."""
    flops: float = 0

    @property
    def ratio(self) -> float:
        return self.peer_us / self.ours_us


def geometric_mean(measures: Sequence[Callable[[], Times]]) -> Times:
    times = [measure() for measure in measures]
    flops = [each.flops for each in times]
    return Times(
        statistics.geometric_mean(each.ours_us for each in times),
        statistics.geometric_mean(each.peer_us for each in times),
        flops=statistics.geometric_mean(flops) if all(flops) else 0,
    )


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    peer: str
    measure: Callable[[], Times]
    must: float | None
    """The least ratio that is acceptable. None where another row's peer sets this or the aim."""
    aim: float | None
    lacks: str | None = None
    """What the row needs and this machine does not have."""

    def verdict(self, times: Times) -> str:
        if self.aim is not None and times.ratio >= self.aim:
            return "at aim"
        if self.must is None:
            return "no target" if self.aim is None else "below aim"
        if times.ratio >= self.must:
            return "at must"
        return "at must by the copy rate" if times.is_memory_bound else "BELOW must"

    def format(self, times: Times) -> str:
        return _COLUMNS.format(
            self.name,
            f"{times.ours_us:.2f}",
            f"{times.bytes_moved / times.ours_us / 1e6:.2f}" if times.bytes_moved else "",
            f"{times.flops / times.ours_us / 1e6:.0f}" if times.flops else "",
            self.peer,
            f"{times.peer_us:.2f}",
            f"{times.ratio:.3f}",
            "" if self.must is None else f"{self.must:.3g}",
            "" if self.aim is None else f"{self.aim:.3g}",
            self.verdict(times),
        )
