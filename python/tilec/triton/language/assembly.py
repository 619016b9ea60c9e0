"""Inline PTX, with Triton's rules for which elements share a register."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence

from tilec.capture import arith, rearrange, tiles
from tilec.capture.builder import current
from tilec.capture.ir import Pointer, Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.triton.dtypes import dtype as Type
from tilec.triton.dtypes import get_int_dtype, to_element
from tilec.triton.tensors import as_tensor, builtin, tensor

__all__ = ["inline_asm_elementwise"]

_REGISTER_BITS = {"b": 1, "c": 16, "h": 16, "r": 32, "f": 32, "l": 64, "d": 64}


def _unsigned(bits: int) -> DType:
    return to_element(get_int_dtype(bits, signed=False))


def _read_constraints(constraints: str) -> tuple[list[DType], list[DType]]:
    """The registers of the results, and those of the operands."""
    results: list[DType] = []
    operands: list[DType] = []
    for constraint in constraints.split(","):
        match = re.fullmatch(r"\s*(=&?)?(\w)\s*", constraint)
        if not match or match[2] not in _REGISTER_BITS or (match[1] and operands):
            raise UnsupportedError(
                f"the constraint {constraint.strip()!r} is not supported here: give each result as "
                f"`=` and one of `{''.join(_REGISTER_BITS)}`, and then each operand as one of those"
            )
        (results if match[1] else operands).append(_unsigned(_REGISTER_BITS[match[2]]))
    return results, operands


def _slots(dtype: DType, pack: int) -> int:
    """How many elements share a register."""
    slots = min(max(32 // dtype.bits, 1), pack)
    if pack % slots or (dtype.bits == 1 and pack > 1):
        raise UnsupportedError(f"`pack={pack}` is not supported for {dtype}")
    return slots


def _assign(
    types: Sequence[DType], pack: int, registers: Sequence[DType], what: str
) -> list[Sequence[DType]]:
    """The registers of each operand or result."""
    counts = [pack // _slots(dtype, pack) for dtype in types]
    if sum(counts) != len(registers):
        raise KernelTypeError(
            f"the {what} fill {sum(counts)} registers, but the constraints name {len(registers)}"
        )
    ends = [sum(counts[: index + 1]) for index in range(len(counts))]
    assigned = [registers[end - count : end] for end, count in zip(ends, counts, strict=True)]
    for dtype, own in zip(types, assigned, strict=True):
        needed, least = dtype.bits * _slots(dtype, pack), min(each.bits for each in own)
        if needed > least:
            raise KernelTypeError(f"{needed} bits of {dtype} do not fit a register of {least}")
    return assigned


def _to_registers(value: Value, pack: int, registers: Sequence[DType]) -> list[Value]:
    """Each `pack` neighbours in row-major order go to one run of the text, lowest bits first."""
    bits = arith.bitcast(value, _unsigned(value.dtype.bits))
    elements = [bits] if pack == 1 else rearrange.split(tiles.reshape(bits, (-1, pack)))
    slots, filled = pack // len(registers), []
    for index, register in enumerate(registers):
        wide = [arith.cast(each, register) for each in elements[index * slots :][:slots]]
        shifted = [
            arith.shift_left(each, arith.like(slot * bits.dtype.bits, each)) if slot else each
            for slot, each in enumerate(wide)
        ]
        filled.append(functools.reduce(arith.bit_or, shifted))
    return filled


def _from_registers(registers: Sequence[Value], pack: int, dtype: DType) -> Value:
    elements = [
        arith.cast(
            arith.shift_right(each, arith.like(slot * dtype.bits, each)) if slot else each,
            _unsigned(dtype.bits),
        )
        for each in registers
        for slot in range(pack // len(registers))
    ]
    return arith.bitcast(elements[0] if pack == 1 else rearrange.join(*elements), dtype)


def _run(text: str, operands: Sequence[Value], results: Sequence[DType]) -> list[Value]:
    shape = tiles.shape_of(operands[0]) if operands else ()
    types = [tiles.tile_type(register, shape) for register in results]
    return current().create("tile.inline_ptx", operands, types, {"text": text})


@builtin
def inline_asm_elementwise(
    asm: str,
    constraints: str,
    args: Sequence[object],
    dtype: Type | Sequence[Type],
    is_pure: bool,
    pack: int,
) -> tensor | tuple[tensor, ...]:
    """Only text that is pure compiles, so `is_pure` changes nothing."""
    if not isinstance(asm, str) or not isinstance(constraints, str):
        raise KernelTypeError("`asm` and `constraints` must be strings")
    is_single = not isinstance(dtype, Sequence)
    types = [to_element(each) for each in (dtype if isinstance(dtype, Sequence) else [dtype])]
    values = tiles.broadcast_all(*(as_tensor(each).value for each in args))
    if any(isinstance(each, Pointer) for each in (*types, *(value.dtype for value in values))):
        raise UnsupportedError("pointers are not supported in inline PTX, which cannot use memory")
    shape, pack = tiles.shape_of(values[0]) if values else (), tiles.constant_int(pack, "`pack`")
    if pack < 1 or math.prod(shape) % pack:
        raise KernelTypeError(f"`pack` must divide the {math.prod(shape)} elements, but is {pack}")

    written, read = _read_constraints(constraints)
    outputs = _assign(types, pack, written, "results")
    inputs = _assign([value.dtype for value in values], pack, read, "arguments")
    operands = [
        register
        for value, registers in zip(values, inputs, strict=True)
        for register in _to_registers(value, pack, registers)
    ]
    computed = iter(_run(asm, operands, written))
    results = tuple(
        tensor(tiles.reshape(_from_registers([next(computed) for _ in own], pack, each), shape))
        for each, own in zip(types, outputs, strict=True)
    )
    return results[0] if is_single else results
