"""The example's whole backward pass, through autograd, against PyTorch's two fast backends."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from groups import loading, timing
from groups.attention_problem import Problem, problems, sdpa
from groups.checking import compare
from table import Row, Times


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu = loading.lacks(device)
    for problem in problems(device):
        for peer, must, aim in (("flash", 1.0, None), ("cuDNN", None, 1.0)):
            measure = functools.partial(_measure, problem, peer)
            yield Row(f"attention backward {problem} {peer}", peer, measure, must, aim, no_gpu)


def _measure(problem: Problem, peer: str) -> Times:
    # Five products, where the forward pass has two.
    return Times(_time_us(problem, "tilec"), _time_us(problem, peer), flops=2.5 * problem.flops)


@functools.cache
def _time_us(problem: Problem, contender: str) -> float:
    run = _backward(problem, contender)
    for got, expected in zip(run(), _backward(problem, "flash")(), strict=True):
        compare(got, expected)
    # Autograd works on the forward pass's stream, which is not the one that a graph captures.
    return timing.uncaptured_us(problem.device, run)


def _backward(problem: Problem, contender: str) -> Callable[[], Any]:
    q, k, v = (each.detach().requires_grad_() for each in problem.inputs)
    if contender == "tilec":
        out = loading.example("tilelang", "attention").attention(q, k, v, problem.causal)
    else:
        out = sdpa(contender, q, k, v, problem.causal)
    d_out = q.detach().flip(2)
    return lambda: torch.autograd.grad(out, (q, k, v), d_out, retain_graph=True)
