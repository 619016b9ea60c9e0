"""Printing and assertions. A line is a list of text and fields, and becomes `tile.print`.

The compiler adds the block and the element's index, and ends the line.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.builder import current
from tilec.capture.ir import DenseArray, MemRefType, TensorType, Type, Value
from tilec.capture.values import RuntimeValue, describe
from tilec.errors import KernelTypeError

_C_FORMAT = r"%([-+ #0]*)([0-9]*)(?:\.([0-9]*))?(?:hh|h|ll|l|z|j|t|L)?(.?)"
_PYTHON_FORMAT = r"([<>]?)([-+ ]?)(#?0?)([0-9]*)(?:\.([0-9]+))?([diuoxXeEfFgGaA]?)"
_INTEGER_LETTERS = "diuoxX"
_FLOAT_LETTERS = "eEfFgGaA"
_LONGEST_FIELD = 999


class Field(NamedTuple):
    """A run-time value in a line, with a format as in Python's `format`."""

    value: RuntimeValue | Value
    spec: str = ""


class _Formatted(NamedTuple):
    """A value with a C format that fits it."""

    value: Value
    format: str


class Text(str):
    """An f-string that holds run-time values. Anything but printing sees the `str` of each."""

    parts: tuple[str | Field, ...]

    def __add__(self, other: str) -> str:
        return join([self, other]) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return join([other, self]) if isinstance(other, str) else NotImplemented


def join(items: Iterable[str | Field]) -> str:
    """The items end to end, as a `Text` if a field is among them."""
    parts = [part for item in items for part in (item.parts if isinstance(item, Text) else [item])]
    plain = "".join(part if isinstance(part, str) else str(part.value) for part in parts)
    if all(isinstance(part, str) for part in parts):
        return plain
    text = Text(plain)
    text.parts = tuple(parts)
    return text


def print_values(*values: object, sep: object = " ", end: object = "\n") -> None:
    """Python's `print`, of constants, run-time values, f-strings and tuples of these."""
    sep, end = " " if sep is None else sep, "\n" if end is None else end
    if not isinstance(sep, str) or not isinstance(end, str):
        raise KernelTypeError("`sep` and `end` must be strings")
    parts = [part for value in values for part in (sep, show(value))]
    line = join([*parts[1:], end])
    _emit(
        part if isinstance(part, str) else _format_as_python(part)
        for part in (line.parts if isinstance(line, Text) else [line])
    )


def print_formatted(format: object, *values: object) -> None:
    """C's `printf`. A value's own type gives its width, so length modifiers are ignored."""
    if not isinstance(format, str) or isinstance(format, Text):
        raise KernelTypeError(f"the format must be a constant string, not {describe(format)}")
    matches = list(re.finditer(_C_FORMAT, format, re.DOTALL))
    fields = [match for match in matches if match[0] != "%%"]
    for match in fields:
        if not match[4] or match[4] not in _INTEGER_LETTERS + _FLOAT_LETTERS:
            raise KernelTypeError(
                f"{match[0]!r} is not a format that a kernel can print; use one of "
                f"%[{_INTEGER_LETTERS}] for integers, %[{_FLOAT_LETTERS}] for floats, or %%"
            )
    if len(fields) != len(values):
        raise KernelTypeError(f"the format takes {len(fields)} values, but got {len(values)}")

    parts: list[str | _Formatted] = []
    remaining, position = iter(values), 0
    for match in matches:
        parts.append(format[position : match.start()])
        position = match.end()
        if match[0] == "%%":
            parts.append("%")
        else:
            parts.append(_format(_ir_value(next(remaining)), *match.groups()))
    _emit([*parts, format[position:]])


def hexadecimal(value: RuntimeValue | Value) -> str:
    """Text for `print_values` that shows every bit of a value, of a float too."""
    bits = _ir_value(value)
    if bits.dtype.is_float:
        bits = arith.bitcast(bits, dtypes.of(f"uint{bits.dtype.bits}"))
    return join(["0x", Field(bits, f"0{(bits.dtype.bits + 3) // 4}x")])


def assert_true(condition: RuntimeValue | Value | bool, message: object = None) -> None:
    """Stops the launch where a scalar, or an element of a tile, is false or zero."""
    if isinstance(message, Text):
        raise KernelTypeError(
            "an assertion's message cannot hold run-time values; print them before it"
        )
    if message is not None and not isinstance(message, str):
        raise KernelTypeError(f"an assertion's message must be a string, not {describe(message)}")
    current().create(
        "tile.assert",
        [arith.cast(_ir_value(condition), dtypes.bool_)],
        properties={"message": message or "", "operandSegmentSizes": _segments(1)},
    )


