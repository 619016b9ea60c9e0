"""Slices, lists and raw memory of arrays, and arrays that a branch or a loop chooses."""

from itertools import pairwise
from typing import Annotated

import numpy as np
import pytest
import torch
from cutile_checks import assert_same, launch, refused

import tilec.cutile as ct


def counting(target, *shape):
    return torch.arange(torch.Size(shape).numel(), device=target.device).reshape(shape).int()


def test_a_slice_pads_and_drops_at_its_own_ends(target):
    @ct.kernel
    def segments(x, bounds, out, sums):
        start, stop = (ct.load(bounds, ct.bid(0) + k, ()) for k in ct.static_iter(range(2)))
        rows = x.slice(0, start, stop).slice(-1, 1, 4)
        ct.static_assert(rows.shape[1] == 3)
        for i in range(ct.num_tiles(rows, 0, (4, 4))):
            tile = ct.load(rows, (i, 0), (4, 4), padding_mode=ct.PaddingMode.ZERO)
            ct.store(out.slice(0, start, stop), (i, 0), tile + rows.shape[0])
            ct.atomic_add(sums.slice(0, 1, 4), ct.bid(0), ct.sum(tile))

    x, bounds = counting(target, 6, 12).T, [0, 5, 5, 8, 11]
    out, sums = torch.zeros_like(x), x.new_zeros(6)
    expected = out.clone()
    for start, stop in pairwise(bounds):
        expected[start:stop, :3] = x[start:stop, 1:4]
        expected[start:stop, :4] += stop - start
    launch(segments, x, x.new_tensor(bounds), out, sums, grid=(4,))
    assert_same(out, expected)
    assert sums.tolist() == [0, x[:5, 1:4].sum(), 0, x[5:8, 1:4].sum(), 0, 0]


@pytest.mark.parametrize("is_chosen", [False, True])
def test_a_slice_that_is_too_long_stays_in_its_array(target, is_chosen):
    @ct.kernel
    def fill(x, stop):
        part = x.slice(0, 2, stop)
        if is_chosen and stop < 0:
            part = x
        ct.store(part, 0, ct.ones(16, ct.int32))

    x = torch.zeros(12, dtype=torch.int32, device=target.device)
    launch(fill, x[:5], 9)
    assert x.tolist() == [0, 0, 1, 1, 1] + [0] * 7


def test_a_list_is_indexed_at_run_time(target):
    @ct.kernel
    def double_each(sources, targets, sizes):
        x = sources[ct.bid(0)]
        ct.store(sizes, ct.bid(0), x.shape[0] * 10 + len(sources))
        ct.store(targets[ct.bid(0)], (0, 0), ct.load(x, (0, 0), (4, 8)) * 2)

    sources = [counting(target, 3, 8), counting(target, 5, 2).T, counting(target, 4, 9)[:, 2:]]
    targets = [x.new_full((5, 8), -1) for x in sources]
    sizes = sources[0].new_zeros(4)
    launch(double_each, sources, targets, sizes, grid=(4,))
    assert sizes.tolist() == [33, 23, 43, 3]
    for x, out in zip(sources, targets, strict=True):
        expected = torch.zeros_like(out)
        expected[: x.shape[0], : x.shape[1]], expected[4] = 2 * x, -1
        assert_same(out, expected)


@ct.kernel
def total(arrays: Annotated[list, ct.ListAnnotation(element=ct.IndexedWithInt64)], out):
    ct.static_assert(arrays[-1].shape[0].dtype == ct.int64)
    result = ct.zeros(1024, out.dtype)
    for i in range(len(arrays)):
        result += ct.load(arrays[i], ct.bid(0), 1024)
    ct.store(out, ct.bid(0), result)


def test_lists_of_other_lengths_and_strides_get_their_own_kernels():
    x = np.arange(16, dtype=np.float32)
    x.flags.writeable = False  # So the launch must see that no list is written.
    for arrays in ([x[:8], x[8:]], [x[:8]], [x[::2], x[8:]]):
        launch(total, arrays, out := np.zeros(8, np.float32))
        assert out.tolist() == sum(arrays).tolist()


def test_a_list_is_read_in_vectors():
    arrays = [torch.zeros(2048) for _ in range(3)]
    assert "ld.global.v4" in total.ptx(arrays[:2], arrays[2], grid=(2,)).replace(".nc", "")


@pytest.mark.parametrize(
    "arrays, match",
    [
        ([], "has: none"),
        ([np.zeros(2), 1], "takes arrays, not 1"),
        ([np.zeros(2), np.zeros(2, np.int8)], "float64.*; 1-D array of int8"),
    ],
)
def test_a_list_holds_arrays_of_one_type(arrays, match):
    with pytest.raises(ValueError, match=match):
        launch(total, arrays, np.zeros(2))


def test_a_list_that_is_indexed_at_run_time_has_a_limit():
    with pytest.raises(ct.TileUnsupportedFeatureError, match="65 arrays is not supported"):
        launch(total, [np.zeros(2)] * 65, np.zeros(2))


def test_loops_and_branches_choose_arrays_and_views(target):
    @ct.kernel
    def ping_pong(a, b, steps):
        for _ in range(steps):
            ct.store(b, 0, ct.load(a, 0, 8) + 1)
            a, b = b, a
        view = a.tiled_view(1) if steps > 2 else b.tiled_view(1)
        view.store(0, -1)

    a, b = counting(target, 5), counting(target, 12)[::2] * 0
    launch(ping_pong, a, b, 3)
    assert (a.tolist(), b.tolist()) == ([2, 3, 4, 5, 6], [-1, 4, 5, 6, 7, 1])


def test_arrays_of_two_types_do_not_merge():
    @ct.kernel
    def choose(a, b):
        ct.store(a if ct.bid(0) else b, 0, 1)  # here

    refused(ct.TileTypeError, "float64 and 1-D array of int8", choose, np.ones(1), np.ones(1, "i1"))


def test_raw_memory_counts_elements_and_ignores_strides(target):
    @ct.kernel
    def shuffle(x, out, old):
        at = ct.arange(8, dtype=ct.int32)
        tile = x.slice(1, 1, 2).get_raw_memory().load_offset(at, mask=at < 5, padding_value=-1)
        memory = out.get_raw_memory()
        memory.store_offset(7 - at, tile, mask=at != 0)
        ct.store(old, (0, 0), memory.atomic_add_offset(at, 10, mask=at < 2)[None])
        ct.store(old, (1, 0), memory.atomic_cas_offset(at, 9, at, mask=at < 6)[None])

    x = counting(target, 3, 6)
    out, old = x.new_zeros(8), x.new_zeros(2, 8)
    launch(shuffle, x.T, out, old)
    assert old.tolist() == [[-1, -1, 0, 0, 0, 0, 0, 0], [9, 9, -1, 10, 9, 8, 9, 9]]
    assert out.tolist() == [0, 1, -1, 10, 4, 8, 7, 0]


def test_a_dependent_launch_sees_what_the_last_kernel_wrote(target):
    @ct.kernel
    def double(x):
        ct.grid_dependency_control_launch_dependents()
        ct.grid_dependency_control_wait()
        ct.store(x, 0, ct.load(x, 0, 4) * 2)

    x = counting(target, 4)
    for _ in range(2):
        ct.launch(None, (1,), double, (x,), programmatic_dependent_launch=True)
    assert x.tolist() == [0, 4, 8, 12]
    with pytest.raises(TypeError, match="no keyword `cooperative`"):
        ct.launch(None, (1,), double, (x,), cooperative=True)
