"""The exact functions of a float's exponent and neighbours, for float32 and float64."""

from __future__ import annotations

import math
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.ir import Value
from tilec.dtypes import DType


class _Format(NamedTuple):
    bits: DType
    fraction: int
    bias: int


_FORMATS = {
    dtypes.float32: _Format(dtypes.int32, 23, 127),
    dtypes.float64: _Format(dtypes.int64, 52, 1023),
}


def holds(a: Value, predicate: str, number: float) -> Value:
    return arith.compare(predicate, a, arith.like(number, a))


def plus(a: Value, number: int) -> Value:
    return arith.add(a, arith.like(number, a))


def bits_of(x: Value) -> Value:
    return arith.bitcast(x, _FORMATS[x.dtype].bits)


def has_sign(x: Value) -> Value:
    return holds(bits_of(x), "lt", 0)


def negate_if(condition: Value, x: Value) -> Value:
    return arith.select(condition, arith.negate(x), x)


def _clamp(n: Value, low: int, high: int) -> Value:
    return arith.minimum(arith.maximum(n, arith.like(low, n)), arith.like(high, n))


def _power_of_two(n: Value, dtype: DType) -> Value:
    """For an int32 in the range of normal exponents."""
    bits, fraction, bias = _FORMATS[dtype]
    biased = arith.cast(plus(n, bias), bits)
    return arith.bitcast(arith.shift_left(biased, arith.like(fraction, biased)), dtype)


def split(x: Value) -> tuple[Value, Value]:
    """`m` and an int32 `e` of `x = m * 2^e`, with 1 <= |m| < 2. Else `x` itself and 0."""
    _, fraction, bias = _FORMATS[x.dtype]
    is_subnormal = holds(arith.absolute(x), "lt", 2.0 ** (1 - bias))
    raw = bits_of(arith.select(is_subnormal, arith.mul(x, arith.like(2.0**fraction, x)), x))
    field = arith.bit_and(raw, arith.like((2 * bias + 1) << fraction, raw))
    mantissa = arith.bitcast(plus(arith.sub(raw, field), bias << fraction), x.dtype)
    biased = arith.cast(arith.shift_right(field, arith.like(fraction, field)), dtypes.int32)
    exponent = arith.select(is_subnormal, plus(biased, -bias - fraction), plus(biased, -bias))
    is_regular = _is_regular(x)
    return (
        arith.select(is_regular, mantissa, x),
        arith.select(is_regular, exponent, arith.like(0, exponent)),
    )


def _is_regular(x: Value) -> Value:
    return arith.bit_and(arith.is_finite(x), holds(x, "ne", 0))


def ldexp(x: Value, n: Value) -> Value:
    """The first product is exact, so a subnormal result is rounded once."""
    bias = _FORMATS[x.dtype].bias
    mantissa, exponent = split(x)
    total = arith.add(exponent, _clamp(n, -4 * bias, 4 * bias))
    first = _clamp(total, 1 - bias, bias)
    rest = _clamp(arith.sub(total, first), 1 - bias, bias)
    scaled = arith.mul(mantissa, _power_of_two(first, x.dtype))
    return arith.mul(scaled, _power_of_two(rest, x.dtype))


def ilogb(x: Value) -> Value:
    """As in CUDA, 0 and NaN give the least int32, and an infinity the greatest."""
    _, exponent = split(x)
    least, greatest = (arith.like(n, exponent) for n in (dtypes.int32.min, dtypes.int32.max))
    irregular = arith.select(arith.is_infinite(x), greatest, least)
    return arith.select(_is_regular(x), exponent, irregular)


def logb(x: Value) -> Value:
    irregular = arith.select(holds(x, "eq", 0), arith.like(-math.inf, x), arith.absolute(x))
    return arith.select(_is_regular(x), arith.cast(split(x)[1], x.dtype), irregular)


def neighbour(x: Value, upward: Value) -> Value:
    """The next float above `x`, or below it. It must have one."""
    raw = bits_of(x)
    moved = arith.select(arith.bit_xor(upward, has_sign(x)), plus(raw, 1), plus(raw, -1))
    least = negate_if(arith.bit_not(upward), arith.bitcast(arith.like(1, raw), x.dtype))
    return arith.select(holds(x, "eq", 0), least, arith.bitcast(moved, x.dtype))


def nextafter(x: Value, y: Value) -> Value:
    is_below, is_above = arith.compare("lt", x, y), arith.compare("gt", x, y)
    unmoved = arith.select(arith.is_nan(x), x, y)
    return arith.select(arith.bit_or(is_below, is_above), neighbour(x, is_below), unmoved)


def remainder(x: Value, y: Value) -> Value:
    """IEEE 754's, whose quotient is rounded to nearest even."""
    size = arith.absolute(y)
    rest = arith.trunc_mod(arith.absolute(x), arith.add(size, size))
    is_odd = arith.compare("ge", rest, size)
    rest = arith.select(is_odd, arith.sub(rest, size), rest)
    gap = arith.sub(size, rest)
    goes_up = arith.select(is_odd, arith.compare("ge", rest, gap), arith.compare("gt", rest, gap))
    return negate_if(has_sign(x), arith.select(goes_up, arith.negate(gap), rest))
