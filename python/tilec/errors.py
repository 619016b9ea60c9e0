"""The errors that tilec raises. Each points at the user's line where there is one."""

from __future__ import annotations

import linecache
from collections.abc import Iterable
from typing import NamedTuple

__all__ = [
    "ArgumentError",
    "ArtifactError",
    "CompileError",
    "Diagnostic",
    "KernelAssertionError",
    "KernelError",
    "KernelSyntaxError",
    "KernelTypeError",
    "LaunchError",
    "Location",
    "TileError",
    "TuningError",
    "UnsupportedError",
]


class Location(NamedTuple):
    """A place in a source file. Columns count UTF-8 bytes from 1, as MLIR's do; 0 is unknown."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0
    """One past the last byte to underline."""
    caller: Location | None = None
    """The call that inlined the helper in which this place lies."""

    def __str__(self) -> str:
        return self.describe(_source_line(self))

    def describe(self, text: str) -> str:
        """`file:line:column`, with the column in characters of the line's `text`, as editors do."""
        if not self.column:
            return f"{self.file}:{self.line}"
        column = len(_before(text, self.column)) + 1 if text else self.column
        return f"{self.file}:{self.line}:{column}"


class Diagnostic(NamedTuple):
    """One message of the compiler or of a front end."""

    severity: str
    """`error`, `warning`, `note` or `remark`."""
    message: str
    location: Location | None = None

    def __str__(self) -> str:
        if self.location is None:
            return f"{self.severity}: {self.message}"
        lines = _quote(self.location, f"{self.severity}: {self.message}")
        caller = self.location.caller
        while caller is not None:
            is_recursion = caller.caller is not None and caller.caller[:3] == caller[:3]
            if not is_recursion:
                lines += _quote(caller, "note: called from here")
            caller = caller.caller
        return "\n".join(lines)


class TileError(Exception):
    """The base of every error in a kernel, its compilation or its launch."""

    def __init__(
        self, message: str, location: Location | None = None, notes: Iterable[Diagnostic] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        # Code under the interpreter raises with no location, and the interpreter fills it in.
        self.location = location
        self.notes = list(notes)

    def __str__(self) -> str:
        head = Diagnostic("error", self.message, self.location) if self.location else self.message
        return "\n".join(str(part) for part in (head, *self.notes))

    @classmethod
    def from_diagnostics(cls, diagnostics: Iterable[Diagnostic]) -> TileError:
        """The first error among the compiler's diagnostics, with all the others as its notes."""
        notes = list(diagnostics)
        if not notes:
            return cls("the compiler failed and gave no reason")
        first = next((note for note in notes if note.severity == "error"), notes[0])
        notes.remove(first)
        return cls(first.message, first.location, notes)


class KernelError(TileError):
    """The base of the errors that keep a kernel from compiling."""


class KernelSyntaxError(KernelError):
    """The kernel breaks a rule of its language's structure, or names something undefined."""


class KernelTypeError(KernelError, TypeError):
    """An operation in the kernel got a value that it does not take."""


class UnsupportedError(KernelError, NotImplementedError):
    """The kernel uses Python, or a part of its language, that tilec does not have."""


class CompileError(KernelError, RuntimeError):
    """The compiler rejected the kernel's IR, its parameters or its target."""


class LaunchError(TileError, RuntimeError):
    """The device, the driver or the simulator reported a fault."""


class KernelAssertionError(LaunchError, AssertionError):
    """An assertion failed on the CPU or in the simulator. Outputs may be partly written."""


class ArgumentError(LaunchError, ValueError, TypeError):
    """The arguments of a call do not fit the kernel, so nothing was launched.

    The three languages raise each of the built-in bases for this, and their users catch them.
    """


class TuningError(TileError, RuntimeError, ValueError):
    """No config of an autotuned kernel works. TileLang and cuTile raise the built-in bases."""


class ArtifactError(TileError, RuntimeError):
    """An ahead-of-time build cannot be read, is damaged, or needs a newer tilec."""


RawDiagnostic = tuple[str, str, list[tuple[str, int, int]]]
"""A severity, a message, and a call chain of (file, line, column) from the place itself on."""

_BY_KIND: dict[int, type[TileError]] = {
    3: ArgumentError,  # TILE_ERROR_ARGUMENT_TYPE
    4: ArgumentError,  # TILE_ERROR_ARGUMENT_VALUE
    5: LaunchError,  # TILE_ERROR_DEVICE
    6: LaunchError,  # TILE_ERROR_EXECUTION
    8: KernelAssertionError,  # TILE_ERROR_ASSERTION
    9: ArtifactError,  # TILE_ERROR_ARTIFACT
}


def from_c_api(kind: int, diagnostics: list[RawDiagnostic]) -> TileError:
    """The exception for a `TileError` of the C API."""
    error = _BY_KIND.get(kind, CompileError).from_diagnostics(
        Diagnostic(severity, message, _locate(chain)) for severity, message, chain in diagnostics
    )
    if isinstance(error, ArgumentError) and error.location is None:
        error.location = at_caller(error.message).location
    return error


def _locate(chain: list[tuple[str, int, int]]) -> Location | None:
    location = None
    for file, line, column in reversed(chain):
        location = Location(file, line, column, caller=location)
    return location


def at_caller(message: str) -> ArgumentError:
    """The error for a call that does not fit, at the user's line."""
    from tilec.capture.source import caller_location  # That module imports this one.

    return ArgumentError(message, caller_location())


def _source_line(location: Location) -> str:
    return linecache.getline(location.file, location.line).rstrip("\r\n")


def _before(text: str, column: int) -> str:
    return text.encode(errors="replace")[: column - 1].decode(errors="ignore")


def _width(text: str) -> int:
    """The number of terminal cells that `text` fills."""
    import unicodedata  # Only errors need it, and importing tilec must be quick.

    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text.expandtabs(4)
    )


def _quote(location: Location, message: str) -> list[str]:
    """The message under its place, then the source line, then carets."""
    text = _source_line(location)
    lines = [f"{location.describe(text)}: {message}"]
    if not text.strip():
        return lines
    indent = len(text) - len(text.lstrip())
    lines.append("    " + text[indent:].rstrip().expandtabs(4))
    if location.column:
        start = _width(_before(text, location.column)[indent:])
        end = _width(_before(text.rstrip(), max(location.end_column, 1))[indent:])
        lines.append("    " + " " * start + "^" * max(end - start, 1))
    return lines
