"""What a kernel computes with: tiles, of which a scalar is one with no axes, and arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tilec import dtypes as core
from tilec.capture import arith, indexing, memory, tiles
from tilec.capture.grid import GridKernel, require_int32
from tilec.capture.ir import Value
from tilec.capture.missing import attribute
from tilec.capture.values import describe
from tilec.cutile import dtypes, missing, operators, subtiles
from tilec.cutile.context import tracing
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import PaddingMode, RoundingMode, expect
from tilec.cutile.promotion import Operand, known, operand, strong, widen

if TYPE_CHECKING:
    from tilec.cutile.views import TiledView

_ROUNDINGS: Mapping[RoundingMode, arith.Rounding] = {
    RoundingMode.RZ: "toward_zero",
    RoundingMode.RM: "down",
    RoundingMode.RP: "up",
}


def wrap(result: Operand) -> Any:
    """A tile, or a weak number."""
    return Tile(result) if isinstance(result, Value) else result


def as_tile(value: object) -> Tile:
    return Tile(strong(operand(value)))


def as_array(array: object) -> Array:
    if not isinstance(array, Array):
        raise TileTypeError(f"expected an array that the kernel was passed, not {describe(array)}")
    return array


class Tile(indexing.IndexableTile):
    """A value with a constant shape. Assigning to a part of one binds its name to a new tile."""

    __slots__ = ()

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.wrap(self.value.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def apply(self, op: str, *operands: Any) -> Any:
        if op == "matmul":
            return tracing("@").matmul(*operands)
        return wrap(operators.apply(op, *map(operand, operands)))

    def __index__(self) -> int:
        number = known(self.value)
        return super().__index__() if number is None else int(number)

    def __bool__(self) -> bool:
        number = known(self.value)
        return super().__bool__() if number is None else bool(number)

    def __divmod__(self, other: object) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple[Any, Any]:
        return other // self, other % self

    def assignable(self, value: object) -> Value:
        return widen(operand(value), self.value.dtype, "the assigned value", "tile")

    def extract(self, index: object, shape: object) -> Tile:
        return Tile(subtiles.extract(self.value, index, tiles.constant_shape(shape)))

    def insert(self, index: object, value: object) -> Tile:
        part = value.value if isinstance(value, Tile) else self.assignable(value)
        return Tile(subtiles.insert(self.value, index, part))

    def item(self) -> Tile:
        """The scalar in a tile of one element."""
        return self.reshape(())

    def reshape(self, shape: object) -> Tile:
        return Tile(tiles.reshape(self.value, tiles.constant_shape(shape)))

    def permute(self, axes: object) -> Tile:
        return Tile(tiles.permute(self.value, tiles.constant_shape(axes, "an axis")))

    def transpose(self, axis0: int | None = None, axis1: int | None = None) -> Tile:
        """Swaps two axes, which need naming unless there are just two."""
        if axis0 is None and axis1 is None and self.ndim == 2:
            axis0, axis1 = 0, 1
        if axis0 is None or axis1 is None:
            raise TileTypeError(f"`transpose` needs two axes of this tile of shape {self.shape}")
        a, b = (
            tiles.normalize_axis(tiles.constant_int(axis, "an axis"), self.ndim)
            for axis in (axis0, axis1)
        )
        return self.permute([b if k == a else a if k == b else k for k in range(self.ndim)])

    def astype(self, dtype: object, *, rounding_mode: RoundingMode | None = None) -> Tile:
        source, target = self.value.dtype, dtypes.element(dtype)
        if rounding_mode is not None:
            expect(rounding_mode, RoundingMode, "rounding_mode")
            if not (source.is_float and target.is_float):
                raise TileTypeError("`rounding_mode` is for conversions between floats")
        if rounding_mode in (None, RoundingMode.RN):
            return Tile(arith.cast(self.value, target))
        if target is core.tfloat32 and rounding_mode in (RoundingMode.RZ, RoundingMode.RA):
            ties_away = rounding_mode is RoundingMode.RA
            return Tile(arith.truncate_to_tfloat32(self.value, add_half=ties_away))
        if rounding_mode not in _ROUNDINGS or target is core.tfloat32:
            raise TileTypeError(f"`astype` does not take {rounding_mode} for {target}")
        exact = arith.cast(self.value, core.float32) if source.bits <= 16 else self.value
        if exact.dtype.bits <= target.bits:
            return Tile(arith.cast(exact, target))
        return Tile(arith.narrow(exact, target, _ROUNDINGS[rounding_mode]))


class Array:
    """A kernel's array argument. Only loads and stores reach its elements."""

    def __init__(
        self,
        kernel: GridKernel,
        name: str,
        value: Value,
        index_dtype: core.DType,
        static_shape: Mapping[int, int],
        static_strides: Mapping[int, int],
    ) -> None:
        self._kernel = kernel
        self._name = name
        self._index_dtype = index_dtype
        self._static_shape = static_shape
        self._static_strides = static_strides
        self.value = value
        self.dtype = dtypes.wrap(value.dtype)
        self.ndim = memory.rank_of(value)

    @property
    def shape(self) -> tuple[Tile | int, ...]:
        with self._kernel.in_prologue():
            sizes = [memory.size(self.value, axis) for axis in range(self.ndim)]
            return self._narrow("shape", sizes, self._static_shape)

    @property
    def strides(self) -> tuple[Tile | int, ...]:
        with self._kernel.in_prologue():
            return self._narrow("strides", memory.strides(self.value), self._static_strides)

    def tiled_view(
        self,
        tile_shape: object,
        *,
        padding_mode: PaddingMode = PaddingMode.UNDETERMINED,
        traversal_steps: object = None,
    ) -> TiledView:
        from tilec.cutile.views import TiledView  # That module imports this one.

        return TiledView(self, tile_shape, padding_mode, traversal_steps)

    def num_tiles(self, axis: int, size: int) -> Tile:
        """How many tiles of that size cover an axis."""
        with self._kernel.in_prologue():
            extent = memory.size(self.value, axis)
            count = arith.ceil_div(extent, arith.like(size, extent))
            return self._as_index_dtype(count, f"the number of tiles in `{self._name}`")

    def where_inside(self, indices: Sequence[Value], value: Value, fill: Value) -> Value:
        """`value` where the indices name an element, and `fill` elsewhere."""
        for axis, index in enumerate(indices):
            index, size = tiles.broadcast_all(index, memory.size(self.value, axis))
            inside = arith.bit_and(
                arith.compare("ge", index, arith.like(0, index)), arith.compare("lt", index, size)
            )
            value = arith.select(*tiles.broadcast_all(inside, value, fill))
        return value

    def _narrow(
        self, attribute: str, values: Sequence[Value], static: Mapping[int, int]
    ) -> tuple[Tile | int, ...]:
        return tuple(
            static[axis]
            if axis in static
            else self._as_index_dtype(value, f"`{self._name}.{attribute}[{axis}]`")
            for axis, value in enumerate(values)
        )

    def _as_index_dtype(self, value: Value, what: str) -> Tile:
        # Addresses are exact, so an array is too large only for a kernel that reads its sizes.
        if self._index_dtype is core.int32:
            require_int32(value, what, "; annotate the array with `ct.IndexedWithInt64`")
        return Tile(arith.cast(value, self._index_dtype))

    def __getitem__(self, key: object) -> NoReturn:
        raise TileTypeError("an array cannot be indexed; use `ct.load` or `ct.gather`")

    def __getattr__(self, name: str) -> Any:
        return attribute("Array", name, missing.ARRAY_METHODS)

    def __repr__(self) -> str:
        return f"<{self.value.type}>"
