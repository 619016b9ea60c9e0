"""Attention of one new query for each head, in TileLang. `attention.py` describes the tensors.

So few queries would leave the GPU idle, so each block takes a part of the keys, for all the heads
that share them. A second kernel weighs the parts.
"""

import math

from attention import FAST, accumulate, begin, check_heads, normalize

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

TILE = 64


@tilelang.jit(pass_configs=FAST)
def attend_to_parts(q, k, v, lengths, parts, dtype):
    count, n = T.dynamic("count, n")
    group, d = T.const("group, d")
    q: T.Tensor((count, group, d), dtype)
    k: T.Tensor((count, n, d), dtype)
    v: T.Tensor((count, n, d), dtype)
    lengths: T.Tensor((count,), T.int32)
    results = T.empty((count, group, parts, d), T.float32)
    log_sums = T.empty((count, group, parts), T.float32)

    with T.Kernel(parts, count) as (part, c):
        queries = T.alloc_shared((group, d), dtype)
        keys, values = (T.alloc_shared((TILE, d), dtype) for _ in range(2))
        scores = T.alloc_fragment((group, TILE), T.float32)
        result = T.alloc_fragment((group, d), T.float32)
        peak, total = (T.alloc_fragment((group,), T.float32) for _ in range(2))
        length, factor = T.min(lengths[c], n), math.log2(math.e) / d**0.5
        tiles = T.ceildiv(length, TILE)

        T.copy(q[c, :, :], queries)
        begin(peak, total, result)
        for step in T.Pipelined(part * tiles // parts, (part + 1) * tiles // parts, num_stages=2):
            T.copy(k[c, step * TILE, 0], keys)
            # Past its length the cache may hold NaN, which a weight of zero would not remove.
            for j, e in T.Parallel(TILE, d):
                at = step * TILE + j
                values[j, e] = T.if_then_else(at < length, v[c, at, e], 0)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(group, TILE):
                seen = step * TILE + j < length
                scores[i, j] = T.if_then_else(seen, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, results[c, :, part, :])
        for i in T.Parallel(group):
            log_sums[c, i, part] = peak[i] + T.log2(total[i])
    return results, log_sums


@tilelang.jit(pass_configs=FAST)
def weigh_parts(results, log_sums, dtype):
    count = T.dynamic("count")
    parts, d = T.const("parts, d")
    results: T.Tensor((count, parts, d), T.float32)
    log_sums: T.Tensor((count, parts), T.float32)
    out = T.empty((count, d), dtype)

    with T.Kernel(count) as c:
        weights = T.alloc_fragment((parts,), T.float32)
        weighed = T.alloc_fragment((parts, d), T.float32)
        peak, total = (T.alloc_fragment((1,), T.float32) for _ in range(2))
        T.reduce_max(log_sums[c, :], peak)
        for i in T.Parallel(parts):
            weights[i] = T.exp2(log_sums[c, i] - peak[0])
        T.reduce_sum(weights, total)
        for i, j in T.Parallel(parts, d):
            weight = T.if_then_else(peak[0] == -math.inf, 0, weights[i] / total[0])
            weighed[i, j] = results[c, i, j] * weight
        summed = T.alloc_fragment((d,), T.float32)
        T.reduce_sum(weighed, summed, dim=0)
        T.copy(summed, out[c, :])
    return out


def decode(q, k, v, lengths, parts=8):
    """`q` has a length of 1, and `lengths` says how many keys each sequence has."""
    check_heads(q, k)
    (batch, heads, _, d), kv_heads = q.shape, k.shape[1]
    groups = q.reshape(batch * kv_heads, heads // kv_heads, d)
    tensors = groups, k.flatten(0, 1), v.flatten(0, 1), lengths.int().repeat_interleave(kv_heads)
    found = attend_to_parts(*(x.contiguous() for x in tensors), parts, q.dtype)
    return weigh_parts(*(x.flatten(0, 1) for x in found), q.dtype).view(q.shape)
