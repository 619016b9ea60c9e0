"""What a `for` can loop over. Its options are hints, and all but `num_stages` are ignored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tilec.capture import loops
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError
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
