"""`T.im2col`, which makes a convolution a matrix product."""

from __future__ import annotations

from typing import Any

from tilec import dtypes
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.tilelang import operations
from tilec.tilelang.buffers import check_block_wide
from tilec.tilelang.copies import region
from tilec.tilelang.regions import show
from tilec.tilelang.scalars import (
    Scalar,
    convert,
    integer,
    kernel_scope,
    subscript,
    to_index,
)
from tilec.tilelang.storage import Tensor, guarded
from tilec.tilelang.sweeps import Steps, store_each

_WHAT = "`T.im2col`"


def _at_least(least: int, name: str, given: object) -> int:
    value = integer(given, f"the {name} of {_WHAT}")
    if not isinstance(value, int) or value < least:
        raise KernelTypeError(
            f"the {name} of {_WHAT} must be a constant of at least {least}, not {describe(given)}"
        )
    return value


def im2col(
    img: object,
    col: object,
    nhw_step: object,
    c_step: object,
    kernel: object,
    stride: object,
    dilation: object,
    pad: object,
    eviction_policy: object = None,
    annotations: object = None,
) -> None:
    """Fills `col` with the tile (`nhw_step`, `c_step`) of the matrix of patches.

    That has a row for each output pixel, and a column for each tap and channel. Padding reads as
    zero, and so does all that lies outside the matrix.
    """
    check_block_wide(_WHAT)
    if not isinstance(img, Tensor) or img.space != "global" or len(img.shape) != 4:
        raise KernelTypeError(
            f"{_WHAT} takes a whole tensor of (batch, height, width, channels), not {describe(img)}"
        )
    target = region(_WHAT, col)
    tile = target.extents[-2:]
    if len(tile) < 2 or any(extent != 1 for extent in target.extents[:-2]):
        raise KernelTypeError(f"{_WHAT} fills a matrix, not {show(target.extents)} elements")
    if target.tensor.owner is img.owner:
        raise KernelTypeError(f"{_WHAT} cannot write to `{img.name}`, which it reads")
    side, step, spread = (
        _at_least(1, *each)
        for each in (("kernel", kernel), ("stride", stride), ("dilation", dilation))
    )
    margin = _at_least(0, "padding", pad)
    kernel_scope().loaded.add(img)

    shape: Any = img.shape
    room = [size + 2 * margin - (side - 1) * spread for size in shape[1:3]]
    # An empty matrix still needs divisors that are not zero.
    height, width = (operations.maximum((each - 1) // step + 1, 1) for each in room)
    channels = operations.maximum(shape[3], 1)
    sizes = [each if isinstance(each, int) else Scalar(each) for each in tile]
    first = [
        subscript(at, "a step") * size for at, size in zip((nhw_step, c_step), sizes, strict=True)
    ]

    def read(steps: Steps) -> Scalar:
        rest = iter(steps)
        pixel, column = (
            start if extent == 1 else start + Scalar(next(rest))
            for start, extent in zip(first, tile, strict=True)
        )
        tap = column // channels
        y = pixel // width % height * step + tap // side * spread - margin
        x = pixel % width * step + tap % side * spread - margin
        image = pixel // (width * height)
        exists = (column >= 0) & (tap < side * side) & (room[0] > 0) & (room[1] > 0)
        indices = [to_index(each, "an index") for each in (image, y, x, column % channels)]
        zero = convert(0, img.spec.element)
        (value,) = guarded(convert(exists, dtypes.bool_), lambda: img.load(indices), zero)
        return Scalar(value, is_data=True)

    store_each(target, read)
