"""Attention's forward pass in each language, against the real Triton and cuDNN.

Beside the three examples, "plain" is the real Triton's kernel on tilec.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from functools import partial

from groups import languages, loading
from groups.attention_kernels import CONFIGS
from groups.attention_problem import Problem, example_us, problems, sdpa
from table import Row, Times, WrongResultError, geometric_mean


def rows(device: str = "cuda") -> Iterator[Row]:
    no_gpu, no_triton = loading.lacks(device), loading.lacks(device, triton=True)
    for language in (*loading.LANGUAGES, "plain"):
        name = f"attention forward {language}"
        measures = {each: partial(_measure, each, language, "real") for each in problems(device)}
        for problem, measure in measures.items():
            yield Row(f"{name} {problem}", "Triton", measure, 1.0, None, no_triton)
        mean = partial(geometric_mean, list(measures.values()))
        yield Row(f"{name} geometric mean", "Triton", mean, 1.1, None, no_triton)
        for problem in measures:
            measure = partial(_measure, problem, language, "cuDNN")
            yield Row(f"{name} {problem} cuDNN", "cuDNN", measure, None, 1.03, no_gpu)
    for language in loading.LANGUAGES:
        name, measure = f"attention cold compile {language}", partial(_compiling, device, language)
        yield Row(name, "Triton", measure, 1 / 0.8, 1 / 0.35, no_triton)
        yield Row(f"{name} further", "Triton", partial(measure, " further"), None, None, no_triton)


def _measure(problem: Problem, language: str, peer: str) -> Times:
    return Times(_time_us(problem, language), _time_us(problem, peer), flops=problem.flops)


@functools.cache
def _time_us(problem: Problem, contender: str) -> float:
    if contender in loading.LANGUAGES:
        return example_us(problem, contender)
    if contender == "cuDNN":
        return problem.time_us(partial(sdpa, "cuDNN"))
    return _best_us(problem, "triton" if contender == "plain" else contender)


def _best_us(problem: Problem, language: str) -> float:
    attention = loading.kernels("attention_kernels", language).attention
    times, notes = {}, []
    for config in CONFIGS:
        try:
            times[config] = problem.time_us(partial(attention, config), rounds=1)
            notes.append(f"{config}: {times[config]:.1f} µs")
        except WrongResultError as error:
            raise WrongResultError(f"{config}: {error}") from error
        except Exception as error:  # Each compiler has its own for a tile that does not fit.
            notes.append(f"{config}: {error}".partition("\n")[0])
    print(f"  {'Triton' if language == 'real' else 'tilec'}:", "; ".join(notes), flush=True)
    if not times:
        raise WrongResultError("no configuration runs")
    # The least of several noisy times is biased, so the winner is timed afresh.
    return problem.time_us(partial(attention, min(times, key=times.__getitem__)))


@functools.cache
def _compile_us(device: str) -> dict[str, float]:
    return languages.run_fresh("groups.attention_process", device)


def _compiling(device: str, language: str, which: str = "") -> Times:
    times = _compile_us(device)
    if failed := [each for each in (language, "real") if each + which not in times]:
        raise WrongResultError(f"{failed[0]} fails; `python -m groups.attention_process` says why")
    return Times(times[language + which], times["real" + which])
