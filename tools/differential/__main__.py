"""Runs random kernels, and compares each target's results with NumPy's."""

from __future__ import annotations

import argparse
import itertools
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from .campaign import Campaign
from .case import Case
from .choices import Choices
from .coverage import FEATURES
from .execution import Setup, list_setups
from .generator import find_seeds, generate
from .generator.themes import THEMES
from .worker import Worker


def _parse_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="saved cases to run, in place of new ones")
    add("--count", type=int, default=100, help="how many kernels (default: 100)")
    add("--seed", type=int, default=0, help="the first kernel's seed (default: 0)")
    add("--seconds", type=float, default=math.inf, help="start no kernel after this long")
    add("--theme", action="append", choices=THEMES, help="skip other kernels; may be repeated")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    add(
        "--target",
        action="append",
        help="cpu, sim:ARCH, cuda or cuda:ARCH; may be repeated "
        "(default: cpu, and cuda or else sim:sm_90a)",
    )
    add("--min-hits", type=int, default=0, metavar="N", help="fail if a feature has fewer hits")
    add("--no-hits", action="store_true", help="count no hits, which saves nearly half the time")
    add(
        "--failures",
        type=Path,
        default=Path("build/fuzz"),
        metavar="FOLDER",
        help="default: build/fuzz",
    )
    add(
        "--shrink", type=float, default=60, metavar="SECONDS", help="for each failure (default: 60)"
    )
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for each run (default: 120)")
    add("--show", action="store_true", help="print the first kernel, and run nothing")
    return parser.parse_args(words)


def _find_targets() -> list[str]:
    import torch

    return ["cpu", "cuda" if torch.cuda.is_available() else "sim:sm_90a"]


def _replay(files: Sequence[Path], setups: Sequence[Setup], timeout: float) -> bool:
    passes = True
    with Worker(timeout) as worker:
        for file in files:
            for setup in setups:
                failure, _ = worker.check(Case.parse(file.read_text()), setup)
                print(f"{file}: {failure or f'{setup}: agrees'}")
                passes &= failure is None
    return passes


def _print_hits(hits: Mapping[str, int], fewest: int) -> None:
    for heading, features in FEATURES.items():
        print(f"\n{heading}")
        for name in features:
            print(f"  {hits[name]:6}  {name}{'  (too few)' * (hits[name] < fewest)}")


def main(words: Sequence[str] | None = None) -> int:
    options = _parse_arguments(words)
    seeds = find_seeds(options.seed, options.theme or THEMES)
    if options.show:
        print(generate(Choices(next(seeds))))
        return 0
    setups = [
        setup for target in options.target or _find_targets() for setup in list_setups(target)
    ]
    if options.files:
        return 0 if _replay(options.files, setups, options.timeout) else 1

    campaign = Campaign(
        setups, options.failures, options.timeout, options.shrink, not options.no_hits
    )
    campaign.run(list(itertools.islice(seeds, options.count)), options.jobs, options.seconds)
    if campaign.is_traced:
        _print_hits(campaign.hits, options.min_hits)
    agreed = campaign.checked - campaign.failures.total()
    where = "; ".join(map(str, setups))
    print(f"\n{agreed} of {campaign.checked} kernels agree with NumPy on {where}")
    for kind, count in campaign.failures.most_common():
        print(f"  {count:6}  {kind}")
    rare = [
        name
        for group in FEATURES.values()
        for name in group
        if campaign.hits[name] < options.min_hits
    ]
    if rare:
        print(f"{len(rare)} features have fewer than {options.min_hits} hits")
    return 1 if campaign.failures or rare else 0


if __name__ == "__main__":
    sys.exit(main())
