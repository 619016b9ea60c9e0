"""Liger-Kernel's Triton ops, unedited, on tilec and on the real Triton.

The package `liger_kernel` must be importable.
"""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Iterator

from groups import languages, loading
from groups.liger_ops import ODD, TEN
from table import Row, Times, WrongResultError, geometric_mean


def rows(device: str = "cuda") -> Iterator[Row]:
    lacks = loading.lacks(device, triton=True)
    lacks = lacks or (None if importlib.util.find_spec("liger_kernel") else "Liger-Kernel")
    measures = {name: functools.partial(_measure, device, name) for name in TEN}
    for name, measure in measures.items():
        yield Row(f"liger {name}", "Triton", measure, 0.85, 1.0, lacks)
    mean = functools.partial(geometric_mean, list(measures.values()))
    yield Row("liger geometric mean", "Triton", mean, 1.0, 1.25, lacks)
    yield Row(f"liger {ODD}", "Triton", functools.partial(_measure, device, ODD), 1.3, 2.0, lacks)
    busy = functools.partial(_measure, device, f"{ODD} kernels")
    yield Row(f"liger {ODD} kernels", "Triton", busy, None, None, lacks)
    compiling = functools.partial(_compiling, device)
    yield Row("liger cold compile", "Triton", compiling, 1 / 0.6, 1 / 0.25, lacks)


@functools.cache
def _times_us(device: str) -> dict[str, float]:
    try:
        return languages.run_fresh("groups.liger_process", device)
    except WrongResultError as error:  # Otherwise each row would run it again.
        print(error, file=sys.stderr)
        return {}


def _measure(device: str, key: str) -> Times:
    times = _times_us(device)
    if f"tilec {key}" not in times:
        raise WrongResultError("the process gave no time; its error is above")
    return Times(times[f"tilec {key}"], times[f"real {key}"])


def _compiling(device: str) -> Times:
    times = [_measure(device, f"{name} compile") for name in TEN]
    return Times(sum(each.ours_us for each in times), sum(each.peer_us for each in times))
