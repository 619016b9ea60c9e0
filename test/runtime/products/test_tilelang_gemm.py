"""`T.gemm` and `T.Pipelined` against PyTorch."""

import pytest
import torch
from product_checks import assert_exact, assert_float32_precision, integers, poisoned, product

import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import TileError

HALF, SINGLE = T.float16, T.float32


@T.macro
def loaded(tensor, allocate=T.alloc_shared):
    buffer = allocate(tensor.shape, tensor.dtype)
    T.copy(tensor, buffer)
    return buffer


def run(body, a, b, c, threads=128):
    """Runs a macro on three whole tensors, in one block."""
    A, B, C = (T.Tensor(each.shape, each.dtype) for each in (a, b, c))

    @T.prim_func
    def kernel(a: A, b: B, c: C):
        with T.Kernel(1, threads=threads):
            body(a, b, c)

    tilelang.compile(kernel)(a, b, c)
    return c


def accumulate(left=T.alloc_shared, right=T.alloc_shared, held=T.alloc_fragment, **options):
    @T.macro
    def body(a, b, c):
        total = loaded(c, held)
        T.gemm(loaded(a, left), loaded(b, right), total, **options)
        T.copy(total, c)

    return body


@pytest.mark.parametrize(
    ("transpose_A", "transpose_B", "policy", "threads"),
    [
        (False, False, "Square", 256),
        (False, True, "FullRow", 128),
        (True, False, "FullCol", 256),
        (True, True, "Square", 32),
    ],
)
def test_transposes_and_policies(each_generation, transpose_A, transpose_B, policy, threads):
    a, b = integers(each_generation, 128, 32), integers(each_generation, 32, 48)
    body = accumulate(
        transpose_A=transpose_A, transpose_B=transpose_B, policy=T.GemmWarpPolicy[policy]
    )
    given = (a.T.contiguous() if transpose_A else a), (b.T.contiguous() if transpose_B else b)
    c = run(body, *given, poisoned(each_generation, 128, 48), threads)
    assert_exact(c, product(a, b) + 77)


@pytest.mark.parametrize("spaces", ["fsf", "sff", "fff", "sss"])
def test_fragments_and_shared_buffers(target, spaces):
    a, b = integers(target, 64, 32), integers(target, 32, 16)
    body = accumulate(*({"f": T.alloc_fragment, "s": T.alloc_shared}[each] for each in spaces))
    assert_exact(run(body, a, b, poisoned(target, 64, 16)), product(a, b) + 77)


@pytest.mark.parametrize("names", ["bfloat16 bfloat16", "int8 int32", "float8_e4m3fn float32"])
def test_other_dtypes(target, names):
    operands, total = (getattr(torch, name) for name in names.split())
    a, b = integers(target, 64, 32, dtype=operands), integers(target, 16, 32, dtype=operands)
    body = accumulate(transpose_B=True, clear_accum=True)
    assert_exact(run(body, a, b, poisoned(target, 64, 16, dtype=total)), product(a, b.T))


def test_float32_is_tf32(target):
    body = accumulate(clear_accum=True)
    assert_float32_precision(target, lambda a, b: run(body, a, b, a.clone()), is_tf32=True)


@pytest.mark.parametrize("shift", [0, 3])
def test_slices_of_one_buffer(each_generation, shift):
    @T.macro
    def body(a, b, c):
        both, stack, total = loaded(a), loaded(b), loaded(c, T.alloc_fragment)
        T.gemm(both[shift : shift + 64, 0:32], both[64:80, 32:64], total, transpose_B=True)
        for k in T.serial(2):
            start = k * 16 + shift
            T.gemm(both[16:80, start : start + 16], stack[k, :, 16:32], total)
        T.copy(total, c)

    a, b = integers(each_generation, 80, 64), integers(each_generation, 2, 16, 32)
    expected = product(a[shift : shift + 64, :32], a[64:, 32:].T) + 77
    expected += product(a[16:, shift : shift + 32], b[:, :, 16:].flatten(0, 1))
    assert_exact(run(body, a, b, poisoned(each_generation, 64, 16)), expected)


