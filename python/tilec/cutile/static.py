"""Code that runs in Python while the kernel is traced, and claims about values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from tilec.capture import debug, tiles
from tilec.capture.language import Lazy, Thunk
from tilec.capture.values import children, describe
from tilec.cutile.arrays import ArrayList, Handle
from tilec.cutile.context import builtin, tracing
from tilec.cutile.errors import (
    TileError,
    TileStaticAssertionError,
    TileStaticEvalError,
    TileTypeError,
)
from tilec.cutile.promotion import known
from tilec.cutile.values import Tile, as_tile

_T = TypeVar("_T")

_MAX_ITEMS = 1000


class StaticItems:
    """What `ct.static_iter` gives: the items of a loop to unroll."""

    def __init__(self, items: list[object]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[object]:
        return iter(self._items)


def _evaluate(keyword: str, expression: Callable[[], _T]) -> _T:
    language = tracing(keyword)
    builder = language.kernel.builder
    location, outer, language.static_keyword = builder.location, language.static_keyword, keyword
    try:
        result = expression()
    except TileError:
        raise
    except Exception as error:
        raise TileStaticEvalError(f"`{keyword}` raised {type(error).__name__}: {error}") from error
    builder.location, language.static_keyword = location, outer
    return result


@Lazy
def static_eval(expr: Thunk, /) -> object:
    """The expression's value, by Python's rules. It may do arithmetic on tiles."""
    return _evaluate("ct.static_eval", expr)


@Lazy
def static_iter(iterable: Callable[[], Any]) -> StaticItems:
    """Makes `for` trace its body once for each item."""
    items = _evaluate("ct.static_iter", lambda: list(itertools.islice(iterable(), _MAX_ITEMS + 1)))
    if len(items) > _MAX_ITEMS:
        raise TileStaticEvalError(f"`ct.static_iter` unrolls at most {_MAX_ITEMS} items")
    return StaticItems(items)


@Lazy
def static_assert(condition: Thunk, message: Thunk | None = None, /) -> None:
    """Refuses to compile the kernel unless the condition holds."""
    holds = _evaluate("ct.static_assert", condition)
    if not isinstance(known(holds.value) if isinstance(holds, Tile) else holds, bool):
        given = "a run-time " * isinstance(holds, Tile) + describe(holds)
        raise TileTypeError(f"`ct.static_assert` needs a constant bool, not {given}")
    if not holds:
        shown = message and _evaluate("ct.static_assert", message)
        text = "" if shown is None else str(shown)
        raise TileStaticAssertionError("Static assertion failed" + (f": {text}" if text else ""))


def _is_constant(value: object) -> bool:
    if isinstance(value, Tile):
        return all(part.constant is not None for part in value.parts())
    is_dynamic = isinstance(value, (Handle, ArrayList, debug.Text))
    return not is_dynamic and all(map(_is_constant, children(value) or ()))


@builtin
def ensure_constant(value: _T, /) -> _T:
    if not _is_constant(value):
        raise TileStaticAssertionError(f"{describe(value)} is known only at run time")
    return value


@builtin
def assume_divisible_by(x: _T, divisor: int) -> _T:
    """Gives `x`. tilec relies only on what it proves or checks."""
    value = as_tile(x).value
    if tiles.shape_of(value) or not value.dtype.is_integer:
        raise TileTypeError(f"`ct.assume_divisible_by` takes an integer scalar, not {value.type}")
    if tiles.constant_int(divisor, "`divisor`") < 1:
        raise TileTypeError(f"`divisor` must be positive, not {divisor}")
    if (value.constant or 0) % divisor:
        raise TileTypeError(f"{value.constant} is not divisible by {divisor}")
    return x
