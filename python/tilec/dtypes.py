"""The element types that arrays and scalars can have, in every language."""

from __future__ import annotations

import builtins
import importlib
from typing import Any, Literal

from tilec.errors import KernelTypeError

Kind = Literal["bool", "int", "uint", "float", "code", "pointer"]

BY_NAME: dict[str, DType] = {}
"""The dtypes that every language has, under the names that NumPy and PyTorch give them."""


class DType:
    """An element type. Each exists once, so compare with `is`."""

    __slots__ = ("bits", "is_float", "is_integer", "is_signed", "kind", "mlir", "name")

    def __init__(self, name: str, kind: Kind, bits: int, mlir: str) -> None:
        self.name = name
        self.kind = kind
        self.bits = bits
        self.mlir = mlir
        """The MLIR type of a value. Integers are signless there."""
        self.is_float = kind == "float"
        self.is_integer = kind in ("int", "uint")
        self.is_signed = kind in ("int", "float")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return of, (self.name,)

    @property
    def itemsize(self) -> int:
        """Bytes in memory, where a bool takes one."""
        return (self.bits + 7) // 8

    @property
    def min(self) -> int:
        """The least value of an integer type or of bool."""
        return -(1 << (self.bits - 1)) if self.is_signed else 0

    @property
    def max(self) -> int:
        """The greatest value of an integer type or of bool."""
        return (1 << (self.bits - self.is_signed)) - 1

    def as_torch(self) -> Any:
        return getattr(importlib.import_module("torch"), self.name)

    def as_numpy(self) -> Any:
        """NumPy knows bfloat16 and float8 only once `ml_dtypes` is imported, and else raises."""
        return importlib.import_module("numpy").dtype(self.name)


def _define(name: str, kind: Kind, bits: int, mlir: str) -> DType:
    BY_NAME[name] = DType(name, kind, bits, mlir)
    return BY_NAME[name]


bool_ = _define("bool", "bool", 1, "i1")
int8 = _define("int8", "int", 8, "i8")
int16 = _define("int16", "int", 16, "i16")
int32 = _define("int32", "int", 32, "i32")
int64 = _define("int64", "int", 64, "i64")
uint8 = _define("uint8", "uint", 8, "i8")
uint16 = _define("uint16", "uint", 16, "i16")
uint32 = _define("uint32", "uint", 32, "i32")
uint64 = _define("uint64", "uint", 64, "i64")
float8_e4m3fn = _define("float8_e4m3fn", "float", 8, "f8E4M3FN")
float8_e5m2 = _define("float8_e5m2", "float", 8, "f8E5M2")
float16 = _define("float16", "float", 16, "f16")
bfloat16 = _define("bfloat16", "float", 16, "bf16")
float32 = _define("float32", "float", 32, "f32")
float64 = _define("float64", "float", 64, "f64")

tfloat32 = DType("tfloat32", "float", 32, "f32")
"""A float32 of which only 10 bits of the fraction count. No array holds it."""

float8_e8m0fnu = DType("float8_e8m0fnu", "code", 8, "i8")
float8_e5m3fnu = DType("float8_e5m3fnu", "code", 8, "i8")
float4_e2m1fn = DType("float4_e2m1fn", "code", 4, "i8")
CODED = {dtype.name: dtype for dtype in (float8_e8m0fnu, float8_e5m3fnu, float4_e2m1fn)}
"""Floats with no arithmetic, whose codes the compiler sees as bytes. Arrays may hold the first."""

int4 = DType("int4", "code", 4, "i8")
uint4 = DType("uint4", "code", 4, "i8")
WIDENED = {int4: int8, uint4: uint8}
"""Integers with no arithmetic, and the dtype of the byte that holds each one's value."""

index = DType("index", "int", 64, "index")
"""Sizes and positions inside a kernel, whose arithmetic is exact. No array holds it."""


def find(spec: object) -> DType | None:
    """The dtype that a name, or a dtype or scalar type of NumPy, CuPy or PyTorch, stands for."""
    if isinstance(spec, DType):
        return spec
    if isinstance(spec, str):
        return BY_NAME.get(spec)
    if spec is builtins.bool:
        return bool_
    return BY_NAME.get(library_name(spec))


def library_name(spec: object) -> str:
    """The name of a dtype or scalar type of NumPy, CuPy or PyTorch. Anything else has none."""
    library = (spec if isinstance(spec, type) else type(spec)).__module__.partition(".")[0]
    if library not in ("torch", "numpy", "ml_dtypes"):
        return ""
    name = spec.__name__ if isinstance(spec, type) else str(spec)
    return name.removeprefix("torch.").rstrip("_")


def of(spec: object) -> DType:
    """As `find`, but an unknown dtype is an error."""
    dtype = find(spec)
    if dtype is None:
        raise KernelTypeError(f"{spec!r} is not a dtype that tilec has: {', '.join(BY_NAME)}")
    return dtype
