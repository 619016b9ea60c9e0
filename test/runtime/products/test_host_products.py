"""The CPU's products of float32, whose tiles of registers leave rows and columns over."""

import pytest
import torch

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def twice(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    left = tl.load(a + tl.arange(0, M * K).reshape(M, K))
    right = tl.load(b + tl.arange(0, K * N).reshape(K, N))
    at = c + tl.arange(0, M * N).reshape(M, N)
    tl.store(at, tl.dot(left, right, tl.dot(left, right, tl.load(at))))


@pytest.mark.parametrize(
    ("m", "n", "k"), [(2, 2, 2), (5, 127, 3), (6, 64, 32), (7, 29, 2), (9, 4, 17), (16, 16, 16)]
)
def test_each_leftover(m, n, k):
    a, b, c = (torch.randint(-9, 10, shape).float() for shape in [(m, k), (k, n), (m, n)])
    expected = c + 2 * a @ b
    twice[(1,)](a, b, c, m, n, k)
    assert torch.equal(c, expected)
