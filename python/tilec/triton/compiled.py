"""What a launch, a warm-up or `triton.compile` returns."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tilec
from tilec.capture import missing
from tilec.inspection import Inspectable
from tilec.triton import host

Launcher = Callable[[Sequence[int], Sequence[object], object], object]
"""Takes the grid, all arguments and the stream."""

_DEFAULT_OPTIONS = {
    "num_warps": 4,
    "num_stages": 3,
    "num_ctas": 1,
    "maxnreg": None,
    "debug": False,
    "sanitize_overflow": True,
    "enable_fp_fusion": True,
    "launch_cooperative_grid": False,
    "launch_pdl": False,
    "warp_size": 32,
    "global_scratch_size": 0,
}


class CompiledKernel(Inspectable):
    """One specialization. With no arguments, inspection shows the code that serves any launch."""

    def __init__(
        self,
        compiled: tilec.Kernel,
        launcher: Launcher,
        options: Mapping[str, Any],
        target: host.GPUTarget | None = None,
    ) -> None:
        self.compiled = compiled
        self.name = compiled.name
        self.metadata = _Metadata(compiled, options, target)
        self._launcher = launcher
        self._options = options

    def retargeted(self, launcher: Launcher, target: host.GPUTarget | None) -> CompiledKernel:
        return CompiledKernel(self.compiled, launcher, self._options, target)

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        """Launches with the same options. It takes every argument, constants too, by position."""

        def launch(*args: object, stream: object = None) -> None:
            self._launcher(grid, args, stream)

        return launch

    @property
    def asm(self) -> Mapping[str, str | bytes]:
        return _Assembly(self.compiled, self.metadata.architecture)

    @property
    def kernel(self) -> str | bytes:
        return self.asm["cubin"]

    @property
    def hash(self) -> str:
        return self.metadata.hash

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

    @property
    def n_max_threads(self) -> int:
        """A warp's registers are allotted 256 at a time."""
        per_warp = -(-32 * self.n_regs // 256) * 256
        return min(1024, 32 * (host.REGISTERS_PER_BLOCK // per_warp))

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[tilec.Kernel, Sequence[object]]:
        return self.compiled, args

    def __getattr__(self, name: str) -> Any:
        internals = "function launch_metadata metadata_group module packed_metadata run src"
        return missing.attribute("kernel", name, internals.split())


class _Metadata:
    """The launch's options, as they were given, and what the compiler made of the kernel."""

    num_warps: int

    def __init__(
        self, compiled: tilec.Kernel, options: Mapping[str, Any], target: host.GPUTarget | None
    ) -> None:
        vars(self).update(_DEFAULT_OPTIONS, **options, name=compiled.name)
        self._compiled = compiled
        self._target = target

    @property
    def target(self) -> host.GPUTarget:
        return self._target or host.active.get_current_target()

    @property
    def architecture(self) -> str:
        """The GPU that code and resources are reported for."""
        arch = self.target.arch
        return "sm_90a" if arch in (0, 90) else f"sm_{arch}"

    @property
    def hash(self) -> str:
        return host.digest(self._compiled.source)

    @property
    def shared(self) -> int:
        """At least 1: scripts divide by it for kernels that always have some in Triton."""
        return max(self.resource(r"(\d+) bytes of shared memory", 0), 1)

    def resource(self, pattern: str, default: int) -> int:
        found = re.search(pattern, self._resources)
        return int(found[1]) if found else default

    @functools.cached_property
    def _resources(self) -> str:
        return self._compiled.explain(arch=self.architecture).partition("\nResources\n")[2]


class _Assembly(Mapping[str, str | bytes]):
    """Compiles only the form that is asked for."""

    def __init__(self, kernel: tilec.Kernel, arch: str) -> None:
        self._forms: dict[str, Callable[[], str | bytes]] = {
            "ttir": lambda: kernel.source,
            "llir": lambda: kernel.llvm_ir(arch=arch),
            "ptx": lambda: kernel.ptx(arch=arch),
            "cubin": lambda: kernel.cubin(arch=arch),
        }

    def __getitem__(self, form: str) -> str | bytes:
        if form in ("source", "ttgir", "ttcir", "tttcir", "sass"):
            missing.Missing(f"asm[{form!r}]")()
        return self._forms[form]()

    def __contains__(self, form: object) -> bool:
        return form in self._forms

    def __iter__(self) -> Iterator[str]:
        return iter(self._forms)

    def get(self, form: str, default: Any = None) -> Any:
        return self._forms[form]() if form in self._forms else default

    def __len__(self) -> int:
        return len(self._forms)
