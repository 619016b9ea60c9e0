"""Runs scalar code, with its branches and loops, for each element of some tiles.

The tiles pass through fragments around a `tile.parallel`, which fusion joins to its neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import arith, memory, tiles
from tilec.capture.builder import current
from tilec.capture.ir import INDEX, Block, Pointer, Value, walk
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError


def map_scalars(
    function: Callable[[list[Value]], Sequence[Value]], sources: Sequence[Value], pack: int = 1
) -> list[Value]:
    """Traces `function` once. The sources have one shape, whose elements `pack` divides.

    It takes `pack` neighbours, in row-major order, of the first source, then of the second, and so
    on. It gives those of the results in the same way.
    """
    builder, shape = current(), tiles.shape_of(sources[0])
    extents = shape if pack == 1 and shape else (math.prod(shape) // pack,)
    held = extents if pack == 1 else (*extents, pack)
    origin = [builder.constant(0, INDEX)] * len(held)

    def allocate(dtype: DType) -> Value:
        return memory.allocate(_in_memory(dtype), held, "fragment", "mapped")

    inputs = [allocate(source.dtype) for source in sources]
    for buffer, source in zip(inputs, sources, strict=True):
        memory.write(buffer, origin, tiles.reshape(_convert(source, buffer.dtype), held))

    with builder.inside(Block()) as body:
        indices = [body.add_argument(INDEX) for _ in extents]
        places = [[*indices, builder.constant(n, INDEX)][: len(held)] for n in range(pack)]
        scalars = function(
            [
                _convert(memory.read_element(buffer, place), source.dtype)
                for buffer, source in zip(inputs, sources, strict=True)
                for place in places
            ]
        )
    _check(body, scalars, pack)
    outputs = [allocate(scalar.dtype) for scalar in scalars[::pack]]
    with builder.inside(body):
        for n, scalar in enumerate(scalars):
            buffer = outputs[n // pack]
            memory.write(buffer, places[n % pack], _convert(scalar, buffer.dtype))
        builder.create("tile.yield")
    builder.create("tile.parallel", [builder.constant(n, INDEX) for n in extents], regions=[body])

    results = [memory.read(each, origin, held, tiles.full(0, each.dtype)) for each in outputs]
    return [
        _convert(tiles.reshape(result, shape), scalar.dtype)
        for result, scalar in zip(results, scalars[::pack], strict=True)
    ]


def _check(body: Block, scalars: Sequence[Value], pack: int) -> None:
    for op in walk(body.ops):
        if any(map(tiles.shape_of, op.results)):
            raise UnsupportedError("a tile is not supported in a function of elements", op.location)
    types = [scalar.type for scalar in scalars]
    if not types or types != [type for type in types[::pack] for _ in range(pack)]:
        raise KernelTypeError(
            f"the function must give {pack} scalars of one type for each result, not {types}"
        )


def _in_memory(dtype: DType) -> DType:
    if isinstance(dtype, Pointer):
        return dtypes.int64
    return dtypes.uint8 if dtype is dtypes.bool_ else dtype


def _convert(value: Value, dtype: DType) -> Value:
    has_pointer = isinstance(dtype, Pointer) or isinstance(value.dtype, Pointer)
    return (memory.cast_pointer if has_pointer else arith.cast)(value, dtype)
