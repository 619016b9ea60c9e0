"""Arithmetic that rounds in one direction, against exact fractions."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
import torch
from cutile_checks import check

import tilec.cutile as ct

RZ, RM, RP = MODES = ct.RoundingMode.RZ, ct.RoundingMode.RM, ct.RoundingMode.RP
OPERATIONS = (operator.add, operator.sub, operator.mul, operator.truediv)


def operands(dtype):
    """Each pair of edge cases, random bits, and pairs of like size."""
    info, random = np.finfo(dtype), np.random.default_rng(0)
    sizes = [0, info.smallest_subnormal, info.tiny, 1, 1 + info.eps, 3, info.max, np.inf]
    edges = np.array([*sizes, *(-np.array(sizes, dtype)), np.nan], dtype)
    noise = np.frombuffer(random.bytes(2 * 200 * info.bits // 8), dtype).reshape(2, -1)
    alike = random.standard_normal((2, 87)).astype(dtype)
    return np.concatenate([np.reshape(np.meshgrid(edges, edges), (2, -1)), noise, alike], 1)


def directed(nearest, side, mode):
    """`side` has the sign of the exact result minus the nearest."""
    upward = np.signbit(nearest) if mode is RZ else mode is RP
    if side and (side > 0) == upward:
        return np.nextafter(nearest, type(nearest)(math.inf if upward else -math.inf))
    return nearest


def binary(operation, a, b, mode):
    nearest = operation(a, b)
    if not (np.isfinite(a) and np.isfinite(b)) or (operation is operator.truediv and b == 0):
        return nearest
    exact = operation(Fraction(float(a)), Fraction(float(b)))
    if exact == 0 and mode is RM and operation in (operator.add, operator.sub):
        return -operation(-a, -b)
    side = -np.sign(nearest) if np.isinf(nearest) else exact - Fraction(float(nearest))
    return directed(nearest, side, mode)


def root(a, mode):
    nearest = np.sqrt(a)
    if not np.isfinite(nearest):
        return nearest
    return directed(nearest, Fraction(float(a)) - Fraction(float(nearest)) ** 2, mode)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_arithmetic_is_correctly_rounded(target, dtype):
    def every(a, b):
        functions = (ct.add, ct.sub, ct.mul, ct.truediv)
        rows = tuple(
            f(a, b, rounding_mode=mode)[None]
            for f in ct.static_iter(functions)
            for mode in ct.static_iter(MODES)
        )
        return *rows, *(ct.sqrt(a, rounding_mode=mode)[None] for mode in ct.static_iter(MODES))

    a, b = operands(dtype)
    with np.errstate(all="ignore"):
        rows = [
            [binary(operation, x, y, mode) for x, y in zip(a, b, strict=True)]
            for operation in OPERATIONS
            for mode in MODES
        ] + [[root(x, mode) for x in a] for mode in MODES]
    expected = list(torch.from_numpy(np.array(rows, dtype))[:, None])
    check(target, every, [torch.from_numpy(a), torch.from_numpy(b)], expected)


def test_sums_and_products_round_each_step(target):
    def totals(x, y):
        return (
            ct.sum(x, 1, rounding_mode=RP),
            ct.cumsum(x, 1, rounding_mode=RZ),
            ct.prod(y, 1, rounding_mode=RP),
        )

    ulp = 2.0**-23
    x, y = torch.tensor([[1, 2.0**-40], [1, -(2.0**-40)]]), torch.full((1, 2), 1 + ulp)
    expected = [[1 + ulp, 1], [[1, 1], [1, 1 - ulp / 2]], [1 + 3 * ulp]]
    check(target, totals, [x, y], list(map(torch.tensor, expected)))


def test_float64_is_cut_to_tfloat32_in_one_step(target):
    def cut(x):
        return (x.astype(ct.tfloat32, rounding_mode=RZ).astype(ct.float64, rounding_mode=away),)

    away, x = ct.RoundingMode.RA, torch.tensor([1 - 2.0**-40], dtype=torch.float64)
    check(target, cut, [x], [torch.full_like(x, 1 - 2.0**-11)])
