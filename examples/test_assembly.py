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
    return example("triton/fp8_gemm")["scaled_gemm"].ptx(
        *arguments, grid=GRID, num_warps=8, arch=arch
    )


def cutile_gemm(arch):
    return example("cutile/gemm")["gemm_relu"].ptx(*HALVES, grid=GRID, arch=arch)


def batched_gemm(arch):
    batches = [each.view(4, 2048, 2048) for each in HALVES]
    return example("cutile/batched_gemm")["batched_gemm"].ptx(*batches, grid=(*GRID, 4), arch=arch)


def large_tile(arch):
    kernel = example("tilelang/gemm")["gemm_relu"](*SIZES, tile_n=256, tile_k=64)
    return kernel.ptx(*HALVES[:2], arch=arch)


def find_faults(folder, ptx, arch, *options):
    """The lines in which ptxas tells of spills, or of products that it had to serialize."""
    (folder / "kernel.ptx").write_text(ptx)
    command = [_native.find_assemblers()[0], "-v", f"-arch={arch}", *options, "kernel.ptx"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    log = result.stdout + result.stderr
    if f"'{arch}' is not defined" in log:
        pytest.skip(f"this ptxas does not take {arch}")
    assert result.returncode == 0 and "bytes spill" in log, log
    return re.findall(r"C75\d\d.*|\b[1-9]\d* bytes spill \w+", log)


@pytest.mark.parametrize("arch", _native.architectures())
@pytest.mark.parametrize(
    "lower",
    [
        *(tilelang_gemm, tilelang_layer, large_tile, split_k_gemm),
        *(triton_gemm, fp8_gemm, cutile_gemm, batched_gemm),
    ],
)
def test_tensor_cores_with_no_spills_and_no_serialized_products(tmp_path, lower, arch):
    ptx = lower(arch)
    if arch == "sm_90a":
        assert "wgmma.mma_async" in ptx
    elif arch != "sm_70" and lower is not fp8_gemm:
        assert "mma.sync" in ptx
    assert not find_faults(tmp_path, ptx, arch)


def attention(language, d, causal):
    module = example(f"{language}/attention")
    q, k, v, out = (torch.empty(1, 2, SIDE, d, dtype=torch.float16) for _ in range(4))
    tile_n = 128 if d == 128 else 64
    if language == "tilelang":
        arguments, options = (q, k, v, 0.1, causal, q.dtype, 128, tile_n), {}
    elif language == "triton":
        arguments = (q, k, v, out, SIDE, SIDE, 1, 0.1, d, d, 128, tile_n, causal)
        options = {"grid": GRID, "num_warps": 8}
    else:
        arguments, options = (q, k, v, out, 0.1, d, causal), {"grid": (*GRID, 1)}
    return module["attend"].ptx(*arguments, arch="sm_90a", **options)


@pytest.mark.parametrize(("d", "causal"), [(64, False), (128, True), (256, True)])
@pytest.mark.parametrize("language", ["tilelang", "triton", "cutile"])
def test_attention_has_no_spills_and_no_serialized_products(tmp_path, language, d, causal):
    ptx = attention(language, d, causal)
    assert "cp.async.bulk.tensor" in ptx
    assert ("wgmma.wait_group.sync.aligned 1" in " ".join(ptx.split())) == (d > 64)
    assert not find_faults(tmp_path, ptx, "sm_90a")


def test_spills_are_found(tmp_path):
    ptx = re.sub(r"\.(reqntid|maxntid|minnctapersm|maxnreg) .*", "", cutile_gemm("sm_80"))
    assert "spill" in find_faults(tmp_path, ptx, "sm_80", "-maxrregcount=64")[0]


def test_serialized_products_are_found(tmp_path):
    ptx = cutile_gemm("sm_90a").replace("wgmma.wait_group.sync.aligned", "// wait")
    assert find_faults(tmp_path, ptx, "sm_90a")[0].startswith("C75")
