"""Declares array arguments as statements need them. Blocks never race, since each writes and reads
back only its own window."""

from __future__ import annotations

import dataclasses
import math

from ..case import View
from .draft import STORED_DTYPES, Array, Draft
from .writer import FLOATS, Shape, Value, spell

MOST_TRIPS = 3


def _tile_windows(k: Draft, window: Shape) -> tuple[list[int], list[Value | None]]:
    """The extents that hold every block's window, and the position of this block's."""
    extents = list(window)
    numbers: list[Value | None] = [None] * len(window)
    sweeps = bool(k.trips) and k.choose.chance(0.6)
    axes = list(range(len(window) - bool(sweeps or k.theme.row_length)))
    if len(k.grid) == 2 and len(axes) >= 2:
        splits = list(zip(k.choose.shuffle(axes), k.block_indices, k.grid, strict=False))
    elif axes and k.choose.chance(0.75):
        splits = [(k.choose.pick(axes), k.block, k.blocks)]
    else:
        extents, numbers, splits = [1, *extents], [None, *numbers], [(0, k.block, k.blocks)]
    if sweeps:
        splits.append((-1, k.trips[-1], MOST_TRIPS))
    for axis, number, count in splits:
        numbers[axis] = number
        extents[axis] *= count
    return extents, numbers


def _lay_out(k: Draft, shape: list[int]) -> tuple[list[int], str]:
    """Strides, and the layout in a memref's type."""
    order = list(range(len(shape)))
    if len(shape) > 1 and k.choose.chance(k.theme.transposed):
        order[-2:] = order[-1], order[-2]
    padding = k.choose.pick([0, 0, 0, 16, 5, -shape[order[-1]] % 16])
    if k.choose.chance(k.theme.sliced) or (k.theme.is_tidy and padding == 5):
        padding = -shape[order[-1]] % 16
    strides, step = [0] * len(shape), 2 if k.is_odd(0.1) else 1
    for axis in reversed(order):
        strides[axis] = step
        step = step * shape[axis] + (padding if axis == order[-1] else 0)
    if strides == [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]:
        return strides, ""
    shows_unit = k.choose.chance(0.7)
    known = [
        "1" if shows_unit and axis == order[-1] and strides[axis] == 1 else "?"
        for axis in range(len(shape))
    ]
    return strides, f", strided<[{', '.join(known)}]>"


def _pick_extents(k: Draft, full: list[int]) -> list[int]:
    shape = [max(extent - k.choose.pick([1, 3, 8]), 1) if k.is_odd() else extent for extent in full]
    if k.theme.row_length and full[-1] == k.theme.shape[-1]:
        shape[-1] = k.theme.row_length
    return shape


def _declare(
    k: Draft,
    dtype: str,
    window: Shape,
    shape: list[int],
    full: list[int],
    position: list[Value | None],
    is_written: bool,
    limit: int = View.limit,
    lowest: int | None = None,
) -> Array:
    """`full` is the shape that would hold every window."""
    strides, layout = _lay_out(k, shape)
    name, is_pointer, is_static = k.name("a"), k.choose.chance(0.45), k.choose.chance(0.3)
    skew = k.choose.pick([1, 2, 3, 7]) if k.choose.chance(k.theme.skewed) else 0
    view = View(name, dtype, name, shape, strides, skew, is_pointer, limit, lowest)
    memref = spell("memref", shape if is_static else "?" * len(shape), dtype + layout)
    array = Array(
        view,
        f"!tile.ptr<{dtype}>" if is_pointer else memref,
        window,
        tuple(position),
        tuple(extent < whole for extent, whole in zip(shape, full, strict=True)),
        k.choose.pick(["i32", "i32", "i64", "index"]) if is_pointer else "index",
        is_static,
        is_written,
    )
    k.arguments[name] = view, array.type
    return array


def declare_array(k: Draft, window: Shape, dtype: str, is_written: bool) -> Array:
    with k.choose.part():
        dtype = dtype if dtype in STORED_DTYPES else "i16"
        full, position = _tile_windows(k, window)
        shape = _pick_extents(k, full)
        k.arrays.append(_declare(k, dtype, window, shape, full, position, is_written))
        return k.arrays[-1]


def declare_totals(k: Draft, bins: int, dtype: str) -> Array:
    """An array that all blocks update, and that no other statement sees."""
    with k.choose.part():
        return _declare(k, dtype, (bins,), _pick_extents(k, [bins]), [bins], [None], True)


def declare_matrix(
    k: Draft,
    dtype: str,
    shape: list[int],
    full: list[int],
    batch: Value | None,
    limit: int,
    lowest: int | None = None,
) -> Array:
    """An array that only one product sees. Each block's window is all of it, or of one batch."""
    with k.choose.part():
        position = [batch] + [None] * (len(shape) - 1)
        window = tuple(full[bool(batch) :])
        return _declare(k, dtype, window, shape, full, position, True, limit, lowest)


def _perhaps_alias(k: Draft, array: Array) -> Array:
    if not k.choose.chance(0.2):
        return array
    view = dataclasses.replace(array.view, name=k.name("a"))
    k.arguments[view.name] = view, array.type
    return dataclasses.replace(array, view=view)


def pick_input(k: Draft, window: Shape, dtype: str) -> Array:
    """Often one that the block has written."""
    with k.choose.part():
        known = [array for array in k.arrays if array.shape == window]
        if known and k.choose.chance(0.6):
            return _perhaps_alias(k, k.choose.recent(known))
        return declare_array(k, window, dtype, is_written=k.choose.chance(0.3))


def pick_output(k: Draft, window: Shape, dtype: str) -> Array:
    with k.choose.part():
        known = [array for array in k.arrays if array.shape == window and array.is_written]
        if known and k.choose.chance(0.3):
            return _perhaps_alias(k, k.choose.recent(known))
        if dtype in FLOATS and k.choose.chance(0.4):
            dtype = k.choose.pick([other for other in ("f32", "f16", "f64") if other != dtype])
        return declare_array(k, window, dtype, is_written=True)
