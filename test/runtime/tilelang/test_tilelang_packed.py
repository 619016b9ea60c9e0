"""The dtypes of 4 bits, which arrays hold two to a byte."""

import ml_dtypes
import numpy as np
import pytest
import torch
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import ArgumentError, KernelTypeError, UnsupportedError

FLOAT4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
VALUES = {
    "int4": np.r_[0:8, -8:0],
    "uint4": np.arange(16),
    "float4_e2m1fn": np.r_[FLOAT4, -FLOAT4],
}
"""By code."""

each_dtype = pytest.mark.parametrize("dtype", VALUES)


def random_codes(*shape):
    return integers(*shape, dtype="uint8", low=0, high=16)


def pack(codes):
    return (codes[..., ::2] & 15 | codes[..., 1::2] << 4).astype(np.uint8)


def on(target, array):
    return torch.tensor(array, device=target.device)


def bytes_of(tensor):
    return tensor.view(torch.uint8).cpu().numpy()


@each_dtype
@pytest.mark.parametrize("sizes", [T.const, T.dynamic])
def test_loads_count_elements_and_stop_at_the_edges(target, dtype, sizes):
    @tilelang.jit
    def kernel(X):
        m, n = sizes("m, n")
        X: T.Tensor((m, n), dtype)
        Out = T.empty((m, n + 2), "float32")
        with T.Kernel(m) as b:
            for j in T.Parallel(n + 2):
                Out[b, j] = X[b, j - 1] * 2.0
        return Out

    for width in (38, 6):
        codes = random_codes(3, width)
        same(run(target, kernel, pack(codes)), np.pad(2 * VALUES[dtype][codes], [(0, 0), (1, 1)]))


@pytest.mark.parametrize("allocate", [T.alloc_shared, T.alloc_fragment, T.alloc_local])
def test_floats_round_to_even_and_saturate(target, allocate):
    x = np.r_[np.arange(-7, 7, 0.125), np.inf, -np.inf, 1e-30, -1e-30].astype(np.float32)

    @tilelang.jit
    def kernel(X: T.Tensor(x.shape, "float32")):
        Out = T.empty(x.shape, T.float4_e2m1fn)
        with T.Kernel(T.ceildiv(x.size, 32)) as b:
            narrow = allocate(32, T.float4_e2m1fn)
            T.copy(X[b * 32], narrow)
            T.copy(narrow, Out[b * 32])
        return Out

    found = kernel(on(target, x))
    assert found.dtype == torch.float4_e2m1fn_x2
    same(bytes_of(found), pack(x.clip(-6, 6).astype(ml_dtypes.float4_e2m1fn).view(np.uint8)))
    assert "tile.atomic" not in kernel.get_tir().script()


@pytest.mark.parametrize(("dtype", "least"), [("int4", -8), ("uint4", 0)])
def test_integers_wrap_and_floats_saturate(target, dtype, least):
    @tilelang.jit
    def kernel(X: T.Tensor((40,), "int32")):
        Out = T.empty((3, 40), "int32")
        with T.Kernel(1):
            for i in T.Parallel(40):
                Out[0, i] = X[i].astype(dtype)
                Out[1, i] = T.cast(X[i] * 0.75, dtype)
                Out[2, i] = T.cast(25, dtype) + i
        return Out

    x = np.arange(-20, 20, dtype=np.int32)
    wrapped, saturated, constant = run(target, kernel, x)
    same(wrapped, (x - least) % 16 + least)
    same(saturated, np.trunc(x * 0.75).clip(least, least + 15))
    same(constant, VALUES[dtype][9] + np.arange(40))


@each_dtype
@pytest.mark.parametrize(("start", "count"), [(0, 2), (2, 8), (3, 8), (2, 7), (5, 1), (12, 8)])
def test_a_copy_keeps_the_rest_of_each_byte(target, dtype, start, count):
    @tilelang.jit
    def kernel(X: T.Tensor((3, 16), dtype), Out: T.Tensor((3, 16), dtype)):
        with T.Kernel(1):
            T.copy(X[:, 1 : 1 + count], Out[:, start : start + count])

    new, old = random_codes(2, 3, 16)
    out = on(target, pack(old))
    kernel(on(target, pack(new)), out)
    old[:, start : start + count] = new[:, 1 : 1 + min(count, 16 - start)]
    same(bytes_of(out), pack(old))


def test_two_blocks_write_the_halves_of_one_byte(target):
    @tilelang.jit
    def kernel(X: T.Tensor((2, 301), "int32")):
        Out = T.empty((602,), T.int4)
        with T.Kernel(2) as b:
            for i in T.Parallel(301):
                Out[2 * i + b] = X[b, i]
        return Out

    x = integers(2, 301, low=-8, high=8)
    found = run(target, kernel, x)
    assert found.dtype == np.int8
    same(found.view(np.uint8), pack(x.T.reshape(-1)))


def test_an_update_in_place(target):
    @tilelang.jit
    def kernel(X: T.Tensor((4, 50), T.uint4)):
        with T.Kernel(1):
            flat = T.reshape(X, (200,))
            for i in T.Parallel(200):
                flat[i] += 3

    codes = random_codes(4, 50)
    x = on(target, pack(codes))
    kernel(x)
    same(bytes_of(x), pack((codes + 3) % 16))


