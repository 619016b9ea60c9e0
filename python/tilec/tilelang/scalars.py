"""TileLang's run-time scalars, and how their dtypes combine.

A `Scalar` has been emitted. A `Symbolic` is an expression over a function's sizes and scalar
arguments; it needs no kernel, so it can stand in a shape, and each kernel that uses it emits it.

Indices and sizes are *exact*: their dtype reads int32, but they are `index` in the IR, and so is
integer arithmetic on them. That is what lets a tensor have more than 2^31 elements.

*Data* is what derives from a load or a variable. It wraps at its dtype, even where an index is
mixed in, except that the arithmetic written inside a subscript is exact as well.
"""

from __future__ import annotations

import math
import numbers
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

from tilec import dtypes
from tilec.capture import arith, builder, codes, floats, literals
from tilec.capture.ir import INDEX, Block, Type, Value
from tilec.capture.values import RuntimeValue, describe
from tilec.dtypes import DType
from tilec.errors import KernelSyntaxError, KernelTypeError
from tilec.tilelang import missing
from tilec.tilelang.dtypes import dtype, no_arithmetic, stored_as

Bounds = tuple[float, float]
"""The least and the greatest value that an exact scalar can have."""

UNBOUNDED = (-math.inf, math.inf)

# A larger literal is a hash's multiplier, not a size, and must be free to wrap.
_LARGEST_EXACT_LITERAL = 2**48

_EXACT_IN_SUBSCRIPTS = ("add", "sub", "mul", "neg", "floordiv")


class Expr(RuntimeValue):
    """Any scalar that is not a Python number."""

    element: DType

    def emitted(self) -> Scalar:
        """Its value here and now."""
        raise NotImplementedError

    @property
    def dtype(self) -> dtype:
        return dtype(self.element)

    def astype(self, dtype: object) -> Any:
        return OPERATIONS["cast"](self, stored_as(dtype))

    def apply(self, op: str, *operands: Any) -> Any:
        if op not in OPERATIONS:
            raise KernelTypeError(f"`{op}` is not an operation on scalars")
        return OPERATIONS[op](*operands)

    def parts(self) -> Sequence[Value]:
        return ()

    def printed(self) -> Sequence[Value]:
        value = self.emitted().value
        return (codes.decode(value) if value.dtype.kind == "code" else value,)

    def rebuild(self, parts: Sequence[Value]) -> RuntimeValue:
        return self

    def type_key(self) -> object:
        return self.element

    def __repr__(self) -> str:
        return f"<run-time {self.element}>"


class Scalar(Expr):
    def __init__(
        self,
        value: Value,
        element: DType | None = None,
        bounds: Bounds = UNBOUNDED,
        *,
        is_data: bool = False,
    ) -> None:
        self.value = value
        self.is_exact = value.dtype is dtypes.index
        self.element = (element or dtypes.int32) if self.is_exact else value.dtype
        self.bounds = bounds
        self.is_data = is_data and self.element is not dtypes.bool_
        self.position: Value | None = None
        """For data, the `index` that it is as a subscript, if that can differ."""
        self.recipe: tuple[Operation, Sequence[Any]] | None = None
        """How it was computed, if from nothing but sizes and scalar arguments."""

    def as_position(self) -> Scalar:
        """What it means in a subscript."""
        return Scalar(self.position or arith.cast(self.value, dtypes.index))

    def emitted(self) -> Scalar:
        return self

    def parts(self) -> Sequence[Value]:
        return (self.value,)

    def rebuild(self, parts: Sequence[Value]) -> RuntimeValue:
        return Scalar(parts[0], self.element, is_data=self.is_data)


class Index(Scalar):
    """A block's or a loop's only index, which `as bx` and `as (bx,)` both bind."""

    def __iter__(self) -> Iterator[Scalar]:
        yield self


class ThreadIndex(Index):
    """A thread's place along one axis of its block."""

    def __init__(self, value: Value, axis: int, extent: int) -> None:
        super().__init__(value, None, (0, extent - 1))
        self.axis = axis


Operand = Scalar | int | float
"""What an operation's `emit` takes. Python's numbers are strong: int32 and float32."""


