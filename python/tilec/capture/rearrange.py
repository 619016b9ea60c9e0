"""Joins tiles, takes them apart and reorders their elements. Operands have one dtype already."""

from __future__ import annotations

from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import arith, indexing, tiles
from tilec.capture.ir import Pointer, Value
from tilec.errors import KernelTypeError


def _on_axis(axis: int, item: object) -> tuple[object, ...]:
    return (*[slice(None)] * axis, item)


def concatenate(values: Sequence[Value], axis: int) -> Value:
    """The tiles end to end along an axis, on which alone their sizes may differ."""
    shapes = [tiles.shape_of(value) for value in values]
    axis = tiles.normalize_axis(axis, len(shapes[0]))
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        listed = " and ".join(map(str, shapes))
        raise KernelTypeError(f"the shapes {listed} differ on an axis other than {axis}")
    total = [*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :]]
    result, start = tiles.full(0, values[0].dtype, total), 0
    for value, shape in zip(values, shapes, strict=True):
        result = indexing.assign(result, _on_axis(axis, slice(start, start + shape[axis])), value)
        start += shape[axis]
    return result


def join(*values: Value) -> Value:
    """Stacks the values, once they are broadcast together, along a new last axis."""
    return concatenate([tiles.expand_dims(each, -1) for each in tiles.broadcast_all(*values)], -1)


def split(value: Value) -> list[Value]:
    """The reverse of `join`."""
    return [indexing.read(value, (..., part)) for part in range(tiles.shape_of(value)[-1])]


def flip(value: Value, axis: int) -> Value:
    axis = tiles.normalize_axis(axis, len(tiles.shape_of(value)))
    return indexing.read(value, _on_axis(axis, slice(None, None, -1)))


def take_along(value: Value, indices: Value, axis: int) -> Value:
    """As `numpy.take_along_axis`, but an index that is negative or too large gives zero."""
    shape, wanted = tiles.shape_of(value), tiles.shape_of(indices)
    axis = tiles.normalize_axis(axis, len(shape))
    if not indices.dtype.is_integer:
        raise KernelTypeError(f"indices must be integers, not {indices.dtype}")
    if len(wanted) != len(shape) or wanted != (*shape[:axis], wanted[axis], *shape[axis + 1 :]):
        raise KernelTypeError(
            f"the shapes {shape} and {wanted} differ on an axis other than {axis}"
        )
    places = [tiles.positions(wanted, each) for each in range(len(shape))]
    places[axis] = arith.cast(indices, dtypes.index)
    return tiles.take(value, places)


def sort(value: Value, axis: int, *, descending: bool = False) -> Value:
    """NaN ranks above every number.

    It is a bitonic network whose comparisons all point one way, so it sorts any length: a partner
    past the end would rank last, and never moves.
    """
    shape = tiles.shape_of(value)
    axis = tiles.normalize_axis(axis, len(shape))
    if isinstance(value.dtype, Pointer):
        raise KernelTypeError("pointers cannot be sorted")
    here = tiles.broadcast(tiles.positions(shape, axis), shape)
    for level in range((shape[axis] - 1).bit_length()):
        for bits in ((2 << level) - 1, *(1 << lower for lower in reversed(range(level)))):
            partner = arith.bit_xor(here, arith.like(bits, here))
            exists = arith.compare("lt", partner, arith.like(shape[axis], here))
            other = take_along(value, arith.select(exists, partner, here), axis)
            keeps_lesser = arith.compare("gt" if descending else "lt", here, partner)
            swaps = arith.select(keeps_lesser, _is_above(value, other), _is_above(other, value))
            value = arith.select(swaps, other, value)
    return value


def _is_above(a: Value, b: Value) -> Value:
    if not a.dtype.is_float:
        return arith.compare("gt", a, b)
    return arith.bit_not(arith.bit_or(arith.compare("le", a, b), arith.is_nan(b)))
