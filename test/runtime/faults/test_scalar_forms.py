"""A number's result is the same in a tile, loaded alone, and folded as a constant."""

import itertools
import math

import pytest
import torch
from scalar_forms import check_each_form, dtype_in

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

NAN, INF = math.nan, math.inf


def columns(rows, dtype):
    return torch.tensor(rows, dtype=dtype).T


def toward_zero(a, b):
    return int(a / b)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64], ids=str)
def test_division_of_every_pair_of_signs(target, language, dtype):
    integer = dtype_in(language, dtype)

    def divide(spelling, a, b):
        a, b = spelling.cast(a, integer), spelling.cast(b, integer)
        return a // b, a % b, spelling.ceildiv(a, b)

    def reference(a, b):
        if language == "triton":
            return toward_zero(a, b), math.fmod(a, b), toward_zero(a + b - 1, b)
        return a // b, a % b, -(-a // b)

    pairs = list(itertools.product((11, -11, 12, -12, 3, -3, 0), (4, -4, 1, -1, 7)))
    expected = columns([[*map(int, reference(a, b))] for a, b in pairs], torch.int64)
    check_each_form(target, language, divide, columns(pairs, dtype), expected)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8], ids=str)
def test_every_byte_wraps_and_extends_by_its_sign(target, language, dtype):
    byte, signed, unsigned = (dtype_in(language, d) for d in (dtype, torch.int8, torch.uint8))

    def operate(spelling, x):
        x, four = spelling.cast(x, byte), spelling.cast(4, byte)
        widened = spelling.cast(x, signed), spelling.cast(x, unsigned)
        return (x << four) >> four, x >> four, x * x + x, *widened

    edges = [0, 1, 7, 8, 15, 16, 127, 128, 136, 247, 253, 255]
    x = torch.tensor([*edges, *range(256)]).to(dtype)
    expected = (x << 4) >> 4, x >> 4, x * x + x, x.to(torch.int8), x.to(torch.uint8)
    expected = torch.stack([each.int() for each in expected])
    check_each_form(target, language, operate, x[None], expected, folded=len(edges))


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int16], ids=str)
def test_tilelang_fills_each_memory_with_a_negative(target, dtype):
    """A wide store packs the value into words, where its sign must not spread."""

    @tilelang.jit
    def fill(out: T.Tensor((3, 515), dtype)):
        with T.Kernel(1, threads=32):
            shared, fragment = T.alloc_shared(515, dtype), T.alloc_fragment(515, dtype)
            T.fill(out[0, :], -3)
            T.fill(shared, -3)
            T.fill(fragment, -3)
            T.copy(shared, out[1, :])
            T.copy(fragment, out[2, :])

    out = torch.zeros(3, 515, dtype=dtype, device=target.device)
    fill(out)
    assert (out == torch.tensor(-3).to(out)).all()


def test_tilelang_rounds_a_scalar_argument_once(target):
    """Each is just past a tie, which float32 would round it to."""

    @tilelang.jit
    def keep(half: T.float16, brain: T.bfloat16, out: T.Tensor((2,), T.float64)):
        with T.Kernel(1):
            out[0], out[1] = half, brain

    out = torch.zeros(2, dtype=torch.float64, device=target.device)
    keep(1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40, out)
    assert out.tolist() == [1 + 2**-10, 1 + 2**-7]


# Ties in each direction, the edge of overflow, and the least subnormals. Each is a float32.
NARROWED = {
    torch.float16: [(2049, 2048), (2051, 2052), (65519, 65504), (65520, INF), (2**31 - 128, INF)],
    torch.bfloat16: [(257, 256), (259, 260), (2**24 + 2**16, 2**24), (2**31 - 128, 2**31)],
    torch.float8_e4m3fn: [(17, 16), (19, 20), (464, 448), (465, 448), (2**30, 448)],
    torch.float8_e5m2: [(9, 8), (11, 12), (61439, 57344), (61440, 57344), (2**30, 57344)],
}


@pytest.mark.parametrize("source", [torch.int32, torch.float32], ids=str)
@pytest.mark.parametrize("dtype", NARROWED, ids=str)
def test_narrowing_rounds_to_even(target, language, dtype, source):
    narrow, wide = dtype_in(language, dtype), dtype_in(language, torch.float32)
    cases, limits = NARROWED[dtype], torch.finfo(dtype)
    if source.is_floating_point:
        least = limits.smallest_normal * limits.eps
        beyond = limits.max if dtype.itemsize == 1 else INF
        cases = [*cases, (least / 2, 0), (least * 1.5, least * 2), (INF, beyond), (NAN, NAN)]
    x, rounded = columns(cases, torch.float64)
    x, rounded = torch.cat([x, -x]), torch.cat([rounded, -rounded])

    def convert(spelling, x):
        return (spelling.cast(spelling.cast(x, narrow), wide),)

    check_each_form(target, language, convert, x.to(source)[None], rounded.float()[None])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64], ids=str)
def test_extremes_pass_over_nan_and_rank_the_zeros(target, language, dtype):
    number = dtype_in(language, dtype)

    def extremes(spelling, a, b):
        typed = spelling.cast(a, number), spelling.cast(b, number)
        of_literals = spelling.minimum(a, b), spelling.maximum(a, b)
        return spelling.minimum(*typed), spelling.maximum(*typed), *of_literals

    def reference(*pair):
        ranked = sorted((x for x in pair if x == x), key=lambda x: (x, math.copysign(1, x)))
        return (ranked[0], ranked[-1]) * 2 if ranked else (NAN,) * 4

    pairs = list(itertools.product((NAN, INF, -INF, -0.0, 0.0, -(2.0**-24)), repeat=2))
    expected = columns([reference(*pair) for pair in pairs], torch.float64)
    check_each_form(target, language, extremes, columns(pairs, dtype), expected)
