"""What an ahead-of-time build costs: the size of its runtime, and the host time of a launch."""

from __future__ import annotations

import ctypes
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

import tilec
from groups.language_process import LAUNCHES, Measurements, load_bare_launch
from table import Row, Times, WrongResultError
from tilec import aot

ROOT = Path(__file__).resolve().parents[3]
RUNTIME = ROOT / "build/lib/libTileDeploy.so"
MUST_KB = 1000
AIM_KB = 300


def rows() -> Iterator[Row]:
    no_tools = None if shutil.which("cc") and shutil.which("strip") else "cc and strip"
    lacks = no_tools or (None if RUNTIME.exists() else "a build folder")
    yield Row("deployed runtime size (in KB)", "the limit", _size, 1, MUST_KB / AIM_KB, lacks)
    lacks = lacks or (None if torch.cuda.is_available() else "a GPU")
    yield Row("deployed launch", "bare + 1", functools.partial(_beside_bare, 1), 1, None, lacks)
    yield Row("deployed launch", "bare + 0.3", functools.partial(_beside_bare, 0.3), None, 1, lacks)


def _size() -> Times:
    """Without its symbol table, as the wheel has it."""
    with tempfile.NamedTemporaryFile() as stripped:
        subprocess.run(["strip", "-o", stripped.name, RUNTIME], check=True)
        return Times(Path(stripped.name).stat().st_size / 1e3, MUST_KB)


def _beside_bare(allowance_us: float) -> Times:
    ours = time_launch("cuda")
    bare = load_bare_launch()
    assert bare is not None
    bare_us = Measurements("", "cuda").host_us(functools.partial(bare, LAUNCHES))
    return Times(ours, bare_us + allowance_us)


def time_launch(device: str) -> float:
    measurements, launch = Measurements("", device), _build_launcher()
    a, b, c = measurements.tensors(1024)
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (a, b, c)]

    def batch() -> None:
        if launch(LAUNCHES, a.get_device(), *addresses, ctypes.c_int64(len(a))):
            raise WrongResultError("a launch failed")

    batch()
    if not torch.equal(c, a + b):
        raise WrongResultError("the sum differs from PyTorch's")
    return measurements.host_us(batch)


@functools.cache
def _build_launcher() -> Callable[..., int]:
    build = aot.Build("kernels")
    build.add("vector_add", tilec.compile(ROOT / "examples/vector_add.mlir"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build.save(folder / "kernels.o", folder / "kernels.h")
        sources = [Path(__file__).with_name("deployed_launch.c"), folder / "kernels.o", RUNTIME]
        flags = ["-O2", "-shared", "-fPIC", f"-I{folder}", f"-I{ROOT}/include"]
        output = [f"-Wl,-rpath,{RUNTIME.parent}", "-o", f"{folder}/launch.so"]
        subprocess.run(["cc", *flags, *map(str, sources), *output], check=True)
        return ctypes.CDLL(f"{folder}/launch.so").launchDeployed
