"""The statements that move whole regions: `T.copy`, `T.transpose` and `T.fill`."""

from __future__ import annotations

import math

from tilec import dtypes
from tilec.capture import builder
from tilec.capture.ir import Attribute, DenseArray, Type
from tilec.capture.values import describe
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import missing, packed, regions, rules
from tilec.tilelang.buffers import check_block_wide, temporary
from tilec.tilelang.reducers import Reducer
from tilec.tilelang.regions import Extent, Region, show, squeeze, whole
from tilec.tilelang.scalars import Symbolic, kernel_scope, operand
from tilec.tilelang.storage import MAX_ELEMENTS, Element, Loaded, Reading, Tensor
from tilec.tilelang.sweeps import Steps, each, element, store_each

_INNERMOST_FIRST = ("local", "fragment", "shared", "global")


def place(what: str, given: object) -> Region | Element:
    if isinstance(given, Tensor):
        return whole(given)
    if isinstance(given, Loaded):
        return given.origin
    if not isinstance(given, Region):
        missing.reject(given)
        raise KernelTypeError(
            f"{what} takes a tensor, a buffer, or a subscript of one, not {describe(given)}"
        )
    return given


def _beside(side: Region | Element, other: Region | Element) -> Region:
    """An element is an origin, and takes its extents from the other side."""
    if isinstance(side, Region):
        return side
    extents = other.extents if isinstance(other, Region) else ()
    return regions.starting_at(side.tensor, side.keys, extents)


def region(what: str, given: object) -> Region:
    """Here an element is a region of one."""
    found = place(what, given)
    return _beside(found, found)


def move(source: Region, target: Region) -> None:
    """The regions have the same extents but for those of 1, and do not overlap."""
    if packed.move_pairs(source, target):
        return
    dtype, emit, scope = source.tensor.spec.element, builder.current(), kernel_scope()
    sizes = [[e for e in side.extents if isinstance(e, int)] for side in (source, target)]
    is_sized = 0 < math.prod(sizes[0]) <= MAX_ELEMENTS and len(sizes[0]) == len(source.extents)
    is_plain = source.tensor.is_plain and target.tensor.is_plain
    if not is_sized or not is_plain or dtype is not target.tensor.spec.element:
        # A thread copies all of its own local buffer.
        is_for_threads = scope.launch is not None and scope.launch.thread is not None
        each(
            target.extents,
            lambda steps: element(target, steps).store(element(source, steps).emitted()),
            [source, target] if is_for_threads else [target],
        )
        return
    scope.loaded.add(source.tensor)
    padding = scope.safe_values.get(source.tensor) or emit.constant(0, Type(dtype))
    operands = (source.tensor.memref, *source.origin, padding, target.tensor.memref, *target.origin)
    properties: dict[str, Attribute] = {
        "operandSegmentSizes": DenseArray(dtypes.int32, (1, len(sizes[0]), 1, 1, len(sizes[1]))),
        "source_sizes": DenseArray(dtypes.int64, sizes[0]),
        "target_sizes": DenseArray(dtypes.int64, sizes[1]),
    }
    emit.create("tile.copy", operands, properties=properties)


def _apart(source: Region, target: Region) -> Region:
    """The source, or a copy of it if writing the target may change it."""
    if not squeeze(source.extents) or 0 in source.extents or not source.may_overlap(target):
        return source
    name, shape = source.tensor.name, [e for e in source.extents if isinstance(e, int)]
    if len(shape) != len(source.extents) or math.prod(shape) > MAX_ELEMENTS:
        raise UnsupportedError(
            f"the two regions of `{name}` may overlap, so they need constant "
            f"extents and at most {MAX_ELEMENTS} elements; copy through a buffer"
        )
    staged = whole(temporary(shape, source.tensor.spec.element, f"copy of {name}"))
    move(source, staged)
    return staged


def _counts(source: Region, target: Region) -> list[Extent]:
    """The extents of the side in the innermost memory, as long as they cover the source."""
    have, room = squeeze(source.extents), squeeze(target.extents)
    depths = [_INNERMOST_FIRST.index(side.tensor.space) for side in (source, target)]
    counts = have if depths[0] <= depths[1] else room
    if len(have) != len(room) or any(
        isinstance(count, int) and isinstance(extent, int) and count < extent
        for count, extent in zip(counts, have, strict=True)
    ):
        raise KernelTypeError(
            f"cannot copy {show(source.extents)} elements of `{source.tensor.name}` "
            f"to {show(target.extents)} of `{target.tensor.name}`"
        )
    return counts


def _check_same_shape(source: Tensor, target: Tensor) -> None:
    a, b = ([s.key if isinstance(s, Symbolic) else s for s in t.shape] for t in (source, target))
    if a != b:
        raise KernelTypeError(
            f"cannot copy all of `{source.name}` to `{target.name}`: "
            f"their shapes are {show(source.shape)} and {show(target.shape)}"
        )


def paired(what: str, src: object, dst: object) -> tuple[Region, Region]:
    """A source and a target by the rules of `T.copy`: of equal extents, and with no overlap."""
    first, second = place(what, src), place(what, dst)
    if isinstance(src, Tensor) and isinstance(dst, Tensor):
        _check_same_shape(src, dst)
    source, target = _beside(first, second), _beside(second, first)
    counts = _counts(source, target)
    source, target = source.resized(counts), target.resized(counts)
    return _apart(source, target), target


def copy(
    src: object,
    dst: object,
    *,
    coalesced_width: object = None,
    disable_tma: object = False,
    eviction_policy: object = None,
    prefer_instruction: object = None,
    annotations: object = None,
    loop_layout: object = None,
) -> None:
    """Reads all of the source before it writes. Every keyword is a hint."""
    rules.current("`T.copy`")
    first, second = place("`T.copy`", src), place("`T.copy`", dst)
    if isinstance(first, Element) and isinstance(second, Element):
        second.store(first.emitted())
        return
    if "local" not in (first.tensor.space, second.tensor.space):
        check_block_wide("`T.copy`")
    move(*paired("`T.copy`", src, dst))


def transpose(src: object, dst: object, annotations: object = None) -> None:
    """Copies with the last two axes swapped."""
    check_block_wide("`T.transpose`")
    source, target = region("`T.transpose`", src), region("`T.transpose`", dst)
    have, room = source.extents, target.extents
    if len(have) < 2 or squeeze([*have[:-2], have[-1], have[-2]]) != squeeze(room):
        raise KernelTypeError(f"cannot transpose {show(have)} elements to {show(room)}")
    source = _apart(source, target)

    def swapped(steps: Steps) -> Steps:
        return steps if 1 in have[-2:] else [*steps[:-2], steps[-1], steps[-2]]

    store_each(target, lambda steps: element(source, swapped(steps)).emitted())


def _fill(what: str, buffer: object, value: object) -> None:
    rules.current(what)
    if isinstance(buffer, Reducer):
        buffer.open(what, value, in_place=True)
        return
    if isinstance(buffer, Reading):
        buffer.origin.store(value)
        return
    target, scalar = region(what, buffer), operand(value)
    if target.tensor.space != "local":
        check_block_wide(what)
    store_each(target, lambda _: scalar)


def fill(buffer: object, value: object, annotations: object = None) -> None:
    _fill("`T.fill`", buffer, value)


def clear(buffer: object, annotations: object = None) -> None:
    _fill("`T.clear`", buffer, 0)
