"""`T.gemm`."""

from __future__ import annotations

import enum

from tilec import dtypes
from tilec.capture import builder, products
from tilec.capture.ir import Block, MemRefType, Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError, UnsupportedError
from tilec.tilelang import copies, rules
from tilec.tilelang.buffers import check_block_wide, temporary
from tilec.tilelang.regions import Region, show, whole
from tilec.tilelang.storage import Loaded


class GemmWarpPolicy(enum.IntEnum):
    """How warps share a product. It is a hint."""

    Square = 0
    FullRow = 1
    FullCol = 2

    def is_square(self) -> bool:
        return self is GemmWarpPolicy.Square

    def is_full_row(self) -> bool:
        return self is GemmWarpPolicy.FullRow

    def is_full_col(self) -> bool:
        return self is GemmWarpPolicy.FullCol

    @classmethod
    def from_warp_partition(cls, m_warp: int, n_warp: int) -> GemmWarpPolicy:
        if (m_warp > 1) == (n_warp > 1):
            return cls.Square
        return cls.FullRow if m_warp > 1 else cls.FullCol


def _matrix(given: object, role: str) -> tuple[Region, list[int]]:
    """A region whose leading extents are 1, and its last two."""
    if isinstance(given, Loaded):
        raise KernelTypeError(f"`{role}` of `T.gemm` must be a buffer or a slice, not an element")
    region = copies.region("`T.gemm`", given)
    sides = [extent for extent in region.extents[-2:] if isinstance(extent, int) and extent > 0]
    if len(sides) != 2 or any(extent != 1 for extent in region.extents[:-2]):
        raise KernelTypeError(
            f"`{role}` of `T.gemm` must be a matrix of constant size in its last two axes, "
            f"but it is {show(region.extents)} elements of `{region.tensor.name}`"
        )
    return region, sides


def _is_in_buffer(region: Region) -> bool:
    return region.tensor.is_plain and region.tensor.space in ("fragment", "shared")


def _staged(region: Region, sides: list[int], element: DType) -> Region:
    copy = whole(temporary(sides, element, f"copy of {region.tensor.name}"))
    copies.move(region, copy)
    return copy


def _factor_dtype(region: Region) -> DType:
    """A buffer of 4-bit integers has a byte for each, which as an int8 is its value."""
    return dtypes.int8 if region.dtype.stored in dtypes.WIDENED else region.dtype.element


def _operand(
    region: Region, sides: list[int], is_transposed: bool, accumulator: Region
) -> products.Matrix:
    if not _is_in_buffer(region) or region.tensor.owner is accumulator.tensor.owner:
        region = _staged(region, sides, region.tensor.spec.element)
    memref = region.tensor.memref
    if memref.dtype in dtypes.WIDENED:
        type = MemRefType(_factor_dtype(region), region.tensor.type.shape)
        memref = Value(type, memref.block, alias=memref)
    return products.Matrix(memref, region.origin, is_transposed)


def _clear_if(condition: bool | Value, region: Region) -> None:
    if isinstance(condition, Value):
        emit = builder.current()
        with emit.inside(Block()) as body:
            copies.clear(region)
            emit.create("scf.yield")
        emit.create("scf.if", [condition], regions=[body, None])
    elif condition:
        copies.clear(region)


def gemm(
    A: object,
    B: object,
    C: object,
    transpose_A: bool = False,
    transpose_B: bool = False,
    policy: object = GemmWarpPolicy.Square,
    clear_accum: object = False,
    k_pack: int = 1,
    mbar: object = None,
    annotations: object = None,
    *,
    wg_wait: int = 0,
) -> None:
    """Adds `A @ B` to `C`. What the op cannot take as it is passes through a fragment."""
    language = rules.current("`T.gemm`")
    check_block_wide("`T.gemm`")
    if mbar is not None:
        raise UnsupportedError("`T.gemm` with an `mbar` is not supported")
    (a, a_sides), (b, b_sides), (c, c_sides) = _matrix(A, "A"), _matrix(B, "B"), _matrix(C, "C")
    rows, depth = a_sides[::-1] if transpose_A else a_sides
    b_depth, columns = b_sides[::-1] if transpose_B else b_sides
    if depth != b_depth or c_sides != [rows, columns]:
        raise KernelTypeError(
            f"`T.gemm` cannot multiply {show([rows, depth])} of `{a.tensor.name}` by "
            f"{show([b_depth, columns])} of `{b.tensor.name}` into {show(c_sides)} of "
            f"`{c.tensor.name}`" + (", once transposed" if transpose_A or transpose_B else "")
        )
    choices = products.sum_dtypes(_factor_dtype(a), _factor_dtype(b))
    held = c.dtype.element
    if held.is_float != choices[0].is_float:
        raise KernelTypeError(
            f"products of {a.dtype} add up in {choices[0]}, but `{c.tensor.name}` is {held}"
        )

    left = _operand(a, a_sides, bool(transpose_A), c)
    right = _operand(b, b_sides, bool(transpose_B), c)
    _clear_if(language.condition(clear_accum), c)
    is_direct = held in choices and _is_in_buffer(c) and list(c.tensor.shape) == c_sides
    total = c if is_direct else _staged(c, c_sides, held if held in choices else choices[0])
    products.gemm(left, right, total.tensor.memref, depth, tf32=True)
    if not is_direct:
        copies.move(total, c)
