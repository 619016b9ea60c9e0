"""Ten of Liger-Kernel's ops at the sizes of Llama 3 8B, each with its meaning in plain PyTorch."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn import functional

HIDDEN, INTERMEDIATE, VOCABULARY = 4096, 14336, 128256
QUERY_HEADS, KEY_HEADS, HEAD_SIZE = 32, 8, 128
ODD_VOCABULARY = 50257
EPSILON = 1e-5

LAYER_TOKENS = 8192
LOSS_TOKENS = 4096
"""Fewer, so that the float32 references of the losses fit a GPU."""


class Op(NamedTuple):
    function: str
    """Its `autograd.Function`, under `liger_kernel.ops`."""
    inputs: Callable[[], list[Any]]
    """Those that require a gradient get one."""
    reference: Callable[..., Any]

    def load(self) -> Callable[..., Any]:
        module, name = self.function.split(".")
        function = getattr(importlib.import_module(f"liger_kernel.ops.{module}"), name)
        apply: Callable[..., Any] = function.apply
        return apply


def _random(*shape: int, scale: float = 1) -> Any:
    return (torch.randn(shape) * scale).bfloat16().requires_grad_()


def _rows(count: int, width: int) -> list[Any]:
    return [_random(LAYER_TOKENS, width) for _ in range(count)]


def _labels(vocabulary: int) -> Any:
    return torch.randint(vocabulary, (LOSS_TOKENS,))


def _head() -> list[Any]:
    weight = _random(VOCABULARY, HIDDEN, scale=HIDDEN**-0.5)
    return [_random(LOSS_TOKENS, HIDDEN), weight, _labels(VOCABULARY)]


def _distributions(normalize: Callable[[Any, int], Any]) -> list[Any]:
    """In float32, as Liger's own benchmarks of the divergences have them."""
    student, teacher = torch.randn(2, LOSS_TOKENS, VOCABULARY)
    return [normalize(student, 1).requires_grad_(), teacher.softmax(1)]


def _heads() -> list[Any]:
    queries, keys = (_random(1, LAYER_TOKENS, n, HEAD_SIZE) for n in (QUERY_HEADS, KEY_HEADS))
    angles = (torch.rand(1, LAYER_TOKENS, HEAD_SIZE // 2) * math.tau).repeat(1, 1, 2)
    turns = [angles.cos().bfloat16(), angles.sin().bfloat16()]
    return [queries.transpose(1, 2), keys.transpose(1, 2), *turns]


def _rms_norm(x: Any, weight: Any, epsilon: float) -> Any:
    return functional.rms_norm(x, weight.shape, weight, epsilon)


def _rope(queries: Any, keys: Any, cos: Any, sin: Any) -> Any:
    def turn(x: Any) -> Any:
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat([-second, first], -1) * sin

    return turn(queries), turn(keys)


def _cross_entropy(vocabulary: int) -> Op:
    return Op(
        "cross_entropy.LigerCrossEntropyFunction",
        lambda: [_random(LOSS_TOKENS, vocabulary), _labels(vocabulary), None],
        functional.cross_entropy,
    )


TEN = {
    "rms_norm": Op(
        "rms_norm.LigerRMSNormFunction",
        lambda: [*_rows(1, HIDDEN), _random(HIDDEN), EPSILON],
        _rms_norm,
    ),
    "fused_add_rms_norm": Op(
        "fused_add_rms_norm.LigerFusedAddRMSNormFunction",
        lambda: [*_rows(2, HIDDEN), _random(HIDDEN), EPSILON],
        lambda x, residual, *rest: (_rms_norm(x + residual, *rest), x + residual),
    ),
    "layer_norm": Op(
        "layer_norm.LigerLayerNormFunction",
        lambda: [*_rows(1, HIDDEN), _random(HIDDEN), _random(HIDDEN), EPSILON],
        lambda x, weight, *rest: functional.layer_norm(x, weight.shape, weight, *rest),
    ),
    "rope": Op("rope.LigerRopeFunction", _heads, _rope),
    "swiglu": Op(
        "swiglu.LigerSiLUMulFunction",
        lambda: _rows(2, INTERMEDIATE),
        lambda gate, up: functional.silu(gate) * up,
    ),
    "geglu": Op(
        "geglu.LigerGELUMulFunction",
        lambda: _rows(2, INTERMEDIATE),
        lambda gate, up: functional.gelu(gate, approximate="tanh") * up,
    ),
    "cross_entropy": _cross_entropy(VOCABULARY),
    "fused_linear_cross_entropy": Op(
        "fused_linear_cross_entropy.LigerFusedLinearCrossEntropyFunction",
        _head,
        lambda x, weight, labels: functional.cross_entropy(x @ weight.T, labels),
    ),
    "kl_div": Op(
        "kl_div.LigerKLDivLossFunction",
        lambda: _distributions(torch.log_softmax),
        functools.partial(functional.kl_div, reduction="batchmean"),
    ),
    "tvd": Op(
        "tvd.LigerTVDLossFunction",
        lambda: _distributions(torch.softmax),
        lambda student, teacher: (student - teacher).abs().sum() / (2 * len(student)),
    ),
}
ODD = f"cross_entropy {ODD_VOCABULARY}"
OPS = {**TEN, ODD: _cross_entropy(ODD_VOCABULARY)}
