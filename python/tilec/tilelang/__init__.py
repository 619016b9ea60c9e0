"""TileLang on tilec. docs/tilelang.md says what it has, and where it differs."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from tilec import cache as _cache
from tilec.tilelang import (
    autotuner,
    devices,
    dtypes,
    hints,
    language,
    missing,
    profiler,
    supply,
    tir,
)
from tilec.tilelang.autotuner import autotune
from tilec.tilelang.decorator import JITFunction, jit
from tilec.tilelang.hints import PassConfigKey
from tilec.tilelang.launch import JITKernel, par_compile
from tilec.tilelang.operations import ceildiv as cdiv
from tilec.tilelang.products import GemmWarpPolicy
from tilec.tilelang.profiler import Profiler
from tilec.tilelang.supply import TensorSupplyType

__all__ = [
    "DataType",
    "Fragment",
    "JITKernel",
    "Layout",
    "PassConfigKey",
    "Profiler",
    "TensorSupplyType",
    "autotune",
    "autotuner",
    "cdiv",
    "compile",
    "disable_cache",
    "dtypes",
    "enable_cache",
    "is_cache_enabled",
    "jit",
    "language",
    "next_power_of_2",
    "par_compile",
    "profiler",
]

__version__ = "0.1.13"
"""The release of TileLang whose behaviour this follows."""

compile = JITKernel
DataType = dtypes.dtype
Layout = Fragment = hints.Layout
disable_cache = enable_cache = set_log_level = hints.ignore


def is_cache_enabled() -> bool:
    """Of tilec's disk cache, which `disable_cache` leaves alone."""
    return _cache.limit() > 0


def next_power_of_2(x: int) -> int:
    return 1 << (x - 1).bit_length()


def __getattr__(name: str) -> Any:
    if name in missing.MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    return missing.attribute("tilelang", name, missing.PACKAGE_NAMES)


sys.meta_path.append(
    missing.ModuleFinder(
        __name__,
        provided={
            **{name: globals()[name] for name in __all__},
            **dict.fromkeys(hints.LAYOUT_MAKERS, hints.Layout),
            "GemmWarpPolicy": GemmWarpPolicy,
            "JITImpl": JITFunction,
            "KernelParam": supply.KernelParam,
            "determine_fp8_type": dtypes.determine_fp8_type,
            "determine_torch_fp8_type": dtypes.determine_torch_fp8_type,
            "get_tensor_supply": supply.get_tensor_supply,
            "torch_assert_close": profiler.torch_assert_close,
        },
        contents={
            **dict.fromkeys(("tvm.tir", "tvm.tirx"), tir.NAMES),
            "tvm.target": {"Target": devices.Target},
            "tvm.te": {"var": language.dynamic, "size_var": language.dynamic},
            "carver.arch.driver": devices.DRIVER,
            "contrib.nvcc": devices.NVCC,
            "utils.tensor": {},  # Its names are among those provided.
        },
        exports={"math": ("cdiv", "next_power_of_2")},
    )
)
