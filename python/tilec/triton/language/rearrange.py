"""Joins tiles, takes them apart, and reorders their elements."""

from __future__ import annotations

from tilec.capture import rearrange, tiles
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.tensors import ConstPointer, as_tensor, builtin, method, tensor

__all__ = ["bitonic_merge", "cat", "flip", "gather", "interleave", "join", "sort", "split", "topk"]


def _pair(a: object, b: object, name: str) -> tuple[tensor, tensor, type[tensor]]:
    """Two tensors of one element type, and the class of what is made of both."""
    x, y = as_tensor(a), as_tensor(b)
    if x.value.dtype is not y.value.dtype:
        raise KernelTypeError(f"`tl.{name}` takes one dtype, but got {x.dtype} and {y.dtype}")
    return x, y, ConstPointer if ConstPointer in (type(x), type(y)) else tensor


def _axis(dim: object) -> int:
    """The last by default."""
    return -1 if dim is None else tiles.constant_int(dim, "an axis")


@builtin
def cat(input: object, other: object, can_reorder: bool = False, dim: int = 0) -> tensor:
    x, y, kind = _pair(input, other, "cat")
    return kind(rearrange.concatenate([x.value, y.value], _axis(dim)))


@builtin
def join(a: object, b: object) -> tensor:
    x, y, kind = _pair(a, b, "join")
    return kind(rearrange.join(x.value, y.value))


@builtin
def interleave(a: object, b: object) -> tensor:
    pairs = join(a, b)
    return pairs.rebuild([tiles.reshape(pairs.value, (*pairs.shape[:-2], -1))])


@method
def split(a: object) -> tuple[tensor, ...]:
    x = as_tensor(a)
    if x.shape[-1:] != (2,):
        raise KernelTypeError(f"`tl.split` needs a last axis of size 2, but got {describe(x)}")
    return tuple(x.rebuild([part]) for part in rearrange.split(x.value))


@method
def flip(x: object, dim: int | None = None) -> tensor:
    tile = as_tensor(x)
    return tile.rebuild([rearrange.flip(tile.value, _axis(dim))])


@method
def gather(src: object, index: object, axis: int) -> tensor:
    tile, along = as_tensor(src), tiles.constant_int(axis, "an axis")
    return tile.rebuild([rearrange.take_along(tile.value, as_tensor(index).value, along)])


@method
def sort(x: object, dim: int | None = None, descending: bool = False) -> tensor:
    return tensor(rearrange.sort(as_tensor(x).value, _axis(dim), descending=bool(descending)))


@builtin
def bitonic_merge(x: object, dim: int | None = None, descending: bool = False) -> tensor:
    return sort(x, dim, descending)


@builtin
def topk(x: object, k: int, dim: int | None = None, descending: bool = True) -> tensor:
    ordered, count = sort(x, dim, descending), tiles.constant_int(k, "`k`")
    axis = tiles.normalize_axis(_axis(dim), len(ordered.shape))
    if not 0 < count <= ordered.shape[axis]:
        raise KernelTypeError(f"`k` must be from 1 to {ordered.shape[axis]}, not {count}")
    subscript = (*[slice(None)] * axis, slice(count))
    return ordered[subscript]
