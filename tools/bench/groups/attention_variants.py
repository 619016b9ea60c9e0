"""Other forms of attention in TileLang, most of them against the example's own rate.

Where the peer is "own rate", its time is what the example would take for as many unmasked scores.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from groups import loading, timing
from groups.attention_problem import Problem, example_us, problems, sdpa
from groups.checking import checked_us
from table import Row, Times

WINDOW = 2048
SPARSE_LENGTH = 8192
CACHE = (16, 8, 8192, 128)
"""The shape of the keys in decoding. Four heads of queries share each of their heads."""


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu = loading.lacks(device)
    for problem in problems(device):
        name = f"attention ragged {problem.length + 3} {problem}"
        yield Row(name, "own rate", partial(_ragged, problem), 0.88, 0.96, no_gpu)
    for label, variant, causal in (
        ("strided", _strided, False),
        ("window", _window, True),
        ("alibi", _alibi, True),
    ):
        for problem in problems(device):
            if problem.causal == causal:
                name = f"attention variant {label} {problem}"
                yield Row(name, "own rate", partial(variant, problem), 0.8, 0.95, no_gpu)
    for problem in problems(device):
        if not problem.causal:
            name = f"attention sparse {SPARSE_LENGTH} d{problem.d}"
            measure = partial(_sparse, problem._replace(length=SPARSE_LENGTH))
            yield Row(name, "own dense", measure, 2.8, 3.7, no_gpu)
    name = f"attention decoding {'x'.join(map(str, CACHE))}"
    yield Row(name, "flash", partial(_decoding, device), None, None, no_gpu)


def _beside_own_rate(problem: Problem, time_us: float, flops: float) -> Times:
    return Times(time_us, example_us(problem, "tilelang") * flops / problem.flops, flops=flops)


def _masked(problem: Problem, mask_of: Callable[[int], Any]) -> Any:
    """PyTorch's result, a head at a time, since the masks of all would take gigabytes."""
    q, k, v = (each.split(1, 1) for each in problem.inputs)
    heads = [sdpa("masked", q[h], k[h], v[h], attn_mask=mask_of(h)) for h in range(len(q))]
    return torch.cat(heads, 1)


def _distances(problem: Problem) -> Any:
    positions = torch.arange(problem.length, device=problem.device)
    return positions[:, None] - positions


def _ragged(problem: Problem) -> Times:
    ragged = problem._replace(length=problem.length + 3)
    return _beside_own_rate(problem, example_us(ragged, "tilelang"), ragged.flops)


def _strided(problem: Problem) -> Times:
    run = loading.example("tilelang", "attention_variants").strided_attention
    inputs = [each.transpose(1, 2).contiguous() for each in problem.inputs]
    expected = sdpa("flash", *problem.inputs).transpose(1, 2)
    return _beside_own_rate(problem, checked_us(run, [inputs], expected), problem.flops)


def _window(problem: Problem) -> Times:
    run = loading.example("tilelang", "attention_variants").window_attention
    back = _distances(problem)
    seen = (back >= 0) & (back < WINDOW)
    time = checked_us(run, [[*problem.inputs, WINDOW]], _masked(problem, lambda _: seen))
    return _beside_own_rate(problem, time, problem.flops * int(seen.sum()) / int((back >= 0).sum()))


def _alibi(problem: Problem) -> Times:
    run = loading.example("tilelang", "attention_variants").alibi_attention
    heads, back = problem.inputs[0].shape[1], _distances(problem)
    slopes = 2 ** (-8 / heads * torch.arange(1, heads + 1, device=problem.device))
    expected = _masked(problem, lambda h: (-slopes[h] * back).where(back >= 0, -torch.inf).half())
    time = checked_us(run, [[*problem.inputs, slopes]], expected)
    return _beside_own_rate(problem, time, problem.flops)


def _sparse(problem: Problem) -> Times:
    example = loading.example("tilelang", "sparse_attention")
    side, count = example.BLOCK, problem.length // example.BLOCK
    shape = (*problem.inputs[0].shape[:2], count, count)
    mask = torch.rand(shape, device=problem.device).argsort(3) < count // 4
    block_of = torch.arange(problem.length, device=problem.device) // side
    expected = _masked(problem, lambda h: mask[:, h, None][..., block_of][:, :, block_of])
    sets = [[*problem.inputs, *example.list_blocks(mask)]]
    time = checked_us(example.sparse_attention, sets, expected)
    return Times(time, example_us(problem, "tilelang"), flops=problem.flops / 4)


def _decoding(device: str) -> Times:
    batch, kv_heads, length, d = CACHE
    q, k, v = (
        torch.randn(shape, dtype=torch.float16, device=device)
        for shape in ((batch, 4 * kv_heads, 1, d), CACHE, CACHE)
    )
    lengths = torch.full((batch,), length, dtype=torch.int32, device=device)
    decode = partial(loading.example("tilelang", "decoding").decode, lengths=lengths)
    peer, sets = partial(sdpa, "flash", enable_gqa=True), [[q, k, v]] * 4
    time = checked_us(decode, sets, peer(q, k, v))
    return Times(time, timing.brief_us(peer, sets), k.nbytes + v.nbytes)
