"""Lets Triton's test helpers import. tilec has no `triton.knobs`, so to use one is unsupported."""

from __future__ import annotations

from types import SimpleNamespace

from tilec.capture.missing import Missing

nvidia = SimpleNamespace(ptxas=SimpleNamespace(version="12.8"))
"""The helpers ask for this as they are imported."""


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return Missing(f"triton.knobs.{name}")()
