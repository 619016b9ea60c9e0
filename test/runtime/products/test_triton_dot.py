"""`tl.dot` against PyTorch."""

import pytest
import torch
from product_checks import assert_exact, assert_float32_precision, integers, poisoned, product

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import KernelTypeError


@triton.jit
def addresses(x, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return x + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def one_tile(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr):
    left, right = tl.load(addresses(a, M, K)), tl.load(addresses(b, K, N))
    total = tl.dot(left, right, input_precision=PRECISION, out_dtype=c.dtype.element_ty)
    tl.static_assert(total.dtype == c.dtype.element_ty)
    tl.store(addresses(c, M, N), total)


def multiply(a, b, dtype=torch.float32, precision=None):
    c = torch.full((len(a), b.shape[1]), 77, dtype=dtype, device=a.device)
    one_tile[(1,)](a, b, c, *c.shape, len(b), precision)
    return c


@pytest.mark.parametrize(
    "names",
    [
        "float16 float16 float32",
        "float16 float16 float16",
        "bfloat16 bfloat16 float32",
        "float32 float32 float32",
        "float64 float64 float64",
        "int8 int8 int32",
        "float8_e4m3fn float8_e5m2 float32",
        "float8_e5m2 float8_e5m2 float16",
    ],
)
def test_each_dtype(each_generation, names):
    left, right, total = (getattr(torch, name) for name in names.split())
    bound = 127 if left is torch.int8 else 3
    a = integers(each_generation, 64, 64, dtype=left, bound=bound)
    b = integers(each_generation, 64, 32, dtype=right, bound=bound)
    assert_exact(multiply(a, b, total), product(a, b))


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 32, 16), (16, 1, 32), (16, 8, 1), (3, 5, 7), (80, 24, 40)], ids=str
)
def test_any_tile_shape(target, shape):
    m, n, k = shape
    a, b = integers(target, m, k), integers(target, k, n)
    assert_exact(multiply(a, b), product(a, b))


@pytest.mark.parametrize("precision", [None, "ieee"])
def test_float32_is_tf32_unless_asked(each_generation, precision):
    assert_float32_precision(
        each_generation, lambda a, b: multiply(a, b, precision=precision), is_tf32=not precision
    )


@pytest.mark.parametrize(
    ("options", "default", "is_tf32"),
    [
        ({"allow_tf32": False}, "", False),
        ({"allow_tf32": True}, "", True),
        ({"input_precision": "tf32x3"}, "", False),
        ({}, "ieee", False),
        ({"input_precision": "tf32"}, "ieee", True),
    ],
)
def test_ways_to_choose_the_precision(monkeypatch, options, default, is_tf32):
    monkeypatch.setenv("TRITON_F32_DEFAULT", default)

    @triton.jit
    def square(x, allow_tf32: tl.constexpr = None, input_precision: tl.constexpr = None):
        at = addresses(x, 4, 4)
        tl.store(at, tl.dot(tl.load(at), tl.load(at), None, input_precision, allow_tf32))

    assert (
        "tf32 = unit" in square.warmup(torch.eye(4), grid=(1,), **options).asm["ttir"]
    ) == is_tf32


def test_a_batch_with_a_transposed_operand(target):
    @triton.jit
    def batched(a, b, c):
        left = tl.load(addresses(a, 3 * 16, 32)).reshape(3, 16, 32)
        at = tl.arange(0, 3)[:, None, None] * 8 * 32 + addresses(0, 8, 32)[None]
        old = tl.load(addresses(c, 3 * 16, 8)).reshape(3, 16, 8)
        total = tl.dot(left, tl.load(b + at).permute(0, 2, 1), old)
        tl.store(addresses(c, 3 * 16, 8), total.reshape(3 * 16, 8))

    a, b, c = integers(target, 3, 16, 32), integers(target, 3, 8, 32), poisoned(target, 3, 16, 8)
    batched[(1,)](a, b, c)
    assert_exact(c, product(a, b.mT) + 77)