class Operation:
    """A function of scalars.

    `emit` builds its IR. `evaluate`, if there is one, is its meaning on Python's numbers: for
    constants, and for the sizes of outputs.
    """

    def __init__(
        self,
        name: str,
        emit: Callable[..., Scalar],
        evaluate: Callable[..., Any] | None = None,
        symbol: str | None = None,
    ) -> None:
        self.name = self.__name__ = name
        self.emit = emit
        self.evaluate = evaluate
        self.symbol = symbol
        OPERATIONS[name] = self

    def __call__(self, *arguments: object) -> Any:
        operands = [a if isinstance(a, (Expr, DType)) else number(a) for a in arguments]
        scalars = [operand for operand in operands if isinstance(operand, Expr)]
        for scalar in scalars:  # `common_type` decides for the binary operators.
            if scalar.element.kind == "code" and self.name != "cast" and not self.symbol:
                raise no_arithmetic(scalar.element)
        can_wait = (isinstance(s, Symbolic) and not (s.symbols and in_kernel()) for s in scalars)
        if not all(can_wait):
            result = self._run([o.emitted() if isinstance(o, Expr) else o for o in operands])
            if all(
                isinstance(s, Symbolic) or (isinstance(s, Scalar) and s.recipe) for s in scalars
            ):
                result.recipe = result.recipe or (self, operands)
            return result
        if not scalars and self.evaluate and all(isinstance(o, int) for o in operands):
            return self.evaluate(*operands)
        return Symbolic(self, operands)

    def _run(self, operands: Sequence[Any]) -> Scalar:
        result = self.emit(*operands)
        if not has_data(*operands):
            return result
        data = Scalar(convert(result, result.element), is_data=True)
        if result.element is dtypes.int32 and self.name in _EXACT_IN_SUBSCRIPTS:
            result = self.emit(*[o.as_position() if isinstance(o, Scalar) else o for o in operands])
        if result.is_exact:
            data.position = result.value
        return data


OPERATIONS: dict[str, Operation] = {}
"""By name. `operations` fills it."""


class Symbolic(Expr):
    def __init__(self, operation: Operation, operands: Sequence[Any]) -> None:
        self.operation = operation
        self.operands = operands
        found = {s.key: s for o in operands if isinstance(o, Symbolic) for s in o.symbols}
        self.symbols: Sequence[Symbol] = list(found.values())
        # Emitting into a scratch block finds the type, and any error, by the one set of rules.
        scratch = builder.Builder()
        with scratch.ambient(), scratch.inside(Block()) as block:
            sample = operation.emit(
                *[
                    Scalar(Value(o.type, block), o.element) if isinstance(o, Symbolic) else o
                    for o in operands
                ]
            )
        self.type: Type = sample.value.type
        self.element = sample.element

    def emitted(self) -> Scalar:
        known = kernel_scope().expressions
        if self not in known or not known[self].value.block.is_open:
            known[self] = self.operation.emit(
                *[o.emitted() if isinstance(o, Symbolic) else o for o in self.operands]
            )
        return known[self]

    def constant(self) -> int | None:
        """Its value, if it is integer arithmetic on constants, such as `T.int64(5)`."""
        try:
            return None if self.symbols else int(self.evaluate({}))
        except KernelTypeError:
            return None

    def __index__(self) -> int:
        value = self.constant()
        return super().__index__() if value is None else value

    def evaluate(self, values: Mapping[object, int]) -> Any:
        """Its value on the host, given each symbol's by key."""
        if self.operation.evaluate is None or self.element.kind in ("float", "code"):
            raise KernelTypeError(f"a size must be integer arithmetic, but this is `{self}`")
        operands = [o.evaluate(values) if isinstance(o, Symbolic) else o for o in self.operands]
        if self.type.dtype is dtypes.index:
            return self.operation.evaluate(*operands)
        if self.operation.name != "cast":  # Beside an unsigned operand, none is negative.
            first = 1 if self.operation.name == "select" else 0
            common = reduce(common_type, map(element_type, self.operands[first:]))
            if common.kind == "uint":
                operands[first:] = [literals.to_integer(n, common) for n in operands[first:]]
        return literals.to_integer(self.operation.evaluate(*operands), self.element)

    @property
    def key(self) -> object:
        """Equal for expressions that are written alike."""
        operands = [o.key if isinstance(o, Symbolic) else repr(o) for o in self.operands]
        return (self.operation.name, *operands)

    def __bool__(self) -> bool:
        # As in TileLang, `n == 128` outside a kernel asks whether the two are written alike.
        if self.operation.name not in ("eq", "ne"):
            return super().__bool__()
        a, b = (o.key if isinstance(o, Symbolic) else o for o in self.operands)
        return (a == b) is (self.operation.name == "eq")

    def __repr__(self) -> str:
        if self.operation.symbol is None:
            return f"{self.operation.name}({', '.join(map(repr, self.operands))})"
        return f" {self.operation.symbol} ".join(
            f"({o})" if type(o) is Symbolic and o.operation.symbol else repr(o)
            for o in self.operands
        )


