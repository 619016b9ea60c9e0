"""Branches and loops, for a whole block or inside one iteration."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from .draft import Draft
from .writer import Value, in_mlir, in_numpy, types

Body = Callable[[Value, list[Value]], Sequence[Value]]
"""Takes the induction value and the carried values, and gives the next ones."""


def _bind(results: Sequence[Value]) -> str:
    return f"{in_mlir(results)} = " if results else ""


def _yield(values: Sequence[Value]) -> str:
    return f"scf.yield {in_mlir(values)} : {types(values)}" if values else "scf.yield"


def _assign(k: Draft, names: Sequence[Value], values: Sequence[object]) -> None:
    if names:
        k.line(numpy=f"{in_numpy(names)} = {in_numpy(values)}")


def _merge(condition: object, first: Sequence[Value], second: Sequence[Value]) -> list[str]:
    return [f"np.where({condition}, {a}, {b})" for a, b in zip(first, second, strict=True)]


def branch(
    k: Draft, condition: Value, models: Sequence[Value], side: Callable[[bool], Sequence[Value]]
) -> list[Value]:
    """`side` writes the body for each truth, and gives values of the models' types."""
    results, sides = [k.fresh(model) for model in models], []
    head = f"{_bind(results)}scf.if %{condition} -> ({types(results)}) {{"
    for truth, mlir, sign, end in [(True, head, "", ""), (False, "} else {", "~", "}")]:
        live = k.name("live")
        with k.region(mlir, f"{live} = {k.live} & {sign}{condition}", live, end), k.choose.part():
            sides.append(side(truth))
            k.line(_yield(sides[-1]))
    _assign(k, results, _merge(condition, *sides))
    return results


def repeat(
    k: Draft,
    end: Value,
    starts: Sequence[Value],
    body: Body,
    first: Value | None = None,
    step: int = 1,
    stages: int = 0,
    while_chance: float = 0.5,
) -> list[Value]:
    """A `for` or a `while`, by default from 0. With `stages`, a `for` asks to be pipelined."""
    is_while = k.choose.chance(while_chance)
    first, stride = first or k.constant(0, end.dtype), k.constant(step, end.dtype)
    trip, live = k.fresh(first), k.name("live")
    carried, results = ([k.fresh(start) for start in starts] for _ in range(2))
    _assign(k, [trip, *carried], [first, *starts])
    if is_while:
        state, tested = [trip, *carried], [k.fresh(value) for value in [trip, *carried]]
        firsts = ", ".join(f"%{a} = %{b}" for a, b in zip(tested, [first, *starts], strict=True))
        signature = f"({types(state)}) -> ({types(state)})"
        head = f"{_bind([k.fresh(trip), *results])}scf.while ({firsts}) : {signature} {{"
        with k.region(head, "", k.live, end="} do {"):
            more = k.name()
            k.line(f"%{more} = arith.cmpi slt, %{tested[0]}, %{end} : {end.type}")
            k.line(f"scf.condition(%{more}) {in_mlir(tested)} : {types(tested)}")
        head = f"^bb0({', '.join(f'%{value}: {value.type}' for value in state)}):"
    else:
        firsts = ", ".join(f"%{a} = %{b}" for a, b in zip(carried, starts, strict=True))
        carries = f" iter_args({firsts}) -> ({types(starts)})" if starts else ""
        bounds = f"%{trip} = %{first} to %{end} step %{stride}"
        head = f"{_bind(results)}scf.for {bounds}{carries} : {end.type} {{"
    with k.region(head, f"while ({live} := {k.live} & ({trip} < {end})).any():", live):
        if stages and not is_while:
            k.line(f"tile.pipelined {stages}")
        with k.choose.part():
            nexts = body(trip, carried)
        following = k.binary("addi", trip, stride)
        k.line(_yield([following, *nexts] if is_while else nexts))
        _assign(k, [trip, *carried], [following, *_merge(live, nexts, carried)])
    _assign(k, results, carried)
    return results


@contextlib.contextmanager
def parallel(k: Draft, extents: Sequence[Value]) -> Iterator[list[Value]]:
    indices, live = [Value(k.name("i_"), "index") for _ in extents], k.name("live")
    with k.region(
        f"tile.parallel ({in_mlir(indices)}) in ({in_mlir(extents)}) {{",
        f"{in_numpy([live, *indices])} = iterate({in_numpy([k.live, *extents])})",
        live,
    ):
        yield indices
