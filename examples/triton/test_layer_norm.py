"""Checks LayerNorm and its gradients against PyTorch, on every target."""

import pytest
import torch
from layer_norm import layer_norm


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
def test_layer_norm(target, shape, dtype, tolerance):
    x, dy = torch.randn(2, *shape, dtype=dtype, device=target.device)
    weight, bias = torch.randn(2, shape[1], dtype=dtype, device=target.device)
    inputs = [x.requires_grad_(), weight.requires_grad_(), bias.requires_grad_()]

    y = layer_norm(x, weight, bias, 0.01)
    expected = torch.layer_norm(x.double(), shape[1:], weight.double(), bias.double(), 0.01).to(
        dtype
    )
    torch.testing.assert_close(
        (y, *torch.autograd.grad(y, inputs, dy)),
        (expected, *torch.autograd.grad(expected, inputs, dy)),
        rtol=tolerance,
        atol=tolerance,
    )
