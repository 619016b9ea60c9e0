"""`T.make_tensor`: a tensor at an address that the kernel has loaded."""

from __future__ import annotations

from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import arith, atomics, builder, memory
from tilec.capture.ir import Type, Value, pointer_to
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import rules, scalars
from tilec.tilelang.storage import Tensor, TensorSpec, tensor_spec


class AddressedTensor(Tensor):
    """Its shape guards each access, as a parameter's does."""

    is_plain = False

    def __init__(self, address: Value, spec: TensorSpec) -> None:
        super().__init__("", spec, builder.current().location)
        self._start = memory.cast_pointer(address, pointer_to(spec.element))

    def _pointer(self, indices: Sequence[Value]) -> Value:
        pointer = self._start
        for index, stride in zip(indices, self.strides, strict=True):
            step = arith.mul(index, scalars.to_index(stride, "a stride"))
            pointer = memory.offset(pointer, arith.cast(step, dtypes.int64))
        return pointer

    def _zero(self) -> Value:
        return builder.current().constant(0, Type(self.spec.element))

    def load(self, indices: Sequence[Value]) -> Value:
        return self.guard(indices, lambda: memory.load(self._pointer(indices)), self._zero())[0]

    def store(self, indices: Sequence[Value], value: Value) -> None:
        self.guard(indices, lambda: memory.store(self._pointer(indices), value))

    def update(self, kind: str, indices: Sequence[Value], value: Value | None, order: str) -> Value:
        def access() -> Value:
            return atomics.update(kind, self._pointer(indices), (), value, order=order)

        return self.guard(indices, access, self._zero())[0]


def make_tensor(
    ptr: object, shape: object, dtype: object = "float32", strides: object = None
) -> Tensor:
    rules.current("`T.make_tensor`")
    scalars.kernel_scope("`T.make_tensor`")
    address = scalars.operand(scalars.integer(ptr, "an address"))
    if (held := scalars.element_type(address)).bits != 64:
        raise KernelTypeError(f"an address has 64 bits, so it cannot be {held}")
    spec = tensor_spec(shape, dtype, strides)
    if spec.element.kind == "code":
        raise UnsupportedError(f"`T.make_tensor` of {spec.element} is not supported")
    return AddressedTensor(scalars.convert(address, held), spec)
