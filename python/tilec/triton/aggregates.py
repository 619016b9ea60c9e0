"""`triton.aggregate`: immutable records of tensors and constants, with methods.

Each class becomes a dataclass, whose fields the interpreter merges and carries one by one.
"""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Callable
from types import MethodType
from typing import Any

from tilec import dispatch
from tilec.capture import debug, interpreter
from tilec.capture.values import RuntimeValue, describe, with_children
from tilec.triton.constants import constexpr, unwrap
from tilec.triton.tensors import with_handles

_UNDER_CONSTRUCTION = "_is_under_construction"


def is_aggregate(value: object) -> bool:
    """Whether it is such a class, or an instance of one."""
    return hasattr(value, "__aggregate_fields__")


class _JitMethod:
    """A jit function does not bind to an instance as a Python function does."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def __get__(self, instance: object, owner: object = None) -> object:
        return self._function if instance is None else MethodType(self._function, instance)


def aggregate(cls: Any) -> Any:
    for base in cls.__bases__:
        if base is not object and not is_aggregate(base):
            raise TypeError(f"Aggregates can only inherit from other aggregates, not from {base}")
    cls.__aggregate_fields__ = typing.get_type_hints(cls)
    own = vars(cls).get("__init__")
    if isinstance(own, dispatch.Dispatcher):
        raise TypeError(f"the `__init__` of {cls.__name__} cannot be a jit function")
    for name, member in list(vars(cls).items()):
        if isinstance(member, dispatch.Dispatcher):
            setattr(cls, name, _JitMethod(member))
    cls.__init__ = _constructor(with_handles(own) if own else _assign_fields)
    # Frozen, so that launches do not watch an instance for changes.
    dataclasses.dataclass(cls, init=False, eq=False, frozen=True)
    cls.__setattr__ = _set_field
    return cls


def _constructor(initialize: Callable[..., object]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def construct(self: Any, *args: object, **kwargs: object) -> None:
        if _UNDER_CONSTRUCTION in vars(self):  # A subclass's constructor calls this one.
            initialize(self, *args, **kwargs)
            return
        vars(self)[_UNDER_CONSTRUCTION] = True
        initialize(self, *args, **kwargs)
        del vars(self)[_UNDER_CONSTRUCTION]
        for name in self.__aggregate_fields__.keys() - vars(self).keys():
            raise AttributeError(f"the constructor of {type(self).__name__} did not set '{name}'")

    return construct


def _assign_fields(self: Any, *args: object, **kwargs: object) -> None:
    kind, names = type(self), list(self.__aggregate_fields__)
    if len(args) > len(names):
        raise TypeError(f"{kind.__name__} has {len(names)} fields, but got {len(args)} values")
    given = dict(zip(names, args, strict=False))
    for name in kwargs:
        if name in given or name not in names:
            problem = "got two values for" if name in given else "has no field"
            raise TypeError(f"{kind.__name__} {problem} '{name}'")
    given.update(kwargs)
    for name in names:
        if name not in given and not hasattr(kind, name):
            raise TypeError(f"{kind.__name__} needs a value for '{name}'")
        setattr(self, name, given[name] if name in given else getattr(kind, name))


def _set_field(self: Any, name: str, value: object) -> None:
    owner = type(self).__name__
    if name not in self.__aggregate_fields__:
        raise AttributeError(f"{owner} has no field '{name}'")
    if _UNDER_CONSTRUCTION not in vars(self):
        raise AttributeError(
            f"cannot assign to field '{name}' on immutable aggregate {owner}; "
            "`tl.aggregate_replace` makes a changed copy"
        )
    expected = self.__aggregate_fields__[name]
    is_constant = expected is constexpr and not debug.holds_runtime_values(value)
    wrapped = constexpr(value) if is_constant else _wrap(value)
    if not isinstance(wrapped, expected):
        raise TypeError(f"'{name}' of {owner} takes {expected}, not {describe(value)}")
    vars(self)[name] = wrapped if interpreter.active() is None else unwrap(value)


def _wrap(value: object) -> object:
    """As the host sees a field. In a kernel, constants are plain Python."""
    if isinstance(value, tuple):
        return with_children(value, [_wrap(member) for member in value])
    return value if isinstance(value, RuntimeValue) or is_aggregate(value) else constexpr(value)


def aggregate_replace(instance: Any, **changes: object) -> Any:
    if isinstance(instance, type) or not is_aggregate(instance):
        raise TypeError(f"this expects an aggregate instance, not {describe(instance)}")
    for name in changes.keys() - instance.__aggregate_fields__.keys():
        raise TypeError(f"{type(instance).__name__} has no field '{name}'")
    return type(instance)(**{**vars(instance), **changes})
