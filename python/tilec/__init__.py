"""tilec compiles tile kernels, and runs them on a GPU, on the CPU or in a simulator."""

from _tilec_alias import alias
from tilec import arrays, cache, dtypes
from tilec._native import __version__
from tilec.errors import ArgumentError, CompileError, LaunchError, TileError, TuningError
from tilec.kernel import Kernel, compile

__all__ = [
    "ArgumentError",
    "CompileError",
    "Kernel",
    "LaunchError",
    "TileError",
    "TuningError",
    "__version__",
    "alias",
    "arrays",
    "cache",
    "compile",
    "dtypes",
]
