"""`T.ws`, barriers and `T.tma_copy`."""

import linecache
import textwrap

import numpy as np
import pytest
from tilelang_arrays import integers, run, same

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import KernelAssertionError, KernelSyntaxError, KernelTypeError, UnsupportedError


@pytest.mark.parametrize("depth", [200, T.dynamic("k")], ids=["constant", "dynamic"])
@pytest.mark.parametrize(("slots", "stages"), [(1, 2), (3, 0), (2, 2)])
def test_a_producer_feeds_a_product(target, depth, slots, stages):
    @tilelang.jit
    def kernel(A: T.Tensor((100, depth), "float16"), B: T.Tensor((depth, 64), "float16")):
        C = T.empty((100, 64), "float32")
        with T.Kernel(2, threads=256) as block:
            a = T.alloc_shared((slots, 64, 32), "float16")
            b = T.alloc_shared((slots, 32, 64), "float16")
            total = T.alloc_fragment((64, 64), "float32")
            full, free = T.alloc_barrier([128] * slots), T.alloc_barrier([128] * slots)
            with T.ws(1):
                T.clear(total)
            for k in T.Pipelined(T.ceildiv(depth, 32), num_stages=stages):
                slot, lap = k % slots, k // slots
                with T.ws(0):
                    T.mbarrier_wait_parity(free[slot], lap ^ 1)
                    T.tma_copy(A[block * 64, k * 32], a[slot, :, :], barrier=full[slot])
                    T.tma_copy(B[k * 32, 0], b[slot, :, :], barrier=full[slot])
                    T.mbarrier_arrive(full[slot])
                with T.ws(1):
                    T.barrier_wait(full[slot], lap % 2)
                    T.gemm(a[slot, :, :], b[slot, :, :], total)
                    T.barrier_arrive(free[slot])
            with T.ws(1):
                T.copy(total, C[block * 64, 0])
        return C

    a, b = (integers(*s, dtype="float16", low=-4, high=5) for s in ((100, 200), (200, 64)))
    same(run(target, kernel, a, b), a.astype(np.float32) @ b.astype(np.float32))
    assert ("tile.assert" in kernel.get_tir().script()) == isinstance(depth, T.Var)


def test_groups_meet_at_one_barrier(target):
    @tilelang.jit
    def kernel(X: T.Tensor((2, 40), "int32")):
        Out = T.empty((40,), "int32")
        with T.Kernel(1, threads=(32, 10)):
            x, ready = T.alloc_shared((2, 40), "int32"), T.alloc_barrier(128 + 64)
            scale = T.alloc_var("int32", 3)
            with T.ws(0):
                T.copy(X[0, :], x[0, :])
                T.barrier_arrive(ready)
            with T.ws(2):  # The block ends halfway through it.
                T.copy(X[1, :], x[1, :])
                T.barrier_arrive(ready)
            with T.ws(0, 1):
                T.barrier_wait(ready, 0)
                for _ in range(5):
                    scale += 1
                    if scale == 5:
                        break
            with T.ws(1):
                for i in T.Parallel(40):
                    x[0, i] += scale * x[1, i]
                T.tma_copy(x[0, :], Out)
                T.tma_store_wait()
        return Out

    x = integers(2, 40)
    same(run(target, kernel, x), x[0] + 5 * x[1])


def test_a_reducer_in_a_region(target):
    @tilelang.jit
    def kernel(X: T.Tensor((4, 40), "int32")):
        Out = T.empty((4,), "int32")
        with T.Kernel(1, threads=256):
            total = T.alloc_reducer(4, "int32", op="sum")
            with T.ws(1):
                T.clear(total)
                for i, j in T.Parallel(4, 40):
                    total[i] += X[i, j]
                T.finalize_reducer(total)
                T.copy(total, Out)
        return Out

    x = integers(4, 40)
    same(run(target, kernel, x), x.sum(1))


