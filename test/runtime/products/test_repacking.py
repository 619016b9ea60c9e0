"""Operands whose rows are not 16-byte aligned, which a launch copies for the copy engine."""

import pytest
import torch
from product_checks import assert_exact, integers, poisoned, product

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

TILE = 64
Size = ct.Constant[int]


@triton.jit
def by_pointers(a, b, c, M, N, K, a_row, b_row, reach, BLOCK: tl.constexpr):
    """The masks of the loads allow `reach` more rows of `a` than the grid gets to."""
    batch = tl.program_id(2)
    a, c = a + batch * M * a_row, c + batch * M * N
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, BLOCK):
        ks = start + tl.arange(0, BLOCK)
        left = tl.load(a + rows * a_row + ks[None, :], (rows < M + reach) & (ks[None, :] < K), 0.0)
        right = tl.load(b + ks[:, None] * b_row + columns, (ks[:, None] < K) & (columns < N), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


@ct.kernel
def by_tiles(a, b, c, tile: Size):
    total = ct.zeros((tile, tile), ct.float32)
    for k in range(ct.cdiv(a.shape[1], tile)):
        left = ct.load(a, (ct.bid(0), k), (tile, tile), padding_mode=ct.PaddingMode.ZERO)
        right = ct.load(b, (k, ct.bid(1)), (tile, tile), padding_mode=ct.PaddingMode.ZERO)
        total = ct.mma(left, right, total)
    ct.store(c, (ct.bid(0), ct.bid(1)), total)


@ct.kernel
def batched(a, b, c, tile: Size):
    """`b` is N x K, as the tensor cores need it for every dtype."""
    total = ct.zeros((tile, tile), c.dtype)
    for k in range(ct.cdiv(a.shape[2], tile)):
        at, shape = (ct.bid(0), 0, k), (1, tile, tile)
        left = ct.load(a, at, shape, padding_mode=ct.PaddingMode.ZERO).reshape((tile, tile))
        right = ct.load(b, at, shape, padding_mode=ct.PaddingMode.ZERO).reshape((tile, tile))
        total = ct.mma(left, right.transpose(), total)
    ct.store(c, (ct.bid(0), 0, 0), total.reshape((1, tile, tile)))


def count_blocks(c):
    return tuple(triton.cdiv(extent, TILE) for extent in c.shape)


def in_triton(a, b, c, reach=0):
    """Each of these launches its kernel, and gives the plan of that launch."""
    arguments = (a, b, c, *c.shape, len(b), a.stride(0), b.stride(0), reach, TILE)
    by_pointers[count_blocks(c)](*arguments)
    return lambda: by_pointers.launch_plan(*arguments, grid=count_blocks(c), arch="sm_90a")


def in_cutile(a, b, c):
    ct.launch(None, count_blocks(c), by_tiles, (a, b, c, TILE))
    return lambda: by_tiles.launch_plan(a, b, c, TILE, grid=count_blocks(c), arch="sm_90a")


def in_tilelang(a, b, c):
    A, B, C = (T.StridedTensor(each.shape, each.stride(), each.dtype) for each in (a, b, c))
    (rows, columns), depth = count_blocks(c), len(b)

    @T.prim_func
    def multiply(a: A, b: B, c: C):
        with T.Kernel(rows, columns) as (row, column):
            left, right = (
                T.alloc_shared((TILE, TILE), a.dtype),
                T.alloc_shared((TILE, TILE), b.dtype),
            )
            total = T.alloc_fragment((TILE, TILE), T.float32)
            T.clear(total)
            for k in T.Pipelined(T.ceildiv(depth, TILE), num_stages=3):
                T.copy(a[row * TILE, k * TILE], left)
                T.copy(b[k * TILE, column * TILE], right)
                T.gemm(left, right, total)
            T.copy(total, c[row * TILE, column * TILE])

    kernel = tilelang.compile(multiply)
    kernel(a, b, c)
    return lambda: kernel.launch_plan(a, b, c, arch="sm_90a")


def check(target, launch, a, b, copies, **options):
    c = poisoned(target, len(a), b.shape[1])
    plan = launch(a, b, c, **options)
    assert_exact(c, product(a, b))
    assert plan().count("= scratch") == copies


def with_gaps(matrix, before, after):
    """The same elements, between columns that would spoil a sum."""
    padded = torch.nn.functional.pad(matrix, (before, after), value=float("nan"))
    return padded[:, before : before + matrix.shape[1]]


each_language = pytest.mark.parametrize("launch", [in_triton, in_cutile, in_tilelang])


@each_language
def test_odd_sizes(target, launch):
    check(target, launch, integers(target, 67, 259), integers(target, 259, 71), copies=2)


@each_language
def test_views_that_start_unaligned(target, launch):
    a = with_gaps(integers(target, 64, 256), 3, 5)
    b = with_gaps(integers(target, 256, 64), 8, 8)
    check(target, launch, a, b, copies=1)


@pytest.mark.parametrize("columns", [1, 7, 9, 17])
def test_rows_of_about_one_vector(target, columns):
    b = with_gaps(integers(target, 256, columns), 0, 2)
    check(target, in_cutile, integers(target, 20, 256), b, copies=1)


def test_a_batch_that_only_the_grid_bounds(target):
    a, b = integers(target, 3, 50, 259), integers(target, 259, 64)
    c = poisoned(target, 3, 50, 64)
    arguments = (a, b, c, 50, 64, 259, 259, 64, 0, TILE)
    by_pointers[1, 1, 3](*arguments)
    assert_exact(c, product(a, b))
    assert "= scratch" in by_pointers.launch_plan(*arguments, grid=(1, 1, 3), arch="sm_90a")


def test_masks_that_reach_past_the_array(target):
    check(target, in_triton, integers(target, 128, 259), integers(target, 259, 128), 1, reach=100)


def test_nothing_is_copied_unless_it_pays(target):
    b = integers(target, 259, 64)
    check(target, in_triton, integers(target, 64, 259), b, copies=0, reach=1 << 20)
    check(target, in_triton, integers(target, 64, 99), b[:99], copies=0)


def test_an_operand_that_may_be_written_is_not_copied(target):
    storage = torch.zeros(64, 259 * 2 + 128, dtype=torch.float16, device=target.device)
    a, c = storage[:, 129:388], storage[:, :128].view(torch.float32)
    a.copy_(integers(target, 64, 259))
    b = integers(target, 259, 64)
    plan = in_cutile(a, b, c)
    assert_exact(c, product(a, b))
    assert "= scratch" not in plan()


@pytest.mark.parametrize("names", ["int8 int32", "float8_e4m3fn float32", "bfloat16 float32"])
def test_batches_of_each_width(target, names):
    element, total = (getattr(torch, name) for name in names.split())
    a, b = (integers(target, 3, rows, 261, dtype=element, bound=2) for rows in (50, 33))
    c = poisoned(target, 3, 50, 33, dtype=total)
    ct.launch(None, (3,), batched, (a, b, c, TILE))
    assert_exact(c, product(a, b.mT))
    assert batched.launch_plan(a, b, c, TILE, grid=(3,), arch="sm_90a").count("= scratch") == 2


def test_explain_tells_of_the_copy(target):
    a = integers(target, 1, 50, 261)
    c = poisoned(target, 1, 50, 50)
    ct.launch(None, (1,), batched, (a, a, c, TILE))
    assert_exact(c, product(a, a.mT))
    explanation = batched.explain(a, a, c, TILE, grid=(1,), arch="sm_90a")
    assert "a is first copied to scratch memory" in explanation


def make_large(count):
    """Sets of arguments whose launches are long enough to overlap."""

    def draw(*shape):
        return torch.randint(-3, 4, shape, device="cuda").half()

    return [
        (draw(1023, 1027), draw(1027, 1025), torch.zeros(1023, 1025, device="cuda"))
        for _ in range(count)
    ]


@pytest.mark.gpu
@pytest.mark.parametrize("stream_count", [1, 3])
def test_launches_in_flight_keep_their_own_copies(stream_count):
    sets, streams = make_large(24), [torch.cuda.Stream() for _ in range(stream_count)]
    in_triton(*sets[0])
    torch.cuda.synchronize()
    for stream in streams:
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
    for number, arguments in enumerate(sets):
        with torch.cuda.stream(streams[number % stream_count]):
            in_triton(*arguments)
    torch.cuda.synchronize()
    for a, b, c in sets:
        assert_exact(c, product(a, b))


@pytest.mark.gpu
def test_a_graph_copies_again_at_each_replay():
    first, second, late = make_large(3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        in_triton(*first)
        in_triton(*second)
    for a, b, c in (first, second):
        a.copy_(late[0])
        graph.replay()
        in_triton(*late)
        assert_exact(c, product(late[0], b))
