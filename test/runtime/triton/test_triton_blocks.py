"""Block pointers and tensor descriptors."""

import pytest
import torch
from tilec.triton.tools.tensor_descriptor import TensorDescriptor
from triton_helpers import assert_same, from_text

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import ArgumentError, KernelTypeError


def numbered(target, *shape):
    return torch.arange(1.0, 1 + torch.Size(shape).numel(), device=target.device).reshape(shape)


def padded(x, before, after, value=0.0):
    return torch.nn.functional.pad(x, (before, after, before, after), value=value)


def test_a_block_pointer_is_carried_and_checked(target):
    @triton.jit
    def add_blocks(x, out, m, n):
        source = tl.make_block_ptr(x, (n, m), (1, n), (0, -1), (4, 8), (0, 1))
        total = tl.zeros((4, 8), source.dtype.element_ty)
        for _ in range(0, n, 4):
            total += tl.load(source, boundary_check=(0, 1), padding_option="zero")
            source = tl.advance(source, (4, 0))
        result = tl.make_block_ptr(out, (4, 7), (8, 1), (4, 0), (4, 8), (1, 0))
        if m > 2:
            result = result.advance((-4, 0))
        tl.store(result, total, boundary_check=(1,))

    x, out = numbered(target, 5, 10), torch.full((4, 8), -1.0, device=target.device)
    add_blocks[(1,)](x, out, 5, 10)
    expected = torch.nn.functional.pad(x.T, (1, 2, 0, 2)).reshape(3, 4, 8).sum(0)
    expected[:, 7] = -1
    assert_same(out, expected)


def test_a_descriptor_pads_and_clips_on_every_side(target):
    @triton.jit
    def shift(x, seen, m, n):
        source = tl.make_tensor_descriptor(x, [m, n], [n, 1], [8, 8], padding_option="nan")
        tl.static_assert(isinstance(source, tl.tensor_descriptor) and source.dtype == tl.float32)
        block = source.load([-1, -1])
        tl.store_tensor_descriptor(
            tl.make_tensor_descriptor(seen, [8, 8], [8, 1], [8, 8]), [0, 0], block
        )
        source.store([-2, -2], tl.full(source.block_shape, 3, tl.int32))
        source.atomic_add([2, 2], tl.full((8, 8), 1, tl.float32))

    x, seen = numbered(target, 4, 4), numbered(target, 8, 8)
    shift[(1,)](x, seen, 4, 4)
    assert_same(seen, padded(numbered(target, 4, 4), 1, 3, float("nan")))
    assert_same(x, 3 + padded(torch.ones(2, 2), 2, 0))


def test_a_descriptor_gathers_and_scatters_rows(target):
    @triton.jit
    def move(source, out):
        rows = tl.arange(0, 4)
        out.scatter(source.gather(2 * rows, 1), 3 - rows, 0)

    x, out = numbered(target, 5, 4), numbered(target, 4, 4)
    move[(1,)](*(TensorDescriptor.from_tensor(array, [1, 4]) for array in (x, out)))
    assert_same(out, padded(x[::2, 1:], 0, 1).flip(0))


@triton.jit
def double(array, BLOCK: tl.constexpr):
    tl.static_assert(array.block_shape == (BLOCK,))
    at = [tl.program_id(0) * BLOCK]
    array.store(at, array.load(at) * 2 + array.shape[0])


def test_a_config_sets_the_block_of_a_host_descriptor(target):
    def set_block(arguments):
        arguments["array"].block_shape = [arguments["BLOCK"]]

    configs = [triton.Config({"BLOCK": size}, pre_hook=set_block) for size in (4, 8)]
    tuned = triton.autotune(configs, key=[])(double)
    x = numbered(target, 12)
    tuned[lambda meta: (triton.cdiv(10, meta["BLOCK"]),)](TensorDescriptor(x, [10], [1], [1]))
    assert x.tolist() == [*range(12, 32, 2), 11, 12]
    assert all(times[0] < float("inf") for times in tuned.configs_timings.values())


def test_a_host_descriptor_is_checked():
    with pytest.raises(ArgumentError, match="last stride"):
        TensorDescriptor.from_tensor(torch.ones(4, 4).T, [4, 4])
    with pytest.raises(AttributeError, match="make another"):
        TensorDescriptor.from_tensor(torch.ones(4), [4]).shape = [2]


BLOCK = "tl.make_block_ptr(p, [8], [1], [0], [4], [0])"
DESCRIPTOR = "tl.make_tensor_descriptor(p, [8], [1], [4])"


@pytest.mark.parametrize(
    ("message", "body"),
    [
        ("not `mask`", f"tl.load({BLOCK}, True)"),
        ("distinct axes", f"tl.load({BLOCK}, boundary_check=(1,))"),
        ("padded with NaN", f"tl.load({BLOCK}, boundary_check=(0,), padding_option='nan')"),
        ("no operators", f"{BLOCK} + 1"),
        ("each axis once", "tl.make_block_ptr(p, [8], [1], [0], [4], [1])"),
        ("one for each axis", f"{DESCRIPTOR}.load([0, 0])"),
        (r"a block of \(4,\)", f"{DESCRIPTOR}.store([0], 1)"),
        ("last stride", "tl.make_tensor_descriptor(p, [8], [2], [4])"),
        ("keep its type", f"b = {BLOCK}\nfor i in range(2):\n  b = {BLOCK.replace('4', '2')}"),
    ],
)
def test_misuse_is_a_located_error(message, body):
    with pytest.raises(KernelTypeError, match=message) as caught:
        from_text("p", body)[(1,)](torch.zeros(8, dtype=torch.int32))
    assert caught.value.location.line > 1
