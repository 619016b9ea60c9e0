"""A batch of matrix products in cuTile. The grid's third axis is the batch."""

import torch

import tilec.cutile as ct

TILE = 64


@ct.kernel
def batched_gemm(a, b, c):
    column, row, batch = ct.bid(0), ct.bid(1), ct.bid(2)
    shape = (1, TILE, TILE)
    total = ct.zeros(shape, ct.float32)
    for step in range(ct.cdiv(a.shape[2], TILE)):
        left = ct.load(a, (batch, row, step), shape, padding_mode=ct.PaddingMode.ZERO)
        right = ct.load(b, (batch, step, column), shape, padding_mode=ct.PaddingMode.ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (batch, row, column), total.astype(c.dtype))


def bmm(a, b):
    (count, m, _), n = a.shape, b.shape[2]
    c = torch.empty(count, m, n, dtype=a.dtype, device=a.device)
    ct.launch(None, (ct.cdiv(n, TILE), ct.cdiv(m, TILE), count), batched_gemm, (a, b, c))
    return c
