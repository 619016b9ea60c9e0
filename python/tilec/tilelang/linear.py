"""Integers as sums of unknowns, which shows that `(b + 1) * 32 - b * 32` is a constant."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from tilec.capture.ir import Value

_DEPTH = 12
"""Bounds the work on a long chain of arithmetic."""


class Linear(NamedTuple):
    """`offset`, plus each unknown of `terms` times its factor."""

    offset: int
    terms: frozenset[tuple[Hashable, int]] = frozenset()

    @staticmethod
    def unknown(name: Hashable) -> Linear:
        return Linear(0, frozenset([(name, 1)]))

    @property
    def constant(self) -> int | None:
        return None if self.terms else self.offset

    def plus(self, other: Linear, times: int = 1) -> Linear:
        factors = dict(self.terms)
        for name, factor in other.terms:
            factors[name] = factors.get(name, 0) + factor * times
        terms = frozenset(term for term in factors.items() if term[1])
        return Linear(self.offset + other.offset * times, terms)


def combine(op: str, operands: Sequence[Linear]) -> Linear | None:
    """The result of an op that does not overflow, if it is linear."""
    if op in ("arith.index_cast", "arith.extsi"):
        return operands[0]
    if op in ("arith.addi", "arith.subi"):
        return operands[0].plus(operands[1], 1 if op == "arith.addi" else -1)
    if op == "arith.muli":
        for a, b in (operands, operands[::-1]):
            if b.constant is not None:
                return Linear(0).plus(a, b.constant)
    return None


def resolve(value: Value) -> Value:
    while value.alias is not None:
        value = value.alias
    return value


def _expand(value: Value, depth: int) -> Linear:
    if isinstance(value.constant, int):
        return Linear(value.constant)
    op = next((op for op in reversed(value.block.ops) if value in op.results), None)
    # Narrow integers are meant to wrap.
    if op is None or not op.name.startswith("arith.") or value.dtype.bits < 32 or not depth:
        return Linear.unknown(value)
    operands = tuple(_expand(operand, depth - 1) for operand in op.operands)
    name = (op.name, repr(op.properties), value.dtype, operands or value)
    return combine(op.name, operands) or Linear.unknown(name)


def difference(a: Value, b: Value) -> int | None:
    """`a - b`, if the way in which they were computed shows it."""
    return _expand(a, _DEPTH).plus(_expand(b, _DEPTH), -1).constant


def is_even(value: Value) -> bool:
    """Whether the way in which it was computed shows that."""
    offset, terms = _expand(value, _DEPTH)
    return offset % 2 == 0 and all(factor % 2 == 0 for _, factor in terms)
