"""Matrix products, of tiles or of a block's buffers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.builder import current
from tilec.capture.floats import is_float8
from tilec.capture.ir import UNIT, Attribute, DenseArray, Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError

_SUMS = {
    dtypes.float16: (dtypes.float32, dtypes.float16),
    dtypes.bfloat16: (dtypes.float32,),
    dtypes.float32: (dtypes.float32,),
    dtypes.tfloat32: (dtypes.float32,),
    dtypes.float64: (dtypes.float64,),
    dtypes.int8: (dtypes.int32,),
}


class Matrix(NamedTuple):
    """A rectangle in the last two axes of a buffer."""

    buffer: Value
    origin: Sequence[Value]
    is_transposed: bool


def sum_dtypes(a: DType, b: DType) -> Sequence[DType]:
    """What products of these dtypes can be added up in, from the widest."""
    if is_float8(a) and is_float8(b):
        return _SUMS[dtypes.float16]
    if a is not b:
        raise KernelTypeError(f"a matrix product needs operands of one dtype, not {a} and {b}")
    if a not in _SUMS:
        raise KernelTypeError(f"a matrix product takes floats or int8, not {a}")
    return _SUMS[a]


def product_shape(a: Sequence[int], b: Sequence[int]) -> tiles.Shape:
    """Any axes before the last two are a batch, on which both must agree."""
    if min(len(a), len(b)) < 2 or a[:-2] != b[:-2] or a[-1] != b[-2]:
        raise KernelTypeError(f"the shapes {tuple(a)} and {tuple(b)} cannot be multiplied")
    return (*a[:-1], b[-1])


def dot(a: Value, b: Value, addend: Value, *, tf32: bool = False, promote: bool = False) -> Value:
    """`a @ b + addend`.

    With `promote`, the product is finished before it is added. Matrix units keep few bits of a sum
    of 8-bit floats, and this keeps that error from growing over a loop.
    """
    shape = product_shape(tiles.shape_of(a), tiles.shape_of(b))
    if tiles.shape_of(addend) != shape:
        raise KernelTypeError(
            f"the accumulator must have the shape {shape}, not {tiles.shape_of(addend)}"
        )
    properties = _check_dtypes(a, b, addend, tf32)
    if promote:
        return arith.add(addend, dot(a, b, arith.like(0, addend), tf32=tf32))
    batch = [math.prod(shape[:-2])] if shape[:-2] else []
    operands = [tiles.reshape(v, [*batch, *tiles.shape_of(v)[-2:]]) for v in (a, b, addend)]
    result = current().value("tile.dot", operands, operands[2].type, properties)
    return tiles.reshape(result, shape)


def apply_scales(values: Value, scales: Value, dtype: DType) -> Value:
    """An operand of a block-scaled product, whose last axis has a scale for each equal group."""
    shape, groups = tiles.shape_of(values), tiles.shape_of(scales)
    if not groups or groups[:-1] != shape[:-1] or shape[-1] % groups[-1]:
        raise KernelTypeError(f"{scales.type} cannot scale groups of {shape} along K")
    grouped = tiles.reshape(arith.cast(values, dtypes.float32), (*groups, -1))
    factors = tiles.expand_dims(arith.cast(scales, dtypes.float32), -1)
    scaled = arith.mul(*tiles.broadcast_all(grouped, factors))
    return arith.cast(tiles.reshape(scaled, shape), dtype)


def gemm(a: Matrix, b: Matrix, accumulator: Value, depth: int, *, tf32: bool = False) -> None:
    """Adds `a @ b` to a whole buffer of two axes, which is neither of theirs."""
    segments = (1, len(a.origin), 1, len(b.origin), 1)
    properties: dict[str, Attribute] = {
        **_check_dtypes(a.buffer, b.buffer, accumulator, tf32),
        **({"transpose_a": UNIT} if a.is_transposed else {}),
        **({"transpose_b": UNIT} if b.is_transposed else {}),
        "depth": depth,
        "operandSegmentSizes": DenseArray(dtypes.int32, segments),
    }
    operands = (a.buffer, *a.origin, b.buffer, *b.origin, accumulator)
    current().create("tile.gemm", operands, properties=properties)


def _check_dtypes(a: Value, b: Value, total: Value, tf32: bool) -> dict[str, Attribute]:
    """Gives the property that allows TF32, where that applies."""
    if total.dtype not in (allowed := sum_dtypes(a.dtype, b.dtype)):
        raise KernelTypeError(
            f"products of {a.dtype} add up in {' or '.join(map(str, allowed))}, "
            f"but the accumulator is {total.dtype}"
        )
    is_tf32 = a.dtype is dtypes.tfloat32 or (tf32 and a.dtype is dtypes.float32)
    return {"tf32": UNIT} if is_tf32 else {}
