"""Prints IR in MLIR's generic form. No other Python code spells MLIR syntax."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tilec import dtypes
from tilec.capture import floats, ir
from tilec.errors import Location


def print_module(module: ir.Block) -> str:
    """The text of a module that holds the block's ops."""
    printer = _Printer()
    for op in module.ops:
        printer.op(op, "")
    return "\n".join([*printer.location_lines, *printer.lines, ""])


def _string(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
        + '"'
    )


def _extent(size: int | None) -> str:
    return "?" if size is None else str(size)


def _type(type: ir.Type) -> str:
    if not isinstance(type, (ir.TensorType, ir.MemRefType)):
        return type.dtype.mlir
    body = "x".join([*map(_extent, type.shape), type.dtype.mlir])
    if isinstance(type, ir.TensorType):
        return f"tensor<{body}>"
    if type.strides is None:
        return f"memref<{body}>"
    return f"memref<{body}, strided<[{', '.join(map(_extent, type.strides))}]>>"


def _types(values: Iterable[ir.Value]) -> str:
    return ", ".join([_type(value.type) for value in values])


def _number(number: ir.Number) -> str:
    dtype = number.type.dtype
    if dtype is dtypes.bool_:
        text = "true" if number.value else "false"
    elif dtype.is_float:
        text = f"0x{floats.encode(number.value, dtype):X}"
    else:
        text = str(number.value)
    if isinstance(number.type, ir.TensorType):
        return f"dense<{text}> : {_type(number.type)}"
    return text if dtype is dtypes.bool_ else f"{text} : {dtype.mlir}"


def _attribute(attribute: ir.Attribute) -> str:
    match attribute:
        case ir.Number():
            text = _number(attribute)
        case bool():
            text = "true" if attribute else "false"
        case int():
            text = f"{attribute} : i64"
        case str():
            text = _string(attribute)
        case ir.Unit():
            text = "unit"
        case ir.Type():
            text = _type(attribute)
        case ir.SymbolRef(name):
            text = "@" + _string(name)
        case ir.FunctionType(inputs):
            text = f"({', '.join(map(_type, inputs))}) -> ()"
        case ir.DenseArray(dtype, values):
            text = f"array<{dtype.mlir}{': ' if values else ''}{', '.join(map(str, values))}>"
        case ir.EnumAttr(name, case):
            text = f"#{name}<{case}>"
        case Mapping():
            entries = [f"{key} = {_attribute(value)}" for key, value in attribute.items()]
            text = "{" + ", ".join(entries) + "}"
        case _:
            text = f"[{', '.join(map(_attribute, attribute))}]"
    return text


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.location_lines: list[str] = []
        self._names: dict[ir.Value, str] = {}
        self._locations: dict[Location, str] = {}
        self._files: dict[str, str] = {}

    def _define(self, value: ir.Value) -> str:
        name = self._names[value] = f"%{len(self._names)}"
        return name

    def _use(self, value: ir.Value) -> str:
        while value.alias is not None:
            value = value.alias
        return self._names[value]

    def _location(self, location: Location | None) -> str:
        if location is None:
            return "unknown"
        if location not in self._locations:
            if location.file not in self._files:
                self._files[location.file] = _string(location.file)
            text = f"{self._files[location.file]}:{location.line}:{location.column}"
            if location.caller is not None:
                text = f"callsite({text} at {self._location(location.caller)})"
            alias = self._locations[location] = f"#loc{len(self._locations)}"
            self.location_lines.append(f"{alias} = loc({text})")
        return self._locations[location]

    def op(self, op: ir.Op, indent: str) -> None:
        results = ", ".join(map(self._define, op.results)) + " = " if op.results else ""
        line = f'{indent}{results}"{op.name}"({", ".join(map(self._use, op.operands))})'
        if op.properties:
            line += f" <{_attribute(op.properties)}>"
        for position, block in enumerate(op.regions):
            self.lines.append(line + (", {" if position else " ({"))
            if block is not None:
                self._block(block, op, indent)
            line = indent + "}"
        self.lines.append(
            f"{line}{')' if op.regions else ''} : ({_types(op.operands)}) -> "
            f"({_types(op.results)}) loc({self._location(op.location)})"
        )

    def _block(self, block: ir.Block, parent: ir.Op, indent: str) -> None:
        if block.arguments:
            arguments = [
                f"{self._define(argument)}: {_type(argument.type)} "
                f"loc({self._location(block.argument_locations.get(argument, parent.location))})"
                for argument in block.arguments
            ]
            self.lines.append(f"{indent}^entry({', '.join(arguments)}):")
        for op in block.ops:
            self.op(op, indent + "  ")
