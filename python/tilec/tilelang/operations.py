"""Operators, casts and selects on scalars."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from tilec import dtypes
from tilec.capture import arith, floats, literals
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang.dtypes import element_of, stored_as
from tilec.tilelang.scalars import (
    UNBOUNDED,
    Bounds,
    Operand,
    Operation,
    Scalar,
    bounds_of,
    common_type,
    convert,
    element_type,
    is_scalar,
    stay_exact,
)


def promote(
    *operands: Operand, exact: bool = True, counts: bool = False
) -> tuple[list[Value], DType]:
    """The operands in their common type, and its dtype. With `counts`, bools become int32."""
    element = reduce(common_type, map(element_type, operands))
    if counts and element is dtypes.bool_:
        element = dtypes.int32
    held_as = dtypes.index if exact and stay_exact(*operands) else element
    return [convert(operand, held_as) for operand in operands], element


def _product_bounds(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def _quotient_bounds(a: Bounds, b: Bounds) -> Bounds:
    if b[0] != b[1] or b[0] <= 0:
        return UNBOUNDED
    low, high = (x // b[0] if math.isfinite(x) else x for x in a)
    return low, high


def _arithmetic(
    name: str,
    emit: Callable[[Value, Value], Value],
    evaluate: Callable[[Any, Any], Any],
    symbol: str | None = None,
    bounds: Callable[[Bounds, Bounds], Bounds] | None = None,
    *,
    divides: bool = False,
) -> Operation:
    def run(a: Operand, b: Operand) -> Scalar:
        values, element = promote(a, b, counts=name not in ("min", "max"))
        if divides and element.is_float:
            raise KernelTypeError(f"`{symbol or name}` takes integers, not {element}")
        if divides and values[1].constant == 0:
            raise KernelTypeError("division by zero")
        result = Scalar(emit(*values), element)
        if bounds and result.is_exact:
            result.bounds = bounds(bounds_of(a), bounds_of(b))
        return result

    return Operation(name, run, evaluate, symbol)


def _trunc_div(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_arithmetic("add", arith.add, operator.add, "+", lambda a, b: (a[0] + b[0], a[1] + b[1]))
_arithmetic("sub", arith.sub, operator.sub, "-", lambda a, b: (a[0] - b[1], a[1] - b[0]))
_arithmetic("mul", arith.mul, operator.mul, "*", _product_bounds)
floordiv = _arithmetic(
    "floordiv", arith.floor_div, operator.floordiv, "//", _quotient_bounds, divides=True
)
floormod = _arithmetic(
    "mod",
    arith.floor_mod,
    operator.mod,
    "%",
    lambda _, b: (0, b[1] - 1) if b[0] > 0 else UNBOUNDED,
    divides=True,
)
ceildiv = _arithmetic("ceildiv", arith.ceil_div, lambda a, b: -(-a // b), divides=True)
truncdiv = _arithmetic("truncdiv", arith.trunc_div, _trunc_div, divides=True)
truncmod = _arithmetic(
    "truncmod", arith.trunc_mod, lambda a, b: a - _trunc_div(a, b) * b, divides=True
)
minimum = _arithmetic(
    "min", arith.minimum, min, None, lambda a, b: (min(a[0], b[0]), min(a[1], b[1]))
)
maximum = _arithmetic(
    "max", arith.maximum, max, None, lambda a, b: (max(a[0], b[0]), max(a[1], b[1]))
)


def _true_div(a: Operand, b: Operand) -> Scalar:
    values, element = promote(a, b)
    if not element.is_float:
        raise KernelTypeError("`/` of two integers is ambiguous; use `//`, or cast one to a float")
    return Scalar(arith.true_div(*values))


Operation("truediv", _true_div, symbol="/")


def _bitwise(name: str, emit: Callable[[Value, Value], Value], symbol: str) -> Operation:
    def run(a: Operand, b: Operand) -> Scalar:
        is_shift = name.endswith("shift")
        values, element = promote(a, b, exact=False, counts=is_shift)
        if is_shift and isinstance(b, int) and not 0 <= b < element.bits:
            raise KernelTypeError(f"{element} cannot be shifted by {b}")
        return Scalar(emit(*values))

    return Operation(name, run, getattr(operator, f"__{name}__"), symbol)


bitwise_and = _bitwise("and", arith.bit_and, "&")
bitwise_or = _bitwise("or", arith.bit_or, "|")
bitwise_xor = _bitwise("xor", arith.bit_xor, "^")
shift_left = _bitwise("lshift", arith.shift_left, "<<")
shift_right = _bitwise("rshift", arith.shift_right, ">>")


def _compare(predicate: str, a: Operand, b: Operand) -> Scalar:
    return Scalar(arith.compare(predicate, *promote(a, b)[0]))


for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    Operation(_name, partial(_compare, _name), getattr(operator, _name), _symbol)


def _negate(a: Operand) -> Scalar:
    (value,), element = promote(a, counts=True)
    low, high = bounds_of(a)
    return Scalar(arith.negate(value), element, (-high, -low))


def _absolute(a: Operand) -> Scalar:
    (value,), element = promote(a)
    return Scalar(arith.absolute(value), element)


def _identity(a: Operand) -> Scalar:
    return a if isinstance(a, Scalar) else Scalar(convert(a, element_type(a)))


Operation("neg", _negate, operator.neg)
Operation("pos", _identity, operator.pos)
absolute = Operation("abs", _absolute, abs)
bitwise_not = Operation(
    "invert",
    lambda a: Scalar(arith.bit_not(*promote(a, exact=False)[0])),
    lambda a: not a if isinstance(a, bool) else ~a,
)


def _select(condition: Operand, a: Operand, b: Operand) -> Scalar:
    values, element = promote(a, b)
    return Scalar(arith.select(convert(condition, dtypes.bool_), *values), element)


select = Operation("select", _select, lambda condition, a, b: a if condition else b)


_cast = Operation("cast", lambda a, element: Scalar(convert(a, element)), literals.to_integer)


def cast(
    value: object, dtype: object, round: str = "", sat: bool = True, rbits: object = None
) -> Any:
    """Converts as C does. `sat` concerns only floats of 8 bits or fewer."""
    if round not in ("", "rn") or rbits is not None:
        raise UnsupportedError(f"the rounding mode {round!r} is not supported")
    element = stored_as(dtype)
    if element is dtypes.int32 and isinstance(value, int):
        # It means the same as a Python int, which is more useful.
        return literals.to_integer(value, element)
    return _cast(value, element)


_reinterpret = Operation(
    "reinterpret", lambda a, element: Scalar(arith.bitcast(convert(a, element_type(a)), element))
)


def reinterpret(value: object, dtype: object) -> Any:
    if is_scalar(dtype):  # TileLang still takes its old order.
        value, dtype = dtype, value
    return _reinterpret(value, element_of(dtype))


def truth(value: object) -> Any:
    return _cast(value, dtypes.bool_)


def clamp(dst: object, min_val: object, max_val: object) -> Any:
    return minimum(maximum(dst, min_val), max_val)


def align_up(x: Any, y: Any) -> Any:
    return ceildiv(x, y) * y


def index_to_coordinates(index: Any, shape: Sequence[Any]) -> list[Any]:
    """Row-major. An index past the end wraps around."""
    return [index // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]


def infinity(dtype: object) -> Any:
    element = element_of(dtype)
    if not floats.has_infinity(element):
        raise KernelTypeError(f"{dtype} has no infinity")
    if floats.is_float8(element):
        return Scalar(arith.infinity(element), element)
    return cast(math.inf, dtype)


def max_value(dtype: object) -> Any:
    element = element_of(dtype)
    return cast(floats.largest(element) if element.is_float else element.max, element)


def min_value(dtype: object) -> Any:
    element = element_of(dtype)
    return cast(-floats.largest(element) if element.is_float else element.min, element)