@each_dtype
def test_literals_safe_values_and_sums(target, dtype):
    @tilelang.jit
    def kernel(X: T.Tensor((6,), dtype)):
        Out, Sum = T.empty((10,), "float32"), T.empty((1,), "float32")
        with T.Kernel(1):
            T.annotate_safe_value({X: 3})
            x = T.alloc_shared(10, dtype)
            T.fill(x, 6)
            T.copy(X[0:8], x[0:8])
            T.copy(x, Out)
            T.reduce_sum(x, Sum)
        return Out, Sum

    codes = random_codes(6)
    out, total = run(target, kernel, pack(codes))
    same(out, [*VALUES[dtype][codes], 3, 3, 6, 6])
    same(total, out.sum())


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
def test_a_product_with_tails(target, dtype):
    @tilelang.jit
    def kernel(A: T.Tensor((40, 150), dtype), B: T.Tensor((24, 150), dtype)):
        C = T.empty((40, 24), "int32")
        with T.Kernel(2) as b:
            a, total = T.alloc_shared((32, 64), dtype), T.alloc_fragment((32, 32), "int32")
            T.clear(total)
            for k in T.Pipelined(3, num_stages=2):
                T.copy(A[b * 32, k * 64], a)
                T.gemm(a, B[0:32, k * 64 : k * 64 + 64], total, transpose_B=True)
            T.copy(total, C[b * 32, 0])
        return C

    a, b = np.split(random_codes(64, 150), [40])
    found = run(target, kernel, pack(a).view(np.int8), pack(b))
    same(found, VALUES[dtype][a] @ VALUES[dtype][b].T)


def widen(dtype):
    @T.prim_func
    def main(X: T.Tensor((64,), dtype), Out: T.Tensor((64,), "float32")):
        with T.Kernel(1):
            T.copy(X, Out)

    return tilelang.compile(main, out_idx=1)


@each_dtype
def test_a_kernel_takes_the_dtype_that_pytorch_has(target, dtype):
    codes = random_codes(64)
    given = on(target, pack(codes)).view(T.dtype(dtype).as_torch())
    same(widen(dtype)(given).cpu().numpy(), VALUES[dtype][codes])


@each_dtype
def test_the_profiler_makes_up_packed_inputs(target, dtype):
    kernel = widen(dtype)
    same(kernel.get_profiler(tilelang.TensorSupplyType.One).run_once().cpu().numpy(), np.ones(64))
    assert len(kernel.get_profiler().run_once().unique()) > 8


def test_printing_shows_the_value(capfd):
    @tilelang.jit(target="cpu")
    def kernel(X: T.Tensor((2,), T.float4_e2m1fn)):
        with T.Kernel(1):
            T.print(X[1])

    kernel(np.array([0xB0], np.uint8))
    assert "-1.5" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("kind", "cause", "statement"),
    [
        (UnsupportedError, "int4 is not supported here", lambda N, F: N[0] + N[1]),
        (UnsupportedError, "int4 is not supported here", lambda N, F: -N[0]),
        (UnsupportedError, "e2m1fn is not supported here", lambda N, F: F[0] * 2),
        (UnsupportedError, "e2m1fn is not supported here", lambda N, F: T.exp(F[0])),
        (UnsupportedError, "int4 is not supported here", lambda N, F: T.atomic_max(N, 1)),
        (UnsupportedError, "int4 is not supported here", lambda N, F: T.alloc_var(T.int4)),
        (UnsupportedError, "int4 is not supported here", lambda N, F: T.cumsum(N)),
        (UnsupportedError, "int4 is not supported here", lambda N, F: T.alloc_reducer(2, T.int4)),
        (UnsupportedError, "e2m1fn is not supported here", lambda N, F: T.reduce_max(F, F[0:1])),
        (UnsupportedError, "e2m1fn is not supported here", lambda N, F: T.reduce_argmax(F, N[0:1])),
        (UnsupportedError, "e2m1fn is not supported here", lambda N, F: T.warp_reduce_max(F[0])),
        (UnsupportedError, "cannot be viewed", lambda N, F: T.view(N, (4,), "int8")),
        (UnsupportedError, "of int4", lambda N, F: T.make_tensor(2**40, (8,), T.int4)),
        (KernelTypeError, "must be an integer", lambda N, F: N[F[0]]),
    ],
)
def test_what_needs_a_wider_dtype_is_refused(kind, cause, statement):
    def main(N: T.Tensor((8,), T.int4), F: T.Tensor((8,), T.float4_e2m1fn)):
        with T.Kernel(1):
            statement(N, F)

    with pytest.raises(kind, match=cause) as caught:
        T.prim_func(main)
    assert caught.value.location.file == __file__


def test_rows_must_be_whole_bytes():
    def odd(X: T.Tensor((2, 7), T.int4)):
        pass

    def strided(X: T.StridedTensor((2, 8), (16, 1), T.int4)):
        pass

    with pytest.raises(KernelTypeError, match="last size must be even"):
        T.prim_func(odd)
    with pytest.raises(UnsupportedError, match="with strides"):
        T.prim_func(strided)

    @tilelang.jit
    def narrow(X: T.Tensor((T.dynamic("n"),), "int32")):
        Out = T.empty(X.shape, T.int4)
        with T.Kernel(1):
            T.copy(X, Out)
        return Out

    with pytest.raises(ArgumentError, match="last size must be even"):
        narrow(integers(7))


@pytest.mark.parametrize(
    ("size", "held"), [(64, torch.int8), (32, torch.int16), (32, torch.float4_e2m1fn_x2)]
)
def test_an_array_that_is_not_packed_int4_is_refused(size, held):
    with pytest.raises(ArgumentError, match="X"):
        widen("int4")(torch.empty(size, dtype=held))
