"""One tuned kernel in each language, whose winner is known.

It adds 1 to `x` in place and to `count[0]` atomically, and writes its config's `favorite` to
`mark`. It also idles for as long as the length of `x` is far from that favorite. A favorite of 0
does not compile, and a `block` of 2^21 is too large for any target.
"""

import functools

import torch

import tilec.cutile as ct
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
import tilec.triton as triton
import tilec.triton.language as tl

IDLE = 2000
"""Dependent steps for each element of distance."""


def configs_for(*favorites, block=128):
    return [{"favorite": favorite, "block": block} for favorite in favorites]


def with_triton(configs):
    @triton.autotune([triton.Config(dict(config)) for config in configs], key=["n"])
    @triton.jit
    def bump(x, count, mark, n, steps, favorite: tl.constexpr, block: tl.constexpr):
        tl.static_assert(favorite > 0, "no favorite")
        at = tl.arange(0, block)
        idle = tl.load(mark + 1)
        for _ in range(tl.abs(n - favorite) * steps):
            idle = idle * 0.5 + 1
        tl.store(x + at, tl.load(x + at, at < n) + 1, at < n)
        tl.atomic_add(count, 1)
        tl.store(mark, favorite)
        tl.store(mark + 1, idle)

    return lambda x, count, mark: bump[(1,)](x, count, mark, x.shape[0], IDLE)


def with_tilelang(configs):
    @tilelang.autotune(configs=configs)
    @tilelang.jit
    def bump(x, count, mark, dtype, favorite, block):
        n = T.dynamic("n")
        x: T.Tensor((n,), dtype)
        count: T.Tensor((1,), T.int32)
        mark: T.Tensor((2,), T.float32)
        assert favorite > 0, "no favorite"
        with T.Kernel(1):
            idle, tile = T.alloc_var(T.float32, mark[1]), T.alloc_fragment((block,), dtype)
            for _ in range(T.abs(n - favorite) * IDLE):
                idle = idle * 0.5 + 1
            T.copy(x[0], tile)
            for i in T.Parallel(block):
                x[i] = tile[i] + 1
            for i in T.Parallel(1):
                T.atomic_add(count[i], 1)
            mark[0] = favorite
            mark[1] = idle

    return lambda x, count, mark: bump(x, count, mark, x.dtype)


def with_cutile(configs):
    @ct.kernel
    def bump(x, count, mark, favorite: ct.Constant[int], block: ct.Constant[int]):
        ct.static_assert(favorite > 0, "no favorite")
        idle = ct.load(mark, (1,), ())
        for _ in range(ct.abs(x.shape[0] - favorite) * IDLE):
            idle = idle * 0.5 + 1
        ct.store(x, (0,), ct.load(x, (0,), (block,)) + 1)
        ct.atomic_add(count, 0, 1)
        ct.scatter(mark, 0, favorite)
        ct.scatter(mark, 1, idle)

    def run(*arrays):
        def arguments(config):
            return (*arrays, config["favorite"], config["block"])

        best = ct.tune.exhaustive_search(configs, None, lambda _: (1,), bump, arguments).best
        ct.launch(None, (1,), bump, arguments(best.config))

    return run


LANGUAGES = {"triton": with_triton, "tilelang": with_tilelang, "cutile": with_cutile}


def fresh(n, device="cpu", dtype=torch.float32):
    make = functools.partial(torch.tensor, device=device)
    return make(range(n), dtype=dtype), make([7], dtype=torch.int32), make([0.0, 0.0])


def winner_after(runs, x, count, mark):
    """Checks that the arrays of `fresh` have been through so many launches."""
    assert x.tolist() == list(range(runs, x.shape[0] + runs))
    assert count.item() == 7 + runs
    return int(mark[0].item())


def winner(run, n, device="cpu", dtype=torch.float32):
    arrays = fresh(n, device, dtype)
    run(*arrays)
    return winner_after(1, *arrays)
