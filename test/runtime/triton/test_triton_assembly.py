"""Inline PTX. Only a GPU runs it, so elsewhere plain arithmetic stands in for the text."""

import numpy as np
import pytest
import torch
from triton_helpers import check, from_text, line_of

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.capture import arith
from tilec.errors import CompileError, KernelTypeError, UnsupportedError
from tilec.triton.language import assembly

# What each text below does to its registers.
MEANINGS = {
    "xor.b32 $0, $1, $2;": lambda a, b: [arith.bit_xor(a, b)],
    "shr.u32 $0, $1, 8;": lambda a: [arith.shift_right(a, arith.like(8, a))],
    "mov.b32 $0, $3; mov.b32 $1, $4; not.b32 $2, $4;": lambda a, b: [a, b, arith.bit_not(b)],
    "selp.b64 $0, $2, 0, $1;": lambda p, a: [arith.select(p, a, arith.like(0, a))],
}


@triton.jit
def signed(x, sign):
    return (
        tl.inline_asm_elementwise("xor.b32 $0, $1, $2;", "=f, f, r", [x, sign], x.dtype, True, 1),
    )


@triton.jit
def next_bytes(x):
    return (tl.inline_asm_elementwise("shr.u32 $0, $1, 8;", "=r,r", [x], tl.int8, False, 4),)


@triton.jit
def widths(x):
    text: tl.constexpr = "mov.b32 $0, $3; mov.b32 $1, $4; not.b32 $2, $4;"
    return tl.inline_asm_elementwise(text, "=r,=r,=r,r,r", [x], (tl.float16, tl.uint8), True, 4)


@triton.jit
def positive(x):
    text: tl.constexpr = "selp.b64 $0, $2, 0, $1;"
    return (tl.inline_asm_elementwise(text, "=d,b,d", [x > 0, x], tl.float64, True, 1),)


def cases():
    x = np.linspace(-3, 3, 60).reshape(5, 12)
    singles, halves, codes = x.astype(np.float32), x.astype(np.float16), (x * 40).astype(np.int8)
    yield signed, [singles, np.int32(-(2**31))], [-singles]
    following = np.pad(codes.reshape(-1, 4)[:, 1:], [(0, 0), (0, 1)]).reshape(x.shape)
    yield next_bytes, [codes], [following]
    inverted = ~halves.reshape(-1, 4)[:, 2:].copy().view(np.uint8).reshape(x.shape)
    yield widths, [halves], [halves, inverted]
    yield positive, [x], [x.clip(min=0)]


@pytest.mark.parametrize("case", [*cases()], ids=lambda case: case[0].__name__)
def test_neighbours_share_registers(target, case, monkeypatch):
    if target.name != "cuda":
        monkeypatch.setattr(assembly, "_run", lambda text, operands, _: MEANINGS[text](*operands))
    function, inputs, expected = case
    # A copy, so that no other test finds the stand-in in a cache.
    check(target, triton.jit(function.fn), inputs, expected)


def with_assembly(call):
    body = f"x = tl.load(p + tl.arange(0, 8))\ny = tl.inline_asm_elementwise({call})\n"
    return from_text("p", body + "tl.store(p + tl.arange(0, 8), y)")


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_the_text_reaches_the_ptx(arch):
    kernel = with_assembly("'tanh.approx.f16x2 $0, $1;', '=r,r', [x], tl.float16, True, 2")
    assert "tanh.approx.f16x2 %r" in kernel.ptx(torch.zeros(8, dtype=torch.float16), arch=arch)


@pytest.mark.parametrize("name", ["cpu", "sim:sm_90a"])
def test_only_a_gpu_runs_it(name, monkeypatch):
    monkeypatch.setenv("TILEC_TARGET", name)
    kernel = with_assembly("'brev.b32 $0, $1;', '=r,r', [x], tl.int32, True, 1")
    with pytest.raises(CompileError, match=r"not supported|no model of") as caught:
        kernel[(1,)](torch.zeros(8, dtype=torch.int32))
    assert "inline_asm_elementwise" in line_of(caught.value.location)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (UnsupportedError, "pointers", "'', '=r,l', [p], tl.int32, False, 1"),
        (UnsupportedError, "constraint '0'", "'', '=r,0', [x], tl.int32, True, 1"),
        (UnsupportedError, "constraint '=r'", "'', 'r,=r', [x], tl.int32, True, 1"),
        (UnsupportedError, "`pack=2` is not", "'', '=r,=r,b', [x > 0], tl.int32, True, 2"),
        (KernelTypeError, "fill 2 registers, but", "'', '=r,=r,r', [x], tl.int32, True, 2"),
        (KernelTypeError, "do not fit a register of 16", "'', '=r,h', [x], tl.int32, True, 1"),
        (KernelTypeError, "must divide the 8", "'', '=r,r', [x], tl.int32, True, 3"),
        (KernelTypeError, "must be strings", "1, '=r,r', [x], tl.int32, True, 1"),
        (CompileError, r"from \$0 to \$1", "'not.b32 $0, $2;', '=r,r', [x], tl.int32, True, 1"),
        (CompileError, "'%smid' is not", "'mov.b32 $0, %smid;', '=r', [], tl.int32, False, 1"),
    ],
)
def test_bad_assembly(error, message, call):
    with pytest.raises(error, match=message) as caught:
        with_assembly(call).ptx(torch.zeros(8, dtype=torch.int32), arch="sm_90a")
    assert "inline_asm_elementwise" in line_of(caught.value.location)
