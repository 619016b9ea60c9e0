"""Counts the arrivals at a kernel's barriers on paper, to see that each wait would end.

If the loops, branches, indices and parities that matter are the same constants in every block, a
fault is an error now, and a kernel with none keeps nothing of its barriers. Any other kernel
counts as it runs, and asserts.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from tilec.capture.ir import Block, Op, Value, blocks, walk
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang.folding import fold, wrap
from tilec.tilelang.linear import resolve

START, ARRIVE, WAIT = _MARKERS = ("mbarrier.start", "mbarrier.arrive", "mbarrier.wait")
"""Ops that `settle` removes. Each takes an allocation's state, and has its run-time code inside.

`START` then takes the counts. The others take an index, and a number of threads or a parity.
"""

NO_SUCH_BARRIER = "the barrier's index is out of range"
TOO_MANY = "more threads arrive than the barrier's phase still expects, which is not supported"
TOO_EARLY = (
    "this waits for an arrival that comes later or never, which is not supported: "
    "tilec runs warp groups in the order of their statements"
)

_MAX_STEPS = 200_000


class _Undecided(Exception):
    pass


@dataclass
class _Barrier:
    expected: int
    arrived: int = 0
    parity: int = 0


def _has_marker(ops: Sequence[Op]) -> bool:
    return any(op.name in _MARKERS for op in walk(ops))


class _Run:
    """`None` is a value that only a launch knows."""

    def __init__(self, grid: Block) -> None:
        self._matters = {id(op) for op in walk(grid.ops) if _has_marker([op])}
        self._values: dict[Value, int | None] = {}
        self._barriers: dict[Value, list[_Barrier]] = {}
        self._steps = 0

    def _get(self, value: Value) -> int | None:
        source = resolve(value)
        found = source.constant if isinstance(source.constant, int) else self._values.get(source)
        return None if found is None else wrap(found, value)

    def block(self, block: Block | None, arguments: Sequence[int | None] = ()) -> list[int | None]:
        """Gives what it yields."""
        if block is None:
            return []
        self._steps += len(block.ops)
        if self._steps > _MAX_STEPS:
            raise _Undecided
        self._values.update(zip(block.arguments, arguments, strict=False))
        operands: list[int | None] = []
        for op in block.ops:
            operands = [self._get(operand) for operand in op.operands]
            results = self._op(op, operands) or [None] * len(op.results)
            self._values.update(zip(op.results, results, strict=True))
        return operands

    def _op(self, op: Op, operands: Sequence[int | None]) -> Sequence[int | None]:
        if op.name in _MARKERS:
            self._count(op, _known(operands[1:]))
        elif op.name == "scf.if" and operands[0] is not None:
            return self.block(op.regions[0 if operands[0] else 1])
        elif op.name == "scf.for" and id(op) in self._matters:
            start, stop, step = _known(operands[:3])
            if step <= 0:
                raise _Undecided
            carried = operands[3:]
            for counter in range(start, stop, step):
                carried = self.block(op.regions[0], [counter, *carried])
            return carried
        elif id(op) in self._matters:
            raise _Undecided
        elif len(op.results) == 1 and None not in operands:
            return [fold(op, _known(operands))]
        return ()

    def _count(self, op: Op, operands: Sequence[int]) -> None:
        state = resolve(op.operands[0])
        if op.name == START:
            self._barriers[state] = [_Barrier(count) for count in operands]
            return
        (index, number), barriers = operands, self._barriers[state]
        if not 0 <= index < len(barriers):
            raise KernelTypeError(f"{NO_SUCH_BARRIER}: {index} of {len(barriers)}", op.location)
        barrier = barriers[index]
        tally = f"{barrier.arrived} of {barrier.expected} threads have arrived"
        if op.name == WAIT:
            if barrier.parity == number:
                raise UnsupportedError(f"{TOO_EARLY}; {tally}", op.location)
            return
        barrier.arrived += number
        if barrier.arrived > barrier.expected:
            raise UnsupportedError(f"{TOO_MANY}; {tally}, and these are {number}", op.location)
        if barrier.arrived == barrier.expected:
            barrier.arrived, barrier.parity = 0, 1 - barrier.parity


def _known(numbers: Sequence[int | None]) -> list[int]:
    known = [number for number in numbers if number is not None]
    if len(known) < len(numbers):
        raise _Undecided
    return known


def _unmark(block: Block, *, keep_counting: bool) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        if op.name in _MARKERS:
            block.ops += blocks(op)[0].ops if keep_counting else ()
            continue
        block.ops.append(op)
        for inner in blocks(op):
            _unmark(inner, keep_counting=keep_counting)


def settle(grid: Block) -> None:
    """`grid` is the finished body of a kernel."""
    if not any(op.name == START for op in grid.ops):
        return
    is_proven = False
    with contextlib.suppress(_Undecided):
        _Run(grid).block(grid)
        is_proven = True
    _unmark(grid, keep_counting=not is_proven)
