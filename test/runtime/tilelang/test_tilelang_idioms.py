"""Ways of writing a kernel that published programs have, and TileLang's guides do not."""

import itertools

import numpy as np
import pytest
import torch
from tilec.tilelang.tvm import tirx
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import UnsupportedError


def reverse_through_a_workspace():
    n = T.dynamic("n")

    @T.prim_func
    def main(A: T.Tensor((n,), T.int32), B: T.Tensor((n,), T.int32)):
        doubled = T.alloc_global((n,), T.int32)
        with T.Kernel(n) as i:
            doubled[i] = 2 * A[i]
        reversed_ = T.alloc_buffer((n + 1,), T.int32)
        with T.Kernel(n) as i:
            reversed_[n - i] = doubled[i]
        with T.Kernel(n) as i:
            B[i] = reversed_[i + 1]

    return main


def test_a_workspace_is_neither_passed_nor_returned(target):
    a = integers(5)
    kernel = tilelang.compile(reverse_through_a_workspace(), out_idx=-1)
    same(run(target, kernel, a), 2 * a[::-1])
    assert [parameter.name for parameter in kernel.params] == ["A", "B"]


def test_a_function_with_a_workspace_and_no_output_returns_nothing():
    a, b = torch.arange(3, dtype=torch.int32), torch.zeros(3, dtype=torch.int32)
    assert tilelang.compile(reverse_through_a_workspace())(a, b) is None
    assert b.tolist() == [4, 2, 0]


def test_a_workspace_inside_a_kernel_is_refused():
    def main(A: T.Tensor((1,))):
        with T.Kernel(1):
            T.alloc_global((1,), T.float32)

    with pytest.raises(UnsupportedError, match="workspace inside"):
        T.prim_func(main)


@pytest.mark.filterwarnings("ignore:this adds once for the block")
def test_tensors_at_addresses_from_a_table(target):
    @tilelang.jit
    def move(table: T.Tensor((2,), T.ptr), A: T.Tensor((2, 4), T.int32)):
        with T.Kernel(1):
            source = T.make_tensor(table[0], (3,), T.int32)
            columns = T.make_tensor(table[1], (2, 2), T.int32, strides=(1, 2))
            for i, j in T.Parallel(2, 2):
                columns[i, j] = source[2 * i + j]
            T.atomic_add(source[0], A[0, 3])

    a = torch.arange(1, 9, dtype=torch.int32, device=target.device).view(2, 4)
    move(torch.tensor([row.data_ptr() for row in a], device=target.device), a)
    assert a.tolist() == [[5, 2, 3, 4], [1, 3, 2, 0]]


def test_a_parameter_that_is_a_pointer_is_refused():
    def main(A: T.ptr):
        pass

    with pytest.raises(UnsupportedError, match=r"`T\.ptr` is not supported"):
        T.prim_func(main)


@tilelang.jit
def visit(blocks, group):
    visitors = T.empty((2, 3, 5), T.int32)
    with T.Kernel(blocks) as block:
        turn = T.alloc_var(T.int32)
        for i, j, k in T.Persistent([2, 3, 5], blocks, block, group):
            visitors[i, j, k] = turn * blocks + block
            turn += 1
    return visitors


@pytest.mark.parametrize(("blocks", "group"), [(4, 2), (32, 8)])
def test_persistent_blocks_share_the_points_in_strips(blocks, group):
    points = sorted(itertools.product(range(2), range(3), range(5)), key=lambda p: p[2] // group)
    visitors = visit(blocks, group).cpu()
    assert [visitors[point] for point in points] == list(range(30))


@tilelang.jit
def apply(A, body):
    A: T.Tensor((2, 4), T.int32)
    B = T.empty((2, 4), T.int32)
    with T.Kernel(1):
        body(A, B)
    return B


def nested_serial_loops(A, B):
    total = T.alloc_var(T.int32, 99)
    T.clear(total)
    for i, j in T.grid(2, 4):
        total += A[i, j]
        B[i, j] = total


def scope_that_overrides_the_function(A, B):
    for i, j in T.Parallel(2, 4):
        own = T.alloc_fragment((1,), T.int32, "local")
        own[0] = A[i, j]
        B[i, j] = -own[0]


def view_through_data(A, B):
    flat = T.Tensor((8,), T.int32, A.data)
    for i in T.parallel(2):
        for j in T.parallel(4):
            B[i, j] = flat[j * 2 + i]


def fragment_that_is_too_small(A, B):
    row = T.alloc_fragment((1,), T.int32)
    for j in T.Parallel(4):
        row[j] = A[1, j]
    for i, j in T.Parallel(2, 4):
        B[i, j] = row[j]


def expressions_from_tvm(A: T.SharedBuffer([2, 4], dtype=T.int32), B):
    for i, j in T.Parallel(2, 4):
        shifted = A[i, j].astype(T.uint8) << tirx.const(4, T.uint8)
        B[i, j] = tirx.reinterpret(T.int8, shifted) >> tirx.const(4, "int8")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (nested_serial_loops, lambda a: a.cumsum().reshape(2, 4)),
        (scope_that_overrides_the_function, np.negative),
        (view_through_data, lambda a: a.reshape(4, 2).T),
        (fragment_that_is_too_small, lambda a: np.stack([a[1], a[1]])),
        (expressions_from_tvm, lambda a: (a + 8) % 16 - 8),
    ],
)
def test_an_idiom(target, body, expected):
    a = integers(2, 4)
    same(run(target, apply.compile(body=T.macro(body)), a), expected(a))
