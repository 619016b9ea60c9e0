"""`T.reshape` and `T.view`: the same memory under another shape or dtype.

A view is no op. Each access to it is an access to its base, at the same row-major position.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce

from tilec import dtypes
from tilec.capture import arith, builder
from tilec.capture.ir import Type, Value
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import missing
from tilec.tilelang.reducers import Reducer
from tilec.tilelang.regions import as_value, show
from tilec.tilelang.scalars import Symbolic, to_index
from tilec.tilelang.storage import Size, Tensor, TensorSpec, tensor_spec


def _product(sizes: Sequence[Size]) -> tuple[int, Counter[object]]:
    """As a constant and the other factors, so that equal products compare equal."""

    def factors(size: Size) -> Iterator[Size]:
        if type(size) is Symbolic and size.operation.name == "mul":
            for operand in size.operands:
                yield from factors(operand)
        else:
            yield size

    found = [factor for size in sizes for factor in factors(size)]
    constant = math.prod(factor for factor in found if isinstance(factor, int))
    return constant, Counter(factor.key for factor in found if isinstance(factor, Symbolic))


def _groups(old: Sequence[Size], new: Sequence[Size]) -> list[tuple[slice, slice]]:
    """The shortest runs of axes that hold the same elements in both shapes."""
    groups, i, j = [], 0, 0
    for end in range(1, len(old) + 1):
        for other in range(j + 1, len(new) + 1):
            if _product(old[i:end]) == _product(new[j:other]):
                groups.append((slice(i, end), slice(j, other)))
                i, j = end, other
                break
    return [*groups, (slice(i, None), slice(j, None))]


def _reindex(indices: Sequence[Value], old: Sequence[Size], new: Sequence[Size]) -> list[Value]:
    """The indices in the shape `new` of an element that is in range."""
    result: list[Value] = []
    for before, after in _groups(old, new):
        flat, *rest = indices[before] or [as_value(0)]
        for index, size in zip(rest, old[before][1:], strict=True):
            flat = arith.add(arith.mul(flat, to_index(size, "a size")), index)
        inner = []
        for size in reversed(new[after][1:]):
            extent = to_index(size, "a size")
            inner.append(arith.floor_mod(flat, extent))
            flat = arith.floor_div(flat, extent)
        result += [flat, *reversed(inner)] if new[after] else []
    return result


def _unsigned(dtype: DType) -> DType:
    return dtypes.BY_NAME[f"uint{dtype.bits}"]


class View(Tensor):
    """Where the dtypes differ in width, the narrow elements fill the wide from its low bits."""

    is_plain = False

    def __init__(self, base: Tensor, spec: TensorSpec) -> None:
        super().__init__("", spec, base.location)
        self.space = base.space
        self._base = base
        mine, theirs = spec.element.bits, base.spec.element.bits
        self._pieces = max(mine // theirs, 1)
        """How many of the base's elements make one of the view's."""
        self._shares = max(theirs // mine, 1)
        """The reverse."""
        if _product([*self.shape, self._pieces]) != _product([*base.shape, self._shares]):
            raise KernelTypeError(
                f"`{base.name}` is {show(base.shape)} of {base.dtype}, "
                f"which is not the size of {show(self.shape)} of {self.dtype}"
            )

    @property
    def owner(self) -> Tensor:
        return self._base

    def _locate(self, indices: Sequence[Value], piece: int = 0) -> tuple[list[Value], Value]:
        """The indices of the base's element, and which share of it is meant."""
        old, new = [*self.shape], [*self._base.shape]
        if self._pieces > 1:
            indices, old = [*indices, as_value(piece)], [*old, self._pieces]
        if self._shares == 1:
            return _reindex(indices, old, new), as_value(0)
        *found, share = _reindex(indices, old, [*new, self._shares])
        return found, share

    def _zero(self) -> Value:
        return builder.current().constant(0, Type(self.spec.element))

    def _read(self, indices: Sequence[Value]) -> Value:
        dtype, stored = self.spec.element, self._base.spec.element
        at, share = self._locate(indices)
        if dtype.bits == stored.bits:
            return arith.bitcast(self._base.load(at), dtype)
        if self._shares > 1:
            word = arith.bitcast(self._base.load(at), _unsigned(stored))
            shift = arith.cast(arith.mul(share, as_value(dtype.bits)), word.dtype)
            bits = arith.cast(arith.shift_right(word, shift), _unsigned(dtype))
            return arith.bitcast(bits, dtype)

        def piece(number: int) -> Value:
            loaded = self._base.load(self._locate(indices, number)[0])
            bits = arith.cast(arith.bitcast(loaded, _unsigned(stored)), _unsigned(dtype))
            return arith.shift_left(bits, arith.like(number * stored.bits, bits))

        return arith.bitcast(reduce(arith.bit_or, map(piece, range(self._pieces))), dtype)

    def _write(self, indices: Sequence[Value], value: Value) -> None:
        stored = self._base.spec.element
        for number in range(self._pieces):
            piece = value
            if self._pieces > 1:
                bits = arith.bitcast(value, _unsigned(value.dtype))
                bits = arith.shift_right(bits, arith.like(number * stored.bits, bits))
                piece = arith.cast(bits, _unsigned(stored))
            self._base.store(self._locate(indices, number)[0], arith.bitcast(piece, stored))

    def load(self, indices: Sequence[Value]) -> Value:
        return self.guard(indices, lambda: self._read(indices), self._zero())[0]

    def store(self, indices: Sequence[Value], value: Value) -> None:
        if self._shares > 1:
            raise UnsupportedError(
                f"`{self.name}` cannot be written, since its elements are narrower than those of "
                f"`{self._base.name}`; declare that as {self.dtype}, and view it as the wider dtype"
            )
        self.guard(indices, lambda: self._write(indices, value))

    def update(self, kind: str, indices: Sequence[Value], value: Value | None, order: str) -> Value:
        if self.dtype != self._base.dtype:
            raise UnsupportedError(
                f"`{self.name}` is a view as another dtype, so it has no atomics"
            )

        def access() -> Value:
            return self._base.update(kind, self._locate(indices)[0], value, order)

        return self.guard(indices, access, self._zero())[0]


def view(src: object, shape: object = None, dtype: object = None) -> Tensor:
    if not isinstance(src, Tensor) or isinstance(src, Reducer):
        missing.reject(src)
        raise KernelTypeError(f"a view is of a whole tensor or buffer, not of {describe(src)}")
    spec = tensor_spec(src.shape if shape is None else shape, src.dtype if dtype is None else dtype)
    if spec.element is not src.spec.element and min(spec.element.bits, src.dtype.bits) < 8:
        raise UnsupportedError(f"{src.dtype} cannot be viewed as {spec.element}")
    return View(src.owner, spec)


def reshape(src: object, shape: object) -> Tensor:
    return view(src, shape)
