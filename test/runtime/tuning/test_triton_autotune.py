"""The options of `triton.autotune`, and `triton.testing.do_bench`."""

import time

import numpy as np
import pytest
import torch

import tilec
import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import ArgumentError


@triton.jit
def accumulate(out, n, IDLE: tl.constexpr, BLOCK: tl.constexpr = 8):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(out + at, at < n)
    idle = value
    for _ in range(IDLE * 20000):
        idle = idle * 0.5 + 1
    tl.store(out + at, value + 1 + tl.where(idle < 0, idle, 0), at < n)


def configs(*idles, **options):
    return [triton.Config({"IDLE": idle}, **options) for idle in idles]


def test_heuristics_and_grids_see_each_config(target):
    sizes = [triton.Config({"BLOCK": 2}), triton.Config({"BLOCK": 16}, num_warps=1)]
    chooser = triton.heuristics({"IDLE": lambda args: int(args["BLOCK"] == 2)})
    kernel = triton.autotune(sizes, ["n"])(chooser(accumulate))
    out = torch.zeros(20, device=target.device)

    def grid(meta):
        return (triton.cdiv(meta["n"], meta["BLOCK"]),)

    launched = kernel[grid](out, n=20)
    assert out.tolist() == [1] * 20
    assert launched.metadata.num_warps == kernel.best_config.num_warps
    if not target.is_simulator:  # whose one run may be disturbed
        assert kernel.best_config == sizes[1]
        assert kernel.configs_timings[sizes[0]] > kernel.configs_timings[sizes[1]]
    assert ".entry accumulate" in kernel.ptx(out, 20, grid=grid)


def test_only_the_key_and_the_dtypes_start_a_search():
    kernel = triton.autotune(configs(0, 1), [])(accumulate)
    for n, dtype, searches in [(8, np.float32, 1), (5, np.float32, 1), (8, np.float64, 2)]:
        kernel[(1,)](np.zeros(n, dtype), n)
        kernel[(1,)](n=n, out=np.zeros(n, dtype))
        assert len(kernel.cache) == searches
    kernel.cache.clear()
    kernel[(1,)](np.zeros(8), 8)
    assert len(kernel.cache) == 1


def test_lists_to_reset_and_restore_change_nothing():
    tune = triton.autotune(configs(0, 1), ["n"], reset_to_zero=["out"], restore_value=["out"])
    out = torch.full((8,), 5.0)
    tune(accumulate)[(1,)](out, 8)
    assert out.tolist() == [6] * 8


@pytest.mark.parametrize("make", [torch.tensor, np.array])
def test_only_the_winners_hook_touches_the_arrays(make):
    def clear(args):
        assert args["out"].tolist() == [5] * 8
        args["out"][:] = 0

    for clearing, other, expected in ((1, 0, 6), (0, 1, 1)):
        out = make([5.0] * 8)
        both = [*configs(clearing, pre_hook=clear), *configs(other)]
        triton.autotune(both, ["n"])(accumulate)[(1,)](out=out, n=8)
        assert out.tolist() == [expected] * 8


def test_the_tuners_hooks_surround_the_trials():
    calls = []
    triton.autotune(
        configs(0, 4),
        ["n"],
        pre_hook=lambda args, reset_only=False: calls.append(("pre", args["IDLE"], reset_only)),
        post_hook=lambda args, exception: calls.append(("post", args["IDLE"], exception)),
    )(accumulate)[(1,)](torch.zeros(8), 8)
    trials = [call for idle in (0, 4) for call in (("pre", idle, False), ("post", idle, None))]
    assert calls == [*trials, ("pre", 0, True)]


@pytest.mark.parametrize(
    ("pruning", "left"),
    [
        ({"early_config_prune": lambda found, args, **_: found[args["n"] - 7 :]}, [1, 2, 3]),
        ({"perf_model": lambda IDLE, **_: -IDLE, "top_k": 2}, [2, 3]),
        ({"perf_model": lambda IDLE, **_: -IDLE, "top_k": 0.1}, [3]),
    ],
)
def test_pruning(pruning, left):
    kernel = triton.autotune(configs(0, 1, 2, 3), ["n"], pruning)(accumulate)
    out = torch.zeros(8)
    assert len(kernel.warmup(out, 8, grid=(1,))) == len(left) and not kernel.cache
    kernel[(1,)](out, 8)
    assert sorted(config.kwargs["IDLE"] for config in kernel.configs_timings) == left


@pytest.mark.parametrize(
    ("kind", "message", "pruning", "keywords"),
    [
        (ArgumentError, "the config sets `IDLE`", None, {"IDLE": 1}),
        (ArgumentError, "`top_k`", {"perf_model": print, "top_k": 2.5}, {}),
        (tilec.TuningError, "no config to try", {"early_config_prune": lambda *_, **__: []}, {}),
    ],
)
def test_errors(kind, message, pruning, keywords):
    kernel = triton.autotune(configs(0, 1), ["n"], pruning)(accumulate)
    with pytest.raises(kind, match=message) as raised:
        kernel[(1,)](torch.zeros(8), 8, **keywords)
    assert raised.value.location.file == __file__


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_a_first_call_under_torch_compile():
    kernel = triton.autotune(configs(0, 1), ["n"])(accumulate)

    @torch.compile(backend="eager")
    def model(x):
        doubled = x * 2
        kernel[(1,)](doubled, 8)
        return doubled + 1

    assert model(torch.ones(8)).tolist() == [4] * 8


def test_do_bench_gives_milliseconds():
    weight = torch.ones(1, requires_grad=True)

    def work():
        weight.sum().backward()
        time.sleep(0.003)

    median, low, high = triton.testing.do_bench(work, 5, 30, [weight], [0.5, 0, 1])
    assert 2 < low <= median <= high and low < 1000
    assert weight.grad.item() == 1
    assert len(triton.testing.do_bench(work, rep=0, return_mode="all")) == 1
