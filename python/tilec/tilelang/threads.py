"""The names for one thread's view: its index, barriers, and the exchange of values in a warp."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from tilec.capture import builder
from tilec.capture.ir import INDEX, Value
from tilec.capture.language import Lazy, Thunk
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError
from tilec.tilelang import combining, operations, phases, rules, scalars, sweeps
from tilec.tilelang.buffers import Buffer
from tilec.tilelang.combining import CommReducer, Rule
from tilec.tilelang.scalars import Launch, Scalar, ThreadIndex
from tilec.tilelang.storage import Loaded, TensorSpec

WARP = 32
_AXES = ("threadIdx.x", "threadIdx.y", "threadIdx.z")


def current_launch(what: str) -> Launch:
    rules.current(what)
    launch = scalars.kernel_scope(what).launch
    assert launch is not None
    return launch


def _outside_parallel(what: str) -> Launch:
    launch = current_launch(what)
    if scalars.kernel_scope().in_parallel:
        raise UnsupportedError(f"{what} inside `T.Parallel` is not supported")
    return launch


def launch_of_threads(what: str) -> Launch:
    """Makes the kernel one that is written for a thread."""
    launch = _outside_parallel(what)
    if launch.thread is None:
        launch.thread = Value(INDEX, launch.body)
        _barrier()  # It stands for those before it, which left no mark.
    return launch


def current_thread(what: str) -> Any:
    """The thread's place in its block."""
    thread = launch_of_threads(what).thread
    assert thread is not None
    return Scalar(thread, None, (0, thread_count() - 1))


def thread_count() -> int:
    return math.prod(get_thread_extents())


def _axis(dim: object) -> int:
    if not isinstance(dim, int) or not 0 <= dim < len(_AXES):
        raise KernelTypeError(f"the axis must be 0, 1 or 2, not {dim!r}")
    return dim


def get_thread_extents() -> list[int]:
    return list(current_launch("`T.get_thread_extent`").threads)


def get_thread_extent(dim: int = 0) -> int:
    return get_thread_extents()[_axis(dim)]


def get_thread_binding(dim: int = 0) -> ThreadIndex:
    index, extents = current_thread("a thread's index"), get_thread_extents()
    if (stride := math.prod(extents[: _axis(dim)])) > 1:
        index //= stride
    if math.prod(extents[dim + 1 :]) > 1:
        index %= extents[dim]
    return ThreadIndex(index.value, dim, extents[dim])


def get_thread_bindings() -> list[ThreadIndex]:
    return [get_thread_binding(dim) for dim in range(len(_AXES))]


def thread_binding(
    start: object, stop: object = None, thread: object = None, *, annotations: object = None
) -> ThreadIndex:
    """It is a value, and also a loop whose one trip has that value."""
    if thread is None:
        stop, thread = None, stop
    bounds = (0, start) if stop is None else (start, stop)
    if thread not in _AXES or bounds != (0, get_thread_extent(_AXES.index(str(thread)))):
        raise UnsupportedError(
            "`T.thread_binding` is not supported but over all the threads of one axis of `threads`"
        )
    return get_thread_binding(_AXES.index(str(thread)))


def get_block_bindings() -> list[Any]:
    return list(current_launch("`T.get_block_binding`").indices)


def get_block_extents() -> list[Any]:
    return list(current_launch("`T.get_block_extent`").extents)


def get_block_binding(dim: int = 0) -> Any:
    return [*get_block_bindings(), 0, 0][_axis(dim)]


def get_block_extent(dim: int = 0) -> Any:
    return [*get_block_extents(), 1, 1][_axis(dim)]


def get_lane_idx(warp_size: object = None) -> Any:
    return current_thread("`T.get_lane_idx`") % (WARP if warp_size is None else warp_size)


def get_warp_idx(warp_size: object = None) -> Any:
    return current_thread("`T.get_warp_idx`") // (WARP if warp_size is None else warp_size)


def get_warp_group_idx(warp_size: object = None, warps_per_group: object = None) -> Any:
    return get_warp_idx(warp_size) // (4 if warps_per_group is None else warps_per_group)


def shuffle_elect(thread_extent: object) -> Any:
    """True for the first thread of each group of whole warps, or with 0 of the block."""
    thread = current_thread("`T.shuffle_elect`")
    if not isinstance(thread_extent, int) or thread_extent < 0:
        raise KernelTypeError("`thread_extent` must be a constant of 0 or more")
    return thread % operations.align_up(thread_extent or thread_count(), WARP) == 0


def sync_threads(barrier_id: object = None, arrive_count: object = None) -> None:
    """Only code that is written for a thread needs it: a block's statements are in order."""
    if current_launch("`T.sync_threads`").warp_groups is not None:
        raise UnsupportedError(
            "`T.sync_threads` may wait for another warp group, so it is not supported in `T.ws`"
        )
    _barrier()


def sync_warp(mask: object = None) -> None:
    _barrier()


def _barrier() -> None:
    if _outside_parallel("`T.sync_threads`").thread is not None:
        builder.current().create(phases.BARRIER)


