"""What the search needs of a config, and the parts that keys are made of."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tilec import _native
from tilec.kernel import Kernel

PLAIN = frozenset({int, float, bool, str, type(None)})
_ADDRESS = re.compile(" at 0x[0-9a-f]+")


class Candidate:
    """One config, traced. Only `kernel` is used from another thread than the caller's."""

    def __init__(
        self, kernel: Kernel, problem: object, device: int | None, target: str | None = None
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        """With the kernel's code and the device, it says whether a stored timing applies."""
        self.device = device
        self.target = target

    def arguments(self) -> Sequence[object]:
        """Asked at each need, so that arrays made for one config do not pile up."""
        raise NotImplementedError

    @contextmanager
    def trial(self) -> Iterator[Sequence[object]]:
        """Surrounds the timed runs, and gives their arguments."""
        yield self.arguments()

    def check(self) -> None:
        """Raises if the kernel's results are wrong."""

    def is_captured(self, stream: object) -> bool:
        """Whether a launch would go into a CUDA graph."""
        return self.kernel._is_captured(tuple(self.arguments()), stream)


def outline(value: object) -> object:
    """A hashable stand-in that is the same in every process. Arrays give dtype and layout."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, tuple | list):
        return tuple(map(outline, value))
    if array := _native.describe(value):
        return array[:3]
    if isinstance(value, dict):
        return tuple(sorted((str(name), outline(item)) for name, item in value.items()))
    return _ADDRESS.sub("", repr(value))


def outline_of_launch(arguments: Iterable[object]) -> object:
    """Leaves out the values of floats, which are data and not sizes."""
    return tuple("float" if isinstance(value, float) else outline(value) for value in arguments)


def device_of(values: Iterable[object]) -> int | None:
    """The GPU that holds the first array, or None for the host."""
    for value in values:
        if type(value) not in PLAIN and (array := _native.describe(value)):
            return array[3] if array[3] >= 0 else None
    return None


def place_of(device: int | None) -> tuple[int | str, str]:
    """Where and how this process would now run a kernel on the arrays of `device`."""
    where = os.environ.get("TILEC_TARGET") or "cpu" if device is None else device
    return where, os.environ.get("TILEC_SCHEDULE") or "auto"
