"""Flash attention in Triton. `examples/tilelang/attention.py` describes the arguments."""

import math

import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def attend(
    q, k, v, out, m, n, group, factor,
    D: tl.constexpr, TILE_D: tl.constexpr, TILE_M: tl.constexpr, TILE_N: tl.constexpr,
    CAUSAL: tl.constexpr,
):  # fmt: skip
    first, head = tl.program_id(0) * TILE_M, tl.program_id(1).to(tl.int64)
    rows, dims = first + tl.arange(0, TILE_M), tl.arange(0, TILE_D)[None, :]
    own = (head * m + rows[:, None]) * D + dims
    is_own = (rows[:, None] < m) & (dims < D)
    queries = tl.load(q + own, is_own, other=0.0)
    # Finite, so that subtracting it from a masked score gives no NaN.
    peak = tl.full((TILE_M,), -1e30, tl.float32)
    total = tl.zeros((TILE_M,), tl.float32)
    result = tl.zeros((TILE_M, TILE_D), tl.float32)
    last = rows[:, None] + n - m if CAUSAL else n - 1
    for start in range(0, min(first + TILE_M + n - m, n) if CAUSAL else n, TILE_N):
        columns = start + tl.arange(0, TILE_N)
        at = (head // group * n + columns[:, None]) * D + dims
        inside = (columns[:, None] < n) & (dims < D)
        scores = tl.dot(queries, tl.load(k + at, inside, other=0.0).T)
        scores = tl.where(columns[None, :] <= last, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1) * factor)
        weights, decay = tl.exp2(scores * factor - new_peak[:, None]), tl.exp2(peak - new_peak)
        peak, total = new_peak, total * decay + tl.sum(weights, 1)
        values = tl.load(v + at, inside, other=0.0)
        result = tl.dot(weights.to(values.dtype), values, result * decay[:, None])
    tl.store(out + own, result * tl.where(total == 0, 0.0, 1 / total)[:, None], is_own)


def attention(q, k, v, causal=False):
    (batch, heads, m, d), (_, kv_heads, n, _) = q.shape, k.shape
    if heads % kv_heads or not k.shape == v.shape == (batch, kv_heads, n, d):
        raise ValueError(f"q, k and v of {q.shape}, {k.shape} and {v.shape} do not fit")
    q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
    out, tile_n = torch.empty_like(q), 128 if 64 < d <= 128 else 64
    attend[triton.cdiv(m, 128), batch * heads](
        q, k, v, out, m, n, heads // kv_heads, math.log2(math.e) / d**0.5,
        d, triton.next_power_of_2(d), 128, tile_n, causal, num_warps=8, num_stages=2,
    )  # fmt: skip
    return out
