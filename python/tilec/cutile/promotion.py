"""Which dtype an operation computes in, and which conversions happen unasked.

A Python number is a *weak* operand: it takes the dtype of the other one, unless it is of a higher
kind. The kinds are bool, integer and float, in that order.
"""

from __future__ import annotations

from typing import Any

from tilec import dtypes
from tilec.capture import arith, codes, literals, tiles
from tilec.capture.ir import Value
from tilec.capture.literals import KINDS
from tilec.capture.values import describe
from tilec.cutile.errors import TileTypeError, TileValueError
from tilec.dtypes import DType

Number = int | float
Operand = Value | int | float


def operand(value: Any) -> Operand:
    """A tile's SSA value, or a number."""
    if isinstance(value, tiles.TileValue):
        return value.value
    if isinstance(value, (int, float)):
        return value
    raise TileTypeError(f"expected a tile or a scalar, but got {describe(value)}")


def known(value: Operand) -> int | None:
    """The number in a typed scalar that is a constant integer or bool."""
    if (
        not isinstance(value, Value)
        or KINDS[value.dtype.kind] > KINDS["int"]
        or tiles.shape_of(value)
    ):
        return None
    if value.constant is None:
        return None
    return bool(value.constant) if value.dtype is dtypes.bool_ else int(value.constant)


def dtype_of(value: Operand) -> DType:
    """For a number, the dtype that it has where nothing else decides."""
    if isinstance(value, Value):
        return value.dtype
    return literals.dtype_of(value, error=TileValueError)


def convert(value: Operand, dtype: DType) -> Value:
    """An explicit conversion. A number is rounded once, straight to the dtype."""
    if isinstance(value, Value):
        number = known(value)
        return arith.cast(value, dtype) if number is None else convert(number, dtype)
    if dtype.kind != "code":
        return tiles.full(value, dtype)
    if not codes.represents(value, dtype):
        raise TileValueError(f"{dtype} cannot represent {value}")
    return codes.encode(tiles.full(value, dtypes.float64), dtype)


def strong(value: Operand) -> Value:
    return convert(value, dtype_of(value))


def as_indices(indices: object, rank: int, holder: str) -> list[Value]:
    """An `index` scalar or tile for each axis. With one axis, the tuple may be left out."""
    items = [operand(item) for item in (indices if isinstance(indices, tuple) else (indices,))]
    if len(items) != rank:
        raise TileTypeError(
            f"a {rank}-D {holder} needs an index for each axis, but got {len(items)}"
        )
    for item in items:
        if not dtype_of(item).is_integer:
            raise TileTypeError(f"an index must be an integer, not {dtype_of(item)}")
    return [convert(item, dtypes.index) for item in items]


def _promote(a: DType, b: DType) -> DType | None:
    if KINDS[a.kind] != KINDS[b.kind]:
        return max(a, b, key=lambda dtype: KINDS[dtype.kind])
    if a.kind != b.kind or (a is not b and a.bits == b.bits):
        return None
    return max(a, b, key=lambda dtype: dtype.bits)


def _check_range(number: Number, dtype: DType) -> None:
    if dtype.is_integer and not dtype.min <= number <= dtype.max:
        raise TileValueError(f"the constant {number} is out of the range of {dtype}")


def common_dtype(a: Operand, b: Operand, *, at_least_float: bool = False) -> DType:
    if isinstance(b, Value) and not isinstance(a, Value):
        a, b = b, a
    first, second = dtype_of(a), dtype_of(b)
    if isinstance(a, Value) and not isinstance(b, Value):
        dtype: DType | None = second if KINDS[second.kind] > KINDS[first.kind] else first
        if first.is_integer and second.is_integer and not at_least_float:
            _check_range(b, first)
    else:
        dtype = _promote(first, second)
    if dtype is None:
        raise TileTypeError(f"{first} and {second} have no common dtype; convert one with `astype`")
    return dtypes.float32 if at_least_float and KINDS[dtype.kind] < KINDS["float"] else dtype


def widen(value: Operand, dtype: DType, what: str, holder: str = "array") -> Value:
    """The conversion to the dtype of what will hold the value, where promotion would make it."""
    source = dtype_of(value)
    if isinstance(value, Value):
        fits = _promote(source, dtype) is dtype
    elif dtype is dtypes.bool_:
        fits = not source.is_float and value in (0, 1)
    else:
        fits = KINDS[source.kind] <= KINDS[dtype.kind]
        if fits:
            _check_range(value, dtype)
    if not fits:
        raise TileTypeError(
            f"{what} is {source}, which does not convert implicitly to the {holder}'s {dtype}; "
            "use `astype`"
        )
    return convert(value, dtype)
