"""Elementwise kernels, against `torch.add` and against the device's copy rate."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from groups import elementwise_kernels as kernels
from groups.timing import copy_bytes_per_us, time_in_turns
from table import Row, Times, WrongResultError
from tilec import testing

DTYPES = {"f16": "float16", "f32": "float32"}
LENGTHS = {
    "1024": 1024,
    "100003": 100003,
    "2^20": 1 << 20,
    "2^26+3": (1 << 26) + 3,
    "2^28": 1 << 28,
}
MATRIX = (8191, 4096)


def rows(device: str = "cuda") -> Iterator[Row]:
    lacks = "a GPU" if device == "cuda" and not torch.cuda.is_available() else None

    for short, dtype in DTYPES.items():
        for label, length in LENGTHS.items():
            must, aim = (0.97, 1.02) if length > 1 << 20 else (0.9, 1.1)
            for kind, block in itertools.product(("static", "dynamic"), (256, 1024)):
                measure = functools.partial(_add, device, dtype, length, kind == "static", block)
                name = f"add {short} n={label} {kind} block={block}"
                yield Row(name, "torch.add", measure, must, aim, lacks)

    for short, dtype in DTYPES.items():
        for block_m, block_n in ((1, 256), (1, 1024), (16, 64)):
            measure = functools.partial(_add_row, device, dtype, block_m, block_n)
            name = f"broadcast row {short} {MATRIX[0]}x{MATRIX[1]} block={block_m}x{block_n}"
            yield Row(name, "copy rate", measure, 0.85, 0.97, lacks)


def _add(device: str, dtype: str, length: int, is_static: bool, block: int) -> Times:
    kernel = kernels.add(length if is_static else None, block, dtype)
    sets = _random_sets(device, dtype, (length,), (length,), (length,))
    _check_sum(kernel, *sets[0])
    ours, theirs = time_in_turns(sets, kernel, lambda a, b, c: torch.add(a, b, out=c))
    return Times(ours, theirs, sum(tensor.nbytes for tensor in sets[0]))


def _add_row(device: str, dtype: str, block_m: int, block_n: int) -> Times:
    kernel = kernels.add_row(*MATRIX, block_m, block_n, dtype)
    sets = _random_sets(device, dtype, MATRIX, MATRIX[1:], MATRIX)
    _check_sum(kernel, *sets[0])
    moved = sum(tensor.nbytes for tensor in sets[0])
    (ours,) = time_in_turns(sets, kernel)
    return Times(ours, moved / copy_bytes_per_us(device), moved)


@functools.lru_cache(maxsize=1)  # neighbouring rows share their inputs
def _random_sets(device: str, dtype: str, *shapes: tuple[int, ...]) -> list[list[Any]]:
    return testing.argument_sets(
        lambda: [torch.randn(shape, dtype=getattr(torch, dtype), device=device) for shape in shapes]
    )


def _check_sum(kernel: Callable[..., object], a: Any, b: Any, c: Any) -> None:
    c.fill_(float("nan"))
    kernel(a, b, c)
    if wrong := int((c != a + b).sum()):
        raise WrongResultError(f"{wrong} of {c.numel()} elements differ from PyTorch's")
