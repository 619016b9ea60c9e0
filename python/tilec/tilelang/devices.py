"""What scripts ask about the GPU, through `tilelang.carver.arch.driver` and `contrib.nvcc`."""

from __future__ import annotations

import importlib
import os
import re
from typing import Any

from tilec import arrays
from tilec.errors import at_caller
from tilec.tilelang import missing
from tilec.tilelang.launch import target_name

_SHIFTS = {"bytes": 0, "kb": 10, "mb": 20}


class Target(str):
    """`tvm.target.Target`, as a value for `target=`. It is tilec's name for the target."""

    __slots__ = ()

    def __new__(cls, target: object, host: object = None) -> Target:
        return super().__new__(cls, target_name(target) or "auto")

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("Target", name, ("arch", "attrs", "host", "kind", "with_host"))

    __enter__ = __exit__ = missing.Missing("with Target(...)")


def get_cuda_device_properties(device_id: int = 0) -> Any:
    """PyTorch's record, or None where there is no GPU."""
    if arrays.default_device("cuda") is None:
        return None
    return importlib.import_module("torch").cuda.get_device_properties(device_id)


def get_device_name(device_id: int = 0) -> str | None:
    properties = get_cuda_device_properties(device_id)
    return None if properties is None else str(properties.name)


def get_num_sms(device_id: int = 0) -> int:
    """With no GPU it is the number of CPUs, so that a persistent kernel still gets a grid."""
    properties = get_cuda_device_properties(device_id)
    return (os.cpu_count() or 1) if properties is None else int(properties.multi_processor_count)


def _memory_size(field: str, device_id: int, unit: str) -> int:
    if unit not in _SHIFTS:
        raise at_caller(f"`format` must be one of {tuple(_SHIFTS)}, not {unit!r}")
    properties = get_cuda_device_properties(device_id)
    if properties is None:
        raise at_caller("there is no GPU to ask for the size of its shared memory")
    return int(getattr(properties, field)) >> _SHIFTS[unit]


def get_shared_memory_per_block(device_id: int = 0, format: str = "bytes") -> int:
    return _memory_size("shared_memory_per_block", device_id, format)


def get_max_dynamic_shared_size_bytes(device_id: int = 0, format: str = "bytes") -> int:
    return _memory_size("shared_memory_per_multiprocessor", device_id, format)


def get_target_compute_version(target: object = None) -> str:
    """Such as "9.0": of the target, or else of this machine's GPU, or else of sm_90a."""
    name = target_name(target) or os.environ.get("TILEC_TARGET", "")
    if found := re.search(r"sm_(\d+)(\d)", name):
        return ".".join(found.groups())
    properties = get_cuda_device_properties()
    return "9.0" if properties is None else f"{properties.major}.{properties.minor}"


def parse_compute_version(compute_version: str) -> tuple[int, int]:
    found = re.match(r"(\d+)\.(\d+)", compute_version)
    if found is None:
        raise at_caller(f"expected a version such as '9.0', not {compute_version!r}")
    return int(found[1]), int(found[2])


DRIVER = {
    function.__name__: function
    for function in (
        get_cuda_device_properties,
        get_device_name,
        get_max_dynamic_shared_size_bytes,
        get_num_sms,
        get_shared_memory_per_block,
    )
}
NVCC = {
    "get_target_compute_version": get_target_compute_version,
    "parse_compute_version": parse_compute_version,
}
