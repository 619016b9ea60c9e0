"""Timing kernels. Importing this needs nothing, and timing on a GPU needs PyTorch."""

from __future__ import annotations

import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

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
