"""Triton's arithmetic, conversions and math functions, against PyTorch and Python."""

import itertools
import math

import numpy as np
import pytest
import torch
from triton_helpers import assert_same, evaluate, from_text

import tilec.triton as triton
import tilec.triton.language as tl

INF, NAN = math.inf, math.nan


def run(target, expressions, dtype, **inputs):
    """Each expression of the named tensors, as a row."""
    function = from_text(", ".join(inputs), f"return ({', '.join(expressions)},)")
    return evaluate(target, function, *inputs.values(), rows=len(expressions), dtype=dtype)


def check(target, expected, dtype, **inputs):
    for row, (text, wanted) in zip(
        run(target, expected, dtype, **inputs), expected.items(), strict=True
    ):
        try:
            assert_same(row, torch.as_tensor(wanted, dtype=dtype).expand_as(row))
        except AssertionError as error:
            raise AssertionError(f"{text}: {error}") from None


def truncated(a, b):
    return int(a / b)


def test_division_truncates_values_and_floors_constants(target):
    @triton.jit
    def kernel(x, out, n):
        for k in tl.static_range(4):
            A: tl.constexpr
            B: tl.constexpr
            A, B = 11 - k // 2 * 22, 4 - k % 2 * 8
            a, b = A, B
            loaded, index = tl.load(x + k), tl.program_id(0) + A
            results = (A // B, A % B, tl.cdiv(A, B), a // b, a % b, tl.cdiv(a, b))
            results += (loaded // B, loaded % b, index // B, index % B, n // 2, n % 2)
            for column in tl.static_range(len(results)):
                tl.store(out + k * 12 + column, results[column])

    out = torch.zeros(4, 12, dtype=torch.int32, device=target.device)
    kernel[(1,)](torch.tensor([11, 11, -11, -11], device=target.device), out, -7)
    for row, (a, b) in zip(out.tolist(), itertools.product((11, -11), (4, -4)), strict=True):
        pair = [truncated(a, b), a - truncated(a, b) * b]
        floored = [a // b, a % b, (a + b - 1) // b]
        assert row == [*floored, *pair, truncated(a + b - 1, b), *pair, *pair, -3, -1]


def test_narrow_integers(target):
    x = torch.arange(-128, 128, dtype=torch.int8)
    u, wide = x.view(torch.uint8), x.long()
    expected = {
        "x << 4 >> 4": (wide + 8) % 16 - 8,
        "u << 4 >> 4": wide % 16,
        "x >> 4": wide // 16,
        "x.to(tl.uint32)": wide % 2**32,
        "u.to(tl.int32)": u,
        "x.to(tl.uint8, bitcast=True)": u,
        "x * x + 100": x * x + 100,
        "-u": -u,
        "~x ^ 5 | 64": ~x ^ 5 | 64,
        "tl.abs(x)": x.abs(),
        "u // 7 + u % 7": u // 7 + u % 7,
        "tl.full((256,), -3, tl.int8)": -3,
        "tl.full((256,), -3, tl.uint8)": 253,
        "x < u": 0,
        "u < 300": 1,
        "tl.maximum(u, 200)": u.clamp(min=200),
        "x >> tl.full((), 1, tl.uint8)": wide // 2 % 256,
        "x.to(tl.int32) * 2**30": (x.int() * 2**30),
        "(x > 0) and not (x & 1)": (x > 0) & (x % 2 == 0),
        "(x > 0) or False": x > 0,
    }
    check(target, expected, torch.int64, x=x, u=u)


def test_wide_integers(target):
    a, b = torch.randint(-(2**63), 2**63 - 1, (2, 24))
    a[:3] = torch.tensor([0, -1, 2**40])
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))

    def signed(value, bits=64):
        return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

    expected = {
        "tl.umulhi(a, b)": [signed(x % 2**64 * (y % 2**64) >> 64) for x, y in pairs],
        "tl.umulhi(a.to(tl.uint32), b.to(tl.uint32))": [
            x % 2**32 * (y % 2**32) >> 32 for x, y in pairs
        ],
        "libdevice.mulhi(a, b)": [x * y >> 64 for x, y in pairs],
        "libdevice.clz(a)": [64 - (x % 2**64).bit_length() for x, _ in pairs],
        "libdevice.popc(a)": [(x % 2**64).bit_count() for x, _ in pairs],
        "libdevice.ffs(a)": [(x & -x).bit_length() for x, _ in pairs],
        "a.to(tl.uint64) // 3": [x % 2**64 // 3 for x, _ in pairs],
    }
    check(target, expected, torch.int64, a=a, b=b)


def test_float_arithmetic(target):
    f, g = torch.randn(2, 37) * 9
    h, b, d = f.half(), g.bfloat16(), f.double() / 3
    n = torch.arange(-18, 19, dtype=torch.int32)
    expected = {
        "h * 0.1 + h": h * torch.tensor(0.1).half() + h,
        "b * b - b": b * b - b,
        "b + n": b.float() + n,
        "f % g": torch.fmod(f, g),
        "d / 7": d / torch.full_like(d, 7),
        "d * 0.1": d * 0.1,
        "tl.maximum(d, 0.1)": d.clamp(min=0.1),
        "0.1 + 0 * d.abs()": 0.1,
        "tl.fma(f, f, g)": (f.double() * f + g).float(),
        "tl.div_rn(f, g) - tl.fdiv(g, f, ieee_rounding=True)": f / g - g / f,
        "tl.sub(tl.add(f, 1), tl.mul(2, -g))": f + 1 + 2 * g,
        "tl.sqrt_rn(f.abs())": f.abs().double().sqrt().float(),
        "f.to(tl.int32)": f.int(),
        "(f * (n % 2)).to(tl.int1)": n % 2 != 0,
        "h.to(tl.int16, bitcast=True)": h.view(torch.int16),
    }
    check(target, expected, torch.float64, f=f, g=g, h=h, b=b, d=d, n=n)


def test_float32_division_is_within_two_ulps_and_exact_on_the_cpu(target):
    f, g = torch.randn(2, 37) * 9
    h, n = f.half(), torch.arange(-18, 19, dtype=torch.int32)
    expected = {
        "h / 3": h.float() / torch.full_like(f, 3),
        "n / 7": n / torch.full_like(f, 7),
        "tl.fdiv(g, f)": g / f,
        "f * 1e-32 * 1e-6 / (g * 1e-32 * 1e-8)": f * 1e-32 * 1e-6 / (g * 1e-32 * 1e-8),
    }
    found = run(target, expected, torch.float32, f=f, g=g, h=h, n=n)
    ulps = found.view(torch.int32) - torch.stack([*expected.values()]).view(torch.int32)
    assert ulps.abs().max() <= (0 if target.name == "cpu" else 2)


@pytest.mark.parametrize(
    ("fast", "accurate"),
    [
        ("tl.exp(x)", "libdevice.exp(x)"),
        ("tl.exp2(x)", "tl.exp2(x.to(tl.float64))"),
        ("tl.sqrt(x)", "tl.sqrt_rn(x)"),
        ("tl.rsqrt(x)", "libdevice.rsqrt(x)"),
        ("3 / x", "tl.div_rn(3.0, x)"),
    ],
)
def test_only_what_triton_approximates_is_approximate(fast, accurate):
    for expression in (fast, accurate):
        kernel = from_text("p", f"x = tl.load(p)\ntl.store(p, {expression})")
        ptx = kernel.warmup(torch.zeros(1), grid=(1,)).asm["ptx"]
        assert (".approx" in ptx or "div.full" in ptx) == (expression is fast)


HARD_FLOATS = (2049.0, 2051.0, 257.0, -259.0, 65519.0, 65520.0, -1e9, 2.0**-25, -1.5 * 2.0**-24)


def test_narrowing_is_the_same_for_literals_and_loads(target):
    x = torch.tensor(HARD_FLOATS)
    n = torch.tensor([2049, 2051, 257, -259, 65519, 65520, -(2**31), 2**24 + 1, 2**30 + 2**22])
    half = x.half().numpy()
    beyond = abs(half.astype(np.float32)) > abs(x.numpy())
    expected = {
        "x.to(tl.float16)": x.half(),
        "x.to(tl.bfloat16, fp_downcast_rounding='rtne')": x.bfloat16(),
        "x.to(tl.float16, 'rtz')": np.where(beyond, np.nextafter(half, np.float16(0)), half),
        "tl.cast(x, tl.bfloat16, 'rtz')": (x.view(torch.int32) & -65536).view(torch.float32),
        "n.to(tl.float16)": n.half(),
        "n.to(tl.bfloat16)": n.bfloat16(),
    }
    for value in HARD_FLOATS:
        expected[f"tl.cast({value}, tl.float16)"] = torch.tensor(value).half()
        expected[f"tl.full((9,), {value}, tl.bfloat16)"] = torch.tensor(value).bfloat16()
    check(target, expected, torch.float32, x=x, n=n)


def test_nan_and_signed_zero(target):
    pairs = list(itertools.product((NAN, INF, -INF, -0.0, 0.0, -1.0), repeat=2))
    a, b = torch.tensor(pairs).T

    def pick(best, *values, propagate=False):
        numbers = [value for value in values if not math.isnan(value)]
        if not numbers or (propagate and len(numbers) < len(values)):
            return NAN
        return best(numbers, key=lambda value: (value, math.copysign(1, value)))

    expected = {
        "tl.maximum(a, b)": [pick(max, *pair) for pair in pairs],
        "tl.minimum(a, b)": [pick(min, *pair) for pair in pairs],
        "tl.maximum(a, b, tl.PropagateNan.ALL)": [pick(max, *p, propagate=True) for p in pairs],
        "tl.minimum(a, b, tl.PropagateNan.ALL)": [pick(min, *p, propagate=True) for p in pairs],
        "tl.maximum(float('nan'), -0.0)": -0.0,
        "tl.maximum(-0.0, float('nan'), tl.PropagateNan.ALL)": NAN,
        "tl.clamp(a, -0.5, 2.0)": a.nan_to_num(-1).clamp(-0.5, 2),
        "tl.clamp(a, -0.5, 2.0, tl.PropagateNan.ALL)": a.clamp(-0.5, 2),
        "-a": -a,
        "a != b": a != b,
        "a >= b": a >= b,
        "libdevice.isnan(a)": a.isnan(),
        "libdevice.isinf(a)": a.isinf(),
        "libdevice.finitef(a)": a.isfinite(),
        "libdevice.saturatef(a * 0.5 + 0.25)": (a * 0.5 + 0.25).nan_to_num(0).clamp(0, 1),
    }
    check(target, expected, torch.float32, a=a, b=b)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_math_functions(target, dtype):
    x, y = (torch.rand(2, 5, dtype=dtype) * 0.9 + 0.05).double()
    in_tl = ("exp", "exp2", "log", "log2", "sin", "cos", "sqrt", "rsqrt", "erf", "sigmoid")
    in_libdevice = ("acos", "asin", "asinh", "atan", "atanh", "cosh", "sinh", "tan", "tanh")
    in_libdevice += ("erfc", "expm1", "log10", "log1p", "rsqrt")
    expected = {
        **{f"tl.{name}(x)": getattr(x, name)() for name in in_tl},
        **{f"libdevice.{name}(x)": getattr(x, name)() for name in in_libdevice},
        "tl.math.exp(x.log())": x,
        "libdevice.acosh(1 / x + 1)": (1 / x + 1).acosh(),
        "libdevice.cbrt(x)": x ** (1 / 3),
        "libdevice.exp10(x)": 10**x,
        "libdevice.fast_expf(x)": x.exp(),
        "libdevice.atan2(x, -y)": x.atan2(-y),
        "libdevice.pow(x, y)": x**y,
        "libdevice.pow(-x, 5)": -(x**5),
    }
    found = run(target, expected, torch.float64, x=x.to(dtype), y=y.to(dtype))
    tolerance = 4 * torch.finfo(dtype).eps
    torch.testing.assert_close(
        dict(zip(expected, found, strict=True)), expected, rtol=tolerance, atol=0
    )


def test_rounding_functions(target):
    x = torch.tensor([-2.5, -1.5, -0.75, 0.5, 1.25, 2.5, 3.5])
    d = x.double() + 2.0**-30
    away = (x.abs() + 0.5).floor() * x.sign()
    expected = {
        "tl.floor(x)": x.floor(),
        "x.ceil()": x.ceil(),
        "libdevice.trunc(x)": x.trunc(),
        "libdevice.round(x)": away,
        "libdevice.rint(x)": x.round(),
        "libdevice.llround(x)": away.long(),
        "libdevice.llrint(x)": x.round().long(),
        "libdevice.float2int_rd(x)": x.floor().long(),
        "libdevice.double2ll_ru(d)": d.ceil().long(),
        "libdevice.double2float_rd(d)": x,
        "libdevice.double2float_ru(d)": x.nextafter(x + 1),
        "libdevice.float_as_int(x)": x.view(torch.int32),
        "libdevice.signbit(x)": x < 0,
        "libdevice.copysign(2.0, x)": 2 * x.sign(),
        "libdevice.fmod(x, 2.0)": x.fmod(2),
        "libdevice.rcp_rn(x)": 1 / x,
    }
    check(target, expected, torch.float64, x=x, d=d)


def test_scalar_arguments_round_once(target):
    @triton.jit
    def kernel(out, h: tl.float16, b: tl.bfloat16, f, d: tl.float64):
        values = (h, b, f, d)
        for i in tl.static_range(4):
            tl.store(out + i, values[i])

    out = torch.zeros(4, dtype=torch.float64, device=target.device)
    kernel[(1,)](out, 0.1, 0.1, 0.1, 0.1)
    assert out.tolist() == [0.0999755859375, 0.10009765625, float(np.float32(0.1)), 0.1]
    just_past_a_tie = 1 + 2.0**-11 + 2.0**-40
    kernel[(1,)](out, just_past_a_tie, 0.0, 0.0, 0.0)
    assert out[0].item() == 1 + 2.0**-10


def test_an_integer_argument_is_a_tensor_at_every_value(target):
    @triton.jit
    def kernel(out, n, flag):
        at = tl.arange(0, 3).to(tl.int64)
        tl.store(out + at, n.to(tl.int64) * at + (-n) // 2 + flag)

    out = torch.zeros(3, dtype=torch.int64, device=target.device)
    for n in (0, 1, 16, 2**31):
        kernel[(1,)](out, n, True)
        assert out.tolist() == [n * at + truncated(-n, 2) + 1 for at in range(3)]
