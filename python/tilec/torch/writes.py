"""Which of its arguments a host function writes, through kernels or through PyTorch's own ops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map_only

from tilec import observers
from tilec.kernel import Kernel


def tensors_in(value: object) -> Iterator[torch.Tensor]:
    for item in value if isinstance(value, list | tuple) else (value,):
        if isinstance(item, torch.Tensor):
            yield item


def storage_of(tensor: torch.Tensor) -> int:
    """What a tensor has in common with its views, be they real or fake."""
    return int(tensor.untyped_storage()._cdata)


def written_by(kernel: Kernel, values: tuple[Any, ...]) -> Iterator[torch.Tensor]:
    for argument, value in zip(kernel.arguments, values, strict=False):
        if argument.is_written and isinstance(value, torch.Tensor):
            yield value


def _as_fake(tensor: torch.Tensor) -> torch.Tensor:
    """Given only tensors that the function closes over, an op would really run, or be refused."""
    mode = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    if mode is None or isinstance(tensor, FakeTensor):
        return tensor
    return mode.from_tensor(tensor, static_shapes=True)


class _OwnWrites(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, on_write: Callable[[torch.Tensor], None]) -> None:
        super().__init__()
        self._on_write = on_write

    def __torch_dispatch__(
        self, op: Any, types: object, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        for position, parameter in enumerate(op._schema.arguments):
            if parameter.alias_info is not None and parameter.alias_info.is_write:
                value = args[position] if position < len(args) else kwargs.get(parameter.name)
                for tensor in tensors_in(value):
                    self._on_write(tensor)
        # That op is how the fake mode itself takes in a new constant.
        if op is not torch.ops.aten.lift_fresh.default:
            args, kwargs = tree_map_only(torch.Tensor, _as_fake, (args, kwargs))
        return op(*args, **kwargs)


class AddressTakenError(Exception):
    """A kernel could write through the address unseen. This holds the argument's name."""


class _NoAddresses(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, names: Mapping[int, str]) -> None:
        super().__init__()
        self._names = names

    def __torch_function__(
        self, function: Any, types: object, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function is torch.Tensor.data_ptr and (name := self._names.get(storage_of(args[0]))):
            raise AddressTakenError(name)
        return function(*args, **(kwargs or {}))


def dry_run(call: Callable[[], Any], on_write: Callable[[torch.Tensor], None]) -> Any:
    """Makes a call whose tensors are fake. Its kernels are traced, but not launched."""

    def observe(kernel: Kernel, values: tuple[Any, ...]) -> None:
        # An output's shape may follow from a size that the kernel has compiled in.
        for argument, value in zip(kernel.arguments, values, strict=False):
            if isinstance(value, torch.Tensor):
                for fixed, given in (
                    (argument.shape, value.shape),
                    (argument.strides, value.stride()),
                ):
                    observers.pinned([n for f, n in zip(fixed or (), given, strict=False) if f])
        for tensor in written_by(kernel, values):
            on_write(tensor)

    with observers.Observing(observe, is_dry_run=True), _OwnWrites(on_write):
        return call()


def infer(function: Callable[..., Any], arguments: Mapping[str, Any]) -> frozenset[str]:
    """The names of the arguments that a call would write. They may be real or fake."""
    names: dict[int, str] = {}
    written: set[int] = set()

    # Each gets its own storage, so that one tensor passed twice is told apart.
    def stand_in(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [stand_in(name, item) for item in value]
        if not isinstance(value, torch.Tensor):
            return observers.example_of(value)
        shape, strides = stand_in(name, value.shape), stand_in(name, value.stride())
        tensor = torch.empty_strided(shape, strides, dtype=value.dtype, device=value.device)
        names[storage_of(tensor)] = name
        return tensor

    # Whatever is tracing the caller must not record this.
    with _disable_current_modes(), FakeTensorMode(allow_non_fake_inputs=True):
        fakes = {name: stand_in(name, value) for name, value in arguments.items()}
        with _NoAddresses(names):
            dry_run(lambda: function(**fakes), lambda tensor: written.add(storage_of(tensor)))
        return frozenset(name for storage, name in names.items() if storage in written)
