"""What `tl.extra.cuda`, `tl.extra.cpu` and `tl.target_info` have, beside `libdevice`."""

from __future__ import annotations

from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton import host, rules
from tilec.triton.language.operations import permute, reshape
from tilec.triton.tensors import as_tensor, builtin, tensor


@builtin
def gdc_wait() -> None:
    """A launch never overlaps the one before it on its stream, so there is nothing to wait for."""


@builtin
def gdc_launch_dependents() -> None:
    """Permits an overlap, of which tilec makes no use."""


@builtin
def num_warps() -> int:
    """As the launch gave it, whatever the schedule makes of that."""
    return rules.current().warps


@builtin
def num_threads() -> int:
    return 32 * num_warps()


@builtin
def vnni_decode(arg0: object) -> tensor:
    """Undoes the packing for x86's dot products, which interleaves the rows of a 32-bit word."""
    packed = as_tensor(arg0)
    bits = packed.value.dtype.bits
    if len(packed.shape) != 2 or bits not in (8, 16):
        raise KernelTypeError(f"expected a matrix of 8 or 16 bits, but got {describe(arg0)}")
    for _ in range(16 // bits):
        rows = packed.shape[0]
        packed = reshape(permute(reshape(packed, rows, -1, 2), 0, 2, 1), 2 * rows, -1)
    return packed


def current_target() -> host.GPUTarget:
    return host.active.get_current_target()


def is_cuda() -> bool:
    return current_target().backend == "cuda"


def is_hip() -> bool:
    return False


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return is_cuda() and int(current_target().arch) >= 10 * major + minor
