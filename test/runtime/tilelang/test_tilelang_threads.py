"""Kernels that are written for one thread."""

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import UnsupportedError

N = 64


@tilelang.jit
def per_thread(A, body, outputs=1, threads=N):
    A: T.Tensor((N,), T.int32)
    B = T.empty((outputs, N), T.int32)
    with T.Kernel(1, threads=threads):
        body(A, B, T.get_thread_binding())
    return B


def check(target, body, *expected, threads=N):
    """Each of `expected` makes a row of the output from the input."""
    a = integers(N)
    kernel = per_thread.compile(body=T.macro(body), outputs=len(expected), threads=threads)
    same(run(target, kernel, a), [row(a) for row in expected])


def test_a_loop_of_its_own_length_and_a_local_buffer(target):
    def body(A, B, t):
        total, pair = T.alloc_var(T.int32), T.alloc_local(2, T.int32)
        for i in T.serial(t + 1):
            total += A[i]
        pair[0], pair[1] = total, t
        T.copy(pair, B[:, t])

    check(target, body, np.cumsum, lambda a: np.arange(N))


def test_conflicting_accesses_need_no_barrier(target):
    def body(A, B, t):
        shared, kept = T.alloc_shared(N, T.int32), T.alloc_local(2, T.int32)
        mine = A[t]
        kept[t % 2] = mine * 2
        shared[t] = mine
        B[0, t] = shared[N - 1 - t] + mine + kept[t % 2]
        for _ in T.serial(3):
            shared[t] = shared[(t + 1) % N]
        B[1, t] = shared[t]

    check(target, body, lambda a: a[::-1] + 3 * a, lambda a: np.roll(a, -3))


def test_a_barrier_orders_global_memory(target):
    def body(A, B, t):
        B[0, t] = A[t]
        T.sync_threads()
        B[1, t] = B[0, N - 1 - t]

    check(target, body, lambda a: a, lambda a: a[::-1])


def test_variables_cross_barriers_in_loops_and_branches(target):
    def body(A, B, t):
        x, y, trips = T.alloc_var(T.int32, A[t]), T.alloc_var(T.int32, t), T.alloc_var(T.int32)
        for i in T.serial(9):
            if i == 3:
                break
            T.sync_threads()
            old = x
            x = y
            y = old
            trips += 1
        if t < 32:
            T.sync_threads(1, 32)
            x += trips
        B[0, t], B[1, t] = x, y

    check(target, body, lambda a: np.arange(N) + 3 * (np.arange(N) < 32), lambda a: a)


def test_an_arm_with_tile_statements_runs_if_any_thread_takes_it(target):
    def body(A, B, t):
        if t < 32:
            T.copy(A, B[0, :])
        else:
            T.fill(B[1, :], 7)
        if A[t] > 100:
            T.clear(B)

    check(target, body, lambda a: a, lambda a: np.full(N, 7))


def test_each_thread_does_an_atomic(target):
    def body(A, B, t):
        count = T.alloc_shared(1, T.int32)
        if t == 0:
            count[0] = 0
        B[0, T.atomic_add(count[0], 1, return_prev=True)] = 1
        B[1, t] = count[0]

    check(target, body, np.ones_like, lambda a: np.full(N, N))


