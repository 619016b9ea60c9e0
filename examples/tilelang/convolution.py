"""A 2-D convolution in TileLang, as a product of the image's patches and the filters."""

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@tilelang.jit(out_idx=-1)
def convolve(shape, outputs, side, stride, padding, dilation, dtype, tile_m=128, tile_n=128):
    """`shape` is (batch, height, width, channels)."""
    height, width = (extent(each, side, stride, padding, dilation) for each in shape[1:3])
    m, k = shape[0] * height * width, side * side * shape[3]
    # The copy engine can load a tile whose columns are all of one tap.
    tile_k = next((each for each in (64, 32, 16) if shape[3] % each == 0), 64)

    @T.prim_func
    def convolve(
        image: T.Tensor(shape, dtype),
        filters: T.Tensor((outputs, k), dtype),
        out: T.Tensor((m, outputs), dtype),
    ):
        with T.Kernel(T.ceildiv(outputs, tile_n), T.ceildiv(m, tile_m)) as (column, row):
            patches = T.alloc_shared((tile_m, tile_k), dtype)
            weights = T.alloc_shared((tile_n, tile_k), dtype)
            total = T.alloc_fragment((tile_m, tile_n), T.float32)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, tile_k), num_stages=3):
                T.im2col(image, patches, row, step, side, stride, dilation, padding)
                T.copy(filters[column * tile_n, step * tile_k], weights)
                T.gemm(patches, weights, total, transpose_B=True)
            T.copy(total, out[row * tile_m, column * tile_n])

    return convolve


TILES = [(64, 64), (128, 64), (256, 64), (128, 128), (192, 128), (128, 256), (192, 256)]
tuned_convolve = tilelang.autotune(configs=[{"tile_m": m, "tile_n": n} for m, n in TILES])(convolve)


def extent(size, side, stride, padding, dilation):
    return (size + 2 * padding - dilation * (side - 1) - 1) // stride + 1


def conv2d(x, weight, stride=1, padding=0, dilation=1, tune=False):
    """As PyTorch's, for square filters. Operands with their channels last are not copied."""
    image, filters = (each.permute(0, 2, 3, 1).contiguous() for each in (x, weight))
    outputs, side = filters.shape[:2]
    options = side, stride, padding, dilation
    height, width = (extent(each, *options) for each in image.shape[1:3])
    if filters.shape[2:] != (side, image.shape[3]) or min(height, width) < 1:
        raise ValueError(f"filters of {tuple(weight.shape)} do not fit images of {tuple(x.shape)}")
    kernel = (tuned_convolve if tune else convolve)(tuple(image.shape), outputs, *options, x.dtype)
    out = kernel(image, filters.flatten(1))
    return out.view(len(x), height, width, outputs).permute(0, 3, 1, 2)
