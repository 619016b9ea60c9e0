"""`tilelang.language`, usually imported as `T`: the table of names."""

from __future__ import annotations

from typing import Any as _Any

from tilec.tilelang import atomics as _atomics
from tilec.tilelang import barriers as _barriers
from tilec.tilelang import buffers as _buffers
from tilec.tilelang import combining as _combining
from tilec.tilelang import constructs as _constructs
from tilec.tilelang import copies as _copies
from tilec.tilelang import debug as _debug
from tilec.tilelang import dtypes as _dtypes
from tilec.tilelang import hints as _hints
from tilec.tilelang import math_functions as _math
from tilec.tilelang import missing as _missing
from tilec.tilelang import operations as _operations
from tilec.tilelang import patches as _patches
from tilec.tilelang import pointers as _pointers
from tilec.tilelang import products as _products
from tilec.tilelang import program as _program
from tilec.tilelang import random as _random
from tilec.tilelang import ranges as _ranges
from tilec.tilelang import reducers as _reducers
from tilec.tilelang import reductions as _reductions
from tilec.tilelang import rules as _rules
from tilec.tilelang import scalars as _scalars
from tilec.tilelang import storage as _storage
from tilec.tilelang import threads as _threads
from tilec.tilelang import tracing as _tracing
from tilec.tilelang import views as _views
from tilec.tilelang import votes as _votes
from tilec.tilelang import warp_groups as _warp_groups

_HINTS = _missing.words("""
    annotate_consumer_reg_alloc annotate_l2_hit_ratio annotate_layout
    annotate_min_blocks_per_sm annotate_producer_reg_dealloc
    annotate_restrict_buffers assume dec_max_nreg disable_warp_group_reg_alloc func_attr
    inc_max_nreg no_set_max_nreg set_max_nreg use_swizzle
""")


def _typed(dtype: object, value: object) -> _Any:
    return _operations.cast(value, dtype)


def _names(module: object, names: str) -> dict[str, _Any]:
    return {name: getattr(module, name) for name in _missing.words(names)}


_NAMES: dict[str, _Any] = {
    # Functions and their parameters
    "prim_func": _tracing.prim_func,
    "PrimFunc": _program.PrimFunc,
    "macro": _constructs.macro,
    "Ref": _rules.Ref,
    "Tensor": _storage.TensorAnnotation(),
    "Buffer": _storage.TensorAnnotation(),
    **dict.fromkeys(("SharedBuffer", "FragmentBuffer", "LocalBuffer"), _storage.BufferAnnotation()),
    "StridedTensor": _storage.StridedTensorAnnotation(),
    "const": _constructs.const,
    "dynamic": _constructs.dynamic,
    "symbolic": _constructs.dynamic,
    **dict.fromkeys(("Var", "SizeVar"), _constructs.Var),
    "empty": _constructs.empty,
    **dict.fromkeys(("alloc_global", "alloc_buffer"), _constructs.alloc_global),
    "ptr": _missing.POINTER,
    **dict.fromkeys(("make_tensor", "make_tensor_from_addr"), _pointers.make_tensor),
    "dtype": _dtypes.dtype,
    "dtypes": _dtypes,
    **{name: _dtypes.dtype(name) for name in _dtypes.NAMES},
    # Statements
    "Kernel": _constructs.kernel,
    "Parallel": _ranges.Parallel,
    "parallel": _ranges.parallel,
    "Persistent": _ranges.persistent,
    "grid": _ranges.grid,
    "Pipelined": _ranges.pipelined,
    **dict.fromkeys(("serial", "Serial"), _ranges.serial),
    **dict.fromkeys(("unroll", "Unroll"), _ranges.unroll),
    **dict.fromkeys(("vectorized", "Vectorized"), _ranges.vectorized),
    "loop_break": _constructs.loop_break,
    "alloc_var": _constructs.alloc_var,
    "annotate_safe_value": _storage.annotate_safe_value,
    "__ldg": _storage.read_only_load,
    "evaluate": _missing.reject,
    "print": _debug.print_object,
    "device_assert": _debug.device_assert,
    # Buffers
    "alloc_fragment": _buffers.alloc_fragment,
    "alloc_shared": _buffers.alloc_shared,
    "alloc_local": _buffers.alloc_local,
    **_names(_copies, "clear copy fill transpose"),
    **dict.fromkeys(("im2col", "c2d_im2col"), _patches.im2col),
    **_names(_views, "reshape view"),
    # Threads that cooperate
    **_names(_products, "gemm GemmWarpPolicy"),
    **_reductions.REDUCTIONS,
    **_names(_reductions, "reduce reduce_argmax reduce_argmin all_of any_of"),
    **_names(_reductions, "associative_scan cummax cumsum"),
    "comm_reducer": _combining.CommReducer,
    **_names(_reducers, "alloc_reducer finalize_reducer reducer_init reducer_update"),
    **_names(_atomics, "atomic_add atomic_addx2 atomic_addx4 atomic_max atomic_min atomic_or"),
    **_names(_atomics, "atomic_load atomic_store"),
    # Warp groups
    **dict.fromkeys(("ws", "WarpSpecialize"), _warp_groups.specialize),
    **_names(_barriers, "alloc_barrier barrier_arrive mbarrier_arrive tma_copy tma_store_wait"),
    **dict.fromkeys(("barrier_wait", "mbarrier_wait_parity"), _barriers.mbarrier_wait_parity),
    # One thread
    **_threads.NAMES,
    **_votes.NAMES,
    **_names(_random, "rng_init rng_rand rng_rand_float"),
    # Scalars
    "PrimExpr": _scalars.Expr,
    "cast": _operations.cast,
    **dict.fromkeys(("Cast", "IntImm", "FloatImm"), _typed),
    "reinterpret": _operations.reinterpret,
    "if_then_else": _constructs.if_then_else,
    "Select": _operations.select,
    "And": _constructs.logical_and,
    "Or": _constructs.logical_or,
    "Not": _constructs.logical_not,
    "likely": lambda condition: condition,
    **dict.fromkeys(("ceildiv", "cdiv"), _operations.ceildiv),
    **dict.fromkeys(("abs", "fabs"), _operations.absolute),
    "min": _operations.minimum,
    "max": _operations.maximum,
    **{
        name: getattr(_operations, name)
        for name in _missing.words("""
        align_up bitwise_and bitwise_not bitwise_or bitwise_xor clamp floordiv
        floormod index_to_coordinates infinity max_value min_value shift_left shift_right truncdiv
        truncmod
        """)
    },
    **_math.FUNCTIONS,
    **_names(_constructs, "annotate_compile_flags annotate_pass_configs"),
    # Hints
    **dict.fromkeys(("Layout", "Fragment"), _hints.Layout),
    **dict.fromkeys(_HINTS, _hints.ignore),
}

__all__ = [*_NAMES, *sorted(_missing.LANGUAGE_NAMES)]


def __getattr__(name: str) -> _Any:
    if _dtypes.is_name(name):
        return _dtypes.dtype(name)
    return _missing.attribute("T", name, _missing.LANGUAGE_NAMES, _missing.LANGUAGE_PREFIXES)


globals().update(_NAMES)
