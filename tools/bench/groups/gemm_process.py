"""Times the first call of a product in each language, in a fresh process with empty caches.

Each language first runs another tile, so that its own start is not counted.
"""

from __future__ import annotations

import json
import statistics
import sys
import time

import torch

from groups import loading
from groups.gemm_kernels import Tile

WARM_UP = Tile(64, 64, 32, 128, 2)
TILES = (Tile(128, 256, 64, 256, 3), Tile(256, 128, 64, 256, 3), Tile(128, 128, 64, 128, 4))


def first_call_us(device: str, language: str, tile: Tile) -> float:
    side = 1024 if device == "cuda" else 64
    a, b, c = (torch.randint(-2, 3, (side, side), device=device).half() for _ in range(3))
    expected = (a.float() @ b.float()).half().cpu()
    launch = loading.kernels("gemm_kernels", language).plain
    start = time.perf_counter()
    launch(tile, a, b, c)
    if device == "cuda":
        torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    if not torch.equal(c.cpu(), expected):
        sys.exit(f"{language} differs from PyTorch with {tile}")
    return elapsed * 1e6


def main(device: str) -> None:
    times = {}
    for language in (*(["real"] if loading.has_real_triton() else []), *loading.LANGUAGES):
        first_call_us(device, language, WARM_UP)
        times[language] = statistics.median(first_call_us(device, language, t) for t in TILES)
    print(json.dumps(times))


if __name__ == "__main__":
    main(sys.argv[1])
