"""`T.im2col`."""

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import TileError


def patches(image, side, stride, dilation, pad):
    padded = np.pad(image, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    span = (side - 1) * dilation + 1
    rows = [
        each[y : y + span : dilation, x : x + span : dilation].ravel()
        for each in padded
        for y in range(0, padded.shape[1] - span + 1, stride)
        for x in range(0, padded.shape[2] - span + 1, stride)
    ]
    return np.reshape(rows, (len(rows), side * side * image.shape[3]))


@pytest.mark.parametrize("tile", [(16, 8), (1, 5), (7, 1)], ids=str)
@pytest.mark.parametrize("options", [(3, 1, 1, 1), (2, 3, 2, 0)], ids=str)
def test_tiles_of_patches_with_zeros_around_them(target, options, tile):
    (rows, columns), sizes = tile, T.dynamic("n, h, w, c")

    @tilelang.jit
    def kernel(X: T.Tensor(sizes, "int32")):
        Out = T.empty((80, 40), "int32")
        with T.Kernel(T.ceildiv(80, rows), T.ceildiv(40, columns)) as (i, j):
            stages = T.alloc_shared((2, rows, columns), "int32")
            T.c2d_im2col(X, stages[1, :, :], i - 1, j - 1, *options)
            T.copy(stages[1, :, :], Out[i * rows, j * columns])
        return Out

    for shape in [(2, 5, 6, 3), (2, 2, 6, 1), (0, 4, 4, 2), (1, 4, 4, 0)]:
        image = integers(*shape)
        expected = np.pad(patches(image, *options), [(rows, 80), (columns, 40)])
        same(run(target, kernel, image), expected[:80, :40])


@pytest.mark.parametrize(
    ("image", "tile", "options", "message"),
    [
        ((4, 4, 4), (8, 8), (3, 1, 1, 1), "a whole tensor of"),
        ((1, 4, 4, 4), (2, 8, 8), (3, 1, 1, 1), r"fills a matrix, not \(2, 8, 8\)"),
        ((1, 4, 4, 4), (8, 8), (3, 0, 1, 1), "the stride .* at least 1"),
        ((1, 4, 4, 4), (8, 8), (3, 1, 1, -1), "the padding .* at least 0"),
        ((1, 1, 4, 4), None, (3, 1, 1, 1), "cannot write to `X`"),
    ],
)
def test_bad_arguments(image, tile, options, message):
    with pytest.raises(TileError, match=message) as caught:

        @T.prim_func
        def kernel(X: T.Tensor(image, "int32")):
            with T.Kernel(1):
                T.im2col(X, T.alloc_shared(tile, "int32") if tile else X, 0, 0, *options)

    assert __file__ in str(caught.value)
