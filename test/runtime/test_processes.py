"""Kernels in unusual processes: beside other compilers, with no toolchain, and with no file."""

import importlib.util
import linecache
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilec

ADD_IN_EACH_LANGUAGE = """
import adds
for make in adds.ADDS.values():
    a, c = (xp.asarray([1, 2, 3], dtype=xp.float16, **where) for _ in range(2))
    make()(a, a, c)
    assert c.tolist() == [2, 4, 6]
"""

KERNELS = {
    "tilelang": """
import tilec.tilelang as tilelang, tilec.tilelang.language as T
@tilelang.jit
def fill(out: T.Tensor((1,), T.int32)):
    with T.Kernel(1):
        out[0] = VALUE

launch = fill
""",
    "cutile": """
import tilec.cutile as ct
@ct.kernel
def fill(out):
    ct.store(out, (0,), ct.full((1,), VALUE, ct.int32))

launch = lambda out: ct.launch(None, (1,), fill, (out,))
""",
    "triton": """
import tilec.triton as triton, tilec.triton.language as tl
@triton.jit
def fill(out):
    tl.store(out, VALUE)

launch = fill[(1,)]
""",
}

LAUNCH = """
import array
out = array.array("i", [0])
_ = launch(out)
print("value", out[0])
"""


def python(*arguments, stdin=None, **variables):
    path = f"{Path(tilec.__file__).parent.parent}:{Path(__file__).parent}"
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, input=stdin, env=environment, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("library", ["torch", "triton", "jax", "tensorflow"])
@pytest.mark.parametrize("order", ["tilec.kernel, {}", "{}, tilec.kernel"])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_shares_a_process_with(library, order, scope):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f"needs {library}")
    code = f"""
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.{scope})
import {order.format(library)}
import numpy as xp
where = {{}}
"""
    result = python("-c", code + ADD_IN_EACH_LANGUAGE, TILEC_CACHE_SIZE="0")
    assert result.returncode == 0, result.stderr


@pytest.mark.gpu
def test_needs_only_the_driver(tmp_path):
    code = "import torch as xp\nwhere = {'device': 'cuda'}" + ADD_IN_EACH_LANGUAGE
    bare = {"PATH": str(tmp_path), "CUDA_HOME": "", "CC": "", "TILEC_PTXAS": ""}
    result = python("-c", code, TILEC_CACHE_SIZE="0", **bare)
    assert result.returncode == 0, result.stderr


@pytest.mark.gpu
def test_a_fork_of_a_cuda_process_compiles():
    code = f"""
import os, torch as xp
where = {{'device': 'cuda'}}
{ADD_IN_EACH_LANGUAGE}
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
where = {{}}
{ADD_IN_EACH_LANGUAGE}
os._exit(0)
"""
    result = python("-c", code, TILEC_CACHE_SIZE="0")
    assert result.returncode == 0, result.stderr


def test_a_fork_during_a_compile_can_launch_the_kernel(tmp_path):
    code = """
import os, pathlib, signal, sys, threading, numpy, tilec
add = tilec.compile(pathlib.Path(sys.argv[1]).read_text())
# Unaligned arrays need another variant, whose compile starts by making the folder of its dump.
a, b, c = numpy.ones((3, 104), numpy.float16)[:, 1:]
dumps = os.listdir(os.environ["TILEC_DUMP_DIR"])
compiling = threading.Thread(target=add, args=(a, a, b))
compiling.start()
while compiling.is_alive() and os.listdir(os.environ["TILEC_DUMP_DIR"]) == dumps:
    pass
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
signal.alarm(30)
add(a, a, c)
os._exit(int((c != 2).any()))
"""
    source = Path(__file__).parents[2] / "examples/vector_add.mlir"
    variables = {"TILEC_CACHE_SIZE": "0", "TILEC_TARGET": "sim:sm_90a"}
    result = python("-c", code, source, TILEC_DUMP_DIR=str(tmp_path), **variables)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("statement", "grid"),
    [
        ("tl.store(out, 1)", "(1,)"),
        ("tl.store(out, 1)", "lambda _: time.sleep(1e-4) or (1,)"),
        ("print('once more')", "(1,)"),
    ],
)
def test_python_exits_while_a_daemon_thread_launches(statement, grid):
    code = f"""
import array, sys, threading, time, types
sys.stdout = types.SimpleNamespace(write=lambda _: time.sleep(1e-4), flush=lambda: None)
{KERNELS["triton"].replace("tl.store(out, VALUE)", statement)}
def work(started):
    while True:
        fill[{grid}](array.array("i", [0]))
        started.set()

started = threading.Event()
threading.Thread(target=work, args=(started,), daemon=True).start()
assert started.wait(60)
"""
    result = python("-c", code)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("language", KERNELS)
class TestSourceWithNoFile:
    def test_notebook_cell(self, language, monkeypatch, capsys):
        def run_cell(name, text):
            """As IPython does: the cell is in `linecache`, with no time and under no real file."""
            monkeypatch.setitem(linecache.cache, name, (0, None, text.splitlines(True), name))
            exec(compile(text, name, "exec"), variables)

        variables = {"__name__": "__main__"}
        for name, value in (("<ipython-input-1-9f>", "7"), ("/tmp/ipykernel_1/22.py", "8")):
            run_cell(name, KERNELS[language].replace("VALUE", value))
            run_cell("<ipython-input-2-3a>", LAUNCH)
        assert capsys.readouterr().out == "value 7\nvalue 8\n"

        with pytest.raises(tilec.TileError, match=r"(?s)<ipython-input-3-0c>:\d.*undefined_name"):
            run_cell("<ipython-input-3-0c>", KERNELS[language].replace("VALUE", "undefined_name"))
            run_cell("<ipython-input-2-3a>", LAUNCH)

    @pytest.mark.parametrize("prefix", [(), ("-m", "tilec", "run")])
    def test_command(self, language, prefix):
        result = python(*prefix, "-c", KERNELS[language].replace("VALUE", "7") + LAUNCH, "-x")
        assert result.stdout == "value 7\n", result.stderr

    def test_repl(self, language):
        result = python("-i", stdin=KERNELS[language].replace("VALUE", "7") + LAUNCH)
        if sys.version_info >= (3, 13):
            assert "value 7" in result.stdout, result.stderr
        else:
            assert "`fill` from its source, which Python did not keep" in result.stderr

    def test_exec_says_why_not(self, language):
        with pytest.raises(tilec.TileError, match="from its source, which Python did not keep"):
            exec(compile(KERNELS[language] + LAUNCH, "<generated>", "exec"), {})
