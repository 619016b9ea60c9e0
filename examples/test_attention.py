"""Checks the attention of all three languages against PyTorch."""

from pathlib import Path

import pytest
import torch
from test_gemms import example

LANGUAGES = ["tilelang", "triton", "cutile"]


@pytest.fixture(autouse=True)
def _neighbours(monkeypatch):
    """The TileLang examples import one another."""
    monkeypatch.syspath_prepend(Path(__file__).parent / "tilelang")


def operands(target, m, n, d=64, batch=1, heads=1, kv_heads=1, dtype=torch.float16):
    random = torch.Generator().manual_seed(0)
    shapes = [(batch, heads, m, d), *[(batch, kv_heads, n, d)] * 2]
    return [torch.randn(shape, generator=random).to(target.device, dtype) for shape in shapes]


def reference(q, k, v, causal=False, allowed=True):
    m, n = q.shape[2], k.shape[2]
    seen = (
        torch.ones(m, n, dtype=torch.bool, device=q.device).tril(n - m if causal else n) & allowed
    )
    k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = (q.double() @ k.mT / q.shape[3] ** 0.5).masked_fill(~seen, -1e300)
    return (scores.softmax(3) * seen) @ v


def assert_close(got, expected):
    """The weights are rounded to the operands' type once, and the result once more."""
    error = 2 * torch.finfo(got.dtype).eps
    torch.testing.assert_close(got.double(), expected.double(), rtol=error, atol=error)


def check(language, tensors, causal):
    got = example(f"{language}/attention")["attention"](*tensors, causal)
    assert_close(got, reference(*tensors, causal))


@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_ragged_lengths_and_shared_heads(each_generation, language, causal):
    check(language, operands(each_generation, 131, 197, heads=4, kv_heads=2), causal)


@pytest.mark.parametrize("d", [96, 128, 256])
@pytest.mark.parametrize("language", LANGUAGES)
def test_head_sizes(from_sm_80, language, d):
    check(language, operands(from_sm_80, 70, 133, d, batch=2, dtype=torch.bfloat16), True)


@pytest.mark.parametrize("language", LANGUAGES)
def test_many_steps_and_blocks(target, language):
    check(language, operands(target, 300, 700, 128, heads=3), False)


@pytest.mark.parametrize("language", LANGUAGES)
def test_shapes_that_do_not_fit(language):
    q, attention = torch.ones(2, 4, 3, 64).half(), example(f"{language}/attention")["attention"]
    for k, v in [
        (q[:1], q[:1]),
        (q[:, :3], q[:, :3]),
        (q, q[:, :, :2]),
        (q[..., :32], q[..., :32]),
    ]:
        with pytest.raises(ValueError, match=r"do not fit|cannot share|must be|must have shape"):
            attention(q, k, v)


@pytest.mark.parametrize("language", LANGUAGES)
def test_short_and_empty_inputs_and_queries_that_see_no_key(from_sm_80, language):
    for batch, m, n in [(1, 3, 5), (1, 150, 7), (1, 3, 0), (1, 0, 5), (0, 3, 5)]:
        check(language, operands(from_sm_80, m, n, batch=batch), True)


@pytest.mark.parametrize("d", [64, 96, 128, 256])
@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
def test_gradients(from_sm_80, causal, d):
    for batch, m, n in [(1, 70, 133), (2, 75, 7), (1, 3, 0), (1, 0, 5), (0, 3, 5)]:
        tensors = [x.requires_grad_() for x in operands(from_sm_80, m, n, d, batch, heads=2)]
        out = example("tilelang/attention")["attention"](*tensors, causal)
        d_out = tensors[0].detach().flip(3)
        expected = torch.autograd.grad(reference(*tensors, causal), tensors, d_out.double())
        for got, wanted in zip(torch.autograd.grad(out, tensors, d_out), expected, strict=True):
            assert_close(got, wanted)


@pytest.mark.parametrize(("d", "side"), [(64, 64), (128, 128)])
def test_block_sparse(from_sm_80, d, side):
    sparse = example("tilelang/sparse_attention")
    for batch, m, n in [(2, 2 * side + 2, 5 * side - 20), (1, 3, 5), (1, 3, 0), (0, 3, 5)]:
        tensors = operands(from_sm_80, m, n, d, batch, heads=2)
        shape = (batch, 2, -(-m // side), -(-n // side))
        mask = torch.rand(shape, generator=torch.Generator().manual_seed(0)) < 0.5
        mask[:, 0, 0], mask[:, 1, 0] = False, True
        mask = mask.to(from_sm_80.device)
        allowed = mask.repeat_interleave(side, 2).repeat_interleave(side, 3)[..., :m, :n]
        got = sparse["sparse_attention"](*tensors, *sparse["list_blocks"](mask), side)
        assert_close(got, reference(*tensors, allowed=allowed))


@pytest.mark.parametrize(("heads", "d"), [(2, 64), (8, 128), (6, 96)])
def test_decoding(each_generation, heads, d):
    for lengths in ([333, 0, 5, 128], []):
        q, k, v = operands(each_generation, 1, 333, d, len(lengths), heads, kv_heads=2)
        lengths = torch.tensor(lengths, device=q.device)
        allowed = torch.arange(333, device=q.device) < lengths.view(-1, 1, 1, 1)
        cache = (x.masked_fill(~allowed.mT, torch.nan) for x in (k, v))
        got = example("tilelang/decoding")["decode"](q, *cache, lengths, parts=3)
        assert_close(got, reference(q, k, v, allowed=allowed))
