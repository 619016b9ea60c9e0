"""Loops that read a slice of a product's result."""

import pytest
import torch

import tilec.tilelang as tilelang
import tilec.tilelang.language as T

IN_REGISTERS = "is read from the registers that hold it"


def in_halves(rows, step):
    """Each of two trips copies so many rows, from a start that moves by `step`."""
    Operand = T.Tensor((64, 64), T.float16)

    @T.prim_func
    def halves(a: Operand, b: Operand, out: T.Tensor((2, 64, 64), T.float32)):
        with T.Kernel(1):
            left, right = (T.alloc_shared((64, 64), T.float16) for _ in range(2))
            result = T.alloc_fragment((64, 64), T.float32)
            T.copy(a, left)
            T.copy(b, right)
            T.gemm(left, right, result, clear_accum=True)
            for half in range(2):
                for i, j in T.Parallel(64, 64):
                    if i < rows:
                        out[half, i, j] = result[i + half * step, j]

    return tilelang.compile(halves)


@pytest.mark.parametrize(("rows", "step"), [(32, 32), (20, 7), (32, 40)])
def test_a_slice_of_a_result(from_sm_80, rows, step):
    a, b = torch.randint(-4, 5, (2, 64, 64), device=from_sm_80.device).half()
    out = torch.full((2, 64, 64), 0.5, device=from_sm_80.device)
    # A read past the result's end gives 0.
    result = torch.nn.functional.pad(a.float() @ b.float(), (0, 0, 0, 64))
    expected = out.clone()
    expected[0, :rows], expected[1, :rows] = result[:rows], result[step : step + rows]
    kernel = in_halves(rows, step)
    kernel(a, b, out)
    assert torch.equal(out, expected)
    assert (IN_REGISTERS in kernel.explain(arch="sm_90a")) == (rows + step <= 64)
