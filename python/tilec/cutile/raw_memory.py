"""`Array.get_raw_memory`: elements by their offset from an array's first, with no bounds."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import arith, memory, tiles
from tilec.capture import atomics as updates
from tilec.capture.ir import Value
from tilec.cutile import access, atomics, ordering
from tilec.cutile.arrays import Handle
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import MemoryOrder, MemoryScope
from tilec.cutile.promotion import convert, dtype_of, operand, widen
from tilec.cutile.storage import Storage
from tilec.cutile.values import Tile


def _atomic(name: str) -> Callable[..., Tile]:
    def method(
        self: RawArrayMemory,
        offset: object,
        update: object,
        /,
        *,
        mask: object = None,
        memory_order: MemoryOrder = MemoryOrder.ACQ_REL,
        memory_scope: MemoryScope = MemoryScope.DEVICE,
    ) -> Tile:
        kind = atomics.kind_of(name, self.storage.dtype, update)
        order, scope = ordering.of_update(memory_order, memory_scope)
        pointers, live = self._locate(offset, mask)
        value = self._spread(update, "the update", pointers)
        return Tile(updates.update(kind, pointers, (), value, mask=live, order=order, scope=scope))

    method.__name__ = method.__qualname__ = f"{name}_offset"
    return method


class RawArrayMemory(Handle):
    """Only a mask guards its accesses."""

    def __init__(self, storage: Storage) -> None:
        super().__init__(storage)
        self._first = storage.pointer()

    def type_key(self) -> str:
        return f"raw memory of {self.dtype}"

    def mergeable(self) -> RawArrayMemory:
        return self

    def parts(self) -> Sequence[Value]:
        return (self._first,)

    def rebuild(self, parts: Sequence[Value]) -> RawArrayMemory:
        moved = self.on(self.storage)
        (moved._first,) = parts
        return moved

    def _locate(self, offset: object, mask: object) -> tuple[Value, Value]:
        if not (dtype := dtype_of(operand(offset))).is_integer:
            raise TileTypeError(f"an offset must be an integer, not {dtype}")
        pointers = memory.offset(self._first, convert(operand(offset), dtypes.index))
        return pointers, tiles.broadcast(access.as_mask(mask), tiles.shape_of(pointers))

    def _spread(self, value: object, what: str, pointers: Value) -> Value:
        converted = widen(operand(value), self.storage.dtype, what)
        return tiles.broadcast(converted, tiles.shape_of(pointers))

    def load_offset(
        self,
        offset: object,
        /,
        *,
        mask: object = None,
        padding_value: object = 0,
        latency: int | None = None,
    ) -> Tile:
        access.check_hints(True, latency)
        pointers, live = self._locate(offset, mask)
        fill = access.padding_of(0 if padding_value is None else padding_value, self.storage.dtype)
        return Tile(memory.load(pointers, live, tiles.broadcast(fill, tiles.shape_of(pointers))))

    def store_offset(
        self, offset: object, value: object, /, *, mask: object = None, latency: int | None = None
    ) -> None:
        access.check_hints(True, latency)
        pointers, live = self._locate(offset, mask)
        memory.store(pointers, self._spread(value, "the stored value", pointers), live)

    def atomic_cas_offset(
        self,
        offset: object,
        expected: object,
        desired: object,
        /,
        *,
        mask: object = None,
        memory_order: MemoryOrder = MemoryOrder.ACQ_REL,
        memory_scope: MemoryScope = MemoryScope.DEVICE,
    ) -> Tile:
        """Gives `expected` where it is masked."""
        kind = atomics.kind_of("atomic_cas", self.storage.dtype, desired)
        order, scope = ordering.of_update(memory_order, memory_scope)
        pointers, live = self._locate(offset, mask)
        old = self._spread(expected, "`expected`", pointers)
        new = self._spread(desired, "`desired`", pointers)
        found = updates.update(
            kind, pointers, (), new, expected=old, mask=live, order=order, scope=scope
        )
        return Tile(arith.select(live, found, old))

    atomic_xchg_offset = _atomic("atomic_xchg")
    atomic_add_offset = _atomic("atomic_add")
    atomic_max_offset = _atomic("atomic_max")
    atomic_min_offset = _atomic("atomic_min")
    atomic_and_offset = _atomic("atomic_and")
    atomic_or_offset = _atomic("atomic_or")
    atomic_xor_offset = _atomic("atomic_xor")
