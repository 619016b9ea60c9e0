"""The base of a language's run-time values. Every other Python object is a constant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tilec.capture.ir import Value
from tilec.errors import KernelTypeError


def _forward(op: str) -> Callable[[RuntimeValue, Any], Any]:
    return lambda self, other: self.apply(op, self, other)


def _reflected(op: str) -> Callable[[RuntimeValue, Any], Any]:
    return lambda self, other: self.apply(op, other, self)


def _unary(op: str) -> Callable[[RuntimeValue], Any]:
    return lambda self: self.apply(op, self)


class RuntimeValue:
    """A value that only the running kernel knows. Its operators emit IR."""

    __slots__ = ()
    __array_ufunc__ = None  # Makes NumPy's scalars defer to the reflected operators.

    def apply(self, op: str, *operands: Any) -> Any:
        """Promotes the operands and emits `op`, which is named as in the `operator` module."""
        raise NotImplementedError

    def parts(self) -> Sequence[Value]:
        """The SSA values that a branch yields, or a loop carries, for this value."""
        raise NotImplementedError

    def printed(self) -> Sequence[Value]:
        """The SSA values that printing shows. Only a value that has just one can be printed."""
        return self.parts()

    def rebuild(self, parts: Sequence[Value]) -> RuntimeValue:
        """A value of the same type that is made of other parts."""
        raise NotImplementedError

    def type_key(self) -> object:
        """Equal for values that can be merged, and printed where they cannot."""
        raise NotImplementedError

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("sub"), _reflected("sub")
    __mul__, __rmul__ = _forward("mul"), _reflected("mul")
    __matmul__, __rmatmul__ = _forward("matmul"), _reflected("matmul")
    __truediv__, __rtruediv__ = _forward("truediv"), _reflected("truediv")
    __floordiv__, __rfloordiv__ = _forward("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _forward("mod"), _reflected("mod")
    __pow__, __rpow__ = _forward("pow"), _reflected("pow")
    __lshift__, __rlshift__ = _forward("lshift"), _reflected("lshift")
    __rshift__, __rrshift__ = _forward("rshift"), _reflected("rshift")
    __and__, __rand__ = _forward("and"), _reflected("and")
    __or__, __ror__ = _forward("or"), _reflected("or")
    __xor__, __rxor__ = _forward("xor"), _reflected("xor")
    __lt__, __le__ = _forward("lt"), _forward("le")
    __gt__, __ge__ = _forward("gt"), _forward("ge")
    __neg__, __pos__ = _unary("neg"), _unary("pos")
    __invert__, __abs__ = _unary("invert"), _unary("abs")

    def __eq__(self, other: object) -> Any:
        return self.apply("eq", self, other)

    def __ne__(self, other: object) -> Any:
        return self.apply("ne", self, other)

    def __hash__(self) -> int:
        return id(self)

    def _not_constant(self, needed: str) -> NoReturn:
        raise KernelTypeError(f"Python needs {needed} here, but this is known only at run time")

    def __bool__(self) -> bool:
        self._not_constant("a constant condition")

    def __index__(self) -> int:
        self._not_constant("a constant integer")

    def __float__(self) -> float:
        self._not_constant("a constant number")


def children(value: object) -> Sequence[object] | None:
    """The members of a tuple or a dataclass, which are merged and carried one by one."""
    if isinstance(value, tuple):
        return value
    fields = getattr(type(value), "__dataclass_fields__", None)
    return None if fields is None else [getattr(value, name) for name in fields]


def with_children(value: Any, members: Sequence[object]) -> object:
    """A copy of a tuple or a dataclass with other members."""
    if isinstance(value, tuple):
        try:
            return tuple.__new__(type(value), members)
        except TypeError:  # A subclass that is written in C, such as `torch.Size`.
            return tuple(members)
    copy = object.__new__(type(value))
    for name, member in zip(value.__dataclass_fields__, members, strict=True):
        object.__setattr__(copy, name, member)
    return copy


def map_parts(value: object, replace: Callable[[Value], Value]) -> object:
    """`value` with each SSA value in it replaced."""
    if isinstance(value, RuntimeValue):
        return value.rebuild([replace(part) for part in value.parts()])
    members = children(value)
    if members is None:
        return value
    return with_children(value, [map_parts(member, replace) for member in members])


def is_same(a: object, b: object) -> bool:
    """Whether one can stand for the other. `1`, `1.0` and `True` differ, as do the two zeros."""
    is_plain = isinstance(a, (int, float)) or type(a) is str
    return a is b or (is_plain and type(a) is type(b) and repr(a) == repr(b))


def describe(value: object) -> str:
    """Names a value's type in a message."""
    if isinstance(value, RuntimeValue):
        return str(value.type_key())
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))})"
    return (
        repr(value)
        if value is None or isinstance(value, (int, float, str))
        else type(value).__name__
    )
