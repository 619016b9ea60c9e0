"""What the integer ops give for Python's integers, for the checks that run a kernel on paper."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence

from tilec import dtypes
from tilec.capture.ir import Op, Value

# Operands are read with their own signedness, so one function serves both kinds of op.
_ARITH: Mapping[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "floordivsi divui": operator.floordiv,
    "ceildivsi ceildivui": lambda a, b: -(-a // b),
    "divsi": lambda a, b: a // b if (a < 0) == (b < 0) else -(-a // b),
    "remsi remui": lambda a, b: a % abs(b) if a >= 0 else -(-a % abs(b)),
    "minsi minui": min,
    "maxsi maxui": max,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": lambda a, b: a << (b % 64),
    "shrsi shrui": lambda a, b: a >> (b % 64),
    "index_cast index_castui extsi extui trunci": operator.pos,
}
FOLDS = {f"arith.{name}": fold for names, fold in _ARITH.items() for name in names.split()}
ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
COMPARISONS = (operator.eq, operator.ne, *ORDERINGS, *ORDERINGS)
"""By the predicate of `arith.cmpi`."""


def wrap(number: int, value: Value) -> int:
    dtype = value.dtype
    if dtype is dtypes.bool_:
        return number & 1
    return (number - dtype.min) % (1 << dtype.bits) + dtype.min


def fold(op: Op, operands: Sequence[int]) -> int | None:
    """The op's one result, before it wraps, or None if that is not known."""
    if op.name == "arith.select":
        return operands[1 if operands[0] else 2]
    function, predicate = FOLDS.get(op.name), (op.properties or {}).get("predicate")
    if op.name == "arith.cmpi" and isinstance(predicate, int):
        function = COMPARISONS[predicate]
    try:
        return int(function(*operands)) if function else None
    except ZeroDivisionError:
        return None
