"""`tilelang.compile`, and the kernel that it gives."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from tilec import _native, arrays, kernel
from tilec.capture.printer import print_module
from tilec.capture.source import caller_location
from tilec.errors import (
    ArgumentError,
    CompileError,
    KernelTypeError,
    TileError,
    UnsupportedError,
    at_caller,
)
from tilec.inspection import Inspectable
from tilec.tilelang import fast_math, missing
from tilec.tilelang.packed import PackedTensor
from tilec.tilelang.profiler import Profiler
from tilec.tilelang.program import PrimFunc
from tilec.tilelang.scalars import Symbolic
from tilec.tilelang.signature import Source, bind_symbols
from tilec.tilelang.sources import Sources
from tilec.tilelang.storage import Tensor
from tilec.tilelang.supply import KernelParam, TensorSupplyType


def read_source(source: Source, value: Any) -> int:
    """The size, stride or integer that an argument brings."""
    parameter = source.parameter
    if not isinstance(parameter, Tensor):
        if not hasattr(value, "__index__"):
            problem = f"must be an integer, not {type(value).__name__}"
            raise ArgumentError(f"argument {parameter.name} {problem}", parameter.location)
        return operator.index(value)

    rank, shape = len(parameter.shape), getattr(value, "shape", None)
    if not source.is_stride and isinstance(shape, tuple) and len(shape) == rank:
        size: int = shape[source.axis]  # In a dry run it may be symbolic, and stays so.
        return size * source.scale
    info = arrays.describe(value)
    if info is not None and len(info.shape) == rank:
        return (info.strides if source.is_stride else info.shape)[source.axis] * source.scale
    found = type(value).__name__ if info is None else f"one of shape {info.shape}"
    raise ArgumentError(
        f"argument {parameter.name} must be a {rank}-D array, not {found}", parameter.location
    )


def target_name(target: object) -> str | None:
    """tilec's name for a target, from TileLang's spellings or its own."""
    if isinstance(target, Mapping):
        kind, arch = str(target.get("kind")), target.get("arch")
    else:
        kind, *options = str(target or "auto").split() or ["auto"]
        arch = next((o.lstrip("-")[5:] for o in options if o.lstrip("-").startswith("arch=")), None)
    if kind in ("hip", "rocm", "metal", "webgpu", "cutedsl"):
        raise UnsupportedError(
            f"the target `{kind}` is not supported; tilec has `cuda` for NVIDIA's GPUs, and `cpu`",
            caller_location(),
        )
    if kind in ("c", "llvm"):
        return "cpu"
    if kind == "cuda" and arch:
        # TileLang compiles for sm_90 with the features of sm_90a.
        plain, known = str(arch).rstrip("af"), _native.architectures()
        return "cuda:" + next((name for name in (f"{plain}a", plain) if name in known), str(arch))
    return None if kind == "auto" else kind


def _output_positions(func: PrimFunc, out_idx: int | Sequence[int] | None) -> Sequence[int]:
    if out_idx is None:
        return func.outputs
    if func.outputs:
        raise CompileError("`out_idx` cannot be used with `T.empty`", caller_location())
    count, positions = len(func.parameters), []
    for position in out_idx if isinstance(out_idx, Sequence) else [out_idx]:
        valid = isinstance(position, int) and -count <= position < count
        if not valid or not isinstance(func.parameters[position], Tensor):
            raise CompileError(
                f"`out_idx` has {position!r}, but that is not a tensor among the {count} "
                f"parameters of `{func.name}`",
                caller_location(),
            )
        positions.append(position % count)
    return positions


class JITKernel(Inspectable, Sources):
    """Called with the run-time arguments that are not outputs, it returns the outputs."""

    # The autotuner sets these. The times are in milliseconds.
    config: dict[str, Any] | None = None
    latency: float | None = None
    ref_latency: float | None = None

    # TileLang has these for AMD's GPUs alone. `explain` tells a kernel's resources.
    n_regs = n_spills = n_max_threads = None
    resource_usage: Mapping[str, object] = MappingProxyType({})

    def __init__(
        self,
        func: PrimFunc,
        out_idx: int | Sequence[int] | None = None,
        execution_backend: object = None,
        target: object = None,
        target_host: object = None,
        verbose: bool | None = None,
        pass_configs: object = None,
        compile_flags: object = None,
    ) -> None:
        if not isinstance(func, PrimFunc):
            raise KernelTypeError(
                f"expected a `T.prim_func` but got {type(func).__name__}", caller_location()
            )
        self.prim_func = func
        self.target = target_name(target)
        self.target_host, self.execution_backend = target_host, execution_backend
        self.verbose = bool(verbose)
        self.pass_configs, self.compile_flags = pass_configs or {}, compile_flags
        self.out_idx = list(_output_positions(func, out_idx))
        self.inputs = [p for i, p in enumerate(func.parameters) if i not in self.out_idx]
        self._outputs = [
            (i, p)
            for i, p in enumerate(func.parameters)
            if i in self.out_idx and isinstance(p, Tensor)
        ]
        self._outputs += enumerate(func.workspaces, len(func.parameters))
        self._like = next((i for i, p in enumerate(self.inputs) if isinstance(p, Tensor)), None)

        # The symbols that the outputs' shapes need, and the position of the input with each.
        bindings, needed = bind_symbols(self.inputs), {}
        for _, output in self._outputs:
            for size in output.shape:
                for symbol in size.symbols if isinstance(size, Symbolic) else ():
                    if symbol.key not in bindings:
                        raise CompileError(
                            f"no input gives `{symbol}`, a size of the output {output.name}",
                            output.location,
                        )
                    needed[symbol.key] = bindings[symbol.key]
        self._symbols = [
            (key, source, solve, self.inputs.index(source.parameter))
            for key, (_, source, solve) in needed.items()
        ]
        is_fast = fast_math.is_requested(pass_configs, compile_flags)
        source = print_module(fast_math.relaxed(func.module) if is_fast else func.module)
        self.compiled = kernel.compile(source, entry=func.name, target=self.target)
        """The `tilec.Kernel`, which takes every argument."""
        self._unused = [
            i for i, p in enumerate(self.inputs) if isinstance(p, Tensor) and not p.is_accessed
        ]
        self._packed = [
            (i, p) for i, p in enumerate(func.parameters) if isinstance(p, PackedTensor)
        ]
        needs_python = self._outputs or self._unused or self._packed
        self.run: Callable[..., Any] = self._run_with_outputs if needs_python else self.compiled

    # Unlike a method, this puts no Python between the caller and a kernel that has no outputs.
    __call__: Callable[..., Any] = property(operator.attrgetter("run"))  # type: ignore[assignment]
    torch_function = property(operator.attrgetter("run"))

    def _run_with_outputs(self, *args: object, stream: object = None) -> Any:
        arguments = self.with_outputs(args, self.target)
        self.compiled(*arguments, stream=stream)
        for position, tensor in self._packed:
            arguments[position] = tensor.as_result(arguments[position])
        if len(self.out_idx) == 1:
            return arguments[self.out_idx[0]]
        return [arguments[position] for position in self.out_idx] or None

    def with_outputs(self, args: Sequence[object], target: str | None) -> list[object]:
        """The arguments of `compiled`. Outputs follow the inputs, or else go to `target`."""
        if len(args) != len(self.inputs):
            raise at_caller(
                f"`{self.prim_func.name}` takes {len(self.inputs)} arguments "
                f"({', '.join(p.name for p in self.inputs)}) but got {len(args)}"
            )
        if any(args[position] is None for position in self._unused):
            args = self._with_stand_ins(args, target)
        values = {}
        for key, source, solve, position in self._symbols:
            value = read_source(source, args[position])
            values[key] = solve(value) if solve else value
        like = None if self._like is None else args[self._like]
        arguments = list(args)
        for position, output in self._outputs:
            try:
                shape = [s if isinstance(s, int) else s.evaluate(values) for s in output.shape]
            except ZeroDivisionError:
                raise ArgumentError(
                    f"a size of the output {output.name} divides by zero", output.location
                ) from None
            if values and any(size < 0 for size in shape):
                raise ArgumentError(
                    f"the output {output.name} would have the shape {tuple(shape)}", output.location
                )
            arguments.insert(position, output.allocate(shape, like, target))
        for position, tensor in self._packed:
            arguments[position] = tensor.as_bytes(arguments[position])
        return arguments

    def _with_stand_ins(self, args: Sequence[object], target: str | None) -> list[object]:
        """A tensor that the kernel never accesses may be None, and gets an uninitialized one."""
        absent = [position for position in self._unused if args[position] is None]
        given = {p: args[i] for i, p in enumerate(self.inputs) if i not in absent}
        values = {}
        for key, (_, source, solve) in bind_symbols(list(given)).items():
            value = read_source(source, given[source.parameter])
            values[key] = solve(value) if solve else value
        like = next((value for p, value in given.items() if isinstance(p, Tensor)), None)
        arguments = list(args)
        for position in absent:
            tensor = self.inputs[position]
            assert isinstance(tensor, Tensor)
            symbols = [
                s for size in tensor.shape if isinstance(size, Symbolic) for s in size.symbols
            ]
            if tensor.spec.strides or any(symbol.key not in values for symbol in symbols):
                raise UnsupportedError(
                    f"None is not supported for {tensor.name}, since it has strides or a size "
                    "that no other argument gives",
                    tensor.location,
                )
            shape = [s if isinstance(s, int) else s.evaluate(values) for s in tensor.shape]
            arguments[position] = tensor.allocate(shape, like, target)
        return arguments

    def _resolve(
        self, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[kernel.Kernel, Sequence[object]]:
        return self.compiled._resolve(self.with_outputs(args, self.target) if args else (), kwargs)

    @classmethod
    def from_tilelang_function(cls, tilelang_func: PrimFunc, **options: Any) -> JITKernel:
        return cls(tilelang_func, **options)

    @property
    def params(self) -> list[KernelParam]:
        return [KernelParam.of(parameter) for parameter in self.prim_func.parameters]

    def get_profiler(
        self, tensor_supply_type: TensorSupplyType = TensorSupplyType.Auto
    ) -> Profiler:
        return Profiler(self.params, self.out_idx, tensor_supply_type, self)

    def run_once(self, func: Callable[..., object] | None = None) -> Any:
        return self.get_profiler().run_once(func)

    def update_tuner_result(
        self, latency: float | None, config: dict[str, Any], ref_latency: float | None
    ) -> JITKernel:
        self.latency, self.config, self.ref_latency = latency, config, ref_latency
        return self

    def get_tuner_result(self) -> dict[str, Any]:
        if self.config is None:
            raise at_caller(f"`{self.prim_func.name}` does not come from the autotuner")
        return {"latency": self.latency, "config": self.config, "ref_latency": self.ref_latency}

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("kernel", name, missing.KERNEL_NAMES)


def par_compile(
    funcs: Iterable[PrimFunc],
    *args: Any,
    num_workers: int | None = None,
    ignore_error: bool = False,
    **options: Any,
) -> list[JITKernel | None]:
    """`tilelang.compile` on threads. With `ignore_error`, a function that fails gives None."""

    def build(func: PrimFunc) -> JITKernel | None:
        try:
            return JITKernel(func, *args, **options)
        except TileError:
            if not ignore_error:
                raise
            return None

    from concurrent.futures import ThreadPoolExecutor  # It is slow to import.

    with ThreadPoolExecutor(num_workers) as pool:
        return list(pool.map(build, funcs))
