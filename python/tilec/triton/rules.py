"""Triton's rules for the shared interpreter."""

from __future__ import annotations

import ast
import builtins
import os
from collections.abc import Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, Literal

from tilec.capture import interpreter, loops, missing, tiles
from tilec.capture.flow import Frame
from tilec.capture.function import Function, PythonFunction
from tilec.capture.grid import GridKernel
from tilec.capture.ir import Value
from tilec.capture.language import STORED, Exit, Language, Thunk, extremum
from tilec.capture.values import RuntimeValue, describe, with_children
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError
from tilec.triton.constants import ConstexprFunction, constexpr, unwrap
from tilec.triton.dtypes import type_of
from tilec.triton.language import elementwise, hints, ranges
from tilec.triton.tensors import as_tensor, tensor, truth
from tilec.watches import Watches

_NESTED = "Triton has no nested functions; define a `@triton.jit` helper outside the kernel"
_NO_EXIT = "Triton has no `{}`; use a `while` whose condition ends the loop, or an `if`"
_ABSENT: Mapping[type[ast.AST], str] = {
    ast.FunctionDef: _NESTED,
    ast.Lambda: _NESTED,
    ast.Break: _NO_EXIT.format("break"),
    ast.Continue: _NO_EXIT.format("continue"),
    ast.Raise: "Triton has no `raise`; use `tl.static_assert` or `tl.device_assert`",
}


def is_switched_on(variable: str) -> bool:
    """Reads one of Triton's boolean environment variables."""
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "on", "true")


def _is_ours(value: object) -> bool:
    """Whether it is a built-in, a dtype or a decorated function."""
    owner = value if isinstance(value, (type, FunctionType)) else type(value)
    return str(owner.__module__).startswith("tilec.")


_BUILTINS: Mapping[str, object] = {
    "range": ranges.range,
    "print": hints.device_print,
    "min": extremum(min, elementwise.minimum),
    "max": extremum(max, elementwise.maximum),
}


