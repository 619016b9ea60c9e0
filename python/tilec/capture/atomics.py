"""Atomic updates, through pointers or an array's indices."""

from __future__ import annotations

from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.builder import current
from tilec.capture.ir import Attribute, DenseArray, Number, Pointer, Type, Value
from tilec.errors import KernelTypeError

# Each in the order of the dialect's enum.
KINDS = ("load", "exchange", "compare_exchange", "add", "and", "or", "xor", "max", "min")
ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = ("block", "device", "system")
_UNSIGNED_KINDS = (*KINDS, "umax", "umin")


def update(
    kind: str,
    memory: Value,
    indices: Sequence[Value] = (),
    value: Value | None = None,
    *,
    expected: Value | None = None,
    mask: Value | None = None,
    order: str = "relaxed",
    scope: str = "device",
) -> Value:
    """The old elements, or zero where masked or outside. Values have the memory's dtype already."""
    is_pointer = isinstance(memory.dtype, Pointer)
    dtype = memory.dtype.pointee if isinstance(memory.dtype, Pointer) else memory.dtype
    if dtype is dtypes.bool_ or (dtype.is_float and kind in ("and", "or", "xor")):
        raise KernelTypeError(f"there is no atomic {kind.replace('_', ' and ')} of {dtype}")
    if kind == "load" and order in ("release", "acq_rel"):
        raise KernelTypeError(f"an atomic load cannot have the order {order}")
    if dtype.kind == "uint" and kind in ("max", "min"):
        kind = "u" + kind

    places = [memory] if is_pointer else [arith.cast(index, dtypes.index) for index in indices]
    optional = (value, expected, mask)
    operands = tiles.broadcast_all(*places, *(each for each in optional if each is not None))
    counts = (1, len(indices), *(int(each is not None) for each in optional))
    properties: dict[str, Attribute] = {
        "kind": Number(_UNSIGNED_KINDS.index(kind), Type(dtypes.int32)),
        "order": Number(ORDERS.index(order), Type(dtypes.int32)),
        "scope": Number(SCOPES.index(scope), Type(dtypes.int32)),
        "operandSegmentSizes": DenseArray(dtypes.int32, counts),
    }
    type = tiles.tile_type(dtype, tiles.shape_of(operands[0]) if operands else ())
    return current().value(
        "tile.atomic", operands if is_pointer else [memory, *operands], type, properties
    )
