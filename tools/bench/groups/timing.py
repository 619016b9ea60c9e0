"""Device times that several groups need."""

from __future__ import annotations

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from tilec import testing

COPY_BYTES = 512 << 20
ROUNDS = 3
BRIEF_PAUSE_S = 0.03


def time_in_turns(
    sets: list[list[Any]], *runs: Callable[..., object], pause_s: float = testing.PAUSE_S
) -> list[float]:
    """Each run's median over several graphs, since one graph's time is off by up to 3%."""
    rounds = [[testing.time_us(run, sets, pause_s=pause_s) for run in runs] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def brief_us(run: Callable[..., object], sets: list[list[Any]], rounds: int = ROUNDS) -> float:
    """The median over several graphs, in bursts so short that the GPU needs little rest."""
    return statistics.median(testing.time_us(run, sets, 5, BRIEF_PAUSE_S) for _ in range(rounds))


def uncaptured_us(device: str, run: Callable[[], object]) -> float:
    """For work that a graph cannot capture, and that is long enough to hide the host's time."""
    if device != "cuda":
        return testing.time_us(run, [[]], ROUNDS)
    time.sleep(BRIEF_PAUSE_S)
    return _eager_us(run, [[]], passes=2, repeats=ROUNDS)


@functools.cache
def copy_bytes_per_us(device: str) -> float:
    """Counts bytes read and bytes written, over a copy far larger than any cache.

    No one way to copy is the fastest everywhere (a memcpy node in a CUDA graph can lose a fifth),
    and a slow one would flatter tilec, so the best counts.
    """
    shape = (COPY_BYTES // 4,)
    sets = testing.argument_sets(lambda: [torch.randn(shape, device=device) for _ in range(2)])

    def copy(source: Any, out: Any) -> None:
        out.copy_(source)

    def negate(source: Any, out: Any) -> None:
        torch.neg(source, out=out)

    times = {"copy_": testing.time_us(copy, sets), "neg": testing.time_us(negate, sets)}
    if device == "cuda":
        times = {f"{name} in a graph": time for name, time in times.items()}
        times |= {"eager copy_": _eager_us(copy, sets), "eager neg": _eager_us(negate, sets)}
    rates = {name: 2 * COPY_BYTES / time for name, time in times.items()}
    ways = ", ".join(f"{name} {rate / 1e6:.2f}" for name, rate in rates.items())
    print(f"copy rate: {max(rates.values()) / 1e6:.2f} TB/s, the best of {ways}", flush=True)
    return max(rates.values())


def _eager_us(
    run: Callable[..., object], sets: list[list[Any]], passes: int = 5, repeats: int = 11
) -> float:
    """The median device time of a call, in a queue long enough to hide the host's time."""
    cuda: Any = torch.cuda
    calls = sets * passes
    before, after = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    times: list[float] = []
    for _ in range(repeats):
        run(*calls[-1])  # keeps the device busy while the first timed call is queued
        before.record()
        for arguments in calls:
            run(*arguments)
        after.record()
        after.synchronize()
        times.append(before.elapsed_time(after) * 1e3 / len(calls))
    return statistics.median(times)
