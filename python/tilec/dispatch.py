"""From a call in any of the languages to its compiled kernel, and the launch.

A language subclasses `Dispatcher`, and says what its parameters are and how to compile for them.
A call like an earlier one then stays in C++, in python/native/Dispatcher.cpp, down to the driver.
"""

from __future__ import annotations

import enum
import os
import sys
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from types import CellType, FunctionType
from typing import Any, NamedTuple, TypeVar

from tilec import _native, arrays, dtypes, observers
from tilec.errors import ArgumentError
from tilec.inspection import Inspectable
from tilec.kernel import Kernel

__all__ = [
    "REQUIRED",
    "Array",
    "Call",
    "Class",
    "Constant",
    "Dispatcher",
    "Entry",
    "ForkSafeLock",
    "Key",
    "List",
    "Parameter",
    "Scalar",
    "Size",
    "Watch",
    "launch",
    "leaves",
    "parameters_of",
    "untraced",
]

REQUIRED: Any = object()
"""The default of a parameter that has none."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

_HAS_VARARGS = 0x4  # `inspect.CO_VARARGS`, from a module that is slow to import


class Key(enum.IntFlag):
    """What about an argument picks the kernel. It applies to each element of a tuple."""

    TYPE = 0
    """An array's dtype, or a number's as `Scalar` has it. Anything else is a constant."""
    CONSTANT = 1
    """The type and the value, so that `1`, `1.0` and `True` differ, as do the two zeros."""
    RANK = 2
    """Also an array's rank."""
    SHAPE = 4
    """Also an array's rank and sizes."""
    ONE = 8
    """An integer that equals 1 is a constant."""
    LIST = 16
    """A list is taken apart as a tuple is."""
    CODED = 32
    """An array may hold float8_e8m0fnu."""


class Parameter(NamedTuple):
    name: str
    key: Key = Key.TYPE
    default: object = REQUIRED
    is_keyword_only: bool = False
    is_variadic: bool = False
    """It takes the further positional arguments, as a tuple."""


def parameters_of(function: FunctionType, key_of: Callable[[str], Key]) -> list[Parameter]:
    """The parameters of a Python function but `**kwargs`, with a key for each name."""
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    end = code.co_argcount + code.co_kwonlyargcount
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults.update(function.__kwdefaults__ or {})

    def describe(name: str, **kind: bool) -> Parameter:
        return Parameter(name, key_of(name), defaults.get(name, REQUIRED), **kind)

    found = [describe(name) for name in positional]
    if code.co_flags & _HAS_VARARGS:
        found.append(describe(code.co_varnames[end], is_variadic=True))
    keyword_only = code.co_varnames[code.co_argcount : end]
    return found + [describe(name, is_keyword_only=True) for name in keyword_only]


class Array:
    """What all the arrays that an entry serves at one place have in common."""

    def __init__(self, dtype: dtypes.DType, rank: int | None, shape: tuple[int, ...] | None):
        self.dtype = dtype
        self.rank = rank
        """None without `Key.RANK` or `Key.SHAPE`."""
        self.shape = shape
        """None without `Key.SHAPE`."""


class Scalar:
    """A number that each launch passes. The kernel may declare any type that holds it."""

    def __init__(self, dtype: dtypes.DType) -> None:
        self.dtype = dtype
        """bool; float32 for any float; or the first of int32, int64 and uint64 that fits."""


class Constant:
    """A value that is compiled in. `None` always is."""

    def __init__(self, value: Any) -> None:
        self.value = value


class List(tuple["Class", ...]):
    """The classes of a list's elements."""

    __slots__ = ()


Class = Array | Scalar | Constant | tuple["Class", ...]
"""How an argument looks to the compiler. A named tuple keeps its type."""


def leaves(classes: Iterable[Class]) -> Iterator[Array | Scalar]:
    """The arrays and scalars, depth first."""
    for item in classes:
        if isinstance(item, tuple):
            yield from leaves(item)
        elif not isinstance(item, Constant):
            yield item


class Watch(NamedTuple):
    """A global, or a closure's variable, whose value an entry was compiled with."""

    holder: dict[str, Any] | CellType | Callable[[], object]
    """A callable gives the present value of anything else, at the cost of a call each launch."""
    name: str
    value: object
    """It has changed if the holder has neither this object nor an equal constant."""


class Size(NamedTuple):
    """A size or stride of an array among a call's leaves, or the value of an integer there."""

    leaf: int
    axis: int = 0
    is_stride: bool = False


class Entry(NamedTuple):
    """What serves every call with the same classes, options and rank of grid."""

    kernel: Callable[..., object] | None
    """A `tilec.Kernel` gets the leaves, then each axis of the grid. Another callable gets the same
    as Python values, and `stream=` if the call names one, and gives the call's result.
    None launches nothing."""
    result: object = None
    """What a launch returns."""
    watches: Sequence[Watch] = ()
    leaves: Sequence[int] | None = None
    """The leaves to pass, by their positions, if not all of them in order."""
    sizes: Sequence[Size] = ()
    """What else was compiled in. It must be the same list for calls with the same classes."""


class Call(NamedTuple):
    """A call that no entry serves."""

    arguments: dict[str, Any]
    """Each parameter's value, with defaults filled in."""
    classes: dict[str, Class]
    """Each parameter's class, in order."""
    options: dict[str, Any]
    """The keywords that name no parameter, such as `num_warps`."""
    grid_rank: int
    """From 1 to 3, once trailing extents of 1 are dropped; 0 for a call with no grid."""
    changed: Watch | None
    """Set if there was an entry, but this watch of it has changed. Raise, or compile anew."""


