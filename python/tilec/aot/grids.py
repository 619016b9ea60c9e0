"""A grid as a formula of a kernel's arguments.

It is text, and not a callable, because a callable may read a size from its closure, which would be
compiled in unnoticed.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

from tilec import arrays
from tilec.aot.prologue import Prologue
from tilec.errors import at_caller

_T = TypeVar("_T")

# Operations go by their names in a launch plan.
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "floordiv"}
_FUNCTIONS = {"cdiv": "ceildiv", "min": "min", "max": "max"}
_MEANINGS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
}


class GridFormula:
    """Such as "cdiv(m, BLOCK), x.shape[0]"."""

    def __init__(self, text: str) -> None:
        self._text = text
        try:
            body = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            self._refuse("it is not an expression")
        self._axes = body.elts if isinstance(body, ast.Tuple) else [body]
        self._example: Mapping[str, Any] = {}

    def __call__(self, arguments: Mapping[str, Any]) -> tuple[int, ...]:
        """The grid of an example, whose constants it keeps for `emit`."""
        self._example = dict(arguments)
        try:
            return tuple(
                self._fold(axis, int, self._read_example, lambda name, a, b: _MEANINGS[name](a, b))
                for axis in self._axes
            )
        except ZeroDivisionError:
            self._refuse("it divides by zero")

    def emit(self, prologue: Prologue) -> list[str]:
        """The value of each axis."""

        def read(name: str, axis: int | None) -> str:
            position = prologue.find(name)
            if position is None:
                return prologue.constant(self._read_example(name, axis))
            if axis is None:
                return prologue.signed_scalar(position)
            rank = len(prologue.arguments[position].shape or ())
            if rank == 0:
                self._refuse(f"the kernel gets only the address of `{name}`, and not its shape")
            return prologue.size(position, axis % rank)

        return [self._fold(axis, prologue.constant, read, prologue.value) for axis in self._axes]

    def _fold(
        self,
        root: ast.expr,
        constant: Callable[[int], _T],
        read: Callable[[str, int | None], _T],
        apply: Callable[[str, _T, _T], _T],
    ) -> _T:
        def fold(node: ast.expr) -> _T:
            match node:
                case ast.Constant(int(number)):
                    return constant(number)
                case ast.Name(name):
                    return read(name, None)
                case ast.Call(ast.Name("len"), [ast.Name(name)], []):
                    return read(name, 0)
                case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant(int(axis))):
                    return read(name, axis)
                case ast.Subscript(
                    ast.Attribute(ast.Name(name), "shape"),
                    ast.UnaryOp(ast.USub(), ast.Constant(int(axis))),
                ):
                    return read(name, -axis)
                case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                    return apply(_OPERATORS[type(op)], fold(left), fold(right))
                case ast.Call(ast.Name(name), [left, right], []) if name in _FUNCTIONS:
                    return apply(_FUNCTIONS[name], fold(left), fold(right))
            self._refuse(
                f"`{ast.unparse(node)}` is not one of: an integer, an argument, `x.shape[i]`, "
                "`len(x)`, `+`, `-`, `*`, `//`, and `cdiv`, `min` or `max` of two"
            )

        return fold(root)

    def _read_example(self, name: str, axis: int | None) -> int:
        if name not in self._example:
            self._refuse(f"the kernel has no argument `{name}`")
        value = self._example[name]
        array = arrays.describe(value)
        if axis is not None:
            if array is None or not -len(array.shape) <= axis < len(array.shape):
                self._refuse(f"`{name}` has no axis {axis}")
            return array.shape[axis]
        if array is not None or not hasattr(value, "__index__"):
            self._refuse(f"`{name}` is not an integer")
        return operator.index(value)

    def _refuse(self, cause: str) -> NoReturn:
        raise at_caller(f"cannot compute the grid {self._text!r}: {cause}") from None
