"""Flash attention in cuTile. `examples/tilelang/attention.py` describes the arguments."""

import math

import torch

import tilec.cutile as ct

TILE_M = 128


def load(array, index, height, width):
    tile = ct.load(array, index, (1, 1, height, width), padding_mode=ct.PaddingMode.ZERO)
    return tile.reshape((height, width))


@ct.kernel
def attend(q, k, v, out, factor: float, tile_d: ct.Constant[int], causal: ct.Constant[bool]):
    block, head, batch = ct.bid(0), ct.bid(1), ct.bid(2)
    m, n, kv_head = q.shape[2], k.shape[2], head // (q.shape[1] // k.shape[1])
    tile_n = 128 if tile_d == 128 else 64
    queries = load(q, (batch, head, block, 0), TILE_M, tile_d)
    # Finite, so that subtracting it from a masked score gives no NaN.
    peak = ct.full((TILE_M, 1), -1e30, ct.float32)
    total = ct.zeros((TILE_M, 1), ct.float32)
    result = ct.zeros((TILE_M, tile_d), ct.float32)
    rows = block * TILE_M + ct.arange(TILE_M, dtype=ct.int32)[:, None]
    last = rows + n - m if causal else n - 1
    end = min((block + 1) * TILE_M + n - m, n) if causal else n
    for step in range(ct.cdiv(end, tile_n)):
        keys = load(k, (batch, kv_head, step, 0), tile_n, tile_d)
        scores = ct.mma(queries, keys.transpose(), ct.zeros((TILE_M, tile_n), ct.float32))
        columns = step * tile_n + ct.arange(tile_n, dtype=ct.int32)[None, :]
        scores = ct.where(columns <= last, scores, -math.inf)
        new_peak = ct.maximum(peak, ct.max(scores, 1, keepdims=True) * factor)
        weights = ct.exp2(scores * factor - new_peak, flush_to_zero=True)
        decay = ct.exp2(peak - new_peak, flush_to_zero=True)
        peak, total = new_peak, total * decay + ct.sum(weights, 1, keepdims=True)
        values = load(v, (batch, kv_head, step, 0), tile_n, tile_d)
        result = ct.mma(weights.astype(v.dtype), values, result * decay)
    result = (result * ct.where(total == 0, 0.0, 1 / total)).astype(out.dtype)
    ct.store(out, (batch, head, block, 0), result.reshape((1, 1, TILE_M, tile_d)))


def attention(q, k, v, causal=False):
    batch, heads, m, d = q.shape
    if heads % k.shape[1] or not k.shape == v.shape == (batch, *k.shape[1:3], d):
        raise ValueError(f"q, k and v of {q.shape}, {k.shape} and {v.shape} do not fit")
    out = torch.empty_like(q)
    arguments = (q, k, v, out, math.log2(math.e) / d**0.5, 1 << (d - 1).bit_length(), causal)
    ct.launch(None, (ct.cdiv(m, TILE_M), heads, batch), attend, arguments)
    return out