class Dispatcher(_native.Dispatcher, Inspectable):
    """The entries of one function. Any thread may use it, and each entry is made once.

    - `self[grid](*args, **kwargs)`, `self.launch(grid, args, kwargs, stream)` and the module's
      `launch(stream, grid, self, args)` launch on a grid. It is a tuple or list of up to three
      integers, or a callable that makes one from a dict of all arguments.
    - `self(*args, **kwargs)` launches with no grid. Override it to refuse that.
    - `self.explain(*args, grid=(1,), **kwargs)` and the like look inside such a call's kernel.
    - `self.forget()` drops every entry.

    A call that does not fit raises `ArgumentError`, located at the caller. Overriding
    `__getitem__` or `__call__` puts Python back on that path.
    """

    def __init__(self, name: str, options: Collection[str] | None = ()) -> None:
        """`options` are the keywords that a call may add, each a constant. None allows any."""
        super().__init__(name, None if options is None else tuple(options))
        self._lock = ForkSafeLock()

    def describe_parameters(self) -> Sequence[Parameter]:
        """Asked at the first call, so annotations may name what is defined later."""
        raise NotImplementedError

    def specialize(self, call: Call) -> Entry:
        """Compiles for a call. It may look at the values of constants alone, and keep no other."""
        raise NotImplementedError

    def freeze(self, value: Any) -> Hashable:
        """A key for a constant, equal only to those of constants that compile alike.

        Override it for a wrapper such as `tl.constexpr`. The message of an `ArgumentError`
        goes on from the argument's name. The dispatcher itself keys numbers, strings, tuples, and
        objects that are equal only to themselves.
        """
        if observers.is_symbolic(value):
            value = observers.pinned(value)
        kind: type = type(value)
        if isinstance(value, float):
            return kind, value.hex()
        if isinstance(value, Mapping):
            return kind, *map(self.freeze, value.items())
        if isinstance(value, tuple | list | set | frozenset):
            return kind, *map(self.freeze, value)
        if "numpy" in sys.modules and issubclass(kind, sys.modules["numpy"].generic):
            return kind, value.tobytes()
        if kind is not bytes and arrays.describe(value) is not None:
            raise ArgumentError("is an array or holds one, so it cannot be a compile-time constant")
        if fields := getattr(kind, "__dataclass_fields__", None):
            return kind, *(self.freeze(getattr(value, name)) for name in fields)
        if not isinstance(value, Hashable):
            raise ArgumentError(f"is a compile-time constant, but a {kind.__name__} has no hash")
        return kind, value

    def lookup(self, grid: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Entry:
        """The entry that serves a call, which is not launched."""
        return self._lookup(grid, tuple(args), dict(kwargs))[0]

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Kernel, Sequence[object]]:
        keywords = dict(kwargs)
        entry, values = self._lookup(keywords.pop("grid", (1,)), tuple(args), keywords)
        if not isinstance(entry.kernel, Kernel):
            raise ArgumentError("such a call launches no compiled kernel")
        return entry.kernel, values

    def __reduce__(self) -> str:
        # Like a function, it is pickled by name and is its own copy.
        return str(getattr(self, "__qualname__", type(self).__name__))

    def _miss(
        self,
        arguments: dict[str, Any],
        keys: list[int],
        elements: list[_Element],
        options: dict[str, Any],
        grid_rank: int,
        changed: Watch | None,
    ) -> Entry:
        """What the extension calls, with the lock held."""
        if observers.is_dry_run():
            options = {name: observers.pinned(value) for name, value in options.items()}
            for name, key in zip(list(arguments), keys, strict=True):
                if key & Key.CONSTANT:
                    arguments[name] = observers.pinned(arguments[name])
        remaining = iter(elements)
        classes = {
            name: _classify(value, Key(key), remaining)
            for (name, value), key in zip(arguments.items(), keys, strict=True)
        }
        return untraced(self.specialize)(Call(arguments, classes, options, grid_rank, changed))


_Element = str | tuple[str, tuple[int, ...]] | None
"""What the extension found: a number's dtype, an array's dtype and shape, or a constant."""


def _classify(value: Any, key: Key, elements: Iterator[_Element]) -> Class:
    if key & Key.CONSTANT:
        return Constant(value)
    if isinstance(value, tuple):
        classes = [_classify(element, key, elements) for element in value]
        return tuple.__new__(type(value) if hasattr(value, "_fields") else tuple, classes)
    if isinstance(value, list) and key & Key.LIST:
        return List(_classify(element, key, elements) for element in value)
    element = next(elements)
    if element is None:
        return Constant(value)
    if isinstance(element, str):
        return Scalar(dtypes.BY_NAME[element])
    dtype, shape = element
    return Array(
        dtypes.BY_NAME.get(dtype) or dtypes.CODED[dtype],
        len(shape) if key & (Key.RANK | Key.SHAPE) else None,
        shape if key & Key.SHAPE else None,
    )


def untraced(function: _Function) -> _Function:
    """Keeps `torch.compile` out of a function, where it would trace the tracer."""
    if "torch._dynamo" not in sys.modules:
        return function
    disabled: _Function = sys.modules["torch"].compiler.disable(function)
    return disabled


class ForkSafeLock:
    """A child of `fork` gets a new one, as the holder is not there."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def current(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())


launch = _native.launch
"""`launch(stream, grid, kernel, kernel_args, /)`, which is cuTile's. The stream is an integer, one
of PyTorch, CuPy, Numba or `cuda.core`, or None for the arrays' own. Host arrays ignore it.

The keyword `programmatic_dependent_launch` has no effect: a kernel starts once the last has ended.
"""
