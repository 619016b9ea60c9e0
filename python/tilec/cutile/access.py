"""A block's place in the grid, and its loads and stores.

Every access is bounds-checked, whatever `check_bounds` says: the compiler drops the checks that
it can prove.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import arith, memory, tiles
from tilec.capture.ir import Value
from tilec.cutile import ordering
from tilec.cutile.arrays import Array, as_array
from tilec.cutile.context import builtin, tracing
from tilec.cutile.errors import TileTypeError, TileValueError
from tilec.cutile.options import MemoryOrder, MemoryScope, PaddingMode, expect
from tilec.cutile.promotion import as_indices, convert, operand, widen
from tilec.cutile.values import Tile, as_tile

_FLOAT_PADDINGS = {
    PaddingMode.NEG_ZERO: -0.0,
    PaddingMode.NAN: math.nan,
    PaddingMode.POS_INF: math.inf,
    PaddingMode.NEG_INF: -math.inf,
}


def bid(axis: int) -> Tile:
    return Tile(tracing("ct.bid").kernel.block_index(axis))


def num_blocks(axis: int) -> Tile:
    return Tile(tracing("ct.num_blocks").kernel.block_count(axis))


@builtin
def grid_dependency_control_wait() -> None:
    """Has nothing to wait for, since a kernel starts only once the one before it has ended."""


@builtin
def grid_dependency_control_launch_dependents() -> None:
    """Only permits the next kernel an early start, which tilec never gives it."""


@builtin
def num_tiles(array: Array, /, axis: int, shape: object, order: object = "C") -> Tile:
    """How many tiles of `shape` cover an axis, which is counted after `order`."""
    axes, sizes = _axes(as_array(array), order), tile_sizes(array, shape)
    axis = tiles.normalize_axis(tiles.constant_int(axis, "`axis`"), array.ndim)
    return Tile(array.storage.count(axes[axis], sizes[axis] if sizes else 1))


@builtin
def load(
    array: Array,
    /,
    index: object,
    shape: object,
    *,
    order: object = "C",
    padding_mode: PaddingMode = PaddingMode.UNDETERMINED,
    check_bounds: bool = True,
    latency: int | None = None,
    allow_tma: bool | None = None,
    memory_order: MemoryOrder = MemoryOrder.WEAK,
    memory_scope: MemoryScope = MemoryScope.NONE,
) -> Tile:
    """The tile at `index`, which counts tiles. Axis `k` of it is axis `order[k]` of the array."""
    axes, sizes = _axes(as_array(array), order), tile_sizes(array, shape)
    check_hints(check_bounds, latency, allow_tma)
    atomic = ordering.of_access("load", MemoryOrder.ACQUIRE, memory_order, memory_scope)
    fill = padding(expect(padding_mode, PaddingMode, "padding_mode"), array.storage.dtype)
    origin = origin_of(array, index, sizes, axes)
    if atomic:
        places = elements(origin, sizes, axes)
        found = array.storage.update("load", places, atomic)
        return Tile(where_inside(array, places, found, fill) if sizes else found)
    return read(array, origin, sizes, axes, fill)


@builtin
def store(
    array: Array,
    /,
    index: object,
    tile: object,
    *,
    order: object = "C",
    check_bounds: bool = True,
    latency: int | None = None,
    allow_tma: bool | None = None,
    memory_order: MemoryOrder = MemoryOrder.WEAK,
    memory_scope: MemoryScope = MemoryScope.NONE,
) -> None:
    """The reverse of `load`. What lies outside the array is dropped."""
    axes = _axes(as_array(array), order)
    check_hints(check_bounds, latency, allow_tma)
    atomic = ordering.of_access("store", MemoryOrder.RELEASE, memory_order, memory_scope)
    value = widen(operand(tile), array.storage.dtype, "the stored tile")
    sizes = tile_sizes(array, tiles.shape_of(value))
    origin = origin_of(array, index, sizes, axes)
    if atomic:
        array.storage.update("exchange", elements(origin, sizes, axes), atomic, value=value)
    else:
        write(array, origin, value, axes)


@builtin
def gather(
    array: Array,
    indices: object,
    /,
    *,
    mask: object = None,
    padding_value: object = 0,
    check_bounds: bool = True,
    latency: int | None = None,
) -> Tile:
    """The elements at `indices`, one tile for each axis. Negative ones are outside the array."""
    places = as_indices(indices, as_array(array).ndim, "array")
    check_hints(check_bounds, latency)
    fill = padding_of(padding_value, array.storage.dtype)
    return Tile(array.storage.gather(places, as_mask(mask), fill))


@builtin
def scatter(
    array: Array,
    indices: object,
    value: object,
    /,
    *,
    mask: object = None,
    check_bounds: bool = True,
    latency: int | None = None,
) -> None:
    """The reverse of `gather`. What is masked, or lies outside the array, is dropped."""
    places = as_indices(indices, as_array(array).ndim, "array")
    check_hints(check_bounds, latency)
    stored = widen(operand(value), array.storage.dtype, "the scattered value")
    array.storage.scatter(places, stored, as_mask(mask))


def read(
    array: Array, origin: list[Value], sizes: tiles.Shape, axes: tiles.Shape, fill: Value
) -> Tile:
    if not sizes:
        return Tile(array.storage.read(origin, (), fill))
    extents = [sizes[k] for k in _inverse(axes)]
    return Tile(tiles.permute(array.storage.read(origin, extents, fill), axes))


def write(array: Array, origin: list[Value], value: Value, axes: tiles.Shape) -> None:
    stored = tiles.permute(value, _inverse(axes)) if tiles.shape_of(value) else value
    array.storage.write(origin, stored)


def where_inside(array: Array, indices: list[Value], value: Value, fill: Value) -> Value:
    """`value` where the indices name an element, and `fill` elsewhere."""
    return arith.select(*tiles.broadcast_all(array.storage.contains(indices), value, fill))


def _axes(array: Array, order: object) -> tiles.Shape:
    if not isinstance(order, str):
        return tiles.permutation(tiles.constant_shape(order, "an axis in `order`"), array.ndim)
    if order not in ("C", "F"):
        raise TileTypeError(f'`order` must be "C", "F" or a tuple of axes, not {order!r}')
    return tuple(range(array.ndim))[:: 1 if order == "C" else -1]


def _inverse(axes: tiles.Shape) -> list[int]:
    return [axes.index(axis) for axis in range(len(axes))]


def tile_sizes(array: Array, shape: object) -> tiles.Shape:
    """A tile's shape, which is empty or has the array's rank."""
    sizes = tiles.constant_shape(shape)
    if sizes and len(sizes) != array.ndim:
        raise TileTypeError(f"a tile of shape {sizes} does not fit a {array.ndim}-D array")
    tiles.tile_type(array.storage.dtype, sizes)
    return sizes


def origin_of(array: Array, index: object, sizes: Sequence[int], axes: tiles.Shape) -> list[Value]:
    """A tile's first element, on the array's own axes."""
    places = as_indices(index, array.ndim, "array")
    if any(map(tiles.shape_of, places)):
        raise TileTypeError("`index` takes scalars; `ct.gather` and `ct.scatter` take tiles")
    for axis, size in enumerate(sizes):
        places[axis] = arith.mul(places[axis], arith.like(size, places[axis]))
    return [places[k] for k in _inverse(axes)]


def elements(origin: list[Value], sizes: tiles.Shape, axes: tiles.Shape) -> list[Value]:
    """The indices of each element of the tile at `origin`."""
    if not sizes:
        return origin
    steps = [tiles.positions(sizes, k) for k in _inverse(axes)]
    return [arith.add(*tiles.broadcast_all(*pair)) for pair in zip(origin, steps, strict=True)]


def padding(mode: PaddingMode, dtype: dtypes.DType) -> Value:
    if mode is PaddingMode.NAN and dtype.kind == "code":
        return convert(math.nan, dtype)
    if mode in _FLOAT_PADDINGS and not dtype.is_float:
        raise TileTypeError(f"{mode} is for floats, but the array holds {dtype}")
    return memory.padding(_FLOAT_PADDINGS.get(mode, 0), dtype)


def padding_of(padding_value: object, dtype: dtypes.DType) -> Value:
    implicitly = functools.partial(widen, what="`padding_value`")
    return memory.padding(operand(padding_value), dtype, implicitly)


def as_mask(mask: object) -> Value:
    value = as_tile(True if mask is None else mask).value
    if value.dtype is not dtypes.bool_:
        raise TileTypeError(f"`mask` must be bool_, not {value.dtype}")
    return value


def check_hints(check_bounds: object, latency: object, allow_tma: object = None) -> None:
    expect(check_bounds, bool, "check_bounds")
    if latency is not None and not 1 <= tiles.constant_int(latency, "`latency`") <= 10:
        raise TileValueError(f"`latency` must be from 1 to 10, not {latency}")
    if allow_tma is not None:
        expect(allow_tma, bool, "allow_tma")
