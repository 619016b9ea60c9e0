"""Run-time loops, the values that they carry, and `break`, `continue` and `return` inside them.

A body is traced once. Before it, each cell that it may write gets block arguments; after it,
those that did not change are dropped, and only then is the op chosen: a loop that can end early
is an `scf.while` that carries a flag.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tilec.capture import arith
from tilec.capture.flow import (
    DEAD,
    UNBOUND,
    Cell,
    Flow,
    Frame,
    Mark,
    Region,
    State,
    Undefined,
    pair_parts,
    union,
)
from tilec.capture.ir import BOOL, INDEX, Block, Value
from tilec.capture.language import Thunk
from tilec.capture.tiles import constant_int
from tilec.capture.values import RuntimeValue, children, is_same, map_parts, with_children
from tilec.errors import Diagnostic, KernelSyntaxError, KernelTypeError, Location


class Unrolled(NamedTuple):
    """The body is traced once for each item."""

    items: Iterable[object]


class Counted(NamedTuple):
    """Runs in order over `range(start, stop, step)`, which are integers of one type.

    Only where that is unsigned may the step have another.
    """

    start: Value
    stop: Value
    step: Value
    item: Callable[[Value], object]
    """Makes the loop variable from the counter."""
    name: str = "range"
    stages: int = 0
    """How many trips' loads to keep in flight, as a hint. With 0, the compiler decides."""
    product_stages: int = 0
    """Stands in for `stages` if the loop multiplies matrices."""


class Parallel(NamedTuple):
    """Independent iterations over `index` extents. It carries nothing."""

    extents: Sequence[Value]
    item: Callable[[Sequence[Value]], object]
    name: str = "parallel"


Loop = Unrolled | Counted | Parallel


class OpenLoop:
    """A loop whose body is being traced. `loop` is `None` for a `while`."""

    def __init__(self, loop: Loop | None, frame: Frame, depth: int) -> None:
        self.loop = loop
        self.broken = Cell("flag", "", depth, False)
        self.branches = frame.branches
        self.has_break = False
        self.constant_exit: str | None = None
        """The `break` or `continue` that ended this pass over an unrolled body."""
        self.left: dict[Cell, Cell] = {}
        """If only `break` ends it: for each name that is read later, what it is at the `break`."""

    def note_break(self, flow: Flow) -> None:
        self.has_break = True
        for cell, left in self.left.items():
            value, marks = cell.state
            # A carried tile would be yielded twice by each branch on the way out.
            is_needed = not cell.loops or isinstance(value, int | float)
            flow.write(left, value if is_needed else UNBOUND, marks)


