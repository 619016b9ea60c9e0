"""Loops over the tiles of an axis: all of them, those in a band, or those that data select."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from . import memory, products
from .arrays import declare_matrix
from .control import branch, parallel, repeat
from .draft import Array, Buffer, Draft
from .elements import allocate
from .matrices import Axis, Feed
from .products import Held, Operand
from .writer import Value

State = dict[str, Held]
"""What lives from trip to trip. A body replaces the values, and updates the buffers in place."""

# Times a tile's extent, it leaves the low 32 bits of a coordinate as they were.
_FAR = 1 << 27


def _list_values(state: State) -> list[Value]:
    return [held for held in state.values() if isinstance(held, Value)]


def _rebind(state: State, values: Sequence[Value]) -> State:
    names = [name for name, held in state.items() if isinstance(held, Value)]
    return state | dict(zip(names, values, strict=True))


def loop(
    k: Draft,
    first: Value,
    end: Value,
    state: State,
    body: Callable[[Value, State], None],
    step: int = 1,
    stages: int = 0,
) -> None:
    def write_trip(induction: Value, carried: list[Value]) -> list[Value]:
        inner = _rebind(state, carried)
        body(induction, inner)
        return _list_values(inner)

    results = repeat(k, end, _list_values(state), write_trip, first, step, stages, 0.02)
    state.update(_rebind(state, results))


def _when(k: Draft, condition: Value, state: State, body: Callable[[State], None]) -> None:
    def write_side(truth: bool) -> list[Value]:
        inner = dict(state)
        if truth:
            body(inner)
        return _list_values(inner)

    state.update(_rebind(state, branch(k, condition, _list_values(state), write_side)))


@dataclasses.dataclass(frozen=True)
class Trip:
    start: Value
    """Of its tile, in elements."""
    fetch: Callable[[Feed], Operand]


Body = Callable[[Trip, State], None]


class Sweep:
    """Goes along the keys. A block's rows may see only a band of them, about the diagonal."""

    def __init__(self, k: Draft, rows: Axis, tile: int, trips: int) -> None:
        assert rows.start
        self.k, self.rows = k, rows
        self.dtype = k.choose.pick(["index", "i32"])
        self.first_row = k.cast(rows.start, self.dtype)
        lacks, count = k.choose.pick([0, 0, 0, 8, 1, 29, tile - 1]), max(trips, 1)
        self.keys = Axis(tile, count, tile * count - lacks, None)
        self.length = self._pick_number(self.keys.extent if trips else 0)
        # As for the last queries of a sequence, or the first.
        diagonal = k.choose.pick([self.keys.extent - rows.extent] * 3 + [0, 0, 1, -tile])
        width = k.choose.pick([2 * tile, tile, 1, 17, 3 * tile + 5])
        band = k.choose.weigh({"all": 4, "causal": 6, "window": 3, "later": 1.5})
        self.most = self._pick_number(diagonal) if band in ("causal", "window") else None
        """With the next, the bounds on a key's index minus its row's."""
        self.least = None
        if band in ("window", "later"):
            self.least = self._pick_number(diagonal - width * (band == "window"))
        self.masks_tail = k.choose.chance(0.6 if lacks else 0.2)
        self.stride = k.choose.pick([1, 1, tile])
        self.order = k.choose.weigh({"rising": 10, "falling": 1, "counted": 1, "skewed": 1})
        self.may_stray = self.order == "skewed"
        self.is_regular = self.order == "rising"

    def _pick_number(self, number: int) -> Value:
        k = self.k
        return k.choose.pick([k.constant, k.at_launch, k.at_launch])(number, self.dtype)

    def _compare(self, low: Value, high: Value) -> Value:
        """One of the ways to write `low <= high`."""
        k = self.k
        match k.choose.below(5):
            case 2:
                return k.compare("ge", high, low)
            case 3:
                return k.compare("lt", low, k.binary("addi", high, 1))
            case 4:
                return k.compare("ge", k.binary("subi", high, low), 0)
        return k.compare("le", low, high)

    @property
    def has_mask(self) -> bool:
        return bool(self.most or self.least or self.masks_tail)

    def find_seen(self, trip: Trip, indices: Sequence[Value]) -> Value:
        """The mask at these indices into the trip's tile."""
        k = self.k
        row, key = (
            k.binary("addi", k.cast(index, self.dtype), start)
            for index, start in zip(indices, [self.first_row, trip.start], strict=True)
        )
        seen = k.compare("lt", key, self.length) if self.masks_tail else None
        if self.most:
            last = k.binary("addi", row, self.most)
            if seen and k.choose.chance(0.2):
                seen, last = None, k.binary("minsi", last, k.binary("subi", self.length, 1))
            seen = k.both(seen, self._compare(key, last))
        if self.least:
            seen = k.both(seen, self._compare(k.binary("addi", row, self.least), key))
        assert seen
        if k.choose.chance(0.06):
            # No trip is free of this part.
            other = k.compare("ne", k.binary("andi", k.binary("addi", key, row), 7), 3)
            seen = k.binary(k.choose.pick(["andi", "ori"]), seen, other)
        return seen

    def _pick_bounds(self) -> tuple[Value, Value]:
        """In units of the stride. They mostly leave out the tiles that no row sees."""
        k, tile = self.k, self.keys.tile
        first, end = k.constant(k.choose.pick([0] * 8 + [1, 2]), self.dtype), self.length
        if self.least and not k.choose.chance(0.15):
            nearest = k.binary("maxsi", k.binary("addi", self.first_row, self.least), 0)
            first = k.binary(k.choose.pick(["floordivsi", "divsi"]), nearest, tile)
        if self.most and not k.choose.chance(0.15):
            after = k.binary("addi", self.first_row, self.rows.tile)
            end = k.binary("minsi", k.binary("addi", after, self.most), end)
        if self.stride != 1:
            return k.binary("muli", first, tile), end
        if k.choose.chance(0.3):
            return first, k.binary("divsi", k.binary("addi", end, tile - 1), tile)
        return first, k.binary("ceildivsi", end, tile)

    def _find_start(self, induction: Value) -> Value:
        start = induction if self.stride != 1 else self.k.binary("muli", induction, self.keys.tile)
        if self.order == "falling":
            return self.k.binary("subi", self.k.like(start, self.keys.full - self.keys.tile), start)
        return self.k.binary("subi", start, 3) if self.order == "skewed" else start

    def run(self, feeds: Sequence[Feed], state: State, body: Body, stages: int) -> None:
        k, (first, end) = self.k, self._pick_bounds()
        carriers = {feed: f"{feed.array}" for feed in feeds if feed.carries and self.is_regular}
        inner = state | {name: f.point(self._find_start(first)) for f, name in carriers.items()}
        if self.order == "counted":
            inner["start"] = self._find_start(first)

        def write_trip(induction: Value, state: State) -> None:
            values = {name: held for name, held in state.items() if isinstance(held, Value)}
            start = values.get("start") or self._find_start(induction)
            body(Trip(start, lambda f: f.fetch(start, values.get(carriers.get(f, "")))), state)
            state.update({name: feed.advance(values[name]) for feed, name in carriers.items()})
            if self.order == "counted":
                state["start"] = k.binary("addi", start, self.keys.tile)

        loop(k, first, end, inner, write_trip, self.stride, stages)
        state.update({name: inner[name] for name in state})


