import pytest
import torch
from quantized_gemm import GROUP, linear, quantize


def check(target, m, n, k, bits, dtype=torch.float16):
    """Each group spans all codes with a scale that is a power of two, so nothing is rounded."""
    top = 2**bits - 1
    codes = torch.randint(0, top + 1, (n, k))
    codes[:, ::GROUP], codes[:, 1::GROUP] = 0, top
    zeros, powers = (
        torch.randint(0, end, (n, k // GROUP + 1)).repeat_interleave(GROUP, 1)[:, :k]
        for end in (top + 1, 3)
    )
    weight = ((codes - zeros) / 2**powers).to(target.device, dtype)
    x = torch.randint(-2, 3, (m, k)).to(target.device, dtype)
    got = linear(x, *quantize(weight, bits), bits)
    assert torch.equal(got, (x.double() @ weight.double().T).to(dtype))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("batch", [1, 33, 133])
def test_against_the_unpacked_weights(each_generation, batch, bits):
    check(each_generation, batch, 72, 4 * GROUP, bits)


@pytest.mark.parametrize("bits", [4, 8])
def test_a_partial_group_and_an_empty_batch(target, bits):
    for batch in (0, 5):
        check(target, batch, 67, GROUP + 35, bits, torch.bfloat16)
