"""A product of 8-bit floats in Triton, with a scale for each row of either operand."""

import torch

import tilec.triton as triton
import tilec.triton.language as tl

TILE = 128


@triton.jit
def scaled_gemm(a, a_scales, b, b_scales, c, m, n, k, TILE: tl.constexpr):
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        ks = start + tl.arange(0, TILE)[None, :]
        left = tl.load(a + rows[:, None] * k + ks, (rows[:, None] < m) & (ks < k), 0.0)
        right = tl.load(b + columns[:, None] * k + ks, (columns[:, None] < n) & (ks < k), 0.0)
        total = tl.dot(left, tl.trans(right), total)
    total *= tl.load(a_scales + rows, rows < m)[:, None]
    total *= tl.load(b_scales + columns, columns < n)[None, :]
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total, inside)


def quantize(x):
    """8-bit floats, and the scale of each row."""
    scales = x.float().abs().amax(1).clamp(min=1e-12) / torch.finfo(torch.float8_e4m3fn).max
    return (x / scales[:, None]).to(torch.float8_e4m3fn).contiguous(), scales


def linear(x, x_scales, weight, weight_scales):
    """`x @ weight.T` in bfloat16. Tensor cores are fastest with the inner axis last in both."""
    (m, k), n = x.shape, weight.shape[0]
    y = torch.empty(m, n, dtype=torch.bfloat16, device=x.device)
    grid = (triton.cdiv(n, TILE), triton.cdiv(m, TILE))
    scaled_gemm[grid](x, x_scales, weight, weight_scales, y, m, n, k, TILE, num_warps=8)
    return y
