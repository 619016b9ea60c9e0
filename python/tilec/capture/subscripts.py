"""Works out which elements of a tile a subscript names, by NumPy's rules.

A constant that is out of range is an error, in a slice too, where NumPy would clip it. A run-time
index, or the run-time start of a slice, counts from the end if it is negative, and may be outside.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError

_Terms = list[tuple[Value, int]]
"""Values, each with its factor."""


class Run(NamedTuple):
    """What a slice takes of an axis."""

    start: int | Value
    step: int
    length: int
    place: int
    """Its axis in the result."""


Pick = int | Value
"""One position on an axis, or a tile of them. A value's dtype is `index`."""


class Selection(NamedTuple):
    axes: list[Run | Pick]
    """One for each axis of the tile."""
    shape: tiles.Shape
    """Of what is selected."""
    picked: range
    """The axes of `shape` that come from the tiles of indices, which are broadcast together."""


def select(shape: tiles.Shape, key: object) -> Selection:
    items = [_plain(item) for item in (key if isinstance(key, tuple) else (key,))]
    spare = len(shape) - sum(item is not None and item is not ... for item in items)
    if spare < 0:
        raise KernelTypeError(f"too many indices for a tile of shape {shape}")
    ellipses = sum(item is ... for item in items)
    if ellipses > 1:
        raise KernelTypeError("an index can hold only one `...`")
    if not ellipses:
        items.append(...)

    picks = [
        n for n, item in enumerate(items) if item not in (None, ...) and type(item) is not slice
    ]
    block = tiles.common_shape(*(tiles.shape_of(i) for i in items if isinstance(i, Value)))
    # The picked axes stand where the picks do, or first if something stands between those.
    block_at = picks[0] if picks and picks[-1] - picks[0] == len(picks) - 1 else 0

    axes: list[Run | Pick] = []
    sizes: list[int] = []
    for number, item in enumerate(items):
        if number == block_at:
            picked = range(len(sizes), len(sizes) + len(block))
            sizes += block
        if item is None:
            sizes.append(1)
        elif number in picks:
            axes.append(_pick(item, shape[len(axes)]))
        else:
            for part in [item] if isinstance(item, slice) else [slice(None)] * spare:
                run = _run(part, shape[len(axes)], len(sizes))
                axes.append(run)
                sizes.append(run.length)
    return Selection(axes, tuple(sizes), picked)


def _plain(item: object) -> object:
    """An SSA value for a language's value, or a number if it is one constant integer."""
    value = item.value if isinstance(item, tiles.TileValue) else item
    if not isinstance(value, Value):
        return value
    if not value.dtype.is_integer:
        raise KernelTypeError(f"an index must be an integer, not {value.type}")
    return value if value.constant is None or tiles.shape_of(value) else value.constant


def _pick(item: object, size: int) -> Pick:
    if isinstance(item, Value):
        return _from_start(item, size)
    position = tiles.constant_int(item, "an index")
    if not -size <= position < size:
        raise KernelTypeError(f"index {position} is out of range for an axis of size {size}")
    return position % size


def _from_start(position: Value, size: int) -> Value:
    index = arith.cast(position, dtypes.index)
    if position.dtype is dtypes.uint64:  # The upper half would read as negative.
        return arith.cast(arith.minimum(position, arith.like(size, position)), dtypes.index)
    if not position.dtype.is_signed:
        return index
    is_negative = arith.compare("lt", index, arith.like(0, index))
    return arith.select(is_negative, arith.add(index, arith.like(size, index)), index)


def _run(item: slice, size: int, place: int) -> Run:
    start, stop, step = map(_bound, (item.start, item.stop, item.step))
    if isinstance(step, Value):
        raise KernelTypeError("a slice's step must be a constant")
    if step == 0:
        raise KernelTypeError("a slice's step cannot be zero")
    step = step or 1

    first: int | Value
    if isinstance(start, Value) or isinstance(stop, Value):
        if not (
            isinstance(start, Value)
            and isinstance(stop, Value)
            and (span := _constant_sum([(stop, 1), (start, -1)])) is not None
        ):
            raise KernelTypeError(
                "a slice's length must be a constant; write run-time bounds as in `x[i : i + 4]`"
            )
        first, length = _from_start(start, size), len(range(0, span, step))
        if (length - 1) * abs(step) >= size:
            raise KernelTypeError(f"this slice is longer than its axis, of size {size}")
    else:
        for bound in (start, stop):
            if bound is not None and not -size <= bound + (step < 0) <= size:
                raise KernelTypeError(
                    f"the slice's bound {bound} is out of range for an axis of size {size}"
                )
        positions = range(size)[start:stop:step]
        first, length = positions.start, len(positions)
    if length == 0:
        raise KernelTypeError("this slice is empty, and a tile cannot be")
    return Run(first, step if length > 1 else 1, length, place)


def _bound(given: object) -> int | Value | None:
    bound = _plain(given)
    if not isinstance(bound, Value):
        return None if bound is None else tiles.constant_int(bound, "a slice's bound")
    if tiles.shape_of(bound):
        raise KernelTypeError("a slice's bounds must be scalars, not tiles")
    number = _constant_sum([(bound, 1)])
    return bound if number is None else number


def _constant_sum(terms: _Terms) -> int | None:
    """The sum, if the additions and multiples that computed its terms show it to be constant."""
    total, unknown = 0, Counter[Value]()
    while terms:
        deeper = Counter[Value]()
        for value, factor in terms:
            if value.constant is not None:
                total += int(value.constant) * factor
            elif parts := _terms_of(value):
                for part, weight in parts:
                    deeper[part] += factor * weight
            else:
                unknown[value] += factor
        terms = [(value, factor) for value, factor in deeper.items() if factor]
    return None if any(unknown.values()) else total


def _terms_of(value: Value) -> _Terms:
    """What the value is the sum of, or nothing if it was computed in another way."""
    op = value.definition
    match op and (op.name, *op.operands):
        case ("arith.addi" | "arith.subi") as name, Value() as a, Value() as b:
            return [(a, 1), (b, 1 if name == "arith.addi" else -1)]
        case "arith.muli", Value() as a, Value(constant=int(factor)):
            return [(a, factor)]
        case "arith.muli", Value(constant=int(factor)), Value() as b:
            return [(b, factor)]
        case "arith.extsi" | "arith.extui" | "arith.index_cast", Value() as a:
            return [(a, 1)]
    return []
