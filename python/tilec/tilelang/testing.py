"""`tilelang.testing`: seeds, and pytest marks for the tests that need certain hardware."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import operator
import random
import sys
from typing import Any, NoReturn

from tilec import arrays
from tilec.errors import at_caller
from tilec.tilelang import devices, missing
from tilec.tilelang.profiler import torch_assert_close as torch_assert_close

__path__: list[str] = []  # TileLang's is a package, whose modules `missing` makes.

_COMPARISONS = ("ge", "gt", "le", "lt", "eq")
_OTHER_VENDORS = ("rocm", "cdna", "gfx950", "metal")


def set_random_seed(seed: int = 42) -> None:
    """Seeds Python, and NumPy and PyTorch where they are installed."""
    random.seed(seed)
    if importlib.util.find_spec("numpy"):
        importlib.import_module("numpy.random").seed(seed)
    if importlib.util.find_spec("torch"):
        importlib.import_module("torch").manual_seed(seed)


def main() -> NoReturn:
    """Runs pytest on the caller's file."""
    file = sys._getframe(1).f_code.co_filename
    sys.exit(importlib.import_module("pytest").main([file, *sys.argv[1:]]))


def _skip_unless(condition: bool, needed: str) -> Any:
    return importlib.import_module("pytest").mark.skipif(not condition, reason=f"needs {needed}")


def _has_gpu() -> bool:
    return arrays.default_device("cuda") is not None


def requires_package(*packages: str) -> Any:
    return _skip_unless(all(map(importlib.util.find_spec, packages)), ", ".join(packages))


def requires_cuda_compute_version(
    major_version: int, minor_version: int = 0, mode: str = "ge"
) -> Any:
    if mode not in _COMPARISONS:
        raise at_caller(f"`mode` must be one of {_COMPARISONS}, not {mode!r}")
    version = devices.parse_compute_version(devices.get_target_compute_version())
    return _skip_unless(
        _has_gpu() and getattr(operator, mode)(version, (major_version, minor_version)),
        f"a GPU of compute capability {mode} {major_version}.{minor_version}",
    )


def __getattr__(name: str) -> Any:
    needed = name.removeprefix("requires_") if name.startswith("requires_") else ""
    if needed in ("cuda", "cuda_or_cdna"):
        return _skip_unless(_has_gpu(), "a GPU")
    if needed == "llvm" or needed in _OTHER_VENDORS:
        return _skip_unless(needed == "llvm", needed)
    if (mode := needed.removeprefix("cuda_compute_version_")) in _COMPARISONS:
        return functools.partial(requires_cuda_compute_version, mode=mode)
    return missing.attribute("tilelang.testing", name, ["process_func", "regression"])
