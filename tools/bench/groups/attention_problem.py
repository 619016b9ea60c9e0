"""The inputs, right results and example's times that the rows of attention share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from groups import loading, timing
from groups.checking import checked_us

BATCH, LENGTH, WIDTH = 4, 4096, 2048
HEAD_SIZES = (64, 128)
BACKENDS = {
    "flash": [SDPBackend.FLASH_ATTENTION],
    "cuDNN": [SDPBackend.CUDNN_ATTENTION],
    "masked": [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION],
}


class Problem(NamedTuple):
    device: str
    d: int
    causal: bool
    length: int

    def __str__(self) -> str:
        return f"d{self.d} {'causal' if self.causal else 'full'}"

    @property
    def inputs(self) -> list[Any]:
        """One set is enough, since it is several times the L2 cache."""
        return _inputs(self.device, self.d, self.length)

    @property
    def flops(self) -> float:
        """Of the forward pass, over the pairs of a query and a key that are not masked."""
        pairs = self.length * (self.length + 1) / 2 if self.causal else self.length**2
        return 4 * BATCH * WIDTH * pairs

    def time_us(self, attention: Callable[..., Any], rounds: int = timing.ROUNDS) -> float:
        """Checks and times `attention(q, k, v, causal)`."""
        return checked_us(attention, [[*self.inputs, self.causal]], _expected(self), rounds)


def problems(device: str) -> list[Problem]:
    return [Problem(device, d, causal, LENGTH) for d in HEAD_SIZES for causal in (False, True)]


def sdpa(backend: str, q: Any, k: Any, v: Any, causal: bool = False, **options: Any) -> Any:
    with sdpa_kernel(BACKENDS[backend]):
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, is_causal=causal, **options)


@functools.cache
def example_us(problem: Problem, language: str) -> float:
    return problem.time_us(loading.example(language, "attention").attention)


@functools.cache
def _inputs(device: str, d: int, length: int) -> list[Any]:
    shape = (BATCH, WIDTH // d, length, d)
    return [torch.randn(shape, dtype=torch.float16, device=device) for _ in range(3)]


@functools.cache
def _expected(problem: Problem) -> Any:
    q, k, v = problem.inputs
    return sdpa("flash", q, k, v, problem.causal)
