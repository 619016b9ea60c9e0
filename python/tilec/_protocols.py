"""Reads the arguments that have no C interface. The extension calls this for them alone."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from tilec import dtypes, observers
from tilec.frameworks import framework_of

_HOST = -1
_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1
_PER_THREAD_STREAM = 2
_KINDS = {"i": "int", "u": "uint", "f": "float"}


class View(NamedTuple):
    """An array's memory, as python/native/Arguments.cpp takes it."""

    address: int
    shape: tuple[int, ...]
    byte_strides: tuple[int, ...] | None
    dtype: str
    device: int | None
    """None asks the driver which GPU holds the address."""
    is_read_only: bool
    stream: int | None
    """The stream that orders work on the array, if it has one."""


def read(value: Any) -> View | int | float | None:
    """The memory of an array or the value of a scalar; None for anything else."""
    if observers.is_dry_run() and observers.is_symbolic(value):
        number: int | float = observers.example_of(value)
        return number
    if is_tensor(value):
        return _outline_tensor(value) if observers.is_dry_run() else _read_tensor(value)
    if framework_of(value) == "numpy" and not hasattr(value, "__len__"):
        scalar = value.item() if hasattr(value, "item") else None
        return scalar if isinstance(scalar, int | float) else None
    if interface := getattr(value, "__cuda_array_interface__", None):
        return _read_interface(value, interface, None)
    interface = getattr(value, "__array_interface__", None)
    if interface and isinstance(interface.get("data"), tuple):
        return _read_interface(value, interface, _HOST)
    return None


def export_dlpack(value: Any, stream: int | None) -> object:
    """A capsule of `value`, whose pending work is ordered before `stream` if there is one."""
    options: dict[str, int] = {}
    if value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES:
        options["stream"] = -1 if stream is None else stream or _LEGACY_STREAM
    try:
        return value.__dlpack__(**options, max_version=(1, 0), copy=False)
    except TypeError:  # a producer from before DLPack 1.0
        return value.__dlpack__(**options)


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def has_own_dispatch(tensor: Any) -> bool:
    """Such a subclass may be fake, or a mere wrapper of other tensors."""
    return type(tensor).__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__


def is_cupy_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def cupy_streams() -> tuple[Callable[[int], object], int]:
    """What gives CuPy's current stream on a device, and the handle that its null stream means."""
    is_per_thread = os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0") not in ("", "0")
    return sys.modules["cupy"].cuda.get_current_stream, _PER_THREAD_STREAM if is_per_thread else 0


def stream_attribute(stream: Any) -> str | None:
    """Where a stream of PyTorch or CuPy has its CUstream, which is quick to read."""
    return next((name for name in ("cuda_stream", "ptr") if hasattr(stream, name)), None)


def stream_handle(stream: Any) -> int:
    """The CUstream of an integer, or of a stream of PyTorch, NVIDIA's packages or Numba."""
    if hasattr(type(stream), "native_handle") and stream.device.type == "cuda":  # `torch.Stream`
        return int(stream.native_handle)
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, stream_attribute(stream) or "handle", stream)
    if type(handle).__name__ == "CUstream":
        handle = int(handle)
    elif type(handle).__name__ == "c_void_p":
        handle = handle.value or 0
    if isinstance(handle, int) and 0 <= handle < 1 << 64:
        return handle
    raise TypeError(f"{stream!r} is not a CUDA stream")


def _check_tensor(tensor: Any) -> None:
    """Raises unless a tensor's values are just what its address and strides lead to."""
    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"it is on the device '{tensor.device}'")
    if tensor.is_nested:
        raise ValueError("it is a nested tensor")
    if tensor.layout != sys.modules["torch"].strided:
        raise ValueError(f"its layout is {tensor.layout}; call .to_dense() first")
    if tensor.is_neg():
        raise ValueError("its negative bit is set; call .resolve_neg() first")
    if tensor.untyped_storage().device.type == "meta":
        raise ValueError("it is a fake tensor, which has no memory")
    if tensor.numel() and tensor.data_ptr() in (0, tensor.storage_offset() * tensor.element_size()):
        raise ValueError(f"this {type(tensor).__name__} has no memory, or its storage was freed")


def _read_tensor(tensor: Any) -> View:
    """Where DLPack's exchange API does not serve. `__dlpack__` would refuse `requires_grad`."""
    _check_tensor(tensor)
    stream = None
    if tensor.is_cuda:
        stream = importlib.import_module("torch").cuda.current_stream(tensor.device).cuda_stream
    return View(
        tensor.data_ptr(),
        tuple(tensor.shape),
        tuple(stride * tensor.element_size() for stride in tensor.stride()),
        str(tensor.dtype).removeprefix("torch."),
        tensor.device.index if tensor.is_cuda else _HOST,
        False,
        stream,
    )


def _outline_tensor(tensor: Any) -> View:
    """All but the memory, which a dry run does not touch."""
    return View(
        0,
        tuple(map(observers.example_of, tensor.shape)),
        tuple(observers.example_of(stride) * tensor.element_size() for stride in tensor.stride()),
        str(tensor.dtype).removeprefix("torch."),
        tensor.device.index if tensor.is_cuda else _HOST,
        False,
        None,
    )


def _read_interface(value: Any, interface: dict[str, Any], device: int | None) -> View:
    if interface.get("mask") is not None:
        raise ValueError("it is a masked array")
    address, is_read_only = interface["data"]
    strides = interface.get("strides")
    return View(
        address or 0,
        tuple(interface["shape"]),
        None if strides is None else tuple(strides),
        _dtype_name(value, interface["typestr"]),
        device,
        bool(is_read_only),
        interface.get("stream"),
    )


def _dtype_name(value: Any, typestr: str) -> str:
    order, kind, size = typestr[0], typestr[1], typestr[2:]
    if order == ">" and size != "1":
        return typestr
    if kind == "b":
        return "bool"
    if kind in _KINDS and (kind, size) != ("f", "1"):
        return f"{_KINDS[kind]}{8 * int(size)}"
    # bfloat16 and the 8-bit floats have no letters of their own, so only the array's dtype tells.
    spec = getattr(value, "dtype", None)
    dtype = dtypes.find(spec) or dtypes.CODED.get(dtypes.library_name(spec))
    return dtype.name if dtype else typestr
