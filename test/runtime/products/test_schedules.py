"""What only some products reach: stores by the copy engine, and blocks that pair or fuse."""

import pytest
import torch
from product_checks import assert_exact, integers, poisoned, product
from products import Product

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

SENT = "the copy engine stores this result"
PAIRED = "blocks run in pairs"
FUSED = "neighbouring blocks are fused"


@triton.jit
def tile_at(x, pitch):
    return x + tl.arange(0, 64)[:, None] * pitch + tl.arange(0, 64)


@triton.jit
def by_pointers(a, b, c, n, pitch):
    total = tl.dot(tl.load(tile_at(a, 64)), tl.load(tile_at(b, 64)))
    tl.store(tile_at(c, pitch), total, tl.arange(0, 64)[None, :] < n)


@ct.kernel
def by_tiles(a, b, c):
    left, right = ct.load(a, (0, 0), (64, 64)), ct.load(b, (0, 0), (64, 64))
    ct.store(c, (0, 0), ct.mma(left, right, ct.zeros((64, 64), ct.float32)).astype(c.dtype))


def in_triton(a, b, c):
    """Each of these launches its kernel, and gives the explanation."""
    arguments = (a, b, c, c.shape[1], c.stride(0))
    by_pointers[(1,)](*arguments)
    return by_pointers.explain(*arguments, grid=(1,), arch="sm_90a")


def in_cutile(a, b, c):
    ct.launch(None, (1,), by_tiles, (a, b, c))
    return by_tiles.explain(a, b, c, grid=(1,), arch="sm_90a")


def in_tilelang(a, b, c):
    A, C = T.Tensor(a.shape, a.dtype), T.StridedTensor(c.shape, c.stride(), c.dtype)

    @T.prim_func
    def multiply(a: A, b: A, c: C):
        with T.Kernel(1):
            total = T.alloc_fragment((64, 64), T.float32)
            T.gemm(a, b, total, clear_accum=True)
            T.copy(total, c[0, 0])

    kernel = tilelang.compile(multiply)
    kernel(a, b, c)
    return kernel.explain(a, b, c, arch="sm_90a")


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("launch", [in_triton, in_cutile, in_tilelang])
def test_the_columns_beside_a_sliced_result_stay(target, launch, dtype):
    """The copy engine would store all of the 16 bytes that a row ends in."""
    a, b = integers(target, 64, 64), integers(target, 64, 64)
    for n in (48, 61):
        c, expected = poisoned(target, 64, 64, dtype=dtype), product(a, b)
        expected[:, n:] = 77
        assert (SENT in launch(a, b, c[:, :n])) == (n == 48)
        assert_exact(c, expected)


@pytest.mark.parametrize("shift", [0, 16, 64])
def test_a_later_trips_result_replaces_an_earlier_ones(target, shift):
    @triton.jit(do_not_specialize=["shift"])
    def running(a, b, c, trips, shift):
        total = tl.zeros((64, 64), tl.float32)
        for k in range(trips):
            left, right = tl.load(tile_at(a + k * 64, 192)), tl.load(tile_at(b + k * 4096, 64))
            total = tl.dot(left, right, total)
            tl.store(tile_at(c + k * shift * 64, 64), total)

    a, b, c = integers(target, 64, 192), integers(target, 192, 64), poisoned(target, 192, 64)
    expected = c.clone()
    for k in range(3):
        expected[k * shift :][:64] = product(a[:, : 64 * (k + 1)], b[: 64 * (k + 1)])
    running[(1,)](a, b, c, 3, shift)
    assert_exact(c, expected)
    assert SENT in running.explain(a, b, c, 3, shift, grid=(1,), arch="sm_90a")


@pytest.mark.parametrize(
    "size",
    [(100, 256, 128), (256, 256, 320), (128, 700, 200), (384, 512, 128)],
    ids=["alone", "round the ring", "odd", "some share nothing"],
)
def test_blocks_in_pairs(target, size):
    gemm = Product(128, 256, 64, out="f16", size=size)
    arrays, expected = gemm.make_arguments(target.device)
    kernel = gemm.compile()
    kernel(*arrays)
    assert torch.equal(arrays[-1].cpu(), expected)
    assert PAIRED in kernel.explain(*arrays, arch="sm_90a")


def test_a_pair_falls_back_together(target):
    """Only the last block's rows wrap, and the store keeps them, so no box can stand for them."""

    @triton.jit
    def wrapped(a, b, c, m, k):
        rows, columns = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None], tl.arange(0, 256)
        total = tl.zeros((128, 256), tl.float32)
        for start in range(0, k, 64):
            ks = start + tl.arange(0, 64)
            left = tl.load(a + rows % m * k + ks)
            total = tl.dot(left, tl.load(b + ks[:, None] * 256 + columns), total)
        tl.store(c + rows * 256 + columns, total)

    a, b, c = integers(target, 500, 128), integers(target, 128, 256), poisoned(target, 512, 256)
    wrapped[(4,)](a, b, c, 500, 128)
    assert_exact(c, product(torch.cat([a, a[:12]]), b))
    assert PAIRED in wrapped.explain(a, b, c, 500, 128, grid=(4,), arch="sm_90a")


def count_places(target):
    """The multiprocessors of the card, of which the simulator has two."""
    is_real = target.name == "cuda"
    return torch.cuda.get_device_properties(0).multi_processor_count if is_real else 2


@triton.jit
def by_columns(a, b, c, m, n, k, SEES: tl.constexpr):
    rows = tl.program_id(1) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(0) * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 32):
        ks = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + ks, rows < m, 0)
        total = tl.dot(left, tl.load(b + ks[:, None] * n + columns, columns < n, 0), total)
    if SEES == "column":
        total += columns
    elif SEES == "block":
        total += tl.program_id(0)
    elif SEES == "index":
        total += tl.arange(0, 128)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@pytest.mark.parametrize(
    ("sees", "across", "rounds", "is_fused"),
    [
        ("column", 2, 2, True),
        ("column", 4, 4, True),
        ("column", 2, 3, False),
        ("column", 3, 4, False),
        ("block", 2, 2, False),
        ("index", 2, 2, False),
    ],
)
def test_blocks_fuse_if_they_cannot_tell_and_it_pays(target, sees, across, rounds, is_fused):
    places = count_places(target)
    grid = across, (rounds - 1) * places // across + 1
    m, n, k = grid[1] * 128 - 5, across * 128 - 24, 64
    a, b, c = integers(target, m, k), integers(target, k, n), poisoned(target, m, n)
    by_columns[grid](a, b, c, m, n, k, sees)
    columns = torch.arange(n, device=target.device)
    seen = {"column": columns, "block": columns // 128, "index": columns % 128}[sees]
    assert_exact(c, product(a, b) + seen)
    arch = {} if target.name == "cuda" else {"arch": "sm_90a"}
    assert (FUSED in by_columns.explain(a, b, c, m, n, k, sees, grid=grid, **arch)) == is_fused
