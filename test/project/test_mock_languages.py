"""Each language on the mock driver: streams, two GPUs, forks, old drivers and no toolchain."""

import functools
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

PRELUDE = """
import ctypes, os, sys, threading, tilec
from adds import ADDS, MARKS
from fake_cuda_arrays import *

add, mark, streams = ADDS[sys.argv[1]](), MARKS[sys.argv[1]], install_cupy()
x = CuPyArray(device=1)

def fails(call, *arguments):
    try:
        call(*arguments)
    except tilec.TileError as error:
        print("error:", error.message, flush=True)
"""


def run_on_mock(tmp_path, language, code, **settings):
    """Runs code with no program on the PATH and no `ptxas`, and gives the driver's log."""
    environment = {
        "PATH": str(tmp_path),
        "TILEC_PTXAS": "",
        "TILEC_CACHE_DIR": str(tmp_path / "cache"),
        "LD_LIBRARY_PATH": str(ROOT / "build/test/mock"),
        "PYTHONPATH": f"{ROOT}/test/project/Inputs:{ROOT}/test/runtime",
        "OPENBLAS_NUM_THREADS": "1",
        "MOCK_CUDA_DEVICES": "80 90",
        "MOCK_CUDA_TRACE": "1",
        **{f"MOCK_CUDA_{name.upper()}": value for name, value in settings.items()},
    }
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), language]
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(params=["tilelang", "cutile", "triton"])
def run(request, tmp_path):
    return functools.partial(run_on_mock, tmp_path, request.param)


def launches(log):
    """The device and the stream of each."""
    found = re.findall(r"^launch \w+ on (\d) .* stream (\d+)", log, re.MULTILINE)
    return [(int(device), int(stream)) for device, stream in found]


def test_the_stream_is_read_at_each_launch_and_a_capture_is_not_broken(run):
    log = run("""
        os.environ["MOCK_CUDA_CAPTURING"] = "1"
        for streams[1] in (0, 64, 80):
            add(x, x, x)
        tensor = Exchange()
        tensor.shape, Exchange.stream = (8,), 96
        add(tensor, tensor, tensor)
        fails(add, x, tensor, x)
    """)
    assert launches(log) == [(1, 0), (1, 64), (1, 80), (1, 96)]
    assert re.search("error: argument 'b' .* another CUDA stream", log)


def test_devices_and_threads(run):
    log = run("""
        driver, context, device = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_int(-1)
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        driver.cuCtxPushCurrent_v2(context)
        add(x, x, x)
        assert driver.cuCtxGetDevice(ctypes.byref(device)) == 0 and device.value == 0

        other = CuPyArray(device=0)
        thread = threading.Thread(target=add, args=(other, other, other))
        thread.start()
        thread.join()
        fails(add, x, other, x)
        fails(add, x, x, x.host)
    """)
    assert launches(log) == [(1, 0), (0, 0)]
    assert re.findall(r"load linked (\w+) on (\d)", log) == [("sm_90a", "1"), ("sm_80", "0")]
    mixed_gpus, mixed_with_host = re.findall("error: (.*)", log)
    assert all(word in mixed_gpus for word in ("'b'", "cuda:0", "cuda:1"))
    assert "'c'" in mixed_with_host


def test_huge_grids(run):
    log = run("""
        out = CuPyArray(length=1, dtype=np.int32)
        for grid in (1, 70000, 1), (1, 1, 70000), (65600, 65500, 1), (4, 0, 4):
            fails(mark, out, grid)
    """)
    outcomes = re.findall(r"grid (\d+)x(\d+)x(\d+) threads (\d+)|error: (.*)", log)
    for (*grid, threads, error), blocks in zip(
        outcomes, (70000, 70000, 65600 * 65500), strict=True
    ):
        if error:
            assert "axis" in error and "limit" in error
        else:
            x, y, z = map(int, grid)
            assert x < 2**31 and y < 2**16 and z < 2**16
            assert x * y * z * int(threads) >= blocks  # A merged block has a thread at least.


def test_host_work_never_starts_the_driver_and_survives_a_fork(run):
    log = run("""
        def add_on_host(add):
            a, c = np.arange(2000, dtype=np.float16), np.zeros(2000, np.float16)
            add(a, a, c)
            return (c == a + a).all()

        def add_in_child():
            if os.fork() == 0:
                os._exit(not (add_on_host(add) and add_on_host(ADDS[sys.argv[1]]())))
            assert os.wait()[1] == 0

        add_in_child()
        assert add_on_host(add)
        assert "libcuda" not in open("/proc/self/maps").read()
        add(x, x, x)
        os.environ["TILEC_CACHE_SIZE"] = "0"
        add_in_child()
    """)
    assert log.count("init") == 1 and launches(log) == [(1, 0)]


@pytest.mark.parametrize("devices", ["", "90"])
def test_compiling_for_a_named_gpu_never_starts_the_driver(run, devices):
    code = """
        import small_kernels
        scale = getattr(small_kernels, f"{sys.argv[1]}_scale")(2)
        assert ".target sm_80" in scale.ask("ptx", np.ones(8, np.float32), arch="sm_80")
        assert "libcuda" not in open("/proc/self/maps").read()
    """
    assert run(code, devices=devices) == ""


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"version": "11080"}, ["CUDA 11.8", "CUDA 12.0"]),
        ({"devices": "61 61"}, ["capability 6.1", "needs compute capability"]),
        ({"refuse": "ptx", "version": "12010"}, ["load PTX ", "sm_90a", "CUDA 12.1"]),
    ],
)
def test_what_cannot_run_names_the_versions(run, settings, words):
    log = run("fails(add, x, x, x)", **settings)
    assert launches(log) == [] and all(word in log for word in words), log


@pytest.mark.parametrize("settings", [{"version": "12000"}, {"devices": "150 150"}])
def test_the_oldest_driver_and_an_unknown_gpu_get_ptx_that_they_take(run, settings):
    assert launches(run("add(x, x, x)", **settings)) == [(1, 0)]