def _published(what: str, value: object) -> tuple[Any, Buffer]:
    """The thread's place, and a buffer with each thread's value."""
    thread, given = current_thread(what), scalars.operand(value)
    spec = TensorSpec((thread_count(),), scalars.element_type(given), None)
    values = Buffer(spec, "shared")
    values.name = "the threads' exchange"
    values[thread] = given
    return thread, values


def _shuffle(what: str, value: object, width: Any, source: Callable[[Any, Any], Any]) -> Any:
    """`source` takes a thread and the first of its group. Past the group, a thread reads itself."""
    thread, values = _published(what, value)
    first = thread - thread % width
    wanted = source(thread, first)
    return values[operations.select(wanted < first + width, wanted, thread)]


def shfl_sync(value: object, srcLane: Any, width: Any = WARP, mask: object = None) -> Any:
    return _shuffle("`T.shfl_sync`", value, width, lambda _, first: first + srcLane % width)


def shfl_xor(value: object, delta: Any, width: Any = WARP, mask: object = None) -> Any:
    return _shuffle("`T.shfl_xor`", value, width, lambda thread, _: thread ^ (delta % WARP))


def shfl_down(value: object, delta: Any, width: Any = WARP, mask: object = None) -> Any:
    return _shuffle("`T.shfl_down`", value, width, lambda thread, _: thread + delta % WARP)


def shfl_up(value: object, delta: Any, width: Any = WARP, mask: object = None) -> Any:
    def source(thread: Any, first: Any) -> Any:
        below = thread - delta % WARP
        return operations.select(below >= first, below, thread)

    return _shuffle("`T.shfl_up`", value, width, source)


def _in_tvm_order(shuffle: Callable[..., Any]) -> Callable[..., Any]:
    return lambda mask, value, lane, width, warp_size: shuffle(value, lane, width)


def _combined(rule: Rule, values: Buffer, first: Any, count: int, stride: int) -> Scalar:
    """Each thread of a group combines the group's values, all in the same order."""

    def step(steps: sweeps.Steps, totals: Sequence[Value]) -> Sequence[Value]:
        position = Scalar(steps[0]) if steps else 0
        element = values.element_at(first + (position + 1) * stride).emitted()
        return rule.combiner.combine(totals, [element.value])

    start = values.element_at(first).emitted().value
    return Scalar(sweeps.in_order([count - 1], step, [start])[0], is_data=True)


def _warp_reduce(kind: str, value: object) -> Scalar:
    thread, values = _published(f"`T.warp_reduce_{kind}`", value)
    count = int(values.shape[0])
    if count > WARP and count % WARP:
        raise UnsupportedError(f"a reduction over warps is not supported with {count} threads")
    rule = combining.named(kind, values.spec.element)
    return _combined(rule, values, thread - thread % WARP, min(count, WARP), 1)


@Lazy
def attr(node: Thunk, attr_key: Thunk, value: Thunk) -> rules.Scoped:
    """`with T.attr(reducer, "reduce_scope", ...)` says how `T.tvm_thread_allreduce` combines."""
    launch, reducer = current_launch("`T.attr`"), node()
    if attr_key() != "reduce_scope" or not isinstance(reducer, CommReducer):
        raise UnsupportedError("`T.attr` is not supported but for a reducer's `reduce_scope`")

    @contextmanager
    def scope() -> Iterator[None]:
        previous, launch.reducer = launch.reducer, reducer
        yield
        launch.reducer = previous

    return rules.Scoped(scope())


def tvm_thread_allreduce(*arguments: Any, dtype: object = None) -> None:
    """It takes 1, a value, a condition, the result's element, and the axis of threads to reduce."""
    what = "`T.tvm_thread_allreduce`"
    reducer = current_launch(what).reducer
    if reducer is None:
        raise KernelSyntaxError(f'{what} must be inside `with T.attr(reducer, "reduce_scope", 0)`')
    match arguments:
        case (_, value, True, Loaded() as result, ThreadIndex() as index):
            thread, values = _published(what, value)
        case _:
            raise UnsupportedError(
                f"{what} is not supported but for one value of all the threads along one axis"
            )
    extents, rule = get_thread_extents(), combining.custom(reducer, [values.spec.element])
    stride = math.prod(extents[: index.axis])
    result.origin.store(
        _combined(rule, values, thread - index * stride, extents[index.axis], stride)
    )


NAMES: dict[str, Any] = {
    **{
        function.__name__: function
        for function in (
            *(get_thread_binding, get_thread_bindings, get_thread_extent, get_thread_extents),
            *(get_block_binding, get_block_bindings, get_block_extent, get_block_extents),
            *(thread_binding, get_lane_idx, get_warp_idx, get_warp_group_idx, shuffle_elect),
            *(sync_threads, sync_warp),
            *(shfl_sync, shfl_xor, shfl_down, shfl_up, tvm_thread_allreduce),
        )
    },
    "attr": attr,
    "get_warp_idx_sync": get_warp_idx,
    "tvm_warp_shuffle": _in_tvm_order(shfl_sync),
    "tvm_warp_shuffle_down": _in_tvm_order(shfl_down),
    "tvm_warp_shuffle_up": _in_tvm_order(shfl_up),
    **{
        f"warp_reduce_{kind}": partial(_warp_reduce, kind)
        for kind in ("sum", "max", "min", "bitand", "bitor")
    },
}
