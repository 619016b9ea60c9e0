"""`tilelang.jit`: traces and compiles a function once for each set of constants."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tilec import arrays, dispatch
from tilec.capture.function import PythonFunction
from tilec.capture.source import caller_location
from tilec.errors import ArgumentError, CompileError, KernelTypeError, at_caller
from tilec.kernel import Kernel
from tilec.tilelang import missing, sources
from tilec.tilelang.launch import JITKernel, par_compile, read_source
from tilec.tilelang.program import PrimFunc
from tilec.tilelang.rules import NotTracingError
from tilec.tilelang.scalars import Symbolic
from tilec.tilelang.signature import Source
from tilec.tilelang.tracing import Template
from tilec.watches import Watches, holds

_COMPILE_OPTIONS = missing.words(
    "out_idx target target_host execution_backend verbose pass_configs compile_flags"
)
_OPTIONS = (*_COMPILE_OPTIONS, "debug_root_path")

_ABSENT = object()
"""A run-time argument that the caller left out, as `compile` allows."""


class _Call(NamedTuple):
    """A call's arguments, sorted."""

    constants: dict[str, object]
    sizes: dict[str, int]
    """The values of `T.const` that were given by name."""
    run_time: dict[str, object]


class _Traced(NamedTuple):
    kernel: JITKernel
    watches: list[dispatch.Watch]


def _for_compile(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in _COMPILE_OPTIONS}


def _compile(func: PrimFunc, options: Mapping[str, Any]) -> JITKernel:
    kernel = JITKernel(func, **_for_compile(options))
    if folder := options["debug_root_path"]:
        kernel.export_ptx(os.path.join(folder, f"tilelang_jit_kernel_{func.name}.ptx"))
        sources.save(func.script(), os.path.join(folder, f"tilelang_jit_program_{func.name}.mlir"))
    return kernel


