"""The example on the 3x3 convolutions of ResNet-50 v1.5, channels last, against cuDNN."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import torch

from groups import loading, timing
from groups.checking import checked_us
from table import Row, Times, geometric_mean
from tilec import testing

BATCH = 128
LAYERS = (
    (56, 64, 1),
    (28, 128, 1),
    (14, 256, 1),
    (7, 512, 1),
    (56, 128, 2),
    (28, 256, 2),
    (14, 512, 2),
)
"""The input's side, the channels of both input and output, and the stride."""


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu = loading.lacks(device)
    measures = [functools.partial(_measure, device, *layer) for layer in LAYERS]
    for (side, channels, stride), measure in zip(LAYERS, measures, strict=True):
        name = f"convolution {side}x{side}x{channels} stride {stride}"
        yield Row(name, "cuDNN", measure, None, None, no_gpu)
    mean = functools.partial(geometric_mean, measures)
    yield Row("convolution geometric mean", "cuDNN", mean, 0.7, 1.0, no_gpu)


@functools.cache
def _measure(device: str, side: int, channels: int, stride: int) -> Times:
    def random(count: int, size: int) -> Any:
        shape = (count, size, size, channels)
        return torch.randn(shape, dtype=torch.float16, device=device).permute(0, 3, 1, 2)

    def ours(x: Any, weight: Any) -> Any:
        return conv2d(x, weight, stride, 1, tune=True).permute(0, 2, 3, 1)

    def theirs(x: Any, weight: Any) -> Any:
        return torch.conv2d(x, weight, None, stride, 1).permute(0, 2, 3, 1)

    conv2d = loading.example("tilelang", "convolution").conv2d
    sets = testing.argument_sets(lambda: [random(BATCH, side), random(channels, 3)])
    torch.backends.cudnn.benchmark = True  # Before the first call, whose choice PyTorch keeps.
    expected = theirs(*sets[0])
    flops = 2 * expected.numel() * 9 * channels
    return Times(checked_us(ours, sets, expected), timing.brief_us(theirs, sets), flops=flops)
