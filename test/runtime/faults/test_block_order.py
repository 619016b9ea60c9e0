"""A block's steps take effect in order and once each, whatever its threads and stages."""

import itertools
import re

import pytest
import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl


def integers(target, *shape):
    return torch.randint(-9, 10, shape, dtype=torch.int32, device=target.device)


@tilelang.jit
def tilelang_rows(x, out, trips: T.int32, stages):
    rows = T.dynamic("rows")
    x: T.Tensor((rows, 256), T.int32)
    out: T.Tensor((256,), T.int32)
    with T.Kernel(1):
        bias, row, kept = [T.alloc_shared(256, T.int32) for _ in range(3)]
        total = T.alloc_fragment(256, T.int32)
        T.copy(out, bias)
        T.clear(total)
        T.fill(kept, 1)
        for k in T.Pipelined(trips, num_stages=stages):
            T.copy(x[k, :], row)
            for i in T.Parallel(256):
                total[i] = total[i] * 3 + row[255 - i] * kept[i]
            if row[0] > 0:
                T.copy(x[k, :], kept)
        for i in T.Parallel(256):
            out[i] = total[i] + bias[255 - i]


@ct.kernel
def cutile_rows(x, out, trips):
    bias = ct.load(out, 0, 256)
    total, kept = ct.zeros(256, ct.int32), ct.ones(256, ct.int32)
    for k in range(trips):
        row = ct.load(x, (k, 0), (1, 256))[0]
        total = total * 3 + row[::-1] * kept
        if row[0] > 0:
            kept = ct.load(x, (k, 0), (1, 256))[0]
    ct.store(out, 0, total + bias[::-1])


@triton.jit(do_not_specialize=["trips"])
def triton_rows(x, out, trips, STAGES: tl.constexpr):
    at = tl.arange(0, 256)
    bias, total, kept = tl.load(out + at), tl.zeros((256,), tl.int32), tl.full((256,), 1, tl.int32)
    for k in tl.range(trips, num_stages=STAGES):
        row = tl.load(x + k * 256 + at)
        total = total * 3 + tl.flip(row, 0) * kept
        if row[0] > 0:
            kept = tl.load(x + k * 256 + at)
    tl.store(out + at, total + tl.flip(bias, 0))


@pytest.mark.parametrize(
    ("language", "stages"),
    [*itertools.product(["tilelang", "triton"], range(1, 6)), ("cutile", None)],
)
def test_a_pipelined_loop_with_no_product(from_sm_80, exact, language, stages):
    for trips in range(7):
        x, out = integers(from_sm_80, trips, 256), integers(from_sm_80, 256)
        x[0::2, 0], x[1::2, 0] = -1, 1
        bias, total, kept = out.flip(0), 0, 1
        for row in x:
            total = total * 3 + row.flip(0) * kept
            kept = row if row[0] > 0 else kept
        if language == "tilelang":
            tilelang_rows(x, out, trips, stages)
        elif language == "cutile":
            ct.launch(None, (1,), cutile_rows, (x, out, trips))
        else:
            triton_rows[(1,)](x, out, trips, stages)
        assert torch.equal(out, total + bias), trips


@tilelang.jit
def tilelang_exchange(x, threads):
    x: T.Tensor((160,), T.int32)
    with T.Kernel(1, threads=threads):
        tile = T.alloc_fragment(160, T.int32)
        T.copy(x, tile)
        for k in T.serial(3):
            for i in T.Parallel(72):
                tile[i] += tile[i + 80]
            for i in T.serial(1, 5):
                tile[i * 30] += tile[i * 30 - 30]
            T.copy(tile, x)
            for i in T.Parallel(160):
                if i < 40:
                    T.atomic_add(x[159 - i], k)
            for i in T.Parallel(160):
                tile[i] = x[159 - i]
        T.copy(tile, x)


@ct.kernel
def cutile_exchange(x):
    at, tile = ct.arange(160, dtype=ct.int32), ct.load(x, 0, 160)
    for k in range(3):
        tile[:72] += tile[80:152]
        for i in range(1, 5):
            tile[i * 30] += tile[i * 30 - 30]
        ct.store(x, 0, tile)
        ct.atomic_add(x, ct.where(at < 40, 159 - at, -1), k, memory_order=ct.MemoryOrder.RELAXED)
        tile = ct.gather(x, 159 - at)
    ct.store(x, 0, tile)


@triton.jit
def triton_exchange(x):
    at = tl.arange(0, 160)
    tile = tl.load(x + at)
    for k in range(3):
        tile[:72] += tile[80:152]
        for i in range(1, 5):
            tile[i * 30] += tile[i * 30 - 30]
        tl.store(x + at, tile)
        tl.atomic_add(x + 159 - at, k, at < 40, sem="relaxed")
        tile = tl.load(x + 159 - at)
    tl.store(x + at, tile)


