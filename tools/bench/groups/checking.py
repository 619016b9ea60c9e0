"""Compares a result with PyTorch's own in f16, where both are rounded."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from groups import timing
from table import WrongResultError

TOLERANCE = 0.02


def compare(got: Any, expected: Any) -> None:
    """By the norm of each row: one over the whole would hide a wrong tile."""
    if got.shape != expected.shape:
        raise WrongResultError(f"the shape is {tuple(got.shape)}, not {tuple(expected.shape)}")
    sizes = expected.float().norm(dim=-1)
    errors = (got.float() - expected).norm(dim=-1)
    if wrong := int((~(errors <= TOLERANCE * sizes.maximum(sizes.mean()))).sum()):
        raise WrongResultError(f"{wrong} of {sizes.numel()} rows differ from PyTorch's")


def checked_us(
    run: Callable[..., Any], sets: list[list[Any]], expected: Any, rounds: int = timing.ROUNDS
) -> float:
    """The time of `run`, which must return `expected` for the first set."""
    # The output is likely to get this memory, which may hold another contender's right result.
    torch.full_like(expected, torch.nan)
    compare(run(*sets[0]), expected)
    return timing.brief_us(run, sets, rounds)
