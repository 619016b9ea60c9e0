"""Products that share operands, accumulators and storage, on data that makes them exact."""

import itertools

import pytest
import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

HALF, SINGLE = T.float16, T.float32


def check(target, kernel, shapes, reference):
    """`kernel(*inputs, out)` takes float16 and gives float32."""
    inputs = [torch.randint(-2, 3, shape, device=target.device).half() for shape in shapes]
    expected = reference(*(x.double() for x in inputs)).float()
    out = torch.full(expected.shape, 77.0, device=target.device)
    kernel(*inputs, out)
    assert torch.equal(out, expected)


def in_cutile(kernel, *constants):
    return lambda *arrays: ct.launch(None, (1,), kernel, (*arrays, *constants))


def in_triton(kernel, *constants, **options):
    return lambda *arrays: kernel[(1,)](*arrays, *constants, **options)


@triton.jit
def whole(x, ROWS: tl.constexpr, COLUMNS: tl.constexpr, index=0):
    return x + (index * ROWS + tl.arange(0, ROWS)[:, None]) * COLUMNS + tl.arange(0, COLUMNS)


@tilelang.jit
def tilelang_parts(x, out, turn_a, turn_b, policy, threads):
    x: T.Tensor((128, 128), HALF)
    out: T.Tensor((128, 64), SINGLE)
    with T.Kernel(1, threads=threads):
        tile, total = T.alloc_shared((128, 128), HALF), T.alloc_fragment((128, 64), SINGLE)
        T.copy(x, tile)
        T.clear(total)
        a = tile[32:64, :] if turn_a else tile[:, 32:64]
        b = tile[64:128, 96:128] if turn_b else tile[96:128, 64:128]
        T.gemm(a, b, total, turn_a, turn_b, policy)
        T.gemm(tile[:, 112:128], tile[16:32, 0:64], total, policy=policy)
        T.copy(total, out)


@ct.kernel
def cutile_parts(x, out, turn_a: ct.Constant[bool], turn_b: ct.Constant[bool]):
    tile = ct.load(x, (0, 0), (128, 128))
    a = tile.extract((1, 0), (32, 128)).transpose() if turn_a else tile.extract((0, 1), (128, 32))
    b = tile.extract((1, 3), (64, 32)).transpose() if turn_b else tile.extract((3, 1), (32, 64))
    total = ct.mma(a, b, ct.zeros((128, 64), ct.float32))
    total = ct.mma(tile.extract((0, 7), (128, 16)), tile.extract((1, 0), (16, 64)), total)
    ct.store(out, (0, 0), total)


@triton.jit
def triton_parts(x, out, TURN_A: tl.constexpr, TURN_B: tl.constexpr):
    tile = tl.load(whole(x, 128, 128))
    a = tile[32:64, :].T if TURN_A else tile[:, 32:64]
    b = tile[64:, 96:].T if TURN_B else tile[96:, 64:]
    tl.store(whole(out, 128, 64), tl.dot(tile[:, 112:], tile[16:32, :64], tl.dot(a, b)))


@pytest.mark.parametrize(
    ("turn_a", "turn_b", "policy", "warps"),
    [
        (False, False, "FullCol", 8),
        (False, True, "Square", 16),
        (True, False, "FullRow", 8),
        (True, True, "FullCol", 4),
    ],
)
def test_parts_of_one_tile_add_to_one_accumulator(
    from_sm_80, exact, language, turn_a, turn_b, policy, warps
):
    def reference(x):
        a, b = x[32:64].T if turn_a else x[:, 32:64], x[64:, 96:].T if turn_b else x[96:, 64:]
        return a @ b + x[:, 112:] @ x[16:32, :64]

    kernels = {
        "tilelang": lambda x, out: tilelang_parts(
            x, out, turn_a, turn_b, T.GemmWarpPolicy[policy], 32 * warps
        ),
        "cutile": in_cutile(cutile_parts, turn_a, turn_b),
        "triton": in_triton(triton_parts, turn_a, turn_b, num_warps=warps),
    }
    check(from_sm_80, kernels[language], [(128, 128)], reference)


