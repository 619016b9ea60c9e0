"""Reductions, scans and histograms, of tiles or of a block's buffers."""

from __future__ import annotations

from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import atomics, memory, tiles
from tilec.capture.builder import current
from tilec.capture.combiners import Combiner
from tilec.capture.ir import UNIT, Attribute, Block, DenseArray, Pointer, Type, Value
from tilec.errors import KernelTypeError


def reduce(
    sources: Sequence[Value],
    axes: Sequence[int],
    combiner: Combiner,
    *,
    keep_dims: bool = False,
) -> list[Value]:
    """Combines tiles along the axes."""
    sources = tiles.broadcast_all(*sources)
    shape = tiles.shape_of(sources[0])
    axes = _rising(axes, len(shape))
    if not axes:
        return list(sources)
    kept = [size for axis, size in enumerate(shape) if axis not in axes]
    types = [tiles.tile_type(source.dtype, kept) for source in sources]
    results = _create(
        "tile.reduce", sources, (), types, _over(axes, combiner.commutative), combiner
    )
    if keep_dims:
        kept = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return [tiles.reshape(result, kept) for result in results]


def arg_reduce(
    source: Value, axis: int | None, combiner: Combiner, *, keep_dims: bool = False
) -> list[Value]:
    """The best values and their int32 positions on the axis, or with none in row-major order."""
    shape = tiles.shape_of(source)
    if axis is None:
        results = arg_reduce(tiles.reshape(source, (-1,)), 0, combiner)
        return [tiles.reshape(each, (1,) * len(shape) if keep_dims else ()) for each in results]
    positions = tiles.positions(shape, tiles.normalize_axis(axis, len(shape)), dtypes.int32)
    return reduce([source, positions], [axis], combiner, keep_dims=keep_dims)


def scan(
    sources: Sequence[Value], axis: int, combiner: Combiner, *, reverse: bool = False
) -> list[Value]:
    """Combines each element of the tiles with all that come before it along the axis."""
    sources = tiles.broadcast_all(*sources)
    axis = tiles.normalize_axis(axis, len(tiles.shape_of(sources[0])))
    types = [source.type for source in sources]
    return _create("tile.scan", sources, (), types, _along(axis, reverse), combiner)


def histogram(values: Value, bins: int, mask: Value | None = None) -> Value:
    """How many of the integers equal 0, 1 and so on, as int32. Any that has no bin is left out."""
    zeros, origin = tiles.full(0, dtypes.int32, (bins,)), [tiles.full(0, dtypes.index)]
    counts = memory.allocate(dtypes.int32, (bins,), "shared", "histogram")
    memory.write(counts, origin, zeros)
    atomics.update("add", counts, [values], tiles.full(1, dtypes.int32), mask=mask, scope="block")
    return memory.read(counts, origin, (bins,), tiles.full(0, dtypes.int32))


def reduce_buffers(
    sources: Sequence[Value],
    targets: Sequence[Value],
    axes: Sequence[int],
    combiner: Combiner,
) -> None:
    """As `reduce`, between whole fragments or shared buffers. The axes rise, from 0."""
    _create("tile.reduce", sources, targets, (), _over(axes, combiner.commutative), combiner)


def scan_buffers(
    sources: Sequence[Value],
    targets: Sequence[Value],
    axis: int,
    combiner: Combiner,
    *,
    reverse: bool = False,
) -> None:
    """As `scan`. A target may be its own source."""
    _create("tile.scan", sources, targets, (), _along(axis, reverse), combiner)


def _rising(axes: Sequence[int], rank: int) -> list[int]:
    rising = sorted({tiles.normalize_axis(axis, rank) for axis in axes})
    if len(rising) != len(axes):
        raise KernelTypeError(f"the axes {tuple(axes)} name one axis twice")
    return rising


def _over(axes: Sequence[int], commutative: bool) -> dict[str, Attribute]:
    return {
        "axes": DenseArray(dtypes.int64, axes),
        **({"commutative": UNIT} if commutative else {}),
    }


def _along(axis: int, reverse: bool) -> dict[str, Attribute]:
    return {"axis": axis, **({"reverse": UNIT} if reverse else {})}


def _create(
    op: str,
    sources: Sequence[Value],
    targets: Sequence[Value],
    results: Sequence[Type],
    properties: dict[str, Attribute],
    combiner: Combiner,
) -> list[Value]:
    if any(isinstance(source.dtype, Pointer) for source in sources):
        raise KernelTypeError("pointers cannot be reduced or scanned")
    builder = current()
    types = [Type(source.dtype) for source in sources]
    with builder.inside(Block()) as body:
        first, second = ([body.add_argument(type) for type in types] for _ in range(2))
        combined = combiner.combine(first, second)
        if (given := [value.type for value in combined]) != types:
            raise KernelTypeError(f"the combining function must give {types}, not {given}")
        builder.create("tile.yield", combined)
    segments = DenseArray(dtypes.int32, (len(sources), len(targets), 0))
    properties = {**properties, "operandSegmentSizes": segments}
    return builder.create(op, (*sources, *targets), results, properties, [body])
