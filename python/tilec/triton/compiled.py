"""What a launch or a warm-up returns."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tilec
from tilec import dispatch
from tilec.capture import missing
from tilec.inspection import Inspectable
from tilec.triton import host


class CompiledKernel(Inspectable):
    """One specialization. With no arguments, inspection shows the code that serves any launch."""

    def __init__(
        self,
        compiled: tilec.Kernel,
        owner: dispatch.Dispatcher,
        options: dict[str, Any],
        num_warps: int,
        num_stages: object,
    ) -> None:
        self.compiled = compiled
        self.name = compiled.name
        self.metadata = _Metadata(compiled, num_warps, num_stages)
        self._owner = owner
        self._options = options

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        """Launches with the same options. It takes every argument, constants too, by position."""

        def launch(*args: object, stream: object = None) -> None:
            self._owner.launch(grid, args, self._options, stream)

        return launch

    @property
    def asm(self) -> Mapping[str, str | bytes]:
        return _Assembly(self)

    def _init_handles(self) -> None:
        """In Triton, this must come before `n_regs` is read."""

    @property
    def n_regs(self) -> int:
        """With no `ptxas` to ask, the most that a thread of such a block can have."""
        limit = min(255, host.REGISTERS_PER_BLOCK // (32 * self.metadata.num_warps))
        return self.metadata.resource(r"(\d+) registers", limit)

    @property
    def n_spills(self) -> int:
        """In 32-bit words."""
        return self.metadata.resource(r"(?:spills that store|at most) (\d+) bytes", 0) // 4

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[tilec.Kernel, Sequence[object]]:
        return self.compiled, args

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("kernel", name, ("function", "run"))


class _Metadata:
    def __init__(self, compiled: tilec.Kernel, num_warps: int, num_stages: object) -> None:
        self.name = compiled.name
        self.num_warps = num_warps
        self.num_stages = num_stages
        self.num_ctas = 1
        self._compiled = compiled

    @property
    def shared(self) -> int:
        """At least 1: scripts divide by it for kernels that always have some in Triton."""
        return max(self.resource(r"(\d+) bytes of shared memory", 0), 1)

    def resource(self, pattern: str, default: int) -> int:
        found = re.search(pattern, self._resources)
        return int(found[1]) if found else default

    @functools.cached_property
    def _resources(self) -> str:
        return self._compiled.explain(arch=host.active.architecture()).partition("\nResources\n")[2]


class _Assembly(Mapping[str, str | bytes]):
    """Compiles only the form that is asked for."""

    def __init__(self, kernel: CompiledKernel) -> None:
        self._forms: dict[str, Callable[[], str | bytes]] = {
            "ttir": lambda: kernel.compiled.source,
            "llir": kernel.llvm_ir,
            "ptx": kernel.ptx,
            "cubin": kernel.cubin,
        }

    def __getitem__(self, form: str) -> str | bytes:
        return self._forms[form]()

    def __contains__(self, form: object) -> bool:
        return form in self._forms

    def __iter__(self) -> Iterator[str]:
        return iter(self._forms)

    def __len__(self) -> int:
        return len(self._forms)
