"""What scripts and PyTorch ask of Triton beside kernels: the device, and the compiler's parts."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import tilec
from tilec.capture.missing import Missing
from tilec.capture.source import caller_location
from tilec.errors import UnsupportedError

backends: dict[str, object] = {}
"""With a "cpu" key here, `torch.compile` would send CPU tensors to Triton's compiler."""


class GPUTarget(NamedTuple):
    backend: str
    arch: int | str
    warp_size: int


class _Driver:
    """Answers from PyTorch, as Triton's does, and names the CPU where there is no GPU."""

    utils = Missing("driver.active.utils")

    def get_active_torch_device(self) -> Any:
        torch = importlib.import_module("torch")
        if torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("cpu")

    def get_current_device(self) -> int:
        return self.get_active_torch_device().index or 0

    def get_current_target(self) -> GPUTarget:
        device = self.get_active_torch_device()
        if device.type == "cpu":
            return GPUTarget("cpu", 0, 0)
        major, minor = importlib.import_module("torch").cuda.get_device_capability(device)
        return GPUTarget("cuda", 10 * major + minor, 32)


active = _Driver()
driver = SimpleNamespace(active=active)


def triton_key() -> str:
    """What PyTorch puts in its cache keys for the compiler's build."""
    return f"tilec-{tilec.__version__}"


def make_backend(target: object) -> NoReturn:
    raise UnsupportedError(
        "`triton` here is tilec's alias, which has Triton's language but not its compiler's "
        "internals. `torch.compile` needs those on a GPU: install Triton, or run without the alias",
        caller_location(),
    )


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Milliseconds, as `tilec.testing.sample_ms` finds them."""
    from tilec import testing  # It is slow to import.

    def drop_gradients() -> None:
        for tensor in grad_to_none or ():
            tensor.grad = None

    summarize = testing.summary(return_mode, quantiles)
    return summarize(testing.sample_ms(fn, warmup, rep, before=drop_gradients))


class Benchmark(SimpleNamespace):
    """Describes a plot for `perf_report`."""

    def __init__(self, *args: object, **settings: object) -> None:
        super().__init__(**settings)


def perf_report(benchmarks: object) -> Callable[[object], SimpleNamespace]:
    """Decorates, so that a file with a benchmark in it imports. The report cannot be run."""
    run = Missing("triton.testing.perf_report")
    return lambda fn: SimpleNamespace(fn=fn, benchmarks=benchmarks, run=run)
