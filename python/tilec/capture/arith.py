"""Elementwise operations on scalars and tiles, each with one meaning.

Operands have the same type, whose dtype gives the signedness; integers wrap. Promotion and
broadcasting are a language's business, and so is choosing among the divisions.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from tilec import dtypes
from tilec.capture import floats
from tilec.capture.builder import current
from tilec.capture.ir import Attribute, EnumAttr, Number, Op, Type, Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError

# MLIR's numbers for the signed, unsigned and float predicates. Only `ne` holds for NaN.
_PREDICATES = {
    "eq": (0, 0, 1),
    "ne": (1, 1, 13),
    "lt": (2, 6, 4),
    "le": (3, 7, 5),
    "gt": (4, 8, 2),
    "ge": (5, 9, 3),
}
COMPARISONS = frozenset(_PREDICATES)

Rounding = Literal["nearest_even", "down", "up", "toward_zero"]
_ROUNDING_MODES = {"down": 1, "up": 2, "toward_zero": 3}  # MLIR's numbers

# Lets a GPU use its fast instructions. docs/numerics.md gives their bounds.
_APPROXIMATE: dict[str, Attribute] = {"fastmath": EnumAttr("arith.fastmath", "afn")}

_DIVISIONS = frozenset(
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
)

_NEVER_ROUND = frozenset(
    [f"arith.{name}f" for name in ("minimum", "minnum", "maximum", "maxnum")]
    + ["math.absf", "math.copysign"]
)


def is_speculatable(op: Op) -> bool:
    """Whether the op is cheap and safe to run where the program would not have run it."""
    if op.name in _DIVISIONS:
        return (op.operands[1].constant or 0) > 0
    return op.name.startswith("arith.")


def like(number: int | float, value: Value) -> Value:
    """A constant of `value`'s type."""
    return current().constant(number, value.type)


def _compute(
    name: str, operands: Sequence[Value], properties: dict[str, Attribute] | None = None
) -> Value:
    """An op whose operands and result have one type. 8-bit floats compute in float32."""
    type = operands[0].type
    if not floats.is_float8(type.dtype) or name in _NEVER_ROUND:
        return current().value(name, operands, type, properties)
    wide = [cast(operand, dtypes.float32) for operand in operands]
    return cast(_compute(name, wide, properties), type.dtype)


def _by_kind(what: str, a: Value, b: Value, signed: str, unsigned: str, floating: str) -> Value:
    name = floating if a.dtype.is_float else signed if a.dtype.is_signed else unsigned
    if not name or a.type != b.type or a.dtype.kind == "code":
        raise KernelTypeError(f"{what} does not take {a.type} and {b.type}")
    return _compute(f"arith.{name}", (a, b))


def add(a: Value, b: Value) -> Value:
    return _by_kind("addition", a, b, "addi", "addi", "addf")


def sub(a: Value, b: Value) -> Value:
    return _by_kind("subtraction", a, b, "subi", "subi", "subf")


def mul(a: Value, b: Value) -> Value:
    return _by_kind("multiplication", a, b, "muli", "muli", "mulf")


def high_product(a: Value, b: Value) -> Value:
    """The upper half of the product of two unsigned integers of 32 or 64 bits."""
    if a.dtype.bits == 64:
        # Made of four products, a chain of these takes LLVM's vectorizer exponential time.
        return current().create("arith.mului_extended", (a, b), [a.type, a.type])[1]
    wide = mul(cast(a, dtypes.uint64), cast(b, dtypes.uint64))
    return cast(shift_right(wide, like(32, wide)), a.dtype)


def true_div(a: Value, b: Value, *, approximate: bool = False) -> Value:
    """Division of floats, which is IEEE's unless `approximate`."""
    if not a.dtype.is_float or a.type != b.type:
        raise KernelTypeError(f"true division does not take {a.type} and {b.type}")
    return _compute("arith.divf", (a, b), _APPROXIMATE if approximate else None)


def trunc_div(a: Value, b: Value) -> Value:
    """Integer division toward zero, as in C."""
    return _by_kind("truncating division", a, b, "divsi", "divui", "")


def trunc_mod(a: Value, b: Value) -> Value:
    """The remainder with the dividend's sign, as C's `%` and `fmod`."""
    return _by_kind("the remainder", a, b, "remsi", "remui", "remf")


def floor_div(a: Value, b: Value) -> Value:
    if a.dtype.is_float:
        return math_op("floor", true_div(a, b))
    return _by_kind("floor division", a, b, "floordivsi", "divui", "")


def floor_mod(a: Value, b: Value) -> Value:
    """The remainder with the divisor's sign, as Python's `%`."""
    if a.dtype.is_float:
        rest, zero = trunc_mod(a, b), like(0, a)
        differ = bit_xor(compare("lt", rest, zero), compare("lt", b, zero))
        rest = select(bit_and(differ, compare("ne", rest, zero)), add(rest, b), rest)
        return math_op("copysign", rest, b)
    # The compiler's index analysis knows this form.
    return sub(a, mul(floor_div(a, b), b)) if a.dtype.is_signed else trunc_mod(a, b)


