"""TileLang's dtypes: strings that can be called as casts."""

from __future__ import annotations

import importlib
from typing import Any

from tilec import dtypes
from tilec.capture.source import caller_location
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError, at_caller
from tilec.tilelang.missing import attribute, reject, words

_ALIASES = {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "uint": "uint32",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "tfloat32": "float32",
    "double": "float64",
    "boolean": "bool",
    "float8_e4m3": "float8_e4m3fn",
}

_FOUR_BITS = {each.name: each for each in (dtypes.int4, dtypes.uint4, dtypes.float4_e2m1fn)}

# Scripts list and compare these outside kernels, so they exist until something is made of one.
_LACKING = words(
    """handle float4_e2m1_unpacked float6_e2m3fn float6_e3m2fn
    float8_e3m4 float8_e4m3b11fnuz float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu"""
)

NAMES = (*dtypes.BY_NAME, *_FOUR_BITS, *_ALIASES)


def is_name(name: str) -> bool:
    """Whether TileLang has a dtype of this name. It may have lanes, as `float16x2` does."""
    scalar, _, lanes = name.partition("x")
    known = scalar in dtypes.BY_NAME or scalar in _FOUR_BITS or scalar in _LACKING
    return name in _ALIASES or (known and (scalar == name or lanes.isdigit()))


class dtype(str):
    """`dtype(x)` takes a name, a Python type, or a dtype of NumPy or PyTorch."""

    __slots__ = ()

    def __new__(cls, spec: object) -> dtype:
        reject(spec)
        if spec is int or spec is float:
            spec = getattr(spec, "__name__", None)
        found = dtypes.find(spec)
        name = found.name if found else str(spec).removeprefix("torch.")
        if not is_name(name):
            raise KernelTypeError(f"{spec!r} is not a dtype", caller_location())
        return super().__new__(cls, _ALIASES.get(name, name))

    @property
    def element(self) -> DType:
        """For arithmetic."""
        if self in _FOUR_BITS:
            raise no_arithmetic(_FOUR_BITS[self])
        if self not in dtypes.BY_NAME:
            raise UnsupportedError(f"the dtype {self} is not supported", caller_location())
        return dtypes.BY_NAME[self]

    @property
    def stored(self) -> DType:
        """For memory and conversions, which also take the dtypes of 4 bits."""
        return _FOUR_BITS.get(self) or self.element

    @property
    def bits(self) -> int:
        return self.stored.bits

    @property
    def itemsize(self) -> int:
        return self.stored.itemsize

    bytes = itemsize

    @property
    def lanes(self) -> int:
        return int(self.partition("x")[2] or 1)

    def is_float4(self) -> bool:
        return self.startswith("float4")

    def is_float4_e2m1fn(self) -> bool:
        return self.startswith("float4_e2m1fn")

    def is_float4_e2m1_unpacked(self) -> bool:
        return self.startswith("float4_e2m1_unpacked")

    def as_torch(self) -> Any:
        """For a dtype of 4 bits, that of a byte with two."""
        if self.stored is dtypes.float4_e2m1fn:
            return importlib.import_module("torch").float4_e2m1fn_x2
        return dtypes.WIDENED.get(self.stored, self.stored).as_torch()

    def __getattr__(self, name: str) -> Any:
        return attribute("dtype", name, ("type_code", "with_lanes"))

    def __call__(self, *values: object) -> Any:
        from tilec.tilelang.operations import cast  # Casts are built on this module.

        if len(values) != 1:
            made = "a vector" if values else "a free variable"
            raise UnsupportedError(
                f"`T.{self}` of {len(values)} values is {made}, which is not supported",
                caller_location(),
            )
        return cast(values[0], self)


def element_of(spec: object) -> DType:
    return dtype(spec).element


def stored_as(spec: object) -> DType:
    return dtype(spec).stored


def no_arithmetic(element: DType) -> UnsupportedError:
    return UnsupportedError(
        f"{element} is not supported here; convert it to a wider dtype", caller_location()
    )


def determine_fp8_type(fp8_format: str = "e4m3") -> dtype:
    """The variant of that format that NVIDIA's GPUs have."""
    if fp8_format not in ("e4m3", "e5m2"):
        raise at_caller(f"`fp8_format` must be 'e4m3' or 'e5m2', not {fp8_format!r}")
    return dtype(f"float8_{fp8_format}")


def determine_torch_fp8_type(fp8_format: str = "e4m3") -> Any:
    return determine_fp8_type(fp8_format).as_torch()


def __getattr__(name: str) -> dtype:
    if not is_name(name):
        raise AttributeError(f"TileLang has no dtype `{name}`")
    return dtype(name)
