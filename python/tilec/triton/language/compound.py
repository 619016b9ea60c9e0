"""libdevice's functions that are a few steps around one of the math library's.

docs/triton.md gives their bounds.
"""

from __future__ import annotations

import math
import struct
from functools import reduce

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.float_bits import holds, ldexp, negate_if, split
from tilec.capture.ir import Value

_ROOT_HALF = math.sqrt(0.5)
_ROOT_HALF_REST = -4.833646656726457e-17
"""What float64 lacks of it."""


def reciprocal(x: Value) -> Value:
    return arith.true_div(arith.like(1, x), x)


def fdim(x: Value, y: Value) -> Value:
    return arith.select(arith.compare("le", x, y), arith.like(0, x), arith.sub(x, y))


def norm(*parts: Value, inverse: bool = False) -> Value:
    """The parts are scaled so that no square overflows. An infinite one beats a NaN."""
    largest = reduce(arith.maximum, map(arith.absolute, parts))
    _, exponent = split(largest)
    total = arith.like(0, largest)
    for part in parts:
        scaled = ldexp(part, arith.negate(exponent))
        total = arith.math_op("fma", scaled, scaled, total)
    root = arith.select(arith.is_infinite(largest), largest, arith.math_op("sqrt", total))
    return ldexp(reciprocal(root), arith.negate(exponent)) if inverse else ldexp(root, exponent)


def rsqrt_rn(x: Value) -> Value:
    """No float32's result is so near a tie that float64's roundings would move it across."""
    return arith.cast(reciprocal(arith.math_op("sqrt", arith.cast(x, dtypes.float64))), x.dtype)


def _half_turns(x: Value, quarters_ahead: int) -> Value:
    """sin(pi * (x + quarters_ahead / 2)). The angle is reduced exactly, before it meets pi."""
    half, two = arith.like(0.5, x), arith.like(2, x)
    turn = arith.sub(x, arith.mul(arith.math_op("roundeven", arith.mul(x, half)), two))
    quarters = arith.math_op("roundeven", arith.mul(turn, two))
    angle = arith.mul(arith.sub(turn, arith.mul(quarters, half)), arith.like(math.pi, x))
    quadrant = arith.cast(arith.add(quarters, arith.like(quarters_ahead, x)), dtypes.int32)
    is_odd, is_negative = (
        holds(arith.bit_and(quadrant, arith.like(bit, quadrant)), "ne", 0) for bit in (1, 2)
    )
    value = arith.select(is_odd, arith.math_op("cos", angle), arith.math_op("sin", angle))
    return negate_if(is_negative, value)


def sinpi(x: Value) -> Value:
    value = _half_turns(x, 0)
    return arith.select(holds(value, "eq", 0), arith.math_op("copysign", value, x), value)


def cospi(x: Value) -> Value:
    value = _half_turns(x, 1)
    return arith.select(holds(value, "eq", 0), arith.like(0, x), value)


def normcdf(x: Value) -> Value:
    """erfc(t) / 2 at t = -x / sqrt(2). Its tail magnifies the rounding of t, which is undone."""
    high = _ROOT_HALF
    if x.dtype is dtypes.float32:
        (high,) = struct.unpack("f", struct.pack("f", high))
    factor, rest = arith.like(-high, x), arith.like(high - _ROOT_HALF - _ROOT_HALF_REST, x)
    t = arith.mul(x, factor)
    lost = arith.math_op("fma", x, rest, arith.math_op("fma", x, factor, arith.negate(t)))
    value = arith.mul(arith.math_op("erfc", t), arith.like(0.5, x))
    change = arith.mul(arith.mul(t, lost), arith.like(-2, x))
    is_tail = arith.bit_and(holds(t, "gt", 0), holds(value, "gt", 0))
    return arith.select(is_tail, arith.math_op("fma", value, change, value), value)
