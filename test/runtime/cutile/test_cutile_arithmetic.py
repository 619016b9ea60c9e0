"""Elementwise operations and shapes, with cuTile's rules for division and promotion."""

import itertools
import math

import numpy as np
import pytest
import torch
from cutile_checks import assert_same, check, compute, launch

import tilec
import tilec.cutile as ct


def ints(*values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype)


def pairs(first, second, dtype):
    return torch.tensor(list(itertools.product(first, second)), dtype=dtype).T.contiguous()


def test_integer_division_floors(target):
    def divide(a, b):
        by_literal = a // 4, a % 4, ct.cdiv(a, 4), a // -4, a % -4, ct.cdiv(a, -4)
        return a // b, a % b, ct.cdiv(a, b), *divmod(a, b), a / b, *by_literal

    def reference(a, b):
        return a // b, a % b, -(-a // b)

    a, b = pairs((11, -11, 12, 0), (4, -4), torch.int32)
    expected = (*reference(a, b), a // b, a % b, a / b, *reference(a, 4), *reference(a, -4))
    check(target, divide, (a, b), expected)


def test_division_of_constants_and_indices(target):
    @ct.kernel
    def divide(out, n):
        m = -7
        results = n // 2, n % 2, m // 2, ct.cdiv(-11, 4), ct.cdiv(11, -4), ct.cdiv(-11, -4)
        block = ct.bid(0) - 11
        for k, value in ct.static_iter(enumerate((*results, block // 4, block % -4))):
            ct.store(out, k, value)

    out = torch.zeros(8, dtype=torch.int32, device=target.device)
    launch(divide, out, -7)
    assert out.tolist() == [-4, 1, -4, -2, -2, 3, -3, -3]


def test_float_division(target):
    a, b = pairs((7.5, -7.5, 4.0), (2.0, -2.0), torch.float16)
    expected = (a / b, (a / b).floor(), torch.from_numpy(np.mod(a.numpy(), b.numpy())))
    check(target, lambda a, b: (a / b, a // b, a % b), (a, b), expected)


def test_literals_are_weak(target):
    def scale(h, i, d):
        c = 0.5
        weak = h * 0.5, h * c, ct.maximum(h, 0.0), 2 - h, i + 100, d * 0.1
        return *weak, i * 0.5, (i > 0) + 1, h * ct.float32(0.5)

    h, i, d = torch.randn(9).half(), torch.arange(25, 34).to(torch.int8), torch.randn(9).double()
    weak = h * 0.5, h * 0.5, h.clamp(min=0), 2 - h, i + 100, d * 0.1
    check(target, scale, (h, i, d), (*weak, i * 0.5, (i > 0).int() + 1, h.float() * 0.5))


def test_a_loop_makes_a_literal_strong(target):
    def scale(h):
        c = 0.5
        for _ in range(2):
            c = c * 2
        return (h * c,)

    h = torch.randn(4).half()
    check(target, scale, (h,), (h.float() * 2,))


def test_promotion(target):
    def mix(b, h, n, small, byte):
        wide = byte.astype(ct.uint32)
        unsigned = (byte + wide).astype(ct.int64)
        return b + n, h + n, h + b.astype(ct.float32), n + small, (n > 0) + byte, unsigned

    b, h = torch.randn(4).bfloat16(), torch.randn(4).half()
    n, small = ints(-7, 3, 100, 0), ints(-128, 127, 1, 0, dtype=torch.int8)
    byte = ints(255, 200, 1, 0, dtype=torch.uint8)
    expected = (b + n, h + n, h + b.float(), n + small, (n > 0) + byte, byte.long() * 2)
    check(target, mix, (b, h, n, small, byte), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_round_after_each_operation(target, dtype):
    a, b = torch.randn(2, 200).to(dtype)
    check(target, lambda a, b: (a * b + a, a / b - b), (a, b), (a * b + a, a / b - b))


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_narrow_integers(target, dtype):
    def narrow(x):
        wrapped = (x << 4) >> 4, x >> 4, x * 3 + 100, -x, ~x, abs(x), x // 7, x % 7
        bits = x & 15, x | 9, x ^ 85, min(x, 5), max(x, 5), x > 5
        return *wrapped, *bits, x.astype(ct.int32), x.astype(ct.float32), ct.full(256, -3, x.dtype)

    x = torch.arange(256).to(dtype)
    wrapped = (x << 4) >> 4, x >> 4, x * 3 + 100, -x, ~x, x.abs(), x // 7, x % 7
    bits = x & 15, x | 9, x ^ 85, x.clamp(max=5), x.clamp(min=5), x > 5
    filled = torch.full((256,), -3).to(dtype)
    check(target, narrow, (x,), (*wrapped, *bits, x.int(), x.float(), filled))


def test_functions_spell_the_operators(target):
    def by_name(a, b):
        arithmetic = ct.add(a, b), ct.sub(a, b), ct.mul(a, b), ct.truediv(a, b), ct.negative(a)
        division = ct.floordiv(a, b), ct.mod(a, b), *ct.divmod(a, b), ct.abs(a)
        bits = ct.bitwise_and(a, b), ct.bitwise_or(a, b), ct.bitwise_xor(a, b), ct.bitwise_not(a)
        shifts = ct.bitwise_lshift(a, b), ct.bitwise_rshift(a, b)
        order = ct.less(a, b), ct.less_equal(a, b), ct.greater(a, b), ct.greater_equal(a, b)
        return *arithmetic, *division, *bits, *shifts, *order, ct.equal(a, b), ct.not_equal(a, b)

    a, b = pairs((-9, 0, 3, 20), (1, 3), torch.int32)
    arithmetic = a + b, a - b, a * b, a / b, -a, a // b, a % b, a // b, a % b, a.abs()
    bits = a & b, a | b, a ^ b, ~a, a << b, a >> b
    check(
        target, by_name, (a, b), (*arithmetic, *bits, a < b, a <= b, a > b, a >= b, a == b, a != b)
    )


MATH = ("exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh")


def test_approximations_are_close_and_only_where_asked_for(target):
    @ct.kernel
    def functions(x, out, mode: ct.Constant):
        tile = ct.load(x, (0, 0), (1, 40))
        ct.store(out, (0, 0), ct.exp(tile, rounding_mode=mode))
        ct.store(out, (1, 0), ct.tanh(tile, rounding_mode=mode))
        ct.store(out, (2, 0), ct.truediv(7, tile, rounding_mode=mode))

    x, out = (torch.rand(rows, 40, device=target.device) + 0.5 for rows in (1, 3))
    for mode, flagged in ((None, 0), (ct.RoundingMode.FULL, 1), (ct.RoundingMode.APPROX, 3)):
        assert functions.ir("source", x, out, mode, grid=(1,)).count("afn") == flagged
        launch(functions, x, out.zero_(), mode)
        torch.testing.assert_close(out, torch.cat((x.exp(), x.tanh(), 7 / x)), rtol=5e-4, atol=0)


def test_math_functions(target):
    def functions(x, n):
        named = tuple(getattr(ct, name)(x) for name in ct.static_iter((*MATH, "floor", "ceil")))
        full = ct.tanh(x, rounding_mode=ct.RoundingMode.FULL)
        return *named, full, ct.atan2(x, -2), x**1.5, (-x) ** n, 2**x, ct.sqrt(n), x * ct.log(2.0)

    x, n = torch.rand(40) * 3 + 0.01, torch.arange(40, dtype=torch.int32) % 5
    d = x.double()
    named = [getattr(torch, name)(d) for name in (*MATH, "floor", "ceil", "tanh")]
    others = d.atan2(d.new_tensor(-2)), d**1.5, (-d) ** n, 2**d, n.sqrt(), d * math.log(2)
    expected = [value.float() for value in (*named, *others)]
    for actual, wanted in zip(compute(target, functions, (x, n), expected), expected, strict=True):
        torch.testing.assert_close(actual, wanted, rtol=4e-7, atol=0)


SPECIAL = (math.nan, math.inf, -math.inf, -0.0, 0.0, -1.0)


def extrema(a, b):
    with_nan = ct.maximum(a, b, propagate_nan=True), ct.minimum(a, b, propagate_nan=True)
    return max(a, b), ct.minimum(a, b), *with_nan


def test_nan_and_signed_zero(target):
    @ct.kernel
    def folded(out):
        for column, (a, b) in ct.static_iter(enumerate(itertools.product(SPECIAL, SPECIAL))):
            results = extrema(a, b)
            for row, value in ct.static_iter(enumerate(results)):
                ct.store(out, (row, column), value)

    a, b = pairs(SPECIAL, SPECIAL, torch.float32)
    is_above = (a > b) | ((a == b) & b.signbit())
    larger = torch.where(is_above | b.isnan(), a, b)
    smaller = torch.where(is_above | a.isnan(), b, a)
    has_nan = a.isnan() | b.isnan()
    expected = (larger, smaller, *(x.masked_fill(has_nan, math.nan) for x in (larger, smaller)))
    check(target, extrema, (a, b), expected)
    out = torch.ones(4, 36, device=target.device)
    launch(folded, out)
    assert_same(out, torch.stack(expected))
    check(target, lambda a, b: (ct.isnan(a), a != b, a >= b), (a, b), (a.isnan(), a != b, a >= b))


TIES = (1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 65520.0, -1e30, 2**24 + 2, 2**-25)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_casts_round_to_even_folded_or_not(target, dtype):
    @ct.kernel
    def cast(x, out):
        ct.store(out, (0, 0), ct.load(x, 0, 8).astype(dtype)[None])
        for k, literal in ct.static_iter(enumerate(TIES)):
            ct.store(out, (1, k), ct.load(x, k, ()).astype(out.dtype))
            ct.store(out, (2, k), ct.astype(literal, out.dtype))

    x = torch.tensor(TIES, device=target.device)
    out = x.new_zeros(3, 8, dtype=dtype)
    launch(cast, x, out)
    assert_same(out, x.to(dtype).expand(3, 8))


def test_conversions(target):
    def convert(x):
        modes = ct.RoundingMode.RZ, ct.RoundingMode.RM, ct.RoundingMode.RP
        directed = tuple(x.astype(ct.float16, rounding_mode=mode) for mode in ct.static_iter(modes))
        return x.astype(np.int32), x.astype(ct.bool_), ct.bitcast(x, ct.int32), *directed

    x = torch.tensor([3 - 2**-12, -3 + 2**-12, 0.0])
    low = 3 - 2**-9
    directed = torch.tensor([[low, -low, 0], [low, -3, 0], [3, -low, 0]], dtype=torch.float16)
    check(target, convert, (x,), (ints(2, -2, 0), x != 0, x.view(torch.int32), *directed))


def test_flush_to_zero(target):
    def flush(x):
        return ct.mul(x, 0.25, flush_to_zero=True), ct.mul(x, 4, flush_to_zero=True), x * 0.25

    x = torch.tensor([2.0**-125, -(2.0**-127), 1.0])
    flushed = torch.tensor([[0.0, -0.0, 0.25], [2.0**-123, -0.0, 4.0]])
    check(target, flush, (x,), (*flushed, x * 0.25))


def test_broadcasting(target):
    def combine(column, row, cube):
        chosen = ct.where(column[:, None] > 0, row, -1)
        spread = ct.broadcast_to(row, (2, 3, 5)), ct.expand_dims(column, -1) * row[None, ...]
        return chosen, *spread, cube + column[:, None] - row, not (row > 0)

    column, row, cube = torch.randn(3), torch.randn(5), torch.randn(2, 1, 5)
    spread = row.expand(2, 3, 5).clone(), column[:, None] * row
    expected = torch.where(column[:, None] > 0, row, -1), *spread, cube + column[:, None] - row
    check(target, combine, (column, row, cube), (*expected, row <= 0))


def test_rearranging(target):
    def rearrange(x):
        flat = ct.reshape(x, (-1, 20))
        ct.static_assert(flat.shape == (18, 20) and flat.ndim == 2)
        square = ct.reshape(x.permute((2, 0, 1)), (20, 18))
        return flat, ct.permute(x, (2, 0, 1)), x.transpose(0, -1), ct.transpose(flat) + square

    x = torch.randn(3, 10, 12)
    flat, rotated = x.reshape(18, 20), x.permute(2, 0, 1)
    expected = flat, rotated, x.transpose(0, 2), flat.T + rotated.reshape(20, 18)
    check(target, rearrange, (x,), expected)


def test_constructors(target):
    def make(x):
        filled = ct.zeros((2, 3), ct.bfloat16), ct.ones(5, ct.bool_), ct.full((4,), x, ct.int16)
        return (
            *filled,
            ct.arange(300, dtype=ct.uint8),
            ct.arange(6, dtype=x.dtype, start=x, step=-2),
        )

    x = torch.tensor(7.5)
    filled = torch.zeros(2, 3).bfloat16(), torch.ones(5).bool(), torch.full((4,), 7).short()
    check(target, make, (x,), (*filled, torch.arange(300).byte(), x - 2 * torch.arange(6)))


def test_typed_constants(target):
    def make(x):
        size = ct.int8(100) * 3 // 11
        ct.static_assert(size == 4 and size.dtype == ct.int8)
        return ct.full(size, ct.float32("-inf"), x.dtype), x.shape[0].astype(ct.float16) + x

    x = torch.ones(3).half()
    check(target, make, (x,), (x.new_full((4,), -math.inf), x + 3))


def test_scalar_arguments(target):
    @ct.kernel
    def scalars(out, f, constant: ct.Constant[float], n, flag):
        ct.static_assert((f.dtype, n.dtype, flag.dtype) == (ct.float32, ct.int32, ct.bool_))
        for k, value in ct.static_iter(enumerate((f, constant, n, flag))):
            ct.store(out, k, value)

    out = torch.zeros(4, dtype=torch.float64, device=target.device)
    launch(scalars, out, 0.1, 0.1, -(2**31), True)
    assert out.tolist() == [float(np.float32(0.1)), 0.1, -(2**31), 1]
    with pytest.raises(tilec.ArgumentError, match=r"`n` is 2147483648.*ScalarInt64"):
        launch(scalars, out, 0.1, 0.1, 2**31, True)


def test_an_integer_argument_is_a_tile_whatever_its_value(target):
    @ct.kernel
    def methods(out, n: ct.ScalarInt64):
        ct.store(out, n % 2, n.astype(ct.float64) + (n * n).reshape((1,)))

    for n in (0, 1, 16, 2**31):
        out = torch.full((2,), -1.0, dtype=torch.float64, device=target.device)
        launch(methods, out, n)
        assert (out[n % 2].item(), out[1 - n % 2].item()) == (n + n * n, -1)
