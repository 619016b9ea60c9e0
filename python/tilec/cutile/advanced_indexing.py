"""Loads and stores that pick positions on one axis of an array, and a range on each other one."""

from __future__ import annotations

from tilec.capture import arith, tiles
from tilec.capture.ir import Value
from tilec.cutile import access
from tilec.cutile.arrays import Array, as_array
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import PaddingMode, expect
from tilec.cutile.promotion import as_indices, operand, widen
from tilec.cutile.storage import everywhere
from tilec.cutile.values import Tile


class Slice:
    """`length` elements from `start`. Only the length must be a constant."""

    def __init__(self, start: object, length: object, /) -> None:
        self.start = start
        self.length = length


def _places(array: Array, indices: object) -> list[Value]:
    """The indices of each element, as one tile for each axis."""
    items = indices if isinstance(indices, tuple) else (indices,)
    given = tuple(item.start if isinstance(item, Slice) else item for item in items)
    starts = as_indices(given, as_array(array).ndim, "array")
    ranks = [len(tiles.shape_of(start)) for start in starts]
    if ranks != [int(not isinstance(item, Slice)) for item in items] or sum(ranks) != 1:
        raise TileTypeError(
            "`indices` takes one 1-D tile, and for each other axis a `ct.Slice` with a scalar start"
        )
    shape = tuple(
        tiles.constant_int(item.length, "a slice's length")
        if isinstance(item, Slice)
        else item.shape[0]
        for item in items
    )
    tiles.tile_type(array.storage.dtype, shape)

    def along(axis: int) -> Value:
        if ranks[axis]:
            column = [size if k == axis else 1 for k, size in enumerate(shape)]
            return tiles.broadcast(tiles.reshape(starts[axis], column), shape)
        place = arith.add(*tiles.broadcast_all(starts[axis], tiles.positions(shape, axis)))
        return tiles.broadcast(place, shape)

    return [along(axis) for axis in range(len(shape))]


@builtin
def load_advanced_indexing(
    array: Array,
    indices: object,
    /,
    *,
    padding_mode: PaddingMode = PaddingMode.UNDETERMINED,
    latency: int | None = None,
    allow_tma: bool | None = None,
) -> Tile:
    """The indices count elements."""
    places = _places(array, indices)
    access.check_hints(True, latency, allow_tma)
    fill = access.padding(expect(padding_mode, PaddingMode, "padding_mode"), array.storage.dtype)
    return Tile(array.storage.gather(places, everywhere(), fill))


@builtin
def store_advanced_indexing(
    array: Array,
    indices: object,
    tile: object,
    /,
    *,
    latency: int | None = None,
    allow_tma: bool | None = None,
) -> None:
    """The reverse of `load_advanced_indexing`. What lies outside the array is dropped."""
    places = _places(array, indices)
    access.check_hints(True, latency, allow_tma)
    value = widen(operand(tile), array.storage.dtype, "the stored tile")
    if (given := tiles.shape_of(value)) != (shape := tiles.shape_of(places[0])):
        raise TileTypeError(f"the indices name a tile of shape {shape}, not {given}")
    array.storage.scatter(places, value, everywhere())
