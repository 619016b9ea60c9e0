"""--convert-linalg-to-tile, against NumPy."""

from pathlib import Path

import numpy as np
import pytest
from converting import convert, host, maps, numbers, run, spread, strided
from numpy.testing import assert_array_equal

import tilec

LAYER = (Path(__file__).parents[3] / "examples/embed/layer.mlir").read_text()
MATRIX, VECTOR = "memref<?x?xf32>", "memref<?xf32>"


def test_a_fused_chain_with_a_broadcast_a_scalar_and_indices(target):
    body = f"""
      %m = memref.dim %x, %c0 : $x
      %n = memref.dim %x, %c1 : $x
      %t = memref.alloc(%m, %n) : {MATRIX}
      linalg.broadcast ins(%row : $row) outs(%t : {MATRIX}) dimensions = [0]
      linalg.mul ins(%x, %t : $x, {MATRIX}) outs(%t : {MATRIX})
      linalg.generic {maps("ij", "i, j", "", "i, j")} ins(%t, %s : {MATRIX}, f32) outs(%y : $y) {{
      ^bb0(%a: f32, %b: f32, %old: f32):
        %i = linalg.index 0 : index
        %int = arith.index_cast %i : index to i32
        %real = arith.sitofp %int : i32 to f32
        %scaled = arith.mulf %b, %real : f32
        %sum = arith.addf %a, %scaled : f32
        linalg.yield %sum : f32
      }}"""
    kernel = convert(host(body, x=strided("f32"), row=VECTOR, s="f32", y=strided("f32")))
    for m, n in [(9, 259), (0, 3), (3, 0)]:
        x, row = numbers(n, m).T, numbers(n)
        y, whole = spread(np.zeros((m, n), np.float32))
        run(target, kernel, x, row, 0.5, y)
        assert_array_equal(y, x * row + 0.5 * np.arange(m)[:, None])
        assert np.isnan(whole).sum() == whole.size - y.size


def test_a_transpose_of_five_axes_and_an_update_in_place(target):
    body = """
      linalg.transpose ins(%x : $x) outs(%y : $y) permutation = [1, 4, 0, 3, 2]
      linalg.add ins(%y, %y : $y, $y) outs(%y : $y)"""
    kind = "memref<?x?x?x?x?xi32>"
    x = numbers(2, 3, 5, 2, 67, dtype=np.int32)
    y = np.zeros((3, 67, 2, 2, 5), np.int32)
    run(target, convert(host(body, x=kind, y=kind)), x, y)
    assert_array_equal(y, 2 * x.transpose(1, 4, 0, 3, 2))


def test_views_are_folded_into_the_kernel(target):
    part = "memref<3x4xf32, strided<[24, 2], offset: 97>>"
    turned = "memref<4x3xf32, strided<[2, 24], offset: 97>>"
    body = f"""
      %cube = memref.expand_shape %x [[0, 1], [2]] output_shape [2, 7, 12]
          : $x into memref<2x7x12xf32>
      %part = memref.subview %cube[1, 1, 1] [1, 3, 4] [1, 2, 2] : memref<2x7x12xf32> to {part}
      %turned = memref.transpose %part (i, j) -> (j, i) : {part} to {turned}
      %flat = memref.collapse_shape %y [[0, 1], [2]] : $y into memref<4x3xf32>
      memref.copy %turned, %flat : {turned} to memref<4x3xf32>"""
    x, y = np.arange(168, dtype=np.float32).reshape(14, 12), np.zeros((2, 2, 3), np.float32)
    run(target, convert(host(body, x="memref<14x12xf32>", y="memref<2x2x3xf32>")), x, y)
    assert_array_equal(y.reshape(4, 3), x[8:14:2, 1:9:2].T)


def test_a_body_may_load(target):
    body = f"""
      linalg.generic {maps("i", "i", "i")} ins(%at : $at) outs(%y : $y) {{
      ^bb0(%place: i32, %old: f32):
        %index = arith.index_cast %place : i32 to index
        %found = memref.load %table[%index] : $table
        linalg.yield %found : f32
      }}"""
    at, table, y = numbers(70, dtype=np.int32) + 4, numbers(9), np.zeros(70, np.float32)
    run(target, convert(host(body, at="memref<?xi32>", table=VECTOR, y=VECTOR)), at, table, y)
    assert_array_equal(y, table[at])


