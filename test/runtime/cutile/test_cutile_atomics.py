"""Atomics and ordered accesses: once for each element, and never outside the array."""

import numpy as np
import pytest
import torch
from cutile_checks import assert_same, launch, refused

import tilec.cutile as ct

Order, Scope = ct.MemoryOrder, ct.MemoryScope


@ct.kernel
def update(function: ct.Constant, array, indices, values):
    at = (ct.bid(0),)
    function(array, ct.load(indices, at, 100), ct.load(values, at, 100))


@pytest.mark.parametrize(
    "function, reference, dtype",
    [
        (ct.atomic_add, np.add, np.int64),
        (ct.atomic_add, np.add, np.float16),
        (ct.atomic_add, np.add, np.float32),
        (ct.atomic_max, np.maximum, np.int32),
        (ct.atomic_max, np.maximum, np.uint32),
        (ct.atomic_min, np.minimum, np.int64),
        (ct.atomic_min, np.minimum, np.uint64),
        (ct.atomic_and, np.bitwise_and, np.int32),
        (ct.atomic_or, np.bitwise_or, np.int64),
        (ct.atomic_xor, np.bitwise_xor, np.uint32),
    ],
)
def test_colliding_and_stray_indices(target, function, reference, dtype):
    random = np.random.default_rng(0)
    expected, values = (random.integers(-9, 10, size).astype(dtype) for size in (110, 300))
    indices = random.integers(-5, 105, 300)
    padded, *rest = (torch.tensor(a, device=target.device) for a in (expected, indices, values))
    launch(update, function, padded[5:105], *rest, grid=(3,))
    inside = (indices >= 0) & (indices < 100)
    reference.at(expected[5:105], indices[inside], values[inside])
    np.testing.assert_array_equal(padded.cpu().numpy(), expected)


def test_a_result_that_is_broadcast_and_reused_comes_from_one_update(target):
    @ct.kernel
    def draw(counters, out):
        tickets = ct.atomic_add(counters, ct.arange(5, dtype=ct.int32), 1)
        total = ct.atomic_add(counters, 5, 1)
        wide = ct.broadcast_to(tickets[:, None], (5, 256))
        ct.store(out, (ct.bid(0), 0), wide + wide * 10 + tickets[:, None] * 100)
        ct.store(out, (ct.bid(0) + 4, 0), ct.full((5, 256), total * 111, ct.int32))

    counters = torch.zeros(6, dtype=torch.int32, device=target.device)
    out = torch.full((40, 256), -1, dtype=torch.int32, device=target.device)
    launch(draw, counters, out, grid=(4,))
    assert counters.tolist() == [4] * 6
    assert (out == out[:, :1]).all()
    in_order = out[:, 0].reshape(2, 4, 5).sort(1).values.cpu()
    assert (in_order == torch.arange(4)[:, None] * 111).all()


def test_broadcast_indices_each_count(target):
    @ct.kernel
    def count(counts):
        rows, columns = ct.arange(3, dtype=ct.int32), ct.zeros((70, 1), ct.int8) + 1
        ct.atomic_add(counts, (rows, columns), rows + 1, memory_order=Order.RELAXED)

    counts = torch.zeros(2, 3, device=target.device).T
    launch(count, counts, grid=(2,))
    assert counts.tolist() == [[0, 140], [0, 280], [0, 420]]


@pytest.mark.parametrize("dtype", [torch.int32, torch.float64])
def test_exchanges(target, dtype):
    @ct.kernel
    def swap(x, found):
        at = ct.arange(6, dtype=ct.int32) - 1
        ct.store(found, 0, ct.atomic_cas(x, at, at * 2, 50 + at))
        ct.store(found, 6, ct.atomic_xchg(x, 1, -1))

    x, found = (torch.tensor(a, dtype=dtype, device=target.device) for a in ([0, 1, 4, 9], [7] * 7))
    launch(swap, x, found)
    assert x.tolist() == [50, -1, 52, 9]
    assert found.tolist() == [-2, 0, 1, 4, 9, 8, 1]  # Outside, what was expected.


def test_the_last_block_to_arrive_sees_every_store(target):
    @ct.kernel
    def total(parts, arrivals, out):
        ct.store(parts, (ct.bid(0), 0), ct.arange(200, dtype=ct.int32)[None] + ct.bid(0))
        if ct.atomic_add(arrivals, (), 1) == 6:
            ct.store(out, (), ct.sum(ct.load(parts, (0, 0), (7, 200))))

    parts, arrivals, out = (
        torch.zeros(shape, dtype=torch.int32, device=target.device) for shape in ((7, 200), (), ())
    )
    launch(total, parts, arrivals, out, grid=(7,))
    assert out.item() == 7 * sum(range(200)) + 200 * sum(range(7))


def test_a_lock_guards_plain_accesses(target):
    @ct.kernel
    def add(lock, x):
        while ct.atomic_cas(lock, 0, 0, 1, memory_order=Order.ACQUIRE) == 1:
            pass
        ct.store(x, 0, ct.load(x, 0, 300) + ct.bid(0))
        ct.atomic_xchg(lock, 0, 0, memory_order=Order.RELEASE)

    lock, x = (torch.zeros(size, dtype=torch.int32, device=target.device) for size in (1, 300))
    launch(add, lock, x, grid=(9,))
    assert (x == 36).all()


def test_ordered_loads_and_stores(target):
    @ct.kernel
    def move(x, y):
        padding, scope = ct.PaddingMode.NEG_INF, Scope.DEVICE
        tile = ct.load(
            x, (1, 0), (2, 4), order="F", padding_mode=padding,
            memory_order=Order.ACQUIRE, memory_scope=scope,
        )  # fmt: skip
        ct.store(y, (0, 0), tile, memory_order=Order.RELEASE, memory_scope=scope)
        corner = ct.load(x, (0, 1), (), memory_order=Order.RELAXED, memory_scope=scope)
        ct.store(y, (2, 0), corner, memory_order=Order.RELAXED, memory_scope=scope)

    x = torch.arange(12.0, device=target.device).reshape(4, 3)
    padded = torch.zeros(3, 4, device=target.device)
    launch(move, x, padded[:, :3])
    assert_same(padded, torch.tensor([[2, 5, 8, 0], [*[-torch.inf] * 3, 0], [1, 0, 0, 0]]))


@pytest.mark.parametrize(
    "order, scope, spelled",
    [
        (Order.RELAXED, Scope.BLOCK, "relaxed block"),
        (Order.ACQUIRE, Scope.SYS, "acquire system"),
        (Order.RELEASE, Scope.DEVICE, "release device"),
    ],
)
def test_orders_and_scopes_reach_the_compiler(order, scope, spelled):
    @ct.kernel
    def add(x):
        ct.atomic_add(x, 0, 1, memory_order=order, memory_scope=scope)
        ct.atomic_or(x, 1, 1)

    ir = add.ir("source", np.zeros(2, np.int32), grid=(1,))
    assert f"add {spelled}" in ir
    assert "or acq_rel device" in ir


def test_bitwise_updates_do_not_widen():
    @ct.kernel
    def mask(x):
        ct.atomic_and(x, 0, ct.int32(1))  # here

    refused(ct.TileTypeError, "array's int64, not of int32", mask, np.zeros(1, np.int64))
