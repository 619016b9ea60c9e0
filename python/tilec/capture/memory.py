"""Moves tiles and scalars to and from global memory, through pointers or an array's indices.

Values and fills have the memory's dtype already, since converting them is a language's business.
Shapes are broadcast here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import arith, floats, tiles
from tilec.capture.builder import current
from tilec.capture.ir import (
    INDEX,
    Attribute,
    DenseArray,
    MemRefType,
    Number,
    Pointer,
    Type,
    Value,
    pointer_to,
)
from tilec.dtypes import DType
from tilec.errors import KernelTypeError

_SPACES = ("fragment", "shared", "local")  # In the order of the dialect's enum.

Fill = Value | int | float


def _cast(fill: Fill, dtype: DType) -> Value:
    return arith.cast(fill, dtype) if isinstance(fill, Value) else tiles.full(fill, dtype)


def padding(fill: Fill, dtype: DType, convert: Callable[[Fill, DType], Value] = _cast) -> Value:
    """The fill that a load declares, in the memory's dtype.

    An infinity stays one, where a conversion would saturate it to a number that data can equal.
    """
    known = arith.known_infinity(fill)
    if known is None or not (dtype.is_integer or floats.is_float8(dtype)):
        return convert(fill, dtype)
    if not floats.has_infinity(dtype):
        raise KernelTypeError(f"{known} cannot be converted to {dtype}, which has no infinity")
    value = arith.infinity(dtype) if known > 0 else arith.negate(arith.infinity(dtype))
    return tiles.broadcast(value, tiles.shape_of(fill)) if isinstance(fill, Value) else value


# Pointers


def _pointer_dtype(pointer: Value) -> Pointer:
    if not isinstance(pointer.dtype, Pointer):
        raise KernelTypeError(f"expected a pointer but got {pointer.type}")
    return pointer.dtype


def offset(pointer: Value, elements: Value) -> Value:
    """Moves a pointer by a number of elements, of any integer type."""
    _pointer_dtype(pointer)
    if elements.dtype.is_float or isinstance(elements.dtype, Pointer):
        raise KernelTypeError(f"a pointer moves by an integer, not by {elements.type}")
    if not elements.dtype.is_signed:
        elements = arith.cast(elements, dtypes.int64)
    pointer, elements = tiles.broadcast_all(pointer, elements)
    return current().value("tile.offset", (pointer, elements), pointer.type)


def cast_pointer(value: Value, dtype: DType) -> Value:
    """Converts between two pointer types, or between one and a 64-bit integer."""
    for side in (value.dtype, dtype):
        if side.bits != 64 or side.is_float:
            raise KernelTypeError(f"{value.dtype} cannot be converted to {dtype}")
    if value.dtype.mlir == dtype.mlir:
        return arith.bitcast(value, dtype)
    return current().value("tile.cast_pointer", (value,), value.type.with_dtype(dtype))


def load(pointer: Value, mask: Value | None = None, fill: Value | None = None) -> Value:
    """Reads where the mask holds, and elsewhere gives the fill, which is zero by default."""
    dtype = _pointer_dtype(pointer)
    operands = [pointer]
    if mask is not None:
        fill = tiles.full(0, dtype.stored) if fill is None else arith.cast(fill, dtype.stored)
        operands = tiles.broadcast_all(pointer, mask, fill)
    masked = int(mask is not None)
    segments: dict[str, Attribute] = {
        "operandSegmentSizes": DenseArray(dtypes.int32, (1, masked, masked))
    }
    type = operands[0].type.with_dtype(dtype.stored)
    return arith.cast(current().value("tile.load", operands, type, segments), dtype.pointee)


def store(pointer: Value, value: Value, mask: Value | None = None) -> None:
    """Writes where the mask holds."""
    value = arith.cast(value, _pointer_dtype(pointer).stored)
    masks = () if mask is None else (mask,)
    current().create("tile.store", tiles.broadcast_all(value, pointer, *masks))


# Arrays. Whatever lies outside one reads as the fill, and is dropped from a store.


def strided_array(dtype: DType, rank: int) -> MemRefType:
    """The type of an argument with any sizes and strides."""
    return MemRefType(dtype, (None,) * rank, (None,) * rank if rank else None)


def allocate(dtype: DType, shape: Sequence[int], space: str, label: str) -> Value:
    """A buffer of the block, not initialized, which is read and written as an array is."""
    properties = {"space": space_attribute(space), "label": label}
    return current().value("tile.alloc", (), MemRefType(dtype, shape), properties)


def space_attribute(space: str) -> Attribute:
    return Number(_SPACES.index(space), Type(dtypes.int32))


def rank_of(array: Value) -> int:
    return len(array.type.shape) if isinstance(array.type, MemRefType) else 0


def size(array: Value, axis: int) -> Value:
    builder = current()
    return builder.value("memref.dim", (array, builder.constant(axis, INDEX)), INDEX)


def strides(array: Value) -> list[Value]:
    """In elements."""
    rank = rank_of(array)
    types = [MemRefType(array.dtype, ()), *[INDEX] * (1 + 2 * rank)]
    return current().create("memref.extract_strided_metadata", (array,), types)[2 + rank :]


def first_element(array: Value) -> Value:
    """A pointer to it."""
    address = current().value("memref.extract_aligned_pointer_as_index", (array,), INDEX)
    return cast_pointer(arith.cast(address, dtypes.int64), pointer_to(array.dtype))


def read(array: Value, origin: Sequence[Value], shape: Sequence[int], fill: Value) -> Value:
    """The rectangle that starts at `origin`, which is an `index` for each axis."""
    type = tiles.tile_type(array.dtype, shape)
    return current().value("tile.read", (array, *origin, fill), type)


def read_element(array: Value, indices: Sequence[Value]) -> Value:
    """One scalar, whose fill is zero."""
    return current().value("memref.load", (array, *indices), Type(array.dtype))


def write(array: Value, origin: Sequence[Value], value: Value) -> None:
    """Stores a tile of the array's rank, or one scalar."""
    current().create(
        "tile.write" if tiles.shape_of(value) else "memref.store", (value, array, *origin)
    )


def gather(array: Value, indices: Sequence[Value], mask: Value, fill: Value) -> Value:
    """The elements that an integer tile for each axis names, in the indices' common shape."""
    shape = tiles.common_shape(*map(tiles.shape_of, indices))
    operands = _spread([*_as_index(indices), mask, fill], shape)
    result = current().value("tile.gather", (array, *operands), operands[-1].type)
    return tiles.reshape(result, shape)


def scatter(array: Value, indices: Sequence[Value], value: Value, mask: Value) -> None:
    """The reverse of `gather`."""
    shape = tiles.common_shape(*map(tiles.shape_of, indices))
    value, *operands = _spread([value, *_as_index(indices), mask], shape)
    current().create("tile.scatter", (value, array, *operands))


def _as_index(indices: Sequence[Value]) -> list[Value]:
    return [arith.cast(index, dtypes.index) for index in indices]


def _spread(values: Sequence[Value], shape: tiles.Shape) -> list[Value]:
    """The values in `shape`. The ops take no scalars, so those become tiles of one element."""
    return [tiles.reshape(tiles.broadcast(value, shape), shape or (1,)) for value in values]
