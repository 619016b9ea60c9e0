"""Atomics whose results do not depend on the order of threads or blocks."""

from __future__ import annotations

from collections.abc import Sequence

from .arrays import declare_totals
from .draft import STORED_DTYPES, Array, Buffer, Draft
from .memory import locate, update
from .scalars import as_index, pick_condition
from .writer import FLOATS, Value

_COMMUTING = ("add", "add", "add", "xor", "and", "or", "max", "min", "umax", "umin")


def _pick_mask(k: Draft, indices: Sequence[Value]) -> Value | None:
    return pick_condition(k, indices) if k.is_odd() else None


def _pick_commuting(k: Draft, dtype: str) -> str:
    return k.choose.pick(("max", "min") if dtype in FLOATS else _COMMUTING)


def swap(k: Draft, memory: Array | Buffer, indices: Sequence[Value], value: Value) -> Value:
    """Takes indices that are all different, so that the old values are certain."""
    kinds = [_pick_commuting(k, memory.dtype)] * 2 + ["exchange", "load"]
    kind = k.choose.pick(kinds + ["compare_exchange"] * (memory.dtype not in FLOATS))
    return update(k, kind, value, locate(k, memory, indices, _pick_mask(k, indices)))


def tally(k: Draft, indices: Sequence[Value], value: Value, buffer: Buffer | None = None) -> None:
    """Many elements update the same places, of the buffer or else of an array of all blocks."""
    memory = buffer or declare_totals(k, k.choose.pick([1, 7, 64]), k.pick_dtype(STORED_DTYPES))
    kind = _pick_commuting(k, memory.dtype)
    if not buffer and memory.dtype in ("f32", "f64") and k.choose.chance(0.7):
        # Nothing reads these sums, which stay below 2^24.
        kind, value = "add", k.binary("remsi", k.cast(value, "i8"), 4)
    keys = [as_index(k, value), *indices]
    bins = [k.binary("remsi", k.choose.pick(keys), extent + 1) for extent in memory.shape]
    update(k, kind, value, locate(k, memory, bins, _pick_mask(k, indices), may_stray=True))
