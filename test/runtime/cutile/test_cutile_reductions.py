"""Reductions and scans, of any extent and on any axis."""

import itertools
import math
import operator
import time

import numpy as np
import pytest
import torch
from cutile_checks import check, launch, refused

import tilec.cutile as ct

NAN, INF = math.nan, math.inf


def integers(*shape, dtype=torch.int32):
    return torch.randint(-9, 10, shape).to(dtype)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("shape", [(1, 3), (24, 80), (200, 3)])
def test_odd_shapes(target, shape, axis):
    def functions(x):
        forward, backward = ct.cumsum(x, axis), ct.cumsum(x, axis, reverse=True)
        return ct.sum(x, axis), ct.max(x, axis), ct.argmin(x, axis), forward, backward

    x = integers(*shape)
    backward = x.flip(axis).cumsum(axis).flip(axis)
    expected = x.sum(axis), x.amax(axis), x.argmin(axis), x.cumsum(axis), backward
    check(target, functions, (x,), [each.int() for each in expected])


def test_axes_and_keepdims(target):
    def functions(x):
        several = ct.sum(x), ct.min(x, (2, 0)), ct.sum(x, (1, -1), keepdims=True), ct.sum(x, ())
        return *several, ct.argmax(x), ct.argmax(x, keepdims=True), ct.argmax(x, 1, keepdims=True)

    x = integers(3, 5, 6)
    several = x.sum(), x.amin((0, 2)), x.sum((1, 2), keepdim=True), x
    positions = x.argmax(), x.argmax().reshape(1, 1, 1), x.argmax(1, keepdim=True)
    check(target, functions, (x,), [each.int() for each in (*several, *positions)])


@pytest.mark.parametrize("width", [72, 300])
def test_results_feed_the_tile_they_came_from(target, width):
    def center(x):
        x -= ct.max(x, 1, keepdims=True)
        return (x * ct.sum(x, 0) + ct.min(x),)

    x = integers(5, width)
    y = x - x.amax(1, keepdim=True)
    check(target, center, (x,), [(y * y.sum(0) + y.min()).int()])


def test_dtypes_are_kept_and_bools_are_counted(target):
    def functions(small, half):
        narrow = ct.sum(small), ct.prod(small | 1), ct.max(small), ct.cumprod(small | 1)
        return *narrow, ct.sum(half), ct.sum(half > 0), ct.max(half > 0), ct.cumsum(half > 0)

    small, half = torch.randint(256, (50,), dtype=torch.uint8), integers(50, dtype=torch.float16)
    odd, positive = small | 1, half > 0
    narrow = [each.byte() for each in (small.sum(), odd.prod(), small.max(), odd.cumprod(0))]
    counts = [each.int() for each in (positive.sum(), positive.max(), positive.cumsum(0))]
    check(target, functions, (small, half), [*narrow, half.sum(), *counts])


