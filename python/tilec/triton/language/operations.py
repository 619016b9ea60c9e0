"""The grid, tiles and their shapes, and conversions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.ir import Pointer, Value
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton import promotion, rules
from tilec.triton.dtypes import dtype as Type
from tilec.triton.dtypes import to_element
from tilec.triton.promotion import convert, is_pointer, operand, to_value
from tilec.triton.tensors import ConstPointer, as_tensor, builtin, method, tensor, truth

__all__ = [
    "arange",
    "broadcast",
    "broadcast_to",
    "cast",
    "expand_dims",
    "full",
    "num_programs",
    "permute",
    "program_id",
    "ravel",
    "reshape",
    "squeeze",
    "to_tensor",
    "trans",
    "unsqueeze",
    "view",
    "where",
    "zeros",
    "zeros_like",
]

_ROUNDINGS: dict[object, arith.Rounding] = {"rtne": "nearest_even", "rtz": "toward_zero"}


@builtin
def program_id(axis: int) -> tensor:
    return tensor(rules.current().kernel.block_index(axis))


@builtin
def num_programs(axis: int) -> tensor:
    return tensor(rules.current().kernel.block_count(axis))


# Making tiles


@builtin
def arange(start: int, end: int) -> tensor:
    start, end = (tiles.constant_int(bound, "a bound of `tl.arange`") for bound in (start, end))
    if end <= start:
        raise KernelTypeError(f"`tl.arange({start}, {end})` is empty")
    if start < dtypes.int32.min or end - 1 > dtypes.int32.max:
        raise KernelTypeError(f"`tl.arange({start}, {end})` does not fit in int32")
    lanes = tiles.iota(end - start, dtypes.int32)
    return tensor(arith.add(lanes, arith.like(start, lanes)) if start else lanes)


@builtin
def full(shape: Sequence[int], value: object, dtype: Type) -> tensor:
    element, sizes, fill = to_element(dtype), tiles.constant_shape(shape), operand(value)
    if not isinstance(fill, Value):
        return tensor(tiles.full(fill, element, sizes))
    return tensor(tiles.broadcast(convert(_only_element(fill), element), sizes))


@builtin
def zeros(shape: Sequence[int], dtype: Type) -> tensor:
    return full(shape, 0, dtype)


@builtin
def zeros_like(input: object) -> tensor:
    like = as_tensor(input)
    return full(like.shape, 0, like.dtype)


@builtin
def to_tensor(x: object) -> tensor:
    return as_tensor(x)


def _only_element(value: Value) -> Value:
    if max(tiles.shape_of(value), default=1) > 1:
        raise KernelTypeError(f"expected one element, but got {value.type}")
    return tiles.reshape(value, ())


# Shapes


def _integers(given: Sequence[object], what: str) -> tiles.Shape:
    """`f(x, 2, 3)` and `f(x, (2, 3))` mean the same."""
    return tiles.constant_shape(given[0] if len(given) == 1 else given, what)


@builtin
def broadcast(input: object, other: object) -> tuple[tensor, tensor]:
    a, b = as_tensor(input), as_tensor(other)
    first, second = tiles.broadcast_all(a.value, b.value)
    return a.rebuild([first]), b.rebuild([second])


@method
def broadcast_to(input: object, *shape: object) -> tensor:
    x = as_tensor(input)
    return x.rebuild([tiles.broadcast(x.value, _integers(shape, "a tile's size"))])


@method
def reshape(input: object, *shape: object, can_reorder: bool = False) -> tensor:
    x = as_tensor(input)
    return x.rebuild([tiles.reshape(x.value, _integers(shape, "a tile's size"))])


@method
def view(input: object, *shape: object) -> tensor:
    return reshape(input, *shape)


@method
def ravel(x: object, can_reorder: bool = False) -> tensor:
    return reshape(x, -1)


@method
def item(input: tensor) -> tensor:
    return input.rebuild([_only_element(input.value)])


@method
def permute(input: object, *dims: object) -> tensor:
    x = as_tensor(input)
    return x.rebuild([tiles.permute(x.value, _integers(dims, "an axis"))])


@method
def trans(input: object, *dims: object) -> tensor:
    """With no `dims`, it swaps the last two axes."""
    if _integers(dims, "an axis"):
        return permute(input, *dims)
    rank = len(as_tensor(input).shape)
    if rank < 2:
        raise KernelTypeError(f"`tl.trans` needs two axes or more, but got {describe(input)}")
    return permute(input, *range(rank - 2), rank - 1, rank - 2)


@method
def expand_dims(input: object, axis: int | Sequence[int]) -> tensor:
    x, given = as_tensor(input), tiles.constant_shape(axis, "an axis")
    rank = len(x.shape) + len(given)
    added = {tiles.normalize_axis(position, rank) for position in given}
    if len(added) != len(given):
        raise KernelTypeError(f"{given} names an axis twice")
    return x[tuple(None if position in added else slice(None) for position in range(rank))]


@builtin
def unsqueeze(x: object, dim: int) -> tensor:
    return expand_dims(x, dim)


@builtin
def squeeze(x: object, dim: int) -> tensor:
    shape = list(as_tensor(x).shape)
    if shape.pop(tiles.normalize_axis(tiles.constant_int(dim, "an axis"), len(shape))) != 1:
        raise KernelTypeError(f"axis {dim} of {describe(x)} does not have size 1")
    return reshape(x, shape)


# Conversions


@method
def cast(
    input: object, dtype: Type, fp_downcast_rounding: str | None = None, bitcast: bool = False
) -> tensor:
    source, target = operand(input), to_element(dtype)
    if is_pointer(source) or isinstance(target, Pointer):
        return (ConstPointer if dtype.scalar.is_const() else tensor)(convert(source, target))
    if bitcast:
        return tensor(arith.bitcast(to_value(source), target))
    element = promotion.type_of(source)
    if fp_downcast_rounding is None or element is target:
        return tensor(convert(source, target))
    if fp_downcast_rounding not in _ROUNDINGS:
        raise KernelTypeError(
            f"`fp_downcast_rounding` is 'rtne' or 'rtz', not {describe(fp_downcast_rounding)}"
        )
    if not (element.is_float and target.is_float and target.bits < element.bits):
        raise KernelTypeError(
            f"`fp_downcast_rounding` is for a cast to a narrower float, not {element} to {target}"
        )
    return tensor(arith.narrow(to_value(source), target, _ROUNDINGS[fp_downcast_rounding]))


@method
def to(input: object, *args: Any, **kwargs: Any) -> tensor:
    return cast(input, *args, **kwargs)


@builtin
def where(condition: object, x: object, y: object) -> tensor:
    a, b = operand(x), operand(y)
    sides = (
        [to_value(a), to_value(b)] if is_pointer(a) or is_pointer(b) else promotion.promote(a, b)
    )
    chosen = arith.select(*tiles.broadcast_all(truth(condition), *sides))
    return (ConstPointer if ConstPointer in (type(x), type(y)) else tensor)(chosen)
