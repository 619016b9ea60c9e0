"""Times the first call of attention in each language, in a fresh process with empty caches.

Each language first runs a plain product, so that its own start is not counted. A further variant of
the kernel is timed too, for which Triton builds no new launcher. A language that fails is left out.
"""

from __future__ import annotations

import functools
import json
import sys
import time
import traceback

import torch

from groups import gemm_process, loading
from groups.attention_kernels import CONFIGS
from groups.attention_problem import sdpa
from groups.checking import compare


def first_call_us(device: str, language: str, d: int, causal: bool) -> float:
    shape = (1, 2, 1024 if device == "cuda" else 128, d)
    q, k, v = (torch.randn(shape, dtype=torch.float16).to(device) for _ in range(3))
    if language == "real":
        attention = loading.kernels("attention_kernels", language).attention
        attention = functools.partial(attention, CONFIGS[0])
    else:
        attention = loading.example(language, "attention").attention
    start = time.perf_counter()
    out = attention(q, k, v, causal)
    if device == "cuda":
        torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    compare(out.cpu(), sdpa("flash", q.cpu().float(), k.cpu().float(), v.cpu().float(), causal))
    return elapsed * 1e6


def main(device: str = "cuda") -> None:
    times = {}
    for language in (*(["real"] if loading.has_real_triton() else []), *loading.LANGUAGES):
        try:
            gemm_process.first_call_us(device, language, gemm_process.WARM_UP)
            times[language] = first_call_us(device, language, 128, causal=True)
            times[f"{language} further"] = first_call_us(device, language, 128, causal=False)
        except Exception:
            traceback.print_exc()
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
