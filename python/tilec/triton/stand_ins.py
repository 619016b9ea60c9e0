"""What takes an array's place in a call: its memory as another dtype, or a dtype alone."""

from __future__ import annotations

import abc
import functools
import importlib
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from tilec import observers
from tilec.capture.source import caller_location
from tilec.errors import TileError, at_caller
from tilec.triton import host
from tilec.triton.dtypes import to_element


def _torch_dtype(dtype: object) -> Any:
    if isinstance(dtype, importlib.import_module("torch").dtype):
        return dtype
    try:
        return to_element(dtype).as_torch()
    except TileError as error:
        error.location = caller_location()
        raise


def reinterpret(tensor: Any, dtype: object) -> Any:
    """A PyTorch tensor's memory as another dtype."""
    if not hasattr(tensor, "data_ptr"):
        raise at_caller(f"`reinterpret` takes a tensor of PyTorch, not a {type(tensor).__name__}")
    base, wanted = tensor.base if isinstance(tensor, TensorWrapper) else tensor, _torch_dtype(dtype)
    view = base.detach().view(wanted)
    if observers.is_dry_run():  # A fake tensor cannot change its class.
        view.base = base
    else:
        view = view.as_subclass(_wrapper_class())
        view._base_dtype = base.dtype
    return view


class TensorWrapper(abc.ABC):
    """Its instances are tensors of PyTorch too, so that all which finds arrays finds them."""

    base: Any

    def __new__(cls, base: object, dtype: object) -> Any:
        return reinterpret(base, dtype)


@functools.cache
def _wrapper_class() -> type:
    """Made at first need, since tilec does not need PyTorch."""
    torch = importlib.import_module("torch")

    def on_base(name: str) -> Callable[..., object]:
        return lambda self, *args, **kwargs: reinterpret(
            getattr(self.base, name)(*args, **kwargs), self.dtype
        )

    def to(self: Any, *args: object, **kwargs: object) -> object:
        moved = torch.Tensor.to(self, *args, **kwargs)
        return on_base("to")(self, moved.device) if moved.dtype is self.dtype else moved

    def base(self: Any) -> object:
        return self.view(self._base_dtype)

    members: dict[str, object] = {name: on_base(name) for name in ("clone", "cpu", "new_empty")}
    # Every other op gives a plain tensor.
    members.update(base=property(base), to=to)
    members.update(__torch_function__=torch._C._disabled_torch_function_impl)
    return TensorWrapper.register(type("TensorWrapper", (torch.Tensor,), members))


class MockTensor:
    """An array's dtype, for `warmup`."""

    def __init__(self, dtype: object, shape: Sequence[int] | None = None) -> None:
        self.dtype = dtype
        self.shape = [1] if shape is None else shape

    @staticmethod
    def wrap_dtype(arg: object) -> object:
        torch = sys.modules.get("torch")
        return MockTensor(arg) if torch and isinstance(arg, torch.dtype) else arg

    def stride(self) -> tuple[int, ...]:
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))

    @staticmethod
    def data_ptr() -> int:
        return 0


def array_if_mock(value: object) -> object:
    """A real array of one element, which is repeated to fill the shape."""
    if not isinstance(value, MockTensor):
        return value
    torch, device = importlib.import_module("torch"), host.active.get_active_torch_device()
    return torch.empty((), dtype=_torch_dtype(value.dtype), device=device).expand(*value.shape)
