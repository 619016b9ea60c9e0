"""TileLang's rules for the shared interpreter."""

from __future__ import annotations

import builtins
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple, NoReturn

from tilec import dtypes
from tilec.capture import interpreter, loops
from tilec.capture.flow import Frame
from tilec.capture.function import Function
from tilec.capture.ir import Value
from tilec.capture.language import STORED, Exit, Language, Thunk, extremum
from tilec.capture.source import caller_location
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelSyntaxError, KernelTypeError, Location, TileError, UnsupportedError
from tilec.tilelang import debug, missing, operations, ranges, scalars
from tilec.tilelang.dtypes import dtype
from tilec.tilelang.packed import in_global_memory
from tilec.tilelang.program import Grid, Program
from tilec.tilelang.scalars import Expr, Scalar, Symbol, Symbolic
from tilec.tilelang.signature import ScalarParameter
from tilec.tilelang.storage import Loaded, Reading, Reference, Tensor, TensorSpec, Variable


class Ref:
    """Annotates a macro's parameter that is a variable or an element, taken by reference."""

    def __class_getitem__(cls, dtype: object) -> type[Ref]:
        return cls


class Scoped(NamedTuple):
    """What a `with` other than `T.Kernel` takes."""

    context: AbstractContextManager[None]


class NotTracingError(KernelSyntaxError):
    """A construct that needs a traced function was called from plain Python."""


class SignatureKnown(BaseException):
    """Ends the first trace of an eager function, which only looks for its declarations."""