class _Table:
    """A row of small numbers for each block, which the kernel may write before it reads them."""

    def __init__(self, k: Draft, length: int, lowest: int, highest: int, dtype: str) -> None:
        with k.choose.part():
            self.k, self.lowest, self.highest = k, lowest, highest
            self.is_short = length > 1 and k.choose.chance(0.1)
            shape = [k.blocks, length - self.is_short]
            self.memory: Array | Buffer = declare_matrix(
                k, dtype, shape, shape, k.block, highest, lowest
            )
            origin = k.choose.weigh({"given": 8, "written": 1.5, "staged": 1})
            if origin == "written":
                with parallel(k, [k.constant(length)]) as (index,):
                    self.change(index)
            elif origin == "staged":
                buffer = allocate(k, "shared", (length,), dtype)
                with parallel(k, [k.constant(length)]) as (index,):
                    memory.store(k, self.read(index, dtype), memory.Place(buffer, [index]))
                self.memory = buffer

    def _locate(self, index: Value) -> memory.Place:
        return memory.locate(self.k, self.memory, [index], may_stray=self.is_short)

    def read(self, index: Value, dtype: str) -> Value:
        return self.k.cast(memory.load(self.k, self._locate(index), 0), dtype)

    def change(self, index: Value) -> None:
        """Gives an entry the next number of its range."""
        k = self.k
        above = k.binary("addi", self.read(index, "i32"), 1 - self.lowest)
        above = k.binary("remsi", above, self.highest - self.lowest + 1)
        memory.store(k, k.binary("addi", above, self.lowest), self._locate(index))


