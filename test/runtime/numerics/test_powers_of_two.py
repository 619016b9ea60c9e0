"""Where the languages let `exp2` fuse its argument, and flush its result."""

import pytest
import torch

import tilec.cutile as ct
import tilec.triton as triton
import tilec.triton.language as tl


@pytest.mark.parametrize("may_fuse", [True, False])
def test_triton_fuses_the_argument_only_if_it_may(target, may_fuse):
    @triton.jit
    def power(x, out):
        a, b, c = tl.load(x), tl.load(x + 1), tl.load(x + 2)
        tl.store(out, tl.exp2(a * b - c))

    # The product is one more than the float that it rounds to.
    x = torch.tensor([4097.0, 4097.0, 4097.0**2 - 1], device=target.device)
    out = x.new_zeros(1)
    power[(1,)](x, out, enable_fp_fusion=may_fuse)
    assert out.item() == (2 if may_fuse and target.name != "cpu" else 1)


@pytest.mark.parametrize("flushes", [True, False])
def test_cutile_flushes_the_result_only_if_asked(target, flushes):
    @ct.kernel
    def power(x, out, flushes: ct.Constant[bool]):
        ct.store(out, (0,), ct.exp2(ct.load(x, (0,), (8,)), flush_to_zero=flushes))

    x = torch.tensor([-torch.inf, -140, -127, -126, 1e-40, 0.3, 128, torch.nan])
    expected, out = x.exp2(), torch.empty(8, device=target.device)
    if flushes:
        expected[1:3] = 0
    arguments = x.to(target.device), out, flushes
    ct.launch(None, (1,), power, arguments)
    torch.testing.assert_close(out.cpu(), expected, rtol=2**-22, atol=0, equal_nan=True)
    if flushes:
        ptx = power.ptx(*arguments, grid=(1,), arch="sm_90a")
        assert "ex2.approx.ftz" in ptx
        assert "abs." not in ptx
