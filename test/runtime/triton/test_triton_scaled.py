"""`tl.dot_scaled`."""

import ml_dtypes
import numpy as np
from triton_helpers import check

import tilec.triton as triton
import tilec.triton.language as tl

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def test_packed_codes_meet_scaled_bytes(target):
    @triton.jit
    def multiply(along_k, along_m, a_scale, b, b_scale):
        return (
            tl.dot_scaled(along_k, a_scale, "e2m1", b, b_scale, "e4m3"),
            tl.dot_scaled(along_m, a_scale, "e2m1", b, None, "e4m3", lhs_k_pack=False),
        )

    random = np.random.default_rng(0)
    codes, b = random.integers(0, 16, (4, 64), np.uint8), random.integers(-4, 5, (64, 8))
    a_scale, b_scale = (random.integers(125, 130, (rows, 2), np.uint8) for rows in (4, 8))
    a_scale[3, 1] = 255

    def factors(scale):
        return np.where(scale == 255, np.nan, 2.0 ** (scale - 127.0)).repeat(32, 1)

    a = E2M1[codes] * factors(a_scale)
    packed = codes[:, ::2] | codes[:, 1::2] << 4, codes[::2] | codes[1::2] << 4
    inputs = [*packed, a_scale, b.astype(ml_dtypes.float8_e4m3fn).view(np.uint8), b_scale]
    check(target, multiply, inputs, [np.float32(a @ (b * factors(b_scale).T)), np.float32(a @ b)])
