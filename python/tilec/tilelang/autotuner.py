"""`tilelang.autotune`, `AutoTuner` and `set_autotune_inputs`."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import sys
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from tilec import _native, arrays, dispatch
from tilec.capture.source import caller_location
from tilec.errors import KernelTypeError, at_caller
from tilec.inspection import Inspectable
from tilec.kernel import Kernel
from tilec.tilelang import missing
from tilec.tilelang.decorator import JITFunction
from tilec.tilelang.launch import JITKernel, target_name
from tilec.tilelang.supply import TensorSupplyType, make_inputs
from tilec.tuning import candidates

__all__ = ["AutoTuner", "autotune", "get_autotune_inputs", "set_autotune_inputs"]

__path__: list[str] = []  # TileLang's is a package, whose modules `missing` makes.

Config = Mapping[str, Any]
"""Keywords for the function, and perhaps `pass_configs` for the compiler."""

_TIMING_OPTIONS = {
    *("warmup", "rep", "timeout", "backend", "cache_input_tensors", "early_stop"),
    *("early_stop_factor", "use_pipeline", "enable_grouped_compile", "group_compile_size"),
    *("benchmark_devices", "benchmark_multi_gpu"),
}
"""They are accepted, but tilec has one way to time."""

_inputs: contextvars.ContextVar[list[Any] | None] = contextvars.ContextVar("inputs", default=None)


@contextlib.contextmanager
def set_autotune_inputs(*inputs: Any) -> Iterator[None]:
    """Tuning within it runs on these, given one by one or as a list."""
    is_list = len(inputs) == 1 and isinstance(inputs[0], list | tuple)
    token = _inputs.set(list(inputs[0] if is_list else inputs))
    try:
        yield
    finally:
        _inputs.reset(token)


def get_autotune_inputs() -> list[Any] | None:
    return _inputs.get()


class _Trials(NamedTuple):
    """What the configs run on, and how their results are checked."""

    supply_type: TensorSupplyType = TensorSupplyType.Auto
    ref_prog: Callable[..., object] | None = None
    supply_prog: Callable[..., Sequence[Any]] | None = None
    rtol: float = 1e-2
    atol: float = 1e-2
    max_mismatched_ratio: float = 0.01
    skip_check: bool = False
    manual_check_prog: Callable[..., object] | None = None


def _trials(options: Mapping[str, Any]) -> _Trials:
    for name in options.keys() - _TIMING_OPTIONS - {*_Trials._fields}:
        raise at_caller(f"the autotuner has no option `{name}`")
    return _Trials(**{name: options[name] for name in options.keys() - _TIMING_OPTIONS})


def _split(config: Config, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The function's keywords, and the compiler's options."""
    if not isinstance(config, Mapping):
        raise at_caller(f"a config must be a dict of keywords, not {config!r}")
    keywords = dict(config)
    if passes := keywords.pop("pass_configs", None):
        return keywords, {**options, "pass_configs": {**(options["pass_configs"] or {}), **passes}}
    return keywords, dict(options)


class _Problem:
    """One search. `build(config, target)` makes a kernel, and `given` finds a call's own inputs."""

    def __init__(
        self,
        build: Callable[[Config, str | None], JITKernel],
        target: object,
        trials: _Trials,
        inputs: Sequence[Any] | None,
        given: Callable[[JITKernel], Sequence[Any] | None] = lambda kernel: None,
    ) -> None:
        self.build = build
        self.target = target_name(target)
        self.trials = trials
        self._inputs = inputs
        self._given = given
        self._made: dict[object, Sequence[Any]] = {}

    def known_inputs(self, kernel: JITKernel) -> Sequence[Any] | None:
        """None if tilec must make them up."""
        supply = self.trials.supply_prog
        if self._inputs is not None or supply is None:
            return self._given(kernel) if self._inputs is None else self._inputs
        return self._once(kernel, supply)

    def inputs(self, kernel: JITKernel, *, is_captured: bool = False) -> Sequence[Any]:
        known = self.known_inputs(kernel)
        if known is not None:
            return known
        kind = None if is_captured else self.trials.supply_type
        device = arrays.default_device(self.target)
        return self._once(kernel, lambda params: make_inputs(params, kind, device, {}))

    def _once(self, kernel: JITKernel, make: Callable[..., Sequence[Any]]) -> Sequence[Any]:
        """Trials change no input, so configs with the same parameters share theirs."""
        params = kernel.get_profiler()._get_params()
        if repr(params) not in self._made:
            self._made = {repr(params): make(params)}
        return self._made[repr(params)]

    def solve(self, name: str, configs: Sequence[Config]) -> AutotuneResult:
        from tilec.tuning.search import search  # It is slow to import.

        outcome = search(name, configs, lambda config: _Candidate(self, config))
        config, timing = dict(configs[outcome.best]), outcome.timings.get(outcome.best)
        kernel = self.build(config, self.target)
        kernel.update_tuner_result(timing and timing.microseconds / 1000, config, None)
        reference = self.trials.ref_prog
        if reference is not None and outcome.is_final and not _is_capturing():
            inputs = arrays.copies(tuple(self.inputs(kernel)))
            mean = kernel.get_profiler().do_bench(reference, 5, 20, input_tensors=inputs)
            kernel.ref_latency = cast(float, mean)
        return AutotuneResult(kernel, config, kernel.latency, kernel.ref_latency, outcome.is_final)


