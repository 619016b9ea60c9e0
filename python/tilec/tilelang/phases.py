"""Rewrites a kernel that is written for one thread as statements of the whole block.

Code that varies between threads goes into *phases*: parallel loops with an iteration for each
thread. A phase ends at a barrier, at a statement of the whole block, and between two accesses to
a buffer that may conflict, which is where TileLang puts barriers of its own.

    x = A[thread]                  parallel(t) { S[t] = A[t]; kept[t] = A[t] }
    S[thread] = x            =>
    B[thread] = x + S[0]           parallel(t) { B[t] = kept[t] + S[0] }

A loop or a branch that holds such an end stays with the block, and phases go inside it. What a
thread keeps from one phase to another lives in a fragment with a row for each thread.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import builder
from tilec.capture.ir import BOOL, INDEX, Block, MemRefType, Op, Type, Value, blocks, walk
from tilec.capture.memory import space_attribute
from tilec.errors import Location, UnsupportedError
from tilec.tilelang.divergence import Divergence, carried, controls, is_collective
from tilec.tilelang.linear import resolve

BARRIER = "barrier"
"""The name of an op that only ends a phase, and that this rewrite removes."""

_MEMORY_OPERAND = {"memref.load": 0, "memref.store": 1, "tile.store": 1, "tile.atomic": 0}

Mask = tuple[tuple[Value, bool], ...]
"""The conditions of the branches that only some threads are in, and which way each went."""


class _Access(NamedTuple):
    op: str
    memory: Value

    def conflicts_with(self, other: _Access) -> bool:
        return self.memory is other.memory and (self.op != other.op or self.op == "memref.store")


class _Phase:
    """`ops` are what a thread does if the mask lets it, and `values` what it has at hand."""

    def __init__(self, parent: Block, location: Location | None) -> None:
        self.parent = parent
        self.location = location
        self.loop = self.body = Block()
        self.thread = self.loop.add_argument(INDEX)
        self.values: dict[Value, Value] = {}
        self.accesses: set[_Access] = set()
        self.closings: list[tuple[Block, str]] = [(self.loop, "tile.yield")]


def append(
    block: Block,
    name: str,
    operands: Sequence[Value],
    location: Location | None,
    result: Type | None = None,
    regions: Sequence[Block | None] = (),
) -> list[Value]:
    """Unlike the builder, it can add to a block that is finished."""
    results = [] if result is None else [Value(result, block)]
    block.ops.append(Op(name, operands, results, None, regions, location))
    return results


def _accesses(op: Op) -> list[_Access]:
    return [
        _Access(inner.name, resolve(inner.operands[_MEMORY_OPERAND[inner.name]]))
        for inner in walk([op])
        if inner.name in _MEMORY_OPERAND
    ]


def _without(values: Sequence[Value], dropped: Iterable[int]) -> list[Value]:
    """`dropped` counts from the end."""
    positions = {len(values) + position for position in dropped}
    return [value for position, value in enumerate(values) if position not in positions]


class _Rewrite:
    def __init__(self, body: Block, thread: Value, count: int) -> None:
        self._body = body
        self._thread = thread
        self._count = count
        self._divergence = Divergence(body, thread)
        self._varies = self._divergence.varies
        self._buffers = {
            op.results[0] for op in walk(body.ops) if op.name == "tile.alloc" and is_collective(op)
        }
        self._allocations = Block()
        self._phases: list[_Phase] = []
        self._open: _Phase | None = None
        self._made_by: dict[Value, tuple[Op, _Phase]] = {}
        self._slots: dict[Value, Value] = {}
        self._locals: dict[Value, tuple[Op, Block, list[_Phase]]] = {}
        """For each local buffer outside a phase: its op, that op's block, and who uses it."""

    def run(self) -> None:
        self._rewrite(self._body, ())
        for allocation, block, users in self._locals.values():
            self._place_local(allocation, block, users)
        for phase in self._phases:
            for block, terminator in phase.closings:
                append(block, terminator, (), phase.location)
        self._body.ops[:0] = self._allocations.ops

    # The block's statements

    def _rewrite(self, block: Block, mask: Mask, moves: Sequence[tuple[Value, Value]] = ()) -> None:
        """Afterwards, each thread stores the value of each of `moves` to its slot."""
        ops, block.ops = block.ops, []
        ending = [] if block is self._body else [ops.pop()]
        for op in ops:
            self._statement(op, block, mask)
        self._move(moves, block, mask, (ending or ops)[-1].location)
        self._end_phase()
        block.ops += ending

    def _statement(self, op: Op, block: Block, mask: Mask) -> None:
        if op.name == BARRIER:
            self._end_phase()
        elif is_collective(op):
            if self._divergence.touches(op):
                raise UnsupportedError(
                    "this acts for the whole block, so a thread's index, a local buffer and what "
                    "is computed from them are not supported in it",
                    op.location,
                )
            self._end_phase()
            block.ops.append(op)
        elif op.name == "tile.alloc":
            self._locals[op.results[0]] = op, block, []
        elif op.regions and self._stays_with_block(op):
            self._control(op, block, mask)
        elif self._divergence.touches(op):
            self._add_to_phase(op, block, mask)
        else:
            if not self._may_precede_phase(op):
                self._end_phase()
            block.ops.append(op)

    def _may_precede_phase(self, op: Op) -> bool:
        if self._open is None or op.regions or not op.results:
            return False
        writes = [a for a in self._open.accesses if a.op != "memref.load"]
        return not op.name.endswith("load") or all(a.memory in self._locals for a in writes)

    def _stays_with_block(self, op: Op) -> bool:
        collective = next(filter(is_collective, walk([op])), None)
        if op.name == "tile.guard" or (op.name != "scf.if" and self._varies(*controls(op))):
            if collective is None:
                return False
            raise UnsupportedError(
                "this needs all of the block's threads, so it is not supported in a loop that "
                "they may run different numbers of times",
                collective.location,
            )
        if collective is not None:
            return True
        shared = [access for access in _accesses(op) if access.memory in self._buffers]
        if op.name != "scf.if":
            shared *= 2  # One trip may conflict with the next.
        return self._divergence.touches(op) and (
            any(a.conflicts_with(b) for a, b in combinations(shared, 2))
            or not all(map(self._varies, op.results))
        )

    def _control(self, op: Op, block: Block, mask: Mask) -> None:
        """A loop or a branch with phases in it. Its varying results go through slots."""
        slots: dict[int, Value] = {}
        for position, result in enumerate(op.results):
            if self._varies(result):
                slot = slots[position - len(op.results)] = self._new_slot(result, op.location)
                self._slots.update(dict.fromkeys(carried(op, position)[1], slot))

        def moves(values: Sequence[Value]) -> list[tuple[Value, Value]]:
            return [(values[position], slot) for position, slot in slots.items()]

        is_loop, diverges = op.name != "scf.if", self._varies(*controls(op))
        self._move(moves(op.operands) if is_loop else (), block, mask, op.location)
        self._end_phase()
        for side, region in enumerate(op.regions):
            if region is None:
                continue
            inner = (*mask, (op.operands[0], side == 0)) if diverges else mask
            ending = region.ops[-1]
            region.ops[-1] = ending._replace(operands=_without(ending.operands, slots))
            region.arguments = _without(region.arguments, slots)
            # The head of a `while` passes its arguments on as they are.
            self._rewrite(region, inner, moves(ending.operands) * (ending.name == "scf.yield"))
            if diverges:
                taken = self._has_any_thread(inner, block, op.location)
                append(block, "scf.if", [taken], op.location, regions=[region, None])
        if not diverges:
            operands = _without(op.operands, slots if is_loop else ())
            block.ops.append(op._replace(operands=operands, results=_without(op.results, slots)))

    def _has_any_thread(self, mask: Mask, block: Block, location: Location | None) -> Value:
        constant = builder.current().constant
        flag, zero = self._allocate(MemRefType(dtypes.bool_, [1]), "shared", location), _index(0)
        append(block, "memref.store", [constant(0, BOOL), flag, zero], location)
        phase = self._phase(block, mask, location)
        append(phase.body, "memref.store", [constant(1, BOOL), flag, zero], location)
        self._end_phase()
        return append(block, "memref.load", [flag, zero], location, BOOL)[0]

    # Phases

    def _phase(self, block: Block, mask: Mask, location: Location | None) -> _Phase:
        if self._open is None:
            phase = self._open = _Phase(block, location)
            self._phases.append(phase)
            phase.values[self._thread] = phase.thread
            for condition, holds in mask:
                arms = [Block()] if holds else [Block(), Block()]
                test = [self._at_hand(condition, phase)]
                append(phase.body, "scf.if", test, location, regions=[*arms, None][:2])
                phase.closings += [(arm, "scf.yield") for arm in arms]
                phase.body = arms[-1]
        return self._open

    def _end_phase(self) -> None:
        if phase := self._open:
            extent = [_index(self._count)]
            append(phase.parent, "tile.parallel", extent, phase.location, regions=[phase.loop])
        self._open = None

    def _add_to_phase(self, op: Op, block: Block, mask: Mask) -> None:
        accesses = _accesses(op)
        earlier = self._open.accesses if self._open else ()
        if any(a.conflicts_with(b) for a in accesses if a.memory in self._buffers for b in earlier):
            self._end_phase()
        phase = self._phase(block, mask, op.location)
        phase.accesses.update(accesses)
        phase.body.ops.append(self._adopted(op, phase))
        self._made_by.update(dict.fromkeys(op.results, (op, phase)))

    def _adopted(self, op: Op, phase: _Phase) -> Op:
        """The op with the operands that the phase has."""
        operands = [self._at_hand(operand, phase) for operand in op.operands]
        for region in blocks(op):
            phase.values.update({argument: argument for argument in region.arguments})
            region.ops = [self._adopted(o, phase) for o in region.ops if o.name != "tile.pipelined"]
        phase.values.update({result: result for result in op.results})
        return op._replace(operands=operands)

    def _at_hand(self, value: Value, phase: _Phase) -> Value:
        value = resolve(value)
        if value not in phase.values and self._varies(value):
            phase.values[value] = self._fetch(value, phase)
        return phase.values.get(value, value)

    def _fetch(self, value: Value, phase: _Phase) -> Value:
        """A varying value from outside the phase."""
        if value in self._locals:
            self._locals[value][2].append(phase)
            return value
        if value not in self._slots:
            op, maker = self._made_by[value]
            # An index is computed anew, so that the compiler still sees the pattern of accesses.
            if value.type == INDEX and op.name.startswith("arith."):
                operands = [self._at_hand(operand, phase) for operand in op.operands]
                again = Value(INDEX, phase.body)
                phase.body.ops.append(op._replace(operands=operands, results=[again]))
                return again
            self._slots[value] = self._new_slot(value, op.location)
            self._store(value, self._slots[value], maker)
        slot, body = self._slots[value], phase.body
        kept = append(body, "memref.load", [slot, phase.thread], phase.location, Type(slot.dtype))
        if value.type == INDEX:
            kept = append(body, "arith.index_cast", kept, phase.location, INDEX)
        return kept[0]

    # What threads keep

    def _allocate(self, type: MemRefType, space: str, location: Location | None) -> Value:
        memory = Value(type, self._body)
        properties = {"space": space_attribute(space), "label": "the threads' state"}
        self._allocations.ops.append(Op("tile.alloc", (), [memory], properties, (), location))
        return memory

    def _new_slot(self, value: Value, location: Location | None) -> Value:
        dtype = dtypes.int64 if value.type == INDEX else value.dtype
        return self._allocate(MemRefType(dtype, [self._count]), "fragment", location)

    def _store(self, value: Value, slot: Value, phase: _Phase) -> None:
        if value.type == INDEX:
            (value,) = append(
                phase.body, "arith.index_cast", [value], phase.location, Type(slot.dtype)
            )
        append(phase.body, "memref.store", [value, slot, phase.thread], phase.location)

    def _move(
        self,
        moves: Sequence[tuple[Value, Value]],
        block: Block,
        mask: Mask,
        location: Location | None,
    ) -> None:
        if moves:
            phase = self._phase(block, mask, location)
            # All are read first, since one may come from the slot of another.
            for value, slot in [(self._at_hand(value, phase), slot) for value, slot in moves]:
                self._store(value, slot, phase)

    def _place_local(self, allocation: Op, block: Block, users: Sequence[_Phase]) -> None:
        if len(users) == 1 and users[0].parent is block:
            users[0].body.ops.insert(0, allocation)
            return
        (local,) = allocation.results
        assert isinstance(local.type, MemRefType)
        type = MemRefType(local.dtype, [self._count, *local.type.shape])
        rows = self._allocate(type, "fragment", allocation.location)
        for phase in users:
            _redirect(phase.body, local, [rows, phase.thread])


def _index(number: int) -> Value:
    return builder.current().constant(number, INDEX)


def _redirect(block: Block, memory: Value, row: Sequence[Value]) -> None:
    """Makes the loads and stores of `memory` go to a row of another buffer."""
    for position, op in enumerate(block.ops):
        if memory in op.operands:
            at = op.operands.index(memory)
            block.ops[position] = op._replace(
                operands=[*op.operands[:at], *row, *op.operands[at + 1 :]]
            )
        for region in blocks(op):
            _redirect(region, memory, row)


def split(body: Block, thread: Value, count: int) -> None:
    """`body` is a grid's, with no terminator yet, and `thread` is an index below `count`."""
    _Rewrite(body, thread, count).run()
