"""Timing kernels. Importing this needs nothing, and timing on a GPU needs PyTorch."""

from __future__ import annotations

import functools
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tilec.errors import at_caller

_Arguments = TypeVar("_Arguments", bound=Sequence[Any])

_CACHE_BEATING_BYTES = 256 << 20
"""Several times the L2 cache of any GPU."""

PAUSE_S = 0.2
"""Lets a GPU's clocks settle, so that no contender inherits another's power state."""


def argument_sets(make: Callable[[], _Arguments]) -> list[_Arguments]:
    """From 2 to 64 results of `make`, so that a pass over large ones finds nothing in the cache."""
    first = make()
    size = sum(getattr(argument, "nbytes", 0) for argument in first)
    count = min(max(_CACHE_BEATING_BYTES // max(size, 1), 2), 64)
    return [first, *(make() for _ in range(count - 1))]


def time_us(
    run: Callable[..., object],
    sets: Sequence[Sequence[Any]],
    repeats: int = 11,
    pause_s: float = PAUSE_S,
) -> float:
    """The median microseconds of `run(*arguments)`, over `repeats` passes through `sets`.

    For CUDA tensors this is the device's time alone: a pass is captured once as a CUDA graph and
    replayed between events. For host arrays it is wall time.
    """
    run(*sets[0])  # compiles

    def one_pass() -> None:
        for arguments in sets:
            run(*arguments)

    on_gpu = any(getattr(argument, "is_cuda", False) for argument in sets[0])
    times = (
        replay_times_us(one_pass, repeats, pause_s) if on_gpu else wall_times_us(one_pass, repeats)
    )
    return statistics.median(times) / len(sets)


def wall_times_us(work: Callable[[], object], repeats: int) -> list[float]:
    """The wall time of each of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1e6)
    return times


def replay_times_us(
    work: Callable[[], object], repeats: int, pause_s: float = PAUSE_S
) -> list[float]:
    """The device time of each of `repeats` replays of the CUDA work that `work` queues."""
    cuda = importlib.import_module("torch").cuda
    graph = cuda.CUDAGraph()
    with cuda.graph(graph):
        work()
    cuda.synchronize()
    time.sleep(pause_s)

    before, after = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    times = []
    for _ in range(repeats):
        before.record()
        graph.replay()
        after.record()
        after.synchronize()
        times.append(before.elapsed_time(after) * 1e3)
    # Left to the garbage collector, it might be freed during a later capture, and spoil that.
    graph.reset()
    return times


def sample_ms(
    work: Callable[[], object],
    warmup_ms: float,
    total_ms: float,
    *,
    warmup_runs: int = 0,
    runs: int = 0,
    device: object = None,
    before: Callable[[], object] = lambda: None,
) -> list[float]:
    """The time of each call of `work`, as the languages' `do_bench` functions define it.

    The counts of runs, if not given, are those that fill the two durations. On a GPU each call is
    timed by events on the current stream, from a cold cache. `device` is PyTorch's name for one,
    and by default the current GPU if PyTorch has started CUDA. `before` is called untimed.
    """
    work()  # compiles
    torch = sys.modules.get("torch")
    if device is None:
        device = "cuda" if torch and torch.cuda.is_initialized() else "cpu"
    is_on_host = str(device) == "cpu"

    def sample(count: int) -> list[float]:
        if not is_on_host:
            return _event_times_ms(work, before, count, device)
        times = []
        for _ in range(count):
            before()
            times.append(wall_times_us(work, 1)[0] / 1e3)
        return times

    # This is the host's clock, so that the durations also pay for sweeping the cache.
    trial_runs = 1 if is_on_host else 5
    sample(1)
    each_ms = wall_times_us(lambda: sample(trial_runs), 1)[0] / 1e3 / trial_runs
    sample(warmup_runs or int(warmup_ms / each_ms))
    return sample(runs or max(int(total_ms / each_ms), 1))


def sample_replays_ms(work: Callable[[], object], each_ms: float, replays: int = 10) -> list[float]:
    """The mean time of a call in each replay of a CUDA graph that lasts about `each_ms`.

    If PyTorch has not started CUDA, a plain loop stands in for the graph.
    """
    work()  # compiles
    torch = sys.modules.get("torch")
    cuda = torch.cuda if torch and torch.cuda.is_initialized() else None

    def repeat(count: int) -> None:
        for _ in range(count):
            work()

    def times_ms(count: int, repeats: int) -> list[float]:
        calls = functools.partial(repeat, count)
        times = replay_times_us(calls, repeats, 0) if cuda else wall_times_us(calls, repeats)
        return [time / 1e3 / count for time in times]

    # No launch is shorter than a microsecond, so a graph of nothing does not grow without end.
    estimate_ms = max(min(times_ms(5, 2)), 1e-3)
    return times_ms(max(int(each_ms / estimate_ms), 1), replays)


def _event_times_ms(
    work: Callable[[], object], before: Callable[[], object], count: int, device: object
) -> list[float]:
    torch = importlib.import_module("torch")
    with torch.cuda.device(device):
        sweep = torch.empty(_CACHE_BEATING_BYTES // 4, dtype=torch.int32, device="cuda")
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        for start, end in events:
            before()
            sweep.zero_()
            start.record()
            work()
            end.record()
        torch.cuda.synchronize()
    return [start.elapsed_time(end) for start, end in events]


_SUMMARIES: dict[str, Callable[[list[float]], float | list[float]]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}


def summary(
    mode: str, quantiles: Sequence[float] | None
) -> Callable[[list[float]], float | list[float]]:
    """What sums up times by the `quantiles`, or else by `mode`. One quantile gives no list."""
    if mode not in _SUMMARIES:
        raise at_caller(f"`return_mode` must be one of {tuple(_SUMMARIES)}, not {mode!r}")
    if quantiles is None:
        return _SUMMARIES[mode]
    if not all(0 <= share <= 1 for share in quantiles):
        raise at_caller(f"`quantiles` must be from 0 to 1, not {quantiles!r}")

    def interpolate(times: list[float]) -> float | list[float]:
        ordered, found = [*sorted(times), max(times)], []
        for share in quantiles:
            below, fraction = divmod(share * (len(times) - 1), 1)
            low, high = ordered[int(below) : int(below) + 2]
            found.append(low + fraction * (high - low))
        return found[0] if len(found) == 1 else found

    return interpolate
