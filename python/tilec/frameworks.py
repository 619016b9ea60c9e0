"""Tells whose array a value is, and imports no framework to do so."""

from __future__ import annotations

import functools


def framework_of(value: object) -> str | None:
    """`torch`, `numpy` or `cupy` for their arrays and scalars, and subclasses of those."""
    kind: type = type(value)
    return _framework_of_type(kind)


@functools.lru_cache(maxsize=256)
def _framework_of_type(kind: type) -> str | None:
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("torch", "numpy", "cupy"):
            return package
    return None
