"""The dtypes that the dialect lacks. A byte holds each one's code, and only conversions read it."""

from __future__ import annotations

import math
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith, float_bits
from tilec.capture.ir import Value
from tilec.dtypes import DType

_NAN = 0xFF


class _Format(NamedTuple):
    fraction: int
    """With no bits here, it has no subnormals and no zero."""
    bias: int
    largest: float
    sign: int = 0
    """The sign's bit. A format that has none has a NaN instead."""


_FORMATS = {
    dtypes.float4_e2m1fn: _Format(1, 1, 6, sign=8),
    dtypes.float8_e5m3fnu: _Format(3, 15, 1.75 * 2**16),
    dtypes.float8_e8m0fnu: _Format(0, 127, 2.0**127),
}

_TO_WHOLE = {"nearest_even": "roundeven", "toward_zero": "trunc", "down": "floor", "up": "ceil"}


def represents(number: int | float, dtype: DType) -> bool:
    """Whether the format has the number's sign, or has NaN if it is that."""
    if _FORMATS[dtype].sign:
        return not math.isnan(number)
    return math.isnan(number) or math.copysign(1, number) > 0


def as_byte(value: Value) -> Value:
    return Value(value.type.with_dtype(dtypes.uint8), value.block, alias=value)


def from_byte(byte: Value, dtype: DType) -> Value:
    return Value(byte.type.with_dtype(dtype), byte.block, alias=byte)


def from_low_bits(byte: Value, dtype: DType) -> Value:
    """The element whose bits are the lowest of a uint8."""
    spare = 8 - dtype.bits
    held = arith.cast(byte, dtypes.WIDENED.get(dtype, dtypes.uint8))
    raised = arith.shift_left(held, arith.like(spare, held))
    return from_byte(arith.shift_right(raised, arith.like(spare, held)), dtype)


def decode(value: Value) -> Value:
    """The float32, or for an integer its byte. Either is exact."""
    if value.dtype in dtypes.WIDENED:
        return from_byte(value, dtypes.WIDENED[value.dtype])
    format, code = _FORMATS[value.dtype], arith.cast(as_byte(value), dtypes.int32)

    def move(mask: int, shift: int) -> Value:
        return arith.shift_left(
            arith.bit_and(code, arith.like(mask, code)), arith.like(shift, code)
        )

    # Put where a float32 has its own, the fields give the value but for the other bias.
    bits = move(format.sign - 1, 23 - format.fraction)
    if format.sign:
        bits = arith.bit_or(bits, move(format.sign, 32 - value.dtype.bits))
    result = arith.bitcast(bits, dtypes.float32)
    if format.fraction:
        result = arith.mul(result, arith.like(2.0 ** (127 - format.bias), result))
    else:
        result = arith.select(
            float_bits.holds(code, "eq", 0), arith.like(2.0**-format.bias, result), result
        )
    if format.sign:
        return result
    return arith.select(float_bits.holds(code, "eq", _NAN), arith.like(math.nan, result), result)


def _encode_integer(value: Value, dtype: DType) -> Value:
    """As with the wider integers, an integer wraps and a float saturates."""
    if value.dtype.is_float:
        least = -(1 << (dtype.bits - 1)) if dtypes.WIDENED[dtype].is_signed else 0
        value = arith.cast(value, dtypes.int32)
        value = arith.maximum(value, arith.like(least, value))
        value = arith.minimum(value, arith.like(least + (1 << dtype.bits) - 1, value))
    return from_low_bits(arith.cast(value, dtypes.uint8), dtype)


def encode(value: Value, dtype: DType, rounding: arith.Rounding = "nearest_even") -> Value:
    """Rounds once and saturates. With no sign it takes the magnitude, and with no NaN gives +6."""
    if dtype in dtypes.WIDENED:
        return _encode_integer(value, dtype)
    format = _FORMATS[dtype]
    is_wide = value.dtype.bits == 64 or (value.dtype.is_integer and value.dtype.bits == 32)
    x = arith.cast(value, dtypes.float64 if is_wide else dtypes.float32)
    size = arith.minimum(arith.absolute(x), arith.like(format.largest, x))
    least = 1 - format.bias if format.fraction else -format.bias
    if not format.fraction:
        size = arith.maximum(size, arith.like(2.0**least, x))
    _, power = float_bits.split(arith.maximum(size, arith.like(2.0**least, x)))

    # Counted in the spacing of its binade. A carry out of the fraction adds to the exponent.
    steps = float_bits.ldexp(size, arith.sub(arith.like(format.fraction, power), power))
    steps = arith.math_op("copysign", steps, x) if format.sign else steps
    steps = arith.cast(arith.absolute(arith.math_op(_TO_WHOLE[rounding], steps)), power.dtype)
    field = arith.add(power, arith.like(format.bias - 1, power))
    code = arith.add(arith.shift_left(field, arith.like(format.fraction, power)), steps)

    if format.sign:
        is_negative = arith.bit_and(float_bits.has_sign(x), arith.bit_not(arith.is_nan(x)))
        code = arith.select(is_negative, arith.bit_or(code, arith.like(format.sign, code)), code)
    else:
        code = arith.select(arith.is_nan(x), arith.like(_NAN, code), code)
    return from_byte(arith.cast(code, dtypes.uint8), dtype)
