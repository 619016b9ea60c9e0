"""Loops in the shape of attention: two products a trip, over keys that may be skipped or listed."""

import re

import torch
from product_checks import assert_exact, integers, poisoned, product

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

BY_ENGINE = "which the copy engine fills"
ROTATED = "this product runs a trip later"
TILES = 7


def chain(q, k, v):
    return product(product(q, k.flatten(0, 1).T).clamp(max=1), v.flatten(0, 1))


def make_operands(target, rows, keys=64, width=64):
    k, v = (integers(target, TILES, keys, width, bound=1) for _ in range(2))
    return integers(target, rows, width, bound=1), k, v


@tilelang.jit
def masked(q, k, v, mask):
    q: T.Tensor((256, 64), T.float16)
    k: T.Tensor((TILES, 128, 64), T.float16)
    v: T.Tensor((TILES, 128, 64), T.float16)
    mask: T.Tensor((2, TILES), T.bool)
    out = T.empty((256, 64), T.float32)

    with T.Kernel(2, threads=256) as block:
        queries = T.alloc_shared((128, 64), T.float16)
        keys, values = (T.alloc_shared((128, 64), T.float16) for _ in range(2))
        scores = T.alloc_fragment((128, 128), T.float32)
        weights = T.alloc_fragment((128, 128), T.float16)
        result = T.alloc_fragment((128, 64), T.float32)
        T.copy(q[block * 128, 0], queries)
        T.clear(result)
        for step in T.Pipelined(TILES, num_stages=2):
            if mask[block, step]:
                T.copy(k[step, 0, 0], keys)
                T.copy(v[step, 0, 0], values)
                T.gemm(queries, keys, scores, transpose_B=True, clear_accum=True)
                for i, j in T.Parallel(128, 128):
                    weights[i, j] = T.min(scores[i, j], 1)
                T.gemm(weights, values, result)
        T.copy(result, out[block * 128, 0])
    return out


def test_a_mask_around_the_trip(each_generation):
    q, k, v = make_operands(each_generation, 256, keys=128)
    for rows in (["0000000", "1111111"], ["0110110", "1000001"]):
        mask = torch.tensor([[bit == "1" for bit in row] for row in rows], device=q.device)
        expected = [chain(q[128 * n :][:128], k[row], v[row]) for n, row in enumerate(mask)]
        assert_exact(masked(q, k, v, mask), torch.cat(expected))


def test_a_masked_loop_is_pipelined():
    q, k = torch.empty(256, 64).half(), torch.empty(TILES, 128, 64).half()
    arguments = q, k, k, torch.empty(2, TILES, dtype=torch.bool)
    on_hopper = masked.explain(*arguments, arch="sm_90a")
    assert BY_ENGINE in on_hopper
    assert ROTATED in on_hopper
    assert "which its threads fill" in masked.explain(*arguments, arch="sm_80")


@triton.jit
def tile_at(x, index, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return x + (index * ROWS + tl.arange(0, ROWS)[:, None]) * COLUMNS + tl.arange(0, COLUMNS)


@triton.jit
def attend_to(queries, k, v, index, result):
    SIDE: tl.constexpr = queries.shape[1]
    scores = tl.dot(queries, tl.load(tile_at(k, index, SIDE, SIDE)).T)
    values = tl.load(tile_at(v, index, SIDE, SIDE))
    return tl.dot(tl.minimum(scores, 1.0).to(tl.float16), values, result)


def test_a_list_of_tiles(target):
    @triton.jit
    def listed(q, k, v, indices, counts, out):
        block = tl.program_id(0)
        queries, result = tl.load(tile_at(q, block, 64, 64)), tl.zeros((64, 64), tl.float32)
        for step in range(tl.load(counts + block)):
            result = attend_to(queries, k, v, tl.load(indices + block * 6 + step), result)
        tl.store(tile_at(out, block, 64, 64), result)

    (q, k, v), out = make_operands(target, 192), poisoned(target, 192, 64)
    lists = [[], [3], [6, 0, 0, 5, 2, 4]]
    # A load for a trip that does not run would be far out of range.
    indices = torch.tensor([(row + [1 << 16] * 6)[:6] for row in lists], device=q.device).int()
    counts = torch.tensor([len(row) for row in lists], device=q.device).int()
    listed[(3,)](q, k, v, indices, counts, out)
    expected = [chain(q[64 * n :][:64], k[row], v[row]) for n, row in enumerate(lists)]
    assert_exact(out, torch.cat(expected))
    explanation = listed.explain(q, k, v, indices, counts, out, grid=(3,), arch="sm_90a")
    assert "the loop is pipelined" in explanation


def test_a_wider_product_after_the_loop(target):
    """The loop alone would fit so many blocks that ptxas had too few registers for this one."""

    @triton.jit
    def projected(q, k, v, w, out, trips):
        queries, result = tl.load(tile_at(q, 0, 64, 32)), tl.zeros((64, 32), tl.float32)
        for step in range(trips):
            result = attend_to(queries, k, v, step, result)
        wide = tl.dot(result.to(tl.float16), tl.load(tile_at(w, 0, 32, 256)))
        tl.store(tile_at(out, 0, 64, 256), wide)

    q, k, v = make_operands(target, 64, 32, 32)
    arguments = q, k, v, integers(target, 32, 256), poisoned(target, 64, 256), TILES
    projected[(1,)](*arguments)
    assert_exact(arguments[4], product(chain(q, k, v), arguments[3]))
    ptx = projected.ptx(*arguments, grid=(1,), arch="sm_90a")
    threads, blocks = (int(re.search(rf"\.{n} (\d+)", ptx)[1]) for n in ("maxntid", "minnctapersm"))
    assert "m64n256k16" in ptx
    assert 65536 // (threads * blocks) >= 128 + 32


def test_a_loop_that_copies_only_a_vector(target):
    """That leaves the copy engine nothing to do."""

    @tilelang.jit
    def rescaled(a, b, scales):
        a: T.Tensor((64, 64), T.float16)
        b: T.Tensor((64, 64), T.float16)
        scales: T.Tensor((TILES, 64), T.float16)
        out = T.empty((64, 64), T.float32)

        with T.Kernel(1):
            left, right, scaled = (T.alloc_shared((64, 64), T.float16) for _ in range(3))
            scale, result = T.alloc_shared((64,), T.float16), T.alloc_fragment((64, 64), T.float32)
            T.copy(a, left)
            T.copy(b, right)
            T.clear(result)
            for step in T.Pipelined(TILES, num_stages=2):
                T.gemm(left, right, result)
                T.copy(scales[step, 0], scale)
                for i, j in T.Parallel(64, 64):
                    scaled[i, j] = right[i, j] * scale[j]
                T.gemm(left, scaled, result)
            T.copy(result, out)
        return out

    a, b, scales = integers(target, 64, 64), integers(target, 64, 64), integers(target, TILES, 64)
    assert_exact(rescaled(a, b, scales), product(a, b) * (scales + 1).sum(0))
    assert "which its threads fill" in rescaled.explain(a, b, scales, arch="sm_90a")
