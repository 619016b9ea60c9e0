"""The helpers that TileLang's scripts use around their kernels."""

import importlib
import os
import random
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tilec.tilelang.carver.arch import driver
from tilec.tilelang.contrib import nvcc
from tilec.tilelang.jit import JITImpl
from tilec.tilelang.utils.tensor import get_tensor_supply

import _tilec_alias
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import ArgumentError, CompileError, UnsupportedError
from tilec.tilelang import devices


@tilelang.jit(out_idx=0)
def constant(value):
    @T.prim_func
    def main(A: T.Tensor((8,), T.float32)):
        with T.Kernel(8) as i:
            A[i] = value

    return main


def test_one_seed_serves_every_generator():
    def draw():
        tilelang.testing.set_random_seed(3)
        return random.random(), np.random.rand(), torch.rand(1).item()

    assert draw() == draw()


def test_marks_skip_what_the_machine_lacks():
    testing = tilelang.testing
    marks = [
        testing.requires_llvm,
        testing.requires_package("numpy"),
        testing.requires_package("no_such_package"),
        testing.requires_rocm,
        testing.requires_cuda_compute_version_ge(99),
        testing.requires_cuda,
    ]
    skips = [False, False, True, True, True, not torch.cuda.is_available()]
    assert [mark.args[0] for mark in marks] == skips


def test_queries_about_a_gpu(monkeypatch):
    gpu = SimpleNamespace(multi_processor_count=7, major=8, minor=6, shared_memory_per_block=49152)
    monkeypatch.setattr(devices, "get_cuda_device_properties", lambda device_id=0: gpu)
    monkeypatch.delenv("TILEC_TARGET", raising=False)
    assert driver.get_num_sms() == 7
    assert driver.get_shared_memory_per_block(format="kb") == 48
    assert nvcc.parse_compute_version(nvcc.get_target_compute_version()) == (8, 6)
    assert nvcc.get_target_compute_version({"kind": "cuda", "arch": "sm_120"}) == "12.0"


def test_queries_with_no_gpu(monkeypatch):
    monkeypatch.setattr(devices, "get_cuda_device_properties", lambda device_id=0: None)
    assert driver.get_num_sms() >= 1
    with pytest.raises(ArgumentError, match="no GPU"):
        driver.get_shared_memory_per_block()


def test_a_supply_gives_new_numbers_each_time():
    supply, (parameter,) = get_tensor_supply(tilelang.TensorSupplyType.Normal), constant(1).params
    assert not torch.equal(supply(parameter), supply(parameter))


@pytest.mark.parametrize(("kind", "mean"), [("Normal", -1), ("Randn", 0)])
def test_the_mean_of_a_supply(kind, mean):
    parameter = constant(1).params[0]._replace(shape=[10_000])
    numbers = get_tensor_supply(tilelang.TensorSupplyType[kind])(parameter)
    assert numbers.mean().item() == pytest.approx(mean, abs=0.05)


def test_a_path_that_tilec_lacks_is_refused():
    with pytest.raises(UnsupportedError, match="TILELANG_CACHE_DIR` is not supported") as caught:
        os.path.join(tilelang.env.TILELANG_CACHE_DIR, "kernels")
    assert caught.value.location.file == __file__


def test_compiling_many_functions():
    kernels = constant.par_compile([(1,), {"value": 2}])
    assert [kernel()[0].item() for kernel in kernels] == [1, 2]
    functions = [constant.get_tir(1)]
    assert tilelang.par_compile(functions, out_idx=5, ignore_error=True) == [None]
    with pytest.raises(CompileError, match="`out_idx` has 5"):
        tilelang.par_compile(functions, out_idx=5)


