"""Hopper's barriers, and the copies that report to them.

A block's statements take effect in order, so nothing ever has to wait. What is left of a barrier is
its count, which shows whether a wait would have ended. Each statement is a marker op around the
code that counts at run time, and `arrivals` drops that code where it can count by itself.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from tilec import dtypes
from tilec.capture import arith, builder, debug, memory
from tilec.capture.ir import Block, Value
from tilec.capture.values import describe
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import arrivals, copies, missing, scalars
from tilec.tilelang.regions import as_value
from tilec.tilelang.warp_groups import active_threads, launch_of_groups

_MAX_COUNT = 2**20 - 1
"""The hardware's limit."""

_EXPECTED, _ARRIVED, _PARITY = _FIELDS = range(3)


class Barrier(NamedTuple):
    state: Value
    """A row of `_FIELDS` for each barrier of its allocation."""
    position: Value

    def get(self, field: int) -> Value:
        return memory.read_element(self.state, [self.position, as_value(field)])

    def set(self, field: int, value: Value) -> None:
        memory.write(self.state, [self.position, as_value(field)], value)


class Barriers:
    """What `T.alloc_barrier` gives."""

    def __init__(self, state: Value) -> None:
        self._state = state

    def __getitem__(self, key: object) -> Barrier:
        return Barrier(self._state, scalars.to_index(key, "a barrier's index"))

    def __iter__(self) -> Iterator[NoReturn]:
        raise KernelTypeError("barriers cannot be iterated; index them in a loop")


def _int32(number: object) -> Value:
    return scalars.convert(scalars.operand(number), dtypes.int32)


@contextmanager
def _marked(name: str, *operands: Value) -> Iterator[None]:
    emit = builder.current()
    with emit.inside(Block()) as counting:
        yield
    emit.create(name, operands, regions=[counting])


def _barrier(what: str, given: object) -> Barrier:
    """Several barriers stand for their first."""
    if isinstance(given, Barriers):
        return given[0]
    if not isinstance(given, Barrier):
        missing.reject(given)
        raise KernelTypeError(f"{what} takes a barrier of `T.alloc_barrier`, not {describe(given)}")
    return given


def _check_exists(barrier: Barrier) -> None:
    expected = barrier.get(_EXPECTED)  # Out of range, a load gives 0.
    debug.assert_true(arith.compare("gt", expected, _int32(0)), arrivals.NO_SUCH_BARRIER)


def alloc_barrier(arrive_count: object) -> Barriers:
    """A barrier for each count, which is how many threads must arrive to end one of its phases."""
    if launch_of_groups("`T.alloc_barrier`").body is not builder.current().block:
        raise UnsupportedError("`T.alloc_barrier` is not supported in a loop or a branch")
    counts: Sequence[Any] = (
        arrive_count if isinstance(arrive_count, (list, tuple)) else [arrive_count]
    )
    if not counts or not all(
        isinstance(count, numbers.Integral) and 1 <= int(count) <= _MAX_COUNT for count in counts
    ):
        raise KernelTypeError(f"each `arrive_count` must be a constant from 1 to {_MAX_COUNT}")
    state = memory.allocate(dtypes.int32, (len(counts), len(_FIELDS)), "local", "barriers")
    barriers, expected = Barriers(state), [_int32(count) for count in counts]
    with _marked(arrivals.START, state, *expected):
        for position, count in enumerate(expected):
            for field in _FIELDS:
                barriers[position].set(field, count if field == _EXPECTED else _int32(0))
    return barriers


def mbarrier_arrive(mbarrier: object, cta_id: object = None) -> None:
    """Each thread of the region arrives once."""
    what = "an arrival at a barrier"
    threads, barrier = _int32(active_threads(launch_of_groups(what))), _barrier(what, mbarrier)
    if cta_id is not None:
        raise UnsupportedError("an arrival at another block's barrier is not supported")
    with _marked(arrivals.ARRIVE, *barrier, threads):
        _check_exists(barrier)
        expected, arrived = barrier.get(_EXPECTED), arith.add(barrier.get(_ARRIVED), threads)
        debug.assert_true(arith.compare("le", arrived, expected), arrivals.TOO_MANY)
        ends = arith.compare("eq", arrived, expected)
        barrier.set(_ARRIVED, arith.select(ends, _int32(0), arrived))
        barrier.set(_PARITY, arith.bit_xor(barrier.get(_PARITY), arith.cast(ends, dtypes.int32)))


def mbarrier_wait_parity(mbarrier: object, parity: object) -> None:
    """It ends once the barrier's open phase has the other parity. The first phase is even."""
    what = "a wait for a barrier"
    launch_of_groups(what)
    barrier = _barrier(what, mbarrier)
    awaited = arith.bit_and(_int32(scalars.integer(parity, "`parity`")), _int32(1))
    with _marked(arrivals.WAIT, *barrier, awaited):
        _check_exists(barrier)
        debug.assert_true(arith.compare("ne", barrier.get(_PARITY), awaited), arrivals.TOO_EARLY)


def barrier_arrive(mbarrier: object) -> None:
    mbarrier_arrive(mbarrier)


def tma_copy(
    src: object,
    dst: object,
    *,
    barrier: object = None,
    cluster_mask: object = None,
    leader_scope_threads: object = None,
    eviction_policy: object = None,
    annotations: object = None,
) -> None:
    """A load is no arrival. It only holds its barrier's phase open until done, which is at once."""
    what = "`T.tma_copy`"
    launch_of_groups(what)
    if cluster_mask is not None or annotations:  # An annotation can make it arrive.
        raise UnsupportedError(f"{what} with `cluster_mask` or `annotations` is not supported")
    source, target = copies.paired(what, src, dst)
    if {source.tensor.space, target.tensor.space} != {"global", "shared"}:
        raise KernelTypeError(f"{what} goes between a tensor and a shared buffer")
    if source.dtype != target.dtype:
        raise KernelTypeError(f"{what} cannot convert {source.dtype} to {target.dtype}")
    if source.tensor in scalars.kernel_scope().safe_values:
        raise UnsupportedError(f"{what} pads with zeros, so a safe value is not supported")
    if source.tensor.space == "global":
        _barrier(f"{what} to shared memory", barrier)
    copies.move(source, target)


def tma_store_wait(count: object = 0, read: object = True) -> None:
    """Every earlier store is done already."""
    launch_of_groups("`T.tma_store_wait`")
