"""`Array.tiled_view`: an array with the shape, the spacing and the padding of its tiles fixed."""

from __future__ import annotations

from tilec.capture import tiles
from tilec.capture.ir import Value
from tilec.cutile import access, atomics
from tilec.cutile.arrays import Array, Handle
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import MemoryOrder, PaddingMode, expect
from tilec.cutile.promotion import operand, widen
from tilec.cutile.values import Tile


class TiledView(Handle):
    """Its indices count tiles, whose first elements are `traversal_steps` apart."""

    def __init__(
        self, array: Array, tile_shape: object, padding_mode: PaddingMode, traversal_steps: object
    ) -> None:
        super().__init__(array.storage)
        self._axes = tuple(range(array.ndim))
        self._padding_mode = expect(padding_mode, PaddingMode, "padding_mode")
        self.tile_shape = access.tile_sizes(array, tile_shape)
        self.traversal_steps = self.tile_shape or (1,) * array.ndim
        if traversal_steps is not None:
            self.traversal_steps = steps = tiles.constant_shape(traversal_steps, "a step")
            if len(steps) != array.ndim or min(steps, default=1) < 1:
                raise TileTypeError(
                    f"`traversal_steps` needs a positive step for each axis of a {array.ndim}-D "
                    f"array, not {steps}"
                )

    @property
    def _array(self) -> Array:
        return Array(self.storage, {}, {})

    def type_key(self) -> str:
        return (
            f"view of a {self._array.type_key()} in tiles of {self.tile_shape} that are "
            f"{self.traversal_steps} apart, with {self._padding_mode}"
        )

    def num_tiles(self, axis: int) -> Tile:
        axis = tiles.normalize_axis(tiles.constant_int(axis, "`axis`"), self._array.ndim)
        return Tile(self.storage.count(axis, self.traversal_steps[axis]))

    def _origin(self, index: object) -> list[Value]:
        return access.origin_of(self._array, index, self.traversal_steps, self._axes)

    @builtin
    def load(
        self,
        index: object,
        *,
        check_bounds: bool = True,
        latency: int | None = None,
        allow_tma: bool | None = None,
    ) -> Tile:
        access.check_hints(check_bounds, latency, allow_tma)
        fill = access.padding(self._padding_mode, self.storage.dtype)
        return access.read(self._array, self._origin(index), self.tile_shape, self._axes, fill)

    @builtin
    def store(
        self,
        index: object,
        tile: object,
        *,
        check_bounds: bool = True,
        latency: int | None = None,
        allow_tma: bool | None = None,
    ) -> None:
        access.check_hints(check_bounds, latency, allow_tma)
        value = widen(operand(tile), self.storage.dtype, "the stored tile")
        value = tiles.broadcast(value, self.tile_shape)
        access.write(self._array, self._origin(index), value, self._axes)

    def _update(self, name: str, index: object, update: object) -> None:
        places = access.elements(self._origin(index), self.tile_shape, self._axes)
        function = getattr(atomics, f"atomic_{name}")
        function(self._array, tuple(map(Tile, places)), update, memory_order=MemoryOrder.RELAXED)

    def atomic_store_add(self, index: object, update: object, /) -> None:
        self._update("add", index, update)

    def atomic_store_max(self, index: object, update: object, /) -> None:
        self._update("max", index, update)

    def atomic_store_min(self, index: object, update: object, /) -> None:
        self._update("min", index, update)

    def atomic_store_and(self, index: object, update: object, /) -> None:
        self._update("and", index, update)

    def atomic_store_or(self, index: object, update: object, /) -> None:
        self._update("or", index, update)

    def atomic_store_xor(self, index: object, update: object, /) -> None:
        self._update("xor", index, update)
