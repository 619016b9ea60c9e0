"""Kernels of each language, built ahead of time, and run on other arguments than the example's."""

import runpy
from pathlib import Path
from typing import Annotated

import pytest
import torch

import tilec
import tilec.cutile as ct
import tilec.triton as triton
import tilec.triton.language as tl
from tilec import aot
from tilec.errors import KernelAssertionError

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def example(path, name):
    return runpy.run_path(str(EXAMPLES / path))[name]


@triton.jit
def mark(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, BLOCK + tl.num_programs(0), True if EVEN else at < n)


@pytest.mark.parametrize("level", ["x86-64", "x86-64-v3", "x86-64-v4"])
def test_a_triton_product_at_each_level_of_the_cpu(load, level):
    # One block serves the example, yet the formula's second axis must stay.
    a = torch.zeros(8, 8, dtype=torch.float16)
    build = aot.Build("k", [level])
    arguments = a, a, a, 8, 8, 8, 8, 1, 8, 1, 32, 32, 16
    grid = "cdiv(n, TILE_N), (m + TILE_M - 1) // TILE_M"
    build.add("gemm", example("triton/gemm.py", "gemm_relu"), *arguments, grid=grid)
    gemm = load(build)["gemm"]
    assert gemm.arguments == ("a", "b", "c", "m", "n", "k", "a_row", "b_k")

    a, b, c = torch.randn(70, 37).half(), torch.randn(37, 45).half(), torch.empty(70, 45).half()
    flags = Path("/proc/cpuinfo").read_text().split()
    if {"x86-64": "sse2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}[level] in flags:
        gemm(a, b, c, 70, 45, 37, 37, 45)
        torch.testing.assert_close(c, (a.double() @ b.double()).relu().half())
    else:
        with pytest.raises(tilec.LaunchError, match=f"no code for this CPU .* built for {level}"):
            gemm(a, b, c, 70, 45, 37, 37, 45)


def test_a_cutile_softmax_takes_any_strides(load, device, targets):
    build, x = aot.Build("k", targets), torch.zeros(4, 128)
    kernel = example("cutile/softmax.py", "softmax_row")
    build.add("softmax", kernel, x, x.clone(), 128, grid="x.shape[-2]")
    x, y = torch.randn(99, 7, device=device).T, torch.empty(7, 99, device=device)
    load(build)["softmax"](x, y)
    torch.testing.assert_close(y, x.softmax(1))


def test_static_shapes_of_tilelang_share_a_name(load, device, targets, tmp_path):
    build, kernel = aot.Build("k", targets), example("tilelang/softmax.py", "softmax_rows")
    for width in (33, 64):
        build.add("softmax", kernel, torch.zeros(2, width), torch.zeros(2, width), torch.float32)
    softmax = load(build)["softmax"]
    for shape in ((50, 33), (3, 64)):
        x, y = torch.randn(shape, device=device), torch.empty(shape, device=device)
        softmax(x, y)
        torch.testing.assert_close(y, x.softmax(1))
    with pytest.raises(tilec.ArgumentError, match=r"must have shape \[\?, 64\], but has .*60"):
        softmax(torch.zeros(2, 60, device=device), torch.zeros(2, 60, device=device))
    build.save(tmp_path / "k.h")
    assert "const float *x_, int64_t x_size0_, int64_t x_size1_" in (tmp_path / "k.h").read_text()


def test_an_output_of_tilelang_is_an_argument(load, device, targets):
    a, b = torch.randn(40, 48, device=device).half(), torch.randn(48, 24, device=device).half()
    build = aot.Build("k", targets)
    kernel = example("tilelang/gemm.py", "gemm_relu")(40, 24, 48, tile_m=64, tile_n=32)
    build.add("gemm", kernel, a, b)
    c = a.new_empty(40, 24)
    load(build)["gemm"](a, b, c)
    torch.testing.assert_close(c, (a.double() @ b.double()).relu().half())


def test_a_launch_takes_the_config_of_the_nearest_example(load, device, targets, monkeypatch):
    configs = [triton.Config({"BLOCK": size}) for size in (16, 256)]
    tuned = triton.autotune(configs, key=["n"])(mark)
    # Which config is faster is chance here.
    monkeypatch.setattr(tuned, "_tune", lambda key, problem, *_: configs[problem[0] > 100])
    build = aot.Build("k", targets)
    for n in (48, 4096, 64):
        build.add("mark", tuned, torch.zeros(n, dtype=torch.int32), n, grid="cdiv(n, BLOCK)")
    function = load(build)["mark"]
    for n, block in ((48, 16), (1, 16), (130, 16), (4096, 256), (2001, 256), (99999, 256)):
        out = torch.zeros(n + 1, dtype=torch.int32, device=device)
        function(out, n)
        assert out.tolist() == [block + triton.cdiv(n, block)] * n + [0]


def test_heuristics_hold_only_for_the_examples(load):
    guessed = triton.heuristics({"EVEN": lambda args: args["n"] % 16 == 0})(mark)
    build, out = aot.Build("k", ["x86-64"]), torch.zeros(64, dtype=torch.int32)
    for n in (32, 20):
        build.add("mark", guessed, out, n, 16, grid="cdiv(n, BLOCK)")
    function = load(build)["mark"]
    function(out, 20)
    assert out.tolist() == [18] * 20 + [0] * 44
    with pytest.raises(tilec.ArgumentError, match=r"n is 33, but .* were run only for 32"):
        function(out, 33)


def test_another_kernel_serves_when_the_nearest_refuses(load):
    guessed = triton.heuristics({"EVEN": lambda args: True})(mark)
    build, out = aot.Build("k", ["x86-64"]), torch.zeros(64, dtype=torch.int32)
    build.add("mark", guessed, out, 32, 16, grid="cdiv(n, BLOCK)")
    build.add("mark", mark, out, 1000, 64, grid="cdiv(n, BLOCK)")
    load(build)["mark"](out, 33)
    assert out.tolist() == [65] * 33 + [0] * 31


def test_examples_that_a_launch_cannot_tell_apart_are_refused(load):
    build, out = aot.Build("k", ["x86-64"]), torch.zeros(32, dtype=torch.int32)
    for n, block in ((32, 16), (32, 16), (20, 32)):
        build.add("mark", mark, out, n, block, grid="1")
    for n, block in ((32, 8), (20, 16)):
        with pytest.raises(tilec.CompileError, match="another kernel for the same integers"):
            build.add("mark", mark, out, n, block, grid="1")
    load(build)["mark"](out, 20)
    assert out.tolist() == [33] * 20 + [0] * 12


def test_what_cutile_compiles_in_is_checked(load):
    @ct.kernel
    def fill(out, pair: tuple[ct.Constant[int], int]):
        ct.store(out, (0,), ct.full((4,), pair[0] * 10 + pair[1], ct.int32))

    @ct.kernel
    def width(out: Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(0,))]):
        ct.store(out, (0,), ct.full((4,), out.shape[0], ct.int32))

    build, out = aot.Build("k", ["x86-64"]), torch.zeros(4, dtype=torch.int32)
    build.add("fill", fill, out, (3, 0), grid="1")
    build.add("width", width, out, grid="1")
    kernels = load(build)
    kernels["fill"](out, 3, 7)
    assert out.tolist() == [37] * 4
    with pytest.raises(tilec.ArgumentError, match=r"pair\[0\] is 5, but the kernel was built for"):
        kernels["fill"](out, 5, 7)
    with pytest.raises(tilec.ArgumentError, match="3"):
        kernels["width"](out[:3])