def _is_capturing() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class _Candidate(candidates.Candidate):
    def __init__(self, problem: _Problem, config: Config) -> None:
        self._problem = problem
        self._config = config
        # Naming the target now would compile here, and not in parallel.
        self._draft = problem.build(config, None)
        known = problem.known_inputs(self._draft)
        self._is_made_up = known is None
        device = candidates.device_of(known or ())
        if not any(map(arrays.describe, known or ())):
            device = arrays.default_device(problem.target)
        outline = candidates.outline_of_launch(known or ())
        super().__init__(self._draft.compiled, outline, device, problem.target)

    def arguments(self) -> Sequence[object]:
        inputs = self._problem.inputs(self._draft, is_captured=self._is_made_up and _is_capturing())
        return self._draft.with_outputs(inputs, self.target)

    def is_captured(self, stream: object) -> bool:
        return _is_capturing() if self._is_made_up else super().is_captured(stream)

    def check(self) -> None:
        problem, trials = self._problem, self._problem.trials
        if trials.ref_prog is None or trials.skip_check:
            return
        profiler = problem.build(self._config, self.target).get_profiler()
        inputs = problem.inputs(self._draft)
        if trials.manual_check_prog is not None:
            profiler.manual_assert_close(trials.ref_prog, inputs, trials.manual_check_prog)
        else:
            tolerances = trials.atol, trials.rtol, trials.max_mismatched_ratio
            profiler.assert_allclose(trials.ref_prog, inputs, *tolerances)


class AutotuneResult(NamedTuple):
    kernel: JITKernel
    config: dict[str, Any]
    latency: float | None
    """In milliseconds. None if a graph capture kept the config from being timed."""
    ref_latency: float | None
    is_final: bool

    @property
    def func(self) -> object:
        return self.kernel.prim_func

    @property
    def libcode(self) -> str:
        return self.kernel.get_kernel_source()

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("AutotuneResult", name, ("load_from_disk", "save_to_disk"))


class AutoTuner:
    """Tunes a plain function that takes a config's keywords and returns a `T.prim_func`."""

    def __init__(self, fn: Callable[..., Any], configs: Any) -> None:
        self.fn = fn
        self.configs = configs
        self.set_compile_args().set_profile_args()

    @classmethod
    def from_kernel(cls, kernel: Callable[..., Any], configs: Any) -> AutoTuner:
        return cls(kernel, configs)

    def set_compile_args(
        self,
        out_idx: int | Sequence[int] | None = None,
        target: object = None,
        execution_backend: object = None,
        target_host: object = None,
        verbose: bool | None = None,
        pass_configs: Mapping[str, Any] | None = None,
    ) -> AutoTuner:
        self._target = target_name(target)
        self._options = {"out_idx": out_idx, "pass_configs": pass_configs}
        return self

    def set_profile_args(
        self, warmup: int = 25, rep: int = 100, timeout: int = 30, *more: Any, **options: Any
    ) -> AutoTuner:
        """It takes the options of `autotune`."""
        options |= zip(_Trials._fields, more, strict=False)
        self._trials, self._inputs = _trials(options), get_autotune_inputs()
        return self

    def _build(self, config: Config, target: str | None) -> JITKernel:
        keywords, options = _split(config, self._options)
        return JITKernel(self.fn(**keywords), target=target, **options)

    def run(
        self, warmup: int = 25, rep: int = 100, timeout: int = 180, **options: Any
    ) -> AutotuneResult:
        for name in options.keys() - _TIMING_OPTIONS:
            raise at_caller(f"`run` has no option `{name}`")
        inputs = get_autotune_inputs() if self._inputs is None else self._inputs
        problem = _Problem(self._build, self._target, self._trials, inputs)
        configs = self.configs() if callable(self.configs) else self.configs
        name = getattr(self.fn, "__name__", "kernel")
        return dispatch.untraced(problem.solve)(name, list(configs))

    __call__ = run

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("AutoTuner", name, missing.TUNER_NAMES)


class _Choice(NamedTuple):
    function: JITFunction
    keywords: dict[str, Any]
    result: AutotuneResult | None
    """None if the call chose for itself."""


