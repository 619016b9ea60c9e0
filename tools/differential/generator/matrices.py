"""The arrays of a blocked matrix product, and the ways in which a block brings tiles of them in."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence

from . import memory
from .arrays import declare_matrix
from .control import parallel
from .draft import Array, Buffer, Draft
from .elements import allocate
from .products import Held, Operand
from .tiles import make_indices
from .writer import FLOAT8S, Shape, Value, count_bytes


@dataclasses.dataclass(frozen=True)
class Axis:
    """The rows, columns or depth of a product, which is cut into tiles."""

    tile: int
    count: int
    extent: int
    start: Value | None
    """Of the block's tile, or None for the axis that a loop goes along."""

    @property
    def full(self) -> int:
        return self.tile * self.count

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
    shape, full = [axis.extent for axis in axes], [axis.full for axis in axes]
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
        transposed: float = 0.4,
    ) -> None:
        with k.choose.part():
            rarity = 0.2 if k.theme.is_tidy else 1
            self.k, self.dtype, self.is_transposed = k, dtype, k.choose.chance(transposed)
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
            self.wraps = self.array.view.is_pointer and k.choose.chance(0.4 * rarity)
            self.is_whole = memory.has_extents(self.array) and self.turn == 1 and stored == dtype
            self.is_whole &= not k.choose.chance(0.2)
            self.buffer: Buffer | None = None
            if not is_tile:
                space = "fragment" if k.choose.chance(0.1 * rarity) else "shared"
                self.buffer = allocate(k, space, self.shape, dtype)
            self.carries = is_tile and self.array.view.is_pointer and k.choose.chance(0.6)
            """Whether the loop advances a tile of pointers."""
            self.may_stray = False
            """Whether a tile may lie outside the axis that the loop goes along."""

    def _get_starts(self, depth: Value) -> list[Value]:
        return [axis.start or depth for axis in self.axes]

    def locate(self, indices: Sequence[Value], depth: Value) -> memory.Place:
        k, array = self.k, self.array
        at, ragged = shift(k, indices, self._get_starts(depth)), list(array.is_ragged)
        for number, axis in enumerate(self.axes):
            if self.wraps and axis.start:
                stored = len(ragged) - 2 + (number if self.turn == 1 else 1 - number)
                at[number] = k.binary("remsi", at[number], memory.get_extent(k, array, stored))
                ragged[stored] = False
        array = dataclasses.replace(array, is_ragged=tuple(ragged))
        return memory.locate(k, array, at[:: self.turn], may_stray=self.may_stray)

    def point(self, depth: Value) -> Value:
        """The pointers to the tile at that depth."""
        return self.locate(make_indices(self.k, self.shape), depth).indices[0]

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
                place = self.locate(make_indices(k, self.shape), depth)
                place = dataclasses.replace(place, indices=[pointers]) if pointers else place
                tile = k.cast(memory.load(k, place, self.fill), self.dtype)
            return Operand(tile, self.is_transposed)
        if self.is_whole:
            memory.copy(k, whole, memory.cover(k, self.buffer), self.fill)
        else:
            with parallel(k, [k.constant(extent) for extent in self.shape]) as indices:
                element = memory.load(k, self.locate(indices, depth), self.fill)
                memory.store(k, element, memory.Place(self.buffer, indices))
        return Operand(self.buffer, self.is_transposed)


def _compute(
    k: Draft, shape: Shape, buffer: Buffer | None, function: Callable[[list[Value]], Value]
) -> Held:
    """A matrix from a function of its indices: a tile, or the buffer if there is one."""
    if not buffer:
        return function(make_indices(k, shape))
    with parallel(k, [k.constant(extent) for extent in shape]) as indices:
        memory.store(k, function(indices), memory.Place(buffer, indices))
    return buffer


