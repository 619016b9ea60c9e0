"""The benchmark's rows run and check their results. No test looks at a time."""

import contextlib
import importlib
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def elementwise(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/bench")
    module = importlib.import_module("groups.elementwise")
    monkeypatch.setattr(module, "MATRIX", (33, 100))
    monkeypatch.setattr(importlib.import_module("groups.timing"), "COPY_BYTES", 1 << 10)
    return module


def test_small_rows_run_on_the_cpu(elementwise):
    rows = [row for row in elementwise.rows("cpu") if "f16 n=1024" in row.name or "row" in row.name]
    assert len(rows) == 10
    for row in rows:
        assert row.format(row.measure()).startswith(row.name)


def test_a_wrong_result_is_not_timed(elementwise, monkeypatch):
    def drops_the_last_element(a, b, c):
        torch.add(a[:-1], b[:-1], out=c[:-1])

    monkeypatch.setattr(elementwise.kernels, "add", lambda *_: drops_the_last_element)
    with pytest.raises(elementwise.WrongResultError, match="1 of 1024 elements"):
        next(elementwise.rows("cpu")).measure()


@pytest.mark.parametrize("language", ["triton", "cutile", "tilelang"])
def test_a_languages_process_runs_on_the_cpu(elementwise, language):
    times = importlib.import_module("groups.languages").run_process(language, "cpu")
    assert set(times) == {"first", "further", "launch"}


def test_a_languages_bandwidth_row_runs_on_the_cpu(elementwise, monkeypatch):
    languages = importlib.import_module("groups.languages")
    monkeypatch.setattr(languages, "ODD_LENGTH", 1027)
    row = next(languages.rows("cpu"))
    assert row.format(row.measure()).startswith("triton f16")


def test_patterns_choose_rows():
    command = [sys.executable, ROOT / "tools/bench", "--list", "f32", "2^28", "dynamic"]
    assert subprocess.check_output(command, text=True).splitlines() == [
        "add f32 n=2^28 dynamic block=256",
        "add f32 n=2^28 dynamic block=1024",
    ]


def run_apart(script):
    """Loading a group's kernels turns the aliases on for the whole process."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, cwd=ROOT / "tools/bench", text=True)


def test_the_cooperative_kernels_run_on_the_cpu():
    printed = run_apart("""
        from groups import cooperative, timing
        timing.COPY_BYTES = 1 << 10
        cases = {case.kernel: case._replace(shape=(5, 67)) for case in cooperative.CASES}
        cooperative.CASES = cases.values()
        for row in cooperative.rows("cpu"):
            if not row.lacks:
                print(row.format(row.measure()))
    """)
    assert printed.count(" f16 5x67 ") == 9


def test_the_products_run_on_the_cpu():
    printed = run_apart("""
        from groups import gemm, loading
        for language in loading.LANGUAGES:
            for kernel in {case.kernel for case in gemm.CASES} | {"static"}:
                if (kernel, language) != ("strided", "cutile"):
                    launcher = gemm._launcher(language, kernel, gemm.Tile(16, 16, 16, 128, 2))
                    gemm._problem("cpu", (17, 20, 35), kernel).check(launcher)
                    print("right")
    """)
    assert printed.count("right") == 20


def test_the_cpus_own_rows_run():
    printed = run_apart("""
        from groups import cpu
        cpu.SHAPE, cpu.SIDE, cpu.SETTLE_S = (5, 67), 33, 0
        for row in cpu.rows():
            if not row.lacks:
                print(row.format(row.measure()))
    """)
    assert printed.count("PyTorch") == 5
    assert printed.count("NumPy") == 3


def test_the_deployment_rows_run_on_the_cpu(elementwise):
    deployment = importlib.import_module("groups.deployment")
    size = next(deployment.rows())
    assert size.verdict(size.measure()) in ("at aim", "at must")
    assert deployment.time_launch("cpu") > 0


def test_the_linalg_layer_runs_on_the_cpu():
    printed = run_apart("""
        from groups import linalg
        linalg.time_in_turns = lambda *arguments, **options: (1, 2)
        print(*(linalg._measure("cpu", 40, sizes).ratio for sizes in ("static", "dynamic")))
    """)
    assert printed == "2.0 2.0\n"


def test_alternative_patterns_add_rows():
    words = ["--list", "quantized", "8-bit", "--or", "convolution", "mean", "--or", "sparse", "d64"]
    assert subprocess.check_output([sys.executable, ROOT / "tools/bench", *words], text=True) == (
        "attention sparse 8192 d64\nquantized 8-bit 16x28672x8192\nconvolution geometric mean\n"
    )


def test_a_failing_row_does_not_stop_the_others():
    printed = run_apart("""
        import runpy, sys
        from groups import quantized
        from table import Row, Times
        quantized.rows = lambda: [
            Row("made-up failure", "", lambda: 1 / 0, None, None),
            Row("made-up success", "", lambda: Times(1, 2), 1, None),
        ]
        sys.argv[1:] = ["made-up"]
        print("status", runpy.run_path("__main__.py")["main"]())
    """)
    assert "ZeroDivisionError" in printed
    assert "1 FAILED, 1 at must" in printed
    assert printed.endswith("status 1\n")


@pytest.mark.parametrize("value", [0.9, torch.nan])
def test_one_wrong_row_among_many_is_found(elementwise, value):
    got = torch.ones(10_000, 64)
    got[5] = value
    with pytest.raises(elementwise.WrongResultError, match="1 of 10000 rows"):
        importlib.import_module("groups.checking").compare(got, torch.ones_like(got))


@pytest.mark.parametrize(
    ("group", "count"),
    [
        ("attention", 8),
        ("attention_variants", 7),
        ("attention_backward", 4),
        ("quantized", 2),
        ("convolution", 3),
    ],
)
def test_the_rows_of_the_examples_run_on_the_cpu(group, count):
    printed = run_apart(f"""
        from groups import attention, attention_backward, attention_variants, convolution, quantized
        from groups import attention_problem as shared
        shared.BATCH, shared.LENGTH, shared.WIDTH, shared.HEAD_SIZES = 1, 128, 128, (64,)
        shared.BACKENDS["cuDNN"] = [shared.SDPBackend.MATH]
        attention_variants.WINDOW, attention_variants.SPARSE_LENGTH = 50, 512
        attention_variants.CACHE = (2, 1, 70, 64)
        quantized.OUTPUTS, quantized.INPUTS, quantized.CASES = 64, 256, quantized.CASES[::4]
        convolution.BATCH, convolution.LAYERS = 1, [(4, 8, 1), (6, 8, 2)]
        quantized.testing.argument_sets = lambda make: [make(), make()]
        for row in {group}.rows("cpu"):
            if not row.lacks:
                print(row.format(row.measure()))
    """)
    assert sum(line.startswith(group.partition("_")[0]) for line in printed.splitlines()) == count


@pytest.mark.parametrize(("slope", "is_right"), [(2, True), (3, False)])
def test_an_op_is_timed_only_with_the_right_gradient(elementwise, monkeypatch, slope, is_right):
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.data.mul_(2)  # In place, as Liger's ops are.

        @staticmethod
        def backward(ctx, incoming):
            return incoming.mul_(slope)

    process = importlib.import_module("groups.liger_process")
    op = process.liger_ops.Op("", lambda: [torch.randn(4, 8).requires_grad_()], lambda x: 2 * x)
    monkeypatch.setitem(process.liger_ops.OPS, "doubled", op)
    with contextlib.nullcontext() if is_right else pytest.raises(elementwise.WrongResultError):
        assert min(process.measure("cpu", "doubled", [Doubled.apply] * 2)["doubled"]) > 0


def test_a_fresh_process_has_our_path_and_its_errors_show(
    elementwise, tmp_path, monkeypatch, capsys
):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/partial.py").write_text("import sys; print('why', file=sys.stderr); print({})")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "src")
    assert importlib.import_module("groups.languages").run_fresh("partial") == {}
    assert "why" in capsys.readouterr().err


def test_ligers_process_is_not_run_again_after_a_crash(elementwise, monkeypatch):
    liger, runs = importlib.import_module("groups.liger"), []

    def crash(*arguments):
        runs.append(arguments)
        raise elementwise.WrongResultError("it crashed")

    monkeypatch.setattr(liger.languages, "run_fresh", crash)
    for row in liger.rows("cpu"):
        with pytest.raises(elementwise.WrongResultError):
            row.measure()
    assert len(runs) == 1


def test_attentions_process_runs_on_the_cpu(elementwise):
    times = importlib.import_module("groups.languages").run_fresh("groups.attention_process", "cpu")
    assert set(times) >= {"triton", "cutile", "tilelang"}
