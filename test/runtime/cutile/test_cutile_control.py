"""Loops, branches, helpers, compile-time code, and what a kernel reads from outside."""

import dataclasses
import enum
import functools
import types
from typing import Annotated

import numpy as np
import pytest
import torch
from cutile_checks import assert_same, check, launch

import tilec.cutile as ct


def test_loops_carry_tiles(target):
    @ct.kernel
    def running_sum(x, out, first, step):
        total, previous = ct.zeros((1, 24), ct.float32), ct.ones((1, 24), ct.float32)
        for row in range(first, x.shape[0], step):
            for _ in range(row, 2):
                total += 100
            total, previous = previous + ct.load(x, (row, 0), (1, 24)), total
        ct.store(out, (0, 0), total - previous)

    x = torch.randn(6, 24, device=target.device)
    for first, step in [(0, 1), (1, 2), (6, 1), (5, 2**31 - 1)]:
        total, previous = x.new_zeros(24), x.new_ones(24)
        for row in range(first, 6, step):
            for _ in range(row, 2):
                total = total + 100
            total, previous = previous + x[row], total
        out = x.new_zeros(1, 24)
        launch(running_sum, x, out, first, step)
        assert_same(out[0], total - previous)


def collatz(n, scale):
    steps = 0
    while True:
        if n == 1:
            break
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    for k in range(10):
        if 2 <= k < 4 or (k == 7 and steps > 5):
            continue
        if k > steps:
            break
        scale = scale + k
    return scale * steps


def test_while_break_and_continue(target):
    @ct.kernel
    def run(out):
        ct.store(out, (ct.bid(0), 0), collatz(ct.bid(0) + 1, ct.arange(3, dtype=ct.int32))[None])

    out = torch.zeros(9, 3, dtype=torch.int32, device=target.device)
    launch(run, out, grid=(9,))
    assert out.tolist() == [collatz(n, np.arange(3)).tolist() for n in range(1, 10)]


def test_branches_and_early_returns(target):
    def pick(tile, block):
        if block == 0:
            return -tile
        for k in ct.static_iter(range(1, 3)):
            if block == k:
                tile = tile * (k + 1)
        return tile

    @ct.kernel
    def run(x, out):
        block = ct.bid(0)
        if not block < 4:
            return
        ct.store(out, block, pick(ct.load(x, block, 5), block))

    x = torch.randn(6, 5, device=target.device)
    out = torch.zeros_like(x)
    launch(run, x.flatten(), out.flatten(), grid=(6,))
    assert_same(out, torch.cat([x[:4] * x.new_tensor([[-1], [2], [3], [1]]), x.new_zeros(2, 5)]))


def test_tuples_of_scalars_compare(target):
    @ct.kernel
    def run(out):
        place = ct.bid(0), ct.bid(1)
        tests = place == (1, 0), place != (1, 0), place[0] in (0, 2), place not in ((0, 1), (0,))
        for k, value in ct.static_iter(enumerate(tests)):
            ct.store(out, (*place, k), value)

    out = torch.zeros(3, 2, 4, dtype=torch.bool, device=target.device)
    launch(run, out, grid=(3, 2))
    assert out.tolist() == [
        [[(i, j) == (1, 0), (i, j) != (1, 0), i != 1, (i, j) != (0, 1)] for j in range(2)]
        for i in range(3)
    ]


def test_an_assumption_in_a_branch_not_taken(target):
    @ct.kernel
    def run(out, n):
        if n > 100:
            n = ct.assume_divisible_by(n, 16)
        ct.store(out, 0, n % 16)

    out = torch.zeros(1, dtype=torch.int32, device=target.device)
    launch(run, out, 19)
    assert out.item() == 3


@dataclasses.dataclass(frozen=True)
class Affine:
    scale: object
    shift: object

    def apply(self, x):
        return x * self.scale + self.shift

    @property
    def is_shifted(self):
        return 1 if self.shift else 0


@ct.function
def power(x, n, *, times=lambda a, b: a * b):
    return x if n == 1 else times(x, power(x, n - 1))


cube = functools.partial(power, n=3)


def test_helpers(target):
    def helpers(x, s):
        def twice(function, value):
            return function(function(value))

        affine = Affine(x, s)
        for _ in range(2):
            affine = dataclasses.replace(affine, shift=affine.shift + affine.is_shifted)
        return cube(x), twice(lambda v: v + x, x), affine.apply(2)

    x = torch.arange(7)
    check(target, helpers, (x, torch.tensor(4)), (x**3, 3 * x, 2 * x + 6))


def test_static_code_is_python(target):
    def largest(sizes):
        try:
            return max(sizes)
        except ValueError:
            return 0

    def static(x):
        size = ct.static_eval(largest([n for n in range(x.shape[0]) if n % 4 == 0]))
        chosen = ct.static_eval({4: x + 1, 8: x - 1}[size])
        if ct.ensure_constant(size) != 8:
            chosen = undefined  # noqa: F821
        for name, weight in ct.static_iter({"a": 2, "bb": 3}.items()):
            chosen = chosen * weight + len(name)
        return (chosen,)

    x = torch.arange(10)
    check(target, static, (x,), (((x - 1) * 2 + 1) * 3 + 2,))


