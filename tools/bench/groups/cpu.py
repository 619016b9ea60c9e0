"""The CPU target in float32, beside PyTorch, NumPy's BLAS and Triton's interpreter."""

from __future__ import annotations

import functools
import importlib
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from groups import languages, loading
from groups.gemm import TUTORIAL
from table import Row, Times, WrongResultError
from tilec import testing

SHAPE = (4096, 4096)
"""64 MiB."""
SIDE = 1024
EPSILON = 1e-6
ROUNDS, CALLS = 5, 5
SETTLE_S = 0.2
"""A peer's threads spin for a while after its last call."""


def rows() -> Iterator[Row]:
    yield Row("cpu add", "PyTorch", _add, 0.9, None)
    for kernel in ("softmax", "rms_norm"):
        for language in ("triton", "cutile"):
            measure = functools.partial(_normalize, kernel, language)
            yield Row(f"cpu {kernel} {language}", "PyTorch", measure, 0.9, 1.5)
    for language in loading.LANGUAGES:
        yield Row(f"cpu gemm {language}", "NumPy", functools.partial(_gemm, language), 0.6, 0.95)
    lacks = None if loading.has_real_triton() else "Triton"
    yield Row("cpu softmax interpreted", "Triton", _beside_interpreter, 50, 300, lacks)


def _race(ours: Callable[[], object], peer: Callable[[], Any], out: Any) -> Times:
    """`ours` must leave in `out` what `peer` gives."""
    expected = torch.as_tensor(peer()).clone()
    out.fill_(torch.nan)
    ours()
    _check(out, expected)

    def median_us(run: Callable[[], object]) -> float:
        time.sleep(SETTLE_S)
        return statistics.median(testing.wall_times_us(run, CALLS))

    rounds = [(median_us(ours), median_us(peer)) for _ in range(ROUNDS)]
    our_us, peer_us = map(statistics.median, zip(*rounds, strict=True))
    return Times(our_us, peer_us)


def _check(got: Any, expected: Any) -> None:
    if wrong := int((~torch.isclose(got, expected, rtol=1e-5, atol=0)).sum()):
        raise WrongResultError(f"{wrong} of {got.numel()} elements differ from the peer's")


def _add() -> Times:
    x, y, out = torch.randn(3, SHAPE[0] * SHAPE[1])
    ours = loading.kernels("adds", "triton").bind(x, y, out, 1024, None)
    times = _race(ours, lambda: torch.add(x, y, out=out), out)
    return times._replace(bytes_moved=3 * out.nbytes)


def _normalize(kernel: str, language: str) -> Times:
    (x, out), weight = torch.randn(2, *SHAPE), torch.randn(SHAPE[1])
    run = getattr(loading.kernels("cooperative_kernels", language), kernel)
    if kernel == "softmax":
        times = _race(lambda: run(x, out), lambda: torch.softmax(x, 1, out=out), out)
    else:
        # PyTorch has no way to be given this one's output, so tilec allocates one too.
        def ours() -> None:
            run(x, weight, EPSILON, out.set_(torch.empty_like(x)))

        times = _race(ours, lambda: torch.rms_norm(x, weight.shape, weight, EPSILON), out)
    return times._replace(bytes_moved=2 * out.nbytes)


def _gemm(language: str) -> Times:
    """Of small whole numbers, so that the order of a sum changes nothing."""
    a, b, out = torch.randint(-4, 5, (3, SIDE, SIDE)).float()
    launch = loading.kernels("gemm_kernels", language).plain
    peer = functools.partial(np.matmul, a.numpy(), b.numpy(), out=out.numpy())
    return _race(lambda: launch(TUTORIAL, a, b, out), peer, out)._replace(flops=2 * SIDE**3)


def _beside_interpreter() -> Times:
    peer_us = languages.run_fresh("groups.cpu")["softmax"]
    return _normalize("softmax", "triton")._replace(peer_us=peer_us)


def _time_interpreter() -> None:
    os.environ["TRITON_INTERPRET"] = "1"
    softmax = importlib.import_module("groups.cooperative_kernels.in_triton").softmax
    x, out = torch.randn(2, *SHAPE)
    softmax(x[:1], out[:1])
    (elapsed,) = testing.wall_times_us(lambda: softmax(x, out), 1)
    _check(out, x.softmax(1))
    print(json.dumps({"softmax": elapsed}))


if __name__ == "__main__":
    _time_interpreter()
