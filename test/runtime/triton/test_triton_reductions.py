"""Reductions and scans of any shape, with Triton's dtypes and NaN rules."""

import itertools

import numpy as np
import pytest
import torch
from triton_helpers import assert_same, check, from_text, line_of, on

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import TileError


def integers(shape, low=-50, high=50, dtype=np.int32):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


@triton.jit
def compose(a, b, c, d):
    """`x -> a * x + b`, and then `x -> c * x + d`. The order matters."""
    return a * c, b * c + d


def composed(scales, shifts, axis):
    result = np.moveaxis(shifts.copy(), axis, 0)
    for k in range(1, len(result)):
        result[k : k + 1] += result[k - 1 : k] * np.moveaxis(scales, axis, 0)[k : k + 1]
    return np.moveaxis(result, 0, axis)


@pytest.mark.parametrize(
    ("width", "axis", "warps"),
    [
        (width, axis, warps)
        for (width, axis), exact in zip(
            itertools.product((1, 3, 24, 80, 200), (0, 1)), itertools.cycle((1, 2, 4))
        )
        for warps in (None, exact)
    ],
)
def test_odd_widths(target, monkeypatch, width, axis, warps):
    if warps:
        if target.name == "cpu":
            pytest.skip("the CPU has no warps")
        monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    body = (
        "odd = x | 1\n"
        "return (tl.sum(x, A), tl.max(x, A), tl.argmin(x, A), tl.cumsum(x, A),\n"
        "  tl.reduce((odd, x), A, compose)[1], tl.associative_scan((odd, x), A, compose, True)[1])"
    )
    x = integers((5, width) if axis else (width, 5))
    expected = [x.sum(axis), x.max(axis), x.argmin(axis), x.cumsum(axis)]
    expected.append(composed(x | 1, x, axis).take(-1, axis))
    expected.append(np.flip(composed(np.flip(x | 1, axis), np.flip(x, axis), axis), axis))
    function = from_text("x", body, A=tl.constexpr(axis), compose=compose)
    check(target, function, [x], [e.astype(np.int32) for e in expected], num_warps=warps or 4)


@pytest.mark.parametrize("width", [72, 300])
def test_kept_axes_broadcast_back(target, width):
    @triton.jit
    def function(x):
        centred = x - x.max(1, keep_dims=True)
        return centred * tl.sum(centred, 0, keep_dims=True), x + x.min(), x.sum(keep_dims=True)

    x = integers((3, width))
    centred = x - x.max(1, keepdims=True)
    expected = [centred * centred.sum(0), x + x.min(), x.sum(keepdims=True)]
    check(target, function, [x], [e.astype(np.int32) for e in expected])


def test_three_axes(target):
    @triton.jit
    def function(x):
        return (
            *(tl.xor_sum(x, 1), tl.reduce_or(x, -1), x.xor_sum(), x.cumprod(1, reverse=True)),
            *(*tl.max(x, 1, return_indices=True, keep_dims=True), x.argmax(None)),
            tl.reduce((x | 1, x), None, compose, keep_dims=True)[1],
        )

    x = integers((3, 5, 6), -4, 5)
    expected = [np.bitwise_xor.reduce(x, 1), np.bitwise_or.reduce(x, -1)]
    expected += [np.bitwise_xor.reduce(x, None), x[:, ::-1].cumprod(1)[:, ::-1]]
    expected += [x.max(1, keepdims=True), x.argmax(1, keepdims=True), x.argmax()]
    expected.append(composed(x.ravel() | 1, x.ravel(), 0)[-1].reshape(1, 1, 1))
    check(target, function, [x], [e.astype(np.int32) for e in expected])


@pytest.mark.parametrize(
    ("dtype", "total", "extreme"),
    [
        (np.bool_, np.uint32, np.int32),
        (np.int8, np.int32, np.int32),
        (np.uint8, np.uint32, np.int32),
        (np.uint32, np.uint32, np.uint32),
        (np.int64, np.int64, np.int64),
        (np.float16, np.float16, np.float32),
        (np.float64, np.float64, np.float64),
    ],
)
def test_dtypes(target, dtype, total, extreme):
    @triton.jit
    def function(x):
        best, where = x.max(0, return_indices=True)
        return x.sum(), x.cumsum(), x.max(), x.min(), best, where, x.sum(dtype=tl.float64)

    x = integers(100, -20, 128, dtype)  # The sum is past 2048, where float16 skips odd numbers.
    wide = x.astype(np.float64 if x.dtype.kind == "f" else np.int64)
    expected = [wide.sum().astype(total), wide.cumsum().astype(total)]
    expected += [x.max().astype(extreme), x.min().astype(extreme), x.max(), np.int32(x.argmax())]
    check(target, function, [x], [*expected, np.float64(wide.sum())])


def test_bfloat16_widens_except_in_a_sum():
    @triton.jit
    def kernel(p):
        x = tl.load(p + tl.arange(0, 300))
        tl.static_assert(x.sum().dtype == tl.bfloat16)
        tl.static_assert(x.max().dtype == x.cumsum().dtype and x.cumprod().dtype == tl.float32)
        tl.store(p, x.sum())

    x = torch.ones(300, dtype=torch.bfloat16)
    kernel[(1,)](x)
    assert x[0] == 300


