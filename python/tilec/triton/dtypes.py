"""Triton's type objects. Each exists once, so a launch keys them by identity."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tilec import dtypes
from tilec.capture import ir, missing
from tilec.capture.values import RuntimeValue, children, describe
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.triton.constants import constexpr_type, unwrap

# Each float's bits in all, bits of fraction, and exponent bias.
_FLOATS = {
    "fp8e4b15": (8, 3, 15),
    "fp8e4nv": (8, 3, 7),
    "fp8e4b8": (8, 3, 8),
    "fp8e5": (8, 2, 15),
    "fp8e5b16": (8, 2, 16),
    "fp16": (16, 10, 15),
    "bf16": (16, 7, 127),
    "fp32": (32, 23, 127),
    "fp64": (64, 52, 1023),
}
_INTEGERS = {
    "int1": 1,
    **{f"{kind}{bits}": bits for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}


class _Interned(type):
    """Makes one instance for each list of arguments."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        made = super().__call__(*unwrap(args), **{k: unwrap(v) for k, v in kwargs.items()})
        return _instances.setdefault(made.name, made)


_instances: dict[str, dtype] = {}


class dtype(metaclass=_Interned):
    """A scalar type, such as `tl.float32`. Its `name` is Triton's, such as "fp32"."""

    SINT_TYPES: ClassVar = [name for name, bits in _INTEGERS.items() if name[0] == "i" and bits > 1]
    UINT_TYPES: ClassVar = ["int1", *(f"u{name}" for name in SINT_TYPES)]
    FP_TYPES: ClassVar = list(_FLOATS)
    STANDARD_FP_TYPES: ClassVar = [name for name in _FLOATS if not name.startswith("fp8")]
    OTHER_TYPES: ClassVar = ["void"]

    class SIGNEDNESS(enum.Enum):
        SIGNED = 0
        UNSIGNED = 1

    class KIND(enum.Enum):
        BOOLEAN = 0
        INTEGRAL = 1
        FLOATING = 2

    def __init__(self, name: str) -> None:
        self.name = name
        self.primitive_bitwidth = 0
        if name in _FLOATS:
            self.primitive_bitwidth, self.fp_mantissa_width, self.exponent_bias = _FLOATS[name]
        elif name in _INTEGERS:
            self.primitive_bitwidth = self.int_bitwidth = _INTEGERS[name]
            self.int_signedness = self.SIGNEDNESS(int(self.is_int_unsigned()))
        elif name != "void":
            raise ValueError(f"{name!r} names no Triton dtype")
        self.itemsize = self.primitive_bitwidth // 8

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"triton.language.{self.codegen_name()}" if type(self) is dtype else self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype, (self.name,)

    def codegen_name(self) -> str:
        """Its name in `triton.language`."""
        return self.name.replace("fp", "float").replace("bf", "bfloat")

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def cache_key_part(self) -> str:
        return self.name

    @staticmethod
    def is_dtype(type_str: object) -> bool:
        return type_str in (*_FLOATS, *_INTEGERS, "void")

    def kind(self) -> dtype.KIND:
        if not self.is_int() and not self.is_floating():
            raise KernelTypeError(f"{self} is not a type of numbers, so it has no kind")
        return self.KIND(2 if self.is_floating() else int(not self.is_bool()))

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return element_ty

    def is_void(self) -> bool:
        return self.name == "void"

    def is_floating(self) -> bool:
        return self.name in _FLOATS

    def is_fp8(self) -> bool:
        return self.name.startswith("fp8")

    def is_standard_floating(self) -> bool:
        return self.is_floating() and not self.is_fp8()

    def is_int(self) -> bool:
        return self.name in _INTEGERS

    def is_int_unsigned(self) -> bool:
        return self.is_bool() or self.name.startswith("uint")

    def is_int_signed(self) -> bool:
        return self.is_int() and not self.is_int_unsigned()

    def is_bool(self) -> bool:
        return self.name == "int1"

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    def is_const(self) -> bool:
        return isinstance(self, pointer_type) and self.const

    def get_int_min_value(self) -> int:
        return to_element(self).min

    def get_int_max_value(self) -> int:
        return to_element(self).max

    def __getattr__(self, name: str) -> Callable[[], bool]:
        """`is_fp32`, `is_uint8` and the like."""
        asked = name.removeprefix("is_")
        if asked == name or not (asked in _FLOATS or asked in _INTEGERS):
            raise AttributeError(f"the type {vars(self).get('name')} has no attribute `{name}`")
        return lambda: self.name == asked


class pointer_type(dtype):
    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        if not isinstance(element_ty, dtype):
            raise KernelTypeError(f"a pointer is to a dtype, not to {describe(element_ty)}")
        if address_space != 1:
            raise UnsupportedError("pointers outside global memory are not supported by tilec")
        self.element_ty, self.address_space, self.const = element_ty, address_space, bool(const)
        self.name = f"{'const_' if const else ''}pointer<{element_ty}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return pointer_type, (self.element_ty, self.address_space, self.const)


