"""Turns choices into a kernel that is free of races and has an exact meaning.

Throughout, `k` is the kernel being written. A statement is a function of it, listed in a theme.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator

from ..case import Case
from ..choices import Choices
from .draft import Draft
from .flow import store_unused
from .themes import THEMES, pick_theme
from .writer import Line, Value, drop_unused, in_mlir, in_numpy


def generate(choose: Choices) -> Case:
    _, make_theme = THEMES[pick_theme(choose)]
    with choose.part():
        theme = make_theme(choose)
    k = Draft(choose, theme)
    extents = [choose.pick([k.constant, k.at_launch, k.at_launch, k.parameter])(n) for n in k.grid]
    threads = k.constant(theme.threads)
    with choose.part():
        for statement in theme.opening:
            statement(k)
    k.add_statements(*theme.length)
    store_unused(k)
    return _assemble(k, extents, threads)


def find_seeds(first: int, themes: Collection[str] = THEMES) -> Iterator[int]:
    """The seeds from this one on whose kernels have one of the themes."""
    return (seed for seed in itertools.count(first) if pick_theme(Choices(seed)) in themes)


def _assemble(k: Draft, extents: list[Value], threads: Value) -> Case:
    grid = Line(
        f"  tile.grid ({in_mlir(k.block_indices)}) in ({in_mlir(extents)}) threads(%{threads}) {{",
        f"for {in_numpy(k.block_indices)}, in map(index, np.ndindex({in_numpy(extents)})):",
    )
    lines, words = drop_unused([*k.prologue.values(), grid, Line("", "  live = i1(1)"), *k.body])
    arguments = [entry for name, entry in k.arguments.items() if name in words]
    signature = ", ".join(f"%{argument.name}: {kind}" for argument, kind in arguments)
    mlir = [f"tile.kernel @k({signature}) {{", *(line.mlir for line in lines), "  }", "}"]
    return Case(
        "\n".join(filter(None, mlir)),
        "\n".join(line.numpy for line in lines if line.numpy),
        tuple(argument for argument, _ in arguments),
    )
