"""Stands host tensors in for `cuda` ones, and answers the program's queries as an H100 would.

PyTorch and tilec are still told that there is no GPU. A tensor's `device` stays `cpu`.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import time
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy
import torch
import torch.nn.attention

from tilec.capture.missing import words
from tilec.triton import host

_FUNCTIONS_WITH_A_DEVICE = words(
    """
    arange as_tensor asarray empty empty_like empty_strided eye full full_like linspace logspace
    normal ones ones_like rand rand_like randint randint_like randn randn_like randperm
    scalar_tensor tensor tril_indices triu_indices zeros zeros_like
    """
)
_METHODS_WITH_A_DEVICE = words("new_empty new_full new_ones new_tensor new_zeros")

_PROPERTIES = SimpleNamespace(
    name="NVIDIA H100",
    major=9,
    minor=0,
    multi_processor_count=132,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=65536,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=227 << 10,
    shared_memory_per_multiprocessor=228 << 10,
    L2_cache_size=50 << 20,
    total_memory=80 << 30,
    warp_size=32,
)


class _Stream(contextlib.nullcontext[None]):
    """Work on the host is done when its call returns, so there is nothing to wait for."""

    cuda_stream = 0

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def synchronize(self, *args: object) -> None:
        pass

    wait_event = wait_stream = synchronize


class _Event:
    def __init__(self, *args: object, **kwargs: object) -> None:
        self._seconds = 0.0

    def record(self, stream: object = None) -> None:
        self._seconds = time.perf_counter()

    def synchronize(self, *args: object) -> None:
        pass

    wait = synchronize

    def elapsed_time(self, end: _Event) -> float:
        return (end._seconds - self._seconds) * 1e3


_ANSWERS = {
    "is_available": True,
    "is_bf16_supported": True,
    "is_current_stream_capturing": False,
    "device_count": 1,
    "current_device": 0,
    "get_device_name": _PROPERTIES.name,
    "get_device_capability": (_PROPERTIES.major, _PROPERTIES.minor),
    "get_device_properties": _PROPERTIES,
    "mem_get_info": (_PROPERTIES.total_memory, _PROPERTIES.total_memory),
    "current_stream": _Stream(),
    "default_stream": _Stream(),
    **dict.fromkeys(words("memory_allocated max_memory_allocated"), 0),
    **dict.fromkeys(words("init set_device synchronize reset_peak_memory_stats")),
}


def _is_program_asking() -> bool:
    """About the caller's caller."""
    package = sys._getframe(2).f_globals.get("__name__", "").partition(".")[0]
    return package not in ("torch", "tilec")


def _answering(original: Callable[..., object], answer: object) -> Callable[..., object]:
    @functools.wraps(original)
    def query(*args: object, **kwargs: object) -> object:
        return answer if _is_program_asking() else original(*args, **kwargs)

    return query


def _on_host(value: object) -> object:
    is_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
    return "cpu" if is_gpu else value


def _taking_host(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def call(*args: object, **kwargs: object) -> Any:
        kwargs.pop("pin_memory", None)
        if isinstance(kwargs.get("device"), int):
            kwargs["device"] = "cpu"
        return original(*map(_on_host, args), **{k: _on_host(v) for k, v in kwargs.items()})

    return call


def _redirect_autocast() -> None:
    start = torch.autocast.__init__

    def initialize(self: object, device_type: str, *args: object, **kwargs: object) -> None:
        start(self, _on_host(device_type), *args, **kwargs)

    torch.autocast.__init__ = initialize
    for name in ("custom_fwd", "custom_bwd"):
        setattr(torch.amp, name, _taking_host(getattr(torch.amp, name)))


def stand_numpy_in_for_cupy() -> None:
    cupy = sys.modules["cupy"] = ModuleType("cupy")
    # With an `ndarray`, tilec would take NumPy's arrays for a GPU's.
    vars(cupy).update({name: getattr(numpy, name) for name in {*numpy.__all__} - {"ndarray"}})
    vars(cupy).update(asnumpy=numpy.asarray, cuda=SimpleNamespace(get_current_stream=_Stream))


def install() -> None:
    _redirect_autocast()
    for name in (*_FUNCTIONS_WITH_A_DEVICE, "set_default_device"):
        setattr(torch, name, _taking_host(getattr(torch, name)))
    for name in (*_METHODS_WITH_A_DEVICE, "to"):
        setattr(torch.Tensor, name, _taking_host(getattr(torch.Tensor, name)))
    torch.Tensor.cuda = lambda self, *args, **kwargs: self
    torch.Tensor.is_cuda = property(lambda self: _is_program_asking())

    class Generator(torch.Generator):  # type: ignore[misc]
        def __new__(cls, device: object = "cpu") -> Any:
            return torch._C.Generator()

    torch.Generator = Generator
    for name, answer in _ANSWERS.items():
        setattr(torch.cuda, name, _answering(getattr(torch.cuda, name), answer))
    torch.cuda.Event = _Event
    torch.cuda.Stream = torch.cuda.stream = torch.cuda.device = _Stream
    # The host lacks the back ends that programs ask for. Dynamo's import needs `__wrapped__`.
    attention = torch.nn.attention
    attention.sdpa_kernel = _answering(attention.sdpa_kernel, contextlib.nullcontext())
    for name in ("range_push", "range_pop"):
        setattr(torch.cuda.nvtx, name, lambda *args: 0)
    target = host.GPUTarget("cuda", 10 * _PROPERTIES.major + _PROPERTIES.minor, 32)
    vars(host.active)["get_current_target"] = lambda: target
