"""`tl.math`. docs/numerics.md gives each function's bounds."""

from __future__ import annotations

from collections.abc import Callable

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.ir import Value
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.tensors import as_tensor, builtin, divide, method, option, tensor

__all__ = [
    "abs",
    "ceil",
    "cos",
    "div_rn",
    "erf",
    "exp",
    "exp2",
    "fdiv",
    "floor",
    "fma",
    "log",
    "log2",
    "rsqrt",
    "sin",
    "sqrt",
    "sqrt_rn",
    "umulhi",
]

WIDE_FLOATS = (dtypes.float32, dtypes.float64)
WIDE_INTEGERS = (dtypes.int32, dtypes.uint32, dtypes.int64, dtypes.uint64)
_FLOATS = (dtypes.float16, dtypes.bfloat16, *WIDE_FLOATS)
# What Triton computes with a GPU's fast instructions, in float32.
_APPROXIMATE = ("exp", "exp2", "sqrt", "rsqrt")


def operands(name: str, allowed: tuple[dtypes.DType, ...], *arguments: object) -> list[Value]:
    """The arguments in one shape and type. That type, and each tensor's, must be allowed."""
    given = [promotion.operand(argument) for argument in arguments]
    values = promotion.promote_strongly(*given)
    for value in (*given, values[0]):
        if isinstance(value, Value) and value.dtype not in allowed:
            raise KernelTypeError(
                f"`{name}` takes {' or '.join(map(str, allowed))}, not {value.dtype}; "
                f"convert it with `.to(tl.{allowed[0]})`"
            )
    return values


def _unary(name: str) -> Callable[[object], tensor]:
    def function(x: object) -> tensor:
        (value,) = operands(name, WIDE_FLOATS, x)
        is_fast = name in _APPROXIMATE and value.dtype is dtypes.float32
        if is_fast and name == "exp2" and option("enable_fp_fusion"):
            return tensor(arith.fast_exp2(value))
        return tensor(arith.math_op(name, value, approximate=is_fast))

    function.__name__ = function.__qualname__ = name
    return method(function)


exp, exp2, log, log2, erf = map(_unary, ("exp", "exp2", "log", "log2", "erf"))
sin, cos, sqrt, rsqrt, floor, ceil = map(_unary, ("sin", "cos", "sqrt", "rsqrt", "floor", "ceil"))


@method
def sqrt_rn(x: object) -> tensor:
    return tensor(arith.math_op("sqrt", *operands("sqrt_rn", (dtypes.float32,), x)))


@method
def abs(x: object) -> tensor:
    return as_tensor(x).apply("abs", x)


@builtin
def fdiv(x: object, y: object, ieee_rounding: bool = False) -> tensor:
    return tensor((arith.true_div if ieee_rounding else divide)(*operands("fdiv", _FLOATS, x, y)))


@builtin
def div_rn(x: object, y: object) -> tensor:
    return tensor(arith.true_div(*operands("div_rn", (dtypes.float32,), x, y)))


@builtin
def fma(x: object, y: object, z: object) -> tensor:
    values = promotion.promote_strongly(*map(promotion.operand, (x, y, z)))
    return tensor(arith.math_op("fma", *operands("fma", _FLOATS, *values)))


@builtin
def umulhi(x: object, y: object) -> tensor:
    """The high half of the product of the operands' bits, read as unsigned."""
    a, b = operands("umulhi", WIDE_INTEGERS, x, y)
    unsigned = dtypes.of(f"uint{a.dtype.bits}")
    high = arith.high_product(arith.bitcast(a, unsigned), arith.bitcast(b, unsigned))
    return tensor(arith.cast(high, a.dtype))
