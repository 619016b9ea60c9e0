"""The functions of the `flash_attn` package that programs compare with, in plain PyTorch.

The package itself builds only with CUDA.
"""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor


def _attend(q: Tensor, k: Tensor, v: Tensor, *, causal: bool) -> Tensor:
    """Each is (position, head, channel). A causal mask ends at the last key."""
    k, v = (x.float().repeat_interleave(q.shape[1] // x.shape[1], dim=1) for x in (k, v))
    scores = torch.einsum("qhd,khd->hqk", q.float(), k) * q.shape[2] ** -0.5
    if causal:
        is_later = torch.ones_like(scores[0], dtype=torch.bool).triu(len(k) - len(q) + 1)
        scores = scores.masked_fill(is_later, -torch.inf)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1).nan_to_num(), v).to(q.dtype)


def flash_attn_varlen_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    *,
    causal: bool = False,
) -> Tensor:
    if dropout_p:
        raise NotImplementedError("this stand-in has no dropout")
    spans = zip(pairwise(cu_seqlens_q.tolist()), pairwise(cu_seqlens_k.tolist()), strict=True)
    return torch.cat([_attend(q[a:b], k[c:d], v[c:d], causal=causal) for (a, b), (c, d) in spans])


def flash_attn_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    *,
    cache_seqlens: Tensor,
    block_table: Tensor | None = None,
) -> Tensor:
    if block_table is not None:
        k_cache, v_cache = (cache[block_table.long()].flatten(1, 2) for cache in (k_cache, v_cache))
    sequences = zip(q, k_cache, v_cache, cache_seqlens.tolist(), strict=True)
    return torch.stack([_attend(x, k[:n], v[:n], causal=False) for x, k, v, n in sequences])
