"""A matrix product in TileLang for a small output and a long inner axis.

Several blocks share each tile of the output. Each takes a part of the inner axis, and adds its sums
atomically, so the last bits can differ from run to run.
"""

import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

TILE = 64


@tilelang.jit
def add_partial_products(a, b, c, parts):
    m, n, k = T.dynamic("m, n, k")
    a: T.Tensor((m, k), T.float16)
    b: T.Tensor((k, n), T.float16)
    c: T.Tensor((m, n), T.float32)

    with T.Kernel(T.ceildiv(n, TILE), T.ceildiv(m, TILE), parts) as (column, row, part):
        left = T.alloc_shared((TILE, TILE), T.float16)
        right = T.alloc_shared((TILE, TILE), T.float16)
        total = T.alloc_fragment((TILE, TILE), T.float32)
        steps = T.ceildiv(k, TILE * parts)
        T.clear(total)
        for step in T.Pipelined(steps, num_stages=3):
            start = (part * steps + step) * TILE
            T.copy(a[row * TILE, start], left)
            T.copy(b[start, column * TILE], right)
            T.gemm(left, right, total)
        T.atomic_add(c[row * TILE, column * TILE], total)


def matmul(a, b, parts=4):
    """Takes float16, and gives float32."""
    c = torch.zeros(a.shape[0], b.shape[1], device=a.device)
    add_partial_products(a.contiguous(), b.contiguous(), c, parts)
    return c
