"""What a kernel can assign to: the elements of its tensors, and `T.alloc_var` variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, NoReturn

from tilec import arrays
from tilec.capture import arith, atomics, builder, memory
from tilec.capture.flow import Flow
from tilec.capture.ir import BOOL, INDEX, Block, MemRefType, Value
from tilec.capture.source import caller_location
from tilec.capture.values import describe
from tilec.dtypes import DType
from tilec.errors import KernelSyntaxError, KernelTypeError, Location, TileError, UnsupportedError
from tilec.tilelang.dtypes import dtype, no_arithmetic, stored_as
from tilec.tilelang.missing import POINTER, TENSOR_NAMES, attribute
from tilec.tilelang.ownership import Owners
from tilec.tilelang.regions import Region, sliced, squeeze
from tilec.tilelang.scalars import (
    Expr,
    Scalar,
    Symbolic,
    as_symbolic,
    bounds_of,
    convert,
    integer,
    kernel_scope,
    operand,
    subscript,
    to_index,
)

Size = int | Symbolic

MAX_ELEMENTS = 2**20
"""Of a buffer."""


class TensorSpec(NamedTuple):
    """What `T.Tensor(...)` gives. With no strides, the tensor is dense and row-major."""

    shape: tuple[Size, ...]
    element: DType
    strides: tuple[Size, ...] | None

    @property
    def type(self) -> MemRefType:
        def static(sizes: Sequence[Size]) -> list[int | None]:
            return [size if isinstance(size, int) else None for size in sizes]

        strides = None if self.strides is None else static(self.strides)
        return MemRefType(self.element, static(self.shape), strides)


def _sizes(sizes: object, what: str) -> tuple[Size, ...]:
    checked = tuple(
        integer(as_symbolic(s), what)
        for s in (sizes if isinstance(sizes, (tuple, list)) else [sizes])
    )
    for size in checked:
        if not isinstance(size, Symbolic) and not (isinstance(size, int) and 0 <= size < 2**63):
            raise KernelTypeError(f"{what} cannot be {describe(size)}")
    return checked


def tensor_spec(shape: object, dtype: object, strides: object = None) -> TensorSpec:
    try:
        steps = None if strides is None else _sizes(strides, "a stride")
        element = stored_as("int64" if dtype is POINTER else dtype)
        spec = TensorSpec(_sizes(shape, "a size"), element, steps)
        if steps is not None and len(steps) != len(spec.shape):
            raise KernelTypeError(
                f"the shape has {len(spec.shape)} axes, but the strides {len(steps)}"
            )
    except TileError as error:
        error.location = error.location or caller_location()
        raise
    return spec


class Data(NamedTuple):
    """What `tensor.data` gives."""

    tensor: Tensor


class TensorAnnotation:
    """`T.Tensor(shape, dtype)`, which can be subscripted too."""

    def __call__(
        self,
        shape: object,
        dtype: object = "float32",
        data: object = None,
        strides: object = None,
        scope: str | None = None,
        **placement: object,
    ) -> Any:
        """With another tensor's `data`, it is a view of that."""
        for name in placement:
            raise UnsupportedError(f"a tensor's `{name}` is not supported", caller_location())
        if scope not in (None, data.tensor.scope() if isinstance(data, Data) else "global"):
            raise UnsupportedError(f"the scope {scope!r} is not supported here", caller_location())
        if data is None:
            return tensor_spec(shape, dtype, strides)
        if not isinstance(data, Data) or strides is not None:
            raise UnsupportedError(
                "`data` is not supported but as another tensor's `.data`, and with no `strides`"
            )
        from tilec.tilelang.views import view  # Views are built on this module.

        return view(data.tensor, shape, dtype)

    def __getitem__(self, keys: object) -> Any:
        if isinstance(keys, tuple) and any(isinstance(key, (tuple, list, str)) for key in keys):
            return self(*keys)
        return self(keys)

    def from_ptr(
        self, pointer_var: object, shape: object, dtype: object = "float32", strides: object = None
    ) -> Tensor:
        from tilec.tilelang.pointers import make_tensor  # It is built on this module.

        return make_tensor(pointer_var, shape, dtype, strides)


class StridedTensorAnnotation(TensorAnnotation):
    def __call__(  # type: ignore[override]
        self, shape: object, strides: object, dtype: object = "float32", scope: str | None = None
    ) -> Any:
        return super().__call__(shape, dtype, None, strides, scope)


class BufferAnnotation:
    """`T.SharedBuffer(shape, dtype)` and its kin, which only document a macro's parameter."""

    def __call__(self, *args: object, **kwargs: object) -> BufferAnnotation:
        return self

    __getitem__ = __call__


def guarded(condition: Value, access: Callable[[], Value | None], *fills: Value) -> list[Value]:
    """Emits an access that happens only where the condition holds, else gives `fills`."""
    emit = builder.current()
    with emit.inside(Block()) as body:
        result = access()
        emit.create("tile.yield", [] if result is None else [result])
    return emit.create("tile.guard", (condition, *fills), [f.type for f in fills], regions=[body])


