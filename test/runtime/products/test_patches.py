"""Convolutions whose patches the copy engine loads, and those that it must leave to threads."""

import pytest
import torch
from product_checks import assert_exact, integers, poisoned

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

BY_ENGINE = "which the copy engine fills"
OUTPUTS = 64


def count(size, side, stride, pad, dilation):
    return (size + 2 * pad - dilation * (side - 1) - 1) // stride + 1


def operands(target, shape, taps, *options, outputs=OUTPUTS, dtype=torch.float16):
    """The image, the filters, room for the result, and PyTorch's."""
    image = integers(target, *shape, dtype=dtype)
    filters = integers(target, outputs, *taps, shape[3], dtype=dtype)
    first = (each.cpu().double().permute(0, 3, 1, 2) for each in (image, filters))
    expected = torch.conv2d(*first, None, *options).permute(0, 2, 3, 1).flatten(0, 2)
    return image, filters.flatten(1), poisoned(target, *expected.shape), expected.to(target.device)


def assert_explains(target, text, kernel, *arguments, **options):
    if target.name == "sim:sm_90a" or (
        target.name == "cuda" and torch.cuda.get_device_capability() == (9, 0)
    ):
        assert text in str(kernel.explain(*arguments, **options))


@tilelang.jit
def by_im2col(shape, side, stride, pad, dilation, tile=(64, OUTPUTS, 64), dtype="float16", skip=0):
    """The first `skip` tiles of the result are for pixels before the first."""
    (rows, columns, depth), k, m = tile, side * side * shape[3], T.dynamic("m")

    @T.prim_func
    def kernel(
        X: T.Tensor(shape, dtype),
        F: T.Tensor((columns, k), dtype),
        Out: T.Tensor((m, columns), "float32"),
    ):
        with T.Kernel(T.ceildiv(m, rows)) as row:
            patches = T.alloc_shared((rows, depth), dtype)
            weights = T.alloc_shared((columns, depth), dtype)
            total = T.alloc_fragment((rows, columns), "float32")
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, depth)):
                T.im2col(X, patches, row - skip, step, side, stride, dilation, pad)
                T.copy(F[0, step * depth], weights)
                T.gemm(patches, weights, total, transpose_B=True)
            T.copy(total, Out[row * rows, 0])

    return kernel


def check_im2col(target, text, shape, side, *options, tile=(64, OUTPUTS, 64), dtype="float16"):
    *arguments, expected = operands(
        target, shape, (side, side), *options, outputs=tile[1], dtype=getattr(torch, dtype)
    )
    kernel = by_im2col(shape, side, *options, tile, dtype)
    kernel(*arguments)
    assert_exact(arguments[2], expected)
    assert_explains(target, text, kernel, *arguments)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((3, 7, 9, 64), (3, 1, 1, 1)),
        ((5, 8, 11, 128), (3, 2, 1, 1)),
        ((2, 13, 10, 64), (3, 3, 4, 2)),
        ((4, 9, 12, 192), (1, 2, 0, 1)),
        ((9, 20, 27, 64), (2, 8, 0, 5)),
        ((40, 3, 6, 64), (3, 1, 0, 1)),
        ((40, 6, 3, 64), (3, 1, 0, 1)),
        ((1, 3, 2, 64), (3, 1, 127, 127)),
    ],
    ids=str,
)
def test_stride_padding_and_dilation(target, shape, options):
    check_im2col(target, BY_ENGINE, shape, *options)


@pytest.mark.parametrize(
    ("tile", "channels", "dtype"),
    [
        ((256, 64, 16), 48, "float16"),
        ((192, 64, 32), 32, "bfloat16"),
        ((192, 256, 64), 64, "float16"),
        ((64, 64, 128), 128, "float16"),
        ((64, 64, 32), 64, "float32"),
    ],
    ids=str,
)
def test_other_tiles(target, tile, channels, dtype):
    check_im2col(target, BY_ENGINE, (3, 10, 9, channels), 3, 1, 1, 1, tile=tile, dtype=dtype)


