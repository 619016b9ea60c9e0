"""The rules that differ between languages. The interpreter asks; a language overrides."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from typing import TYPE_CHECKING, Any, Literal

from tilec.capture.ir import Value
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelSyntaxError, KernelTypeError, Location, TileError, UnsupportedError

if TYPE_CHECKING:
    from tilec.capture.flow import Frame
    from tilec.capture.function import Function
    from tilec.capture.interpreter import Interpreter
    from tilec.capture.loops import Loop

Thunk = Callable[[], object]
"""Evaluates an expression when called, emitting its ops wherever the builder then is."""

Exit = Literal["return", "break", "continue"]

STORED = object()
"""What `Language.bind` returns when the name keeps its meaning."""


class Lazy:
    """Wraps a built-in that gets each argument as a `Thunk`, and evaluates those it needs."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def __call__(self, *args: object, **kwargs: object) -> object:
        """A call from plain Python, which has evaluated the arguments already."""
        return self.function(*map(thunk, args), **{k: thunk(v) for k, v in kwargs.items()})


def thunk(value: object) -> Thunk:
    return lambda: value


def extremum(builtin: Callable[..., Any], operation: Callable[..., Any]) -> Callable[..., Any]:
    """Python's `min` or `max`, which folds `operation` over the items if one is not constant."""

    def run(*args: Any, **kwargs: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        if not any(isinstance(item, RuntimeValue) for item in items):
            return builtin(items, **kwargs)
        return reduce(lambda a, b: operation(a, b, **kwargs), items)

    return run


class Language:
    """One instance serves one trace. The defaults are Python's meaning.

    Promotion belongs to the language's `RuntimeValue`, whose operators plain Python can call too.
    Classifying and checking a kernel's arguments happens before the trace.
    """

    name = "Python"

    merges_names = True
    """Whether a name assigned in a run-time branch or loop has a value after it."""

    scope_rule = "has no value after it"
    """Ends the message for reading a name that is out of scope."""

    asserts_while_tracing = True
    """Whether an `assert` on a constant is checked at once. If not, `assertion` gets it too."""

    returns_results = True
    """Whether the traced function itself, and not only a helper, may return a value."""

    may_omit_result = False
    """Whether a helper that returns a value on one path may reach its end on another."""

    recursion_error: type[TileError] = KernelSyntaxError
    """What helpers that nest too deeply raise."""

    mismatch_error: type[TileError] = KernelSyntaxError
    """What reading a name raises if the paths to it give it different types."""

    interpreter: Interpreter

    # Syntax and names

    def check(self, node: ast.stmt | ast.expr) -> None:
        """Raises for a construct that the language lacks. Sees each node before it runs."""

    def lookup(self, name: str, value: object) -> object:
        """What a global, closure or built-in name means in a kernel."""
        return value

    def attribute(self, owner: object, name: str) -> object:
        """`owner.name`."""
        return getattr(owner, name)

    def compare(self, op: Callable[[Any, Any], object], left: object, right: object) -> object:
        """One link of a comparison. `op` is from `expressions.OPERATORS`."""
        return op(left, right)

    def unary(self, op: Callable[[Any], object], operand: object) -> object:
        """A unary operator, but for `not` on a run-time value."""
        return op(operand)

    def load(self, name: str, value: object) -> object:
        """What reading a local name gives."""
        return value

    def bind(self, name: str, old: object, new: object, annotation: Thunk | None) -> object:
        """What an assignment binds to the name, or `STORED`. `old` is `None` if it is unbound."""
        return new

    def declare(self, name: str, old: object, annotation: Thunk) -> object:
        """The same for `name: annotation` with no value."""
        return STORED

    def store(self, target: Any, key: object, value: object) -> None:
        """`target[key] = value`, for anything but a tile."""
        target[key] = value

    def make_list(self, items: list[object]) -> object:
        """What a list display or comprehension gives."""
        return items

    def discard(self, value: object) -> None:
        """Sees the value of an expression statement."""

    # Calls

    def call(self, callee: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        """Runs the callee in Python. `interpreter.inline` traces one from its source instead."""
        return callee(*args, **kwargs)

    def argument(self, helper: Function, name: str, value: object) -> object:
        """What a parameter of an inlined helper is bound to."""
        return value

    # Conditions

    def condition(self, value: object) -> bool | Value:
        """The truth of a value: a Python bool for a constant, else one `i1`."""
        raise NotImplementedError

    def wrap_condition(self, condition: Value) -> RuntimeValue:
        """An `i1` as the language's bool."""
        raise NotImplementedError

    def logical_not(self, value: RuntimeValue) -> object:
        return self.choose(value, thunk(False), thunk(True))

    def logical(self, op: Literal["and", "or"], left: RuntimeValue, right: Thunk) -> object:
        """`and` or `or` with a run-time left side. By default it short-circuits to a bool."""

        def truth() -> object:
            condition = self.condition(right())
            return condition if isinstance(condition, bool) else self.wrap_condition(condition)

        if op == "and":
            return self.choose(left, truth, thunk(False))
        return self.choose(left, thunk(True), truth)

    def choose(self, test: object, then: Thunk, otherwise: Thunk) -> object:
        """A conditional expression."""
        condition = self.condition(test)
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        return self.interpreter.flow.choose(condition, then, otherwise)

    def assertion(self, test: RuntimeValue, message: Thunk) -> None:
        """An `assert` whose condition is not constant."""
        raise UnsupportedError("`assert` on a run-time value is not supported")

    # Control flow

    def meet(self, value: object, other: object) -> RuntimeValue | None:
        """`value` in the form that merges with `other`, or `None` if it has no run-time form.

        A branch calls it in each arm, and the two results must have one type. A loop calls it on
        an initial value with itself, then on the body's final value with that result.
        """
        return value if isinstance(value, RuntimeValue) else None

    def loop(self, iterable: object) -> Loop:
        """The kind of loop that `for` makes of an object."""
        raise KernelTypeError(f"a {self.name} kernel cannot loop over {describe(iterable)}")

    def iterate(self, iterable: Any) -> Iterable[object]:
        """The items for a comprehension or an unpacking, which always run in Python."""
        items: Iterable[object] = iter(iterable)
        return items

    def endless_loop(self) -> None:
        """Sees a `while` whose condition is constant and true."""

    def not_carried(self, label: str, read_at: Location | None) -> None:
        """Sees a loop that reads a name's outer value and rebinds it, but cannot carry it."""
        raise KernelSyntaxError(
            f"{label} is a constant, so it cannot change from one iteration to the next", read_at
        )

    def enter(self, context: object) -> AbstractContextManager[object]:
        """The context manager that `with` enters for an object."""
        raise UnsupportedError(f"`with` is not supported in a {self.name} kernel")

    def exit(self, kind: Exit, frame: Frame) -> None:
        """Raises if the statement is illegal among `frame.loops` and `frame.branches`."""
