"""Results of products that the copy engine adds to an array, in place of atomics."""

import pytest
import torch
from product_checks import assert_exact, integers, poisoned, product

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

ADDED = "the copy engine adds this result"
BLOCKS, TRIPS = 3, 2


@triton.jit
def by_pointers(a, b, c, m, n, pitch, trips):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    for trip in range(trips):
        tile = ((tl.program_id(0) * trips + trip) * 64 + rows) * 64 + columns
        share = tl.dot(tl.load(a + tile), tl.load(b + tile))
        tl.atomic_add(c + rows * pitch + columns, share, (rows < m) & (columns < n), sem="relaxed")


def in_triton(a, b, c):
    """Each of these launches its kernel, and gives the explanation."""
    arguments = (a, b, c, *c.shape, c.stride(0), TRIPS)
    by_pointers[(BLOCKS,)](*arguments)
    return by_pointers.explain(*arguments, grid=(BLOCKS,), arch="sm_90a")


def in_tilelang(a, b, c):
    A, C = T.Tensor(a.shape, a.dtype), T.StridedTensor(c.shape, c.stride(), c.dtype)

    @T.prim_func
    def add_products(a: A, b: A, c: C):
        with T.Kernel(BLOCKS) as block:
            left, right = (T.alloc_shared((64, 64), a.dtype) for _ in range(2))
            share = T.alloc_fragment((64, 64), c.dtype)
            for trip in T.Pipelined(TRIPS, num_stages=2):
                T.copy(a[block * TRIPS + trip, 0, 0], left)
                T.copy(b[block * TRIPS + trip, 0, 0], right)
                T.gemm(left, right, share, clear_accum=True)
                T.atomic_add(c[0, 0], share)

    kernel = tilelang.compile(add_products)
    kernel(a, b, c)
    return kernel.explain(a, b, c, arch="sm_90a")


@pytest.mark.parametrize(
    ("operands", "sums"), [(torch.float16, torch.float32), (torch.int8, torch.int32)], ids=str
)
@pytest.mark.parametrize("launch", [in_triton, in_tilelang])
def test_blocks_and_trips_add_to_a_ragged_slice(target, launch, operands, sums):
    a, b = (integers(target, BLOCKS * TRIPS, 64, 64, dtype=operands) for _ in range(2))
    for m, n in ((50, 48), (50, 61)):
        c = poisoned(target, 64, 64, dtype=sums)
        expected = c.double()
        expected[:m, :n] += product(a, b).sum(0)[:m, :n]
        assert (ADDED in launch(a, b, c[:m, :n])) == (n == 48)
        assert_exact(c, expected)


@pytest.mark.parametrize("pitch", [0, 16])
def test_rows_that_overlap(target, pitch):
    a, b = (integers(target, BLOCKS * TRIPS, 64, 64) for _ in range(2))
    c = poisoned(target, 64 * 17)
    expected = c.double()
    for number, row in enumerate(product(a, b).sum(0)):
        expected[number * pitch :][:64] += row
    in_triton(a, b, c.as_strided((64, 64), (pitch, 1)))
    assert_exact(c, expected)
