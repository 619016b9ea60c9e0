"""Turns assignments, run-time branches and early exits into SSA values and `scf.if`.

All state that a kernel can change lives in cells. A region records the cells written under it
and undoes the writes when it closes, so both arms of a branch start alike and can be joined.

An early exit clears its frame's `alive` flag. Where a join makes that flag a run-time value, the
statements after it go into a *guard*: a branch on the flag that stays open to the end of the
enclosing arm, loop body or function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from tilec.capture import arith
from tilec.capture.builder import Builder
from tilec.capture.ir import BOOL, Block, MemRefType, Type, Value
from tilec.capture.language import Language, Thunk
from tilec.capture.values import RuntimeValue, children, describe, is_same, map_parts, with_children
from tilec.errors import (
    Diagnostic,
    KernelSyntaxError,
    KernelTypeError,
    Location,
    TileError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from tilec.capture.function import Function
    from tilec.capture.loops import OpenLoop

_T = TypeVar("_T")

UNBOUND = object()
"""The value of a name that has not been assigned."""

DEAD = object()
"""The value of a cell on a path that never reads it. It joins with anything."""


class Mark:
    """Stays on a cell until the next write, and survives a join from either side."""

    def on_read(self, cell: Cell, location: Location | None) -> None:
        raise NotImplementedError


class Undefined(Mark):
    """Makes reading the cell an error."""

    def __init__(
        self, reason: str, origin: Location | None, error: type[TileError] = KernelSyntaxError
    ) -> None:
        self.error = error
        self.reason = reason
        self.origin = origin

    def on_read(self, cell: Cell, location: Location | None) -> None:
        note = Diagnostic("note", "because of this", self.origin)
        raise self.error(f"{cell.label} {self.reason}", location, [note])


class State(NamedTuple):
    value: object
    marks: tuple[Mark, ...] = ()

    @property
    def undefined(self) -> Undefined | None:
        return next((mark for mark in self.marks if isinstance(mark, Undefined)), None)


def union(a: Sequence[Mark], b: Sequence[Mark]) -> tuple[Mark, ...]:
    return tuple(dict.fromkeys((*a, *b)))


class Cell:
    """A local name, a mutable variable, a helper's result, or a flag (a bool or an `i1`)."""

    __slots__ = ("depth", "kind", "label", "loops", "state")

    def __init__(
        self,
        kind: Literal["name", "variable", "result", "flag"],
        label: str,
        depth: int,
        value: object,
    ) -> None:
        self.kind = kind
        self.label = label
        self.depth = depth
        """How many regions were open when its scope began. Those do not record it."""
        self.state = State(value)
        self.loops = 0
        """How many open loops may carry it, so that it matters even after `break`."""


class Region:
    """A block under construction, and what its ops do to the cells from outside it."""

    def __init__(self, block: Block, variable_count: int) -> None:
        self.block = block
        self.variable_count = variable_count
        self.before: dict[Cell, State] = {}
        self.after: dict[Cell, State] = {}


class Frame:
    """One activation of the kernel or of a helper."""

    def __init__(self, function: Function, caller: Location | None, depth: int) -> None:
        self.function = function
        self.caller = caller
        self.alive = Cell("flag", "", depth, True)
        """Whether the next statement runs."""
        self.returned = Cell("flag", "", depth, False)
        """Whether a `return` left the open loops."""
        self.result = Cell("result", f"the result of `{function.name}`", depth, DEAD)
        self.loops: list[OpenLoop] = []
        self.branches = 0
        """How many run-time `if` statements are open."""
        self.guards: list[tuple[Value, Region, Location | None]] = []


