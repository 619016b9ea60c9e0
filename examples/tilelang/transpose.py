"""A transpose through shared memory, in TileLang. tilec adds the barrier and the swizzle."""

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@tilelang.jit
def transpose_tiles(x, y, dtype, TILE: int = 64):
    height, width = T.dynamic("height, width")
    x: T.Tensor((height, width), dtype)
    y: T.Tensor((width, height), dtype)

    with T.Kernel(T.ceildiv(width, TILE), T.ceildiv(height, TILE)) as (column, row):
        tile = T.alloc_shared((TILE, TILE), dtype)
        T.copy(x[row * TILE, column * TILE], tile)
        for j, i in T.Parallel(TILE, TILE):
            y[column * TILE + j, row * TILE + i] = tile[i, j]


def transpose(x):
    y = x.new_empty(x.shape[::-1])
    transpose_tiles(x.contiguous(), y, x.dtype)
    return y
