"""`tilelang.autotune`, `AutoTuner`, and where their inputs come from."""

import re

import pytest
import torch

import tilec
import tilec.tilelang as tilelang
import tilec.tilelang.language as T
from tilec.errors import ArgumentError, KernelTypeError
from tilec.tilelang.autotuner import AutoTuner, set_autotune_inputs


def scale(n, factor=2, idle=0, scratch=8, divisor=1):
    @T.prim_func
    def main(x: T.Tensor((n,)), y: T.Tensor((n,))):
        with T.Kernel(1):
            staged, waste = T.alloc_shared((scratch,), T.float32), T.alloc_var(T.float32, x[0])
            for _ in range(idle * 20000):
                waste = waste * 0.5 + 9
            T.copy(x[0], staged)
            for i in T.Parallel(8):
                y[i] = staged[i] * factor / divisor + T.if_then_else(waste > 99, waste, 0)

    return main


def tuned(configs, jit=None, **options):
    return tilelang.autotune(configs=configs, **options)(
        tilelang.jit(out_idx=-1, **jit or {})(scale)
    )


IDLES = [{"idle": 1}, {"idle": 0}]


def twice(x):
    return 2 * x


def test_a_factory_gives_the_best_kernel(target):
    state = torch.get_rng_state()
    make = tuned(IDLES, {"target": target.name}, ref_prog=twice, warmup=3, rep=5, timeout=10)
    kernel = make(8)
    assert kernel is make(n=8) and torch.equal(state, torch.get_rng_state())
    assert kernel.config == {"idle": 0} or target.is_simulator  # whose one run may be disturbed
    assert kernel.latency > 0 and kernel.ref_latency > 0
    assert kernel.get_tuner_result()["config"] == kernel.config and kernel.target == target.name
    assert kernel(torch.ones(8, device=target.device)).tolist() == [2] * 8


def test_a_call_that_sets_a_tuned_parameter_is_not_tuned(capsys):
    make = tuned(IDLES)
    assert make(8, idle=1).config is None and make(8, 2, 1).latency is None
    assert not capsys.readouterr().err


def test_configs_may_depend_on_the_call_and_set_pass_configs():
    fast = {"pass_configs": {tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: True}}
    make = tuned(lambda n: [{"idle": n}, {"idle": 0, "divisor": 3, **fast}], {"target": "cpu"})
    kernel = make(8)
    assert (
        kernel.config == {"idle": 0, "divisor": 3, **fast} and "fastmath<" in kernel.compiled.source
    )


def test_a_wrong_config_is_skipped_even_if_its_timing_is_stored(capsys):
    configs = [{"factor": 3}, {"idle": 1}]
    assert tuned(configs, ref_prog=twice)(8).config == {"idle": 1}
    assert re.search(r"skipped \{'factor': 3\}: .*of 8 elements differ", capsys.readouterr().err)
    assert tuned(configs, ref_prog=twice, skip_check=True)(8).config == {"factor": 3}
    assert tuned(configs, ref_prog=twice)(8).config == {"idle": 1}

    def never(got, expected):
        raise AssertionError(f"{len(got)} and {len(expected)}")

    with pytest.raises(RuntimeError, match=r"(?s)1 and 1.*1 and 1"):
        tuned(configs, ref_prog=twice, manual_check_prog=never)(8)


@pytest.mark.parametrize("name", ["sim:sm_80", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_config_with_too_much_shared_memory(capsys, name):
    assert tuned([{"scratch": 1 << 17}, {"idle": 1}], {"target": name})(8).config == {"idle": 1}
    assert re.search(r"skipped .*524288 bytes of shared memory", capsys.readouterr().err)


def test_where_inputs_come_from():
    seen, n = [], T.dynamic("n")

    def reference(x):
        seen.append(x[0].item())
        return 2 * x

    def supply(params):
        assert [(p.shape, p.dtype, p.torch_dtype()) for p in params] == [
            ([n], "float32", torch.float32)
        ]
        return [torch.full((8,), 5.0)]

    def first_seen(size, **options):
        seen.clear()
        tuned(IDLES, ref_prog=reference, **options)(size)
        return seen[0]

    assert first_seen(8, supply_type=tilelang.TensorSupplyType.One) == 1
    assert first_seen(n, supply_prog=supply) == 5
    with set_autotune_inputs([torch.full((8,), 7.0)]):
        assert first_seen(n, supply_prog=supply) == 7
    with pytest.raises(ArgumentError, match=r"value for `n`.*set_autotune_inputs") as raised:
        first_seen(n)
    assert raised.value.location.file == __file__


def test_an_eager_function_is_tuned_for_shapes_but_not_for_floats(capsys):
    @tilelang.autotune(configs=[{"block": 8}, {"block": 16}], do_not_specialize=["shift"])
    @tilelang.jit
    def affine(x, factor: T.float32, shift: T.int32, block):
        n = T.const("n")
        x: T.Tensor((n,))
        y = T.empty((n,), T.float32)
        with T.Kernel(T.ceildiv(n, block)) as b:
            for i in T.Parallel(block):
                y[b * block + i] = x[b * block + i] * factor + shift
        return y

    for n, factor, shift, searches in [(20, 2.0, 1, 1), (20, 3.0, 2, 0), (21, 3.0, 2, 1)]:
        assert affine(torch.ones(n), factor, shift).tolist() == [factor + shift] * n
        assert capsys.readouterr().err.count("timed") == searches
    assert affine.compile(torch.ones(20), 2.0, 1).config in affine.configs
    assert ".entry affine" in affine.ptx(torch.ones(20), 2.0, 1)


def test_from_kernel(target):
    result = (
        AutoTuner.from_kernel(kernel=lambda idle=None: scale(8, idle=idle), configs=IDLES)
        .set_compile_args(out_idx=[-1], target="auto")
        .set_profile_args(supply_type=tilelang.TensorSupplyType.Integer, ref_prog=twice)
        .run(warmup=3, rep=20)
    )
    assert result.config == {"idle": 0} or target.is_simulator
    assert result.latency > 0 and result.ref_latency > 0
    assert result.kernel(torch.ones(8, device=target.device)).tolist() == [2] * 8
    assert ".entry main" in result.libcode


@pytest.mark.gpu
def test_a_factory_in_a_capture():
    make, x, graph = tuned(IDLES, ref_prog=twice), torch.ones(8).cuda(), torch.cuda.CUDAGraph()
    with pytest.warns(UserWarning, match="before the capture"), torch.cuda.graph(graph):
        y = make(8)(x)
    x += 1
    graph.replay()
    assert y.tolist() == [4] * 8 and make(8).config == {"idle": 0}


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        (KernelTypeError, "goes above", lambda: tilelang.autotune(configs=IDLES)(scale)),
        (ArgumentError, "no option `rpe`", lambda: tilelang.autotune(configs=IDLES, rpe=1)),
        (ArgumentError, "a dict of keywords, not 3", lambda: AutoTuner(scale, [3]).run()),
        (tilec.TuningError, "no config to try", lambda: AutoTuner(scale, []).run()),
        (tilec.TuningError, "'idel'", lambda: AutoTuner(scale, [{"n": 8, "idel": 1}]).run()),
    ],
)
def test_errors(kind, message, call):
    with pytest.raises(kind, match=message) as raised:
        call()
    assert raised.value.location.file == __file__
