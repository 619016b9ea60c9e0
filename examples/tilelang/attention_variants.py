"""Three variants of `attention.py` in TileLang, which describes the tensors and `causal`."""

import math

from attention import FAST, accumulate, begin, check_heads, count_keys, normalize

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

TILE_M = 128


@tilelang.jit(pass_configs=FAST)
def attend_strided(q, k, v, causal, dtype, tile_n):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.StridedTensor((batch, m, heads, d), (*T.dynamic("q_b, q_m, q_h"), 1), dtype)
    k: T.StridedTensor((batch, n, kv_heads, d), (*T.dynamic("k_b, k_n, k_h"), 1), dtype)
    v: T.StridedTensor((batch, n, kv_heads, d), (*T.dynamic("v_b, v_n, v_h"), 1), dtype)
    out = T.empty((batch, m, heads, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE_M), heads, batch, threads=256) as (block, h, b):
        queries = T.alloc_shared((TILE_M, d), dtype)
        keys, values = (T.alloc_shared((tile_n, d), dtype) for _ in range(2))
        scores = T.alloc_fragment((TILE_M, tile_n), T.float32)
        result = T.alloc_fragment((TILE_M, d), T.float32)
        peak, total = (T.alloc_fragment((TILE_M,), T.float32) for _ in range(2))
        first, kv_head = block * TILE_M, h // (heads // kv_heads)
        factor = math.log2(math.e) / d**0.5

        T.copy(q[b, first : first + TILE_M, h, :], queries)
        begin(peak, total, result)
        end = T.min(first + TILE_M + n - m, n) if causal else n
        for step in T.Pipelined(T.ceildiv(end, tile_n), num_stages=2):
            start = step * tile_n
            T.copy(k[b, start : start + tile_n, kv_head, :], keys)
            T.copy(v[b, start : start + tile_n, kv_head, :], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE_M, tile_n):
                last = first + i + n - m if causal else n - 1
                scores[i, j] = T.if_then_else(start + j <= last, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, first : first + TILE_M, h, :])
    return out


@tilelang.jit(pass_configs=FAST)
def attend_in_window(q, k, v, window, dtype, tile_n):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    out = T.empty((batch, heads, m, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE_M), heads, batch, threads=256) as (block, h, b):
        queries = T.alloc_shared((TILE_M, d), dtype)
        keys, values = (T.alloc_shared((tile_n, d), dtype) for _ in range(2))
        scores = T.alloc_fragment((TILE_M, tile_n), T.float32)
        result = T.alloc_fragment((TILE_M, d), T.float32)
        peak, total = (T.alloc_fragment((TILE_M,), T.float32) for _ in range(2))
        first, kv_head = block * TILE_M, h // (heads // kv_heads)
        factor = math.log2(math.e) / d**0.5

        T.copy(q[b, h, first, 0], queries)
        begin(peak, total, result)
        skipped = T.max(first + n - m - window + 1, 0) // tile_n
        end = T.min(first + TILE_M + n - m, n)
        for step in T.Pipelined(skipped, T.ceildiv(end, tile_n), num_stages=2):
            T.copy(k[b, kv_head, step * tile_n, 0], keys)
            T.copy(v[b, kv_head, step * tile_n, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE_M, tile_n):
                key, last = step * tile_n + j, first + i + n - m
                seen = key <= last and key > last - window
                scores[i, j] = T.if_then_else(seen, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, first, 0])
    return out


@tilelang.jit(pass_configs=FAST)
def attend_with_bias(q, k, v, slopes, dtype, tile_n):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    slopes: T.Tensor((heads,), T.float32)
    out = T.empty((batch, heads, m, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE_M), heads, batch, threads=256) as (block, h, b):
        queries = T.alloc_shared((TILE_M, d), dtype)
        keys, values = (T.alloc_shared((tile_n, d), dtype) for _ in range(2))
        scores = T.alloc_fragment((TILE_M, tile_n), T.float32)
        result = T.alloc_fragment((TILE_M, d), T.float32)
        peak, total = (T.alloc_fragment((TILE_M,), T.float32) for _ in range(2))
        first, kv_head = block * TILE_M, h // (heads // kv_heads)
        factor, slope = math.log2(math.e) / d**0.5, slopes[h] * d**0.5

        T.copy(q[b, h, first, 0], queries)
        begin(peak, total, result)
        end = T.min(first + TILE_M + n - m, n)
        for step in T.Pipelined(T.ceildiv(end, tile_n), num_stages=2):
            T.copy(k[b, kv_head, step * tile_n, 0], keys)
            T.copy(v[b, kv_head, step * tile_n, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE_M, tile_n):
                key, last = step * tile_n + j, first + i + n - m
                biased = scores[i, j] + slope * (key - last)
                scores[i, j] = T.if_then_else(key <= last, biased, -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, first, 0])
    return out


def strided_attention(q, k, v, causal=False):
    """Takes and gives (batch, length, heads, width). Only the last axis must be contiguous."""
    check_heads(q.transpose(1, 2), k.transpose(1, 2))
    return attend_strided(q, k, v, causal, q.dtype, count_keys(q.shape[3]))


def window_attention(q, k, v, window):
    """Causal, and a query sees only the last `window` of its keys."""
    check_heads(q, k)
    return attend_in_window(
        q.contiguous(), k.contiguous(), v.contiguous(), window, q.dtype, count_keys(q.shape[3])
    )


def alibi_attention(q, k, v, slopes):
    """Causal, and a score falls by its head's slope for each position that the key lies back."""
    check_heads(q, k)
    tensors = q, k, v, slopes.float()
    return attend_with_bias(*(x.contiguous() for x in tensors), q.dtype, count_keys(q.shape[3]))
