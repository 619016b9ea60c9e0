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
    _log_softmax _log_softmax_backward_data addmm bmm mm native_layer_norm_backward
    nll_loss_forward
    """
)
_NARROW = (torch.float16, torch.bfloat16)
_library = torch.library.Library("aten", "IMPL")


def _widen(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return value.float() if value.dtype in _NARROW else value
    return torch.float32 if isinstance(value, torch.dtype) else value


def _in_float32(kernel: Any) -> Callable[..., object]:
    def run(keys: object, *args: Any, **kwargs: object) -> object:
        dtype = args[0].dtype
        if dtype not in _NARROW:
            return kernel.call_boxed(keys, *args, **kwargs)
        results = kernel.call_boxed(keys, *map(_widen, args), **kwargs)
        if isinstance(results, torch.Tensor):
            return results.to(dtype)
        return tuple(result if result is None else result.to(dtype) for result in results)

    return run


def install() -> None:
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns of each kernel that is replaced.
        for name in _OPS:
            kernel = torch.library.get_kernel(f"aten::{name}", "CPU")
            _library.impl(name, _in_float32(kernel), "CPU", with_keyset=True)