def test_shuffles_and_warp_reductions(target):
    def body(A, B, t):
        B[0, t] = T.shfl_xor(A[t], 5)
        # A GPU reads five bits of a distance.
        B[1, t] = T.shfl_down(A[t], 3 + t // 32 * 32, 8)
        B[2, t] = T.shfl_up(A[t], 2 + t // 32 * 32)
        B[3, t] = T.tvm_warp_shuffle(0xFFFFFFFF, A[t], 19, 16, 32)
        B[4, t] = T.warp_reduce_max(A[t])
        B[5, t] = T.get_warp_idx() * 100 + T.get_lane_idx()

    t = np.arange(N)
    check(
        target,
        body,
        lambda a: a[t ^ 5],
        lambda a: a[np.where(t % 8 < 5, t + 3, t)],
        lambda a: a[np.where(t % 32 >= 2, t - 2, t)],
        lambda a: a[t // 16 * 16 + 3],
        lambda a: a.reshape(2, 32).max(1).repeat(32),
        lambda a: t // 32 * 100 + t % 32,
    )


def ballots(holds):
    """For each thread, the int32 with a bit for each lane of its warp that `holds`."""
    return np.packbits(holds, bitorder="little").view(np.int32).repeat(32)


def test_votes_of_a_warp(target):
    def body(A, B, t):
        B[0, t] = T.ballot(A[t] > 0)
        B[1, t] = T.any_sync(t == 40)
        B[2, t] = T.all_sync(t - 40)
        B[3, t] = T.match_any_sync(T.float32(A[t] % 3))
        B[4, t] = T.match_all_sync(T.max(t, 40))
        B[5, t] = T.__ffs(T.ballot_sync(t > 36))

    t = np.arange(N)
    check(
        target,
        body,
        lambda a: ballots(a > 0),
        lambda a: t >= 32,
        lambda a: t < 32,
        lambda a: [ballots(a % 3 == a[i] % 3)[i] for i in t],
        lambda a: np.where(t < 32, -1, 0),
        lambda a: np.where(t < 32, 0, 6),
    )


def test_absent_and_masked_lanes_have_no_vote(target):
    def body(A, B, t):
        T.clear(B)
        if t % 32 < 20:
            B[0, t] = T.activemask()
            B[1, t] = T.ballot_sync(A[t] > 0, 0xFFF00 if t % 32 >= 8 else 0xFF)
            B[2, t] = T.all_sync(t % 32 < 20)
            B[3, t] = T.match_all_sync(0, 0xFFFFF)

    t = np.arange(N)
    present = (t % 32 < 20) & (t < 45)
    check(
        target,
        body,
        lambda a: present * ballots(present),
        lambda a: present * (ballots(present & (a > 0)) & np.where(t % 32 >= 8, 0xFFF00, 0xFF)),
        lambda a: present,
        lambda a: present * 0xFFFFF,
        threads=45,
    )


def test_votes_and_leaders_of_a_block(target):
    def body(A, B, t):
        B[0, t] = T.syncthreads_count(A[t] > 0)
        B[1, t] = T.syncthreads_or(t == 63) + 2 * T.syncthreads_or(t < 0)
        B[2, t] = T.syncthreads_and(t >= 0) + 2 * T.syncthreads_and(t < 63)
        B[3, t] = T.shuffle_elect(0) + 2 * T.shuffle_elect(32) + 4 * T.get_warp_group_idx(8, 2)

    t = np.arange(N)
    check(
        target,
        body,
        lambda a: np.full(N, (a > 0).sum()),
        np.ones_like,
        np.ones_like,
        lambda a: (t == 0) + 2 * (t % 32 == 0) + 4 * (t // 16),
    )


def test_a_reduction_along_one_axis_of_threads(target):
    def body(A, B, x):
        total = T.alloc_local(1, T.int32)
        for y in T.thread_binding(T.get_thread_extent(1), thread="threadIdx.y"):
            with T.attr(T.comm_reducer(lambda a, b: a + b, [0]), "reduce_scope", 0):
                T.evaluate(T.tvm_thread_allreduce(1, A[y * 4 + x], True, total[0], y))
            B[T.get_block_binding(), y * 4 + x] = total[0]

    check(target, body, lambda a: np.tile(a.reshape(16, 4).sum(0), 16), threads=(4, 16))


def copies_from_its_own_place(A, B, t):
    T.copy(A[t : t + 2], B[0, 0:2])


def waits_in_a_loop_of_its_own_length(A, B, t):
    for _ in T.serial(t):
        T.sync_threads()


@pytest.mark.parametrize(
    ("body", "line"), [(copies_from_its_own_place, 1), (waits_in_a_loop_of_its_own_length, 2)]
)
def test_what_needs_the_whole_block_is_refused(body, line):
    with pytest.raises(UnsupportedError, match="not supported") as caught:
        per_thread.compile(body=T.macro(body))
    assert caught.value.location.line == body.__code__.co_firstlineno + line
