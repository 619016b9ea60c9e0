"""Flash attention in TileLang, with its gradients.

Tensors are (batch, heads, length, width). Several heads of `q` may share one of `k` and `v`. Under
`causal`, the last query sees every key and each earlier one a key less. A query that sees no key
gives zeros.
"""

import math

import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

FAST = {tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}


def count_keys(d):
    """The keys of a step. With fewer, wide heads fit the registers, and narrow ones fit twice."""
    return 128 if 64 < d <= 128 else 64


@T.macro
def begin(peak, total, result):
    T.fill(peak, -1e30)  # Finite, so that subtracting it from a masked score gives no NaN.
    T.clear(total)
    T.clear(result)


@T.macro
def accumulate(scores, factor, values, peak, total, result):
    """One step of the online softmax of `scores * factor`, in base 2, for a positive factor.

    `total` and `result` are relative to `peak`.
    """
    highest, decay = (T.alloc_fragment(peak.shape, T.float32) for _ in range(2))
    weights = T.alloc_fragment(scores.shape, values.dtype)
    T.reduce_max(scores, highest, dim=1)
    for i in T.Parallel(*peak.shape):
        new_peak = T.max(peak[i], highest[i] * factor)
        decay[i] = T.exp2(peak[i] - new_peak)
        peak[i] = new_peak
        total[i] *= decay[i]
    for i, j in T.Parallel(*scores.shape):
        scores[i, j] = T.exp2(scores[i, j] * factor - peak[i])
    T.reduce_sum(scores, total, dim=1, clear=False)
    for i, j in T.Parallel(*result.shape):
        result[i, j] *= decay[i]
    T.copy(scores, weights)
    T.gemm(weights, values, result)


@T.macro
def normalize(result, total):
    for i, j in T.Parallel(*result.shape):
        result[i, j] *= T.if_then_else(total[i] == 0, 0, 1 / total[i])


@tilelang.jit(pass_configs=FAST)
def attend(q, k, v, scale: T.float32, causal, dtype, tile_m=128, tile_n=128):
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    out = T.empty((batch, heads, m, d), dtype)
    log_sums = T.empty((batch, heads, m), T.float32)

    with T.Kernel(T.ceildiv(m, tile_m), heads, batch, threads=256) as (block, h, b):
        queries = T.alloc_shared((tile_m, d), dtype)
        keys = T.alloc_shared((tile_n, d), dtype)
        values = T.alloc_shared((tile_n, d), dtype)
        scores = T.alloc_fragment((tile_m, tile_n), T.float32)
        result = T.alloc_fragment((tile_m, d), T.float32)
        peak, total = (T.alloc_fragment((tile_m,), T.float32) for _ in range(2))
        first, kv_head = block * tile_m, h // (heads // kv_heads)
        factor = scale * math.log2(math.e)

        T.copy(q[b, h, first, 0], queries)
        begin(peak, total, result)
        end = T.min(first + tile_m + n - m, n) if causal else n
        for step in T.Pipelined(T.ceildiv(end, tile_n), num_stages=2):
            T.copy(k[b, kv_head, step * tile_n, 0], keys)
            T.copy(v[b, kv_head, step * tile_n, 0], values)
            T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(tile_m, tile_n):
                last = first + i + n - m if causal else n - 1
                seen = step * tile_n + j <= last
                scores[i, j] = T.if_then_else(seen, scores[i, j], -math.inf)
            accumulate(scores, factor, values, peak, total, result)
        normalize(result, total)
        T.copy(result, out[b, h, first, 0])
        for i in T.Parallel(tile_m):
            log_sums[b, h, first + i] = peak[i] + T.log2(total[i])
    return out, log_sums


@tilelang.jit
def dot_rows(x, y, dtype, tile=32):
    m, d = T.dynamic("m"), T.const("d")
    x: T.Tensor((m, d), dtype)
    y: T.Tensor((m, d), dtype)
    dots = T.empty((m,), T.float32)

    with T.Kernel(T.ceildiv(m, tile)) as block:
        products = T.alloc_fragment((tile, d), T.float32)
        sums = T.alloc_fragment((tile,), T.float32)
        for i, j in T.Parallel(tile, d):
            products[i, j] = T.float32(x[block * tile + i, j]) * y[block * tile + i, j]
        T.reduce_sum(products, sums, dim=1)
        T.copy(sums, dots[block * tile])
    return dots


