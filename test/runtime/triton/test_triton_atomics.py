"""Atomics, locks, and the order of one block's accesses."""

import re

import numpy as np
import pytest
import torch
from triton_helpers import assert_same, from_text, on

import tilec.triton as triton
import tilec.triton.language as tl

UPDATES = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "xchg": lambda old, new: new,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@pytest.mark.parametrize(
    "dtype", [np.int8, np.uint16, np.int32, np.uint32, np.int64, np.float16, np.float32, np.float64]
)
def test_each_update_gives_the_old_value(target, dtype):
    names = list(UPDATES)[: 4 if np.dtype(dtype).kind == "f" else 7]
    body = "at = tl.arange(0, 37)\nx = tl.load(values + at)\n"
    for row, name in enumerate(names):
        place = f"{row * 37} + at"
        body += f"tl.store(old + {place}, tl.atomic_{name}(p + {place}, x, at % 5 != 0))\n"
    start, values = np.random.default_rng(0).integers(-99, 99, (2, 37)).astype(dtype)
    memory, old = (on(target, np.tile(start, (len(names), 1))) for _ in range(2))
    from_text("p, old, values", body)[(1,)](memory, old, on(target, values))
    live = np.arange(37) % 5 != 0
    for row, name in enumerate(names):
        expected = np.where(live, UPDATES[name](start, values), start)
        np.testing.assert_array_equal(memory.cpu().numpy()[row], expected, name)
        np.testing.assert_array_equal(old.cpu().numpy()[row], np.where(live, start, 0), name)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32, np.int64])
def test_compare_and_swap(target, dtype):
    @triton.jit
    def kernel(p, old):
        at = tl.arange(0, 5)
        tl.store(old + at, (p + at).atomic_cas(2, -at))

    start = np.array([1, 2, 3, 2, 0], dtype)
    memory, old = on(target, start), on(target, start * 0)
    kernel[(1,)](memory, old)
    assert (memory.tolist(), old.tolist()) == ([1, -1, 3, -3, 0], start.tolist())


@pytest.mark.parametrize("schedule", ["auto", "exact"])
def test_an_element_is_updated_once_however_many_threads_hold_it(target, monkeypatch, schedule):
    @triton.jit
    def kernel(totals, counter, out):
        five = tl.arange(0, 5)
        tl.atomic_add(totals + five, five + 1, sem="relaxed")
        ticket = tl.atomic_add(counter, 1)
        at = tl.arange(0, 300)
        tl.store(out + ticket * 300 + at, ticket * ticket + at)
        tl.atomic_add(totals + 5 + at % 2, 1, scope="sys")

    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    totals, counter, out = (on(target, np.zeros(n, np.int32)) for n in (7, 1, (6, 300)))
    kernel[(6,)](totals, counter, out, num_warps=8)
    assert (totals.tolist(), counter.item()) == ([6, 12, 18, 24, 30, 900, 900], 6)
    np.testing.assert_array_equal(out.cpu(), np.arange(6)[:, None] ** 2 + np.arange(300))


def test_old_values_are_broadcast_and_not_fetched_again(target):
    @triton.jit
    def kernel(p, out):
        five, columns = tl.arange(0, 5), tl.arange(0, 64)
        old = tl.atomic_add(p + five, 10)
        tl.store(out + five[:, None] * 64 + columns, old[:, None] + old.sum() + old[::-1, None])

    memory, out = on(target, np.arange(5)), on(target, np.zeros((5, 64), np.int64))
    kernel[(1,)](memory, out)
    assert (memory.tolist(), out.unique().tolist()) == ([10, 11, 12, 13, 14], [14])


def test_float_extremes(target):
    @triton.jit
    def kernel(p, values):
        at = tl.arange(0, 8)
        tl.atomic_max(p + at, tl.load(values + at))
        tl.atomic_min(p + 8 + at, tl.load(values + at))

    a, b = np.array([[-0.0, np.nan, -np.inf, np.inf], [-1, -2, -3, np.nan]], np.float32)
    start, values = np.r_[a, b], np.r_[b, a]
    memory = on(target, [start, start])
    kernel[(1,)](memory, on(target, values))
    assert_same(
        memory, torch.from_numpy(np.array([np.fmax(start, values), np.fmin(start, values)]))
    )


