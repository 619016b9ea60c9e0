"""Reductions and scans, and what is built from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec import dtypes
from tilec.capture import arith, collectives, combiners, tiles
from tilec.capture.combiners import Combiner
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.triton import promotion, rules
from tilec.triton.dtypes import dtype as Type
from tilec.triton.dtypes import to_element
from tilec.triton.language import math
from tilec.triton.promotion import convert, to_value
from tilec.triton.tensors import method, tensor

__all__ = [
    "argmax",
    "argmin",
    "associative_scan",
    "cumprod",
    "cumsum",
    "histogram",
    "max",
    "min",
    "reduce",
    "reduce_or",
    "softmax",
    "sum",
    "xor_sum",
]


def _axis(axis: object) -> int:
    return tiles.constant_int(axis, "an axis")


def _reduce(
    sources: Sequence[Value], axis: object, combiner: Combiner, keep_dims: bool
) -> list[Value]:
    axes = range(len(tiles.shape_of(sources[0]))) if axis is None else [_axis(axis)]
    return collectives.reduce(sources, axes, combiner, keep_dims=bool(keep_dims))


def _widen_bfloat16(x: Value) -> Value:
    return arith.cast(x, dtypes.float32) if x.dtype is dtypes.bfloat16 else x


def _widen_half(x: Value) -> Value:
    """A 16-bit total would depend on the order far too much: 2048 + 1 is 2048 in float16."""
    return arith.cast(x, dtypes.float32) if x.dtype.is_float and x.dtype.bits < 32 else x


# A user's function


def _sources(input: object) -> list[Value]:
    sources = [to_value(each) for each in (input if isinstance(input, tuple) else (input,))]
    if len({tiles.shape_of(source) for source in sources}) != 1:
        raise KernelTypeError(f"expected tiles of one shape, but got {describe(input)}")
    return sources


def _like(input: object, results: Sequence[Value]) -> Any:
    return tuple(map(tensor, results)) if isinstance(input, tuple) else tensor(results[0])


def _combiner(function: object) -> Combiner:
    def unwrap(result: object, dtype: DType) -> Value:
        given = promotion.operand(result)
        return given if isinstance(given, Value) else convert(given, dtype)

    def call(*args: object) -> object:
        # A combiner cannot assert, and which partial results exist is the compiler's choice.
        checks, language.sanitize_overflow = language.sanitize_overflow, False
        try:
            return language.call(function, args, {})
        finally:
            language.sanitize_overflow = checks

    if not callable(function):
        raise KernelTypeError(f"`combine_fn` must be a jit function, not {describe(function)}")
    language = rules.current()
    return combiners.from_function(call, tensor, unwrap)


@method
def reduce(
    input: object, axis: int | None, combine_fn: Callable[..., object], keep_dims: bool = False
) -> Any:
    """The function must be associative. It gets the earlier elements first."""
    return _like(input, _reduce(_sources(input), axis, _combiner(combine_fn), keep_dims))


@method
def associative_scan(
    input: object, axis: int, combine_fn: Callable[..., object], reverse: bool = False
) -> Any:
    sources, combiner = _sources(input), _combiner(combine_fn)
    return _like(input, collectives.scan(sources, _axis(axis), combiner, reverse=bool(reverse)))


# Sums and products


def _addends(x: Value, dtype: Type | None) -> Value:
    if dtype is not None:
        return convert(x, to_element(dtype))
    if x.dtype.is_float or x.dtype.bits >= 32:
        return x
    return arith.cast(x, dtypes.int32 if x.dtype.is_signed else dtypes.uint32)


def _running(x: Value, axis: object, combiner: Combiner, reverse: bool) -> tensor:
    (totals,) = collectives.scan([_widen_half(x)], _axis(axis), combiner, reverse=bool(reverse))
    return tensor(arith.cast(totals, x.dtype))


@method
def sum(
    input: object, axis: int | None = None, keep_dims: bool = False, dtype: Type | None = None
) -> tensor:
    x = _addends(to_value(input), dtype)
    (total,) = _reduce([_widen_half(x)], axis, combiners.SUM, keep_dims)
    return tensor(arith.cast(total, x.dtype))


@method
def cumsum(
    input: object, axis: int = 0, reverse: bool = False, dtype: Type | None = None
) -> tensor:
    return _running(_addends(_widen_bfloat16(to_value(input)), dtype), axis, combiners.SUM, reverse)


@method
def cumprod(input: object, axis: int = 0, reverse: bool = False) -> tensor:
    return _running(_widen_bfloat16(to_value(input)), axis, combiners.PRODUCT, reverse)


def _integers(input: object, name: str) -> Value:
    x = to_value(input)
    if not x.dtype.is_integer and x.dtype is not dtypes.bool_:
        raise KernelTypeError(f"`tl.{name}` takes integers, not {x.dtype}")
    return x


@method
def xor_sum(input: object, axis: int | None = None, keep_dims: bool = False) -> tensor:
    return tensor(*_reduce([_integers(input, "xor_sum")], axis, combiners.XOR, keep_dims))


@method
def reduce_or(input: object, axis: int | None, keep_dims: bool = False) -> tensor:
    return tensor(*_reduce([_integers(input, "reduce_or")], axis, combiners.OR, keep_dims))


@method
def histogram(input: object, num_bins: int, mask: object = None) -> tensor:
    """Counts each of the values from 0 to `num_bins - 1`, and no other."""
    live = None if mask is None else to_value(mask)
    if live is not None and live.dtype is not dtypes.bool_:
        raise KernelTypeError(f"a mask must be boolean, not {live.type}")
    x, bins = _integers(input, "histogram"), tiles.constant_int(num_bins, "`num_bins`")
    return tensor(collectives.histogram(x, bins, live and tiles.broadcast(live, tiles.shape_of(x))))


# Extremes. They pass over NaNs, and of equal values the first wins, whatever the tie-break.


def _extreme(input: object, axis: object, combiner: Combiner, keep_dims: bool) -> tensor:
    x = to_value(input)
    if x.dtype.bits < 32:
        x = arith.cast(x, dtypes.float32 if x.dtype.is_float else dtypes.int32)
    return tensor(*_reduce([x], axis, combiner, keep_dims))


def _located(
    input: object, axis: object, combiner: Combiner, keep_dims: bool
) -> tuple[tensor, ...]:
    x, along = _widen_bfloat16(to_value(input)), None if axis is None else _axis(axis)
    return tuple(map(tensor, collectives.arg_reduce(x, along, combiner, keep_dims=bool(keep_dims))))


@method
def max(
    input: object,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    if return_indices:
        return _located(input, axis, combiners.argmax(), keep_dims)
    return _extreme(input, axis, combiners.maximum(), keep_dims)


@method
def min(
    input: object,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    if return_indices:
        return _located(input, axis, combiners.argmin(), keep_dims)
    return _extreme(input, axis, combiners.minimum(), keep_dims)


@method
def argmax(
    input: object, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    return _located(input, axis, combiners.argmax(), keep_dims)[1]


@method
def argmin(
    input: object, axis: int | None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    return _located(input, axis, combiners.argmin(), keep_dims)[1]


@method
def softmax(
    x: object, dim: int | None = None, keep_dims: bool = False, ieee_rounding: bool = False
) -> tensor:
    """Along axis 0 by default. The result has the shape of `x`, whatever `keep_dims` says."""
    axis = 0 if dim is None else dim
    weights = math.exp(x - max(x, axis, keep_dims=True))
    return math.fdiv(weights, sum(weights, axis, keep_dims=True), ieee_rounding)
