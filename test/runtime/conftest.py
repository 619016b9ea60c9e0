"""Gives each test the same start."""

import importlib.util
import sys

import pytest
import torch

# pytest puts this folder on sys.path. Where no Triton is installed, the folder of its tests would
# then import as an empty package, which PyTorch takes for the real one.
if (_triton := importlib.util.find_spec("triton")) and _triton.origin is None:
    sys.modules["triton"] = None


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    """Keeps the caller's settings and earlier tests' random numbers out of each test."""
    for name in ("TILEC_TARGET", "TILEC_SCHEDULE", "TILEC_ALIAS"):
        monkeypatch.delenv(name, raising=False)
    torch.manual_seed(0)
