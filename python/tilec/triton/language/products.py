"""`tl.dot`."""

from __future__ import annotations

import os

from tilec import dtypes
from tilec.capture import floats, products, tiles
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.dtypes import dtype, to_element
from tilec.triton.tensors import as_tensor, builtin, tensor

__all__ = ["dot"]

_PRECISIONS = ("tf32", "tf32x3", "ieee", "bf16x3", "bf16x6")
"""All but the first are met by computing in float32."""


def _allows_tf32(input_precision: object, allow_tf32: object) -> bool:
    if input_precision is None:
        default = "tf32" if allow_tf32 is None or allow_tf32 else "ieee"
        input_precision = os.environ.get("TRITON_F32_DEFAULT") or default
    elif allow_tf32 is not None:
        raise KernelTypeError("`tl.dot` takes only one of `input_precision` and `allow_tf32`")
    if not isinstance(input_precision, str) or input_precision.lower() not in _PRECISIONS:
        raise KernelTypeError(
            f"`input_precision` must be one of {_PRECISIONS}, not {describe(input_precision)}"
        )
    return input_precision.lower() == "tf32"


@builtin
def dot(
    input: object,
    other: object,
    acc: object = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: dtype | None = None,
) -> tensor:
    """`out_dtype` matters only where the operands leave a choice."""
    a, b = as_tensor(input).value, as_tensor(other).value
    choices = products.sum_dtypes(a.dtype, b.dtype)
    wanted = None if out_dtype is None else to_element(out_dtype)
    if wanted is dtypes.bfloat16 or (wanted and len(choices) > 1 and wanted not in choices):
        raise KernelTypeError(
            f"`tl.dot` cannot give {wanted}; take {choices[0]}, and convert it with `.to`"
        )
    if acc is None:
        shape = products.product_shape(tiles.shape_of(a), tiles.shape_of(b))
        addend = tiles.full(0, wanted if wanted and wanted in choices else choices[0], shape)
    else:
        addend = as_tensor(acc).value
        if wanted in choices and wanted is not addend.dtype:
            raise KernelTypeError(f"`out_dtype` is {wanted}, but `acc` is {addend.dtype}")
    promote = max_num_imprecise_acc is not None and floats.is_float8(a.dtype)
    tf32 = _allows_tf32(input_precision, allow_tf32)
    return tensor(products.dot(a, b, addend, tf32=tf32, promote=promote))
