"""A linear layer with weights of 4 or 8 bits, in TileLang.

Each run of `GROUP` weights of a row has a scale and a zero point. The kernel makes the transposed
product, so that the weights stay in the registers that they are unpacked in, and a batch of 1
wastes little.
"""

import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

GROUP = 128


@tilelang.jit
def multiply(x, packed, scales, zeros, bits, dtype, tile_m, tile_n=128):
    m = T.dynamic("m")
    n, k = T.const("n, k")
    per_byte, groups = 8 // bits, T.ceildiv(k, GROUP)
    x: T.Tensor((m, k), dtype)
    packed: T.Tensor((n, T.ceildiv(k, per_byte)), T.uint8)
    scales: T.Tensor((n, groups), dtype)
    zeros: T.Tensor((n, groups), T.uint8)
    out = T.empty((m, n), dtype)

    with T.Kernel(T.ceildiv(m, tile_m), T.ceildiv(n, tile_n), threads=256) as (row, column):
        inputs = T.alloc_shared((tile_m, GROUP), dtype)
        codes = T.alloc_shared((tile_n, GROUP // per_byte), T.uint8)
        weights = T.alloc_fragment((tile_n, GROUP), dtype)
        total = T.alloc_fragment((tile_n, tile_m), T.float32)
        first = column * tile_n
        T.clear(total)
        for group in T.Pipelined(groups, num_stages=3):
            T.copy(x[row * tile_m, group * GROUP], inputs)
            T.copy(packed[first, group * GROUP // per_byte], codes)
            for i, j in T.Parallel(tile_n, GROUP):
                code = (codes[i, j // per_byte] >> (j % per_byte * bits)) & (2**bits - 1)
                level = T.cast(code, dtype) - T.cast(zeros[first + i, group], dtype)
                weights[i, j] = level * scales[first + i, group]
            T.gemm(weights, inputs, total, transpose_B=True)
        for i, j in T.Parallel(tile_n, tile_m):
            out[row * tile_m + j, first + i] = total[i, j]
    return out


def quantize(weight, bits=4):
    """Gives the codes, with the lower half of a byte first, and the scales and zero points."""
    k, top = weight.shape[1], 2**bits - 1
    groups = torch.nn.functional.pad(weight.float(), (0, -k % GROUP)).unflatten(1, (-1, GROUP))
    low, high = groups.amin(2).clamp(max=0), groups.amax(2).clamp(min=0)
    scales = ((high - low) / top).clamp(min=torch.finfo(weight.dtype).tiny).to(weight.dtype)
    zeros = (-low / scales).round().clamp(0, top)
    codes = (groups / scales[..., None] + zeros[..., None]).round().clamp(0, top).flatten(1).byte()
    packed = codes[:, :k] if bits == 8 else (codes[:, ::2] | codes[:, 1::2] << 4)[:, : (k + 1) // 2]
    return packed.contiguous(), scales, zeros.byte()


def linear(x, packed, scales, zeros, bits=4):
    tile_m = next((rows for rows in (16, 32, 64) if len(x) <= rows), 128)
    return multiply(x.contiguous(), packed, scales, zeros, bits, x.dtype, tile_m)