class JITFunction(dispatch.Dispatcher):
    """A factory returns a `T.prim_func`, and calling it gives the kernel.

    Any other function is eager: it is traced itself, and calling it launches.
    """

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self._function = PythonFunction(function)
        super().__init__(self._function.name, options=None)
        self.options = options
        self._template: Template | None = None
        self._is_factory: bool | None = (
            "prim_func" in self._function.python.__code__.co_names or None
        )
        self._kernels: dict[Hashable, _Traced] = {}
        self._sources: dict[Hashable, dict[str, Source]] = {}
        self._siblings: dict[Hashable, JITFunction] = {}
        functools.update_wrapper(self, function)

    def __getattr__(self, name: str) -> Any:
        if name in _OPTIONS:
            return self.options[name]
        return missing.attribute("jit", name, ("func", "parse_cache_key"))

    @property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self._function.python)

    @property
    def func_source(self) -> str:
        return inspect.getsource(self._function.python)

    @property
    def mode(self) -> str:
        """TileLang's word for the style, which may take a call to tell."""
        return {None: "auto", True: "lazy", False: "eager"}[self._is_factory]

    def initialize_jit_mode(self, *args: Any, **kwargs: Any) -> str:
        if self._is_factory is None:
            self._choose_style(args, kwargs)
        return self.mode

    def is_lazy_mode(self) -> bool:
        return bool(self._is_factory)

    @property
    def positional_names(self) -> Sequence[str]:
        code = self._function.python.__code__
        return code.co_varnames[: code.co_argcount]

    @functools.cached_property
    def run_time_names(self) -> Collection[str]:
        return () if self._is_factory else Template(self._function).run_time

    def with_options(self, options: Mapping[str, Any]) -> JITFunction:
        """The same function, as if `jit` had been given these."""
        if options == self.options:
            return self
        return self._siblings.setdefault(
            self.freeze(options), JITFunction(self._function.python, options)
        )

    def inputs_among(self, kernel: JITKernel, named: Mapping[str, object]) -> list[object] | None:
        """What a call with these arguments gives one of its kernels, if it has all of that."""
        given = {} if self._is_factory else {**self._function.defaults, **named}
        inputs = [given.get(parameter.name, _ABSENT) for parameter in kernel.inputs]
        return None if any(value is _ABSENT for value in inputs) else inputs

    def describe_parameters(self) -> Sequence[dispatch.Parameter]:
        run_time = self.run_time_names
        parameters = dispatch.parameters_of(
            self._function.python,
            lambda name: dispatch.Key.RANK if name in run_time else dispatch.Key.CONSTANT,
        )
        return [
            p._replace(default=_ABSENT)
            if p.name in run_time and p.default is dispatch.REQUIRED
            else p
            for p in parameters
        ]

    def freeze(self, value: Any) -> Hashable:
        if isinstance(value, Symbolic):
            return type(value), value.key, value.element
        if arrays.framework_of(value) and arrays.describe(value):
            raise ArgumentError("is an array, so declare it with `T.Tensor(shape, dtype)`")
        return super().freeze(value)

    def specialize(self, call: dispatch.Call) -> dispatch.Entry:
        if call.grid_rank:
            raise at_caller("a TileLang function takes no grid")
        args, kwargs = self._spell(call)
        if call.changed:
            self._sources = {}
        if self._is_factory is None:
            self._choose_style(args, kwargs)
        if self._is_factory:
            kernel, watches = self._trace(
                lambda: self.get_tir(*args, **kwargs), [*args, *kwargs.values()]
            )
            return dispatch.Entry(None, kernel, watches)

        kernel, watches = self._eager(args, kwargs)
        leaves = [*dispatch.leaves(call.classes.values())]

        def leaf_of(name: str) -> int:
            found, value = call.classes[name], call.arguments[name]
            if isinstance(found, dispatch.Array | dispatch.Scalar):
                return leaves.index(found)
            if value is _ABSENT:
                raise at_caller(f"`{self._function.name}` needs a value for `{name}`")
            raise at_caller(
                f"argument '{name}' is of type {type(value).__name__}, "
                "which is neither an array nor a number"
            )

        passed = [p.name for p in kernel.inputs if call.arguments[p.name] is not None]

        def run_with_nones(*values: object, **options: object) -> object:
            given = dict(zip(passed, values, strict=True))
            return kernel.run(*(given.get(p.name) for p in kernel.inputs), **options)

        return dispatch.Entry(
            kernel.run if len(passed) == len(kernel.inputs) else run_with_nones,
            watches=watches,
            leaves=[leaf_of(name) for name in passed],
            sizes=[
                dispatch.Size(leaf_of(source.parameter.name), source.axis, source.is_stride)
                for source in self._const_sources(*self._sort(args, kwargs)).values()
            ],
        )

    def compile(self, *args: Any, **kwargs: Any) -> JITKernel:
        """The kernel for these arguments. Tensors may give way to their `T.const` values."""
        if self._is_factory is None:
            self._choose_style(args, kwargs)
        if self._is_factory:
            kernel: JITKernel = self(*args, **kwargs)
            return kernel
        return self._eager(args, kwargs).kernel

    def par_compile(
        self,
        configs: Iterable[Mapping[str, Any] | Sequence[Any]],
        num_workers: int | None = None,
        ignore_error: bool = False,
    ) -> list[JITKernel | None]:
        """A kernel for each config, which is a call's keywords or its positional arguments."""
        funcs = [self.get_tir(**c) if isinstance(c, Mapping) else self.get_tir(*c) for c in configs]
        return par_compile(
            funcs, num_workers=num_workers, ignore_error=ignore_error, **_for_compile(self.options)
        )

    def _eager(self, args: Sequence[object], kwargs: Mapping[str, object]) -> _Traced:
        template, call = self._sort(args, kwargs)
        sizes = self._sizes(template, call)
        # A kernel keeps the schedule that was set when it was compiled.
        key = self.freeze([os.environ.get("TILEC_SCHEDULE"), call.constants, sorted(sizes.items())])
        if key not in self._kernels or not all(map(holds, self._kernels[key].watches)):
            self._kernels[key] = self._trace(
                lambda: template.trace(call.constants, sizes), call.constants.values()
            )
        return self._kernels[key]

    def _trace(self, trace: Callable[[], PrimFunc], constants: Iterable[object]) -> _Traced:
        # Plain Python runs too, so this goes by the names in the code, not by what the trace saw.
        watches = Watches()
        watches.native(self._function.python)
        if not self._is_factory:
            watches.annotations(self._function.python, self._function.node)
        for value in constants:
            watches.native(value)
            watches.argument(value)
        kernel = _compile(trace(), self.options)
        # What the trace itself changed, such as a counter, is its output.
        return _Traced(kernel, [*filter(holds, watches.found)])

    def get_tir(self, *args: Any, **kwargs: Any) -> PrimFunc:
        if self._is_factory is None:
            self._choose_style(args, kwargs)
        if not self._is_factory:
            template, call = self._sort(args, kwargs)
            return template.trace(call.constants, self._sizes(template, call))
        result = self._function.python(*args, **kwargs)
        if not isinstance(result, PrimFunc):
            raise KernelTypeError(
                f"`{self._function.name}` must return a `T.prim_func` or hold a `T.Kernel`, "
                f"but it returned {type(result).__name__}",
                caller_location(),
            )
        return result

    def get_kernel_source(self, *args: Any, **kwargs: Any) -> str:
        return self.compile(*args, **kwargs).get_kernel_source()

    def _resolve(
        self, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[Kernel, Sequence[object]]:
        kernel = self.compile(*args, **kwargs)
        if self._is_factory:
            return kernel._resolve((), {})
        given = self._sort(args, kwargs)[1].run_time
        inputs = [given[parameter.name] for parameter in kernel.inputs]
        return kernel._resolve(() if any(value is _ABSENT for value in inputs) else inputs, {})

    def _choose_style(self, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        template = Template(self._function)
        is_factory = not template.run_time
        if is_factory:  # It may get its `T.prim_func` elsewhere, or take no tensor.
            try:
                self._function.python(*args, **kwargs)
            except NotTracingError:
                is_factory = False
        if not is_factory and self.options["out_idx"] is not None:
            raise CompileError(
                "`out_idx` is for functions that return a `T.prim_func`; use `T.empty` here",
                template.location,
            )
        self._template, self._is_factory = template, is_factory

    def _sort(self, args: Sequence[object], kwargs: Mapping[str, Any]) -> tuple[Template, _Call]:
        template, function = self._template, self._function
        assert template is not None
        names = [parameter.arg for parameter in function.parameters]
        keywords = {k: v for k, v in kwargs.items() if k in names or function.node.args.kwarg}
        positional = len(function.node.args.posonlyargs) + len(function.node.args.args)
        for name in template.run_time:
            if name not in names[: min(len(args), positional)]:
                keywords.setdefault(name, function.defaults.get(name, _ABSENT))
        try:
            bound = function.bind(args, keywords)
        except KernelTypeError as error:
            raise ArgumentError(error.message, caller_location()) from None
        run_time = {name: bound.pop(name) for name in template.run_time}
        extra = {name: value for name, value in kwargs.items() if name not in names}
        return template, _Call(bound, extra, run_time)

    def _const_sources(self, template: Template, call: _Call) -> dict[str, Source]:
        """The sizes that the call's arrays must give."""
        key = self.freeze(call.constants)
        if key not in self._sources:
            self._sources[key] = template.const_sources(call.constants)
        return {
            name: source for name, source in self._sources[key].items() if name not in call.sizes
        }

    def _sizes(self, template: Template, call: _Call) -> dict[str, int]:
        sizes = dict(call.sizes)
        for name, source in self._const_sources(template, call).items():
            if call.run_time[source.parameter.name] is not _ABSENT:
                sizes[name] = int(read_source(source, call.run_time[source.parameter.name]))
        return sizes

    def _spell(self, call: dispatch.Call) -> tuple[list[object], dict[str, object]]:
        """Arguments that bind as the call's did."""
        args: list[object] = []
        kwargs = dict(call.options)
        for parameter in dispatch.parameters_of(self._function.python, lambda _: dispatch.Key.TYPE):
            value = call.arguments[parameter.name]
            if parameter.is_keyword_only:
                kwargs[parameter.name] = value
            else:
                args += value if parameter.is_variadic else [value]
        return args, kwargs


def jit(
    func: Callable[..., Any] | PrimFunc | None = None,
    *,
    out_idx: int | Sequence[int] | None = None,
    target: object = None,
    target_host: object = None,
    execution_backend: object = None,
    verbose: bool | None = None,
    pass_configs: object = None,
    debug_root_path: object = None,
    compile_flags: object = None,
) -> Any:
    """A decorator, bare or called. Only `out_idx`, `target` and fast math change the kernel."""
    options: dict[str, Any] = {
        "out_idx": out_idx,
        "target": target,
        "target_host": target_host,
        "execution_backend": execution_backend,
        "verbose": verbose,
        "debug_root_path": debug_root_path,
        "pass_configs": pass_configs,
        "compile_flags": compile_flags,
    }

    def decorate(function: Callable[..., Any] | PrimFunc) -> JITFunction | JITKernel:
        if isinstance(function, PrimFunc):
            return _compile(function, options)
        return JITFunction(function, options)

    return decorate if func is None else decorate(func)
