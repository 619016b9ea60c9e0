"""How a reduction or a scan combines elements: by a kind's name, or by the user's function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import builder, combiners
from tilec.capture.combiners import Combiner
from tilec.capture.ir import Type, Value
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.tilelang import missing
from tilec.tilelang.dtypes import no_arithmetic
from tilec.tilelang.scalars import Scalar, convert, operand

PLAIN_KINDS = ("sum", "max", "min", "bitand", "bitor", "bitxor")
KINDS = (*PLAIN_KINDS, "abssum", "absmax")


class Rule(NamedTuple):
    combiner: Combiner
    identity: Sequence[Value] | None = None
    """What a cleared output holds before the first element, if anything."""
    takes_magnitudes: bool = False


class CommReducer(NamedTuple):
    """`T.comm_reducer`: a function that is commutative too, and its identity for each operand."""

    combiner: Callable[..., object]
    identity: Sequence[object]


def named(kind: str, dtype: DType, *, propagate_nan: bool = False) -> Rule:
    if kind not in KINDS:
        raise KernelTypeError(f"a reduction is one of {', '.join(KINDS)}, not {kind!r}")
    if dtype.kind == "code":
        raise no_arithmetic(dtype)
    if kind.startswith("bit") and dtype.is_float:
        raise KernelTypeError(f"the reduction {kind} takes integers, not {dtype}")
    op = kind.removeprefix("abs")
    low, high = (-math.inf, math.inf) if dtype.is_float else (dtype.min, dtype.max)
    combiner, identity = {
        "sum": (combiners.OR if dtype is dtypes.bool_ else combiners.SUM, 0),
        "max": (combiners.maximum(propagate_nan=propagate_nan), low if op == kind else 0),
        "min": (combiners.minimum(propagate_nan=propagate_nan), high),
        "bitand": (combiners.AND, -1),
        "bitor": (combiners.OR, 0),
        "bitxor": (combiners.XOR, 0),
    }[op]
    return Rule(combiner, [builder.current().constant(identity, Type(dtype))], op != kind)


def custom(given: object, elements: Sequence[DType]) -> Rule:
    """`given` is a function, whose operands keep their order, or a `T.comm_reducer`."""
    missing.reject(given)
    function, identity = given if isinstance(given, CommReducer) else (given, None)
    if not callable(function):
        raise KernelTypeError(f"a combiner must be a function, not {describe(function)}")
    combiner = combiners.from_function(function, lambda v: Scalar(v, is_data=True), _converted)
    if identity is None:
        return Rule(combiner)
    if not isinstance(identity, (tuple, list)) or len(identity) != len(elements):
        raise KernelTypeError(
            f"the identity must list a value for each of {len(elements)} operands"
        )
    return Rule(combiner._replace(commutative=True), list(map(_converted, identity, elements)))


def _converted(value: object, dtype: DType) -> Value:
    return convert(operand(value), dtype)
