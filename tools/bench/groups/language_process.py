"""One language's measurements, in a fresh process. It prints them as JSON, in microseconds.

Nothing of the language or of tilec is imported until PyTorch and its CUDA context are up and the
clock runs.
"""

from __future__ import annotations

import argparse
import ctypes
import functools
import importlib
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import _tilec_alias

LAUNCHES = 500


class Measurements:
    def __init__(self, language: str, device: str) -> None:
        self.language = language
        self.device = device
        self.cuda: Any = torch.cuda if device == "cuda" else None
        self.synchronize: Callable[[], None] = self.cuda.synchronize if self.cuda else lambda: None

    def tensors(self, length: int) -> list[Any]:
        return [torch.randn(length, dtype=torch.float16, device=self.device) for _ in range(3)]

    def bind(self, x: Any, y: Any, z: Any, block: int, stream: object = None) -> Any:
        stream = stream or (self.cuda.current_stream() if self.cuda else None)
        module = importlib.import_module(f"groups.adds.in_{self.language}")
        return module.bind(x, y, z, block, stream)

    def checked_call_us(self, x: Any, y: Any, z: Any, block: int) -> float:
        z.fill_(float("nan"))
        self.synchronize()
        start = time.perf_counter()
        self.bind(x, y, z, block)()
        self.synchronize()
        elapsed = time.perf_counter() - start
        if wrong := int((z != x + y).sum()):
            sys.exit(f"{wrong} of {z.numel()} elements differ from PyTorch's")
        return elapsed * 1e6

    def host_us(self, batch: Callable[[], object]) -> float:
        """`batch` queues `LAUNCHES` launches, too few to fill the driver's queue."""
        times = []
        for _ in range(21):
            self.synchronize()
            start = time.perf_counter()
            batch()
            times.append((time.perf_counter() - start) * 1e6 / LAUNCHES)
        return statistics.median(times)

    def launch_us(self, launch: Callable[[], object]) -> float:
        def batch() -> None:
            for _ in range(LAUNCHES):
                launch()

        return self.host_us(batch)

    def latency(self) -> dict[str, float]:
        x, y, z = self.tensors(1024)
        times = {"first": self.checked_call_us(x, y, z, 128)}
        further = [self.checked_call_us(x, y, z, block) for block in (256, 512, 1024, 2048, 4096)]
        times["further"] = statistics.median(further)
        times["launch"] = self.launch_us(self.bind(x, y, z, 1024))
        if self.cuda and (bare := load_bare_launch()):
            times["bare"] = self.host_us(functools.partial(bare, LAUNCHES))
        if self.cuda and "tilec" in sys.modules and importlib.util.find_spec("cupy"):
            cupy = importlib.import_module("cupy")
            a, b, c = map(cupy.from_dlpack, (x, y, z))
            times["cupy"] = self.launch_us(self.bind(a, b, c, 1024, cupy.cuda.get_current_stream()))
        return times

    def bandwidth(self, length: int, blocks: list[int]) -> dict[str, float]:
        """The best of the blocks counts."""
        from tilec import testing

        sets = testing.argument_sets(lambda: self.tensors(length))

        def time_us(block: int) -> float:
            x, y, z = sets[0]
            self.checked_call_us(x, y, z, block)
            return testing.time_us(lambda x, y, z: self.bind(x, y, z, block)(), sets)

        return {
            "kernel": min(map(time_us, blocks)),
            "torch": testing.time_us(lambda x, y, z: torch.add(x, y, out=z), sets),
        }


def load_bare_launch() -> Callable[[int], int] | None:
    compiler = shutil.which("cc") or shutil.which("clang-22")
    if compiler is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("bare_launch.c"), f"{folder}/bare_launch.so"
        subprocess.run([compiler, "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
        launch = ctypes.CDLL(library).launchBare
    if code := launch(1):
        sys.exit(f"a bare launch failed with CUDA error {code}")
    return launch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=["tilelang", "cutile", "triton"])
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("--real", action="store_true", help="time the language's own compiler")
    parser.add_argument("--length", type=int, help="time the device on this many elements")
    parser.add_argument("--blocks", type=int, nargs="+")
    options = parser.parse_args()
    if not options.real:
        _tilec_alias.install()
    measure = Measurements(options.language, options.device)
    times = (
        measure.bandwidth(options.length, options.blocks) if options.length else measure.latency()
    )
    print(json.dumps(times))


if __name__ == "__main__":
    main()
