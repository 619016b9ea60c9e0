"""Inlines a generator that `contextlib.contextmanager` has made a context manager of."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType

from tilec.capture.expressions import Scope
from tilec.capture.flow import Frame
from tilec.capture.function import Function
from tilec.capture.interpreter import Interpreter
from tilec.errors import KernelSyntaxError, KernelTypeError

YIELD_RULE = "a context manager must have one `yield` statement, outside loops and branches"

_WRAPPER_CODE = contextlib.contextmanager(lambda: iter(())).__code__


def generator_of(callee: object) -> FunctionType | None:
    """The function under `@contextlib.contextmanager`, if the callee is one."""
    if isinstance(callee, FunctionType) and callee.__code__ is _WRAPPER_CODE:
        generator: FunctionType = vars(callee)["__wrapped__"]
        return generator
    return None


class GeneratorContext:
    """A call of such a function.

    The `with` statement has joined its body's branches by the time it leaves, so what follows the
    `yield` is traced once, and runs after `break`, `continue` and `return` too.
    """

    def __init__(
        self, function: Function, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        self._function = function
        self._arguments = function.bind(args, kwargs)

    @contextlib.contextmanager
    def enter(self, interpreter: Interpreter) -> Iterator[object]:
        call, outer = interpreter.builder.location, (interpreter.frame, interpreter.scope)
        depth = len(interpreter.flow.regions)
        inner = Frame(self._function, call, depth), Scope(None, depth)
        interpreter.frame, interpreter.scope = inner
        for name, value in self._arguments.items():
            interpreter.flow.write(interpreter.scope.cell(name), value)
        node = self._function.node
        steps = _run(interpreter, node.body if isinstance(node, ast.FunctionDef) else [])
        for value in steps:
            interpreter.frame, interpreter.scope = outer
            yield value
            interpreter.frame, interpreter.scope = inner
            for _ in steps:
                raise KernelTypeError(YIELD_RULE)
            interpreter.frame, interpreter.scope = outer
            return
        raise KernelTypeError(YIELD_RULE, call)


def _run(interpreter: Interpreter, statements: Sequence[ast.stmt]) -> Iterator[object]:
    """Traces the statements, and pauses at each `yield`."""
    for statement in statements:
        match statement:
            case ast.Expr(ast.Yield(value)):
                result = value and interpreter.visit(value)
                interpreter.point_at(statement)
                yield result
            case ast.With(items, body):
                with contextlib.ExitStack() as stack:
                    interpreter.enter_all(items, stack)
                    yield from _run(interpreter, body)
            case _:
                if not interpreter.run_block([statement]) or interpreter.frame.guards:
                    interpreter.point_at(statement)
                    raise KernelSyntaxError("a context manager cannot `return`")
