"""`kernel.get_profiler()` and `tilelang.profiler`."""

import time

import pytest
import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import ArgumentError
from tilec.tilelang import TensorSupplyType


def shift(n=200, dtype=T.float32, wrong=0, **options):
    """Adds 1, but 2 to the first `wrong` elements."""

    @T.prim_func
    def main(x: T.Tensor((n,), dtype), y: T.Tensor((n,), dtype)):
        with T.Kernel(T.ceildiv(n, 64)) as b:
            for i in T.Parallel(64):
                at = b * 64 + i
                y[at] = T.cast(x[at], T.float32) + T.if_then_else(at < wrong, 2, 1)

    return tilelang.compile(main, **{"out_idx": 1, **options})


def test_assert_allclose_allows_its_share_of_mismatches(target):
    shift(wrong=2).get_profiler().assert_allclose(lambda x: x + 1)
    with pytest.raises(AssertionError, match=r"3 of 200 elements .* only 2 may; at \(0,\)"):
        shift(wrong=3).get_profiler().assert_allclose(lambda x: x + 1)


@pytest.mark.parametrize(
    ("message", "reference"),
    [
        (r"shape of result 0 is \(200,\), but that of the reference \(1,\)", lambda x: x[:1] + 1),
        ("gives 1 results, but the reference 2", lambda x: (x + 1, x)),
        ("200 of 200", lambda x: x * float("nan")),
    ],
)
def test_a_reference_of_another_form_fails(message, reference):
    with pytest.raises(AssertionError, match=message):
        shift().get_profiler().assert_allclose(reference)


def test_a_kernel_with_no_outputs_is_judged_by_what_it_writes():
    inputs = [torch.zeros(200), torch.zeros(200)]

    def in_place(x, y):
        y.copy_(x + 1)

    for reference in (in_place, lambda x, y: x + 1):
        shift(out_idx=None).get_profiler().assert_allclose(reference, inputs)
        with pytest.raises(AssertionError, match="9 of 200"):
            shift(out_idx=None, wrong=9).get_profiler().assert_allclose(reference, inputs)
    assert not inputs[1].any()


@pytest.mark.parametrize(
    ("kind", "dtype", "holds"),
    [
        ("Zero", T.float16, lambda x: not x.any()),
        ("One", T.int8, lambda x: (x == 1).all()),
        ("Integer", T.float32, lambda x: x.unique().tolist() == [-2, -1, 0, 1, 2]),
        ("Auto", T.uint8, lambda x: x.unique().tolist() == [0, 1, 2]),
        ("Auto", T.float8_e4m3fn, lambda x: 0.9 < x.abs().max() <= 1),
        ("Uniform", T.bfloat16, lambda x: 0.9 < x.abs().max() <= 1),
        ("Normal", T.float16, lambda x: 0.8 < x.std() < 1.2 < x.abs().max()),
    ],
)
def test_supplies(kind, dtype, holds):
    x = shift(dtype=dtype).get_profiler(TensorSupplyType[kind]).run_once(lambda x: x)
    assert x.dtype == dtype.as_torch() and x.shape == (200,) and holds(x.float())


def test_strides_scalars_and_dynamic_sizes_are_supplied():
    m = T.dynamic("m")

    @T.prim_func
    def main(x: T.StridedTensor((m, 3), (1, 2 * m), T.float32), k: T.int32):
        with T.Kernel(1):
            x[0, 0] = k

    profiler, seen = tilelang.compile(main).get_profiler(), set()
    sizes = {"dynamic_symbolic_constraints": {"m": 5, "k": 7}, "n_warmup": 1, "n_repeat": 1}
    profiler.do_bench(lambda x, k: seen.add((x.shape, x.stride(), k)), **sizes)
    assert seen == {((5, 3), (1, 10), 7)} and profiler.do_bench(**sizes) > 0
    with pytest.raises(ArgumentError, match="value for `m`") as raised:
        profiler.do_bench()
    assert raised.value.location.file == __file__


def test_do_bench_grows_with_the_work(target):
    long = 1 << (14 if target.is_simulator else 24)
    short, long = (
        shift(n).get_profiler().do_bench(warmup=1, rep=5, quantiles=[0]) for n in (8, long)
    )
    assert 0 < 3 * short < long
    shift().get_profiler().assert_consistent(2)


def test_do_bench_gives_milliseconds():
    pauses = iter([0, 0, 0, 0, 0.3, 0.002, 0.1])
    low, middle, between, high = tilelang.profiler.do_bench(
        lambda: time.sleep(next(pauses)), 0, 0, 1, 3, [0, 0.5, 0.75, 1], device="cpu"
    )
    assert 2 <= low < 100 <= middle < 300 <= high
    assert between == pytest.approx((middle + high) / 2)


@pytest.mark.parametrize(
    "options", [{"return_mode": "mode"}, {"backend": "nsys"}, {"quantiles": [50]}], ids=str
)
def test_bad_options(options):
    with pytest.raises(ArgumentError, match=f"`{next(iter(options))}` must be"):
        shift().get_profiler().do_bench(**options)