def test_an_accumulators_old_value_survives(target):
    @triton.jit
    def running(a, b, out, steps):
        right = tl.load(addresses(b, 16, 16))
        total = tl.zeros((64, 16), tl.float32)
        before, lagging = total, total
        for step in range(steps):
            left = tl.load(addresses(a + step * 64 * 16, 64, 16))
            doubled = total * 2
            before = total
            total += tl.dot(left, right)
            lagging = tl.dot(left, right, -lagging) + doubled
        tl.store(addresses(out, 64, 16), total)
        tl.store(addresses(out + 1024, 64, 16), before)
        tl.store(addresses(out + 2048, 64, 16), lagging)

    a, b, out = integers(target, 3, 64, 16), integers(target, 16, 16), poisoned(target, 3, 64, 16)
    running[(1,)](a, b, out, 3)
    p, q, r = product(a, b)
    assert_exact(out, torch.stack([p + q + r, p + q, r - (q - p + 2 * p) + 2 * (p + q)]))


def test_a_product_feeds_itself(target):
    @triton.jit
    def iterate(x, steps):
        matrix = tl.load(addresses(x, 16, 16))
        for _ in range(steps):
            matrix = tl.dot(matrix, tl.trans(matrix), matrix, "ieee")
        tl.store(addresses(x, 16, 16), matrix)

    x = integers(target, 16, 16, dtype=torch.float32)
    expected = x.double()
    for _ in range(2):
        expected = expected + expected @ expected.T
    iterate[(1,)](x, 2)
    assert_exact(x, expected)


@triton.jit(do_not_specialize=["m", "n"])
def grouped_gemm(a, b, c, m, n, k, a_row, b_row, TILE: tl.constexpr, STAGES: tl.constexpr):
    """As the tutorials write it: a 1-D grid, wrapped rows, advancing pointers and `+=`."""
    tiles_n = tl.cdiv(n, TILE)
    row, column = tl.swizzle2d(
        tl.program_id(0) // tiles_n, tl.program_id(0) % tiles_n, tl.cdiv(m, TILE), tiles_n, 2
    )
    rows, columns = row * TILE + tl.arange(0, TILE), column * TILE + tl.arange(0, TILE)
    ks = tl.arange(0, 32)
    lefts = a + ((rows % m)[:, None] * a_row + ks[None, :])
    rights = b + (ks[:, None] * b_row + (columns % n)[None, :])
    total = tl.zeros((TILE, TILE), tl.float32)
    for step in tl.range(tl.cdiv(k, 32), num_stages=STAGES):
        left = tl.load(lefts, ks[None, :] < k - step * 32, 0.0)
        total += tl.dot(left, tl.load(rights, ks[:, None] < k - step * 32, 0.0))
        lefts += 32
        rights += 32 * b_row
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total, inside)


def check_grouped_gemm(target, a, b, stages=None):
    (m, k), n = a.shape, b.shape[1]
    c = poisoned(target, m, n)
    grid = (triton.cdiv(m, 64) * triton.cdiv(n, 64),)
    grouped_gemm[grid](a, b, c, m, n, k, a.stride(0), b.stride(0), 64, stages)
    assert_exact(c, product(a, b))


def test_ragged_and_misaligned_views(each_generation):
    a, b = integers(each_generation, 140, 112), integers(each_generation, 112, 96)
    check_grouped_gemm(each_generation, a[:, :100], b[:100, :72])
    check_grouped_gemm(each_generation, a[:5, 1:100], b[:99, 2:69])


def test_wrapped_rows_are_real_data(target):
    """A store with no mask shows what the `%` loaded."""

    @triton.jit
    def wrapped(a, b, c, m, k):
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, k, 32):
            ks = start + tl.arange(0, 32)
            left = tl.load(a + (tl.arange(0, 64) % m)[:, None] * k + ks[None, :])
            total = tl.dot(left, tl.load(addresses(b + start * 64, 32, 64)), total)
        tl.store(addresses(c, 64, 64), total)

    a, b, c = integers(target, 48, 96), integers(target, 96, 64), poisoned(target, 64, 64)
    wrapped[(1,)](a, b, c, 48, 96)
    assert_exact(c, product(torch.cat([a, a[:16]]), b))


