"""Enlarges a fragment that a `T.Parallel` loop writes past its end.

TileLang checks no index of a fragment, and lays one out by the loop that writes it. So a fragment
that is declared too small works there, and some published kernels have one.
"""

from __future__ import annotations

import math

from tilec.capture.ir import Block, MemRefType, Op, Value, blocks, walk
from tilec.capture.memory import space_attribute
from tilec.tilelang.linear import resolve
from tilec.tilelang.storage import MAX_ELEMENTS


def _enlarge(fragment: Value, store: Op, extents: dict[Value, Value]) -> None:
    assert isinstance(fragment.type, MemRefType)
    shape = [
        max(size or 0, int(extents[index].constant or 0) if index in extents else 0)
        for size, index in zip(fragment.type.shape, store.operands[2:], strict=True)
    ]
    if math.prod(shape) <= MAX_ELEMENTS:
        fragment.type = MemRefType(fragment.dtype, shape)


def make_room(grid: Block) -> None:
    """It takes the stores that every iteration makes, to fragments that no tile op uses."""
    ops = list(walk(grid.ops))
    fragments = {
        op.results[0]
        for op in ops
        if op.name == "tile.alloc" and (op.properties or {})["space"] == space_attribute("fragment")
    }
    for op in ops:
        if not op.name.startswith("memref."):
            fragments.difference_update(map(resolve, op.operands))
    for loop in (op for op in ops if op.name == "tile.parallel"):
        (body,) = blocks(loop)
        extents = dict(zip(body.arguments, loop.operands, strict=True))
        for op in body.ops:
            if op.name == "memref.store" and op.operands[1] in fragments:
                _enlarge(op.operands[1], op, extents)