@tilelang.jit
def tilelang_chain(a, b, out, n):
    a: T.Tensor((64, 32), HALF)
    b: T.Tensor((32, n), HALF)
    out: T.Tensor((64, 32), SINGLE)
    with T.Kernel(1, threads=128):
        left, right = T.alloc_fragment((64, 32), HALF), T.alloc_shared((32, n), HALF)
        first, halves = T.alloc_fragment((64, n), SINGLE), T.alloc_fragment((64, n), HALF)
        top, second = T.alloc_fragment((64, 1), SINGLE), T.alloc_fragment((64, 32), SINGLE)
        old_left, old_halves = T.alloc_shared((64, 32), HALF), T.alloc_shared((64, n), HALF)
        T.copy(a, left)
        T.copy(b, right)
        T.gemm(left, right, first, clear_accum=True)
        T.reduce_max(first, top, dim=1)
        T.copy(first, halves)
        T.gemm(halves, right, second, transpose_B=True, clear_accum=True)
        T.copy(left, old_left)
        T.copy(halves, old_halves)
        for i, j in T.Parallel(64, 32):
            out[i, j] = second[i, j] - top[i, 0] + old_left[63 - i, j] + old_halves[63 - i, j]


@ct.kernel
def cutile_chain(a, b, out, n: ct.Constant[int]):
    left, right = ct.load(a, (0, 0), (64, 32)), ct.load(b, (0, 0), (32, n))
    first = ct.mma(left, right, ct.zeros((64, n), ct.float32))
    halves = first.astype(ct.float16)
    second = ct.mma(halves, right.transpose(), ct.zeros((64, 32), ct.float32))
    ct.store(out, (0, 0), second - ct.max(first, 1, keepdims=True) + left[::-1] + halves[::-1, :32])


@triton.jit
def triton_chain(a, b, out, N: tl.constexpr):
    left, right = tl.load(whole(a, 64, 32)), tl.load(whole(b, 32, N))
    first = tl.dot(left, right)
    halves = first.to(tl.float16)
    second = tl.dot(halves, right.T) - tl.max(first, 1, keep_dims=True)
    tl.store(whole(out, 64, 32), second + left[::-1] + halves[::-1, :32])


@pytest.mark.parametrize("n", [64, 72, 300])
def test_a_cast_between_two_products_whose_operands_are_read_again(from_sm_80, exact, language, n):
    def reference(a, b):
        first = a @ b
        return first @ b.T - first.amax(1, keepdim=True) + (a + first[:, :32]).flip(0)

    kernels = {
        "tilelang": lambda *arrays: tilelang_chain(*arrays, n),
        "cutile": in_cutile(cutile_chain, n),
        "triton": in_triton(triton_chain, n),
    }
    check(from_sm_80, kernels[language], [(64, 32), (32, n)], reference)


@tilelang.jit
def tilelang_two_loops(a, b, out, stages):
    a: T.Tensor((5, 64, 32), HALF)
    b: T.Tensor((5, 32, 64), HALF)
    out: T.Tensor((64, 64), SINGLE)
    with T.Kernel(1):
        left, right = T.alloc_shared((64, 32), HALF), T.alloc_shared((32, 64), HALF)
        total = T.alloc_fragment((64, 64), SINGLE)
        T.clear(total)
        for k in T.Pipelined(5, num_stages=stages[0]):
            T.copy(a[k, :, :], left)
            T.copy(b[k, :, :], right)
            T.gemm(left, right, total)
        for k in T.Pipelined(3, num_stages=stages[1]):
            T.copy(b[k, :, :], right)
            T.gemm(left, right, total)
        T.copy(total, out)


@ct.kernel
def cutile_two_loops(a, b, out):
    total, left = ct.zeros((64, 64), ct.float32), ct.zeros((64, 32), ct.float16)
    for k in range(5):
        left = ct.load(a, (k, 0, 0), (1, 64, 32)).reshape((64, 32))
        total = ct.mma(left, ct.load(b, (k, 0, 0), (1, 32, 64)).reshape((32, 64)), total)
    for k in range(3):
        total = ct.mma(left, ct.load(b, (k, 0, 0), (1, 32, 64)).reshape((32, 64)), total)
    ct.store(out, (0, 0), total)


