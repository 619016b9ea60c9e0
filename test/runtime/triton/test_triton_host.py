"""What scripts use around their kernels, and the names that belong to one backend."""

import importlib.util

import numpy as np
import pytest
import torch
from tilec.triton._C.libtriton import nvidia
from triton_helpers import check

import tilec.triton as triton
import tilec.triton.language as tl


@triton.jit
def fill(out, value, N: tl.constexpr):
    tl.extra.cuda.gdc_wait()
    tl.static_assert(not tl.target_info.is_hip())
    tl.store(out + tl.arange(0, N), tl.expect_zero(value, False))
    tl.extra.cuda.gdc_launch_dependents()


def test_a_warmed_up_kernel_tells_its_resources_and_launches(target):
    kernel = fill.warmup(torch.int32, 0, N=4, num_warps=8, launch_pdl=True, grid=(1,))
    kernel._init_handles()
    limits = triton.runtime.driver.active.utils.get_device_properties(0)
    assert 0 < kernel.n_regs * limits["warpSize"] * 8 <= limits["max_num_regs"]
    assert 0 < kernel.metadata.shared <= limits["max_shared_mem"] and kernel.n_spills == 0
    out = torch.zeros(5, dtype=torch.int32, device=target.device)
    kernel[1, 1, 1](out, 7, 4)
    assert out.tolist() == [7, 7, 7, 7, 0]


def test_types_by_their_signature_names():
    assert tl.str_to_ty("*bf16") is tl.pointer_type(tl.bfloat16)


def test_reinterpret_shares_memory():
    out = torch.zeros(2, dtype=torch.int8)
    fill[(1,)](triton.reinterpret(out, tl.float8e5), 1.0, 2)
    assert out.tolist() == [0x3C] * 2


def test_a_torch_size_can_be_a_constant():
    @triton.jit
    def count(out, SHAPE: tl.constexpr):
        tl.static_assert(out.dtype.element_ty.name in tl.dtype.SINT_TYPES)
        tl.store(out, tl.sum(tl.full(SHAPE, 1, tl.int32)))

    out = torch.zeros(2, 3, dtype=torch.int32)
    count[(1,)](out, out.shape)
    assert out[0, 0] == 6


def test_the_cpu_can_be_made_active():
    driver = triton.runtime.driver
    driver.set_active_to_cpu()
    try:
        assert driver.active.get_active_torch_device().type == "cpu"
        assert not tl.target_info.cuda_capability_geq(7)
    finally:
        driver.set_active_to_gpu()
    assert bool(driver.get_active_gpus()) == tl.target_info.is_cuda()


@pytest.mark.parametrize("dtype", [np.int16, np.int8])
def test_vnni_decode(target, dtype):
    @triton.jit
    def decode(x):
        return (tl.extra.cpu.vnni_decode(x),)

    plain = np.arange(32, dtype=dtype).reshape(8, 4)
    packed = plain
    for _ in range(2 // plain.itemsize):
        packed = np.stack([packed[0::2], packed[1::2]], -1).reshape(len(packed) // 2, -1)
    check(target, decode, [packed], [plain])


@pytest.mark.filterwarnings("ignore:Matplotlib")
def test_perf_report(tmp_path, capsys):
    benchmark = triton.testing.Benchmark(
        ["m", "n"], [2, (3, 4)], "how", ["add", "mul"], ["Sum", "Product"], "ops", {"scale": 0.5}
    )

    @triton.testing.perf_report([benchmark])
    def measure(m, n, how, scale, extra):
        return (m + n) * scale if how == "add" else (m * n + extra, 0, 20)

    measure.run(print_data=True, save_path=tmp_path / "new", save_precision=1, extra=1)
    printed = "ops: m n Sum Product 2 2 2.000000 5 3 4 3.500000 13"
    assert capsys.readouterr().out.split() == printed.split()
    saved = (tmp_path / "new/ops.csv").read_text().split()
    assert saved == ["m,n,Sum,Product", "2,2,2.0,5", "3,4,3.5,13"]
    assert (tmp_path / "new/ops.png").exists() == bool(importlib.util.find_spec("matplotlib"))


def test_assert_close_and_the_reference_product():
    a, b, c = torch.eye(2), torch.arange(6.0).reshape(3, 2), torch.empty(2, 3)
    with triton.profiler.scope("reference"):
        nvidia.cublas.CublasLt(None).matmul(a, b, c)
    triton.testing.assert_close(c, b.T + 0.005)
    with pytest.raises(AssertionError, match="product"):
        triton.testing.assert_close(c, b.T + 0.005, atol=lambda dtype: 1e-3, err_msg="product")
