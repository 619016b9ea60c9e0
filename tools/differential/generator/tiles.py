"""Statements in the value form."""

from __future__ import annotations

import math

from . import atomics, memory
from .arrays import MOST_TRIPS, declare_array, pick_input, pick_output
from .collectives import Collective, combine_tiles, pick_reduction, pick_scan
from .control import repeat
from .draft import Array, Buffer, Draft
from .scalars import as_index, mix, pick_condition, pick_fill, project, rearrange, stray
from .writer import Shape, Value, in_mlir, in_numpy, types


def make_indices(k: Draft, shape: Shape, dtype: str = "i32") -> list[Value]:
    if len(shape) > 1 and k.is_odd(0.2):
        flat = k.reshape(k.iota(math.prod(shape), dtype), shape)
        return project(k, [flat], (math.prod(shape),), shape)
    lines = [(extent,) + (1,) * (len(shape) - axis - 1) for axis, extent in enumerate(shape)]
    return [k.broadcast(k.reshape(k.iota(line[0], dtype), line), shape) for line in lines]


def _pick_place(k: Draft, array: Array | Buffer) -> memory.Place:
    """Different places of the window, in its shape."""
    dtype = k.choose.pick(["i32", "index"])
    indices = rearrange(k, make_indices(k, array.shape, dtype), array.shape)
    mask = pick_condition(k, indices) if k.is_odd(0.7) else None
    if isinstance(array, Array) and not array.is_written and k.is_odd():
        indices = [stray(k, index, indices) for index in indices]
        return memory.locate(k, array, indices, mask, may_stray=True)
    if k.is_odd(0.4):
        indices[-1] = k.binary("addi", indices[-1], k.choose.pick([1, 8]))
        mask = k.both(mask, k.compare("lt", indices[-1], array.shape[-1]))
    return memory.locate(k, array, indices, mask)


def load_from(k: Draft, source: Array | Buffer) -> Value:
    with k.choose.part():
        if memory.has_extents(source) and not k.choose.chance(0.4):
            return k.reshape(memory.read(k, memory.cover(k, source)), source.shape)
        return memory.load(k, _pick_place(k, source))


def store_to(k: Draft, tile: Value, target: Array | Buffer) -> None:
    with k.choose.part():
        if memory.has_extents(target) and not k.choose.chance(0.4):
            memory.write(k, tile, memory.cover(k, target))
        else:
            memory.store(k, tile, _pick_place(k, target))


def store_tile(k: Draft, tile: Value) -> None:
    target = pick_output(k, tile.shape or (1,), tile.dtype)
    if tile.shape:
        store_to(k, tile, target)
    else:
        memory.store(k, tile, memory.locate(k, target, [k.constant(0)]))


def _take(k: Draft, tile: Value, indices: list[Value]) -> Value:
    indices = [k.cast(index, "index") for index in indices]
    mlir = f"tile.take %{tile}[{in_mlir(indices)} : {types(indices)}] : {tile.type} -> {{type}}"
    return k.let(mlir, f"load({tile}, 0, live, {in_numpy(indices)})", tile.dtype, indices[0].shape)


def _view(k: Draft, tile: Value, shape: Shape) -> Value | None:
    """The tile in that shape by a permutation, reshape or broadcast, if one gives it."""
    if tile.shape == shape:
        return tile
    if sorted(tile.shape) == sorted(shape):
        free = list(enumerate(tile.shape))
        order = [free.pop([n for _, n in free].index(extent))[0] for extent in shape]
        return k.permute(tile, order)
    if math.prod(tile.shape) == math.prod(shape):
        return k.reshape(tile, shape)
    left = [extent for extent in tile.shape if extent != 1]
    padded = tuple(left.pop(0) if left[:1] == [extent] else 1 for extent in shape)
    return None if left else k.broadcast(k.reshape(tile, padded) if tile.shape else tile, shape)


def pick_operand(k: Draft, shape: Shape, dtype: str | None = None) -> Value:
    """A tile in scope, brought into that shape, or else a new one."""
    with k.choose.part():
        tile = None
        if k.tiles and k.choose.chance(0.8):
            known = k.choose.recent(k.tiles)
            tile = _view(k, known, shape)
            if not tile and shape and k.is_odd():
                tile = _take(k, known, project(k, make_indices(k, shape), shape, known.shape))
            k.used.update([known.name] if tile else [])
        if not tile:
            array = pick_input(k, shape or (1,), dtype or k.pick_dtype())
            tile = k.reshape(load_from(k, array), shape)
        return k.cast(tile, dtype or tile.dtype)


def pick_expression(k: Draft, shape: Shape, dtype: str) -> Value:
    tile = pick_operand(k, shape, dtype)
    for _ in k.choose.repeat(0, 1):
        tile = mix(k, tile, pick_operand(k, shape))
    if k.choose.chance(0.05):
        tile = mix(k, tile, k.cast(tile, "i1"))
    if shape and k.choose.chance(0.15):
        tile = k.select(pick_condition(k, make_indices(k, shape)), tile, pick_fill(k, dtype, shape))
    return tile


