"""Kernels whose threads cooperate, in each language, against the real Triton and the copy rate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from groups import loading
from groups.timing import copy_bytes_per_us, time_in_turns
from table import Row, Times, WrongResultError
from tilec import testing
from tilec.errors import TileError

EPSILON = 1e-6

# The ratios were set on an H200. Where memory is slower, kernels crowd up against the copy rate.
FAST_MEMORY_BYTES_PER_US = 4e6
ENOUGH_OF_SLOW_MEMORY = 0.9

Targets = tuple[float | None, float | None]
"""A must and an aim."""


class Case(NamedTuple):
    kernel: str
    shape: tuple[int, int]
    warps: tuple[int, ...]
    """The values of `num_warps` that the real Triton tries. tilec plans its own threads."""
    of_triton: Targets
    of_copy_rate: Targets

    def __str__(self) -> str:
        return f"{self.kernel} f16 {self.shape[0]}x{self.shape[1]}"


CASES = (
    *(
        Case(kernel, *details)
        for details in (
            ((16384, 4096), (4, 8, 16), (0.97, None), (None, 0.93)),
            ((4096, 32768), (8, 16, 32), (0.97, None), (None, 0.93)),
            ((16384, 4099), (4, 8, 16), (1.6, 2.4), (None, None)),
        )
        for kernel in ("softmax", "rms_norm")
    ),
    Case("softmax", (1048576, 64), (1, 2, 4), (1.5, None), (None, 0.9)),
    Case("transpose", (8192, 8192), (4, 8), (None, None), (0.8, 0.93)),
)


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu = "a GPU" if device == "cuda" and not torch.cuda.is_available() else None
    no_triton = no_gpu or (None if device == "cuda" and loading.has_real_triton() else "Triton")

    for case in CASES:
        for language in loading.LANGUAGES:
            name = f"{case} {language}"
            measure = functools.partial(_beside_triton, device, case, language)
            yield Row(name, "Triton", measure, *case.of_triton, no_triton)
            measure = functools.partial(_beside_copy, device, case, language)
            yield Row(name, "copy rate", measure, *case.of_copy_rate, no_gpu)


def _beside_triton(device: str, case: Case, language: str) -> Times:
    copy = _beside_copy(device, case, language)
    is_slow = copy_bytes_per_us(device) < FAST_MEMORY_BYTES_PER_US
    return copy._replace(
        peer_us=_best_triton_us(device, case),
        is_memory_bound=is_slow and copy.ratio >= ENOUGH_OF_SLOW_MEMORY,
    )


@functools.cache
def _beside_copy(device: str, case: Case, language: str) -> Times:
    sets, expected = _problem(device, case)
    run = getattr(loading.kernels("cooperative_kernels", language), case.kernel)
    try:
        _check(run, sets[0], expected)
    except TileError as error:
        raise WrongResultError(str(error)) from error
    moved = 2 * expected.nbytes
    (ours,) = time_in_turns(sets, run)
    return Times(ours, moved / copy_bytes_per_us(device), moved)


@functools.cache
def _best_triton_us(device: str, case: Case) -> float:
    sets, expected = _problem(device, case)
    kernel = getattr(loading.kernels("cooperative_kernels", "real"), case.kernel)
    times = {}
    for warps in case.warps:
        run = functools.partial(kernel, num_warps=warps)
        _check(run, sets[0], expected)
        times[warps] = testing.time_us(run, sets)
    tried = ", ".join(f"{time:.2f} µs with {warps} warps" for warps, time in times.items())
    print(f"the real Triton on {case}: {tried}", flush=True)
    # The least of several noisy times is biased, so the winner is timed afresh.
    best = min(times, key=times.__getitem__)
    return time_in_turns(sets, functools.partial(kernel, num_warps=best))[0]


@functools.lru_cache(maxsize=1)  # neighbouring rows share their inputs
def _problem(device: str, case: Case) -> tuple[list[list[Any]], Any]:
    """Sets of arguments, each with the output last, and the first set's right result."""

    def random(*shape: int) -> Any:
        return torch.randn(shape, dtype=torch.float16, device=device)

    height, width = case.shape
    extras = [random(width), EPSILON] if case.kernel == "rms_norm" else []
    result = (width, height) if case.kernel == "transpose" else case.shape
    sets: list[list[Any]] = testing.argument_sets(
        lambda: [random(height, width), *extras, random(*result)]
    )
    x = sets[0][0].float()
    if case.kernel == "softmax":
        expected = x.softmax(1)
    elif case.kernel == "rms_norm":
        expected = x * (x.square().mean(1, keepdim=True) + EPSILON).rsqrt() * extras[0]
    else:
        expected = x.T
    return sets, expected.half()


def _check(run: Callable[..., object], arguments: list[Any], expected: Any) -> None:
    """Each element may be off by a step or two of float16, which is 6e-8 near zero."""
    output = arguments[-1].fill_(float("nan"))
    run(*arguments)
    if wrong := int((~torch.isclose(output, expected, rtol=2e-3, atol=1.2e-7)).sum()):
        raise WrongResultError(f"{wrong} of {output.numel()} elements differ from PyTorch's")
