"""Arithmetic on data and on indices. It serves tiles, and scalars in parallel loops, alike."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .draft import EXTENTS, Draft
from .writer import COMPARISONS, FLOATS, Shape, Value


def mix(k: Draft, x: Value, y: Value) -> Value:
    """Some function of both, which does not cancel out where they are equal."""
    y = k.like(x, y)
    if x.dtype == "i1":
        return k.binary(k.choose.pick(["xori", "ori", "andi"]), x, y)
    if k.choose.chance(0.1):
        return k.select(k.compare(k.choose.pick(list(COMPARISONS)[:4]), x, y), x, y)
    if x.dtype in FLOATS:
        return k.binary("subf", k.absolute(x), k.binary("maxnumf", y, 3))
    op = k.choose.pick(["addi", "addi", "subi", "xori", "muli"])
    return k.binary(op, x, k.binary("muli", y, 3) if op in ("subi", "xori") else y)


def pick_fill(k: Draft, dtype: str, shape: Shape = (), number: int | None = None) -> Value:
    return k.full(k.choose.pick([0, 1, -7]) if number is None else number, dtype, shape)


def pick_bound(k: Draft) -> Value:
    """A number that is the same for the whole launch."""
    if k.theme.row_length and not k.is_odd():
        return k.at_launch(k.theme.row_length, "i32")
    number = k.choose.pick([*EXTENTS, 0, -1, -8, -16])
    if k.choose.chance(0.5):
        return k.at_launch(number, k.choose.pick(["index", "i32"]))
    return k.constant(number)


def as_index(k: Draft, data: Value) -> Value:
    """Small enough that `index` arithmetic on it cannot overflow."""
    return k.cast(k.cast(data, "i8"), "index")


def stray(k: Draft, index: Value, others: Sequence[Value], depth: int = 2) -> Value:
    """An index that grows from the given one, and may land anywhere."""
    if depth == 0 or not k.is_odd(1.5):
        return index
    index = stray(k, index, others, depth - 1)
    match k.choose.below(8):
        case 0:
            return k.binary("addi", index, k.choose.pick(others))
        case 1:
            return k.binary("subi", k.like(index, pick_bound(k)), index)
        case 2:
            op = k.choose.pick(["floordivsi", "divsi", "remsi"])
            return k.binary(op, index, k.choose.pick(EXTENTS))
        case 3:
            return k.binary("andi", index, k.choose.pick(EXTENTS) - 1)
        case 4:
            narrow = k.cast(index, k.choose.pick(["i8", "i32"]))
            return k.cast(k.binary("addi", narrow, k.choose.pick([0, 1, 96])), index.dtype)
        case 5:
            return k.like(index, k.choose.pick(others))
    op = k.choose.pick(["addi", "addi", "muli", "minsi", "maxsi"])
    return k.binary(op, index, pick_bound(k))


def pick_condition(k: Draft, indices: Sequence[Value]) -> Value:
    with k.choose.part():
        if k.choose.chance(0.2):
            op = k.choose.pick(["andi", "ori"])
            return k.binary(op, pick_condition(k, indices), pick_condition(k, indices))
        index = stray(k, k.choose.recent(indices), indices)
        bound = k.like(index, pick_bound(k))
        if not k.is_odd(1.5):
            return k.compare("lt", index, bound)
        return k.compare(k.choose.pick(list(COMPARISONS)), *k.choose.shuffle([index, bound]))


def rearrange(k: Draft, indices: Sequence[Value], shape: Shape) -> list[Value]:
    """Maps the points of a shape onto themselves, one to one."""
    moved = list(indices)
    if moved and k.is_odd(0.7):
        axis = k.choose.recent(range(len(shape)))
        index, extent = moved[axis], shape[axis]
        if shift := k.choose.pick([0, 0, 1, 8]):
            moved[axis] = k.binary("remsi", k.binary("addi", index, shift), extent)
        else:
            moved[axis] = k.binary("subi", k.like(index, extent - 1), index)
    return moved


def project(k: Draft, indices: Sequence[Value], shape: Shape, onto: Shape) -> list[Value]:
    """Maps the points of a shape into another: as a transpose, broadcast or reshape if it can."""
    if shape == onto and not k.is_odd(0.5):
        return rearrange(k, indices, onto)
    free, matched = k.choose.shuffle(range(len(shape))), []
    for extent in onto:
        if (axis := next((axis for axis in free if shape[axis] == extent), None)) is not None:
            free.remove(axis)
            matched.append(indices[axis])
        elif extent == 1:
            matched.append(k.like(indices[0], 0))
    if len(matched) == len(onto):
        return rearrange(k, matched, onto)
    flat, parts = k.flatten(indices, shape), []
    if math.prod(shape) > math.prod(onto):
        flat = k.binary("remsi", flat, math.prod(onto))
    for extent in reversed(onto[1:]):
        parts.append(k.binary("remsi", flat, extent))
        flat = k.binary("divsi", flat, extent)
    return [flat, *reversed(parts)]
