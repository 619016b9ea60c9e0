"""Block-sparse attention in TileLang. `attention.py` describes the tensors.

A mask says which blocks of keys each block of queries sees. It becomes a list, which the kernel
reads as it runs. A query that sees no key gives zeros.
"""

import math

import torch
from attention import FAST, accumulate, begin, check_heads, normalize

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

BLOCK = 128


@tilelang.jit(pass_configs=FAST)
def attend_to_listed(q, k, v, listed, counts, side, dtype):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    listed: T.Tensor((batch, heads, T.ceildiv(m, side), T.ceildiv(n, side)), T.int32)
    counts: T.Tensor((batch, heads, T.ceildiv(m, side)), T.int32)
    out = T.empty((batch, heads, m, d), dtype)

    with T.Kernel(T.ceildiv(m, side), heads, batch) as (block, h, b):
        queries, keys, values = (T.alloc_shared((side, d), dtype) for _ in range(3))
        scores = T.alloc_fragment((side, side), T.float32)
        result = T.alloc_fragment((side, d), T.float32)
        peak, total = (T.alloc_fragment((side,), T.float32) for _ in range(2))
        kv_head, factor = h // (heads // kv_heads), math.log2(math.e) / d**0.5

        T.copy(q[b, h, block * side, 0], queries)
        begin(peak, total, result)
        for step in T.Pipelined(counts[b, h, block], num_stages=2):
            start = listed[b, h, block, step] * side
            T.copy(k[b, kv_head, start, 0], keys)
            T.copy(v[b, kv_head, start, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(side, side):
                scores[i, j] = T.if_then_else(start + j < n, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, block * side, 0])
    return out


def list_blocks(mask):
    """Takes booleans of (batch, heads, blocks of queries, blocks of keys)."""
    listed = mask.argsort(dim=3, descending=True, stable=True)
    return listed.int().contiguous(), mask.sum(3, dtype=torch.int32).contiguous()


def sparse_attention(q, k, v, listed, counts, side=BLOCK):
    check_heads(q, k)
    tensors = q.contiguous(), k.contiguous(), v.contiguous(), listed, counts
    return attend_to_listed(*tensors, side, q.dtype)
