"""Tiled views, and advanced indexing of arrays."""

import operator

import pytest
import torch
from cutile_checks import assert_same, launch

import tilec.cutile as ct


def counting(target, *shape):
    return torch.arange(torch.Size(shape).numel(), device=target.device).reshape(shape).int()


@pytest.mark.parametrize("steps", [None, (1, 6)])
def test_a_view_loads_windows(target, steps):
    @ct.kernel
    def window_maxima(x, out):
        view = x.tiled_view((2, 4), padding_mode=ct.PaddingMode.NEG_INF, traversal_steps=steps)
        for i in range(view.num_tiles(0)):
            for j in range(view.num_tiles(-1)):
                out.tiled_view(()).store((i, j), ct.max(view.load((i, j))))

    x = -counting(target, 5, 14).float() - 1
    rows, columns = steps or (2, 4)
    out = torch.zeros_like(x)
    expected = out.clone()
    firsts = x[::rows, ::columns]
    expected[: firsts.shape[0], : firsts.shape[1]] = firsts
    launch(window_maxima, x, out)
    assert_same(out, expected)


def test_a_view_stores_broadcast_tiles_and_leaves_gaps(target):
    @ct.kernel
    def fill(out):
        view = out.tiled_view(2, traversal_steps=3)
        ct.static_assert((view.tile_shape, view.dtype) == ((2,), ct.int32))
        view.store(ct.bid(0), ct.bid(0) + 1)

    out = torch.zeros(9, dtype=torch.int32, device=target.device)
    launch(fill, out[:7], grid=(3,))
    assert out.tolist() == [1, 1, 0, 2, 2, 0, 3, 0, 0]


def test_atomic_stores_of_overlapping_tiles(target):
    combine = {"add": operator.add, "max": max, "min": min}
    combine |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
    names = tuple(combine)

    @ct.kernel
    def update(out):
        view = out.tiled_view((1, 4), traversal_steps=(1, 2))
        for row, name in ct.static_iter(enumerate(names)):
            values = ct.arange(4, dtype=ct.int32) * 3 + ct.bid(0)
            getattr(view, "atomic_store_" + name)((row, ct.bid(0)), values)

    out = torch.full((6, 5), 5, dtype=torch.int32, device=target.device)
    expected = out.tolist()
    for row, function in zip(expected, combine.values(), strict=True):
        for block, k in [(b, k) for b in (0, 1) for k in range(4 - b)]:
            row[2 * block + k] = function(row[2 * block + k], 3 * k + block)
    launch(update, out, grid=(2,))
    assert out.tolist() == expected


def test_advanced_indexing_picks_columns(target):
    @ct.kernel
    def move(x, columns, out, first):
        picked = ct.load(columns, 0, 3)
        tile = ct.load_advanced_indexing(x, (ct.Slice(first, 4), picked))
        ct.store_advanced_indexing(out, (picked, ct.Slice(1, 4)), tile.transpose())

    x, out = counting(target, 5, 6), torch.full((8, 4), -1, device=target.device).int()
    expected = out.clone()
    expected[[4, 0], 1:], expected[7, 1:] = x[2:, [4, 0]].T, 0
    launch(move, x, torch.tensor([4, 7, 0], device=target.device), out, 2)
    assert_same(out, expected)