def add_load(k: Draft) -> None:
    k.tiles.append(load_from(k, pick_input(k, k.pick_shape(), k.pick_dtype())))


def add_store(k: Draft) -> None:
    store_tile(k, pick_expression(k, k.pick_shape(), k.pick_dtype()))


def add_arithmetic(k: Draft) -> None:
    shape = k.pick_shape()
    k.tiles.append(mix(k, pick_expression(k, shape, k.pick_dtype()), pick_operand(k, shape)))


def add_permute(k: Draft) -> None:
    tile = pick_operand(k, k.pick_shape())
    k.tiles.append(k.permute(tile, k.choose.shuffle(range(len(tile.shape))[::-1])))


def add_reshape(k: Draft) -> None:
    tile = pick_operand(k, k.pick_shape())
    left, shape = math.prod(tile.shape), []
    for _ in range(k.choose.below(3)):
        shape.append(k.choose.pick([n for n in range(1, left + 1) if left % n == 0]))
        left //= shape[-1]
    k.tiles.append(k.reshape(tile, (*shape, left)))


def add_take(k: Draft) -> None:
    """A slice, or a lookup by data."""
    tile = pick_operand(k, k.pick_shape())
    axis, step = k.choose.recent(range(len(tile.shape))), k.choose.pick([1, 1, 2])
    shape = list(tile.shape)
    shape[axis] = max(shape[axis] // k.choose.pick([1, 2, 3]), 1)
    indices = make_indices(k, tuple(shape), "index")
    if k.choose.chance(0.3):
        indices[axis] = k.binary("remsi", as_index(k, pick_operand(k, tuple(shape))), shape[axis])
    else:
        start = k.choose.pick([0, 1, tile.shape[axis] - shape[axis], -1])
        indices[axis] = k.binary("addi", k.binary("muli", indices[axis], step), start)
    k.tiles.append(_take(k, tile, indices))


def apply(k: Draft, collective: Collective, tile: Value) -> list[Value]:
    combiner = collective.combiner
    sources = [k.cast(tile, combiner.dtypes[0])]
    sources += [pick_operand(k, tile.shape, dtype) for dtype in combiner.dtypes[1:]]
    if combiner.prepare:
        sources[0] = combiner.prepare(k, sources[0])
    results = combine_tiles(k, collective, sources)
    if combiner.finish:
        results[0] = combiner.finish(k, results[0])
    return results


def add_reduction(k: Draft, shape: Shape | None = None) -> None:
    """Often its result goes back over the tile, as in a softmax."""
    tile = pick_expression(k, shape or k.pick_shape(), k.pick_dtype())
    reduction = pick_reduction(k, tile.shape, tile.dtype)
    results = apply(k, reduction, tile)
    if k.choose.chance(0.5):
        kept = tuple(1 if axis in reduction.axes else n for axis, n in enumerate(tile.shape))
        results[-1] = mix(k, tile, k.reshape(results[-1], kept))
    k.tiles += results


def add_scan(k: Draft) -> None:
    tile = pick_expression(k, k.pick_shape(), k.pick_dtype())
    k.tiles += apply(k, pick_scan(k, tile.shape, tile.dtype), tile)


def add_atomic(k: Draft) -> None:
    tile = pick_operand(k, k.pick_shape())
    indices = make_indices(k, tile.shape, "index")
    if k.choose.chance(0.5):
        atomics.tally(k, indices, tile)
    else:
        k.tiles.append(atomics.swap(k, pick_output(k, tile.shape, tile.dtype), indices, tile))


def add_assertion(k: Draft) -> None:
    """It holds for the tile's own elements, but would not for padding."""
    shape = k.pick_shape()
    holds = k.compare("lt", make_indices(k, shape)[-1], k.at_launch(shape[-1], "i32"))
    k.line(f'tile.assert %{holds}, "an element is outside its tile" : {holds.type}')


def add_pointer_walk(k: Draft) -> None:
    """A loop that carries a tile of pointers, or else of offsets, along a longer array."""
    shape = k.pick_shape()
    array = declare_array(k, (*shape[:-1], shape[-1] * MOST_TRIPS), k.pick_dtype(), False)
    indices = make_indices(k, shape)
    carries_pointers = array.view.is_pointer and not any(array.is_ragged)
    first = memory.locate(k, array, indices).indices[0] if carries_pointers else indices[-1]

    def step(trip: Value, carried: list[Value]) -> list[Value]:
        at, total = carried
        if carries_pointers:
            place = memory.Place(array, [at])
            at = memory.advance(k, at, k.full(shape[-1] * array.view.strides[-1], "i32", shape))
        else:
            place = memory.locate(k, array, [*indices[:-1], at])
            at = k.binary("addi", at, shape[-1])
        return [at, mix(k, total, memory.load(k, place))]

    starts = [first, pick_fill(k, array.dtype, shape)]
    k.tiles.append(repeat(k, k.at_launch(MOST_TRIPS), starts, step)[1])