def ceil_div(a: Value, b: Value) -> Value:
    """A true ceiling, for every pair of signs."""
    return _by_kind("ceiling division", a, b, "ceildivsi", "ceildivui", "")


def minimum(a: Value, b: Value, *, propagate_nan: bool = False) -> Value:
    """Where one operand is NaN, gives the other, unless `propagate_nan`."""
    return _by_kind("min", a, b, "minsi", "minui", "minimumf" if propagate_nan else "minnumf")


def maximum(a: Value, b: Value, *, propagate_nan: bool = False) -> Value:
    """Where one operand is NaN, gives the other, unless `propagate_nan`."""
    return _by_kind("max", a, b, "maxsi", "maxui", "maximumf" if propagate_nan else "maxnumf")


def bit_and(a: Value, b: Value) -> Value:
    return _by_kind("`&`", a, b, "andi", "andi", "")


def bit_or(a: Value, b: Value) -> Value:
    return _by_kind("`|`", a, b, "ori", "ori", "")


def bit_xor(a: Value, b: Value) -> Value:
    return _by_kind("`^`", a, b, "xori", "xori", "")


def shift_left(a: Value, b: Value) -> Value:
    return _by_kind("`<<`", a, b, "shli", "shli", "")


def shift_right(a: Value, b: Value) -> Value:
    """Arithmetic for signed types, logical for unsigned ones."""
    return _by_kind("`>>`", a, b, "shrsi", "shrui", "")


def bit_not(a: Value) -> Value:
    """Flips every bit, so it is also the logical negation of a bool."""
    if a.dtype.is_float:
        raise KernelTypeError(f"`~` does not take {a.type}")
    return bit_xor(a, like(-1, a))


def negate(a: Value) -> Value:
    if (known := known_infinity(a)) is not None:  # So that a padding of it can be checked.
        return like(-known, a)
    if a.dtype.is_float:
        return current().value("arith.negf", (a,), a.type)
    return sub(like(0, a), a)


def absolute(a: Value) -> Value:
    if a.dtype.is_float:
        return math_op("absf", a)
    return maximum(a, negate(a)) if a.dtype.is_signed else a


def compare(predicate: str, a: Value, b: Value) -> Value:
    """`predicate` is one of `COMPARISONS`."""
    if a.type != b.type or a.dtype.kind == "code":
        raise KernelTypeError(f"{a.type} cannot be compared with {b.type}")
    number = _PREDICATES[predicate][2 if a.dtype.is_float else 0 if a.dtype.is_signed else 1]
    name = "arith.cmpf" if a.dtype.is_float else "arith.cmpi"
    return current().value(name, (a, b), a.type.with_dtype(dtypes.bool_), {"predicate": number})


def select(condition: Value, a: Value, b: Value) -> Value:
    """The condition is one bool, or a tile of them in the operands' shape."""
    if a.type != b.type:
        raise KernelTypeError(f"cannot choose between {a.type} and {b.type}")
    if a.type == condition.type and b.constant == 0:
        return condition if a.constant == 1 else bit_and(condition, a)
    if a.type == condition.type and a.constant == 1:
        return bit_or(condition, b)
    return current().value("arith.select", (condition, a, b), a.type)


def is_nan(a: Value) -> Value:
    return compare("ne", a, a)


def _widen_float8(a: Value) -> Value:
    return cast(a, dtypes.float32) if floats.is_float8(a.dtype) else a


def infinity(dtype: DType) -> Value:
    """A constant cannot stand for it in 8 bits, where constants saturate."""
    if not floats.has_infinity(dtype):
        raise KernelTypeError(f"{dtype} has no infinity")
    if floats.is_float8(dtype):
        return bitcast(current().constant(0x7C, Type(dtypes.uint8)), dtype)
    return current().constant(math.inf, Type(dtype))


def known_infinity(a: Value | int | float) -> float | None:
    """The infinity that a literal or a constant is, or None."""
    if not isinstance(a, Value):
        return a if isinstance(a, float) and math.isinf(a) else None
    if a.constant is None or not a.dtype.is_float or floats.is_float8(a.dtype):
        return None
    # A constant keeps the number that it was made from, which may have overflowed.
    bits = floats.encode(a.constant, a.dtype)
    return next((x for x in (math.inf, -math.inf) if floats.encode(x, a.dtype) == bits), None)


def is_infinite(a: Value) -> Value:
    a = _widen_float8(a)
    return compare("eq", absolute(a), like(math.inf, a))


def is_finite(a: Value) -> Value:
    a = _widen_float8(a)
    return compare("lt", absolute(a), like(math.inf, a))