class Mode(enum.Enum):
    PLAIN = 1
    DOUBLE = 2


def test_constant_and_tuple_arguments(target):
    @ct.kernel(num_ctas=ct.ByTarget(sm_90=2), occupancy=4, opt_level=2)
    def run(
        out: Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(-1,))],
        pair: tuple[ct.Constant[int], int],
        mode: ct.Constant[Mode],
        dtype: "ct.Constant[ct.DType]",
        missing,
    ):
        ct.static_assert(missing is None and dtype == ct.int16 and pair[0] > 0)
        tile = ct.full(out.shape, pair[0] * mode.value, dtype) + pair[1]
        ct.store(out, 0, tile, latency=3, allow_tma=False, check_bounds=False)

    for length, first, mode in [(3, 10, Mode.PLAIN), (5, 10, Mode.PLAIN), (5, 20, Mode.DOUBLE)]:
        out = torch.zeros(length, dtype=torch.int32, device=target.device)
        launch(run, out, (first, 1), mode, torch.int16, None)
        assert out.tolist() == [first * mode.value + 1] * length
    with ct.compiler_timeout(10):
        launch(run.replace_hints(occupancy=2), out, (30, 1), Mode.DOUBLE, np.int16, None)
    assert out.tolist() == [61] * 5


GLOBAL = 1


def reads_global():
    return GLOBAL


def test_nothing_that_a_kernel_read_goes_stale(monkeypatch):
    class Settings:
        value = 1

    module = types.ModuleType("settings")
    instance = types.SimpleNamespace(value=1)
    module.value, table, closure = 1, {"sizes": [1]}, 1

    helper = functools.partial(abs, -1)

    @ct.kernel
    def run(out):
        values = GLOBAL, closure, helper(), module.value, Settings.value, instance.value
        for k, value in ct.static_iter(enumerate((*values, table["sizes"][0]))):
            ct.store(out, k, value)

    @ct.kernel
    def run_static(out):
        ct.store(out, 0, ct.static_eval(reads_global()))

    def results(kernel=run):
        out = np.zeros(7, np.int32)
        launch(kernel, out)
        return out.tolist()

    assert results() == [1] * 7 and results(run_static)[0] == 1
    monkeypatch.setitem(globals(), "GLOBAL", 2)
    assert results() == [2, 1, 1, 1, 1, 1, 1] and results(run_static)[0] == 2
    closure = 2
    assert results() == [2, 2, 1, 1, 1, 1, 1]
    helper = reads_global
    assert results() == [2, 2, 2, 1, 1, 1, 1]
    module.value = 2
    assert results() == [2, 2, 2, 2, 1, 1, 1]
    Settings.value = 2
    assert results() == [2, 2, 2, 2, 2, 1, 1]
    instance.value = 2
    assert results() == [2, 2, 2, 2, 2, 2, 1]
    table["sizes"][0] = 2
    assert results() == [2] * 7


@pytest.mark.parametrize("x, y, expected", [(11, 4, 3), (-11, 4, -2), (11, -4, -2), (8, 4, 2)])
def test_cdiv_on_the_host(x, y, expected):
    assert ct.cdiv(x, y) == expected


def test_membership_stops_at_a_constant_match():
    @ct.kernel
    def find(out):
        members = (ct.bid(0), 2, ct.arange(4, dtype=ct.int32))
        ct.store(out, 0, 10 * (2 in members) + (2 not in members))

    out = torch.zeros(1, dtype=torch.int32)
    launch(find, out)
    assert out.item() == 10


def test_names_leave_an_endless_loop_as_they_are_at_its_breaks(target):
    @ct.kernel
    def first_above(x, out):
        i, size = 0, 0
        while True:
            tile = ct.load(x, i, 2)
            if i == ct.bid(0) + 1:
                found, size = (tile, -1), 2
                break
            if ct.max(tile) > 4:
                found, size = (tile * 10, i), 2
                break
            i, size = i + 1, size + 1
        ct.store(out, (ct.bid(0), 0), (found[0] + ct.full(size, found[1], ct.int32))[None])

    x = torch.arange(8, dtype=torch.int32, device=target.device)
    launch(first_above, x, out := x.new_zeros(3, 2), grid=(3,))
    assert out.tolist() == [[1, 2], [3, 4], [42, 52]]


def test_numpy_scalars_keep_their_dtype_and_typed_constants_convert():
    small, tenth = np.int16(4), np.float64(0.1)

    @ct.kernel
    def run(out):
        ct.static_assert(float(ct.float16(0.1)) == float(np.float16(0.1)))
        product = ct.ones(small, ct.float32) * tenth
        ct.store(out, 0, product + int(ct.float32(2.5)))
        dtype = (ct.int8(1) * small).dtype
        ct.static_assert(dtype == ct.int16)

    launch(run, out := np.zeros(4), grid=())
    assert out.tolist() == [2.1] * 4
