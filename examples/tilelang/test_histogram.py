"""Checks the histogram against PyTorch, on every target."""

import pytest
import torch
from histogram import histogram


@pytest.mark.parametrize("bins", [1, 300])
@pytest.mark.parametrize("length", [0, 1, 4096, 10007])
def test_histogram(target, length, bins):
    keys = torch.randint(-2, bins + 2, (length,), dtype=torch.int32, device=target.device)
    expected = keys[(keys >= 0) & (keys < bins)].bincount(minlength=bins)
    assert torch.equal(histogram(keys, bins), expected.int())
