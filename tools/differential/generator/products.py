"""Matrix products of tiles and of buffers, with operands so small that no sum is ever rounded."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Callable, Collection, Iterator, Sequence

from . import buffers, memory, tiles
from .control import parallel
from .draft import Buffer, Draft
from .elements import allocate
from .writer import FLOAT8S, FLOATS, Shape, Value, in_mlir

Held = Value | Buffer
"""A matrix in the value form or in the buffer form."""

_LARGEST_OPERANDS = {"f8E5M2": 7, "i8": 127}
# It takes 13 bits, so a product that drops to tf32 unasked goes wrong.
_LARGEST_WIDE_OPERAND = 4099
# What a sum may start from, and what an epilogue may add to it.
_HEADROOM = 512


@dataclasses.dataclass(frozen=True)
class Precision:
    a: str
    b: str
    total: str
    is_tf32: bool = False

    @property
    def exact_to(self) -> int:
        """Every whole sum up to this is exact. Tensor cores add 8-bit floats with few bits."""
        if self.total == "f16":
            return 2**11
        return 2**13 if self.a in FLOAT8S else 2**24

    @property
    def most_terms(self) -> int:
        return self.exact_to - _HEADROOM

    def find_limits(self, terms: int) -> tuple[int, int]:
        """How large the elements of each operand may be, in a sum of so many products."""
        a, b = (_LARGEST_OPERANDS.get(dtype, 15) for dtype in (self.a, self.b))
        if self.a in ("f32", "f64") and not self.is_tf32:
            a, b = _LARGEST_WIDE_OPERAND, 3
        room = self.most_terms // terms
        b = min(b, math.isqrt(room))
        return min(a, room // b), b


_PRECISIONS = {
    Precision("f16", "f16", "f32"): 8,
    Precision("bf16", "bf16", "f32"): 3,
    Precision("f16", "f16", "f16"): 2,
    Precision("f32", "f32", "f32"): 2,
    Precision("f32", "f32", "f32", is_tf32=True): 3,
    Precision("f64", "f64", "f64"): 2,
    Precision("i8", "i8", "i32"): 3,
    Precision("f8E4M3FN", "f8E4M3FN", "f32"): 1.5,
    Precision("f8E5M2", "f8E4M3FN", "f32"): 1,
    Precision("f8E4M3FN", "f8E5M2", "f16"): 0.7,
}


def pick_precision(k: Draft, among: Collection[str] = ()) -> Precision:
    """`among` limits the first operand's dtype."""
    return k.choose.weigh({p: n for p, n in _PRECISIONS.items() if not among or p.a in among})


@dataclasses.dataclass(frozen=True)
class Operand:
    held: Held
    is_transposed: bool = False
    origin: tuple[Value, ...] = ()
    """In a buffer. By default, its corner."""


@contextlib.contextmanager
def elements(k: Draft, held: Held) -> Iterator[tuple[Value, list[Value]]]:
    """A tile with its indices, or the element and indices of one iteration over a buffer."""
    if isinstance(held, Value):
        yield held, tiles.make_indices(k, held.shape)
        return
    with parallel(k, [k.constant(extent) for extent in held.shape]) as indices:
        yield memory.load(k, memory.Place(held, indices)), indices


def transform(
    k: Draft, held: Held, function: Callable[[Value, list[Value]], Value], target: Buffer | None
) -> Held:
    """Maps each element and its indices: to a new tile, or for a buffer to the target."""
    with elements(k, held) as (element, indices):
        result = function(element, indices)
        if target:
            memory.store(k, result, memory.Place(target, indices))
    return target or result


def pick_element(k: Draft, held: Held, indices: Sequence[Value]) -> Value:
    """What goes with the result of `elements`, for another matrix or for its rows."""
    if isinstance(held, Buffer):
        return memory.load(k, memory.Place(held, indices[: len(held.shape)]))
    return k.reshape(held, (*held.shape, 1)[: len(indices)])