@pytest.mark.parametrize(
    ("combiner", "function", "dtype", "axes"),
    [
        ("addf", np.add, np.float32, (1,)),
        ("maximumf", np.maximum, np.float32, (0,)),
        ("minnumf", np.fmin, np.float32, (0, 1)),
        ("maxsi", np.maximum, np.int32, (1,)),
        ("andi", np.bitwise_and, np.int32, (0,)),
    ],
)
def test_reductions(target, combiner, function, dtype, axes):
    element = "f32" if dtype == np.float32 else "i32"
    body = f"""
      linalg.reduce {{ arith.{combiner} }} ins(%x : $x) outs(%y : $y) dimensions = {list(axes)}"""
    kernel = convert(host(body, x=strided(element), y=f"memref<{'?x' * (2 - len(axes))}{element}>"))
    for shape in [(3, 1027), (35, 5), (0, 2), (2, 0)]:
        # Of one sign, so that a tail of zeros would show.
        x = numbers(*shape, dtype=dtype) + (9 if function is np.fmin else -9)
        initial = 20 if function is np.fmin else -17
        expected = function.reduce(x, axes, initial=initial)
        y = np.full(np.shape(expected), initial, dtype)
        run(target, kernel, x, y)
        assert_array_equal(y, expected)


def test_a_reduction_with_a_prologue_and_an_epilogue_sums_f16_in_f32(target):
    half = "memref<3xf16>"
    body = f"""
      %none = arith.constant 0.0 : f16
      %t = memref.alloc() : {half}
      linalg.fill ins(%none : f16) outs(%t : {half})
      linalg.generic {maps("JiK", "J, i, K", "i")} ins(%x : $x) outs(%t : {half}) {{
      ^bb0(%a: f16, %sum: f16):
        %square = arith.mulf %a, %a : f16
        %next = arith.addf %sum, %square : f16
        linalg.yield %next : f16
      }}
      linalg.sqrt ins(%t : {half}) outs(%y : $y)"""
    x, y = np.ones((3, 3, 1200), np.float16), np.zeros(3, np.float16)
    x[0, :, 0] = [1, 40, 100]
    run(target, convert(host(body, x="memref<3x3x1200xf16>", y=half)), x, y)
    assert_array_equal(y, np.sqrt(np.square(x).sum((0, 2), np.float32).astype(np.float16)))


def test_other_reductions_keep_their_order(target):
    body = f"""
      linalg.generic {maps("iJ", "i, J", "i", "i")} ins(%x : $x) outs(%top, %at : $top, $at) {{
      ^bb0(%a: f32, %best: f32, %place: i64):
        %j = linalg.index 1 : index
        %here = arith.index_cast %j : index to i64
        %wins = arith.cmpf ogt, %a, %best : f32
        %value = arith.select %wins, %a, %best : f32
        %index = arith.select %wins, %here, %place : i64
        linalg.yield %value, %index : f32, i64
      }}"""
    x, top, at = numbers(131, 19), np.full(131, -np.inf, np.float32), np.zeros(131, np.int64)
    run(target, convert(host(body, x=MATRIX, top=VECTOR, at="memref<?xi64>")), x, top, at)
    assert_array_equal(top, x.max(1))
    assert_array_equal(at, x.argmax(1))


@pytest.mark.parametrize("shape", [(65, 40, 72), (3, 33, 37), (2, 8, 0), (0, 8, 8)])
def test_a_product_with_bias_and_relu(target, shape):
    m, n, k = shape
    x, weights, bias = (numbers(*each, dtype=np.float16) for each in [(m, k), (k, n), (n,)])
    out = np.full((m, n), np.nan, np.float16)
    run(target, convert(LAYER), x, weights, bias, out)
    assert_array_equal(out, np.maximum(x @ weights + bias, 0))


@pytest.mark.parametrize("sizes", ["?", "4096"])
def test_that_product_takes_the_fast_paths(sizes):
    source = LAYER.replace("?", sizes)
    if sizes != "?":
        source = source.replace("(%rows, %columns)", "()")
    arguments = [np.empty(shape, np.float16) for shape in [(4096, 4096)] * 2 + [4096, (4096, 4096)]]
    kernel = convert(source, "--convert-linalg-to-tile")
    explanation = str(kernel.explain(*arguments, arch="sm_90a"))
    for choice in ("by warpgroups", "which the copy engine fills", "the copy engine stores"):
        assert choice in explanation
    assert kernel.launch_plan(*arguments, arch="sm_90a").count("\nlaunch ") == 1


