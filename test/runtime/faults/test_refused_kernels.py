"""What cannot work is refused at its line, and the process goes on to run the next kernel."""

import linecache
import math

import pytest
import torch

import tilec
import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl


def is_marked(location):
    return "# here" in linecache.getline(location.file, location.line)


@tilelang.jit
def tilelang_pad(x, out, dtype, fill):
    x: T.Tensor((5,), dtype)
    out: T.Tensor((8,), T.float32)
    with T.Kernel(1):
        T.annotate_safe_value({x: fill})  # here
        for i in T.Parallel(8):
            out[i] = x[i]


@tilelang.jit
def tilelang_pad_typed(x, out, dtype, fill):
    x: T.Tensor((5,), dtype)
    out: T.Tensor((8,), T.float32)
    with T.Kernel(1):
        infinity, tile = T.infinity(T.float32), T.alloc_shared(8, dtype)
        T.annotate_safe_value({x: infinity if fill > 0 else -infinity})  # here
        T.copy(x[0], tile)
        T.copy(tile, out)


@ct.kernel
def cutile_pad(x, out, mode: ct.Constant):
    ct.store(out, 0, ct.load(x, 0, 8, padding_mode=mode).astype(ct.float32))  # here


@ct.kernel
def cutile_gather(x, out, fill: ct.Constant):
    tile = ct.gather(x, ct.arange(8, dtype=ct.int32), padding_value=fill)  # here
    ct.store(out, 0, tile.astype(ct.float32))


@triton.jit
def triton_pad(x, out, FILL: tl.constexpr):
    at = tl.arange(0, 8)
    tl.store(out + at, tl.load(x + at, at < 5, FILL))  # here


@triton.jit
def triton_pad_typed(x, out, FILL: tl.constexpr):
    at = tl.arange(0, 8)
    tl.store(out + at, tl.load(x + at, at < 5, tl.full((8,), FILL, tl.float16)))  # here


def padding_mode(fill):
    return ct.PaddingMode.POS_INF if fill > 0 else ct.PaddingMode.NEG_INF


PADS = {
    "tilelang": lambda x, out, fill: tilelang_pad(x, out, x.dtype, fill),
    "tilelang typed": lambda x, out, fill: tilelang_pad_typed(x, out, x.dtype, fill),
    "cutile": lambda x, out, fill: ct.launch(None, (1,), cutile_pad, (x, out, padding_mode(fill))),
    "cutile gather": lambda x, out, fill: ct.launch(None, (1,), cutile_gather, (x, out, fill)),
    "triton": triton_pad[(1,)],
    "triton typed": triton_pad_typed[(1,)],
}


@pytest.mark.parametrize("fill", [math.inf, -math.inf])
@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float8_e4m3fn], ids=str)
@pytest.mark.parametrize("pad", PADS)
def test_infinity_cannot_pad_a_type_that_has_none(pad, dtype, fill):
    with pytest.raises(tilec.errors.KernelError, match=r"(?i)inf") as caught:
        PADS[pad](torch.zeros(5, dtype=dtype), torch.zeros(8), fill)
    assert is_marked(caught.value.location)


@pytest.mark.parametrize("dtype", [torch.float8_e5m2, torch.bfloat16], ids=str)
@pytest.mark.parametrize("pad", PADS)
def test_infinity_pads_a_type_that_has_one(target, pad, dtype):
    out = torch.zeros(8, device=target.device)
    PADS[pad](torch.ones(5, device=target.device).to(dtype), out, -math.inf)
    assert out.tolist() == [1] * 5 + [-math.inf] * 3


@T.macro
def tilelang_inner(x):
    return x & 6  # here


@T.macro
def tilelang_outer(x):
    return tilelang_inner(x) + 1  # here


@tilelang.jit
def tilelang_unrolled(x, dtype):
    x: T.Tensor((5,), dtype)
    with T.Kernel(1):
        for k in T.unroll(4):
            if x[k] > 2:
                x[k + 1] = tilelang_outer(x[k])  # here


def cutile_inner(x):
    return x & 6  # here


def cutile_outer(x):
    return cutile_inner(x) + 1  # here


@ct.kernel
def cutile_unrolled(x):
    for k in ct.static_iter(range(4)):
        if ct.gather(x, k) > 2:
            ct.scatter(x, k + 1, cutile_outer(ct.gather(x, k)))  # here


@triton.jit
def triton_inner(x):
    return x & 6  # here


@triton.jit
def triton_outer(x):
    return triton_inner(x) + 1  # here


@triton.jit
def triton_unrolled(x):
    for k in tl.static_range(4):
        if tl.load(x + k) > 2:
            tl.store(x + k + 1, triton_outer(tl.load(x + k)))  # here


def test_an_error_under_a_branch_in_an_unrolled_loop_leaves_nothing_behind(target, language):
    run = {
        "tilelang": lambda x: tilelang_unrolled(x, x.dtype),
        "cutile": lambda x: ct.launch(None, (1,), cutile_unrolled, (x,)),
        "triton": triton_unrolled[(1,)],
    }[language]
    x = torch.tensor([1, 8, 0, 12, 0], dtype=torch.int32, device=target.device)
    with pytest.raises(tilec.errors.KernelTypeError, match="float32") as caught:
        run(x.float())
    inner = caught.value.location
    chain = inner, inner.caller, inner.caller.caller
    assert all(map(is_marked, chain)) and inner.line < chain[1].line < chain[2].line
    run(x)
    assert x.tolist() == [1, 8, 1, 12, 5]


@tilelang.jit
def tilelang_center(x):
    x: T.Tensor((2**19,), T.float32)
    with T.Kernel(1, threads=32):
        tile, total = T.alloc_fragment(2**19, T.float32), T.alloc_fragment(1, T.float32)
        T.copy(x, tile)
        T.reduce_sum(tile, total)
        for i in T.Parallel(2**19):
            x[i] = tile[i] - total[0]


@ct.kernel
def cutile_center(x):
    tile = ct.load(x, 0, 2**19)
    ct.store(x, 0, tile - ct.sum(tile))


@triton.jit
def triton_center(x):
    at = tl.arange(0, 2**19)
    tile = tl.load(x + at)
    tl.store(x + at, tile - tl.sum(tile))


def test_a_tile_of_2_to_the_19_on_one_warp_is_refused_if_the_warp_is_binding(exact, language):
    kernel, options = {
        "tilelang": (tilelang_center, {}),
        "cutile": (cutile_center, {}),
        "triton": (triton_center, {"num_warps": 1}),
    }[language]
    with pytest.raises(tilec.CompileError, match=r"\d+.*limit.*\d+") as caught:
        kernel.ptx(torch.empty(2**19), arch="sm_90a", **options)
    assert caught.value.location.file == __file__
