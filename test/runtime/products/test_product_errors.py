"""What a matrix product says when its sizes disagree, or its tiles do not fit."""

import re

import pytest
import torch

import tilec
import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

HALF = T.float16


@tilelang.jit(out_idx=2)
def tilelang_gemm(depth, stages=2):
    m, n, k = T.symbolic("m"), T.dynamic("n"), T.symbolic("k")

    @T.prim_func
    def main(x: T.Tensor((m, k), HALF), w: T.Tensor((k, n), HALF), y: T.Tensor((m, n))):
        with T.Kernel(T.ceildiv(n, 64), T.ceildiv(m, 128)) as (column, row):
            left, right = T.alloc_shared((128, depth), HALF), T.alloc_shared((depth, 64), HALF)
            total = T.alloc_fragment((128, 64), T.float32)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, depth), num_stages=stages):
                T.copy(x[row * 128, step * depth], left)
                T.copy(w[step * depth, column * 64], right)
                T.gemm(left, right, total)
            T.copy(total, y[row * 128, column * 64])

    return main


@triton.jit
def triton_gemm(x, w, y, steps, DEPTH: tl.constexpr):
    rows, columns, ks = tl.arange(0, 128)[:, None], tl.arange(0, 64), tl.arange(0, DEPTH)
    total = tl.zeros((128, 64), tl.float32)
    for step in range(steps):
        left = tl.load(x + rows * steps * DEPTH + step * DEPTH + ks)
        right = tl.load(w + (step * DEPTH + ks[:, None]) * 64 + columns)
        total = tl.dot(left, right, total)
    tl.store(y + rows * 64 + columns, total)


@ct.kernel
def cutile_gemm(x, w, y, steps, depth: ct.Constant[int]):
    total = ct.zeros((128, 64), ct.float32)
    for step in range(steps):
        left = ct.load(x, (0, step), (128, depth))
        right = ct.load(w, (step, 0), (depth, 64))
        total = ct.mma(left, right, total)
    ct.store(y, (0, 0), total)


def ones(*shape, device="cpu"):
    return torch.ones(shape, dtype=torch.float16, device=device)


def test_sizes_that_disagree_give_both_names_and_both_values(target):
    x, w = ones(37, 96, device=target.device), ones(160, 96, device=target.device)
    with pytest.raises(tilec.ArgumentError) as raised:
        tilelang_gemm(32)(x, w)
    assert raised.value.message == "x.shape[1] is 96 and w.shape[0] is 160, but both must be `k`"
    assert raised.value.location.file == __file__


@pytest.mark.parametrize(("arch", "limit"), [("sm_75", 64), ("sm_80", 163), ("sm_90a", 227)])
@pytest.mark.parametrize("language", ["tilelang", "triton", "cutile"])
def test_tiles_past_shared_memory_give_the_bytes_the_limit_and_the_buffers(language, arch, limit):
    x, w, y = ones(128, 2048), ones(2048, 64), torch.empty(128, 64)
    with pytest.raises(tilec.CompileError) as raised:
        if language == "tilelang":
            tilelang_gemm(1024).ptx(x, w, arch=arch)
        else:
            (triton_gemm if language == "triton" else cutile_gemm).ptx(x, w, y, 2, 1024, arch=arch)
    error = raised.value
    found = re.match(rf"a block needs (\d+) bytes of shared memory, but {arch} has", error.message)
    assert int(found[1]) >= 384 << 10 and f"has {limit << 10};" in error.message
    first, second = [note for note in error.notes if " takes " in note.message][:2]
    assert first.message.endswith(f"{256 << 10} bytes") and "left" in str(first)
    assert second.message.endswith(f"{128 << 10} bytes") and "right" in str(second)
    assert error.location.file == first.location.file == __file__


def test_stages_that_do_not_fit_are_dropped(each_generation):
    x, w = (ones(*shape, device=each_generation.device) for shape in ((128, 384), (384, 64)))
    assert (tilelang_gemm(128, stages=9)(x, w) == 384).all()
