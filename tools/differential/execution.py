"""Runs one case on one target, in this process."""

from __future__ import annotations

import dataclasses
import os
import re
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import tilec
from tilec.errors import CompileError, TileError

from .case import Case, Scalar, Storages, View
from .coverage import Trace

_MISMATCH = "wrong results"


@dataclasses.dataclass(frozen=True)
class Setup:
    target: str
    schedule: str = "auto"

    @property
    def is_gpu(self) -> bool:
        return self.target.startswith("cuda")

    def __str__(self) -> str:
        return self.target if self.target == "cpu" else f"{self.target}, {self.schedule}"


def list_setups(target: str) -> list[Setup]:
    return [Setup(target)] if target == "cpu" else [Setup(target), Setup(target, "exact")]


@dataclasses.dataclass(frozen=True)
class Failure:
    setup: Setup
    summary: str
    details: str = ""
    is_rejection: bool = False
    """Whether the compiler gave an error."""

    @property
    def is_mismatch(self) -> bool:
        return self.summary == _MISMATCH

    @property
    def kind(self) -> str:
        """The summary with no names or numbers, which is alike for failures of one cause."""
        return re.sub(r"\S*\d\S*", "_", self.summary)[:100]

    def __str__(self) -> str:
        return f"{self.setup}: {self.summary}\n{self.details}".rstrip()


def bind(case: Case, storages: Storages) -> list[Any]:
    """The arguments of a call, as views of NumPy's or PyTorch's storages."""

    def view(argument: View) -> Any:
        storage = storages[argument.storage]
        if isinstance(storage, np.ndarray):
            return argument.of(storage)
        return storage.as_strided(argument.shape, argument.strides, argument.start)

    return [each.value if isinstance(each, Scalar) else view(each) for each in case.arguments]


def run(case: Case, setup: Setup) -> Storages:
    # Naming a target also compiles a variant that these arguments may never run, but it is the
    # only way to give a GPU the code of an older one.
    named = setup.target if setup.target.startswith("cuda:") else None
    kernel = tilec.compile(case.mlir, entry="k", target=named, schedule=setup.schedule)
    storages = case.allocate()
    if not setup.is_gpu:
        with mock.patch.dict(os.environ, TILEC_TARGET=setup.target):
            kernel(*bind(case, storages))
        return storages
    import torch

    # They travel as bytes, since PyTorch converts no array of `ml_dtypes`.
    tensors = {
        name: torch.from_numpy(storage.view(np.uint8))
        .cuda()
        .view(getattr(torch, storage.dtype.name))
        for name, storage in storages.items()
    }
    kernel(*bind(case, tensors))
    return {
        name: tensor.view(torch.uint8).cpu().numpy().view(storages[name].dtype)
        for name, tensor in tensors.items()
    }


def _describe_difference(view: View, actual: Any, expected: Any) -> str:
    places = np.flatnonzero(actual != expected)
    shown = [f"  at {at - view.start}: {actual[at]}, not {expected[at]}" for at in places[:8]]
    heading = (
        f"{len(places)} elements of {view.name}, of shape {view.shape} and strides {view.strides}:"
    )
    return "\n".join([heading, *shown]) if len(places) else ""


def check(case: Case, setup: Setup) -> Failure | None:
    """Compares all of each storage, so a store outside an array shows too."""
    expected = case.expect()
    try:
        actual = run(case, setup)
    except TileError as error:
        return Failure(
            setup, error.message.partition("\n")[0], str(error), isinstance(error, CompileError)
        )
    differences = [
        _describe_difference(view, actual[view.storage], expected[view.storage])
        for view in case.arguments
        if isinstance(view, View)
    ]
    if any(differences):
        return Failure(setup, _MISMATCH, "\n".join(filter(None, differences)))
    return None


def check_and_trace(case: Case, setup: Setup) -> tuple[Failure | None, Trace]:
    # Only a GPU's code needs assembling, and `explain` would take the time to count registers.
    settings = {} if setup.is_gpu else {"TILEC_PTXAS": ""}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, settings, TILEC_DUMP_DIR=folder),
    ):
        failure = check(case, setup)
        if failure:
            return failure, Trace({}, "")
        variant = max(Path(folder).iterdir(), key=lambda path: path.stat().st_mtime_ns)
        return None, Trace.read(variant)