def test_a_region_keeps_only_the_data_that_it_reads(target):
    @tilelang.jit
    def kernel(X: T.Tensor((4,), "int32")):
        Out = T.empty((2, 4), "int32")
        with T.Kernel(1, threads=256):
            first = X[0]
            for k in range(4):
                with T.ws(0):
                    x, scale, mirror, same_first = X[k], 3, 3 - k, first
                    Out[0, k] = x + first
                with T.ws(1):
                    x = X[mirror]
                    Out[1, k] = x * scale + same_first
        return Out

    x = integers(4)
    same(run(target, kernel, x), np.array([x, 3 * x[::-1]]) + x[0])


def test_the_warning_of_a_lone_add_counts_the_regions_threads():
    def main(A: T.Tensor((1,), "int32")):
        with T.Kernel(1, threads=384), T.ws(0, 2):
            T.atomic_add(A[0], 1)

    with pytest.warns(UserWarning, match="each of its 256 threads"):
        T.prim_func(main)


@tilelang.jit
def scripted(Steps: T.Tensor((3,), "int32")):
    Out = T.empty((1,), "int32")
    with T.Kernel(1, threads=256):
        barriers = T.alloc_barrier([256, 192])
        with T.ws(0):
            for _ in range(Steps[0]):
                T.barrier_arrive(barriers[Steps[1]])
        with T.ws(1):
            T.barrier_wait(barriers, Steps[2])
            Out[0] = 7
    return Out


@pytest.mark.parametrize("steps", [(0, 0, 1), (1, 0, 1), (2, 0, 0), (3, 0, 2), (4, 0, 1)])
def test_a_wait_that_only_the_launch_can_judge_ends(target, steps):
    same(run(target, scripted, np.array(steps, np.int32)), [7])


# On a GPU, a failed assertion would end the process's use of it.
@pytest.mark.parametrize("where", ["cpu", "sim:sm_90a"])
@pytest.mark.parametrize(
    ("steps", "cause", "statement"),
    [
        ((1, 0, 0), "comes later or never", "barrier_wait"),
        ((2, 0, 1), "comes later or never", "barrier_wait"),
        ((4, 0, 0), "comes later or never", "barrier_wait"),
        ((1, 1, 0), "comes later or never", "barrier_wait"),
        ((2, 1, 1), "more threads arrive", "barrier_arrive"),
        ((1, 2, 1), "out of range", "barrier_arrive"),
        ((1, -1, 1), "out of range", "barrier_arrive"),
    ],
)
def test_a_fault_that_only_the_launch_can_see_stops_it(where, steps, cause, statement):
    kernel = tilelang.compile(scripted.get_tir(), target=where)
    with pytest.raises(KernelAssertionError, match=cause) as caught:
        kernel(np.array(steps, np.int32))
    assert statement in linecache.getline(__file__, caught.value.location.line)


HEAD = """\
def main(A: T.Tensor((8,), "int32")):
  with T.Kernel(1, threads=256):
    bar, v = T.alloc_barrier(128), T.alloc_var("int32")
    s, f = T.alloc_shared(8, "int32"), T.alloc_fragment(8, "int32")
"""

