"""Keeps every test, and each process that one starts, out of the user's cache.

A test that asks for `target` runs on every target at hand. `each_generation` is the same, but
also simulates the older GPUs, whose matrix units and copies differ. `from_sm_80` leaves out the
one with little shared memory.
"""

import dataclasses
import importlib
import os
import tempfile

import pytest


# A fixture would come too late for a module that compiles when it is collected.
def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="tilec-test-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["TILEC_CACHE_DIR"] = folder.name
    for name in ("TILEC_CACHE_SIZE", "TILEC_DUMP_DIR"):
        os.environ.pop(name, None)


@dataclasses.dataclass(frozen=True)
class Target:
    name: str

    @property
    def device(self):
        """The PyTorch device whose tensors run on this target."""
        return "cuda" if self.name == "cuda" else "cpu"

    @property
    def is_simulator(self):
        return self.name.startswith("sim:")


def _target_fixture(*simulated):
    names = ["cpu", *(f"sim:{arch}" for arch in simulated)]

    @pytest.fixture(params=[*names, pytest.param("cuda", marks=pytest.mark.gpu)])
    def fixture(request, monkeypatch):
        if request.param == "cuda":
            monkeypatch.delenv("TILEC_TARGET", raising=False)
        else:
            monkeypatch.setenv("TILEC_TARGET", request.param)
        return Target(request.param)

    return fixture


target = _target_fixture("sm_90a")
from_sm_80 = _target_fixture("sm_80", "sm_90a")
each_generation = _target_fixture("sm_75", "sm_80", "sm_90a")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not importlib.import_module("torch").cuda.is_available():
        pytest.skip("needs a GPU")
