"""`ct.mma`, `ct.mma_scaled` and `ct.matmul`."""

from __future__ import annotations

from tilec import dtypes
from tilec.capture import arith, floats, products, tiles
from tilec.capture.ir import Value
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.promotion import common_dtype, operand, strong
from tilec.cutile.values import Tile, as_tile

_BYTES = (dtypes.int8, dtypes.uint8)

# By the dtypes of an operand and its scales, how many elements may share a scale.
_SCALED_GROUPS = {
    (dtypes.float8_e4m3fn, dtypes.float8_e8m0fnu): (32,),
    (dtypes.float8_e5m2, dtypes.float8_e8m0fnu): (32,),
    (dtypes.float4_e2m1fn, dtypes.float8_e8m0fnu): (16, 32),
    (dtypes.float4_e2m1fn, dtypes.float8_e4m3fn): (16,),
    (dtypes.float4_e2m1fn, dtypes.float8_e5m3fnu): (16, 32),
}


def _with_one_batch(a: Value, b: Value) -> list[Value]:
    shapes = tiles.shape_of(a), tiles.shape_of(b)
    if min(map(len, shapes)) < 2:
        raise TileTypeError(f"the shapes {shapes[0]} and {shapes[1]} cannot be multiplied")
    batch = tiles.common_shape(*(shape[:-2] for shape in shapes))
    return [tiles.broadcast(each, (*batch, *tiles.shape_of(each)[-2:])) for each in (a, b)]


def _dot(a: Value, b: Value, addend: Value, *, promote: bool = False) -> Value:
    if dtypes.uint8 not in (a.dtype, b.dtype) or not {a.dtype, b.dtype} <= {*_BYTES}:
        return products.dot(a, b, addend, promote=promote)
    if addend.dtype is not dtypes.int32:
        raise TileTypeError(
            f"products of uint8 add up in int32, but the accumulator is {addend.dtype}"
        )
    # The dialect's bytes are signed. A float64 holds any tile's sum of products exactly.
    exact = products.dot(*(arith.cast(each, dtypes.float64) for each in (a, b, addend)))
    return arith.cast(arith.cast(exact, dtypes.int64), dtypes.int32)


@builtin
def mma(x: object, y: object, /, acc: object, *, use_fast_acc: bool = False) -> Tile:
    """`x @ y + acc`, in the dtype of `acc`. The operands are not promoted."""
    a, b = _with_one_batch(strong(operand(x)), strong(operand(y)))
    is_float8 = floats.is_float8(a.dtype)
    if use_fast_acc and not is_float8:
        raise TileTypeError(f"`use_fast_acc` is for 8-bit floats, not {a.dtype}")
    return Tile(_dot(a, b, strong(operand(acc)), promote=is_float8 and not use_fast_acc))


def _scaled(values: Tile, scales: Tile) -> Tile:
    """Along the last axis. bfloat16 has the bits for any of these products, and float32's range."""
    sizes = _SCALED_GROUPS.get((values.value.dtype, scales.value.dtype))
    if sizes is None:
        raise TileTypeError(f"`ct.mma_scaled` cannot scale {values.dtype} by {scales.dtype}")
    result = products.apply_scales(values.value, scales.value, dtypes.bfloat16)
    if (size := values.shape[-1] // scales.shape[-1]) not in sizes:
        listed = " or ".join(map(str, sizes))
        raise TileTypeError(f"{scales.dtype} scales groups of {listed} {values.dtype}, not {size}")
    return Tile(result)


@builtin
def mma_scaled(x: object, x_scale: object, y: object, y_scale: object, /, acc: object) -> Tile:
    """As `mma`, with a scale for each group of elements along the depth."""
    a, a_scale, b, b_scale = given = [as_tile(each) for each in (x, x_scale, y, y_scale)]
    if any(each.ndim not in (2, 3) for each in given):
        raise TileTypeError("`ct.mma_scaled` takes tiles of 2 or 3 axes")
    if (a.dtype, a_scale.dtype) != (b.dtype, b_scale.dtype):
        raise TileTypeError(
            f"`ct.mma_scaled` needs operands and scales of one dtype each, not {a.dtype} by "
            f"{a_scale.dtype} and {b.dtype} by {b_scale.dtype}"
        )
    columns = _scaled(b.transpose(-1, -2), b_scale.transpose(-1, -2))
    return mma(_scaled(a, a_scale), columns.transpose(-1, -2), acc)


@builtin
def matmul(x: object, y: object, /) -> Tile:
    """As NumPy's, in the operands' common dtype. The sums are wider, and are rounded once."""
    a, b = strong(operand(x)), strong(operand(y))
    dtype = common_dtype(a, b)
    is_row, is_column = (len(tiles.shape_of(each)) == 1 for each in (a, b))
    a, b = _with_one_batch(
        arith.cast(tiles.expand_dims(a, 0) if is_row else a, dtype),
        arith.cast(tiles.expand_dims(b, 1) if is_column else b, dtype),
    )
    *batch, rows, columns = products.product_shape(tiles.shape_of(a), tiles.shape_of(b))
    wide = dtypes.int32 if dtype in _BYTES else products.sum_dtypes(dtype, dtype)[0]
    result = _dot(a, b, tiles.full(0, wide, (*batch, rows, columns)))
    shape = [*batch, *([] if is_row else [rows]), *([] if is_column else [columns])]
    return Tile(tiles.reshape(arith.cast(result, dtype), shape))
