"""The autotuner on the mock driver, whose events count one microsecond for each block."""

import re
from typing import NamedTuple

import pytest
from test_mock_languages import run_on_mock

# Each defines `tuned(array)`, which launches the best config.
TUNED = {
    "triton": """
import tilec.triton as triton, tilec.triton.language as tl

@triton.autotune([triton.Config({"BLOCK": block}) for block in BLOCKS], ["n"])
@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 1, at < n)

def tuned(array):
    fill[lambda meta: (16384 // abs(meta["BLOCK"]),)](array, 16384)
""",
    "tilelang": """
import tilec.tilelang as tilelang, tilec.tilelang.language as T

@tilelang.autotune(configs=[{"block": block} for block in BLOCKS])
@tilelang.jit
def fill(x: T.Tensor((16384,), T.float16), block):
    assert block > 0
    with T.Kernel(16384 // block) as b:
        T.fill(x[b * block : (b + 1) * block], 1)

tuned = fill
""",
    "cutile": """
import tilec.cutile as ct

@ct.kernel
def fill(x, block: ct.Constant[int]):
    ct.store(x, ct.bid(0), ct.ones(block, ct.float16))

def tuned(array):
    grid = lambda block: (16384 // abs(block),)
    block = ct.tune.exhaustive_search(BLOCKS, None, grid, fill, lambda b: (array, b)).best.config
    ct.launch(None, grid(block), fill, (array, block))
""",
}

BEST = """
import warnings

def best(array):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tuned(array)
    print("warned:", *(w.message for w in caught), flush=True)

x = CuPyArray(device=1, length=16384)
"""


class Call(NamedTuple):
    log: str
    block: int
    """That of the last launch."""
    warnings: str


@pytest.fixture(params=TUNED)
def run(request, tmp_path):
    def run(code, **settings):
        """What each call of `best` did, or the whole log if none returned."""
        code = "BLOCKS = -1, 2048, 8192" + TUNED[request.param] + BEST + code
        log = run_on_mock(tmp_path, request.param, code, **settings)
        calls = re.findall(r"(?s)(.*?)^warned: ?([^\n]*)", log, re.MULTILINE)
        return [
            Call(part, 16384 // int(re.findall(r"grid (\d+)", part)[-1]), warned)
            for part, warned in calls
        ] or log

    return run


def addresses(log):
    return re.findall(r"^launch .* params (\d+)", log, re.MULTILINE)


def test_trials_run_on_copies_on_the_arrays_stream(run):
    code = "streams[1] = 77; print('at', x.data.ptr); best(x); best(x)"
    (first, chosen, _), (second, *_) = run(code, params="1")
    *trials, last = addresses(first)
    assert chosen == 8192 and f"at {last}" in first
    assert trials and last not in trials and all((int(a) - int(last)) % 256 == 0 for a in trials)
    assert set(re.findall(r"stream (\d+)", first)) == {"77"}
    assert first.rindex("load ") < first.index("launch ")
    assert addresses(second) == [last] and "event" not in second


def test_gpus_of_one_model_share_their_timings(run):
    code = "best(x); best(CuPyArray(device=0, length=16384))"
    assert ["event" in call.log for call in run(code, devices="90 90")] == [True, False]
    assert ["event" in call.log for call in run(code, devices="80 90")] == [False, True]


def test_a_capture_gets_an_untimed_config_or_the_stored_best(run):
    code = "best(x); del os.environ['MOCK_CUDA_CAPTURING']; best(x)"
    captured, tuned = run(code, capturing="1")
    assert re.match("`fill` cannot be tuned.*before the capture", captured.warnings)
    assert captured.log.count("launch") == 1 and "event" not in captured.log
    assert (captured.block, tuned.block, tuned.warnings) == (2048, 8192, "")
    (restarted,) = run("best(x)", capturing="1")
    assert (restarted.block, restarted.warnings, restarted.log.count("launch")) == (8192, "", 1)


def test_no_memory_for_the_copies(run):
    log = run("fails(best, x)", refuse="memory")
    assert re.search(r"8192.*cannot allocate \d+ bytes to time a kernel on cuda:1", log)
    assert "launch" not in log
