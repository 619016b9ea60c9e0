"""Tiles, of which a scalar is one with no axes."""

from __future__ import annotations

from typing import Any

from tilec import dtypes as core
from tilec.capture import arith, codes, floats, indexing, tiles
from tilec.capture.ir import Value
from tilec.cutile import dtypes, operators, subtiles
from tilec.cutile.context import tracing
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import DIRECTIONS, RoundingMode, expect
from tilec.cutile.promotion import Operand, known, operand, strong, widen


def wrap(result: Operand) -> Any:
    """A tile, or a weak number."""
    return Tile(result) if isinstance(result, Value) else result


def as_tile(value: object) -> Tile:
    return Tile(strong(operand(value)))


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

    def __float__(self) -> float:
        number, dtype = self.value.constant, self.value.dtype
        if number is None or self.shape or dtype.kind == "code":
            return super().__float__()
        return floats.rounded(number, dtype) if dtype.is_float else float(number)

    def __int__(self) -> int:
        return int(float(self)) if self.value.dtype.is_float else self.__index__()

    def __repr__(self) -> str:
        return f"<tile[{self.dtype}, {self.shape}]>"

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
            if not {source.kind, target.kind} <= {"float", "code"}:
                raise TileTypeError("`rounding_mode` is for conversions between floats")
        if rounding_mode in (None, RoundingMode.RN) or source is target:
            return Tile(arith.cast(self.value, target))
        return Tile(_round(self.value, target, rounding_mode))


def _round(value: Value, target: core.DType, mode: RoundingMode | None) -> Value:
    """A conversion between floats that does not round to nearest even."""
    if target is core.tfloat32 and mode in (RoundingMode.RZ, RoundingMode.RA):
        return arith.truncate_to_tfloat32(value, add_half=mode is RoundingMode.RA)
    wide = value if value.dtype is core.float64 else arith.cast(value, core.float32)
    is_exact = target in (core.float64, wide.dtype) or (
        target is core.float16 and floats.is_float8(value.dtype)
    )
    if is_exact and (mode in DIRECTIONS or mode is RoundingMode.RA):
        return arith.cast(wide, target)
    if mode not in DIRECTIONS or target is core.tfloat32:
        raise TileTypeError(f"`astype` does not take {mode} for {target}")
    return (codes.encode if target.kind == "code" else arith.narrow)(wide, target, DIRECTIONS[mode])
