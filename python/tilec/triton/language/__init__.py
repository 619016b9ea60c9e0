"""`triton.language`: all that a kernel can call."""

from __future__ import annotations

from typing import Any

from tilec.capture.tiles import MAX_ELEMENTS as TRITON_MAX_TENSOR_NUMEL
from tilec.triton import dtypes as _dtypes
from tilec.triton import modules as _modules
from tilec.triton.aggregates import aggregate_replace
from tilec.triton.constants import constexpr, constexpr_type
from tilec.triton.dtypes import block_type, const, dtype, pointer_type, tuple_type
from tilec.triton.language import (
    access,
    assembly,
    blocks,
    elementwise,
    hints,
    mapping,
    math,
    operations,
    products,
    random,
    rearrange,
    reductions,
    scaled,
)
from tilec.triton.language.ranges import range, static_range
from tilec.triton.tensors import tensor

_NAMES = {
    **_dtypes.BY_NAME,
    "pi32_t": pointer_type(dtype("int32")),
    "str_to_ty": _dtypes.str_to_ty,
    "slice": slice,
    "tuple": tuple,
    **{
        name: getattr(module, name)
        for module in (
            access,
            assembly,
            blocks,
            elementwise,
            hints,
            mapping,
            math,
            operations,
            products,
            random,
            rearrange,
            reductions,
            scaled,
        )
        for name in module.__all__
    },
}
globals().update(_NAMES)

__all__ = [
    "TRITON_MAX_TENSOR_NUMEL",
    "aggregate_replace",
    "block_type",
    "const",
    "constexpr",
    "constexpr_type",
    "dtype",
    "math",
    "pointer_type",
    "range",
    "static_range",
    "tensor",
    "tuple_type",
]
__all__ += [*_NAMES, *_modules.MISSING_IN_LANGUAGE]


def __getattr__(name: str) -> Any:
    return _modules.attribute("language", name, _modules.MISSING_IN_LANGUAGE)
