"""Past a limit, a located error comes soon. Large kernels below the limits are right."""

import inspect

import numpy as np
import pytest
import torch

import tilec
from tilec import triton
from tilec.errors import CompileError, KernelAssertionError, KernelSyntaxError
from tilec.triton import language as tl


@triton.jit
def adds_forever(out):
    x = tl.load(out)
    for _ in tl.static_range(10**9):
        x = x * x + x  # here
    tl.store(out, x)


@triton.jit
def idles_forever(out):
    for _ in tl.static_range(10**9):
        pass  # here


@triton.jit
def branch(depth: tl.constexpr):
    return 0 if depth == 0 else branch(depth - 1) + branch(depth - 1)  # here


@triton.jit
def recurses_twice(out):
    tl.store(out, branch(30))


@triton.jit
def returns_often(out):
    for k in tl.static_range(1000):
        if tl.load(out) == k:  # here
            return


@pytest.mark.parametrize(
    ("kernel", "culprit", "message"),
    [
        (adds_forever, adds_forever, "more than 50000 operations"),
        (idles_forever, idles_forever, "more than 100000 statements"),
        (returns_often, returns_often, "nest more than 200 deep"),
        (recurses_twice, branch, "more than 10000 calls"),
    ],
)
def test_endless_unrolling_ends_at_its_line(kernel, culprit, message):
    with pytest.raises(KernelSyntaxError, match=message) as raised:
        kernel[(1,)](np.zeros(1, np.int32))
    lines, first = inspect.getsourcelines(culprit.fn)
    assert "# here" in lines[raised.value.location.line - first]


def nested_branches(depth):
    opening = "scf.if %live { memref.store %value, %out[] : memref<i32>\n"
    return f"""tile.kernel @nested(%out: memref<i32>, %live: i1, %value: i32) {{
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%c1) {{ // {"{" * 300}
{opening * depth}{"}" * depth}
  }}
}}"""


def test_text_nests_up_to_the_limit(target):
    out = torch.zeros((), dtype=torch.int32, device=target.device)
    tilec.compile(nested_branches(254))(out, True, 7)
    assert out.item() == 7


@pytest.mark.parametrize("depth", [255, 100_000])
def test_deeper_text_is_refused(depth):
    with pytest.raises(CompileError, match=r":258:14: error: brackets nest more than 256 deep"):
        tilec.compile(nested_branches(depth))


@triton.jit(debug=True)
def many_steps(x, out, limit):
    columns = tl.arange(0, 32)
    total = 0
    for k in tl.static_range(24):
        row = tl.load(x + 32 * k + columns)
        total += tl.sum(row)
        if k == 12:
            tl.device_assert(total < limit, "too much")
        tl.store(out + 32 * k + columns, row + total)


def test_a_kernel_that_the_cpu_compiles_in_parts():
    """Scalars and buffers pass from part to part, and a failed assertion skips the later parts."""
    x = np.arange(24 * 32, dtype=np.int32).reshape(24, 32)
    expected = x + x.sum(1).cumsum()[:, None]
    out = np.zeros_like(x)
    assert ".part3" in many_steps.llvm_ir(x, out, 2**30)
    many_steps[(1,)](x, out, 2**30)
    np.testing.assert_array_equal(out, expected)

    out[:] = expected[12:] = 0
    with pytest.raises(KernelAssertionError, match="too much"):
        many_steps[(1,)](x, out, 16)
    np.testing.assert_array_equal(out, expected)


def huge_row(schedule):
    """One warp is asked to hold 2^19 elements."""
    text = """
tile.kernel @huge(%x: memref<524288xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  tile.grid (%block) in (%c1) threads(%c32) {
    %row = tile.read %x[%c0] else %zero : memref<524288xf32> -> tensor<524288xf32>
    %sum = tile.reduce %row over [0] commutative : tensor<524288xf32> -> f32 {
    ^bb0(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      tile.yield %both : f32
    }
    %sums = tile.broadcast %sum : f32 to tensor<524288xf32>
    %more = arith.addf %row, %sums : tensor<524288xf32>
    tile.write %more, %x[%c0] : tensor<524288xf32> -> memref<524288xf32>
  }
}"""
    return tilec.compile(text, schedule=schedule)


def test_a_huge_tile_on_one_warp_is_refused():
    with pytest.raises(CompileError, match=r":8:12: error: .*16384.*2048"):
        huge_row("exact").ptx(arch="sm_90a")


def test_a_huge_tile_gets_more_threads_where_it_may(target):
    x = torch.randint(0, 3, (2**19,), device=target.device).float()
    expected = x + x.sum()
    huge_row("auto")(x)
    assert torch.equal(x, expected)
