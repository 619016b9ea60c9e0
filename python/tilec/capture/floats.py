"""Rounds Python numbers to the float types, once and to nearest even. 8 bits saturate."""

from __future__ import annotations

import math

from tilec import dtypes
from tilec.dtypes import DType

_FRACTION_BITS = {
    dtypes.float8_e4m3fn: 3,
    dtypes.float8_e5m2: 2,
    dtypes.float16: 10,
    dtypes.bfloat16: 7,
    dtypes.float32: 23,
    dtypes.float64: 52,
}


def _format(dtype: DType) -> tuple[int, int]:
    """The fraction's width and the exponent's bias."""
    fraction = _FRACTION_BITS[dtypes.float32 if dtype is dtypes.tfloat32 else dtype]
    return fraction, (1 << (dtype.bits - fraction - 2)) - 1


def is_float8(dtype: DType) -> bool:
    return dtype.is_float and dtype.bits == 8


def has_infinity(dtype: DType) -> bool:
    return dtype.is_float and dtype is not dtypes.float8_e4m3fn


def largest(dtype: DType) -> float:
    """The greatest finite value."""
    fraction, bias = _format(dtype)
    if not has_infinity(dtype):  # Its last exponent holds numbers, and one NaN.
        return math.ldexp(2 - 2.0 ** (1 - fraction), bias + 1)
    return math.ldexp(2 - 2.0**-fraction, bias)


def encode(value: int | float, dtype: DType) -> int:
    """The bits of the nearest `dtype`. Going through another float type would round twice."""
    fraction, bias = _format(dtype)
    infinity = (2 * bias + 1) << fraction
    if is_float8(dtype):
        if isinstance(value, float) and math.isnan(value):
            return 0x7F
        value = min(max(value, -largest(dtype)), largest(dtype))
    negative = math.copysign(1, value) < 0 if isinstance(value, float) else value < 0
    sign = negative << (dtype.bits - 1)
    if isinstance(value, float) and not math.isfinite(value):
        return sign | infinity | (math.isnan(value) << (fraction - 1))
    if value == 0:
        return sign

    numerator, denominator = abs(value).as_integer_ratio()  # The denominator is a power of two.
    exponent = max(numerator.bit_length() - denominator.bit_length(), 1 - bias)
    shift = fraction - exponent
    numerator <<= max(shift, 0)
    denominator <<= max(-shift, 0)
    significand, rest = divmod(numerator, denominator)
    significand += 2 * rest + (significand & 1) > denominator
    # The leading one, and a carry out of the fraction, add themselves to the exponent field.
    magnitude = ((exponent + bias - 1) << fraction) + significand
    return sign | (min(magnitude, infinity) if has_infinity(dtype) else magnitude)


def rounded(value: int | float, dtype: DType) -> float:
    """The number that `encode` gives the bits of."""
    fraction, bias = _format(dtype)
    sign, magnitude = divmod(encode(value, dtype), 1 << (dtype.bits - 1))
    field, significand = divmod(magnitude, 1 << fraction)
    if magnitude > encode(largest(dtype), dtype):
        return math.nan if significand else -math.inf if sign else math.inf
    size = math.ldexp(significand + (bool(field) << fraction), max(field, 1) - bias - fraction)
    return -size if sign else size
