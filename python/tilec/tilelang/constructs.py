"""The names of `tilelang.language` that shape a function: kernels, sizes, variables, macros."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from tilec.capture import interpreter
from tilec.capture.function import Function, PythonFunction
from tilec.capture.language import Lazy, Thunk
from tilec.capture.source import caller_location
from tilec.errors import ArgumentError, KernelSyntaxError, KernelTypeError, UnsupportedError
from tilec.tilelang import fast_math, operations, rules, scalars
from tilec.tilelang.dtypes import element_of
from tilec.tilelang.program import Grid
from tilec.tilelang.scalars import Expr, Symbol
from tilec.tilelang.storage import Tensor, Variable, tensor_spec


def kernel(*blocks: object, threads: object = None, prelude: str | None = None) -> Any:
    """`T.Kernel`: a grid of one to three axes. `threads` is a hint unless the schedule is exact."""
    rules.current("`T.Kernel`")
    if prelude is not None:
        raise UnsupportedError("a `prelude` of C source is not supported")
    if len(blocks) > 3:
        raise KernelTypeError(f"a grid has at most 3 axes, but this has {len(blocks)}")
    counts: Sequence[Any] = (
        threads if isinstance(threads, (tuple, list)) else [128 if threads is None else threads]
    )
    if not 1 <= len(counts) <= 3 or not all(
        isinstance(count, numbers.Integral) and int(count) > 0 for count in counts
    ):
        raise KernelTypeError(f"`threads` must be one to three positive constants, not {threads}")
    total = math.prod(map(int, counts))
    if total >= 2**31:
        raise KernelTypeError(f"a block cannot have {total} threads")
    extents = [scalars.integer(block, "an extent of the grid") for block in blocks]
    return Grid(extents, [*map(int, counts), 1, 1][:3])


def _each_name(names: str, make: Callable[[str], object]) -> Any:
    values = tuple(map(make, names.replace(",", " ").split()))
    if not values:
        raise KernelTypeError("a size needs a name", caller_location())
    return values[0] if len(values) == 1 and "," not in names else values


def dynamic(name: str, dtype: object = "int32") -> Any:
    """Sizes that each launch reads from its arrays. Commas or spaces give a tuple."""
    element = element_of(dtype)
    if not element.is_integer:
        raise KernelTypeError(f"a size cannot be {element}", caller_location())
    return _each_name(name, lambda part: Symbol(part, element, is_size=True))


class _VarType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Symbol)

    def __call__(cls, name: str, dtype: object = "int32") -> Any:
        return dynamic(name, dtype)


class Var(metaclass=_VarType):
    """TVM's class of a dynamic size, by which scripts tell one from a constant."""


def const(name: str, dtype: object = "int32") -> Any:
    """Sizes that are read from the arrays before tracing, so each value gets its own kernel."""
    language = rules.current("`T.const`")

    def make(part: str) -> object:
        symbol = language.constants_used[part] = Symbol(part, element_of(dtype), is_size=True)
        if language.constants is None:
            return symbol
        if part not in language.constants:
            raise ArgumentError(
                f"`{part}` has no value: it must stand alone as a size or stride of a tensor "
                f"that is passed, or be given as `{part}=...` to a `tilelang.jit` function"
            )
        return language.constants[part]

    return _each_name(name, make)


def empty(*shape: object, dtype: object = "float32") -> Tensor:
    """An output, which each call allocates and the function must return."""
    language = rules.current("`T.empty`")
    if scalars.in_kernel():
        raise KernelSyntaxError("`T.empty` must be outside `with T.Kernel(...)`")
    if shape and isinstance(shape[0], (tuple, list)) and len(shape) <= 2:
        return language.program.add_output(tensor_spec(shape[0], (*shape, dtype)[1]))
    return language.program.add_output(tensor_spec(shape, dtype))


def alloc_global(shape: object, dtype: object = "float32", scope: str = "global") -> Tensor:
    """Uninitialized memory that a function's kernels share. Each call allocates its own."""
    language = rules.current("`T.alloc_global`")
    if scope != "global":
        raise UnsupportedError(f"a workspace in the scope {scope!r} is not supported")
    if scalars.in_kernel():
        raise UnsupportedError("a workspace inside `with T.Kernel(...)` is not supported")
    return language.program.add_workspace(tensor_spec(shape, dtype))


def alloc_var(dtype: object, *args: object, scope: str = "local.var", init: object = None) -> Any:
    """A mutable scalar, zero at first. `init` and `scope` may also be positional."""
    flow = rules.current("`T.alloc_var`").interpreter.flow
    scalars.kernel_scope("`T.alloc_var`")
    initial = [a for a in (*args, init) if a is not None and not isinstance(a, str)]
    if len(initial) > 1:
        raise KernelTypeError("`T.alloc_var` takes one initial value")
    return Variable(flow, element_of(dtype), initial[0] if initial else 0)


class Macro:
    """A function that is inlined where it is called, with its own names."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function if isinstance(function, Function) else PythonFunction(function)
        functools.update_wrapper(self, function, updated=())

    def __call__(self, *args: object, **kwargs: object) -> Any:
        language = rules.current(f"the macro `{self._function.name}`")
        return language.interpreter.inline(self._function, args, kwargs)

    def __get__(self, instance: object, owner: object = None) -> Callable[..., Any]:
        return self if instance is None else functools.partial(self, instance)


def macro(func: Callable[..., object] | None = None) -> Any:
    return Macro if func is None else Macro(func)


@Lazy
def if_then_else(cond: Thunk, t: Thunk, f: Thunk) -> object:
    """Evaluates only the side that is chosen. The result has the sides' common dtype."""
    active, test = interpreter.active(), cond()
    if active is None or not isinstance(test, Expr):
        sides = t(), f()
        if isinstance(test, Expr) or any(isinstance(side, Expr) for side in sides):
            return operations.select(test, *sides)
        return sides[0] if test else sides[1]
    return active.language.choose(test, t, f)


def logical_and(a: object, b: object) -> Any:
    return operations.bitwise_and(operations.truth(a), operations.truth(b))


def logical_or(a: object, b: object) -> Any:
    return operations.bitwise_or(operations.truth(a), operations.truth(b))


def logical_not(a: object) -> Any:
    return operations.bitwise_not(operations.truth(a))


def loop_break() -> None:
    rules.current("`T.loop_break`").interpreter.leave_iteration("break")


def annotate_pass_configs(configs: object) -> None:
    program = rules.current("`T.annotate_pass_configs`").program
    program.has_fast_math |= fast_math.is_requested(pass_configs=configs)


def annotate_compile_flags(flags: object) -> None:
    program = rules.current("`T.annotate_compile_flags`").program
    program.has_fast_math |= fast_math.is_requested(compile_flags=flags)
