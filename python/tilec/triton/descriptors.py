"""`TensorDescriptor`, a descriptor that the host makes and passes to a kernel."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any

from tilec import arrays
from tilec.capture.missing import Missing
from tilec.errors import at_caller


@dataclasses.dataclass
class _Settings:
    """What is compiled in. The dispatcher keys a dataclass by its present fields."""

    block_shape: Sequence[int]
    padding: str


class TensorDescriptor(tuple[Any, ...]):
    """A tuple, so that a launch takes it apart with no call into Python for its array and sizes."""

    __slots__ = ()
    _fields = ("base", "shape", "strides", "settings")
    base, shape, strides, settings = (property(operator.itemgetter(n)) for n in range(4))

    def __new__(
        cls,
        base: object,
        shape: Sequence[int],
        strides: Sequence[int],
        block_shape: Sequence[int],
        padding: str = "zero",
        round_f32_to_tf32: bool = False,
    ) -> TensorDescriptor:
        if round_f32_to_tf32:
            Missing("round_f32_to_tf32")()
        if not len(shape) == len(strides) == len(block_shape) > 0:
            raise at_caller("`shape`, `strides` and `block_shape` need one entry for each axis")
        if strides[-1] != 1:
            raise at_caller(f"a descriptor's last stride must be 1, not {strides[-1]}")
        if not all(0 <= size < 2**31 for size in shape):
            raise at_caller(f"a descriptor's sizes must fit in int32, unlike {tuple(shape)}")
        members = base, tuple(shape), tuple(strides), _Settings(block_shape, padding)
        return super().__new__(cls, members)

    @staticmethod
    def from_tensor(
        tensor: object,
        block_shape: Sequence[int],
        padding: str = "zero",
        round_f32_to_tf32: bool = False,
    ) -> TensorDescriptor:
        info = arrays.describe(tensor)
        if info is None:
            raise at_caller(f"expected an array, but got a {type(tensor).__name__}")
        # The stride of an axis with one element means nothing, and frameworks differ on it.
        strides = (*info.strides[:-1], 1) if info.shape[-1:] == (1,) else info.strides
        return TensorDescriptor(
            tensor, info.shape, strides, block_shape, padding, round_f32_to_tf32
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.settings, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name not in vars(self.settings):
            raise AttributeError(f"a descriptor's `{name}` cannot be set; make another descriptor")
        setattr(self.settings, name, value)


class NullAllocator:
    """What `set_allocator` is given to take an allocator back."""


def set_allocator(allocator: object) -> None:
    """Triton keeps a kernel's descriptors in memory from this. tilec's need none."""
