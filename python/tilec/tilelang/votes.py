"""Votes of a warp and of a block, in code that is written for one thread.

Each thread that gets to a vote marks its element of a shared buffer, so one that takes another
branch has no say.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec import dtypes
from tilec.capture import builder
from tilec.capture.ir import Type, Value
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.tilelang import operations, scalars, sweeps, threads
from tilec.tilelang.buffers import Buffer
from tilec.tilelang.copies import clear
from tilec.tilelang.scalars import Scalar
from tilec.tilelang.storage import TensorSpec
from tilec.tilelang.threads import WARP

_ALL_LANES = 2**WARP - 1


def _posted(what: str, value: object) -> Buffer:
    """Each thread's value. It is zero for the absent, and for the lanes that a last warp lacks."""
    thread, given = threads.current_thread(what), scalars.operand(value)
    size = operations.align_up(threads.thread_count(), WARP)
    values = Buffer(TensorSpec((size,), scalars.element_type(given), None), "shared")
    values.name = "the threads' votes"
    clear(values)
    values[thread] = given
    return values


def _sum(count: int, dtype: DType, term: Callable[[Any], Any]) -> Scalar:
    def step(steps: sweeps.Steps, totals: Sequence[Value]) -> Sequence[Value]:
        total = Scalar(totals[0]) + term(Scalar(steps[0]))
        return [scalars.convert(total, dtype)]

    zero = builder.current().constant(0, Type(dtype))
    return Scalar(sweeps.in_order([count], step, [zero])[0], is_data=True)


def _holds(what: str, predicate: object) -> Any:
    threads.current_thread(what)
    return operations.truth(scalars.integer(predicate, f"the predicate of {what}"))


def _lanes(what: str, mask: object, holds: Callable[[Any], Any]) -> Any:
    """A uint32 with a bit for each lane in the mask for whose thread it `holds`."""
    thread = threads.current_thread(what)
    first = thread - thread % WARP

    def bit(lane: Any) -> Any:
        return holds(first + lane).astype("uint32") << lane.astype("uint32")

    return _sum(WARP, dtypes.uint32, bit) & _as_mask(mask)


def _as_mask(mask: object) -> Any:
    return operations.cast(scalars.integer(mask, "`mask`"), "uint32")


def _ballot(what: str, holds: object, mask: object) -> Any:
    return _lanes(what, mask, _posted(what, holds).__getitem__)


def ballot_sync(predicate: object, mask: object = _ALL_LANES) -> Any:
    return _ballot("a ballot", _holds("a ballot", predicate), mask).astype("uint64")


def ballot(predicate: object) -> Any:
    return ballot_sync(predicate)


def activemask() -> Any:
    return _ballot("`T.activemask`", True, _ALL_LANES).astype("uint64")


def any_sync(predicate: object, mask: object = _ALL_LANES) -> Any:
    what = "`T.any_sync`"
    return (_ballot(what, _holds(what, predicate), mask) != 0).astype("int32")


def all_sync(predicate: object, mask: object = _ALL_LANES) -> Any:
    what = "`T.all_sync`"
    return (_ballot(what, ~_holds(what, predicate), mask) == 0).astype("int32")


def _matching(what: str, value: object, mask: object) -> tuple[Any, Any]:
    """The lanes that are present, and those of them whose value has this thread's bits."""
    present = _ballot(what, True, mask)
    if not scalars.is_scalar(value):
        raise KernelTypeError(f"{what} takes a scalar, not {describe(value)}")
    bits: Any = scalars.operand(value)
    if (element := scalars.element_type(bits)).is_float:
        bits = operations.reinterpret(bits, f"uint{element.bits}")
    values = _posted(what, bits)
    return present, _lanes(what, present, lambda thread: values[thread] == bits)


def match_any_sync(value: object, mask: object = _ALL_LANES) -> Any:
    return _matching("`T.match_any_sync`", value, mask)[1]


def match_all_sync(value: object, mask: object = _ALL_LANES) -> Any:
    present, equal = _matching("`T.match_all_sync`", value, mask)
    return operations.select(equal == present, _as_mask(mask), 0)


def _count(what: str, holds: object) -> Any:
    """Waiting for the votes is also the barrier that the name promises."""
    votes = _posted(what, holds)
    return _sum(int(votes.shape[0]), dtypes.int32, votes.__getitem__)


def syncthreads_count(predicate: object) -> Any:
    what = "`T.syncthreads_count`"
    return _count(what, _holds(what, predicate))


def syncthreads_or(predicate: object) -> Any:
    what = "`T.syncthreads_or`"
    return (_count(what, _holds(what, predicate)) != 0).astype("int32")


def syncthreads_and(predicate: object) -> Any:
    what = "`T.syncthreads_and`"
    return (_count(what, ~_holds(what, predicate)) == 0).astype("int32")


NAMES: dict[str, Any] = {
    function.__name__: function
    for function in (
        *(activemask, all_sync, any_sync, ballot, ballot_sync, match_all_sync, match_any_sync),
        *(syncthreads_and, syncthreads_count, syncthreads_or),
    )
}