@triton.jit
def triton_two_loops(a, b, out, STAGES: tl.constexpr):
    total, left = tl.zeros((64, 64), tl.float32), tl.zeros((64, 32), tl.float16)
    for k in tl.range(5, num_stages=STAGES[0], warp_specialize=True):
        left = tl.load(whole(a, 64, 32, k))
        total = tl.dot(left, tl.load(whole(b, 32, 64, k)), total)
    for k in tl.range(3, num_stages=STAGES[1]):
        total = tl.dot(left, tl.load(whole(b, 32, 64, k)), total)
    tl.store(whole(out, 64, 64), total)


@pytest.mark.parametrize(
    ("language", "stages"),
    [*itertools.product(["tilelang", "triton"], [(2, 4), (5, 1)]), ("cutile", None)],
    ids=str,
)
def test_a_second_loop_keeps_the_last_tile_of_the_first(each_generation, exact, language, stages):
    kernels = {
        "tilelang": lambda *arrays: tilelang_two_loops(*arrays, stages),
        "cutile": in_cutile(cutile_two_loops),
        "triton": in_triton(triton_two_loops, stages),
    }
    shapes = [(5, 64, 32), (5, 32, 64)]
    check(
        each_generation,
        kernels[language],
        shapes,
        lambda a, b: (a @ b).sum(0) + (a[4] @ b[:3]).sum(0),
    )


@tilelang.jit
def tilelang_read_back(a, b, scratch, out):
    a: T.Tensor((128, 64), HALF)
    b: T.Tensor((128, 64), HALF)
    scratch: T.Tensor((64, 64), HALF)
    out: T.Tensor((64, 64), SINGLE)
    with T.Kernel(1):
        left, right = T.alloc_shared((32, 64), HALF), T.alloc_shared((32, 64), HALF)
        total = T.alloc_fragment((64, 64), SINGLE)
        T.clear(total)
        for k in T.Pipelined(4, num_stages=3):
            T.copy(a[k * 32, 0], left)
            T.copy(b[k * 32, 0], right)
            T.gemm(left, right, total, transpose_A=True)
        T.copy(total, scratch)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(scratch[k * 32, 0], left)
            T.copy(b[k * 32, 0], right)
            T.gemm(left, right, total, transpose_A=True)
        for i, j in T.Parallel(64, 64):
            out[i, j] = total[i, j] + scratch[63 - i, 63 - j]


@ct.kernel
def cutile_read_back(a, b, scratch, out):
    def add_products(total, x, trips):
        for k in range(trips):
            left, right = ct.load(x, (k, 0), (32, 64)), ct.load(b, (k, 0), (32, 64))
            total = ct.mma(left.transpose(), right, total)
        return total

    total = add_products(ct.zeros((64, 64), ct.float32), a, 4)
    ct.store(scratch, (0, 0), total.astype(ct.float16))
    total, back = add_products(total, scratch, 2), 63 - ct.arange(64, dtype=ct.int32)
    ct.store(out, (0, 0), total + ct.gather(scratch, (back[:, None], back)))


@triton.jit
def triton_read_back(a, b, scratch, out):
    total = tl.zeros((64, 64), tl.float32)
    for k in range(4):
        total = tl.dot(tl.load(whole(a, 32, 64, k)).T, tl.load(whole(b, 32, 64, k)), total)
    tl.store(whole(scratch, 64, 64), total)
    for k in range(2):
        total = tl.dot(tl.load(whole(scratch, 32, 64, k)).T, tl.load(whole(b, 32, 64, k)), total)
    tl.store(whole(out, 64, 64), total + tl.load(scratch + 4095 - whole(0, 64, 64)))


def test_a_stored_product_is_read_back_reversed_and_as_an_operand(from_sm_80, language):
    """The store and the loads may each be asynchronous."""

    def reference(a, b, scratch):
        first = a.T @ b
        return first + first.T @ b[:64] + first.flip(0, 1)

    kernels = {
        "tilelang": tilelang_read_back,
        "cutile": in_cutile(cutile_read_back),
        "triton": in_triton(triton_read_back),
    }
    check(from_sm_80, kernels[language], [(128, 64), (128, 64), (64, 64)], reference)
