"""`T.ws`: regions that only some warp groups run.

The whole block runs each region where it stands. That is one of the orders in which the groups
could run, unless a region waits for a later one. So every way to wait is checked or refused.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tilec.capture import builder
from tilec.capture.flow import DEAD, Undefined
from tilec.capture.ir import Op, walk
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import rules
from tilec.tilelang.buffers import check_block_wide
from tilec.tilelang.scalars import Launch, Scalar, kernel_scope
from tilec.tilelang.threads import current_launch

_GROUP_SIZE = 128


def launch_of_groups(what: str) -> Launch:
    """Checks that whole warp groups run the statement. Thread-level code could split one."""
    check_block_wide(what)
    launch, location = current_launch(what), builder.current().location

    def check() -> None:
        if launch.thread is not None:
            raise UnsupportedError(
                f"{what} is not supported in thread-level code, such as a kernel that asks for a "
                "thread's index",
                location,
            )

    check()
    kernel_scope().final_checks.append(check)
    return launch


def active_threads(launch: Launch) -> int:
    """How many of TileLang's threads run the statement that is being traced."""
    total = math.prod(launch.threads)
    if launch.warp_groups is None:
        return total
    return sum(min(_GROUP_SIZE, total - group * _GROUP_SIZE) for group in launch.warp_groups)


def _refuse_polling(ops: Sequence[Op]) -> None:
    for loop in walk(ops):
        if loop.name == "scf.while" and any(op.name == "tile.atomic" for op in walk([loop])):
            raise UnsupportedError(
                "this loop has an atomic, and may wait for another warp group, so it is not "
                "supported in `T.ws`",
                loop.location,
            )


@contextmanager
def _own_bindings(language: rules.TileLang) -> Iterator[None]:
    """Other groups never see the data that a region reads. Constants and indices outlive it."""
    flow, cells = language.interpreter.flow, language.interpreter.scope.cells
    ended = Undefined(f"was assigned in `T.ws`, and {language.scope_rule}", flow.builder.location)
    before = [cell.state.value for cell in cells.values()]
    yield
    for cell in cells.values():
        bound = cell.state.value
        if isinstance(bound, Scalar) and bound.is_data and all(bound is not b for b in before):
            flow.write(cell, DEAD, (ended,))


def specialize(*warp_group_idx: Any) -> rules.Scoped:
    language, launch = rules.current("`T.ws`"), launch_of_groups("`T.ws`")
    if not warp_group_idx or not all(isinstance(g, numbers.Integral) for g in warp_group_idx):
        raise KernelTypeError("`T.ws` takes one or more constant indices of warp groups")

    @contextmanager
    def region() -> Iterator[None]:
        if launch.region is not None:
            raise UnsupportedError("`T.ws` inside another is not supported")
        total, frame = math.prod(launch.threads), language.interpreter.frame
        everyone = range(-(-total // _GROUP_SIZE))
        chosen = frozenset(int(group) for group in warp_group_idx if int(group) in everyone)
        if not chosen:
            raise UnsupportedError(
                f"none of the block's {total} threads is in this `T.ws`, which is not supported"
            )
        block = builder.current().block
        start = len(block.ops)
        launch.warp_groups = chosen if len(chosen) < len(everyone) else None
        launch.region = frame, len(frame.loops)
        with _own_bindings(language):
            yield
        launch.warp_groups = launch.region = None
        _refuse_polling(block.ops[start:])

    return rules.Scoped(region())