class Symbol(Symbolic):
    """A size that a launch reads from its arrays, or a scalar argument. Sizes go by name."""

    def __init__(self, name: str, element: DType, *, is_size: bool) -> None:
        self.name = name
        self.element = element
        self.type = INDEX if is_size else Type(element)
        self.symbols = [self]

    @property
    def key(self) -> object:
        return self.name, self.type.dtype

    def emitted(self) -> Scalar:
        symbols = kernel_scope().symbols
        if self.key not in symbols:
            raise KernelSyntaxError(f"`{self}` is not the size or the stride of any argument")
        return symbols[self.key]

    def evaluate(self, values: Mapping[object, int]) -> Any:
        return values[self.key]

    def __bool__(self) -> bool:
        return Expr.__bool__(self)

    def __repr__(self) -> str:
        return self.name


class ParallelLoop(NamedTuple):
    body: Block
    extents: Sequence[int | Expr]


class Launch:
    """The grid of the `T.Kernel` that is being traced."""

    def __init__(
        self, body: Block, indices: Sequence[Index], extents: Sequence[Any], threads: Sequence[int]
    ) -> None:
        self.body = body
        self.indices = indices
        self.extents = extents
        self.threads = threads
        """How many there are along each of three axes."""
        self.thread: Value | None = None
        """Stands for a thread's place in the block, once the kernel has asked for that."""
        self.warp_groups: frozenset[int] | None = None
        """Those that run the statement that is being traced, unless all do."""
        self.region: tuple[object, int] | None = None
        """In a `T.ws`: the frame that opened it, and how many of that frame's loops are outside."""
        self.reducer: object = None
        """Of the innermost `T.attr`."""
        self.random_state: Value | None = None
        """Each thread's local buffer for its random stream, once the kernel has seeded that."""


class KernelScope:
    """What the function's parameters are in the kernel that is being emitted."""

    def __init__(self) -> None:
        self.launch: Launch | None = None
        self.symbols: dict[object, Scalar] = {}
        self.expressions: dict[Symbolic, Scalar] = {}
        self.memrefs: dict[object, Value] = {}
        self.safe_values: dict[object, Value] = {}
        self.loaded: set[object] = set()
        self.parallel_loops: list[ParallelLoop] = []
        self.final_checks: list[Callable[[], None]] = []
        """Each sees the finished kernel, and raises if it has a fault that it cannot mend."""

    @property
    def open_loops(self) -> list[ParallelLoop]:
        """The `T.Parallel` loops around the statement that is being traced, outermost first."""
        self.parallel_loops = [loop for loop in self.parallel_loops if loop.body.is_open]
        return self.parallel_loops

    @property
    def in_parallel(self) -> bool:
        return bool(self.open_loops)

    @contextmanager
    def ambient(self) -> Iterator[None]:
        previous, _ambient.scope = _ambient.scope, self
        try:
            yield
        finally:
            _ambient.scope = previous


class _Ambient(threading.local):
    scope: KernelScope | None = None


_ambient = _Ambient()


def in_kernel() -> bool:
    return _ambient.scope is not None


