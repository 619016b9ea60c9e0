"""`T.alloc_reducer`: totals that the iterations of `T.Parallel` loops contribute to.

Where a loop indexes the reducer with its own indices and constants, each iteration accumulates in
its own element of a fragment, and finalizing reduces that. Any other contribution is an atomic.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import builder, collectives
from tilec.capture.floats import is_float8
from tilec.capture.ir import Block, Op, Value
from tilec.capture.values import describe
from tilec.errors import KernelSyntaxError, KernelTypeError
from tilec.tilelang import rules, sweeps
from tilec.tilelang.buffers import Buffer, check_block_wide
from tilec.tilelang.combining import PLAIN_KINDS, named
from tilec.tilelang.regions import as_value, show, whole
from tilec.tilelang.scalars import Scalar, convert, kernel_scope, operand
from tilec.tilelang.storage import Loaded, Tensor, TensorSpec, tensor_spec

_MAX_PARTIALS = 2**15
"""A longer loop uses atomics, since its partial results would not fit in a block's registers."""

_STEPS = {
    "sum": "addi addf subi subf fma",
    "max": "maxsi maxui maxnumf maximumf",
    "min": "minsi minui minnumf minimumf",
    "bitand": "andi",
    "bitor": "ori",
    "bitxor": "xori",
}
"""The ops that make a contribution of each kind."""
_CASTS = (
    "extf extsi extui truncf trunci bitcast sitofp uitofp fptosi fptoui index_cast index_castui"
)


def _is_contribution(kind: str, total: Value, ops: Sequence[Op]) -> bool:
    """Whether the ops take `total` only through the reducer's own operation."""
    allowed, carriers = {*_STEPS[kind].split(), *_CASTS.split(), "select"}, {total}
    for op in ops:
        name = op.name.partition(".")[2]
        if carriers.isdisjoint(op.operands) or name in ("cmpi", "cmpf"):
            continue
        # These add to one of their operands only.
        others = {"subi": op.operands[1:], "subf": op.operands[1:], "fma": op.operands[:2]}
        if name not in allowed or not carriers.isdisjoint(others.get(name, ())):
            return False
        carriers.update(op.results)
    return True


def _ops_after(value: Value) -> list[Op]:
    """In its own block, and in the current one."""
    ops, here = value.block.ops, builder.current().block
    start = next(n for n in reversed(range(len(ops))) if ops[n] is value.definition)
    return ops[start + 1 :] + ([] if here is value.block else here.ops)


class _Pattern(NamedTuple):
    """How a loop indexes the reducer."""

    extents: tuple[int, ...]
    axes: tuple[int | None, ...]
    """The loop's axis for each of the reducer's, or `None` where the index is a constant."""
    constants: tuple[int, ...]


def _pattern(indices: Sequence[Value]) -> _Pattern | None:
    loop, *inner = kernel_scope().open_loops
    extents = tuple(extent for extent in loop.extents if isinstance(extent, int) and extent > 0)
    if inner or len(extents) != len(loop.extents) or math.prod(extents) > _MAX_PARTIALS:
        return None
    own = loop.body.arguments
    if not all(index in own or index.constant is not None for index in indices):
        return None
    axes = tuple(own.index(index) if index in own else None for index in indices)
    return _Pattern(extents, axes, tuple(int(index.constant or 0) for index in indices))


def _is_reached_by_branches(inner: Block, outer: Block) -> bool:
    arms = (arm for op in outer.ops if op.name == "scf.if" for arm in op.regions if arm)
    return inner is outer or any(_is_reached_by_branches(inner, arm) for arm in arms)


