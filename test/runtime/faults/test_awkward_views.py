"""Copies, reductions and products of views whose edges, addresses and strides defeat a fast path.

One kernel meets the views in turn, so a variant that assumed too much would be reused.
"""

import pytest
import torch
from matrix_kernels import KERNELS

GUARD = 77

# The offset and the strides of a view, given a pitch that keeps rows aligned.
VIEWS = {
    "aligned": lambda pitch: (16, (pitch, 1)),
    "three elements in": lambda pitch: (19, (pitch, 1)),
    "odd pitch": lambda pitch: (16, (pitch + 1, 1)),
    "transposed": lambda pitch: (16, (1, pitch)),
    "every second column": lambda pitch: (16, (2 * pitch, 2)),
    "repeated row": lambda pitch: (16, (0, 1)),
    "repeated column": lambda pitch: (16, (pitch, 0)),
}


def view(target, kind, shape, dtype):
    """A matrix in a storage that is otherwise guards."""
    offset, strides = VIEWS[kind](max(shape) // 16 * 16 + 16)
    size = offset + shape[0] * strides[0] + shape[1] * strides[1] + 16
    storage = torch.full((size,), GUARD, dtype=dtype, device=target.device)
    return storage.as_strided(shape, strides, offset)


def filled(target, kind, shape, dtype=torch.float16, bound=99):
    matrix = view(target, kind, shape, dtype)
    distinct = matrix[tuple(slice(None if stride else 1) for stride in matrix.stride())]
    distinct.copy_(torch.randint(-bound, min(bound, GUARD), distinct.shape))
    return matrix


def check(target, kernel, inputs, expected, kind):
    """The output is a view of the same kind, unless that would repeat elements."""
    kind = "aligned" if kind.startswith("repeated") else kind
    out, wanted = (view(target, kind, expected.shape, expected.dtype) for _ in range(2))
    wanted.copy_(expected)
    kernel(*inputs, out)
    assert torch.equal(out._base, wanted._base), (kind, [x.stride() for x in inputs], out.shape)


def centered(x):
    return x - x.amax(1, keepdim=True)


def product(a, b, dtype=torch.float32):
    return (a.double() @ b.double()).to(dtype)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float32], ids=str)
def test_tails(target, language, dtype):
    for kind in ("aligned", "three elements in"):
        for shape in [(1, 1), (1, 37), (1, 1031), (37, 1), (4, 128), (5, 127), (3, 129), (9, 1031)]:
            x = filled(target, kind, shape, dtype)
            check(target, KERNELS[language].copy, [x], x, kind)


def test_copies(target, language):
    for kind in VIEWS:
        x = filled(target, kind, (6, 144))
        check(target, KERNELS[language].copy, [x], x, kind)


def test_reductions(target, language):
    for kind in VIEWS:
        x = filled(target, kind, (9, 208))
        check(target, KERNELS[language].center, [x], centered(x), kind)


def test_products(from_sm_80, language):
    for kind in VIEWS:
        a, b = (filled(from_sm_80, kind, shape, bound=3) for shape in ((80, 112), (112, 48)))
        check(from_sm_80, KERNELS[language].multiply, [a, b], product(a, b), kind)


def test_the_stride_of_a_single_row_or_column_is_never_used(target, language):
    copy, center, multiply = KERNELS[language]
    x = filled(target, "aligned", (1, 48), bound=3)
    for stride in (0, 12345):
        row, column = x.as_strided((1, 48), (stride, 1)), x.as_strided((48, 1), (1, stride))
        check(target, copy, [column], column, "aligned")
        check(target, center, [row], centered(row), "aligned")
        check(target, multiply, [column, row], product(column, row), "aligned")


@pytest.mark.parametrize("stride", [2**30 + 64, 2**30 + 3])
def test_rows_that_lie_past_2_to_the_31(from_sm_80, language, stride):
    copy, center, multiply = KERNELS[language]
    # Pages that are never touched take no memory.
    storage = torch.empty(2 * stride + 64, dtype=torch.int8, device=from_sm_80.device)
    far = storage.as_strided((3, 64), (stride, 1))
    near = filled(from_sm_80, "aligned", (3, 64), torch.int8, bound=50)
    copy(near, far)
    assert torch.equal(far, near)
    check(from_sm_80, center, [far], centered(near), "aligned")
    b = filled(from_sm_80, "transposed", (64, 16), torch.int8)
    check(from_sm_80, multiply, [far, b], product(near, b, torch.int32), "aligned")


def test_short_loops_with_a_ragged_last_tile(each_generation, language):
    a, b = (filled(each_generation, "aligned", shape, bound=3) for shape in ((64, 192), (192, 64)))
    for k in (0, 1, 16, 33, 80, 127, 144, 176):
        inputs = a[:, :k], b[:k]
        check(each_generation, KERNELS[language].multiply, inputs, product(*inputs), "aligned")
