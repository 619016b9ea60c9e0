"""Fuzzes what tilec parses, under ASan and UBSan. Each fuzzer stops at its first finding."""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
import sys
from pathlib import Path

from .seeds import BUILD, SEEDS

_LONGEST_INPUT = 8192


def _seed(name: str, corpus: Path) -> None:
    seeds = [seed for seed in SEEDS[name]() if 0 < len(seed) <= _LONGEST_INPUT]
    if not seeds:
        sys.exit(f"error: found no seeds for {name}")
    corpus.mkdir(parents=True)
    for seed in seeds:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def _fuzz(name: str, seconds: int) -> bool:
    folder = BUILD / "fuzz" / name
    corpus, log = folder / "corpus", folder / "log"
    if not corpus.exists():
        _seed(name, corpus)
    command = [
        str(BUILD / "bin" / f"fuzz-{name}"),
        str(corpus),
        f"-artifact_prefix={folder}/",
        f"-max_len={_LONGEST_INPUT}",
        f"-max_total_time={seconds}",
        "-print_funcs=0",
        "-timeout=60",
    ]
    with log.open("wb") as output:
        passed = subprocess.run(command, stderr=output, check=False).returncode == 0
    lines = log.read_text(errors="replace").splitlines()
    if not passed:
        # Without the lines of progress.
        print(*(line for line in lines[-200:] if not re.match(r"#\d+\t", line)), sep="\n")
    print(f"{name}: {lines[-1] if passed else f'FAILED, see {log}'}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz-parsers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=120, help="for each (default: 120)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SEEDS]:
        parser.error(f"there is no fuzzer '{unknown[0]}'; expected one of {', '.join(SEEDS)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    passed = [_fuzz(name, options.seconds) for name in options.names or SEEDS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
