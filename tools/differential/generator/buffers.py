"""Statements in the buffer form. A buffer is filled whole before anything else may use it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

from . import atomics, memory, tiles
from .arrays import declare_array, pick_input, pick_output
from .collectives import Collective, combine_buffers, pick_reduction, pick_scan
from .control import parallel
from .draft import STORED_DTYPES, Array, Buffer, Draft
from .elements import Iteration, allocate
from .scalars import mix, pick_condition, rearrange
from .writer import Shape, Value


def _pick_space(k: Draft) -> str:
    return k.choose.pick(["fragment", "fragment", "shared"])


@contextlib.contextmanager
def _loop_over(k: Draft, shape: Shape) -> Iterator[list[Value]]:
    """Its axes may come in another order, or its extents at launch. Some may be a nested loop."""
    order = k.choose.shuffle(range(len(shape))) if k.is_odd(0.5) else list(range(len(shape)))
    extents = [
        k.at_launch(shape[axis]) if k.is_odd(0.2) else k.constant(shape[axis]) for axis in order
    ]
    with contextlib.ExitStack() as loops:
        is_nested = len(shape) > 1 and k.is_odd(0.2)
        outer = loops.enter_context(parallel(k, extents[:-1] if is_nested else extents))
        inner = loops.enter_context(parallel(k, extents[-1:])) if is_nested else []
        yield [[*outer, *inner][order.index(axis)] for axis in range(len(shape))]


def _assign(k: Draft, target: Array | Buffer, is_whole: bool, depth: int = 2) -> None:
    with k.choose.part(), _loop_over(k, target.shape) as indices:
        value = Iteration(k, target.shape, indices, target).compute(target.dtype, depth)
        mask = pick_condition(k, indices) if not is_whole and k.is_odd() else None
        place = memory.locate(k, target, rearrange(k, indices, target.shape), mask)
        if not is_whole and k.choose.chance(0.3):
            value = mix(k, value, memory.load(k, place))
        memory.store(k, value, place)


def _make_buffer(k: Draft, shape: Shape, dtype: str) -> Buffer:
    with k.choose.part():
        buffer = allocate(k, _pick_space(k), shape, dtype)
        source = pick_input(k, shape, dtype) if k.choose.chance(0.6) else None
        if source and memory.has_extents(source) and source.dtype == dtype:
            memory.copy(k, memory.cover(k, source), memory.cover(k, buffer))
        else:
            _assign(k, buffer, is_whole=True, depth=1)
        k.buffers.append(buffer)
        return buffer


def _pick_buffer(k: Draft) -> Buffer:
    """One that parallel loops may write."""
    with k.choose.part():
        known = [buffer for buffer in k.buffers if buffer.space != "local"]
        if known and not k.choose.chance(0.15):
            return k.choose.recent(known)
        return _make_buffer(k, k.pick_shape(), k.pick_dtype())


def pick_shaped(k: Draft, shape: Shape, dtype: str) -> Buffer:
    """One of that shape that parallel loops may write. Only a new one surely has the dtype."""
    with k.choose.part():
        known = [each for each in k.buffers if each.shape == shape and each.space != "local"]
        if known and k.choose.chance(0.7):
            return k.choose.recent(known)
        return _make_buffer(k, shape, dtype)


def store_buffer(k: Draft, buffer: Buffer) -> None:
    k.used.add(buffer.name)
    target = pick_output(k, buffer.shape, buffer.dtype)
    if memory.has_extents(target) and target.dtype == buffer.dtype:
        memory.copy(k, memory.cover(k, buffer), memory.cover(k, target))
        return
    with _loop_over(k, buffer.shape) as indices:
        element = memory.load(k, memory.Place(buffer, indices))
        memory.store(k, element, memory.locate(k, target, indices))


def add_buffer(k: Draft) -> None:
    shape = k.pick_shape()
    _make_buffer(k, tuple(k.choose.shuffle(shape)) if k.is_odd() else shape, k.pick_dtype())


def add_update(k: Draft) -> None:
    buffer = _pick_buffer(k)
    _assign(k, buffer, is_whole=False)
    k.used.discard(buffer.name)


def add_store(k: Draft) -> None:
    _assign(k, pick_output(k, k.pick_shape(), k.pick_dtype()), is_whole=False)


def add_long_loop(k: Draft) -> None:
    """Too long to unroll, or as long as its array."""
    shape = k.choose.pick([(100,), (3, 33), (4500,), (40, 130), (9000,)])
    target = declare_array(k, shape, k.pick_dtype(), is_written=True)
    extents = [k.constant(extent) for extent in shape]
    if math.prod(shape) < 1000 or k.choose.chance(0.3):
        is_split = target.position[-1] is not None
        extent = (
            k.at_launch(shape[-1])
            if is_split
            else memory.get_extent(k, target, len(target.position) - 1)
        )
        extents[-1] = k.cast(extent, "index")
    with parallel(k, extents) as indices:
        value = Iteration(k, shape, indices, target).compute(target.dtype, 1)
        memory.store(k, value, memory.locate(k, target, indices))


def add_copy(k: Draft) -> None:
    """Of a part of one buffer into a part of another."""
    source = _pick_buffer(k)
    target = _make_buffer(k, source.shape, source.dtype)
    sizes = tuple(max(extent // k.choose.pick([1, 2, 3]), 1) for extent in source.shape)

    def pick_part(buffer: Buffer) -> memory.Rectangle:
        rooms = [extent - size for extent, size in zip(buffer.shape, sizes, strict=True)]
        origin = [
            k.choose.pick([k.constant(0), k.constant(room), k.binary("minsi", k.block, room)])
            for room in rooms
        ]
        return memory.Rectangle(buffer, origin, sizes)

    memory.copy(k, pick_part(source), pick_part(target))


def _map_in_place(
    k: Draft, buffer: Buffer, function: Callable[[Draft, Value], Value] | None
) -> None:
    if function:
        with _loop_over(k, buffer.shape) as indices:
            place = memory.Place(buffer, indices)
            memory.store(k, function(k, memory.load(k, place)), place)


def _apply(k: Draft, pick: Callable[[Draft, Shape, str], Collective]) -> None:
    first = _pick_buffer(k)
    collective = pick(k, first.shape, first.dtype)
    dtypes = collective.combiner.dtypes
    sources = [first if first.dtype == dtypes[0] else _make_buffer(k, first.shape, dtypes[0])]
    sources += [_make_buffer(k, first.shape, dtype) for dtype in dtypes[1:]]
    k.used.update(source.name for source in sources)
    _map_in_place(k, sources[0], collective.combiner.prepare)
    if pick is pick_scan and k.choose.chance(0.5):
        targets = sources
        k.used.difference_update(source.name for source in sources)
    else:
        shape = collective.shape or (1,)
        if pick is pick_reduction and k.choose.chance(0.3):
            shape = tuple(1 if axis in collective.axes else n for axis, n in enumerate(first.shape))
        targets = [allocate(k, _pick_space(k), shape, dtype) for dtype in dtypes]
    combine_buffers(k, collective, sources, targets)
    _map_in_place(k, targets[0], collective.combiner.finish)
    k.buffers += [target for target in targets if target not in k.buffers]


def add_reduction(k: Draft) -> None:
    _apply(k, pick_reduction)


def add_scan(k: Draft) -> None:
    _apply(k, pick_scan)


def add_atomic(k: Draft) -> None:
    shape, buffer = k.pick_shape(), None
    if k.choose.chance(0.7):
        buffer = _make_buffer(k, k.choose.pick([(7,), (3, 8), shape]), k.pick_dtype(STORED_DTYPES))
    olds = (
        allocate(k, "fragment", shape, buffer.dtype) if buffer and buffer.shape == shape else None
    )
    with _loop_over(k, shape) as indices:
        value = Iteration(k, shape, indices, buffer).compute(k.pick_dtype(), 0)
        if buffer and olds:
            memory.store(k, atomics.swap(k, buffer, indices, value), memory.Place(olds, indices))
        else:
            atomics.tally(k, indices, value, buffer)
    k.buffers += [olds] if olds else []


def add_scalar_access(k: Draft) -> None:
    """One element is read or written once for the block."""
    target = (
        pick_output(k, k.pick_shape(), k.pick_dtype()) if k.choose.chance(0.4) else _pick_buffer(k)
    )
    starts = [k.constant(0), k.constant(37), k.block, *k.trips]
    indices = [k.binary("remsi", k.choose.pick(starts), extent) for extent in target.shape]
    action = k.choose.pick(["load", "store", "atomic", "atomic"])
    if action == "store":
        memory.store(k, tiles.pick_operand(k, ()), memory.locate(k, target, indices))
    elif action == "atomic" and target.dtype in STORED_DTYPES:
        k.tiles.append(atomics.swap(k, target, indices, tiles.pick_operand(k, ())))
    else:
        k.tiles.append(memory.load(k, memory.locate(k, target, indices)))


def add_table(k: Draft) -> None:
    """A small buffer that the block fills element by element, and a loop then reads."""
    space = k.choose.pick([*["local"] * 3, "shared", *["fragment"] * 7])
    table = allocate(k, space, (k.choose.pick([2, 3, 4]),), k.pick_dtype())
    seed = tiles.pick_operand(k, (), table.dtype)
    for entry in range(table.shape[0]):
        memory.store(
            k, mix(k, seed, k.constant(entry + 5, "i8")), memory.Place(table, [k.constant(entry)])
        )
    target = pick_output(k, k.pick_shape(), table.dtype)
    with _loop_over(k, target.shape) as indices:
        key = k.binary("remsi", k.choose.pick(indices), table.shape[0])
        memory.store(
            k, memory.load(k, memory.Place(table, [key])), memory.locate(k, target, indices)
        )
    k.buffers.append(table)
    k.used.add(table.name)


def stage_input(k: Draft, buffer: Buffer) -> None:
    """A copy that a pipelined loop could run ahead, unless another statement is in the way."""
    source, padding = pick_input(k, buffer.shape, buffer.dtype), k.choose.pick([0, 0, 0, 0, 1])
    if memory.has_extents(source) and source.dtype == buffer.dtype:
        memory.copy(k, memory.cover(k, source), memory.cover(k, buffer), padding)
        return
    with _loop_over(k, buffer.shape) as indices:
        element = memory.load(k, memory.locate(k, source, indices), padding)
        memory.store(k, element, memory.Place(buffer, indices))


def add_tile_access(k: Draft) -> None:
    """Where the two forms meet."""
    buffer = _pick_buffer(k)
    if k.choose.chance(0.5):
        tiles.store_to(k, tiles.pick_operand(k, buffer.shape), buffer)
        k.used.discard(buffer.name)
    else:
        k.tiles.append(tiles.load_from(k, buffer))
        k.used.add(buffer.name)