def holds_runtime_values(value: object) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(holds_runtime_values, value))
    return isinstance(value, (RuntimeValue, Value, Text))


def show(value: object, *, nested: bool = False) -> str:
    """Python's `str`, keeping the run-time values that it meets."""
    if isinstance(value, (RuntimeValue, Value)):
        return join([Field(value)])
    if isinstance(value, Text):
        return value
    if not isinstance(value, (tuple, list)) or not holds_runtime_values(value):
        return repr(value) if nested else str(value)
    members = [part for member in value for part in (", ", show(member, nested=True))][1:]
    if isinstance(value, list):
        return join(["[", *members, "]"])
    return join(["(", *members, ",)" if len(value) == 1 else ")"])


def _ir_value(value: object) -> Value:
    if isinstance(value, (bool, float)):
        dtype = dtypes.bool_ if isinstance(value, bool) else dtypes.float64
        return current().constant(value, Type(dtype))
    if isinstance(value, int) and dtypes.int64.min <= value <= dtypes.uint64.max:
        return current().constant(value, Type(dtypes.int64 if value < 0 else dtypes.uint64))
    parts = value.printed() if isinstance(value, RuntimeValue) else [value]
    if len(parts) != 1 or not isinstance(parts[0], Value) or isinstance(parts[0].type, MemRefType):
        raise KernelTypeError(f"expected a scalar or a tile, not {describe(value)}")
    return arith.cast(parts[0], dtypes.float32) if parts[0].dtype.kind == "code" else parts[0]


def _format_as_python(field: Field) -> _Formatted:
    match = re.fullmatch(_PYTHON_FORMAT, field.spec)
    if match is None:
        raise KernelTypeError(
            f"a run-time value cannot be printed with the format {field.spec!r}; it takes "
            f"[<>][+- ][#][0][width][.precision][{_INTEGER_LETTERS}{_FLOAT_LETTERS}]"
        )
    align, sign, flags, width, precision, letter = match.groups()
    value = _ir_value(field.value)
    if letter and letter in _FLOAT_LETTERS:
        value = value if value.dtype.is_float else arith.cast(value, dtypes.float64)
    flags += sign.strip("-") + ("-" if align == "<" else "")
    return _format(value, flags, width, precision, letter or ("f" if value.dtype.is_float else "d"))


def _format(value: Value, flags: str, width: str, precision: str | None, letter: str) -> _Formatted:
    dtype = value.dtype
    if (letter in _FLOAT_LETTERS) != dtype.is_float:
        fitting = "f" if dtype.is_float else "d"
        raise KernelTypeError(f"{dtype} cannot be printed with `{letter}`; use `{fitting}`")
    digits = (precision or "").lstrip("0") or "0"
    if max(len(width), len(digits)) > len(str(_LONGEST_FIELD)):
        raise KernelTypeError(f"a format's width and precision can be at most {_LONGEST_FIELD}")
    if letter in "di" and dtype is dtypes.uint64:
        letter = "u"
    elif letter in "di" and dtype.kind == "uint":
        value = arith.cast(value, dtypes.int64)  # In the IR, `%d` reads the top bit as a sign.
    suffix = letter if precision is None else f".{digits}{letter}"
    return _Formatted(value, f"%{''.join(dict.fromkeys(flags))}{width}{suffix}")


def _lines(parts: Iterable[str | _Formatted]) -> Iterator[tuple[list[str], list[_Formatted]]]:
    """Tiles of one shape print side by side. A tile of another shape starts a new line."""
    pieces, fields, shape = [""], list[_Formatted](), None
    for part in parts:
        if isinstance(part, str):
            pieces[-1] += part
            continue
        if isinstance(part.value.type, TensorType):
            if shape not in (None, part.value.type.shape):
                yield [*pieces[:-1], ""], fields
                pieces, fields = [pieces[-1].lstrip()], []
            shape = part.value.type.shape
        fields.append(part)
        pieces.append("")
    yield [*pieces[:-1], pieces[-1].removesuffix("\n")], fields


def _emit(parts: Iterable[str | _Formatted]) -> None:
    for pieces, fields in _lines(parts):
        current().create(
            "tile.print",
            [field.value for field in fields],
            properties={
                "pieces": pieces,
                "formats": [field.format for field in fields],
                "operandSegmentSizes": _segments(len(fields)),
            },
        )


def _segments(values: int) -> DenseArray:
    """The compiler fills the other two groups of operands, `block` and `element`."""
    return DenseArray(dtypes.int32, [values, 0, 0])