class Reducer(Tensor):
    """It is *open* from its initialization until it is finalized.

    In TileLang's older form `T.fill` opens it, `acc[i] += x` contributes, and it is finalized in
    place, after which it is a fragment.
    """

    space = "fragment"
    is_plain = False

    def __init__(self, spec: TensorSpec, op: str) -> None:
        self._totals = Buffer(spec, "fragment")
        super().__init__("", spec, self._totals.location)
        self._is_in_place = False
        self._final_in: Block | None = None
        """Where it was finalized in place, if in a branch, which its totals do not outlive."""
        self._op = op
        self._combiner, identity, _ = named(op, spec.element)
        assert identity is not None
        (self._identity,) = identity
        self._opened_in: Block | None = None
        self._partials: dict[_Pattern, Buffer] = {}
        self._unclaimed: list[Value] = []
        """Each `acc[i]` that has not yet turned out to be the target of a contribution."""
        kernel_scope().final_checks.append(self._check_never_read)

    def _check_never_read(self) -> None:
        for total in self._unclaimed:
            error = self._misuse("read")
            error.location = total.definition.location if total.definition else None
            raise error

    def open(self, what: str, start: object, *, in_place: bool) -> None:
        check_block_wide(what)
        if self._opened_in is not None:
            raise KernelSyntaxError(f"`{self.name}` is initialized again before it is finalized")
        self._opened_in, self._totals.name = builder.current().block, self.name
        self._is_in_place = in_place
        value = Scalar(self._identity) if start is None else operand(start)
        sweeps.store_each(whole(self._totals), lambda _: value)

    def _misuse(self, verb: str) -> KernelSyntaxError:
        rule = (
            "`T.fill`, then `acc[i] += x` or the like in `T.Parallel`, then `T.finalize_reducer`"
            if self._is_in_place
            else "`T.reducer_init`, then `T.reducer_update`, then `T.finalize_reducer`"
        )
        return KernelSyntaxError(
            f"the reducer `{self.name}` cannot be {verb} here; it takes {rule}"
        )

    @property
    def _is_fragment(self) -> bool:
        is_final = self._opened_in is None and (self._final_in is None or self._final_in.is_open)
        return self._is_in_place and is_final

    def load(self, indices: Sequence[Value]) -> Value:
        if self._is_fragment:
            return self._totals.load(indices)
        if self._opened_in is None:
            raise self._misuse("used")
        # With the identity for `acc[i]`, what `acc[i] += x` stores is the contribution. The cast
        # tells it from an equal constant.
        total = builder.current().value("arith.bitcast", [self._identity], self._identity.type)
        self._unclaimed.append(total)
        return total

    def store(self, indices: Sequence[Value], value: Value) -> None:
        if self._is_fragment:
            self._totals.store(indices, value)
        elif self._is_in_place:
            self._check_operation()
            self.contribute(indices, value)
        else:
            raise self._misuse("written")

    def _check_operation(self) -> None:
        # An 8-bit float's cast and a bool's arithmetic take other ops on the way.
        if not self._unclaimed or self.spec.element is dtypes.bool_ or is_float8(self.spec.element):
            return
        total = self._unclaimed[-1]
        if not _is_contribution(self._op, total, _ops_after(total)):
            raise KernelTypeError(
                f"the reducer `{self.name}` has `op={self._op!r}`, "
                "but this combines it with another operation"
            )

    def update(self, kind: str, indices: Sequence[Value], value: Value | None, order: str) -> Value:
        raise self._misuse("updated atomically")

    def contribute(self, indices: Sequence[Value], value: Value) -> None:
        if not self._unclaimed or self._opened_in is None or not self._opened_in.is_open:
            raise self._misuse("written")
        self._unclaimed.pop()
        scope = kernel_scope()
        if not scope.in_parallel:
            self._accumulate(self._totals, indices, value)
        elif pattern := _pattern(indices):
            self._accumulate(self._partial(pattern), scope.open_loops[0].body.arguments, value)
        else:
            kind = self._op.replace("sum", "add").removeprefix("bit")
            self._totals.update(kind, indices, value, "relaxed")

    def _accumulate(self, buffer: Buffer, indices: Sequence[Value], value: Value) -> None:
        buffer.store(indices, *self._combiner.combine([buffer.load(indices)], [value]))

    @contextmanager
    def _where_opened(self) -> Iterator[None]:
        """An op is created after its regions, so this emits ahead of the loops that are open."""
        emit = builder.current()
        assert self._opened_in is not None
        here, emit.block = emit.block, self._opened_in
        try:
            yield
        finally:
            emit.block = here

    def _fragment(self, shape: Sequence[int]) -> Buffer:
        fragment = Buffer(self.spec._replace(shape=tuple(shape) or (1,)), "fragment")
        fragment.name = f"part of {self.name}"
        return fragment

    def _partial(self, pattern: _Pattern) -> Buffer:
        if pattern not in self._partials:
            with self._where_opened():
                partial = self._partials[pattern] = self._fragment(pattern.extents)
                region = whole(partial)
                sweeps.in_parallel(
                    pattern.extents,
                    lambda steps: partial.store(region.indices(steps), self._identity),
                )
        return self._partials[pattern]

    def _gather(self, pattern: _Pattern, partial: Buffer) -> None:
        """Adds what a loop's iterations accumulated to the totals."""
        kept = [axis for axis in range(len(pattern.extents)) if axis in pattern.axes]
        others = [axis for axis in range(len(pattern.extents)) if axis not in kept]
        shape = [pattern.extents[axis] for axis in kept]
        result = self._fragment(shape) if others else partial
        if others:
            collectives.reduce_buffers([partial.memref], [result.memref], others, self._combiner)
        region = whole(result)

        def visit(steps: sweeps.Steps) -> None:
            at = region.indices(steps)
            indices = [
                as_value(constant) if axis is None else at[kept.index(axis)]
                for axis, constant in zip(pattern.axes, pattern.constants, strict=True)
            ]
            self._accumulate(self._totals, indices, result.load(at))

        sweeps.in_parallel(shape, visit)

    def finalize(self, dst: object) -> None:
        emit = builder.current()
        opened, here = self._opened_in, emit.block
        error = KernelSyntaxError(
            f"`{self.name}` must be finalized once for each time that it is initialized",
            emit.location,
        )
        if opened is None or not opened.is_open:
            raise error

        def check_not_in_loop() -> None:
            if not _is_reached_by_branches(here, opened):
                raise error

        kernel_scope().final_checks.append(check_not_in_loop)
        self._final_in = None if here is opened else here
        for pattern, partial in self._partials.items():
            self._gather(pattern, partial)
        self._opened_in, self._partials = None, {}
        if dst is None and self._is_in_place:
            return
        if not isinstance(dst, Tensor) or tuple(whole(dst).extents) != self.shape:
            raise KernelTypeError(
                f"`{self.name}` is finalized into a buffer of shape {show(self.shape)}"
            )
        totals = whole(self._totals)
        sweeps.store_each(whole(dst), lambda steps: sweeps.element(totals, steps))


