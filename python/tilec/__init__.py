"""tilec compiles tile kernels, and runs them on a GPU, on the CPU or in a simulator."""

import importlib
from typing import TYPE_CHECKING

from _tilec_alias import alias
from tilec import dtypes
from tilec.errors import (
    ArgumentError,
    ArtifactError,
    CompileError,
    LaunchError,
    TileError,
    TuningError,
)

__all__ = [
    "ArgumentError",
    "ArtifactError",
    "CompileError",
    "Kernel",
    "LaunchError",
    "TileError",
    "TuningError",
    "__version__",
    "alias",
    "aot",
    "arrays",
    "cache",
    "compile",
    "deploy",
    "dtypes",
]

if TYPE_CHECKING:
    from tilec import aot, arrays, cache, deploy
    from tilec._native import __version__
    from tilec.kernel import Kernel, compile
else:
    # What needs the compiler is loaded at first use, so that `tilec.deploy` works without it.
    _MODULES = {"Kernel": "kernel", "compile": "kernel", "__version__": "_native"}

    def __getattr__(name):
        if name in ("aot", "arrays", "cache", "deploy"):
            return importlib.import_module(f"tilec.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module 'tilec' has no attribute '{name}'")
        value = globals()[name] = getattr(importlib.import_module(f"tilec.{_MODULES[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *__all__})
