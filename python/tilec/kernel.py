"""Compiling MLIR text to a kernel that Python can call."""

from __future__ import annotations

import functools
import linecache
import os
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilec import _native, dtypes
from tilec.errors import CompileError, RawDiagnostic, TileError, from_c_api
from tilec.inspection import Inspectable


class Argument(NamedTuple):
    """One argument in a kernel's signature."""

    name: str
    dtype: dtypes.DType
    shape: tuple[int | None, ...] | None
    """None for a scalar. A size is None where the launch gives it."""
    strides: tuple[int | None, ...] | None
    """In elements; None for a scalar or a dense array."""
    is_written: bool


class Kernel(_native.Program):
    """A compiled kernel or host function. Any thread may call it.

    `kernel(*arguments, stream=None)` takes arrays and scalars in the order of the signature.
    CUDA arrays run on their device, on `stream` or else on their framework's current stream.
    Host arrays run on the kernel's target or else on `TILEC_TARGET`, and the call waits for them.
    """

    # Calls go straight to the base class, in C++. Do not define `__call__` here.

    source: str
    """The MLIR text that it was compiled from."""

    def __repr__(self) -> str:
        return f"<tilec.Kernel {self.name}({', '.join(a.name for a in self.arguments)})>"

    @functools.cached_property
    def arguments(self) -> tuple[Argument, ...]:
        return tuple(
            Argument(name, dtypes.BY_NAME[dtype], shape, strides, is_written)
            for name, dtype, shape, strides, is_written in self._signature()
        )

    # nanobind allows only one base, so this cannot inherit what each language's kernel does.
    explain = Inspectable.explain
    stages = Inspectable.stages
    ir = Inspectable.ir
    llvm_ir = Inspectable.llvm_ir
    ptx = Inspectable.ptx
    cubin = Inspectable.cubin
    launch_plan = Inspectable.launch_plan

    def _resolve(
        self, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[Kernel, Sequence[object]]:
        if kwargs:
            raise TypeError(f"a kernel takes its arguments by position, not as {', '.join(kwargs)}")
        return self, args


def compile(
    source: str | os.PathLike[str],
    *,
    params: Mapping[str, int | float] | None = None,
    entry: str | None = None,
    target: str | None = None,
    schedule: str | None = None,
    optimize_cpu: bool = True,
) -> Kernel:
    """Compiles MLIR text, or the file at a `pathlib.Path`. It never starts the CUDA driver.

    params: values for each `tile.param`.
    entry: the kernel or host function to call, where there are several.
    target: `cpu`, `sim:ARCH`, `cuda` or `cuda:ARCH`. By default each call follows its arrays.
    schedule: `auto` or `exact`. By default, what `TILEC_SCHEDULE` says now, or else `auto`.
    optimize_cpu: False keeps every guard and splits no tail, which makes the CPU an oracle.
    """
    if isinstance(source, str):
        if source.endswith((".mlir", ".mlirbc")) and "\n" not in source:
            raise CompileError(f"a string is read as MLIR text; for a file, pass Path({source!r})")
        data = source.encode(errors="surrogateescape")
        name = f"<mlir {zlib.crc32(data):08x}>"
    elif isinstance(source, os.PathLike):
        name = os.fspath(source)
        with open(name, "rb") as file:
            data = file.read()
    else:
        raise TypeError(f"the source must be MLIR text or a path, not {type(source).__name__}")
    text = source if isinstance(source, str) else data.decode("utf-8-sig", errors="replace")

    bindings = [_binding(key, value) for key, value in (params or {}).items()]
    make_error = functools.partial(_make_error, name, text)
    kernel = Kernel(
        data, os.fsencode(name), entry, bindings, target, schedule, bool(optimize_cpu), make_error
    )
    kernel.source = text
    return kernel


def _binding(name: str, value: int | float) -> str:
    return f"{name}={int(value) if isinstance(value, bool) else value}"


def _make_error(name: str, text: str, kind: int, diagnostics: list[RawDiagnostic]) -> TileError:
    # Errors quote their line from linecache, which cannot find text that has no file.
    linecache.cache[name] = (len(text), None, text.split("\n"), name)
    return from_c_api(kind, diagnostics)
