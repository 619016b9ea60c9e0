"""Triton on tilec. docs/triton.md says what it has, and where it differs.

| Module | Job |
|---|---|
| `decorator`, `wrappers`, `autotuner`, `tracing` | From a launch to a traced kernel |
| `sources`, `compiled` | Compiling for a signature, and what compiling gives |
| `rules`, `promotion`, `tensors` | What Python's statements and operators mean in a kernel |
| `language/`, `dtypes`, `constants`, `aggregates` | The names in `tl` |
| `descriptors`, `stand_ins` | Arguments that are not plain arrays |
| `modules`, `host`, `reports`, `blas`, `errors` | The rest of the package |
"""

from __future__ import annotations

import sys
from typing import Any

from tilec.triton import language, modules
from tilec.triton.aggregates import aggregate
from tilec.triton.autotuner import Config, autotune
from tilec.triton.constants import cdiv, constexpr_function, next_power_of_2
from tilec.triton.decorator import JITFunction, KernelInterface, jit
from tilec.triton.descriptors import set_allocator
from tilec.triton.errors import CompilationError, InterpreterError, OutOfResources, TritonError
from tilec.triton.sources import compile
from tilec.triton.stand_ins import MockTensor, TensorWrapper, reinterpret
from tilec.triton.tensors import must_use_result
from tilec.triton.wrappers import heuristics

__all__ = [
    "CompilationError",
    "Config",
    "InterpreterError",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "TritonError",
    "aggregate",
    "autotune",
    "cdiv",
    "compile",
    "constexpr_function",
    "heuristics",
    "jit",
    "language",
    "must_use_result",
    "next_power_of_2",
    "reinterpret",
    "set_allocator",
]

__version__ = "3.7.0"
"""The release of Triton whose behaviour this follows."""


def __getattr__(name: str) -> Any:
    return modules.attribute("", name, modules.MISSING_IN_PACKAGE)


sys.meta_path.append(modules.Finder())
