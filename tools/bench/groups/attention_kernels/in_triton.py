import math

import torch
import triton
import triton.language as tl


@triton.jit
def attend(
    q, k, v, out, length, factor,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    first, base = tl.program_id(0) * BM, tl.program_id(1).to(tl.int64) * length * D
    rows, dims = first + tl.arange(0, BM), tl.arange(0, D)
    queries = tl.load(q + base + rows[:, None] * D + dims[None, :])
    peak = tl.full((BM,), -float("inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    result = tl.zeros((BM, D), tl.float32)
    end = first + BM if CAUSAL else length
    for start in range(0, end, BN):
        columns = start + tl.arange(0, BN)
        offsets = base + columns[:, None] * D + dims[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + offsets)))
        if CAUSAL:
            scores = tl.where(columns[None, :] <= rows[:, None], scores, -float("inf"))
        # Scaling after the maximum leaves one fused multiply-add for each score.
        highest = tl.maximum(peak, tl.max(scores, 1) * factor)
        weights = tl.exp2(scores * factor - highest[:, None])
        decay = tl.exp2(peak - highest)
        total = total * decay + tl.sum(weights, 1)
        result = tl.dot(weights.to(queries.dtype), tl.load(v + offsets), result * decay[:, None])
        peak = highest
    tl.store(out + base + rows[:, None] * D + dims[None, :], result / total[:, None])


def attention(config, q, k, v, causal):
    batch, heads, length, d = q.shape
    out = torch.empty_like(q)
    attend[length // config.m, batch * heads](
        q, k, v, out, length, math.log2(math.e) / d**0.5, d, config.m, config.n, causal,
        num_warps=config.warps, num_stages=config.stages,
    )  # fmt: skip
    return out
