"""A matrix product with a fused ReLU in Triton, for operands with any strides."""

import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def gemm_relu(
    a, b, c, m, n, k, a_row, a_k, b_k, b_column,
    TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(1) * TILE_M + tl.arange(0, TILE_M)
    columns = tl.program_id(0) * TILE_N + tl.arange(0, TILE_N)
    ks = tl.arange(0, TILE_K)
    # Rows and columns past the end wrap around, so only the inner axis needs a mask.
    lefts = a + (rows % m)[:, None] * a_row + ks[None, :] * a_k
    rights = b + ks[:, None] * b_k + (columns % n)[None, :] * b_column
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for start in range(0, k, TILE_K):
        left = tl.load(lefts, ks[None, :] < k - start, other=0.0)
        right = tl.load(rights, ks[:, None] < k - start, other=0.0)
        total = tl.dot(left, right, total)
        lefts += TILE_K * a_k
        rights += TILE_K * b_k
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], tl.maximum(total, 0.0), inside)


def matmul_relu(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n, dtype=a.dtype, device=a.device)
    grid = (triton.cdiv(n, 128), triton.cdiv(m, 128))
    gemm_relu[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), 128, 128, 32, num_stages=3)
    return c
