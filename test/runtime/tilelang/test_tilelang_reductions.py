"""Reductions, scans and reducers, against NumPy."""

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

NAN, INF = np.nan, np.inf


def compose(a, b, c, d):
    """`x * a + b`, and then `x * c + d`: associative, but not commutative."""
    return a * c, b * c + d


@pytest.mark.parametrize(
    ("rows", "columns", "threads", "schedule"),
    [
        (1, 200, 96, "exact"),
        (3, 80, 160, "exact"),
        (24, 3, 64, "exact"),
        (80, 24, 128, "auto"),
        (200, 1, 32, "exact"),
        (3, 200, 32, "auto"),
    ],
)
@pytest.mark.parametrize("dim", [0, 1])
def test_odd_shapes(target, monkeypatch, rows, columns, threads, schedule, dim):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    shape, kept = (rows, columns), (columns, rows)[dim]

    @tilelang.jit
    def kernel(X: T.Tensor((3, *shape), "int32")):
        Totals, Scans = T.empty((3, 3, kept), "int32"), T.empty((3, 2, *shape), "int32")
        with T.Kernel(3, threads=threads) as b:
            x, odd, y = [T.alloc_fragment(shape, "int32") for _ in range(3)]
            total, scale = T.alloc_fragment(kept, "int32"), T.alloc_fragment(kept, "int32")
            T.copy(X[b, 0, 0], x)
            T.reduce_sum(x, total, dim)
            T.copy(total, Totals[b, 0, 0])
            T.reduce_max(x, total, dim)
            T.copy(total, Totals[b, 1, 0])
            T.cumsum(x, y, dim)
            T.copy(y, Scans[b, 0, 0, 0])
            for i, j in T.Parallel(*shape):
                odd[i, j] = x[i, j] | 1
            T.reduce((odd, x), (scale, total), compose, dim)
            T.copy(total, Totals[b, 2, 0])
            T.associative_scan((odd, x), compose, dim=dim, reverse=True)
            T.copy(x, Scans[b, 1, 0, 0])
        return Totals, Scans

    def composed(x):
        steps = [x[0]]
        for row in x[1:]:
            steps.append(steps[-1] * (row | 1) + row)
        return np.stack(steps)

    x, axis = integers(3, *shape), dim + 1
    along = np.moveaxis(x, axis, 0)
    totals, scans = run(target, kernel, x)
    same(totals, np.stack([x.sum(axis), x.max(axis), composed(along)[-1]], 1))
    same(scans, np.stack([x.cumsum(axis), np.moveaxis(composed(along[::-1])[::-1], 0, axis)], 1))


KINDS = {
    "sum": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "abssum": np.add,
    "absmax": np.maximum,
    "bitand": np.bitwise_and,
    "bitor": np.bitwise_or,
    "bitxor": np.bitwise_xor,
}


@pytest.mark.parametrize(
    ("source", "output", "dtype"),
    [(T.alloc_fragment, T.alloc_shared, "int32"), (T.alloc_shared, T.alloc_fragment, "uint8")],
)
def test_each_kind_casts_first_and_takes_the_old_output_once(target, source, output, dtype):
    @tilelang.jit
    def kernel(X: T.Tensor((5, 6), "int8"), Old: T.Tensor((5,), dtype)):
        Out = T.empty((len(KINDS), 2, 5), dtype)
        with T.Kernel(1, threads=64):
            x, out = source((5, 6), "int8"), output(5, dtype)
            T.copy(X, x)

            @T.macro
            def both(number, kind):
                T.copy(Old, out)
                T.reduce(x, out, kind, 1, False)
                T.copy(out, Out[number, 0, 0])
                getattr(T, f"reduce_{kind}")(x, out)
                T.copy(out, Out[number, 1, 0])

            [both(number, kind) for number, kind in enumerate(KINDS)]
        return Out

    x, old = integers(5, 6, dtype="int8", low=-128, high=128), integers(5, dtype=dtype)
    for found, (kind, combine) in zip(run(target, kernel, x, old), KINDS.items(), strict=True):
        cast = np.abs(x.astype(dtype)) if kind.startswith("abs") else x.astype(dtype)
        cleared = combine.reduce(cast, 1, dtype)
        same(found, [combine(old, cleared), cleared])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_nan_infinities_and_negative_zero(target, dtype):
    values = [NAN, INF, -INF, -0.0, -1.0]
    x = np.array([(a, b) for a in values for b in values], dtype)

    @tilelang.jit
    def kernel(X: T.Tensor(x.shape, dtype)):
        Out = T.empty((6, len(x)), dtype)
        with T.Kernel(1):
            pairs = T.alloc_fragment(x.shape, dtype)
            T.copy(X, pairs)
            T.reduce_max(pairs, Out[0, :])
            T.reduce_min(pairs, Out[1, :])
            T.reduce_absmax(pairs, Out[2, :])
            T.reduce_max(pairs, Out[3, :], nan_propagate=True)
            T.reduce_min(pairs, Out[4, :], nan_propagate=True)
            T.copy(X[:, 0], Out[5, :])
            T.atomic_max(Out[5, :], X[:, 1])
        return Out

    expected = [
        np.fmax.reduce(x, 1, initial=-INF),
        np.fmin.reduce(x, 1, initial=INF),
        np.fmax.reduce(abs(x), 1, initial=0),
        x.max(1),
        x.min(1),
        np.fmax.reduce(x, 1),
    ]
    found, is_zero = run(target, kernel, x), np.equal(expected, 0)
    same(found, expected)
    same(np.signbit(found[is_zero]), np.signbit(expected)[is_zero])


