"""What each elementwise operation takes and emits. On weak numbers alone, it runs in Python."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from tilec import dtypes
from tilec.capture import arith, directed, tiles
from tilec.capture.builder import current
from tilec.capture.ir import EnumAttr, Value
from tilec.cutile.errors import TileTypeError, TileValueError
from tilec.cutile.options import DIRECTIONS, RoundingMode
from tilec.cutile.promotion import Number, Operand, common_dtype, convert, dtype_of, known, strong
from tilec.dtypes import DType

_BOOL, _INTEGER, _FLOAT = ("bool",), ("int", "uint"), ("float",)
_NUMBER = _INTEGER + _FLOAT
_ANY = _BOOL + _NUMBER

_SMALLEST_NORMAL_FLOAT32 = 2.0**-126


class _Operation(NamedTuple):
    fold: Callable[..., Any]
    emit: Callable[..., Value]
    kinds: tuple[str, ...]
    """What the operands may be, once promoted."""


def _extremum(choose: Callable[..., Number], propagate_nan: bool, a: Number, b: Number) -> Number:
    """As at run time, where NaN has its own rule and -0 is below +0."""
    if a != a or b != b:
        return math.nan if propagate_nan else b if a != a else a
    return choose(a, b, key=lambda number: (number, math.copysign(1, number)))


def _extrema(suffix: str, propagate_nan: bool) -> dict[str, _Operation]:
    return {
        name + suffix: _Operation(
            partial(_extremum, choose, propagate_nan),
            partial(emit, propagate_nan=propagate_nan),
            _NUMBER,
        )
        for name, choose, emit in (("minimum", min, arith.minimum), ("maximum", max, arith.maximum))
    }


def _math(name: str, fold: Callable[..., Any] | None = None) -> _Operation:
    return _Operation(fold or getattr(math, name), partial(arith.math_op, name), _FLOAT)


# These promote an integer to float32.
_FLOAT_FUNCTIONS = {
    name: _math(name)
    for name in ("exp", "log", "log2", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh")
} | {
    "exp2": _math("exp2", lambda x: 2.0**x),
    # It has no rounding modes. CUDA's one `rsqrtf` is the GPU's approximation.
    "rsqrt": _Operation(
        lambda x: 1 / math.sqrt(x), partial(arith.math_op, "rsqrt", approximate=True), _FLOAT
    ),
}

_OPERATIONS = {
    "add": _Operation(operator.add, arith.add, _NUMBER),
    "sub": _Operation(operator.sub, arith.sub, _NUMBER),
    "mul": _Operation(operator.mul, arith.mul, _NUMBER),
    "truediv": _Operation(operator.truediv, arith.true_div, _FLOAT),
    "floordiv": _Operation(operator.floordiv, arith.floor_div, _NUMBER),
    "mod": _Operation(operator.mod, arith.floor_mod, _NUMBER),
    "cdiv": _Operation(lambda a, b: -(-a // b), arith.ceil_div, _INTEGER),
    "pow": _math("powf", operator.pow),
    "atan2": _math("atan2"),
    "and": _Operation(operator.and_, arith.bit_and, _BOOL + _INTEGER),
    "or": _Operation(operator.or_, arith.bit_or, _BOOL + _INTEGER),
    "xor": _Operation(operator.xor, arith.bit_xor, _BOOL + _INTEGER),
    "lshift": _Operation(operator.lshift, arith.shift_left, _INTEGER),
    "rshift": _Operation(operator.rshift, arith.shift_right, _INTEGER),
    **_extrema("", propagate_nan=False),
    **_extrema(" with NaN", propagate_nan=True),
    **{
        name: _Operation(getattr(operator, name), partial(arith.compare, name), _ANY)
        for name in arith.COMPARISONS
    },
    "neg": _Operation(operator.neg, arith.negate, _NUMBER),
    "pos": _Operation(operator.pos, lambda value: value, _NUMBER),
    "abs": _Operation(abs, arith.absolute, _ANY),
    "invert": _Operation(
        lambda x: not x if isinstance(x, bool) else ~x, arith.bit_not, _BOOL + _INTEGER
    ),
    "isnan": _Operation(math.isnan, arith.is_nan, _FLOAT),
    "floor": _math("floor"),
    "ceil": _math("ceil"),
    **_FLOAT_FUNCTIONS,
}


def _times_reciprocal(a: Value, b: Value) -> Value:
    flags = EnumAttr("arith.fastmath", "arcp,afn")
    return current().value("arith.divf", (a, b), a.type, {"fastmath": flags})


# On float32. FULL is an approximation only for division, where it means "over the full range".
_APPROXIMATIONS: dict[tuple[str, RoundingMode], Callable[..., Value]] = {
    ("truediv", RoundingMode.APPROX): _times_reciprocal,
    ("truediv", RoundingMode.FULL): partial(arith.true_div, approximate=True),
    **{
        (name, RoundingMode.APPROX): partial(arith.math_op, name, approximate=True)
        for name in ("exp", "sqrt", "tanh")
    },
}

_DIRECTED: dict[str, Callable[..., Value]] = {
    "add": directed.add,
    "sub": directed.sub,
    "mul": directed.mul,
    "truediv": directed.div,
    "sqrt": directed.sqrt,
}

_SYMBOLS = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "invert": "~"}


def _compute_dtype(name: str, operands: tuple[Operand, ...]) -> DType:
    if len(operands) == 1:
        dtype = dtype_of(operands[0])
        if name in _FLOAT_FUNCTIONS and dtype.kind in _BOOL + _INTEGER:
            return dtypes.float32
        return dtypes.int32 if name in ("neg", "pos") and dtype is dtypes.bool_ else dtype
    a, b = operands
    both_strong = isinstance(a, Value) and isinstance(b, Value)
    if name in ("and", "or", "xor") and both_strong and dtype_of(a) is not dtype_of(b):
        raise TileTypeError(
            f"`{_SYMBOLS[name]}` needs operands of one dtype, not {dtype_of(a)} and {dtype_of(b)}"
        )
    return common_dtype(a, b, at_least_float=name == "truediv")


def _fold(name: str, *numbers: Operand) -> Number:
    try:
        result = _OPERATIONS[name].fold(*numbers)
    except (ArithmeticError, ValueError) as error:
        raise TileValueError(f"`{name}` failed on constants: {error}") from None
    if not isinstance(result, (int, float)):
        raise TileValueError(f"`{name}` of these constants is not a real number")
    return result


def flush(value: Value) -> Value:
    """Makes a subnormal float32 the zero of its sign."""
    if value.dtype is not dtypes.float32:
        raise TileTypeError(f"`flush_to_zero` is for float32, not {value.dtype}")
    is_tiny = arith.compare(
        "lt", arith.absolute(value), arith.like(_SMALLEST_NORMAL_FLOAT32, value)
    )
    return arith.select(is_tiny, arith.mul(value, arith.like(0, value)), value)


def _integer_power(base: Operand, exponent: Operand) -> Value | None:
    """A float to an integer's power. In the base's dtype, an odd exponent could round to even."""
    dtype = dtype_of(exponent)
    fits = dtype.is_integer and dtype.max <= dtypes.int32.max
    if not (fits and dtype_of(base).is_float):
        return None
    x, n = tiles.broadcast_all(strong(base), convert(exponent, dtypes.int32))
    return current().value("math.fpowi", (x, n), x.type)


def apply(
    name: str, *operands: Operand, flush_to_zero: bool = False, mode: object = None
) -> Operand:
    """Promotes and broadcasts the operands, and computes the operation."""
    if not any(isinstance(operand, Value) for operand in operands):
        return _fold(name, *operands)
    if name == "pow" and (power := _integer_power(*operands)) is not None:
        return power

    operation, dtype = _OPERATIONS[name], _compute_dtype(name, operands)
    if dtype.kind not in operation.kinds or dtype is dtypes.tfloat32:
        raise TileTypeError(
            f"`{_SYMBOLS.get(name, name.split()[0])}` does not take {dtype}; convert with `astype`"
        )
    values = tiles.broadcast_all(*(convert(operand, dtype) for operand in operands))
    numbers = [number for number in map(known, values) if number is not None]
    # Python would build the whole result of a long shift.
    if len(numbers) == len(values) and name not in ("lshift", "rshift"):
        return tiles.full(
            _fold(name, *numbers), dtypes.bool_ if name in arith.COMPARISONS else dtype
        )
    # That is the GPU's own instruction. A subnormal argument gives 1 as it is.
    if name == "exp2" and flush_to_zero and dtype is dtypes.float32:
        return flush(arith.fast_exp2(*values))
    emit = operation.emit
    if dtype is dtypes.float32 and isinstance(mode, RoundingMode):
        emit = _APPROXIMATIONS.get((name, mode), emit)
    if (
        dtype.is_float
        and isinstance(mode, RoundingMode)
        and mode in DIRECTIONS
        and name in _DIRECTED
    ):
        emit = directed.of_any_float(_DIRECTED[name], DIRECTIONS[mode])
    return flush(emit(*map(flush, values))) if flush_to_zero else emit(*values)


def where(condition: Operand, a: Operand, b: Operand) -> Value:
    dtype = common_dtype(a, b)
    converted = convert(condition, dtypes.bool_), convert(a, dtype), convert(b, dtype)
    return arith.select(*tiles.broadcast_all(*converted))