def test_the_caller_may_give_the_grid(load):
    build, out = aot.Build("k", ["x86-64"]), torch.zeros(40, dtype=torch.int32)
    build.add("mark", mark, out, 40, 16, grid=(3,))
    with pytest.raises(tilec.ArgumentError, match="a caller cannot know the grid"):
        build.add("mark", mark, out, 40, 32, grid=(2,))
    function = load(build)["mark"]
    assert function.arguments == ("out", "n", "grid[0]")
    function(out, 40, 2)
    assert out.tolist() == [18] * 32 + [0] * 8


def test_a_grid_takes_no_large_unsigned_integer_as_negative(load):
    @triton.jit
    def count(out, n: tl.uint64):
        tl.store(out, tl.num_programs(0))

    build, out = aot.Build("k", ["x86-64"]), torch.zeros(1, dtype=torch.int32)
    build.add("count", count, out, 20, grid="min(n, 3)")
    function = load(build)["count"]
    function(out, (1 << 63) - 1)
    assert out.item() == 3
    with pytest.raises(tilec.ArgumentError, match=r"n must be below 2\*\*63"):
        function(out, 1 << 63)


def test_kernels_print_and_assert(load, capsys):
    @triton.jit(debug=True)
    def positive(x):
        value = tl.load(x)
        tl.device_print("value", value)
        tl.device_assert(value > 0, "it is not positive")

    build = aot.Build("k", ["x86-64"])
    build.add("positive", positive, torch.zeros(1, dtype=torch.int32), grid="1")
    with pytest.raises(KernelAssertionError, match="it is not positive") as raised:
        load(build)["positive"](torch.tensor([-7], dtype=torch.int32))
    assert raised.value.location.file == __file__
    assert "-7" in capsys.readouterr().out


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_the_runtimes_own_conversions_are_those_of_pytorch(load, dtype):
    @triton.jit
    def convert(x, out, n):
        at = tl.program_id(0) * 64 + tl.arange(0, 64)
        tl.store(out + at, tl.load(x + at, at < n), at < n)

    narrow = torch.arange(-(1 << 15), 1 << 15).to(torch.int16).view(dtype)
    wide = torch.cat(
        [narrow.float(), torch.randint(-(1 << 31), 1 << 31, (9999,)).int().view(torch.float32)]
    )
    build = aot.Build("k", ["x86-64"])
    cases = {"widen": (narrow, narrow.float()), "narrow": (wide, wide.to(dtype))}
    for name, (x, expected) in cases.items():
        build.add(name, convert, x, expected, len(x), grid="cdiv(n, 64)")
    for name, (x, expected) in cases.items():
        out = torch.empty_like(expected)
        load(build)[name](x, out, len(x))
        torch.testing.assert_close(out, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((torch.zeros(4), 4), "must have dtype int32, but has float32"),
        ((torch.zeros(4).int(),), "takes 2 arguments, but was given 1"),
        ((torch.zeros(4).int(), 1 << 31), "int32 holds only"),
        ((torch.zeros(4).int(), 0.5), "must be a scalar of int32, but is a float"),
        ((torch.zeros(4).int(), "4"), "argument 'n' is of type str"),
    ],
)
def test_arguments_are_checked(load, arguments, message):
    build = aot.Build("k", ["x86-64"])
    build.add("mark", mark, torch.zeros(4).int(), 4, 16, grid="cdiv(n, BLOCK)")
    with pytest.raises(tilec.ArgumentError, match=message):
        load(build)["mark"](*arguments)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (None, "this kernel needs a `grid`"),
        (lambda meta: (1,), "this kernel needs a `grid`"),
        ("cdiv(n,", "it is not an expression"),
        ("n / BLOCK", "`n / BLOCK` is not one of"),
        ("cdiv(m, BLOCK)", "the kernel has no argument `m`"),
        ("out", "`out` is not an integer"),
        ("len(n)", "`n` has no axis 0"),
        ("len(out)", "the kernel gets only the address of `out`"),
        ("n // 0", "it divides by zero"),
    ],
)
def test_a_wrong_grid_is_refused(grid, message):
    with pytest.raises(tilec.ArgumentError, match=message) as raised:
        aot.Build("k", ["x86-64"]).add("mark", mark, torch.zeros(4).int(), 4, 16, grid=grid)
    assert raised.value.location.file == __file__


