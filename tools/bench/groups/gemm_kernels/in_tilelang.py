import functools

import tilelang
import tilelang.language as T

SIZES = T.dynamic("m, n, k")


@T.macro
def multiply(a, b, tile, row, column, *batch, is_transposed=False):
    left = T.alloc_shared((tile.m, tile.k), a.dtype)
    right = T.alloc_shared((tile.n, tile.k) if is_transposed else (tile.k, tile.n), b.dtype)
    total = T.alloc_fragment((tile.m, tile.n), T.float32)
    T.use_swizzle(panel_size=10)
    T.clear(total)
    for step in T.Pipelined(T.ceildiv(a.shape[-1], tile.k), num_stages=tile.stages):
        T.copy(a[(*batch, row * tile.m, step * tile.k)], left)
        if is_transposed:
            T.copy(b[(*batch, column * tile.n, step * tile.k)], right)
        else:
            T.copy(b[(*batch, step * tile.k, column * tile.n)], right)
        T.gemm(left, right, total, transpose_B=is_transposed)
    return total


def blocks(tile, m, n, *batch):
    return T.Kernel(T.ceildiv(n, tile.n), T.ceildiv(m, tile.m), *batch, threads=tile.threads)


@functools.cache
def product(tile, m, n, k, is_strided=False, is_fp8=False, wide=T.float16):
    def matrix(name, shape, dtype):
        if is_strided:
            return T.StridedTensor(shape, T.dynamic(f"{name}_row, {name}_column"), dtype)
        return T.Tensor(shape, dtype)

    dtype = T.float8_e4m3fn if is_fp8 else wide
    A, B = matrix("a", (m, k), dtype), matrix("b", (n, k) if is_fp8 else (k, n), dtype)
    C = matrix("c", (m, n), wide)

    @T.prim_func
    def product(a: A, b: B, c: C):
        with blocks(tile, m, n) as (column, row):
            total = multiply(a, b, tile, row, column, is_transposed=is_fp8)
            T.copy(total, c[row * tile.m, column * tile.n])

    return tilelang.compile(product)


@functools.cache
def batched_product(tile, count, m, n, k):
    @T.prim_func
    def product(
        a: T.Tensor((count, m, k), T.float16),
        b: T.Tensor((count, n, k), T.float16),
        c: T.Tensor((count, m, n), T.float16),
    ):
        with blocks(tile, m, n, count) as (column, row, batch):
            total = multiply(a, b, tile, row, column, batch, is_transposed=True)
            T.copy(total, c[batch, row * tile.m, column * tile.n])

    return tilelang.compile(product)


@functools.cache
def gelu_product(tile, m, n, k):
    @T.prim_func
    def product(
        a: T.Tensor((m, k), T.float16),
        b: T.Tensor((k, n), T.float16),
        bias: T.Tensor((n,), T.float16),
        c: T.Tensor((m, n), T.float16),
    ):
        with blocks(tile, m, n) as (column, row):
            total = multiply(a, b, tile, row, column)
            for i, j in T.Parallel(tile.m, tile.n):
                x = total[i, j] + bias[column * tile.n + j]
                total[i, j] = x * T.fast_rcp(1 + T.__exp(-1.5957691 * (x + 0.044715 * x * x * x)))
            T.copy(total, c[row * tile.m, column * tile.n])

    return tilelang.compile(product)


def plain(tile, a, b, c):
    product(tile, *c.shape, a.shape[-1], wide=c.dtype)(a, b, c)


static = plain


def dynamic(tile, a, b, c):
    product(tile, *SIZES)(a, b, c)


def strided(tile, a, b, c):
    product(tile, *c.shape, a.shape[-1], is_strided=True)(a, b, c)


def batched(tile, a, b, c):
    batched_product(tile, *c.shape, a.shape[-1])(a, b, c)


def gelu(tile, a, b, bias, c):
    gelu_product(tile, *c.shape, a.shape[-1])(a, b, bias, c)


def fp8(tile, a, b, c):
    product(tile, *c.shape, a.shape[-1], is_fp8=True)(a, b, c)


def resolve(tile, a, b, c):
    return product(tile, *c.shape, a.shape[-1])._resolve((a, b, c), {})
