"""--convert-scf-to-tile, against NumPy, on loops written by hand and by upstream's passes."""

import numpy as np
import pytest
from converting import convert, host, mlir_opt, numbers, run, spread, strided
from numpy.testing import assert_array_equal

FLAG = "--convert-scf-to-tile"
MATRIX = "memref<?x?xf32>"
ADD = host("linalg.add ins(%x, %y : $x, $y) outs(%y : $y)", x=strided("f32"), y=strided("f32"))


def transformed(source, script, *flags):
    """Runs a transform script, in which ANY is the type of a handle."""
    module = f"""module attributes {{transform.with_named_sequence}} {{
      {source}
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        {script.replace("ANY", "!transform.any_op")}
        transform.yield
      }}
    }}"""
    erase = "--test-transform-dialect-erase-schedule"
    text = mlir_opt(module, "--transform-interpreter", erase, *flags, "--canonicalize", "--cse")
    return text.replace(" attributes {transform.with_named_sequence}", "")


def tiled(source, name, sizes, *flags):
    script = f"""
      %op = transform.structured.match ops{{["{name}"]}} in %root : (ANY) -> ANY
      %tiled, %loop = transform.structured.tile_using_forall %op {sizes} : (ANY) -> (ANY, ANY)"""
    return transformed(source, script, *flags)


TO_PARALLEL = "--convert-linalg-to-parallel-loops"
ADDS = {
    "flat": lambda: mlir_opt(ADD, TO_PARALLEL),
    "parallel in parallel": lambda: mlir_opt(
        ADD, TO_PARALLEL, "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=4,32"
    ),
    "linalg in forall": lambda: tiled(ADD, "linalg.add", "tile_sizes [4, 32]"),
    "unbounded tiles": lambda: tiled(ADD, "linalg.add", "num_threads [2, 3]"),
    "parallel in forall": lambda: tiled(ADD, "linalg.add", "tile_sizes [4, 32]", TO_PARALLEL),
    "for in forall": lambda: tiled(
        ADD, "linalg.add", "tile_sizes [4, 32]", "--convert-linalg-to-loops"
    ),
}


@pytest.mark.parametrize("form", ADDS)
def test_an_add_as_upstream_tiles_it(target, form):
    kernel = convert(ADDS[form](), FLAG)
    for shape in [(9, 67), (1, 1), (0, 5)]:
        x = numbers(*shape, seed=1)
        y, whole = spread(numbers(*shape))
        run(target, kernel, x, y)
        assert_array_equal(y, x + numbers(*shape))
        assert np.isnan(whole).sum() == whole.size - y.size


def test_full_tiles_are_wide():
    dense = ADD.replace(strided("f32"), MATRIX)
    kernel = convert(tiled(dense, "linalg.add", "tile_sizes [8, 256]", TO_PARALLEL), FLAG)
    explanation = str(kernel.explain(numbers(9, 260), numbers(9, 260), arch="sm_90a"))
    assert "the store of y moves 16 bytes" in explanation


def test_a_tiled_product(target):
    half = "memref<?x?xf16>"
    source = host("linalg.matmul ins(%a, %b : $a, $b) outs(%c : $c)", a=half, b=half, c=MATRIX)
    kernel = convert(tiled(source, "linalg.matmul", "tile_sizes [64, 32]"), FLAG)
    for m, n, k in [(67, 40, 72), (3, 5, 0)]:
        a, b, c = numbers(m, k, dtype=np.float16), numbers(k, n, dtype=np.float16), numbers(m, n)
        run(target, kernel, a, b, c)
        assert_array_equal(c, numbers(m, n) + a @ b)
    arguments = numbers(128, 128, dtype=np.float16), numbers(128, 128, dtype=np.float16)
    explanation = str(kernel.explain(*arguments, numbers(128, 128), arch="sm_90a"))
    assert "by warpgroups" in explanation
    assert "which the copy engine fills" in explanation


def test_bounds_steps_and_four_axes(target):
    body = """
      scf.forall (%i, %j, %k, %l) = (%low, 0, 1, %low) to (%high, 3, 4, %high) step (2, 1, 2, 3) {
        %old = memref.load %x[%i, %j, %k, %l] : $x
        %at = affine.apply affine_map<(i, l) -> ((i - 7) mod 3 + (l - 9) floordiv 2)>(%i, %l)
        %int = arith.index_cast %at : index to i64
        %new = arith.addi %old, %int : i64
        memref.store %new, %x[%i, %j, %k, %l] : $x
      }"""
    kernel = convert(host(body, x="memref<?x?x?x?xi64>", low="index", high="index"), FLAG)
    for low, high in [(1, 6), (5, 1)]:
        x = numbers(7, 3, 4, 7, dtype=np.int64)
        i, _, _, last = np.indices(x.shape)
        expected, part = x.copy(), np.s_[low:high:2, :, 1::2, low:high:3]
        expected[part] += ((i - 7) % 3 + (last - 9) // 2)[part]
        run(target, kernel, x, low, high)
        assert_array_equal(x, expected)


def test_the_steps_of_a_block_share_a_buffer(target):
    row = "memref<40xf32, strided<[1], offset: ?>>"
    body = f"""
      %m = memref.dim %x, %c0 : $x
      scf.forall (%i) in (%m) {{
        %row = memref.subview %x[%i, 0] [1, 40] [1, 1] : $x to {row}
        %kept = memref.alloc() : memref<40xf32>
        %total = memref.alloca() : memref<f32>
        memref.copy %row, %kept : {row} to memref<40xf32>
        linalg.fill ins(%zero : f32) outs(%total : memref<f32>)
        linalg.reduce {{ arith.addf }} ins(%kept : memref<40xf32>) outs(%total : memref<f32>)
            dimensions = [0]
        %sum = memref.load %total[] : memref<f32>
        scf.forall (%j) in (40) {{
          %back = affine.apply affine_map<(j) -> (39 - j)>(%j)
          %a = memref.load %kept[%back] : memref<40xf32>
          %b = arith.subf %a, %sum : f32
          memref.store %b, %row[%j] : {row}
        }}
        memref.dealloc %kept : memref<40xf32>
      }}"""
    x = numbers(11, 40)
    expected = x[:, ::-1] - x.sum(1, keepdims=True)
    run(target, convert(host(body, x="memref<?x40xf32>"), FLAG), x)
    assert_array_equal(x, expected)


def test_a_linalg_op_in_an_inner_loop(target):
    row = "memref<?xf32, strided<[1], offset: ?>>"
    cell = "memref<f32, strided<[], offset: ?>>"
    body = f"""
      %n = memref.dim %x, %c1 : $x
      scf.forall (%block) in (2) {{
        scf.forall (%lane) in (5) {{
          %i = affine.apply affine_map<(b, l) -> (b * 5 + l)>(%block, %lane)
          %row = memref.subview %x[%i, 0] [1, %n] [1, 1] : $x to {row}
          %cell = memref.subview %y[%i] [1] [1] : $y to {cell}
          linalg.dot ins(%row, %row : {row}, {row}) outs(%cell : {cell})
        }}
      }}"""
    x, y = numbers(10, 7), numbers(10)
    run(target, convert(host(body, x="memref<10x?xf32>", y="memref<10xf32>"), FLAG), x, y)
    assert_array_equal(y, numbers(10) + (x * x).sum(1))
