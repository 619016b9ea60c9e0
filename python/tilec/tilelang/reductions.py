"""Reductions and scans along an axis.

The dialect's ops take whole fragments and shared buffers of one dtype. Any other operand, such as
a slice, a view or one to be cast, goes through a fragment of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tilec import dtypes
from tilec.capture import arith, builder, collectives, combiners, tiles
from tilec.capture.ir import BOOL, Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.tilelang import combining, copies, rules, sweeps
from tilec.tilelang.buffers import Buffer, check_block_wide, temporary
from tilec.tilelang.combining import Rule
from tilec.tilelang.regions import Region, show, squeeze, whole
from tilec.tilelang.scalars import Scalar, convert
from tilec.tilelang.storage import Reading
from tilec.tilelang.sweeps import Steps, element


def _regions(what: str, given: object) -> list[Region]:
    """Several operands are combined side by side."""
    operands = given if isinstance(given, (tuple, list)) and given else [given]
    return [copies.region(what, operand) for operand in operands]


def _shape(what: str, sources: Sequence[Region]) -> list[int]:
    extents = sources[0].extents
    shape = [extent for extent in extents if isinstance(extent, int) and extent > 0]
    if len(shape) != len(extents):
        raise KernelTypeError(f"{what} needs constant, positive extents, not {show(extents)}")
    for other in sources:
        if list(other.extents) != shape:
            raise KernelTypeError(
                f"{what} needs operands of one shape, not {show(shape)} and {show(other.extents)}"
            )
    return shape


def _axis(dim: object, shape: Sequence[int]) -> int:
    return tiles.normalize_axis(tiles.constant_int(dim, "`dim`"), len(shape))


def _check_outputs(what: str, targets: Sequence[Region], count: int, *shapes: list[int]) -> None:
    """The first shape is the one that a slice must have, give or take extents of 1."""
    if len(targets) != count:
        raise KernelTypeError(f"{what} has {len(targets)} outputs for {count} operands")
    for number, target in enumerate(targets):
        if list(target.extents) not in shapes and (
            target.has_full_extents or squeeze(target.extents) != squeeze(shapes[0])
        ):
            raise KernelTypeError(
                f"{what} needs an output of shape {' or '.join(map(show, shapes))}, "
                f"but `{target.tensor.name}` has {show(target.extents)}"
            )
        if any(map(target.may_overlap, targets[:number])):
            raise KernelTypeError(f"the outputs of {what} overlap in `{target.tensor.name}`")


def _is_whole_buffer(region: Region) -> bool:
    tensor = region.tensor
    is_whole = region.has_full_extents and all(s.constant == 0 for s in region.origin)
    return isinstance(tensor, Buffer) and tensor.is_plain and is_whole


def _read(source: Region, steps: Steps, dtype: DType, *, magnitude: bool = False) -> Value:
    value = convert(element(source, steps).emitted(), dtype)
    return arith.absolute(value) if magnitude else value


def _staged(source: Region, shape: list[int], dtype: DType, *, magnitude: bool = False) -> Region:
    staged = whole(temporary(shape, dtype, f"copy of {source.tensor.name}"))
    if magnitude:
        sweeps.store_each(staged, lambda at: Scalar(_read(source, at, dtype, magnitude=True)))
    else:
        copies.move(source, staged)
    return staged


def _in_buffer(
    source: Region, shape: list[int], dtype: DType, *, magnitude: bool = False
) -> Region:
    if _is_whole_buffer(source) and source.dtype.stored is dtype and not magnitude:
        return source
    return _staged(source, shape, dtype, magnitude=magnitude)


def _memrefs(buffers: Sequence[Region]) -> list[Value]:
    return [buffer.tensor.memref for buffer in buffers]


def _reduce(
    what: str,
    sources: Sequence[Region],
    targets: Sequence[Region],
    rule: Rule,
    dim: object,
    clear: bool,
) -> None:
    """Casts each element to its output's dtype, and combines the result with the output once."""
    shape = _shape(what, sources)
    axis = _axis(dim, shape)
    kept = shape[:axis] + shape[axis + 1 :]
    _check_outputs(what, targets, len(sources), kept, [*shape[:axis], 1, *shape[axis + 1 :]])
    elements = [target.dtype.element for target in targets]
    results = [
        whole(temporary(kept or [1], dtype, f"result for {target.tensor.name}"))
        for target, dtype in zip(targets, elements, strict=True)
    ]

    if len(sources) == 1 and sources[0].tensor.space == "local" and rule.identity:
        _fold(sources[0], results[0], rule, axis)
    else:
        check_block_wide(what)
        buffers = [
            _in_buffer(source, shape, dtype, magnitude=rule.takes_magnitudes)
            for source, dtype in zip(sources, elements, strict=True)
        ]
        collectives.reduce_buffers(_memrefs(buffers), _memrefs(results), [axis], rule.combiner)

    def finish(steps: Steps) -> None:
        def read(regions: Sequence[Region]) -> Sequence[Value]:
            return [element(region, steps).emitted().value for region in regions]

        start = rule.identity if clear else read(targets)
        values = read(results) if start is None else rule.combiner.combine(start, read(results))
        for target, value in zip(targets, values, strict=True):
            element(target, steps).store(Scalar(value))

    sweeps.each(kept, finish, targets)


