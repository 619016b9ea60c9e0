"""The decisions that make a kernel, kept as a tree so that they can be edited and replayed.

Any tree gives a valid kernel, and a smaller tree a simpler one: 0 is always the plainest choice,
and stands in for whatever a tree lacks.
"""

from __future__ import annotations

import contextlib
import dataclasses
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


@dataclasses.dataclass
class Tree:
    numbers: list[int] = dataclasses.field(default_factory=list)
    children: list[Tree] = dataclasses.field(default_factory=list)

    @property
    def height(self) -> int:
        return 1 + max((child.height for child in self.children), default=0)


class Choices:
    """Draws from a seed or replays a tree, and records what it chose in `made`."""

    def __init__(self, source: int | Tree) -> None:
        self._random = random.Random(source) if isinstance(source, int) else None
        self._given = Tree() if isinstance(source, int) else source
        self.made = Tree()

    def _choose(self, count: int, draw: Callable[[random.Random], int]) -> int:
        position, given = len(self.made.numbers), self._given.numbers
        if self._random:
            number = draw(self._random)
        else:
            number = min(given[position], count - 1) if position < len(given) else 0
        self.made.numbers.append(number)
        return number

    def below(self, count: int) -> int:
        return self._choose(count, lambda source: source.randrange(count))

    def chance(self, probability: float) -> bool:
        return bool(self._choose(2, lambda source: int(source.random() < probability)))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weigh(self, weights: Mapping[T, float]) -> T:
        numbers, shares = range(len(weights)), list(weights.values())
        return list(weights)[self._choose(len(shares), lambda r: r.choices(numbers, shares)[0])]

    def recent(self, options: Sequence[T]) -> T:
        """Favours the end of the list."""
        count = len(options)
        return options[-1 - self._choose(count, lambda r: int(count * r.random() ** 2))]

    def shuffle(self, options: Sequence[T]) -> list[T]:
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in options]

    @contextlib.contextmanager
    def part(self) -> Iterator[None]:
        """Keeps the choices inside apart, so that an edit of them shifts no others."""
        given, made = self._given, self.made
        position = len(made.children)
        self._given = given.children[position] if position < len(given.children) else Tree()
        self.made = Tree()
        made.children.append(self.made)
        yield
        self._given, self.made = given, made

    def repeat(self, fewest: int, most: int) -> Iterator[None]:
        """Each turn is a part, which an edit may remove."""
        with self.part():
            turns = (
                self._random.randint(fewest, most) if self._random else len(self._given.children)
            )
            for _ in range(turns):
                with self.part():
                    yield
