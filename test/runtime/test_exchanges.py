"""Fragments whose elements change threads, at sizes and shapes that strain layout inference."""

import pytest
import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@pytest.fixture(autouse=True)
def exact_schedule(monkeypatch):
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")


def count_up(target, *shape):
    return torch.arange(torch.Size(shape).numel(), device=target.device).reshape(shape)


def test_a_tile_larger_than_shared_memory_is_read_in_two_ways(target):
    n = 176

    @tilelang.jit
    def symmetrize(X: T.Tensor((n, n), "int64"), Y: T.Tensor((n, n), "int64")):
        with T.Kernel(1, threads=1024):
            x = T.alloc_fragment((n, n), "int64")
            T.copy(X, x)
            for i, j in T.Parallel(n, n):
                Y[i, j] = x[i, j] + 2 * x[j, i]

    x = count_up(target, n, n)
    y = torch.zeros_like(x)
    symmetrize(x, y)
    assert torch.equal(y, x + 2 * x.T)


def test_tiles_that_only_together_exceed_shared_memory(target):
    count, rows, columns = 5, 96, 64

    @tilelang.jit
    def transposed_sum(
        X: T.Tensor((count, rows, columns), "int64"), Y: T.Tensor((columns, rows), "int64")
    ):
        with T.Kernel(1, threads=1024):
            tiles = [T.alloc_fragment((rows, columns), "int64") for _ in range(count)]
            a, b, c, d, e = tiles
            T.copy(X[0, :, :], a)
            T.copy(X[1, :, :], b)
            T.copy(X[2, :, :], c)
            T.copy(X[3, :, :], d)
            T.copy(X[4, :, :], e)
            for j, i in T.Parallel(columns, rows):
                Y[j, i] = a[i, j] + b[i, j] + c[i, j] + d[i, j] + e[i, j]

    x = count_up(target, count, rows, columns)
    y = x.new_zeros(columns, rows)
    transposed_sum(x, y)
    assert torch.equal(y, x.sum(0).T)


def test_an_unaligned_row_is_transposed_in_chunks(target):
    rows, columns = 16, 515

    @tilelang.jit
    def transpose(X: T.Tensor((rows, columns), "int16"), Y: T.Tensor((columns, rows), "int16")):
        with T.Kernel(1, threads=32):
            x = T.alloc_fragment((rows, columns), "int16")
            for i, j in T.Parallel(rows, columns):
                x[i, j] = X[i, j]
            for j, i in T.Parallel(columns, rows):
                Y[j, i] = x[i, j]

    x = count_up(target, rows, columns).short()
    y = x.new_zeros(columns, rows)
    transpose(x, y)
    assert torch.equal(y, x.T)


def test_a_tile_is_stored_both_as_it_is_and_transposed(target):
    @tilelang.jit
    def both(
        X: T.Tensor((70, 64), "int64"),
        Y: T.Tensor((70, 64), "int64"),
        Z: T.Tensor((64, 70), "int64"),
    ):
        with T.Kernel(2) as b:
            x = T.alloc_fragment((64, 64), "int64")
            T.copy(X[b * 64, 0], x)
            T.copy(x, Y[b * 64, 0])
            for i, j in T.Parallel(64, 64):
                Z[j, b * 64 + i] = x[i, j]

    x = count_up(target, 70, 64)
    y, z = torch.zeros_like(x), x.new_zeros(64, 70)
    both(x, y, z)
    assert torch.equal(y, x)
    assert torch.equal(z, x.T)
