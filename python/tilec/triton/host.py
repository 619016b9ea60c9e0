"""What scripts and PyTorch ask of Triton beside kernels: the device, and the compiler's parts."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import tilec
from tilec.capture.source import caller_location
from tilec.errors import UnsupportedError

backends: dict[str, object] = {}
"""With a "cpu" key here, `torch.compile` would send CPU tensors to Triton's compiler."""

REGISTERS_PER_BLOCK = 1 << 16


class GPUTarget(NamedTuple):
    backend: str
    arch: int | str
    warp_size: int


class _Driver:
    """Answers from PyTorch, as Triton's does, and names the CPU where there is no GPU."""

    def __init__(self) -> None:
        self.utils = SimpleNamespace(get_device_properties=self._properties)
        self.prefers_gpu = True

    def get_active_torch_device(self) -> Any:
        torch = importlib.import_module("torch")
        if self.prefers_gpu and torch.cuda.is_available():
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

    def get_current_stream(self, device: int | None = None) -> int:
        """The CUstream of PyTorch's current stream, or 0 with no GPU."""
        if self.get_active_torch_device().type == "cpu":
            return 0
        return int(self.get_device_interface().current_stream(device).cuda_stream)

    def get_device_interface(self) -> Any:
        return getattr(importlib.import_module("torch"), self.get_active_torch_device().type)

    def get_benchmarker(self) -> Callable[..., object]:
        return do_bench

    def _properties(self, device: int | None = None) -> dict[str, int]:
        """With no GPU, the cores of the CPU and the limits of sm_90a."""
        processors, shared = os.cpu_count() or 1, 227 << 10
        if self.get_active_torch_device().type == "cuda":
            gpu = importlib.import_module("torch").cuda.get_device_properties(device)
            processors, shared = gpu.multi_processor_count, gpu.shared_memory_per_block_optin
        return {
            "multiprocessor_count": processors,
            "max_shared_mem": shared,
            "max_num_regs": REGISTERS_PER_BLOCK,
            "warpSize": 32,
        }


active = _Driver()
driver = SimpleNamespace(active=active)


# These three are from Triton's CPU fork. A kernel runs where its arrays are, whichever is active.


def set_active_to_cpu() -> None:
    active.prefers_gpu = False


def set_active_to_gpu(backend: str | None = None) -> None:
    active.prefers_gpu = True


def get_active_gpus() -> list[str]:
    return ["nvidia"] if importlib.import_module("torch").cuda.is_available() else []


def triton_key() -> str:
    """What PyTorch puts in its cache keys for the compiler's build."""
    return f"tilec-{tilec.__version__}"


def make_backend(target: object) -> NoReturn:
    raise UnsupportedError(
        "`triton` here is tilec's alias, which has Triton's language but not its compiler's "
        "internals. `torch.compile` needs those on a GPU: install Triton, or run without the alias",
        caller_location(),
    )


def digest(text: str) -> str:
    import hashlib  # It is slow to import.

    return hashlib.sha256(f"{triton_key()}\n{text}".encode(errors="surrogateescape")).hexdigest()


def _drop_gradients(tensors: Sequence[Any] | None) -> None:
    for tensor in tensors or ():
        tensor.grad = None


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    measure_time_with_hooks: bool = False,
) -> float | list[float]:
    """Milliseconds, as `tilec.testing.sample_ms` finds them. The last option has no effect."""
    from tilec import testing  # It is slow to import.

    summarize = testing.summary(return_mode, quantiles)
    before = functools.partial(_drop_gradients, grad_to_none)
    return summarize(testing.sample_ms(fn, warmup, rep, before=before))


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: float = 20,
    grad_to_none: Sequence[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """Milliseconds a call, as `tilec.testing.sample_replays_ms` finds them."""
    from tilec import testing

    def work() -> None:
        _drop_gradients(grad_to_none)
        fn()

    summarize = testing.summary(return_mode, quantiles)
    return summarize(testing.sample_replays_ms(work, rep))


def assert_close(x: Any, y: Any, atol: Any = None, rtol: Any = None, err_msg: str = "") -> None:
    """A tolerance may be a function of the dtype."""
    torch = importlib.import_module("torch")
    x, y = torch.as_tensor(x), torch.as_tensor(y)
    atol, rtol = (limit(x.dtype) if callable(limit) else limit for limit in (atol, rtol))
    torch.testing.assert_close(
        *torch.broadcast_tensors(x.cpu().double(), y.cpu().double()),
        atol=1e-2 if atol is None else atol,
        rtol=rtol or 0,
        equal_nan=True,
        msg=lambda report: f"{err_msg}\n{report}".lstrip(),
    )


@contextlib.contextmanager
def scope(name: str, metrics: object = None) -> Iterator[None]:
    """Names a region for Proton's profiles. As none can be started, it has nothing to record."""
    yield
