"""Triton's modules that tilec has no file for, and the names that it lacks.

PyTorch tells Triton's versions apart by the names that import, so no module answers to any name.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NamedTuple, NoReturn

from tilec.capture.missing import Missing, words

_PACKAGE = "tilec.triton"

MISSING_IN_PACKAGE = words("AsyncCompileMode FutureKernel")

MISSING_IN_LANGUAGE = words("tensor_descriptor_type")


class _Module(NamedTuple):
    offers: str = ""
    """Names in tilec's files, as `file:name`, or as `file:name=other` if it differs there."""
    lacks: str = ""
    mirrors: str | None = None
    """A file all of whose names it has."""


_MODULES = {
    "_C": _Module(),
    "_C.libtriton": _Module("blas:nvidia"),
    "backends": _Module("host:backends"),
    "backends.compiler": _Module("host:GPUTarget", "BaseBackend"),
    "compiler": _Module(
        "compiled:CompiledKernel errors:CompilationError host:make_backend sources:ASTSource "
        "sources:compile",
        "IRSource",
    ),
    "compiler.compiler": _Module(mirrors="compiler"),
    "compiler.errors": _Module(mirrors="errors"),
    "language.core": _Module(
        "dtypes:get_int_dtype constants:CONSTEXPR_0 constants:_unwrap_if_constexpr=unwrap "
        "aggregates:_aggregate=aggregate tensors:builtin=users_builtin "
        "tensors:extern=users_builtin tensors:must_use_result",
        "extern_elementwise",
        mirrors="language",
    ),
    "language.extra": _Module(),
    "language.extra.cuda": _Module(
        "language.extras:gdc_launch_dependents language.extras:gdc_wait "
        "language.extras:num_threads language.extras:num_warps",
        "globaltimer smid",
    ),
    "language.extra.cpu": _Module("language.extras:vnni_decode"),
    "language.extra.cuda.libdevice": _Module(mirrors="language.libdevice"),
    "language.extra.libdevice": _Module(mirrors="language.libdevice"),
    "language.standard": _Module("constants:_log2", mirrors="language"),
    "language.target_info": _Module(
        "language.extras:cuda_capability_geq language.extras:current_target "
        "language.extras:is_cuda language.extras:is_hip"
    ),
    "profiler": _Module("host:scope", "activate deactivate finalize start"),
    "runtime": _Module(
        "decorator:JITFunction decorator:KernelInterface errors:OutOfResources autotuner:Autotuner "
        "autotuner:Config autotuner:autotune wrappers:Heuristics wrappers:heuristics "
        "stand_ins:reinterpret stand_ins:MockTensor stand_ins:TensorWrapper errors:InterpreterError"
    ),
    "runtime._allocation": _Module("descriptors:NullAllocator descriptors:set_allocator"),
    "runtime.autotuner": _Module(mirrors="runtime"),
    "runtime.cache": _Module("host:triton_key", "CacheManager FileCacheManager get_cache_manager"),
    "runtime.driver": _Module(
        "host:active host:driver host:get_active_gpus host:set_active_to_cpu host:set_active_to_gpu"
    ),
    "runtime.errors": _Module(mirrors="errors"),
    "runtime.interpreter": _Module(lacks="InterpretedFunction"),
    "runtime.jit": _Module(
        "constants:ConstexprFunction constants:constexpr_function decorator:jit "
        "decorator:KernelParam dtypes:type_canonicalisation_dict",
        mirrors="runtime",
    ),
    "testing": _Module(
        "host:assert_close host:do_bench host:do_bench_cudagraph reports:Benchmark reports:Mark "
        "reports:perf_report",
        "cuda_memcheck do_bench_cudagraph_proton do_bench_proton get_dram_gbps get_max_simd_tflops "
        "get_max_tensorcore_tflops nvsmi set_gpu_clock",
    ),
    "tools": _Module(),
    "tools.tensor_descriptor": _Module("descriptors:TensorDescriptor"),
}


def _import(path: str) -> ModuleType:
    return importlib.import_module(f"{_PACKAGE}.{path}")


def attribute(path: str, name: str, lacks: Collection[str]) -> object:
    """For the `__getattr__` of the module at `path`: one below it, or a name that tilec lacks."""
    inner = f"{path}.{name}".lstrip(".")
    if inner in _MODULES:
        return _import(inner)
    if name not in lacks:
        raise AttributeError(f"module '{f'triton.{path}'.rstrip('.')}' has no attribute '{name}'")
    if name[0].isupper():
        return _missing_class(name)
    return Missing(f"tl.{name}" if path == "language" else f"triton.{inner}")


@functools.cache
def _missing_class(name: str) -> type:
    """A class that can be subclassed and tested for, but has no instances."""
    refuse = Missing(name)

    def new(cls: type, *args: object, **kwargs: object) -> NoReturn:
        refuse()

    return type(name, (), {"__new__": new})


class Finder:
    """Makes the modules of the table. Each finds its names when they are first asked for."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE + ".") in _MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.removeprefix(_PACKAGE + ".")
        offers, lacks, mirrors = _MODULES[path]
        places = {}
        for entry in offers.split():
            file, _, names = entry.partition(":")
            name, _, other = names.partition("=")
            places[name] = file, other or name

        def lookup(name: str) -> object:
            if name in places:
                return getattr(_import(places[name][0]), places[name][1])
            is_public = name == "__all__" or not name.startswith("_")
            if mirrors and is_public and hasattr(_import(mirrors), name):
                return getattr(_import(mirrors), name)
            return attribute(path, name, lacks.split())

        vars(module)["__getattr__"] = lookup
