"""Subscripts of tiles, to read and to assign. The same text run by NumPy gives the right answer."""

import numpy as np
import pytest
from triton_helpers import check, from_text, on

import tilec.triton as triton
import tilec.triton.language as tl

X = np.arange(1, 71, dtype=np.int32).reshape(7, 10)
INPUTS = {
    "x": X,
    "cube": np.arange(60, dtype=np.float32).reshape(3, 4, 5),
    "i": np.int32(2),
    "back": np.int64(-4),
    "rows": np.array([5, -1, 0, 5], np.int32),
    "pairs": np.array([[2, 0], [1, 2]], np.uint8),
}


def as_numpy_does(target, body):
    parameters = ", ".join(INPUTS)
    kernel = from_text(parameters, body)
    check(target, kernel, INPUTS.values(), kernel.fn(*(x.copy() for x in INPUTS.values())))


@pytest.mark.parametrize(
    "reads",
    [
        "x[3], x[-1, 4], x[:, -2], x[..., 0], x[None, 2, ..., None], x[1][2], x[:1][0]",
        "x[2:6, ::2], x[::-1], x[-2:0:-3, 9:-11:-4], x[:7, -10:], x[3:4, 1::100]",
        "x[i], x[:, back], x[i, back], (x * 2 + 1)[i + 1]",
        "x[i : i + 3], x[:, i * 4 : (i + 1) * 4 - 2], x[back : back + 3], x[i + 3 : i - 1 : -2]",
        "x[rows], x[:, pairs], x[rows, rows], x[rows[:, None], pairs[0]]",
        "x[rows, i], x[None, rows], x[rows, None, ..., 1], (x * 3)[rows & 1][1:]",
        "cube[pairs, :, pairs], cube[:, pairs, 1], cube[1, ::2, pairs]",
        "cube[:, i, None, rows & 3], cube[rows & 1, ..., None, -1], cube[i, :, pairs]",
    ],
)
def test_reads(target, reads):
    as_numpy_does(target, f"return {reads}")


@pytest.mark.parametrize(
    "body",
    [
        "x[3] = -1\nx[:, -2] = x[:, 0]\nx[0, 0] += 100\nx[1][2] *= 7\ncube[..., 1] = 0.5",
        "x[1:6:2, ::-3] = x[:3, :4]\nx[4:] = x[0]\nx[:, :2] -= x[:, 5, None]\ncube[:] = cube[1]",
        "x[i] += x[back]\nx[back, i] = i\ncube[i] = 1\nx[x % 3 == 0] = 0",
        "x[:, i : i + 4] = rows\nx[i + 1 : i - 1 : -1, :2] = pairs",
        "x[1:] = x[:-1]\nx[None, 0, :4] = rows[None, None]\ncube[0, :, 0] = rows",
        "x[rows] = x[:4] * 2\nx[rows, 1] += 1\nx[pairs, pairs + 3] = pairs",
        "cube[pairs, 1:3, pairs] = x[:2, :2]\nx[:, rows] = x[:, :4]",
        "for k in range(1, i + 4):\n  x[k] += x[k - 1]\n  if k % 2 == 0:\n    cube[i][k - 2] = k",
        "while x[0, 0] < 50:\n  x[0, :2] *= 3\nif i > 5:\n  x[1] = 0\nelse:\n  x[2] = 0",
    ],
)
def test_assignments(target, body):
    as_numpy_does(target, f"{body}\nreturn x, cube")


@pytest.mark.parametrize("n", [0, 1, 2])
def test_an_argument_is_a_run_time_index_whatever_its_value(target, n):
    @triton.jit
    def kernel(p, n):
        three = tl.arange(0, 3)
        x, k = tl.load(p + tl.arange(0, 10)), 2
        tl.store(p + three, x[n : n + 3] + x[k : k + 3] * 100 + x[:1][n] * 1000)

    x = on(target, X[0])
    kernel[(1,)](x, n)
    assert x[:3].tolist() == (X[0, n : n + 3] + X[0, 2:5] * 100 + (n == 0) * 1000).tolist()


@triton.jit
def clear_first(tile):
    tile[0] = 0
    return tile


