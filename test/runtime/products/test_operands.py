"""Operands and accumulators that a unit cannot simply take as they are."""

import pytest
import torch
from products import copy, kernel_text, loop, memref, multiply, small_integers

import tilec


def run(chip, arguments, body, *arrays, threads=128):
    kernel = tilec.compile(kernel_text(arguments, body, threads), target=chip.target)
    on_device = [x.to(chip.device) if torch.is_tensor(x) else x for x in arrays]
    kernel(*on_device)
    return on_device[-1].cpu().double()


def load(name, shape, element="f16", space="shared"):
    """Makes `%tx` a copy of the array `%x`."""
    allocate = f"%t{name} = tile.alloc {space} : {memref(shape, element)}\n"
    return allocate + copy(f"%{name}", f"%t{name}", shape, element)


def window(matrix, row, column, shape):
    """What lies outside the matrix is zero."""
    padded = torch.nn.functional.pad(matrix, (64, 64, 64, 64))
    return padded[64 + row : 64 + row + shape[0], 64 + column : 64 + column + shape[1]]


@pytest.mark.parametrize("space", ["shared", "fragment"])
def test_slices_of_one_tile_add_to_one_accumulator(chip, space):
    x, c = memref((96, 128), "f16"), memref((64, 32), "f32")
    body = f"""{load("x", (96, 128), space=space)}
        {load("c", (64, 32), "f32", "fragment")}
        scf.for %k = %n0 to %n96 step %n32 {{
          tile.gemm %tx[%n8, %k], %tx[%k, %n48] depth(32) into %tc : {x}, {x}, {c}
        }}
        tile.gemm %tx[%n16, %n64] transposed, %tx[%n64, %n16] transposed depth(16) into %tc
            : {x}, {x}, {c}
        {copy("%tc", "%c", (64, 32), "f32")}"""
    tile, start = small_integers((96, 128), "f16"), small_integers((64, 32), "f32")
    expected = start + multiply(tile[8:72, :96], tile[:, 48:80])
    expected += multiply(tile[16:32, 64:].T, tile[64:, 16:32].T)
    assert torch.equal(run(chip, {"%x": x, "%c": c}, body, tile, start), expected)


@pytest.mark.parametrize("start", [3, -5])
def test_a_slice_at_any_origin_reads_zeros_outside_its_buffer(chip, start):
    x, c = memref((64, 32), "f16"), memref((64, 32), "f32")
    body = f"""{load("x", (64, 32))}
        {load("c", (64, 32), "f32")}
        tile.gemm %tx[%at, %at], %tx[%n40, %at] depth(32) into %tc : {x}, {x}, {c}
        {copy("%tc", "%c", (64, 32), "f32")}"""
    tile, sums = small_integers((64, 32), "f16"), small_integers((64, 32), "f32")
    a, b = window(tile, start, start, (64, 32)), window(tile, 40, start, (32, 32))
    expected = sums + multiply(a, b)
    arguments = {"%at": "index", "%x": x, "%c": c}
    assert torch.equal(run(chip, arguments, body, start, tile, sums), expected)


def test_products_of_different_units_share_an_accumulator(chip):
    x, y = memref((64, 64), "f16"), memref((64, 64), "f32")
    body = f"""{load("x", (64, 64))}
        {load("y", (64, 64), "f32", "fragment")}
        {load("c", (64, 64), "f32", "fragment")}
        tile.gemm %ty[%n0, %n0], %ty[%n0, %n0] depth(8) into %tc : {y}, {y}, {y}
        tile.gemm %tx[%n0, %n0], %tx[%n0, %n0] depth(64) into %tc : {x}, {x}, {y}
        tile.gemm %tc[%n0, %n0], %tc[%n0, %n0] depth(4) into %ty : {y}, {y}, {y}
        {copy("%ty", "%c", (64, 64), "f32")}"""
    halves, singles, sums = (small_integers((64, 64), t) for t in ("f16", "f32", "f32"))
    first = sums + multiply(singles[:, :8], singles[:8]) + multiply(halves, halves)
    expected = singles + multiply(first[:, :4], first[:4])
    assert torch.equal(
        run(chip, {"%x": x, "%y": y, "%c": y}, body, halves, singles, sums), expected
    )