class Tensor:
    """A tensor parameter or output, inside its function. Buffers and views derive from it."""

    space = "global"
    is_plain = True
    """Whether an op may take `memref` for the whole of it."""

    def __init__(self, name: str, spec: TensorSpec, location: Location | None) -> None:
        self.name = name
        self.spec = spec
        self.location = location
        self.shape = spec.shape
        self.dtype = dtype(spec.element)
        self.is_accessed = False

    @property
    def strides(self) -> Sequence[Size]:
        dense: list[Any] = [1] * len(self.shape)
        for axis in reversed(range(len(dense) - 1)):
            dense[axis] = dense[axis + 1] * self.shape[axis + 1]
        return self.spec.strides or tuple(dense)

    @property
    def type(self) -> MemRefType:
        """Of the array that a launch passes for it."""
        return self.spec.type

    def allocate(self, shape: Sequence[int], like: object, target: str | None) -> Any:
        """Such an array, which follows `like` or else goes to `target`."""
        return arrays.empty(shape, self.spec.element, like, target)

    @property
    def data(self) -> Data:
        return Data(self)

    def scope(self) -> str:
        return "global" if self.owner is self else self.owner.scope()

    def same_as(self, other: object) -> bool:
        return self is other

    def __getattr__(self, name: str) -> Any:
        return attribute("tensor", name, TENSOR_NAMES)

    @property
    def memref(self) -> Value:
        memrefs = kernel_scope(f"an access to `{self.name}`").memrefs
        if self not in memrefs:
            raise KernelSyntaxError(f"`{self.name}` belongs to another function")
        self.is_accessed = True
        return memrefs[self]

    @property
    def owner(self) -> Tensor:
        """The tensor or buffer whose memory this is."""
        return self

    def load(self, indices: Sequence[Value]) -> Value:
        return memory.read_element(self.memref, indices)

    def store(self, indices: Sequence[Value], value: Value) -> None:
        memory.write(self.memref, indices, value)

    def update(self, kind: str, indices: Sequence[Value], value: Value | None, order: str) -> Value:
        """An atomic step, which gives the old element."""
        if self.spec.element.kind == "code":
            raise no_arithmetic(self.spec.element)
        return self._atomic(kind, indices, value, order)

    def _atomic(
        self, kind: str, indices: Sequence[Value], value: Value | None, order: str
    ) -> Value:
        scope = "device" if self.space == "global" else "block"
        return atomics.update(kind, self.memref, indices, value, order=order, scope=scope)

    def guard(
        self, indices: Sequence[Value], access: Callable[[], Value | None], *fills: Value
    ) -> list[Value]:
        """Emits an access that happens only where the indices are in range, else gives `fills`."""
        emit, tests = builder.current(), []
        for position, size in zip(indices, self.shape, strict=True):
            tests.append(arith.compare("ge", position, emit.constant(0, INDEX)))
            tests.append(arith.compare("lt", position, to_index(size, "a size")))
        inside = reduce(arith.bit_and, tests) if tests else emit.constant(1, BOOL)
        return guarded(inside, access, *fills)

    def _keys(self, key: object) -> Sequence[object]:
        keys = key if isinstance(key, (tuple, list)) else [key]
        if len(keys) != len(self.shape):
            raise KernelTypeError(
                f"`{self.name}` has {len(self.shape)} axes but got {len(keys)} indices"
            )
        return keys

    def element_at(self, key: object) -> Element:
        keys = self._keys(key)
        if any(isinstance(k, slice) for k in keys):
            raise UnsupportedError("a slice cannot be assigned to; use `T.copy` or `T.fill`")
        kernel_scope(f"an access to `{self.name}`")
        indices = []
        for given, size in zip(keys, self.shape, strict=True):
            position = subscript(given, "an index")
            if bounds_of(position)[1] < 0:  # Only a provably negative index counts from the end.
                position += size
            indices.append(to_index(position, "an index"))
        return Element(self, indices, keys)

    def __getitem__(self, key: object) -> Scalar | Region:
        keys = self._keys(key)
        if any(isinstance(k, slice) for k in keys):
            return sliced(self, keys)
        return self.element_at(keys).emitted()

    def __setitem__(self, key: object, value: object) -> None:
        keys = self._keys(key)
        if not isinstance(value, tuple) or not any(isinstance(k, slice) for k in keys):
            self.element_at(keys).store(value)
            return
        # A tuple stands for one of TileLang's vectors, as `T.atomic_addx2` gives.
        region = sliced(self, keys)
        if squeeze(region.extents) != squeeze([len(value)]):
            raise KernelTypeError(f"{len(value)} values cannot be assigned to {region}")
        for step, each in enumerate([operand(each) for each in value]):
            Element(self, region.indices([to_index(step, "an index")])).store(each)

    def __iter__(self) -> Iterator[NoReturn]:
        raise KernelTypeError(f"`{self.name}` cannot be iterated; index it in a loop")

    def __bool__(self) -> bool:
        raise KernelTypeError(f"`{self.name}` is a tensor, so it cannot be a condition")

    def __repr__(self) -> str:
        return f"<tensor {self.name}>"


