"""Where an array's elements are. Each kind drops a store outside itself, and fills such a load."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from tilec import dtypes
from tilec.capture import arith, atomics, memory, tiles
from tilec.capture.grid import GridKernel, require_int32
from tilec.capture.ir import Value
from tilec.cutile.ordering import Ordering
from tilec.dtypes import DType

Indices = Sequence[Value]
"""An `index` scalar or tile for each axis."""


def _within(index: Value, size: Value) -> Value:
    index, size = tiles.broadcast_all(index, size)
    return arith.bit_and(
        arith.compare("ge", index, arith.like(0, index)), arith.compare("lt", index, size)
    )


def _both(a: Value, b: Value) -> Value:
    return arith.bit_and(*tiles.broadcast_all(a, b))


def everywhere() -> Value:
    return tiles.full(True, dtypes.bool_)


def _rectangle(origin: Indices, shape: Sequence[int]) -> Indices:
    if not shape:
        return origin
    steps = (tiles.positions(shape, axis) for axis in range(len(shape)))
    return [arith.add(*tiles.broadcast_all(*pair)) for pair in zip(origin, steps, strict=True)]


class Storage:
    dtype: DType
    rank: int
    index_dtype: DType

    def size(self, axis: int) -> Value:
        """In the index dtype, as is each of `stride` and `count`."""
        raise NotImplementedError

    def stride(self, axis: int) -> Value:
        raise NotImplementedError

    def count(self, axis: int, step: int) -> Value:
        """How many steps cover an axis."""
        size = arith.cast(self.size(axis), dtypes.index)
        return arith.cast(arith.ceil_div(size, arith.like(step, size)), self.index_dtype)

    def pointer(self) -> Value:
        """To the first element."""
        raise NotImplementedError

    def addressed(self) -> Addressed:
        raise NotImplementedError

    def parts(self) -> Sequence[Value]:
        """What it needs of the SSA values that a block computes."""
        return ()

    def rebuild(self, parts: Sequence[Value]) -> Storage:
        return self

    def contains(self, indices: Indices) -> Value:
        raise NotImplementedError

    def gather(self, indices: Indices, mask: Value, fill: Value) -> Value:
        raise NotImplementedError

    def scatter(self, indices: Indices, value: Value, mask: Value) -> None:
        raise NotImplementedError

    def update(
        self, kind: str, indices: Indices, ordering: Ordering, **operands: Value | None
    ) -> Value:
        """`atomics.update`, with its `value`, `expected` and `mask`."""
        raise NotImplementedError

    def read(self, origin: Indices, shape: Sequence[int], fill: Value) -> Value:
        """A rectangle. With no shape it is one element, whose fill is zero."""
        fill = fill if shape else arith.like(0, fill)
        return self.gather(_rectangle(origin, shape), everywhere(), fill)

    def write(self, origin: Indices, value: Value) -> None:
        self.scatter(_rectangle(origin, tiles.shape_of(value)), value, everywhere())


class Argument(Storage):
    """A whole array that the kernel was passed. The compiler guards it, and knows its layout."""

    def __init__(
        self, kernel: GridKernel, name: str, dtype: DType, rank: int, index_dtype: DType
    ) -> None:
        self.dtype, self.rank, self.index_dtype = dtype, rank, index_dtype
        self._kernel = kernel
        self._name = name
        self._value = kernel.argument(name, memory.strided_array(dtype, rank))
        self.known_strides: dict[int, int] = {}
        """By axis, those that are compiled in."""

    def _narrow(self, value: Value, what: str) -> Value:
        # Addresses are exact, so an array is too large only for a kernel that reads its sizes.
        if self.index_dtype is dtypes.int32:
            require_int32(value, what, "; annotate the array with `ct.IndexedWithInt64`")
        return arith.cast(value, self.index_dtype)

    def size(self, axis: int) -> Value:
        with self._kernel.in_prologue():
            return self._narrow(memory.size(self._value, axis), f"`{self._name}.shape[{axis}]`")

    def stride(self, axis: int) -> Value:
        with self._kernel.in_prologue():
            stride = memory.strides(self._value)[axis]
            return self._narrow(stride, f"`{self._name}.strides[{axis}]`")

    def count(self, axis: int, step: int) -> Value:
        with self._kernel.in_prologue():
            size = memory.size(self._value, axis)
            count = arith.ceil_div(size, arith.like(step, size))
            return self._narrow(count, f"the number of tiles in `{self._name}`")

    def pointer(self) -> Value:
        with self._kernel.in_prologue():
            return memory.first_element(self._value)

    def addressed(self) -> Addressed:
        axes = range(self.rank)
        for axis in axes:  # The launch checks that they fit the index dtype.
            self.size(axis)
            self.stride(axis)
        with self._kernel.in_prologue():
            sizes = [memory.size(self._value, axis) for axis in axes]
            strides = memory.strides(self._value)
        for axis, stride in self.known_strides.items():
            strides[axis] = tiles.full(stride, dtypes.index)
        return Addressed(self, [self.pointer(), *sizes, *strides])

    def contains(self, indices: Indices) -> Value:
        tests = (_within(at, memory.size(self._value, axis)) for axis, at in enumerate(indices))
        return reduce(_both, tests, everywhere())

    def gather(self, indices: Indices, mask: Value, fill: Value) -> Value:
        return memory.gather(self._value, indices, mask, fill)

    def scatter(self, indices: Indices, value: Value, mask: Value) -> None:
        memory.scatter(self._value, indices, value, mask)

    def update(
        self, kind: str, indices: Indices, ordering: Ordering, **operands: Value | None
    ) -> Value:
        order, scope = ordering
        return atomics.update(kind, self._value, indices, order=order, scope=scope, **operands)

    def read(self, origin: Indices, shape: Sequence[int], fill: Value) -> Value:
        if not shape:
            return memory.read_element(self._value, origin)
        return memory.read(self._value, origin, shape, fill)

    def write(self, origin: Indices, value: Value) -> None:
        memory.write(self._value, origin, value)


class Window(Storage):
    """A range of one axis of another. What lies outside that one stays out of reach."""

    def __init__(self, base: Storage, axis: int, start: Value, stop: Value) -> None:
        self.dtype, self.rank, self.index_dtype = base.dtype, base.rank, base.index_dtype
        self._base = base
        self._axis = axis
        self._start, self._stop = start, stop

    def size(self, axis: int) -> Value:
        if axis != self._axis:
            return self._base.size(axis)
        return arith.cast(arith.sub(self._stop, self._start), self.index_dtype)

    def stride(self, axis: int) -> Value:
        return self._base.stride(axis)

    def pointer(self) -> Value:
        stride = arith.cast(self.stride(self._axis), dtypes.index)
        return memory.offset(self._base.pointer(), arith.mul(self._start, stride))

    def addressed(self) -> Addressed:
        base, zero = self._base.addressed(), arith.like(0, self._start)
        sizes, stride = list(base.sizes), base.strides[self._axis]
        length = arith.sub(arith.minimum(self._stop, sizes[self._axis]), self._start)
        sizes[self._axis] = arith.select(arith.compare("ge", self._start, zero), length, zero)
        first = memory.offset(base.pointer(), arith.mul(self._start, stride))
        return Addressed(self, [first, *sizes, *base.strides])

    def parts(self) -> Sequence[Value]:
        return [self._start, self._stop, *self._base.parts()]

    def rebuild(self, parts: Sequence[Value]) -> Window:
        return Window(self._base.rebuild(parts[2:]), self._axis, parts[0], parts[1])

    def _locate(self, indices: Indices, mask: Value | None) -> tuple[Indices, Value]:
        """The indices in the base, and the mask of those that are inside."""
        moved, index = list(indices), indices[self._axis]
        moved[self._axis] = arith.add(*tiles.broadcast_all(index, self._start))
        inside = _within(index, arith.sub(self._stop, self._start))
        return moved, inside if mask is None else _both(inside, mask)

    def contains(self, indices: Indices) -> Value:
        moved, inside = self._locate(indices, None)
        return _both(inside, self._base.contains(moved))

    def gather(self, indices: Indices, mask: Value, fill: Value) -> Value:
        return self._base.gather(*self._locate(indices, mask), fill)

    def scatter(self, indices: Indices, value: Value, mask: Value) -> None:
        moved, inside = self._locate(indices, mask)
        self._base.scatter(moved, value, inside)

    def update(
        self, kind: str, indices: Indices, ordering: Ordering, **operands: Value | None
    ) -> Value:
        moved, operands["mask"] = self._locate(indices, operands.get("mask"))
        return self._base.update(kind, moved, ordering, **operands)


class Addressed(Storage):
    """A pointer, sizes and strides, which unlike a memref can be chosen at run time."""

    def __init__(self, like: Storage, parts: Sequence[Value]) -> None:
        self.dtype, self.rank, self.index_dtype = like.dtype, like.rank, like.index_dtype
        self._first = parts[0]
        self.sizes, self.strides = parts[1 : 1 + self.rank], parts[1 + self.rank :]

    def size(self, axis: int) -> Value:
        return arith.cast(self.sizes[axis], self.index_dtype)

    def stride(self, axis: int) -> Value:
        return arith.cast(self.strides[axis], self.index_dtype)

    def pointer(self) -> Value:
        return self._first

    def parts(self) -> Sequence[Value]:
        return [self._first, *self.sizes, *self.strides]

    def rebuild(self, parts: Sequence[Value]) -> Addressed:
        return Addressed(self, parts)

    def addressed(self) -> Addressed:
        return self

    def contains(self, indices: Indices) -> Value:
        return reduce(_both, map(_within, indices, self.sizes), everywhere())

    def _locate(self, indices: Indices, mask: Value | None) -> tuple[Value, Value]:
        pointers = self.pointer()
        for index, stride in zip(indices, self.strides, strict=True):
            pointers = memory.offset(pointers, arith.mul(*tiles.broadcast_all(index, stride)))
        inside = self.contains(indices)
        return pointers, inside if mask is None else _both(inside, _fit(mask, pointers))

    def gather(self, indices: Indices, mask: Value, fill: Value) -> Value:
        pointers, inside = self._locate(indices, mask)
        return memory.load(pointers, inside, _fit(fill, pointers))

    def scatter(self, indices: Indices, value: Value, mask: Value) -> None:
        pointers, inside = self._locate(indices, mask)
        memory.store(pointers, _fit(value, pointers), inside)

    def update(
        self, kind: str, indices: Indices, ordering: Ordering, **operands: Value | None
    ) -> Value:
        pointers, operands["mask"] = self._locate(indices, operands.get("mask"))
        order, scope = ordering
        return atomics.update(kind, pointers, (), order=order, scope=scope, **operands)


def _fit(value: Value, pointers: Value) -> Value:
    return tiles.broadcast(value, tiles.shape_of(pointers))
