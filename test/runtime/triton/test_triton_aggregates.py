"""`triton.aggregate`, users' built-ins, and the types of constants and tuples."""

import numpy as np
import pytest
import torch
from triton_helpers import check, from_text, line_of

import tilec.triton as triton
import tilec.triton.language as tl


@triton.aggregate
class Total:
    value: tl.tensor
    SCALE: tl.constexpr = 2

    @triton.jit
    def plus(self, x):
        return tl.aggregate_replace(self, value=self.value + x * self.SCALE)

    @triton.jit
    def __getitem__(self, offset):
        return self.value + offset


@triton.aggregate
class Counted(Total):
    count: tl.tensor

    @staticmethod
    @triton.jit
    def start(x):
        return Counted(x, 3, count=tl.to_tensor(0))


@triton.aggregate
class Lanes:
    at: tl.tensor
    SHAPE: tl.constexpr

    def __init__(self, size, _semantic=None):
        self.at = tl.arange(0, size, _semantic=_semantic)
        self.SHAPE = tl.constexpr((size,))


def test_an_aggregate_goes_through_loops_and_branches(target):
    @triton.jit
    def accumulate(x, n):
        plain, counted, lanes = Total(x), Counted.start(x), Lanes(4)
        for i in range(n):
            plain = plain.plus(lanes.at)
            if i % 2 == 0:
                counted = Counted(counted.plus(i).value, counted.SCALE, counted.count + 1)
        return plain[100], counted.value + tl.zeros(lanes.SHAPE, tl.int32), counted.count

    x = np.array([5, 6, 7, 8], np.int32)
    lanes = np.arange(4, dtype=np.int32)
    check(target, accumulate, [x, np.int32(5)], [x + 10 * lanes + 100, x + 18, np.int32(3)])


def test_the_host_makes_one_of_constants():
    @triton.aggregate
    class Settings:
        size: tl.constexpr
        fill: tl.constexpr = 7

    kernel = from_text("p, S: tl.constexpr", "tl.store(p + tl.arange(0, S.size), S.fill)")
    out, settings = torch.zeros(3), Settings(3)
    kernel[(1,)](out, settings)
    kernel[(1,)](out, tl.aggregate_replace(settings, size=1, fill=2))
    assert out.tolist() == [2, 7, 7] and settings.size.value == 3
    with pytest.raises(AttributeError, match="immutable"):
        settings.size = 4


@pytest.mark.parametrize(
    ("message", "body"),
    [
        ("'value' of Total takes", "Total(1)"),
        ("'SCALE' of Total takes", "Total(p, p)"),
        ("needs a value for 'count'", "Counted(p)"),
        ("two values for 'value'", "Total(p, value=p)"),
        ("no field 'size'", "tl.aggregate_replace(Total(p), size=1)"),
        ("expects an aggregate", "tl.aggregate_replace(p)"),
    ],
)
def test_bad_aggregate(message, body):
    with pytest.raises(triton.CompilationError, match=message) as caught:
        from_text("p", body, Total=Total, Counted=Counted)[(1,)](torch.zeros(1))
    assert line_of(caught.value.location) == body


STEP = 1


def test_a_users_builtin_runs_in_python(monkeypatch):
    @tl.core.builtin
    def stepped(x, _semantic=None):
        return tl.add(x, STEP, _semantic=_semantic)

    kernel = from_text("p", "tl.store(p, stepped(tl.load(p)))", stepped=stepped)
    x = torch.zeros(1)
    kernel[(1,)](x)
    monkeypatch.setitem(globals(), "STEP", 10)
    kernel[(1,)](x)
    assert x.item() == 11


def test_a_result_that_must_be_used():
    double = triton.must_use_result("It is pure.")(from_text("x", "return 2 * x"))
    x = torch.ones(1)
    from_text("p", "tl.store(p, double(tl.load(p)))", double=double)[(1,)](x)
    assert x.item() == 2
    with pytest.raises(triton.CompilationError, match=r"not being used\. It is pure"):
        from_text("p", "double(tl.load(p))", double=double)[(1,)](x)
    body = "tl.advance(tl.make_block_ptr(p, [1], [1], [0], [1], [0]), [1])"
    with pytest.raises(triton.CompilationError, match="`advance` is not being used"):
        from_text("p", body)[(1,)](x)


def test_everything_in_a_kernel_has_a_type():
    @triton.jit
    def kernel(p, K: tl.constexpr = tl.core.CONSTEXPR_0):
        tile = tl.zeros((2, 4), tl.float16)
        tl.static_assert((p, K).type == tl.tuple_type([p.dtype, tl.constexpr_type(0)]))
        tl.static_assert(K.type != tl.constexpr_type(1))
        tl.static_assert(tile.dtype.kind() == tl.dtype.KIND.FLOATING)
        tl.static_assert(tl.int1.int_signedness == tl.dtype.SIGNEDNESS.UNSIGNED)
        tl.store(p, tile.type.with_element_ty(tl.int64).nbytes + tl.extra.cuda.num_threads())

    x = torch.zeros(1)
    kernel[(1,)](x, num_warps=2)
    assert x.item() == 64 + 64
