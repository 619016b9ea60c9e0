"""Ops with fast-math flags keep the bounds that docs/numerics.md states."""

import numpy as np
import pytest
from scalar_ops import all_pairs, assert_same, evaluate, from_bits, nearby, special_floats

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TINY = 2.0**-126


def ulp(exact):
    return np.ldexp(1.0, np.frexp(np.maximum(abs(exact), TINY))[1] - 24)


def logarithm_bound(_, exact):
    return 2.0**-21 * np.maximum(1, abs(exact))


def angle_bound(x, _):
    return np.where(abs(x) <= np.pi, 2.0**-20, np.inf)


# The reference, and the bound as a function of the argument and the exact result.
FUNCTIONS = {
    "exp": (np.exp, lambda x, exact: (3 + 1.25 * abs(x)) * ulp(exact)),
    "exp2": (np.exp2, lambda _, exact: np.where(exact < TINY, TINY, 3 * ulp(exact))),
    "log": (np.log, logarithm_bound),
    "log2": (np.log2, logarithm_bound),
    "log10": (np.log10, logarithm_bound),
    "sqrt": (np.sqrt, lambda _, exact: 3 * ulp(exact)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), lambda _, exact: 3 * ulp(exact)),
    "sin": (np.sin, angle_bound),
    "cos": (np.cos, angle_bound),
    "tanh": (np.tanh, lambda _, exact: 2.0**-10 * abs(exact)),
}


def any_floats(rng, count):
    return from_bits(rng.integers(0, 2**32, count, np.uint32), "f32")


def assert_within(name, found, exact, bound, *operands):
    """An infinity counts as the power of two that it stands in place of."""
    error = abs(np.clip(found, -(2.0**128), 2.0**128) - np.clip(exact, -(2.0**128), 2.0**128))
    good = (error == 0) | (error <= bound) | (np.isnan(found) & np.isnan(exact)) | np.isinf(bound)
    i = good.argmin()
    assert good[i], f"{name}{tuple(x[i] for x in operands)} = {found[i]}, not {exact[i]}"


def test_functions_are_within_the_stated_bounds(target):
    rng = np.random.default_rng(0)
    regions = [rng.uniform(-size, size, 1000) for size in (np.pi, 20, 155)]
    x = nearby(np.concatenate([special_floats("f32"), any_floats(rng, 2000), *regions]), "f32")
    ops = {name: f"%r = math.{name} %a fastmath<afn> : f32" for name in FUNCTIONS}
    for name, found in evaluate(target.name, ops, [("f32", x)]).items():
        reference, bound = FUNCTIONS[name]
        exact = reference(x)
        limit = bound(x, exact)
        if name not in ("sin", "cos"):
            limit = np.where(np.isfinite(exact) & (exact != 0), limit, 0)
        assert_within(name, found, exact, limit, x)


def test_quotients_are_within_the_stated_bounds(target):
    rng = np.random.default_rng(0)
    ends = 2.0 ** np.concatenate([rng.uniform(-149, -124, 25), rng.uniform(124, 128, 25)])
    edges = np.concatenate([special_floats("f32"), nearby(ends, "f32")])
    x, y = (np.concatenate([edge, any_floats(rng, 3000)]) for edge in all_pairs(edges, edges))
    ops = {
        flags: f"%r = arith.divf %a, %b fastmath<{flags}> : f32" for flags in ("afn", "afn, arcp")
    }
    found = evaluate(target.name, ops, [("f32", x), ("f32", y)])
    exact = x / y
    bound = np.where(np.isfinite(exact) & (exact != 0), 3 * ulp(exact), 0)
    assert_within("afn", found["afn"], exact, bound, x, y)
    at_an_end = (y != 0) & np.isfinite(y) & ((abs(y) < TINY) | (abs(y) > 1 / TINY))
    assert_within("arcp", found["afn, arcp"], exact, np.where(at_an_end, np.inf, bound), x, y)


def test_f64_stays_accurate(target):
    operands = [("f64", np.linspace(0.1, 30, 200)), ("f64", np.linspace(7, 1, 200))]
    ops = {"exp": "%r = math.exp %a {} : f64", "divf": "%r = arith.divf %a, %b {} : f64"}
    plain, flagged = (
        evaluate(target.name, {name: op.format(flags) for name, op in ops.items()}, operands)
        for flags in ("", "fastmath<afn>")
    )
    assert_same(flagged, plain, operands)
