"""The scalar functions of `tvm.tirx`, with which scripts build expressions for their kernels."""

from __future__ import annotations

from typing import Any

from tilec.tilelang import language, operations
from tilec.tilelang.math_functions import FUNCTIONS
from tilec.tilelang.missing import words


def _const(value: object, dtype: object = None) -> Any:
    return value if dtype is None else operations.cast(value, dtype)


NAMES: dict[str, Any] = {
    **FUNCTIONS,
    **{
        name: getattr(language, name)
        for name in words("""
        And Cast FloatImm IntImm Not Or PrimExpr PrimFunc Select SizeVar Var abs bitwise_and
        bitwise_not bitwise_or bitwise_xor ceildiv floordiv floormod if_then_else infinity max
        max_value min min_value reinterpret shift_left shift_right truncdiv truncmod
        """)
    },
    "const": _const,
    "Min": operations.minimum,
    "Max": operations.maximum,
}
