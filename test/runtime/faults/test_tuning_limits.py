"""Configs that only the device rules out, among good ones and alone."""

import re

import pytest
import torch

import tilec
import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

DEPTH = 1024


def with_tilelang(depths):
    @tilelang.autotune(configs=[{"depth": depth} for depth in depths])
    @tilelang.jit
    def multiply(a, b, c, depth):
        a: T.Tensor((64, DEPTH), T.float16)
        b: T.Tensor((DEPTH, 64), T.float16)
        c: T.Tensor((64, 64), T.float32)
        with T.Kernel(1):
            left = T.alloc_shared((64, depth), T.float16)
            right = T.alloc_shared((depth, 64), T.float16)
            total = T.alloc_fragment((64, 64), T.float32)
            T.copy(c, total)
            for k in T.Pipelined(DEPTH // depth, num_stages=2):
                T.copy(a[0, k * depth], left)
                T.copy(b[k * depth, 0], right)
                T.gemm(left, right, total)
            T.copy(total, c)

    return multiply


def with_cutile(depths):
    @ct.kernel
    def multiply(a, b, c, depth: ct.Constant[int]):
        total = ct.load(c, (0, 0), (64, 64))
        for k in range(ct.num_tiles(a, 1, (64, depth))):
            total = ct.mma(ct.load(a, (0, k), (64, depth)), ct.load(b, (k, 0), (depth, 64)), total)
        ct.store(c, (0, 0), total)

    def run(*arrays):
        search = ct.tune.exhaustive_search(
            depths, None, lambda _: (1,), multiply, lambda depth: (*arrays, depth)
        )
        ct.launch(None, (1,), multiply, (*arrays, search.best.config))

    return run


def with_triton(depths):
    @triton.autotune([triton.Config({"STEP": depth}) for depth in depths], key=[])
    @triton.jit
    def multiply(a, b, c, depth, STEP: tl.constexpr):
        side, ks = tl.arange(0, 64), tl.arange(0, STEP)
        total = tl.load(c + side[:, None] * 64 + side)
        for k in range(0, depth, STEP):
            left = tl.load(a + side[:, None] * depth + k + ks)
            total = tl.dot(left, tl.load(b + (k + ks[:, None]) * 64 + side), total)
        tl.store(c + side[:, None] * 64 + side, total)

    return lambda *arrays: multiply[(1,)](*arrays, DEPTH)


@pytest.fixture(params=["sim:sm_90a", pytest.param("cuda", marks=pytest.mark.gpu)])
def arrays(request, default_settings, monkeypatch, tmp_path):
    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("TILEC_PROGRESS", raising=False)
    if request.param != "cuda":
        monkeypatch.setenv("TILEC_TARGET", request.param)
    device = "cuda" if request.param == "cuda" else "cpu"
    a, b = (torch.randint(-2, 3, shape).half().to(device) for shape in ((64, DEPTH), (DEPTH, 64)))
    return a, b, torch.ones(64, 64, device=device)


@pytest.fixture
def tune(language):
    return {"tilelang": with_tilelang, "cutile": with_cutile, "triton": with_triton}[language]


def test_a_config_past_shared_memory_is_skipped(tune, arrays, capsys):
    a, b, c = arrays
    tune([DEPTH, 64, 0])(a, b, c)
    assert torch.equal(c, a.float() @ b.float() + 1)
    too_large, invalid = re.findall("skipped (.*)", capsys.readouterr().err)
    assert re.search(r"1024.*needs \d+ bytes of shared memory", too_large) and __file__ in invalid


def test_with_no_config_left_nothing_is_launched(tune, arrays):
    with pytest.raises(tilec.TuningError, match=r"(?s)1024.*bytes of shared memory.*\b0\b.*py:\d"):
        tune([DEPTH, 0])(*arrays)
    assert (arrays[2] == 1).all()
