"""The autotuner on the mock driver, whose events count one microsecond for each block."""

import re

from test_mock_languages import run_on_mock

TUNED = """
import warnings
import tilec.triton as triton, tilec.triton.language as tl

@triton.autotune([triton.Config({"BLOCK": block}) for block in (-1, 2048, 8192)], ["n"])
@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 1, at < n)

def best(array):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fill[lambda meta: (16384 // abs(meta["BLOCK"]),)](array, 16384)
    print("best", fill.best_config.kwargs["BLOCK"], *(w.message for w in caught), flush=True)

x = CuPyArray(device=1, length=16384)
"""


def run(tmp_path, code, **settings):
    """The log up to each call of `best`, and what that printed."""
    log = run_on_mock(tmp_path, "triton", TUNED + code, **settings)
    return re.findall(r"(?s)(.*?)^best ([^\n]*)", log, re.MULTILINE) or log


def addresses(log):
    return re.findall(r"^launch .* params (\d+)", log, re.MULTILINE)


def test_trials_run_on_copies_on_the_arrays_stream(tmp_path):
    code = "streams[1] = 77; print('at', x.data.ptr); best(x); best(x)"
    (first, chosen), (second, _) = run(tmp_path, code, params="1")
    *trials, last = addresses(first)
    assert chosen == "8192" and f"at {last}" in first
    assert trials and last not in trials and all((int(a) - int(last)) % 256 == 0 for a in trials)
    assert set(re.findall(r"stream (\d+)", first)) == {"77"}
    assert first.rindex("load ") < first.index("launch ")
    assert addresses(second) == [last] and "event" not in second


def test_gpus_of_one_model_share_their_timings(tmp_path):
    code = "best(x); best(CuPyArray(device=0, length=16384))"
    assert ["event" in log for log, _ in run(tmp_path, code, devices="90 90")] == [True, False]
    assert ["event" in log for log, _ in run(tmp_path, code, devices="80 90")] == [False, True]


def test_a_capture_gets_an_untimed_config_or_the_stored_best(tmp_path):
    code = "best(x); del os.environ['MOCK_CUDA_CAPTURING']; best(x)"
    (captured, warned), (_, tuned) = run(tmp_path, code, capturing="1")
    assert warned.startswith("2048 `fill` cannot be tuned") and "before the capture" in warned
    assert captured.count("launch") == 1 and "event" not in captured and tuned == "8192"
    ((restarted, chosen),) = run(tmp_path, "best(x)", capturing="1")
    assert chosen == "8192" and restarted.count("launch") == 1


def test_no_memory_for_the_copies(tmp_path):
    log = run(tmp_path, "fails(best, x)", refuse="memory")
    assert re.search(r"8192.*cannot allocate \d+ bytes to time a kernel on cuda:1", log)
    assert "launch" not in log
