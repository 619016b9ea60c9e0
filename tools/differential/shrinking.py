"""Edits the choices behind a failing kernel for as long as it gets smaller and still fails."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator

from .case import Case, View
from .choices import Choices, Tree
from .generator import generate

Edits = Callable[[Tree], Iterator[Tree]]


def _prune(node: Tree) -> Iterator[Tree]:
    for at in reversed(range(len(node.children))):
        for replacement in ([], [Tree()]):
            yield Tree(node.numbers, node.children[:at] + replacement + node.children[at + 1 :])


def _lower(node: Tree) -> Iterator[Tree]:
    for at, number in enumerate(node.numbers):
        for smaller in sorted({0, number // 2, number - 1}) if number else []:
            yield Tree([*node.numbers[:at], smaller, *node.numbers[at + 1 :]], node.children)


def _edit_at_depth(tree: Tree, edits: Edits, depth: int) -> Iterator[Tree]:
    if depth == 0:
        yield from edits(tree)
        return
    for at, child in enumerate(tree.children):
        for edited in _edit_at_depth(child, edits, depth - 1):
            yield Tree(tree.numbers, [*tree.children[:at], edited, *tree.children[at + 1 :]])


def _list_edits(tree: Tree) -> Iterator[Tree]:
    """Whole statements come before their details."""
    for depth, edits in itertools.product(range(tree.height), (_prune, _lower)):
        yield from _edit_at_depth(tree, edits, depth)


def _measure(case: Case) -> tuple[int, int, int]:
    elements = sum(view.span for view in case.arguments if isinstance(view, View))
    return case.mlir.count("\n"), elements, len(case.mlir)


def shrink(tree: Tree, fails: Callable[[Case], bool], seconds: float) -> Case:
    best, deadline = generate(Choices(tree)), time.monotonic() + seconds
    tried: set[str] = set()
    # After a gain the search goes on from the same place, and starts over only at the end.
    start = 0
    while True:
        for position, edited in itertools.islice(enumerate(_list_edits(tree)), start, None):
            if time.monotonic() > deadline:
                return best
            choices = Choices(edited)
            case = generate(choices)
            if _measure(case) < _measure(best) and str(case) not in tried:
                tried.add(str(case))
                if fails(case):
                    tree, best, start = choices.made, case, max(position, 1)
                    break
        else:
            if start == 0:
                return best
            start = 0
