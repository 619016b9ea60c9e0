"""Assembles the matrix products for each GPU, and looks for what would quietly make them slow."""

import re
import subprocess

import pytest
import torch
from test_gemms import example

from tilec import _native

pytestmark = pytest.mark.skipif(not _native.find_assemblers(), reason="needs ptxas")

SIDE = 4096
SIZES = (SIDE, SIDE, SIDE)
GRID = (32, 32)
HALVES = [torch.empty(SIDE, SIDE, dtype=torch.float16) for _ in range(3)]


def tilelang_gemm(arch):
    return example("tilelang/gemm")["gemm_relu"](*SIZES).ptx(*HALVES[:2], arch=arch)


def tilelang_layer(arch):
    return example("tilelang/gemm")["LinearReLU"](8, 8).kernel.ptx(*HALVES[:2], arch=arch)


def split_k_gemm(arch):
    kernel = example("tilelang/split_k_gemm")["add_partial_products"]
    return kernel.ptx(*HALVES[:2], torch.empty(SIDE, SIDE), 4, arch=arch)


def triton_gemm(arch):
    arguments = (*HALVES, *SIZES, SIDE, 1, SIDE, 1, 128, 128, 32)
    return example("triton/gemm")["gemm_relu"].ptx(*arguments, grid=GRID, num_stages=3, arch=arch)


def fp8_gemm(arch):
    a, scales = torch.empty(SIDE, SIDE, dtype=torch.float8_e4m3fn), torch.empty(SIDE)
    arguments = (a, scales, a, scales, HALVES[0].view(torch.bfloat16), *SIZES, 128)
    return example("triton/fp8_gemm")["scaled_gemm"].ptx(*arguments, grid=GRID, num_warps=8, arch=arch)


def cutile_gemm(arch):
    return example("cutile/gemm")["gemm_relu"].ptx(*HALVES, grid=GRID, arch=arch)


def batched_gemm(arch):
    batches = [each.view(4, 2048, 2048) for each in HALVES]
    return example("cutile/batched_gemm")["batched_gemm"].ptx(*batches, grid=(*GRID, 4), arch=arch)


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90a"])
@pytest.mark.parametrize(
    "lower",
    [tilelang_gemm, tilelang_layer, split_k_gemm, triton_gemm, fp8_gemm, cutile_gemm, batched_gemm],
)
def test_tensor_cores_with_no_spills_and_no_serialized_products(tmp_path, lower, arch):
    ptx = lower(arch)
    if arch == "sm_90a" or lower is not fp8_gemm:
        assert ("wgmma.mma_async" if arch == "sm_90a" else "mma.sync") in ptx
    (tmp_path / "kernel.ptx").write_text(ptx)
    command = [_native.find_assemblers()[0], "-v", f"-arch={arch}", "kernel.ptx"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    log = result.stdout + result.stderr
    assert result.returncode == 0, log
    assert not re.search(r"C75\d\d", log), log
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}, log
