"""Triton's exception types. Most are tilec's own under Triton's names, so either catches them."""

from __future__ import annotations

from tilec.errors import KernelError, TileError, TuningError, UnsupportedError

TritonError = TileError
CompilationError = KernelError
AutotunerError = TuningError
UnsupportedLanguageConstruct = UnsupportedError


class CompileTimeAssertionFailure(KernelError):
    """The condition of a `tl.static_assert` is false."""


class OutOfResources(KernelError):
    """For the code that catches it. tilec reports a limit of the hardware as a `CompileError`."""


class InterpreterError(TileError):
    """For the code that catches it. tilec compiles every kernel."""


class HostCallError(TileError, RuntimeError, ValueError):
    """Plain Python called device code.

    Triton raises `RuntimeError` for a jit function, and `ValueError` for a built-in.
    """
