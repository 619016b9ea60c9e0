"""Linear layers with 4-bit or 8-bit weights, as users of each language write them.

Each has a scale and a zero point for each `GROUP` of a row of weights, and packs the codes in its
own way.
"""

import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

GROUP = 128


def pack(codes, bits, dtype):
    """Neighbours in a row share an element, with the first in the lowest bits."""
    count = 8 * dtype.itemsize // bits
    padded = torch.nn.functional.pad(codes.long(), (0, -codes.shape[1] % count))
    shifts = bits * torch.arange(count, device=codes.device)
    return (padded.unflatten(1, (-1, count)) << shifts).sum(2).to(dtype)


@triton.jit
def words_down_columns(
    x,
    words,
    scales,
    zeros,
    out,
    m,
    n,
    k,
    zero_stride,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
):
    """The format of GPTQ: words of 8 codes down the depth, and of 8 zero points across."""
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    depths = tl.arange(0, K)
    inside = columns < n
    total = tl.zeros((M, N), tl.float32)
    for step in range(tl.cdiv(k, K)):
        at = step * K + depths
        left = tl.load(x + rows[:, None] * k + at, (rows[:, None] < m) & (at < k), 0)
        lines = at[:, None] // 8
        word = tl.load(words + lines * n + columns, (lines < tl.cdiv(k, 8)) & inside, 0)
        group = step * K // 128
        scale = tl.load(scales + group * n + columns, inside, 0)
        zero = tl.load(zeros + group * zero_stride + columns // 8, inside, 0)
        level = ((word >> (depths[:, None] % 8 * 4)) & 15) - ((zero >> (columns % 8 * 4)) & 15)
        total += tl.dot(left, level.to(scale.dtype) * scale)
    tl.store(out + rows[:, None] * n + columns, total, (rows[:, None] < m) & inside)


@triton.jit
def interleaved_bytes(
    x, packed, scales, zeros, out, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr
):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    inside, groups, width = columns < n, tl.cdiv(k, K), tl.cdiv(k, 2)
    total = tl.zeros((M, N), tl.float32)
    for group in range(groups):
        at, place = group * K + tl.arange(0, K), group * (K // 2) + tl.arange(0, K // 2)
        left = tl.load(x + rows[:, None] * k + at, (rows[:, None] < m) & (at < k), 0)
        both = tl.load(
            packed + columns[:, None] * width + place, inside[:, None] & (place < width), 0
        )
        scale = tl.load(scales + columns * groups + group, inside, 0)
        zero = tl.load(zeros + columns * groups + group, inside, 0).to(scale.dtype)
        codes = tl.interleave(both & 15, both >> 4).to(scale.dtype)
        total += tl.dot(left, tl.trans((codes - zero[:, None]) * scale[:, None]))
    tl.store(out + rows[:, None] * n + columns, total, (rows[:, None] < m) & inside)


@ct.kernel
def broadcast_shifts(
    x, packed, scales, zeros, out, bits: ct.Constant[int], M: ct.Constant[int], N: ct.Constant[int]
):
    row, column, padding = ct.bid(0), ct.bid(1), ct.PaddingMode.ZERO
    shifts = (ct.arange(8 // bits, dtype=ct.int32) * bits).reshape((1, 1, 8 // bits))
    total = ct.zeros((M, N), ct.float32)
    for group in range(ct.cdiv(x.shape[1], GROUP)):
        left = ct.load(x, (row, group), (M, GROUP), padding_mode=padding)
        both = ct.load(packed, (column, group), (N, GROUP * bits // 8), padding_mode=padding)
        scale = ct.load(scales, (column, group), (N, 1), padding_mode=padding)
        zero = ct.load(zeros, (column, group), (N, 1), padding_mode=padding)
        codes = ((both[:, :, None].astype(ct.int32) >> shifts) & (2**bits - 1)).reshape((N, GROUP))
        weights = (codes - zero.astype(ct.int32)).astype(x.dtype) * scale
        total = ct.mma(left, ct.transpose(weights), total)
    ct.store(out, (row, column), total.astype(out.dtype))


@tilelang.jit
def copied_to_registers(x, packed, scales, zeros, out, step):
    """The codes are copied twice, the weights are `b` and shared, and a trip is `step` deep."""
    m, n, k, width, groups = T.dynamic("m, n, k, width, groups")
    x: T.Tensor((m, k), T.float16)
    packed: T.Tensor((n, width), T.uint8)
    scales: T.Tensor((n, groups), T.float16)
    zeros: T.Tensor((n, groups), T.uint8)
    out: T.Tensor((m, n), T.float16)

    with T.Kernel(T.ceildiv(m, 16), T.ceildiv(n, 64)) as (row, column):
        inputs = T.alloc_shared((16, step), T.float16)
        staged = T.alloc_shared((64, step // 2), T.uint8)
        codes = T.alloc_fragment((64, step // 2), T.uint8)
        weights = T.alloc_shared((64, step), T.float16)
        total = T.alloc_fragment((16, 64), T.float32)
        T.clear(total)
        for trip in T.Pipelined(T.ceildiv(k, step), num_stages=2):
            T.copy(x[row * 16, trip * step], inputs)
            T.copy(packed[column * 64, trip * step // 2], staged)
            T.copy(staged, codes)
            for i, j in T.Parallel(64, step):
                at, group = column * 64 + i, (trip * step + j) // GROUP
                level = ((codes[i, j // 2] >> (j % 2 * 4)) & 15) - T.cast(zeros[at, group], T.int32)
                weights[i, j] = T.cast(level, T.float16) * scales[at, group]
            T.gemm(inputs, weights, total, transpose_B=True)
        T.copy(total, out[row * 16, column * 64])


@tilelang.jit
def doubling_scales(x, codes, scales, out):
    """Each trip doubles the scales of the next, which must therefore not be loaded early."""
    x: T.Tensor((16, 8 * 32), T.float16)
    codes: T.Tensor((64, 8 * 32), T.int8)
    scales: T.Tensor((64, 9), T.float16)
    out: T.Tensor((16, 64), T.float32)

    with T.Kernel(1):
        inputs = T.alloc_shared((16, 32), T.float16)
        weights = T.alloc_fragment((64, 32), T.float16)
        total = T.alloc_fragment((16, 64), T.float32)
        T.clear(total)
        for trip in T.Pipelined(8, num_stages=2):
            T.copy(x[0, trip * 32], inputs)
            for i, j in T.Parallel(64, 32):
                weights[i, j] = T.cast(codes[i, trip * 32 + j], T.float16) * scales[i, trip]
            T.gemm(inputs, weights, total, transpose_B=True)
            for i in T.Parallel(64):
                scales[i, trip + 1] = 2 * scales[i, trip]
        T.copy(total, out)