def _fold(source: Region, result: Region, rule: Rule, axis: int) -> None:
    """Reduces a local buffer, which takes no other thread."""
    position = len(squeeze(source.extents[:axis]))

    def row(outer: Steps) -> Scalar:
        def step(inner: Steps, total: Sequence[Value]) -> Sequence[Value]:
            steps = [*outer[:position], *inner, *outer[position:]]
            value = _read(source, steps, total[0].dtype, magnitude=rule.takes_magnitudes)
            return rule.combiner.combine(total, [value])

        return Scalar(sweeps.in_order([source.extents[axis]], step, rule.identity or ())[0])

    sweeps.store_each(result, row)


def reduce(
    buffer: object,
    out: object,
    reduce_type: object,
    dim: object = -1,
    clear: object = True,
    batch: object = 1,
    nan_propagate: object = False,
    annotations: object = None,
) -> None:
    """`reduce_type` is a kind's name, a `T.comm_reducer`, or a function, whose order is kept."""
    what = f"`T.reduce_{reduce_type}`" if isinstance(reduce_type, str) else "`T.reduce`"
    rules.current(what)
    if isinstance(out, Reading):  # A `T.alloc_var` stands for a buffer of one element.
        cell = temporary([1], out.element, "result")
        if not clear:
            cell[0] = out
        reduce(buffer, cell, reduce_type, dim, clear, batch, nan_propagate)
        out.origin.store(cell[0])
        return
    sources, targets = _regions(what, buffer), _regions(what, out)
    elements = [target.dtype.element for target in targets]
    if not isinstance(reduce_type, str):
        rule = combining.custom(reduce_type, elements)
    elif len(sources) == 1:
        rule = combining.named(reduce_type, elements[0], propagate_nan=bool(nan_propagate))
    else:
        raise KernelTypeError(f"{what} takes one operand")
    _reduce(what, sources, targets, rule, dim, bool(clear))


def _named_reduction(kind: str) -> Callable[..., None]:
    def extreme(
        buffer: object,
        out: object,
        dim: object = -1,
        clear: object = True,
        batch: object = 1,
        nan_propagate: object = False,
        annotations: object = None,
    ) -> None:
        reduce(buffer, out, kind, dim, clear, batch, nan_propagate)

    def total(
        buffer: object,
        out: object,
        dim: object = -1,
        clear: object = True,
        batch: object = 1,
        annotations: object = None,
    ) -> None:
        reduce(buffer, out, kind, dim, clear)

    def abssum(
        buffer: object, out: object, dim: object = -1, batch: object = 1, annotations: object = None
    ) -> None:
        reduce(buffer, out, kind, dim)

    forms: dict[str, Callable[..., None]] = {"abssum": abssum}
    function = forms.get(kind, extreme if kind.endswith(("max", "min")) else total)
    function.__name__ = function.__qualname__ = f"reduce_{kind}"
    return function


