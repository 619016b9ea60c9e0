"""Compile-time values. `constexpr` wraps them on the host; in a kernel they are plain Python."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from types import MethodType
from typing import Any

from tilec.capture.values import with_children


class constexpr_type:
    """Each constant has a type of its own."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, constexpr_type):
            return NotImplemented
        return bool(self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return f"constexpr_type[{self.value}]"


class constexpr:
    """Annotates a compile-time parameter or name, and wraps a global that kernels may read."""

    def __init__(self, value: object) -> None:
        self.value: Any = value.value if isinstance(value, constexpr) else value

    def __class_getitem__(cls, item: object) -> Any:
        return cls

    def __repr__(self) -> str:
        return f"constexpr[{self.value}]"

    @property
    def type(self) -> constexpr_type:
        return constexpr_type(self.value)

    def logical_and(self, other: object) -> constexpr:
        return constexpr(self.value and other)

    def logical_or(self, other: object) -> constexpr:
        return constexpr(self.value or other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __iter__(self) -> Any:
        return iter(self.value)

    def __getitem__(self, key: object) -> object:
        return self.value[unwrap(key)]

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.value(*args, **kwargs)


def _define_operators() -> None:
    def forward(function: Callable[..., object]) -> Callable[..., constexpr]:
        return lambda *operands: constexpr(function(*map(unwrap, operands)))

    def reflected(function: Callable[..., object]) -> Callable[..., constexpr]:
        return lambda right, left: constexpr(function(unwrap(left), right.value))

    for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "invert"):
        setattr(constexpr, f"__{name}__", forward(getattr(operator, name)))
    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for name in (*arithmetic, "lshift", "rshift", "and", "or", "xor"):
        function = getattr(operator, f"__{name}__")
        setattr(constexpr, f"__{name}__", forward(function))
        setattr(constexpr, f"__r{name}__", reflected(function))


_define_operators()

CONSTEXPR_0 = constexpr(0)


def unwrap(value: Any) -> Any:
    """A value as a kernel sees it: no `constexpr`, tuples for lists, and no scalar of NumPy."""
    if isinstance(value, constexpr):
        return unwrap(value.value)
    if isinstance(value, list):
        return tuple(map(unwrap, value))
    if isinstance(value, tuple):
        return with_children(value, [unwrap(member) for member in value])
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        return value.item()
    return value


class ConstexprFunction:
    """Plain Python that a kernel may call on compile-time values. The host may call it too."""

    def __init__(self, fn: Callable[..., object]) -> None:
        functools.update_wrapper(self, fn)
        self.fn = fn

    def __get__(self, instance: object, owner: object = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self.fn(*map(_value, args), **{name: _value(v) for name, v in kwargs.items()})


def _value(argument: object) -> object:
    return argument.value if isinstance(argument, constexpr) else argument


constexpr_function = ConstexprFunction


@constexpr_function
def cdiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


@constexpr_function
def next_power_of_2(n: int) -> int:
    """The least power of two that is at least `n`, or 0 if `n` is not positive."""
    return 1 << (operator.index(n) - 1).bit_length() if n > 0 else 0


@constexpr_function
def _log2(n: int) -> int:
    return max(n.bit_length() - 1, 0)
