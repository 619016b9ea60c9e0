"""Arithmetic that rounds up, down or toward zero, from the ops that round to nearest.

Each finds the sign of the nearest result's error exactly, and steps to the neighbour if it must.
Where an operand is infinite or NaN the error is NaN, and nothing moves.
"""

from __future__ import annotations

from collections.abc import Callable

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.arith import Rounding
from tilec.capture.float_bits import has_sign, holds, ldexp, negate_if, neighbour, split
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import UnsupportedError


def _adjust(nearest: Value, error: Value, rounding: Rounding) -> Value:
    """`error` has the sign of the exact result less `nearest`."""
    is_low, is_high = holds(error, "gt", 0), holds(error, "lt", 0)
    if rounding == "toward_zero":
        moves = arith.select(has_sign(nearest), is_low, is_high)
    else:
        moves = is_low if rounding == "up" else is_high
    return arith.select(moves, neighbour(nearest, is_low), nearest)


def add(a: Value, b: Value, rounding: Rounding) -> Value:
    if rounding == "down":  # The one mode in which `x - x` is -0.
        return arith.negate(add(arith.negate(a), arith.negate(b), "up"))
    is_larger = arith.compare("ge", arith.absolute(a), arith.absolute(b))
    large, small = arith.select(is_larger, a, b), arith.select(is_larger, b, a)
    nearest = arith.add(a, b)
    return _adjust(nearest, arith.sub(small, arith.sub(nearest, large)), rounding)


def sub(a: Value, b: Value, rounding: Rounding) -> Value:
    return add(a, arith.negate(b), rounding)


# These three find the error near 1, where it cannot underflow.


def mul(a: Value, b: Value, rounding: Rounding) -> Value:
    (x, i), (y, j), nearest = split(a), split(b), arith.mul(a, b)
    scaled = ldexp(nearest, arith.negate(arith.add(i, j)))
    return _adjust(nearest, arith.math_op("fma", x, y, arith.negate(scaled)), rounding)


def div(a: Value, b: Value, rounding: Rounding) -> Value:
    (x, i), (y, j), nearest = split(a), split(b), arith.true_div(a, b)
    rest = arith.math_op("fma", arith.negate(ldexp(nearest, arith.sub(j, i))), y, x)
    return _adjust(nearest, negate_if(has_sign(b), rest), rounding)


def sqrt(a: Value, rounding: Rounding) -> Value:
    nearest = arith.math_op("sqrt", a)
    root, i = split(nearest)
    scaled = ldexp(a, arith.negate(arith.add(i, i)))
    return _adjust(nearest, arith.math_op("fma", arith.negate(root), root, scaled), rounding)


def of_any_float(operation: Callable[..., Value], rounding: Rounding) -> Callable[..., Value]:
    """One of the above, which takes narrow floats too. They compute in float32."""

    def run(*operands: Value) -> Value:
        dtype = operands[0].dtype
        if dtype.bits >= 32:
            return operation(*operands, rounding)
        wide = operation(*(arith.cast(each, dtypes.float32) for each in operands), rounding)
        return arith.narrow(wide, dtype, rounding)

    return run


def rcp(a: Value, rounding: Rounding) -> Value:
    return div(arith.like(1, a), a, rounding)


def fma(a: Value, b: Value, c: Value, rounding: Rounding) -> Value:
    """The product is exact in float64, and to round twice in one direction is to round once."""
    if a.dtype is not dtypes.float32:
        raise UnsupportedError(f"a directed `fma` of {a.dtype} is not supported by tilec")
    x, y, z = (arith.cast(operand, dtypes.float64) for operand in (a, b, c))
    return arith.narrow(add(arith.mul(x, y), z, rounding), dtypes.float32, rounding)


def from_integer(n: Value, dtype: DType, rounding: Rounding) -> Value:
    """Each half of the integer is exact in float64, which leaves one sum."""
    wide = arith.cast(n, dtypes.int64 if n.dtype.is_signed else dtypes.uint64)
    low = arith.bit_and(wide, arith.like(0xFFFFFFFF, wide))
    halves = [arith.cast(half, dtypes.float64) for half in (arith.sub(wide, low), low)]
    total = add(halves[0], halves[1], rounding)
    return total if dtype is dtypes.float64 else arith.narrow(total, dtype, rounding)
