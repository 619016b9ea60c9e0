"""Loops, branches, helpers and tuples. Most kernels are compared with their own text in Python."""

import collections
import types

import pytest
import torch
from triton_helpers import assert_same, evaluate

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import KernelAssertionError

Pair = collections.namedtuple("Pair", "low high")


@triton.jit
def nested_loops(n):
    total = 0
    for i in range(n):
        for j in range(i, 3):
            total = total * 3 + j
    for i in range(n, -4, -3):
        total += i * i
    for i in range(0, 20, n + 1):
        total ^= i
    return total


@triton.jit
def collatz(n):
    steps = 0
    while n > 1:
        if n % 2 == 0:
            n //= 2
        else:
            n = 3 * n + 1
        steps += 1
    return steps


@triton.jit
def swaps(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    pair = Pair(a, b) if n > 3 and a != 5 else Pair(b, a)
    return pair.high * 100 + pair.low


@triton.jit
def early_returns(n):
    if n == 0:
        return -1
    doubled = n * 2
    if n < 3 or n == 6:
        if n == 2:
            return doubled
        doubled += 100
    elif not n > 4:
        return 7
    return max(doubled, 11, n)


@triton.jit
def for_each_block(out, FUNCTION: tl.constexpr):
    tl.store(out + tl.program_id(0), FUNCTION(tl.program_id(0)))


@pytest.mark.parametrize("helper", [nested_loops, collatz, swaps, early_returns])
def test_scalar_code_means_what_python_does(target, helper):
    out = torch.zeros(8, dtype=torch.int32, device=target.device)
    for_each_block[(8,)](out, helper)
    assert out.tolist() == [helper.fn(n) for n in range(8)]


def test_tiles_through_loops_and_branches(target):
    @triton.jit
    def kernel(x, out, rows, N: tl.constexpr):
        block = tl.program_id(0)
        if block == 1:
            return
        at = tl.arange(0, N)
        total, previous = tl.zeros((N,), tl.float32), tl.full((N,), 1, tl.float32)
        for row in tl.range(block, rows, num_stages=3, loop_unroll_factor=2):
            total, previous = previous + tl.load(x + row * N + at), total
        for bit in tl.static_range(2, 0, -1):
            if block & bit:
                tl.assume(block > 1)
                total = total * bit + 1
        tl.store(out + block * N + at, total - previous)

    x, out = torch.randn(3, 150), torch.zeros(5, 150, device=target.device)
    kernel[(5,)](x.to(target.device), out, 3, 150)
    for block, found in enumerate(out.cpu()):
        total, previous = torch.zeros(150), torch.ones(150)
        for row in x[block:]:
            total, previous = previous + row, total
        for bit in (2, 1):
            total = total * bit + 1 if block & bit else total
        assert torch.equal(found, (total - previous) * (block != 1))


def test_a_loop_variable_has_the_type_of_its_bounds(target):
    @triton.jit
    def kernel(out, start):
        for i in range(start, start + 2):
            tl.static_assert(i.dtype == tl.int64)
            tl.store(out + (i - start), i)

    out = torch.zeros(2, dtype=torch.int64, device=target.device)
    kernel[(1,)](out, 2**40)
    assert out.tolist() == [2**40, 2**40 + 1]


@pytest.mark.parametrize("dtype", [tl.uint32, tl.uint64], ids=str)
def test_unsigned_bounds_count_both_ways(target, dtype):
    @triton.jit
    def kernel(out, start, stop, step, DTYPE: tl.constexpr):
        digits = tl.zeros((), DTYPE)
        for i in range(start.to(DTYPE), stop, step):
            digits = digits * 10 + i
        for i in range(start.to(DTYPE), 0, -2):
            digits = digits * 10 + i
        tl.store(out, digits)

    out = torch.zeros(1, dtype=torch.int64, device=target.device)
    for bounds, digits in [((5, 2, -1), 543531), ((2, 7, 3), 252), ((2, 7, -1), 2)]:
        kernel[(1,)](out, *bounds, dtype)
        assert out.item() == digits


def test_a_float_literal_saturates_as_a_value_does(target):
    @triton.jit
    def kernel(out, big):
        tl.store(out, tl.full((), 1e10, tl.int32) == big.to(tl.int32))
        tl.store(out + 1, tl.full((), -1e10, tl.uint8) == (-big).to(tl.uint8))

    out = torch.zeros(2, dtype=torch.bool, device=target.device)
    kernel[(1,)](out, 1e10)
    assert out.all()


@triton.constexpr_function
def padded(sizes):
    return [triton.next_power_of_2(size) for size in sizes]


@triton.jit
def power(x, N: tl.constexpr = tl.constexpr(3)):  # noqa: B008
    if N == 0:
        return 1
    return x * power(x, N - 1)


def test_helpers_and_constants(target):
    @triton.jit
    def kernel(out, bias, SIZES: tl.constexpr, MODE: tl.constexpr = "cube"):
        SHAPE: tl.constexpr = padded(SIZES)
        at = tl.arange(0, SHAPE[0] * SHAPE[1])
        if MODE == "cube":  # noqa: SIM108
            value = power(at)
        else:
            value = never_defined  # noqa: F821
        if bias is not None:
            value += tl.load(bias)
        for i in tl.static_range(2):
            value += i
        for _ in range(2):
            for i in tl.static_range(3):
                value += i
        row, column = tl.swizzle2d(at // 4, at % 4, 2, 4, 2)
        tl.store(out + row * 4 + column, value)

    out = torch.zeros(2, 4, dtype=torch.int32, device=target.device)
    kernel[(1,)](out, None, [2, 3])
    assert out.T.flatten().tolist() == [at**3 + 7 for at in range(8)]


def test_assertions_act_only_in_debug_mode(monkeypatch):
    def body(x, n):
        at = tl.arange(0, 4)
        tl.device_assert(tl.load(x + at) > 0, "must be positive", mask=at < n)
        assert n != 2, "two"
        if n == 0:
            assert False  # noqa: B011
        tl.store(x, n * 2**29)

    def values():
        return torch.tensor([1, 1, 1, 0])

    for n in (0, 2, 4):
        triton.jit(body)[(1,)](values(), n)
    checked = triton.jit(debug=True)(body)
    checked[(1,)](values(), 3)
    for n, message in ((0, "False"), (2, "two"), (4, "must be positive"), (-5, "overflow")):
        with pytest.raises(KernelAssertionError, match=message):
            checked[(1,)](values(), n)
    checked[(1,)](values(), -5, sanitize_overflow=False)
    with pytest.raises(KernelAssertionError):
        triton.jit(body)[(1,)](values(), 2, debug=True)
    monkeypatch.setenv("TRITON_DEBUG", "1")
    with pytest.raises(KernelAssertionError):
        triton.jit(body)[(1,)](values(), 2)


def test_heuristics_and_one_config():
    seen = []

    @triton.autotune([triton.Config({"BLOCK": 4}, num_warps=2, pre_hook=seen.append)], key=["n"])
    @triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
    @triton.jit
    def kernel(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr, num_warps: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, num_warps + EVEN, None if EVEN else at < n)

    for n, expected in ((8, [3] * 8), (7, [2] * 7 + [0])):
        out = torch.zeros(8)
        launched = kernel[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)](out, n)
        assert out.tolist() == expected
    assert [arguments["n"] for arguments in seen] == [8, 7]
    assert launched.metadata.num_warps == kernel.best_config.num_warps == 2
    assert ".entry kernel" in launched.asm["ptx"] and "tile.kernel" in launched.asm["ttir"]
    assert ".entry kernel" in kernel.fn.fn.ptx(out, 8, 4, True, num_warps=2, grid=(2,))


def test_the_source_can_be_replaced():
    @triton.jit
    def kernel(out):
        tl.store(out, 111)

    out = torch.zeros(1)
    kernel[(1,)](out)
    assert kernel.src == "def kernel(out):\n    tl.store(out, 111)\n"
    kernel._unsafe_update_src(kernel.src.replace("111", "tl.load(out) * 2"))
    kernel[(1,)](out)
    assert out.item() == 222


SCALE = tl.constexpr(1)
PLAIN = 10
settings = types.ModuleType("settings")


@triton.constexpr_function
def plain():
    return PLAIN


@triton.jit
def scaled(x):
    return x * SCALE


def test_a_changed_name_compiles_anew(monkeypatch):
    helper, bias = scaled, tl.constexpr(0)
    settings.OFFSET = 0

    @triton.jit
    def kernel(out, ADDEND: tl.constexpr):
        tl.store(out, helper(plain()) // 4 + bias + settings.OFFSET + ADDEND)

    def run(addend=0):
        out = torch.zeros(1)
        kernel[(1,)](out, addend)
        return out.item()

    out = torch.zeros(1)
    assert kernel[(1,)](out, 0) is kernel[(1,)](out, 0)
    assert run() == 2
    monkeypatch.setitem(globals(), "SCALE", tl.constexpr(2))
    assert run() == 5
    SCALE.value = 4
    assert run() == 10
    monkeypatch.setitem(globals(), "PLAIN", 20)
    assert run() == 20
    bias = tl.constexpr(1)
    assert run() == 21
    settings.OFFSET = 100
    assert run() == 121
    helper = power
    assert run() == 2101
    assert (run(tl.constexpr(1)), run(tl.constexpr(2))) == (2102, 2103)


def test_a_helper_may_lack_a_return_on_a_path_that_is_not_taken(target):
    @triton.jit
    def pick(x, n):
        if n > 0:
            return x + 1
        if n <= 0:
            return x - 1

    @triton.jit
    def both(x):
        return pick(x, tl.sum(x)), pick(x, -tl.sum(x))

    x = torch.arange(4)
    assert_same(evaluate(target, both, x, rows=2, dtype=x.dtype), torch.stack([x + 1, x - 1]))
