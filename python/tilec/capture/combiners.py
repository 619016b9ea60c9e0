"""What a reduction or a scan does with two elements: the standard rules, and a user's function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tilec.capture import arith
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError


class Combiner(NamedTuple):
    combine: Callable[[Sequence[Value], Sequence[Value]], Sequence[Value]]
    """Takes a scalar of each source and then another of each, and gives one of each."""
    commutative: bool = False
    """Whether a reduction may reorder the elements, and not only regroup them."""


def commutative(operation: Callable[[Value, Value], Value]) -> Combiner:
    """For one source, and an operation whose operands can swap."""
    return Combiner(lambda a, b: [operation(a[0], b[0])], commutative=True)


SUM, PRODUCT = commutative(arith.add), commutative(arith.mul)
AND, OR, XOR = map(commutative, (arith.bit_and, arith.bit_or, arith.bit_xor))


def maximum(*, propagate_nan: bool = False) -> Combiner:
    """NaNs are passed over, unless `propagate_nan`."""
    return commutative(partial(arith.maximum, propagate_nan=propagate_nan))


def minimum(*, propagate_nan: bool = False) -> Combiner:
    return commutative(partial(arith.minimum, propagate_nan=propagate_nan))


def argmax(*, propagate_nan: bool = False) -> Combiner:
    """For values and their positions. Of equal values, or of NaNs, the first wins."""
    return Combiner(partial(_best, "gt", propagate_nan), commutative=True)


def argmin(*, propagate_nan: bool = False) -> Combiner:
    return Combiner(partial(_best, "lt", propagate_nan), commutative=True)


def _best(beats: str, nan_wins: bool, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
    (x, i), (y, j) = a, b
    wins, ties = arith.compare(beats, x, y), arith.compare("eq", x, y)
    if x.dtype.is_float:
        x_nan, y_nan = arith.is_nan(x), arith.is_nan(y)
        only, other = (x_nan, y_nan) if nan_wins else (y_nan, x_nan)
        wins = arith.bit_or(wins, arith.bit_and(only, arith.bit_not(other)))
        ties = arith.bit_or(ties, arith.bit_and(x_nan, y_nan))
    first = arith.bit_or(wins, arith.bit_and(ties, arith.compare("lt", i, j)))
    return [arith.select(first, x, y), arith.select(first, i, j)]


def from_function(
    function: Callable[..., object],
    wrap: Callable[[Value], object],
    unwrap: Callable[[object, DType], Value],
) -> Combiner:
    """A user's `function(*first, *second)`, which gives a value or a tuple of them.

    Calling it must trace it, as calling a language's helpers does. `wrap` makes the language's
    scalars, and `unwrap` gets each result with the dtype that it should have.
    """

    def combine(first: Sequence[Value], second: Sequence[Value]) -> list[Value]:
        given = function(*map(wrap, (*first, *second)))
        results = given if isinstance(given, tuple) else (given,)
        if given is None or len(results) != len(first):
            raise KernelTypeError(
                f"the combining function must give one value for each of the {len(first)} "
                f"tiles, not {describe(given)}"
            )
        return [unwrap(result, like.dtype) for result, like in zip(results, first, strict=True)]

    return Combiner(combine)
