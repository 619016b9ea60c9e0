import pytest
import torch
from attention_variants import alibi_attention, strided_attention, window_attention

DEGENERATE = [(1, 3, 5), (1, 150, 7), (1, 3, 0), (1, 0, 5), (0, 3, 5)]


def operands(target, batch, m, n, d=64):
    random = torch.Generator().manual_seed(0)
    shapes = [(batch, 2, m, d), *[(batch, 1, n, d)] * 2]
    return [torch.randn(shape, generator=random).half().to(target.device) for shape in shapes]


def distances(q, k):
    """How far each key lies behind the last one that each query sees under a causal mask."""
    m, n = q.shape[2], k.shape[2]
    return (torch.arange(n - m, n)[:, None] - torch.arange(n)).to(q.device)


def check(got, q, k, v, seen, bias=0):
    scores = (q.double() @ k.double().mT / q.shape[3] ** 0.5 + bias).masked_fill(~seen, -1e300)
    expected = (scores.softmax(3) * seen) @ v.double()
    torch.testing.assert_close(got.double(), expected, rtol=2e-3, atol=2e-3)


def check_strided(q, k, v, causal):
    """The keys and values are halves of one projection."""
    halves = torch.cat([k.transpose(1, 2), v.transpose(1, 2)], 3).chunk(2, 3)
    got = strided_attention(q.transpose(1, 2), *halves, causal)
    check(got.transpose(1, 2), q, k, v, (distances(q, k) >= 0) | (not causal))


def check_window(q, k, v, window):
    back = distances(q, k)
    check(window_attention(q, k, v, window), q, k, v, (back >= 0) & (back < window))


def check_alibi(q, k, v):
    back, slopes = distances(q, k), torch.tensor([0.5, 0.01], device=q.device)
    check(alibi_attention(q, k, v, slopes), q, k, v, back >= 0, -slopes[:, None, None] * back)


@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
def test_strided(each_generation, causal):
    check_strided(*operands(each_generation, 2, 131, 197), causal)


@pytest.mark.parametrize("window", [1, 260])
def test_window(each_generation, window):
    check_window(*operands(each_generation, 1, 131, 413), window)


def test_alibi(each_generation):
    check_alibi(*operands(each_generation, 1, 131, 197))


def test_short_and_empty_inputs_and_queries_that_see_no_key(target):
    for sizes in DEGENERATE:
        tensors = operands(target, *sizes, d=128)
        check_strided(*tensors, True)
        check_window(*tensors, 4)
        check_alibi(*tensors)
