"""A matrix product with a fused ReLU in cuTile, for operands with any strides."""

import torch

import tilec.cutile as ct

TILE_M, TILE_N, TILE_K = 128, 128, 32


@ct.kernel
def gemm_relu(a, b, c):
    row, column = ct.bid(1), ct.bid(0)
    total = ct.zeros((TILE_M, TILE_N), ct.float32)
    for step in range(ct.cdiv(a.shape[1], TILE_K)):
        left = ct.load(a, (row, step), (TILE_M, TILE_K), padding_mode=ct.PaddingMode.ZERO)
        right = ct.load(b, (step, column), (TILE_K, TILE_N), padding_mode=ct.PaddingMode.ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (row, column), ct.maximum(total, 0).astype(c.dtype))


def matmul_relu(a, b):
    m, n = a.shape[0], b.shape[1]
    c = torch.empty(m, n, dtype=a.dtype, device=a.device)
    ct.launch(None, (ct.cdiv(n, TILE_N), ct.cdiv(m, TILE_M)), gemm_relu, (a, b, c))
    return c
