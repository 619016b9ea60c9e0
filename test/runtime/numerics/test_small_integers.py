"""Fields of bytes become 16-bit floats by way of their bits, and must round as any conversion."""

import pytest
import torch

import tilec.triton as triton
import tilec.triton.language as tl

BLOCK, FORMS = 2048, 20


@triton.jit
def convert(a, b, c, half: tl.constexpr, word: tl.constexpr):
    """PyTorch runs this too. `a` and `b` are unsigned bytes, and `c` is a signed one."""
    return (
        a.to(half),
        c.to(half),
        (a & 15).to(half),
        (a >> 4).to(half),
        (c >> 4).to(half),
        ((c << 4) >> 4).to(half),
        ((c.to(word) >> 3) & 7).to(half),
        ((c.to(word) >> 5) & 31).to(half),  # The mask reaches into copies of the sign.
        ((a.to(word) >> (b.to(word) & 4)) & 15).to(half),
        (a >> 4).to(half) - b.to(half),
        a.to(half) - c.to(half),
        ((a & 15).to(word) - b.to(word)).to(half),
        (c.to(word) - a.to(word)).to(half),
        ((a & 15) - (b & 15)).to(half),  # This wraps,
        (c + 100).to(half),  # and so does this.
        ((a & 15).to(word) - 8).to(half),
        (a.to(word) + 2001).to(half),
        (a.to(word) - 301).to(half),
        (a & 15).to(half) + 248.0,
        (a & 15).to(half) - 7.5,
    )


@triton.jit
def apply(a, b, c, out, size, BLOCK: tl.constexpr, FORMS: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    forms = convert(
        tl.load(a + at), tl.load(b + at), tl.load(c + at), out.dtype.element_ty, tl.int32
    )
    for number in tl.static_range(FORMS):
        tl.store(out + number * size + at, forms[number])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_pair_of_bytes(target, dtype):
    pairs = torch.randperm(256 * 256, device=target.device)
    a, b = (pairs % 256).byte(), (pairs // 256).byte()
    c, out = b.view(torch.int8), a.new_empty(FORMS, len(a), dtype=dtype)
    apply[(len(a) // BLOCK,)](a, b, c, out, len(a), BLOCK, FORMS)
    expected = torch.stack(convert.fn(a, b, c, dtype, torch.int32))
    differs = out.view(torch.int16) != expected.view(torch.int16)
    assert differs.any(1).nonzero().flatten().tolist() == []