def math_op(name: str, *operands: Value, approximate: bool = False) -> Value:
    """The op `math.<name>`, whose operands and result have one type."""
    flags = _APPROXIMATE if approximate else None
    return _compute(f"math.{name}", operands, flags)


def fast_exp2(x: Value) -> Value:
    """An approximate `exp2`, which may take an argument of `a * b + c` rounded only once."""
    return _compute("math.exp2", (x,), {"fastmath": EnumAttr("arith.fastmath", "contract,afn")})


def cast(a: Value, dtype: DType) -> Value:
    """Converts as C does: to nearest even for floats, toward zero for integers, `!= 0` for bool.

    The source's signedness picks the extension. An 8-bit float saturates.
    """
    source = a.dtype
    if source is dtype:
        return a
    if "code" in (source.kind, dtype.kind):
        from tilec.capture import codes  # That module imports this one.

        return cast(codes.decode(a), dtype) if source.kind == "code" else codes.encode(a, dtype)
    if dtype is dtypes.tfloat32:  # Tensor cores would drop the spare bits, and not round.
        return bitcast(_round_tfloat32(cast(a, dtypes.float32)), dtype)
    if source is dtypes.tfloat32:
        return cast(_round_tfloat32(a), dtype)
    if dtype is dtypes.bool_:
        return compare("ne", a, like(0, a))
    if floats.is_float8(dtype):
        return current().value("arith.truncf", (_saturate(a, dtype),), a.type.with_dtype(dtype))
    if dtypes.index in (source, dtype):
        if source.is_float or dtype.is_float:
            return cast(cast(a, dtypes.int64), dtype)
        name = "index_cast" if source.is_signed else "index_castui"
    elif source.is_float != dtype.is_float:
        to_float = "sitofp" if source.is_signed else "uitofp"
        name = to_float if dtype.is_float else "fptosi" if dtype.is_signed else "fptoui"
    elif source.bits == dtype.bits:
        return cast(cast(a, dtypes.float32), dtype) if dtype.is_float else bitcast(a, dtype)
    elif source.bits > dtype.bits:
        name = "truncf" if dtype.is_float else "trunci"
    else:
        name = "extf" if dtype.is_float else "extsi" if source.is_signed else "extui"
    return current().value(f"arith.{name}", (a,), a.type.with_dtype(dtype))


def _saturate(a: Value, dtype: DType) -> Value:
    """A float32 or float64 that is NaN or within the finite range of `dtype`."""
    wide, limit = a if a.dtype is dtypes.float64 else cast(a, dtypes.float32), floats.largest(dtype)
    raised = maximum(wide, like(-limit, wide), propagate_nan=True)
    return minimum(raised, like(limit, wide), propagate_nan=True)


def _round_tfloat32(a: Value) -> Value:
    """The float32 that has no spare bits and is nearest, with ties to even."""
    bits, full = bitcast(a, dtypes.uint32), bitcast(a, dtypes.float32)
    is_odd = bit_and(shift_right(bits, like(13, bits)), like(1, bits))
    rounded = bit_and(add(bits, add(is_odd, like(0xFFF, bits))), like(0xFFFFE000, bits))
    return select(is_nan(full), full, bitcast(rounded, dtypes.float32))


def truncate_to_tfloat32(a: Value, *, add_half: bool) -> Value:
    """Rounds toward zero, or with `add_half` to the nearest, with ties away from zero."""
    is_wide = a.dtype is dtypes.float64
    full = narrow(a, dtypes.float32, "toward_zero") if is_wide else cast(a, dtypes.float32)
    bits = bitcast(full, dtypes.uint32)
    kept = bit_and(add(bits, like(0x1000 if add_half else 0, bits)), like(0xFFFFE000, bits))
    return bitcast(select(is_nan(full), full, bitcast(kept, dtypes.float32)), dtypes.tfloat32)


def narrow(a: Value, dtype: DType, rounding: Rounding) -> Value:
    """Converts to a narrower float type, and rounds once."""
    if rounding == "nearest_even":
        return cast(a, dtype)
    if floats.is_float8(dtype):
        a = _saturate(a, dtype)
    mode = Number(_ROUNDING_MODES[rounding], Type(dtypes.int32))
    return current().value("arith.truncf", (a,), a.type.with_dtype(dtype), {"roundingmode": mode})


def bitcast(a: Value, dtype: DType) -> Value:
    """The same bits as another dtype of the same width."""
    if a.dtype.bits != dtype.bits:
        raise KernelTypeError(
            f"{a.dtype} has {a.dtype.bits} bits, so it cannot be reinterpreted as {dtype}, "
            f"which has {dtype.bits}"
        )
    if a.dtype.mlir == dtype.mlir:
        return Value(a.type.with_dtype(dtype), a.block, alias=a)
    return current().value("arith.bitcast", (a,), a.type.with_dtype(dtype))
