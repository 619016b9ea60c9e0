"""The helpers that TileLang's scripts use around their kernels."""

import os
import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tilec.tilelang.carver.arch import driver
from tilec.tilelang.contrib import nvcc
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
