"""Valid inputs for each fuzzer to start from, made of the lit tests and of generated kernels."""

from __future__ import annotations

import functools
import io
import itertools
import re
import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from differential.choices import Choices
from differential.generator import generate

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-sanitize"

_GENERATED_KERNELS = 60
_TARGETS = ("cpu auto", "cuda:sm_90a auto", "cuda:sm_80 auto", "cuda:sm_90a exact")
_COMMENT = re.compile(r"^\s*//.*\n", re.MULTILINE)
_ALIAS = re.compile(r"^([#!]\w+) = .*\n(?: .*\n)*", re.MULTILINE)
_TOP_LEVEL_OP = re.compile(r"^[a-z\"].*\n(?:[ ^].*\n)*(?:}.*\n)?", re.MULTILINE)
# Few kernels have scratch memory or a map of patches.
_RARE_PLAN = b"""plan 1 "f" $0 = "a" int8[?] %0 = size $0 0 %1 = const -1 %2 = span $0
require %2 "{} is too few"(%0) guess 1
&0 = scratch %0 for $0
launch "k"($0, &0) grid (%0, %0, %0) threads 1
map &0 extents (%0, %0, %0, %0) strides (%0, %0, %0) box [16, 8, 1, 1] swizzle 32
patches (%1, %1, %0, %1) steps [1, 2] end"""
# A header and one section, which is both the table of names and the artifact.
_SMALLEST_ELF = (
    struct.pack("<40sQ12xHH", b"\x7fELF", 64, 1, 0) + struct.pack("<24xQQ24x", 128, 7) + b".tilec\0"
)
_ASSEMBLER_LOG = b"""ptxas info    : Function properties for k
    8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 20 registers, used 0 barriers
"""


def _run_tool(tool: str, flag: str, text: bytes) -> bytes:
    """Empty if the tool refuses the text."""
    command = [str(BUILD / "bin" / tool), flag]
    return subprocess.run(command, input=text, capture_output=True, check=False).stdout


def _tested_ops(folder: str) -> Iterator[bytes]:
    """Each top-level op of the lit tests alone, after the aliases that it names."""
    for path in sorted((ROOT / folder).rglob("*.mlir")):
        for case in path.read_text().split("// -----"):
            case = _COMMENT.sub("", case)
            for op in _TOP_LEVEL_OP.findall(case):
                aliases = [alias[0] for alias in _ALIAS.finditer(case) if alias[1] in op]
                yield "".join([*aliases, op]).encode()


def _generated_kernels() -> list[bytes]:
    return [generate(Choices(seed)).mlir.encode() for seed in range(_GENERATED_KERNELS)]


def dialect() -> Iterator[bytes]:
    yield from _tested_ops("test")
    # Only the generic form can give an op the wrong operands, regions or properties.
    for op in _tested_ops("test/Dialect"):
        yield _run_tool("tile-opt", "--mlir-print-op-generic", op)


def pipeline() -> Iterator[bytes]:
    kernels = [op for op in _tested_ops("test") if b"tile.kernel" in op]
    for kernel, target in zip(kernels + _generated_kernels(), itertools.cycle(_TARGETS)):
        yield f"// {target}\n".encode() + kernel


@functools.cache
def _plans() -> list[bytes]:
    flags = ("--tile-to-plan", "--tile-to-selector")
    kernels = _generated_kernels()
    return [_run_tool("tile-translate", flag, kernel) for kernel in kernels for flag in flags]


def plan() -> Iterator[bytes]:
    yield from _plans()
    yield _RARE_PLAN


def cache() -> Iterator[bytes]:
    for fields in [*((text, b"code") for text in _plans()), (b"cubin", _ASSEMBLER_LOG)]:
        yield b"".join(b"%d:%b" % (len(field), field) for field in fields)


def _shorten_records(data: bytes, targets: tuple[bytes, ...]) -> bytes:
    """With the variants for those targets, and next to none of their code."""
    shortened = b""
    while data:
        tag, size = struct.unpack_from("<4sQ", data)
        payload, data = data[12 : 12 + size], data[12 + size :]
        if tag == b"VARI" and not payload.startswith(targets, 12):
            continue
        if tag in (b"FUNC", b"KERN", b"VARI"):
            payload = _shorten_records(payload, targets)
        elif tag in (b"PTXT", b"CODE"):
            payload = payload[:64]
        elif tag == b"ADDR":
            payload = struct.pack("<Q", 56) + payload[8:]
        shortened += struct.pack("<4sQ", tag, len(payload)) + payload
    return shortened


def artifact() -> Iterator[bytes]:
    records = (ROOT / "test/Deploy/Inputs/version-1.tilec").read_bytes()[24:]
    for targets in [(b"x86-64",), (b"sm_90a",), (b"sm_90a", b"x86-64")]:
        for function in _shorten_records(records, targets).split(b"FUNC")[1:]:
            yield b"FUNC" + function
            # Plans with facts and tensor maps, as the host's.
            yield b"FUNC" + function.replace(b"sm_90a", b"x86-64")
    yield _SMALLEST_ELF


def npy() -> Iterator[bytes]:
    dtypes = ("?", "i1", "u2", ">i4", "u8", "f2", ">f4", "f8")
    shapes = ((), (0, 3), (5,), (2, 3, 4), (1001,))
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    for dtype, shape in itertools.product(dtypes, shapes):
        array = (np.arange(np.prod(shape)) / 3).astype(dtype).reshape(shape)
        for ordered in (array, array.T):
            file = io.BytesIO()
            np.lib.format.write_array(file, ordered, next(versions))
            yield file.getvalue()


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    seeds.__name__: seeds for seeds in (artifact, cache, dialect, npy, pipeline, plan)
}
