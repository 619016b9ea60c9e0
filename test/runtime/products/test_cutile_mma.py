"""`ct.mma`, `ct.matmul` and `ct.tfloat32` against PyTorch."""

import pytest
import torch
from product_checks import assert_exact, assert_float32_precision, integers, poisoned, product

import tilec.cutile as ct
from tilec.errors import KernelTypeError


def whole(array, shape):
    return ct.load(array, (0,) * len(shape), shape)


def run(function, c, *inputs):
    """Stores `function(*tiles)` in `c`, where each tile is a whole array."""
    shapes = tuple(tuple(each.shape) for each in inputs)

    @ct.kernel
    def kernel(c, inputs):
        tiles = tuple(whole(inputs[i], shapes[i]) for i in ct.static_iter(range(len(shapes))))
        result = function(*tiles)
        ct.static_assert(result.dtype == c.dtype)
        ct.store(c, (0,) * c.ndim, result)

    ct.launch(None, (1,), kernel, (c, inputs))
    return c


@pytest.mark.parametrize(
    "shapes",
    [((8,), (8,)), ((8,), (8, 4)), ((4, 8), (8,)), ((2, 4, 8), (8, 16)), ((2, 1, 4, 8), (3, 8, 2))],
    ids=str,
)
def test_matmul_follows_numpy(target, shapes):
    a, b = integers(target, *shapes[0]), integers(target, *shapes[1], dtype=torch.float32)
    expected = product(a, b)
    assert_exact(run(lambda x, y: x @ y, poisoned(target, *expected.shape), a, b), expected)


def test_matmul_keeps_the_dtype_and_rounds_once(target):
    a, b = integers(target, 16, 256, bound=30), integers(target, 256, 16, bound=30)
    assert_exact(run(ct.matmul, poisoned(target, 16, 16, dtype=a.dtype), a, b), product(a, b))


@pytest.mark.parametrize("names", ["int8 int8", "uint8 uint8", "uint8 int8"])
def test_bytes_keep_their_signs(target, names):
    a, b = (integers(target, 32, 32, dtype=torch.int32, bound=999) for _ in range(2))
    a, b = (x.to(getattr(torch, name)) for x, name in zip((a, b), names.split(), strict=True))
    c = poisoned(target, 32, 32, dtype=torch.int32)
    assert_exact(run(lambda x, y, z: ct.mma(x, y, z), c, a, b, c), product(a, b) + 77)


@pytest.mark.parametrize("is_fast", [False, True])
def test_float8(target, is_fast):
    a, b = (integers(target, 64, 64, dtype=torch.float8_e4m3fn) for _ in range(2))
    # Only the slow way is sure to keep small products beside a large sum.
    c = poisoned(target, 64, 64).fill_(77 if is_fast else 2**22)
    expected = product(a, b.T) + c
    run(lambda x, y, z: ct.mma(x, y.transpose(), z, use_fast_acc=is_fast), c, a, b, c)
    assert_exact(c, expected)


@pytest.mark.parametrize("dtype", [ct.float32, ct.tfloat32], ids=str)
def test_only_tfloat32_loses_bits(each_generation, dtype):
    def mma(x, y):
        return ct.mma(x.astype(dtype), y.astype(dtype), ct.zeros((64, 64), ct.float32))

    assert_float32_precision(
        each_generation,
        lambda a, b: run(mma, torch.empty_like(a), a, b),
        is_tf32=dtype is ct.tfloat32,
        is_converted=True,
    )


def test_a_product_gets_operands_that_are_rounded_to_nearest(each_generation):
    x = torch.full((16, 16), 1 + 3 / 4096, device=each_generation.device)

    def square(x):
        return ct.mma(x.astype(ct.tfloat32), x.astype(ct.tfloat32), ct.zeros(x.shape, x.dtype))

    assert (run(square, torch.empty_like(x), x) == 16 * (1 + 1 / 1024) ** 2).all()


@pytest.mark.parametrize(
    ("mode", "steps"), [("RN", [0, 1, 2]), ("RA", [1, 1, 2]), ("RZ", [0, 0, 1])]
)
def test_rounding_modes_of_tfloat32(target, mode, steps):
    x = -1 - torch.tensor([0.5, 0.75, 1.5], device=target.device) / 1024
    mode = ct.RoundingMode[mode]
    got = run(lambda x: x.astype(ct.tfloat32, rounding_mode=mode).astype(x.dtype), x.clone(), x)
    assert ((-got - 1) * 1024).tolist() == steps


def test_tfloat32_has_the_fraction_of_float16(target):
    x = 1 + torch.rand(64, device=target.device)
    x[:5] = torch.tensor([1 + 2**-11, 1 + 3 * 2**-11, -2 + 2**-20, -torch.inf, torch.nan])
    got = run(lambda x: x.astype(ct.tfloat32).astype(ct.float32), torch.empty_like(x), x)
    torch.testing.assert_close(got, x.half().float(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("orders", ["CF", "FC", "FF"])
def test_loads_in_either_order(each_generation, orders):
    @ct.kernel
    def gemm(a, b, c):
        total = ct.zeros((64, 32), ct.float32)
        zero = ct.PaddingMode.ZERO
        for k in range(3):
            left = ct.load(a, (0, k), (64, 32), order=orders[0], padding_mode=zero)
            total += left @ ct.load(b, (k, 0), (32, 32), order=orders[1], padding_mode=zero)
        ct.store(c, (0, 0), total)

    a, b = integers(each_generation, 56, 72), integers(each_generation, 72, 24)
    given = [x.T.contiguous() if o == "F" else x for x, o in zip((a, b), orders, strict=True)]
    c = poisoned(each_generation, 56, 24)
    ct.launch(None, (1,), gemm, (*given, c))
    assert_exact(c, product(a, b))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("one dtype, not float16 and float32", lambda h, f: ct.mma(h, f, f)),
        ("not tfloat32 and float32", lambda h, f: ct.mma(f.astype(ct.tfloat32), f, f)),
        ("but the accumulator is float16", lambda h, f: ct.mma(f, f, h)),
        (r"\(16,\) and \(4, 4\) cannot be", lambda h, f: ct.mma(h.reshape(16), h, f)),
        (r"\(2, 8\) and \(4, 4\) cannot be", lambda h, f: h.reshape((2, 8)) @ h),
        (r"\(4, 4\) and \(\) cannot be", lambda h, f: h @ 2),
        ("is for 8-bit floats", lambda h, f: ct.mma(h, h, f, use_fast_acc=True)),
        ("does not take tfloat32", lambda h, f: f.astype(ct.tfloat32) * 2),
    ],
)
def test_errors(message, call):
    f = torch.zeros(4, 4)
    with pytest.raises(KernelTypeError, match=message) as raised:
        run(call, f, f.half(), f)
    assert raised.value.location.file == __file__
