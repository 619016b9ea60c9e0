"""`triton.autotune` and `triton.Config`."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tilec import _native, arrays, dispatch
from tilec.capture.missing import Missing
from tilec.errors import TileError, at_caller
from tilec.kernel import Kernel
from tilec.triton import host
from tilec.triton.decorator import JITFunction
from tilec.triton.descriptors import TensorDescriptor
from tilec.triton.wrappers import Wrapper
from tilec.tuning import candidates

if TYPE_CHECKING:
    from tilec.tuning.search import Outcome


class Config:
    """One choice of compile-time arguments and launch options."""

    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], object] | None = None,
        ir_override: str | None = None,
        *,
        num_cpu_threads: int = 0,
    ) -> None:
        if ir_override is not None:
            Missing("ir_override")()
        self.kwargs = kwargs
        self.num_warps = num_warps
        self.num_stages = num_stages
        self.num_ctas = num_ctas
        self.maxnreg = maxnreg
        self.pre_hook = pre_hook
        self.ir_override = ir_override
        self.num_cpu_threads = num_cpu_threads

    def all_kwargs(self) -> dict[str, Any]:
        found = dict(self.kwargs)
        for name in ("num_warps", "num_ctas", "num_stages", "maxnreg"):
            if (value := getattr(self, name)) is not None:
                found[name] = value
        return found

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.all_kwargs().items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(self.all_kwargs()))


class Autotuner(Wrapper):
    """Launches with the fastest config for the `key` arguments, the dtypes and the device."""

    def __init__(
        self,
        fn: JITFunction | Wrapper,
        arg_names: Sequence[str] | None,
        configs: Sequence[Config],
        key: Sequence[str],
        reset_to_zero: Sequence[str] | None = None,
        restore_value: Sequence[str] | None = None,
        pre_hook: Callable[..., object] | None = None,
        post_hook: Callable[..., object] | None = None,
        prune_configs_by: Mapping[str, Any] | None = None,
        warmup: float | None = None,
        rep: float | None = None,
        use_cuda_graph: bool = False,
        do_bench: Callable[..., object] | None = None,
        cache_results: bool = False,
    ) -> None:
        super().__init__(fn)
        self.configs = list(configs or [Config({})])
        self.keys = key
        self.base_fn: Callable[..., object] = fn
        while isinstance(self.base_fn, (JITFunction, Wrapper)):
            self.base_fn = self.base_fn.fn
        self.pre_hook = pre_hook
        self.post_hook = post_hook
        pruning = prune_configs_by or {}
        self.early_config_prune = pruning.get("early_config_prune")
        self.perf_model = pruning.get("perf_model")
        self.configs_top_k = pruning.get("top_k", 1.0)
        self.nargs: dict[str, Any] | None = None
        """While configs are pruned, the call's positional arguments by name."""
        # These are only kept to be read.
        self.reset_to_zero = list(reset_to_zero or ())
        self.restore_value = list(restore_value or ())
        self.num_warmups, self.num_reps, self.use_cuda_graph = warmup, rep, use_cuda_graph
        self.do_bench = do_bench or host.do_bench
        self.cache_results = cache_results
        self.cache: dict[Hashable, Config] = {}
        self.configs_timings: dict[Config, list[float]] = {}
        """Of the last search: the median, 20th and 80th percentile, in milliseconds."""
        self._keys_by_shortcut: dict[Hashable, Hashable] = {}
        """A shortcut is quicker to make than a key, but depends on how the call is spelled."""
        self._key_positions = [(n, self.arg_names.index(n)) for n in key if n in self.arg_names]
        self._lock = dispatch.ForkSafeLock()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("warmup"):
            configs = self._pruned(args, kwargs)
            return [self.fn.run(*args, **self._keywords(each, args, kwargs)) for each in configs]
        config = self._choose(args, kwargs)
        keywords = self._keywords(config, args, kwargs)
        if config.pre_hook is not None:
            config.pre_hook(self._named(args, keywords))
        return self.fn.run(*args, **keywords)

    def _complete(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return self._keywords(self._choose(tuple(args), dict(kwargs)), args, kwargs)

    def _keywords(
        self, config: Config, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> dict[str, Any]:
        chosen = config.all_kwargs()
        for name in kwargs:
            if name in chosen:
                raise at_caller(f"the config sets `{name}`, so the call cannot")
        chosen.update(kwargs)
        return chosen

    def _choose(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Config:
        if len(self.configs) == 1:
            self.best_config = self.configs[0]
            return self.configs[0]
        shortcut: list[object] = [_native.fingerprint(args, kwargs), *kwargs]
        for name, position in self._key_positions:
            value = args[position] if position < len(args) else kwargs.get(name)
            shortcut.append(value if type(value) is int else candidates.outline(value))
        config = self.cache.get(self._keys_by_shortcut.get(tuple(shortcut)))
        if config is None:
            problem, device = self._problem(self._named(args, kwargs))
            key = self._keys_by_shortcut[tuple(shortcut)] = (*problem, *candidates.place_of(device))
            config = dispatch.untraced(self._tune)(key, problem, args, kwargs)
        self.best_config = config
        return config

    def _problem(self, named: Mapping[str, Any]) -> tuple[list[object], int | None]:
        """The `key` arguments and each array's dtype, and the arrays' device."""
        problem = [candidates.outline(named.get(name)) for name, _ in self._key_positions]
        device, values = -1, [*map(named.get, self.arg_names)]
        for value in values:
            if type(value) in candidates.PLAIN:
                continue
            if isinstance(value, tuple):
                values.extend(value)
            elif array := _native.describe(value):
                problem.append(array[2])
                device = array[3]
        return problem, device if device >= 0 else None

    def _tune(
        self, key: Hashable, problem: object, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Config:
        from tilec.tuning.search import search  # It is slow to import.

        with self._lock.current():
            if key in self.cache:
                return self.cache[key]
            configs, start = self._pruned(args, kwargs), time.monotonic()
            outcome = search(
                self.__name__, configs, lambda each: _Candidate(self, each, problem, args, kwargs)
            )
            best = configs[outcome.best]
            self.bench_time = time.monotonic() - start
            self.configs_timings = _percentiles(configs, outcome)
            if outcome.is_final:
                if self.pre_hook is not None:
                    named = self._named(args, self._keywords(best, args, kwargs))
                    self.pre_hook(named, reset_only=True)
                self.cache[key] = best
            return best

    def _pruned(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Config]:
        with self._lock.current():
            self.nargs = self._named(args, {})
            try:
                return self.prune_configs(kwargs)
            finally:
                self.nargs = None

    def prune_configs(self, kwargs: Mapping[str, Any]) -> list[Config]:
        configs, nargs = self.configs, self.nargs or {}
        if prune := self.early_config_prune:
            configs = list(prune(configs, nargs, **kwargs))
        if model := self.perf_model:
            count = self.configs_top_k
            if isinstance(count, float) and 0 < count <= 1:
                count = max(int(len(self.configs) * count), 1)
            if not isinstance(count, int) or count < 1:
                raise at_caller(f"`top_k` must be a count or a fraction up to 1.0, not {count!r}")
            if len(configs) > count:
                named = {**nargs, **kwargs}
                configs = sorted(configs, key=lambda c: model(**named, **c.all_kwargs()))[:count]
        return configs


class _Candidate(candidates.Candidate):
    def __init__(
        self,
        tuner: Autotuner,
        config: Config,
        problem: object,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> None:
        self._tuner = tuner
        self._config = config
        self._args = args
        self._keywords = tuner._keywords(config, args, kwargs)
        if any(isinstance(value, TensorDescriptor) for value in (*args, *kwargs.values())):
            self._run_config_hook()  # It may set a block's shape, which is compiled in.
        kernel, self._arguments = self._resolve(args, self._keywords)
        device = candidates.device_of(self._arguments)
        super().__init__(kernel, (problem, config.all_kwargs()), device)

    def _resolve(
        self, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Kernel, Sequence[object]]:
        return self._tuner.fn._resolve(args, {k: v for k, v in keywords.items() if k != "warmup"})

    def arguments(self) -> Sequence[object]:
        return self._arguments

    def _run_config_hook(self) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Gives the call as the hook has left it."""
        if self._config.pre_hook is None:
            return self._args, self._keywords
        # What a losing config's hook clears must not be lost to the winner.
        args, values = arrays.copies((tuple(self._args), tuple(self._keywords.values())))
        keywords = dict(zip(self._keywords, values, strict=True))
        self._config.pre_hook(self._tuner._named(args, keywords))
        return args, keywords

    @contextlib.contextmanager
    def trial(self) -> Iterator[Sequence[object]]:
        tuner = self._tuner
        args, keywords = self._run_config_hook()
        named, failure = tuner._named(args, keywords), None
        if tuner.pre_hook is not None:
            tuner.pre_hook(named)
        try:
            yield self._resolve(args, keywords)[1]
        except TileError as error:
            failure = error
            raise
        finally:
            if tuner.post_hook is not None:
                tuner.post_hook(named, exception=failure)


def _percentiles(configs: Sequence[Config], outcome: Outcome) -> dict[Config, list[float]]:
    found = {configs[position]: [float("inf")] * 3 for position in outcome.failures}
    for position, timing in outcome.timings.items():
        runs = sorted(timing.runs)
        found[configs[position]] = [runs[int(len(runs) * q)] / 1000 for q in (0.5, 0.2, 0.8)]
    return found


def autotune(
    configs: Sequence[Config],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., object] | None = None,
    cache_results: bool = False,
) -> Callable[..., Any]:
    """Trials run on copies, so nothing needs resetting or restoring. tilec has one way to time, and
    always keeps results, so the options after the hooks have no effect either."""
    hooks = reset_to_zero, restore_value, pre_hook, post_hook, prune_configs_by
    timing = warmup, rep, use_cuda_graph, do_bench, cache_results
    return lambda fn: Autotuner(fn, None, configs, key, *hooks, *timing)
