"""The same products in each language, under the language's own import.

Each function takes a `Tile` and then the arrays, with the output last. `batched` and `fp8` take `b`
as N x K. `resolve` gives the compiled kernel and the arguments behind a call of `plain`.
"""

from typing import NamedTuple


class Tile(NamedTuple):
    m: int
    n: int
    k: int
    threads: int
    stages: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}/{self.threads}/{self.stages}"
