"""Times tilec beside its peers, in one run, and checks each result before it is timed.

A ratio is the peer's time over tilec's, so more is better. The exit status is 1 if a result is
wrong or a row fails; a missed target only shows in the table.
"""

from __future__ import annotations

import argparse
import collections
import platform
import re
import sys
import time
import traceback
from pathlib import Path

import torch

import tilec
from groups import (
    attention,
    attention_backward,
    attention_variants,
    compile_scaling,
    compile_time,
    convolution,
    cooperative,
    cpu,
    deployment,
    elementwise,
    gemm,
    languages,
    liger,
    linalg,
    quantized,
    wheel_size,
)
from table import HEADER, Row, WrongResultError

GROUPS = (
    elementwise,
    cooperative,
    gemm,
    linalg,
    attention,
    attention_variants,
    attention_backward,
    quantized,
    convolution,
    liger,
    cpu,
    compile_time,
    compile_scaling,
    languages,
    deployment,
    wheel_size,
)
"""Each module has a `rows()` that yields `Row`s."""


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return (
        f"{gpu}; {cpu[1] if cpu else platform.machine()}; "
        f"tilec {tilec.__version__}; PyTorch {torch.__version__}"
    )


def run(row: Row) -> str:
    """Prints the row and returns its verdict."""
    try:
        times = row.measure()
    except WrongResultError as error:
        print(f"{row.name}: WRONG: {error}", flush=True)
        return "WRONG"
    except Exception:  # The other rows are still worth their time.
        print(f"{row.name}: FAILED: {traceback.format_exc(limit=-3)}", flush=True)
        return "FAILED"
    print(row.format(times), flush=True)
    return row.verdict(times)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", metavar="PATTERN", help="run the rows whose names hold all of these"
    )
    parser.add_argument(
        "--or",
        dest="alternatives",
        action="append",
        nargs="+",
        default=[],
        metavar="PATTERN",
        help="and those whose names hold all of these; may be repeated",
    )
    parser.add_argument("--list", action="store_true", help="print the rows' names and stop")
    options = parser.parse_args()

    rows = [row for group in GROUPS for row in group.rows()]
    if choices := [each for each in (options.patterns, *options.alternatives) if each]:
        rows = [row for row in rows if any(all(p in row.name for p in each) for each in choices)]
    if not rows:
        parser.error("no row matches; --list shows them all")
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0

    print(describe_machine(), HEADER, sep="\n\n")
    torch.manual_seed(0)
    start = time.perf_counter()
    verdicts = collections.Counter(run(row) for row in rows if not row.lacks)
    skipped = collections.Counter(row.lacks for row in rows if row.lacks)
    summary = [f"{count} {verdict}" for verdict, count in verdicts.items()]
    summary += [f"{count} skipped for lack of {what}" for what, count in skipped.items()]
    print(f"\nRows: {', '.join(summary)}; in {time.perf_counter() - start:.0f} s")
    return int("WRONG" in verdicts or "FAILED" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
