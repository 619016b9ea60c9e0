"""The host side: caching, targets, hints, and names that tilec lacks."""

import importlib
import subprocess
import sys

import pytest
import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import ArgumentError, UnsupportedError


def make_fill(traces):
    @tilelang.jit
    def fill(A, value, offsets=()):
        N = T.const("N")
        A: T.Tensor((N,), T.float32)
        with T.Kernel(N) as i:
            traces.append((N, value))
            A[i] = 1 / (T.float32(value) + sum(offsets)) if offsets else 1 / T.float32(value)

    return fill


def test_an_eager_function_is_traced_once_for_each_size_and_constant():
    traces = []
    fill, a, b = make_fill(traces), torch.zeros(3), torch.zeros(5)
    for _ in range(2):
        for call, array, expected in [
            (lambda: fill(a, 2), a, 0.5),
            (lambda: fill(value=2, A=a), a, 0.5),
            (lambda: fill.compile(N=3, value=2)(a), a, 0.5),
            (lambda: fill(b, 2), b, 0.5),
            (lambda: fill(a, 0.0), a, torch.inf),
            (lambda: fill(a, -0.0), a, -torch.inf),
            (lambda: fill(a, 2, [1, 1]), a, 0.25),
        ]:
            array.zero_()
            call()
            assert (array == expected).all()
    assert traces == [(3, 2), (5, 2), (3, 0.0), (3, -0.0), (3, 2)]


BIAS = 0


@T.macro
def biased(value):
    return value + BIAS


def test_a_changed_name_or_argument_traces_anew(monkeypatch):
    scale, traces, settings = 1, 0, type("Settings", (), {})()
    settings.value = 1

    def count():
        nonlocal traces
        traces += 1

    @tilelang.jit
    def eager(A: T.Tensor(1, T.int32), settings):
        with T.Kernel(1):
            count()
            A[0] = biased(settings.value * scale)

    @tilelang.jit
    def factory(settings):
        @T.prim_func
        def main(A: T.Tensor(1, T.int32)):
            with T.Kernel(1):
                A[0] = biased(settings.value * scale)

        return main

    def run():
        out = torch.zeros(3, 1, dtype=torch.int32)
        eager.compile(settings=settings)(out[0])
        eager(out[1], settings)
        factory(settings)(out[2])
        return {*out.flatten().tolist()}, traces

    assert run() == run() == ({1}, 1)
    scale = 2
    assert run() == ({2}, 2)
    monkeypatch.setitem(globals(), "BIAS", 10)
    assert run() == ({12}, 3)
    settings.value = 3
    assert run() == run() == ({16}, 4)


def test_dynamic_sizes_and_scalar_arguments_are_traced_once():
    traces = []

    @tilelang.jit
    def fill(A, value: T.float32):
        n = T.dynamic("n")
        A: T.Tensor((n,), T.float32)
        with T.Kernel(n) as i:
            traces.append(n)
            A[i] = value

    for length in (1, 16, 37):
        a = torch.zeros(length)
        fill(a, length)
        assert (a == length).all()
    assert len(traces) == 1


def negate_function(n):
    @T.prim_func
    def negate(A: T.Tensor((n,)), B: T.Tensor((n,)), C: T.Tensor((n,))):
        T.func_attr({"tir.noalias": True})
        with T.Kernel(1):
            T.use_swizzle(panel_size=10)
            T.annotate_layout({A: tilelang.layout.make_swizzled_layout(A)})
            T.assume(A.shape[0] > 0)
            for i in T.Parallel(n, coalesced_width=4):
                A[i], C[i] = -B[i], B[i]

    return negate


def test_a_factory_is_cached_and_returns_outputs_in_the_order_given():
    build = tilelang.jit(
        out_idx=[-1, 0], pass_configs={tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}
    )(lambda n: negate_function(n))
    kernel = build(T.symbolic("n"))
    assert build(T.symbolic("n")) is kernel
    assert build(4) is not kernel
    same, negated = kernel(torch.arange(4.0))
    assert (same.tolist(), negated.tolist()) == ([0, 1, 2, 3], [0, -1, -2, -3])


