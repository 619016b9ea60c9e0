"""RMSNorm over the rows of a matrix, with its gradients, in cuTile."""

import torch

import tilec.cutile as ct

ROWS_PER_BLOCK = 16


def load_floats(array, index, shape):
    return ct.load(array, index, shape, padding_mode=ct.PaddingMode.ZERO).astype(ct.float32)


@ct.kernel
def forward_row(x, weight, y, inverse_rms, eps, tile_width: ct.Constant[int]):
    i = ct.bid(0)
    row = load_floats(x, (i, 0), (1, tile_width))
    scale = ct.rsqrt(ct.sum(row * row) / x.shape[1] + eps)
    ct.store(inverse_rms, (i,), scale)
    ct.store(y, (i, 0), (row * scale * load_floats(weight, (0,), (tile_width,))).astype(y.dtype))


@ct.kernel
def backward_rows(x, weight, inverse_rms, dy, dx, dweight, tile_width: ct.Constant[int]):
    """Every row adds to `dweight`, so a block sums over several before it pays for atomics."""
    weights = load_floats(weight, (0,), (tile_width,))
    partial = ct.zeros((1, tile_width), ct.float32)
    first = ct.bid(0) * ROWS_PER_BLOCK
    for i in range(first, min(first + ROWS_PER_BLOCK, x.shape[0])):
        scale = ct.load(inverse_rms, (i,), ())
        normalized = load_floats(x, (i, 0), (1, tile_width)) * scale
        gradient = load_floats(dy, (i, 0), (1, tile_width))
        partial += gradient * normalized
        gradient *= weights
        along = ct.sum(gradient * normalized) / x.shape[1]
        ct.store(dx, (i, 0), ((gradient - normalized * along) * scale).astype(dx.dtype))
    columns = ct.arange(tile_width, dtype=ct.int32)[None, :]
    ct.atomic_add(dweight, columns, partial, memory_order=ct.MemoryOrder.RELAXED)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, eps):
        y = torch.empty_like(x)
        inverse_rms = x.new_empty(len(x), dtype=torch.float32)
        ctx.tile_width = 1 << (len(weight) - 1).bit_length()
        ct.launch(None, (len(x),), forward_row, (x, weight, y, inverse_rms, eps, ctx.tile_width))
        ctx.save_for_backward(x, weight, inverse_rms)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, weight, inverse_rms = ctx.saved_tensors
        dx, dweight = torch.empty_like(x), torch.zeros_like(weight, dtype=torch.float32)
        arguments = (x, weight, inverse_rms, dy, dx, dweight, ctx.tile_width)
        ct.launch(None, (ct.cdiv(len(x), ROWS_PER_BLOCK),), backward_rows, arguments)
        return dx, dweight.to(weight.dtype), None


def rms_norm(x, weight, eps=1e-6):
    return RMSNorm.apply(x, weight, eps)
