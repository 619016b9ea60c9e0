"""A function's run-time parameters: where each symbolic size comes from, and what is checked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tilec.capture import arith, builder, memory
from tilec.capture.grid import require
from tilec.capture.ir import INDEX, MemRefType, Type, Value
from tilec.errors import Location
from tilec.tilelang.packed import PackedTensor
from tilec.tilelang.scalars import UNBOUNDED, KernelScope, Scalar, Symbol, Symbolic, to_index
from tilec.tilelang.storage import Size, Tensor


class ScalarParameter:
    def __init__(self, name: str, symbol: Symbol, location: Location | None) -> None:
        self.name = name
        self.symbol = symbol
        self.location = location


Parameter = Tensor | ScalarParameter


class Source(NamedTuple):
    """A number that a call brings: a scalar argument, or a size or a stride of an array."""

    parameter: Parameter
    axis: int = 0
    is_stride: bool = False

    @property
    def scale(self) -> int:
        """How many of the tensor's elements each of the array's holds along this axis."""
        tensor = self.parameter
        return 2 if isinstance(tensor, PackedTensor) and self.axis == len(tensor.shape) - 1 else 1

    def __str__(self) -> str:
        if isinstance(self.parameter, ScalarParameter):
            return f"argument {self.parameter.name}"
        text = f"{self.parameter.name}.{'strides' if self.is_stride else 'shape'}[{self.axis}]"
        return text if self.scale == 1 else f"{self.scale} * {text}"


class Binding(NamedTuple):
    """How a symbol gets its value. `solve` works on Python's integers and on scalars alike."""

    symbol: Symbol
    source: Source
    solve: Callable[[Any], Any] | None


def _declared(parameters: Sequence[Parameter]) -> Iterator[tuple[Source, Symbolic]]:
    """Each source that was declared as something symbolic: scalars, sizes, then strides."""
    tensors = [parameter for parameter in parameters if isinstance(parameter, Tensor)]
    for parameter in parameters:
        if isinstance(parameter, ScalarParameter):
            yield Source(parameter), parameter.symbol
    for is_stride in (False, True):
        for tensor in tensors:
            sizes: Sequence[Size] = (tensor.spec.strides or ()) if is_stride else tensor.shape
            for axis, size in enumerate(sizes):
                if isinstance(size, Symbolic):
                    yield Source(tensor, axis, is_stride), size


def _inverse(size: Symbolic) -> Callable[[Any], Any] | None:
    """Solves for the one symbol in a sum or product with constants, such as `2 * n + 1`."""
    if isinstance(size, Symbol):
        return lambda value: value
    name, operands = size.operation.name, size.operands
    if name in ("add", "mul") and isinstance(operands[0], int):
        operands = operands[::-1]
    if name not in ("add", "sub", "mul") or not isinstance(operands[1], int):
        return None
    inner, constant = _inverse(operands[0]), operands[1]
    if inner is None or (name == "mul" and constant == 0):
        return None
    if name == "mul":
        return lambda value: inner(value // constant)
    return lambda value: inner(value - constant if name == "add" else value + constant)


def bind_symbols(parameters: Sequence[Parameter]) -> dict[object, Binding]:
    """By key: the first source that is the symbol alone, or else one that can be solved for it."""
    declared = list(_declared(parameters))
    bindings: dict[object, Binding] = {}
    for source, size in declared:
        if isinstance(size, Symbol):
            bindings.setdefault(size.key, Binding(size, source, None))
    for source, size in declared:
        if solve := _inverse(size):
            (symbol,) = size.symbols
            bindings.setdefault(symbol.key, Binding(symbol, source, solve))
    return bindings


def as_text(text: object) -> str:
    """The user's words, made safe for a message of `require`."""
    return str(text).replace("{}", "{ }")


class Prologue:
    """Gives the current block an argument for each parameter, binds the symbols and checks them."""

    def __init__(self, parameters: Sequence[Parameter], scope: KernelScope) -> None:
        self._builder = builder.current()
        self._arguments: dict[Parameter, Value] = {}
        self._strides: dict[Value, Sequence[Value]] = {}
        for parameter in parameters:
            if isinstance(parameter, Tensor):
                type: Type = parameter.type
            else:
                type = Type(parameter.symbol.element)
            argument = self._builder.block.add_argument(type, parameter.location)
            self._arguments[parameter] = argument
            scope.memrefs[parameter] = argument

        location, bindings = self._builder.location, bind_symbols(parameters)
        for key, (symbol, source, solve) in bindings.items():
            self._builder.location = source.parameter.location
            is_size = isinstance(source.parameter, Tensor)
            value = arith.cast(self._read(source), symbol.type.dtype)
            scalar = Scalar(value, symbol.element, (0, UNBOUNDED[1]) if is_size else UNBOUNDED)
            scope.symbols[key] = solve(scalar) if solve else scalar
        for source, size in _declared(parameters):
            binding = bindings.get(size.key)
            if binding is None or binding.source != source:
                self._builder.location = source.parameter.location
                self._check(source, size, bindings)
        self._builder.location = location

    def _read(self, source: Source) -> Value:
        argument = self._arguments[source.parameter]
        if not isinstance(argument.type, MemRefType):
            return argument
        if not source.is_stride:
            size = memory.size(argument, source.axis)
            return size if source.scale == 1 else arith.mul(size, arith.like(source.scale, size))
        if argument not in self._strides:
            self._strides[argument] = memory.strides(argument)
        return self._strides[argument][source.axis]

    def _check(self, source: Source, size: Symbolic, bindings: dict[object, Binding]) -> None:
        actual, expected = arith.cast(self._read(source), INDEX.dtype), to_index(size, "a size")
        holds = arith.compare("eq", actual, expected)
        if source.is_stride:  # The stride of an axis with one element never matters.
            extent = self._read(source._replace(is_stride=False))
            holds = arith.bit_or(holds, arith.compare("le", extent, arith.like(1, extent)))
        if isinstance(size, Symbol):
            first = bindings[size.key].source
            message = f"{first} is {{}} and {source} is {{}}, but both must be `{as_text(size)}`"
            require(holds, message, (expected, actual))
            return
        symbols = size.symbols
        origins = ", ".join(f"{as_text(s)} = {{}} from {bindings[s.key].source}" for s in symbols)
        require(
            holds,
            f"{source} is {{}} but must be `{as_text(size)}`, which is {{}} ({origins})",
            (actual, expected, *(to_index(symbol, "a size") for symbol in symbols)),
        )
