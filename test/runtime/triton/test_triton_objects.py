"""The methods and attributes of jit functions, compiled kernels and tuners."""

import copy
import pickle

import pytest
import torch
from tilec.triton.backends.compiler import GPUTarget
from tilec.triton.compiler import ASTSource
from triton_helpers import from_text

import tilec.triton as triton
import tilec.triton.language as tl
from tilec.errors import ArgumentError, UnsupportedError


def make_square():
    @triton.jit(do_not_specialize=["n"])
    def square(out: "*i64", n, N: tl.constexpr = 2):  # noqa: F722
        tl.store(out + tl.arange(0, N), n * n)

    return square


def test_a_jit_function_describes_itself():
    square = make_square()
    described = [(p.name, p.annotation, p.do_not_specialize, p.has_default) for p in square.params]
    assert described == [
        ("out", "*i64", False, False),
        ("n", "", True, False),
        ("N", "constexpr", False, True),
    ]
    assert square.signature.parameters["N"].default == square.params[2].default == 2
    assert square.parse().body[0].name == "square" and square.repr(None).endswith(".square")
    with pytest.raises(UnsupportedError, match="device_caches"):
        square.device_caches.clear()


def test_the_cache_key_follows_helpers_and_constants():
    def key(body, size):
        helper = from_text("x", body, SIZE=tl.constexpr(size))
        return from_text("p", "helper(p)", helper=helper).cache_key

    keys = [key("x + SIZE", 1), key("x + SIZE", 2), key("x - SIZE", 1), key("x + SIZE", 1)]
    assert len(set(keys)) == 3 and keys[0] == keys[3]


def test_hooks_run_before_each_launch():
    square, out, seen = make_square(), torch.zeros(2, dtype=torch.int64), []
    square[(1,)](out, 2)
    square.add_pre_run_hook(lambda out, n, **options: seen.append((out[0].item(), n, options)))
    square[(1,)](out, 3, N=1)
    triton.heuristics({"N": lambda named: 2})(square)[(1,)](out, 4)
    square.pre_run_hooks.clear()
    square[(1,)](out, 5)
    assert seen == [(4, 3, {"N": 1}), (9, 4, {"N": 2})] and out.tolist() == [25, 25]


def test_a_mock_tensor_warms_up_the_kernel_of_a_real_one():
    square = make_square()
    warm = square.warmup(out=triton.MockTensor(torch.int64, [2, 3]), n=2, grid=(1,), maxnreg=64)
    assert warm is square[(1,)](torch.zeros(2, dtype=torch.int64), 2, maxnreg=64)
    assert (warm.metadata.maxnreg, warm.metadata.num_stages) == (64, 3)
    assert 128 <= warm.n_max_threads <= 1024
    assert warm.hash != square.warmup(torch.int64, 2, 4, grid=(1,)).hash


def test_a_signature_compiles_with_no_arguments(target):
    source = ASTSource(make_square(), {"out": "*i64", "n": "i64", "N": "constexpr"}, {"N": 3})
    kernel = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 2})
    assert ".target sm_80" in kernel.asm["ptx"] and kernel.metadata.num_warps == 2
    out = torch.zeros(4, dtype=torch.int64, device=target.device)
    kernel[1, 1, 1](out, 2**20, 3)  # As an int32, it would square to 0.
    assert out.tolist() == [2**40] * 3 + [0]
    with pytest.raises(ArgumentError, match="3 values"):
        kernel[1, 1, 1](out, 1)


@pytest.mark.parametrize(
    ("kind", "message", "call"),
    [
        (ArgumentError, "no parameter 'm'", lambda f: ASTSource(f, {"m": "i32"})),
        (
            ArgumentError,
            "`n` needs a type",
            lambda f: triton.compile(ASTSource(f, {"out": "*i64"})),
        ),
        (UnsupportedError, "own IR", lambda f: triton.compile("kernel.ttir")),
        (
            UnsupportedError,
            "'hip'",
            lambda f: triton.compile(ASTSource(f, {}), GPUTarget("hip", 0, 64)),
        ),
        (UnsupportedError, "ttgir", lambda f: f.warmup(torch.int64, 2, grid=(1,)).asm["ttgir"]),
        (
            UnsupportedError,
            "float8e4b15",
            lambda f: triton.reinterpret(torch.ones(1), tl.float8e4b15),
        ),
        (UnsupportedError, "ir_override", lambda f: triton.Config({}, ir_override="kernel.ptx")),
    ],
)
def test_bad_request(kind, message, call):
    with pytest.raises(kind, match=message) as caught:
        call(make_square())
    assert caught.value.location.file == __file__


def test_a_subclass_of_the_tuner_prunes_for_itself():
    class Largest(triton.runtime.Autotuner):
        def prune_configs(self, kwargs):
            fitting = [c for c in self.configs if c.kwargs["N"] <= len(self.nargs["out"])]
            return fitting[-1:]

    square, configs = make_square(), [triton.Config({"N": n}) for n in (1, 2, 4)]
    tuned = Largest(square, square.arg_names, configs, ["n"], None, ["out"])
    out = torch.zeros(3, dtype=torch.int64)
    tuned[(1,)](out, 3)
    assert out.tolist() == [9, 9, 0] and tuned.base_fn is square.fn
    assert tuned.best_config == pickle.loads(pickle.dumps(configs[1])) == copy.copy(configs[1])


def test_do_bench_cudagraph_gives_a_time_for_each_replay(target):
    square, out = make_square(), torch.zeros(2, dtype=torch.int64, device=target.device)
    weight = torch.ones(1, requires_grad=True)
    weight.grad = torch.ones(1)
    times = triton.testing.do_bench_cudagraph(
        lambda: square[(1,)](out, 3), rep=0.1, grad_to_none=[weight], return_mode="all"
    )
    assert len(times) == 10 and min(times) > 0 and weight.grad is None and out.tolist() == [9, 9]


@pytest.mark.parametrize("suffix", ["", '"\n.entry x() {} // é'])
def test_repr_names_the_kernel_and_stays_text(target, suffix):
    def name(of):
        return f"put_{of.signature['out'][1:]}_{of.signature['n']}_{of.constants['N']}{suffix}"

    @triton.jit(repr=name)
    def put(out, n, N: tl.constexpr):
        tl.store(out, n + N)

    out = torch.zeros(1, device=target.device)
    kernel = put[(1,)](out, 2**32, 2**32)
    assert kernel.name == f"put_fp32_i64_{2**32}{suffix}" and out.item() == 2**33
    assert sum(".entry" in line.partition("//")[0] for line in kernel.asm["ptx"].split("\n")) == 1


def test_a_reinterpreted_tensor_knows_its_base():
    base = torch.tensor([-1, -2], dtype=torch.int16)
    wrapped = triton.reinterpret(base, tl.uint16)
    other = wrapped.clone().to("cpu")
    from_text("p", "tl.store(p, tl.load(p) >> 8)")[(1,)](other)
    assert isinstance(other, triton.TensorWrapper) and not isinstance(base, triton.TensorWrapper)
    assert other.base.tolist() == [255, -2] and wrapped.base.data_ptr() == base.data_ptr()
    assert wrapped.to(torch.int32).tolist() == triton.TensorWrapper(base, tl.uint16).tolist()
