"""`tl.dot_scaled`. Operands are decoded and scaled in 16 bits, as Triton does before Blackwell."""

from __future__ import annotations

from tilec import dtypes
from tilec.capture import codes, packing
from tilec.capture.ir import Value
from tilec.capture.products import apply_scales
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.dtypes import dtype
from tilec.triton.language import products
from tilec.triton.language.operations import cast, trans
from tilec.triton.tensors import as_tensor, builtin, tensor

__all__ = ["dot_scaled"]

_FORMATS = {"e2m1": "uint8", "e4m3": "fp8e4nv", "e5m2": "fp8e5", "bf16": "bf16", "fp16": "fp16"}
_FLOAT32 = dtype("fp32")


def _unpack(packed: tensor, along_rows: bool) -> tensor:
    if not along_rows:
        return trans(_unpack(trans(packed), True))
    return tensor(codes.decode(packing.from_bytes(packed.value, dtypes.float4_e2m1fn)))


def _factors(scale: tensor) -> Value:
    """An integer is an e8m0 exponent, of which 255 means NaN."""
    if scale.value.dtype.is_float:
        return scale.value
    if scale.value.dtype.bits != 8:
        raise KernelTypeError(f"a scale is a float or 8 bits of e8m0, not {describe(scale)}")
    return codes.from_byte(scale.value, dtypes.float8_e8m0fnu)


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
    scaled = apply_scales(values.value, _factors(as_tensor(scale)), dtypes.float32)
    return cast(tensor(scaled), into)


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
