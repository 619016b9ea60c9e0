"""Checks the matrix products of all three languages against PyTorch.

The inputs are small integers, whose sums are exact in any order.
"""

import functools
import runpy
from pathlib import Path

import pytest
import torch


@functools.cache
def example(name):
    return runpy.run_path(str(Path(__file__).parent / f"{name}.py"))


def integers(target, *shape, dtype=torch.float16):
    return torch.randint(-3, 4, shape, device=target.device).to(dtype)


@pytest.mark.parametrize("shape", [(136, 144, 168), (33, 131, 35)], ids=["ragged", "unaligned"])
@pytest.mark.parametrize("language", ["tilelang", "triton", "cutile"])
def test_gemm_with_relu(each_generation, language, shape):
    m, n, k = shape
    a, b = integers(each_generation, m, k), integers(each_generation, k, n)
    got = example(f"{language}/gemm")["matmul_relu"](a, b)
    assert torch.equal(got, (a.float() @ b.float()).relu().half())


@pytest.mark.parametrize("language", ["triton", "cutile"])
def test_transposed_operands(target, language):
    a, b = (integers(target, *s, dtype=torch.bfloat16).T for s in ((80, 48), (144, 80)))
    got = example(f"{language}/gemm")["matmul_relu"](a, b)
    assert torch.equal(got, (a.float() @ b.float()).relu().bfloat16())


def test_one_kernel_serves_a_models_layers_and_batches(target):
    layer = example("tilelang/gemm")["LinearReLU"]
    model = torch.nn.Sequential(layer(40, 136), layer(136, 24)).to(target.device)
    assert model[0].kernel is model[1].kernel
    for batch in ((1,), (0,), (3, 47)):
        x = expected = integers(target, *batch, 40)
        for each in model:
            expected = (expected.float() @ each.weight.float()).relu().half()
        torch.testing.assert_close(model(x), expected, rtol=2e-3, atol=4e-3)


def test_a_tuned_gemm(target):
    a, b = integers(target, 72, 80), integers(target, 80, 136)
    kernel = example("tilelang/gemm")["tuned_gemm_relu"](72, 136, 80)
    assert kernel.latency > 0
    assert torch.equal(kernel(a, b), (a.float() @ b.float()).relu().half())


def test_batched_gemm(each_generation):
    a, b = integers(each_generation, 3, 70, 136), integers(each_generation, 3, 40, 136).mT
    got = example("cutile/batched_gemm")["bmm"](a, b)
    assert torch.equal(got, (a.float() @ b.float()).half())


def test_split_k_gemm(each_generation):
    for k in (8, 600):
        a, b = integers(each_generation, 24, k), integers(each_generation, k, 72)
        got = example("tilelang/split_k_gemm")["matmul"](a, b)
        assert torch.equal(got, a.float() @ b.float())


def test_fp8_gemm(each_generation):
    fp8 = example("triton/fp8_gemm")
    x, weight = (
        fp8["quantize"](torch.randn(rows, 272, device=each_generation.device)) for rows in (48, 144)
    )
    a, b = (values.float() * scales[:, None] for values, scales in (x, weight))
    # Hopper's tensor cores keep about 14 bits of these sums.
    torch.testing.assert_close(fp8["linear"](*x, *weight).float(), a @ b.T, rtol=1e-2, atol=0.1)
