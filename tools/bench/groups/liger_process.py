"""Checks and times Liger's ops, forward and backward, on tilec and on the real Triton.

Liger binds to one Triton when it is imported, so it is imported once for each. The two take turns,
since the losses wait for the host, whose speed drifts. For each compiler it prints each op's time,
and what its first call took beyond its second. An op that fails is left out.
"""

from __future__ import annotations

import gc
import importlib
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import torch

import _tilec_alias
from groups import liger_ops
from groups.checking import compare

COMPILERS = ("tilec", "real")
REPEATS = 15
MOST_REPEATS, ENOUGH_US = 101, 1e5
"""A short op is repeated further, until its times add up to this."""
HOLD_CYCLES = 3_000_000
"""The GPU is kept busy for about 2 ms, so that the host has queued the op before it starts."""
MOST_HELD_BYTES = 40 << 30
_STARTER = "groups.cooperative_kernels.in_triton"

Clock = Callable[[str, Callable[[], object]], float]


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
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        _wall_us(device, run)
    return float(sum(event.device_time for event in profile.events() or []))


def measure(
    device: str, name: str, functions: Sequence[Callable[..., Any]]
) -> dict[str, list[float]]:
    """Each figure of the op, with a time for each of its functions."""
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

    def timed(function: Callable[..., Any], clock: Clock) -> float:
        arguments, results = (_copies(inputs), _copies(incoming)), list[Any]()
        elapsed = clock(device, lambda: results.extend(_step(function, *arguments)))
        for got, right in zip(results, expected, strict=True):
            compare(torch.atleast_1d(got.detach()), torch.atleast_1d(right))
        return elapsed

    def in_turns(clock: Clock, fewest: int, most: int) -> list[float]:
        rounds: list[list[float]] = []
        while len(rounds) < (fewest if sum(map(min, rounds)) > ENOUGH_US else most):
            rounds.append([timed(function, clock) for function in functions])
            # Python does not know that a cycle may hold gigabytes of the GPU's.
            if device == "cuda" and torch.cuda.memory_allocated() > MOST_HELD_BYTES:
                gc.collect()
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    # The first also pays for loading PyTorch's own kernels, so that is tilec.
    figures = {f"{name} compile": [timed(f, _wall_us) - timed(f, _wall_us) for f in functions]}
    figures[name] = in_turns(_device_us, REPEATS, MOST_REPEATS)
    if name == liger_ops.ODD:  # It comes last, so the profiler slows no other.
        figures[f"{name} kernels"] = in_turns(_busy_us, 3, 3)
    return figures


def _load(compiler: str, device: str, names: Sequence[str]) -> list[Callable[..., Any]]:
    """Also runs another kernel, so that no op pays for the compiler's own start."""
    if compiler == "tilec":
        _tilec_alias.install()
    for module in [*sys.modules]:
        if module.partition(".")[0] == "liger_kernel" or module == _STARTER:
            del sys.modules[module]
    x = torch.randn(8, 256, dtype=torch.float16, device=device)
    starter = importlib.import_module(_STARTER)
    starter.softmax(x, torch.empty_like(x))
    functions = [liger_ops.OPS[name].load() for name in names]
    bound = {sys.modules["liger_kernel.ops.utils"].triton.__name__, starter.triton.__name__}
    assert bound == {"tilec.triton" if compiler == "tilec" else "triton"}
    return functions


def main(device: str = "cuda", *chosen: str) -> None:
    names = chosen or [*liger_ops.OPS]
    # The alias cannot be undone, so it comes last.
    loaded = [_load(compiler, device, names) for compiler in reversed(COMPILERS)][::-1]
    times: dict[str, float] = {}
    for name, *functions in zip(names, *loaded, strict=True):
        try:
            for figure, each in measure(device, name, functions).items():
                times |= {f"{who} {figure}": us for who, us in zip(COMPILERS, each, strict=True)}
        except Exception:
            traceback.print_exc()
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
