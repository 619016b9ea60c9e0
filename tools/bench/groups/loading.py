"""Loads a group's kernels, which are written with each language's own imports, and examples."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import torch

import _tilec_alias
from table import WrongResultError

LANGUAGES = ("triton", "cutile", "tilelang")
_PACKAGES = ("attention_kernels", "cooperative_kernels", "gemm_kernels")
_EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def has_real_triton() -> bool:
    spec = importlib.machinery.PathFinder.find_spec("triton")
    return spec is not None and spec.origin is not None


def lacks(device: str, triton: bool = False) -> str | None:
    """What is missing for a row on the device, which may need the real Triton too."""
    if device == "cuda" and not torch.cuda.is_available():
        return "a GPU"
    return "Triton" if triton and not (device == "cuda" and has_real_triton()) else None


def kernels(package: str, language: str) -> ModuleType:
    """The language "real" is the Triton file on Triton itself."""
    real = _alias_languages()
    return real[package] if language == "real" else _aliased(package, language)


@functools.cache
def example(language: str, name: str) -> ModuleType:
    if (neighbours := str(_EXAMPLES / "tilelang")) not in sys.path:
        sys.path.append(neighbours)  # The TileLang examples import one another.
    path = _EXAMPLES / language / f"{name}.py"
    return _load(importlib.util.spec_from_file_location(f"examples.{language}.{name}", path))


@functools.cache
def _alias_languages() -> dict[str, ModuleType]:
    """Gives each package's kernels on the real Triton, which cannot be imported afterwards."""
    real = {name: _execute(name, "triton") for name in _PACKAGES} if has_real_triton() else {}
    if any(module.triton.__name__ != "triton" for module in real.values()):
        raise WrongResultError("`import triton` gives tilec's; unset TILEC_ALIAS")
    _tilec_alias.install()
    return real


def _execute(package: str, language: str) -> ModuleType:
    """A fresh copy of the module, whose imports are answered as the aliases now stand."""
    return _load(importlib.util.find_spec(f"groups.{package}.in_{language}"))


def _load(spec: importlib.machinery.ModuleSpec | None) -> ModuleType:
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_aliased = functools.cache(_execute)