def test_nans_infinities_and_negative_zero(target):
    @triton.jit
    def keep_nan(a, b):
        return tl.maximum(a, b, tl.PropagateNan.ALL)

    @triton.jit
    def kernel(p, out):
        rows = tl.arange(0, 16)
        x = tl.load(p + rows[:, None] * 2 + tl.arange(0, 2))
        results = (x.max(1), x.min(1), x.reduce(1, keep_nan), x.argmax(1), x.argmin(1), x.sum(1))
        for n in tl.static_range(6):
            tl.store(out + n * 16 + rows, results[n])

    pairs = [*itertools.product((np.nan, -np.inf, -0.0), repeat=2), (-1, -0.0), (-0.0, -1)]
    pairs += [(np.inf, np.nan), (np.nan, np.inf), (np.inf, -np.inf), (2, 2), (1, 2)]
    x, out = np.array(pairs, np.float32), on(target, np.zeros((6, 16), np.float32))
    kernel[(1,)](on(target, x), out)
    a, b = x.T
    second = np.isnan(a) & ~np.isnan(b)
    with np.errstate(invalid="ignore"):
        rows = [np.fmax(a, b), np.fmin(a, b), np.maximum(a, b), second | (b > a), second | (b < a)]
        assert_same(out, torch.from_numpy(np.array([*rows, a + b], np.float32)))


def test_a_combiner_may_branch_and_a_loop_may_reduce(target):
    @triton.jit
    def last_set(a, b):
        if b == 0:
            return a
        return b

    @triton.jit
    def function(x):
        filled, steps = x.associative_scan(0, last_set), 0
        while tl.max(x) > 0:
            x -= tl.max(x) // 2 + 1
            steps += 1
        return filled, x, steps

    x = np.array([0, 3, 0, 0, 40, 0, 7, 0, 0], np.int32)
    filled = np.array([0, 3, 3, 3, 40, 40, 7, 7, 7], np.int32)
    check(target, function, [x], [filled, x - 40, np.int32(5)])


def test_a_combiner_runs_in_debug_mode(target):
    function = from_text("x", "return x.reduce(0, plus),", plus=from_text("a, b", "return a + b"))
    check(target, function, [np.arange(40, dtype=np.int32)], [np.int32(780)], debug=True)


def test_a_combiner_with_an_effect_is_a_located_error():
    noisy = from_text("a, b", "print('a', a)\nreturn a + b")
    kernel = from_text("p", "tl.store(p, tl.arange(0, 4).reduce(0, noisy))", noisy=noisy)
    with pytest.raises(TileError, match="only scalar arithmetic") as caught:
        kernel[(1,)](torch.zeros(1))
    assert line_of(caught.value.location) == "print('a', a)"


def test_histogram(target):
    @triton.jit
    def function(x):
        total = tl.zeros((11,), tl.int32)
        for shift in range(3):
            total += tl.histogram(x + shift, 11)
        return total, x.histogram(200, x % 2 == 0)

    def counts(values, bins):
        return np.bincount(values[(values >= 0) & (values < bins)], minlength=bins).astype(np.int32)

    x = integers(300, -3, 14)
    check(
        target,
        function,
        [x],
        [sum(counts(x + k, 11) for k in range(3)), counts(x[x % 2 == 0], 200)],
    )


@triton.jit
def normalize(x, weights, soft, rms, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, live = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + at, live, -float("inf")).to(tl.float32)
    tl.store(soft + at, tl.softmax(row), live)
    row = tl.where(live, row, 0)
    scale = tl.rsqrt(tl.sum(row * row) / width + 1e-6)
    tl.store(rms + at, row * scale * tl.load(weights + columns, live), live)


@pytest.mark.parametrize("width", [64, 4096, 4099])
def test_softmax_and_rms_norm(target, width):
    x, weights = (torch.randn(n, width).half().to(target.device) for n in (9, 1))
    soft, rms = torch.zeros_like(x), torch.zeros_like(x)
    normalize[(9,)](x, weights, soft, rms, width, triton.next_power_of_2(width))
    wide = x.float()
    torch.testing.assert_close(soft, wide.softmax(1).half(), rtol=2e-3, atol=1e-7)
    scale = (wide.square().mean(1, keepdim=True) + 1e-6).rsqrt()
    torch.testing.assert_close(rms, (wide * scale * weights).half())


@pytest.mark.parametrize(
    ("message", "body"),
    [
        (
            "shared memory",
            "tl.store(p + at, tl.load(p + at).reshape(1024, 512).T.ravel().cumsum())",
        ),
        ("limit", "x = tl.load(p + at)\ntl.store(p + at, x - x.sum())"),
    ],
)
def test_a_tile_too_large_for_a_gpu_is_a_located_error(monkeypatch, message, body):
    monkeypatch.setenv("TILEC_TARGET", "sim:sm_90a")
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    kernel = from_text("p", f"at = tl.arange(0, 2**19)\n{body}")
    with pytest.raises(TileError, match=message) as caught:
        kernel[(1,)](torch.zeros(2**19), num_warps=1)
    assert caught.value.location.file == kernel.function.file
