"""Tails are vector code on AVX2 and AVX-512, and touch nothing that their masks leave out.

Only an ahead-of-time build can name the CPU's level, so these use one.
"""

import ctypes
import mmap
import re
from pathlib import Path

import pytest
import torch

import tilec
import tilec.triton as triton
import tilec.triton.language as tl
from tilec import aot

FLAGS = Path("/proc/cpuinfo").read_text().split()
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
DTYPES = [*FLOATS, torch.int8]


@pytest.fixture(params=["x86-64-v3", "x86-64-v4"])
def compile_(request, load):
    if {"x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}[request.param] not in FLAGS:
        pytest.skip(f"needs a CPU of {request.param}")

    def compile_(kernel, *example, **options):
        build = aot.Build("k", [request.param])
        build.add("f", kernel, *example, **options)
        return load(build)["f"]

    return compile_


def fenced(values):
    """A copy that ends where a page starts which cannot be read or written."""
    size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), dtype=torch.uint8)
    fence = ctypes.c_void_p(memory.data_ptr() + size)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return memory[size - values.nbytes : size].view(values.dtype).view(values.shape).copy_(values)


def draw(dtype, *shape):
    return fenced((torch.randn(shape) * 9).to(dtype))


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def choose(x, out, reads, writes, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, tl.load(reads + at) != 0, 5), tl.load(writes + at) != 0)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, columns < width, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, powers / tl.sum(powers, axis=0), columns < width)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_tail_of_any_length(compile_, dtype):
    x = torch.zeros(8, dtype=dtype)
    function = compile_(add, x, x, x, 8, 256, grid="cdiv(n, BLOCK)")
    for n in [*range(1, 131), 255, 256, 257, 4099]:
        x, y, out = (draw(dtype, n) for _ in range(3))
        function(x, y, out, n)
        assert torch.equal(out, x + y)
        # An output that overlaps an input takes the other variant.
        expected = x + y
        function(x, y, x, n)
        assert torch.equal(x, expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_masks_with_holes(compile_, dtype):
    x, mask = draw(dtype, 1024), torch.zeros(1024, dtype=torch.int32)
    function = compile_(choose, x, x, mask, mask, 1024, grid="1")
    for density in (0, 0.03, 0.5, 0.97, 1):
        out, (reads, writes) = draw(dtype, 1024), torch.rand(2, 1024) < density
        expected = torch.where(writes, torch.where(reads, x, 5), out)
        function(x, out, reads.int(), writes.int())
        assert torch.equal(out, expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_softmax_of_ragged_rows(compile_, dtype):
    x, out = draw(dtype, 3, 4099), draw(dtype, 3, 4099)
    compile_(softmax, x, out, 4099, 8192, grid="3")(x, out, 4099)
    torch.testing.assert_close(out, x.double().softmax(1).to(dtype))


def sine_of_rows(type_, width):
    rows = f"memref<3x{width}x{type_}>"
    return f"""
        tile.kernel @sine(%x: {rows}, %out: {rows}) {{
          %height = arith.constant 3 : index
          %width = arith.constant {width} : index
          tile.grid (%row) in (%height) {{
            tile.parallel (%i) in (%width) {{
              %angle = memref.load %x[%row, %i] : {rows}
              %sine = math.sin %angle : {type_}
              memref.store %sine, %out[%row, %i] : {rows}
            }}
          }}
        }}"""


@pytest.mark.parametrize(
    ("type_", "dtype"),
    [("f64", torch.float64), *zip(["f32", "f16", "bf16"], FLOATS, strict=True)],
)
def test_rows_that_end_in_part_of_a_vector(compile_, type_, dtype):
    for width in (4, 5, 14, 47):
        x, out = draw(dtype, 3, width), draw(dtype, 3, width)
        x[1, -1], x[2, -2] = torch.finfo(dtype).max, torch.inf
        source, expected = sine_of_rows(type_, width), torch.empty_like(x)
        compile_(tilec.compile(source))(x, out)
        tilec.compile(source, target="sim:sm_90a")(x, expected)
        torch.testing.assert_close(out, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.skipif("avx2" not in FLAGS, reason="needs AVX2")
def test_the_rest_of_a_row_has_no_scalar_code():
    code = tilec.compile(sine_of_rows("f32", 47), target="cpu").llvm_ir()
    (kernel,) = re.findall(r"^define [^\n]* @sine\(.*?^}", code, re.DOTALL | re.MULTILINE)
    assert "@llvm.masked.store" in kernel and "@llvm.fma.v" in kernel
    assert "@llvm.fma.f32" not in kernel
