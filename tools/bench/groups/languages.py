"""Each language's add beside the real Triton: bandwidth, launch time and compile time.

Every figure comes from a fresh process with empty caches; see `language_process`.
"""

from __future__ import annotations

import compileall
import functools
import importlib.machinery
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

import tilec
from table import Row, Times, WrongResultError

LANGUAGES = ("triton", "cutile", "tilelang")
ODD_LENGTH = (1 << 26) + 3
ROUND_LENGTH = 1 << 26
ROUNDS = 5


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu = "a GPU" if device == "cuda" and not torch.cuda.is_available() else None
    no_triton = no_gpu or (None if _has_triton(device) else "Triton")
    no_cupy = no_gpu or (None if importlib.machinery.PathFinder.find_spec("cupy") else "CuPy")

    for language in ("triton", "cutile"):
        add = functools.partial(_bandwidth, device, language, ODD_LENGTH, (1024, 4096))
        yield Row(f"{language} f16 n=2^26+3", "torch.add", add, 0.97, 1.02, no_gpu)
        add = functools.partial(_bandwidth, device, language, ROUND_LENGTH, (16,))
        yield Row(f"{language} f16 n=2^26 tiles of 16", "torch.add", add, 0.9, 1.0, no_gpu)

    for language in LANGUAGES:
        for name, key, must, aim in (
            ("first kernel", "first", 1 / 0.25, 1 / 0.1),
            ("further cold compile", "further", 1, 1 / 0.4),
            ("cached launch", "launch", 1 / 0.45, None),
        ):
            measure = functools.partial(_beside_triton, device, language, key)
            yield Row(f"{language} {name}", "Triton", measure, must, aim, no_triton)
        for name, key, lacks in (("PyTorch", "launch", no_gpu), ("CuPy", "cupy", no_cupy)):
            measure = functools.partial(_beside_bare, device, language, key)
            yield Row(f"{language} cached launch on {name}", "bare + 1", measure, None, 1, lacks)


def _has_triton(device: str) -> bool:
    spec = importlib.machinery.PathFinder.find_spec("triton")
    return device == "cuda" and spec is not None and spec.origin is not None


def _bandwidth(device: str, language: str, length: int, blocks: tuple[int, ...]) -> Times:
    options = (f"--length={length}", "--blocks", *map(str, blocks))
    if language == "triton" and _has_triton(device):
        real = run_process("triton", device, "--real", *options)
        ratio = real["torch"] / real["kernel"]
        print(f"the real Triton, for the next row: {real['kernel']:.2f} µs, ratio {ratio:.3f}")
    times = run_process(language, device, *options)
    return Times(times["kernel"], times["torch"], 6 * length)


@functools.cache
def _measure_latencies(device: str) -> dict[str, dict[str, float]]:
    """Medians over rounds in which the contenders take turns, since a host's speed drifts."""
    commands = {language: [language, device] for language in LANGUAGES}
    if _has_triton(device):
        commands["real"] = ["triton", device, "--real"]
    rounds = [
        {name: run_process(*words) for name, words in commands.items()} for _ in range(ROUNDS)
    ]
    return {
        name: {key: statistics.median(run[name][key] for run in rounds) for key in rounds[0][name]}
        for name in commands
    }


def _beside_triton(device: str, language: str, key: str) -> Times:
    latencies = _measure_latencies(device)
    return Times(latencies[language][key], latencies["real"][key])


def _beside_bare(device: str, language: str, key: str) -> Times:
    times = _measure_latencies(device)[language]
    if "bare" not in times:
        raise WrongResultError("a bare cuLaunchKernel cannot be timed without a C compiler")
    return Times(times[key], times["bare"] + 1)


@functools.cache
def _settle_files(is_real: bool) -> None:
    """As after an install and one use: the bytecode is written, and the files are in memory."""
    if is_real:
        subprocess.run([sys.executable, "-c", "import triton"], check=True)
    else:
        compileall.compile_dir(Path(tilec.__file__).parent, quiet=2)


def run_process(language: str, device: str, *options: str) -> dict[str, float]:
    _settle_files("--real" in options)
    return run_fresh("groups.language_process", language, device, *options)


def run_fresh(module: str, *arguments: str) -> dict[str, float]:
    """Runs a module with empty caches, and reads the JSON that it prints last."""
    with tempfile.TemporaryDirectory() as cache:
        inherited = map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
        folders = [Path(__file__).parents[1], Path(tilec.__file__).parents[1], *inherited]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(str(folder.absolute()) for folder in folders),
            "TILEC_ALIAS": "0",
            "TILEC_CACHE_DIR": f"{cache}/tilec",
            "TRITON_CACHE_DIR": f"{cache}/triton",
            "CUDA_CACHE_DISABLE": "1",
        }
        command = [sys.executable, "-m", module, *arguments]
        result = subprocess.run(
            command, cwd=cache, env=environment, capture_output=True, text=True, check=False
        )
    if result.returncode != 0:
        raise WrongResultError(result.stderr.strip())
    sys.stderr.write(result.stderr)  # It says why a time is missing.
    times: dict[str, float] = json.loads(result.stdout.splitlines()[-1])
    return times
