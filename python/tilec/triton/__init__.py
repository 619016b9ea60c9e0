"""Triton on tilec. docs/triton.md says what it has, and where it differs.

| Module | Job |
|---|---|
| `decorator`, `wrappers`, `autotuner`, `tracing`, `compiled` | From a launch to a traced kernel |
| `rules`, `promotion`, `tensors` | What Python's statements and operators mean in a kernel |
| `language/`, `dtypes`, `constants` | The names in `tl` |
| `modules`, `host`, `descriptors`, `reports`, `blas`, `errors` | The rest of the package |
"""

from __future__ import annotations

import sys
from typing import Any

from tilec.triton import language, modules
from tilec.triton.autotuner import Config, autotune
from tilec.triton.constants import cdiv, constexpr_function, next_power_of_2
from tilec.triton.decorator import JITFunction, KernelInterface, jit
from tilec.triton.descriptors import set_allocator
from tilec.triton.errors import CompilationError, InterpreterError, OutOfResources, TritonError
from tilec.triton.host import reinterpret
from tilec.triton.wrappers import heuristics

__all__ = [
    "CompilationError",
    "Config",
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "OutOfResources",
    "TritonError",
    "autotune",
    "cdiv",
    "constexpr_function",
    "heuristics",
    "jit",
    "language",
    "next_power_of_2",
    "reinterpret",
    "set_allocator",
]

__version__ = "3.7.0"
"""The release of Triton whose behaviour this follows."""


def __getattr__(name: str) -> Any:
    return modules.attribute("", name, modules.MISSING_IN_PACKAGE)


sys.meta_path.append(modules.Finder())
