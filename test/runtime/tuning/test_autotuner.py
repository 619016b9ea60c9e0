"""What the autotuner promises, through each language."""

import io
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from tuned_kernels import LANGUAGES, configs_for, fresh, winner, winner_after

import tilec
from tilec.tuning import timings


@pytest.fixture(params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture
def tune(language):
    return LANGUAGES[language]


def timed(log):
    """How many configs each search has timed."""
    return [int(count) for count in re.findall(r"timed (\d+) of", log)]


def test_the_first_call_is_one_run_of_the_winner(target, tune):
    run, arrays = tune(configs_for(32, 64, 96)), fresh(64, target.device)
    for runs in (1, 2):
        run(*arrays)
        best = winner_after(runs, *arrays)
        assert best == 64 or target.is_simulator


def test_failing_configs_are_skipped_and_listed(target, tune, capsys):
    configs = [*configs_for(0), *configs_for(64, block=1 << 21), *configs_for(60)]
    assert winner(tune(configs), 64, target.device) == 60
    first, second = (line for line in capsys.readouterr().err.splitlines() if "skipped" in line)
    assert re.search(r"favorite\W+0, .*no favorite", first)
    assert re.search(r"block\W+2097152.*tuned_kernels.py:\d+.*elements", second)


def test_with_no_config_left_the_error_has_each_reason(tune):
    arrays = fresh(64)
    with pytest.raises(tilec.TuningError, match=r"(?s)no favorite.*2097152.*elements") as raised:
        tune([*configs_for(0), *configs_for(64, block=1 << 21)])(*arrays)
    assert raised.value.location.file.endswith("tuned_kernels.py")
    assert winner_after(0, *arrays) == 0


def test_a_bad_call_is_not_blamed_on_the_configs(tune):
    x, count, mark = fresh(64)
    x = x.numpy()
    x.flags.writeable = False
    with pytest.raises(tilec.ArgumentError, match="read-only"):
        tune(configs_for(32, 64))(x, count, mark)


def restart(language, device, *favorites):
    """Starts a process that prints the winner for two sizes and two dtypes."""
    code = f"""
import torch
from tuned_kernels import *
run = LANGUAGES[{language!r}](configs_for(*{favorites}))
print(*(winner(run, n, {device!r}, d) for n in (32, 96) for d in (torch.float32, torch.int32)))
"""
    command, pipe = [sys.executable, "-c", code], subprocess.PIPE
    return subprocess.Popen(command, cwd=Path(__file__).parent, stdout=pipe, stderr=pipe, text=True)


def finish(process):
    winners, log = process.communicate(timeout=300)
    assert process.returncode == 0, log
    return winners.strip(), timed(log)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_results_outlive_the_process(language, device):
    assert finish(restart(language, device, 32, 80)) == ("32 32 80 80", [2, 2, 2, 2])
    assert finish(restart(language, device, 80, 32)) == ("32 32 80 80", [])
    assert finish(restart(language, device, 32, 96, 80)) == ("32 32 96 96", [1, 1, 1, 1])


def test_processes_that_share_a_cache_time_each_config_once():
    outcomes = [*map(finish, [restart("triton", "cpu", 32, 96) for _ in range(3)])]
    assert [winners for winners, _ in outcomes] == ["32 32 96 96"] * 3
    assert [count for _, counts in outcomes for count in counts] == [2, 2, 2, 2]
    assert finish(restart("triton", "cpu", 32, 96)) == ("32 32 96 96", [])


def test_each_target_and_schedule_has_its_own_results(tune, monkeypatch, capsys):
    run = tune(configs_for(63, 64))
    for target, schedule, expected in [
        ("cpu", "auto", [2]),
        ("sim:sm_80", "auto", [2]),
        ("cpu", "exact", [2]),
        ("cpu", "auto", []),
    ]:
        monkeypatch.setenv("TILEC_TARGET", target)
        monkeypatch.setenv("TILEC_SCHEDULE", schedule)
        winner(run, 64)
        assert timed(capsys.readouterr().err) == expected


def test_changed_code_is_timed_again(monkeypatch, capsys):
    for steps in (2000, 2000, 2001):
        monkeypatch.setattr("tuned_kernels.IDLE", steps)
        winner(LANGUAGES["cutile"](configs_for(32, 64)), 64)
    assert timed(capsys.readouterr().err) == [2, 2]


def test_code_that_only_moved_is_not(tmp_path, capsys):
    text = Path(__file__).with_name("tuned_kernels.py").read_text()
    for lines in range(2):
        path, module = tmp_path / f"moved{lines}.py", {}
        path.write_text("\n" * lines + text)
        exec(compile(path.read_text(), path, "exec"), module)
        winner(module["with_triton"](configs_for(32, 64)), 64)
    assert timed(capsys.readouterr().err) == [2]


@pytest.mark.parametrize(
    "damage",
    [
        *("truncated", "format", "{}", '{"microseconds": [-1]}', "[1"),
        pytest.param(json.dumps({"microseconds": [10**400]}), id="huge"),
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_an_entry_that_cannot_be_trusted_is_timed_again(cold_cache, monkeypatch, capsys, damage):
    stored, store = [], tilec._native.cache_store
    monkeypatch.setattr(tilec._native, "cache_store", lambda *a: [store(*a), stored.append(a)])
    winner(LANGUAGES["triton"](configs_for(32, 64)), 64)
    key, value = stored[0]
    assert json.loads(key)[:2] == ["timing", 1] and json.loads(value)["microseconds"]
    if damage == "truncated":
        for path in cold_cache.iterdir():
            path.write_bytes(path.read_bytes()[:-1])
    elif damage == "format":
        monkeypatch.setattr(timings, "FORMAT", 2)
    else:
        store(key, damage)
    assert winner(LANGUAGES["triton"](configs_for(32, 64)), 64) == 64
    assert timed(capsys.readouterr().err) == [2, 2 if damage in ("truncated", "format") else 1]


def test_it_works_with_the_cache_off(tune, monkeypatch, cold_cache):
    monkeypatch.setenv("TILEC_CACHE_SIZE", "0")
    assert winner(tune(configs_for(32, 64)), 64) == 64
    assert not cold_cache.exists()


def test_four_threads_make_the_first_call(target, language, tune, capsys):
    run, start = tune(configs_for(60, 64)), threading.Barrier(4)

    def call(_):
        start.wait()
        return winner(run, 64, target.device)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(call, range(4))) <= {60, 64}
    assert timed(capsys.readouterr().err) == [2] or language == "cutile"  # which is no decorator


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_configs_compile_in_parallel(tune, monkeypatch):
    both, prepare = threading.Barrier(2), tilec.Kernel._prepare

    def meet(kernel, *request):
        assert kernel.variant_count == 0
        both.wait(timeout=60)
        prepare(kernel, *request)
        assert kernel.variant_count == 1

    monkeypatch.setattr(tilec.Kernel, "_prepare", meet)
    assert winner(tune(configs_for(32, 64)), 64) == 64


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_is_one_line_on_a_terminal(tune, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    winner(tune(configs_for(32, 64)), 64)
    _, *steps, erased = sys.stderr.getvalue().split("\r\033[K")
    assert [step.removeprefix("tilec: tuning `bump`: ") for step in steps] == [
        f"{activity} {n} of 2 configs" for activity in ("compiling", "timing") for n in (1, 2)
    ]
    assert re.fullmatch(r"tilec: .* timed 2 of 2 configs in .* s; the best .*64.*\n", erased)


def test_progress_can_be_switched_off(tune, monkeypatch, capsys):
    monkeypatch.setenv("TILEC_PROGRESS", "0")
    winner(tune(configs_for(0, 64)), 64)
    assert capsys.readouterr() == ("", "")


@pytest.mark.gpu
def test_a_first_call_in_a_capture_leaves_it_valid(tune, capsys):
    run, arrays, graph = tune(configs_for(0, 32, 64)), fresh(64, "cuda"), torch.cuda.CUDAGraph()
    with pytest.warns(UserWarning, match="before the capture"), torch.cuda.graph(graph):
        run(*arrays)
    graph.replay()
    graph.replay()
    assert winner_after(2, *arrays) == 32
    assert timed(capsys.readouterr().err) == []
    assert winner(run, 64, "cuda") == 64


@pytest.mark.gpu
def test_trials_follow_the_work_queued_on_a_side_stream(tune):
    with torch.cuda.stream(torch.cuda.Stream()):
        x, count, mark = fresh(64, "cuda")
        x -= 5
        torch.cuda._sleep(50_000_000)
        x += 5
        tune(configs_for(32, 64))(x, count, mark)
        assert winner_after(1, x, count, mark) == 64
