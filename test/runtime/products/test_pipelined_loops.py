"""A loop around a product gives the same result however it is pipelined, in Triton and cuTile.

test_tilelang_gemm.py has the loops that only explicit buffers can express.
"""

import pytest
import torch
from product_checks import assert_exact, integers, poisoned, product

import tilec.cutile as ct
import tilec.triton as triton
import tilec.triton.language as tl

PLAIN, CARRIED, CONDITIONAL, FORWARDED = map(tl.constexpr, range(4))


@triton.jit
def tile_at(x, index, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return x + (index * ROWS + tl.arange(0, ROWS)[:, None]) * COLUMNS + tl.arange(0, COLUMNS)


@triton.jit(do_not_specialize=["trips"])
def triton_loop(a, b, c, trips, FIXED: tl.constexpr, FORM: tl.constexpr):
    """It has no masks, so the simulator reports a load for a trip that does not run."""
    bias = tl.load(c + tl.arange(0, 64))
    total, kept = tl.zeros((64, 64), tl.float32), tl.full((64, 32), 1, tl.float16)
    for k in range(trips if FIXED is None else FIXED):
        right = tl.load(tile_at(b, k, 32, 64))
        if FORM == CARRIED:
            total = tl.dot(kept, right, total)
            kept = tl.load(tile_at(a, k, 64, 32))
        elif FORM == CONDITIONAL:
            if tl.load(a + k * 64 * 32) > 0:
                kept = tl.load(tile_at(a, k, 64, 32))
            total = tl.dot(kept, right, total)
        else:
            left = tl.load(tile_at(a, k, 64, 32))
            total = tl.dot(left, right, total)
            if FORM == FORWARDED:
                tl.store(tile_at(a, (k + 1) % trips, 64, 32), left)
    tl.store(tile_at(c, 0, 64, 64), total + bias[:, None])


@ct.kernel
def cutile_loop(a, b, c, trips, fixed: ct.Constant, form: ct.Constant[int]):
    bias = ct.load(c, (0, 0), (1, 64))
    total, kept = ct.zeros((64, 64), ct.float32), ct.ones((64, 32), ct.float16)
    for k in range(trips if fixed is None else fixed):
        right = ct.load(b, (k, 0), (32, 64))
        if form == CARRIED.value:
            total = ct.mma(kept, right, total)
            kept = ct.load(a, (k, 0), (64, 32))
        elif form == CONDITIONAL.value:
            if ct.load(a, (k * 64, 0), ()) > 0:
                kept = ct.load(a, (k, 0), (64, 32))
            total = ct.mma(kept, right, total)
        else:
            left = ct.load(a, (k, 0), (64, 32))
            total = ct.mma(left, right, total)
            if form == FORWARDED.value:
                ct.store(a, ((k + 1) % trips, 0), left)
    ct.store(c, (0, 0), total + bias.transpose())


def check(target, language, form, trips, stages=3, is_fixed=False):
    a, b = integers(target, trips, 64, 32), integers(target, trips, 32, 64)
    a[0::2, 0, 0], a[1::2, 0, 0] = -1, 1
    c = poisoned(target, 64, 64)
    c[0] = torch.arange(64)

    expected, kept = c[0, :, None].double().expand(64, 64), a.new_ones(64, 32)
    for k in range(trips):
        if form is PLAIN or (form is CONDITIONAL and k % 2) or (form is FORWARDED and not k):
            kept = a[k]
        expected = expected + product(kept, b[k])
        kept = a[k] if form is CARRIED else kept

    arguments = (
        a.flatten(0, 1),
        b.flatten(0, 1),
        c,
        trips,
        trips if is_fixed else None,
        form.value,
    )
    if language == "triton":
        triton_loop[(1,)](*arguments, num_stages=stages)
    else:
        ct.launch(None, (1,), cutile_loop, arguments)
    assert_exact(c, expected)


@pytest.mark.parametrize(
    ("language", "schedule", "stages"),
    [("cutile", "auto", None), ("cutile", "exact", None), ("triton", "auto", 3)]
    + [("triton", "exact", stages) for stages in range(1, 6)],
)
def test_short_loops_with_run_time_counts(each_generation, monkeypatch, language, schedule, stages):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    for trips in range(7):
        check(each_generation, language, PLAIN, trips, stages)


@pytest.mark.parametrize(("trips", "stages"), [(0, 3), (1, 2), (2, 5), (3, 4), (5, 1), (6, 3)])
@pytest.mark.parametrize("language", ["triton", "cutile"])
def test_short_loops_with_constant_counts(target, language, trips, stages):
    check(target, language, PLAIN, trips, stages, is_fixed=True)


@pytest.mark.parametrize("form", [CARRIED, CONDITIONAL, FORWARDED], ids=lambda form: form.value)
@pytest.mark.parametrize(
    ("language", "schedule", "stages"),
    [("cutile", "auto", None), ("triton", "auto", 2), ("triton", "exact", 4)],
)
def test_pipelining_keeps_the_order(each_generation, monkeypatch, language, schedule, stages, form):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    for trips in (1, 5):
        check(each_generation, language, form, trips, stages)


def test_no_load_passes_a_spin_on_a_volatile_flag():
    @triton.jit
    def waiting(a, b, c, flag, trips):
        while tl.load(flag, volatile=True) == 0:
            pass
        total = tl.zeros((64, 64), tl.float32)
        for k in range(trips):
            total = tl.dot(tl.load(tile_at(a, k, 64, 32)), tl.load(tile_at(b, k, 32, 64)), total)
        tl.store(tile_at(c, 0, 64, 64), total)

    x, flag = torch.ones(256, 64).half(), torch.ones(1, dtype=torch.int32)
    explanation = waiting.explain(x, x, torch.empty(64, 64), flag, 4, grid=(1,), arch="sm_90a")
    assert "which its threads fill" in explanation