@pytest.mark.parametrize("propagate_nan", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_nans_infinities_and_zeros(target, dtype, propagate_nan):
    def functions(x):
        every = ct.max, ct.min, ct.argmax, ct.argmin
        return tuple(each(x, 1, propagate_nan=propagate_nan) for each in ct.static_iter(every))

    def extremum(choose, row):
        numbers = [each for each in row if each == each]
        if not numbers or (propagate_nan and len(numbers) < len(row)):
            return NAN
        return choose(numbers, key=lambda each: (each, math.copysign(1, each)))

    def position(choose, row):  # The zeros tie here.
        best = extremum(choose, row)
        return np.isclose(row, best, equal_nan=True).argmax()

    rows = list(itertools.product((NAN, INF, -INF, -0.0, 0.0, -1.0), repeat=3))
    values = [torch.tensor([extremum(f, row) for row in rows], dtype=dtype) for f in (max, min)]
    places = [torch.tensor([position(f, row) for row in rows]).int() for f in (max, min)]
    check(target, functions, (torch.tensor(rows, dtype=dtype),), values + places)


def test_flush_to_zero(target):
    def functions(x):
        flushed = ct.sum(x, 1, flush_to_zero=True), ct.max(x, 1, flush_to_zero=True)
        return *flushed, ct.sum(x, 1, rounding_mode=ct.RoundingMode.RN)

    least = 2.0**-126
    x = torch.tensor([[0.75, 0.75], [-1.5, 1]]) * least
    check(target, functions, (x,), (torch.tensor([0.0, -0.0]), torch.tensor([0, least]), x.sum(1)))


def compose(a, b, c, d):
    """The map `x -> a * x + b`, and then `x -> c * x + d`. The order matters."""
    return a * c, b * c + d


@pytest.mark.parametrize("shape, axis", [((3, 200), 1), ((80, 3), 0)])
def test_a_function_keeps_its_operands_in_order(target, shape, axis):
    def functions(a, b):
        _, total = ct.reduce((a, b), axis, compose, (1, 0), keepdims=True)
        _, forward = ct.scan((a, b), axis, compose, (1, 0))
        _, backward = ct.scan((a, b), axis, compose, (1, 0), reverse=True)
        return total, forward, backward

    def running(a, b):
        pairs = zip(a.unbind(axis), b.unbind(axis), strict=True)
        maps = itertools.accumulate(pairs, lambda f, g: compose(*f, *g))
        return torch.stack([offset for _, offset in maps], axis)

    a, b = integers(*shape) | 1, integers(*shape)
    forward, backward = running(a, b), running(a.flip(axis), b.flip(axis)).flip(axis)
    check(target, functions, (a, b), (forward.narrow(axis, -1, 1), forward, backward))


def test_kinds_of_function(target):
    def larger(a, b):
        if a > b:
            return a
        return b

    def functions(x, modulus):
        library = ct.reduce(x, 0, operator.xor, 0), ct.reduce(x, 0, min, 99)
        closure = ct.reduce(x % modulus, 0, lambda a, b: (a + b) % modulus, 0)
        return *library, closure, ct.scan(x, 0, larger, -99), ct.reduce(x > 8, 0, ct.bitwise_or, 0)

    x, modulus = integers(45), torch.tensor(7).int()
    library = torch.tensor(np.bitwise_xor.reduce(x.numpy())), x.min()
    expected = *library, x.sum().int() % 7, x.cummax(0).values, (x > 8).any()
    check(target, functions, (x, modulus), expected)


def test_reductions_in_a_loop_reuse_their_storage(target):
    @ct.kernel
    def normalize(x, steps):
        tile = ct.load(x, (ct.bid(0), 0), (1, 1000))
        for step in range(steps):
            if step != ct.bid(0):
                tile = (ct.cumsum(tile, 1) + ct.sum(tile)) % 11 - ct.max(tile)
        ct.store(x, (ct.bid(0), 0), tile)

    expected = integers(3, 1000)
    x = expected.to(target.device, copy=True)
    launch(normalize, x, 4, grid=(3,))
    for (i, row), step in itertools.product(enumerate(expected), range(4)):
        if step != i:
            row.copy_((row.cumsum(0) + row.sum()) % 11 - row.max())
    assert torch.equal(x.cpu(), expected)


def test_gather_reduce_and_scatter_back(target):
    @ct.kernel
    def center(x):
        at = ct.arange(100, dtype=ct.int32) * 3
        values = ct.gather(x, at)
        ct.scatter(x, 297 - at, values - ct.sum(values))

    expected = integers(300)
    x = expected.to(target.device, copy=True)
    launch(center, x)
    expected[::3] = expected[::3].flip(0) - expected[::3].sum()
    assert torch.equal(x.cpu(), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: a + ct.sum(ct.full(4, b, ct.int32)),  # here
        lambda x, a, b: a + ct.atomic_add(x, 0, b),  # here
        lambda x, a, b: ct.store(x, 0, a) or b,  # here
    ],
)
def test_a_function_cannot_act_for_the_block(target, function):
    @ct.kernel
    def reduce(x):
        ct.store(x, 0, ct.reduce(ct.load(x, 0, 8), 0, lambda a, b: function(x, a, b), 0))  # here

    refused(ct.TileError, "combin", reduce, integers(8).to(target.device))


def test_a_tile_too_large_for_shared_memory_is_refused_quickly(monkeypatch):
    @ct.kernel
    def flip(x):
        ct.store(x, (0, 0), ct.load(x, (0, 0), (1024, 512))[::-1, ::-1])  # here

    monkeypatch.setenv("TILEC_TARGET", "sim:sm_90a")
    start = time.process_time()
    refused(ct.TileError, "bytes.*shared memory|shared memory.*bytes", flip, integers(1024, 512))
    assert time.process_time() - start < 10
