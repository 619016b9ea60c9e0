"""Objects that only tune TileLang's own compiler. They are accepted, and change nothing."""

from __future__ import annotations

from typing import Any

from tilec.capture.missing import attribute, words

LAYOUT_MAKERS = words(
    """
    make_swizzled_layout make_volta_swizzled_layout make_wgmma_swizzled_layout
    make_tcgen05mma_swizzled_layout make_full_bank_swizzled_layout make_half_bank_swizzled_layout
    make_quarter_bank_swizzled_layout make_linear_layout make_mma_swizzle_layout
    make_fully_replicated_layout_fragment make_gemm_fragment_8x8
    make_gemm_fragment_8x8_transposed
    """
)
"""Each gives a `Layout`, for `T.annotate_layout`."""

_LAYOUT_BUILDERS = words("condense_rep_var expand inverse repeat replicate reshape")
_LAYOUT_QUERIES = words("index is_equal thread")


def ignore(*args: object, **kwargs: object) -> None:
    """Stands for each call that changes no result."""


class Layout:
    """The compiler chooses layouts itself."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name in _LAYOUT_BUILDERS:
            return Layout
        return attribute("layout", name, _LAYOUT_QUERIES, prefixes=("get_", "map_"))


class _PassConfigKey(str):
    __slots__ = ()

    @property
    def value(self) -> str:
        return str(self)


class _PassConfigKeys:
    def __getattr__(self, name: str) -> Any:
        if not name.startswith(("TL_", "TIR_", "CUDA_")):
            raise AttributeError(f"`PassConfigKey` has no member `{name}`")
        return _PassConfigKey(name.lower().replace("_", ".", 1))


PassConfigKey = _PassConfigKeys()