@tilelang.jit(pass_configs=FAST)
def differentiate(
    q, k, v, d_out, log_sums, dots, d_q, scale: T.float32, causal, dtype, tile_m=64, tile_n=128
):
    """A block owns a tile of keys, and adds its share to `d_q`. Scores are keys by queries."""
    batch, m, n = T.dynamic("batch, m, n")
    heads, kv_heads, d = T.const("heads, kv_heads, d")
    q: T.Tensor((batch, heads, m, d), dtype)
    k: T.Tensor((batch, kv_heads, n, d), dtype)
    v: T.Tensor((batch, kv_heads, n, d), dtype)
    d_out: T.Tensor((batch, heads, m, d), dtype)
    log_sums: T.Tensor((batch, heads, m), T.float32)
    dots: T.Tensor((batch, heads, m), T.float32)
    d_q: T.Tensor((batch, heads, m, d), T.float32)
    d_k, d_v = (T.empty((batch, kv_heads, n, d), dtype) for _ in range(2))

    with T.Kernel(T.ceildiv(n, tile_n), kv_heads, batch, threads=256) as (block, kv_head, b):
        keys, values = (T.alloc_shared((tile_n, d), dtype) for _ in range(2))
        queries, d_result = (T.alloc_shared((tile_m, d), dtype) for _ in range(2))
        scores, d_weights = (T.alloc_fragment((tile_n, tile_m), T.float32) for _ in range(2))
        weights = T.alloc_fragment((tile_n, tile_m), dtype)
        d_scores = T.alloc_shared((tile_n, tile_m), dtype)
        d_keys, d_values = (T.alloc_fragment((tile_n, d), T.float32) for _ in range(2))
        d_queries = T.alloc_fragment((tile_m, d), T.float32)
        own_sums, own_dots = (T.alloc_shared((tile_m,), T.float32) for _ in range(2))
        first, group = block * tile_n, heads // kv_heads
        factor = scale * math.log2(math.e)

        T.copy(k[b, kv_head, first, 0], keys)
        T.copy(v[b, kv_head, first, 0], values)
        T.clear(d_keys)
        T.clear(d_values)
        skipped = T.max(first + m - n, 0) // tile_m if causal else 0
        for member in T.serial(group):
            h = kv_head * group + member
            for step in T.Pipelined(skipped, T.ceildiv(m, tile_m), num_stages=2):
                start = step * tile_m
                T.copy(q[b, h, start, 0], queries)
                T.copy(d_out[b, h, start, 0], d_result)
                T.gemm(keys, queries, scores, transpose_B=True, clear_accum=True)
                T.gemm(values, d_result, d_weights, transpose_B=True, clear_accum=True)
                T.copy(log_sums[b, h, start], own_sums)
                T.copy(dots[b, h, start], own_dots)
                for j, i in T.Parallel(tile_n, tile_m):
                    last = T.min(start + i + n - m, n - 1) if causal else n - 1
                    power = T.exp2(scores[j, i] * factor - own_sums[i])
                    weight = T.if_then_else(first + j <= last, power, 0)
                    weights[j, i] = weight
                    d_scores[j, i] = weight * (d_weights[j, i] - own_dots[i]) * scale
                T.gemm(weights, d_result, d_values)
                T.gemm(d_scores, keys, d_queries, transpose_A=True, clear_accum=True)
                T.gemm(d_scores, queries, d_keys)
                T.atomic_add(d_q[b, h, start, 0], d_queries)
        T.copy(d_keys, d_k[b, kv_head, first, 0])
        T.copy(d_values, d_v[b, kv_head, first, 0])
    return d_k, d_v


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(context, q, k, v, causal):
        d = q.shape[3]
        context.options = d**-0.5, causal, q.dtype
        out, log_sums = attend(q, k, v, *context.options, tile_n=count_keys(d))
        context.save_for_backward(q, k, v, out, log_sums)
        return out

    @staticmethod
    def backward(context, d_out):
        q, k, v, out, log_sums = context.saved_tensors
        d_out, d = d_out.contiguous(), q.shape[3]
        dots = dot_rows(out.view(-1, d), d_out.view(-1, d), q.dtype).view(log_sums.shape)
        d_q = torch.zeros_like(q, dtype=torch.float32)
        tensors = q, k, v, d_out, log_sums, dots, d_q
        d_k, d_v = differentiate(*tensors, *context.options, tile_n=128 if d <= 128 else 64)
        return d_q.to(q.dtype), d_k, d_v, None


def check_heads(q, k):
    if q.shape[1] % k.shape[1]:
        raise ValueError(f"{q.shape[1]} heads cannot share {k.shape[1]} heads of keys evenly")


def attention(q, k, v, causal=False):
    check_heads(q, k)
    return Attention.apply(q.contiguous(), k.contiguous(), v.contiguous(), causal)