# The line that the error must point at ends in `#!`.
UNSUPPORTED = [
    (
        "later or never.*0 of 128",
        "with T.ws(0):\n T.barrier_wait(bar, 0) #!\nwith T.ws(1):\n T.barrier_arrive(bar)",
    ),
    (
        "later or never.*128 of 256",
        "b = T.alloc_barrier(256)\nwith T.ws(0):\n T.barrier_arrive(b)\nT.barrier_wait(b, 0) #!",
    ),
    (
        "later or never",
        "for k in range(9):\n with T.ws(0):\n  if k != 7:\n   T.barrier_arrive(bar)\n"
        " with T.ws(1):\n  T.barrier_wait(bar, v) #!\n  v ^= 1",
    ),
    ("later or never", "T.tma_copy(A, s, barrier=bar)\nT.barrier_wait(bar, 0) #!"),
    ("more threads arrive.*these are 256", "T.barrier_arrive(bar) #!"),
    ("another block's barrier", "T.mbarrier_arrive(bar, 1) #!"),
    ("in a loop or a branch", "for k in range(2):\n T.alloc_barrier(1) #!"),
    ("`annotations`", "T.tma_copy(A, s, barrier=bar, annotations={'emit_arrive': 1}) #!"),
    ("`cluster_mask`", "T.tma_copy(A, s, barrier=bar, cluster_mask=3) #!"),
    ("safe value", "T.annotate_safe_value({A: 1})\nT.tma_copy(A, s, barrier=bar) #!"),
    ("`f` is private", "with T.ws(0):\n T.clear(f)\nwith T.ws(1):\n T.copy(f, A) #!"),
    ("`f` is private", "with T.ws(0):\n T.clear(f)\nT.copy(f, A) #!"),
    ("`v` is private", "with T.ws(0):\n v = 1\nA[0] = v #!"),
    (
        "`v` is private",
        "for k in range(2):\n with T.ws(0):\n  A[k] = v\n with T.ws(1):\n  v = 1 #!",
    ),
    ("`break` out of", "for k in range(2):\n with T.ws(0):\n  if A[0]:\n   break #!"),
    ("`continue` out of", "for k in range(2):\n with T.ws(0):\n  continue #!"),
    ("`return` out of", "with T.ws(0):\n return #!"),
    ("wait for another warp group", "with T.ws(0):\n T.sync_threads(1, 256) #!"),
    ("wait for another", "with T.ws(0):\n while T.atomic_load(s[0]) == 0: #!\n  pass"),
    ("inside another", "with T.ws(0, 1):\n with T.ws(0): #!\n  pass"),
    ("none of the block's 256", "with T.ws(2): #!\n A[0] = 1"),
    ("thread-level code", "t = T.get_thread_binding()\nwith T.ws(0): #!\n A[t] = 1"),
]

MISTAKEN = [
    ("out of range: 1 of 1", "for k in range(2):\n T.barrier_wait(bar[k], 1) #!"),
    ("takes a barrier", "T.barrier_wait(s, 0) #!"),
    ("takes a barrier", "T.tma_copy(A, s) #!"),
    ("between a tensor and a shared", "T.tma_copy(A, f, barrier=bar) #!"),
    ("cannot convert", "T.tma_copy(T.alloc_shared(8, 'int8'), A) #!"),
    ("must be an integer", "T.barrier_wait(bar, 0.5) #!"),
    ("constant from 1", "T.alloc_barrier([128, 0]) #!"),
    ("constant indices", "with T.ws(A[0]): #!\n pass"),
]

OUT_OF_SCOPE = [
    "with T.ws(0):\n v = 1\n x = v\nA[0] = x #!",
    "x = A[1]\nwith T.ws(0):\n x += 1\nwith T.ws(1):\n A[0] = x #!",
]


@pytest.mark.parametrize(
    ("kind", "cause", "body"),
    [(UnsupportedError, *case) for case in UNSUPPORTED]
    + [(KernelTypeError, *case) for case in MISTAKEN]
    + [(KernelSyntaxError, "`x` was assigned in `T.ws`", body) for body in OUT_OF_SCOPE],
)
def test_refusals(tmp_path, kind, cause, body):
    path, names = tmp_path / "kernel.py", {"T": T}
    path.write_text(HEAD + textwrap.indent(body, "    ") + "\n")
    exec(compile(path.read_text(), path, "exec"), names)
    with pytest.raises(kind, match=cause) as caught:
        T.prim_func(names["main"])
    assert path.read_text().splitlines()[caught.value.location.line - 1].endswith("#!")


def test_a_later_use_of_the_threads_index_is_refused_too():
    def main(A: T.Tensor((256,), "int32")):
        with T.Kernel(1, threads=256), T.ws(1):
            A[T.get_thread_binding()] = 1

    with pytest.raises(UnsupportedError, match="thread-level code"):
        T.prim_func(main)
