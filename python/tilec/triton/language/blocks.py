"""Block pointers and tensor descriptors. Each access becomes one through a tile of pointers.

The compiler finds the rectangle in such an access, so neither needs an op of its own.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn, TypeVar, cast

from tilec import dtypes
from tilec.capture import arith, memory, tiles
from tilec.capture.ir import Value
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.dtypes import block_type, pointer_type
from tilec.triton.dtypes import dtype as Type
from tilec.triton.language import access
from tilec.triton.tensors import as_tensor, builtin, must_use_result, tensor

__all__ = [
    "advance",
    "load_tensor_descriptor",
    "make_block_ptr",
    "make_tensor_descriptor",
    "store_tensor_descriptor",
    "tensor_descriptor",
]

_Self = TypeVar("_Self", bound="_Blocks")


def _as_tuple(given: object) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, (tuple, list)) else (given,)


def _scalars(given: object, name: str, rank: int, dtype: dtypes.DType) -> tuple[tensor, ...]:
    found = [as_tensor(member) for member in _as_tuple(given)]
    if len(found) != rank or any(x.shape or not x.value.dtype.is_integer for x in found):
        raise KernelTypeError(
            f"`{name}` must be {rank} integers, one for each axis, not {describe(given)}"
        )
    return tuple(tensor(arith.cast(x.value, dtype)) for x in found)


class _Blocks(RuntimeValue):
    """A strided array, and the shape of the blocks in which it is accessed."""

    def __init__(
        self, base: object, shape: object, strides: object, block_shape: object, sizes: dtypes.DType
    ) -> None:
        if not isinstance(base, tensor) or base.shape or not promotion.is_pointer(base.value):
            raise KernelTypeError(f"`base` must be one pointer, not {describe(base)}")
        self.base = base
        self._element: Type = cast(pointer_type, base.dtype).element_ty
        self.block_shape = tiles.constant_shape(block_shape)
        if min(self.block_shape, default=0) < 1:
            raise KernelTypeError(f"`block_shape` cannot be {self.block_shape}")
        self.shape = _scalars(shape, "shape", len(self.block_shape), sizes)
        self.strides = _scalars(strides, "strides", len(self.block_shape), dtypes.int64)
        self.offsets: tuple[tensor, ...] = ()

    def parts(self) -> Sequence[Value]:
        return [x.value for x in (self.base, *self.shape, *self.strides, *self.offsets)]

    def rebuild(self: _Self, parts: Sequence[Value]) -> _Self:
        other, rank, rest = copy.copy(self), len(self.block_shape), tuple(map(tensor, parts[1:]))
        other.base = self.base.rebuild(parts[:1])
        other.shape, other.strides = rest[:rank], rest[rank : 2 * rank]
        other.offsets = rest[2 * rank :]
        return other

    def type_key(self) -> object:
        return f"{type(self).__name__}<{self.base.dtype}, {list(self.block_shape)}>"

    def apply(self, op: str, *operands: Any) -> NoReturn:
        raise KernelTypeError(f"{describe(self)} has no operators")

    def _padding(self, option: object) -> float:
        if option not in (None, "", "zero", "nan"):
            raise KernelTypeError(f"`padding_option` is 'zero' or 'nan', not {describe(option)}")
        if option == "nan" and not self._element.is_floating():
            raise KernelTypeError(f"{self._element} cannot be padded with NaN")
        return math.nan if option == "nan" else 0

    def _coordinates(self, origin: Sequence[tensor]) -> list[Value]:
        """For each axis, the positions that the block at `origin` covers."""
        return [
            arith.add(*tiles.broadcast_all(start.value, tiles.iota(size, start.value.dtype)))
            for start, size in zip(origin, self.block_shape, strict=True)
        ]

    def _locate(
        self, coordinates: Sequence[Value], checked: Collection[int]
    ) -> tuple[tensor, tensor | None]:
        """The pointers, and the mask of those that are inside the array on the checked axes."""
        pointers, inside = self.base.value, None
        for axis, line in enumerate(coordinates):
            sizes = [-1 if other == axis else 1 for other in range(len(coordinates))]
            at = tensor(tiles.reshape(line, sizes))
            pointers = memory.offset(pointers, (at * self.strides[axis]).value)
            if axis in checked:
                fits = (at >= 0) & (at < self.shape[axis])
                inside = fits if inside is None else inside & fits
        return self.base.rebuild([pointers]), inside


class block_pointer(_Blocks, access.Expandable):
    """Also holds the position of one block."""

    def __init__(
        self, base: object, shape: object, strides: object, offsets: object, block_shape: object
    ) -> None:
        super().__init__(base, shape, strides, block_shape, dtypes.int64)
        self.offsets = _scalars(offsets, "offsets", len(self.block_shape), dtypes.int64)

    @property
    def dtype(self) -> Type:
        return self.base.dtype

    type = dtype
    load, store = access.load, access.store

    def advance(self, offsets: object) -> block_pointer:
        steps = _scalars(offsets, "offsets", len(self.offsets), dtypes.int64)
        moved = copy.copy(self)
        moved.offsets = tuple(at + step for at, step in zip(self.offsets, steps, strict=True))
        return moved

    def expand(
        self, boundary_check: object, padding_option: object
    ) -> tuple[tensor, tensor | None, float | None]:
        axes = () if boundary_check is None else tiles.constant_shape(boundary_check, "an axis")
        if len(set(axes) & set(range(len(self.offsets)))) != len(axes):
            raise KernelTypeError(
                f"`boundary_check` must name distinct axes below {len(self.offsets)}, not {axes}"
            )
        padding = self._padding(padding_option)
        return *self._locate(self._coordinates(self.offsets), axes), padding if axes else None


def _updating(update: Callable[..., object]) -> Callable[..., None]:
    def method(self: tensor_descriptor, offsets: object, value: object) -> None:
        pointers, inside = self._block_at(offsets)
        update(pointers, _whole_block(value, pointers), inside, sem="relaxed")

    return method


def _whole_block(value: object, pointers: tensor) -> object:
    if as_tensor(value).shape != pointers.shape:
        raise KernelTypeError(f"expected a block of {pointers.shape}, but got {describe(value)}")
    return value


class tensor_descriptor(_Blocks):
    """What lies outside the array reads as the padding, and is not written."""

    def __init__(
        self, base: object, shape: object, strides: object, block_shape: object, padding: object
    ) -> None:
        super().__init__(base, shape, strides, block_shape, dtypes.int32)
        last = _as_tuple(strides)[-1]
        if isinstance(last, int) and last != 1:
            raise KernelTypeError(f"a descriptor's last stride must be 1, not {last}")
        self._fill = self._padding(padding)

    @property
    def dtype(self) -> Type:
        return self._element

    @property
    def block_type(self) -> Type:
        return block_type(self.dtype, self.block_shape)

    def type_key(self) -> object:
        return f"{super().type_key()}{' padded with NaN' if self._fill else ''}"

    def _block_at(self, offsets: object) -> tuple[tensor, tensor | None]:
        origin = _scalars(offsets, "offsets", len(self.shape), dtypes.int32)
        return self._locate(self._coordinates(origin), range(len(origin)))

    def _rows_at(self, rows: object, column: object) -> tuple[tensor, tensor | None]:
        if self.block_shape[:-1] != (1,):
            raise KernelTypeError(f"this needs a block of one row, not {self.block_shape}")
        listed = as_tensor(rows)
        if len(listed.shape) != 1 or not listed.value.dtype.is_integer:
            raise KernelTypeError(f"the rows must be a 1-D tile of integers, not {describe(rows)}")
        _, columns = self._coordinates(_scalars((0, column), "offsets", 2, dtypes.int32))
        return self._locate([arith.cast(listed.value, dtypes.int32), columns], (0, 1))

    def load(self, offsets: object) -> tensor:
        return access.load(*self._block_at(offsets), self._fill)

    def store(self, offsets: object, value: object) -> None:
        pointers, inside = self._block_at(offsets)
        access.store(pointers, _whole_block(value, pointers), inside)

    def gather(self, x_offsets: object, y_offset: object) -> tensor:
        return access.load(*self._rows_at(x_offsets, y_offset), self._fill)

    def scatter(self, value: object, x_offsets: object, y_offset: object) -> None:
        pointers, inside = self._rows_at(x_offsets, y_offset)
        access.store(pointers, _whole_block(value, pointers), inside)

    atomic_add, atomic_min = _updating(access.atomic_add), _updating(access.atomic_min)
    atomic_max, atomic_and = _updating(access.atomic_max), _updating(access.atomic_and)
    atomic_or, atomic_xor = _updating(access.atomic_or), _updating(access.atomic_xor)


def _expect(kind: type[_Self], value: object) -> _Self:
    if not isinstance(value, kind):
        raise KernelTypeError(f"expected a {kind.__name__}, but got {describe(value)}")
    return value


@builtin
def make_block_ptr(
    base: object,
    shape: object,
    strides: object,
    offsets: object,
    block_shape: object,
    order: object,
) -> block_pointer:
    """`order` is a hint, which the strides make needless."""
    made = block_pointer(base, shape, strides, offsets, block_shape)
    if sorted(tiles.constant_shape(order, "an axis")) != list(range(len(made.offsets))):
        raise KernelTypeError(f"`order` must name each axis once, not {describe(order)}")
    return made


@builtin
def advance(base: object, offsets: object) -> block_pointer:
    return _expect(block_pointer, base).advance(offsets)


must_use_result(advance, "It moves no pointer, but gives a new one.")


@builtin
def make_tensor_descriptor(
    base: object, shape: object, strides: object, block_shape: object, padding_option: str = "zero"
) -> tensor_descriptor:
    return tensor_descriptor(base, shape, strides, block_shape, padding_option)


@builtin
def load_tensor_descriptor(desc: object, offsets: object) -> tensor:
    return _expect(tensor_descriptor, desc).load(offsets)


@builtin
def store_tensor_descriptor(desc: object, offsets: object, value: object) -> None:
    _expect(tensor_descriptor, desc).store(offsets, value)