@pytest.mark.parametrize("name", ["auto", "c", "llvm", "cpu", "sim:sm_80"])
def test_host_targets(name):
    kernel = tilelang.compile(negate_function(2), out_idx=[0, 2], target=name)
    assert kernel(torch.ones(2))[0].tolist() == [-1, -1]
    assert ".entry negate" in kernel.get_kernel_source()


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("cuda -arch=sm_80", "sm_80"),
        ({"kind": "cuda", "arch": "sm_75"}, "sm_75"),
        ("cuda --arch=sm_90 -max_num_threads=1024", "sm_90a"),
        ("cuda -arch=sm_120a", "sm_120"),
        ("cuda", "sm_"),
    ],
)
def test_the_kernel_source_is_ptx_for_the_target(name, arch):
    source = tilelang.compile(negate_function(2), target=name).get_kernel_source()
    assert f".target {arch}" in source


@pytest.mark.parametrize(
    ("name", "device", "message"),
    [
        ("cuda", "cpu", "on the host, but the target cuda takes arrays on a GPU"),
        ("cuda -arch=sm_80", "cpu", "on the host, but the target cuda:sm_80 takes"),
        pytest.param("llvm", "cuda", "on cuda:0, but the target cpu takes", marks=pytest.mark.gpu),
    ],
)
def test_a_target_that_disagrees_with_the_arrays(name, device, message):
    kernel = tilelang.compile(negate_function(2), out_idx=[0, 2], target=name)
    with pytest.raises(ArgumentError, match=message):
        kernel(torch.ones(2, device=device))


@pytest.mark.parametrize("name", ["hip", "hip -mcpu=gfx942", {"kind": "metal"}, "metal"], ids=str)
def test_a_target_that_tilec_lacks(name):
    with pytest.raises(
        UnsupportedError, match=r"`(hip|metal)` is not supported; .*`cuda`"
    ) as error:
        tilelang.jit(target=name)(lambda: negate_function(2))()
    assert error.value.location.file == __file__


@pytest.mark.parametrize("name", ["main", "核函数", "entry", "_", "WARP_SZ", "exp", 'a "b"\n%c'])
def test_a_kernel_can_have_any_name(target, name):
    def kernel(A: T.Tensor((4,))):
        with T.Kernel(4) as i:
            A[i] = T.exp(A[i])

    kernel.__name__ = name
    compiled, a = tilelang.compile(T.prim_func(kernel)), torch.zeros(4, device=target.device)
    compiled(a)
    assert a.tolist() == [1, 1, 1, 1]
    assert compiled.get_kernel_source().isascii()


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("", "lower"),
        (".carver.template", "MatmulTemplate"),
        (".language", "gemm_sp"),
        (".language.customize", "dp4a"),
    ],
)
def test_a_name_that_tilec_lacks_imports_and_fails_when_used(module, name):
    lacking = getattr(importlib.import_module("tilec.tilelang" + module), name)
    with pytest.raises(UnsupportedError, match=f"{name}` is not supported") as caught:
        lacking()
    assert "lacking()" in str(caught.value)


def test_the_8_bit_formats():
    fp8 = importlib.import_module("tilec.tilelang.language.fp8")
    assert fp8.determine_fp8_type() == T.float8_e4m3fn
    assert fp8.determine_torch_fp8_type("e5m2") is torch.float8_e5m2
    with pytest.raises(ValueError, match="not 'e3m4'"):
        fp8.determine_fp8_type("e3m4")


def test_a_name_that_tilelang_lacks_does_not_import():
    assert not hasattr(T, "gemmm")
    with pytest.raises(ImportError):
        importlib.import_module("tilec.tilelang.nothing")


def test_imports_under_the_alias_load_no_framework():
    code = (
        "import sys, tilelang.jit, tilelang.language.dtypes, tilelang.language as T\n"
        "from tilelang.autotuner import *\n"
        "from tilelang.language import Kernel, gemm\n"
        "from tilelang.math import next_power_of_2\n"
        "@tilelang.jit\n"
        "def f(A: T.Tensor((4,))):\n"
        "    with Kernel(next_power_of_2(3)) as i: A[i] = 1\n"
        "print('tile.grid' in f.get_tir().script(), {'torch', 'numpy'} & set(sys.modules))"
    )
    command = [sys.executable, "-m", "tilec", "run", "-c", code]
    assert subprocess.check_output(command, text=True) == "True set()\n"
