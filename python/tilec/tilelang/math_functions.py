"""The math functions. A float keeps its dtype, and an integer becomes float32."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from tilec import dtypes
from tilec.capture import arith, builder
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang.fast_math import EXACT
from tilec.tilelang.missing import words
from tilec.tilelang.operations import promote
from tilec.tilelang.scalars import Operand, Operation, Scalar, convert, element_type

_MOST_MULTIPLICATIONS = 64

FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""By their names in `tilelang.language`."""


def _floats(*operands: Operand) -> list[Value]:
    if any(element_type(operand).is_float for operand in operands):
        return promote(*operands)[0]
    return [convert(operand, dtypes.float32) for operand in operands]


def _define(name: str, arity: int, emit: Callable[..., Value]) -> None:
    def run(*operands: Operand) -> Scalar:
        if len(operands) != arity:
            raise KernelTypeError(f"`T.{name}` takes {arity} arguments but got {len(operands)}")
        return Scalar(emit(*_floats(*operands)))

    FUNCTIONS[name] = Operation(name, run)


def _widened(emit: Callable[..., Value], least: DType = dtypes.float32) -> Callable[..., Value]:
    """For a function made of several ops, so that a narrow float is rounded only once."""

    def run(*values: Value) -> Value:
        dtype = values[0].dtype
        wide = least if dtype.bits < least.bits else dtype
        return arith.cast(emit(*(arith.cast(value, wide) for value in values)), dtype)

    return run


def _reciprocal(x: Value, *, approximate: bool = False) -> Value:
    return arith.true_div(arith.like(1, x), x, approximate=approximate)


def _exactly(op: str, *operands: Value) -> Value:
    """Even under fast math."""
    return builder.current().value(op, operands, operands[0].type, EXACT)


def _fast_exp10(x: Value) -> Value:
    if x.dtype is not dtypes.float32:
        return arith.math_op("powf", arith.like(10, x), x)
    return arith.math_op("exp2", arith.mul(x, arith.like(math.log2(10), x)), approximate=True)


def _sigmoid(x: Value) -> Value:
    return _reciprocal(arith.add(arith.like(1, x), arith.math_op("exp", arith.negate(x))))


def _hypot(x: Value, y: Value) -> Value:
    """Scales by the larger side, so that no square overflows."""
    x, y = arith.absolute(x), arith.absolute(y)
    large, small = arith.maximum(x, y), arith.minimum(x, y, propagate_nan=True)
    ratio = arith.select(
        arith.compare("eq", small, arith.like(0, x)), small, arith.true_div(small, large)
    )
    root = arith.math_op("sqrt", arith.math_op("fma", ratio, ratio, arith.like(1, x)))
    return arith.select(arith.is_infinite(large), large, arith.mul(large, root))


def _ldexp(x: Operand, exponent: Operand) -> Scalar:
    def scale(value: Value) -> Value:
        # 2^n itself may be out of range where x * 2^n is not, so it is applied in three parts.
        n = arith.cast(convert(exponent, dtypes.int32), dtypes.float64)
        n = arith.minimum(arith.maximum(n, arith.like(-3000, n)), arith.like(3000, n))
        third = arith.math_op("trunc", arith.true_div(n, arith.like(3, n)))
        for part in (arith.sub(n, arith.add(third, third)), third, third):
            value = arith.mul(value, arith.math_op("exp2", part))
        return value

    return Scalar(_widened(scale, dtypes.float64)(*_floats(x)))


for _name in words("""
    acos acosh asin asinh atan atanh cos cosh erf exp exp2 log log10 log1p log2 sin sinh sqrt
    tan tanh
    """):
    _define(_name, 1, partial(arith.math_op, _name))
_define("atan2", 2, partial(arith.math_op, "atan2"))
_define("copysign", 2, partial(arith.math_op, "copysign"))
_define("exp10", 1, lambda x: arith.math_op("powf", arith.like(10, x), x))
_define("fmod", 2, arith.trunc_mod)
_define("hypot", 2, _widened(_hypot))
_define("isfinite", 1, arith.is_finite)
_define("isinf", 1, arith.is_infinite)
_define("isnan", 1, arith.is_nan)
_define("sigmoid", 1, _widened(_sigmoid))
FUNCTIONS["ldexp"] = Operation("ldexp", _ldexp)

