"""Keeps what lives in threads' registers with the warp groups that have it.

In TileLang, what one `T.ws` region writes to a fragment or a variable is not seen by other warp
groups. Here the block has a single copy, so the two agree only if no other group looks.
"""

from __future__ import annotations

from tilec.errors import UnsupportedError
from tilec.tilelang.scalars import kernel_scope

Groups = frozenset[int] | None
"""`None` is the whole block."""


def _show(groups: Groups) -> str:
    if groups is None:
        return "the whole block"
    return f"warp group{'s' * (len(groups) > 1)} {', '.join(map(str, sorted(groups)))}"


class Owners:
    """The sets of warp groups that read and write one thing, in any order, since loops repeat."""

    def __init__(self) -> None:
        self._readers: set[Groups] = set()
        self._writers: set[Groups] = set()

    def note(self, label: str, *, reads: bool = False, writes: bool = False) -> None:
        launch = kernel_scope().launch
        assert launch is not None
        if reads:
            self._readers.add(launch.warp_groups)
        if writes:
            self._writers.add(launch.warp_groups)
        for readers in self._readers:
            for writers in self._writers:
                if writers is not None and (readers is None or not readers <= writers):
                    raise UnsupportedError(
                        f"{label} is private to the threads of {_show(writers)}, so its use by "
                        f"{_show(readers)} is not supported; give each its own, or use shared "
                        "memory"
                    )