def confine(k: Draft, x: Value, limit: int, dtype: str) -> Value:
    """Some function of a whole number that is at most `limit` in size."""
    return k.cast(k.binary("remsi", k.cast(x, "i32"), min(limit, 127) + 1), dtype)


def fill(k: Draft, buffer: Buffer, number: int) -> Buffer:
    with parallel(k, [k.constant(extent) for extent in buffer.shape]) as indices:
        memory.store(k, k.constant(number, buffer.dtype), memory.Place(buffer, indices))
    return buffer


def _dot(k: Draft, precision: Precision, a: Value, b: Value, addend: Value) -> Value:
    mark = " tf32" * precision.is_tf32
    mlir = f"tile.dot {in_mlir([a, b, addend])}{mark} : {a.type}, {b.type} -> {{type}}"
    numpy = f"multiply({a}, {b}, {addend}, {precision.exact_to})"
    return k.let(mlir, numpy, addend.dtype, addend.shape)


def _gemm(
    k: Draft, precision: Precision, a: Operand, b: Operand, total: Buffer, depth: int
) -> None:
    mlirs, numpys = [], []
    for operand, sides in [(a, (total.shape[0], depth)), (b, (depth, total.shape[1]))]:
        assert isinstance(operand.held, Buffer)
        sides = sides[::-1] if operand.is_transposed else sides
        origin = operand.origin or (k.constant(0),) * 2
        part = memory.Rectangle(operand.held, origin, (1,) * (len(origin) - 2) + sides)
        mlirs.append(f"{part}{' transposed' * operand.is_transposed}")
        loaded = f"load({operand.held}, 0, {part.in_numpy(k)}).reshape({sides})"
        numpys.append(loaded + ".T" * operand.is_transposed)
    k.line(
        f"tile.gemm {', '.join(mlirs)} depth({depth}) into %{total}{' tf32' * precision.is_tf32} "
        f": {a.held.type}, {b.held.type}, {total.type}",
        f"np.copyto({total}, multiply({', '.join(numpys)}, {total}, {precision.exact_to}), "
        f"where={k.live})",
    )


