"""bfloat16 and the 8-bit floats give the same bits on every target, and in every language.

The reference computes in float64 and picks the nearest value from a table of all of them.
"""

import pytest
import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

E4M3, E5M2 = FLOAT8 = torch.float8_e4m3fn, torch.float8_e5m2
BLOCK = 256
CONVERT, ADD, SUBTRACT, MULTIPLY = range(4)


def every(dtype):
    bits = torch.int8 if dtype.itemsize == 1 else torch.int16
    return torch.arange(256**dtype.itemsize).to(bits).view(dtype)


def magnitudes(dtype):
    """The finite ones, each at the position that its bits spell."""
    values = every(dtype)[: 256**dtype.itemsize // 2].double()
    return values[values.isfinite()]


def nearest(exact, dtype):
    """Ties go to even bits. 8 bits saturate, and more overflow to an infinity."""
    table, size = magnitudes(dtype), exact.abs().nan_to_num(0)
    if dtype not in FLOAT8:
        table = torch.cat([table, 2 * table[-1:] - table[-2:-1]])
    size = size.clamp(max=table[-1])
    above = torch.searchsorted(table, size).clamp(min=1)
    excess = (table[above] - size) - (size - table[above - 1])
    chosen = table[above - ((excess > 0) | ((excess == 0) & (above % 2 == 1))).long()]
    chosen[chosen > torch.finfo(dtype).max] = torch.inf
    return torch.where(exact.isnan(), exact, chosen.copysign(exact))


def assert_same(got, expected, *operands):
    got = got.cpu().double()
    is_same = (got == expected) & (got.signbit() == expected.signbit())
    for at in (~is_same & ~(got.isnan() & expected.isnan())).nonzero()[:1, 0]:
        given = [each.double()[at].item() for each in operands]
        pytest.fail(f"{given} gave {got[at].item()}, not {expected[at].item()}")


def compute(op, a, b):
    return a if op == CONVERT else a + b if op == ADD else a - b if op == SUBTRACT else a * b


@triton.jit
def triton_kernel(a, b, out, n, OP: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    x, y = tl.load(a + at, at < n), tl.load(b + at, at < n)
    result = x if OP == 0 else x + y if OP == 1 else x - y if OP == 2 else x * y
    tl.store(out + at, result.to(out.dtype.element_ty), at < n)


@ct.kernel
def cutile_kernel(a, b, out, op: ct.Constant[int]):
    x, y = ct.load(a, (ct.bid(0),), (BLOCK,)), ct.load(b, (ct.bid(0),), (BLOCK,))
    if op != CONVERT and a.dtype.bitwidth == 8:  # cuTile has no arithmetic on them.
        x, y = x.astype(ct.float32), y.astype(ct.float32)
    ct.store(out, (ct.bid(0),), compute(op, x, y).astype(out.dtype))


@tilelang.jit
def tilelang_kernel(a, b, out, given, wanted, op):
    n = T.dynamic("n")
    a: T.Tensor((n,), given)
    b: T.Tensor((n,), given)
    out: T.Tensor((n,), wanted)
    with T.Kernel(T.ceildiv(n, BLOCK)) as block:
        for i in T.Parallel(BLOCK):
            at = block * BLOCK + i
            out[at] = compute(op, a[at], b[at])


def run(language, target, op, a, b, dtype):
    a, b = a.to(target.device), b.to(target.device)
    out, grid = torch.empty_like(a, dtype=dtype), (ct.cdiv(len(a), BLOCK),)
    if language == "triton":
        triton_kernel[grid](a, b, out, len(a), op)
    elif language == "cutile":
        ct.launch(None, grid, cutile_kernel, (a, b, out, op))
    else:
        tilelang_kernel(a, b, out, a.dtype, dtype, op)
    return out


LANGUAGES = ["tilelang", "cutile", "triton"]
WIDER = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("wide", WIDER, ids=str)
@pytest.mark.parametrize("narrow", FLOAT8, ids=str)
def test_every_8_bit_float_widens_exactly(each_generation, narrow, wide):
    x = every(narrow)
    assert_same(run("cutile", each_generation, CONVERT, x, x, wide), x.double(), x)


@pytest.mark.parametrize("wide", WIDER, ids=str)
@pytest.mark.parametrize("narrow", FLOAT8, ids=str)
def test_narrowing_rounds_once_and_saturates(each_generation, narrow, wide):
    table = magnitudes(narrow)
    ties = ((table[1:] + table[:-1]) / 2).to(wide)
    others = torch.tensor([1e-30, 1.01 * table[-1], 6e4, 1e30, torch.inf, torch.nan]).to(wide)
    beside = [ties * (1 + step * torch.finfo(wide).eps) for step in (-1, 0, 1)]
    x = torch.cat([table.to(wide), others, *beside])
    x = torch.cat([x, -x])
    assert_same(
        run("cutile", each_generation, CONVERT, x, x, narrow), nearest(x.double(), narrow), x
    )


@pytest.mark.parametrize(("given", "wanted"), [FLOAT8, FLOAT8[::-1]], ids=str)
def test_between_the_8_bit_floats(target, given, wanted):
    x = every(given)
    assert_same(run("tilelang", target, CONVERT, x, x, wanted), nearest(x.double(), wanted), x)


@pytest.mark.parametrize("op", [ADD, SUBTRACT, MULTIPLY])
@pytest.mark.parametrize("dtype", [*FLOAT8, torch.bfloat16], ids=str)
@pytest.mark.parametrize("language", LANGUAGES)
def test_arithmetic_rounds_once(target, language, dtype, op):
    values = every(dtype)
    a, b = values[torch.randint(len(values), (2, 1 << 13))]
    if dtype is torch.bfloat16:  # Random pairs are seldom close enough to round in a sum.
        b[::2] = a[::2] * torch.randn(1 << 12)
    expected = nearest(compute(op, a.double(), b.double()), dtype)
    assert_same(run(language, target, op, a, b, dtype), expected, a, b)
