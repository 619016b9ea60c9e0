"""Three kernels in each language, on matrices of any size and strides.

`copy(x, y)` moves tiles of 4 x 128. `center(x, y)` takes each row's maximum from it, for rows of up
to 256. `multiply(a, b, c)` is a pipelined product in tiles of 64 x 64 x 32.
"""

from typing import NamedTuple

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

ZERO = ct.PaddingMode.ZERO


def blocks(matrix, *tile):
    return tuple(map(ct.cdiv, matrix.shape, tile))


def strides(name):
    return T.dynamic(f"{name}_row, {name}_column")


@tilelang.jit
def tilelang_copy(x, y, dtype):
    m, n = T.dynamic("m, n")
    x: T.StridedTensor((m, n), strides("x"), dtype)
    y: T.StridedTensor((m, n), strides("y"), dtype)
    with T.Kernel(T.ceildiv(m, 4), T.ceildiv(n, 128)) as (i, j):
        tile = T.alloc_shared((4, 128), dtype)
        T.copy(x[i * 4, j * 128], tile)
        T.copy(tile, y[i * 4, j * 128])


@tilelang.jit
def tilelang_center(x, y, dtype):
    m, n = T.dynamic("m, n")
    x: T.StridedTensor((m, n), strides("x"), dtype)
    y: T.StridedTensor((m, n), strides("y"), dtype)
    with T.Kernel(m) as i:
        T.annotate_safe_value({x: -100})
        row, top = T.alloc_fragment(256, dtype), T.alloc_fragment(1, dtype)
        T.copy(x[i, 0], row)
        T.reduce_max(row, top)
        for j in T.Parallel(256):
            y[i, j] = row[j] - top[0]


@tilelang.jit
def tilelang_multiply(a, b, c, dtype, sum_dtype):
    m, n, k = T.dynamic("m, n, k")
    a: T.StridedTensor((m, k), strides("a"), dtype)
    b: T.StridedTensor((k, n), strides("b"), dtype)
    c: T.StridedTensor((m, n), strides("c"), sum_dtype)
    with T.Kernel(T.ceildiv(m, 64), T.ceildiv(n, 64)) as (i, j):
        left, right = T.alloc_shared((64, 32), dtype), T.alloc_shared((32, 64), dtype)
        total = T.alloc_fragment((64, 64), sum_dtype)
        T.clear(total)
        for step in T.Pipelined(T.ceildiv(k, 32), num_stages=3):
            T.copy(a[i * 64, step * 32], left)
            T.copy(b[step * 32, j * 64], right)
            T.gemm(left, right, total)
        T.copy(total, c[i * 64, j * 64])


@ct.kernel
def cutile_copy(x, y):
    at = ct.bid(0), ct.bid(1)
    ct.store(y, at, ct.load(x, at, (4, 128)))


@ct.kernel
def cutile_center(x, y):
    at = ct.bid(0), ct.arange(256, dtype=ct.int32)
    row = ct.gather(x, at, padding_value=-100)
    ct.scatter(y, at, row - ct.max(row))


@ct.kernel
def cutile_multiply(a, b, c):
    i, j, total = ct.bid(0), ct.bid(1), ct.zeros((64, 64), c.dtype)
    for step in range(ct.num_tiles(a, 1, (64, 32))):
        left = ct.load(a, (i, step), (64, 32), padding_mode=ZERO)
        total = ct.mma(left, ct.load(b, (step, j), (32, 64), padding_mode=ZERO), total)
    ct.store(c, (i, j), total)


@triton.jit
def tile_of(matrix, i, j, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The pointers to a tile, and their mask."""
    base, shape, strides = matrix
    rows = i.to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = j * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (rows < shape[0]) & (columns < shape[1])
    return base + rows * strides[0] + columns * strides[1], inside


@triton.jit
def triton_copy(x, y):
    source, inside = tile_of(x, tl.program_id(0), tl.program_id(1), 4, 128)
    destination, _ = tile_of(y, tl.program_id(0), tl.program_id(1), 4, 128)
    tl.store(destination, tl.load(source, inside), inside)


@triton.jit
def triton_center(x, y):
    """tilec itself forms the addresses of a block pointer."""
    at = tl.program_id(0), 0
    source = tl.make_block_ptr(x[0], x[1], x[2], at, (1, 256), (1, 0))
    row = tl.load(source, boundary_check=(1,))
    row -= tl.max(tl.where(tl.arange(0, 256) < x[1][1], row, -100))
    destination = tl.make_block_ptr(y[0], y[1], y[2], at, (1, 256), (1, 0))
    tl.store(destination, row.to(y[0].dtype.element_ty), boundary_check=(1,))


@triton.jit
def triton_multiply(a, b, c):
    i, j = tl.program_id(0), tl.program_id(1)
    total = tl.zeros((64, 64), c[0].dtype.element_ty)
    for step in range(tl.cdiv(a[1][1], 32)):
        left, right = tl.load(*tile_of(a, i, step, 64, 32)), tl.load(*tile_of(b, step, j, 32, 64))
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    destination, inside = tile_of(c, i, j, 64, 64)
    tl.store(destination, total, inside)


def described(*matrices):
    return [(matrix, tuple(matrix.shape), matrix.stride()) for matrix in matrices]


class Kernels(NamedTuple):
    copy: object
    center: object
    multiply: object


KERNELS = {
    "tilelang": Kernels(
        lambda x, y: tilelang_copy(x, y, x.dtype),
        lambda x, y: tilelang_center(x, y, x.dtype),
        lambda a, b, c: tilelang_multiply(a, b, c, a.dtype, c.dtype),
    ),
    "cutile": Kernels(
        lambda x, y: ct.launch(None, blocks(x, 4, 128), cutile_copy, (x, y)),
        lambda x, y: ct.launch(None, (len(x),), cutile_center, (x, y)),
        lambda a, b, c: ct.launch(None, blocks(c, 64, 64), cutile_multiply, (a, b, c)),
    ),
    "triton": Kernels(
        lambda x, y: triton_copy[blocks(x, 4, 128)](*described(x, y)),
        lambda x, y: triton_center[(len(x),)](*described(x, y)),
        lambda a, b, c: triton_multiply[blocks(c, 64, 64)](*described(a, b, c)),
    ),
}