class Flow:
    """The cells and open regions of one trace."""

    def __init__(self, builder: Builder, language: Language) -> None:
        self.builder = builder
        self.language = language
        self.regions: list[Region] = []
        self.variables: list[Cell] = []
        """Cells in scope that can be written through any alias, so every loop must watch them."""

    def new_variable(self, label: str, value: object) -> Cell:
        self.variables.append(Cell("variable", label, len(self.regions), value))
        return self.variables[-1]

    def read(self, cell: Cell) -> object:
        for mark in cell.state.marks:
            mark.on_read(cell, self.builder.location)
        return cell.state.value

    def write(self, cell: Cell, value: object, marks: tuple[Mark, ...] = ()) -> None:
        if cell.depth < len(self.regions):
            self.regions[-1].before.setdefault(cell, cell.state)
        cell.state = State(value, marks)

    def open(self) -> Region:
        self.regions.append(Region(Block(), len(self.variables)))
        self.builder.push(self.regions[-1].block)
        return self.regions[-1]

    def close(self) -> None:
        region = self.regions.pop()
        self.builder.pop()
        del self.variables[region.variable_count :]
        for cell, state in region.before.items():
            region.after[cell], cell.state = cell.state, state

    def placeholder(self, type: Type) -> Value:
        """A value for a path that never uses it."""
        if isinstance(type, MemRefType):
            return self.builder.value("ub.poison", (), type)
        return self.builder.constant(0, type)

    def flag(self, value: object) -> Value:
        return value if isinstance(value, Value) else self.builder.constant(bool(value), BOOL)

    def choose(self, condition: Value, then: Thunk, otherwise: Thunk) -> object:
        """A conditional expression. Where both sides are cheap and safe, it is a select."""
        location, arms, values = self.builder.location, [], []
        for side in (then, otherwise):
            arms.append(self.open())
            values.append(side())
            self.close()
        self.builder.location = location
        join = _Join(self, condition, *arms)
        result = join.values(*values)
        join.cells(None)
        join.emit(speculate=True)
        return result

    def branch(self, frame: Frame, condition: Value, *bodies: Thunk) -> None:
        """An `if` statement, with its two bodies."""
        location, arms = self.builder.location, []
        frame.branches += 1
        for body in bodies:
            arms.append(self.open())
            with self.guards_closed(frame):
                body()
            self.close()
        frame.branches -= 1
        self.builder.location = location
        join = _Join(self, condition, *arms)
        join.cells(frame)
        join.emit(speculate=False)

    def proceed(self, frame: Frame) -> bool:
        """Whether the next statement can run. Opens a guard if only the kernel can tell."""
        alive = frame.alive.state.value
        if isinstance(alive, Value):
            frame.guards.append((alive, self.open(), self.builder.location))
            self.write(frame.alive, True)
            self.write(frame.result, DEAD)
        return alive is not False

    @contextmanager
    def guards_closed(self, frame: Frame) -> Iterator[None]:
        """Closes the guards that the enclosed statements open."""
        count = len(frame.guards)
        yield
        while len(frame.guards) > count:
            alive, rest, self.builder.location = frame.guards.pop()
            self.close()
            skipped = Region(Block(), 0)
            skipped.after[frame.alive] = State(False)
            join = _Join(self, alive, rest, skipped)
            join.cells(frame)
            join.emit(speculate=False)


def pair_parts(
    language: Language,
    a: object,
    b: object,
    merge: Callable[[Value, Value], Value],
    at: Callable[[int, Thunk], object],
) -> object:
    """Walks two values of one structure and merges their SSA values pair by pair.

    `at(side, action)` runs a conversion where that side's value is.
    """
    if is_same(a, b):
        return a
    members, others = children(a), children(b)
    if members is not None and others is not None:
        if type(a) is type(b) and len(members) == len(others):
            pairs = zip(members, others, strict=True)
            return with_children(a, [pair_parts(language, x, y, merge, at) for x, y in pairs])
    else:
        left, right = at(0, lambda: language.meet(a, b)), at(1, lambda: language.meet(b, a))
        if (
            isinstance(left, RuntimeValue)
            and isinstance(right, RuntimeValue)
            and left.type_key() == right.type_key()
        ):
            return left.rebuild(list(map(merge, left.parts(), right.parts())))
    raise KernelTypeError(f"{describe(a)} and {describe(b)} have no common run-time type")