class SparseSweep(Sweep):
    """Takes its count, its tiles, or which trips or copies happen, from arrays."""

    def __init__(self, k: Draft, rows: Axis, tile: int, trips: int) -> None:
        super().__init__(k, rows, tile, trips)
        self.stride, self.order, self.may_stray = 1, "rising", True
        kinds = {"count list": 6, "body": 4, "copy": 3, "count": 1, "list": 1, "span list": 2}
        self.uses = k.choose.weigh(kinds | {"count list body": 1, "list copy": 1}).split()

    def _pick_span(self) -> tuple[Value, Value]:
        k, count, zero = self.k, self.keys.count, self.k.constant(0)
        if "count" not in self.uses and "span" not in self.uses:
            return self._pick_bounds()
        lowest = k.choose.pick([count // 2, count // 2, 0, -1])
        end = _Table(k, 1, lowest, count, k.choose.pick(["i32", "i64"])).read(zero, self.dtype)
        if "span" in self.uses:
            return _Table(k, 1, 0, 2, "i32").read(zero, self.dtype), end
        return k.constant(0, self.dtype), end

    def run(self, feeds: Sequence[Feed], state: State, body: Body, stages: int) -> None:
        k, count, (first, end) = self.k, self.keys.count, self._pick_span()
        listed = mask = None
        strays = k.choose.pick([0, 0, 1, 2])
        if "list" in self.uses:
            listed = _Table(k, count, -strays, count - 1 + strays, k.choose.pick(["i32", "i64"]))
        if "body" in self.uses or "copy" in self.uses:
            mask = _Table(k, count, 0, k.choose.pick([1, 2]), k.choose.pick(["i8", "i32"]))
        changed = (listed or mask) if k.choose.chance(0.12) else None
        is_far = listed and self.dtype == "index" and k.choose.chance(0.15)

        # A copy that does not happen leaves the tile of an earlier trip.
        skipped = k.choose.pick([feeds, *([feed] for feed in feeds)]) if "copy" in self.uses else []
        inner = dict(state)
        for feed in skipped:
            inner[f"{feed.array}"] = (
                products.fill(k, feed.buffer, 1)
                if feed.buffer
                else k.full(1, feed.dtype, feed.shape)
            )

        def write_trip(induction: Value, state: State) -> None:
            number = listed.read(induction, self.dtype) if listed else induction
            if is_far:
                far = k.binary("addi", number, _FAR)
                number = k.select(k.compare("eq", number, 1), far, number)
            start = self._find_start(number)
            is_wanted = k.compare("ne", mask.read(induction, "i32"), 0) if mask else None

            def fetch(feed: Feed) -> Operand:
                if not is_wanted or feed not in skipped:
                    return feed.fetch(start)
                name = f"{feed.array}"
                kept = {name: state[name]}
                _when(k, is_wanted, kept, lambda s: s.update({name: feed.fetch(start).held}))
                state.update(kept)
                return Operand(kept[name], feed.is_transposed)

            if is_wanted and "body" in self.uses:
                _when(k, is_wanted, state, lambda s: body(Trip(start, fetch), s))
            else:
                body(Trip(start, fetch), state)
            if changed:
                changed.change(k.binary("minsi", k.binary("addi", induction, 1), count - 1))

        loop(k, first, end, inner, write_trip, 1, stages)
        state.update({name: inner[name] for name in state})