@pytest.mark.parametrize(
    ("language", "threads"),
    [("tilelang", 32), ("tilelang", 96), ("triton", 32), ("triton", 256), ("cutile", None)],
)
def test_one_tile_in_loops_of_several_shapes_and_through_memory(target, exact, language, threads):
    x = integers(target, 160)
    expected = x.clone()
    for k in range(3):
        expected[:72] += expected[80:152]
        expected[:150:30] = expected[:150:30].cumsum(0)
        expected[120:] += k
        expected = expected.flip(0)
    if language == "tilelang":
        tilelang_exchange(x, threads)
    elif language == "cutile":
        ct.launch(None, (1,), cutile_exchange, (x,))
    else:
        triton_exchange[(1,)](x, num_warps=threads // 32)
    assert torch.equal(x, expected)


@pytest.mark.parametrize("threads", [64, 96])
def test_threads_below_40_write_what_all_read(target, threads):
    @tilelang.jit
    def kernel(x: T.Tensor((threads,), T.int32)):
        with T.Kernel(1, threads=threads):
            t, cells = T.get_thread_binding(), T.alloc_shared(40, T.int32)
            mine = T.alloc_var(T.int32, x[t])
            for _ in T.serial(3):
                if t < 40:
                    cells[t] = 0
                T.atomic_add(cells[t * 7 % 40], mine)
                if t < 40:
                    cells[39 - t] += t
                mine = cells[(t + 1) % 40]
            x[t] = mine

    x, t = integers(target, threads), torch.arange(threads)
    expected = x.cpu().long()
    for _ in range(3):
        expected = torch.arange(40).flip(0).index_add(0, t * 7 % 40, expected)[(t + 1) % 40]
    kernel(x)
    assert x.tolist() == expected.tolist()


def compose(a, b, c, d):
    """`x * a + b`, and then `x * c + d`: associative, but not commutative."""
    return a * c, b * c + d


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("width", [1, 3, 24, 80, 200])
def test_cutile_reduces_and_scans_odd_widths(target, exact, width, axis):
    """The other two languages' own tests go through these widths."""

    @ct.kernel
    def kernel(x, out, shape: ct.Constant):
        tile = ct.load(x, (0, 0), shape)
        totals = ct.sum(tile, axis, keepdims=True), ct.max(tile, axis, keepdims=True)
        _, backward = ct.scan((tile | 1, tile), axis, compose, (1, 0), reverse=True)
        for row, result in ct.static_iter(enumerate((*totals, ct.cumsum(tile, axis), backward))):
            ct.store(out, (row, 0, 0), ct.broadcast_to(result, (1, *shape)))

    x = integers(target, width, 5).movedim(0, axis).contiguous()
    out = x.new_zeros(4, *x.shape)
    ct.launch(None, (1,), kernel, (x, out, tuple(x.shape)))
    steps = itertools.accumulate(x.flip(axis).unbind(axis), lambda b, d: b * (d | 1) + d)
    totals = x.sum(axis, keepdim=True), x.amax(axis, keepdim=True)
    expected = *totals, x.cumsum(axis), torch.stack([*steps], axis).flip(axis)
    assert out.tolist() == [each.expand_as(x).tolist() for each in expected]


@tilelang.jit
def tilelang_add(total, x, dtype, order):
    total: T.Tensor((1024,), dtype)
    x: T.Tensor((1024,), dtype)
    with T.Kernel(1, threads=128):
        T.atomic_add(total, x, memory_order=order)


@ct.kernel
def cutile_add(total, x, order: ct.Constant):
    ct.atomic_add(total, ct.arange(1024, dtype=ct.int32), ct.load(x, 0, 1024), memory_order=order)


@triton.jit
def triton_add(total, x, ORDER: tl.constexpr):
    at = tl.arange(0, 1024)
    tl.atomic_add(total + at, tl.load(x + at), sem=ORDER)


@pytest.mark.parametrize("order", ["release", "acq_rel"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_neighbouring_atomics_keep_their_memory_order(language, dtype, order):
    """They are the ones that a compiler would join into a vector."""
    arrays = torch.zeros(2, 1024, dtype=dtype).unbind()
    kernel, *constants = {
        "tilelang": (tilelang_add, dtype, order),
        "cutile": (cutile_add, ct.MemoryOrder[order.upper()]),
        "triton": (triton_add, order),
    }[language]
    ptx = kernel.ptx(*arrays, *constants, arch="sm_90a")
    instructions = re.findall(r"\b(?:atom|red)\.\S+", ptx)
    assert instructions and all(f".{order}.gpu" in each for each in instructions)
