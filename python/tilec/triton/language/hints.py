"""What computes nothing: hints, which tilec does not need, and printing and assertions."""

from __future__ import annotations

from typing import Any, TypeVar

from tilec import dtypes
from tilec.capture import debug, tiles
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.errors import CompileTimeAssertionFailure
from tilec.triton.tensors import binary, builtin, option, tensor, truth

__all__ = [
    "assume",
    "condition",
    "debug_barrier",
    "device_assert",
    "device_print",
    "expect_zero",
    "max_constancy",
    "max_contiguous",
    "multiple_of",
    "static_assert",
    "static_print",
]

_T = TypeVar("_T")


@builtin
def multiple_of(input: _T, values: object) -> _T:
    """tilec proves or tests what it needs, so a false promise does no harm."""
    count = len(tiles.constant_shape(values, "the value of a hint"))
    if isinstance(input, tensor) and count != max(len(input.shape), 1):
        raise KernelTypeError(f"the hint needs one value for each axis of {describe(input)}")
    return input


max_contiguous = max_constancy = multiple_of


@builtin
def assume(cond: object) -> None:
    promotion.operand(cond)


@builtin
def condition(arg1: _T, disable_licm: bool = False) -> _T:
    return arg1


@builtin
def debug_barrier() -> None:
    """A block's accesses take effect in program order with or without it."""


@builtin
def static_print(*values: object, **options: Any) -> None:
    print(*values, **options)


@builtin
def static_assert(cond: object, msg: object = "") -> None:
    if isinstance(cond, RuntimeValue):
        raise KernelTypeError("the condition of `tl.static_assert` is known only at run time")
    if not cond:
        raise CompileTimeAssertionFailure(f"static assertion failed{f': {msg}' if msg else ''}")


@builtin
def device_print(prefix: object, *args: object, hex: bool = False) -> None:
    if not isinstance(prefix, str):
        raise KernelTypeError(f"printing takes a string first, not {describe(prefix)}")
    if not args:
        debug.print_values(prefix)
    elif prefix and not prefix.endswith(": "):
        prefix += " " if prefix.endswith(":") else ": "
    for position, value in enumerate(map(promotion.to_value, args)):
        shown: object = value
        if promotion.is_pointer(value):
            shown = debug.hexadecimal(promotion.convert(value, dtypes.uint64))
        elif hex:
            shown = debug.hexadecimal(value)
        label = f"(operand {position}) " if len(args) > 1 else ""
        debug.print_values(prefix, label, shown, sep="")


@builtin
def device_assert(cond: object, msg: object = "", mask: object = None) -> None:
    """Checked only in debug mode."""
    if not option("debug"):
        return
    holds = tensor(truth(cond if isinstance(cond, tensor) else bool(cond)))
    if mask is not None:
        holds = binary("or", holds, ~tensor(truth(mask)))
    debug.assert_true(holds, msg)


@builtin
def expect_zero(x: _T, mask: object) -> _T:
    """Checked only in debug mode."""
    device_assert(binary("eq", x, 0), "`tl.expect_zero` got a value other than 0", mask)
    return x