def test_a_slice_as_the_accumulator_and_tensors_as_operands(target):
    @T.macro
    def body(a, b, c):
        total = loaded(c, T.alloc_fragment)
        T.gemm(a, T.reshape(loaded(b), (32, 8)), total[:, 8:16])
        T.copy(total, c)

    a, b = integers(target, 16, 32), integers(target, 256)
    expected = poisoned(target, 16, 24)
    expected[:, 8:16] += product(a, b.view(32, 8))
    assert_exact(run(body, a, b, poisoned(target, 16, 24)), expected)


def test_the_accumulator_as_an_operand(target):
    @T.macro
    def body(a, b, c):
        total = loaded(a, T.alloc_fragment)
        T.gemm(total, loaded(b), total, clear_accum=True)
        T.copy(total, c)

    a, b = integers(target, 16, 16), integers(target, 16, 16)
    assert_exact(run(body, a, b, poisoned(target, 16, 16)), product(a, b))


def test_the_first_trip_clears(each_generation):
    @T.macro
    def body(a, b, c):
        left, right = T.alloc_shared((64, 32), HALF), T.alloc_shared((32, 64), HALF)
        total = T.alloc_fragment((64, 64), SINGLE)
        T.annotate_layout({left: tilelang.layout.make_wgmma_swizzled_layout(left)})
        for k in T.Pipelined(3, num_stages=2):
            T.copy(a[0, k * 32], left)
            T.copy(b[k * 32, 0], right)
            T.gemm(left, right, total, clear_accum=k == 0)
        T.copy(total, c)

    a, b = integers(each_generation, 64, 96), integers(each_generation, 96, 64)
    assert_exact(run(body, a, b, poisoned(each_generation, 64, 64)), product(a, b))


@tilelang.jit
def gemm(k, stages):
    @T.prim_func
    def kernel(a: T.Tensor((64, k), HALF), b: T.Tensor((k, 64), HALF), c: T.Tensor((64, 64))):
        with T.Kernel(1):
            left, right = T.alloc_shared((64, 32), HALF), T.alloc_shared((32, 64), HALF)
            total = T.alloc_fragment((64, 64), SINGLE)
            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, 32), num_stages=stages):
                T.copy(a[0, step * 32], left)
                T.copy(b[step * 32, 0], right)
                T.gemm(left, right, total)
            T.copy(total, c)

    return kernel


def check_gemm(target, kernel, k):
    a, b, c = integers(target, 64, k), integers(target, k, 64), poisoned(target, 64, 64)
    kernel(a, b, c)
    assert_exact(c, product(a, b))


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 5])
def test_short_loops_with_run_time_counts(each_generation, monkeypatch, stages):
    if stages % 2:
        monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    kernel = gemm(T.dynamic("k"), stages)
    for k in (0, 16, 64, 80, 128, 144, 192):
        check_gemm(each_generation, kernel, k)


@pytest.mark.parametrize(("k", "stages"), [(0, 2), (8, 3), (64, 5), (104, 4), (192, 2)])
def test_short_loops_with_constant_counts(target, k, stages):
    check_gemm(target, gemm(k, stages), k)


def pipelined(trip, stages):
    """Runs `trip` four times. The tiles start as the last of `a` and `b`, and outlive the loop."""

    @T.macro
    def body(a, b, c):
        left, right = T.alloc_shared((64, 32), HALF), T.alloc_shared((32, 64), HALF)
        total = loaded(c, T.alloc_fragment)
        T.copy(a[4, :, :], left)
        T.copy(b[4, :, :], right)
        for k in T.Pipelined(4, num_stages=stages):
            trip(a, b, k, left, right, total)
        T.gemm(left, right, total)
        T.copy(total, c)

    return body


