"""Deals the iterations of each `T.Parallel` that draws random numbers to the block's threads.

A stream belongs to a thread, so it matters here who runs an iteration, and in what order. The
threads take them in turn, in row-major order.

    parallel(i < m, j < n) { ... }   =>   for k in range(thread, m * n, threads) { i, j = ... }
"""

from __future__ import annotations

from tilec.capture import builder
from tilec.capture.ir import INDEX, Block, Op, Value, blocks, walk
from tilec.errors import UnsupportedError
from tilec.tilelang.divergence import Divergence, controls
from tilec.tilelang.phases import BARRIER, append


def _index(number: int) -> Value:
    return builder.current().constant(number, INDEX)


def _append_serial(loop: Op, block: Block, first: Value, step: int) -> None:
    """Adds a serial loop over every `step`th iteration of a parallel one."""

    def compute(where: Block, name: str, *operands: Value) -> Value:
        return append(where, f"arith.{name}", operands, loop.location, INDEX)[0]

    count = _index(1)
    for extent in loop.operands:
        count = compute(block, "muli", count, compute(block, "maxsi", extent, _index(0)))
    (body,) = blocks(loop)
    indices, ops = body.arguments, body.ops[:-1]
    body.arguments, body.ops = [], []
    rest = body.add_argument(INDEX)
    for index, extent in reversed([*zip(indices, loop.operands, strict=True)][1:]):
        index.alias, rest = (
            compute(body, "remsi", rest, extent),
            compute(body, "divsi", rest, extent),
        )
    indices[0].alias = rest
    body.ops += ops
    append(body, "scf.yield", (), loop.location)
    _make_serial(body)
    append(block, "scf.for", (first, count, _index(step)), loop.location, regions=[body])


def _make_serial(block: Block) -> None:
    ops, block.ops = block.ops, []
    for op in ops:
        if op.name == "tile.parallel":
            _append_serial(op, block, _index(0), 1)
            continue
        block.ops.append(op)
        for region in blocks(op):
            _make_serial(region)


def deal(grid: Block, state: Value, thread: Value, count: int) -> None:
    """`state` is the local buffer of the streams, and `thread` is an index below `count`."""
    divergence = Divergence(grid, thread)

    def visit(block: Block, *, has_all_threads: bool) -> None:
        ops, block.ops = block.ops, []
        for op in ops:
            if not op.regions or not any(state in inner.operands for inner in walk([op])):
                block.ops.append(op)
            elif op.name != "tile.parallel":
                block.ops.append(op)
                is_uniform = not divergence.varies(*controls(op))
                for region in blocks(op):
                    visit(region, has_all_threads=has_all_threads and is_uniform)
            elif has_all_threads:
                # It stays in order with the block's other statements.
                append(block, BARRIER, (), op.location)
                _append_serial(op, block, thread, count)
                append(block, BARRIER, (), op.location)
            else:
                raise UnsupportedError(
                    "a `T.Parallel` that draws random numbers is not supported where only some of "
                    "the block's threads run",
                    op.location,
                )

    visit(grid, has_all_threads=True)
