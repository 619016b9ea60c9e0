"""Loads, stores and atomics, of one element or of a tile, through a memref or a pointer."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from .draft import Array, Buffer, Draft
from .scalars import pick_fill
from .writer import Shape, Value, in_mlir, in_numpy, types


@dataclasses.dataclass(frozen=True)
class Place:
    memory: Array | Buffer
    indices: Sequence[Value]
    """One for each axis, or else one pointer. The twin holds a pointer as an offset."""
    mask: Value | None = None

    @property
    def shape(self) -> Shape:
        return self.indices[0].shape

    @property
    def pointer(self) -> Value | None:
        return self.indices[0] if self.indices[0].dtype.startswith("!") else None

    @property
    def where(self) -> str:
        return f" where %{self.mask}" if self.mask else ""

    def in_numpy(self, k: Draft) -> str:
        iterations = self.memory.iterations if isinstance(self.memory, Buffer) else None
        owner = [f"*np.indices({iterations}.shape)"] if iterations else []
        return in_numpy([f"{k.live} & {self.mask}" if self.mask else k.live, *self.indices, *owner])


def advance(k: Draft, pointer: Value, offset: Value) -> Value:
    pointer = k.broadcast(pointer, offset.shape)
    mlir = f"tile.offset %{pointer}, %{offset} : {types([pointer, offset])}"
    return k.let(mlir, f"{pointer} + {offset}", pointer.dtype, offset.shape)


def get_size(k: Draft, array: Array, number: int) -> Value:
    return (k.constant if array.is_static else k.at_launch)(number, array.index_dtype)


def get_extent(k: Draft, array: Array, axis: int) -> Value:
    if array.view.is_pointer:
        return get_size(k, array, array.view.shape[axis])
    mlir = f"memref.dim %{array}, %{k.constant(axis)} : {array.type}"
    return k.let_at_launch(f"{array}_{axis}", mlir, f"index({array}.shape[{axis}])", "index")


def _get_origin(k: Draft, array: Array, dtype: str) -> list[Value | None]:
    return [
        number and k.binary("muli", k.cast(number, dtype), size)
        for number, size in zip(array.position, array.sizes, strict=True)
    ]


def _get_base(k: Draft, array: Array) -> Value:
    mlir = f"tile.offset %{array}, %{k.constant(0)} : {array.type}, index"
    base = k.let(mlir, "index(0)", array.type)
    for dtype in ["i64", array.type] if k.choose.chance(k.theme.cast) else []:
        base = k.let(f"tile.cast_pointer %{base} : {base.type} to {dtype}", str(base), dtype)
    return base


def locate(
    k: Draft,
    memory: Array | Buffer,
    indices: Sequence[Value],
    mask: Value | None = None,
    may_stray: bool = False,
) -> Place:
    """Takes indices into a buffer or the block's window, which lie inside unless `may_stray`."""
    if isinstance(memory, Buffer):
        return Place(memory, [k.cast(index, "index") for index in indices], mask)
    shape, dtype = indices[0].shape, memory.index_dtype
    starts = _get_origin(k, memory, dtype)
    whole = [origin for origin in starts[: -len(indices)] if origin]
    for origin, index in zip(starts[-len(indices) :], indices, strict=True):
        index = k.cast(index, dtype)
        whole.append(k.binary("addi", index, origin) if origin else index)
    if not memory.view.is_pointer:
        return Place(memory, [k.broadcast(index, shape) for index in whole], mask)

    pointer = _get_base(k, memory)
    for axis, (index, stride) in enumerate(zip(whole, memory.view.strides, strict=True)):
        if memory.is_ragged[axis] or may_stray:
            inside = k.compare("lt", index, get_extent(k, memory, axis))
            mask = k.both(mask, k.broadcast(inside, shape))
        if may_stray:
            mask = k.both(mask, k.compare("ge", index, 0))
        step = index if stride == 1 else k.binary("muli", index, get_size(k, memory, stride))
        pointer = advance(k, pointer, step)
    return Place(memory, [pointer], mask)


def load(k: Draft, place: Place, padding: int | None = None) -> Value:
    memory, shape = place.memory, place.shape
    fill = pick_fill(k, memory.dtype, shape, padding)
    if place.pointer:
        masked = f"{place.where} else %{fill}" if place.mask else ""
        mlir = f"tile.load %{place.pointer}{masked} : {place.pointer.type} -> {{type}}"
    elif shape:
        mlir = (
            f"tile.gather %{memory}[{in_mlir(place.indices)} : {types(place.indices)}] where "
            f"%{place.mask or k.full(1, 'i1', shape)} else %{fill} : {memory.type} -> {{type}}"
        )
    elif place.mask:
        result, live = k.fresh(fill), k.name("live")
        head = f"%{result} = tile.guard %{place.mask} else %{fill} : {fill.type} {{"
        with k.region(head, f"{live} = {k.live} & {place.mask}", live):
            loaded = load(k, Place(memory, place.indices))
            numpy = f"{result} = np.where({place.mask}, {loaded}, {fill})"
            k.line(f"tile.yield %{loaded} : {loaded.type}", numpy)
        return result
    else:
        fill = k.constant(0, memory.dtype)
        mlir = f"memref.load %{memory}[{in_mlir(place.indices)}] : {memory.type}"
    return k.let(mlir, f"load({memory}, {fill}, {place.in_numpy(k)})", memory.dtype, shape)


