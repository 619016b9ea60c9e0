"""Makes PyTorch on the host work on 16-bit floats as it does on a GPU: in float32, rounding once.

Programs compare with PyTorch, at tolerances set on a GPU. Its host `log_softmax` is too coarse for
those, and its host products of 16-bit floats are too slow.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import torch

from tilec.capture.missing import words

_OPS = words(
    """
    _log_softmax addmm bmm mm native_layer_norm native_layer_norm_backward nll_loss_forward
    """
)
_NARROW = (torch.float16, torch.bfloat16)
_library = torch.library.Library("aten", "IMPL")


def _widen(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return value.float() if value.dtype in _NARROW else value
    return torch.float32 if isinstance(value, torch.dtype) else value


def _is_tf32_allowed() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def _round_to_tf32(tensor: torch.Tensor) -> torch.Tensor:
    bits = tensor.view(torch.int32)
    return ((bits + 0xFFF + ((bits >> 13) & 1)) & ~0x1FFF).view(torch.float32)


def _in_float32(name: str, kernel: Any) -> Callable[..., object]:
    def run(keys: object, *args: Any, **kwargs: object) -> object:
        dtype = args[0].dtype
        if name in ("mm", "bmm") and dtype is torch.float32 and _is_tf32_allowed():
            args = tuple(map(_round_to_tf32, args))
        if dtype not in _NARROW:
            return kernel.call_boxed(keys, *args, **kwargs)
        results = kernel.call_boxed(keys, *map(_widen, args), **kwargs)
        if isinstance(results, torch.Tensor):
            return results.to(dtype)
        if name == "native_layer_norm":  # Its gradient gets the mean and the deviation unrounded.
            return results[0].to(dtype), *results[1:]
        return tuple(result if result is None else result.to(dtype) for result in results)

    return run


def _in_float64(kernel: Any) -> Callable[..., object]:
    """For an op that adds a long row in a few chains on the host, and as a tree on a GPU."""

    def run(keys: object, gradient: Any, output: Any, axis: int, dtype: torch.dtype) -> object:
        wide = kernel.call_boxed(keys, gradient.double(), output.double(), axis, torch.float64)
        return wide.to(dtype)

    return run


def _multiply_into(a: torch.Tensor, b: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """`torch.mm` with `out_dtype`, which the host lacks."""
    return torch.mm(a.to(dtype), b.to(dtype))


def install() -> None:
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns of each kernel that is replaced.
        for name in _OPS:
            kernel = torch.library.get_kernel(f"aten::{name}", "CPU")
            _library.impl(name, _in_float32(name, kernel), "CPU", with_keyset=True)
        _library.impl("mm.dtype", _multiply_into, "CPU")
        name = "_log_softmax_backward_data"
        kernel = torch.library.get_kernel(f"aten::{name}", "CPU")
        _library.impl(name, _in_float64(kernel), "CPU", with_keyset=True)
