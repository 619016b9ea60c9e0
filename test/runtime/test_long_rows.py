"""Rows too long for a few registers: updated in place, reduced in chunks, and prefetched."""

import pytest
import torch

import tilec.cutile as ct
import tilec.triton as triton
import tilec.triton.language as tl

WAITS = "waits for earlier accesses"


@triton.jit
def swap_and_add(a, b, n, SHIFT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    x, y = tl.load(a + at, at < n), tl.load(b + at, at < n)
    tl.store(a + at + SHIFT, y, at < n)
    tl.store(b + at, x + y, at < n)


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("n", [14336, 9001])
def test_an_update_in_place(target, n, shift):
    x, y = torch.randint(-99, 99, (2, n + 1), device=target.device).float()
    a, b = x.clone(), y.clone()
    swap_and_add[(1,)](a, b, n, shift, 16384)
    assert torch.equal(a[shift : n + shift], y[:n])
    assert torch.equal(b, torch.cat([(x + y)[:n], y[n:]]))
    assert (WAITS in swap_and_add.explain(a, b, n, shift, 16384, arch="sm_90a")) == bool(shift)


@triton.jit
def doubled(x, y, BLOCK: tl.constexpr):
    tl.store(y + tl.arange(0, BLOCK), 2 * tl.load(x + tl.arange(0, BLOCK)))


@pytest.mark.parametrize("start", [1, 4096])
def test_the_cpu_holds_a_tile_only_if_its_arrays_overlap(start):
    row = torch.arange(8192.0)
    x, y = row[:4096], row[start : start + 4096]
    doubled[(1,)](x, y, 4096)
    assert torch.equal(y, 2 * torch.arange(4096.0))
    assert ("alloca" in doubled.llvm_ir(x, y, 4096)) == (start == 1)


@ct.kernel
def increment(a):
    ct.store(a, (0,), ct.load(a, (0,), (4096,)) + 1)


def test_an_array_that_repeats_an_element_gets_one_update(target):
    one = torch.tensor([5], device=target.device)
    if target.is_simulator:  # It reports the stores as a race, though they agree.
        assert WAITS in increment.explain(one.expand(4096), arch="sm_90a")
    else:
        ct.launch(None, (1,), increment, (one.expand(4096),))
        assert one.item() == 6


@triton.jit
def summarize(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + at, at < n, other=-7)
    out += 3 * tl.program_id(0)
    tl.store(out, tl.sum(row * 2))
    tl.store(out + 1, tl.max(row - 500))
    tl.store(out + 2, tl.min(row + 500))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
@pytest.mark.parametrize("n", [16384, 16381, 9216])
def test_a_tile_that_is_only_reduced(target, n, dtype):
    x = torch.randint(-99, 99, (2, n), device=target.device).to(dtype)
    out = x.new_zeros(2, 3)
    summarize[(2,)](x, out, n, 16384)
    padded = torch.nn.functional.pad(x, (0, 16384 - n), value=-7)
    expected = [2 * padded.sum(1), padded.amax(1) - 500, padded.amin(1) + 500]
    assert torch.equal(out, torch.stack(expected, 1).to(dtype))


@triton.jit
def total(x, out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + at, at < n, other=-0.0)))


@pytest.mark.parametrize("n", [32768, 32765])
def test_chunks_start_from_a_true_identity(target, n):
    x, out = torch.full((n,), -0.0, device=target.device), torch.ones(1, device=target.device)
    total[(1,)](x, out, n, 32768)
    assert out.item() == 0
    assert out.signbit()
    assert "computed in 4 chunks" in total.explain(x, out, n, 32768, arch="sm_90a")