@pytest.mark.parametrize("stages", [1, 2, 5])
def test_short_loops(target, stages):
    a, b = integers(target, 64, 192), integers(target, 192, 64)
    for k in (0, 16, 64, 80, 128, 160, 176):
        check_grouped_gemm(target, a[:, :k], b[:k], stages)


def test_the_launchs_stages_go_to_the_loops_that_multiply():
    @triton.jit
    def loops(x, steps):
        at = addresses(x, 4, 4)
        for _ in range(steps):
            for _ in range(steps):
                tl.store(at, tl.dot(tl.load(at), tl.load(at)))
        for _ in tl.range(steps, num_stages=2):
            tl.store(at, tl.dot(tl.load(at), tl.load(at)))

    text = loops.warmup(torch.eye(4), 2, grid=(1,), num_stages=5).asm["ttir"]
    assert [text.count(part) for part in ("tile.pipelined", "stages = 5", "stages = 2")] == [
        2,
        1,
        1,
    ]


@pytest.mark.parametrize("is_causal", [False, True])
def test_attention(each_generation, is_causal):
    @triton.jit
    def attend(q, k, v, out, length, CAUSAL: tl.constexpr):
        first = tl.program_id(0) * 64
        queries = tl.load(addresses(q + first * 64, 64, 64))
        top = tl.full((64,), -float("inf"), tl.float32)
        weight = tl.zeros((64,), tl.float32)
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, first + 64 if CAUSAL else length, 32):
            scores = tl.dot(queries, tl.load(addresses(k + start * 64, 32, 64)).T) / 8
            if CAUSAL:
                is_seen = first + tl.arange(0, 64)[:, None] >= start + tl.arange(0, 32)[None, :]
                scores = tl.where(is_seen, scores, -float("inf"))
            new_top = tl.maximum(top, tl.max(scores, 1))
            powers, decay = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
            weight, top = weight * decay + tl.sum(powers, 1), new_top
            values = tl.load(addresses(v + start * 64, 32, 64))
            total = tl.dot(powers.to(tl.float16), values, total * decay[:, None])
        tl.store(addresses(out + first * 64, 64, 64), total / weight[:, None])

    q, k, v, out = torch.randn(4, 128, 64, device=each_generation.device).half()
    attend[(2,)](q, k, v, out, 128, is_causal)
    expected = torch.nn.functional.scaled_dot_product_attention(
        *(each.double()[None] for each in (q, k, v)), is_causal=is_causal
    )
    torch.testing.assert_close(out, expected[0].half(), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("one dtype, not float16 and float32", lambda h, f: tl.dot(h, f)),
        ("floats or int8, not int32", lambda h, f: tl.dot(f.to(tl.int32), f.to(tl.int32))),
        (r"\(4, 4\) and \(2, 8\) cannot be", lambda h, f: tl.dot(h, h.reshape(2, 8))),
        (r"\(16,\) and \(16,\) cannot be", lambda h, f: tl.dot(h.ravel(), h.ravel())),
        (r"shape \(4, 4\), not \(2, 8\)", lambda h, f: tl.dot(h, h, f.reshape(2, 8))),
        ("but the accumulator is float16", lambda h, f: tl.dot(f, f, h)),
        ("cannot give bfloat16", lambda h, f: tl.dot(h, h, out_dtype=tl.bfloat16)),
        ("but `acc` is float32", lambda h, f: tl.dot(h, h, f, out_dtype=tl.float16)),
        ("only one of", lambda h, f: tl.dot(f, f, None, "ieee", False)),
        ("must be one of", lambda h, f: tl.dot(f, f, input_precision="fast")),
        ("`num_stages` cannot be -1", lambda h, f: tl.range(4, num_stages=-1)),
    ],
)
def test_errors(message, call):
    @triton.jit
    def kernel(CALL: tl.constexpr):
        CALL(tl.zeros((4, 4), tl.float16), tl.zeros((4, 4), tl.float32))

    with pytest.raises(KernelTypeError, match=message) as raised:
        kernel[(1,)](call)
    assert raised.value.location.file == __file__
