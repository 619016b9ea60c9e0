"""`triton.jit`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import tilec
from tilec import dispatch
from tilec.capture import loops, missing
from tilec.capture.function import PythonFunction
from tilec.capture.source import caller_location
from tilec.errors import ArgumentError, KernelSyntaxError
from tilec.triton import host, rules, tracing
from tilec.triton.compiled import CompiledKernel
from tilec.triton.constants import constexpr, unwrap
from tilec.triton.errors import HostCallError

_OPTIONS = missing.words(
    """
    num_warps num_stages debug sanitize_overflow enable_fp_fusion

    num_ctas maxnreg enable_reflect_ftz extern_libs launch_pdl
    launch_cooperative_grid ptx_options ptx_version
    assume_in_bounds num_cpu_threads num_threads
    """
)
"""The keywords that a launch may add. Those after the first line are ignored."""

_WARP_SIZE = 32


class KernelInterface:
    """What can be launched with `[grid]`."""

    __name__: str

    def __class_getitem__(cls, item: object) -> type[KernelInterface]:
        return cls

    def run(self, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        raise NotImplementedError

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Any:
        """Traces the kernel for these arguments, and launches nothing.

        A dtype of PyTorch stands for an array.
        """
        return self.run(*map(_array_if_dtype, args), grid=grid, warmup=True, **kwargs)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return functools.partial(self.run, grid=grid, warmup=False)


def _array_if_dtype(value: object) -> object:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.dtype):
        return value
    return torch.empty(1, dtype=value, device=host.active.get_active_torch_device())


def refuse_call(name: str) -> NoReturn:
    raise HostCallError(
        f"Cannot call @triton.jit'd outside of the scope of a kernel: launch `{name}` on a grid, "
        f"as in `{name}[(blocks,)](...)`, or call it from another jit function",
        caller_location(),
    )


class KernelParam(NamedTuple):
    num: int
    name: str
    is_constexpr: bool


class JITFunction(dispatch.Dispatcher, KernelInterface):
    """A kernel, which `[grid]` launches, or a helper, which is inlined where a kernel calls it."""

    def __init__(
        self,
        fn: Callable[..., object],
        version: object = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: object = None,
        launch_metadata: object = None,
    ) -> None:
        self.function = PythonFunction(fn)
        super().__init__(self.function.name, _OPTIONS)
        functools.update_wrapper(self, fn, updated=())
        self.fn = fn
        self.debug = debug
        self.do_not_specialize = tuple(do_not_specialize or ())
        self.arg_names = [
            p.name
            for p in dispatch.parameters_of(self.function.python, lambda _: dispatch.Key.TYPE)
        ]

    def __repr__(self) -> str:
        return f"JITFunction({self.fn.__module__}:{self.fn.__qualname__})"

    def __call__(self, *args: object, **kwargs: object) -> Any:
        language = rules.active()
        if language is None:
            refuse_call(self.__name__)
        return language.interpreter.inline(self.function, args, kwargs)

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        if warmup:
            return self.lookup((1,) if grid is None else grid, args, kwargs).result
        return self[grid](*args, **kwargs)

    @property
    def src(self) -> str:
        return self.function.text

    def _unsafe_update_src(self, new_src: str) -> None:
        """Gives it another body, which the kernels that have inlined it do not see."""
        self.function.text = new_src
        self.forget()

    @property
    def params(self) -> list[KernelParam]:
        names = enumerate(self._annotations.items())
        return [KernelParam(num, name, kind.is_constexpr) for num, (name, kind) in names]

    @property
    def constexprs(self) -> list[int]:
        return [parameter.num for parameter in self.params if parameter.is_constexpr]

    @functools.cached_property
    def _annotations(self) -> dict[str, tracing.Annotation]:
        return {name: tracing.read_annotation(self.function, name) for name in self.arg_names}

    def describe_parameters(self) -> Sequence[dispatch.Parameter]:
        def key(name: str) -> dispatch.Key:
            annotation = self._annotations[name]
            if annotation.is_constexpr:
                return dispatch.Key.CONSTANT
            is_general = {name, self.arg_names.index(name)} & {*self.do_not_specialize}
            return dispatch.Key.TYPE if is_general or annotation.type else dispatch.Key.ONE

        if self.function.node.args.kwarg:
            place = self.function.locate(self.function.node.args.kwarg)
            raise KernelSyntaxError("a kernel cannot take `**` keywords", place)
        return dispatch.parameters_of(self.function.python, key)

    def freeze(self, value: Any) -> Hashable:
        if isinstance(value, constexpr):
            return constexpr, self.freeze(value.value)
        return super().freeze(value)

    def specialize(self, call: dispatch.Call) -> dispatch.Entry:
        options = {name: unwrap(value) for name, value in call.options.items()}
        for name in ("num_warps", "num_stages"):  # A kernel may read these as constants too.
            if isinstance(kind := call.classes.get(name), dispatch.Constant):
                options[name] = unwrap(kind.value)
        warps = options.get("num_warps", 4)
        if type(warps) is not int or not 0 < warps <= 1024 or warps & (warps - 1):
            raise ArgumentError(
                f"`num_warps` must be a power of two up to 1024, not {warps!r}", caller_location()
            )

        language = rules.Triton(
            self.function,
            call.grid_rank,
            debug=bool(options.get("debug", self.debug)) or rules.is_switched_on("TRITON_DEBUG"),
            sanitize_overflow=bool(options.get("sanitize_overflow", True)),
            enable_fp_fusion=bool(options.get("enable_fp_fusion", True)),
            stages=loops.stage_count(options.get("num_stages")),
        )
        text = tracing.trace(language, call.classes, self._annotations, warps * _WARP_SIZE)
        kernel = tilec.compile(text)
        result = CompiledKernel(kernel, self, call.options, warps, options.get("num_stages", 3))
        return dispatch.Entry(kernel, result, language.watches.found)


def jit(fn: Callable[..., object] | None = None, **options: Any) -> Any:
    """Makes a kernel or a helper. It takes the options of `JITFunction`, or stands bare."""
    return functools.partial(jit, **options) if fn is None else JITFunction(fn, **options)
