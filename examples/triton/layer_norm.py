"""LayerNorm over the rows of a matrix, with its gradients, in Triton."""

import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def forward_row(x, weight, bias, y, means, scales, width, eps, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    row = tl.load(x + i * width + columns, inside, other=0).to(tl.float32)
    mean = tl.sum(row) / width
    centered = tl.where(inside, row - mean, 0)
    scale = tl.rsqrt(tl.sum(centered * centered) / width + eps)
    tl.store(means + i, mean)
    tl.store(scales + i, scale)
    result = centered * scale * tl.load(weight + columns, inside) + tl.load(bias + columns, inside)
    tl.store(y + i * width + columns, result, inside)


@triton.jit
def input_gradient_row(x, weight, means, scales, dy, dx, width, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    offsets = i * width + columns
    scale = tl.load(scales + i)
    normalized = (tl.load(x + offsets, inside, other=0) - tl.load(means + i)) * scale
    gradient = tl.load(dy + offsets, inside, other=0).to(tl.float32)
    gradient *= tl.load(weight + columns, inside, other=0)
    correction = (tl.sum(gradient) + normalized * tl.sum(gradient * normalized)) / width
    tl.store(dx + offsets, (gradient - correction) * scale, inside)


@triton.jit
def parameter_gradients(x, means, scales, dy, dweight, dbias, height, width, TILE: tl.constexpr):
    """A block sums a strip of columns over all rows, so the result is the same in every run."""
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)
    products = tl.zeros((TILE, TILE), tl.float32)
    gradients = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, height, TILE):
        rows = (first + tl.arange(0, TILE))[:, None]
        inside = (rows < height) & (columns < width)
        offsets = rows.to(tl.int64) * width + columns
        mean = tl.load(means + rows, rows < height, other=0)
        scale = tl.load(scales + rows, rows < height, other=0)
        gradient = tl.load(dy + offsets, inside, other=0).to(tl.float32)
        products += gradient * (tl.load(x + offsets, inside, other=0) - mean) * scale
        gradients += gradient
    tl.store(dweight + columns, tl.sum(products, axis=0), columns < width)
    tl.store(dbias + columns, tl.sum(gradients, axis=0), columns < width)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, bias, eps):
        height, width = x.shape
        y = torch.empty_like(x)
        means, scales = x.new_empty((2, height), dtype=torch.float32)
        ctx.block = triton.next_power_of_2(max(width, 1))
        forward_row[(height,)](x, weight, bias, y, means, scales, width, eps, ctx.block)
        ctx.save_for_backward(x, weight, means, scales)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, weight, means, scales = ctx.saved_tensors
        height, width = x.shape
        dy = dy.contiguous()
        dx, dweight, dbias = map(torch.empty_like, (x, weight, weight))
        input_gradient_row[(height,)](x, weight, means, scales, dy, dx, width, ctx.block)
        strips = (triton.cdiv(width, 32),)
        parameter_gradients[strips](x, means, scales, dy, dweight, dbias, height, width, TILE=32)
        return dx, dweight, dbias, None


def layer_norm(x, weight, bias, eps=1e-5):
    return LayerNorm.apply(x.contiguous(), weight.contiguous(), bias.contiguous(), eps)
