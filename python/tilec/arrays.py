"""Inspecting and allocating the arrays of any framework."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from tilec import _native, dtypes
from tilec.errors import ArgumentError
from tilec.frameworks import framework_of as framework_of


class ArrayInfo(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements."""
    dtype: dtypes.DType | None
    """None for a dtype that tilec lacks."""
    device: int | None
    """The ordinal of a CUDA device, or None for host memory."""


def describe(value: object) -> ArrayInfo | None:
    """What a launch would see in `value`, or None if it is not an array."""
    found = _native.describe(value)
    if found is None:
        return None
    shape, strides, dtype, device = found
    return ArrayInfo(shape, strides, dtypes.BY_NAME.get(dtype), device if device >= 0 else None)


def empty(
    shape: Sequence[int], dtype: dtypes.DType, like: Any = None, target: str | None = None
) -> Any:
    """A new dense array in the framework and on the device of the array `like`.

    With no array to follow, it is PyTorch's where that is installed, on the device that `target`
    runs on. The default target is `TILEC_TARGET` if that is set, and else a GPU if there is one.
    """
    framework = framework_of(like)
    if framework == "torch":
        torch = sys.modules["torch"]
        return torch.empty(tuple(shape), dtype=getattr(torch, dtype.name), device=like.device)

    info = describe(like)
    device = info.device if info else default_device(target)
    if framework is None:
        framework = "torch" if _has("torch") else "numpy" if device is None else "cupy"
    if not _has(framework):
        raise ArgumentError(f"allocating an output needs PyTorch or {framework}")

    module = importlib.import_module(framework)
    if framework == "torch":
        where = "cpu" if device is None else f"cuda:{device}"
        return module.empty(tuple(shape), dtype=dtype.as_torch(), device=where)
    try:
        numpy_dtype = dtype.as_numpy()
    except TypeError:
        raise ArgumentError(
            f"{framework} has no {dtype} for the output; import ml_dtypes, or pass PyTorch tensors"
        ) from None
    if framework == "numpy":
        return module.empty(shape, numpy_dtype)
    with module.cuda.Device(device):
        return module.empty(shape, numpy_dtype)


def copies(values: tuple[Any, ...], made: dict[int, Any] | None = None) -> tuple[Any, ...]:
    """Nested tuples with a copy for each array of PyTorch, NumPy or CuPy.

    A copy keeps its strides, and an array that appears twice is copied once.
    """
    made = {} if made is None else made

    def copy(value: Any) -> Any:
        if isinstance(value, tuple):
            return copies(value, made)
        if id(value) not in made:
            info = describe(value) if framework_of(value) else None
            made[id(value)] = _copy(value, info) if info else value
        return made[id(value)]

    return tuple.__new__(type(values) if hasattr(values, "_fields") else tuple, map(copy, values))


def _copy(array: Any, info: ArrayInfo) -> Any:
    last = sum((size - 1) * stride for size, stride in zip(info.shape, info.strides, strict=True))
    span = (0 if 0 in info.shape else last + 1,)
    framework = framework_of(array)
    if framework == "torch":
        return array.detach().as_strided(span, (1,)).clone().as_strided(info.shape, info.strides)
    view = importlib.import_module(f"{framework}.lib.stride_tricks").as_strided
    return view(view(array, span, (array.itemsize,)).copy(), array.shape, array.strides)


def _has(package: str) -> bool:
    return sys.modules.get(package) is not None or importlib.util.find_spec(package) is not None


def default_device(target: str | None) -> int | None:
    """The GPU for a new array that has none to follow, or None for the host."""
    target = target or os.environ.get("TILEC_TARGET")
    if target and not target.startswith("cuda"):
        return None
    if _has("torch"):
        cuda = importlib.import_module("torch").cuda
        return int(cuda.current_device()) if cuda.is_available() else None
    if _has("cupy"):
        cuda = importlib.import_module("cupy").cuda
        return int(cuda.Device().id) if cuda.is_available() else None
    return None
