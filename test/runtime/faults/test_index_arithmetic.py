"""Simplifying what a kernel computes from its indices and integer arguments changes no value."""

import pytest
import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

WIDTH, BLOCKS, MIDDLE = 128, 3, 4096


def divisions(i, m):
    """`i` runs from 0, so some dividends change their sign within a tile."""
    return (
        i % m,
        (i + 5) // m,
        (i - 131) // m,
        (i - 131) % m,
        (200 - i) % m,
        i // m * (m + 1) + i % m,
        (i - 131) // m * m + (i - 131) % m,
        (2 * i + 1) % m // 2,
        i % (2 * m) % m,
        (i - 131) // 2 // m,
        (i * m - 1) // m,
    )


def store_divisions(table, out, i, m):
    for row, value in enumerate(divisions(i, m)):
        out[row, 0, i], out[row, 1, i] = value, table[MIDDLE + value]


@tilelang.jit
def tilelang_divisions(table, out, m):
    table: T.Tensor((2 * MIDDLE,), T.int16)
    out: T.Tensor((11, 2, BLOCKS * WIDTH), T.int32)
    with T.Kernel(BLOCKS) as block:
        for i in T.Parallel(WIDTH):
            store_divisions(table, out, block * WIDTH + i, m)


@ct.kernel
def cutile_divisions(table, out, m: ct.Constant[int]):
    i = ct.bid(0) * WIDTH + ct.arange(WIDTH, dtype=ct.int32)
    results = divisions(i, m)
    for row, value in ct.static_iter(enumerate(results)):
        ct.scatter(out, (row, 0, i), value)
        ct.scatter(out, (row, 1, i), ct.gather(table, MIDDLE + value))


@triton.jit
def triton_divisions(table, out, M: tl.constexpr, DIVISIONS: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    results = DIVISIONS(i, M)
    for row in tl.static_range(len(results)):
        tl.store(out + 2 * row * 384 + i, results[row])
        tl.store(out + (2 * row + 1) * 384 + i, tl.load(table + 4096 + results[row]))


class Truncating(torch.Tensor):
    """Divides as Triton does at run time."""

    def __floordiv__(self, other):
        return self.div(other, rounding_mode="trunc")

    def __mod__(self, other):
        return self.fmod(other)


@pytest.mark.parametrize("m", [3, 4, -4, 24, 200])
def test_quotients_as_values_and_as_offsets(target, language, m):
    table = torch.arange(-MIDDLE, MIDDLE, dtype=torch.int16, device=target.device)
    i = torch.arange(BLOCKS * WIDTH)
    expected = torch.stack(divisions(i.as_subclass(Truncating) if language == "triton" else i, m))
    out = torch.zeros(len(expected), 2, len(i), dtype=torch.int32, device=target.device)
    if language == "tilelang":
        tilelang_divisions(table, out, m)
    elif language == "cutile":
        ct.launch(None, (BLOCKS,), cutile_divisions, (table, out, m))
    else:
        triton_divisions[(BLOCKS,)](table, out, m, divisions)
    assert out[:, 0].tolist() == out[:, 1].tolist() == expected.tolist()


@tilelang.jit
def tilelang_pool(x, where, n: T.int64):
    x: T.Tensor((300,), T.int64)
    where: T.Tensor((100,), T.int64)
    with T.Kernel(1):
        values, total = T.alloc_fragment(100, T.int64), T.alloc_fragment(1, T.int64)
        for i in T.Parallel(100):
            values[i] = x[where[i] + n % 3]
        T.reduce_sum(values, total)
        for i in T.Parallel(100):
            x[where[99 - i]] = values[i] - total[0] + n.astype(T.int64)


@ct.kernel
def cutile_pool(x, where, n: ct.ScalarInt64):
    i = ct.arange(100, dtype=ct.int64)
    values = ct.gather(x, ct.gather(where, i) + n % 3)
    ct.scatter(x, ct.gather(where, 99 - i), values - ct.sum(values) + n.astype(ct.int64))


@triton.jit
def triton_pool(x, where, n):
    i = tl.arange(0, 100).to(tl.int64)
    values = tl.load(x + tl.load(where + i) + n % 3)
    tl.store(x + tl.load(where + 99 - i), values - tl.sum(values) + n.to(tl.int64))


def test_gathering_by_int64_and_scattering_back_at_every_argument(target, language):
    pool = {
        "tilelang": tilelang_pool,
        "cutile": lambda *arguments: ct.launch(None, (1,), cutile_pool, arguments),
        "triton": triton_pool[(1,)],
    }[language]
    where = torch.randperm(298, device=target.device)[:100]
    for n in (1, 0, 16, 17, 2**31 - 1, 2**31, 2**32 + 1, 1):
        x = torch.randint(100, (300,), device=target.device)
        expected, values = x.clone(), x[where + n % 3]
        expected[where.flip(0)] = values - values.sum() + n
        pool(x, where, n)
        assert torch.equal(x, expected), n
