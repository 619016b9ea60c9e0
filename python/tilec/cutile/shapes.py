"""The functions that make tiles, and that change their shape or dtype."""

from __future__ import annotations

from tilec import dtypes as core
from tilec.capture import arith, packing, rearrange, tiles
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.cutile import dtypes
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import RoundingMode
from tilec.cutile.promotion import convert, operand
from tilec.cutile.values import Tile, as_tile


def scalar(value: object, dtype: object, what: str) -> Value:
    """A number or a scalar, converted."""
    converted = convert(operand(value), dtypes.element(dtype))
    if shape := tiles.shape_of(converted):
        raise TileTypeError(f"{what} must be a scalar, not a tile of shape {shape}")
    return converted


@builtin
def full(shape: object, fill_value: object, dtype: object) -> Tile:
    fill = scalar(fill_value, dtype, "`fill_value`")
    return Tile(tiles.broadcast(fill, tiles.constant_shape(shape)))


@builtin
def zeros(shape: object, dtype: object) -> Tile:
    return full(shape, 0, dtype)


@builtin
def ones(shape: object, dtype: object) -> Tile:
    return full(shape, 1, dtype)


@builtin
def arange(size: object, /, *, dtype: object, start: object = 0, step: object = 1) -> Tile:
    """`size` values from `start`, `step` apart."""
    element = dtypes.element(dtype)
    if element.kind in ("bool", "code"):
        raise TileTypeError(f"`ct.arange` cannot count in {dtypes.wrap(element)}")
    counter = core.int64 if element.bits == 64 else core.int32
    result = arith.cast(tiles.iota(tiles.constant_int(size, "`size`"), counter), element)
    stride, first = scalar(step, dtype, "`step`"), scalar(start, dtype, "`start`")
    if stride.constant != 1:
        result = arith.mul(*tiles.broadcast_all(result, stride))
    if first.constant != 0:
        result = arith.add(*tiles.broadcast_all(result, first))
    return Tile(result)


@builtin
def astile(value: object, /, *, dtype: object) -> Tile:
    """A scalar, or the tile that nested tuples of scalars spell."""
    if not isinstance(value, tuple):
        return Tile(scalar(value, dtype, "an item of `ct.astile`"))
    parts = tuple(astile(item, dtype=dtype) for item in value)
    if len({part.shape for part in parts}) != 1:
        raise TileTypeError(
            "`ct.astile` needs tuples that are not empty, and of one length a level"
        )
    return cat(tuple(expand_dims(part, 0) for part in parts), 0)


@builtin
def cat(parts: object, /, axis: object) -> Tile:
    """The tiles end to end."""
    if not isinstance(parts, tuple) or not parts:
        raise TileTypeError(f"`ct.cat` takes a tuple of tiles, not {describe(parts)}")
    values = [as_tile(part).value for part in parts]
    if len(found := dict.fromkeys(str(value.dtype) for value in values)) > 1:
        raise TileTypeError(f"`ct.cat` needs tiles of one dtype, not {' and '.join(found)}")
    return Tile(rearrange.concatenate(values, tiles.constant_int(axis, "`axis`")))


@builtin
def extract(x: object, /, index: object, shape: object) -> Tile:
    """The part at `index`, which counts parts of that shape."""
    return as_tile(x).extract(index, shape)


@builtin
def insert(x: object, /, index: object, value: object) -> Tile:
    """A copy of the tile, with `value` in place of the part that `extract` would give."""
    return as_tile(x).insert(index, value)


@builtin
def reshape(x: object, /, shape: object) -> Tile:
    return as_tile(x).reshape(shape)


@builtin
def permute(x: object, /, axes: object) -> Tile:
    return as_tile(x).permute(axes)


@builtin
def transpose(x: object, /, axis0: int | None = None, axis1: int | None = None) -> Tile:
    return as_tile(x).transpose(axis0, axis1)


@builtin
def broadcast_to(x: object, /, shape: object) -> Tile:
    return Tile(tiles.broadcast(as_tile(x).value, tiles.constant_shape(shape)))


@builtin
def expand_dims(x: object, /, axis: object) -> Tile:
    return Tile(tiles.expand_dims(as_tile(x).value, tiles.constant_int(axis, "`axis`")))


@builtin
def astype(x: object, dtype: object, /, *, rounding_mode: RoundingMode | None = None) -> Tile:
    if rounding_mode in (None, RoundingMode.RN) and not isinstance(x, Tile):
        return Tile(convert(operand(x), dtypes.element(dtype)))
    return as_tile(x).astype(dtype, rounding_mode=rounding_mode)


@builtin
def bitcast(x: object, /, dtype: object) -> Tile:
    value, element = as_tile(x).value, dtypes.element(dtype)
    if core.bool_ in (value.dtype, element):
        raise TileTypeError("`ct.bitcast` does not take or give bool_; use `astype`")
    return Tile(arith.bitcast(value, element))


@builtin
def pack_to_bytes(x: object, /) -> Tile:
    """The bits of the elements, in row-major order, as a 1-D tile of uint8."""
    value = as_tile(x).value
    if value.dtype is core.bool_:
        raise TileTypeError("`ct.pack_to_bytes` does not take bool_; use `astype`")
    return Tile(packing.to_bytes(tiles.reshape(value, (-1,))))


@builtin
def unpack_from_bytes(x: object, /, dtype: object) -> Tile:
    """The reverse of `pack_to_bytes`, as a 1-D tile."""
    value, element = as_tile(x).value, dtypes.element(dtype)
    if value.dtype is not core.uint8 or len(tiles.shape_of(value)) != 1:
        raise TileTypeError(f"`ct.unpack_from_bytes` takes a 1-D tile of uint8, not {value.type}")
    if element is core.bool_:
        raise TileTypeError("`ct.unpack_from_bytes` does not give bool_; use `astype`")
    return Tile(packing.from_bytes(value, element))