class Triton(Language):
    """Assignment makes numbers into run-time values, unless the name is a `tl.constexpr`."""

    name = "Triton"
    asserts_while_tracing = False
    returns_results = False
    may_omit_result = True

    def __init__(
        self,
        function: PythonFunction,
        grid_rank: int,
        *,
        debug: bool,
        sanitize_overflow: bool,
        enable_fp_fusion: bool,
        stages: int,
        warps: int,
    ) -> None:
        self.kernel = GridKernel(self, function, grid_rank)
        self.debug = debug
        self.sanitize_overflow = sanitize_overflow
        self.enable_fp_fusion = enable_fp_fusion
        self.stages = stages
        self.warps = warps
        self.watches = Watches()
        self._declared: set[tuple[Frame, str]] = set()
        """The names that `name: tl.constexpr` has declared, and that await their value."""
        self._last_call: tuple[Any, object] = (None, None)
        """The callee that returned last, and its result."""

    # Syntax and names

    def check(self, node: ast.stmt | ast.expr) -> None:
        if type(node) in _ABSENT:
            raise UnsupportedError(_ABSENT[type(node)])
        if isinstance(node, ast.Compare) and len(node.ops) > 1:
            raise UnsupportedError("Triton has no chained comparisons; join two with `&`")

    def lookup(self, name: str, value: object) -> object:
        if value is vars(builtins).get(name, self):
            return _BUILTINS.get(name, value)
        is_allowed = (
            isinstance(value, (constexpr, ModuleType))
            or _is_ours(value)
            or any(hasattr(value, mark) for mark in ("__triton_builtin__", "__aggregate_fields__"))
            or (isinstance(value, type) and hasattr(value, "_fields"))
        )
        if not is_allowed and not is_switched_on("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"):
            wrapper = "`@triton.jit`" if callable(value) else f"`{name} = tl.constexpr(...)`"
            raise KernelSyntaxError(
                f"a kernel cannot read the global `{name}`, which is {describe(value)}; "
                f"define it with {wrapper}"
            )
        self.watches.name(self.interpreter.frame.function.holder(name), name, value)
        return self._read(value)

    def _read(self, value: object) -> object:
        if isinstance(value, constexpr):
            self.watches.name(vars(value), "value", value.value)
        return unwrap(value)

    def attribute(self, owner: object, name: str) -> object:
        if name == "value" and not hasattr(owner, name):
            return owner  # In Triton, each constant in a kernel is a `constexpr` object.
        if name == "type" and not hasattr(owner, name) and not isinstance(owner, ModuleType):
            return type_of(owner)
        if name == "value" and isinstance(owner, tensor):
            raise KernelTypeError(f"only a constant has `.value`, not {describe(owner)}")
        value = getattr(owner, name)
        self.watches.attribute(owner, name, value)
        return self._read(value)

    def bind(self, name: str, old: object, new: object, annotation: Thunk | None) -> object:
        if isinstance(new, constexpr):  # Only `tl.static_range` gives these.
            return new.value
        declared = (self.interpreter.frame, name)
        if declared in self._declared:
            self._declared.remove(declared)
            return new
        if annotation is None or annotation() is not constexpr:
            return _at_run_time(new)
        if old is not None:
            raise KernelSyntaxError(f"`{name}` is already defined, so it cannot be a constexpr")
        return new

    def declare(self, name: str, old: object, annotation: Thunk) -> object:
        if annotation() is constexpr:
            self._declared.add((self.interpreter.frame, name))
        return STORED

    def store(self, target: Any, key: object, value: object) -> None:
        raise KernelTypeError(
            f"only a tile's elements can be assigned to, not those of {describe(target)}"
        )

    def make_list(self, items: list[object]) -> object:
        return tuple(items)

    def discard(self, value: object) -> None:
        missing.reject(value)
        callee, result = self._last_call
        if result is value and (reason := getattr(callee, "_must_use_result", False)):
            why = f". {reason}" if isinstance(reason, str) else ""
            raise KernelSyntaxError(f"the result of `{callee.__name__}` is not being used{why}")

    def call(self, callee: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        if isinstance(callee, ConstexprFunction) or not _is_ours(callee):
            self.watches.native(callee)
        result = unwrap(callee(*args, **kwargs))
        self._last_call = callee, result
        return result

    def argument(self, helper: Function, name: str, value: object) -> object:
        return unwrap(value)  # A default may be a `constexpr`.

    # Conditions

    def condition(self, value: object) -> bool | Value:
        if not isinstance(value, tensor):
            return bool(value)
        if value.numel > 1:
            raise KernelTypeError(
                f"a condition must be one value, not {describe(value)}; use `tl.where` or a mask"
            )
        return tiles.reshape(truth(value), ())

    def wrap_condition(self, condition: Value) -> RuntimeValue:
        return tensor(condition)

    def logical_not(self, value: RuntimeValue) -> object:
        return ~tensor(truth(value))

    def logical(self, op: Literal["and", "or"], left: RuntimeValue, right: Thunk) -> object:
        """Both sides are evaluated, and combine element by element."""
        location, other = self.interpreter.builder.location, right()
        self.interpreter.builder.location = location
        if not isinstance(other, tensor):
            return left if bool(other) is (op == "and") else other
        return other.logical_and(left) if op == "and" else other.logical_or(left)

    def assertion(self, test: object, message: Thunk) -> None:
        if self.debug:
            hints.device_assert(test, message())

    # Control flow

    def meet(self, value: object, other: object) -> RuntimeValue | None:
        if isinstance(value, RuntimeValue):
            return value
        # Two paths may give two numbers, but a loop does not carry a constant.
        return as_tensor(value) if isinstance(value, (int, float)) and value is not other else None

    def loop(self, iterable: object) -> loops.Loop:
        if isinstance(iterable, ranges.Range):
            return iterable.loop(self.stages)
        missing.reject(iterable)
        raise KernelTypeError(
            f"`for` takes `range`, `tl.range` or `tl.static_range`, not {describe(iterable)}"
        )

    def exit(self, kind: Exit, frame: Frame) -> None:
        if not all(isinstance(open.loop, loops.Unrolled) for open in frame.loops):
            raise UnsupportedError("Triton has no `return` inside a run-time loop")


def _at_run_time(value: object) -> object:
    if isinstance(value, tuple):
        return with_children(value, [_at_run_time(member) for member in value])
    return as_tensor(value) if isinstance(value, (int, float)) else value


def active() -> Triton | None:
    """The Triton trace that is running on this thread."""
    running = interpreter.active()
    return running.language if running and isinstance(running.language, Triton) else None


def current() -> Triton:
    language = active()
    if language is None:
        raise KernelSyntaxError("this can be used only in a `@triton.jit` function")
    return language
