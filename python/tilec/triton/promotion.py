"""The types of literals and of mixed operands, and the conversions between types.

An operand is an SSA value or a Python number. A number is *weak* where it takes the other
operand's type unless it is of a higher kind, and *strong* where it counts as int32 or float32.
"""

from __future__ import annotations

import math

from tilec import dtypes
from tilec.capture import arith, floats, literals, memory, missing, tiles
from tilec.capture.ir import Pointer, Value
from tilec.capture.literals import KINDS
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError

Operand = Value | int | float

_LITERAL_INTEGERS = (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64)
_FLOAT32_RANGE = (2.0**-126, floats.largest(dtypes.float32))


def operand(value: object) -> Operand:
    if isinstance(value, tiles.TileValue):
        return value.value
    if isinstance(value, (Value, int, float)):
        return value
    missing.reject(value)
    raise KernelTypeError(f"expected a tensor or a number, but got {describe(value)}")


def type_of(value: Operand) -> DType:
    """A value's element type, or the type of a strong literal."""
    if isinstance(value, Value):
        return value.dtype
    if isinstance(value, float) and value and math.isfinite(value):
        low, high = _FLOAT32_RANGE
        return dtypes.float32 if low <= abs(value) <= high else dtypes.float64
    return literals.dtype_of(value, _LITERAL_INTEGERS)


def is_pointer(value: Operand) -> bool:
    return isinstance(value, Value) and isinstance(value.dtype, Pointer)


def to_value(value: object) -> Value:
    """A tensor's SSA value, or a number as a strong constant."""
    found = operand(value)
    return found if isinstance(found, Value) else tiles.full(found, type_of(found))


def convert(value: Operand, dtype: DType) -> Value:
    """Casts a value or a strong literal. A float literal that becomes float64 keeps every bit."""
    if not isinstance(value, Value):
        is_float = isinstance(value, float)
        if is_float and dtype.is_integer:
            literals.to_integer(value, dtype)  # Refuses what no integer can stand for.
        is_exact = dtype is dtypes.float64 if is_float else dtype.is_integer
        if is_exact and type_of(value):
            return tiles.full(value, dtype)
        value = to_value(value)
    if is_pointer(value) and dtype is dtypes.bool_:
        value = memory.cast_pointer(value, dtypes.uint64)
    elif isinstance(dtype, Pointer) and value.dtype.is_integer:
        value = arith.cast(value, dtypes.uint64)
    if is_pointer(value) or isinstance(dtype, Pointer):
        return value if value.dtype is dtype else memory.cast_pointer(value, dtype)
    return arith.cast(value, dtype)


def common_type(a: DType, b: DType, *, divides: bool = False) -> DType:
    """The type in which two strong operands meet. `divides` is for `/`, `//` and `%`."""
    pair = (a, b)
    if isinstance(a, Pointer) or isinstance(b, Pointer):
        raise KernelTypeError(f"this operation does not take {a} and {b}")
    if dtypes.float64 in pair:
        return dtypes.float64
    if a.is_float or b.is_float:
        if divides or dtypes.float32 in pair:
            return dtypes.float32
        is_mixed_float8 = a is not b and all(map(floats.is_float8, pair))
        return (
            dtypes.float16
            if dtypes.float16 in pair or is_mixed_float8
            else a
            if a is b
            else dtypes.float32
        )
    if divides and a.is_signed != b.is_signed:
        raise KernelTypeError(
            f"`/`, `//` and `%` do not take {a} and {b}, which differ in signedness; cast one"
        )
    return max(pair, key=lambda dtype: (dtype.bits, not dtype.is_signed))


def promote(a: Operand, b: Operand, *, divides: bool = False) -> list[Value]:
    """Two operands in one type and shape. Literals are weak."""
    left, right = type_of(a), type_of(b)
    if not is_pointer(a) and not is_pointer(b) and isinstance(a, Value) != isinstance(b, Value):
        literal, tensor = (right, left) if isinstance(a, Value) else (left, right)
        if KINDS[literal.kind] <= KINDS[tensor.kind]:
            left = right = tensor
    dtype = common_type(left, right, divides=divides)
    return tiles.broadcast_all(_weak(a, dtype), _weak(b, dtype))


def _weak(value: Operand, dtype: DType) -> Value:
    if isinstance(value, Value):
        return arith.cast(value, dtype)
    if not dtype.is_float and not dtype.min <= value <= dtype.max:
        raise KernelTypeError(f"{value} is out of range for {dtype}; cast one of the operands")
    return tiles.full(value, dtype)


def promote_strongly(*operands: Operand) -> list[Value]:
    """Any number of operands in one type and shape. Literals are strong."""
    dtype = type_of(operands[0])
    for other in operands:
        dtype = common_type(dtype, type_of(other))
    return tiles.broadcast_all(*(convert(value, dtype) for value in operands))
