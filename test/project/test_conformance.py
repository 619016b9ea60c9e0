"""The conformance runner, on tiny programs."""

import re

import pytest
from conformance import manifest
from conformance.__main__ import main

KERNELS = """
import torch, triton, triton.language as tl

@triton.jit
def double(x):
    tl.store(x, 2 * tl.load(x))

@triton.jit
def refused(x):
    tl.extra.cuda.smid()
"""

TESTS = """
import os, pytest
from kernels import *

def test_passes():
    torch.optim.SGD([torch.ones(1)])  # Imports Dynamo, which inspects what was replaced.
    assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
    x = torch.ones(1, device="cuda").cuda().to("cuda:0")
    triton.testing.do_bench(lambda: double[(1,)](x))
    torch.cuda.synchronize()
    assert x.is_cuda and x.item() == 2

    import cupy
    y = cupy.ones(1)
    double[(1,)](y)
    assert cupy.asnumpy(y) == 2

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(*torch.ones(3, 1, 1, 2, 2))
    _, mean, _ = torch.native_layer_norm(x.bfloat16(), (1,), None, None, 1e-5)
    assert mean.dtype == torch.float32
    torch.set_float32_matmul_precision("high")
    assert torch.tensor([[1 + 3 / 4096]]) @ torch.ones(1, 1) == 1 + 1 / 1024

def test_wrong():
    torch.testing.assert_close(torch.ones(1), torch.zeros(1))

def test_unsupported():
    refused[(1,)](torch.ones(1))

def test_raises():
    double[(1,)]()

def test_expects_other_words():
    with pytest.raises(TypeError, match="too few"):
        double[(1,)]()

def test_expects_another_class():
    with pytest.raises(KeyError):
        double[(1,)]()

def test_expects_an_error():
    with pytest.raises(TypeError):
        pass

def test_skips():
    pytest.skip()

def test_filtered():
    assert False

def test_dies():
    os.kill(os.getpid(), 9)
"""

SCRIPT = """
import sys
import flash_attn, heavy.light

ROWS = 100

def check(size):
    print("differ at", size, ROWS, *sys.argv[1:])

if __name__ == "__main__":
    sys.exit(3)
"""

MANIFEST = r"""
[defaults]
wrong_if_printed = 'differ at \d.*'

[programs]
"test_all.py" = { arguments = ["-k", "not filtered"] }
"forever.py" = { seconds = 0.1 }
"other.py" = { left_out = "needs two GPUs" }

[programs."script.py"]
call = "check(4)"
arguments = ["--small"]
bare_packages = ["heavy"]
largest = { ROWS = 7 }
"""


def test_each_outcome_is_told_apart(tmp_path, capsys):
    files = {"kernels.py": KERNELS, "test_all.py": TESTS, "script.py": SCRIPT}
    files |= {"heavy/__init__.py": "assert False", "heavy/light.py": ""}
    (tmp_path / "heavy").mkdir()
    for name, text in (files | {"forever.py": "while True: pass", "m.toml": MANIFEST}).items():
        (tmp_path / name).write_text(text)
    status = main([str(tmp_path), f"--manifest={tmp_path}/m.toml", f"--logs={tmp_path}/logs"])
    table = re.sub(r" +\d+  | +", " ", capsys.readouterr().out)
    assert status == 1
    counts = "1 pass, 2 other error, 1 not refused, 1 unsupported, 2 crash, 1 wrong result"
    assert f"tests: 1 left out, {counts}" in table
    assert "script.py wrong result it printed 'differ at 4 7 --small'" in table
    assert "forever.py timed out" in table
    assert "other.py left out needs two GPUs" in table
    assert "smid" in (tmp_path / "logs" / tmp_path.name / "test_all.py.log").read_text()


def test_a_body_lends_its_helpers_and_tests_are_left_out(tmp_path, capsys):
    (tmp_path / "helpers.py").write_text(
        "import triton\nfrom triton import knobs\n"
        "BACKEND = triton.runtime.driver.active.get_current_target().backend\n"
    )
    (tmp_path / "test_own.py").write_text(
        "from triton._helpers import BACKEND\n"
        "def test_ir(): assert False\n"
        "def test_ir_aside(): assert BACKEND == 'cpu'\n"
    )
    (tmp_path / "m.toml").write_text("""
        [programs."test_own.py"]
        on_cpu = true
        modules = { "triton.knobs" = "triton_knobs.py", "triton._helpers" = "helpers.py" }
        left_out_tests = { "it reads IR" = ["test_ir"] }
    """)
    assert main([str(tmp_path), f"--manifest={tmp_path}/m.toml", f"--logs={tmp_path}/logs"]) == 0
    assert "tests: 1 left out, 1 pass\n" in capsys.readouterr().out


def test_a_script_passes_only_if_it_launches_a_kernel(tmp_path, capsys):
    (tmp_path / "gives_up.py").write_text("raise SystemExit")
    (tmp_path / "works.py").write_text(f"{KERNELS}\ndouble[(1,)](torch.ones(1))")
    assert main([str(tmp_path), f"--logs={tmp_path}/logs"]) == 0
    table = re.sub(r" +\d+  | +", " ", capsys.readouterr().out)
    assert "gives_up.py left out it launched no kernel" in table
    assert "works.py pass" in table


def test_a_folder_with_no_manifest_runs_its_python_files(tmp_path):
    for name in ("a.py", "conftest.py", "test_b.py"):
        (tmp_path / name).touch()
    found = [(p.path, p.is_pytest) for p in manifest.for_folder(tmp_path).programs]
    assert found == [("a.py", False), ("test_b.py", True)]


def test_a_misspelt_key_is_refused(tmp_path):
    (tmp_path / "m.toml").write_text('[programs]\n"a.py" = { argument = [] }')
    with pytest.raises(ValueError, match=r"m\.toml.*argument"):
        manifest.read(tmp_path / "m.toml")