def test_a_tile_is_a_value(target):
    @triton.jit
    def function(x):
        before = x
        x[1] = 9
        return before, x, clear_first(x), x

    expected = np.array([[1, 2, 3], [1, 9, 3], [0, 9, 3], [1, 9, 3]], np.int32)
    check(target, function, [expected[0]], expected)


@pytest.mark.parametrize("start", [-12, -2, 8, 10, 2**40])
def test_outside_at_run_time_reads_zero_and_assigns_nothing(target, start):
    @triton.jit
    def function(x, i):
        one, some = x, x
        one[i] = -1
        some[i : i + 4] = -1 - tl.arange(0, 4)
        return x[i], x[i : i + 4], one, some

    first = start + 10 if start < 0 else start
    window, one, some = np.zeros(4, np.int32), X[0].copy(), X[0].copy()
    for k in range(4):
        if 0 <= first + k < 10:
            window[k], some[first + k] = X[0, first + k], -1 - k
    if 0 <= first < 10:
        one[first] = -1
    check(target, function, [X[0], np.int64(start)], [window[0], window, one, some])


def test_joins_and_splits(target):
    @triton.jit
    def function(x, y, i):
        even, odd = x.reshape(7, 5, 2).split()
        return (
            *(tl.join(x, y), tl.join(i, 5), tl.interleave(x, y), tl.interleave(i, 5), even, odd),
            *(tl.cat(y, y[:3], can_reorder=True), tl.cat(x, y[None]), tl.cat(x, x[:, 7:], dim=-1)),
            *(tl.split(y[:2])[1], tl.flip(x), x.flip(0), x.T, x.T.ravel()),
        )

    y, pair = -X[0], np.array([2, 5], np.int32)
    joined = np.stack(np.broadcast_arrays(X, y), -1)
    expected = [joined, pair, joined.reshape(7, 20), pair, X[:, ::2], X[:, 1::2]]
    expected += [np.r_[y, y[:3]], np.r_[X, y[None]], np.c_[X, X[:, 7:]]]
    expected += [y[1], X[:, ::-1], X[::-1], X.T, X.T.ravel()]
    check(target, function, [X, y, np.int32(2)], expected)


@pytest.mark.parametrize(("axis", "shape"), [(0, (3, 10)), (1, (7, 24))])
def test_gather(target, axis, shape):
    index = np.random.default_rng(0).integers(-1, X.shape[axis] + 1, shape)
    inside = (index >= 0) & (index < X.shape[axis])
    expected = np.take_along_axis(X, index * inside, axis) * inside
    check(target, from_text("x, i", f"return (x.gather(i, {axis}),)"), [X, index], [expected])


@pytest.mark.parametrize("shape", [(1, 1), (3, 16), (5, 13)])
def test_sort(target, shape):
    @triton.jit
    def function(x):
        return tl.sort(x), tl.sort(x, 0, descending=True), tl.topk(x, (x.shape[1] + 3) // 4)

    x = np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)
    x[x == 3] = np.nan
    greatest = np.sort(x)[:, ::-1][:, : (shape[1] + 3) // 4]
    check(target, function, [x], [np.sort(x), np.sort(x, 0)[::-1], greatest])


def test_tiles_of_pointers_and_bools(target):
    @triton.jit
    def kernel(p, out):
        at = tl.arange(0, 6)
        places, live = (p + at)[::-1], at < 9
        places[1:3] = tl.join(p, p + 2)
        live[-2] = False
        tl.store(out + at, tl.load(places, live[::-1], -1) + tl.load(places[0]))

    x, out = (on(target, array) for array in (X[0], np.zeros(6, np.int32)))
    kernel[(1,)](x, out)
    assert out.tolist() == [12, 5, 9, 9, 8, 7]


def test_colons_may_outnumber_the_axes(target):
    @triton.jit
    def widen(x):
        total = tl.sum(x)
        return total[:, None], total[None, None, :], x[None, :, :]

    x = np.arange(3, dtype=np.int32)
    check(target, widen, [x], [np.full(1, 3, np.int32), np.full((1, 1), 3, np.int32), x[None]])
