"""MLIR's structure as Python objects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tilec import dtypes
from tilec.dtypes import DType
from tilec.errors import Location


class Pointer(DType):
    """The element type of addresses. Get it from `pointer_to`, so that each exists once."""

    __slots__ = ("pointee", "stored")

    def __init__(self, pointee: DType) -> None:
        self.pointee = pointee
        self.stored = dtypes.uint8 if pointee is dtypes.bool_ else pointee
        """What memory holds."""
        super().__init__(f"pointer<{pointee}>", "pointer", 64, f"!tile.ptr<{self.stored.mlir}>")

    def __reduce__(self) -> tuple[object, ...]:
        return pointer_to, (self.pointee,)


_POINTERS = {dtype: Pointer(dtype) for dtype in (*dtypes.BY_NAME.values(), dtypes.float8_e8m0fnu)}


def pointer_to(pointee: DType) -> Pointer:
    return _POINTERS[pointee]


class Type:
    """A scalar type. Unlike MLIR's, it remembers whether an integer is signed."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype

    def with_dtype(self, dtype: DType) -> Type:
        """The type of an elementwise result."""
        return Type(dtype)

    def _key(self) -> object:
        return self.dtype

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return self.dtype.name


class TensorType(Type):
    """A tile held as a value."""

    __slots__ = ("shape",)

    def __init__(self, dtype: DType, shape: Sequence[int]) -> None:
        super().__init__(dtype)
        self.shape = tuple(shape)

    def with_dtype(self, dtype: DType) -> Type:
        return TensorType(dtype, self.shape)

    def _key(self) -> object:
        return self.dtype, self.shape

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class MemRefType(Type):
    """A view of memory, dense unless it has strides. `None` is known only at run time."""

    __slots__ = ("shape", "strides")

    def __init__(
        self,
        dtype: DType,
        shape: Sequence[int | None],
        strides: Sequence[int | None] | None = None,
    ) -> None:
        super().__init__(dtype)
        self.shape = tuple(shape)
        self.strides = None if strides is None else tuple(strides)

    def _key(self) -> object:
        return self.dtype, self.shape, self.strides

    def __repr__(self) -> str:
        return f"{len(self.shape)}-D array of {self.dtype}"


BOOL = Type(dtypes.bool_)
INDEX = Type(dtypes.index)


class Number(NamedTuple):
    """An integer or float attribute; a splat if the type is a tensor."""

    value: int | float
    type: Type


class SymbolRef(NamedTuple):
    name: str


class FunctionType(NamedTuple):
    inputs: Sequence[Type]


class DenseArray(NamedTuple):
    """Such as `array<i32: 2, 1>`."""

    dtype: DType
    values: Sequence[int]


class EnumAttr(NamedTuple):
    """Such as `#arith.fastmath<afn>`."""

    name: str
    case: str


class Unit:
    """An attribute that means something by being there."""


UNIT = Unit()

Attribute: TypeAlias = (
    "bool | int | str | Unit | Type | Number | SymbolRef | FunctionType | DenseArray | EnumAttr"
    " | Sequence[Attribute] | Mapping[str, Attribute]"
)


class Value:
    """An op's result or a block's argument."""

    __slots__ = ("alias", "block", "constant", "definition", "type")

    def __init__(self, type: Type, block: Block, alias: Value | None = None) -> None:
        self.type = type
        self.block = block
        self.alias = alias
        """The value that prints in this one's place. Setting it replaces all uses."""
        self.constant: int | float | None = None
        self.definition: Op | None = None

    @property
    def dtype(self) -> DType:
        return self.type.dtype


class Block:
    """The one block of a region."""

    __slots__ = ("argument_locations", "arguments", "is_open", "ops")

    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.argument_locations: dict[Value, Location] = {}
        self.ops: list[Op] = []
        self.is_open = False
        """Whether the builder is in this block or under it, so that its values can be used."""

    def add_argument(self, type: Type, location: Location | None = None) -> Value:
        argument = Value(type, self)
        self.arguments.append(argument)
        if location is not None:
            self.argument_locations[argument] = location
        return argument


class Op(NamedTuple):
    name: str
    operands: Sequence[Value]
    results: Sequence[Value]
    properties: Mapping[str, Attribute] | None
    regions: Sequence[Block | None]
    """`None` is a region with no block."""
    location: Location | None


def blocks(op: Op) -> list[Block]:
    return [block for block in op.regions if block is not None]


def walk(ops: Sequence[Op]) -> Iterator[Op]:
    """The ops and all that is nested in them, in order."""
    for op in ops:
        yield op
        for block in blocks(op):
            yield from walk(block.ops)
