"""`TL_ENABLE_FAST_MATH`, which lets a GPU approximate the float32 functions and division.

`tilelang.compile` may be given it after a function was traced, so it is applied to finished IR.
"""

from __future__ import annotations

from collections.abc import Mapping

from tilec import dtypes
from tilec.capture.ir import Attribute, Block, EnumAttr, Op
from tilec.tilelang.hints import PassConfigKey
from tilec.tilelang.missing import words


def _flags(names: str) -> Mapping[str, Attribute]:
    return {"fastmath": EnumAttr("arith.fastmath", names)}


EXACT = _flags("none")
"""The properties of an op that is left as it is, as those of `T.ieee_fdiv` are."""

_FUNCTIONS = words("cos exp log log10 log2 rsqrt sin sqrt tanh")
_RELAXED = {
    "arith.divf": _flags("arcp,afn"),
    "math.exp2": _flags("contract,afn"),
    **{f"math.{f}": _flags("afn") for f in _FUNCTIONS},
}


def is_requested(pass_configs: object = None, compile_flags: object = None) -> bool:
    if isinstance(pass_configs, Mapping) and pass_configs.get(PassConfigKey.TL_ENABLE_FAST_MATH):
        return True
    flags = compile_flags if isinstance(compile_flags, (tuple, list)) else [compile_flags]
    return any(word.lstrip("-") == "use_fast_math" for flag in flags for word in str(flag).split())


def relaxed(block: Block) -> Block:
    """A copy to print, which shares the block's values."""
    copy = Block()
    copy.arguments, copy.argument_locations = block.arguments, block.argument_locations
    copy.ops = [_relaxed(op) for op in block.ops]
    return copy


def _relaxed(op: Op) -> Op:
    if op.name in _RELAXED and not op.properties and op.results[0].dtype is dtypes.float32:
        return op._replace(properties=_RELAXED[op.name])
    return op._replace(regions=[region and relaxed(region) for region in op.regions])