def test_a_build_refuses_what_it_cannot_keep(load, tmp_path):
    with pytest.raises(tilec.CompileError, match="unknown target 'sm_1'"):
        aot.Build("k", ["sm_1"])
    build, out = aot.Build("k", ["x86-64"]), torch.zeros(4).int()
    with pytest.raises(tilec.CompileError, match="no kernel has been added"):
        build.save(tmp_path / "k.o")
    build.add("mark", mark, out, 4, 16, grid="1")
    with pytest.raises(tilec.CompileError, match=r"takes \(out: float32\*, n: int32\) needs"):
        build.add("mark", mark, out.float(), 4, 16, grid="1")
    hooked = triton.autotune([triton.Config({"BLOCK": 16}, pre_hook=print)], key=[])(mark)
    with pytest.raises(tilec.ArgumentError, match="has a `pre_hook`"):
        build.add("hooked", hooked, out, 4, grid="1")
    with pytest.raises(tilec.ArgumentError, match=r"must end in one of \.o, \.so"):
        build.save(tmp_path / "k.o", tmp_path / "k.dll")
    assert list(tmp_path.iterdir()) == []
    assert list(load(build)) == ["mark"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((3,), "takes a name first"), (("k", [90]), "list of one or more"), (("k", 90), "list of")],
)
def test_a_build_checks_its_name_and_targets(arguments, words):
    with pytest.raises(tilec.ArgumentError, match=words):
        aot.Build(*arguments)
