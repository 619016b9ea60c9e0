"""Checks a range of seeds on several workers, and keeps each failure as a file."""

from __future__ import annotations

import collections
import concurrent.futures
import dataclasses
import math
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .case import Case
from .choices import Choices, Tree
from .execution import Failure, Setup
from .generator import generate
from .shrinking import shrink
from .worker import Worker

# More failures of one kind are kept as they are, since they are likely to have the same cause.
_MOST_SHRUNK = 4
_PROGRESS_STEP = 250


@dataclasses.dataclass
class Campaign:
    setups: Sequence[Setup]
    folder: Path
    timeout: float
    shrink_seconds: float
    is_traced: bool
    hits: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    """For each feature, how many kernels hit it and were right."""
    failures: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    """By kind."""
    checked: int = 0
    _lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def run(self, seeds: Sequence[int], jobs: int, seconds: float = math.inf) -> None:
        """Starts no kernel after so many seconds."""
        left, deadline = iter(seeds), time.monotonic() + seconds
        with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
            try:
                for job in [pool.submit(self._work, left, deadline) for _ in range(jobs)]:
                    job.result()
            finally:
                collections.deque(left, maxlen=0)  # Lets the other jobs end.

    def _work(self, seeds: Iterator[int], deadline: float) -> None:
        with Worker(self.timeout) as worker:
            for seed in seeds:
                if time.monotonic() > deadline:
                    return
                features = self._check(worker, seed)
                with self._lock:
                    self.hits.update(features)
                    self.checked += 1
                    if self.checked % _PROGRESS_STEP == 0:
                        print(f"{self.checked} kernels checked", flush=True)

    def _check(self, worker: Worker, seed: int) -> set[str]:
        choices, features = Choices(seed), set[str]()
        case = generate(choices)
        for setup in self.setups:
            failure, hit = worker.check(case, setup, self.is_traced and setup.target != "cpu")
            if failure:
                self._report(worker, seed, choices.made, case, failure)
                return set()
            features |= hit
        return features

    def _report(self, worker: Worker, seed: int, tree: Tree, case: Case, failure: Failure) -> None:
        path = self._save(f"{seed}.mlir", case, failure)
        print(f"seed {seed}: {failure.setup}: {failure.summary}; see {path}", flush=True)
        with self._lock:
            self.failures[failure.kind] += 1
            if self.failures[failure.kind] > _MOST_SHRUNK or not self.shrink_seconds:
                return

        def fails(smaller: Case) -> bool:
            other, _ = worker.check(smaller, failure.setup)
            if not other or other.kind != failure.kind:
                return False
            self._save(f"{seed}-shrunk.mlir", smaller, other)
            return True

        shrink(tree, fails, self.shrink_seconds)

    def _save(self, name: str, case: Case, failure: Failure) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        report = "".join(f"// {line}\n" for line in str(failure).splitlines())
        # The report comes last, so that the lines that it names stay where they are.
        (self.folder / name).write_text(f"{case}\n{report}")
        return self.folder / name
