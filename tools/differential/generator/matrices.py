"""The arrays of a blocked matrix product, and the ways in which a block brings tiles of them in."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from . import memory
from .arrays import declare_matrix
from .control import parallel
from .draft import Array, Buffer, Draft
from .elements import allocate
from .products import Operand
from .tiles import make_indices
from .writer import FLOAT8S, Value


@dataclasses.dataclass(frozen=True)
class Axis:
    """The rows, columns or depth of a product, which is cut into tiles."""

    tile: int
    count: int
    extent: int
    start: Value | None
    """Of the block's tile, or None for the axis that a loop goes along."""

    @staticmethod
    def pick(k: Draft, tile: int, count: int, number: Value | None) -> Axis:
        lacks = k.choose.pick([0, 0, 0, 8, 16, 16, tile // 2])
        if k.is_odd() or k.choose.chance(k.theme.sliced):
            lacks = k.choose.pick([1, 3, 4, tile - 1])
        start = number and k.binary("muli", number, tile)
        return Axis(tile, count, tile * count - (lacks if lacks < tile else 0), start)


@dataclasses.dataclass(frozen=True)
class Batch:
    number: Value
    count: int


def declare(k: Draft, axes: Sequence[Axis], batch: Batch | None, dtype: str, limit: int) -> Array:
    shape, full = [axis.extent for axis in axes], [axis.tile * axis.count for axis in axes]
    if not batch:
        return declare_matrix(k, dtype, shape, full, None, limit)
    return declare_matrix(
        k, dtype, [batch.count, *shape], [batch.count, *full], batch.number, limit
    )


def cover(
    k: Draft, array: Array, starts: Sequence[Value], sizes: Sequence[int]
) -> memory.Rectangle:
    batch = [number for number in array.position if number]
    origin = [*batch, *(k.cast(start, "index") for start in starts)]
    return memory.Rectangle(array, origin, (1,) * len(batch) + tuple(sizes))


def shift(k: Draft, indices: Sequence[Value], starts: Sequence[Value]) -> list[Value]:
    return [k.binary("addi", index, start) for index, start in zip(indices, starts, strict=True)]


class Feed:
    """One operand. Its axes, starts and indices are all in the order of the tile that is loaded."""

    def __init__(
        self,
        k: Draft,
        axes: Sequence[Axis],
        batch: Batch | None,
        dtype: str,
        limit: int,
        is_tile: bool,
    ) -> None:
        with k.choose.part():
            self.k, self.dtype, self.is_transposed = k, dtype, k.choose.chance(0.4)
            self.axes = axes[::-1] if self.is_transposed else axes
            self.shape = tuple(axis.tile for axis in self.axes)
            self.turn = -1 if k.is_odd(1 if is_tile else 0.5) else 1
            """-1 if the array has the axes in the other order."""
            stored = dtype
            if k.is_odd(0.5) and dtype not in FLOAT8S:
                stored, limit = k.choose.pick(["i8", "f32"]), min(limit, 127)
            batch = None if k.choose.chance(0.2) else batch
            self.array = declare(k, self.axes[:: self.turn], batch, stored, limit)
            self.fill = int(k.is_odd(0.3))
            self.wraps = self.array.view.is_pointer and k.choose.chance(0.4)
            self.is_whole = memory.has_extents(self.array) and self.turn == 1 and stored == dtype
            self.is_whole &= not k.choose.chance(0.2)
            self.buffer: Buffer | None = None
            if not is_tile:
                space = "fragment" if k.choose.chance(0.1) else "shared"
                self.buffer = allocate(k, space, self.shape, dtype)
            self.carries = is_tile and self.array.view.is_pointer and k.choose.chance(0.6)
            """Whether the loop advances a tile of pointers."""

    def _get_starts(self, depth: Value) -> list[Value]:
        return [axis.start or depth for axis in self.axes]

    def _locate(self, indices: Sequence[Value], depth: Value) -> memory.Place:
        k, array = self.k, self.array
        at, ragged = shift(k, indices, self._get_starts(depth)), list(array.is_ragged)
        for number, axis in enumerate(self.axes):
            if self.wraps and axis.start:
                stored = len(ragged) - 2 + (number if self.turn == 1 else 1 - number)
                at[number] = k.binary("remsi", at[number], memory.get_extent(k, array, stored))
                ragged[stored] = False
        array = dataclasses.replace(array, is_ragged=tuple(ragged))
        return memory.locate(k, array, at[:: self.turn])

    def point(self, depth: Value) -> Value:
        """The pointers to the tile at that depth."""
        return self._locate(make_indices(self.k, self.shape), depth).indices[0]

    def advance(self, pointers: Value) -> Value:
        k, array = self.k, self.array
        for axis, stride in zip(self.axes[:: self.turn], array.view.strides[-2:], strict=True):
            if not axis.start:
                step = k.constant(axis.tile, array.index_dtype)
                if stride != 1:
                    step = k.binary("muli", step, memory.get_size(k, array, stride))
                pointers = memory.advance(k, pointers, k.broadcast(step, self.shape))
        return pointers

    def fetch(self, depth: Value, pointers: Value | None = None) -> Operand:
        k = self.k
        whole = cover(k, self.array, self._get_starts(depth), self.shape)
        if not self.buffer:
            if self.is_whole:
                tile = k.reshape(memory.read(k, whole, self.fill), self.shape)
            else:
                place = self._locate(make_indices(k, self.shape), depth)
                place = dataclasses.replace(place, indices=[pointers]) if pointers else place
                tile = k.cast(memory.load(k, place, self.fill), self.dtype)
            return Operand(tile, self.is_transposed)
        if self.is_whole:
            memory.copy(k, whole, memory.cover(k, self.buffer), self.fill)
        else:
            with parallel(k, [k.constant(extent) for extent in self.shape]) as indices:
                element = memory.load(k, self._locate(indices, depth), self.fill)
                memory.store(k, element, memory.Place(self.buffer, indices))
        return Operand(self.buffer, self.is_transposed)
