import triton
import triton.language as tl

TILE = 64


@triton.jit
def softmax_row(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    offsets = tl.program_id(0) * width + columns
    values = tl.load(x + offsets, mask=inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), mask=inside)


@triton.jit
def rms_norm_row(x, weight, y, width, eps, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    offsets = tl.program_id(0) * width + columns
    values = tl.load(x + offsets, mask=inside, other=0.0).to(tl.float32)
    inverse_rms = tl.rsqrt(tl.sum(values * values, axis=0) / width + eps)
    scaled = values * inverse_rms * tl.load(weight + columns, mask=inside)
    tl.store(y + offsets, scaled, mask=inside)


@triton.jit
def transpose_tile(x, y, height, width, TILE: tl.constexpr):
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = (rows[:, None] < height) & (columns[None, :] < width)
    tile = tl.load(x + rows[:, None] * width + columns[None, :], mask=inside)
    inside = (columns[:, None] < width) & (rows[None, :] < height)
    tl.store(y + columns[:, None] * height + rows[None, :], tl.trans(tile), mask=inside)


def softmax(x, y, **options):
    height, width = x.shape
    softmax_row[(height,)](x, y, width, triton.next_power_of_2(width), **options)


def rms_norm(x, weight, eps, y, **options):
    height, width = x.shape
    rms_norm_row[(height,)](x, weight, y, width, eps, triton.next_power_of_2(width), **options)


def transpose(x, y, **options):
    height, width = x.shape
    grid = (triton.cdiv(width, TILE), triton.cdiv(height, TILE))
    transpose_tile[grid](x, y, height, width, TILE, **options)
