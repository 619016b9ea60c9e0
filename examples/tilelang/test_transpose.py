"""Checks the transpose against PyTorch, on every target."""

import pytest
import torch
from transpose import transpose


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (1, 200), (128, 64), (67, 131)])
def test_transpose(target, shape, dtype):
    x = torch.randn(shape, dtype=dtype, device=target.device)
    assert torch.equal(transpose(x), x.T)
