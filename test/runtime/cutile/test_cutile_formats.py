"""Tiles as bytes, the floats that only convert, and block-scaled products."""

import math

import ml_dtypes
import numpy as np
import pytest
import torch
from cutile_checks import check, compute, launch

import tilec.cutile as ct

RM = ct.RoundingMode
E2M1 = [sign * size for sign in (1.0, -1.0) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6)]
E5M3 = [math.ldexp(k % 8 + 8 * (k >= 8), max(k // 8, 1) - 18) for k in range(255)]
E8M0 = [2.0 ** (k - 127) for k in range(255)]


def random_bytes(*shape, low=0, high=256):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(low, high, shape, dtype=torch.uint8, generator=generator)


def nibbles(packed):
    return torch.stack([packed & 15, packed >> 4], -1).flatten(-2).long()


def test_tiles_pack_as_they_lie_in_memory(target):
    def repack(x, raw):
        unpacked = (ct.unpack_from_bytes(raw, dtype) for dtype in ct.static_iter(dtypes))
        return ct.pack_to_bytes(x), ct.pack_to_bytes(x[1, 2]), *unpacked

    dtypes = (torch.int8, torch.int16, torch.float32, torch.int64)
    x, raw = random_bytes(3, 20).view(torch.float32), random_bytes(24)
    flat = x.view(torch.uint8).flatten()
    check(target, repack, [x, raw], [flat, flat[28:32], *map(raw.view, dtypes)])


def test_every_code_decodes(target):
    def decode(raw):
        dtypes = (ct.float4_e2m1fn, ct.float8_e5m3fnu, ct.float8_e8m0fnu)
        return tuple(
            ct.unpack_from_bytes(raw, dtype).astype(ct.float32) for dtype in ct.static_iter(dtypes)
        )

    raw = torch.arange(256).byte()
    expected = [torch.tensor(E2M1)[nibbles(raw)], torch.tensor([*E5M3, math.nan])]
    check(target, decode, [raw], [*expected, raw.view(torch.float8_e8m0fnu).float()])


@pytest.mark.parametrize(
    "dtype, sizes",
    [(ct.float4_e2m1fn, E2M1[:8]), (ct.float8_e5m3fnu, E5M3), (ct.float8_e8m0fnu, E8M0)],
    ids=["e2m1", "e5m3", "e8m0"],
)
def test_encoding_rounds_once_and_saturates(target, dtype, sizes):
    def round_trips(x):
        return tuple(
            x.astype(dtype, rounding_mode=mode).astype(ct.float32)
            for mode in ct.static_iter((RM.RN, RM.RZ, RM.RP))
        )

    # Each value, then a quarter, a half and three quarters of the way to the next.
    low, high = torch.tensor(sizes[:-1]), torch.tensor(sizes[1:])
    tie = torch.where((torch.arange(len(low)) % 2 == 0) & (sizes is not E8M0), low, high)
    columns = [
        [low + (high - low) * part for part in (0, 0.25, 0.5, 0.75)],
        [low, low, tie, high],
        [low, low, low, low],
        [low, high, high, high],
    ]
    x, *expected = (torch.cat([*column, high[-1:], low[:1]]) for column in columns)
    x[-2:] = torch.tensor([math.inf, 0])
    check(target, round_trips, [x], expected)


def test_signs_nans_and_constants_encode(target):
    def encode(x):
        down = x[:4].astype(ct.float4_e2m1fn, rounding_mode=RM.RM)
        return ct.pack_to_bytes(down), x.astype(scale), ct.full(2, 8, ct.float8_e8m0fnu)

    x, scale = torch.tensor([-0.0, -2.5, 2.5, -100, math.nan]), torch.float8_e8m0fnu
    like = [torch.zeros(2).byte(), x.to(scale), x[:2].to(scale)]
    results = [each.view(torch.uint8).tolist() for each in compute(target, encode, [x], like)]
    assert results == [[0xD8, 0xF4], [0, 128, 128, 134, 255], [130, 130]]


@pytest.mark.parametrize(
    "dtype, scale_dtype, group",
    [(ct.float8_e4m3fn, torch.float8_e8m0fnu, 32), (ct.float4_e2m1fn, torch.float8_e4m3fn, 16)],
)
def test_a_scaled_product(target, dtype, scale_dtype, group):
    def multiply(a, a_scale, b, b_scale, acc):
        return (ct.mma_scaled(a.astype(dtype), a_scale, b.astype(dtype), b_scale, acc),)

    # With these few values, every sum is exact.
    a, b = (torch.tensor(E2M1)[random_bytes(*s, high=16).long()] for s in [(16, 64), (2, 64, 8)])
    a_scale, b_scale = (
        2.0 ** (random_bytes(*shape, high=4).float() - 2)
        for shape in [(16, 64 // group), (2, 64 // group, 8)]
    )
    acc = random_bytes(2, 16, 8).float()
    left, right = a * a_scale.repeat_interleave(group, 1), b * b_scale.repeat_interleave(group, 1)
    inputs = [a, a_scale.to(scale_dtype), b, b_scale.to(scale_dtype), acc]
    check(target, multiply, inputs, [left @ right + acc])


def test_an_array_of_scales_is_told_from_one_of_bytes():
    @ct.kernel
    def widen(x, out):
        ct.store(out, 0, ct.load(x, 0, 2).astype(ct.float32))

    raw, out = np.array([126, 129], np.uint8), np.zeros(2, np.float32)
    for x, expected in ((raw, [126, 129]), (raw.view(ml_dtypes.float8_e8m0fnu), [0.5, 4])):
        launch(widen, x, out)
        assert out.tolist() == expected
