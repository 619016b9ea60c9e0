"""Writes a kernel's MLIR and its NumPy twin side by side. A value has one name in both."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

Shape = tuple[int, ...]

INTEGERS = ("i32", "i8", "i16", "i64")
FLOAT8S = ("f8E4M3FN", "f8E5M2")
FLOATS = ("f32", "f16", "bf16", "f64", *FLOAT8S)

_BINARY = {
    "addi": "{} + {}",
    "subi": "{} - {}",
    "muli": "{} * {}",
    "andi": "{} & {}",
    "ori": "{} | {}",
    "xori": "{} ^ {}",
    "shli": "{} << {}",
    "shrsi": "{} >> {}",
    "shrui": "(unsigned({0}) >> unsigned({1})).astype({0}.dtype)",
    "floordivsi": "{} // {}",
    "ceildivsi": "-(-{} // {})",
    "divsi": "({0} - np.fmod({0}, {1})) // {1}",
    "remsi": "np.fmod({}, {})",
    "maxsi": "np.maximum({}, {})",
    "minsi": "np.minimum({}, {})",
    "addf": "{} + {}",
    "subf": "{} - {}",
    "mulf": "{} * {}",
    "maxnumf": "np.maximum({}, {})",
    "minnumf": "np.minimum({}, {})",
}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def count_bytes(dtype: str) -> int:
    return 1 if dtype in FLOAT8S else int(dtype.lstrip("bfi")) // 8


def spell(kind: str, shape: Iterable[int | str], element: str) -> str:
    return f"{kind}<{''.join(f'{extent}x' for extent in shape)}{element}>"


@dataclasses.dataclass(frozen=True)
class Value:
    """A tile, or a scalar if its shape is empty. It formats as its name."""

    name: str
    dtype: str
    shape: Shape = ()

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return spell("tensor", self.shape, self.dtype) if self.shape else self.dtype


def in_mlir(values: Iterable[object]) -> str:
    return ", ".join(f"%{value}" for value in values)


def in_numpy(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def types(values: Iterable[Value]) -> str:
    return ", ".join(value.type for value in values)


@dataclasses.dataclass(frozen=True)
class Line:
    mlir: str
    numpy: str
    defines: str | None = None
    """If set, the line is needed only where this name is used."""


def drop_unused(lines: Sequence[Line]) -> tuple[list[Line], set[str]]:
    """The lines that matter, and all the words in them."""
    kept, words = [], set[str]()
    for line in reversed(lines):
        if line.defines is None or line.defines in words:
            kept.append(line)
            words.update(re.findall(r"\w+", f"{line.mlir} {line.numpy}"))
    return kept[::-1], words


class Writer:
    """Its operations take scalars and tiles alike. A second operand may be any scalar or a number.

    Every float that they give is a whole number from -128 to 128, so that none is ever rounded.
    Only products have larger ones, which they keep from other statements.
    """

    def __init__(self) -> None:
        self.prologue: dict[str, Line] = {}
        self.body: list[Line] = []
        self.live = "live"
        """The twin's mask of the iterations that reach this point."""
        self._numbers = itertools.count()
        self._mlir_depth, self._numpy_depth = 2, 1

    def name(self, prefix: str = "v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def fresh(self, like: Value) -> Value:
        return dataclasses.replace(like, name=self.name())

    def line(self, mlir: str = "", numpy: str = "", defines: str | None = None) -> None:
        mlir, numpy = (
            mlir and "  " * self._mlir_depth + mlir,
            numpy and "  " * self._numpy_depth + numpy,
        )
        self.body.append(Line(mlir, numpy, defines))

    def let(self, mlir: str, numpy: str, dtype: str, shape: Shape = ()) -> Value:
        """Writes an op with no effect. `{type}` in its MLIR stands for the result's."""
        value = Value(self.name(), dtype, shape)
        self.line(
            f"%{value} = {mlir.replace('{type}', value.type)}", f"{value} = {numpy}", value.name
        )
        return value

    def let_at_launch(self, name: str, mlir: str, numpy: str, dtype: str) -> Value:
        self.prologue.setdefault(name, Line(f"  %{name} = {mlir}", f"{name} = {numpy}", name))
        return Value(name, dtype)

    @contextlib.contextmanager
    def region(self, mlir: str, numpy: str, live: str, end: str = "}") -> Iterator[None]:
        """The twin's part is a block of its own only if its head ends in a colon."""
        self.line(mlir, numpy)
        outer = self._mlir_depth, self._numpy_depth, self.live
        self._mlir_depth += 1
        self._numpy_depth += numpy.endswith(":")
        self.live = live
        yield
        self._mlir_depth, self._numpy_depth, self.live = outer
        self.line(end)

    def constant(self, number: int, dtype: str = "index") -> Value:
        number = number & 1 if dtype == "i1" else number
        name = f"c{number}".replace("-", "m") + ("" if dtype == "index" else f"_{dtype}")
        text = f"{float(number) if dtype in FLOATS else number} : {dtype}"
        return self.let_at_launch(name, f"arith.constant {text}", f"{dtype}({number})", dtype)

    def full(self, number: int, dtype: str, shape: Shape) -> Value:
        if not shape or dtype == "i1":
            return self.broadcast(self.constant(number, dtype), shape)
        mlir = f"arith.constant dense<{float(number) if dtype in FLOATS else number}> : {{type}}"
        return self.let(mlir, f"np.full({shape}, {number}, {dtype})", dtype, shape)

    def like(self, model: Value, value: Value | int) -> Value:
        if isinstance(value, int):
            return self.full(value, model.dtype, model.shape)
        return self.broadcast(self.cast(value, model.dtype), model.shape)

    def broadcast(self, x: Value, shape: Shape) -> Value:
        if x.shape == shape:
            return x
        mlir = f"tile.broadcast %{x} : {x.type} to {{type}}"
        return self.let(mlir, f"np.broadcast_to({x}, {shape})", x.dtype, shape)

    def reshape(self, x: Value, shape: Shape) -> Value:
        if x.shape == shape or not x.shape:
            return self.broadcast(x, shape)
        mlir = f"tile.reshape %{x} : {x.type} to {{type}}"
        return self.let(mlir, f"{x}.reshape({shape})", x.dtype, shape)

    def permute(self, x: Value, order: list[int]) -> Value:
        mlir = f"tile.permute %{x} {order} : {x.type} to {{type}}"
        shape = tuple(x.shape[axis] for axis in order)
        return self.let(mlir, f"{x}.transpose({order})", x.dtype, shape)

    def iota(self, extent: int, dtype: str) -> Value:
        return self.let(
            "tile.iota : {type}", f"np.arange({extent}, dtype={dtype})", dtype, (extent,)
        )

    def binary(self, op: str, x: Value, y: Value | int) -> Value:
        y = self.like(x, y)
        mlir = f"arith.{op} %{x}, %{y} : {x.type}"
        return self.let(mlir, _BINARY[op].format(x, y), x.dtype, x.shape)

    def absolute(self, x: Value) -> Value:
        return self.let(f"math.absf %{x} : {x.type}", f"abs({x})", x.dtype, x.shape)

    def compare(self, predicate: str, x: Value, y: Value | int) -> Value:
        y = self.like(x, y)
        signed = predicate if predicate in ("eq", "ne") else f"s{predicate}"
        op = f"cmpf o{predicate}" if x.dtype in FLOATS else f"cmpi {signed}"
        numpy = f"{x} {COMPARISONS[predicate]} {y}"
        return self.let(f"arith.{op}, %{x}, %{y} : {x.type}", numpy, "i1", x.shape)

    def select(self, condition: Value, x: Value, y: Value | int) -> Value:
        y = self.like(x, y)
        mlir = f"arith.select %{condition}, %{x}, %{y} : {types([condition, x])}"
        return self.let(mlir, f"np.where({condition}, {x}, {y})", x.dtype, x.shape)

    def both(self, first: Value | None, second: Value | None) -> Value | None:
        return self.binary("andi", first, second) if first and second else first or second

    def cast(self, x: Value, dtype: str) -> Value:
        if x.dtype == dtype:
            return x
        if dtype == "i1":
            return self.compare("gt", x, 0)
        op, through = _find_conversion(x.dtype, dtype)
        if through != x.dtype:
            return self.cast(self.cast(x, through), dtype)
        return self.convert(op, x, dtype)

    def convert(self, op: str, x: Value, dtype: str) -> Value:
        """Unlike `cast`, it leaves to the caller that the result is exact."""
        source = f"unsigned({x})" if op in ("extui", "uitofp") and x.dtype != "i1" else x
        mlir = f"arith.{op} %{x} : {x.type} to {{type}}"
        return self.let(mlir, f"{source}.astype({dtype})", dtype, x.shape)


def _find_conversion(source: str, target: str) -> tuple[str, str]:
    """The op that gives the target, and the dtype that it takes."""
    if source in FLOATS and target not in FLOATS:
        return ("fptosi", source) if target == "i32" else ("", "i32")
    if source == "i1":
        return ("extui", source) if target in INTEGERS else ("", "i8")
    if source not in FLOATS and target in FLOATS:
        return "sitofp", "i8"
    if "index" in (source, target):
        return "index_cast", source
    before, after = count_bytes(source), count_bytes(target)
    if source in FLOATS:
        return ("extf" if before < after else "truncf"), (source if before != after else "f32")
    return ("extsi" if before < after else "trunci"), source