def chain(rows):
    """c += (a @ b - its rows' maxima) @ b.T, as attention has it."""
    a, b = memref((rows, 16), "f16"), memref((16, 32), "f16")
    s, p, c = memref((rows, 32), "f32"), memref((rows, 32), "f16"), memref((rows, 16), "f32")
    top = memref((rows,), "f32")
    weigh = f"""%x = memref.load %s[%i, %j] : {s}
        %m = memref.load %top[%i] : {top}
        %y = arith.subf %x, %m : f32
        %z = arith.truncf %y : f32 to f16
        memref.store %z, %p[%i, %j] : {p}"""
    body = f"""%zero = arith.constant 0.0 : f32
        {load("a", (rows, 16))}
        {load("b", (16, 32))}
        {load("c", (rows, 16), "f32", "fragment")}
        %s = tile.alloc fragment : {s}
        %p = tile.alloc fragment : {p}
        %top = tile.alloc fragment : {top}
        {loop((rows, 32), f"memref.store %zero, %s[%i, %j] : {s}")}
        tile.gemm %ta[%n0, %n0], %tb[%n0, %n0] depth(16) into %s : {a}, {b}, {s}
        tile.reduce %s over [1] commutative : {s} into %top : {top} {{
        ^bb0(%x: f32, %y: f32):
          %larger = arith.maximumf %x, %y : f32
          tile.yield %larger : f32
        }}
        {loop((rows, 32), weigh)}
        tile.gemm %p[%n0, %n0], %tb[%n0, %n0] transposed depth(32) into %tc : {p}, {b}, {c}
        {copy("%tc", "%c", (rows, 16), "f32")}"""
    return {"%a": a, "%b": b, "%c": c}, body


@pytest.mark.parametrize("rows", [128, 40, 16])
def test_one_product_feeds_another(chip, rows):
    a, b = small_integers((rows, 16), "f16"), small_integers((16, 32), "f16")
    start, scores = small_integers((rows, 16), "f32"), multiply(a, b)
    expected = start + multiply(scores - scores.amax(1, keepdim=True), b.T)
    assert torch.equal(run(chip, *chain(rows), a, b, start), expected)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_a_result_reaches_the_next_product_in_registers(arch):
    arrays = small_integers((128, 16), "f16"), small_integers((16, 32), "f16"), torch.zeros(128, 16)
    ptx = tilec.compile(kernel_text(*chain(128))).ptx(*arrays, arch=arch)
    products = ptx.index("mma"), ptx.rindex("mma")
    assert "st.shared" not in ptx[slice(*products)]


def test_an_epilogue_may_store_twice_and_read_what_it_stored(chip):
    x, c = memref((64, 64), "f16"), memref((64, 64), "f32")
    finish = f"""%sum = memref.load %sums[%i, %j] : {c}
        %half = arith.truncf %sum : f32 to f16
        memref.store %half, %y[%i, %j] : {x}
        %again = memref.load %y[%i, %j] : {x}
        %twice = arith.addf %again, %half : f16
        memref.store %twice, %y[%i, %j] : {x}
        %below = arith.cmpi ult, %j, %i : index
        scf.if %below {{
          %negative = arith.negf %half : f16
          memref.store %negative, %y[%i, %j] : {x}
        }}"""
    body = f"""%zero = arith.constant 0.0 : f32
        {load("x", (64, 64))}
        %sums = tile.alloc fragment : {c}
        {loop((64, 64), f"memref.store %zero, %sums[%i, %j] : {c}")}
        tile.gemm %tx[%n0, %n0], %tx[%n0, %n0] depth(64) into %sums : {x}, {x}, {c}
        {loop((64, 64), finish)}"""
    tile = small_integers((64, 64), "f16")
    square = multiply(tile, tile)
    got = run(chip, {"%x": x, "%y": x}, body, tile, torch.zeros_like(tile))
    assert torch.equal(got, 2 * square.triu() - square.tril(-1))