@triton.jit
def center_rows(x, rows, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    for row in range(rows):
        values = tl.load(x + row * n + at, at < n)
        tl.store(x + row * n + at, values - tl.sum(values), at < n)


@pytest.mark.parametrize(("rows", "n"), [(0, 4096), (1, 4096), (5, 4096), (4, 4000)])
def test_a_loop_that_prefetches_later_rows(target, rows, n):
    x = torch.randint(-9, 9, (rows, n), device=target.device).float()
    expected = x - x.sum(1, keepdim=True)
    center_rows[(1,)](x, rows, n, 4096)
    assert torch.equal(x, expected)
    if rows > 1:
        assert center_rows.ptx(x, rows, n, 4096, arch="sm_90a").count("prefetch.global.L2") >= 8


@triton.jit
def spread_of_rows(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * n + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < n
    row = tl.load(x + at, inside, other=1).to(tl.float32)
    tl.store(y + at, row + (tl.max(row) - tl.min(row)), inside)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("n", [4096, 2051])
def test_extrema_of_a_widened_tile(each_generation, n, dtype):
    limits = torch.finfo(dtype)
    x = torch.randn(4, n, device=each_generation.device).to(dtype)
    x[0, 5], x[1, n - 1], x[2, 0] = limits.max / 4, torch.nan, -torch.inf
    x[3] = x[3].abs() + limits.smallest_normal / 4
    y = torch.empty_like(x, dtype=torch.float32)
    spread_of_rows[(4,)](x, y, n, 4096)
    known = torch.nn.functional.pad(x, (0, 4096 - n), value=1).float()
    known[1, n - 1] = known[1, 0]  # Triton's extrema pass over a NaN.
    expected = x + (known.amax(1, keepdim=True) - known.amin(1, keepdim=True))
    torch.testing.assert_close(y, expected, rtol=0, atol=0, equal_nan=True)
    for arch, narrows in [("sm_75", False), ("sm_80", True)]:
        assert ("stays in 16 bits" in spread_of_rows.explain(x, y, n, 4096, arch=arch)) == narrows


@triton.jit
def normalize_in_two_passes(x, n, BLOCK: tl.constexpr):
    x += tl.program_id(0) * n
    top, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        row = tl.load(x + at, at < n, other=-float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(row))
        top, total = higher, total * tl.exp2(top - higher) + tl.sum(tl.exp2(row - higher))
    for start in range(0, n, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(x + at, tl.exp2(tl.load(x + at, at < n).to(tl.float32) - top) / total, at < n)


@pytest.mark.parametrize(("dtype", "blocks"), [(torch.bfloat16, 2), (torch.float32, 1)])
def test_a_second_large_block_gets_room_if_half_the_registers_do(target, dtype, blocks):
    n = 40003
    x = torch.randint(-9, 9, (3, n), device=target.device).to(dtype)
    expected = x.double().exp2() / x.double().exp2().sum(1, keepdim=True)
    normalize_in_two_passes[(3,)](x, n, 32768)
    torch.testing.assert_close(x, expected.to(dtype), atol=0, rtol=8 * torch.finfo(dtype).eps)
    ptx = normalize_in_two_passes.ptx(x, n, 32768, arch="sm_90a")
    assert (".minnctapersm 2" in ptx) == (blocks == 2)
    assert "st.global.L1::no_allocate" in ptx
    assert "no_allocate" not in spread_of_rows.ptx(x, x, 4096, 4096, arch="sm_90a")


@triton.jit
def softmax_in_trips(x, y, n, trips, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)[None, :]
    for trip in range(trips):
        rows = (tl.program_id(0) * trips + trip) * ROWS + tl.arange(0, ROWS)[:, None]
        row = tl.load(x + rows * n + columns, columns < n, other=-float("inf"))
        powers = tl.exp(row - tl.max(row, 1, keep_dims=True))
        tl.store(y + rows * n + columns, powers / tl.sum(powers, 1, keep_dims=True), columns < n)


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize(("n", "block"), [(1024, 1024), (700, 1024), (200, 256)])
def test_the_cpu_fetches_long_rows_while_it_computes(rows, n, block):
    x = torch.randn(2 * 3 * rows, n)
    y = torch.empty_like(x)
    softmax_in_trips[(2,)](x, y, n, 3, rows, block)
    torch.testing.assert_close(y, x.softmax(1))
    assert ("llvm.prefetch" in softmax_in_trips.llvm_ir(x, y, n, 3, rows, block)) == (block > 256)


@pytest.mark.parametrize("start", [0, 3])
def test_a_row_may_end_anywhere_in_a_threads_vectors(target, start):
    for n in [*range(3064, 3090), *range(4080, 4097)]:
        x = torch.arange(start + 2 * n, device=target.device)[start:].remainder(999)
        x = x.new_zeros(start + 2 * n, dtype=torch.float16)[start:].copy_(x).view(2, n)
        y = torch.zeros(start + 2 * n + 8, device=target.device)
        spread_of_rows[(2,)](x, y[start:], n, 4096)
        assert torch.equal(y[start:-8], x.flatten().float() + 998)
        assert not y[:start].any() and not y[-8:].any()
