"""`T.atomic_add` and its kin, on an element or on each element of a region."""

from __future__ import annotations

import warnings

from tilec.capture import arith, builder
from tilec.capture.atomics import ORDERS
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import copies, rules, sweeps
from tilec.tilelang.buffers import check_block_wide
from tilec.tilelang.regions import Region, as_value
from tilec.tilelang.scalars import Scalar, convert, kernel_scope, operand
from tilec.tilelang.storage import Element, Loaded, Tensor
from tilec.tilelang.warp_groups import active_threads


def _order(what: str, given: object, *forbidden: str) -> str:
    order = "relaxed" if given is None else "acquire" if given == "consume" else given
    allowed = [each for each in ORDERS if each not in forbidden]
    if order not in allowed:
        raise KernelTypeError(f"{what} takes the orders {', '.join(allowed)}, not {given!r}")
    return str(order)


def _warn_if_once_a_block() -> None:
    """Whether the kernel is written for one thread shows only at its end."""
    scope, place = kernel_scope(), builder.current().location
    launch = scope.launch
    if scope.in_parallel or launch is None or place is None:
        return
    count = active_threads(launch)

    def check() -> None:
        if launch.thread is None and count > 1:
            warnings.warn_explicit(
                f"this adds once for the block, but in TileLang once for each of its {count} "
                "threads; put it in a `T.Parallel`, or under a test of the thread's index",
                UserWarning,
                place.file,
                place.line,
            )

    scope.final_checks.append(check)


def _update(kind: str, target: Element, value: object, order: str) -> Scalar:
    converted = None if kind == "load" else convert(operand(value), target.element)
    return Scalar(target.tensor.update(kind, target.indices, converted, order), is_data=True)


def _element(what: str, given: object) -> Element:
    """A buffer or a slice stands for its first element."""
    rules.current(what)
    found = copies.place(what, given)
    return found if isinstance(found, Element) else Element(found.tensor, found.origin)


def _combine(
    kind: str, dst: object, value: object, memory_order: object, return_prev: object
) -> Scalar | None:
    what = f"`T.atomic_{kind}`"
    rules.current(what)
    order, target = _order(what, memory_order), copies.place(what, dst)
    has_source = isinstance(value, (Tensor, Region))
    if isinstance(target, Element) and not has_source:
        if kind == "add":
            _warn_if_once_a_block()
        old = _update(kind, target, value, order)
        return old if return_prev else None

    check_block_wide(f"{what} of a region")
    has_source |= isinstance(value, Loaded)  # As in `T.copy`, a point is an origin.
    if return_prev:
        raise UnsupportedError(f"{what} of a region has no `return_prev`; use `T.Parallel`")
    source, region = copies.paired(what, value, dst) if has_source else (None, target)
    assert isinstance(region, Region)
    scalar = None if source else operand(value)

    def visit(steps: sweeps.Steps) -> None:
        given = sweeps.element(source, steps) if source else scalar
        _update(kind, sweeps.element(region, steps), given, order)

    sweeps.in_parallel(region.extents, visit)
    return None


def atomic_add(
    dst: object,
    value: object,
    memory_order: object = None,
    return_prev: object = False,
    use_tma: object = False,
    annotations: object = None,
) -> Scalar | None:
    return _combine("add", dst, value, memory_order, return_prev)


def atomic_max(
    dst: object,
    value: object,
    memory_order: object = None,
    return_prev: object = False,
    annotations: object = None,
) -> Scalar | None:
    return _combine("max", dst, value, memory_order, return_prev)


def atomic_min(
    dst: object,
    value: object,
    memory_order: object = None,
    return_prev: object = False,
    annotations: object = None,
) -> Scalar | None:
    return _combine("min", dst, value, memory_order, return_prev)


def atomic_or(dst: object, value: object, memory_order: object = None) -> None:
    _combine("or", dst, value, memory_order, return_prev=False)


def _add_run(count: int, dst: object, value: object) -> tuple[Scalar, ...]:
    """Adds neighbours along the last axis, each atomically by itself."""
    what = f"`T.atomic_addx{count}`"

    def run(given: object) -> list[Element]:
        first = _element(what, given)
        if not first.indices:
            raise KernelTypeError(f"`{first.tensor.name}` has no axis for {what} to run along")
        *row, start = first.indices
        columns: list[Value] = [arith.add(start, as_value(step)) for step in range(count)]
        return [Element(first.tensor, [*row, column]) for column in columns]

    values = [source.emitted() for source in run(value)]
    _warn_if_once_a_block()
    return tuple(_update("add", t, v, "relaxed") for t, v in zip(run(dst), values, strict=True))


def atomic_addx2(dst: object, value: object, return_prev: object = False) -> object:
    old = _add_run(2, dst, value)
    return old if return_prev else None


def atomic_addx4(dst: object, value: object, return_prev: object = False) -> object:
    old = _add_run(4, dst, value)
    return old if return_prev else None


def atomic_load(src: object, memory_order: object = "seq_cst") -> Scalar:
    what = "`T.atomic_load`"
    order = _order(what, memory_order, "release", "acq_rel")
    return _update("load", _element(what, src), None, order)


def atomic_store(dst: object, src: object, memory_order: object = "seq_cst") -> None:
    what = "`T.atomic_store`"
    order = _order(what, memory_order, "acquire", "acq_rel")
    _update("exchange", _element(what, dst), src, order)
