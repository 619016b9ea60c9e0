"""Rejects a `T.Parallel` whose iterations race on a shared buffer or a fragment.

The first block is run on paper, for a sample of each loop's iterations. Integers are computed, and
whatever depends on arguments or memory is an unknown. Two iterations meet only where their indices
are the same, so a race that the data causes, as in `counts[keys[i]] += 1`, is not seen.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from tilec import dtypes
from tilec.capture.ir import Block, MemRefType, Op, Value, walk
from tilec.errors import Diagnostic, KernelSyntaxError
from tilec.tilelang.divergence import is_collective
from tilec.tilelang.folding import COMPARISONS, FOLDS, ORDERINGS, wrap
from tilec.tilelang.linear import Linear, combine, resolve

Point = tuple[int, ...]
Facts = Mapping[Hashable, int | None]
"""What the conditions around an access say that some unknowns are.

`None` is the way that a test such as `i < n` goes once the sizes and scalar arguments are large.
"""

_MAX_STEPS = 100_000
_MAX_LINE = 1024
_MAX_ACCESSES_KEPT = 4


def _address(op: Op) -> Sequence[Value]:
    """The memory and the indices of a load or a store."""
    skipped = {"memref.load": 0, "memref.store": 1}.get(op.name)
    return () if skipped is None else op.operands[skipped:]


def _suspects(loop: Op, buffers: set[Value]) -> set[Value]:
    """The buffers that the loop writes, but for those that plainly have an element an iteration."""
    accesses = [op for op in walk([loop]) if _address(op) and _address(op)[0] in buffers]
    indices = {
        index
        for op in walk([loop])
        if op.name == "tile.parallel"
        for block in filter(None, op.regions)
        for index in block.arguments
    }
    suspects = set()
    for store in (op for op in accesses if op.name == "memref.store"):
        address = tuple(_address(store))
        others = {tuple(_address(op)) for op in accesses if _address(op)[0] is address[0]}
        if others != {address} or not indices <= set(address):
            suspects.add(address[0])
    return suspects


def _ends(count: int) -> list[int]:
    return sorted({n for n in (0, 1, count - 1) if 0 <= n < count})


def _sample(extents: Sequence[int], *, with_edges: bool) -> list[Point]:
    """The corners of the range, then its edges from the origin."""
    points = list(itertools.islice(itertools.product(*map(_ends, extents)), _MAX_LINE))
    for axis, extent in enumerate(extents if points and with_edges else ()):
        for n in range(2, min(extent - 1, _MAX_LINE)):
            points.append(tuple(n if other == axis else 0 for other in range(len(extents))))
    return points


class _Access(NamedTuple):
    op: Op
    point: Point
    stored: Linear | None
    facts: Facts

    def races_with(self, other: _Access) -> bool:
        if self.point == other.point or self.stored == other.stored:
            return False
        if any(other.facts.get(name, value) != value for name, value in self.facts.items()):
            return False
        # A store under a test of the data is how one iteration reports a find.
        tested = {*self.facts.values(), *other.facts.values()} - {None}
        return self.stored is None or other.stored is None or not tested


class _Loop:
    """One run of a parallel loop, and what its iterations have touched."""

    def __init__(self, op: Op, buffers: set[Value], outer_facts: Facts) -> None:
        self.op = op
        self.buffers = buffers
        self.outer_facts = outer_facts
        self.point: Point = ()
        self.written: set[Hashable] = set()
        """By this iteration."""
        self._seen: dict[tuple[Hashable, bool], list[_Access]] = {}

    def touch(self, op: Op, address: Hashable, stored: Linear | None, facts: Facts) -> None:
        if stored is None and address in self.written:
            return  # It reads its own store, which is checked against the other stores.
        if stored is not None:
            self.written.add(address)
        own = {name: value for name, value in facts.items() if name not in self.outer_facts}
        access = _Access(op, self.point, stored, own)
        for is_store in (True, False):
            for other in self._seen.get((address, is_store), ()):
                if access.races_with(other):
                    raise self._error(*((other, access) if stored is None else (access, other)))
        kept = self._seen.setdefault((address, stored is not None), [])
        if len(kept) < _MAX_ACCESSES_KEPT:
            kept.append(access)

    def _error(self, store: _Access, other: _Access) -> KernelSyntaxError:
        first, second = (p[0] if len(p) == 1 else p for p in (store.point, other.point))
        verb = "reads" if other.stored is None else "writes"
        return KernelSyntaxError(
            f"the iterations of `T.Parallel` race: iteration {first} writes an element here that "
            f"iteration {second} {verb}; use a serial loop for that axis, or a second buffer",
            store.op.location,
            [
                Diagnostic("note", f"iteration {second} {verb} it here", other.op.location),
                Diagnostic("note", "the loop is here", self.op.location),
            ],
        )


class _Run:
    def __init__(self, suspects: Mapping[int, set[Value]]) -> None:
        self._suspects = suspects
        """By the `id` of a loop."""
        self._values: dict[Value, Linear] = {}
        self._unknowns: dict[Hashable, Linear] = {}
        self._implied: dict[tuple[Linear, bool], Facts] = {}
        self._arguments: set[Hashable] = set()
        """The unknowns that come from outside the grid."""
        self._loops: list[_Loop] = []
        self._steps = 0

    def _unknown(self, *recipe: Hashable) -> Linear:
        """The same for the same recipe. Numbering them keeps each one small."""
        return self._unknowns.setdefault(recipe, Linear.unknown(len(self._unknowns)))

    def _get(self, value: Value) -> Linear:
        source = resolve(value)
        if isinstance(source.constant, int):
            found = Linear(source.constant)
        elif source in self._values:
            found = self._values[source]
        else:
            found = self._values[source] = self._unknown(source)
            self._arguments.update(name for name, _ in found.terms)
        return found if source is value or found.terms else Linear(wrap(found.offset, value))

    def _facts(self, condition: Linear, holds: bool) -> Facts:
        if condition.constant is not None:
            return {}
        return {condition: holds, **self._implied.get((condition, holds), {})}

    def block(self, block: Block | None, known: Sequence[Linear], facts: Facts) -> list[Linear]:
        """Runs a region whose first arguments are `known`, and gives what it yields."""
        if block is None or not block.ops or self._steps > _MAX_STEPS:
            return []
        self._values.update(zip(block.arguments, known, strict=False))
        self._forget(block.arguments[len(known) :])
        for op in block.ops:
            self._steps += 1
            operands = [self._get(operand) for operand in op.operands]
            if op.regions:
                self._forget(op.results)
                self._control(op, operands, facts)
                continue
            if _address(op):
                self._access(op, operands, facts)
            if len(op.results) == 1 and operands:
                self._values[op.results[0]] = self._compute(op, operands)
        return operands

    def _forget(self, values: Sequence[Value]) -> None:
        self._values.update({value: self._unknown(value, self._steps) for value in values})

    def _access(self, op: Op, operands: Sequence[Linear], facts: Facts) -> None:
        memory = _address(op)[0]
        assert isinstance(memory.type, MemRefType)
        indices = tuple(operands[len(operands) - len(memory.type.shape) :])
        stored = None if op.results else operands[0]
        for loop in self._loops:
            if memory in loop.buffers and all(
                index.terms or 0 <= index.offset < (size or 0)
                for index, size in zip(indices, memory.type.shape, strict=True)
            ):
                loop.touch(op, (memory, indices), stored, facts)

    def _compute(self, op: Op, operands: Sequence[Linear]) -> Linear:
        result, predicate = op.results[0], (op.properties or {}).get("predicate")
        fold = FOLDS.get(op.name)
        if op.name == "arith.cmpi" and isinstance(predicate, int):
            fold, operands = COMPARISONS[predicate], [operands[0].plus(operands[1], -1), Linear(0)]
        if fold and not any(operand.terms for operand in operands):
            try:
                return Linear(wrap(fold(*(operand.offset for operand in operands)), result))
            except ZeroDivisionError:
                return self._unknown(result, self._steps)
        if op.name == "arith.select":
            return self._select(result, *operands)
        if result.dtype is dtypes.bool_ and op.name == "arith.andi":
            return self._select(result, operands[0], operands[1], Linear(0))
        if result.dtype is dtypes.bool_ and op.name == "arith.ori":
            return self._select(result, operands[0], Linear(1), operands[1])
        value = combine(op.name, operands) or self._unknown(
            op.name, repr(predicate), result.dtype, *operands
        )
        if fold in (operator.eq, operator.ne):
            self._implied[value, fold is operator.eq] = {operands[0].terms: -operands[0].offset}
        elif fold in ORDERINGS and all(name in self._arguments for name, _ in operands[0].terms):
            growth = sum(factor for _, factor in operands[0].terms)
            self._implied[value, bool(fold(growth, 0))] = {value: None}
        return value

    def _select(self, result: Value, condition: Linear, a: Linear, b: Linear) -> Linear:
        if condition.constant is not None or a == b:
            return a if condition.constant else b
        value = self._unknown("select", condition, a, b)
        if result.dtype is dtypes.bool_ and b.constant == 0:
            both = {**self._facts(condition, True), **self._facts(a, True)}
            self._implied[value, True] = {value: None, **both}  # Its two halves say it all.
        return value

    def _control(self, op: Op, operands: Sequence[Linear], facts: Facts) -> None:
        if op.name == "scf.if":
            self._branch(op, operands[0], facts)
        elif not self._loops and not any(id(inner) in self._suspects for inner in walk([op])):
            return
        elif op.name == "tile.parallel":
            loop = _Loop(op, self._suspects.get(id(op), set()), facts)
            extents = [2 if extent.terms else extent.offset for extent in operands]
            self._loops.append(loop)
            for point in _sample(extents, with_edges=len(self._loops) == 1):
                loop.point, loop.written = point, set()
                self.block(op.regions[0], [Linear(n) for n in point], facts)
            self._loops.pop()
        elif op.name == "tile.guard" and operands[0].constant is not None:
            self.block(op.regions[0] if operands[0].constant else None, (), facts)
        elif op.name == "scf.for":
            start, stop, step = operands[:3]
            span = stop.plus(start, -1)
            trips = 1 if span.terms or not step.constant else -(-span.offset // step.constant)
            for trip in _ends(trips):
                self.block(op.regions[0], [start.plus(step, trip)], facts)
        else:
            for region in op.regions:
                self.block(region, (), {**facts, id(op): True})

    def _branch(self, op: Op, condition: Linear, facts: Facts) -> None:
        arms = [
            self.block(region, (), {**facts, **self._facts(condition, holds)})
            for region, holds in zip(op.regions, (True, False), strict=True)
            if condition.constant in (None, holds)
        ]
        for result, a, b in zip(op.results, arms[0], arms[-1], strict=False):
            self._values[result] = self._select(result, condition, a, b)


def check(grid: Block) -> None:
    """`grid` is the finished body of a kernel."""
    ops = list(walk(grid.ops))
    # A local buffer that a loop writes is an iteration's own, or a thread's.
    buffers = {op.results[0] for op in ops if op.name == "tile.alloc" and is_collective(op)}
    loops = [op for op in ops if op.name == "tile.parallel"] if buffers else []
    suspects = {id(loop): found for loop in loops if (found := _suspects(loop, buffers))}
    if suspects:
        _Run(suspects).block(grid, [Linear(0)] * len(grid.arguments), {})