def kernel_scope(what: str = "code that depends on a run-time value") -> KernelScope:
    if _ambient.scope is None:
        raise KernelSyntaxError(
            f"{what} must be inside `with T.Kernel(...)`; on the host it is not supported"
        )
    return _ambient.scope


def is_scalar(value: object) -> bool:
    return isinstance(value, (Expr, numbers.Real))


def number(value: Any) -> int | float:
    """A Python number, from one or from a NumPy scalar."""
    if isinstance(value, (int, float)):
        return value
    if isinstance(value, numbers.Real):
        return operator.index(value) if isinstance(value, numbers.Integral) else float(value)
    missing.reject(value)
    raise KernelTypeError(f"expected a scalar but got {describe(value)}")


def operand(value: object) -> Operand:
    return value.emitted() if isinstance(value, Expr) else number(value)


def integer(value: object, what: str) -> Any:
    """Checks for an integer: a Python one if it is constant, else an `Expr`."""
    if isinstance(value, numbers.Integral):
        return operator.index(value)
    if (
        not isinstance(value, Expr)
        or value.element.is_float
        or value.element is dtypes.float4_e2m1fn
    ):
        missing.reject(value)
        raise KernelTypeError(f"{what} must be an integer, not {describe(value)}")
    constant = value.constant() if isinstance(value, Symbolic) else None
    return value if constant is None else constant


def as_symbolic(value: Any) -> Any:
    """Arithmetic on sizes is emitted at once in a kernel. This undoes that, for use in a shape."""
    if not isinstance(value, Scalar) or value.recipe is None:
        return value
    operation, operands = value.recipe
    return Symbolic(operation, [as_symbolic(each) for each in operands])


def subscript(value: object, what: str) -> Any:
    """An integer that is written between brackets, where arithmetic on data is exact."""
    position = integer(value, what)
    if isinstance(position, Scalar) and position.position is not None:
        return position.as_position()
    return position


def element_type(value: Expr | int | float) -> DType:
    return value.element if isinstance(value, Expr) else literals.dtype_of(value)


def common_type(a: DType, b: DType) -> DType:
    """A float beats an integer, then the wider wins, then unsigned. float16 beats bfloat16."""
    for narrow, other in ((a, b), (b, a)):
        beats = other.is_float or (other.is_integer and narrow in dtypes.WIDENED)
        if narrow.kind == "code" and not beats:
            raise no_arithmetic(narrow)
    if a is not b and floats.is_float8(a) and floats.is_float8(b):
        return dtypes.float16
    return max(
        a, b, key=lambda t: (t.is_float, 15 if t is dtypes.bfloat16 else t.bits, not t.is_signed)
    )


def convert(value: Operand, dtype: DType) -> Value:
    """A literal is rounded once, straight to the type in which it is used."""
    if isinstance(value, Scalar):
        return arith.cast(value.value, dtype)
    if dtype.kind == "code":
        is_integer = isinstance(value, int) and dtype in dtypes.WIDENED
        return arith.cast(convert(value, dtypes.int64 if is_integer else dtypes.float64), dtype)
    return builder.current().constant(value, Type(dtype))


def to_index(value: object, what: str) -> Value:
    position = operand(integer(value, what))
    if isinstance(position, int) and not dtypes.index.min <= position <= dtypes.index.max:
        raise KernelTypeError(f"{what} is {position}, which does not fit in 64 bits")
    return convert(position, dtypes.index)


def bounds_of(value: object) -> Bounds:
    if isinstance(value, int):
        return value, value
    return value.emitted().bounds if isinstance(value, Expr) else UNBOUNDED


def has_data(*operands: object) -> bool:
    return any(isinstance(o, Scalar) and o.is_data for o in operands)


def stay_exact(*operands: Operand) -> bool:
    """Whether arithmetic on these is done in `index`."""

    def fits(value: Operand) -> bool:
        if isinstance(value, Scalar):
            return value.is_exact or common_type(value.element, dtypes.int32) is dtypes.int32
        return isinstance(value, int) and abs(value) < _LARGEST_EXACT_LITERAL

    return any(isinstance(o, Scalar) and o.is_exact for o in operands) and all(map(fits, operands))
