"""The example's linear layer with weights of 4 and 8 bits, against cuBLAS on the same in f16."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import torch

from groups import loading, timing
from groups.checking import checked_us
from table import Row, Times
from tilec import testing

OUTPUTS, INPUTS = 28672, 8192
CASES = (
    (4, 1, 2.0, 3.5),
    (4, 16, 2.0, 3.5),
    (4, 128, None, None),
    (4, 4096, None, None),
    (8, 16, None, None),
)
"""The bits, the batch, the must and the aim."""


def rows(device: str = "cuda") -> Iterator[Row]:
    for bits, batch, must, aim in CASES:
        name = f"quantized {bits}-bit {batch}x{OUTPUTS}x{INPUTS}"
        measure = functools.partial(_measure, device, bits, batch)
        yield Row(name, "cuBLAS f16", measure, must, aim, loading.lacks(device))


@functools.lru_cache(maxsize=1)
def _weights(device: str, bits: int) -> tuple[Any, list[list[Any]]]:
    """The weights, and enough quantized copies to exceed the L2 cache.

    Each group spans all codes with a scale that is a power of two, so quantizing rounds nothing.
    """
    example = loading.example("tilelang", "quantized_gemm")

    def random(end: int, width: int) -> Any:
        shape = (OUTPUTS, INPUTS // example.GROUP, width)
        return torch.randint(end, shape, dtype=torch.float16, device=device)

    codes = random(2**bits, example.GROUP)
    codes[..., 0], codes[..., 1] = 0, 2**bits - 1
    weight = ((codes - random(2**bits, 1)) / 2 ** (bits + random(3, 1))).flatten(1)
    quantized = example.quantize(weight, bits)
    return weight, testing.argument_sets(lambda: [each.clone() for each in quantized])


def _measure(device: str, bits: int, batch: int) -> Times:
    weight, copies = _weights(device, bits)
    x = torch.randn(batch, INPUTS, dtype=torch.float16, device=device)
    linear, peer = loading.example("tilelang", "quantized_gemm").linear, torch.nn.functional.linear
    expected = peer(x, weight)
    passes = 4 if batch <= 128 else 1  # A short graph's time would include its launch.
    ours = checked_us(linear, [[x, *copy, bits] for copy in copies] * passes, expected)
    theirs = timing.brief_us(peer, [[x, weight]] * len(copies) * passes)
    moved = sum(each.nbytes for each in (x, *copies[0], expected))
    return Times(ours, theirs, moved, flops=2 * batch * OUTPUTS * INPUTS)
