"""Checks RMSNorm and its gradients against PyTorch, on every target."""

import pytest
import torch
from rms_norm import rms_norm


@pytest.mark.parametrize(
    ("shape", "dtype", "tolerance"),
    [
        ((0, 5), torch.float32, 0),
        ((5, 0), torch.float32, 0),
        ((3, 1), torch.float32, 1e-4),
        ((37, 200), torch.float32, 1e-4),
        ((3, 4099), torch.float16, 1e-3),
    ],
)
def test_rms_norm(target, shape, dtype, tolerance):
    x, dy = torch.randn(2, *shape, dtype=dtype, device=target.device)
    weight = torch.randn(shape[1], dtype=dtype, device=target.device)
    inputs = [x.requires_grad_(), weight.requires_grad_()]

    y = rms_norm(x, weight, 0.01)
    expected = torch.rms_norm(x.double(), shape[1:], weight.double(), 0.01).to(dtype)
    torch.testing.assert_close(
        (y, *torch.autograd.grad(y, inputs, dy)),
        (expected, *torch.autograd.grad(expected, inputs, dy)),
        rtol=tolerance,
        atol=tolerance,
    )
