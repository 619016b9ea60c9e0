"""A kernel's run-time values, and their operators."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

from tilec import dtypes
from tilec.capture import arith, debug, indexing, interpreter, memory, tiles
from tilec.capture.ir import Value
from tilec.capture.missing import Missing
from tilec.capture.source import caller_location
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.dtypes import block_type, from_element
from tilec.triton.dtypes import dtype as Type
from tilec.triton.errors import HostCallError
from tilec.triton.promotion import Operand, is_pointer

_P = ParamSpec("_P")
_R = TypeVar("_R")

_HANDLES = ("_semantic", "_generator")
"""The keywords by which Triton's built-ins hand its compiler to each other."""


class tensor(indexing.IndexableTile):
    """A tile or a scalar, of numbers or of pointers. `method` gives it most of its methods."""

    __slots__ = ()

    @property
    def dtype(self) -> Type:
        return from_element(self.value.dtype, isinstance(self, ConstPointer))

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> Type:
        return block_type(self.dtype, self.shape) if self.shape else self.dtype

    @property
    def T(self) -> tensor:
        return self.rebuild([tiles.permute(self.value, (1, 0))])

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"`tensor` has no attribute `{name}`")

    def __getitem__(self, key: object) -> tensor:
        """Triton passes over each `:`, so they may outnumber the axes, as in `scalar[:, None]`."""
        parts = list(key) if isinstance(key, tuple) else [key]
        whole = [n for n, part in enumerate(parts) if _is_colon(part)]
        if all(part is None or _is_colon(part) for part in parts):
            key = tuple(part for n, part in enumerate(parts) if n not in whole[len(self.shape) :])
        return super().__getitem__(key)

    def assignable(self, value: object) -> Value:
        given = promotion.operand(value)
        if is_pointer(self.value) and not (self.shape and is_pointer(given)):
            raise KernelTypeError("this would replace a pointer; to write memory, use `tl.store`")
        if isinstance(value, ConstPointer) and not isinstance(self, ConstPointer):
            raise KernelTypeError("a tile of pointers cannot take a `tl.const` pointer")
        return promotion.convert(given, self.value.dtype)

    def logical_and(self, other: object) -> tensor:
        return binary("and", truth(self), truth(other))

    def logical_or(self, other: object) -> tensor:
        return binary("or", truth(self), truth(other))

    def apply(self, op: str, *operands: Any) -> tensor:
        if len(operands) == 2:
            return binary(op, *operands)
        if op == "pos":
            return self
        if is_pointer(self.value):
            raise KernelTypeError(f"this operation does not take {self.value.type}")
        return tensor(_UNARY[op](self.value))


def _is_colon(part: object) -> bool:
    return isinstance(part, slice) and part.start is part.stop is part.step is None


class ConstPointer(tensor):
    """Pointers that derive from a parameter annotated `tl.const`."""

    __slots__ = ()

    def type_key(self) -> object:
        return f"const {self.value.type}"  # So that no branch or loop can drop the `const`.


