"""On the mock driver, an artifact asks for just what the compiler's own launch does."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

PRELUDE = f"""
import sys, numpy as np, tilec, tilec.triton as triton, tilec.triton.language as tl
from tilec import aot, deploy
from fake_cuda_arrays import *

streams = install_cupy()
sys.modules["torch"] = None
source = open("{ROOT}/examples/triton/gemm.py").read()
open("gemm.py", "w").write(source.replace("import torch", ""))
from gemm import gemm_relu

def operands(m, n, k):
    sizes = m * k, k * n, m * n
    return *(CuPyArray(device=1, length=size) for size in sizes), m, n, k, k, 1, n, 1

def without_ones(arguments):
    return *arguments[:7], arguments[8]
"""

# Unless the arrays are apart, the whole tile must be loaded first, and 4 warps cannot hold it.
FLIP = """
import tilec.triton as triton, tilec.triton.language as tl

@triton.jit
def flip(x, y):
    at = tl.arange(0, 1 << 20)
    tl.store(y + (1 << 20) - 1 - at, tl.load(x + at))
"""


def run_on_mock(tmp_path, code):
    environment = {
        "TILEC_PTXAS": "",
        "TILEC_CACHE_SIZE": "0",
        "LD_LIBRARY_PATH": str(ROOT / "build/test/mock"),
        "PYTHONPATH": str(ROOT / "test/project/Inputs"),
        "PYTHONUNBUFFERED": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MOCK_CUDA_DEVICES": "80 90",
        "MOCK_CUDA_TRACE": "1",
        "MOCK_CUDA_PARAMS": "2",
    }
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_products_get_their_variants_maps_and_scratch(tmp_path):
    printed = run_on_mock(
        tmp_path,
        """
        calls = [operands(256, 256, 256), operands(4096, 4096, 256), operands(256, 256, 259)]
        build, grid = aot.Build("k", ["sm_90a"]), "cdiv(n, TILE_N), cdiv(m, TILE_M)"
        for call in calls:
            build.add("gemm", gemm_relu, *call, 128, 128, 32, grid=grid)
        build.save("k.o")
        print("built")
        gemm, streams[1] = deploy.load("k.o")["gemm"], 48
        for call in calls:
            gemm(*without_ones(call))
        print("compiled")
        for call in calls:
            gemm_relu[call[4] // 128, call[3] // 128](*call, 128, 128, 32)
        """,
    )
    before, deployed, compiled = re.split("built\n|compiled\n", printed)
    assert before == ""

    def work(log):
        lines = re.findall(r"^(?:launch|encode|allow) .*", log, re.MULTILINE)
        # Scratch memory is at another address each time.
        return [re.sub(r"params .*", "", line) if "repack" in line else line for line in lines]

    assert work(deployed) == work(compiled)
    assert "encode type" in deployed and "repack" in deployed and "stream 48" in deployed
    assert re.findall("^load .*", deployed, re.MULTILINE) == ["load ptx sm_90a on 1"] * 3


def test_a_wrong_guess_leads_to_the_variant_that_assumes_nothing(tmp_path):
    printed = run_on_mock(
        tmp_path,
        """
        call = a, b, c, *_ = operands(256, 256, 256)
        build, grid = aot.Build("k", ["sm_90a"]), "cdiv(n, TILE_N), cdiv(m, TILE_M)"
        build.add("gemm", gemm_relu, *call, 64, 64, 32, grid=grid)
        build.save("k.o")
        gemm = deploy.load("k.o")["gemm"]
        gemm(*without_ones(call))
        print("wrapping")
        gemm(a, b, c, 256, 256, 256, 1 << 30, 256)
        """,
    )
    usual, wrapping = printed.split("wrapping\n")
    assert "encode" in usual and "encode" not in wrapping
    assert re.findall(r"^\w+", wrapping, re.MULTILINE) == ["load", "launch"]


def test_a_kernel_may_have_no_variant_that_assumes_nothing(tmp_path):
    (tmp_path / "flip.py").write_text(FLIP)
    printed = run_on_mock(
        tmp_path,
        """
        import os
        from flip import flip
        os.environ["TILEC_SCHEDULE"] = "exact"
        x, y = CuPyArray(length=1 << 20), CuPyArray(length=1 << 20)
        build = aot.Build("k", ["sm_80"])
        build.add("flip", flip, x, y, grid="1")
        build.save("k.o", "k.h")
        assert "assuming nothing" not in open("k.h").read()
        deploy.load("k.o")["flip"](x, y)
        try:
            deploy.load("k.o")["flip"](x, x)
        except tilec.ArgumentError as error:
            print(error)
        """,
    )
    assert printed.count("launch flip") == 1
    assert "'flip' has no variant for these arguments" in printed
    assert "note: one needs that y overlaps no other argument" in printed


def test_version_1_still_launches(tmp_path):
    printed = run_on_mock(
        tmp_path,
        f"""
        kernels = deploy.load("{ROOT}/test/Deploy/Inputs/version-1.tilec")
        kernels.prepare(1)
        print("prepared")
        kernels["gemm"](*without_ones(operands(256, 256, 259)))
        kernels["gemm"](*without_ones(operands(100, 99, 64)))
        """,
    )
    loads, launches = printed.split("prepared\n")
    assert re.findall("^load .*", loads, re.MULTILINE) == ["load ptx sm_90a on 1"] * 4
    assert "load" not in launches
    assert re.findall(r"^(launch \w+|encode)", launches, re.MULTILINE) == [
        "launch gemm_relu_repack",
        *["encode"] * 3,
        "launch gemm_relu",
        "launch gemm_relu",
    ]