class block_type(dtype):
    def __init__(self, element_ty: dtype, shape: Sequence[int]) -> None:
        self.element_ty, self.shape, self.numel = element_ty, tuple(shape), math.prod(shape)
        self.name = f"<{self.shape}, {element_ty}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return block_type, (self.element_ty, self.shape)

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return block_type(element_ty, self.shape)

    @property
    def nbytes(self) -> int:
        return self.numel * self.element_ty.itemsize


class tuple_type:
    def __init__(self, types: Sequence[object], fields: Sequence[str] | None = None) -> None:
        self.types, self.fields = list(types), fields and list(fields)

    def __getitem__(self, index: int) -> object:
        return self.types[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, constexpr_type):  # A tuple of constants is a constant too.
            other = type_of(unwrap(other.value))
        return isinstance(other, tuple_type) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(self.types))

    def __repr__(self) -> str:
        return f"[{','.join(map(str, self.types))}]"


def type_of(value: Any) -> object:
    """What `value.type` is in a kernel, where constants and tuples are plain Python."""
    if isinstance(value, tuple):
        return tuple_type([type_of(member) for member in value], getattr(value, "_fields", None))
    if isinstance(value, RuntimeValue) and hasattr(value, "type"):
        return value.type
    members = children(value)
    if members is not None:
        return tuple_type([type_of(member) for member in members], list(value.__dataclass_fields__))
    return constexpr_type(value)


class const:
    """Annotates a pointer parameter that the kernel may not store through."""


BY_NAME = {type.codegen_name(): type for type in map(dtype, (*_FLOATS, *_INTEGERS, "void"))}
"""Under their names in `triton.language`."""

_RENAMED = {"bool": "int1", "float8_e4m3fn": "float8e4nv", "float8_e5m2": "float8e5"}
_ELEMENTS = {BY_NAME[_RENAMED.get(name, name)]: element for name, element in dtypes.BY_NAME.items()}
_TYPES = {element: type for type, element in _ELEMENTS.items()}


def to_element(type: object) -> DType:
    """The element type that the IR has for one of Triton's types."""
    if not isinstance(type, dtype):
        missing.reject(type)
        raise KernelTypeError(f"expected a dtype such as `tl.float32`, but got {describe(type)}")
    scalar = type.scalar
    if isinstance(scalar, pointer_type):
        if scalar.element_ty not in _ELEMENTS:
            hint = "; keep addresses in memory as `tl.int64`" if scalar.element_ty.is_ptr() else ""
            raise UnsupportedError(f"`{scalar}` is not supported by tilec{hint}")
        return ir.pointer_to(_ELEMENTS[scalar.element_ty])
    if scalar not in _ELEMENTS:
        raise UnsupportedError(f"`tl.{scalar.codegen_name()}` is not supported by tilec")
    return _ELEMENTS[scalar]


@functools.cache
def from_element(element: DType, is_const: bool = False) -> dtype:
    if isinstance(element, ir.Pointer):
        return pointer_type(_TYPES[element.pointee], const=is_const)
    return _TYPES[element]


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    return dtype(f"int{bitwidth}" if signed or bitwidth == 1 else f"uint{bitwidth}")


_SPELLINGS = {
    **BY_NAME,
    **{type.name: type for type in BY_NAME.values()},
    **{name[0] + str(bits): BY_NAME[name] for name, bits in _INTEGERS.items()},
    **dict.fromkeys(("bool", "u1"), BY_NAME["int1"]),
    **{name: BY_NAME[own] for name, own in _RENAMED.items()},
    "int": BY_NAME["int32"],
    "half": BY_NAME["float16"],
    "float": BY_NAME["float32"],
    "double": BY_NAME["float64"],
}


def signature_name(type: dtype) -> str:
    """How a signature spells a type, such as "i32" or "*fp16"."""
    if isinstance(type, pointer_type):
        return f"*{'k' if type.const else ''}{signature_name(type.element_ty)}"
    if not type.is_int():
        return type.name
    return f"{'i' if type.is_int_signed() else 'u'}{type.int_bitwidth}"


type_canonicalisation_dict = {text: signature_name(type) for text, type in _SPELLINGS.items()}


def str_to_ty(name: str, c: object = None) -> dtype:
    found = parse(name)
    if found is None:
        raise ValueError(f"{name!r} names no Triton dtype")
    return found


def parse(text: str) -> dtype | None:
    """The type that an annotation's text names, such as "tl.int64", "i64" or "*fp32"."""
    text = text.strip()
    is_const = text.startswith(("*k", "const "))
    if text.startswith("*") or text.endswith("*"):
        pointee = parse(text.removeprefix("*k").removeprefix("const ").strip("*"))
        return pointee and pointer_type(pointee, const=is_const)
    return _SPELLINGS.get(text.rpartition(".")[2].removesuffix("_t"))
