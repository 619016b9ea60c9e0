"""Each language against the disk cache. A kernel that is made again stands for a new process."""

import os

import pytest
import small_kernels
import torch

import tilec
import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

OFFSET = tl.constexpr(1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path))
    return tmp_path


def count_misses(action):
    before = tilec.cache.lookups()
    action()
    assert tilec.cache.lookups() != before
    return tilec.cache.lookups().misses - before.misses


def double(x):
    return x * 2


def square(x):
    return x * x


def in_tilelang(x, helper, threads):
    @tilelang.jit
    def apply(x: T.Tensor((512,), T.int32)):
        with T.Kernel(1, threads=threads):
            for i in T.Parallel(512):
                x[i] = helper(x[i]) + OFFSET.value

    apply(x)


def in_cutile(x, helper, threads):
    @ct.kernel
    def apply(x):
        ct.store(x, 0, helper(ct.load(x, 0, 512)) + OFFSET.value)

    ct.launch(None, (1,), apply, (x,))


def in_triton(x, helper, threads):
    jitted = triton.jit(helper)

    @triton.jit
    def apply(x):
        at = x + tl.arange(0, 512)
        tl.store(at, jitted(tl.load(at)) + OFFSET)

    apply[(1,)](x, num_warps=threads // 32)


def test_each_change_compiles_once_and_gives_its_own_result(target, language, monkeypatch):
    def compiles(expected, helper=double, threads=128):
        x = torch.full((512,), 5, dtype=torch.int32, device=target.device)
        apply = {"tilelang": in_tilelang, "cutile": in_cutile, "triton": in_triton}[language]
        misses = count_misses(lambda: apply(x, helper, threads))
        assert (x == expected).all()
        return misses > 0

    assert compiles(11) and compiles(26, square) and not compiles(11)
    with monkeypatch.context() as changed:
        changed.setitem(globals(), "OFFSET", tl.constexpr(2))
        assert compiles(12) and not compiles(12)
    assert not compiles(11)
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")
    assert compiles(11)
    assert compiles(11, threads=64) is (language != "cutile")  # which has no count of threads


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def test_each_damaged_file_is_rebuilt(target, language, folder):
    def scale():
        x = torch.ones(700, device=target.device)
        getattr(small_kernels, f"{language}_scale")(3).run(x)
        assert (x == 3).all()

    scale()
    paths = list(folder.glob("*.entry"))
    assert len(paths) >= 2
    for path in paths:
        size = path.stat().st_size
        for kept in (0, size // 2):
            os.truncate(path, kept)
            assert count_misses(scale) == 1
        for damage in (flip_a_bit, os.unlink):
            damage(path)
            assert count_misses(scale) == 1
    assert count_misses(scale) == 0
