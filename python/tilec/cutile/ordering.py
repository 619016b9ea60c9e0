"""Which memory orders and scopes each kind of access takes, and the compiler's names for them."""

from __future__ import annotations

from typing import NamedTuple

from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import MemoryOrder, MemoryScope, expect

_SCOPES = {MemoryScope.BLOCK: "block", MemoryScope.DEVICE: "device", MemoryScope.SYS: "system"}


class Ordering(NamedTuple):
    order: str
    scope: str


def of_update(order: object, scope: object) -> Ordering:
    """For an atomic that both reads and writes."""
    if order is MemoryOrder.WEAK:
        raise TileTypeError(f"an atomic cannot have {order}")
    order = expect(order, MemoryOrder, "memory_order")
    scope = expect(scope, MemoryScope, "memory_scope")
    if scope not in _SCOPES:
        raise TileTypeError(f"{order} needs a `memory_scope` of BLOCK, DEVICE or SYS, not {scope}")
    return Ordering(order.value, _SCOPES[scope])


def of_access(name: str, strongest: MemoryOrder, order: object, scope: object) -> Ordering | None:
    """For a load or a store, or None if it is a plain one."""
    if expect(order, MemoryOrder, "memory_order") is MemoryOrder.WEAK:
        if expect(scope, MemoryScope, "memory_scope") is not MemoryScope.NONE:
            raise TileTypeError(f"an access with {order} has no `memory_scope`")
        return None
    if order not in (MemoryOrder.RELAXED, strongest):
        raise TileTypeError(f"`ct.{name}` takes WEAK, RELAXED or {strongest.name}, not {order}")
    return of_update(order, scope)
