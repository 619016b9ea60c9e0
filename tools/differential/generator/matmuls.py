"""Blocked matrix products as tutorials write them: a loop over the depth, and then an epilogue."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from . import memory, products
from .collectives import combine_buffers, combine_tiles, reduce_rows_by
from .control import repeat
from .draft import Array, Buffer, Draft
from .elements import allocate
from .matrices import Axis, Batch, Feed, PackedFeed, PatchFeed, Source, cover, declare, shift
from .products import Held, Operand, Precision
from .writer import FLOATS, Shape, Value, count_bytes

Step = Callable[[list[Operand], list[Held]], list[Held]]
"""Takes one trip's operands and the sums so far, and gives the next sums."""

# The oldest GPU has 64 KiB of shared memory, and an operand may need a second copy.
_MOST_STAGE_BYTES = 24 << 10
# A kernel may have several rings, and `exact` must give each the stages that it asks for.
_MOST_RING_BYTES = 64 << 10
# Of all blocks together, which keeps the simulator quick.
_MOST_ELEMENTS, _MOST_MULTIPLICATIONS = 1 << 17, 1 << 23
# Stages of 48 KiB, for which blocks run in pairs.
_LARGE_SIDES = [(64, 128, 128), (128, 64, 128), (64, 32, 256), (128, 256, 64), (256, 128, 64)]
_FUSED_SIDES = [(128, 128, 32), (128, 128, 32), (128, 128, 16), (128, 128, 64)]
_COMPUTED_SIDES = [
    *((64, columns, depth) for columns in (64, 16, 128) for depth in (64, 32, 128)),
    *((128, 64, 64), (128, 128, 32), (128, 8, 64), (16, 64, 64), (16, 128, 64), (32, 32, 32)),
]

_NARROWER = {"f32": ["f16", "f16", "bf16"], "f64": ["f32", "f16"], "i32": ["i8", "i16", "i16"]}


def _pick_tile(k: Draft, plain: Sequence[int], odd: Sequence[int], most: int) -> int:
    options = odd if k.is_odd() else plain
    return k.choose.pick([extent for extent in options if extent <= most] or [min(plain)])


