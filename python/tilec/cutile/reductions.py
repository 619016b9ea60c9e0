"""Reductions and scans. They compute in the tile's dtype, but the built-in ones count bools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec import dtypes
from tilec.capture import arith, collectives, combiners, directed, tiles
from tilec.capture.combiners import Combiner
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.cutile.context import builtin, tracing
from tilec.cutile.elementwise import IEEE_MODES, check_rounding
from tilec.cutile.errors import TileTypeError
from tilec.cutile.operators import flush
from tilec.cutile.options import DIRECTIONS, RoundingMode, expect
from tilec.cutile.promotion import operand, widen
from tilec.cutile.values import Tile, as_tile


def _numbers(x: object) -> Value:
    value = as_tile(x).value
    return arith.cast(value, dtypes.int32) if value.dtype is dtypes.bool_ else value


def _axis(axis: object) -> int:
    return tiles.constant_int(axis, "`axis`")


def _prepare(
    name: str, x: object, combiner: Combiner, rounding_mode: object, flush_to_zero: object
) -> tuple[Value, Combiner]:
    """The source and the combiner of a built-in function, with its options applied."""
    source = _numbers(x)
    check_rounding(name, rounding_mode, IEEE_MODES, Tile(source))
    if rounding := DIRECTIONS.get(rounding_mode):
        operation = directed.add if combiner is combiners.SUM else directed.mul
        combiner = combiners.commutative(directed.of_any_float(operation, rounding))
    if not expect(flush_to_zero, bool, "flush_to_zero"):
        return source, combiner
    return flush(source), combiners.commutative(lambda a, b: flush(*combiner.combine([a], [b])))


def _reduce(source: Value, combiner: Combiner, axis: object, keepdims: object) -> Tile:
    every_axis = range(len(tiles.shape_of(source)))
    axes = every_axis if axis is None else tiles.constant_shape(axis, "`axis`")
    keep_dims = expect(keepdims, bool, "keepdims")
    return Tile(*collectives.reduce([source], axes, combiner, keep_dims=keep_dims))


def _named(name: str, function: Callable[..., Tile]) -> Callable[..., Tile]:
    function.__name__ = function.__qualname__ = name
    return builtin(function)


def _total(name: str, combiner: Combiner) -> Callable[..., Tile]:
    def function(
        x: object,
        /,
        axis: object = None,
        *,
        keepdims: bool = False,
        rounding_mode: RoundingMode | None = None,
        flush_to_zero: bool = False,
    ) -> Tile:
        return _reduce(*_prepare(name, x, combiner, rounding_mode, flush_to_zero), axis, keepdims)

    return _named(name, function)


def _extremum(name: str, make_combiner: Callable[..., Combiner]) -> Callable[..., Tile]:
    def function(
        x: object,
        /,
        axis: object = None,
        *,
        keepdims: bool = False,
        flush_to_zero: bool = False,
        propagate_nan: bool = False,
    ) -> Tile:
        combiner = make_combiner(propagate_nan=expect(propagate_nan, bool, "propagate_nan"))
        return _reduce(*_prepare(name, x, combiner, None, flush_to_zero), axis, keepdims)

    return _named(name, function)


def _position(name: str, make_combiner: Callable[..., Combiner]) -> Callable[..., Tile]:
    def function(
        x: object, /, axis: object = None, *, keepdims: bool = False, propagate_nan: bool = False
    ) -> Tile:
        _, positions = collectives.arg_reduce(
            _numbers(x),
            None if axis is None else _axis(axis),
            make_combiner(propagate_nan=expect(propagate_nan, bool, "propagate_nan")),
            keep_dims=expect(keepdims, bool, "keepdims"),
        )
        return Tile(positions)

    return _named(name, function)


def _running(name: str, combiner: Combiner) -> Callable[..., Tile]:
    def function(
        x: object,
        /,
        axis: object = 0,
        *,
        reverse: bool = False,
        rounding_mode: RoundingMode | None = None,
        flush_to_zero: bool = False,
    ) -> Tile:
        source, rule = _prepare(name, x, combiner, rounding_mode, flush_to_zero)
        reverse = expect(reverse, bool, "reverse")
        return Tile(*collectives.scan([source], _axis(axis), rule, reverse=reverse))

    return _named(name, function)


sum, prod = _total("sum", combiners.SUM), _total("prod", combiners.PRODUCT)
max, min = _extremum("max", combiners.maximum), _extremum("min", combiners.minimum)
argmax, argmin = _position("argmax", combiners.argmax), _position("argmin", combiners.argmin)
cumsum, cumprod = _running("cumsum", combiners.SUM), _running("cumprod", combiners.PRODUCT)


@builtin
def reduce(
    x: object, /, axis: object, func: object, identity: object, *, keepdims: bool = False
) -> Any:
    """Combines a tile, or a tuple of them, by an associative `func(*earlier, *later)`."""
    sources, keep_dims = _sources(x, identity), expect(keepdims, bool, "keepdims")
    return _like(x, collectives.reduce(sources, [_axis(axis)], _traced(func), keep_dims=keep_dims))


@builtin
def scan(
    x: object, /, axis: object, func: object, identity: object, *, reverse: bool = False
) -> Any:
    """As `reduce`, for each prefix of the axis."""
    sources, reverse = _sources(x, identity), expect(reverse, bool, "reverse")
    return _like(x, collectives.scan(sources, _axis(axis), _traced(func), reverse=reverse))


def _sources(x: object, identity: object) -> list[Value]:
    """Only real elements are ever combined, so the identity is checked and then has no use."""
    items = x if isinstance(x, tuple) else (x,)
    identities = identity if isinstance(identity, tuple) else (identity,)
    if not items:
        raise TileTypeError("there must be at least one tile to combine")
    if len(identities) != len(items):
        raise TileTypeError(
            f"`identity` needs a value for each of {len(items)} tiles, but has {len(identities)}"
        )
    for each in map(operand, identities):
        if isinstance(each, Value) and (each.constant is None or tiles.shape_of(each)):
            raise TileTypeError("`identity` must be a constant scalar")
    return [as_tile(item).value for item in items]


def _traced(func: object) -> Combiner:
    if not callable(func):
        raise TileTypeError(f"`func` must be a function, not {describe(func)}")
    language = tracing("func")
    return combiners.from_function(
        lambda *scalars: language.call(func, scalars, {}),
        Tile,
        lambda result, dtype: widen(operand(result), dtype, "the result of `func`", "tile"),
    )


def _like(x: object, results: Sequence[Value]) -> Tile | tuple[Tile, ...]:
    return tuple(map(Tile, results)) if isinstance(x, tuple) else Tile(*results)
