"""Makes up a kernel's inputs, for the profiler and the autotuner."""

from __future__ import annotations

import enum
import importlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tilec import arrays
from tilec.errors import at_caller
from tilec.tilelang.dtypes import dtype
from tilec.tilelang.scalars import Symbolic
from tilec.tilelang.signature import Parameter
from tilec.tilelang.storage import Size, Tensor


class TensorSupplyType(enum.Enum):
    Integer = 1
    Uniform = 2
    Normal = 3
    Randn = 4
    Zero = 5
    One = 6
    Auto = 7


class KernelParam(NamedTuple):
    """What a `supply_prog` is told of a parameter."""

    name: str
    dtype: dtype
    shape: list[Size]
    strides: Sequence[Size] | None
    """None for a scalar."""

    @classmethod
    def of(cls, parameter: Parameter) -> KernelParam:
        if isinstance(parameter, Tensor):
            return cls(parameter.name, parameter.dtype, list(parameter.shape), parameter.strides)
        return cls(parameter.name, dtype(parameter.symbol.element), [], None)

    def is_scalar(self) -> bool:
        return self.strides is None

    def is_boolean(self) -> bool:
        return self.dtype == "bool"

    def is_unsigned(self) -> bool:
        return self.dtype.startswith("uint")

    def is_float8(self) -> bool:
        return self.dtype.startswith("float8")

    def is_float4(self) -> bool:
        return self.dtype.is_float4()

    def tilelang_dtype(self) -> Any:
        return self.dtype

    def torch_dtype(self) -> Any:
        return self.dtype.as_torch()


def make_inputs(
    parameters: Sequence[KernelParam],
    kind: TensorSupplyType | None,
    device: int | None,
    sizes: Mapping[str, int],
    seed: int = 0,
) -> list[Any]:
    """PyTorch tensors, uninitialized if `kind` is None. `sizes` has the symbols, by name.

    The numbers are the same at each call, and leave the user's random state alone.
    """
    torch = importlib.import_module("torch")
    where = "cpu" if device is None else f"cuda:{device}"
    generator = kind and torch.Generator(where).manual_seed(seed)
    inputs = []
    for parameter in parameters:
        if parameter.strides is None:
            inputs.append(_given(parameter.name, sizes))
            continue
        shape = [_evaluate(size, sizes) for size in parameter.shape]
        if parameter.dtype.bits == 4:
            inputs.append(_packed(shape, parameter.dtype, kind, generator, where))
            continue
        strides = [_evaluate(stride, sizes) for stride in parameter.strides]
        last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        memory = torch.empty(
            0 if 0 in shape else last + 1, dtype=parameter.torch_dtype(), device=where
        )
        if kind is not None:
            memory.copy_(_numbers(memory, parameter.dtype, kind, generator))
        inputs.append(memory.as_strided(shape, strides))
    return inputs


def get_tensor_supply(
    supply_type: TensorSupplyType = TensorSupplyType.Integer,
) -> Callable[[KernelParam], Any]:
    """A function that makes up one input, for use in a `supply_prog`."""
    seeds = itertools.count()

    def supply(parameter: KernelParam) -> Any:
        return make_inputs([parameter], supply_type, arrays.default_device(None), {}, next(seeds))[
            0
        ]

    return supply


def _given(name: str, sizes: Mapping[str, int]) -> int:
    if name not in sizes:
        raise at_caller(
            f"inputs cannot be made up without a value for `{name}`; give the profiler "
            "`input_tensors` or `dynamic_symbolic_constraints`, or tune under `set_autotune_inputs`"
        )
    return sizes[name]


def _evaluate(size: Size, sizes: Mapping[str, int]) -> int:
    if not isinstance(size, Symbolic):
        return size
    return int(size.evaluate({symbol.key: _given(symbol.name, sizes) for symbol in size.symbols}))


def _packed(
    shape: Sequence[int], held: dtype, kind: TensorSupplyType | None, generator: object, where: str
) -> Any:
    """Pairs of 4-bit elements. Every code is a small number, so random ones are all as likely."""
    torch = importlib.import_module("torch")
    pairs = torch.zeros(*shape[:-1], shape[-1] // 2, dtype=torch.uint8, device=where)
    if kind is TensorSupplyType.One:
        pairs.fill_(0x22 if held.is_float4() else 0x11)
    elif kind not in (None, TensorSupplyType.Zero):
        pairs.random_(generator=generator)
    return pairs.view(held.as_torch())


def _numbers(like: Any, held: dtype, kind: TensorSupplyType, generator: object) -> Any:
    numbers, element = like.new_empty(like.shape, dtype=dtype("float32").as_torch()), held.element
    if kind in (TensorSupplyType.Zero, TensorSupplyType.One):
        return numbers.fill_(kind is TensorSupplyType.One)
    if kind is TensorSupplyType.Integer or not element.is_float:
        end = 2 if element.kind == "bool" else 3
        return numbers.random_(-2 if element.is_signed else 0, end, generator=generator)
    if kind in (TensorSupplyType.Normal, TensorSupplyType.Randn):
        # TileLang's `Normal` has a mean of -1, and the tolerances in its scripts rely on that.
        return numbers.normal_(-1 if kind is TensorSupplyType.Normal else 0, generator=generator)
    return numbers.uniform_(-1, 1, generator=generator)
