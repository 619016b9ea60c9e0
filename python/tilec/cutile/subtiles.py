"""`extract` and `insert`, which cut a tile into equal parts and name one by its place."""

from __future__ import annotations

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.ir import Value
from tilec.cutile.errors import TileTypeError
from tilec.cutile.promotion import as_indices


def extract(tile: Value, index: object, shape: tiles.Shape) -> Value:
    """A run-time index that is outside gives zeros."""
    sizes, places = _locate(tile, index, shape)
    if not sizes:
        return tile
    indices = []
    for axis, (size, place) in enumerate(zip(sizes, places, strict=True)):
        start = arith.mul(place, arith.like(size, place))
        indices.append(arith.add(*tiles.broadcast_all(start, tiles.positions(sizes, axis))))
    return tiles.reshape(tiles.take(tile, indices), shape)


def insert(tile: Value, index: object, part: Value) -> Value:
    """A run-time index that is outside changes nothing."""
    if part.dtype is not tile.dtype:
        raise TileTypeError(f"a tile of {part.dtype} cannot be inserted into one of {tile.dtype}")
    sizes, places = _locate(tile, index, tiles.shape_of(part))
    is_replaced, within = tiles.full(True, dtypes.bool_), []
    for axis, (size, place) in enumerate(zip(sizes, places, strict=True)):
        here = tiles.positions(tiles.shape_of(tile), axis)
        step = arith.like(size, here)
        matches = arith.compare("eq", *tiles.broadcast_all(arith.floor_div(here, step), place))
        is_replaced = arith.bit_and(*tiles.broadcast_all(is_replaced, matches))
        within.append(arith.floor_mod(here, step))
    repeated = tiles.take(part, within) if tiles.shape_of(part) else part
    return arith.select(*tiles.broadcast_all(is_replaced, repeated, tile))


def _locate(tile: Value, index: object, shape: tiles.Shape) -> tuple[tiles.Shape, list[Value]]:
    """The part's size and place on each axis. An empty shape is one element."""
    whole = tiles.shape_of(tile)
    sizes = shape or (1,) * len(whole)
    tiles.tile_type(tile.dtype, sizes)
    if len(sizes) != len(whole) or any(n % size for n, size in zip(whole, sizes, strict=True)):
        raise TileTypeError(f"a tile of shape {whole} does not divide into parts of shape {shape}")
    places = as_indices(index, len(whole), "tile")
    for axis, place in enumerate(places):
        count = whole[axis] // sizes[axis]
        if tiles.shape_of(place):
            raise TileTypeError("`index` takes scalars, not tiles")
        if place.constant is not None and not 0 <= place.constant < count:
            raise TileTypeError(
                f"index {place.constant} is out of range for the {count} parts on axis {axis}"
            )
    return sizes, places
