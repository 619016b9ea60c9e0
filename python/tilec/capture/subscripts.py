"""Works out which elements of a tile a subscript names, by NumPy's rules.

A constant that is out of range is an error, in a slice too, where NumPy would clip it. A run-time
index, or the run-time start of a slice, counts from the end if it is negative, and may be outside.
"""

from __future__ import annotations

from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError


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
    start, stop, given = map(_plain, (item.start, item.stop, item.step))
    if isinstance(given, Value):
        raise KernelTypeError("a slice's step must be a constant")
    step = 1 if given is None else tiles.constant_int(given, "a slice's step")
    if step == 0:
        raise KernelTypeError("a slice's step cannot be zero")

    first: int | Value
    if isinstance(start, Value) or isinstance(stop, Value):
        if not isinstance(start, Value) or not isinstance(stop, Value):
            raise KernelTypeError(_VARYING_LENGTH)
        if tiles.shape_of(start) or tiles.shape_of(stop):
            raise KernelTypeError("a slice's bounds must be scalars, not tiles")
        first, length = _from_start(start, size), len(range(0, _difference(stop, start), step))
        if (length - 1) * abs(step) >= size:
            raise KernelTypeError(f"this slice is longer than its axis, of size {size}")
    else:
        bounds = [
            b if b is None else tiles.constant_int(b, "a slice's bound") for b in (start, stop)
        ]
        for bound in bounds:
            if bound is not None and not -size <= bound + (step < 0) <= size:
                raise KernelTypeError(
                    f"the slice's bound {bound} is out of range for an axis of size {size}"
                )
        positions = range(size)[bounds[0] : bounds[1] : step]
        first, length = positions.start, len(positions)
    if length == 0:
        raise KernelTypeError("this slice is empty, and a tile cannot be")
    return Run(first, step if length > 1 else 1, length, place)


_VARYING_LENGTH = (
    "a slice's length must be a constant; write run-time bounds as in `x[start : start + 4]`"
)


def _difference(a: Value, b: Value) -> int:
    """`a - b`, where the sums and multiples that computed the two show it to be constant."""
    terms, constant = {a: 1}, 0
    terms[b] = terms.get(b, 0) - 1
    while expandable := [v for v, factor in terms.items() if factor and _linear(v) is not None]:
        for value in expandable:
            factor = terms.pop(value)
            for part, weight in _linear(value) or ():
                if part.constant is None:
                    terms[part] = terms.get(part, 0) + factor * weight
                else:
                    constant += int(part.constant) * factor * weight
    if any(terms.values()):
        raise KernelTypeError(_VARYING_LENGTH)
    return constant


def _linear(value: Value) -> list[tuple[Value, int]] | None:
    """The values, each with its factor, that this one is the sum of."""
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
    return None
