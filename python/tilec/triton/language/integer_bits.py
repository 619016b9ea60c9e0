"""libdevice's functions of integers. Each gives what CUDA's intrinsic of that name does."""

from __future__ import annotations

from functools import reduce

from tilec import dtypes
from tilec.capture import arith
from tilec.capture.float_bits import holds, plus
from tilec.capture.ir import Value
from tilec.triton.language import math


def _unsigned(x: Value) -> Value:
    return arith.bitcast(x, dtypes.of(f"uint{x.dtype.bits}"))


def _left(x: Value, count: int) -> Value:
    return arith.shift_left(x, arith.like(count, x))


def _right(x: Value, count: int) -> Value:
    return arith.shift_right(x, arith.like(count, x))


def _masked(x: Value, mask: int) -> Value:
    return arith.bit_and(x, arith.like(mask, x))


def count(op: str, x: Value) -> Value:
    return arith.cast(arith.math_op(op, x), dtypes.int32)


def ffs(x: Value) -> Value:
    below = count("cttz", x)
    return arith.select(holds(x, "eq", 0), arith.like(0, below), plus(below, 1))


def brev(x: Value) -> Value:
    """Swaps neighbouring bits, then pairs, and so on up to the halves."""
    bits, width = _unsigned(x), x.dtype.bits
    for run in (1 << level for level in range(width.bit_length() - 1)):
        lower = sum(1 << bit for bit in range(width) if not bit & run)
        bits = arith.bit_or(_left(_masked(bits, lower), run), _masked(_right(bits, run), lower))
    return arith.bitcast(bits, x.dtype)


def join_words(high: Value, low: Value) -> Value:
    upper, lower = (arith.cast(_unsigned(word), dtypes.uint64) for word in (high, low))
    return arith.bit_or(_left(upper, 32), lower)


def word_of(x: Value, position: int) -> Value:
    return arith.cast(_right(_unsigned(x), 32 * position), dtypes.int32)


def byte_perm(x: Value, y: Value, selector: Value) -> Value:
    """The low three bits of each of four nibbles name a byte of `y:x`."""
    pool, nibbles = join_words(y, x), arith.cast(selector, dtypes.uint64)
    starts = (_left(_masked(_right(nibbles, 4 * n), 7), 3) for n in range(4))
    chosen = (_masked(arith.shift_right(pool, start), 0xFF) for start in starts)
    placed = (_left(byte, 8 * n) for n, byte in enumerate(chosen))
    return arith.cast(reduce(arith.bit_or, placed), x.dtype)


def mulhi(a: Value, b: Value) -> Value:
    high = math.umulhi(a, b).value
    if a.dtype.is_signed:  # Read as unsigned, a negative factor adds the other to the high half.
        for factor, other in ((a, b), (b, a)):
            high = arith.sub(high, arith.bit_and(_right(factor, a.dtype.bits - 1), other))
    return high


def mul24(a: Value, b: Value) -> Value:
    return arith.mul(_right(_left(a, 8), 8), _right(_left(b, 8), 8))


def hadd(a: Value, b: Value) -> Value:
    return arith.add(arith.bit_and(a, b), _right(arith.bit_xor(a, b), 1))


def rhadd(a: Value, b: Value) -> Value:
    return arith.sub(arith.bit_or(a, b), _right(arith.bit_xor(a, b), 1))


def sad(a: Value, b: Value, addend: Value) -> Value:
    distance = arith.sub(arith.maximum(a, b), arith.minimum(a, b))
    return arith.add(distance, arith.cast(addend, a.dtype))
