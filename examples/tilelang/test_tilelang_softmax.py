"""Checks the softmax against PyTorch, on every target."""

import runpy
from pathlib import Path

import pytest
import torch

# Each language's folder has a softmax.py, so this one is found by its path.
softmax = runpy.run_path(str(Path(__file__).with_name("softmax.py")))["softmax"]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((0, 5), torch.float32),
        ((5, 0), torch.float32),
        ((3, 1), torch.float32),
        ((37, 5), torch.float32),
        ((9, 200), torch.bfloat16),
        ((3, 4099), torch.float16),
    ],
)
def test_softmax(target, shape, dtype):
    # Without the subtraction of each row's maximum, these would overflow.
    x = torch.randn(shape, device=target.device).add(100).to(dtype)
    x[:, 1::3] = -torch.inf
    expected = x.double().softmax(1).to(dtype)
    torch.testing.assert_close(
        softmax(x), expected, rtol=max(torch.finfo(dtype).eps, 1e-5), atol=1e-7
    )
