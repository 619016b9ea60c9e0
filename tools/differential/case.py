"""A kernel with its arguments and its meaning. As text, it is MLIR with the rest in comments."""

from __future__ import annotations

import dataclasses
import json
import zlib
from typing import Any

import numpy as np

from . import reference

# Elements on each side of an array, which no kernel may change. It keeps the storage's alignment.
MARGIN = 64
_ALIGNMENT = 256
_ARGUMENT, _TWIN = "// argument: ", "// numpy: "

Storages = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Scalar:
    name: str
    dtype: str
    value: int


@dataclasses.dataclass(frozen=True)
class View:
    """An array argument. Views that name one storage are aliases."""

    name: str
    dtype: str
    storage: str
    shape: list[int]
    strides: list[int]
    skew: int
    """How many elements past an aligned address it starts."""
    is_pointer: bool
    limit: int = 100
    """How large its elements may be."""
    lowest: int | None = None
    """By default, minus the limit."""

    @property
    def start(self) -> int:
        return MARGIN + self.skew

    @property
    def span(self) -> int:
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def allocate(self) -> Any:
        size, dtype = self.start + self.span + MARGIN, np.dtype(reference.DTYPES[self.dtype])
        raw = np.empty(size * dtype.itemsize + _ALIGNMENT, np.uint8)
        storage = raw[-raw.ctypes.data % _ALIGNMENT :][: size * dtype.itemsize].view(dtype)
        numbers = np.random.RandomState(zlib.crc32(self.storage.encode()))
        lowest = -self.limit if self.lowest is None else self.lowest
        storage[:] = numbers.randint(lowest, self.limit + 1, size)
        return storage

    def of(self, storage: Any) -> Any:
        strides = [stride * storage.itemsize for stride in self.strides]
        return np.ndarray(
            self.shape, storage.dtype, storage[self.start :].view(np.uint8), 0, strides
        )


@dataclasses.dataclass(frozen=True)
class Case:
    mlir: str
    twin: str
    """The same program in NumPy."""
    arguments: tuple[Scalar | View, ...]

    def allocate(self) -> Storages:
        return {view.storage: view.allocate() for view in self.arguments if isinstance(view, View)}

    def expect(self) -> Storages:
        """What the storages hold after the kernel."""
        storages, names = self.allocate(), dict(reference.NAMES)
        for argument in self.arguments:
            if isinstance(argument, Scalar):
                names[argument.name] = reference.DTYPES[argument.dtype](argument.value)
            elif argument.is_pointer:
                names[argument.name] = storages[argument.storage][argument.start : -MARGIN]
            else:
                names[argument.name] = argument.of(storages[argument.storage])
        with np.errstate(over="ignore"):
            exec(self.twin, names)
        return storages

    def __str__(self) -> str:
        arguments = [_ARGUMENT + json.dumps(dataclasses.asdict(each)) for each in self.arguments]
        twin = [_TWIN + line for line in self.twin.splitlines()]
        return "\n".join([self.mlir, "", *arguments, "", *twin, ""])

    @staticmethod
    def parse(text: str) -> Case:
        def after(prefix: str) -> list[str]:
            return [line[len(prefix) :] for line in text.splitlines() if line.startswith(prefix)]

        fields = map(json.loads, after(_ARGUMENT))
        return Case(
            "\n".join(
                s for s in text.splitlines() if not s.startswith((_ARGUMENT, _TWIN))
            ).rstrip(),
            "\n".join(after(_TWIN)),
            tuple(Scalar(**each) if "value" in each else View(**each) for each in fields),
        )
