"""Shows that generated kernels would catch a bug in each pass."""

import dataclasses
import functools
import itertools
import re
import subprocess

import pytest
from differential.choices import Choices
from differential.execution import Setup, check, check_and_trace
from differential.generator import find_seeds, generate
from differential.generator.themes import THEMES
from installed import find_tool
from planted_faults import FAULTS, SIMULATOR

MOST_SEEDS = 300


@functools.cache
def trace_seed(seed, setup):
    case = generate(Choices(seed))
    failure, trace = check_and_trace(case, setup)
    assert failure is None, f"seed {seed}: {failure}"
    return case, trace


def list_tile_stages(trace):
    stages = list(trace.stages)
    return stages[1 : next(n for n, stage in enumerate(stages) if stage.startswith("convert"))]


def run_opt(ir, *options):
    done = subprocess.run(
        [find_tool("tile-opt"), *options], input=ir, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def finish(trace, stage, ir):
    """Runs the passes that follow, where a compile would repair the fault by starting earlier."""
    stages = list_tile_stages(trace)
    is_planned = "tile-merge-blocks" in stages[: stages.index(stage)]
    later = stages[stages.index(stage) + 1 :] if is_planned else []
    return run_opt(ir, *("--" + re.sub(r"-\d+$", "", name) for name in later))


def run_with(fault, case, trace, ir):
    ir = ir if fault.is_invalid else finish(trace, fault.stage, ir)
    return check(dataclasses.replace(case, mlir=ir), fault.setup)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault.stage} {fault.bug}")
def test_catches(fault):
    for seed in itertools.islice(find_seeds(fault.seed, fault.themes), MOST_SEEDS):
        case, trace = trace_seed(seed, fault.setup)
        faulty = fault.plant(trace)
        if faulty and (failure := run_with(fault, case, trace, faulty)):
            assert failure.is_rejection == fault.is_invalid, failure
            # The fault is the cause, and not the detour.
            assert run_with(fault, case, trace, trace.after(fault.stage)) is None
            print(f"seed {seed} shows that {fault.stage} {fault.bug}: {failure.summary}")
            return
    pytest.fail(f"no kernel shows that {fault.stage} {fault.bug}")


def test_each_pass_has_a_fault():
    traces = [trace_seed(FAULTS[0].seed, setup)[1] for setup in (SIMULATOR, Setup("cpu"))]
    stages = {re.sub(r"-\d+$", "", stage) for trace in traces for stage in list_tile_stages(trace)}
    assert stages == {fault.stage for fault in FAULTS}


@pytest.mark.parametrize("theme", THEMES)
def test_each_stage_parses(theme):
    _, trace = trace_seed(next(find_seeds(0, [theme])), SIMULATOR)
    run_opt("// -----\n".join(f"{ir}\n" for ir in trace.stages.values()), "--split-input-file")
