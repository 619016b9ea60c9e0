"""A kernel's arrays, their slices, and lists of them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from tilec import dtypes as core
from tilec.capture import arith, tiles
from tilec.capture.ir import Value
from tilec.capture.values import RuntimeValue, describe
from tilec.cutile import dtypes
from tilec.cutile.errors import TileTypeError, TileUnsupportedFeatureError
from tilec.cutile.options import PaddingMode
from tilec.cutile.promotion import convert, dtype_of, operand
from tilec.cutile.storage import Addressed, Storage, Window
from tilec.cutile.values import Tile

if TYPE_CHECKING:
    from tilec.cutile.raw_memory import RawArrayMemory
    from tilec.cutile.views import TiledView

_MAX_CHOICES = 64
"""Compile time grows faster than the number of arrays that an access may go to."""

_Self = TypeVar("_Self", bound="Handle")


class Handle(RuntimeValue):
    """Stands for memory. Only its methods, and loads and stores, reach the elements."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.dtype = dtypes.wrap(storage.dtype)

    def on(self: _Self, storage: Storage) -> _Self:
        moved = copy.copy(self)
        moved.storage = storage
        return moved

    def mergeable(self: _Self) -> _Self:
        """In the form that a run-time branch or loop can yield."""
        return self.on(self.storage.addressed())

    def parts(self) -> Sequence[Value]:
        return self.storage.parts()

    def rebuild(self: _Self, parts: Sequence[Value]) -> _Self:
        return self.on(self.storage.rebuild(parts))

    def printed(self) -> NoReturn:
        raise TileTypeError(f"expected a scalar or a tile, not {describe(self)}")

    def apply(self, op: str, *operands: Any) -> Any:
        if op in ("eq", "ne") and any(each is None for each in operands):
            return op == "ne"
        raise TileTypeError(f"expected a tile or a scalar, but got {describe(self)}")

    def __repr__(self) -> str:
        return f"<{self.type_key()}>"


class Array(Handle):
    """An array that the kernel was passed, or a slice of one."""

    def __init__(
        self, storage: Storage, static_shape: Mapping[int, int], static_strides: Mapping[int, int]
    ) -> None:
        super().__init__(storage)
        self._static_shape = static_shape
        self._static_strides = static_strides
        self.ndim = storage.rank

    def type_key(self) -> str:
        text = f"{self.ndim}-D array of {self.dtype}"
        if self.storage.index_dtype is core.int64:
            text += ", indexed with int64"
        for name, static in (("shape", self._static_shape), ("strides", self._static_strides)):
            if static:
                text += f", {name} ({', '.join(str(static.get(k, '?')) for k in range(self.ndim))})"
        return text

    def __repr__(self) -> str:
        sizes = (str(self._static_shape.get(axis, "?")) for axis in range(self.ndim))
        return f"<array[{self.dtype}, ({', '.join(sizes)})]>"

    @property
    def shape(self) -> tuple[Tile | int, ...]:
        static, size = self._static_shape, self.storage.size
        return tuple(static[k] if k in static else Tile(size(k)) for k in range(self.ndim))

    @property
    def strides(self) -> tuple[Tile | int, ...]:
        static, stride = self._static_strides, self.storage.stride
        return tuple(static[k] if k in static else Tile(stride(k)) for k in range(self.ndim))

    def slice(self, axis: int, start: object, stop: object) -> Array:
        """The elements from `start` up to `stop` on an axis. Constant bounds give a static size."""
        axis = tiles.normalize_axis(tiles.constant_int(axis, "`axis`"), self.ndim)
        first, end = _signed_scalar(start, "`start`"), _signed_scalar(stop, "`stop`")
        bounds = [0, *(int(each.constant) for each in (first, end) if each.constant is not None)]
        if bounds != sorted(bounds):
            raise TileTypeError("a slice needs 0 <= `start` <= `stop`")
        static = {k: size for k, size in self._static_shape.items() if k != axis}
        if len(bounds) == 3:
            static[axis] = bounds[2] - bounds[1]
        return Array(Window(self.storage, axis, first, end), static, self._static_strides)

    def tiled_view(
        self,
        tile_shape: object,
        *,
        padding_mode: PaddingMode = PaddingMode.UNDETERMINED,
        traversal_steps: object = None,
    ) -> TiledView:
        from tilec.cutile.views import TiledView  # That module imports this one.

        return TiledView(self, tile_shape, padding_mode, traversal_steps)

    def get_raw_memory(self) -> RawArrayMemory:
        from tilec.cutile.raw_memory import RawArrayMemory  # So does that one.

        return RawArrayMemory(self.storage)

    def __getitem__(self, key: object) -> NoReturn:
        raise TileTypeError("an array cannot be indexed; use `ct.load` or `ct.gather`")


class ArrayList:
    """A list argument. Its length is compiled in, and its arrays are of one type."""

    def __init__(self, items: Sequence[Array]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Array]:
        return iter(self._items)

    def __getitem__(self, key: object) -> Array:
        """A run-time index that is outside gives an empty array."""
        index, count = _signed_scalar(key, "a list's index"), len(self._items)
        if index.constant is not None:
            if not -count <= index.constant < count:
                raise TileTypeError(f"index {index.constant} is out of range for {count} arrays")
            return self._items[int(index.constant)]
        if count > _MAX_CHOICES:
            raise TileUnsupportedFeatureError(
                f"a run-time index into a list of {count} arrays is not supported; "
                f"the limit is {_MAX_CHOICES}"
            )
        first = self._items[0].storage.addressed()
        empty = [arith.like(0, size) for size in first.sizes]
        parts = [first.pointer(), *empty, *first.strides]
        for position, item in enumerate(self._items):
            is_chosen = arith.compare("eq", index, arith.like(position, index))
            pairs = zip(item.storage.addressed().parts(), parts, strict=True)
            parts = [a if a is b else arith.select(is_chosen, a, b) for a, b in pairs]
        return self._items[0].on(Addressed(first, parts))


def as_array(array: object) -> Array:
    if not isinstance(array, Array):
        raise TileTypeError(f"expected an array that the kernel was passed, not {describe(array)}")
    return array


def _signed_scalar(given: object, what: str) -> Value:
    """As an `index`."""
    value = operand(given)
    if dtype_of(value).kind != "int" or (isinstance(given, Tile) and given.shape):
        raise TileTypeError(f"{what} must be a signed integer scalar, not {describe(given)}")
    return convert(value, core.index)