def store(k: Draft, value: Value, place: Place) -> None:
    memory, value = place.memory, k.cast(value, place.memory.dtype)
    if place.pointer:
        signature = f"{value.type} -> {place.pointer.type}"
        mlir = f"tile.store %{value}, %{place.pointer}{place.where} : {signature}"
    elif place.shape:
        mlir = (
            f"tile.scatter %{value}, %{memory}[{in_mlir(place.indices)} : {types(place.indices)}] "
            f"where %{place.mask or k.full(1, 'i1', place.shape)} : {value.type} -> {memory.type}"
        )
    else:
        mlir = f"memref.store %{value}, %{memory}[{in_mlir(place.indices)}] : {memory.type}"
        mlir = f"tile.guard %{place.mask} {{ {mlir} }}" if place.mask else mlir
    k.line(mlir, f"store({memory}, {value}, {place.in_numpy(k)})")


def update(k: Draft, kind: str, value: Value, place: Place, of_product: bool = False) -> Value:
    """An atomic, in any order and scope that serves.

    A product's is mostly relaxed, since the copy engine can do no other.
    """
    memory, value = place.memory, k.cast(value, place.memory.dtype)
    orders = ["relaxed", "acquire", "seq_cst"] + ["release", "acq_rel"] * (kind != "load")
    order = k.choose.pick(["relaxed"] * 4 + ["acq_rel"] if of_product else orders)
    scope = k.choose.pick(["device", "system"] + ["block"] * isinstance(memory, Buffer))
    operands, expected = "" if kind == "load" else f" with %{value}", None
    if kind == "compare_exchange":
        present = load(k, place)
        expected = k.select(k.cast(value, "i1"), present, 3)
        operands += f" if %{expected}"
    if place.pointer:
        target, kept = f"%{place.pointer}", place.pointer.type
    else:
        target, kept = f"%{memory}[{in_mlir(place.indices)} : {types(place.indices)}]", memory.type
    old = k.fresh(value)
    k.line(
        f"%{old} = tile.atomic {kind} {order} {scope} {target}{operands}{place.where} "
        f": {kept} -> {old.type}",
        f"{old} = atomic('{kind}', {memory}, {value}, {expected}, {place.in_numpy(k)})",
    )
    return old


@dataclasses.dataclass(frozen=True)
class Rectangle:
    memory: Array | Buffer
    origin: Sequence[Value]
    sizes: Shape

    def __str__(self) -> str:
        return f"%{self.memory}[{in_mlir(self.origin)}]"

    def in_numpy(self, k: Draft) -> str:
        return f"{k.live}, *rectangle([{in_numpy(self.origin)}], {self.sizes})"


def has_extents(memory: Array | Buffer) -> bool:
    return isinstance(memory, Buffer) or not memory.view.is_pointer


def cover(k: Draft, memory: Array | Buffer) -> Rectangle:
    """All of a buffer or of the block's window. That of an input may be moved off its place."""
    if isinstance(memory, Buffer):
        return Rectangle(memory, [k.constant(0)] * len(memory.shape), memory.shape)
    origin = [start or k.constant(0) for start in _get_origin(k, memory, "index")]
    if not memory.is_written and k.is_odd():
        origin[-1] = k.binary("addi", origin[-1], k.choose.pick([1, -3, 8]))
    return Rectangle(memory, origin, memory.sizes)


def read(k: Draft, source: Rectangle, padding: int | None = None) -> Value:
    memory, fill = source.memory, pick_fill(k, source.memory.dtype, (), padding)
    mlir = f"tile.read {source} else %{fill} : {memory.type} -> {{type}}"
    return k.let(mlir, f"load({memory}, {fill}, {source.in_numpy(k)})", memory.dtype, source.sizes)


def write(k: Draft, tile: Value, target: Rectangle) -> None:
    tile = k.reshape(k.cast(tile, target.memory.dtype), target.sizes)
    k.line(
        f"tile.write %{tile}, {target} : {tile.type} -> {target.memory.type}",
        f"store({target.memory}, {tile}, {target.in_numpy(k)})",
    )


def copy(k: Draft, source: Rectangle, target: Rectangle, padding: int | None = None) -> None:
    fill = pick_fill(k, source.memory.dtype, (), padding)
    loaded = f"load({source.memory}, {fill}, {source.in_numpy(k)}).reshape({target.sizes})"
    k.line(
        f"tile.copy {source} {list(source.sizes)} else %{fill} to {target} {list(target.sizes)} "
        f": {source.memory.type} to {target.memory.type}",
        f"store({target.memory}, {loaded}, {target.in_numpy(k)})",
    )
