"""Atomic updates of the elements that indices name, as in `ct.scatter`. Each gives the old ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import atomics, tiles
from tilec.capture.ir import Value
from tilec.cutile import ordering
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import MemoryOrder, MemoryScope, expect
from tilec.cutile.promotion import as_indices, operand, widen
from tilec.cutile.values import Array, Tile, as_array

_INTEGERS = (dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64)
_WORDS = (*_INTEGERS, dtypes.float32, dtypes.float64)


def _places(
    name: str, allowed: Sequence[dtypes.DType], array: Array, indices: object, check_bounds: object
) -> list[Value]:
    if as_array(array).value.dtype not in allowed:
        listed = ", ".join(map(str, allowed))
        raise TileTypeError(f"`ct.{name}` takes an array of {listed}, not of {array.dtype}")
    expect(check_bounds, bool, "check_bounds")
    return tiles.broadcast_all(*as_indices(indices, array.ndim, "array"))


def _spread(value: object, what: str, array: Array, places: Sequence[Value]) -> Value:
    """The value in the array's dtype and the indices' shape, which it cannot enlarge."""
    converted = widen(operand(value), array.value.dtype, what)
    return tiles.broadcast(converted, tiles.common_shape(*map(tiles.shape_of, places)))


def _define(name: str, kind: str, allowed: Sequence[dtypes.DType]) -> Callable[..., Tile]:
    def function(
        array: Array,
        indices: object,
        update: object,
        /,
        *,
        check_bounds: bool = True,
        memory_order: MemoryOrder = MemoryOrder.ACQ_REL,
        memory_scope: MemoryScope = MemoryScope.DEVICE,
    ) -> Tile:
        places = _places(name, allowed, array, indices, check_bounds)
        order, scope = ordering.of_update(memory_order, memory_scope)
        if (
            kind in ("and", "or", "xor")
            and isinstance(update, Tile)
            and update.dtype != array.dtype
        ):
            raise TileTypeError(
                f"`ct.{name}` needs an update of the array's {array.dtype}, not of {update.dtype}"
            )
        value = _spread(update, "the update", array, places)
        return Tile(atomics.update(kind, array.value, places, value, order=order, scope=scope))

    function.__name__ = function.__qualname__ = name
    return builtin(function)


atomic_xchg = _define("atomic_xchg", "exchange", _WORDS)
atomic_add = _define("atomic_add", "add", (*_WORDS, dtypes.float16, dtypes.bfloat16))
atomic_max = _define("atomic_max", "max", _INTEGERS)
atomic_min = _define("atomic_min", "min", _INTEGERS)
atomic_and = _define("atomic_and", "and", _INTEGERS)
atomic_or = _define("atomic_or", "or", _INTEGERS)
atomic_xor = _define("atomic_xor", "xor", _INTEGERS)


@builtin
def atomic_cas(
    array: Array,
    indices: object,
    expected: object,
    desired: object,
    /,
    *,
    check_bounds: bool = True,
    memory_order: MemoryOrder = MemoryOrder.ACQ_REL,
    memory_scope: MemoryScope = MemoryScope.DEVICE,
) -> Tile:
    """Stores `desired` where it finds the bits of `expected`, which is the result outside."""
    places = _places("atomic_cas", _WORDS, array, indices, check_bounds)
    order, scope = ordering.of_update(memory_order, memory_scope)
    old, new = (
        _spread(expected, "`expected`", array, places),
        _spread(desired, "`desired`", array, places),
    )
    found = atomics.update(
        "compare_exchange", array.value, places, new, expected=old, order=order, scope=scope
    )
    return Tile(array.where_inside(places, found, old))