REDUCTIONS = {f"reduce_{kind}": _named_reduction(kind) for kind in combining.KINDS}


def _locate(what: str, rule: Rule, buffer: object, out: object, dim: object) -> None:
    """The first position of the extreme. NaN loses to every number."""
    check_block_wide(what)
    source, target = copies.region(what, buffer), copies.region(what, out)
    shape = _shape(what, [source])
    axis, dtype = _axis(dim, shape), target.dtype.element
    if not dtype.is_integer or dtype.max < shape[axis] - 1:
        raise KernelTypeError(f"{what} gives 0 to {shape[axis] - 1}, which {dtype} cannot index")
    positions = whole(temporary(shape, dtype, "positions"))
    along = len(squeeze(shape[:axis]))
    sweeps.store_each(positions, lambda steps: Scalar(steps[along]) if shape[axis] > 1 else 0)

    kept = [1 if other == axis else extent for other, extent in enumerate(shape)]
    extremes = whole(temporary(kept, source.dtype.element, "extremes"))
    _reduce(what, [source, positions], [extremes, target], rule, axis, clear=True)


def reduce_argmax(buffer: object, out: object, dim: object = -1) -> None:
    _locate("`T.reduce_argmax`", Rule(combiners.argmax()), buffer, out, dim)


def reduce_argmin(buffer: object, out: object, dim: object = -1) -> None:
    _locate("`T.reduce_argmin`", Rule(combiners.argmin()), buffer, out, dim)


def _scan(
    what: str,
    src: object,
    dst: object,
    rule_for: Callable[[Sequence[DType]], Rule],
    dim: object,
    reverse: object,
) -> None:
    """Combines in the source's dtype."""
    check_block_wide(what)
    sources = _regions(what, src)
    targets = sources if dst is None else _regions(what, dst)
    shape = _shape(what, sources)
    _check_outputs(what, targets, len(sources), shape)
    combiner = rule_for([source.dtype.element for source in sources]).combiner
    buffers = [_in_buffer(source, shape, source.dtype.element) for source in sources]
    results = [
        whole(temporary(shape, source.dtype.element, f"scan of {source.tensor.name}"))
        for source in sources
    ]
    collectives.scan_buffers(
        _memrefs(buffers), _memrefs(results), _axis(dim, shape), combiner, reverse=bool(reverse)
    )
    for result, target in zip(results, targets, strict=True):
        copies.move(result, target)


def cumsum(
    src: object,
    dst: object = None,
    dim: object = 0,
    reverse: object = False,
    annotations: object = None,
) -> None:
    _scan("`T.cumsum`", [src], dst, lambda each: combining.named("sum", *each), dim, reverse)


def cummax(
    src: object,
    dst: object = None,
    dim: object = 0,
    reverse: object = False,
    annotations: object = None,
) -> None:
    _scan("`T.cummax`", [src], dst, lambda each: combining.named("max", *each), dim, reverse)


def associative_scan(
    src: object, combiner: object, dst: object = None, dim: object = 0, reverse: object = False
) -> None:
    """The combiner's first operands are always those that the scan met first."""
    _scan("`T.associative_scan`", src, dst, partial(combining.custom, combiner), dim, reverse)


def _test_each(what: str, buffer: object, *, needs_all: bool) -> Scalar:
    """Serially, so that it may stand anywhere."""
    rules.current(what)
    source = copies.region(what, buffer)
    combine = arith.bit_and if needs_all else arith.bit_or

    def step(steps: Steps, so_far: Sequence[Value]) -> Sequence[Value]:
        return [combine(so_far[0], _read(source, steps, dtypes.bool_))]

    start = builder.current().constant(needs_all, BOOL)
    return Scalar(sweeps.in_order(source.extents, step, [start])[0])


def any_of(buffer: object) -> Scalar:
    return _test_each("`T.any_of`", buffer, needs_all=False)


def all_of(buffer: object) -> Scalar:
    return _test_each("`T.all_of`", buffer, needs_all=True)
