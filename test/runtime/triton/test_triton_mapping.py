"""`tl.map_elementwise`."""

import numpy as np
import torch
from triton_helpers import check

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def gcd_and_order(a, b):
    if a == b:
        return a, False
    is_less = a < b
    while b != 0:
        a, b = b, a % b
    return a, is_less


def test_each_element_takes_its_own_branches_and_trips(target):
    @triton.jit
    def mapped(x, y):
        divisor, is_less = tl.map_elementwise(gcd_and_order, x, y)
        scalar, _ = tl.map_elementwise(gcd_and_order, tl.max(x), 12)
        return divisor, is_less, tl.sum(divisor, 1), scalar

    x, y = np.arange(5, dtype=np.int32)[:, None] * 6, np.arange(37, dtype=np.int32)
    divisor = np.gcd(x, y)
    check(target, mapped, [x, y], [divisor, x < y, divisor.sum(1, np.int32), np.int32(12)])


def test_a_pack_is_neighbours_of_each_tile(target):
    @triton.jit
    def cross(a0, a1, b0, b1):
        return a1 + b0, a0 - b1, b1.to(tl.float32), b0.to(tl.float32)

    @triton.jit
    def mapped(x, y):
        return tl.map_elementwise(cross, x, y, pack=2)

    x = np.arange(24, dtype=np.int32).reshape(4, 6)
    y = x * x
    first = np.stack([x[:, 1::2] + y[:, ::2], x[:, ::2] - y[:, 1::2]], -1).reshape(x.shape)
    second = y.reshape(-1, 2)[:, ::-1].reshape(x.shape).astype(np.float32)
    check(target, mapped, [x, y], [first, second])


def test_a_branch_guards_an_access(target):
    @triton.jit
    def follow(pointer, is_inside):
        value = -1.0
        if is_inside:
            value = tl.load(pointer)
        return value

    @triton.jit
    def kernel(x, out, n):
        at = tl.arange(0, 8)
        tl.store(out + at, tl.map_elementwise(follow, x + at, at < n))

    x, out = torch.arange(3.0, device=target.device), torch.zeros(8, device=target.device)
    kernel[(1,)](x, out, 3)
    assert out.tolist() == [0, 1, 2, -1, -1, -1, -1, -1]
