"""Softmax over the rows of a matrix, in cuTile."""

import torch

import tilec.cutile as ct


@ct.kernel
def softmax_row(x, y, tile_width: ct.Constant[int]):
    index = (ct.bid(0), 0)
    row = ct.load(x, index, (1, tile_width), padding_mode=ct.PaddingMode.NEG_INF)
    row = row.astype(ct.float32)
    powers = ct.exp(row - ct.max(row))
    ct.store(y, index, (powers / ct.sum(powers)).astype(y.dtype))


def softmax(x):
    y = torch.empty_like(x)
    height, width = x.shape
    ct.launch(None, (height,), softmax_row, (x, y, 1 << (width - 1).bit_length()))
    return y