def multiply(k: Draft, precision: Precision, a: Operand, b: Operand, total: Held) -> Held:
    """Adds the product of two whole matrices, which may take a step for each half of the depth."""
    if isinstance(total, Value):
        assert isinstance(a.held, Value) and isinstance(b.held, Value)
        left = k.permute(a.held, [1, 0]) if a.is_transposed else a.held
        right = k.permute(b.held, [1, 0]) if b.is_transposed else b.held
        return _dot(k, precision, left, right, total)
    depth = a.held.shape[not a.is_transposed]
    if depth % 2 or not k.choose.chance(0.2):
        _gemm(k, precision, a, b, total, depth)
        return total
    for start in (0, depth // 2):
        along = k.constant(0), k.constant(start)
        of_a = dataclasses.replace(a, origin=along[::-1] if a.is_transposed else along)
        of_b = dataclasses.replace(b, origin=along if b.is_transposed else along[::-1])
        _gemm(k, precision, of_a, of_b, total, depth // 2)
    return total


def release(k: Draft, total: Held) -> None:
    """Makes a sum as small as any other data, so that all statements may use it."""
    dtype = total.dtype
    target = total if isinstance(total, Buffer) else None
    small = transform(k, total, lambda x, _: k.cast(k.cast(x, "i8"), dtype), target)
    if isinstance(small, Value):
        k.tiles.append(small)
    elif small not in k.buffers:
        k.buffers.append(small)
    k.used.discard(small.name)


def _pick_sides(k: Draft) -> tuple[int, int, int]:
    """Rows, columns and depth. One pair is often the shape of something in scope."""
    room = min(max(32 * k.theme.threads, 64), 4096)
    odd = [1, 2, 3, 7, 12, 20, 33, 40, 65]

    def pick(most: int) -> int:
        options = odd if k.is_odd(1.5) else [16, 8, 32, 64, 64, 48, 128]
        return k.choose.pick([extent for extent in options if extent <= most] or [1])

    known = [tile.shape for tile in k.tiles] + [buffer.shape for buffer in k.buffers]
    known = [shape for shape in known if len(shape) == 2 and max(shape) <= 128]
    rows = pick(room // 4)
    other = pick(room // rows)
    if known and k.choose.chance(0.6):
        rows, other = k.choose.recent(known)
    third = pick(room // max(rows, other))
    return k.choose.pick([(rows, third, other), (rows, other, third), (third, other, rows)])


def add_dot(k: Draft) -> None:
    """Of any tiles, which may have an axis of batches."""
    precision, (rows, columns, depth) = pick_precision(k), _pick_sides(k)
    is_small = max(rows, columns) * max(columns, depth) <= 1024
    batch = k.choose.pick([(), (), (), (1,), (2,), (3,)]) if is_small else ()

    def pick(sides: Shape, limit: int, dtype: str) -> Value:
        is_transposed = k.choose.chance(0.3)
        shape = batch + (sides[::-1] if is_transposed else sides)
        tile = confine(k, tiles.pick_operand(k, shape), limit, dtype)
        order = [0, 2, 1] if batch else [1, 0]
        return k.permute(tile, order) if is_transposed else tile

    limits, shape = precision.find_limits(depth), (*batch, rows, columns)
    a, b = (
        pick((rows, depth), limits[0], precision.a),
        pick((depth, columns), limits[1], precision.b),
    )
    addend = k.full(0, precision.total, shape)
    if k.choose.chance(0.5):
        addend = tiles.pick_operand(k, shape, precision.total)
    release(k, _dot(k, precision, a, b, addend))


def _pick_slice(k: Draft, sides: Shape, limit: int, dtype: str) -> Operand:
    """A rectangle of a buffer, which may have more axes, and may not hold all of it."""
    with k.choose.part():
        is_transposed = k.choose.chance(0.4)
        sides = sides[::-1] if is_transposed else sides
        shape, origin = list(sides), [k.constant(0)] * 2
        parity = k.binary("andi", k.choose.pick([k.block, *k.trips]), 1)
        is_small = math.prod(sides) <= 1024
        if is_small and k.choose.chance(0.5):
            axis = k.choose.below(2)
            shape[axis] *= 2
            origin[axis] = k.choose.pick(
                [k.constant(sides[axis]), k.binary("muli", parity, sides[axis])]
            )
        if k.is_odd(0.6):
            axis = k.choose.below(2)
            origin[axis] = k.binary("addi", origin[axis], k.choose.pick([1, -3, 8, -8]))
        if is_small and k.choose.chance(0.2):
            shape, origin = [2, *shape], [k.choose.pick([k.constant(1), parity]), *origin]
        source = buffers.pick_shaped(k, tuple(shape), "i8")
        k.used.add(source.name)
        buffer = allocate(k, k.choose.pick(["shared", "fragment"]), source.shape, dtype)
        transform(k, source, lambda x, _: confine(k, x, limit, dtype), buffer)
        return Operand(buffer, is_transposed, tuple(origin))


def add_gemm(k: Draft) -> None:
    """Of slices of any buffers, into one that may be shared and may hold anything."""
    precision, (rows, columns, depth) = pick_precision(k), _pick_sides(k)
    limits = precision.find_limits(depth)
    a = _pick_slice(k, (rows, depth), limits[0], precision.a)
    b = _pick_slice(k, (depth, columns), limits[1], precision.b)
    total = buffers.pick_shaped(k, (rows, columns), precision.total)
    if total.dtype != precision.total or total.dtype not in FLOATS:
        source, total = total, allocate(k, "fragment", total.shape, precision.total)
        transform(k, source, lambda x, _: k.cast(x, "i8"), total)
    _gemm(k, precision, a, b, total, depth)
    release(k, total)
