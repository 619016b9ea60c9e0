"""Triton's handle on cuBLAS, with which scripts check and time their products."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any


class CublasLt:
    """Goes through PyTorch, which calls cuBLAS on a GPU, and has its own workspace."""

    def __init__(self, workspace: object) -> None:
        pass

    def matmul(self, a: Any, b: Any, c: Any) -> None:
        """`c = a @ b.T`. PyTorch has no plain product of 8-bit floats, so those are widened."""
        if a.element_size() == 1:
            a, b = a.half(), b.half()
        c.copy_(a @ b.T)


nvidia = SimpleNamespace(cublas=SimpleNamespace(CublasLt=CublasLt))
