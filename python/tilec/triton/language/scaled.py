"""`tl.dot_scaled`. Operands are decoded and scaled in 16 bits, as Triton does before Blackwell."""

from __future__ import annotations

import math

from tilec import dtypes
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.dtypes import dtype
from tilec.triton.language import operations, products, rearrange
from tilec.triton.language.operations import cast, reshape, trans, where
from tilec.triton.tensors import as_tensor, binary, builtin, tensor

__all__ = ["dot_scaled"]

_FORMATS = {"e2m1": "uint8", "e4m3": "fp8e4nv", "e5m2": "fp8e5", "bf16": "bf16", "fp16": "fp16"}
_FLOAT32 = dtype("fp32")


def _from_e2m1(codes: tensor) -> tensor:
    """A code's bits, put where a float16 has its own, give the value times 2^-14."""
    bits = cast(codes, dtype("uint16"))
    tiny = cast((bits & 8) << 12 | (bits & 7) << 9, dtype("fp16"), bitcast=True)
    return binary("mul", tiny, 2.0**14)


def _unpack(packed: tensor, along_rows: bool) -> tensor:
    if not along_rows:
        return trans(_unpack(trans(packed), True))
    return _from_e2m1(rearrange.interleave(packed & 15, packed >> 4))


def _factors(scale: tensor) -> tensor:
    """An integer is an e8m0 exponent, of which 255 means NaN."""
    if scale.value.dtype.is_float:
        return cast(scale, _FLOAT32)
    if scale.value.dtype.bits != 8:
        raise KernelTypeError(f"a scale is a float or 8 bits of e8m0, not {describe(scale)}")
    exponent = cast(cast(scale, dtype("uint8")), dtype("int32"))
    power = cast(where(exponent == 0, 1 << 22, exponent << 23), _FLOAT32, bitcast=True)
    return where(exponent == 255, math.nan, power)


def _decode(operand: tensor, scale: object, format: str, k_pack: bool, into: dtype) -> tensor:
    """The last axis of `operand` is K."""
    if format not in _FORMATS:
        raise KernelTypeError(f"a format is one of {tuple(_FORMATS)}, not {describe(format)}")
    stored = dtype(_FORMATS[format])
    if operand.value.dtype.is_float and operand.dtype != stored:
        raise KernelTypeError(f"{describe(operand)} does not hold {format}")
    values = cast(operand, stored, bitcast=True)
    if format == "e2m1":
        values = _unpack(values, k_pack)
    elif not k_pack:
        raise KernelTypeError("only e2m1 can be packed along another axis than K")
    if scale is None:
        return cast(values, into)
    factors = _factors(as_tensor(scale))
    if factors.shape[:-1] != values.shape[:-1] or values.shape[-1] % factors.shape[-1]:
        raise KernelTypeError(f"{describe(scale)} cannot scale groups of {values.shape} along K")
    groups = reshape(cast(values, _FLOAT32), *factors.shape, -1)
    return cast(reshape(groups * operations.expand_dims(factors, -1), values.shape), into)


@builtin
def dot_scaled(
    lhs: object,
    lhs_scale: object,
    lhs_format: str,
    rhs: object,
    rhs_scale: object,
    rhs_format: str,
    acc: object = None,
    fast_math: bool = False,
    lhs_k_pack: bool = True,
    rhs_k_pack: bool = True,
    out_dtype: dtype = _FLOAT32,
) -> tensor:
    if out_dtype != _FLOAT32:
        raise KernelTypeError(f"`tl.dot_scaled` gives {dtypes.float32}, not {out_dtype}")
    into = dtype("fp16" if "fp16" in (lhs_format, rhs_format) else "bf16")
    a = _decode(as_tensor(lhs), lhs_scale, lhs_format, lhs_k_pack, into)
    b = _decode(trans(rhs), rhs_scale, rhs_format, rhs_k_pack, into)
    return products.dot(a, trans(b), acc, out_dtype=out_dtype)