def _divide(k: Draft, index: Value, divisor: Value | int) -> tuple[Value, Value]:
    """With the remainder, as one language or another writes it."""
    if k.choose.chance(0.5):
        quotient = k.binary("floordivsi", index, divisor)
        return quotient, k.binary("subi", index, k.binary("muli", quotient, divisor))
    return k.binary("divsi", index, divisor), k.binary("remsi", index, divisor)


class PackedFeed:
    """An operand of codes, several to a word along the depth, with a zero and a scale by group."""

    def __init__(
        self, k: Draft, axes: Sequence[Axis], batch: Batch | None, dtype: str, is_tile: bool
    ) -> None:
        with k.choose.part():
            self.k, self.dtype, self.bits = k, dtype, k.choose.pick([4, 4, 8])
            word = k.choose.pick(["i8", "i32"])
            self.width = 8 * count_bytes(word)
            self.per_word = self.width // self.bits
            self.across, depth = axes if axes[0].start else axes[::-1]
            extent = math.ceil(depth.extent / self.per_word)
            words = Axis(depth.tile // self.per_word, depth.count, extent, None)
            # As in a linear layer, the words of a row are mostly neighbours.
            limit = 2 ** (self.width - 1) - 1
            self.words = Feed(k, [self.across, words], batch, word, limit, is_tile, 0.2)
            self.is_transposed = self.words.is_transposed == bool(axes[0].start)
            self.turn = -1 if self.words.is_transposed else 1
            self.shape = (self.across.tile, depth.tile)[:: self.turn]
            self.is_staged = not k.choose.chance(0.3)
            self.is_signed = k.choose.chance(0.15)

            self.group = k.choose.pick([depth.tile, depth.tile, 2 * depth.tile, 32, 16, 24])
            counts = [math.ceil(n / self.group) for n in (depth.full, depth.extent)]
            groups = [self.across, Axis(1, counts[0], counts[1], None)]
            # Eight bits fill a bf16, so only a power of two may scale them.
            self.scales = declare(k, groups, batch, dtype, 7 if self.bits == 4 else 2)
            self.zeros = None
            if not self.is_signed and k.choose.chance(0.7):
                self.zeros = declare(k, groups, batch, "i8", 127 if self.bits == 8 else 15)
            is_shared = k.choose.chance(0.2 if axes[0].start else 0.8)
            space = "shared" if is_shared else "fragment"
            self.buffer = None if is_tile else allocate(k, space, self.shape, dtype)

    def _unpack(self, word: Value, position: Value) -> Value:
        k = self.k
        if self.per_word == 1:
            return k.convert("sitofp" if self.is_signed else "uitofp", word, self.dtype)
        if word.dtype == "i8" and k.choose.chance(0.5):
            word = k.convert("extui", word, "i32")
        low = k.cast(k.binary("muli", position, self.bits), word.dtype)
        if self.is_signed:
            spare = 8 * count_bytes(word.dtype) - self.bits
            raised = k.binary("shli", word, k.binary("subi", k.like(low, spare), low))
            return k.convert("sitofp", k.binary("shrsi", raised, spare), self.dtype)
        lowered = k.binary(k.choose.pick(["shrui", "shrsi"]), word, low)
        code = k.binary("andi", lowered, 2**self.bits - 1)
        return k.convert(k.choose.pick(["sitofp", "uitofp"]), code, self.dtype)

    def _spread(self, words: Value) -> Value:
        """Repeats each word for its codes."""
        k, at = self.k, 2 if self.turn == 1 else 1
        unit, wide = ((*words.shape[:at], n, *words.shape[at:]) for n in (1, self.per_word))
        return k.reshape(k.broadcast(k.reshape(words, unit), wide), self.shape)

    def fetch(self, depth: Value) -> Operand:
        k, (first, _) = self.k, _divide(self.k, depth, self.per_word)
        staged = self.words.fetch(first).held if self.is_staged else None

        def dequantize(indices: list[Value]) -> Value:
            row, column = indices[:: self.turn]
            number, position = _divide(k, column, self.per_word)
            at = [row, number][:: self.turn]
            if isinstance(staged, Value):
                word = self._spread(staged)
            else:
                place = memory.Place(staged, at) if staged else self.words.locate(at, first)
                word = k.cast(memory.load(k, place, 0), self.words.dtype)
            level = self._unpack(word, position)

            if self.group % self.shape[:: self.turn][1] == 0 and not k.choose.chance(0.3):
                group = k.like(column, k.binary("divsi", depth, self.group))
            else:
                group = k.binary("divsi", k.binary("addi", column, depth), self.group)
            at = [k.binary("addi", row, self.across.start or 0), group]
            if self.zeros:
                zero = memory.load(k, memory.locate(k, self.zeros, at), 0)
                op = "uitofp" if self.bits == 8 else "sitofp"
                level = k.binary("subf", level, k.convert(op, zero, self.dtype))
            elif not self.is_signed:
                level = k.binary("subf", level, 2 ** (self.bits - 1))
            return k.binary("mulf", level, memory.load(k, memory.locate(k, self.scales, at), 0))

        return Operand(_compute(k, self.shape, self.buffer, dequantize), self.is_transposed)


class PatchFeed:
    """The operand of a convolution: for each pixel of the result, the patch of an image it sees."""

    def __init__(
        self, k: Draft, axes: Sequence[Axis], batch: Batch | None, dtype: str, is_tile: bool
    ) -> None:
        with k.choose.part():
            self.k, self.is_transposed = k, not axes[0].start
            self.pixels, depth = axes[::-1] if self.is_transposed else axes
            self.shape = self.pixels.tile, depth.tile
            self.channels = k.choose.pick([depth.tile, 64, 32, 16, 8, 24, 3, 12])
            self.repeats = k.choose.chance(0.5)
            """Whether the taps start again in place of a mask, and each is whole tiles."""
            if self.repeats:
                self.channels = depth.tile * k.choose.pick([1, 1, 2])
            self.side = min(math.ceil(math.sqrt(depth.extent / self.channels)), 5)
            self.stride, self.dilation = k.choose.pick([1, 1, 2]), k.choose.pick([1, 1, 1, 2])
            reach = self.dilation * (self.side - 1)
            self.padding = k.choose.pick([(reach + 1) // 2, 0, 1])
            self.extents = [k.choose.pick([8, 4, 7, 14, 16, 1]) for _ in range(2)]
            """The result's height and width."""
            sizes = [(n - 1) * self.stride + reach + 1 - 2 * self.padding for n in self.extents]
            images = math.ceil(self.pixels.extent / math.prod(self.extents))
            shape = [images, *(max(size, 1) for size in sizes), self.channels]
            shape = [batch.count, *shape] if batch else shape
            self.array = declare_matrix(k, dtype, shape, shape, batch.number if batch else None, 15)
            self.number = k.at_launch if k.choose.chance(0.15) else k.constant
            self.buffer = None if is_tile else allocate(k, "shared", self.shape, dtype)

    def fetch(self, depth: Value) -> Operand:
        k = self.k

        def gather(indices: list[Value]) -> Value:
            pixel, column = shift(k, indices, [self.pixels.start or depth, depth])
            line, x = _divide(k, pixel, self.number(self.extents[1]))
            image, y = _divide(k, line, self.number(self.extents[0]))
            tap, channel = _divide(k, column, self.number(self.channels))
            if self.repeats:
                tap = _divide(k, tap, self.side**2)[1]
            at = []
            for index, offset in zip([y, x], _divide(k, tap, self.side), strict=True):
                corner = k.binary("subi", k.binary("muli", index, self.stride), self.padding)
                at.append(k.binary("addi", corner, k.binary("muli", offset, self.dilation)))
            inside = k.compare("lt", tap, self.side**2)
            place = memory.locate(k, self.array, [image, *at, channel], inside, may_stray=True)
            return memory.load(k, place, int(k.is_odd()))

        return Operand(_compute(k, self.shape, self.buffer, gather), self.is_transposed)


Source = Feed | PackedFeed | PatchFeed
