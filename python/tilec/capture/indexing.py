"""Reads and assigns the part of a tile that a subscript names.

Where a run-time position is outside the tile, a read gives zero and an assignment does nothing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import TypeVar

from tilec import dtypes
from tilec.capture import arith, collectives, combiners, subscripts, tiles
from tilec.capture.ir import Value
from tilec.capture.subscripts import Pick, Run, Selection
from tilec.errors import KernelTypeError

_Self = TypeVar("_Self", bound="IndexableTile")


class IndexableTile(tiles.TileValue):
    """A tile with subscripts. The interpreter turns `x[key] = v` into `x = x.updated(key, v)`."""

    __slots__ = ()

    def assignable(self, value: object) -> Value:
        """What is assigned to a part of this tile, in the tile's dtype."""
        raise KernelTypeError("a tile is immutable in a kernel")

    def __getitem__(self: _Self, key: object) -> _Self:
        return self.rebuild([read(self.value, key)])

    def updated(self: _Self, key: object, value: object) -> _Self:
        return self.rebuild([assign(self.value, key, self.assignable(value))])


def read(tile: Value, key: object) -> Value:
    """`tile[key]`."""
    shape = tiles.shape_of(tile)
    selection = subscripts.select(shape, key)
    if all(map(_is_whole, selection.axes, shape)):
        return tiles.reshape(tile, selection.shape)

    indices = []
    for axis in selection.axes:
        if isinstance(axis, Run):
            steps = tiles.positions(selection.shape, axis.place)
            index = arith.add(arith.mul(steps, _like(axis.step, steps)), _like(axis.start, steps))
        else:
            index = _as_value(axis)
            if own := tiles.shape_of(index):
                after = len(selection.shape) - selection.picked.stop
                index = tiles.reshape(index, (*own, *[1] * after))
        indices.append(tiles.broadcast(index, selection.shape))
    return tiles.take(tile, indices)


def assign(tile: Value, key: object, value: Value) -> Value:
    """The tile after `tile[key] = value`. Of several values for one place, the last stays.

    The key may also be a tile of bools in the tile's shape, if the value is a scalar.
    """
    shape = tiles.shape_of(tile)
    if isinstance(key, tiles.TileValue) and key.value.dtype is dtypes.bool_:
        if key.shape != shape or tiles.shape_of(value):
            raise KernelTypeError(
                f"assigning under a mask takes one of shape {shape}, and a scalar"
            )
        return arith.select(key.value, tiles.broadcast(value, shape), tile)

    selection = subscripts.select(shape, key)
    value = _fitted(value, selection.shape)
    given = tiles.shape_of(value)
    conditions: list[Value] = []
    sources = [tiles.full(0, dtypes.index)] * len(given)  # Where in the value each element is.
    spread = [1] * len(shape)  # The shape in which the value broadcasts, if it need not move.
    for number, axis in enumerate(selection.axes):
        here = tiles.positions(shape, number)
        if isinstance(axis, Run):
            source = here
            if _is_whole(axis, shape[number]):
                spread[number] = given[axis.place]
            else:
                inside, source = _within(axis, here)
                conditions.append(inside)
            if given[axis.place] > 1:
                sources[axis.place] = source
        elif not selection.picked:
            conditions.append(arith.compare("eq", here, _like(axis, here)))
    if selection.picked:
        last = _last_pick(selection, shape)
        conditions.append(arith.compare("ge", last, _like(0, last)))
        for place in reversed(selection.picked):
            size = _like(selection.shape[place], last)
            if given[place] > 1:
                sources[place] = arith.floor_mod(last, size)
            last = arith.floor_div(last, size)

    if math.prod(spread) == math.prod(given):
        placed = tiles.reshape(value, spread if given else ())
    else:
        placed = tiles.take(value, sources)
    placed = tiles.broadcast(placed, shape)
    return arith.select(tiles.broadcast(_all(conditions), shape), placed, tile)


def _is_whole(axis: Run | Pick, size: int) -> bool:
    if isinstance(axis, Run):
        return (axis.start, axis.step, axis.length) == (0, 1, size)
    return isinstance(axis, int) and size == 1


def _as_value(position: Pick) -> Value:
    return position if isinstance(position, Value) else tiles.full(position, dtypes.index)


def _like(position: Pick, tile: Value) -> Value:
    return tiles.broadcast(_as_value(position), tiles.shape_of(tile))


def _all(conditions: Sequence[Value]) -> Value:
    if not conditions:
        return tiles.full(True, dtypes.bool_)
    return reduce(arith.bit_and, tiles.broadcast_all(*conditions))


def _fitted(value: Value, shape: tiles.Shape) -> Value:
    """The value with as many axes as `shape`, to which it must broadcast."""
    given = tiles.shape_of(value)
    extra = len(given) - len(shape)
    sizes = given[extra:] if extra >= 0 else (1,) * -extra + given
    fits = all(size in (1, wanted) for size, wanted in zip(sizes, shape, strict=True))
    if not fits or math.prod(sizes) != math.prod(given):
        raise KernelTypeError(
            f"a tile of shape {given} cannot be assigned to a part of shape {shape}"
        )
    return tiles.reshape(value, sizes)


def _within(run: Run, here: Value) -> tuple[Value, Value]:
    """Whether the run has each position of its axis, and as which of its elements."""
    start, stride = _like(run.start, here), _like(abs(run.step), here)
    distance = arith.sub(here, start) if run.step > 0 else arith.sub(start, here)
    element = arith.floor_div(distance, stride)
    # Kept in range, so that the value's elements are read with no guard.
    nearest = arith.minimum(arith.maximum(element, _like(0, here)), _like(run.length - 1, here))
    return arith.compare("eq", arith.mul(nearest, stride), distance), nearest


def _last_pick(selection: Selection, shape: tiles.Shape) -> Value:
    """For each element, the last of the flattened picks that names it, or -1."""
    block = [selection.shape[place] for place in selection.picked]
    column = (math.prod(block), *[1] * len(shape))
    matches = []
    for number, axis in enumerate(selection.axes):
        if not isinstance(axis, Run):
            picks = tiles.reshape(tiles.broadcast(_as_value(axis), block), column)
            pair = tiles.broadcast_all(picks, tiles.positions(shape, number))
            matches.append(arith.compare("eq", *pair))
    order = tiles.positions(column, 0, dtypes.int32)
    numbered = arith.select(*tiles.broadcast_all(_all(matches), order, tiles.full(-1, order.dtype)))
    (last,) = collectives.reduce([numbered], [0], combiners.maximum())
    return arith.cast(last, dtypes.index)