def alloc_reducer(
    shape: object, dtype: object, op: str = "sum", replication: object = None
) -> Reducer:
    """`replication` is a hint."""
    check_block_wide("`T.alloc_reducer`")
    if op not in PLAIN_KINDS:
        raise KernelTypeError(f"a reducer's `op` is one of {', '.join(PLAIN_KINDS)}, not {op!r}")
    return Reducer(tensor_spec(shape, dtype), op)


def _reducer(what: str, given: object) -> Reducer:
    check_block_wide(what)
    if not isinstance(given, Reducer):
        raise KernelTypeError(f"{what} takes a `T.alloc_reducer`, not {describe(given)}")
    return given


def reducer_init(reducer: object, init: object = None) -> None:
    """`init` counts once in each total."""
    _reducer("`T.reducer_init`", reducer).open("`T.reducer_init`", init, in_place=False)


def reducer_update(target: object, value: object) -> None:
    rules.current("`T.reducer_update`")
    if not isinstance(target, Loaded) or not isinstance(target.origin.tensor, Reducer):
        raise KernelTypeError("`T.reducer_update` takes an element of a reducer, as in `acc[i]`")
    target.origin.tensor.contribute(target.origin.indices, convert(operand(value), target.element))


def finalize_reducer(
    reducer: object, dst: object = None, batch: object = 1, annotations: object = None
) -> None:
    _reducer("`T.finalize_reducer`", reducer).finalize(dst)
