"""Chained products in the shape of flash attention, with clamps and signs in place of powers."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

from . import memory, products
from .collectives import combine_buffers, combine_tiles, reduce_rows_by
from .control import branch, parallel
from .draft import Array, Buffer, Draft
from .elements import allocate
from .matrices import Axis, Batch, Feed, cover, declare, shift
from .products import Held, Operand, Precision
from .sweeps import Body, SparseSweep, State, Sweep, Trip, loop
from .writer import Shape, Value

# Of all blocks together, which keeps the simulator quick.
_MOST_MULTIPLICATIONS = 1 << 24
# `exact` must give a ring the stages that it asks for, beside all else.
_MOST_RING_BYTES = 96 << 10
# With these no sum is rounded, and most weights are not zero.
_LARGEST_OPERAND, _LARGEST_WEIGHT = 3, 96
# A masked score lies so far below the first peak that its weight is zero.
_FIRST_PEAK, _MASKED = -20000, -30000

_ROWS = {128: [64, 64, 64, 128], 256: [128, 128, 128, 64], 384: [192, 192, 128]}
"""For each number of threads."""

_FORWARD_TWISTS = {
    "nested loop": 2,
    "carried scalar": 1,
    "position bias": 1,
    "loaded bias": 1,
    "store": 1,
    "atomic": 1,
    "uncleared scores": 1.5,
    "result in scores": 1,
    "result as queries": 1,
    "result after product": 1,
    "total in scores": 1,
    "total offset": 0.7,
    "total clamped": 0.7,
    "scores after loop": 1,
    "weights after loop": 1,
    "late weights": 1,
    "keys as values": 1,
    "one buffer": 1,
    "overwritten source": 1,
}
"""What a compiler must respect if it rotates or splits the loop, or defers a sum."""


class _Block:
    """A block that owns a tile of rows, in one form or the other, and sweeps over keys."""

    def __init__(
        self, k: Draft, kind: type[Sweep], count: int, twists: Mapping[str, float]
    ) -> None:
        """A trip has `count` products."""
        self.k, self.is_tile = k, k.choose.chance(0.5)
        self.dtype = k.choose.pick(["f16", "f16", "bf16"])
        with k.choose.part():
            self.twists = {k.choose.weigh(twists) for _ in range(k.choose.pick([0, 0, 0, 1, 1, 2]))}
        axis = k.choose.pick([0, 0, *range(len(k.grid))])
        row, others = k.block_indices[axis], [n for n in range(len(k.grid)) if n != axis]
        if k.choose.chance(0.1):
            row = k.binary("subi", k.constant(k.grid[axis] - 1), row)
        self.batch = None
        if others:
            extents = tuple(k.grid[n] for n in others)
            number = k.flatten([k.block_indices[n] for n in others], extents)
            self.batch = Batch(number, math.prod(extents))

        rows = k.choose.pick(_ROWS.get(k.theme.threads, [64, 128, 32, 16]))
        tile, head = k.choose.pick([64, 64, 32, 32, 128]), k.choose.pick([64, 64, 32, 32, 96, 128])
        if count > 2:
            rows, tile = min(rows, 128), min(tile, 64)
        self.rows = Axis.pick(k, rows, k.grid[axis], row)
        self.head = Axis(head, 1, head - k.choose.pick([0] * 7 + [8]), k.constant(0))
        work = k.blocks * rows * tile * head * count * (1 + ("nested loop" in self.twists))
        most = max(_MOST_MULTIPLICATIONS // work, 3)
        trips = [n for n in (3, 2, 1, 0, 3, 4, 4, 5, 5, 6, 7, 9, 10, 13) if n <= most]
        with k.choose.part():
            self.sweep = kind(k, self.rows, tile, k.choose.pick(trips))
        self.keys = self.sweep.keys
        self.stages = min(
            k.choose.pick([0, 2, 2, 2, 3, 3, 4, 1]), _MOST_RING_BYTES // (4 * tile * head)
        )
        self.square, self.wide = (rows, tile), (rows, head)
        """The shapes of the scores and of the result."""

    def feed(self, axis: Axis) -> Feed:
        """Of a matrix with a row for each index of the axis. Two heads may share one of keys."""
        k, batch = self.k, self.batch
        if batch and not axis.start and k.choose.chance(0.3):
            batch = Batch(k.binary("divsi", batch.number, 2), (batch.count + 1) // 2)
        feed = Feed(k, [axis, self.head], batch, self.dtype, _LARGEST_OPERAND, self.is_tile, 0.07)
        feed.may_stray = not axis.start and (
            self.sweep.may_stray or "overwritten source" in self.twists
        )
        return feed

    def start(self, shape: Shape, number: int = 0, dtype: str = "f32") -> Held:
        if self.is_tile:
            return self.k.full(number, dtype, shape)
        return products.fill(self.k, allocate(self.k, "fragment", shape, dtype), number)

    def clear(self, held: Held) -> Held:
        if isinstance(held, Buffer):
            return products.fill(self.k, held, 0)
        return self.start(held.shape)

    def multiply(self, a: Operand, b: Operand, total: Held) -> Held:
        return products.multiply(self.k, Precision(self.dtype, self.dtype, "f32"), a, b, total)

    def map(self, into: Held | str, function: Callable[..., Value], *sources: Held) -> Held:
        """The function takes indices and an element of each source, of which vectors go by row.

        `into` is the dtype of a new matrix, or one whose place the result takes.
        """
        k, shape = self.k, sources[0].shape
        dtype = into if isinstance(into, str) else into.dtype
        target = into if isinstance(into, Buffer) else None
        if not self.is_tile and not target:
            target = allocate(k, "fragment", shape, dtype)

        def apply(x: Value, indices: list[Value]) -> Value:
            others = [products.pick_element(k, held, indices) for held in sources[1:]]
            return k.cast(function(indices, x, *(k.broadcast(y, x.shape) for y in others)), dtype)

        return products.transform(k, sources[0], apply, target)

    def combine(self, into: Held | str, op: str, first: Held, second: Held) -> Held:
        return self.map(into, lambda _, x, y: self.k.binary(op, x, y), first, second)

    def add_small(self, held: Held, other: Held) -> Held:
        """Adds a number that shows any change in the other."""
        k = self.k
        return self.map(
            held, lambda _, x, y: k.binary("addf", x, products.confine(k, y, 6, "f32")), held, other
        )

    def reduce(self, op: str, held: Held) -> Held:
        reduction = reduce_rows_by(op, held.shape, held.dtype)
        if isinstance(held, Value):
            return combine_tiles(self.k, reduction, [held])[0]
        result = allocate(self.k, "fragment", reduction.shape, held.dtype)
        combine_buffers(self.k, reduction, [held], [result])
        return result

    def mask(self, trip: Trip, held: Held, number: int) -> Held:
        k, sweep = self.k, self.sweep
        if not sweep.has_mask:
            return held

        def apply(indices: list[Value], x: Value) -> Value:
            seen = sweep.find_seen(trip, indices)
            match k.choose.below(5):
                case 2 if not x.shape:
                    return branch(k, seen, [x], lambda truth: [x if truth else k.like(x, number)])[
                        0
                    ]
                case 3:
                    return k.select(k.binary("xori", seen, 1), k.like(x, number), x)
                case 4 if number:
                    return k.binary("addf", x, k.select(seen, k.like(x, 0), number))
            return k.select(seen, x, number)

        return self.map(held, apply, held)

    def clamp(self, x: Value) -> Value:
        return self.k.binary("minnumf", self.k.binary("maxnumf", x, 0), _LARGEST_WEIGHT)

    def declare(self, axes: Sequence[Axis], dtype: str, limit: int = 100) -> Array:
        return declare(self.k, axes, self.batch, dtype, limit)

    def locate(self, array: Array, indices: Sequence[Value], *starts: Value) -> memory.Place:
        at = shift(self.k, indices, starts)
        return memory.locate(self.k, array, at, may_stray=self.sweep.may_stray)

    def put(self, held: Held, array: Array, *starts: Value, is_atomic: bool = False) -> None:
        """Stores a trip's matrix, or adds it."""
        with products.elements(self.k, held) as (element, indices):
            place = self.locate(array, indices, *starts)
            if is_atomic:
                memory.update(self.k, "add", element, place, of_product=True)
            else:
                memory.store(self.k, element, place)

    def store(self, held: Held) -> None:
        """Of a matrix or a vector that has the block's rows."""
        k = self.k
        with k.choose.part():
            axes = [self.rows, *(Axis(n, 1, n, k.constant(0)) for n in held.shape[1:])]
            starts = [axis.start for axis in axes if axis.start]
            dtype = k.choose.pick([held.dtype, self.dtype]) if len(axes) == 2 else held.dtype
            array = self.declare(axes, dtype)
            if not memory.has_extents(array) or k.choose.chance(0.3):
                with products.elements(k, held) as (element, indices):
                    memory.store(k, element, memory.locate(k, array, shift(k, indices, starts)))
                return
            narrow, whole = (
                self.map(dtype, lambda _, x: x, held),
                cover(k, array, starts, held.shape),
            )
            if isinstance(narrow, Value):
                memory.write(k, narrow, whole)
            else:
                memory.copy(k, memory.cover(k, narrow), whole)

    def run(self, feeds: Sequence[Feed], state: State, body: Body) -> None:
        k = self.k
        with k.choose.part():
            if "nested loop" not in self.twists:
                self.sweep.run(feeds, state, body, self.stages)
                return
            end = k.choose.pick([k.constant(2), k.at_launch(2), k.binary("remsi", k.block, 3)])
            loop(
                k,
                k.constant(0),
                end,
                state,
                lambda _, s: self.sweep.run(feeds, s, body, self.stages),
            )


