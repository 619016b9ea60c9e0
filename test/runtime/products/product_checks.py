"""Operands whose products are exact in any order, so that results compare bit for bit."""

import torch


def integers(target, *shape, dtype=torch.float16, bound=3):
    return torch.randint(-bound, bound + 1, shape, device=target.device).to(dtype)


def poisoned(target, *shape, dtype=torch.float32):
    return torch.full(shape, 77, dtype=dtype, device=target.device)


def product(a, b):
    return a.double() @ b.double()


def assert_exact(got, expected):
    torch.testing.assert_close(got, expected.to(got.dtype), rtol=0, atol=0)


def assert_float32_precision(target, multiply, *, is_tf32, is_converted=False):
    """`multiply(a, b)` takes float32 matrices of 64 x 64, and here gives `a` back."""
    a = 1 + torch.rand(64, 64, device=target.device)
    error = (multiply(a, torch.eye(64, device=target.device)) - a).abs().max()
    if target.name == "cuda":
        has_tf32 = torch.cuda.get_device_capability() >= (8, 0)
    else:
        has_tf32 = target.name in ("sim:sm_80", "sim:sm_90a")
    assert 0 < error < 2**-10 if is_tf32 and (has_tf32 or is_converted) else error == 0