class TunedFunction(Inspectable):
    """A `tilelang.jit` function that gets the rest of its arguments from the fastest config."""

    __name__: str

    def __init__(
        self, function: JITFunction, configs: Any, trials: _Trials, ignored: Sequence[str]
    ) -> None:
        if not isinstance(function, JITFunction):
            raise KernelTypeError("`autotune` goes above `@tilelang.jit`", caller_location())
        functools.update_wrapper(self, function, updated=())
        self.jit_impl = function
        self.configs = configs if callable(configs) else list(configs)
        self._trials = trials
        self._ignored = frozenset(ignored)
        self._names = function.positional_names
        self._choices: dict[Hashable, _Choice] = {}
        self._lock = dispatch.ForkSafeLock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.pop("__return_kernel", False):
            return self.compile(*args, **kwargs)
        choice = self._choose(args, kwargs)
        made = choice.function(*args, **kwargs, **choice.keywords)
        return _labelled(made, choice) if isinstance(made, JITKernel) else made

    def compile(self, *args: Any, **kwargs: Any) -> JITKernel:
        choice = self._choose(args, kwargs)
        return _labelled(choice.function.compile(*args, **kwargs, **choice.keywords), choice)

    def get_kernel_source(self, *args: Any, **kwargs: Any) -> str:
        return self.compile(*args, **kwargs).get_kernel_source()

    def __getattr__(self, name: str) -> Any:
        if name in _Trials._fields:
            return getattr(self._trials, name)
        return missing.attribute("autotune", name, (*_TIMING_OPTIONS, "get_tunner"))

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Kernel, Sequence[object]]:
        choice = self._choose(args, kwargs)
        return choice.function._resolve(args, {**kwargs, **choice.keywords})

    def _choose(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> _Choice:
        named = dict(zip(self._names, args, strict=False), **kwargs)
        device, parts = -1, [candidates.outline(args[len(self._names) :])]
        part: object
        for name, value in named.items():
            if type(value) not in candidates.PLAIN and (array := _native.describe(value)):
                part, device = array[:3], array[3]
            elif isinstance(value, float) and name in self.jit_impl.run_time_names:
                part = None  # It is data, and not a size.
            else:
                part = candidates.outline(value)
            parts += name, None if name in self._ignored else part
        key = (*parts, *candidates.place_of(device if device >= 0 else self._current_gpu()))
        return self._choices.get(key) or dispatch.untraced(self._tune)(key, named, args, kwargs)

    def _current_gpu(self) -> int | None:
        """Where inputs would be made up, if that may be one of several GPUs."""
        torch = sys.modules.get("torch")
        if self.jit_impl.run_time_names or not torch or not torch.cuda.is_initialized():
            return None
        return arrays.default_device(target_name(self.jit_impl.options["target"]))

    def _tune(
        self, key: Hashable, named: Config, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> _Choice:
        function = self.jit_impl

        def bind(config: Config, target: str | None) -> tuple[JITFunction, dict[str, Any]]:
            keywords, options = _split(config, function.options)
            return function.with_options({**options, "target": target}), keywords

        def build(config: Config, target: str | None) -> JITKernel:
            variant, keywords = bind(config, target)
            return variant.compile(*args, **kwargs, **keywords)

        def given(kernel: JITKernel) -> Sequence[Any] | None:
            return function.inputs_among(kernel, named)

        with self._lock.current():
            if key in self._choices:
                return self._choices[key]
            configs = (
                list(self.configs(*args, **kwargs)) if callable(self.configs) else self.configs
            )
            tuned = {name for config in configs for name in _split(config, function.options)[0]}
            if tuned & named.keys():
                choice = _Choice(function, {}, None)
            else:
                target = function.options["target"]
                problem = _Problem(build, target, self._trials, get_autotune_inputs(), given)
                result = problem.solve(self.__name__, configs)
                choice = _Choice(*bind(result.config, problem.target), result)
            if choice.result is None or choice.result.is_final:
                self._choices[key] = choice
            return choice


def _labelled(kernel: JITKernel, choice: _Choice) -> JITKernel:
    """A changed global makes a new kernel, which has to be told of the search."""
    if result := choice.result:
        kernel.update_tuner_result(result.latency, result.config, result.ref_latency)
    return kernel


def autotune(
    *, configs: Any, do_not_specialize: Sequence[str] | None = None, **options: Any
) -> Callable[[JITFunction], TunedFunction]:
    """`configs` is a list of keyword dicts, or a function of the call's arguments that gives one.

    The options are `supply_type`, `supply_prog`, `ref_prog`, `rtol`, `atol`,
    `max_mismatched_ratio`, `skip_check` and `manual_check_prog`.
    """
    trials = _trials(options)
    return lambda function: TunedFunction(function, configs, trials, do_not_specialize or ())
