"""`triton.jit`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

import tilec
from tilec import dispatch
from tilec.capture import loops, missing
from tilec.capture.function import PythonFunction
from tilec.capture.source import caller_location
from tilec.errors import ArgumentError, KernelSyntaxError, at_caller
from tilec.triton import host, rules, tracing
from tilec.triton.compiled import CompiledKernel
from tilec.triton.constants import ConstexprFunction, constexpr, unwrap
from tilec.triton.errors import HostCallError
from tilec.triton.stand_ins import MockTensor, array_if_mock

if TYPE_CHECKING:
    import inspect

OPTIONS = missing.words(
    """
    num_warps num_stages debug sanitize_overflow enable_fp_fusion ir_override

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

        A `MockTensor`, or by position a dtype of PyTorch, stands for an array.
        """
        given = (array_if_mock(MockTensor.wrap_dtype(value)) for value in args)
        named = {name: array_if_mock(value) for name, value in kwargs.items()}
        return self.run(*given, grid=grid, warmup=True, **named)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return functools.partial(self.run, grid=grid, warmup=False)


def refuse_call(name: str) -> NoReturn:
    raise HostCallError(
        f"Cannot call @triton.jit'd outside of the scope of a kernel: launch `{name}` on a grid, "
        f"as in `{name}[(blocks,)](...)`, or call it from another jit function",
        caller_location(),
    )


class KernelParam(NamedTuple):
    num: int
    name: str
    annotation: str
    """A type as a signature spells it, "constexpr", "const", or nothing."""
    is_constexpr: bool
    is_const: bool
    do_not_specialize: bool
    do_not_specialize_on_alignment: bool
    has_default: bool
    default: object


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
        repr: Callable[[Any], object] | None = None,
        launch_metadata: object = None,
    ) -> None:
        self.function = PythonFunction(fn)
        super().__init__(self.function.name, OPTIONS)
        functools.update_wrapper(self, fn, updated=())
        self.fn = fn
        self.module = fn.__module__
        self.__globals__ = self.function.globals
        self.version, self.debug, self.noinline = version, debug, noinline
        self.launch_metadata = launch_metadata
        self.do_not_specialize = tuple(do_not_specialize or ())
        self.do_not_specialize_on_alignment = tuple(do_not_specialize_on_alignment or ())
        self.arg_names = [
            p.name
            for p in dispatch.parameters_of(self.function.python, lambda _: dispatch.Key.TYPE)
        ]
        self._repr = repr
        self._hooks: list[Callable[..., object]] = []

    device_caches = missing.Missing("JITFunction.device_caches")
    preload = missing.Missing("JITFunction.preload")

    def __repr__(self) -> str:
        return f"JITFunction({self.fn.__module__}:{self.fn.__qualname__})"

    def __call__(self, *args: object, **kwargs: object) -> Any:
        language = rules.active()
        if language is None:
            refuse_call(self.__name__)
        return language.interpreter.inline(self.function, args, kwargs)

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Any:
        if warmup:
            for hook in self._hooks:
                hook(*args, **kwargs)
            return self.lookup((1,) if grid is None else grid, args, kwargs).result
        return self[grid](*args, **kwargs)

    @property
    def src(self) -> str:
        return self.function.text

    def _unsafe_update_src(self, new_src: str) -> None:
        """Gives it another body, which the kernels that have inlined it do not see."""
        self.function.text = new_src
        self.forget()

    def parse(self) -> ast.Module:
        return ast.parse(self.src)

    def repr(self, specialization: object) -> object:
        if self._repr is None:
            return f"{self.module}.{self.fn.__qualname__}"
        return self._repr(specialization)

    def is_gluon(self) -> bool:
        return False

    @property
    def signature(self) -> inspect.Signature:
        import inspect  # It is slow to import.

        return inspect.signature(self.fn)

    @property
    def cache_key(self) -> str:
        """Changes with its text, and with that of the functions and constants that it names."""
        return host.digest("\n".join(_dependencies(self, set())))

    @property
    def pre_run_hooks(self) -> list[Callable[..., object]]:
        """Whoever holds the list may add to it, so from now on launches pass through Python."""
        if not isinstance(self, _Hooked):
            self.__class__ = _with_hooks(cast(Any, type(self)))
        return self._hooks

    def add_pre_run_hook(self, hook: Callable[..., object]) -> None:
        if not callable(hook):
            raise at_caller(f"a hook must be callable, unlike {hook!r}")
        self.pre_run_hooks.append(hook)

    @property
    def params(self) -> list[KernelParam]:
        def describe(num: int, name: str) -> KernelParam:
            kind, parameter = self._annotations[name], self.signature.parameters[name]
            return KernelParam(
                num,
                name,
                kind.spelling(),
                kind.is_constexpr,
                kind.is_const,
                bool({num, name} & {*self.do_not_specialize}),
                bool({num, name} & {*self.do_not_specialize_on_alignment}),
                parameter.default is not parameter.empty,
                parameter.default,
            )

        return [describe(*pair) for pair in enumerate(self.arg_names)]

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
        if options.get("ir_override") is not None:
            missing.Missing("ir_override")()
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
            warps=warps,
        )
        if self._repr is not None:
            described = tracing.specialization(call.classes, self._annotations)
            language.kernel.name = str(self._repr(described))
        text = tracing.trace(language, call.classes, self._annotations, warps * _WARP_SIZE)
        kernel = tilec.compile(text)
        given = call.options  # To hold the call would keep its arrays alive.

        def launch(grid: Sequence[int], args: Sequence[object], stream: object) -> None:
            self.launch(grid, tuple(args), given, stream)

        result = CompiledKernel(kernel, launch, {**options, "debug": language.debug})
        return dispatch.Entry(kernel, result, language.watches.found)


class _Hooked:
    __slots__ = ()


@functools.cache
def _with_hooks(base: Any) -> type[JITFunction]:
    def launcher(self: JITFunction, grid: Any) -> Callable[..., Any]:
        def launch(*args: object, **kwargs: object) -> Any:
            for hook in self._hooks:
                hook(*args, **kwargs)
            return base.__getitem__(self, grid)(*args, **kwargs)

        return launch

    return type(base.__name__, (base, _Hooked), {"__getitem__": launcher})


def _dependencies(value: object, seen: set[int]) -> Iterator[str]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, constexpr):
        yield repr(value)
    elif isinstance(value, (JITFunction, ConstexprFunction)):
        function = value.function if isinstance(value, JITFunction) else PythonFunction(value.fn)
        yield function.text
        for node in ast.walk(function.node):
            yield from _dependencies(_named_by(node, function), seen)


def _named_by(node: ast.AST, function: PythonFunction) -> object:
    """What a global, or a chain of modules' attributes, stands for."""
    if isinstance(node, ast.Attribute):
        owner = _named_by(node.value, function)
        return vars(owner).get(node.attr) if isinstance(owner, ModuleType) else None
    try:
        return function.find(node.id) if isinstance(node, ast.Name) else None
    except KeyError:
        return None


def jit(fn: Callable[..., object] | None = None, **options: Any) -> Any:
    """Makes a kernel or a helper. It takes the options of `JITFunction`, or stands bare."""
    return functools.partial(jit, **options) if fn is None else JITFunction(fn, **options)
