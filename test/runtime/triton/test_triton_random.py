"""Random numbers."""

import numpy as np
import torch
from triton_helpers import check, evaluate

import tilec.triton as triton
import tilec.triton.language as tl


def test_philox_gives_the_known_answers(target):
    """The vectors of Random123, for all zeros and for the digits of pi."""

    @triton.jit
    def words(c0, c1, c2, c3, seed):
        return tl.philox(seed, c0, c1, c2, c3)

    def pairs(second, dtype, first=(0, 0, 0, 0)):
        return [np.array(pair, f"u{dtype}").view(dtype) for pair in zip(first, second, strict=True)]

    @triton.jit
    def narrow(c0, c1, c2, c3, seed):
        return [word.to(tl.int32) for word in words(c0, c1, c2, c3, seed)]

    counters = pairs((0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), "int32")
    expected = pairs(
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        "int32",
        (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8),
    )
    check(target, narrow, [*counters, np.array([0, 0x299F31D0A4093822])], expected, debug=True)

    @triton.jit
    def wide(zero):
        return [word.to(tl.int64) for word in words(zero, zero, zero, zero, 0)]

    answer = (0x16554D9ECA36314C, 0xDB20FE9D672D0FDC, 0xD7E772CEE186176B, 0x7E68B68AEC7BA23B)
    expected = [np.array([word], np.uint64).view(np.int64) for word in answer]
    check(target, wide, [np.zeros(1, np.int64)], expected)


def test_offsets_are_the_counter(target):
    @triton.jit
    def both(offset):
        low, high = offset.to(tl.int32), (offset >> 32).to(tl.int32)
        return tl.randint(-7, offset), tl.philox(-7, low, high, 0, 0)[0], tl.randint(-7, low)

    found = evaluate(target, both, torch.tensor([5, 5 + 2**32]), rows=3, dtype=torch.int64)
    assert found[0].tolist() == found[1].tolist()
    assert found[0, 0] != found[0, 1] and found[2].tolist() == [found[0, 0]] * 2


def test_uniform_floats_stay_below_one(target):
    @triton.jit
    def convert(x):
        return tl.uint_to_uniform_float(x), tl.uint_to_uniform_float(x.to(tl.int64) << 32)

    words = torch.tensor([0, 2**30, 2**31 - 1, -(2**31)], dtype=torch.int32)
    found = evaluate(target, convert, words, rows=2, dtype=torch.float32)
    assert found.tolist() == [[0, top / 2, top, top] for top in (1 - 2**-24, 1 - 2**-23)]


def test_normal_floats_come_from_pairs_of_uniform_ones(target):
    @triton.jit
    def draw(offset):
        return (
            *tl.rand4x(3, offset),
            *tl.randn4x(3, offset),
            tl.rand(3, offset),
            tl.randn(3, offset),
        )

    found = evaluate(target, draw, torch.arange(32), rows=10, dtype=torch.float32)
    pairs = torch.polar((-2 * found[0:4:2].log()).sqrt(), 2 * torch.pi * found[1:4:2])
    torch.testing.assert_close(found[4:8:2], pairs.real)
    torch.testing.assert_close(found[5:8:2], pairs.imag)
    assert torch.equal(found[8:], found[[0, 4]])