def test_a_warpgroup_for_each_of_three_tiles_of_rows(target):
    check_im2col(target, "runs on 384", (5, 9, 9, 64), 3, 1, 1, 1, tile=(192, 128, 64))


def test_blocks_in_pairs(target):
    check_im2col(target, "in pairs", (5, 11, 11, 64), 3, 1, 1, 1, tile=(128, 256, 64))


@pytest.mark.parametrize(
    ("shape", "options", "reason"),
    [
        ((2, 5, 6, 20), (3, 1, 1, 1), "the channels may be no multiple of the tile's columns"),
        ((2, 5, 6, 96), (3, 1, 1, 1), "the channels may be no multiple of the tile's columns"),
        ((2, 20, 21, 64), (2, 9, 1, 1), "the stride is over 8"),
        ((1, 3, 2, 64), (3, 1, 129, 129), "the padding or the filter's reach"),
    ],
    ids=str,
)
def test_what_threads_load(target, shape, options, reason):
    check_im2col(target, reason, shape, *options)


def test_an_unaligned_image(target):
    image, filters, out, expected = operands(target, (2, 5, 6, 64), (3, 3), 1, 1)
    image = torch.cat([image.new_zeros(1), image.flatten()])[1:].view_as(image)
    kernel = by_im2col(tuple(image.shape), 3, 1, 1, 1)
    kernel(image, filters, out)
    assert_exact(out, expected)
    assert_explains(target, "its pixels start on 16-byte", kernel, image, filters, out)


def test_sizes_known_at_run_time_and_tiles_outside_the_matrix(target):
    kernel = by_im2col((*T.dynamic("n, h, w"), 64), 3, 2, 1, 1, skip=1)
    for shape in [(3, 9, 12, 64), (70, 1, 2, 64), (0, 4, 4, 64)]:
        image, filters, _, inside = operands(target, shape, (3, 3), 2, 1)
        expected = torch.nn.functional.pad(inside, (0, 0, 64, 130))
        out = poisoned(target, *expected.shape)
        kernel(image, filters, out)
        assert_exact(out, expected)
        assert_explains(target, BY_ENGINE if shape[0] else "not empty", kernel, image, filters, out)


