"""Rectangles of tensors and buffers: what a slice gives, and what `T.copy` and `T.fill` take."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from tilec.capture import arith, builder
from tilec.capture.ir import INDEX, Value
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang.dtypes import dtype
from tilec.tilelang.linear import difference
from tilec.tilelang.scalars import bounds_of, kernel_scope, subscript, to_index

if TYPE_CHECKING:
    from tilec.tilelang.storage import Tensor

Extent = int | Value


def as_value(extent: Extent) -> Value:
    return to_index(extent, "an extent") if isinstance(extent, int) else extent


def constant_of(value: Value) -> int | None:
    return difference(value, builder.current().constant(0, INDEX))


def squeeze(extents: Sequence[Extent]) -> list[Extent]:
    return [extent for extent in extents if extent != 1]


def show(extents: Sequence[object]) -> str:
    return f"({', '.join('?' if isinstance(e, Value) else str(e) for e in extents)})"


class Region:
    """An origin and an extent for each axis. It may overhang a tensor, but not a buffer."""

    def __init__(self, tensor: Tensor, origin: Sequence[Value], extents: Sequence[Extent]) -> None:
        self.tensor = tensor
        self.origin = origin
        self.extents = extents
        self.dtype = dtype(tensor.spec.element)
        if tensor.space != "global":
            self._check_inside()

    def _check_inside(self) -> None:
        for axis, size in enumerate(self.tensor.shape):
            extent, start = self.extents[axis], constant_of(self.origin[axis])
            if not isinstance(extent, int) or not extent:
                continue
            if not 0 <= (start or 0) <= int(size) - extent:
                span = f"{extent} elements" if start is None else f"{start}:{start + extent}"
                raise KernelTypeError(
                    f"this reaches past `{self.tensor.name}`: it takes {span} of axis {axis}, "
                    f"which has {size}"
                )

    @property
    def has_full_extents(self) -> bool:
        """Whether they are the tensor's shape, and that is constant."""
        shape = self.tensor.shape
        return all(isinstance(size, int) for size in shape) and tuple(self.extents) == shape

    def resized(self, counts: Sequence[Extent]) -> Region:
        """With `counts` as the extents that are not 1."""
        rest = iter(counts)
        return Region(self.tensor, self.origin, [1 if e == 1 else next(rest) for e in self.extents])

    def indices(self, steps: Sequence[Value]) -> list[Value]:
        """Where the element is that lies `steps` along the axes whose extent is not 1."""
        rest, indices = iter(steps), list(self.origin)
        for axis, start in enumerate(self.origin):
            if self.extents[axis] != 1:
                step = next(rest)
                indices[axis] = step if start.constant == 0 else arith.add(start, step)
        return indices

    def may_overlap(self, other: Region) -> bool:
        def ends_before(a: Region, b: Region, axis: int) -> bool:
            gap, extent = difference(b.origin[axis], a.origin[axis]), a.extents[axis]
            return gap is not None and isinstance(extent, int) and extent <= gap

        if self.tensor is not other.tensor:
            return self.tensor.owner is other.tensor.owner
        return not any(
            ends_before(self, other, axis) or ends_before(other, self, axis)
            for axis in range(len(self.origin))
        )

    def __repr__(self) -> str:
        return f"<{show(self.extents)} elements of {self.tensor.name}>"


def _start(position: Any, extent: Extent, size: object) -> Value:
    """As with an index, a run of elements counts from the end if all are provably negative."""
    position = subscript(position, "an index")
    if isinstance(extent, int) and bounds_of(position)[1] + extent <= 0:
        position += size
    return to_index(position, "an index")


def _span(key: slice, size: object) -> tuple[Value, Extent]:
    if key.step is not None and not (isinstance(key.step, int) and key.step == 1):
        raise UnsupportedError("a slice with a step is not supported")
    what = "a slice's bound"
    start = subscript(0 if key.start is None else key.start, what)
    stop = subscript(size if key.stop is None else key.stop, what)
    # `-1:31` is a halo that starts before the tensor, while `-4:` and `-4:-1` are at its end.
    from_end = bounds_of(stop)[1] < 0
    if bounds_of(start)[1] < 0 and (from_end or key.stop is None):
        start += size
    first, last = to_index(start, what), to_index(stop + size if from_end else stop, what)
    extent = difference(last, first)
    if extent is not None and extent < 0:
        raise KernelTypeError("this slice ends before it starts")
    return first, arith.sub(last, first) if extent is None else extent


def sliced(tensor: Tensor, keys: Sequence[object]) -> Region:
    """`tensor[keys]`, where an index stands for an extent of 1."""
    kernel_scope(f"a slice of `{tensor.name}`")
    spans = [
        _span(key, size) if isinstance(key, slice) else (_start(key, 1, size), 1)
        for key, size in zip(keys, tensor.shape, strict=True)
    ]
    return Region(tensor, [start for start, _ in spans], [extent for _, extent in spans])


def whole(tensor: Tensor) -> Region:
    return sliced(tensor, [slice(None)] * len(tensor.shape))


def starting_at(tensor: Tensor, keys: Sequence[object], extents: Sequence[Extent]) -> Region:
    """The region whose origin is `tensor[keys]`, with `extents` on its last axes."""
    fitted = list(dropwhile(lambda extent: extent == 1, extents))
    if len(fitted) > len(keys):
        fitted = squeeze(fitted)
    if len(fitted) > len(keys):
        raise KernelTypeError(
            f"`{tensor.name}` has {len(keys)} axes, too few for {show(extents)} elements"
        )
    fitted = [*[1] * (len(keys) - len(fitted)), *fitted]
    return Region(tensor, list(map(_start, keys, fitted, tensor.shape)), fitted)