def _transpose(operand: Operand) -> Operand:
    return dataclasses.replace(operand, is_transposed=not operand.is_transposed)


class _Forward(_Block):
    def __init__(self, k: Draft, kind: type[Sweep]) -> None:
        super().__init__(k, kind, 2, _FORWARD_TWISTS)
        assert self.rows.start
        self.first_row = self.rows.start
        self.queries = self.feed(self.rows).fetch(k.constant(0))
        self.feeds = [self.feed(self.keys) for _ in range(2 - ("keys as values" in self.twists))]
        self.fetches_early = k.choose.chance(0.5)
        if "one buffer" in self.twists and self.feeds[0].shape == self.feeds[-1].shape:
            self.feeds[-1].buffer, self.fetches_early = self.feeds[0].buffer, False
        self.has_peak, self.has_total = not k.choose.chance(0.15), not k.choose.chance(0.15)
        # Scores that outlive the loop may be read before or after they turn into weights.
        self.is_in_place = not k.choose.chance(0.3)
        self.scores = None if self.is_tile else allocate(k, "fragment", self.square, "f32")

    def begin(self) -> State:
        k, vector = self.k, self.square[:1]
        state = {
            "result": self.start(self.wide, k.choose.pick([0, 0, 0, 5])),
            "peak": self.start(vector, _FIRST_PEAK),
            "total": self.start(vector, k.choose.pick([0, 1])),
        }
        if self.twists & {"uncleared scores", "scores after loop"}:
            state["scores"] = self.start(self.square, 2)
        if self.twists & {"weights after loop", "late weights"}:
            state["weights"] = self.start(self.square, 1, self.dtype)
        if "carried scalar" in self.twists:
            state["scalar"] = k.constant(1, "i32")
        return state

    def _score(self, keys: Operand, state: State) -> Held:
        k, queries = self.k, self.queries
        if "result as queries" in self.twists:
            confined = self.map(
                self.dtype, lambda _, x: products.confine(k, x, 2, "f32"), state["result"]
            )
            queries = Operand(confined)
        scores = state.get("scores") or self.scores
        if "uncleared scores" not in self.twists or not scores:
            is_inside = "scores" not in state and k.choose.chance(0.3)
            scores = self.start(self.square) if is_inside or not scores else self.clear(scores)
        return self.multiply(queries, _transpose(keys), scores)

    def _bias(self, trip: Trip, scores: Held, state: State) -> Held:
        k = self.k

        def add(find: Callable[[list[Value]], Value]) -> Held:
            return self.map(scores, lambda at, x: k.binary("addf", x, find(at)), scores)

        if "position bias" in self.twists:
            starts = [self.first_row, trip.start]
            scores = add(lambda at: k.binary("subi", *shift(k, at, starts)))
        if "loaded bias" in self.twists:
            bias = self.declare([self.rows, self.keys], self.dtype, 20)
            scores = add(
                lambda at: memory.load(k, self.locate(bias, at, self.first_row, trip.start))
            )
        if isinstance(scalar := state.get("scalar"), Value):
            scores = add(lambda at: k.binary("andi", k.binary("addi", at[1], scalar), 15))
            state["scalar"] = k.binary("addi", k.binary("muli", scalar, 3), 2)
        if "result in scores" in self.twists:
            scores = self.add_small(scores, self.reduce("maxnumf", state["result"]))
        if "total in scores" in self.twists:
            scores = self.add_small(scores, state["total"])
        return scores

    def _find_decay(self, _: list[Value], old: Value, new: Value) -> Value:
        k, rise = self.k, self.k.binary("subf", new, old)
        sign = k.select(k.compare("eq", rise, 0), k.like(old, 1), -1)
        return k.select(k.compare("lt", rise, 32), sign, 0) if k.choose.chance(0.4) else sign

    def _weigh(self, trip: Trip, scores: Held, state: State) -> tuple[Held, Held | None]:
        """The weights, and the factor of each row's earlier sums."""
        k = self.k
        into = scores if self.is_in_place else "f32"
        if not self.has_peak:
            return self.mask(trip, self.map(into, lambda _, x: self.clamp(x), scores), 0), None
        scores = self.mask(trip, scores, _MASKED)
        peak = self.combine("f32", "maxnumf", state["peak"], self.reduce("maxnumf", scores))
        decay = self.map("f32", self._find_decay, state["peak"], peak)
        state["peak"] = self.map(state["peak"], lambda _, x: x, peak)

        def weigh(_: list[Value], x: Value, highest: Value) -> Value:
            return self.clamp(k.binary("addf", k.binary("subf", x, highest), _LARGEST_WEIGHT))

        return self.map(into, weigh, scores, state["peak"]), decay

    def _add_to_total(self, weights: Held, decay: Held | None, state: State) -> None:
        k, total = self.k, state["total"]
        total = self.combine(total, "mulf", total, decay) if decay else total
        total = self.combine(total, "addf", total, self.reduce("addf", weights))
        # Neither is the same on each lane's share of the sum.
        if "total offset" in self.twists:
            total = self.map(total, lambda _, x: k.binary("addf", x, 1), total)
        if "total clamped" in self.twists:
            total = self.map(total, lambda _, x: k.binary("minnumf", x, 3000), total)
        state["total"] = total

    def _write_memory(self, trip: Trip, weights: Held) -> None:
        k = self.k
        for twist in sorted(self.twists & {"store", "atomic"}):
            array = self.declare([self.rows, self.keys], "f32")
            self.put(weights, array, self.first_row, trip.start, is_atomic=twist == "atomic")
        # Other blocks would race with this one.
        if "overwritten source" in self.twists and k.blocks == 1:
            feed, following = (
                k.choose.pick(self.feeds),
                k.binary("addi", trip.start, self.keys.tile),
            )
            with parallel(k, [k.constant(8), k.constant(8)]) as indices:
                memory.store(k, k.constant(2, self.dtype), feed.locate(indices, following))

    def write_trip(self, trip: Trip, state: State) -> None:
        k, keys = self.k, trip.fetch(self.feeds[0])
        values = keys if len(self.feeds) == 1 else None
        values = values or (trip.fetch(self.feeds[1]) if self.fetches_early else None)
        scores = self._bias(trip, self._score(keys, state), state)
        if "scores" in state:
            state["scores"] = scores
        if not values and k.choose.chance(0.3):
            values = trip.fetch(self.feeds[1])
        weights, decay = self._weigh(trip, scores, state)
        sums_late = k.choose.chance(0.2)
        if self.has_total and not sums_late:
            self._add_to_total(weights, decay, state)
        self._write_memory(trip, weights)

        result = state["result"]
        result = self.combine(result, "mulf", result, decay) if decay else result
        values, narrow = values or trip.fetch(self.feeds[1]), state.get("weights")
        is_late = narrow and "late weights" in self.twists
        if narrow and is_late:
            result = self.multiply(Operand(narrow), values, result)
        if not narrow and not self.is_tile and k.choose.chance(0.1):
            narrow = allocate(k, "shared", self.square, self.dtype)
        narrow = self.map(narrow or self.dtype, lambda _, x: x, weights)
        state["result"] = result if is_late else self.multiply(Operand(narrow), values, result)
        if "weights" in state:
            state["weights"] = narrow
        if self.has_total and sums_late:
            self._add_to_total(weights, decay, state)
        if "result after product" in self.twists:
            state["total"] = self.add_small(state["total"], self.reduce("maxnumf", state["result"]))

    def finish(self, state: State) -> None:
        k, result = self.k, state["result"]
        is_normalized = k.choose.chance(0.6)
        self.store(
            self.combine(result, "subf", result, state["total"]) if is_normalized else result
        )
        if not is_normalized or k.choose.chance(0.5):
            self.store(state["total"])
            self.store(state["peak"])
        for name in ("scores", "weights"):
            if f"{name} after loop" in self.twists:
                self.store(state[name])