class Reference(Expr):
    """A place that holds a scalar. A name bound to one stores into it when assigned."""

    def store(self, value: object) -> None:
        raise NotImplementedError


class Element(Reference):
    """An element of a tensor. The compiler guards each access that may be out of range."""

    def __init__(
        self, tensor: Tensor, indices: Sequence[Value], keys: Sequence[object] = ()
    ) -> None:
        self.tensor = tensor
        self.element = tensor.spec.element
        self.indices = indices
        self.keys = keys
        """The subscript as it was written, which `T.copy` takes as an origin."""

    def _load(self) -> Value:
        return self.tensor.load(self.indices)

    def emitted(self) -> Scalar:
        scope = kernel_scope()
        scope.loaded.add(self.tensor)
        fill = scope.safe_values.get(self.tensor) if self.indices else None
        if fill is None:
            return Loaded(self._load(), self)
        return Loaded(self.tensor.guard(self.indices, self._load, fill)[0], self)

    def store(self, value: object) -> None:
        self.tensor.store(self.indices, convert(operand(value), self.element))


class Loaded(Scalar):
    """The value of `A[i]`, which remembers its place in case a macro takes it as a `T.Ref`."""

    def __init__(self, value: Value, origin: Element) -> None:
        super().__init__(value, is_data=True)
        self.origin = origin


class Variable(Reference):
    """A `T.alloc_var`. It has no storage: branches yield its value, and loops carry it."""

    def __init__(self, flow: Flow, element: DType, initial: object) -> None:
        self.flow = flow
        self.element = element
        self.block = flow.builder.block
        self.cell = flow.new_variable("this variable", self._converted(initial))
        self.owners = Owners()
        self.owners.note(self.cell.label, writes=True)

    def _converted(self, value: object) -> Scalar:
        return Scalar(convert(operand(value), self.element), is_data=True)

    def check_scope(self) -> None:
        if not self.block.is_open:
            raise KernelSyntaxError(
                f"{self.cell.label} is used outside the block that allocated it"
            )

    def emitted(self) -> Scalar:
        return Reading(self).emitted()

    def store(self, value: object) -> None:
        self.check_scope()
        self.owners.note(self.cell.label, writes=True)
        self.flow.write(self.cell, self._converted(value))

    def __getitem__(self, key: object) -> Reading:
        _check_zero(key)
        return Reading(self)

    def __setitem__(self, key: object, value: object) -> None:
        _check_zero(key)
        self.store(value)


class Reading(Expr):
    """A variable's value at one moment. It counts as read only once used, which a `T.Ref` isn't."""

    def __init__(self, origin: Variable) -> None:
        origin.check_scope()
        self.origin = origin
        self.element = origin.element
        self._state = origin.cell.state
        self._location = origin.flow.builder.location

    def emitted(self) -> Scalar:
        self.origin.owners.note(self.origin.cell.label, reads=True)
        for mark in self._state.marks:
            mark.on_read(self.origin.cell, self._location)
        assert isinstance(self._state.value, Scalar)
        return self._state.value

    def __getitem__(self, key: object) -> Reading:
        return self.origin[key]

    def __setitem__(self, key: object, value: object) -> None:
        self.origin[key] = value

    def __iter__(self) -> Iterator[NoReturn]:
        raise KernelTypeError("a scalar cannot be iterated")


def _check_zero(key: object) -> None:
    if not isinstance(key, int) or key != 0:
        raise KernelTypeError("a variable has one element, so its only index is 0")


def read_only_load(load_or_buf: object, index: object = None) -> Expr:
    """`T.__ldg`, whose choice of a cache is left to the compiler."""
    loaded = load_or_buf[index] if isinstance(load_or_buf, Tensor) else load_or_buf
    if not isinstance(loaded, Loaded):
        raise KernelTypeError(f"`T.__ldg` takes an element of a tensor, not {describe(loaded)}")
    return loaded


def annotate_safe_value(safe_value_map: Mapping[object, object]) -> None:
    """Sets what an out-of-range load from each tensor gives in this kernel, in place of zero."""
    scope = kernel_scope("`T.annotate_safe_value`")
    for tensor, value in safe_value_map.items():
        if not isinstance(tensor, Tensor):
            raise KernelTypeError(f"a safe value belongs to a tensor, not to {describe(tensor)}")
        if tensor in scope.loaded:
            raise KernelSyntaxError(
                f"annotate `{tensor.name}` before the kernel's first load of it"
            )
        fill = operand(value)
        if tensor.spec.element.kind == "code":
            fill = Scalar(convert(fill, tensor.spec.element))
        bare = fill.value if isinstance(fill, Scalar) else fill
        scope.safe_values[tensor] = memory.padding(bare, tensor.spec.element)
