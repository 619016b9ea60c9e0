"""Softmax over the rows of a matrix, in TileLang. A fragment can have any width."""

import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@tilelang.jit
def softmax_rows(x, y, dtype):
    height, width = T.dynamic("height"), T.const("width")
    x: T.Tensor((height, width), dtype)
    y: T.Tensor((height, width), dtype)

    with T.Kernel(height) as block:
        row = T.alloc_fragment((width,), T.float32)
        peak = T.alloc_fragment((1,), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        T.copy(x[block, :], row)
        T.reduce_max(row, peak, dim=0)
        for j in T.Parallel(width):
            row[j] = T.exp(row[j] - peak[0])
        T.reduce_sum(row, total, dim=0)
        for j in T.Parallel(width):
            y[block, j] = row[j] / total[0]


def softmax(x):
    x = x.contiguous()
    y = torch.empty_like(x)
    if y.numel():
        softmax_rows(x, y, x.dtype)
    return y
