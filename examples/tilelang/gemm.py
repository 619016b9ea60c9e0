"""A matrix product with a fused ReLU in TileLang, and a PyTorch layer that uses it."""

import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

SIZES = T.dynamic("m, n, k")


@tilelang.jit(out_idx=[2])
def gemm_relu(m, n, k, dtype=T.float16, tile_m=128, tile_n=128, tile_k=32):
    @T.prim_func
    def gemm_relu(
        a: T.Tensor((m, k), dtype), b: T.Tensor((k, n), dtype), c: T.Tensor((m, n), dtype)
    ):
        with T.Kernel(T.ceildiv(n, tile_n), T.ceildiv(m, tile_m), threads=128) as (column, row):
            left = T.alloc_shared((tile_m, tile_k), dtype)
            right = T.alloc_shared((tile_k, tile_n), dtype)
            total = T.alloc_fragment((tile_m, tile_n), T.float32)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, tile_k), num_stages=3):
                T.copy(a[row * tile_m, step * tile_k], left)
                T.copy(b[step * tile_k, column * tile_n], right)
                T.gemm(left, right, total)
            for i, j in T.Parallel(tile_m, tile_n):
                total[i, j] = T.max(total[i, j], 0)
            T.copy(total, c[row * tile_m, column * tile_n])

    return gemm_relu


def matmul_relu(a, b):
    """Compiles a kernel for each shape."""
    return gemm_relu(a.shape[0], b.shape[1], a.shape[1], a.dtype)(a.contiguous(), b.contiguous())


TILES = [(64, 128, 64), (128, 128, 32), (128, 128, 64), (128, 256, 64)]
tuned_gemm_relu = tilelang.autotune(
    configs=[{"tile_m": m, "tile_n": n, "tile_k": k} for m, n, k in TILES]
)(gemm_relu)
"""Called as `gemm_relu` is, it gives the kernel with the fastest tile for those sizes."""


class LinearReLU(torch.nn.Module):
    """For inference. One kernel serves every batch, and every layer of the same dtype."""

    def __init__(self, inputs, outputs, dtype=torch.float16):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(inputs, outputs).div(inputs**0.5).to(dtype))
        self.kernel = gemm_relu(*SIZES, dtype)

    def forward(self, x):
        rows = x.flatten(0, -2).contiguous()
        return self.kernel(rows, self.weight).unflatten(0, x.shape[:-1])
