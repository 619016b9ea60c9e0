"""Evaluates expressions: Python does the work, and run-time operands emit IR as it does."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from tilec.capture import debug
from tilec.capture.builder import Builder
from tilec.capture.flow import UNBOUND, Cell, Flow, Frame
from tilec.capture.indexing import IndexableTile
from tilec.capture.language import STORED, Language, Lazy, Thunk, thunk
from tilec.capture.source import FunctionNode
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError

OPERATORS: Mapping[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}

_KEYWORDS = {
    "ClassDef": "class",
    "Delete": "del",
    "TryStar": "try",
    "YieldFrom": "yield from",
    "AsyncFunctionDef": "async def",
    "TypeAlias": "type",
}

_CONVERSIONS: Mapping[int, Callable[[object], str]] = {
    ord("r"): repr,
    ord("s"): str,
    ord("a"): ascii,
}


class Scope:
    """The local names of a function or a comprehension."""

    def __init__(self, parent: Scope | None, depth: int) -> None:
        self.parent = parent
        self.depth = depth
        self.cells: dict[str, Cell] = {}

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell("name", f"`{name}`", self.depth, UNBOUND)
        return self.cells[name]


class Evaluator:
    """The half of the interpreter that handles expressions and assignment targets."""

    frame: Frame
    scope: Scope

    def __init__(self, language: Language) -> None:
        self.language = language
        self.builder = Builder()
        self.flow = Flow(self.builder, language)

    def point_at(self, node: ast.stmt | ast.expr | ast.arg) -> None:
        """Makes the node the place of the next op or error."""
        self.builder.location = self.frame.function.locate(node, self.frame.caller)

    def visit(self, node: ast.stmt | ast.expr) -> Any:
        self.point_at(node)
        self.language.check(node)
        kind = type(node).__name__
        handler = getattr(self, "_visit_" + kind, None)
        if handler is None:
            raise UnsupportedError(
                f"`{_KEYWORDS.get(kind, kind.lower())}` is not supported in a kernel"
            )
        return handler(node)

    def define(self, node: FunctionNode) -> object:
        """The value of a nested `def` or a `lambda`."""
        raise NotImplementedError

    def _later(self, node: ast.expr) -> Thunk:
        return partial(self.visit, node)

    # Names and targets

    def _visit_Name(self, node: ast.Name) -> object:
        scope: Scope | None = self.scope
        while scope is not None:
            cell = scope.cells.get(node.id)
            if cell is not None and cell.state.value is not UNBOUND:
                return self.language.load(node.id, self.flow.read(cell))
            scope = scope.parent
        try:
            value = self.frame.function.find(node.id)
        except KeyError:
            raise KernelSyntaxError(f"name `{node.id}` is not defined") from None
        return self.language.lookup(node.id, value)

    def rebind(self, name: str, rule: Callable[[object], object]) -> None:
        """Binds a name to what a rule of the language makes of its old value."""
        cell = self.scope.cell(name)
        state = cell.state
        value = rule(None if state.value is UNBOUND or state.undefined else state.value)
        if value is not STORED:
            self.flow.write(cell, value)

    def bind(self, name: str, value: object, annotation: Thunk | None = None) -> None:
        self.rebind(name, lambda old: self.language.bind(name, old, value, annotation))

    def assign(
        self, target: ast.expr, value: object, bind: Callable[[str, object], None] | None = None
    ) -> None:
        self.point_at(target)
        if isinstance(target, ast.Name):
            (bind or self.bind)(target.id, value)
        elif isinstance(target, ast.Subscript):
            self.item(target)[1](value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for element, item in self._unpack(target.elts, value):
                self.assign(element, item, bind)
        else:
            raise UnsupportedError("assigning to an attribute is not supported in a kernel")

    def item(self, target: ast.Subscript) -> tuple[Thunk, Callable[[object], None]]:
        """Evaluates the parts of `container[key]` once, and gives a way to read and to write it."""
        holder, replace = target.value, None
        if isinstance(holder, ast.Subscript):
            read_holder, replace = self.item(holder)
            container: Any = read_holder()
        else:
            container = self.visit(holder)
        key = self._key(container, target)

        def read() -> object:
            self.point_at(target)
            return container[key]

        def write(value: object) -> None:
            self.point_at(target)
            if isinstance(container, IndexableTile):
                (replace or partial(self._replace_tile, holder))(container.updated(key, value))
            else:
                self.language.store(container, key, value)

        return read, write

    def _replace_tile(self, holder: ast.expr, tile: object) -> None:
        """A tile is a value, so assigning to a part of it binds its name to a new one."""
        if not isinstance(holder, ast.Name) or self.scope.cell(holder.id).state.value is UNBOUND:
            raise KernelSyntaxError(
                "assigning to a part of a tile makes a new tile, so it needs a name of this "
                f"function to hold it, not `{ast.unparse(holder)}`"
            )
        self.bind(holder.id, tile)

    def _unpack(self, targets: list[ast.expr], value: object) -> Iterator[tuple[ast.expr, object]]:
        items = list(self.language.iterate(value))
        for position, target in enumerate(targets):
            if isinstance(target, ast.Starred) and len(items) >= len(targets) - 1:
                rest = slice(position, position + len(items) - len(targets) + 1)
                items[rest] = [self.language.make_list(items[rest])]
                targets = [*targets[:position], target.value, *targets[position + 1 :]]
        if len(items) != len(targets):
            raise KernelTypeError(f"cannot unpack {len(items)} values into {len(targets)} targets")
        return zip(targets, items, strict=True)

    def _visit_NamedExpr(self, node: ast.NamedExpr) -> object:
        self.assign(node.target, self.visit(node.value))
        return self._visit_Name(node.target)

    # Operators

    def _visit_Constant(self, node: ast.Constant) -> object:
        return node.value

    def _visit_Attribute(self, node: ast.Attribute) -> object:
        value = self.visit(node.value)
        self.point_at(node)
        return self.language.attribute(value, node.attr)

    def _visit_Subscript(self, node: ast.Subscript) -> object:
        container = self.visit(node.value)
        key = self._key(container, node)
        self.point_at(node)
        return container[key]

    def _key(self, container: object, node: ast.Subscript) -> object:
        key = self.visit(node.slice)
        # Where a list is a tuple, `x[[0, 1]]` would be one element, and not NumPy's two rows.
        if isinstance(container, IndexableTile) and isinstance(node.slice, ast.List | ast.ListComp):
            self.point_at(node)
            raise KernelTypeError("a list cannot index a tile; use a tile of integers")
        return key

    def _visit_Slice(self, node: ast.Slice) -> object:
        return slice(*(part and self.visit(part) for part in (node.lower, node.upper, node.step)))

    def _visit_BinOp(self, node: ast.BinOp) -> object:
        # A long sum leans left, and must not take a Python frame for each term.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
            self.language.check(chain[-1])
        value = self.visit(chain[-1].left)
        for link in reversed(chain):
            right = self.visit(link.right)
            self.point_at(link)
            value = OPERATORS[type(link.op)](value, right)
        return value

    def _visit_UnaryOp(self, node: ast.UnaryOp) -> object:
        operand = self.visit(node.operand)
        self.point_at(node)
        if isinstance(node.op, ast.Not) and isinstance(operand, RuntimeValue):
            return self.language.logical_not(operand)
        return self.language.unary(OPERATORS[type(node.op)], operand)

    def _logical(
        self, node: ast.expr, op: Literal["and", "or"], left: object, right: Thunk
    ) -> object:
        self.point_at(node)
        if isinstance(left, RuntimeValue):
            return self.language.logical(op, left, right)
        return right() if self.language.condition(left) is (op == "and") else left

    def _visit_BoolOp(self, node: ast.BoolOp) -> object:
        op: Literal["and", "or"] = "and" if isinstance(node.op, ast.And) else "or"
        value = self.visit(node.values[0])
        for operand in node.values[1:]:
            value = self._logical(node, op, value, self._later(operand))
        return value

    def _visit_Compare(self, node: ast.Compare) -> object:
        def compare_from(position: int, left: object) -> object:
            right = self.visit(node.comparators[position])
            self.point_at(node)
            result = self.language.compare(OPERATORS[type(node.ops[position])], left, right)
            if position + 1 == len(node.ops):
                return result
            return self._logical(node, "and", result, lambda: compare_from(position + 1, right))

        return compare_from(0, self.visit(node.left))

    def _visit_IfExp(self, node: ast.IfExp) -> object:
        test = self.visit(node.test)
        self.point_at(node)
        return self.language.choose(test, self._later(node.body), self._later(node.orelse))

    # Calls

    def _visit_Call(self, node: ast.Call) -> object:
        callee = self.visit(node.func)
        lazy = isinstance(callee, Lazy)
        args = self._items(node.args, lazy=lazy)
        kwargs: dict[str, object] = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                given = {k: thunk(v) if lazy else v for k, v in self.visit(keyword.value).items()}
            else:
                given = {keyword.arg: (self._later if lazy else self.visit)(keyword.value)}
            for name in given.keys() & kwargs.keys():
                raise KernelTypeError(f"the call gives two values for `{name}`")
            kwargs.update(given)
        self.point_at(node)
        if lazy:
            return callee.function(*args, **kwargs)
        if not callable(callee):
            raise KernelTypeError(f"{describe(callee)} cannot be called")
        return self.language.call(callee, args, kwargs)

    def _visit_Lambda(self, node: ast.Lambda) -> object:
        return self.define(node)

    # Containers

    def _items(self, nodes: Sequence[ast.expr], *, lazy: bool = False) -> list[object]:
        items: list[object] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self.language.iterate(self.visit(node.value))
                items += map(thunk, spread) if lazy else spread
            else:
                items.append(self._later(node) if lazy else self.visit(node))
        return items

    def _visit_Tuple(self, node: ast.Tuple) -> object:
        return tuple(self._items(node.elts))

    def _visit_List(self, node: ast.List) -> object:
        return self.language.make_list(self._items(node.elts))

    def _visit_Set(self, node: ast.Set) -> object:
        return set(self._items(node.elts))

    def _visit_Dict(self, node: ast.Dict) -> object:
        entries: dict[object, object] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            entries.update(
                self.visit(value) if key is None else {self.visit(key): self.visit(value)}
            )
        return entries

    def _comprehend(self, clauses: Sequence[ast.comprehension], element: Thunk) -> list[Any]:
        results = []

        def run(level: int) -> None:
            if level == len(clauses):
                results.append(element())
                return
            for item in self.language.iterate(self.visit(clauses[level].iter)):
                self.assign(clauses[level].target, item, bind)
                if all(self.visit(test) for test in clauses[level].ifs):
                    run(level + 1)

        def bind(name: str, value: object) -> None:
            self.flow.write(self.scope.cell(name), value)

        outer, self.scope = self.scope, Scope(self.scope, len(self.flow.regions))
        run(0)
        self.scope = outer
        return results

    def _visit_ListComp(self, node: ast.ListComp) -> object:
        return self.language.make_list(self._comprehend(node.generators, self._later(node.elt)))

    def _visit_SetComp(self, node: ast.SetComp) -> object:
        return set(self._comprehend(node.generators, self._later(node.elt)))

    def _visit_GeneratorExp(self, node: ast.GeneratorExp) -> object:
        return iter(self._comprehend(node.generators, self._later(node.elt)))

    def _visit_DictComp(self, node: ast.DictComp) -> object:
        return dict(self._comprehend(node.generators, lambda: self._items([node.key, node.value])))

    def _visit_JoinedStr(self, node: ast.JoinedStr) -> object:
        return debug.join([self.visit(part) for part in node.values])

    def _visit_FormattedValue(self, node: ast.FormattedValue) -> object:
        value = self.visit(node.value)
        spec = self.visit(node.format_spec) if node.format_spec else ""
        if isinstance(value, RuntimeValue):
            return debug.Field(value, spec)
        if debug.holds_runtime_values(value) and not spec:
            return debug.show(value)
        if node.conversion in _CONVERSIONS:
            value = _CONVERSIONS[node.conversion](value)
        return format(value, spec)