def assigned_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that the statements may bind in their own scope."""
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield from assigned_names(ast.iter_child_nodes(node))
            holder = node.value
            while isinstance(holder, ast.Subscript):
                holder = holder.value
            if isinstance(holder, ast.Name):  # It is bound anew if it is a tile.
                yield holder.id
        elif isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.comprehension):
            yield from assigned_names([node.iter, *node.ifs])
        elif not isinstance(node, ast.Lambda):
            yield from assigned_names(ast.iter_child_nodes(node))


def stage_count(given: object) -> int:
    """Checks a `num_stages`."""
    count = 0 if given is None else constant_int(given, "`num_stages`")
    if not 0 <= count < 2**31:
        raise KernelTypeError(f"`num_stages` cannot be {count}")
    return count


def _multiplies(body: Block) -> bool:
    """Whether it holds a product, other than in an inner loop."""
    return any(
        op.name == "tile.dot"
        or (op.name == "scf.if" and any(map(_multiplies, filter(None, op.regions))))
        for op in body.ops
    )


class _FromEarlierIteration(Mark):
    """Notes the reads that could see what an earlier iteration wrote."""

    def __init__(self) -> None:
        self.reads: dict[Cell, Location | None] = {}

    def on_read(self, cell: Cell, location: Location | None) -> None:
        self.reads.setdefault(cell, location)


class _Slot:
    """One SSA value that goes round the loop."""

    def __init__(self, initial: Value, body: Block, outer: Block) -> None:
        self.initial = initial
        self.argument = Value(initial.type, body)
        self.next = self.argument
        self.result = Value(initial.type, outer)


class LoopTracer:
    """Traces one run-time loop. `names` are the bound cells that its text assigns."""

    def __init__(self, flow: Flow, frame: Frame, loop: Loop | None, names: Sequence[Cell]) -> None:
        self.flow = flow
        self.frame = frame
        self.builder = flow.builder
        self.location = flow.builder.location
        self.open_loop = OpenLoop(loop, frame, len(flow.regions))
        self.mark = _FromEarlierIteration()
        self.watched = [*names, *flow.variables]
        self.slots: dict[Value, _Slot] = {}
        """By the block argument that the body sees."""
        self.initial: dict[Cell, object] = {}
        self.entry: dict[Cell, object] = {}
        """The carried cells' values at the top of the body."""
        self.returned: Value | None = None
        """The loop's result that says whether a `return` ended it."""
        if not isinstance(loop, Parallel):
            for cell in self.watched:
                if cell.kind == "variable" or flow.language.merges_names:
                    value = self._materialize(cell.state.value)
                    if isinstance(value, RuntimeValue) or children(value) is not None:
                        self.initial[cell] = value

    def _materialize(self, value: object) -> object:
        members = children(value)
        if members is not None:
            return with_children(value, [self._materialize(member) for member in members])
        carried = self.flow.language.meet(value, value)
        return value if carried is None else carried

    def _new_slot(self, initial: Value, body: Block, outer: Block) -> _Slot:
        slot = _Slot(initial, body, outer)
        self.slots[slot.argument] = slot
        return slot

    def _begin(self) -> Region:
        outer = self.builder.block
        region = self.flow.open()
        for cell, value in self.initial.items():
            self.entry[cell] = map_parts(
                value, lambda part: self._new_slot(part, region.block, outer).argument
            )
        for cell in self.watched:
            value = self.entry.get(cell, cell.state.value)
            self.flow.write(cell, value, (*cell.state.marks, self.mark))
            cell.loops += 1
        self.flow.write(self.frame.returned, False)
        self.frame.loops.append(self.open_loop)
        return region

    def _run(self, body: Thunk) -> None:
        with self.flow.guards_closed(self.frame):
            body()
            self.flow.write(self.frame.alive, False)  # The end of the body is a `continue`.

    def _end(self, region: Region) -> Value | None:
        """Closes the body and gives each cell its value after the loop.

        Returns the flag with which the body ends the loop early, if it can.
        """
        flow, frame, result = self.flow, self.frame, self.frame.result.state
        self.builder.location = self.location
        frame.loops.pop()
        for cell in self.entry:
            self._link(cell)
        broken = self.open_loop.broken.state.value
        flow.close()
        for cell in self.watched:
            cell.loops -= 1

        for slot in list(self.slots.values()):
            if slot.next is slot.argument:
                slot.argument.alias = slot.initial
                del self.slots[slot.argument]
        for cell, final in region.after.items():
            if cell.kind in ("name", "variable"):
                flow.write(cell, *self._state_after(cell, final))

        def carry_out(part: Value) -> Value:
            slot = self._new_slot(flow.placeholder(part.type), region.block, self.builder.block)
            slot.next = part
            return slot.result

        for cell, left in self.open_loop.left.items():
            state = region.after.get(left, left.state)
            if state.value is DEAD or state.value is UNBOUND or state.undefined:
                continue
            # What goes round the loop has its last value already, but not as a constant.
            if isinstance(state.value, int | float) or cell not in self.watched:
                marks = tuple(mark for mark in state.marks if mark is not self.mark)
                flow.write(cell, map_parts(state.value, carry_out), marks)

        returned = region.after[frame.returned].value
        if returned is not False:
            flag = self.returned = carry_out(flow.flag(returned))
            flow.write(frame.result, map_parts(result.value, carry_out), result.marks)
            flow.write(frame.returned, flag)
            for loop in frame.loops:
                flow.write(loop.broken, flag)
        return None if broken is False else flow.flag(broken)

    def _link(self, cell: Cell) -> None:
        """Hands a carried cell's final value to the next iteration."""
        entry, final = self.entry[cell], cell.state.value
        if final is DEAD:
            return

        def link(argument: Value, value: Value) -> Value:
            slot = self.slots.get(argument)
            if slot is None or argument.type != value.type:
                raise KernelTypeError("it is a constant, which cannot be carried")
            slot.next = value
            return argument

        try:
            pair_parts(self.flow.language, entry, final, link, lambda _, action: action())
        except KernelTypeError as error:
            raise KernelTypeError(
                f"{cell.label} must keep its type from one iteration to the next: {error.message}"
            ) from None

    def _state_after(self, cell: Cell, final: State) -> State:
        before = cell.state
        marks = union(before.marks, [mark for mark in final.marks if mark is not self.mark])
        if is_same(final.value, self.entry.get(cell, before.value)) and marks == before.marks:
            return before

        was_read, read_at = cell in self.mark.reads, self.mark.reads.get(cell)
        if cell in self.entry:
            if was_read and final.undefined:
                final.undefined.on_read(cell, read_at)
            value = map_parts(self.entry[cell], lambda part: part.alias or self.slots[part].result)
            return State(value, marks)

        loop = self.open_loop.loop
        if cell.kind == "variable" and isinstance(loop, Parallel):
            if was_read:
                raise KernelSyntaxError(
                    f"{cell.label} is read here and assigned in the same {loop.name} loop, whose "
                    "iterations are independent; assign it first, or use a serial loop",
                    read_at,
                    [Diagnostic("note", "the loop is here", self.location)],
                )
            reason = f"was assigned in a {loop.name} loop, where each iteration has its own copy"
            return State(before.value, (*marks, Undefined(reason, self.location)))
        if was_read:
            self.flow.language.not_carried(cell.label, read_at)
        reason = "was assigned inside a run-time loop, and " + self.flow.language.scope_rule
        return State(DEAD, (Undefined(reason, self.location),))

    def _create(
        self, name: str, bounds: Sequence[Value], regions: Sequence[Block], slots: Sequence[_Slot]
    ) -> None:
        operands = [*bounds, *(slot.initial for slot in slots)]
        types = [slot.initial.type for slot in slots]
        results = self.builder.create(name, operands, types, regions=regions)
        for slot, result in zip(slots, results, strict=True):
            slot.result.alias = result
        if self.returned is not None:
            self.flow.write(self.frame.alive, arith.bit_not(self.returned))

    def _yield(self, body: Block, slots: Sequence[_Slot]) -> None:
        body.arguments += [slot.argument for slot in slots]
        with self.builder.inside(body):
            self.builder.create("scf.yield", [slot.next for slot in slots])

    def _create_while(
        self, body: Block, broken: Value | None, test: Callable[[Sequence[Value]], Value]
    ) -> None:
        """`test` gets the slots' values, and is not reached once the body has ended the loop."""
        builder = self.builder
        if broken is not None:
            self._new_slot(builder.constant(False, BOOL), body, builder.block).next = broken
        slots = list(self.slots.values())
        self._yield(body, slots)
        with builder.inside(Block()) as head:
            values = [head.add_argument(slot.initial.type) for slot in slots]
            if broken is None:
                proceed = test(values)
            else:
                proceed = self._unless(values[-1], lambda: test(values))
            builder.create("scf.condition", [proceed, *values])
        self._create("scf.while", (), [head, body], slots)

    def _unless(self, broken: Value, test: Callable[[], Value]) -> Value:
        with self.builder.inside(Block()) as stop:
            self.builder.create("scf.yield", [self.flow.flag(False)])
        with self.builder.inside(Block()) as go_on:
            self.builder.create("scf.yield", [test()])
        return self.builder.create("scf.if", [broken], [BOOL], regions=[stop, go_on])[0]

    def counted(self, loop: Counted, body: Callable[[object], None]) -> None:
        start, stop, step = loop.start, loop.stop, loop.step
        ascending = (step.constant or 0) > 0 and start.dtype.is_signed
        if not ascending:  # `scf.for` only counts up, and compares as signed.
            start, stop, step = self._trips(loop)
        region = self._begin()
        counter = position = Value(start.type, region.block)
        if not ascending:
            steps, stride = (arith.cast(v, loop.start.dtype) for v in (counter, loop.step))
            position = arith.add(loop.start, arith.mul(steps, stride))
        self._run(lambda: body(loop.item(position)))
        broken = self._end(region)

        if broken is None:
            region.block.arguments.append(counter)
            if stages := loop.stages or (loop.product_stages if _multiplies(region.block) else 0):
                with self.builder.inside(region.block):
                    self.builder.create("tile.pipelined", properties={"stages": stages})
            slots = list(self.slots.values())
            self._yield(region.block, slots)
            self._create("scf.for", (start, stop, step), [region.block], slots)
            return
        slot = self._new_slot(start, region.block, self.builder.block)
        counter.alias, place = slot.argument, len(self.slots) - 1
        with self.builder.inside(region.block):
            slot.next = arith.add(counter, step)
        self._create_while(
            region.block, broken, lambda values: arith.compare("lt", values[place], stop)
        )

    def _trips(self, loop: Counted) -> tuple[Value, Value, Value]:
        """The bounds of a loop from 0 by 1 that runs as often. A step of zero runs nothing."""
        start, stop, step = (arith.cast(bound, INDEX.dtype) for bound in loop[:3])
        zero, one = arith.like(0, step), arith.like(1, step)
        if loop.step.constant:
            trips = arith.ceil_div(arith.sub(stop, start), step)
        else:
            stuck = arith.compare("eq", step, zero)
            trips = arith.ceil_div(arith.sub(stop, start), arith.select(stuck, one, step))
            trips = arith.select(stuck, zero, trips)
        return zero, trips, one

    def parallel(self, loop: Parallel, body: Callable[[object], None]) -> None:
        region = self._begin()
        indices = [region.block.add_argument(INDEX) for _ in loop.extents]
        self._run(lambda: body(loop.item(indices)))
        self._end(region)
        with self.builder.inside(region.block):
            self.builder.create("tile.yield")
        self.builder.create("tile.parallel", loop.extents, regions=[region.block])

    def conditional(self, test: Thunk, body: Thunk, results: Sequence[Cell]) -> None:
        """A `while`. The test is traced apart, with slots of its own, and placed afterwards.

        `results` are the names that it assigns and later code reads.
        """
        flow, builder = self.flow, self.builder
        head = self._begin()
        head_slots, self.slots = self.slots, {}
        condition = flow.language.condition(test())
        if any(self.mark not in cell.state.marks for cell in self.watched):
            raise KernelSyntaxError("the condition of a `while` cannot assign", self.location)
        flow.close()
        self.frame.loops.pop()
        for cell in self.watched:
            cell.loops -= 1
        builder.location = self.location
        if condition is False:
            return
        if condition is True:
            flow.language.endless_loop()
            for cell in results if flow.language.merges_names else ():
                self.open_loop.left[cell] = Cell("result", cell.label, len(flow.regions), DEAD)

        region = self._begin()
        twins = dict(zip(self.slots.values(), head_slots.values(), strict=True))
        self._run(body)
        broken = self._end(region)

        def place_test(values: Sequence[Value]) -> Value:
            current = dict(zip(self.slots.values(), values, strict=True))
            for slot, twin in twins.items():
                twin.argument.alias = current.get(slot, slot.initial)
            builder.block.ops += head.block.ops
            proceed = flow.flag(condition)
            return Value(BOOL, builder.block, alias=proceed)

        self._create_while(region.block, broken, place_test)
        if condition is True and self.returned is not None and not self.open_loop.has_break:
            flow.write(self.frame.alive, False)  # Only a `return` ends it.
