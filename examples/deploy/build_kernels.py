"""Builds a kernel of each language ahead of time: `python build_kernels.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl
from tilec import aot


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 4096)], key=["n"])
@triton.jit
def scale(x, out, factor, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) * factor, at < n)


@ct.kernel
def add(x, y, out, tile: ct.Constant[int]):
    index = (ct.bid(0),)
    ct.store(out, index, ct.load(x, index, (tile,)) + ct.load(y, index, (tile,)))


@tilelang.jit
def exp(x, out):
    n = T.dynamic("n")
    x: T.Tensor((n,), T.float32)
    out: T.Tensor((n,), T.float32)
    with T.Kernel(T.ceildiv(n, 1024)) as block:
        for offset in T.Parallel(1024):
            i = block * 1024 + offset
            if i < n:
                out[i] = T.exp(x[i])


def main(folder):
    build = aot.Build("kernels")
    # An example gives the dtypes, the alignment to expect, and a problem to tune for.
    for length in (1024, 1 << 18):
        x, y, out = (np.zeros(length, np.float32) for _ in range(3))
        build.add("scale", scale, x, out, 0.5, length, grid="cdiv(n, BLOCK)")
    build.add("add", add, x, y, out, 1024, grid="cdiv(len(out), tile)")
    build.add("exp", exp, x, out)
    build.save(folder / "libkernels.so", folder / "kernels.h")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
