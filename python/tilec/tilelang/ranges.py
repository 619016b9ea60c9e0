"""What a `for` can loop over. Its options are hints, and all but `num_stages` are ignored."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tilec.capture import loops
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang.operations import maximum, minimum
from tilec.tilelang.scalars import (
    Index,
    ParallelLoop,
    bounds_of,
    in_kernel,
    integer,
    kernel_scope,
    to_index,
)


class Range:
    """A serial loop. With constant bounds, it is also Python's `range`."""

    def __init__(
        self, name: str, start: object, stop: object, step: object, stages: int = 0
    ) -> None:
        if stop is None:
            start, stop = 0, start
        self.name = name
        self.stages = stages
        self.bounds = [
            integer(bound, f"a bound of `{name}`")
            for bound in (start, stop, 1 if step is None else step)
        ]
        if isinstance(self.bounds[2], int) and self.bounds[2] == 0:
            raise KernelTypeError(f"the step of `{name}` cannot be zero")

    def __iter__(self) -> Iterator[int]:
        return iter(range(*self.bounds))

    def __len__(self) -> int:
        return len(range(*self.bounds))

    def __getitem__(self, position: Any) -> Any:
        return range(*self.bounds)[position]

    def loop(self) -> loops.Loop:
        if not in_kernel() and all(isinstance(bound, int) for bound in self.bounds):
            return loops.Unrolled(self)  # Each pass can hold kernels of its own.
        kernel_scope("a loop with run-time bounds")
        first, last, stride = map(bounds_of, self.bounds)
        low = first[0] if stride[0] > 0 else min(first[0], last[0] + 1)
        high = last[1] - 1 if stride[0] > 0 else max(first[1], last[1] - 1)
        start, stop, step = (to_index(bound, "a loop's bound") for bound in self.bounds)
        return loops.Counted(
            start,
            stop,
            step,
            lambda counter: Index(counter, None, (low, max(low, high))),
            self.name,
            0 if kernel_scope().in_parallel else self.stages,
        )


class Parallel:
    """Independent iterations over an n-D range."""

    def __init__(
        self,
        *extents: object,
        coalesced_width: object = None,
        loop_layout: object = None,
        prefer_async: object = None,
        annotations: object = None,
    ) -> None:
        if not extents:
            raise KernelTypeError("`T.Parallel` needs at least one extent")
        self.extents = [integer(extent, "an extent of `T.Parallel`") for extent in extents]

    def loop(self) -> loops.Loop:
        kernel_scope("`T.Parallel`")
        lasts = [max(bounds_of(extent)[1] - 1, 0) for extent in self.extents]

        def item(values: Sequence[Value]) -> object:
            kernel_scope().parallel_loops.append(ParallelLoop(values[0].block, self.extents))
            indices = [Index(v, None, (0, last)) for v, last in zip(values, lasts, strict=True)]
            return indices[0] if len(indices) == 1 else indices

        extents = [to_index(extent, "an extent") for extent in self.extents]
        return loops.Parallel(extents, item, "`T.Parallel`")


class Points:
    """A serial loop over some of the points of an n-D range, which are numbered in `positions`."""

    def __init__(self, positions: Range, point: Callable[[Any], list[Any]]) -> None:
        self._positions = positions
        self._point = point

    def loop(self) -> loops.Loop:
        def item(position: object) -> object:
            first, *rest = self._point(position)
            if rest:
                return [first, *rest]
            return Index(to_index(first, "an index"), None, (0, bounds_of(first)[1]))

        kernel_scope(f"`{self._positions.name}`")
        counted = self._positions.loop()
        assert isinstance(counted, loops.Counted)
        return counted._replace(item=lambda counter: item(counted.item(counter)))


def _extents(name: str, extents: Sequence[object]) -> list[Any]:
    if not extents:
        raise KernelTypeError(f"`{name}` needs at least one extent")
    return [maximum(integer(extent, f"an extent of `{name}`"), 0) for extent in extents]


def _unravel(position: Any, extents: Sequence[Any]) -> list[Any]:
    """Row-major. The first extent is not needed, and an empty range has no position."""
    inner: list[Any] = []
    for extent in reversed(extents[1:]):
        divisor = maximum(extent, 1)
        position, inner = position // divisor, [position % divisor, *inner]
    return [position, *inner]


def grid(*extents: object) -> Points:
    """Nested serial loops."""
    sizes = _extents("T.grid", extents)
    return Points(Range("T.grid", 0, math.prod(sizes), 1), lambda at: _unravel(at, sizes))


def persistent(
    domain: Sequence[object], wave_size: object, index: object, group_size: object = 8
) -> Points:
    """Every `wave_size`th point from `index`, in strips `group_size` wide along the last axis."""
    *outer, columns = _extents("T.Persistent", domain)
    rows = math.prod(outer)
    width = maximum(integer(8 if group_size is None else group_size, "`group_size`"), 1)

    def point(position: Any) -> list[Any]:
        strip, inside = _unravel(position, [None, rows * width])
        # The last strip may be narrower.
        row, column = _unravel(inside, [None, minimum(width, columns - strip * width)])
        return [*(_unravel(row, outer) if outer else ()), strip * width + column]

    return Points(Range("T.Persistent", index, rows * columns, wave_size), point)


def parallel(start: object, stop: object = None, *, annotations: object = None) -> Parallel:
    """TVM's spelling of a `T.Parallel` over one axis."""
    if stop is not None and not (isinstance(start, int) and start == 0):
        raise UnsupportedError("a `T.parallel` that does not start at 0 is not supported")
    return Parallel(start if stop is None else stop)


def python_range(start: object, stop: object = None, step: object = None, /) -> Range:
    return Range("range", start, stop, step)


def serial(
    start: object, stop: object = None, step: object = None, *, annotations: object = None
) -> Range:
    return Range("T.serial", start, stop, step)


def unroll(
    start: object,
    stop: object = None,
    step: object = None,
    *,
    explicit: bool = False,
    unroll_factor: int | None = None,
    annotations: object = None,
) -> Range:
    return Range("T.unroll", start, stop, step)


def vectorized(start: object, stop: object = None, *, annotations: object = None) -> Range:
    return Range("T.vectorized", start, stop, None)


def pipelined(
    start: object,
    stop: object = None,
    num_stages: int = 0,
    order: object = None,
    stage: object = None,
    sync: object = None,
    group: object = None,
    annotations: object = None,
) -> Range:
    return Range("T.Pipelined", start, stop, None, loops.stage_count(num_stages))
