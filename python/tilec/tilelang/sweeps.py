"""The loops that a statement about a whole region stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec.capture import builder
from tilec.capture.ir import INDEX, Block, Value
from tilec.tilelang.regions import Extent, Region, as_value, squeeze
from tilec.tilelang.scalars import kernel_scope
from tilec.tilelang.storage import Element

Steps = Sequence[Value]
"""A position in a region: an index for each of its extents that is not 1."""


def element(region: Region, steps: Steps) -> Element:
    return Element(region.tensor, region.indices(steps))


def in_parallel(extents: Sequence[Extent], visit: Callable[[Steps], object]) -> None:
    emit, counts = builder.current(), squeeze(extents)
    operands = [as_value(count) for count in counts or [1]]
    with emit.inside(Block()) as body:
        visit([body.add_argument(INDEX) for _ in operands][: len(counts)])
        emit.create("tile.yield")
    emit.create("tile.parallel", operands, regions=[body])


def in_order(
    extents: Sequence[Extent],
    visit: Callable[[Steps, Sequence[Value]], Sequence[Value]],
    carried: Sequence[Value] = (),
) -> Sequence[Value]:
    """Serial loops. `visit` takes the carried values and gives the next ones."""
    emit, counts, types = builder.current(), squeeze(extents), [value.type for value in carried]

    def nest(steps: Steps, values: Sequence[Value]) -> Sequence[Value]:
        if len(steps) == len(counts):
            return visit(steps, values)
        bounds = [as_value(bound) for bound in (0, counts[len(steps)], 1)]
        with emit.inside(Block()) as body:
            step, *inner = (body.add_argument(type) for type in (INDEX, *types))
            emit.create("scf.yield", nest([*steps, step], inner))
        return emit.create("scf.for", (*bounds, *values), types, regions=[body])

    return nest((), carried)


def each(
    extents: Sequence[Extent], visit: Callable[[Steps], object], written: Sequence[Region]
) -> None:
    """In parallel, unless one thread does it all: in `T.Parallel`, or to write a local buffer."""

    def step(steps: Steps, carried: Sequence[Value]) -> Sequence[Value]:
        visit(steps)
        return carried

    if kernel_scope().in_parallel or any(region.tensor.space == "local" for region in written):
        in_order(extents, step)
    else:
        in_parallel(extents, visit)


def store_each(target: Region, value: Callable[[Steps], object]) -> None:
    each(target.extents, lambda steps: element(target, steps).store(value(steps)), [target])