@pytest.mark.parametrize(
    ("operand", "total"), [("i8", "i32"), ("f16", "f16"), ("f32", "f32"), ("i32", "i32")]
)
def test_a_batch_of_transposed_products_adds_to_its_output(target, operand, total):
    dtypes = {"i8": np.int8, "i32": np.int32, "f16": np.float16, "f32": np.float32}
    turned = ", ".join(
        f"affine_map<(b, m, n, k) -> (b, {each})>" for each in ("k, m", "n, k", "m, n")
    )
    body = f"linalg.batch_matmul indexing_maps = [{turned}] ins(%a, %b : $a, $b) outs(%c : $c)"
    kinds = {"a": f"memref<2x35x9x{operand}>", "b": strided(operand, 3), "c": strided(total, 3)}
    a, b = numbers(2, 35, 9, dtype=dtypes[operand]), numbers(2, 34, 70, dtype=dtypes[operand])
    b, c = b[:, :, ::2], numbers(2, 34, 9, dtype=dtypes[total]).transpose(0, 2, 1)
    expected = c + np.einsum("bkm,bnk->bmn", a.astype(int), b.astype(int))
    run(target, convert(host(body, **kinds)), a, b, c)
    assert_array_equal(c, expected)


def test_a_product_sums_f16_in_f32(target):
    half = "memref<?x?xf16>"
    a, c = np.ones((2, 72), np.float16), np.zeros((2, 2), np.float16)
    a[:, 0] = 2048
    a[:, 1:] /= 32
    body = "linalg.matmul ins(%a, %b : $a, $b) outs(%c : $c)"
    run(target, convert(host(body, a=half, b=half, c=half)), a, np.ones((72, 2), np.float16), c)
    assert_array_equal(c, np.full((2, 2), 2050))


def test_a_convolution_and_its_check_of_the_window(target):
    body = """
      linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
          ins(%x, %w : $x, $w) outs(%y : $y)"""
    kind = "memref<?x?x?x?xf32>"
    kernel = convert(host(body, x=kind, w=kind, y=kind))
    x, w, y = numbers(1, 5, 8, 3), numbers(3, 2, 3, 5), np.zeros((1, 2, 4, 5), np.float32)
    run(target, kernel, x, w, y)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 2), (1, 2))[:, ::2, ::2]
    assert_array_equal(y, np.einsum("nyxchw,hwcf->nyxf", windows, w))
    with pytest.raises(tilec.ArgumentError, match="axis 1 of x has 4 elements but is indexed at 4"):
        run(target, kernel, x[:, :4], w, y)


def test_ops_that_cannot_be_fused_run_in_order(target):
    body = """
      linalg.add ins(%x, %x : $x, $x) outs(%t : $t)
      linalg.matmul ins(%t, %t : $t, $t) outs(%x : $x)
      linalg.transpose ins(%x : $x) outs(%t : $t) permutation = [1, 0]"""
    x, t = numbers(35, 35), np.zeros((35, 35), np.float32)
    expected = x + 4 * x @ x
    run(target, convert(host(body, x=MATRIX, t=MATRIX), launches=3), x, t)
    assert_array_equal(t, expected.T)


def test_sizes_that_disagree_and_overlaps_are_refused(target):
    x, weights, out = (numbers(8, 8, dtype=np.float16) for _ in range(3))
    with pytest.raises(tilec.ArgumentError, match=r"axis 1 of x has 8 .* axis 0 of weights has 7"):
        run(target, convert(LAYER), x, weights[:7], x[0], out)
    with pytest.raises(
        tilec.ArgumentError, match=r"axis 1 of weights has 8 .* axis 0 of bias has 7"
    ):
        run(target, convert(LAYER), x, weights, x[0, :7], out)
    with pytest.raises(tilec.ArgumentError, match="out is written, so it may not overlap"):
        run(target, convert(LAYER), x, weights, out[0], x)