class Undeclared:
    """A run-time parameter, until the statement `name: T.Tensor(...)` declares it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def fail(self) -> NoReturn:
        raise KernelSyntaxError(f"`{self._name}` is used before its `T.Tensor(...)` declaration")


_BUILTINS: Mapping[int, object] = {
    id(builtins.range): ranges.python_range,
    id(builtins.min): extremum(min, operations.minimum),
    id(builtins.max): extremum(max, operations.maximum),
}


class TileLang(Language):
    """Names are immutable bindings, and state lives in tensors and variables."""

    name = "TileLang"
    merges_names = False
    scope_rule = "such a binding ends with its block; use `T.alloc_var` for a value that changes"

    def __init__(self, function: Function, constants: Mapping[str, int] | None) -> None:
        """`constants` has the value of each `T.const`, or is `None` to find out which there are."""
        self.program = Program(
            function.name,
            interpreter.Interpreter(self).builder,
            [p.arg for p in function.parameters],
        )
        self.constants = constants
        self.constants_used: dict[str, Symbol] = {}
        self.undeclared: set[str] = set()

    def parameter(self, name: str, annotation: object, location: Location | None) -> object:
        """Declares a run-time parameter, and gives the value of its name."""
        if isinstance(annotation, TensorSpec):
            tensor = in_global_memory(name, annotation, location)
            self.program.add_input(tensor)
            return tensor
        if not isinstance(annotation, Symbol):
            annotation = Symbol(name, dtype(annotation).element, is_size=False)
        self.program.add_input(ScalarParameter(name, annotation, location))
        return annotation

    # Names

    def lookup(self, name: str, value: object) -> object:
        return _BUILTINS.get(id(value), value)

    def load(self, name: str, value: object) -> object:
        if isinstance(value, Variable):
            return Reading(value)
        if isinstance(value, Reference):
            return value.emitted()
        if isinstance(value, Scalar) and not value.value.block.is_open:
            raise KernelSyntaxError(f"`{name}` is used outside the block that computed it")
        if isinstance(value, Undeclared):
            value.fail()
        return value

    def bind(self, name: str, old: object, new: object, annotation: Thunk | None) -> object:
        if isinstance(new, Variable):
            new.cell.label = f"`{name}`"
            return new
        if isinstance(new, Tensor):
            new.name = new.name or name
        in_scope = old.block.is_open if isinstance(old, Variable) else isinstance(old, Reference)
        if in_scope and isinstance(old, Reference) and scalars.is_scalar(new):
            old.store(new)
            return STORED
        return _by_value(new)

    def declare(self, name: str, old: object, annotation: Thunk) -> object:
        if isinstance(old, Tensor):
            raise KernelSyntaxError(f"`{name}` is already declared")
        if not isinstance(old, Undeclared):
            return STORED
        if scalars.in_kernel():
            raise KernelSyntaxError(f"declare `{name}` before `with T.Kernel(...)`")
        value = self.parameter(name, annotation(), self.interpreter.builder.location)
        self.undeclared.discard(name)
        if self.constants is None and not self.undeclared:
            raise SignatureKnown
        return value

    def store(self, target: Any, key: Any, value: object) -> None:
        old = target[key] if isinstance(target, list) else None
        if isinstance(old, Variable) and scalars.is_scalar(value):
            old.store(value)
        else:
            target[key] = value

    def discard(self, value: object) -> None:
        missing.reject(value)
        if isinstance(value, (ranges.Range, ranges.Parallel, ranges.Points, Grid)):
            keyword = "with" if isinstance(value, Grid) else "for"
            raise KernelSyntaxError(f"this does nothing outside a `{keyword}` statement")

    def argument(self, helper: Function, name: str, value: object) -> object:
        if not _is_reference(helper, name):
            return Reading(value).emitted() if isinstance(value, Variable) else _by_value(value)
        if isinstance(value, (Loaded, Reading)):
            return value.origin
        if not isinstance(value, Reference):
            raise KernelTypeError(
                f"`{name}` is a `T.Ref`, so it takes a variable or an element, "
                f"not {describe(value)}"
            )
        return value

    # Conditions

    def condition(self, value: object) -> bool | Value:
        if not isinstance(value, Expr):
            return bool(value)
        if isinstance(value, Symbolic) and value.constant() is not None:
            return bool(value.constant())
        scalars.kernel_scope("a branch on a run-time value")
        return scalars.convert(value.emitted(), dtypes.bool_)

    def wrap_condition(self, condition: Value) -> RuntimeValue:
        return Scalar(condition)

    def logical_not(self, value: RuntimeValue) -> object:
        return operations.bitwise_not(operations.truth(value))

    def logical(self, op: Literal["and", "or"], left: RuntimeValue, right: Thunk) -> object:
        if scalars.in_kernel():
            return super().logical(op, left, right)
        combine = operations.bitwise_and if op == "and" else operations.bitwise_or
        return combine(operations.truth(left), operations.truth(right()))

    def choose(self, test: object, then: Thunk, otherwise: Thunk) -> object:
        if isinstance(test, Expr) and not scalars.in_kernel():
            return operations.select(test, then(), otherwise())
        return super().choose(test, lambda: _by_value(then()), lambda: _by_value(otherwise()))

    def assertion(self, test: RuntimeValue, message: Thunk) -> None:
        if isinstance(test, Symbolic) and not scalars.in_kernel():
            self.program.add_assertion(test, message())
        else:
            debug.device_assert(test, message())

    # Control flow

    def meet(self, value: object, other: object) -> RuntimeValue | None:
        if not scalars.is_scalar(value) or not scalars.is_scalar(other):
            return None
        mine, theirs = scalars.operand(value), scalars.operand(other)
        element = scalars.common_type(scalars.element_type(mine), scalars.element_type(theirs))
        is_data = scalars.has_data(mine, theirs)
        held_as = dtypes.index if scalars.stay_exact(mine, theirs) and not is_data else element
        return Scalar(scalars.convert(mine, held_as), element, is_data=is_data)

    def loop(self, iterable: object) -> loops.Loop:
        if isinstance(iterable, range):
            iterable = ranges.python_range(iterable.start, iterable.stop, iterable.step)
        if isinstance(iterable, (ranges.Range, ranges.Parallel, ranges.Points)):
            return iterable.loop()
        if isinstance(iterable, scalars.ThreadIndex):
            return loops.Unrolled([iterable])
        missing.reject(iterable)
        raise KernelTypeError(
            "`for` takes `range`, `T.serial`, `T.unroll`, `T.vectorized`, `T.Pipelined` or "
            f"`T.Parallel`, not {describe(iterable)}"
        )

    def endless_loop(self) -> None:
        raise KernelSyntaxError(
            "this `while` has a constant condition, so it never ends; count in a `T.alloc_var`"
        )

    def not_carried(self, label: str, read_at: Location | None) -> None:
        place = read_at or Location("<unknown>", 0)
        warnings.warn_explicit(
            f"{label} is rebound in this loop, but each iteration reads the value from before the "
            "loop; use `T.alloc_var` for a value that changes",
            UserWarning,
            place.file,
            place.line,
        )

    def enter(self, context: object) -> AbstractContextManager[object]:
        missing.reject(context)
        if isinstance(context, Scoped):
            return context.context
        if not isinstance(context, Grid):
            raise UnsupportedError(f"`with` takes `T.Kernel(...)`, not {describe(context)}")
        if scalars.in_kernel():
            raise KernelSyntaxError("`T.Kernel` cannot be inside another")
        if self.constants is None:
            raise SignatureKnown
        self.interpreter.flow.variables.clear()
        return self.program.kernel(context)

    def exit(self, kind: Exit, frame: Frame) -> None:
        serial = [open.loop for open in frame.loops if not isinstance(open.loop, loops.Unrolled)]
        if kind == "return" and (serial or frame.branches):
            raise UnsupportedError(
                "TileLang has no `return` under a run-time `if` or loop; "
                "put the rest under an `else`, or keep the result in a `T.alloc_var`"
            )
        launch = scalars.kernel_scope().launch if scalars.in_kernel() else None
        if launch and launch.region:
            opener, outer_loops = launch.region
            if frame is opener and (kind == "return" or len(frame.loops) == outer_loops):
                raise UnsupportedError(
                    f"a `{kind}` out of `T.ws` is not supported, since only some threads take it"
                )
        innermost = frame.loops[-1].loop if kind == "break" else None
        if isinstance(innermost, loops.Counted) and innermost.name == "T.vectorized":
            raise KernelSyntaxError("`break` cannot leave a `T.vectorized` loop")


def _by_value(value: object) -> object:
    """Reads a variable or an element now, so that the result no longer stands for its place.

    Data that gets a name is the int32 that it wrapped to, in a subscript too.
    """
    has_position = isinstance(value, Scalar) and value.position is not None
    if isinstance(value, Expr) and (has_position or isinstance(value, (Loaded, Reading))):
        return Scalar(value.emitted().value, is_data=True)
    return value


def _is_reference(helper: Function, name: str) -> bool:
    try:
        return helper.annotation(name) is Ref
    except TileError:
        return False  # Any other annotation is only for readers and type checkers.


def current(what: str) -> TileLang:
    """The trace that `what` is part of."""
    active = interpreter.active()
    if active is None or not isinstance(active.language, TileLang):
        raise NotTracingError(
            f"{what} can be used only in a `tilelang.jit` or `T.prim_func` function",
            caller_location(),
        )
    return active.language
