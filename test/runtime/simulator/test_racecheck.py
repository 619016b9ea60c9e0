"""NVIDIA's racecheck and the simulator find races in the same kernels."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from installed import find_tool
from sharing_kernels import SHARED_CASES, distribute, drop_each_barrier, make_input

FOLDERS = [os.environ["PATH"], f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"]
SANITIZER = shutil.which("compute-sanitizer", path=os.pathsep.join(FOLDERS))
RACECHECK = ["--tool", "racecheck", "--target-processes", "application-only"]

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(SANITIZER is None, reason="needs compute-sanitizer"),
]


def launch(target, *wrapper):
    command = [*wrapper, find_tool("tile-run"), "threads.mlir", "a=a.npy", f"--target={target}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def find_simulated_race():
    status, output = launch("sim:sm_90a")
    # Racecheck sees no other memory.
    race = re.search("race between .* of the shared buffer.*", output)
    assert bool(race) == (status != 0), output
    return race and race[0]


def racecheck_finds_race():
    _, output = launch("cuda", SANITIZER, *RACECHECK)
    summary = re.search(r"RACECHECK SUMMARY: (\d+) hazard", output)
    assert summary, output
    assert "out: int32" in output, output
    return int(summary[1]) > 0


@pytest.mark.parametrize("name", SHARED_CASES)
def test_racecheck_agrees(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", make_input())
    (tmp_path / "rows.mlir").write_text(SHARED_CASES[name].source)
    exact = distribute("rows.mlir")
    clean = ["\n".join(exact), "\n".join(distribute("rows.mlir", "auto"))]
    faulty = drop_each_barrier(exact)
    assert faulty
    for source in clean:
        (tmp_path / "threads.mlir").write_text(source)
        assert not find_simulated_race()
        assert not racecheck_finds_race()
    for source in faulty:
        (tmp_path / "threads.mlir").write_text(source)
        race = find_simulated_race()
        assert race
        # Racecheck overlooks atomics, in CUDA C++ too, and each race of the histogram has one.
        assert ("atomic" in race) == (name == "histogram"), race
        assert "atomic" in race or racecheck_finds_race(), race
