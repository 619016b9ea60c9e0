"""What the compiler makes of a kernel: fast math, the names of buffers, and its limits."""

import numpy as np
import pytest
from tilelang_arrays import run

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import CompileError

FAST = {tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}
GPU = "cuda:sm_90a"


def mapping(function, configs=None):
    @T.prim_func
    def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        T.annotate_pass_configs(configs)
        with T.Kernel(1):
            for i in T.Parallel(64):
                Y[i] = function(X[i])

    return main


@pytest.mark.parametrize(
    ("function", "annotated", "options", "is_exact"),
    [
        (lambda x: 3 / x, None, {}, True),
        (lambda x: 3 / x, None, {"pass_configs": {"tl.enable_fast_math": False}}, True),
        (lambda x: 3 / x, None, {"pass_configs": FAST}, False),
        (lambda x: 3 / x, None, {"compile_flags": ["-O3", "--use_fast_math"]}, False),
        (lambda x: 3 / x, FAST, {}, False),
        (lambda x: T.ieee_fdiv(3, x), None, {"pass_configs": FAST}, True),
        (T.fast_rcp, None, {}, False),
    ],
)
def test_division_is_approximate_only_on_request(function, annotated, options, is_exact):
    ptx = tilelang.jit(mapping(function, annotated), target=GPU, **options).ptx()
    assert ("div.rn.f32" in ptx) is is_exact


def test_fast_functions_are_close(target):
    names = ["exp", "exp10", "log", "log2", "log10", "sin", "cos", "tan"]

    def total(x):
        return sum(getattr(T, "__" + name)(x) for name in names) + T.exp2(x) / T.sqrt(x)

    x = np.linspace(0.5, 1.5, 64, dtype="float32")
    expected = sum(10**x if name == "exp10" else getattr(np, name)(x) for name in names)
    kernel = tilelang.compile(mapping(total), out_idx=-1, pass_configs=FAST)
    np.testing.assert_allclose(run(target, kernel, x), expected + 2**x / np.sqrt(x), rtol=2e-5)


def test_too_much_shared_memory_names_the_buffers():
    @T.prim_func
    def main(X: T.Tensor((2**16,), "float32")):
        with T.Kernel(1):
            large, small = T.alloc_shared(2**16, "float32"), T.alloc_shared(2**10, "float32")
            T.copy(X, large)
            T.copy(X[0], small)
            for i in T.Parallel(2**16):
                X[i] = large[2**16 - 1 - i] + small[i % 2**10]

    with pytest.raises(CompileError, match=r"(?s)266240 bytes.*232448.*large.*small") as caught:
        tilelang.compile(main, target=GPU).ptx()
    assert caught.value.location.file == __file__


def test_a_huge_fragment_on_one_warp_is_refused(monkeypatch):
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")

    @T.prim_func
    def main(X: T.Tensor((2**19,), "float32")):
        with T.Kernel(1, threads=32):
            x = T.alloc_fragment(2**19, "float32")
            T.copy(X, x)
            T.cumsum(x)
            T.copy(x, X)

    with pytest.raises(CompileError, match="limit") as caught:
        tilelang.compile(main, target=GPU).ptx()
    assert caught.value.location.file == __file__


def test_a_combiner_cannot_touch_memory():
    @T.prim_func
    def main(X: T.Tensor((8,), "int32")):
        with T.Kernel(1):
            T.associative_scan(X, lambda a, b: a + X[b])

    with pytest.raises(CompileError, match="only scalar arithmetic") as caught:
        tilelang.compile(main, target=GPU).ptx()
    assert caught.value.location.file == __file__