def builtin(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Marks a function that only a kernel can call."""

    @functools.wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if interpreter.active() is None:
            raise HostCallError(
                f"`{function.__name__}` is device code. Did you forget to add @triton.jit ? "
                "Call it in a jit function, and launch that with `kernel[grid](...)`",
                caller_location(),
            )
        for name in _HANDLES:
            kwargs.pop(name, None)
        return function(*args, **kwargs)

    vars(checked)["__triton_builtin__"] = True
    return checked


def with_handles(function: Callable[..., _R]) -> Callable[..., _R]:
    """Gives a user's function the handles that it names. It can only pass them on."""
    function = getattr(function, "fn", function)  # It may be a `constexpr_function`.
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    handles = {name: Missing(name) for name in _HANDLES if name in parameters}

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> _R:
        running = interpreter.active()
        if watches := running and getattr(running.language, "watches", None):
            watches.native(function)
        return function(*args, **{**kwargs, **handles})

    return call


def users_builtin(function: Callable[..., _R]) -> Callable[..., _R]:
    """`tl.core.builtin`: plain Python that a kernel may call on tensors."""
    return builtin(with_handles(function))


def must_use_result(x: Any, s: object = True) -> Any:
    """Makes it an error to drop a function's result. A string, given first or second, says why."""
    if isinstance(x, str):
        return lambda function: must_use_result(function, x)
    x._must_use_result = s
    return x


def method(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A built-in that is also a method of `tensor`."""
    checked = builtin(function)
    setattr(tensor, function.__name__, checked)
    return checked


def as_tensor(value: object) -> tensor:
    """A tensor as it is, or a number as a strong scalar."""
    return value if isinstance(value, tensor) else tensor(promotion.to_value(value))


def truth(value: object) -> Value:
    """Whether each element is other than zero."""
    return promotion.convert(promotion.operand(value), dtypes.bool_)


def option(name: str) -> bool:
    """One of the switches of the trace that is running, such as `debug`."""
    active = interpreter.active()
    return active is not None and bool(getattr(active.language, name, False))


_UNARY: Mapping[str, Callable[[Value], Value]] = {
    "neg": arith.negate,
    "invert": arith.bit_not,
    "abs": arith.absolute,
}
_ARITHMETIC = {"add": arith.add, "sub": arith.sub, "mul": arith.mul}
_BITWISE = {
    "and": arith.bit_and,
    "or": arith.bit_or,
    "xor": arith.bit_xor,
    "lshift": arith.shift_left,
}
_ABSENT = {
    "pow": "tensors have no `**`; multiply, or use `libdevice.pow`",
    "matmul": "tensors have no `@`",
}


def binary(op: str, left: object, right: object, *, may_wrap: bool = False) -> tensor:
    """An operator, named as in Python's `operator` module."""
    if op in _ABSENT:
        raise KernelTypeError(_ABSENT[op])
    a, b = promotion.operand(left), promotion.operand(right)
    if op in arith.COMPARISONS:
        return tensor(arith.compare(op, *promotion.promote_strongly(*_addresses(a, b))))
    if op == "add" and is_pointer(b) and not is_pointer(a):
        left, a, b = right, b, a
    if op in ("add", "sub") and is_pointer(a) and isinstance(left, tensor):
        return left.rebuild([memory.offset(left.value, _steps(b, backward=op == "sub"))])

    x, y = promotion.promote(a, b, divides=op in ("truediv", "floordiv", "mod"))
    if op in _ARITHMETIC:
        if x.dtype.is_integer and x.dtype.bits < 64 and not may_wrap:
            _check_overflow(op, x, y)
        return tensor(_ARITHMETIC[op](x, y))
    if op in _BITWISE:
        return tensor(_BITWISE[op](x, y))
    if op == "rshift":
        return tensor(_shift_right(x, y, promotion.type_of(a if isinstance(a, Value) else b)))
    if op == "truediv":
        dtype = x.dtype if x.dtype.is_float else dtypes.float32
        return tensor(divide(arith.cast(x, dtype), arith.cast(y, dtype)))
    if op == "floordiv" and x.dtype.is_float:
        raise KernelTypeError("`//` takes only integers; for floats, use `tl.floor(a / b)`")
    return tensor(arith.trunc_div(x, y) if op == "floordiv" else arith.trunc_mod(x, y))


def divide(x: Value, y: Value) -> Value:
    """As in Triton, float32 may take a GPU's fast division."""
    return arith.true_div(x, y, approximate=x.dtype is dtypes.float32)


def _addresses(*operands: Operand) -> list[Operand]:
    """Pointers compare as unsigned integers."""
    return [promotion.convert(v, dtypes.uint64) if is_pointer(v) else v for v in operands]


def _steps(count: Operand, *, backward: bool) -> Value:
    if not backward:
        return promotion.to_value(count)
    if not isinstance(count, Value):
        return promotion.to_value(-count)
    if is_pointer(count):
        raise KernelTypeError("pointers cannot be subtracted; cast both to `tl.int64`")
    # Widened first, since neither an unsigned count nor the least signed one has a negation.
    return arith.negate(count if count.dtype.is_float else arith.cast(count, dtypes.int64))


def _shift_right(x: Value, y: Value, written: dtypes.DType) -> Value:
    """The type that the tensor had before promotion picks the kind of shift."""
    if not x.dtype.is_integer or x.dtype.is_signed == written.is_signed:
        return arith.shift_right(x, y)
    kind = dtypes.of(f"{'int' if written.is_signed else 'uint'}{x.dtype.bits}")
    shifted = arith.shift_right(arith.bitcast(x, kind), arith.bitcast(y, kind))
    return arith.bitcast(shifted, x.dtype)


def _check_overflow(op: str, x: Value, y: Value) -> None:
    if not option("debug") or not option("sanitize_overflow"):
        return
    exact = _ARITHMETIC[op](arith.cast(x, dtypes.int64), arith.cast(y, dtypes.int64))
    wrapped = arith.cast(arith.cast(exact, x.dtype), dtypes.int64)
    debug.assert_true(arith.compare("eq", exact, wrapped), f"{x.dtype} overflow in `{op}`")
