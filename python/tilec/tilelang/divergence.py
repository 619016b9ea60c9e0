"""Finds the values that differ between a block's threads, in a kernel that asks for their index."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.capture.ir import Block, Op, TensorType, Value, blocks, walk
from tilec.capture.memory import space_attribute
from tilec.capture.missing import words
from tilec.tilelang.linear import resolve

_SCALAR_DIALECTS = ("arith.", "math.", "memref.", "scf.", "ub.")
_SCALAR_OPS = words("assert atomic cast_pointer guard load offset pipelined print store yield")


def is_collective(op: Op) -> bool:
    """Whether the block's threads do it together, as they do a copy, a product or a barrier."""
    if any(isinstance(value.type, TensorType) for value in (*op.operands, *op.results)):
        return True
    if op.name == "tile.alloc":
        return (op.properties or {})["space"] != space_attribute("local")
    is_scalar = op.name.startswith(_SCALAR_DIALECTS) or op.name.removeprefix("tile.") in _SCALAR_OPS
    return not is_scalar


def controls(op: Op) -> Sequence[Value]:
    """What decides whether, and how often, the regions of a branch or a loop run."""
    if op.name == "scf.while":
        return blocks(op)[0].ops[-1].operands[:1]
    return op.operands[: 3 if op.name == "scf.for" else 1]


def carried(op: Op, position: int) -> tuple[list[Value], list[Value]]:
    """The values that flow into a result of a branch or a loop, and those that stand for it."""
    last = position - len(op.results)  # They are at the end of each list.
    sources = [block.ops[-1].operands[last] for block in blocks(op)]
    if op.name == "scf.if":
        return sources, [op.results[position]]
    arguments = [block.arguments[last] for block in blocks(op) if block.arguments]
    return [op.operands[last], *sources], [op.results[position], *arguments]


class Divergence:
    """A value varies if it comes from the thread's index, a local buffer or an atomic."""

    def __init__(self, body: Block, thread: Value) -> None:
        self._varying = {thread}
        count = 0
        while count < len(self._varying):
            count = len(self._varying)
            self._visit(body)

    def varies(self, *values: Value) -> bool:
        return any(resolve(value) in self._varying for value in values)

    def touches(self, op: Op) -> bool:
        """Whether anything in the op varies."""
        return any(self.varies(*inner.operands, *inner.results) for inner in walk([op]))

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            if is_collective(op):
                continue
            if op.regions:
                self._visit_control(op)
            elif self.varies(*op.operands) or op.name in ("tile.atomic", "tile.alloc"):
                self._varying.update(op.results)

    def _visit_control(self, op: Op) -> None:
        diverges = self.varies(*controls(op)) or (op.name == "tile.guard" and self.touches(op))
        for position in range(len(op.results)):
            sources, targets = carried(op, position)
            if diverges or self.varies(*sources):
                self._varying.update(targets)
        for block in blocks(op):
            if diverges:
                self._varying.update(block.arguments)
            self._visit(block)