class _Join:
    """Collects what the two arms of a branch yield, then emits the branch."""

    def __init__(self, flow: Flow, condition: Value, *arms: Region) -> None:
        self.flow = flow
        self.builder = flow.builder
        self.condition = condition
        self.arms = arms
        self.results: dict[tuple[Value, Value], Value] = {}

    def _at(self, side: int, action: Callable[[], _T]) -> _T:
        with self.builder.inside(self.arms[side].block):
            return action()

    def _merge(self, a: Value, b: Value) -> Value:
        if a is b:
            return a
        return self.results.setdefault((a, b), Value(a.type, self.builder.block))

    def _hoist(self, side: int, part: Value) -> Value:
        """Carries a value out of one arm, where the other arm's does not matter."""
        if part.block.is_open:
            return part
        filler = self._at(1 - side, lambda: self.flow.placeholder(part.type))
        return self._merge(filler, part) if side else self._merge(part, filler)

    def values(self, a: object, b: object) -> object:
        if b is DEAD:
            return map_parts(a, lambda part: self._hoist(0, part))
        if a is DEAD:
            return map_parts(b, lambda part: self._hoist(1, part))
        return pair_parts(self.flow.language, a, b, self._merge, self._at)

    def _flags(self, a: object, b: object) -> object:
        if a is b:
            return a
        if isinstance(a, bool) and isinstance(b, bool):
            return self.condition if a else arith.bit_not(self.condition)
        return self._merge(self.flow.flag(a), self.flow.flag(b))

    def cells(self, frame: Frame | None) -> None:
        """Joins every cell that an arm wrote."""
        exited = [
            frame is not None and arm.after.get(frame.alive, frame.alive.state).value is False
            for arm in self.arms
        ]
        for cell in {**self.arms[0].after, **self.arms[1].after}:
            a, b = (arm.after.get(cell, cell.state) for arm in self.arms)
            if cell.kind == "name" and self.flow.language.merges_names and not cell.loops:
                a, b = (State(DEAD) if gone else s for s, gone in zip((a, b), exited, strict=True))
            self.flow.write(cell, *self._states(cell, a, b))

    def _states(self, cell: Cell, a: State, b: State) -> State:
        marks = union(a.marks, b.marks)
        if cell.kind == "flag":
            return State(self._flags(a.value, b.value))
        if is_same(a.value, b.value):
            return State(a.value, marks)
        values = (a.value, b.value)
        if cell.kind == "name" and not self.flow.language.merges_names:
            reason = "was assigned inside a run-time `if`, and " + self.flow.language.scope_rule
        elif any(value is UNBOUND for value in values):
            reason = "is assigned on only one path of a run-time `if`"
        else:
            try:
                return State(self.values(*values), marks)
            except (KernelTypeError, UnsupportedError) as error:
                reason = f"depends on a run-time `if`, but {error.message}"
                is_mismatch = isinstance(error, KernelTypeError)
                kind = self.flow.language.mismatch_error if is_mismatch else UnsupportedError
                return State(DEAD, (*marks, Undefined(reason, self.builder.location, kind)))
        return State(DEAD, (*marks, Undefined(reason, self.builder.location)))

    def emit(self, *, speculate: bool) -> None:
        then, otherwise = blocks = [arm.block for arm in self.arms]
        ops = then.ops + otherwise.ops
        if not ops or (speculate and all(map(arith.is_speculatable, ops))):
            self.builder.block.ops += ops
            then.is_open = otherwise.is_open = True  # Their ops are in this block now.
            for (a, b), result in self.results.items():
                result.alias = arith.select(self.condition, a, b)
            then.is_open = otherwise.is_open = False
            return

        for side, block in enumerate(blocks):
            with self.builder.inside(block):
                self.builder.create("scf.yield", [pair[side] for pair in self.results])
        regions = [then, otherwise if self.results or len(otherwise.ops) > 1 else None]
        types = [result.type for result in self.results.values()]
        values = self.builder.create("scf.if", [self.condition], types, regions=regions)
        for result, value in zip(self.results.values(), values, strict=True):
            result.alias = value
