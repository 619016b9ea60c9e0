"""cuTile's answers to the shared interpreter: its names, calls, loops and merges."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import enum
import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from types import FunctionType, MethodType
from typing import Any

from tilec import arrays
from tilec import dtypes as core
from tilec.capture import arith, tiles
from tilec.capture.expressions import OPERATORS
from tilec.capture.flow import Frame
from tilec.capture.function import Function, PythonFunction
from tilec.capture.generators import YIELD_RULE, GeneratorContext, generator_of
from tilec.capture.grid import GridKernel
from tilec.capture.interpreter import Closure
from tilec.capture.ir import Value
from tilec.capture.language import Exit, Language
from tilec.capture.loops import Counted, Loop, Unrolled, assigned_names
from tilec.capture.values import RuntimeValue, describe
from tilec.cutile import dtypes, elementwise, printing, products, shapes
from tilec.cutile.arrays import Array, ArrayList, Handle
from tilec.cutile.context import LANGUAGE
from tilec.cutile.errors import (
    TileRecursionError,
    TileStaticEvalError,
    TileSyntaxError,
    TileTypeError,
    TileUnsupportedFeatureError,
    TileValueError,
)
from tilec.cutile.promotion import Operand, convert, dtype_of, known, operand
from tilec.cutile.static import StaticItems
from tilec.cutile.values import Tile, as_tile
from tilec.watches import Watches, is_library

_NOT_IN_THE_LANGUAGE: Mapping[type[ast.AST], str] = {
    ast.Assert: "`assert`; use `ct.assert_` or `ct.static_assert`",
    ast.Raise: "`raise`; use `ct.assert_` or `ct.static_assert`",
    ast.List: "lists; use a tuple",
    ast.ListComp: "lists; use `tuple(... for ... in ct.static_iter(...))`",
    ast.Dict: "dicts",
    ast.DictComp: "dicts",
    ast.Set: "sets",
    ast.SetComp: "sets",
    ast.Try: "`try`",
    ast.Delete: "`del`",
    ast.Global: "`global`",
    ast.Nonlocal: "`nonlocal`",
    ast.ClassDef: "`class`",
}


class _Range:
    def __init__(self, *bounds: object) -> None:
        if not 1 <= len(bounds) <= 3:
            raise TileTypeError(f"`range` takes 1 to 3 arguments, but got {len(bounds)}")
        given = [operand(bound) for bound in bounds]
        for bound in given:
            if dtype_of(bound).kind != "int" or tiles.shape_of(convert(bound, core.index)):
                raise TileTypeError("`range` takes signed integer scalars")
        self.bounds: list[Operand] = [0, *given, 1] if len(given) == 1 else [*given, 1][:3]
        if not isinstance(step := self.bounds[2], Value) and step <= 0:
            raise TileTypeError(f"the step of `range` must be positive, not {step}")

    def loop(self) -> Counted:
        dtype = max(core.int32, *map(dtype_of, self.bounds), key=lambda dtype: dtype.bits)
        # Counting in `index` keeps the last step from wrapping.
        start, stop, step = (convert(bound, core.index) for bound in self.bounds)
        return Counted(start, stop, step, lambda counter: Tile(arith.cast(counter, dtype)))


_BUILTINS: Mapping[int, object] = {
    id(builtins.range): _Range,
    id(builtins.min): elementwise.minimum,
    id(builtins.max): elementwise.maximum,
    id(builtins.print): printing.print,
}

_TUPLE_TESTS = {OPERATORS[syntax]: syntax for syntax in (ast.Eq, ast.NotEq, ast.In, ast.NotIn)}

_RUN_TIME_MODULES = tuple(
    f"tilec.cutile.{name}"
    for name in ("access", "advanced_indexing", "atomics", "printing", "raw_memory")
)


class CuTile(Language):
    name = LANGUAGE
    returns_results = False
    recursion_error = TileRecursionError
    mismatch_error = TileTypeError

    scope_rule = "has no value after it; copy it to a name that is assigned before the loop"

    def __init__(self, function: PythonFunction, grid_rank: int) -> None:
        self.kernel = GridKernel(self, function, grid_rank)
        self.watches = Watches()
        self.static_keyword: str | None = None
        """Set inside `ct.static_eval` and its kin, where Python's own rules hold."""
        self._helpers: dict[FunctionType, PythonFunction] = {}
        self._locals: dict[Function, set[str]] = {}

    # Syntax and names

    def check(self, node: ast.stmt | ast.expr) -> None:
        if self.static_keyword is None:
            if type(node) in _NOT_IN_THE_LANGUAGE:
                raise TileSyntaxError(f"a cuTile kernel has no {_NOT_IN_THE_LANGUAGE[type(node)]}")
            if isinstance(node, ast.Yield):
                raise TileTypeError(YIELD_RULE)
        elif isinstance(node, ast.NamedExpr):
            raise TileSyntaxError(f"`{self.static_keyword}` cannot assign")

    def lookup(self, name: str, value: object) -> object:
        function = self.interpreter.frame.function
        if function not in self._locals:
            self._locals[function] = set(assigned_names(ast.iter_child_nodes(function.node)))
        if name in self._locals[function]:
            raise TileSyntaxError(f"`{name}` is a local name, and is read before it is assigned")
        self.watches.name(function.holder(name), name, value)
        return self._from_variable(value)

    def attribute(self, owner: object, name: str) -> object:
        if isinstance(owner, (Tile, Handle)):
            return getattr(owner, name)
        if isinstance(owner, (int, float)) and not hasattr(owner, name):  # A number is a scalar.
            if name == "astype":
                return functools.partial(shapes.astype, owner)
            return getattr(as_tile(owner), name)
        member = getattr(type(owner), name, None)
        if isinstance(member, property) and not is_library(member.fget):
            return self.call(member.fget, [owner], {})
        value = getattr(owner, name)
        self.watches.attribute(owner, name, value)
        return self._from_variable(value)

    def _from_variable(self, value: Any) -> object:
        """A scalar of NumPy keeps its dtype here, unlike an argument or the result of a call."""
        if self.static_keyword:
            return value
        if type(value) is tuple:
            return tuple(map(self._from_variable, value))
        if _is_numpy_scalar(value) and (dtype := core.find(value.dtype)):
            return Tile(convert(value.item(), dtype))
        return constant(value)

    def _from_python(self, value: object) -> object:
        return value if self.static_keyword else constant(value)

    def matmul(self, a: object, b: object) -> Tile:
        return products.matmul(a, b)

    def unary(self, op: Callable[[Any], object], operand: object) -> object:
        if op is operator.invert and isinstance(operand, bool) and not self.static_keyword:
            # Python's `~True` is -2, which is true.
            raise TileTypeError("`~` does not take a constant bool; use `not` or `ct.bitwise_not`")
        return op(operand)

    def compare(self, op: Callable[[Any, Any], object], left: object, right: object) -> object:
        syntax = _TUPLE_TESTS.get(op)
        if syntax is None or not isinstance(right, tuple):
            return op(left, right)
        if syntax in (ast.Eq, ast.NotEq):
            found = self._equal(left, right)
        else:
            found = False
            for member in right:
                if (is_equal := self._equal(left, member)) is True:  # The rest are not compared.
                    return syntax is ast.In
                found |= is_equal
        return found if syntax in (ast.Eq, ast.In) else found ^ True

    def _equal(self, a: object, b: object) -> Any:
        """Python's `==`, on tuples whose members may be run-time scalars."""
        if isinstance(a, tuple) and isinstance(b, tuple):
            same_length = len(a) == len(b)
            return same_length and functools.reduce(operator.and_, map(self._equal, a, b), True)
        if isinstance(a, tuple) or isinstance(b, tuple):
            return False
        condition = self.condition(a == b)
        return condition if isinstance(condition, bool) else Tile(condition)

    def store(self, target: Any, key: object, value: object) -> None:
        if isinstance(target, Array):
            raise TileTypeError("an array cannot be assigned to; use `ct.store` or `ct.scatter`")
        if not (method := _own_method(target, "__setitem__")):
            raise TileTypeError(f"{describe(target)} is immutable in a kernel")
        self.call(method, [target, key, value], {})

    # Calls

    def call(self, callee: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> object:
        if self.static_keyword:
            if getattr(callee, "__module__", None) in _RUN_TIME_MODULES:
                raise TileStaticEvalError(
                    f"`ct.{callee.__name__}` cannot be called inside `{self.static_keyword}`"
                )
        elif isinstance(callee, MethodType):
            return self.call(callee.__func__, [callee.__self__, *args], kwargs)
        elif isinstance(callee, functools.partial):
            return self.call(callee.func, [*callee.args, *args], {**callee.keywords, **kwargs})
        elif generator := generator_of(callee):
            return GeneratorContext(self._helper(generator), args, kwargs)
        elif isinstance(callee, FunctionType) and not is_library(callee):
            return self.interpreter.inline(self._helper(callee), args, kwargs)
        elif method := _own_method(callee, "__call__"):
            return self.call(method, [callee, *args], kwargs)
        elif isinstance(callee, enum.EnumMeta) and len(args) == 1:
            return _member(callee, args[0])
        elif callee is dataclasses.replace and args:
            for name in kwargs.keys() - getattr(args[0], "__dataclass_fields__", ()):
                raise TileTypeError(f"{describe(args[0])} has no field `{name}`")
        else:
            callee = _BUILTINS.get(id(callee), callee)
        self.watches.native(callee)
        return self._from_python(callee(*args, **kwargs))

    def _helper(self, function: FunctionType) -> PythonFunction:
        if function not in self._helpers:
            self._helpers[function] = PythonFunction(function)
        return self._helpers[function]

    def convert_scalar(self, value: object, dtype: dtypes.DType) -> Tile:
        """`dtype(value)`."""
        if isinstance(value, str):  # Such as "-inf".
            value = float(value) if dtypes.element(dtype).is_float else int(value)
        return Tile(shapes.scalar(value, dtype, f"the argument of `ct.{dtype}`"))

    # Conditions and control flow

    def condition(self, value: object) -> bool | Value:
        if not isinstance(value, Tile) or known(value.value) is not None:
            return bool(value)
        if self.static_keyword:
            raise TileStaticEvalError(f"`{self.static_keyword}` cannot branch on a run-time value")
        if any(size != 1 for size in value.shape):
            raise TileTypeError(
                f"a condition must be a scalar, not a tile of shape {value.shape}; "
                "use `ct.where`, `&` and `|` on tiles"
            )
        return arith.cast(value.item().value, core.bool_)

    def wrap_condition(self, condition: Value) -> RuntimeValue:
        return Tile(condition)

    def logical_not(self, value: RuntimeValue) -> object:
        return Tile(arith.bit_not(arith.cast(as_tile(value).value, core.bool_)))

    def meet(self, value: object, other: object) -> RuntimeValue | None:
        if isinstance(value, Handle):
            return value.mergeable()
        if value is not other and any(
            isinstance(value, kind) and isinstance(other, kind) for kind in (Closure, ArrayList)
        ):
            raise TileUnsupportedFeatureError(
                "choosing between functions, or between lists, at run time is not supported"
            )
        return as_tile(value) if isinstance(value, (Tile, int, float)) else None

    def loop(self, iterable: object) -> Loop:
        if isinstance(iterable, _Range):
            return iterable.loop()
        if isinstance(iterable, StaticItems):
            return Unrolled(map(constant, iterable))
        raise TileTypeError(
            f"`for` takes `range(...)` or `ct.static_iter(...)`, not {describe(iterable)}"
        )

    def iterate(self, iterable: Any) -> Iterable[object]:
        if isinstance(iterable, _Range):
            raise TileTypeError("this needs constant items; use `ct.static_iter(range(...))`")
        return map(self._from_python, iterable)

    def enter(self, context: object) -> AbstractContextManager[object]:
        if not isinstance(context, GeneratorContext):
            raise TileTypeError(
                f"`with` takes a call of a `contextlib.contextmanager`, not {describe(context)}"
            )
        return context.enter(self.interpreter)

    def exit(self, kind: Exit, frame: Frame) -> None:
        if kind == "return":
            if any(open_loop.loop is not None for open_loop in frame.loops):
                raise TileSyntaxError("`return` cannot leave a `for` loop; use `break` and a flag")
        elif isinstance(frame.loops[-1].loop, Unrolled):
            raise TileSyntaxError(f"a loop over `ct.static_iter` cannot `{kind}`")


def _member(kind: Any, value: object) -> object:
    number = operator.index(value) if isinstance(value, Tile) else value
    try:
        return kind(number)
    except ValueError as error:
        raise TileValueError(str(error)) from None


def _own_method(value: object, name: str) -> FunctionType | None:
    """A method that the user has given a dataclass."""
    kind = type(value)
    method = getattr(kind, name, None) if hasattr(kind, "__dataclass_fields__") else None
    return method if isinstance(method, FunctionType) and not is_library(method) else None


def constant(value: Any) -> object:
    """A Python object as a kernel sees it: NumPy's scalars are numbers, and dtypes are cuTile's."""
    if type(value) is tuple:
        return tuple(map(constant, value))
    return value.item() if _is_numpy_scalar(value) else dtypes.adopt(value)


def _is_numpy_scalar(value: object) -> bool:
    return arrays.framework_of(value) == "numpy" and getattr(value, "shape", None) == ()
