"""The methods of a compiled kernel that show or save its code."""

from __future__ import annotations

import os
from pathlib import Path

from tilec import _native
from tilec.errors import at_caller
from tilec.kernel import Kernel

_Path = str | os.PathLike[str]


def save(text: str, path: _Path) -> None:
    file = Path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


class Sources:
    """Each is of the code that serves any call: for the target, this machine's GPU, or sm_90a."""

    compiled: Kernel
    target: str | None

    def _emit(self, format: _native.Format) -> str:
        _, _, arch = (self.target or os.environ.get("TILEC_TARGET", "")).partition(":")
        target = f"cuda:{arch}" if arch else _present_gpu()
        return self.compiled._emit(format, target, (), None).decode(errors="replace")

    def get_kernel_source(self, kernel_only: bool = True) -> str:
        """PTX, where TileLang has CUDA C++."""
        return self._emit(_native.Format.PTX)

    def get_host_source(self) -> str:
        """The launch plan, which does the work of TileLang's host code."""
        return self._emit(_native.Format.PLAN)

    kernel_source = property(get_kernel_source)
    host_source = property(get_host_source)

    def show_source(self, which: str = "kernel") -> None:
        if which not in ("kernel", "host", "both"):
            raise at_caller(f"`which` must be 'kernel', 'host' or 'both', not {which!r}")
        if which != "host":
            print(self.get_kernel_source())
        if which != "kernel":
            print(self.get_host_source())

    def show_ptx(self) -> None:
        self.show_source()

    def export_sources(
        self, kernel_path: _Path | None = None, host_path: _Path | None = None
    ) -> None:
        if kernel_path is None and host_path is None:
            raise at_caller("`export_sources` needs a `kernel_path` or a `host_path`")
        if kernel_path is not None:
            save(self.get_kernel_source(), kernel_path)
        if host_path is not None:
            save(self.get_host_source(), host_path)

    def export_ptx(self, path: _Path) -> None:
        save(self.get_kernel_source(), path)

    def print_source_code(self, which: str = "kernel", file: _Path | None = None) -> None:
        if file is None:
            self.show_source(which)
        else:
            self.export_ptx(file)


def _present_gpu() -> str:
    try:
        _native.find_gpus()
    except OSError:
        return "cuda:sm_90a"
    return "cuda"
