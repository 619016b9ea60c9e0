"""Looking inside a kernel, in the same way for every language."""

from __future__ import annotations

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from tilec._native import Format, Program


class _Resolver(Protocol):
    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Program, Sequence[object]]: ...


class Picture(str):
    """An SVG document, which a notebook shows as such."""

    __slots__ = ()

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return str(self)


class Explanation(str):
    """The text that `explain` gives. A notebook shows the picture below it."""

    picture: Picture | None = None
    """Which thread holds which element of each fragment; None if the kernel has no fragments."""

    def _repr_html_(self) -> str:
        picture = f'<div style="overflow-x: auto">{self.picture}</div>' if self.picture else ""
        return f"<pre>{html.escape(self)}</pre>{picture}"


class Inspectable:
    """Each method takes the arguments of a call, and is about the variant that the call would run.

    Nothing is launched. `arch`, such as "sm_80", names a GPU that need not be present. With no
    `arch`, the target is the kernel's own, or else where the arguments would run.
    """

    __slots__ = ()

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Program, Sequence[object]]:
        """The compiled kernel that such a call reaches, and the arguments that it is given.

        No arguments stand for the variant that serves any call.
        """
        raise NotImplementedError

    def explain(
        self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any
    ) -> Explanation:
        """The facts, schedule, access widths, buffers, registers and fast paths not taken."""
        explanation = Explanation(_text(_emit(self, Format.EXPLANATION, arch, args, kwargs)))
        # The picture costs another compile.
        if "\nFragments\n" in explanation:
            explanation.picture = Picture(_text(_emit(self, Format.LAYOUTS, arch, args, kwargs)))
        return explanation

    def stages(self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any) -> list[str]:
        """The names that `ir` takes, in order: "source", then the passes as tile-opt names them."""
        return _text(_emit(self, Format.STAGES, arch, args, kwargs)).split()

    def ir(
        self: _Resolver, stage: str, /, *args: Any, arch: str | None = None, **kwargs: Any
    ) -> str:
        """The MLIR after a stage."""
        if not isinstance(stage, str):
            raise TypeError(f"`ir` takes a stage's name first, not {type(stage).__name__}")
        return _text(_emit(self, Format.IR, arch, args, kwargs, stage))

    def llvm_ir(self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any) -> str:
        """The optimized LLVM IR."""
        return _text(_emit(self, Format.LLVM_IR, arch, args, kwargs))

    def ptx(self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any) -> str:
        """The PTX, with source lines. For a call that would run on the CPU, that of sm_90a."""
        return _text(_emit(self, Format.PTX, arch, args, kwargs))

    def cubin(self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any) -> bytes:
        """As `ptx`, but assembled. Needs a `ptxas` that takes the architecture."""
        return _emit(self, Format.CUBIN, arch, args, kwargs)

    def launch_plan(self: _Resolver, /, *args: Any, arch: str | None = None, **kwargs: Any) -> str:
        """The checks, and each launch's grid and threads."""
        return _text(_emit(self, Format.PLAN, arch, args, kwargs))


def _text(output: bytes) -> str:
    return output.decode(errors="replace")  # File names need not be UTF-8.


def _emit(
    kernel: _Resolver,
    format: Format,
    arch: str | None,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    stage: str | None = None,
) -> bytes:
    program, arguments = kernel._resolve(args, kwargs)
    return program._emit(format, None if arch is None else f"cuda:{arch}", tuple(arguments), stage)
