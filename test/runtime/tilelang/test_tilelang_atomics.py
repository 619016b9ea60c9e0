"""Atomics, and the order of a block's accesses to its own memory."""

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

pytestmark = pytest.mark.parametrize("schedule", ["exact", "auto"])


@pytest.fixture(autouse=True)
def set_schedule(default_settings, monkeypatch, schedule):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)


@pytest.mark.filterwarnings("ignore:this adds once for the block")
def test_256_threads_add_five_elements_once(target):
    @tilelang.jit
    def kernel(X: T.Tensor((3, 5), "float32")):
        Out = T.empty((4, 5), "float32")
        with T.Kernel(1):
            T.clear(Out)
        with T.Kernel(3, threads=256) as b:
            x, wide = T.alloc_fragment(5, "float32"), T.alloc_fragment((5, 64), "float32")
            T.copy(X[b, :], x)
            for i, j in T.Parallel(5, 64):  # Many threads hold each element of `x`.
                wide[i, j] = x[i]
            T.atomic_add(Out[0, 0], x)
            T.reduce_sum(wide, x)
            T.atomic_add(Out[1, :], x, memory_order="acq_rel")
            T.atomic_add(Out[2, 1:9], 2)
            T.atomic_add(Out[3, b], 1, "seq_cst")
        return Out

    x = integers(3, 5, dtype="float32")
    same(run(target, kernel, x), [x.sum(0), 64 * x.sum(0), [0, 6, 6, 6, 6], [1, 1, 1, 0, 0]])


@pytest.mark.parametrize(("threads", "asks", "total"), [(4, False, 1), (4, True, 4), (1, False, 1)])
def test_a_warning_tells_where_tilelang_would_add_more_often(recwarn, threads, asks, total):
    @tilelang.jit
    def kernel(Count: T.Tensor((1,), "int32")):
        with T.Kernel(1, threads=threads):
            T.atomic_add(Count[0], 1)
            if asks:
                T.get_thread_binding()

    kernel(count := np.zeros(1, np.int32))
    assert count[0] == total
    told = [warning.filename for warning in recwarn if "once for the block" in str(warning.message)]
    assert told == [__file__] * (total != threads)


def test_a_point_beside_a_region_is_an_origin(target):
    @tilelang.jit
    def kernel(X: T.Tensor((16,), "int32")):
        Out = T.empty((2, 8), "int32")
        with T.Kernel(1):
            T.clear(Out)
            T.atomic_add(Out[0, :], X[4])
            named = X[4]
            T.atomic_add(Out[1, :], named)
        return Out

    x = integers(16)
    same(run(target, kernel, x), [x[4:12], [x[4]] * 8])


@pytest.mark.filterwarnings("ignore:this adds once for the block")
def test_every_use_sees_one_returned_value(target):
    @tilelang.jit
    def kernel(Count: T.Tensor((6,), "int32")):
        Tickets, Rows = T.empty((4, 72), "int32"), T.empty((4, 5, 40), "int32")
        with T.Kernel(4, threads=256) as b:
            ticket = T.atomic_add(Count[5], 1, return_prev=True)
            for j in T.Parallel(72):
                Tickets[ticket, j] = ticket * ticket + j
            old = T.alloc_fragment(5, "int32")
            for i in T.Parallel(5):
                old[i] = T.atomic_add(Count[i], i + 1, return_prev=True)
            for i, j in T.Parallel(5, 40):
                Rows[b, i, j] = old[i]
        return Tickets, Rows

    tickets, rows = run(target, kernel, np.zeros(6, "int32"))
    same(tickets, np.arange(4)[:, None] ** 2 + np.arange(72))
    same(np.sort(rows, 0), np.outer(np.arange(4), np.arange(1, 6))[:, :, None].repeat(40, 2))


@pytest.mark.parametrize("allocate", [T.alloc_shared, T.alloc_fragment])
def test_histogram_is_cleared_updated_and_read_in_a_loop(target, allocate):
    @tilelang.jit
    def kernel(Keys: T.Tensor((3, 200), "int32")):
        Out = T.empty((3, 24), "int32")
        with T.Kernel(1, threads=96):
            counts = allocate(24, "int32")
            for k in T.serial(3):
                T.clear(counts)
                for i in T.Parallel(200):
                    T.atomic_add(counts[Keys[k, i]], 1)
                for i in T.Parallel(24):
                    Out[k, i] = counts[23 - i]
        return Out

    keys = integers(3, 200, low=0, high=26)  # Those past the end are dropped.
    same(run(target, kernel, keys), [np.bincount(row, minlength=26)[23::-1] for row in keys])


