"""Python's numbers in a kernel: the dtypes that they have, and how they become integers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

from tilec import dtypes, observers
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, TileError

KINDS = {"bool": 0, "int": 1, "uint": 1, "float": 2, "code": 2}
"""A weak literal takes the dtype of the other operand, unless its own kind is higher here."""


def dtype_of(
    number: int | float,
    integers: Sequence[DType] = (dtypes.int32, dtypes.int64, dtypes.uint64),
    error: type[TileError] = KernelTypeError,
) -> DType:
    """bool, float32, or the first of `integers` that holds the number."""
    if isinstance(number, (bool, float)):
        return dtypes.bool_ if isinstance(number, bool) else dtypes.float32
    for dtype in integers:
        if dtype.min <= number <= dtype.max:
            return dtype
    raise error(f"the integer {number} does not fit in 64 bits")


def to_integer(number: int | float, dtype: DType) -> int:
    """What a run-time cast to an integer type or bool gives: integers wrap, and floats saturate."""
    if dtype is dtypes.bool_:
        return bool(number)
    if isinstance(number, int):
        return (number - dtype.min) % (1 << dtype.bits) + dtype.min
    if observers.is_symbolic(number) and dtype.min <= number <= dtype.max:
        return cast(int, number)
    if not math.isfinite(number):
        raise KernelTypeError(f"{number} cannot be converted to {dtype}")
    return min(max(int(number), dtype.min), dtype.max)
