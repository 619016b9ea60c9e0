"""The functions of `libdevice` that are built from other ops, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from triton_helpers import assert_same, evaluate, from_text

from tilec.errors import UnsupportedError

FLOATS = [np.float32, np.float64]
MODES = ("rd", "ru", "rz")


def run(target, calls, dtype, **inputs):
    """A row for each call, such as "hypot(a, b)"."""
    body = f"return ({''.join(f'libdevice.{call}, ' for call in calls)})"
    tensors = [torch.from_numpy(np.array(array)) for array in inputs.values()]
    result = torch.from_numpy(np.zeros(0, dtype)).dtype
    function = from_text(", ".join(inputs), body)
    return evaluate(target, function, *tensors, rows=len(calls), dtype=result).numpy()


def same(actual, expected):
    assert_same(torch.from_numpy(actual), torch.from_numpy(np.array(expected, actual.dtype)))


def pairs(dtype):
    """Every pair of edge cases, then random bits, then numbers of like size."""
    info, random = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, info.smallest_subnormal, 3 * info.smallest_subnormal, info.tiny, 1, 2, 3, info.max]
    edges = np.array([*edges, np.inf, *(-float(x) for x in edges), -np.inf, np.nan], dtype)
    grid = np.stack(np.meshgrid(edges, edges)).reshape(2, -1)
    bits = np.frombuffer(random.bytes(256 * info.bits // 8), dtype).reshape(2, -1)
    return np.hstack(
        [grid, np.where(np.isnan(bits), 1, bits), random.normal(size=(2, 99))], dtype=dtype
    )


def directed(exact, dtype, mode):
    """Rounds a fraction that is not 0."""
    info, size = np.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    is_outward = mode == ("ru" if exact > 0 else "rd")
    size = (math.ceil if is_outward else math.floor)(size / unit) * unit
    if size > float(info.max):
        size = math.inf if is_outward else info.max
    return float(size) if exact > 0 else -float(size)


def root(x):
    """A fraction between the same two floats as the square root, or the root itself."""
    scaled = int(x * 4**1200)
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole**2 != scaled), 2**1201)


@pytest.mark.parametrize("dtype", FLOATS)
@np.errstate(all="ignore")
def test_directed_arithmetic(target, dtype):
    a, b = pairs(dtype)
    size, c = np.abs(a), np.roll(a, 1)
    cases = {
        "add_{}(a, b)": (np.add, None, a, b),
        "sub_{}(a, b)": (np.subtract, None, a, b),
        "mul_{}(a, b)": (np.multiply, None, a, b),
        "div_{}(a, b)": (np.divide, None, a, b),
        "rcp_{}(a)": (lambda x: 1 / x, None, a),
        "sqrt_{}(tl.abs(a))": (np.sqrt, root, size),
    }
    if dtype is np.float32:
        fma = (lambda x, y, z: np.float64(x) * y + z, lambda x, y, z: x * y + z)
        cases["fma_{}(a, b, c)"] = (*fma, a, b, c)
    calls = [call.format(mode) for call in cases for mode in MODES]
    rows = iter(run(target, calls, dtype, a=a, b=b, c=c))

    def expected(call, mode, nearest, exact, operands):
        divisor = operands[-1] if call[:3] in ("div", "rcp") else 1
        if not np.isfinite(operands).all() or divisor == 0:
            return nearest(*operands)
        if value := (exact or nearest)(*(Fraction(float(x)) for x in operands)):
            return directed(value, dtype, mode)
        if mode == "rd" and call[:3] in ("add", "sub", "fma"):  # A zero prefers the minus sign.
            return -nearest(-operands[0], *operands[1:-1], -operands[-1])
        return nearest(*operands)

    for call, (nearest, exact, *columns) in cases.items():
        for mode in MODES:
            elements = zip(*columns, strict=True)
            same(next(rows), [expected(call, mode, nearest, exact, each) for each in elements])


def test_a_directed_fma_of_float64_is_refused(target):
    with pytest.raises(UnsupportedError, match="directed `fma` of float64"):
        run(target, ["fma_rz(a, a, a)"], np.float64, a=np.ones(1))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("int", np.int32), ("uint", np.uint32), ("ll", np.int64), ("ull", np.uint64)],
)
def test_directed_conversions_of_integers(target, name, dtype):
    info = np.iinfo(dtype)
    n = np.frombuffer(np.random.default_rng(0).bytes(512), dtype)
    n = np.hstack([n, n >> dtype(9), np.array([0, 1, info.min, info.max], dtype)])
    kinds = [(real, mode) for real in ("float", "double") for mode in MODES]
    rows = run(target, [f"{name}2{real}_{mode}(n)" for real, mode in kinds], np.float64, n=n)
    for row, (real, mode) in zip(rows, kinds, strict=True):
        result = np.float32 if real == "float" else np.float64
        same(row, [x and directed(Fraction(x), result, mode) for x in n.tolist()])


@pytest.mark.parametrize("dtype", FLOATS)
@np.errstate(all="ignore")
def test_exponents_and_neighbours(target, dtype):
    a, b = pairs(dtype)
    span = 2 * np.finfo(dtype).maxexp + 60
    n = np.random.default_rng(1).integers(-span, span, len(a), dtype=np.int32)
    n[::7], n[1::7], n[2::7] = -(2**31), 2**31 - 1, -1
    is_regular, exponent = np.isfinite(a) & (a != 0), np.frexp(a)[1] - 1

    def remainder(x, y):
        return math.nan if y == 0 or math.isinf(x) else math.remainder(x, y)

    expected = {
        "ldexp(a, n)": np.ldexp(a, n),
        "scalbn(a, 3)": a * 8,
        "nextafter(a, b)": np.nextafter(a, b),
        "remainder(a, b)": list(map(remainder, a.tolist(), b.tolist())),
        "fdim(a, b)": np.where(a <= b, 0, a - b),
        "logb(a)": np.where(is_regular, exponent, np.log(np.abs(a))),
        "ilogb(a)": np.where(is_regular, exponent, np.where(np.isinf(a), 2**31 - 1, -(2**31))),
    }
    same(run(target, expected, np.float64, a=a, b=b, n=n), list(expected.values()))


def within(actual, exact, ulps):
    nearest = exact.astype(actual.dtype)
    is_plain = np.isfinite(nearest) & (exact != 0)
    same(actual[~is_plain], nearest[~is_plain])
    unit = np.abs(np.spacing(np.minimum(np.abs(nearest), np.finfo(actual.dtype).max * 0.75)))
    assert (np.abs(actual - exact) / unit)[is_plain].max() <= ulps


@pytest.mark.parametrize("dtype", FLOATS)
@np.errstate(all="ignore")
def test_norms_and_roots(target, dtype):
    a, b = pairs(dtype)
    x, y = a.astype(np.longdouble), b.astype(np.longdouble)
    two = np.hypot(x, y)
    norms = {"hypot(a, b)": two, "norm3d(a, b, a)": np.hypot(two, x)}
    norms |= {"norm4d(a, b, b, a)": np.hypot(two, two), "cbrt(a)": np.cbrt(x)}
    expected = norms | {f"r{call}": 1 / value for call, value in norms.items()}
    for row, exact in zip(run(target, expected, dtype, a=a, b=b), expected.values(), strict=True):
        within(row, exact, 3)
    if dtype is np.float32:
        within(run(target, ["rsqrt_rn(a)"], dtype, a=a)[0], 1 / np.sqrt(x), 0.5)


@pytest.mark.parametrize("dtype", FLOATS)
@np.errstate(all="ignore")
def test_half_turns(target, dtype):
    a = np.hstack([pairs(dtype)[0], np.arange(-12, 13) / 4], dtype=dtype)
    pi = 4 * np.arctan(np.longdouble(1))
    turn = np.fmod(np.abs(a).astype(np.longdouble), 2)
    sine = np.sin(pi * np.where(turn > 1.5, turn - 2, np.where(turn > 0.5, 1 - turn, turn)))
    cosine = np.sin(pi * np.where(turn > 1, turn - 1.5, 0.5 - turn))
    rows = run(target, ["sinpi(a)", "cospi(a)"], dtype, a=a)
    within(rows[0], sine * np.copysign(1, a), 3)
    within(rows[1], cosine, 3)


def test_the_normal_distribution_keeps_its_tail(target):
    a = np.array([*np.linspace(-13, 6, 301), -np.inf, np.inf, np.nan], np.float32)
    exact = np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in a.tolist()])
    within(run(target, ["normcdf(a)"], np.float32, a=a)[0], exact, 4)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_integer_intrinsics(target, dtype):
    a, b, c = np.frombuffer(np.random.default_rng(0).bytes(3 * 256), dtype).reshape(3, -1)
    x, y = a.astype(np.int64), b.astype(np.int64)
    pool = np.stack([a, b], 1).view(np.uint8)
    picked = np.take_along_axis(pool, (c[:, None] >> np.arange(0, 16, 4)) & 7, 1)

    def low_24(n):
        return n % 2**24 - (n & 2**23) * 2 * (dtype is np.int32)

    expected = {
        "hadd(a, b)": (x + y) >> 1,
        "rhadd(a, b)": (x + y + 1) >> 1,
        "mul24(a, b)": low_24(x) * low_24(y),
        "sad(a, b, c.to(tl.uint32))": np.abs(x - y) + c,
        "byte_perm(a, b, c)": picked.view(dtype)[:, 0],
        "brev(a)": [int(f"{n % 2**32:032b}"[::-1], 2) for n in x.tolist()],
        "brev(a.to(tl.int64)) >> 32": [int(f"{n % 2**32:032b}"[::-1], 2) for n in x.tolist()],
        "double2hiint(libdevice.hiloint2double(a, b))": a,
        "double2loint(libdevice.hiloint2double(a, b))": b,
        "double2hiint((a * 0 + 1).to(tl.float64))": np.full(len(a), 0x3FF00000),
    }
    wanted = np.array(list(expected.values()), np.int64).astype(np.int32)
    np.testing.assert_array_equal(run(target, expected, np.int32, a=a, b=b, c=c), wanted)
