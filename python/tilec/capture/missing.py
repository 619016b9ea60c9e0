"""Stand-ins for the names that a language has and tilec lacks."""

from __future__ import annotations

from collections.abc import Collection
from typing import NoReturn

from tilec.capture.source import caller_location
from tilec.errors import UnsupportedError


def words(text: str) -> tuple[str, ...]:
    """A long list of names, written as prose."""
    return tuple(text.split())


class Missing:
    """Can be imported, stored and passed on, and has every attribute, but cannot be used."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def _fail(self, *args: object, **kwargs: object) -> NoReturn:
        raise UnsupportedError(f"`{self.__name}` is not supported by tilec", caller_location())

    __call__ = __getitem__ = __iter__ = __bool__ = __enter__ = __exit__ = __mro_entries__ = _fail
    __fspath__ = __instancecheck__ = _fail

    def __getattr__(self, name: str) -> Missing:
        if name.startswith("_"):
            raise AttributeError(name)
        return Missing(f"{self.__name}.{name}")

    def __repr__(self) -> str:
        return f"<{self.__name}, which tilec lacks>"


def reject(value: object) -> None:
    """Raises if the value is one that tilec lacks."""
    if isinstance(value, Missing):
        value._fail()


def attribute(
    owner: str, name: str, names: Collection[str], prefixes: tuple[str, ...] = ()
) -> Missing:
    """For a `__getattr__`: the stand-in for one of `names`."""
    if name not in names and not name.startswith(prefixes):
        raise AttributeError(f"`{owner}` has no attribute `{name}`")
    return Missing(f"{owner}.{name}")
