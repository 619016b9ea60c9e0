"""A `linalg.matmul` with bias and ReLU, against cuBLAS's product alone."""

from __future__ import annotations

import functools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

import tilec
from groups import checking, gemm, loading
from groups.timing import time_in_turns
from table import Row, Times
from tilec import testing

LAYER = Path(__file__).resolve().parents[3] / "examples/embed/layer.mlir"


def rows(device: str = "cuda") -> Iterator[Row]:
    for sizes in ("static", "dynamic"):
        measure = functools.partial(_measure, device, 4096, sizes)
        yield Row(f"linalg matmul 4096^3 {sizes}", "cuBLAS", measure, 0.9, 1, loading.lacks(device))


def _compile(side: int, sizes: str) -> tilec.Kernel:
    source = LAYER.read_text()
    if sizes == "static":
        source = source.replace("?", str(side)).replace("(%rows, %columns)", "()")
    command = [str(Path(sys.executable).with_name("tile-opt")), "--convert-linalg-to-tile"]
    return tilec.compile(subprocess.check_output(command, input=source, text=True))


def _measure(device: str, side: int, sizes: str) -> Times:
    def make() -> list[Any]:
        shapes = [(side, side), (side, side), (side,), (side, side)]
        return [torch.randn(shape, dtype=torch.float16, device=device) for shape in shapes]

    def vendor(x: Any, weights: Any, bias: Any, out: Any) -> None:
        torch.matmul(x, weights, out=out)

    kernel, sets = _compile(side, sizes), testing.argument_sets(make)
    x, weights, bias, out = sets[0]
    kernel(x, weights, bias, out.fill_(torch.nan))
    checking.compare(out, (x.float() @ weights.float() + bias).relu())
    ours, theirs = time_in_turns(sets, kernel, vendor, pause_s=gemm.PAUSE_S)
    return Times(ours, theirs, flops=2 * side**3)