# These permit a GPU's approximation. `T.rsqrt` always does, as CUDA's `rsqrtf` is one.
for _name in words("__cos __exp __log __log10 __log2 __sin __tan rsqrt"):
    _define(_name, 1, partial(arith.math_op, _name.lstrip("_"), approximate=True))
_define("__exp10", 1, _fast_exp10)
_define("fast_rcp", 1, partial(_reciprocal, approximate=True))


def _define_ieee(name: str, arity: int, emit: Callable[..., Value]) -> None:
    _define(name, arity, emit)
    nearest_even = FUNCTIONS[name]

    def run(*operands: object, rounding_mode: object = "rn") -> Any:
        if len(operands) == arity + 1:
            operands, rounding_mode = operands[:-1], operands[-1]
        if rounding_mode != "rn":
            raise UnsupportedError(f"the rounding mode {rounding_mode!r} is not supported")
        return nearest_even(*operands)

    FUNCTIONS[name] = run


_define_ieee("ieee_add", 2, arith.add)
_define_ieee("ieee_sub", 2, arith.sub)
_define_ieee("ieee_mul", 2, arith.mul)
_define_ieee("ieee_fdiv", 2, partial(_exactly, "arith.divf"))
_define_ieee("ieee_fmaf", 3, partial(arith.math_op, "fma"))
_define_ieee("ieee_frcp", 1, lambda x: _exactly("arith.divf", arith.like(1, x), x))
_define_ieee("ieee_fsqrt", 1, partial(_exactly, "math.sqrt"))


def _rounding(name: str, op: str) -> Operation:
    def run(x: Operand) -> Scalar:
        (value,), element = promote(x)
        return Scalar(arith.math_op(op, value) if element.is_float else value, element)

    return Operation(name, run, int)  # Only integers are evaluated, and they are whole.


FUNCTIONS["ceil"] = _rounding("ceil", "ceil")
FUNCTIONS["floor"] = _rounding("floor", "floor")
FUNCTIONS["trunc"] = _rounding("trunc", "trunc")
FUNCTIONS["nearbyint"] = _rounding("nearbyint", "roundeven")
_ROUND: dict[str, Callable[..., Any]] = {
    "ties-to-even": FUNCTIONS["nearbyint"],
    "ties-away-from-zero": _rounding("round", "round"),
}


def _round(x: object, rounding_mode: str | None = None) -> Any:
    if (rounding_mode or "ties-to-even") not in _ROUND:
        raise KernelTypeError(f"the rounding mode must be {' or '.join(_ROUND)}")
    return _ROUND[rounding_mode or "ties-to-even"](x)


def _power(x: Operand, y: Operand) -> Scalar:
    if not isinstance(y, int) or not 0 <= y <= _MOST_MULTIPLICATIONS:
        if not element_type(x).is_float and not element_type(y).is_float:
            raise KernelTypeError(
                f"an integer's power must be a constant from 0 to {_MOST_MULTIPLICATIONS}"
            )
        return Scalar(arith.math_op("powf", *_floats(x, y)))
    (base,), element = promote(x, counts=True)
    product = base if y else arith.like(1, base)
    for _ in range(y - 1):
        product = arith.mul(product, base)
    return Scalar(product, element)


def _count_bits(op: str, x: Operand) -> Scalar:
    (value,), element = promote(x, exact=False, counts=True)
    if element.is_float:
        raise KernelTypeError(f"bits are counted in integers, not in {element}")
    count = arith.math_op(op, value)
    return Scalar(arith.cast(count, dtypes.int32) if op == "ctlz" else count)


def _first_set_bit(x: Operand) -> Scalar:
    """Counted from 1, so that 0 means none."""
    (value,), _ = promote(x, exact=False, counts=True)
    zeros = convert(_count_bits("cttz", x), dtypes.int32)
    place = arith.add(zeros, arith.like(1, zeros))
    return Scalar(arith.select(arith.cast(value, dtypes.bool_), place, arith.like(0, place)))


FUNCTIONS["__ffs"] = Operation("__ffs", _first_set_bit)
FUNCTIONS["round"] = _round
FUNCTIONS["pow"] = Operation("pow", _power, pow, "**")
FUNCTIONS["clz"] = Operation("clz", partial(_count_bits, "ctlz"))
FUNCTIONS["popcount"] = Operation("popcount", partial(_count_bits, "ctpop"))
