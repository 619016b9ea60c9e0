"""Creates ops. While a function is traced, its builder is ambient, so operators can emit."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from tilec import dtypes
from tilec.capture import floats, literals
from tilec.capture.ir import (
    Attribute,
    Block,
    FunctionType,
    Number,
    Op,
    Pointer,
    TensorType,
    Type,
    Value,
)
from tilec.errors import KernelSyntaxError, Location

# Both are far above real kernels. They end a runaway unrolling within seconds.
_MAX_OPS = 50_000
_MAX_NESTING = 200


class _Ambient(threading.local):
    builder: Builder | None = None


_ambient = _Ambient()


def current() -> Builder:
    """The builder of the function that this thread is tracing."""
    if _ambient.builder is None:
        raise KernelSyntaxError("a kernel's run-time values cannot be used outside the kernel")
    return _ambient.builder


class Builder:
    """Appends ops to the innermost open block. An op is created after its regions are filled."""

    def __init__(self, location: Location | None = None) -> None:
        self.module = Block()
        self.block = self.module
        self.location = location
        """What new ops get, and where an error with no place of its own points."""
        self._outer: list[Block] = []
        self._ops = 0
        self._constants: dict[tuple[Type, int], Value] = {}

    @contextmanager
    def ambient(self) -> Iterator[None]:
        """Makes this the thread's current builder."""
        previous, _ambient.builder = _ambient.builder, self
        try:
            yield
        finally:
            _ambient.builder = previous

    def push(self, block: Block) -> None:
        if len(self._outer) >= _MAX_NESTING:
            raise KernelSyntaxError(
                f"run-time branches, loops and returns nest more than {_MAX_NESTING} deep"
            )
        self._outer.append(self.block)
        self.block = block
        block.is_open = True

    def pop(self) -> None:
        self.block.is_open = False
        self.block = self._outer.pop()

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """Appends to `block`, which is or will be a region of an op in the current block."""
        self.push(block)
        try:
            yield block
        finally:
            self.pop()

    def create(
        self,
        name: str,
        operands: Sequence[Value] = (),
        results: Sequence[Type] = (),
        properties: Mapping[str, Attribute] | None = None,
        regions: Sequence[Block | None] = (),
    ) -> list[Value]:
        self._ops += 1
        if self._ops > _MAX_OPS:
            raise KernelSyntaxError(
                f"the kernel unrolls to more than {_MAX_OPS} operations; use a run-time loop"
            )
        for operand in operands:
            if not operand.block.is_open:
                raise KernelSyntaxError(
                    "this uses a run-time value outside the branch, loop or kernel that computed it"
                )
        values = [Value(type, self.block) for type in results]
        op = Op(name, operands, values, properties, regions, self.location)
        self.block.ops.append(op)
        for value in values:
            value.definition = op
        return values

    def value(
        self,
        name: str,
        operands: Sequence[Value],
        type: Type,
        properties: Mapping[str, Attribute] | None = None,
    ) -> Value:
        """Creates an op that has one result."""
        return self.create(name, operands, (type,), properties)[0]

    def constant(self, number: int | float, type: Type) -> Value:
        """`number` as a run-time cast would convert it to `type`, in every element."""
        dtype = type.dtype
        if isinstance(dtype, Pointer):
            address = self.constant(number, type.with_dtype(dtypes.int64))
            return self.value("tile.cast_pointer", (address,), type)
        if dtype.is_float:
            bits = floats.encode(number, dtype)
        else:
            number = bits = int(literals.to_integer(number, dtype))

        value = self._constants.get((type, bits))
        if value is None or not value.block.is_open:
            # Scalars go to the top of the function, where every later op can share them.
            at_top = len(self._outer) > 1 and not isinstance(type, TensorType)
            block = self._outer[1] if at_top else self.block
            value = self._constants[type, bits] = Value(type, block)
            value.constant = number
            properties = {"value": Number(number, type)}
            block.ops.append(Op("arith.constant", (), (value,), properties, (), self.location))
        return value

    def function(self, op: str, name: str, body: Block, argument_names: Sequence[str]) -> None:
        """Creates a `tile.kernel` or a host `func.func`, with the body's arguments."""
        attributes: list[Attribute] = []
        for argument, argument_name in zip(body.arguments, argument_names, strict=True):
            own = argument.dtype
            dtype, stored = (own.pointee, own.stored) if isinstance(own, Pointer) else (own, own)
            if dtype.kind == "code":
                dtype = stored = dtypes.uint8
            unsigned = {"tile.dtype": dtype.name} if stored.kind == "uint" else {}
            attributes.append({"tile.name": argument_name, **unsigned})
        properties: dict[str, Attribute] = {
            "sym_name": name,
            "function_type": FunctionType([argument.type for argument in body.arguments]),
            "arg_attrs": attributes,
        }
        self.create(op, properties=properties, regions=[body])