def _add_forward(k: Draft, kind: type[Sweep]) -> None:
    block = _Forward(k, kind)
    state = block.begin()
    block.run(block.feeds, state, block.write_trip)
    block.finish(state)


def _add_backward(k: Draft, kind: type[Sweep]) -> None:
    """Two products make the weights of up to three more, of which the last goes to memory."""
    count = k.choose.pick([3, 4, 5, 5])
    b = _Block(k, kind, count, {"nested loop": 1})
    own = [b.feed(b.rows).fetch(k.constant(0)) for _ in range(2)]
    feeds, offsets = [b.feed(b.keys) for _ in range(2)], b.declare([b.keys], "f32", 20)
    state = {name: b.start(b.wide) for name in ["first", "second"][: count - 2]}

    def write_trip(trip: Trip, state: State) -> None:
        operands = [trip.fetch(feed) for feed in feeds]
        scores, slopes = (
            b.multiply(mine, _transpose(operand), b.start(b.square))
            for mine, operand in zip(own, operands, strict=True)
        )

        def weigh(indices: list[Value], x: Value) -> Value:
            offset = memory.load(k, b.locate(offsets, indices[1:], trip.start), 0)
            return b.clamp(k.binary("subf", x, offset))

        def scale(_: list[Value], weight: Value, slope: Value) -> Value:
            return products.confine(k, k.binary("mulf", weight, slope), 30, b.dtype)

        weights = b.mask(trip, b.map(scores, weigh, scores), 0)
        is_shared = not b.is_tile and k.choose.chance(0.8 if count == 5 else 0.2)
        into = allocate(k, "shared", b.square, b.dtype) if is_shared else b.dtype
        scaled = Operand(b.map(into, scale, weights, slopes))
        if count > 3:
            narrow = Operand(b.map(b.dtype, lambda _, x: x, weights))
            state["second"] = b.multiply(narrow, operands[1], state["second"])
        state["first"] = b.multiply(scaled, operands[0], state["first"])
        if count > 4:
            share = b.multiply(_transpose(scaled), own[0], b.start((b.keys.tile, b.head.tile)))
            array = b.declare([b.keys, b.head], "f32")
            b.put(share, array, trip.start, k.constant(0), is_atomic=True)

    b.run(feeds, state, write_trip)
    for held in state.values():
        b.store(held)


def _add_one_product(k: Draft, kind: type[Sweep]) -> None:
    b = _Block(k, kind, 1, {"nested loop": 1})
    weights = Feed(k, [b.rows, b.keys], b.batch, b.dtype, _LARGEST_OPERAND, b.is_tile)
    weights.may_stray = b.sweep.may_stray
    feeds, state = [weights, b.feed(b.keys)], {"result": b.start(b.wide)}

    def write_trip(trip: Trip, state: State) -> None:
        state["result"] = b.multiply(trip.fetch(feeds[0]), trip.fetch(feeds[1]), state["result"])

    b.stages = min(b.stages, _MOST_RING_BYTES // (2 * b.keys.tile * sum(b.wide)))
    b.run(feeds, state, write_trip)
    b.store(state["result"])


def add_attention(k: Draft) -> None:
    with k.choose.part():
        k.choose.weigh({_add_forward: 6, _add_backward: 1})(k, Sweep)


def add_sparse_attention(k: Draft) -> None:
    with k.choose.part():
        k.choose.weigh({_add_one_product: 3, _add_forward: 6, _add_backward: 0.5})(k, SparseSweep)
