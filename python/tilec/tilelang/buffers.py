"""A block's own buffers: shared, fragment and local."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilec.capture import builder, memory
from tilec.capture.ir import Attribute, Value
from tilec.dtypes import DType
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError
from tilec.tilelang import rules
from tilec.tilelang.ownership import Owners
from tilec.tilelang.regions import show
from tilec.tilelang.scalars import kernel_scope
from tilec.tilelang.storage import MAX_ELEMENTS, Tensor, TensorSpec, tensor_spec

_SPACE_OF_SCOPE = {
    "shared": "shared",
    "shared.dyn": "shared",
    "local.fragment": "fragment",
    "local": "local",
}
_DEFAULT_SCOPES = {"shared": "shared.dyn", "fragment": "local.fragment", "local": "local"}


class Buffer(Tensor):
    """What `T.alloc_shared` and `T.alloc_fragment` give. It is not initialized."""

    def __init__(self, spec: TensorSpec, space: str) -> None:
        emit = builder.current()
        self._properties: dict[str, Attribute] = {"space": memory.space_attribute(space)}
        super().__init__("", spec, emit.location)
        self.space = space
        self._owners = Owners()
        if not all(isinstance(size, int) for size in spec.shape):
            raise KernelTypeError(
                f"a buffer's shape must be constant, so {show(spec.shape)} is not supported"
            )
        if not 1 <= math.prod(map(int, spec.shape)) <= MAX_ELEMENTS:
            raise KernelTypeError(
                f"a buffer holds 1 to {MAX_ELEMENTS} elements, not {show(spec.shape)}"
            )
        self._memref = emit.value("tile.alloc", (), spec.type, self._properties)

    @property
    def name(self) -> str:
        """The first name that it is bound to, which is also what the compiler's reports say."""
        return str(self._properties.get("label", ""))

    @name.setter
    def name(self, name: str) -> None:
        if name:
            self._properties["label"] = name

    def scope(self) -> str:
        return _DEFAULT_SCOPES[self.space]

    @property
    def memref(self) -> Value:
        if not self._memref.block.is_open:
            raise KernelSyntaxError(f"`{self.name}` is used outside the block that allocated it")
        if self.space != "shared":
            self._owners.note(f"`{self.name}`", reads=True, writes=True)
        return self._memref


class LocalBuffer(Buffer):
    """What `T.alloc_local` gives: an iteration's own in `T.Parallel`, and elsewhere the block's."""

    is_plain = False

    def __init__(self, spec: TensorSpec) -> None:
        super().__init__(spec, "local")
        self._is_block_wide = not kernel_scope().in_parallel

    def store(self, indices: Sequence[Value], value: Value) -> None:
        if self._is_block_wide and kernel_scope().in_parallel:
            raise KernelSyntaxError(
                f"`T.Parallel` cannot write `{self.name}`: a local buffer from outside the loop is "
                "not supported there; allocate it inside the loop, or as a fragment"
            )
        super().store(indices, value)

    def update(self, kind: str, indices: Sequence[Value], value: Value | None, order: str) -> Value:
        raise UnsupportedError(
            f"`{self.name}` is a local buffer, so atomics on it are not supported"
        )


def temporary(shape: Sequence[int], element: DType, name: str) -> Buffer:
    """A buffer that one statement needs for itself: a fragment, but local in `T.Parallel`."""
    spec = TensorSpec(tuple(shape), element, None)
    buffer = LocalBuffer(spec) if kernel_scope().in_parallel else Buffer(spec, "fragment")
    buffer.name = name
    return buffer


def check_block_wide(what: str) -> None:
    rules.current(what)
    if kernel_scope(what).in_parallel:
        raise KernelSyntaxError(f"{what} acts for the whole block, so it cannot be in `T.Parallel`")


def _allocate(what: str, shape: object, dtype: object, scope: str) -> Buffer:
    """As in TileLang, the scope decides, and the function only gives the default."""
    if scope not in _SPACE_OF_SCOPE:
        raise UnsupportedError(f"{what} does not support the scope {scope!r}")
    if scope != "local":
        check_block_wide(what)
        return Buffer(tensor_spec(shape, dtype), _SPACE_OF_SCOPE[scope])
    rules.current(what)
    kernel_scope(what)
    return LocalBuffer(tensor_spec(shape, dtype))


def alloc_shared(shape: object, dtype: object, scope: str = "shared.dyn") -> Buffer:
    return _allocate("`T.alloc_shared`", shape, dtype, scope)


def alloc_fragment(shape: object, dtype: object, scope: str = "local.fragment") -> Buffer:
    return _allocate("`T.alloc_fragment`", shape, dtype, scope)


def alloc_local(shape: object, dtype: object, scope: str = "local") -> Buffer:
    return _allocate("`T.alloc_local`", shape, dtype, scope)
