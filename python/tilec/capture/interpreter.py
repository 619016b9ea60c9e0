"""The AST interpreter that all languages share: statements, helpers and the place of an error."""

from __future__ import annotations

import ast
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from types import CellType
from typing import Any

from tilec.capture import source
from tilec.capture.expressions import OPERATORS, Evaluator, Scope
from tilec.capture.flow import DEAD, UNBOUND, Frame
from tilec.capture.function import Function
from tilec.capture.language import Exit, Language
from tilec.capture.loops import (
    Counted,
    Loop,
    LoopTracer,
    OpenLoop,
    Parallel,
    Unrolled,
    assigned_names,
)
from tilec.capture.values import RuntimeValue
from tilec.errors import Diagnostic, KernelSyntaxError, KernelTypeError, TileError, UnsupportedError

_MAX_CALL_DEPTH = 32
_MAX_CALLS = 10_000
_MAX_STATEMENTS = 100_000


class _Ambient(threading.local):
    interpreter: Interpreter | None = None


_ambient = _Ambient()


def active() -> Interpreter | None:
    """The interpreter that is tracing on this thread."""
    return _ambient.interpreter


class Closure(Function):
    """A `def` or `lambda` inside a kernel. Calling it, from anywhere, inlines it."""

    def __init__(self, interpreter: Interpreter, node: source.FunctionNode) -> None:
        self.name = self.__name__ = getattr(node, "name", "<lambda>")
        self.scope = interpreter.scope
        self._interpreter = interpreter
        self._node = node
        self._outer = interpreter.frame.function
        self.file, self.globals = self._outer.file, self._outer.globals
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = [
            *zip(
                positional[len(positional) - len(node.args.defaults) :],
                node.args.defaults,
                strict=True,
            ),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        self.defaults = {p.arg: interpreter.visit(value) for p, value in defaults if value}

    @property
    def node(self) -> source.FunctionNode:
        return self._node

    def find(self, name: str) -> object:
        return self._outer.find(name)

    def holder(self, name: str) -> dict[str, Any] | CellType:
        return self._outer.holder(name)

    def annotation(self, parameter: str) -> object:
        node = next((p.annotation for p in self.parameters if p.arg == parameter), None)
        location = self._interpreter.builder.location
        value = node and self._interpreter.visit(node)
        self._interpreter.builder.location = location
        return value

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self._interpreter.inline(self, args, kwargs)


class Interpreter(Evaluator):
    """Traces one function. The language opens the op that holds the body, before or during it."""

    def __init__(self, language: Language) -> None:
        super().__init__(language)
        language.interpreter = self
        self._depth = 0
        self._calls = self._statements = 0
        self._placed: BaseException | None = None
        """The exception on its way out that has been given its place."""

    def trace(self, function: Function, arguments: Mapping[str, object]) -> object:
        """Runs the function on a value for each parameter, and returns its result."""
        previous, _ambient.interpreter = _ambient.interpreter, self
        self.builder.location = function.locate(function.node)
        self.frame, self.scope = Frame(function, None, 0), Scope(None, 0)
        try:
            with self.builder.ambient():
                return self._run(arguments)
        except TileError as error:
            error.location = error.location or self.builder.location
            # The message has the kernel's own stack, and the interpreter's would bury it.
            raise error.with_traceback(None)  # noqa: B904
        finally:
            _ambient.interpreter = previous

    def inline(
        self, helper: Function, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> object:
        """Traces a call of a helper in place."""
        if self._depth == _MAX_CALL_DEPTH:
            raise self.language.recursion_error(
                f"helpers that nest more than {_MAX_CALL_DEPTH} deep are not supported; they are "
                "inlined, so a recursion must end on a constant"
            )
        self._calls += 1
        if self._calls > _MAX_CALLS:
            raise KernelSyntaxError(f"the kernel inlines more than {_MAX_CALLS} calls of helpers")
        call, outer = self.builder.location, (self.frame, self.scope)
        bound = helper.bind(args, kwargs)
        depth = len(self.flow.regions)
        self.frame = Frame(helper, call, depth)
        self.scope = Scope(helper.scope if isinstance(helper, Closure) else None, depth)
        self._depth += 1
        try:
            for name, value in bound.items():
                self.builder.location = call
                bound[name] = self.language.argument(helper, name, value)
            result = self._run(bound)
        finally:
            self.frame, self.scope = outer
            self._depth -= 1
        self.builder.location = call
        return result

    def _run(self, arguments: Mapping[str, object]) -> object:
        frame, node = self.frame, self.frame.function.node
        for name, value in arguments.items():
            self.flow.write(self.scope.cell(name), value)
        if isinstance(node, ast.Lambda):
            return self.visit(node.body)
        with self.flow.guards_closed(frame):
            if self.run_block(node.body):
                self._return(DEAD if self.language.may_omit_result else None)
        self.builder.location = frame.caller or self.builder.location
        result = self.flow.read(frame.result)
        return None if result is DEAD else result

    def define(self, node: source.FunctionNode) -> object:
        return Closure(self, node)

    def run_block(self, statements: Sequence[ast.stmt]) -> bool:
        """Runs statements. Returns whether the one after them can be reached."""
        for statement in statements:
            try:
                self._statements += 1
                if self._statements > _MAX_STATEMENTS:
                    self.point_at(statement)
                    raise KernelSyntaxError(
                        f"the kernel unrolls to more than {_MAX_STATEMENTS} statements; use a "
                        "run-time loop"
                    )
                self.visit(statement)
            except Exception as error:
                self._place(error, deliberate=isinstance(statement, (ast.Raise, ast.Assert)))
                raise
            if not self.flow.proceed(self.frame):
                return False
        return True

    def _place(self, error: Exception, *, deliberate: bool) -> None:
        """Gives an exception the kernel's line. One that the user's code raised keeps its type."""
        location = self.builder.location
        if isinstance(error, TileError):
            error.location = error.location or location
            return
        if error is self._placed:
            return
        if isinstance(error, RecursionError):
            raise KernelSyntaxError("the kernel nests too deeply", location) from None
        traceback = error.__traceback__
        while traceback is not None and traceback.tb_next is not None:
            traceback = traceback.tb_next
        if not deliberate and traceback is not None and source.is_internal(traceback.tb_frame):
            raise KernelTypeError(f"{type(error).__name__}: {error}", location) from None
        self._placed = error
        if sys.version_info >= (3, 11):
            error.add_note(str(Diagnostic("note", "raised while tracing this", location)))

    # Simple statements

    def _visit_Pass(self, node: ast.Pass) -> None:
        pass

    def _visit_Expr(self, node: ast.Expr) -> None:
        self.language.discard(self.visit(node.value))

    def _visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        def annotation() -> object:
            value = self.visit(node.annotation)
            self.point_at(node)
            return value

        if node.value is not None:
            bind = partial(self.bind, annotation=annotation)
            self.assign(node.target, self.visit(node.value), bind)
        elif isinstance(node.target, ast.Name):
            name = node.target.id
            self.rebind(name, lambda old: self.language.declare(name, old, annotation))

    def _visit_AugAssign(self, node: ast.AugAssign) -> None:
        def update(old: object) -> object:
            operand = self.visit(node.value)
            self.point_at(node)
            return OPERATORS[type(node.op)](old, operand)

        if isinstance(node.target, ast.Subscript):
            read, write = self.item(node.target)
            write(update(read()))
        else:
            self.assign(node.target, update(self.visit(node.target)))

    def _visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        function = self.define(node)
        for decorator in reversed(node.decorator_list):
            function = self.language.call(self.visit(decorator), [function], {})
        self.bind(node.name, function)

    def _visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        imported: dict[str, object] = {}
        function = self.frame.function
        exec(compile(ast.Module([node], []), function.file, "exec"), function.globals, imported)
        for name, value in imported.items():
            self.bind(name, value)

    _visit_ImportFrom = _visit_Import

    def _visit_Assert(self, node: ast.Assert) -> None:
        def message() -> object:
            text = self.visit(node.msg) if node.msg else ast.unparse(node.test)
            self.point_at(node)
            return text

        test = self.visit(node.test)
        self.point_at(node)
        if isinstance(test, RuntimeValue) or not self.language.asserts_while_tracing:
            self.language.assertion(test, message)
        elif not test:
            raise AssertionError(message())

    def _visit_Raise(self, node: ast.Raise) -> None:
        if node.exc is None:
            raise UnsupportedError("a bare `raise` is not supported in a kernel")
        error = self.visit(node.exc)
        self.point_at(node)
        raise error from (self.visit(node.cause) if node.cause else None)

    # Control flow

    def _visit_If(self, node: ast.If) -> None:
        test = self.visit(node.test)
        self.point_at(node.test)
        condition = self.language.condition(test)
        if isinstance(condition, bool):
            self.run_block(node.body if condition else node.orelse)
            return
        self.point_at(node)
        self.flow.branch(
            self.frame,
            condition,
            partial(self.run_block, node.body),
            partial(self.run_block, node.orelse),
        )

    def enter_all(self, items: Sequence[ast.withitem], stack: ExitStack) -> None:
        for item in items:
            value = stack.enter_context(self.language.enter(self.visit(item.context_expr)))
            if item.optional_vars is not None:
                self.assign(item.optional_vars, value)

    def _visit_With(self, node: ast.With) -> None:
        with ExitStack() as stack:
            self.enter_all(node.items, stack)
            with self.flow.guards_closed(self.frame):
                self.run_block(node.body)
            self.point_at(node)

    def _tracer(self, node: ast.For | ast.While, loop: Loop | None) -> LoopTracer:
        # A `for` rebinds its target before the body can read it.
        fresh = set(assigned_names([node.target])) if isinstance(node, ast.For) else set()
        cells = (
            self.scope.cells.get(name)
            for name in dict.fromkeys(assigned_names([node]))
            if name not in fresh
        )
        bound = [c for c in cells if c and c.state.value is not UNBOUND and not c.state.undefined]
        self.point_at(node)
        return LoopTracer(self.flow, self.frame, loop, bound)

    def _visit_For(self, node: ast.For) -> None:
        def body(item: object) -> None:
            self.assign(node.target, item)
            self.run_block(node.body)

        if node.orelse:
            raise UnsupportedError("`else` on a loop is not supported in a kernel")
        loop = self.language.loop(self.visit(node.iter))
        if isinstance(loop, Counted):
            self._tracer(node, loop).counted(loop, body)
        elif isinstance(loop, Parallel):
            self._tracer(node, loop).parallel(loop, body)
        else:
            frame = self.frame
            unrolled = OpenLoop(loop, frame, len(self.flow.regions))
            frame.loops.append(unrolled)
            for item in loop.items:
                unrolled.constant_exit = None
                body(item)
                if unrolled.constant_exit:
                    self.flow.write(frame.alive, True)
                if unrolled.constant_exit == "break" or frame.alive.state.value is False:
                    break
            frame.loops.pop()

    def _visit_While(self, node: ast.While) -> None:
        if node.orelse:
            raise UnsupportedError("`else` on a loop is not supported in a kernel")
        read_later = {
            each.id
            for each in ast.walk(self.frame.function.node)
            if isinstance(each, ast.Name) and each.lineno > (node.end_lineno or 0)
        }
        results = [name for name in dict.fromkeys(assigned_names([node])) if name in read_later]
        self._tracer(node, None).conditional(
            partial(self.visit, node.test),
            partial(self.run_block, node.body),
            list(map(self.scope.cell, results)),
        )

    def _visit_Break(self, node: ast.Break) -> None:
        self.leave_iteration("break")

    def _visit_Continue(self, node: ast.Continue) -> None:
        self.leave_iteration("continue")

    def leave_iteration(self, kind: Exit) -> None:
        """`break` or `continue`, for the innermost loop."""
        frame = self.frame
        if not frame.loops:
            raise KernelSyntaxError(f"`{kind}` is outside any loop of this function")
        self.language.exit(kind, frame)
        innermost = frame.loops[-1]
        if isinstance(innermost.loop, Unrolled):
            if frame.branches > innermost.branches:
                raise UnsupportedError(f"a run-time `{kind}` is not supported in an unrolled loop")
            innermost.constant_exit = kind
        elif kind == "break":
            innermost.note_break(self.flow)
            self._end_loops([innermost], kind)
        self.flow.write(frame.alive, False)

    def _end_loops(self, loops: Sequence[OpenLoop], kind: Exit) -> None:
        for open_loop in loops:
            if isinstance(open_loop.loop, Parallel):
                raise KernelSyntaxError(
                    f"`{kind}` cannot leave a {open_loop.loop.name} loop, whose iterations have "
                    "no order"
                )
            if not isinstance(open_loop.loop, Unrolled):
                self.flow.write(open_loop.broken, True)
                if kind == "return":
                    self.flow.write(self.frame.returned, True)

    def _visit_Return(self, node: ast.Return) -> None:
        value = self.visit(node.value) if node.value else None
        self.point_at(node)
        self.language.exit("return", self.frame)
        if value is not None and not self._depth and not self.language.returns_results:
            raise KernelTypeError("a kernel cannot return a value; store it into an argument")
        self._return(value)

    def _return(self, value: object) -> None:
        self._end_loops(self.frame.loops, "return")
        self.flow.write(self.frame.result, value)
        self.flow.write(self.frame.alive, False)