@pytest.mark.parametrize("width", [72, 300])
@pytest.mark.parametrize("schedule", ["exact", "auto"])
def test_softmax_with_kept_axes(target, monkeypatch, width, schedule):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)

    @tilelang.jit
    def softmax(X: T.Tensor((7, width), "float16")):
        Y = T.empty((7, width), "float32")
        with T.Kernel(3, threads=128) as b:
            x, y = T.alloc_fragment((3, width), "float16"), T.alloc_fragment((3, width), "float32")
            top, total = T.alloc_fragment((3, 1), "float16"), T.alloc_fragment((3, 1), "float32")
            T.copy(X[b * 3, 0], x)
            T.reduce_max(x, top, dim=1)
            for i, j in T.Parallel(3, width):
                y[i, j] = T.exp(T.float32(x[i, j]) - top[i, 0])
            T.reduce_sum(y, total, dim=1)
            for i, j in T.Parallel(3, width):
                Y[b * 3 + i, j] = y[i, j] / total[i, 0]
        return Y

    x = (integers(7, width) / 16).astype("float16")
    powers = np.exp(x.astype("float64"))
    np.testing.assert_allclose(run(target, softmax, x), powers / powers.sum(1)[:, None], rtol=1e-5)


def test_top_k_by_argmax(target):
    @tilelang.jit
    def top(X: T.Tensor((6, 37), "float32")):
        Best, Worst = T.empty((6, 4), "int32"), T.empty((37,), "int64")
        with T.Kernel(1):
            x, where = T.alloc_fragment((6, 37), "float32"), T.alloc_fragment(6, "int32")
            T.copy(X, x)
            T.reduce_argmin(x, Worst, dim=0)
            for k in T.serial(4):
                T.reduce_argmax(x, where)
                for i, j in T.Parallel(6, 37):
                    x[i, j] = T.if_then_else(j == where[i], -T.infinity("float32"), x[i, j])
                T.copy(where, Best[:, k])
        return Best, Worst

    x = integers(6, 37, dtype="float32", low=0, high=20)
    x[0, 0] = x[3, 9] = NAN
    best, worst = run(target, top, x)
    same(best, np.argsort(-x, 1, kind="stable")[:, :4])
    same(worst, np.nanargmin(x, 0))


def test_slices_views_and_user_combiners(target):
    @T.macro
    def last_positive(a, b):
        result = T.alloc_var("int32", a)
        if b > 0:
            result = b
        return result

    @tilelang.jit
    def kernel(X: T.Tensor((4, 24), "int32")):
        Groups, Rows = T.empty((4, 3), "int32"), T.empty((3, 4), "int32")
        Scanned = T.empty((4, 24), "int32")
        with T.Kernel(1):
            x, shared = T.alloc_fragment((4, 24), "int32"), T.alloc_shared((4, 24), "int32")
            T.copy(X, x)
            T.reduce_absmax(T.reshape(x, (4, 3, 8)), Groups, dim=2)
            T.reduce_sum(x[:, 5:16], Rows[0, :])
            T.reduce(x, Rows[1, :], T.comm_reducer(lambda a, b: a * b, [1]), 1, True)
            T.reduce(x, Rows[2, :], last_positive, 1, True)
            T.copy(x, shared)
            T.cumsum(shared[1:3, 2:20], dim=1, reverse=True)
            T.cummax(shared[3, :], dim=-1)
            T.copy(shared, Scanned)
        return Groups, Rows, Scanned

    x = integers(4, 24) | 1
    groups, rows, scanned = run(target, kernel, x)
    same(groups, abs(x).reshape(4, 3, 8).max(2))
    same(rows, [x[:, 5:16].sum(1), x.prod(1, "int32"), [row[row > 0][-1] for row in x]])
    x[1:3, 2:20] = x[1:3, 19:1:-1].cumsum(1)[:, ::-1]
    x[3] = np.maximum.accumulate(x[3])
    same(scanned, x)


def test_an_iteration_reduces_its_local_buffer(target):
    @tilelang.jit
    def kernel(X: T.Tensor((50, 2, 3), "int32")):
        Out = T.empty((50, 5), "int32")
        with T.Kernel(1):
            for i in T.Parallel(50):
                mine, sums = T.alloc_local((2, 3), "int32"), T.alloc_local(3, "int32")
                least = T.alloc_var("int32", 20)
                T.copy(X[i, 0, 0], mine)
                T.fill(sums, i)
                T.reduce_sum(mine, sums, dim=0, clear=False)
                T.reduce_min(sums, least, clear=False)
                T.copy(sums, Out[i, 0])
                Out[i, 3] = least
                Out[i, 4] = T.any_of(mine[0, :]) + 2 * T.all_of(X[i, 1, :])
        return Out

    x = integers(50, 2, 3, low=-1, high=2)
    sums = x.sum(1) + np.arange(50)[:, None]
    tests = x[:, 0].any(1) + 2 * x[:, 1].all(1)
    same(run(target, kernel, x), np.column_stack([sums, sums.min(1, initial=20), tests]))