@T.macro
def refill_after_use(a, b, k, left, right, total):
    T.copy(b[k, :, :], right)
    T.gemm(left, right, total)
    T.copy(a[k, :, :], left)


@T.macro
def refill_between_uses(a, b, k, left, right, total):
    T.copy(a[k, :, :], left)
    T.gemm(left, right, total)
    T.copy(a[3 - k, :, :], left)
    T.gemm(left, right, total)


@T.macro
def copy_under_a_loaded_condition(a, b, k, left, right, total):
    if a[k, 0, 0] > 0:
        T.copy(a[k, :, :], left)
    T.copy(b[k, :, :], right)
    T.gemm(left, right, total)


@T.macro
def write_what_the_next_trip_loads(a, b, k, left, right, total):
    T.copy(a[k, :, :], left)
    T.copy(b[k, :, :], right)
    T.gemm(left, right, total)
    T.copy(left, a[k + 1, :, :])


@pytest.mark.parametrize(
    ("trip", "pairs"),
    [
        (refill_after_use, "40 01 12 23 33"),
        (refill_between_uses, "04 34 14 24 24 14 34 04 04"),
        (copy_under_a_loaded_condition, "40 11 12 33 33"),
        (write_what_the_next_trip_loads, "00 01 02 03 03"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
@pytest.mark.parametrize(("schedule", "stages"), [("auto", 3), ("exact", 2), ("exact", 5)])
def test_pipelining_keeps_the_order(each_generation, monkeypatch, schedule, stages, trip, pairs):
    monkeypatch.setenv("TILEC_SCHEDULE", schedule)
    a, b = integers(each_generation, 5, 64, 32), integers(each_generation, 5, 32, 64)
    a[0::2, 0, 0], a[1::2, 0, 0] = -1, 1
    expected = sum(product(a[int(i)], b[int(j)]) for i, j in pairs.split()) + 77
    assert_exact(run(pipelined(trip, stages), a, b, poisoned(each_generation, 64, 64)), expected)


def test_a_vector_staged_before_the_loop_outlives_it(each_generation):
    @T.macro
    def body(a, b, c):
        left, right = T.alloc_shared((64, 32), HALF), T.alloc_shared((32, 64), HALF)
        bias, total = T.alloc_shared((64,), SINGLE), T.alloc_fragment((64, 64), SINGLE)
        T.copy(c[0, :], bias)
        T.clear(total)
        for k in T.Pipelined(5, num_stages=4):
            T.copy(a[k, :, :], left)
            T.copy(b[k, :, :], right)
            T.gemm(left, right, total)
        for i, j in T.Parallel(64, 64):
            c[i, j] = total[i, j] + bias[i]

    a, b = integers(each_generation, 5, 64, 32), integers(each_generation, 5, 32, 64)
    c = integers(each_generation, 64, 64, dtype=torch.float32)
    expected = product(a, b).sum(0) + c[0, :, None]
    assert_exact(run(body, a, b, c), expected)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (r"\(4, 8\) of `a` by \(4, 8\) of `a` into \(4, 4\)", lambda a, b, c: T.gemm(a, a, c)),
        ("once transposed", lambda a, b, c: T.gemm(a, b, c, transpose_A=True)),
        ("one dtype, not float32 and float16", lambda a, b, c: T.gemm(c, a[:, 0:4], c)),
        ("not an element", lambda a, b, c: T.gemm(a[0, 0], b, c)),
        ("must be a matrix", lambda a, b, c: T.gemm(T.alloc_shared((2, 4, 8), HALF), b, c)),
        ("add up in float32", lambda a, b, c: T.gemm(a, b, T.alloc_fragment((4, 4), T.int32))),
        ("`mbar` is not supported", lambda a, b, c: T.gemm(a, b, c, mbar=c)),
    ],
)
def test_errors(message, call):
    with pytest.raises(TileError, match=message) as raised:
        run(call, torch.zeros(4, 8).half(), torch.zeros(8, 4).half(), torch.zeros(4, 4))
    assert raised.value.location.file == __file__
