"""`ct.tune`: cuTile's way to the autotuner."""

from __future__ import annotations

import dataclasses
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from tilec import dispatch
from tilec.cutile.decorators import kernel as Kernel
from tilec.errors import at_caller
from tilec.tuning.candidates import Candidate, device_of, outline_of_launch
from tilec.tuning.search import search
from tilec.tuning.timings import Timing

__all__ = ["Measurement", "TuningResult", "exhaustive_search"]

_Config = TypeVar("_Config")

_Z_95 = 1.96


@dataclasses.dataclass(frozen=True, kw_only=True)
class Measurement(Generic[_Config]):
    config: _Config
    mean_us: float
    """Of the middle half of the runs."""
    num_samples: int
    error_margin_us: float
    """Half of the mean's 95% confidence interval."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TuningResult(Generic[_Config]):
    best: Measurement[_Config]
    successes: Sequence[Measurement[_Config]]
    failures: Sequence[tuple[_Config, type[BaseException], str]]

    def summary(self, *, top_k: int = 10, bottom_k: int = 2) -> str:
        """The fastest and the slowest configs, then the first that failed."""
        rows = [
            f"{'*' if each is self.best else ' '} {each.config}: "
            f"{each.mean_us:.1f}±{each.error_margin_us:.1f} us ({each.num_samples} samples)"
            for each in sorted(self.successes, key=lambda each: each.mean_us)
        ]
        if (hidden := len(rows) - top_k - bottom_k) > 1:
            rows[top_k : top_k + hidden] = [f"  ... {hidden} more"]
        for config, kind, message in self.failures[:top_k]:
            rows.append(f"! {config}: {kind.__name__}: {''.join(message.splitlines()[:1])}")
        if len(self.failures) > top_k:
            rows.append(f"! ... {len(self.failures) - top_k} more")
        return "\n".join([f"{len(self.successes)} succeeded, {len(self.failures)} failed", *rows])

    def __str__(self) -> str:
        return self.summary()


class _Candidate(Candidate):
    def __init__(self, kernel: Kernel, grid: object, make: Callable[[], Sequence[Any]]) -> None:
        self._function, self._keywords, self._make = kernel, {"grid": grid}, make
        program, arguments = kernel._resolve(make(), self._keywords)
        super().__init__(program, outline_of_launch(arguments), device_of(arguments))

    def arguments(self) -> Sequence[object]:
        return self._function._resolve(self._make(), self._keywords)[1]


def _measurement(config: _Config, timing: Timing) -> Measurement[_Config]:
    spread = statistics.pstdev(timing.typical) / math.sqrt(len(timing.typical))
    return Measurement(
        config=config,
        mean_us=timing.microseconds,
        num_samples=len(timing.runs),
        error_margin_us=_Z_95 * spread,
    )


def exhaustive_search(
    search_space: Sequence[_Config],
    stream: object,
    grid_fn: Callable[[_Config], Sequence[int]],
    kernel: Kernel | Callable[[_Config], Kernel],
    args_fn: Callable[[_Config], Sequence[Any]],
    hints_fn: Callable[[_Config], Mapping[str, Any]] | None = None,
    *,
    quiet: bool = False,
    single_run_timeout_sec: float | None = None,
) -> TuningResult[_Config]:
    """Times the kernel with each config. The arguments are left as they are.

    The result has no times if the stream is being captured and none were stored.
    `single_run_timeout_sec` has no effect.
    """
    configs = list(search_space)

    def trace(config: _Config) -> Candidate:
        chosen = kernel if isinstance(kernel, Kernel) or not callable(kernel) else kernel(config)
        if not isinstance(chosen, Kernel):
            raise at_caller(f"`exhaustive_search` tunes a `ct.kernel`, not {chosen!r}")
        if hints_fn is not None:
            chosen.replace_hints(**hints_fn(config))  # They are checked, and change no code.
        return _Candidate(chosen, grid_fn(config), lambda: args_fn(config))

    name = getattr(kernel, "__name__", "kernel")
    outcome = dispatch.untraced(search)(name, configs, trace, stream=stream, quiet=quiet)
    successes = {i: _measurement(configs[i], timing) for i, timing in outcome.timings.items()}
    untimed = Measurement(
        config=configs[outcome.best], mean_us=math.nan, num_samples=0, error_margin_us=math.nan
    )
    return TuningResult(
        best=successes.get(outcome.best, untimed),
        successes=tuple(successes.values()),
        failures=tuple((configs[i], type(e), str(e)) for i, e in outcome.failures.items()),
    )
