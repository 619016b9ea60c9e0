from typing import Annotated

import cuda.tile as ct

Size = ct.Constant[int]
StaticMatrix = Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(0, 1))]
ZERO = ct.PaddingMode.ZERO


def locate(m, n, tm, tn):
    """The block's tile. Blocks go down bands of 8 tiles, which share the L2 cache."""
    in_band = 8 * ct.cdiv(n, tn)
    top = ct.bid(0) // in_band * 8
    height = min(ct.cdiv(m, tm) - top, 8)
    position = ct.bid(0) % in_band
    return top + position % height, position // height


def multiply(a, b, row, column, tm, tn, tk):
    total = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.cdiv(a.shape[1], tk)):
        left = ct.load(a, (row, k), (tm, tk), padding_mode=ZERO)
        right = ct.load(b, (k, column), (tk, tn), padding_mode=ZERO)
        total = ct.mma(left, right, total)
    return total


@ct.kernel
def product(a, b, c, tm: Size, tn: Size, tk: Size):
    at = locate(*c.shape, tm, tn)
    ct.store(c, at, multiply(a, b, *at, tm, tn, tk).astype(c.dtype))


@ct.kernel
def static_product(a: StaticMatrix, b: StaticMatrix, c: StaticMatrix, tm: Size, tn: Size, tk: Size):
    at = locate(*c.shape, tm, tn)
    ct.store(c, at, multiply(a, b, *at, tm, tn, tk).astype(c.dtype))


@ct.kernel
def gelu_product(a, b, bias, c, tm: Size, tn: Size, tk: Size):
    row, column = locate(*c.shape, tm, tn)
    x = multiply(a, b, row, column, tm, tn, tk) + ct.load(bias, (column,), (tn,), padding_mode=ZERO)
    inner = 0.7978846 * (x + 0.044715 * x * x * x)
    x = 0.5 * x * (1 + ct.tanh(inner, rounding_mode=ct.RoundingMode.APPROX))
    ct.store(c, (row, column), x.astype(c.dtype))


@ct.kernel
def batched_product(a, b, c, tm: Size, tn: Size, tk: Size):
    batch = ct.bid(1)
    row, column = locate(c.shape[1], c.shape[2], tm, tn)
    total = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.cdiv(a.shape[2], tk)):
        left = ct.load(a, (batch, row, k), (1, tm, tk), padding_mode=ZERO).reshape((tm, tk))
        right = ct.load(b, (batch, column, k), (1, tn, tk), padding_mode=ZERO).reshape((tn, tk))
        total = ct.mma(left, right.transpose(), total)
    ct.store(c, (batch, row, column), total.astype(c.dtype).reshape((1, tm, tn)))


@ct.kernel
def fp8_product(a, b, c, tm: Size, tn: Size, tk: Size):
    row, column = locate(*c.shape, tm, tn)
    total = ct.zeros((tm, tn), ct.float32)
    for k in range(ct.cdiv(a.shape[1], tk)):
        left = ct.load(a, (row, k), (tm, tk), padding_mode=ZERO)
        right = ct.load(b, (column, k), (tn, tk), padding_mode=ZERO)
        total = ct.mma(left, right.transpose(), total, use_fast_acc=True)
    ct.store(c, (row, column), total.astype(c.dtype))


def _launcher(kernel):
    def launch(tile, *arrays):
        *batch, m, n = arrays[-1].shape
        grid = (ct.cdiv(m, tile.m) * ct.cdiv(n, tile.n), *batch)
        ct.launch(None, grid, kernel, (*arrays, tile.m, tile.n, tile.k))

    return launch


plain = dynamic = _launcher(product)
static = _launcher(static_product)
batched = _launcher(batched_product)
gelu = _launcher(gelu_product)
fp8 = _launcher(fp8_product)


def resolve(tile, a, b, c):
    grid = (ct.cdiv(c.shape[0], tile.m) * ct.cdiv(c.shape[1], tile.n),)
    return product._resolve((a, b, c, tile.m, tile.n, tile.k), {"grid": grid})