@pytest.mark.parametrize(
    ("op", "combine", "schedule"),
    [("sum", np.add, "exact"), ("max", np.maximum, "auto"), ("bitxor", np.bitwise_xor, "auto")],
)
def test_a_reducer_counts_each_contribution_once(target, monkeypatch, op, combine, schedule):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)

    @tilelang.jit
    def kernel(X: T.Tensor((2, 5, 24), "int32")):
        Out = T.empty((2, 2, 5), "int32")
        with T.Kernel(1, threads=256):
            for epoch in T.serial(2):
                regular, mixed = T.alloc_reducer(5, "int32", op), T.alloc_reducer(5, "int32", op)
                out = T.alloc_fragment(5, "int32")
                T.reducer_init(regular, 7)
                T.reducer_init(mixed)
                for k in T.Pipelined(3, num_stages=2):
                    for j, i in T.Parallel(8, 5):
                        T.reducer_update(regular[i], X[epoch, i, k * 8 + j])
                for i in T.Parallel(5):
                    T.reducer_update(regular[i], X[epoch, i, 0])
                    if i > 1:
                        T.reducer_update(regular[2], i * 30)
                for j in T.Parallel(24):
                    T.reducer_update(mixed[j % 5], X[epoch, 0, j])
                T.reducer_update(mixed[4], 77)
                T.finalize_reducer(regular, out)
                T.copy(out, Out[epoch, 0, 0])
                T.finalize_reducer(mixed, out)
                T.copy(out, Out[epoch, 1, 0])
        return Out

    x = integers(2, 5, 24)
    regular = combine(combine.reduce(x, 2, initial=7), x[:, :, 0])
    regular[:, 2] = combine(regular[:, 2], combine.reduce([60, 90, 120]))
    mixed = combine.reduce(np.column_stack([x[:, 0], [77, 77]]).reshape(2, 5, 5), 1)
    same(run(target, kernel, x), np.stack([regular, mixed], 1))


def test_a_reducer_that_is_finalized_in_place(target):
    @tilelang.jit
    def gemv(A: T.Tensor((20, 70), "float16"), X: T.Tensor((70,), "float16")):
        Y = T.empty((20,), "float32")
        with T.Kernel(3, threads=256) as b:
            total = T.alloc_reducer(12, "float32")
            T.clear(total)
            for k in T.Pipelined(3):
                a, x = T.alloc_shared((12, 32), "float16"), T.alloc_fragment(32, "float16")
                T.copy(A[b * 12, k * 32], a)
                T.copy(X[k * 32], x)
                for i, j in T.Parallel(12, 32):
                    total[i] += a[i, j] * x[j]
            if b < 2:
                T.finalize_reducer(total)
                T.copy(total, Y[b * 12])
        return Y

    a, x = integers(20, 70, low=-9, high=9), integers(70, low=-9, high=9)
    same(run(target, gemv, a.astype("float16"), x.astype("float16")), a @ x)


def test_the_ways_to_write_a_contribution(target):
    @tilelang.jit
    def kernel(X: T.Tensor((4, 24), "int32")):
        Out = T.empty((2, 4), "float32")
        with T.Kernel(1):
            total, peak = T.alloc_reducer(4, "float16"), T.alloc_reducer(4, "int8", "max")
            T.clear(total)
            T.fill(peak, -99)
            for i, j in T.Parallel(4, 24):
                total[i] = 0.5 + total[i] - X[i, j]
                if j < 5:
                    total[i] += 1
                peak[i] = T.max(T.max(X[i, j], peak[i]), i + 7)
            T.finalize_reducer(total)
            T.finalize_reducer(peak)
            T.copy(total, Out[0, :])
            T.copy(peak, Out[1, :])
        return Out

    x = integers(4, 24, low=-9, high=9)
    same(run(target, kernel, x), [17 - x.sum(1), np.maximum(x.max(1), np.arange(7, 11))])


def test_slices_of_tensors_of_run_time_sizes(target):
    m = T.dynamic("m")

    @tilelang.jit
    def kernel(X: T.Tensor((m, 4, 9), "int32")):
        Sums, Running = T.empty((m, 4), "int32"), T.empty((m, 4, 9), "int32")
        with T.Kernel(m) as b:
            T.reduce_sum(X[b, :, :], Sums[b, :], dim=2)
            T.cumsum(X[b, :, :], Running[b, :, :], dim=2)
        return Sums, Running

    x = integers(3, 4, 9)
    sums, running = run(target, kernel, x)
    same(sums, x.sum(2))
    same(running, x.cumsum(2))
