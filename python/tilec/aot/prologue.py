"""Writes what an exported function evaluates before its kernel's own launch plan."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tilec.kernel import Argument


class Prologue:
    """Lines of a plan, as docs/tools.md has them. A value is its name there, such as "%0"."""

    def __init__(self, arguments: Sequence[Argument]) -> None:
        self.arguments = arguments
        self._values: list[str] = []
        self._requirements: list[str] = []

    def find(self, name: str) -> int | None:
        """The position of an argument, or None if it was compiled in."""
        return next((i for i, argument in enumerate(self.arguments) if argument.name == name), None)

    def value(self, operation: str, *operands: object) -> str:
        name = f"%{len(self._values)}"
        self._values.append(f"{name} = {operation} {' '.join(map(str, operands))}")
        return name

    def constant(self, number: int) -> str:
        return self.value("const", int(number))

    def scalar(self, position: int) -> str:
        dtype = self.arguments[position].dtype
        value = self.value("scalar", f"${position}")
        return self.value("zext", value, dtype.bits) if dtype.kind == "uint" else value

    def signed_scalar(self, position: int) -> str:
        """A scalar for a plan's arithmetic, which would take a large uint64 as negative."""
        value, argument = self.scalar(position), self.arguments[position]
        if argument.dtype.kind == "uint" and argument.dtype.bits == 64:
            holds = self.value("le", self.constant(0), value)
            self._require(holds, f"{argument.name} must be below 2**63, since the grid uses it")
        return value

    def size(self, position: int, axis: int, *, is_stride: bool = False) -> str:
        return self.value("stride" if is_stride else "size", f"${position}", axis)

    def require_equal(self, value: str, number: int, what: str, reason: str) -> None:
        signed = number - (1 << 64) if number >= 1 << 63 else number
        holds = self.value("eq", value, self.constant(signed))
        self._require(holds, f"{what} is {{}}, but {reason} {number}", value)

    def _require(self, holds: str, message: str, shown: str = "") -> None:
        escaped = "".join(f"\\{byte:02X}" for byte in os.fsencode(message))
        self._requirements.append(f'require {holds} "{escaped}"({shown})')

    def finish(self, computed: Sequence[str]) -> str:
        """The text, whose last values are copies of `computed`."""
        for value in computed:
            self.value("or", value, value)
        return "\n".join([*self._values, *self._requirements])
