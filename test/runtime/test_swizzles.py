"""Swizzled shared buffers hold what plain ones would."""

import re

import pytest
import torch
from mlir_kernels import transpose

ARCH = "sm_90a"


def count_up(rows, columns, dtype, device):
    """Distinct numbers, as far as the dtype has them."""
    return torch.arange(rows * columns).to(dtype).reshape(rows, columns).to(device)


@pytest.mark.parametrize(
    ("dtype", "rows", "columns"),
    [("int16", 64, 64), ("int16", 128, 128), ("int32", 64, 64), ("int64", 24, 48)],
)
def test_a_transpose_is_swizzled_and_right(target, dtype, rows, columns):
    kernel = transpose(dtype, rows, columns)
    x = count_up(rows + 16, columns + 16, getattr(torch, dtype), target.device)
    y = x.new_zeros(x.T.shape)
    kernel(x, y)
    assert torch.equal(y, x.T)
    if target.name != "cpu":
        assert "staged is swizzled" in kernel.explain(x, y)


@pytest.mark.parametrize(
    ("dtype", "rows", "columns", "panel", "bits", "shift"),
    [
        ("int16", 32, 128, 64, 3, 3),
        ("int16", 24, 96, 32, 2, 3),
        ("int32", 20, 36, 12, 3, 4),
        ("int32", 7, 9, 0, 3, 3),
        ("uint8", 3, 80, 0, 1, 1),
    ],
)
def test_a_fixed_swizzle(target, dtype, rows, columns, panel, bits, shift):
    swizzle = f"swizzle<panel = {panel}, bits = {bits}, shift = {shift}>"
    x = count_up(rows, columns, getattr(torch, dtype), target.device)
    y = x.new_zeros(x.T.shape)
    transpose(dtype, rows, columns, swizzle)(x, y)
    assert torch.equal(y, x.T)


def test_loads_down_a_column_share_their_addresses():
    x = torch.zeros(64, 64, dtype=torch.int16)
    ptx = transpose("int16", 64, 64).ptx(x, x.clone(), arch=ARCH)
    bases = re.findall(r"ld\.shared\.\w+\s+%\w+, \[(%\w+)", ptx)
    assert "st.shared.v4" in ptx and len(bases) >= 4 * len(set(bases)) > 0
