"""Softmax over the rows of a matrix, in Triton."""

import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def softmax_row(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    offsets = tl.program_id(0).to(tl.int64) * width + columns
    row = tl.load(x + offsets, inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), inside)


def softmax(x):
    x = x.contiguous()
    y = torch.empty_like(x)
    height, width = x.shape
    if y.numel():
        softmax_row[(height,)](x, y, width, BLOCK=triton.next_power_of_2(width))
    return y
