"""cuTile's dtype objects."""

from __future__ import annotations

from typing import Any

from tilec import dtypes as core
from tilec.capture.values import describe
from tilec.cutile.context import tracing
from tilec.cutile.errors import TileTypeError

_BY_NAME: dict[str, DType] = {}


class DType:
    """Each exists once. In a kernel, calling one converts a scalar."""

    def __init__(self, name: str, bitwidth: int) -> None:
        self.name = self.__name__ = name
        self.bitwidth = bitwidth
        _BY_NAME[name.rstrip("_")] = self

    def __call__(self, value: object = 0, /) -> Any:
        return tracing(f"ct.{self.name}").convert_scalar(value, self)

    def __reduce__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<DType '{self.name}'>"


bool_ = DType("bool_", 8)
int8, uint8 = DType("int8", 8), DType("uint8", 8)
int16, uint16 = DType("int16", 16), DType("uint16", 16)
int32, uint32 = DType("int32", 32), DType("uint32", 32)
int64, uint64 = DType("int64", 64), DType("uint64", 64)
float16, bfloat16 = DType("float16", 16), DType("bfloat16", 16)
float32, float64 = DType("float32", 32), DType("float64", 64)
tfloat32 = DType("tfloat32", 32)
float8_e4m3fn, float8_e5m2 = DType("float8_e4m3fn", 8), DType("float8_e5m2", 8)
float8_e8m0fnu, float8_e5m3fnu = DType("float8_e8m0fnu", 8), DType("float8_e5m3fnu", 8)
float4_e2m1fn = DType("float4_e2m1fn", 4)


def wrap(dtype: core.DType) -> DType:
    return _BY_NAME[dtype.name]


def adopt(value: object) -> object:
    """cuTile's dtype for one of NumPy, CuPy or PyTorch. Any other value stays as it is."""
    dtype = None if isinstance(value, str) or value is bool else core.find(value)
    dtype = dtype or core.CODED.get(core.library_name(value))
    return value if dtype is None else wrap(dtype)


def element(spec: object) -> core.DType:
    """The element type that a `dtype` argument names."""
    dtype = adopt(spec)
    if not isinstance(dtype, DType):
        raise TileTypeError(f"expected a dtype such as `ct.float32`, but got {describe(spec)}")
    if dtype is tfloat32:
        return core.tfloat32
    return core.CODED.get(dtype.name) or core.BY_NAME[dtype.name.rstrip("_")]
