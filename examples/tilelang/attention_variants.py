"""Three variants of `attention.py` in TileLang, which describes the tensors and `causal`."""

import math

from attention import FAST, accumulate, begin, check_heads, normalize

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

TILE = 128


@tilelang.jit(pass_configs=FAST)
def attend_strided(q, k, v, causal, dtype):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.StridedTensor((batch, m, heads, d), (*T.dynamic("q_b, q_m, q_h"), 1), dtype)
    k: T.StridedTensor((batch, n, kv_heads, d), (*T.dynamic("k_b, k_n, k_h"), 1), dtype)
    v: T.StridedTensor((batch, n, kv_heads, d), (*T.dynamic("v_b, v_n, v_h"), 1), dtype)
    out = T.empty((batch, m, heads, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE), heads, batch, threads=256) as (block, h, b):
        queries, keys, values = (T.alloc_shared((TILE, d), dtype) for _ in range(3))
        scores = T.alloc_fragment((TILE, TILE), T.float32)
        result = T.alloc_fragment((TILE, d), T.float32)
        peak, total = (T.alloc_fragment((TILE,), T.float32) for _ in range(2))
        first, kv_head = block * TILE, h // (heads // kv_heads)
        factor = math.log2(math.e) / d**0.5

        T.copy(q[b, first : first + TILE, h, :], queries)
        begin(peak, total, result)
        end = T.min(first + TILE + n - m, n) if causal else n
        for step in T.Pipelined(T.ceildiv(end, TILE), num_stages=2):
            start = step * TILE
            T.copy(k[b, start : start + TILE, kv_head, :], keys)
            T.copy(v[b, start : start + TILE, kv_head, :], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE, TILE):
                last = first + i + n - m if causal else n - 1
                scores[i, j] = T.if_then_else(start + j <= last, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, first : first + TILE, h, :])
    return out


@tilelang.jit(pass_configs=FAST)
def attend_in_window(q, k, v, window, dtype):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    out = T.empty((batch, heads, m, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE), heads, batch, threads=256) as (block, h, b):
        queries, keys, values = (T.alloc_shared((TILE, d), dtype) for _ in range(3))
        scores = T.alloc_fragment((TILE, TILE), T.float32)
        result = T.alloc_fragment((TILE, d), T.float32)
        peak, total = (T.alloc_fragment((TILE,), T.float32) for _ in range(2))
        first, kv_head = block * TILE, h // (heads // kv_heads)
        factor = math.log2(math.e) / d**0.5

        T.copy(q[b, h, first, 0], queries)
        begin(peak, total, result)
        skipped = T.max(first + n - m - window + 1, 0) // TILE
        end = T.min(first + TILE + n - m, n)
        for step in T.Pipelined(skipped, T.ceildiv(end, TILE), num_stages=2):
            T.copy(k[b, kv_head, step * TILE, 0], keys)
            T.copy(v[b, kv_head, step * TILE, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE, TILE):
                key, last = step * TILE + j, first + i + n - m
                seen = key <= last and key > last - window
                scores[i, j] = T.if_then_else(seen, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, first, 0])
    return out


@tilelang.jit(pass_configs=FAST)
def attend_with_bias(q, k, v, slopes, dtype):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    slopes: T.Tensor((heads,), T.float32)
    out = T.empty((batch, heads, m, d), dtype)

    with T.Kernel(T.ceildiv(m, TILE), heads, batch, threads=256) as (block, h, b):
        queries, keys, values = (T.alloc_shared((TILE, d), dtype) for _ in range(3))
        scores = T.alloc_fragment((TILE, TILE), T.float32)
        result = T.alloc_fragment((TILE, d), T.float32)
        peak, total = (T.alloc_fragment((TILE,), T.float32) for _ in range(2))
        first, kv_head = block * TILE, h // (heads // kv_heads)
        factor, slope = math.log2(math.e) / d**0.5, slopes[h] * d**0.5

        T.copy(q[b, h, first, 0], queries)
        begin(peak, total, result)
        end = T.min(first + TILE + n - m, n)
        for step in T.Pipelined(T.ceildiv(end, TILE), num_stages=2):
            T.copy(k[b, kv_head, step * TILE, 0], keys)
            T.copy(v[b, kv_head, step * TILE, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(TILE, TILE):
                key, last = step * TILE + j, first + i + n - m
                biased = scores[i, j] + slope * (key - last)
                scores[i, j] = T.if_then_else(key <= last, biased, -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, first, 0])
    return out


def strided_attention(q, k, v, causal=False):
    """Takes and gives (batch, length, heads, width). Only the last axis must be contiguous."""
    check_heads(q.transpose(1, 2), k.transpose(1, 2))
    return attend_strided(q, k, v, causal, q.dtype)


def window_attention(q, k, v, window):
    """Causal, and a query sees only the last `window` of its keys."""
    check_heads(q, k)
    return attend_in_window(q.contiguous(), k.contiguous(), v.contiguous(), window, q.dtype)


def alibi_attention(q, k, v, slopes):
    """Causal, and a score falls by its head's slope for each position that the key lies back."""
    check_heads(q, k)
    tensors = q, k, v, slopes.float()
    return attend_with_bias(*(x.contiguous() for x in tensors), q.dtype)
