"""Statements that hold other statements."""

from __future__ import annotations

from . import buffers, tiles
from .arrays import MOST_TRIPS
from .control import branch, repeat
from .draft import STORED_DTYPES, Draft, Statement
from .elements import allocate
from .scalars import as_index, mix
from .writer import Value

_DEEPEST = 2


def store_unused(k: Draft, first_tile: int = 0, first_buffer: int = 0) -> None:
    """Makes what nothing has used visible in the outputs."""
    with k.choose.part():
        for tile in k.tiles[first_tile:][::-1]:
            with k.choose.part():
                if k.choose.chance(0.1 if tile.name in k.used else 1):
                    tiles.store_tile(k, tile)
    with k.choose.part():
        for buffer in k.buffers[first_buffer:][::-1]:
            with k.choose.part():
                if k.choose.chance(0.1 if buffer.name in k.used else 1):
                    buffers.store_buffer(k, buffer)


def _pick_number(k: Draft) -> Value:
    """The same for the whole block. It may come from data."""
    scalars = [as_index(k, tile) for tile in k.tiles if not tile.shape]
    return k.choose.pick([k.block, *k.trips, *scalars])


def _pick_count(k: Draft) -> Value:
    counts = [k.constant(2), k.at_launch(MOST_TRIPS), k.binary("andi", _pick_number(k), MOST_TRIPS)]
    return k.choose.pick(counts)


def _pick_carried(k: Draft) -> list[Value]:
    most = 2 if tiles.add_load in k.theme.statements else 0
    return [
        tiles.pick_operand(k, k.pick_shape(), k.pick_dtype())
        for _ in k.choose.repeat(min(most, 1), most)
    ]


def _fill_body(
    k: Draft, models: list[Value], carried: list[Value], only: Statement | None
) -> list[Value]:
    firsts = len(k.tiles) + len(carried), len(k.buffers)
    k.tiles += carried
    if only:
        only(k)
    else:
        k.add_statements(0 if models else 1, 2 if k.depth < _DEEPEST else 1)
    results = []
    for model in models:
        # Handing on another carried tile as it is makes the loop swap them.
        alike = [tile for tile in carried if tile.type == model.type]
        result = tiles.pick_expression(k, model.shape, model.dtype)
        if alike:
            result = k.choose.pick([mix(k, alike[0], result), result, *alike])
        results.append(result)
    store_unused(k, *firsts)
    return results


def add_branch(k: Draft, only: Statement | None = None) -> None:
    """Its body is the one statement, if that is given."""
    if k.depth >= _DEEPEST:
        return
    models = _pick_carried(k)

    def write_side(truth: bool) -> list[Value]:
        with k.scope():
            return _fill_body(k, models, [], only) if truth or k.choose.chance(0.5) else models

    results = branch(
        k, k.compare("eq", k.binary("andi", _pick_number(k), 1), 0), models, write_side
    )
    k.tiles += results


def add_loop(k: Draft, only: Statement | None = None) -> None:
    """Its body is the one statement, if that is given."""
    if k.depth >= _DEEPEST:
        return
    starts = _pick_carried(k)

    def write_trip(trip: Value, carried: list[Value]) -> list[Value]:
        with k.scope():
            k.trips.append(trip)
            return _fill_body(k, starts, carried, only)

    results = repeat(k, _pick_count(k), starts, write_trip)
    k.tiles += results


def add_pipeline(k: Draft) -> None:
    """A loop that asks for its copies to run ahead, and does anything at all with them."""
    if k.depth >= _DEEPEST:
        return
    staged = [
        allocate(k, "shared", k.pick_shape(), k.pick_dtype(STORED_DTYPES))
        for _ in range(k.choose.pick([1, 1, 2]))
    ]

    def write_trip(trip: Value, _: list[Value]) -> list[Value]:
        with k.scope():
            k.trips.append(trip)
            firsts = len(k.tiles), len(k.buffers)
            for buffer in staged:
                buffers.stage_input(k, buffer)
            k.buffers += staged
            k.add_statements(0, 1)
            store_unused(k, *firsts)
            return []

    repeat(k, _pick_count(k), [], write_trip, stages=k.choose.pick([2, 2, 3, 4]), while_chance=0)
