"""A prefix sum of any length, in cuTile."""

import torch

import tilec.cutile as ct


@ct.kernel
def sum_tiles(x, totals, tile_size: ct.Constant[int]):
    index = (ct.bid(0),)
    tile = ct.load(x, index, (tile_size,), padding_mode=ct.PaddingMode.ZERO)
    ct.store(totals, index, ct.sum(tile))


@ct.kernel
def scan_tiles(x, running_totals, y, tile_size: ct.Constant[int]):
    i = ct.bid(0)
    before = ct.gather(running_totals, i - 1)  # The first tile's is outside, which gives zero.
    ct.store(y, (i,), before + ct.cumsum(ct.load(x, (i,), (tile_size,))))


def prefix_sum(x, tile_size=1024):
    """Each tile starts from the sum of the tiles before it, which is a shorter prefix sum."""
    count = ct.cdiv(len(x), tile_size)
    totals, y = x.new_empty(count), torch.empty_like(x)
    if count > 1:
        ct.launch(None, (count,), sum_tiles, (x, totals, tile_size))
        totals = prefix_sum(totals, tile_size)
    ct.launch(None, (count,), scan_tiles, (x, totals, y, tile_size))
    return y
