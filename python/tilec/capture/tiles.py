"""Tiles as values, and what changes their shape. A tile of no axes is a scalar.

Each function raises for a shape that does not fit, and the interpreter adds the kernel's line.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeVar

from tilec.capture.builder import current
from tilec.capture.ir import DenseArray, Pointer, TensorType, Type, Value
from tilec.capture.values import RuntimeValue, describe
from tilec.dtypes import DType, index, int64
from tilec.errors import KernelTypeError

Shape = tuple[int, ...]

MAX_ELEMENTS = 1 << 20

_Self = TypeVar("_Self", bound="TileValue")


def shape_of(value: Value) -> Shape:
    return value.type.shape if isinstance(value.type, TensorType) else ()


def tile_type(dtype: DType, shape: Sequence[int]) -> Type:
    if not shape:
        return Type(dtype)
    if min(shape) < 1:
        raise KernelTypeError(f"a tile's sizes must be positive, but its shape is {tuple(shape)}")
    if math.prod(shape) > MAX_ELEMENTS:
        raise KernelTypeError(
            f"a tile of shape {tuple(shape)} has {math.prod(shape)} elements, "
            f"but the limit is {MAX_ELEMENTS}"
        )
    return TensorType(dtype, shape)


def constant_int(value: Any, what: str) -> int:
    """A Python or NumPy integer that is known while tracing."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise KernelTypeError(f"{what} must be an integer, not {describe(value)}")
    try:
        return operator.index(value)
    except KernelTypeError:
        raise KernelTypeError(
            f"{what} must be a constant, but it is known only at run time"
        ) from None


def constant_shape(shape: object, what: str = "a tile's size") -> Shape:
    """A tuple or list of constant integers. One integer is a shape of one axis."""
    sizes = shape if isinstance(shape, (tuple, list)) else (shape,)
    return tuple(constant_int(size, what) for size in sizes)


def normalize_axis(axis: int, rank: int) -> int:
    """Counts a negative axis from the end."""
    if not -rank <= axis < rank:
        raise KernelTypeError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def full(number: int | float, dtype: DType, shape: Sequence[int] = ()) -> Value:
    """A constant in every element, converted as by `Builder.constant`."""
    return current().constant(number, tile_type(dtype, shape))


def iota(size: int, dtype: DType) -> Value:
    """0, 1, 2 and so on, in an integer type."""
    return current().value("tile.iota", (), tile_type(dtype, (size,)))


def positions(shape: Sequence[int], axis: int, dtype: DType = index) -> Value:
    """Each element's position along an axis of `shape`, in a tile whose other sizes are 1."""
    sizes = [size if each == axis else 1 for each, size in enumerate(shape)]
    return reshape(iota(shape[axis], dtype), sizes)


def common_shape(*shapes: Sequence[int]) -> Shape:
    """What NumPy would broadcast the shapes to."""
    result: list[int] = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes) > 1:
            listed = " and ".join(dict.fromkeys(str(tuple(shape)) for shape in shapes if shape))
            raise KernelTypeError(f"the shapes {listed} cannot be broadcast together")
        result.append(max(sizes, default=1))
    return tuple(result)


def broadcast(value: Value, shape: Sequence[int]) -> Value:
    """Repeats a scalar, or a tile along its missing and unit axes."""
    source, shape = shape_of(value), tuple(shape)
    if source == shape:
        return value
    pairs = zip(reversed(source), reversed(shape), strict=False)
    if len(source) > len(shape) or any(old not in (1, new) for old, new in pairs):
        raise KernelTypeError(f"the shape {source} cannot be broadcast to {shape}")
    return _reshaped("tile.broadcast", value, shape)


def broadcast_all(*values: Value) -> list[Value]:
    """The values in their common shape, as elementwise ops need them."""
    shape = common_shape(*map(shape_of, values))
    return [broadcast(value, shape) for value in values]


def reshape(value: Value, shape: Sequence[int]) -> Value:
    """The same elements in row-major order. One size may be -1, which takes what is left."""
    source, given = shape_of(value), tuple(shape)
    count, known = math.prod(source), math.prod(size for size in given if size != -1)
    shape = given
    if given.count(-1) == 1 and known > 0:
        shape = tuple(count // known if size == -1 else size for size in given)
    if math.prod(shape) != count or min(shape, default=1) < 1:
        raise KernelTypeError(f"a tile of shape {source} cannot be reshaped to {given}")
    if shape == source:
        return value
    return _reshaped("tile.reshape" if source else "tile.broadcast", value, shape)


def _reshaped(op: str, value: Value, shape: Shape) -> Value:
    if value.constant is not None:
        return full(value.constant, value.dtype, shape)
    return current().value(op, (value,), tile_type(value.dtype, shape))


def permutation(axes: Sequence[int], rank: int) -> Shape:
    """`axes`, checked to name each axis once, with none negative."""
    order = tuple(normalize_axis(axis, rank) for axis in axes)
    if sorted(order) != list(range(rank)):
        raise KernelTypeError(f"{tuple(axes)} does not name each of the {rank} axes once")
    return order


def permute(value: Value, axes: Sequence[int]) -> Value:
    """Axis `k` of the result is axis `axes[k]` of the value."""
    source = shape_of(value)
    order = permutation(axes, len(source))
    if order == tuple(sorted(order)):
        return value
    type = tile_type(value.dtype, [source[axis] for axis in order])
    return current().value("tile.permute", (value,), type, {"order": DenseArray(int64, order)})


def expand_dims(value: Value, axis: int) -> Value:
    """Adds an axis of size 1, which is at `axis` in the result."""
    shape = shape_of(value)
    axis = normalize_axis(axis, len(shape) + 1)
    return reshape(value, (*shape[:axis], 1, *shape[axis:]))


def take(value: Value, indices: Sequence[Value]) -> Value:
    """The elements that a tile of `index` for each axis names, or zero outside the value."""
    if isinstance(value.dtype, Pointer):
        addresses = current().value("tile.cast_pointer", (value,), value.type.with_dtype(int64))
        taken = take(addresses, indices)
        return current().value("tile.cast_pointer", (taken,), taken.type.with_dtype(value.dtype))
    shape = common_shape(*map(shape_of, indices))
    operands = [reshape(broadcast(each, shape), shape or (1,)) for each in indices]
    type = tile_type(value.dtype, shape or (1,))
    return reshape(current().value("tile.take", (value, *operands), type), shape)


class TileValue(RuntimeValue):
    """The base of a language's tiles and scalars: one SSA value. The language adds `apply`."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    @property
    def shape(self) -> Shape:
        return shape_of(self.value)

    def parts(self) -> Sequence[Value]:
        return (self.value,)

    def rebuild(self: _Self, parts: Sequence[Value]) -> _Self:
        return type(self)(parts[0])

    def type_key(self) -> object:
        return self.value.type

    def __iter__(self) -> Any:
        raise KernelTypeError("a tile cannot be iterated over or unpacked")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.value.type}>"
