import dataclasses

import pytest


@dataclasses.dataclass(frozen=True)
class Chip:
    target: str

    @property
    def device(self):
        return "cuda" if self.target.startswith("cuda") else "cpu"


ARCHITECTURES = ["sm_75", "sm_80", "sm_90a"]


@pytest.fixture(
    params=[f"sim:{arch}" for arch in ARCHITECTURES]
    + [pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda:sm_75", "cuda:sm_80", "cuda")]
)
def chip(request):
    """Each generation of tensor cores, in the simulator and on a GPU that runs its code."""
    return Chip(request.param)