@tilelang.jit
def by_hand(shape, taps, strides, pads):
    """It divides the pixels in another way, and goes through the filter backwards."""
    height, width = (count(*each, 1) for each in zip(shape[1:3], taps, strides, pads, strict=True))
    m, channels = shape[0] * height * width, shape[3]
    k = taps[0] * taps[1] * channels

    @T.prim_func
    def kernel(
        X: T.Tensor(shape, "float16"),
        F: T.Tensor((OUTPUTS, k), "float16"),
        Out: T.Tensor((m, OUTPUTS), "float32"),
    ):
        with T.Kernel(T.ceildiv(m, 64)) as row:
            patches, weights = (T.alloc_shared((64, 64), "float16") for _ in range(2))
            total = T.alloc_fragment((64, OUTPUTS), "float32")
            T.clear(total)
            for step in T.Pipelined(k // 64):
                for i, j in T.Parallel(64, 64):
                    pixel, column = row * 64 + i, step * 64 + j
                    y = pixel % (height * width) // width * strides[0] - pads[0]
                    x = pixel % width * strides[1] - pads[1]
                    y += taps[0] - 1 - column // (taps[1] * channels)
                    x += taps[1] - 1 - column // channels % taps[1]
                    is_inside = y >= 0 and x >= 0 and y < shape[1] and x < shape[2]
                    patches[i, j] = T.if_then_else(
                        is_inside, X[pixel // (height * width), y, x, column % channels], 0
                    )
                T.copy(F[0, step * 64], weights)
                T.gemm(patches, weights, total, transpose_B=True)
            T.copy(total, Out[row * 64, 0])

    return kernel


def test_a_gather_written_by_hand(target):
    shape, taps, *options = (3, 9, 11, 128), (2, 5), (1, 2), (0, 3)
    image, filters, out, expected = operands(target, shape, taps, *options)
    arguments = image, filters.unflatten(1, (10, -1)).flip(1).flatten(1), out
    kernel = by_hand(shape, taps, *options)
    kernel(*arguments)
    assert_exact(out, expected)
    assert_explains(target, BY_ENGINE, kernel, *arguments)


@triton.jit
def by_pointers(
    x,
    f,
    out,
    N,
    H,
    W,
    P,
    Q,
    spare,
    C: tl.constexpr,
    STRIDE: tl.constexpr,
    PAD: tl.constexpr,
    SPARES: tl.constexpr,
):
    """With `SPARES`, the last `spare` pixels get zeros."""
    pixels, lanes = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)
    n, p, q = pixels // (P * Q), pixels % (P * Q) // Q, pixels % Q
    total = tl.zeros((64, 64), tl.float32)
    for step in range(9 * C // 64):
        tap, channels = step // (C // 64), step % (C // 64) * 64 + lanes[None, :]
        h, w = p * STRIDE + tap // 3 - PAD, q * STRIDE + tap % 3 - PAD
        live = pixels < N * P * Q - (spare if SPARES else 0)
        if PAD:
            live &= (h >= 0) & (h < H) & (w >= 0) & (w < W)
        patches = tl.load(x + ((n * H + h) * W + w) * C + channels, live, 0.0)
        weights = tl.load(f + lanes[:, None] * 9 * C + step * 64 + lanes[None, :])
        total = tl.dot(patches, weights.T, total)
    tl.store(out + pixels * 64 + lanes[None, :], total, pixels < N * P * Q)


@pytest.mark.parametrize(("stride", "pad", "spare"), [(1, 1, 0), (2, 2, 0), (2, 0, 0), (1, 1, 5)])
def test_pointers_and_masks(target, stride, pad, spare):
    shape = 3, 9, 11, 128
    *arrays, expected = operands(target, shape, (3, 3), stride, pad)
    sizes = (count(size, 3, stride, pad, 1) for size in shape[1:3])
    arguments = *arrays, *shape[:3], *sizes, spare, shape[3], stride, pad, spare != 0
    grid = (triton.cdiv(len(expected), 64),)
    by_pointers[grid](*arguments)
    expected[len(expected) - spare :] = 0
    assert_exact(arrays[2], expected)
    text = "a mask is not a bound" if spare else BY_ENGINE
    assert_explains(target, text, by_pointers, *arguments, grid=grid)


@triton.jit
def by_taps(x, f, out, N, H, W, C, P, Q, R, S, image_step, line_step, pad):
    """With a loop for each axis of the filter, no size need be a constant."""
    pixels, lanes = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)
    n, p, q = pixels // Q // P, pixels // Q % P, pixels % Q
    total = tl.zeros((64, 64), tl.float32)
    for r in range(R):
        for s in range(S):
            h, w = p * 8 + r - pad, q * 8 + s - pad
            live = (n < N) & (h >= 0) & (h < H) & (w >= 0) & (w < W)
            for start in range(0, C, 64):
                c = start + lanes[None, :]
                patches = tl.load(x + n * image_step + h * line_step + w * C + c, live & (c < C), 0)
                weights = tl.load(f + ((lanes[:, None] * R + r) * S + s) * C + c, c < C, 0)
                total = tl.dot(patches, weights.T, total)
    tl.store(out + pixels * 64 + lanes[None, :], total, n < N)


@pytest.mark.parametrize("pad", [2, 130], ids=["fits a map", "fails the test at run time"])
def test_a_loop_for_each_tap(target, pad):
    shape, taps = (2, 19, 27, 80), (3, 2)
    *arrays, expected = operands(target, shape, taps, 8, pad)
    sizes = (count(size, side, 8, pad, 1) for size, side in zip(shape[1:3], taps, strict=True))
    arguments = *arrays, *shape, *sizes, *taps, *arrays[0].stride()[:2], pad
    grid = (triton.cdiv(len(expected), 64),)
    by_taps[grid](*arguments)
    assert_exact(arrays[2], expected)
    assert_explains(target, BY_ENGINE, by_taps, *arguments, grid=grid)
