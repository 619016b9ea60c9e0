import triton
import triton.language as tl


@triton.jit
def locate(M, N, BM: tl.constexpr, BN: tl.constexpr):
    """The block's rows and columns. Blocks go down bands of 8 tiles, which share the L2 cache."""
    in_band = 8 * tl.cdiv(N, BN)
    top = tl.program_id(0) // in_band * 8
    height = min(tl.cdiv(M, BM) - top, 8)
    position = tl.program_id(0) % in_band
    rows = (top + position % height) * BM + tl.arange(0, BM)
    return rows, position // height * BN + tl.arange(0, BN)


@triton.jit
def product(
    a, b, c, bias, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, NT: tl.constexpr
):
    rows, columns = locate(M, N, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        ks = start + tl.arange(0, BK)
        inside = (rows[:, None] < M) & (ks[None, :] < K)
        left = tl.load(a + rows[:, None] * K + ks[None, :], inside, 0.0)
        if NT:
            inside = (columns[:, None] < N) & (ks[None, :] < K)
            right = tl.trans(tl.load(b + columns[:, None] * K + ks[None, :], inside, 0.0))
        else:
            inside = (ks[:, None] < K) & (columns[None, :] < N)
            right = tl.load(b + ks[:, None] * N + columns[None, :], inside, 0.0)
        total = tl.dot(left, right, total)
    if bias is not None:
        total += tl.load(bias + columns, columns < N).to(tl.float32)[None, :]
        total *= tl.sigmoid(1.5957691 * (total + 0.044715 * total * total * total))
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * N + columns[None, :], total, inside)


@triton.jit
def static_product(
    a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    product(a, b, c, None, M, N, K, BM, BN, BK, False)


@triton.jit
def batched_product(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    batch = tl.program_id(1).to(tl.int64)
    a, b, c = a + batch * M * K, b + batch * N * K, c + batch * M * N
    product(a, b, c, None, M, N, K, BM, BN, BK, True)


@triton.jit
def advancing_product(
    a, b, c, M, N, K, a_row, a_k, b_k, b_column, c_row, c_column,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    rows, columns = locate(M, N, BM, BN)
    ks = tl.arange(0, BK)
    lefts = a + ((rows % M)[:, None] * a_row + ks[None, :] * a_k)
    rights = b + (ks[:, None] * b_k + (columns % N)[None, :] * b_column)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        left = tl.load(lefts, ks[None, :] < K - step * BK, 0.0)
        right = tl.load(rights, ks[:, None] < K - step * BK, 0.0)
        total = tl.dot(left, right, total)
        lefts += BK * a_k
        rights += BK * b_k
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * c_row + columns[None, :] * c_column, total, inside)


def _launch(kernel, tile, arrays, *rest, **flags):
    *batch, m, n = arrays[2].shape
    grid = (triton.cdiv(m, tile.m) * triton.cdiv(n, tile.n), *batch)
    kernel[grid](
        *arrays, m, n, arrays[0].shape[-1], *rest, tile.m, tile.n, tile.k, **flags,
        num_warps=tile.threads // 32, num_stages=tile.stages,
    )  # fmt: skip


def plain(tile, a, b, c):
    _launch(product, tile, (a, b, c, None), NT=False)


dynamic = plain


def static(tile, a, b, c):
    _launch(static_product, tile, (a, b, c))


def strided(tile, a, b, c):
    _launch(advancing_product, tile, (a, b, c), *a.stride(), *b.stride(), *c.stride())


def batched(tile, a, b, c):
    _launch(batched_product, tile, (a, b, c))


def gelu(tile, a, b, bias, c):
    _launch(product, tile, (a, b, c, bias), NT=False)


def fp8(tile, a, b, c):
    _launch(product, tile, (a, b, c, None), NT=True)


def resolve(tile, a, b, c):
    (m, n), k = c.shape, a.shape[1]
    grid = (triton.cdiv(m, tile.m) * triton.cdiv(n, tile.n),)
    options = {"grid": grid, "num_warps": tile.threads // 32, "num_stages": tile.stages}
    return product._resolve((a, b, c, None, m, n, k, tile.m, tile.n, tile.k, False), options)
