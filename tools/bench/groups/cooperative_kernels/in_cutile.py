import cuda.tile as ct

TILE = 64
APPROX = ct.RoundingMode.APPROX


@ct.kernel
def softmax_row(x, y, BLOCK: ct.Constant[int]):
    at = (ct.bid(0), 0)
    values = ct.load(x, at, (1, BLOCK), padding_mode=ct.PaddingMode.NEG_INF).astype(ct.float32)
    powers = ct.exp(values - ct.max(values, 1, keepdims=True), rounding_mode=APPROX)
    shares = ct.truediv(powers, ct.sum(powers, 1, keepdims=True), rounding_mode=APPROX)
    ct.store(y, at, shares.astype(y.dtype))


@ct.kernel
def rms_norm_row(x, weight, y, eps, BLOCK: ct.Constant[int]):
    at = (ct.bid(0), 0)
    values = ct.load(x, at, (1, BLOCK), padding_mode=ct.PaddingMode.ZERO).astype(ct.float32)
    inverse_rms = ct.rsqrt(ct.sum(values * values, 1, keepdims=True) / x.shape[1] + eps)
    scaled = values * inverse_rms * ct.load(weight, (0,), (BLOCK,))
    ct.store(y, at, scaled.astype(y.dtype))


@ct.kernel
def transpose_tile(x, y):
    row, column = ct.bid(1), ct.bid(0)
    ct.store(y, (column, row), ct.transpose(ct.load(x, (row, column), (TILE, TILE))))


def _block(x):
    return 1 << (x.shape[1] - 1).bit_length()


def softmax(x, y):
    ct.launch(None, (len(x),), softmax_row, (x, y, _block(x)))


def rms_norm(x, weight, eps, y):
    ct.launch(None, (len(x),), rms_norm_row, (x, weight, y, eps, _block(x)))


def transpose(x, y):
    ct.launch(None, (ct.cdiv(x.shape[1], TILE), ct.cdiv(len(x), TILE)), transpose_tile, (x, y))
