"""Checks the prefix sum against PyTorch, on every target."""

import pytest
import torch
from prefix_sum import prefix_sum


# With tiles of 16, the longest takes four levels.
@pytest.mark.parametrize(("tile_size", "dtype"), [(16, torch.int64), (1024, torch.float32)])
@pytest.mark.parametrize("length", [0, 1, 1024, 1025, 10007])
def test_prefix_sum(target, length, tile_size, dtype):
    x = torch.randint(-9, 10, (length,), device=target.device).to(dtype)
    assert torch.equal(prefix_sum(x, tile_size), x.cumsum(0))
