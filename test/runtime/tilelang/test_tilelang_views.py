"""`T.reshape`, `T.view`, `T.transpose` and local buffers."""

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@pytest.mark.parametrize("allocate", [T.alloc_shared, T.alloc_fragment, T.alloc_local])
def test_a_reshaped_buffer_is_the_same_memory(target, allocate):
    @tilelang.jit
    def kernel(X: T.Tensor((6, 20), "int32")):
        Out, Edge = T.empty((5, 3, 8), "int32"), T.empty((5, 9), "int32")
        with T.Kernel(1):
            x = allocate((6, 20), "int32")
            boxes = T.reshape(x, (5, 3, 8))
            T.copy(X, x)
            T.fill(T.reshape(boxes, 120)[30:50], -1)
            boxes[0, 0, 8] = 1000
            T.copy(boxes, Out)
            for i, j in T.Parallel(5, 9):
                Edge[i, j] = boxes[i, 1, j]
        return Out, Edge

    x = integers(6, 20)
    out, edge = run(target, kernel, x)
    x.reshape(-1)[30:50] = -1
    same(out, x.reshape(5, 3, 8))
    same(edge, np.pad(out[:, 1], [(0, 0), (0, 1)]))


def test_reshaped_tensors_of_run_time_sizes(target):
    m, n = T.dynamic("m, n")

    @tilelang.jit
    def kernel(X: T.Tensor((m, n, 4), "int32")):
        Out = T.empty((m, n * 4), "int32")
        flat = T.reshape(X, (n * m * 4,))
        with T.Kernel(T.ceildiv(m * n * 4, 64)) as b:
            x, pairs = T.alloc_fragment(64, "int32"), T.reshape(Out, (m * n * 2, 2))
            T.copy(flat[b * 64], x)
            T.copy(T.reshape(x, (32, 2)), pairs[b * 32, 0])
            for i in T.Parallel(32):
                T.atomic_add(pairs[b * 32 + i, 1], 1)
        return Out

    x = integers(5, 7, 4)
    same(run(target, kernel, x), (x + np.array([0, 1, 0, 1])).reshape(5, 28))


def test_views_as_other_dtypes(target):
    @tilelang.jit
    def kernel(X: T.Tensor((4, 6), "float32")):
        Bits, Bytes = T.empty((4, 6), "int32"), T.empty((4, 24), "int8")
        Halves, Wide = T.empty((48,), "int16"), T.empty((12,), "int64")
        with T.Kernel(1):
            halves = T.alloc_shared(48, "int16")
            T.copy(T.view(X, dtype="int32"), Bits)
            T.copy(T.view(X, (4, 24), "int8"), Bytes)
            T.copy(X, T.view(halves, (4, 6), "float32"))
            T.copy(halves, Halves)
            T.copy(T.view(halves, 12, "int64"), Wide)
        return Bits, Bytes, Halves, Wide

    x = integers(4, 6, dtype="float32") / np.float32(7)
    for found in run(target, kernel, x):
        same(found.ravel(), x.view(found.dtype).ravel())


def test_transpose_of_slices_and_in_place(target):
    @tilelang.jit
    def kernel(X: T.Tensor((2, 24, 40), "float16")):
        Out, Square = T.empty((2, 40, 24), "float16"), T.empty((24, 24), "float16")
        with T.Kernel(1):
            x, y = T.alloc_shared((2, 24, 40), "float16"), T.alloc_shared((2, 40, 24), "float16")
            T.copy(X, x)
            T.transpose(x, y)
            T.copy(y, Out)
            T.transpose(x[1, :, 3:27], x[1, :, 0:24])
            T.copy(x[1, :, 0:24], Square)
        return Out, Square

    x = integers(2, 24, 40, dtype="float16")
    out, square = run(target, kernel, x)
    same(out, x.transpose(0, 2, 1))
    same(square, x[1, :, 3:27].T)