@pytest.mark.parametrize("schedule", ["auto", "exact"])
@pytest.mark.parametrize("width", [3, 200])
def test_a_lock_guards_plain_accesses(target, monkeypatch, schedule, width):
    @triton.jit
    def kernel(x, total, lock, N: tl.constexpr):
        at = tl.arange(0, N)
        mine = tl.load(x + tl.program_id(0) * N + at)
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        if tl.load(lock + 1) == 0:
            tl.atomic_xchg(lock + 1, 1)
        else:
            mine += tl.load(total + at)
        tl.store(total + at, mine)
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)

    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    x = np.arange(20 * width, dtype=np.float32).reshape(20, width)
    total, lock = on(target, x[0] - 7), on(target, np.zeros(2, np.int32))
    kernel[(20,)](on(target, x), total, lock, width)
    assert (total.tolist(), lock.tolist()) == (x.sum(0).tolist(), [0, 1])


def test_a_block_waits_for_the_one_before_it(target):
    @triton.jit
    def kernel(state, sums):
        turn = tl.atomic_add(state, 1)
        while tl.load(state + 1, volatile=True) != turn:
            pass
        tl.atomic_add(state + 1, 0, sem="acquire")
        at = turn * 40 + tl.arange(0, 40)
        tl.store(sums + 40 + at, tl.load(sums + at)[::-1] + 1)
        tl.atomic_add(state + 1, 1, sem="release")

    state, sums = on(target, np.zeros(2, np.int32)), on(target, np.tile(np.arange(40), (13, 1)))
    kernel[(12,)](state, sums)
    assert sums[-1].tolist() == list(range(12, 52))


def test_a_signal_is_sent_before_a_later_wait(monkeypatch):
    """The signal's loop could be fused with the store's, were it not for the wait between them."""
    monkeypatch.setenv("TILEC_TARGET", "sim:sm_90a")

    @triton.jit
    def handshake(ready, answer, out):
        at = tl.arange(0, 4)
        if tl.program_id(0) == 0:
            tl.atomic_add(ready + at, 1, sem="relaxed")
            while tl.load(answer, volatile=True) == 0:
                pass
            tl.store(out + at, at)
        else:
            while tl.load(ready, volatile=True) == 0:
                pass
            tl.atomic_xchg(answer, 1, sem="relaxed")

    ready, answer, out = (np.zeros(4, np.int32) for _ in range(3))
    handshake[(2,)](ready, answer, out)
    assert out.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("dtype", [np.bool_, np.float16, np.int64])
def test_a_volatile_load_takes_a_mask(target, dtype):
    @triton.jit
    def kernel(p, out):
        at = tl.arange(0, 5)
        tl.store(out + at, tl.load(p + at, at < 3, 1, volatile=True))

    out = on(target, np.zeros(5, dtype))
    kernel[(1,)](on(target, np.array([0, 1, 0], dtype)), out)
    assert out.tolist() == [0, 1, 0, 1, 1]


@pytest.mark.parametrize(
    ("options", "instruction"),
    [
        ("", r"atom\.acq_rel\.gpu"),
        ("sem='relaxed', scope='cta'", r"atom\.relaxed\.cta"),
        ("sem='acquire', scope='sys'", r"atom\.acquire\.sys"),
        ("sem='release'", r"atom\.release\.gpu"),
    ],
)
def test_order_and_scope_reach_the_instruction(options, instruction):
    kernel = from_text("p", f"tl.store(p + 1, tl.atomic_add(p, 1, {options}))")
    assert re.search(
        instruction, kernel.warmup(torch.zeros(2, dtype=torch.int32), grid=(1,)).asm["ptx"]
    )


@pytest.mark.parametrize("schedule", ["auto", "exact"])
def test_a_block_sees_its_own_writes(target, monkeypatch, schedule):
    @triton.jit
    def kernel(p, rounds):
        at = tl.arange(0, 200)
        for _ in range(rounds):
            tl.store(p + at, tl.load(p + 199 - at) + at)
            if tl.load(p + 3) % 2 == 0:
                tl.atomic_add(p + 199 - at, 1, at < 40, sem="relaxed")
            square = tl.load(p + tl.arange(0, 10)[:, None] + tl.arange(0, 20) * 10)
            tl.store(p + at, square.ravel() - square.T[3].sum())

    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    x = np.arange(200) ** 2 % 17
    memory = on(target, x)
    kernel[(1,)](memory, 5)
    for _ in range(5):
        x = x[::-1] + np.arange(200)
        x[160:] += x[3] % 2 == 0
        x = x.reshape(20, 10).T.ravel() - x[30:40].sum()
    assert memory.tolist() == x.tolist()
