import tilelang
import tilelang.language as T

TILE = 64


@tilelang.jit
def softmax(x, y):
    height, width = T.const("height, width")
    x: T.Tensor((height, width), T.float16)
    y: T.Tensor((height, width), T.float16)
    with T.Kernel(height, threads=128) as row:
        values = T.alloc_fragment((1, width), T.float32)
        peak = T.alloc_fragment((1,), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        T.copy(x[row, 0], values)
        T.reduce_max(values, peak, dim=1)
        for i, j in T.Parallel(1, width):
            values[i, j] = T.__exp(values[i, j] - peak[i])
        T.reduce_sum(values, total, dim=1)
        for i, j in T.Parallel(1, width):
            values[i, j] *= T.fast_rcp(total[i])
        T.copy(values, y[row, 0])


@tilelang.jit
def rms_norm(x, weight, eps: T.float32, y):
    height, width = T.const("height, width")
    x: T.Tensor((height, width), T.float16)
    weight: T.Tensor((width,), T.float16)
    y: T.Tensor((height, width), T.float16)
    with T.Kernel(height, threads=128) as row:
        values = T.alloc_fragment((1, width), T.float32)
        squares = T.alloc_fragment((1, width), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        T.copy(x[row, 0], values)
        for i, j in T.Parallel(1, width):
            squares[i, j] = values[i, j] * values[i, j]
        T.reduce_sum(squares, total, dim=1)
        for i, j in T.Parallel(1, width):
            values[i, j] = values[i, j] * T.rsqrt(total[i] / width + eps) * weight[j]
        T.copy(values, y[row, 0])


@tilelang.jit
def transpose(x, y):
    height, width = T.const("height, width")
    x: T.Tensor((height, width), T.float16)
    y: T.Tensor((width, height), T.float16)
    with T.Kernel(T.ceildiv(width, TILE), T.ceildiv(height, TILE), threads=128) as (column, row):
        tile = T.alloc_shared((TILE, TILE), T.float16)
        T.copy(x[row * TILE, column * TILE], tile)
        for j, i in T.Parallel(TILE, TILE):
            y[column * TILE + j, row * TILE + i] = tile[i, j]
