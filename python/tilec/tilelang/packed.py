"""Tensors of 4-bit elements. Neighbours on the last axis share a byte, the first in its low half.

Only arrays are packed. In a buffer or a scalar, each element has a byte to itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec import arrays, dtypes
from tilec.capture import arith, builder, codes
from tilec.capture.ir import Block, MemRefType, Value, blocks, walk
from tilec.errors import ArgumentError, KernelTypeError, Location, UnsupportedError
from tilec.tilelang import sweeps
from tilec.tilelang.linear import is_even
from tilec.tilelang.regions import Region, as_value, show
from tilec.tilelang.scalars import convert, kernel_scope
from tilec.tilelang.storage import Tensor, TensorSpec

_TORCH_PAIRS = "float4_e2m1fn_x2"


def _half_byte(value: Value) -> Value:
    byte = codes.as_byte(value)
    return arith.bit_and(byte, arith.like(0xF, byte))


def _byte_at(indices: Sequence[Value]) -> list[Value]:
    return [*indices[:-1], arith.floor_div(indices[-1], as_value(2))]


def _shift_at(indices: Sequence[Value]) -> Value:
    half = arith.floor_mod(indices[-1], as_value(2))
    return arith.cast(arith.mul(half, as_value(4)), dtypes.uint8)


class PackedTensor(Tensor):
    """Its rows hold whole bytes, so an element is in range just where its byte is."""

    is_plain = False

    def __init__(self, name: str, spec: TensorSpec, location: Location | None) -> None:
        if spec.strides is not None:
            raise UnsupportedError(f"a tensor of {spec.element} with strides is not supported")
        if not spec.shape or (isinstance(spec.shape[-1], int) and spec.shape[-1] % 2):
            raise KernelTypeError(
                f"a byte holds two of {spec.element}, so a tensor's last size must be even, "
                f"but the shape is {show(spec.shape)}"
            )
        super().__init__(name, spec, location)

    @property
    def type(self) -> MemRefType:
        *outer, last = self.spec.type.shape
        return MemRefType(dtypes.uint8, [*outer, last and last // 2])

    def load(self, indices: Sequence[Value]) -> Value:
        byte = arith.shift_right(super().load(_byte_at(indices)), _shift_at(indices))
        return codes.from_low_bits(byte, self.spec.element)

    def store(self, indices: Sequence[Value], value: Value) -> None:
        """Another thread may be writing the byte's other half, so this takes atomics."""
        if self._make_loads_atomic not in (steps := kernel_scope().final_checks):
            steps.append(self._make_loads_atomic)
        at, shift, bits = _byte_at(indices), _shift_at(indices), _half_byte(value)
        zeros = arith.shift_left(arith.bit_xor(bits, arith.like(0xF, bits)), shift)
        # Neither step changes an element that has the value already, so threads may repeat it.
        self._atomic("and", at, arith.bit_not(zeros), "relaxed")
        self._atomic("or", at, arith.shift_left(bits, shift), "relaxed")

    def _make_loads_atomic(self) -> None:
        """A plain load of one half of a byte would race with an atomic on the other."""
        emit, launch, memref = builder.current(), kernel_scope().launch, self.memref
        assert launch is not None
        with emit.inside(Block()) as scratch:
            self._atomic("load", [as_value(0)] * len(self.shape), None, "relaxed")
        atomic = scratch.ops[-1]
        for block in [launch.body, *(b for op in walk(launch.body.ops) for b in blocks(op))]:
            block.ops[:] = [
                op._replace(name=atomic.name, properties=atomic.properties)
                if op.name == "memref.load" and op.operands[0] is memref
                else op
                for op in block.ops
            ]

    def store_pair(self, indices: Sequence[Value], first: Value, second: Value) -> None:
        high = arith.shift_left(_half_byte(second), arith.like(4, codes.as_byte(second)))
        super().store(_byte_at(indices), arith.bit_or(_half_byte(first), high))

    def allocate(self, shape: Sequence[int], like: object, target: str | None) -> Any:
        if shape[-1] % 2:
            raise ArgumentError(
                f"{self.name} would have the shape {tuple(shape)}, but a byte holds two of "
                f"{self.dtype}, so the last size must be even",
                self.location,
            )
        return arrays.empty([*shape[:-1], shape[-1] // 2], dtypes.uint8, like, target)

    def as_bytes(self, array: Any) -> Any:
        """An argument as the compiled kernel takes it. The launch refuses what is no uint8 then."""
        held = dtypes.library_name(getattr(array, "dtype", None))
        if held == "int8" or (held == _TORCH_PAIRS and self.dtype.is_float4()):
            return _viewed(array, dtypes.uint8)
        return array

    def as_result(self, array: Any) -> Any:
        """An output with the dtype that TileLang gives it. Only PyTorch has one for float4."""
        if self.dtype.is_float4() and arrays.framework_of(array) == "torch":
            return array.view(self.dtype.as_torch())
        return _viewed(array, dtypes.int8) if self.spec.element is dtypes.int4 else array


def _viewed(array: Any, dtype: dtypes.DType) -> Any:
    return array.view(dtype.as_torch() if arrays.framework_of(array) == "torch" else dtype.name)


def in_global_memory(name: str, spec: TensorSpec, location: Location | None) -> Tensor:
    """A parameter, an output or a workspace."""
    return (PackedTensor if spec.element.bits == 4 else Tensor)(name, spec, location)


def move_pairs(source: Region, target: Region) -> bool:
    """Copies with no atomics, if the target is provably whole bytes of a packed tensor."""
    tensor = target.tensor
    if not isinstance(tensor, PackedTensor):
        return False
    *outer, length = target.extents
    if not isinstance(length, int) or length % 2 or not is_even(target.origin[-1]):
        return False

    def visit(steps: sweeps.Steps) -> None:
        # A row of one byte has no step of its own.
        *row, pair = [*steps, as_value(0)] if length == 2 else steps
        even = arith.mul(pair, as_value(2))
        first, second = (
            convert(sweeps.element(source, [*row, column]).emitted(), tensor.spec.element)
            for column in (even, arith.add(even, as_value(1)))
        )
        tensor.store_pair(target.indices([*row, even]), first, second)

    sweeps.each([*outer, length // 2], visit, [source])
    return True