@pytest.mark.filterwarnings("ignore:this adds once for the block")
def test_the_other_atomics(target):
    @tilelang.jit
    def kernel(X: T.Tensor((3, 8), "uint32"), H: T.Tensor((3, 8), "float16")):
        Bits, Sums = T.empty((4, 8), "uint32"), T.empty((2, 8), "float16")
        with T.Kernel(1):
            T.fill(Bits, 2**31)
            T.fill(Sums, 1)
        with T.Kernel(3) as b:
            T.atomic_max(Bits[0, :], X[b, :])
            for i in T.Parallel(8):
                T.atomic_min(Bits[1, i], X[b, i], "release")
                T.atomic_or(Bits[2, i], X[b, i])
            for i in T.Parallel(4):
                T.atomic_addx2(Sums[0, 2 * i], H[b, 2 * i])
            if b == 1:
                T.atomic_store(Bits[3, 0], T.atomic_load(X[2, 2], "acquire"))
                Sums[1, 2] = 9
                Sums[1, 4:8] = T.atomic_addx4(Sums[1, 0:4], H[0, 4], return_prev=True)
        return Bits, Sums

    x, h = integers(3, 8, dtype="uint32", low=0, high=2**32), integers(3, 8, dtype="float16")
    bits, sums = run(target, kernel, x, h)
    combined = [f.reduce(x, initial=2**31) for f in (np.maximum, np.minimum, np.bitwise_or)]
    same(bits, [*combined, [x[2, 2], *[2**31] * 7]])
    same(sums, [1 + h.sum(0), [*(h[0, 4:] + np.array([1, 1, 9, 1])), 1, 1, 9, 1]])


def test_guarded_writes_back_edges_and_reused_storage(target):
    @tilelang.jit
    def kernel(X: T.Tensor((128,), "int32"), trips: T.int32):
        Out = T.empty((2, 128), "int32")
        with T.Kernel(2, threads=128) as b:
            first, mine = T.alloc_shared(128, "int32"), T.alloc_fragment(128, "int32")
            T.copy(X, first)
            for k in T.serial(trips):
                for i in T.Parallel(128):
                    mine[i] = first[127 - i] + first[0]
                for i in T.Parallel(128):
                    if i < 40:
                        first[i * 3] = mine[i] + k
                if k == b:
                    first[0] = 1
            second = T.alloc_shared(128, "int32")  # It can take the place of `first`.
            for i in T.Parallel(128):
                second[i * 5 % 128] = mine[i]
            T.sync_threads()
            T.copy(second, Out[b, :])
        return Out

    x, expected = integers(128), np.empty((2, 128), "int32")
    for b in range(2):
        first = x.copy()
        for k in range(4):
            mine = first[::-1] + first[0]
            first[:120:3] = mine[:40] + k
            first[0] = 1 if k == b else first[0]
        expected[b, np.arange(128) * 5 % 128] = mine
    same(run(target, lambda array: kernel(array, 4), x), expected)


def test_one_fragment_from_loops_of_72_and_160_and_a_serial_one(target):
    @tilelang.jit
    def kernel(X: T.Tensor((160,), "int32")):
        Out = T.empty((161,), "int32")
        with T.Kernel(1, threads=128):
            x = T.alloc_fragment(160, "int32")
            for i in T.Parallel(160):
                x[i] = X[i]
            for i in T.Parallel(72):
                x[i] += x[i + 80] * i
            for i in T.serial(1, 160):
                x[i] += x[i - 1]
            for i in T.Parallel(160):
                Out[i] = x[i]
            T.reduce_sum(x, Out[160])
        return Out

    x = integers(160)
    found = run(target, kernel, x)
    x[:72] += x[80:152] * np.arange(72, dtype="int32")
    same(found, [*x.cumsum(), x.cumsum().sum()])
