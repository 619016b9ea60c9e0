"""The names that TileLang has and tilec lacks. They import, and using one is a located error."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tilec.capture.missing import Missing, attribute, reject, words

__all__ = ["Missing", "attribute", "reject", "words"]

POINTER = Missing("T.ptr")
"""It serves only as a tensor's dtype, where it means int64."""

LANGUAGE_NAMES = words(
    """
    alloc_cluster_barrier alloc_descriptor alloc_tmem alloc_wgmma_desc allocate
    decl_buffer match_buffer access_ptr address_of

    async_copy copy_cluster gemm_sp
    dp4a make_blockscaled_gemm_layout

    abs2 add2 fma2 max2 min2 mul2 sub2 extract_lane ieee_frsqrt nextafter q_multiply_shift
    q_multiply_shift_per_axis vectorcombine vectorhigh vectorlow vscale __fns
    get_let_value has_let_value is_float4 is_float4_e2m1fn
    is_float4_e2m1_unpacked is_f8f6f4_family get_tvm_dtype validate_gemm_ab_dtypes AnyDType

    ClusterKernel CUDASourceCodeKernel KernelLaunchFrame JITFunc PersistentTileScheduler
    BaseTileScheduler launch_thread env_thread import_source inline
    meta_class meta_var ws_op annotate_ws_schedule WarpSpecializeFrame

    block_rank_in_cluster
    cp_async_barrier_noinc create_barriers create_tma_descriptor deallocate_tmem fence_proxy_async
    increase_descriptor_offset named_barrier_arrive
    sync_global sync_grid wait_wgmma ldg32 ldg64 ldg128 ldg256 lds32 lds64 lds128 stg32
    stg64 stg128 stg256 sts32 sts64 sts128 get_ldmatrix_offset get_mma_micro_size
    get_swizzle_layout make_mma_swizzle_layout compute_gmma_descriptor compute_umma_descriptor
    SparseTensorCoreIntrinEmitter

    Add Assert Broadcast BufferLoad Call Div EQ Else FloorDiv FloorMod GE GT If IterVar LE LT Let
    LetStmt Max Min Mod Mul NE Ramp Range Reduce Shuffle StringImm Sub Then While Any
    axis bind block block_attr broadcast buffer buffer_store init isnullptr iter_var let
    lookup_param prefetch ramp reads ret sblock sblock_attr undef var void where writes
    start_profile_intrinsic end_profile_intrinsic CommReducer ProducerLoad Ptr allocate_const arg
    func_name func_ret handle_add_byte_offset index_map sblock_alloc_buffer target thread_return
    type_annotation
    """
)

LANGUAGE_PREFIXES = words(
    """
    alloc_tcgen05_ anylist_ call_ clc_ cluster_ initialize_
    mbarrier_ mma_ pdl_ ptx_ tcgen05_ tma_ tvm_
    warpgroup_ wgmma_ TCGEN05 TVM TensorCore WG WS
    """
)
"""Families of such names in `tilelang.language`."""

PACKAGE_NAMES = words(
    """
    build_date deprecated logger lower register_c_postproc register_cuda_postproc
    register_hip_postproc
    """
)

KERNEL_NAMES = words(
    """
    adapter artifact backend backend_context execution_backend_spec export_library export_sass
    from_database show_sass
    """
)

TUNER_NAMES = words(
    """
    cache_dir compile_args generate_cache_key jit_compile jit_elaborate jit_input_tensors
    profile_args ref_input_tensors ref_latency_cache set_kernel_parameters
    """
)

TENSOR_NAMES = words(
    """
    access_ptr axis_separators buffer_type data_alignment elem_offset get_flattened_buffer
    offset_factor offset_of vload vstore
    """
)

PRIM_FUNC_NAMES = words("attrs body buffer_map params show with_attr with_attrs with_body")

MODULES = words(
    """
    analysis autodd backend cache carver contrib cpu cuda engine env errors instrumentation
    intrinsics ir jit layout libinfo math metal quantize rocm testing tileop tools transform tvm
    utils webgpu
    """
)
"""Under `tilelang`. Any name imports from one of these, or from a module below it."""

LANGUAGE_MODULES = words(
    """
    allocate annotations ast atomic builtin common copy_op customize dtypes eager experimental
    fastmath fill_op fp8 frame gemm_op kernel logical loop math_intrinsics meta overrides parser
    proxy reduce_op scan_op symbolics tile_schedule tir utils ws_schedule
    """
)

_PACKAGES = ("autotuner", "language", "profiler", "testing")
"""What tilec has as one module. Each of TileLang's modules below it has all of its names."""

_SUBMODULES = (
    *(f"language.{name}" for name in LANGUAGE_MODULES),
    *words(
        "autotuner.capture autotuner.grouped_compile autotuner.param autotuner.tuner profiler.bench"
    ),
)

_DIALECTS = ("cpu.language", "cuda.language")


class _JITModule(ModuleType):
    """Importing the module `tilelang.jit` puts it in the place of the decorator."""

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self.jit(*args, **kwargs)


class ModuleFinder:
    """Makes the modules that tilec has no file for. Each offers what tilec has of its names."""

    def __init__(
        self,
        package: str,
        provided: dict[str, Any],
        contents: dict[str, dict[str, Any]],
        exports: dict[str, Sequence[str]],
    ) -> None:
        """Every module has the names in `provided`. The other two go by a module's path."""
        self._contents = contents
        self._package = package
        self._provided = provided
        self._exports = exports

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(self._package + "."):
            return None
        parts = name.removeprefix(self._package + ".").split(".")
        known = parts[0] in MODULES or ".".join(parts[:2]) in _SUBMODULES
        return ModuleSpec(name, self, is_package=True) if known else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.removeprefix(self._package + ".")
        first = "language" if path.startswith(_DIALECTS) else path.partition(".")[0]
        whole = sys.modules[f"{self._package}.{first}"] if first in _PACKAGES else None

        def lookup(name: str) -> object:
            if name.startswith("__"):
                raise AttributeError(name)
            if name in self._contents.get(path, ()):
                return self._contents[path][name]
            if any(f"{known}.".startswith(f"{path}.{name}.") for known in self._contents):
                return importlib.import_module(f"{module.__name__}.{name}")
            if name in self._provided:
                return self._provided[name]
            if hasattr(whole, name):
                return getattr(whole, name)
            return Missing(f"tilelang.{path}.{name}")

        if path == "jit":
            module.__class__ = _JITModule
        exports = getattr(whole, "__all__", self._exports.get(path, ()))
        vars(module).update(__getattr__=lookup, __all__=exports)
