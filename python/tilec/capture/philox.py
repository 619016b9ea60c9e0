"""Philox 4x32 and 4x64, the counter-based random numbers of Salmon et al. (2011)."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.capture import arith, tiles
from tilec.capture.ir import Value

ROUNDS = 10

# By the width of a word, and then for each half of the counter.
_MULTIPLIERS = {32: (0xD2511F53, 0xCD9E8D57), 64: (0xD2E7470EE14C6C93, 0xCA5A826395121157)}
_KEY_STEPS = {32: (0x9E3779B9, 0xBB67AE85), 64: (0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B)}

WORD_BITS = tuple(_MULTIPLIERS)


def _xor(a: Value, b: Value) -> Value:
    return arith.bit_xor(*tiles.broadcast_all(a, b))


def words(counter: Sequence[Value], key: Sequence[Value], rounds: int = ROUNDS) -> Sequence[Value]:
    """Four random words from a counter of four and a key of two, all of one unsigned dtype."""
    bits = counter[0].dtype.bits
    for _ in range(rounds):
        mixed = []
        for half, other in ((0, 1), (1, 0)):
            word = counter[2 * other]
            factors = arith.like(_MULTIPLIERS[bits][other], word), word
            mixed.append(_xor(_xor(arith.high_product(*factors), counter[2 * half + 1]), key[half]))
            mixed.append(arith.mul(*factors))
        counter = mixed
        steps = zip(key, _KEY_STEPS[bits], strict=True)
        key = [arith.add(word, arith.like(step, word)) for word, step in steps]
    return counter
