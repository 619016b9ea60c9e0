"""cuTile's ahead-of-time compiler, which tilec lacks. Its own is `tilec.aot`."""

from tilec.capture.missing import Missing


def __getattr__(name: str) -> object:
    return getattr(Missing("ct.compilation"), name)
