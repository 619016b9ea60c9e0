"""Seeing the launches that a thread makes, and dry runs, in which none of them goes ahead.

A dry run is how `tilec.torch` learns what a host function does. Its launches take PyTorch's fake
tensors and symbolic numbers, and the autotuner times nothing.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tilec.kernel import Kernel

_UNKNOWN_SIZE = 2
"""Stands for a size that depends on data. PyTorch, too, takes those to be neither 0 nor 1."""


class _State(threading.local):
    is_dry_run = False


_state = _State()


class Observing:
    """Within it, `observe` gets the kernel and the arguments of each launch, before the launch."""

    def __init__(
        self, observe: Callable[[Kernel, tuple[Any, ...]], None], *, is_dry_run: bool
    ) -> None:
        self._observe = observe
        self._is_dry_run = is_dry_run

    def __enter__(self) -> None:
        self._was_dry_run, _state.is_dry_run = _state.is_dry_run, self._is_dry_run
        self._outer = _exchange(self)

    def __exit__(self, *exception: object) -> None:
        _exchange(self._outer)
        _state.is_dry_run = self._was_dry_run

    def __call__(self, kernel: Kernel, values: tuple[Any, ...]) -> bool:
        """What the extension calls. It tells whether the launch goes ahead."""
        self._observe(kernel, values)
        if self._outer is not None:
            self._outer(kernel, values)
        return not self._is_dry_run


def _exchange(observer: Any) -> Any:
    from tilec import _native  # `tilec.deploy` imports this module, and must load no compiler.

    return _native.exchange_observer(observer)


def is_dry_run() -> bool:
    return _state.is_dry_run


def is_symbolic(value: object) -> bool:
    """Whether it is a number that `torch.compile` lets vary from call to call."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool))


def example_of(value: Any) -> Any:
    """What a symbolic number is in the call being traced. The graph does not come to rely on it."""
    if not is_symbolic(value):
        return value
    return value.node.pytype(_UNKNOWN_SIZE if value.node.hint is None else value.node.hint)


def pinned(value: Any) -> Any:
    """The same with plain numbers. `torch.compile` traces anew when one of them changes."""
    if type(value) in (tuple, list):
        items = [pinned(item) for item in value]
        return (
            value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
        )
    return value.node.pytype(value) if is_symbolic(value) else value
