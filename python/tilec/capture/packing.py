"""A tile's bits as bytes, and back, along its last axis. The low bits come first."""

from __future__ import annotations

from functools import reduce

from tilec import dtypes
from tilec.capture import arith, codes, rearrange, tiles
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError


def to_bytes(value: Value) -> Value:
    bits = value.dtype.bits
    if bits < 8:
        return _join(codes.as_byte(value), bits, dtypes.uint8)
    return _split(arith.bitcast(value, dtypes.of(f"uint{bits}")), 8)


def from_bytes(value: Value, dtype: DType) -> Value:
    """`value` is of uint8."""
    if dtype.bits < 8:
        return codes.from_byte(_split(value, dtype.bits), dtype)
    return arith.bitcast(_join(value, 8, dtypes.of(f"uint{dtype.bits}")), dtype)


def _split(words: Value, bits: int) -> Value:
    """A byte for each piece of that many bits."""
    *outer, length = tiles.shape_of(words)
    count = words.dtype.bits // bits
    if count == 1:
        return words
    place = tiles.iota(count, words.dtype)
    shift = arith.mul(place, arith.like(bits, place))
    pieces = arith.shift_right(*tiles.broadcast_all(tiles.expand_dims(words, -1), shift))
    pieces = arith.bit_and(pieces, arith.like((1 << bits) - 1, pieces))
    return tiles.reshape(arith.cast(pieces, dtypes.uint8), (*outer, length * count))


def _join(pieces: Value, bits: int, word: DType) -> Value:
    """The reverse of `_split`."""
    *outer, length = tiles.shape_of(pieces)
    count = word.bits // bits
    if length % count:
        raise KernelTypeError(f"{length * bits} bits do not divide into elements of {word.bits}")
    if count == 1:
        return pieces
    columns = rearrange.split(tiles.reshape(pieces, (*outer, length // count, count)))
    wide = (arith.cast(column, word) for column in columns)
    shifted = (arith.shift_left(each, arith.like(k * bits, each)) for k, each in enumerate(wide))
    return reduce(arith.bit_or, shifted)
