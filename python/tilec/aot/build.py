"""From examples of calls to the functions of an artifact."""

from __future__ import annotations

import operator
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tilec import _native, arrays, cutile
from tilec.aot.grids import GridFormula
from tilec.aot.prologue import Prologue
from tilec.dispatch import Dispatcher
from tilec.errors import at_caller
from tilec.triton.autotuner import Autotuner
from tilec.triton.decorator import KernelInterface
from tilec.triton.wrappers import Heuristics, Wrapper

_FORMATS = {
    ".o": _native.BuildFormat.OBJECT,
    ".so": _native.BuildFormat.SHARED_LIBRARY,
    ".h": _native.BuildFormat.HEADER,
    ".tilec": _native.BuildFormat.ARTIFACT,
}


class Build:
    """The functions of one artifact. No GPU need be present.

    name: what the header's names start with.
    targets: GPU architectures and levels of x86-64. By default sm_80, sm_90a, x86-64, x86-64-v3
        and x86-64-v4.
    """

    def __init__(self, name: str, targets: Sequence[str] | None = None) -> None:
        if not isinstance(name, str):
            raise at_caller(f"`Build` takes a name first, not {name!r}")
        is_list = isinstance(targets, Sequence) and not isinstance(targets, str)
        are_names = is_list and targets and all(isinstance(each, str) for each in targets)
        if targets is not None and not are_names:
            raise at_caller(f"`targets` must be a list of one or more names, not {targets!r}")
        self._build = _native.Build(name, list(targets or ()))
        self._open_grids: dict[str, str] = {}
        """For each function whose caller gives the grid, the source of its kernel."""

    def add(
        self,
        name: str,
        kernel: Any,
        /,
        *args: Any,
        grid: str | Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        """Compiles what the call `kernel(*args, **kwargs)` would run, as the function `name`.

        It launches nothing, though an autotuned kernel is tuned. Further examples under one name
        add their variants and configs.

        grid: for Triton and cuTile. A formula such as "cdiv(n, BLOCK)" is computed at each launch.
            With a tuple, the function takes each axis as a further argument.
        """
        if not isinstance(name, str) or not name or "\0" in name:
            raise at_caller(f"`add` takes a function's name first, not {name!r}")
        if not hasattr(type(kernel), "_resolve"):
            raise at_caller(f"expected a kernel, but got a {type(kernel).__name__}")
        formula = GridFormula(grid) if isinstance(grid, str) else None
        has_grid = isinstance(kernel, KernelInterface | cutile.kernel)
        if has_grid:
            kwargs["grid"] = _tune_on(kernel, args, kwargs, formula or _check_extents(grid))
        elif grid is not None:
            raise at_caller("this kernel computes its own grid, so it takes no `grid`")
        compiled, example = kernel._resolve(args, kwargs)

        prologue = Prologue(compiled.arguments)
        _pin_what_is_compiled_in(prologue, kernel, args, kwargs, example)
        axes = formula.emit(prologue) if formula else []
        is_open = has_grid and not formula
        if is_open and self._open_grids.get(name, compiled.source) != compiled.source:
            raise at_caller(
                f"the examples of '{name}' need different kernels, so a caller cannot know the "
                "grid; give it as a formula, or give each example a name of its own"
            )
        self._build.add(name, compiled, tuple(example), prologue.finish(axes), len(axes))
        if is_open:
            self._open_grids[name] = compiled.source

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Writes each file in the form that its suffix names: `.o`, `.so`, `.h` or `.tilec`."""
        files = [Path(path) for path in paths]
        for file in files:
            if file.suffix not in _FORMATS:
                raise at_caller(f"the name '{file}' must end in one of {', '.join(_FORMATS)}")
        for file, data in [(file, self._build.emit(_FORMATS[file.suffix])) for file in files]:
            # Writing in place would crash a process that has the old library loaded.
            fresh = file.with_name(f".{file.name}.{os.getpid()}")
            try:
                fresh.write_bytes(data)
                fresh.replace(file)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(file)) from None
            finally:
                fresh.unlink(missing_ok=True)


def _check_extents(grid: object) -> Sequence[int]:
    if not isinstance(grid, tuple | list):
        raise at_caller(
            'this kernel needs a `grid`: a formula such as "cdiv(n, BLOCK)", or else a tuple of '
            "integers, which the function will take as arguments"
        )
    return grid


def _tune_on(
    kernel: Any, args: Sequence[Any], kwargs: dict[str, Any], grid: GridFormula | Sequence[int]
) -> Any:
    """Tunes on the true grid, and gives one whose last axis is not 1, which would be dropped."""
    kernel._resolve(args, {**kwargs, "grid": grid})

    def widened(arguments: dict[str, Any]) -> tuple[int, ...]:
        *others, last = grid(arguments) if isinstance(grid, GridFormula) else grid
        return *others, 2 if others and last == 1 else last

    return widened


def _pin_what_is_compiled_in(
    prologue: Prologue,
    kernel: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    example: Sequence[Any],
) -> None:
    """Python picks a kernel by more than its plan checks. An artifact must check that too."""

    def pin_scalar(position: int, reason: str) -> None:
        what, number = prologue.arguments[position].name, operator.index(example[position])
        prologue.require_equal(prologue.scalar(position), number, what, reason)

    if isinstance(kernel, Dispatcher) and "grid" in kwargs:
        keywords = dict(kwargs)
        for leaf, axis, is_stride in kernel.lookup(keywords.pop("grid"), args, keywords).sizes:
            if (array := arrays.describe(example[leaf])) is None:
                pin_scalar(leaf, "the kernel was built for")
                continue
            what = f"{prologue.arguments[leaf].name}.{'strides' if is_stride else 'shape'}[{axis}]"
            value = prologue.size(leaf, axis, is_stride=is_stride)
            number = (array.strides if is_stride else array.shape)[axis]
            prologue.require_equal(value, number, what, "the kernel was built for")

    if _depends_on_host_code(kernel):
        for position, argument in enumerate(prologue.arguments):
            is_integer = argument.shape is None and not argument.dtype.is_float
            if is_integer and not argument.name.startswith("grid["):
                pin_scalar(position, "the kernel's heuristics or pruning were run only for")


def _depends_on_host_code(kernel: Any) -> bool:
    """Whether Python code chose the kernel's constants by the example's values."""
    depends = False
    while isinstance(kernel, Wrapper):
        if isinstance(kernel, Autotuner) and kernel.best_config.pre_hook is not None:
            raise at_caller("the chosen config has a `pre_hook`, which an artifact cannot run")
        is_pruned = isinstance(kernel, Autotuner) and kernel.early_config_prune is not None
        depends |= is_pruned or isinstance(kernel, Heuristics)
        kernel = kernel.fn
    if getattr(kernel, "_hooks", None):
        raise at_caller("the kernel has a pre-run hook, which an artifact cannot run")
    return depends
