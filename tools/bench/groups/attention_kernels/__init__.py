"""Flash attention as Triton runs it best: whole tiles only, so with no bounds masks."""

from typing import NamedTuple


class Config(NamedTuple):
    m: int
    n: int
    warps: int
    stages: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}/{self.warps}/{self.stages}"


CONFIGS = (Config(128, 128, 8, 3), Config(128, 64, 8, 3), Config(64, 64, 4, 3))
