"""Atomic updates of the elements that indices name, as in `ct.scatter`. Each gives the old ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import tiles
from tilec.capture.ir import Value
from tilec.cutile import ordering
from tilec.cutile.access import where_inside
from tilec.cutile.arrays import Array, as_array
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import MemoryOrder, MemoryScope, expect
from tilec.cutile.promotion import as_indices, operand, widen
from tilec.cutile.values import Tile

_INTEGERS = (dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64)
_WORDS = (*_INTEGERS, dtypes.float32, dtypes.float64)

_ATOMICS = {
    "atomic_xchg": ("exchange", _WORDS),
    "atomic_cas": ("compare_exchange", _WORDS),
    "atomic_add": ("add", (*_WORDS, dtypes.float16, dtypes.bfloat16)),
    **{f"atomic_{kind}": (kind, _INTEGERS) for kind in ("max", "min", "and", "or", "xor")},
}


def kind_of(name: str, dtype: dtypes.DType, update: object) -> str:
    """The compiler's name for an atomic, which must take the array's dtype and the update."""
    kind, allowed = _ATOMICS[name]
    if dtype not in allowed:
        listed = ", ".join(map(str, allowed))
        raise TileTypeError(f"`ct.{name}` takes an array of {listed}, not of {dtype}")
    if kind in ("and", "or", "xor") and isinstance(update, Tile) and update.value.dtype != dtype:
        raise TileTypeError(
            f"`ct.{name}` needs an update of the array's {dtype}, not of {update.dtype}"
        )
    return kind


def _places(array: Array, indices: object, check_bounds: object) -> list[Value]:
    expect(check_bounds, bool, "check_bounds")
    return tiles.broadcast_all(*as_indices(indices, array.ndim, "array"))


def _spread(value: object, what: str, array: Array, places: Sequence[Value]) -> Value:
    """The value in the array's dtype and the indices' shape, which it cannot enlarge."""
    converted = widen(operand(value), array.storage.dtype, what)
    return tiles.broadcast(converted, tiles.common_shape(*map(tiles.shape_of, places)))


def _define(name: str) -> Callable[..., Tile]:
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
        kind = kind_of(name, as_array(array).storage.dtype, update)
        places = _places(array, indices, check_bounds)
        atomic = ordering.of_update(memory_order, memory_scope)
        value = _spread(update, "the update", array, places)
        return Tile(array.storage.update(kind, places, atomic, value=value))

    function.__name__ = function.__qualname__ = name
    return builtin(function)


atomic_xchg = _define("atomic_xchg")
atomic_add = _define("atomic_add")
atomic_max = _define("atomic_max")
atomic_min = _define("atomic_min")
atomic_and = _define("atomic_and")
atomic_or = _define("atomic_or")
atomic_xor = _define("atomic_xor")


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
    kind = kind_of("atomic_cas", as_array(array).storage.dtype, desired)
    places = _places(array, indices, check_bounds)
    atomic = ordering.of_update(memory_order, memory_scope)
    old, new = (
        _spread(expected, "`expected`", array, places),
        _spread(desired, "`desired`", array, places),
    )
    found = array.storage.update(kind, places, atomic, value=new, expected=old)
    return Tile(where_inside(array, places, found, old))
