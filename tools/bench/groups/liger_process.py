"""Checks and times Liger's ops, forward and backward, on tilec or on the real Triton.

Liger binds to one Triton when it is imported, so each gets a fresh process with empty caches. It
prints each op's time, and what its first call took beyond its second. An op that fails is left out.
"""

from __future__ import annotations

import importlib
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import torch

import _tilec_alias
from groups import liger_ops
from groups.checking import compare

REPEATS = 15
HOLD_CYCLES = 3_000_000
"""The GPU is kept busy for about 2 ms, so that the host has queued the op before it starts."""


def _copies(values: list[Any], dtype: Any = None) -> list[Any]:
    """Liger overwrites its inputs and the incoming gradients, so each call needs its own."""
    return [
        x.detach().to(dtype or x.dtype, copy=True).requires_grad_(x.requires_grad)
        if torch.is_tensor(x) and x.is_floating_point()
        else x
        for x in values
    ]


def _outputs(function: Callable[..., Any], inputs: list[Any]) -> list[Any]:
    results = function(*inputs)
    return [x for x in (results if isinstance(results, tuple) else [results]) if x is not None]


def _step(function: Callable[..., Any], inputs: list[Any], incoming: list[Any]) -> list[Any]:
    """The outputs, and then the gradients."""
    outputs = _outputs(function, inputs)
    learned = [x for x in inputs if getattr(x, "requires_grad", False)]
    return [*outputs, *torch.autograd.grad(outputs, learned, incoming)]


def _wall_us(device: str, run: Callable[[], object]) -> float:
    finish = getattr(torch, device).synchronize
    finish()
    start = time.perf_counter()
    run()
    finish()
    return (time.perf_counter() - start) * 1e6


def _device_us(device: str, run: Callable[[], object]) -> float:
    """A graph cannot capture the losses, which read values back. Those waits count."""
    if device != "cuda":
        return _wall_us(device, run)
    cuda: Any = torch.cuda
    before, after = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    cuda._sleep(HOLD_CYCLES)
    before.record()
    run()
    after.record()
    after.synchronize()
    return float(before.elapsed_time(after)) * 1e3


def _busy_us(device: str, run: Callable[[], object]) -> float:
    """The sum of the kernels' own times, which leaves out the waits for the host."""
    if device != "cuda":
        return _wall_us(device, run)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        _wall_us(device, run)
    return float(sum(event.device_time for event in profile.events() or []))


def measure(device: str, name: str) -> dict[str, float]:
    op = liger_ops.OPS[name]
    torch.manual_seed(0)
    with torch.device(device):
        inputs = op.inputs()
    # A loss gets the gradient 1, as in training.
    incoming = [
        torch.randn_like(x) if x.dim() else torch.ones_like(x)
        for x in _outputs(op.reference, inputs)
    ]
    wide = _step(op.reference, _copies(inputs, torch.float32), _copies(incoming, torch.float32))
    expected = [x.detach() for x in wide]
    function = op.load()

    def timed(clock: Callable[[str, Callable[[], object]], float]) -> float:
        arguments, results = (_copies(inputs), _copies(incoming)), list[Any]()
        elapsed = clock(device, lambda: results.extend(_step(function, *arguments)))
        for got, right in zip(results, expected, strict=True):
            compare(torch.atleast_1d(got.detach()), torch.atleast_1d(right))
        return elapsed

    times = {f"{name} compile": timed(_wall_us) - timed(_wall_us)}
    times[name] = statistics.median(timed(_device_us) for _ in range(REPEATS))
    if name == liger_ops.ODD:  # It comes last, so the profiler slows no other.
        times[f"{name} kernels"] = statistics.median(timed(_busy_us) for _ in range(3))
    return times


def _start(compiler: str, device: str) -> None:
    """Runs another kernel, so that no op pays for the compiler's own start."""
    if compiler == "tilec":
        _tilec_alias.install()
    kernels = importlib.import_module("groups.cooperative_kernels.in_triton")
    x = torch.randn(8, 256, dtype=torch.float16, device=device)
    kernels.softmax(x, torch.empty_like(x))


def main(compiler: str, device: str = "cuda", *names: str) -> None:
    _start(compiler, device)
    times: dict[str, float] = {}
    for name in names or liger_ops.OPS:
        try:
            times |= measure(device, name)
        except Exception:
            traceback.print_exc()
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
