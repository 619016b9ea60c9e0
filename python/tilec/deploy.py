"""Runs what was built ahead of time. It loads no compiler, so libTile.so may be absent."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from tilec import _deploy

__all__ = ["Artifact", "Function", "load"]

_HOST = -1


class Function:
    """It is called as a `tilec.Kernel` is: with arrays and scalars by position, and `stream=`."""

    def __init__(
        self, artifact: _deploy.Artifact, index: int, name: str, arguments: tuple[str, ...]
    ) -> None:
        self._launch = artifact.launch
        self._index = index
        self.name = name
        self.arguments = arguments
        """Their names."""

    def __call__(self, *arguments: object, stream: object = None) -> None:
        self._launch(self._index, arguments, stream)

    def __repr__(self) -> str:
        return f"<tilec.deploy.Function {self.name}({', '.join(self.arguments)})>"


class Artifact(Mapping[str, Function]):
    """The functions of a build, by name. Any thread may use them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        name = os.fsencode(path)
        if b"\0" in name:
            raise ValueError("a path cannot hold a zero byte")
        self._artifact = _deploy.Artifact(name)
        self._functions = {
            function: Function(self._artifact, index, function, arguments)
            for index, (function, arguments) in enumerate(self._artifact.describe())
        }

    def __getitem__(self, name: str) -> Function:
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def prepare(self, device: int | None = None) -> None:
        """Loads the code for a GPU, or else for the CPU, and raises if a function has none."""
        self._artifact.prepare(_HOST if device is None else device)


def load(path: str | os.PathLike[str]) -> Artifact:
    """Reads an artifact, or the object file or shared library that holds one."""
    return Artifact(path)