def test_tvm_comes_with_tilelang_unless_it_is_installed(monkeypatch, tmp_path):
    def real_name():
        spec = _tilec_alias._finder.find_spec("tvm.tirx")
        return spec and spec.loader_state

    assert real_name() is None
    monkeypatch.setitem(sys.modules, "tilelang", tilelang)
    assert real_name() == "tilec.tilelang.tvm.tirx"
    assert tilelang.tvm.DataType("float16").bits == 16
    (tmp_path / "tvm.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert real_name() is None


def test_showing_and_saving_sources(capsys, tmp_path):
    kernel, paths = constant(1), (tmp_path / "new/kernel.ptx", tmp_path / "new/host.txt")
    kernel.export_sources(*paths)
    ptx, plan = (path.read_text() for path in paths)
    assert ".entry" in ptx and ptx == kernel.kernel_source
    assert "launch" in plan and plan == kernel.host_source
    kernel.show_source("host")
    assert capsys.readouterr().out == plan + "\n"
    with pytest.raises(ArgumentError, match="`which` must be"):
        kernel.show_source("device")


def test_what_a_decorated_function_tells(tmp_path):
    @tilelang.jit(debug_root_path=str(tmp_path), execution_backend="cython")
    def fill(value):
        A = T.empty((8,), T.int32)
        with T.Kernel(8) as i:
            A[i] = value
        return A

    assert isinstance(fill, JITImpl) and list(fill.signature.parameters) == ["value"]
    assert (fill.mode, fill.initialize_jit_mode(3), constant.mode) == ("auto", "eager", "lazy")
    assert (constant.out_idx, fill.compile(3).execution_backend) == (0, "cython")
    assert (tmp_path / "tilelang_jit_kernel_fill.ptx").read_text() == fill.get_kernel_source(3)


def test_a_profiler_that_is_put_together():
    kernel = constant(2)
    profiler = tilelang.Profiler(kernel.params, -1, tilelang.TensorSupplyType.One)
    with pytest.raises(ArgumentError, match="has no kernel"):
        profiler.run_once()
    assert profiler.with_default_adapter(kernel).run_once().tolist() == [2] * 8


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("autotuner.capture", "set_autotune_inputs", tilelang.autotuner.set_autotune_inputs),
        ("profiler.bench", "do_bench", tilelang.profiler.do_bench),
        ("cuda.language", "copy", T.copy),
        ("engine.param", "KernelParam", tilelang.supply.KernelParam),
    ],
)
def test_a_name_imports_from_its_own_module(module, name, expected):
    assert getattr(importlib.import_module(f"tilec.tilelang.{module}"), name) is expected


def test_a_module_is_reached_as_an_attribute_with_no_import():
    code = "import tilec.tilelang as t; print(t.utils.tensor.torch_assert_close.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"torch_assert_close\n"


@pytest.mark.parametrize(
    "use",
    [
        lambda: constant.parse_cache_key(1),
        lambda: constant(1).export_library("kernel.so"),
        lambda: tilelang.autotuner.AutoTuner(constant, []).generate_cache_key({}, {}),
        lambda: T.float16.with_lanes(2),
        lambda: T.int32(),
        lambda: T.Tensor((8,), T.int32, elem_offset=4),
    ],
)
def test_a_member_that_tilec_lacks_is_refused(use):
    with pytest.raises(UnsupportedError, match="not supported") as caught:
        use()
    assert caught.value.location.line == use.__code__.co_firstlineno


def test_the_members_of_buffers():
    @tilelang.jit
    def gather(A):
        A: T.Tensor((2, 3), T.int32, scope="global")
        B = T.empty((6,), T.int32)
        with T.Kernel(6) as i:
            fragment = T.alloc_fragment(4, T.int32)
            assert (A.scope(), T.reshape(fragment, (2, 2)).scope()) == ("global", "local.fragment")
            column, row = T.index_to_coordinates(i, (3, 2))
            B[i] = T.__ldg(A[row, column])
        return B

    a = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert gather(a).tolist() == a.T.ravel().tolist()


def test_a_tensor_that_is_never_accessed_may_be_none():
    @tilelang.jit
    def add(bias, A, has_bias):
        n = T.dynamic("n")
        bias: T.Tensor((n,), T.int32)
        A: T.Tensor((n,), T.int32)
        with T.Kernel(n) as i:
            A[i] += bias[i] if has_bias else 1

    a = np.arange(3, dtype=np.int32)
    add(None, a, False)
    add.compile(has_bias=False)(None, a)
    assert a.tolist() == [2, 3, 4]
    with pytest.raises(ArgumentError, match="bias"):
        add(None, a, True)


def test_a_target_object_names_the_architecture():
    target = tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_80"}, host="llvm")
    kernel = tilelang.compile(constant.get_tir(1), target=target)
    assert ".target sm_80" in kernel.get_kernel_source()
    with pytest.raises(UnsupportedError, match="not supported"), target:
        pass


def test_a_dynamic_size_is_a_var():
    sizes = [T.dynamic("n"), T.Var("m", "int64"), tilelang.tvm.te.var("k"), 4, T.dynamic("n") + 1]
    assert [isinstance(size, T.Var) for size in sizes] == [True, True, True, False, False]
    with pytest.raises(UnsupportedError, match="BufferLoad` is not supported"):
        isinstance(4, T.BufferLoad)