def _number_blocks(k: Draft) -> list[tuple[Value, int]]:
    """The block's row and column of tiles, each with how many there are."""
    if len(k.grid) > 1:
        return k.choose.shuffle(list(zip(k.block_indices[:2], k.grid, strict=False)))
    rows = k.choose.pick([n for n in range(1, k.blocks + 1) if k.blocks % n == 0])
    return [
        (k.binary("remsi", k.block, rows), rows),
        (k.binary("divsi", k.block, rows), k.blocks // rows),
    ]


def _pick_sides(k: Draft, precision: Precision, feeds: int, sums: int) -> Shape:
    """Rows, columns and depth that leave room for so many pairs of operands, and so many sums."""
    is_slow = precision.a in ("f32", "f64") and not precision.is_tf32
    room = min(k.theme.threads * (32 if is_slow else 128) // sums, 1 << 14)
    room = min(room, max(_MOST_ELEMENTS // k.blocks, 1024))
    rows = _pick_tile(k, [64, 64, 64, 128, 128, 16, 32, 192], [1, 8, 24, 40, 72, 100], room // 16)
    columns = _pick_tile(
        k, [64, 16, 32, 64, 128, 128, 96, 256], [1, 8, 20, 24, 33, 72], room // rows
    )
    size = max(count_bytes(precision.a) * feeds, 2)
    most = _MOST_STAGE_BYTES // (size * (max(rows, 64) + columns))
    return rows, columns, _pick_tile(k, [32, 16, 32, 64, 64, 128], [1, 4, 8, 12, 24, 40, 48], most)


class _Matmul:
    def __init__(
        self,
        k: Draft,
        feeds: int,
        sums: int,
        large: Sequence[Shape] = (),
        precision: Precision | None = None,
    ) -> None:
        self.k, self.is_tile = k, k.choose.chance(0.5)
        # Other operands may need a second copy, for which a large stage leaves no room.
        self.precision = precision or products.pick_precision(k, ["f16", "bf16"] if large else [])
        if large:
            rows, columns, depth = k.choose.pick(
                [sides for sides in large if sides[0] * sides[1] <= 128 * k.theme.threads]
            )
        else:
            rows, columns, depth = _pick_sides(k, self.precision, feeds, sums)
        self.stage_bytes = count_bytes(self.precision.a) * feeds * depth * (rows + columns)

        self.batch, self.split = None, None
        if len(k.grid) == 3:
            third = Batch(k.block_indices[2], k.grid[2])
            # A loop around it would add the parts again.
            is_split = k.depth == 0 and self.precision.total != "f16" and k.choose.chance(0.5)
            self.batch, self.split = (None, third) if is_split else (third, None)
        splits = self.split.count if self.split else 1
        most = min(
            _MOST_MULTIPLICATIONS // (k.blocks * rows * columns * depth * feeds),
            self.precision.most_terms // (depth * splits * feeds),
        )
        self.trips = k.choose.pick([n for n in (3, 1, 2, 4, 5, 7, 9, 11) if n <= max(most, 3)])
        self.terms = depth * self.trips * splits
        (row, down), (column, across) = _number_blocks(k)
        self.rows, self.columns = (
            Axis.pick(k, rows, down, row),
            Axis.pick(k, columns, across, column),
        )
        self.depth = Axis.pick(k, depth, self.trips * splits, None)

    def feed(self, axes: Sequence[Axis], dtype: str, limit: int) -> Feed:
        return Feed(self.k, axes, self.batch, dtype, limit, self.is_tile)

    def feed_pair(self, terms: int) -> list[Feed]:
        limits = self.precision.find_limits(terms)
        return [
            self.feed([self.rows, self.depth], self.precision.a, limits[0]),
            self.feed([self.depth, self.columns], self.precision.b, limits[1]),
        ]

    def start_sum(self, shape: Shape | None = None, number: int = 0) -> Held:
        k, shape = self.k, shape or (self.rows.tile, self.columns.tile)
        if self.is_tile:
            return k.full(number, self.precision.total, shape)
        is_shared = math.prod(shape) <= 2048 and k.is_odd(0.3)
        buffer = allocate(k, "shared" if is_shared else "fragment", shape, self.precision.total)
        return products.fill(k, buffer, number)

    def multiply(self, a: Operand, b: Operand, total: Held) -> Held:
        return products.multiply(self.k, self.precision, a, b, total)

    def _pick_trips(self) -> Value:
        """At most `trips`. It may differ between blocks, and be zero."""
        k = self.k
        counts = [k.constant(self.trips), k.at_launch(self.trips), k.at_launch(self.trips)]
        if k.choose.chance(0.2):
            return k.binary("remsi", k.binary("addi", k.block, 2), self.trips + 1)
        return k.choose.pick(counts)

    def loop(self, feeds: Sequence[Source], sums: list[Held], step: Step) -> list[Held]:
        k, tile = self.k, self.depth.tile
        first = k.binary("muli", self.split.number, self.trips) if self.split else k.constant(0)
        count = self._pick_trips()
        end = k.binary("addi", first, count) if self.split else count
        # The loop counts either trips or elements.
        stride, dtype = k.choose.pick([1, 1, tile]), k.choose.pick(["index", "i32"])
        if stride != 1:
            first, end = (k.binary("muli", bound, stride) for bound in (first, end))
            end = k.binary("subi", end, k.choose.pick([0, stride // 2]))
        first, end = k.cast(first, dtype), k.cast(end, dtype)

        def find_depth(induction: Value) -> Value:
            return induction if stride == tile else k.binary("muli", induction, tile)

        carriers = [feed for feed in feeds if isinstance(feed, Feed) and feed.carries]
        starts = [feed.point(find_depth(first)) for feed in carriers]

        def write_trip(induction: Value, carried: list[Value]) -> list[Value]:
            pointers = dict(zip(carriers, carried, strict=False))
            operands = [
                feed.fetch(find_depth(induction), pointers.get(feed))
                if isinstance(feed, Feed)
                else feed.fetch(find_depth(induction))
                for feed in feeds
            ]
            nexts = step(operands, [*carried[len(carriers) :]] or sums)
            advanced = [feed.advance(at) for feed, at in pointers.items()]
            return advanced + [total for total in nexts if isinstance(total, Value)]

        starts += [total for total in sums if isinstance(total, Value)]
        stages = k.choose.pick([0, 0, 1, 2, 2, 3, 3, 4, 6])
        stages = min(stages, _MOST_RING_BYTES // self.stage_bytes)
        results = repeat(k, end, starts, write_trip, first, stride, stages, while_chance=0.04)
        return [*results[len(carriers) :]] or sums

    def _declare_output(self, dtype: str) -> Array:
        return declare(self.k, [self.rows, self.columns], self.batch, dtype, 100)

    def _pick_epilogue(self, dtype: str) -> Callable[[Value, list[Value]], Value]:
        k, axis = self.k, self.k.choose.below(2)
        along = [self.rows, self.columns][axis]
        bias = declare(k, [along], None, "i8", 100) if k.choose.chance(0.3) else None
        is_clamped = k.choose.chance(0.3)

        def finish(x: Value, indices: list[Value]) -> Value:
            add, larger = ("addf", "maxnumf") if x.dtype in FLOATS else ("addi", "maxsi")
            if bias and along.start:
                at = shift(k, [indices[axis]], [along.start])
                x = k.binary(add, x, memory.load(k, memory.locate(k, bias, at)))
            return k.cast(k.binary(larger, x, 0) if is_clamped else x, dtype)

        return finish

    def store(self, total: Held) -> None:
        k = self.k
        starts = [axis.start for axis in (self.rows, self.columns) if axis.start]
        if self.split:
            output = self._declare_output(total.dtype)
            with products.elements(k, total) as (element, indices):
                place = memory.locate(k, output, shift(k, indices, starts))
                memory.update(k, "add", element, place, of_product=True)
            return
        dtype = k.choose.pick([total.dtype, *_NARROWER.get(total.dtype, [])])
        output, finish = self._declare_output(dtype), self._pick_epilogue(dtype)
        if not memory.has_extents(output) or k.choose.chance(0.4):
            with products.elements(k, total) as (element, indices):
                place = memory.locate(k, output, shift(k, indices, starts))
                memory.store(k, finish(element, indices), place)
            return
        is_small = math.prod(total.shape) * count_bytes(dtype) <= _MOST_STAGE_BYTES
        space = "shared" if is_small and k.choose.chance(0.3) else "fragment"
        target = None if self.is_tile else allocate(k, space, total.shape, dtype)
        result = products.transform(k, total, finish, target)
        if isinstance(result, Value):
            memory.write(k, result, cover(k, output, starts, total.shape))
        else:
            memory.copy(k, memory.cover(k, result), cover(k, output, starts, total.shape))

    def finish(self, sums: Sequence[Held]) -> None:
        for total in sums:
            with self.k.choose.part():
                self.store(total)
                is_small = math.prod(total.shape) <= min(32 * self.k.theme.threads, 2048)
                if is_small and self.k.choose.chance(0.4):
                    products.release(self.k, total)


def _add_plain(k: Draft, large: Sequence[Shape] = ()) -> None:
    m = _Matmul(k, feeds=1, sums=1, large=large)
    feeds, total = m.feed_pair(m.terms), m.start_sum(number=k.choose.pick([0, 0, 0, 5]))
    m.finish(m.loop(feeds, [total], lambda ab, sums: [m.multiply(ab[0], ab[1], sums[0])]))


def _add_promoted(k: Draft) -> None:
    """Each trip's product starts from zero, and is then added."""
    m = _Matmul(k, feeds=1, sums=2)
    add = "addf" if m.precision.total in FLOATS else "addi"

    def step(operands: list[Operand], sums: list[Held]) -> list[Held]:
        part, (total,) = m.multiply(operands[0], operands[1], m.start_sum()), sums

        def add_part(x: Value, indices: list[Value]) -> Value:
            return k.binary(add, x, products.pick_element(k, part, indices))

        return [products.transform(k, total, add_part, _as_buffer(total))]

    m.finish(m.loop(m.feed_pair(m.terms), [m.start_sum()], step))


def _add_two_products(k: Draft) -> None:
    """They may share their first operand, or their sum."""
    m = _Matmul(k, feeds=2, sums=2)
    shares_a, shares_sum = k.choose.chance(0.5), k.choose.chance(0.4)
    feeds = m.feed_pair(2 * m.terms) + m.feed_pair(2 * m.terms)[shares_a:]

    def step(operands: list[Operand], sums: list[Held]) -> list[Held]:
        sums = [m.multiply(operands[0], operands[1], sums[0]), *sums[1:]]
        return [*sums[:-1], m.multiply(operands[0 if shares_a else 2], operands[-1], sums[-1])]

    m.finish(m.loop(feeds, [m.start_sum() for _ in range(2 - shares_sum)], step))


def _as_buffer(held: Held) -> Buffer | None:
    return held if isinstance(held, Buffer) else None


def _reduce_rows(k: Draft, held: Held) -> Held:
    reduction = reduce_rows_by(
        "maxnumf" if held.dtype in FLOATS else "maxsi", held.shape, held.dtype
    )
    if isinstance(held, Value):
        return combine_tiles(k, reduction, [held])[0]
    maxima = allocate(k, "fragment", reduction.shape, held.dtype)
    combine_buffers(k, reduction, [held], [maxima])
    return maxima


def _add_chain(k: Draft) -> None:
    """As in attention, the first product's result is the second's operand."""
    m = _Matmul(k, feeds=2, sums=2)
    precision, zero = m.precision, k.constant(0)
    most = _MOST_STAGE_BYTES // (
        2 * max(count_bytes(precision.a), 2) * (m.rows.tile + m.depth.tile)
    )
    head = Axis.pick(k, _pick_tile(k, [32, 16, 64], [8, 24], most), 1, zero)
    m.stage_bytes += head.tile * m.depth.tile * count_bytes(precision.b)
    inner, outer = precision.find_limits(head.tile), precision.find_limits(m.terms)
    queries = m.feed([m.rows, head], precision.a, inner[0]).fetch(zero)
    feeds = [
        m.feed([head, m.depth], precision.b, inner[1]),
        m.feed([m.depth, m.columns], precision.b, outer[1]),
    ]

    def step(operands: list[Operand], sums: list[Held]) -> list[Held]:
        scores = m.multiply(queries, operands[0], m.start_sum((m.rows.tile, m.depth.tile)))
        maxima, (total,) = _reduce_rows(k, scores) if k.choose.chance(0.5) else None, sums

        def weigh(x: Value, indices: list[Value]) -> Value:
            x = k.cast(x, "i32")
            x = k.binary("subi", x, products.pick_element(k, maxima, indices)) if maxima else x
            return products.confine(k, x, outer[0], precision.a)

        target = None if m.is_tile else allocate(k, "fragment", scores.shape, precision.a)
        weights = products.transform(k, scores, weigh, target)
        if k.choose.chance(0.5):
            subtract = "subf" if total.dtype in FLOATS else "subi"
            total = products.transform(
                k, total, lambda x, _: k.binary(subtract, k.like(x, 0), x), _as_buffer(total)
            )
        return [m.multiply(Operand(weights), operands[1], total)]

    m.finish(m.loop(feeds, [m.start_sum()], step))


def _add_computed(k: Draft, kind: type[PackedFeed | PatchFeed], second: float) -> None:
    """One operand is of this kind, which is the second with the given chance."""
    dtype = k.choose.pick(["f16", "f16", "bf16"])
    m = _Matmul(k, 1, 1, _COMPUTED_SIDES, Precision(dtype, dtype, "f32"))
    axes, computed = [[m.rows, m.depth], [m.depth, m.columns]], int(k.choose.chance(second))
    feeds = [
        kind(k, pair, m.batch, dtype, m.is_tile) if side == computed else m.feed(pair, dtype, 7)
        for side, pair in enumerate(axes)
    ]
    m.finish(m.loop(feeds, [m.start_sum()], lambda ab, sums: [m.multiply(ab[0], ab[1], sums[0])]))


def add_packed_matmul(k: Draft) -> None:
    _add_computed(k, PackedFeed, 0.4)


def add_convolution(k: Draft) -> None:
    _add_computed(k, PatchFeed, 0.15)


def add_large_matmul(k: Draft) -> None:
    _add_plain(k, _LARGE_SIDES)


def add_fusable_matmul(k: Draft) -> None:
    _add_plain(k, _FUSED_SIDES)


def add_matmul(k: Draft) -> None:
    with k.choose.part():
        k.choose.weigh({_add_plain: 5, _add_promoted: 1, _add_two_products: 2, _add_chain: 3})(k)
