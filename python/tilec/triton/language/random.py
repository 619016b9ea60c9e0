"""Counter-based random numbers, from Philox.

Seeds, counters and the conversion to floats are laid out so that the bits are Triton's.
"""

from __future__ import annotations

from math import tau

from tilec.capture import tiles
from tilec.capture.philox import ROUNDS, WORD_BITS, words
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.dtypes import dtype
from tilec.triton.language import elementwise, math
from tilec.triton.language.operations import cast, where, zeros_like
from tilec.triton.tensors import as_tensor, binary, builtin, tensor

__all__ = [
    "pair_uniform_to_normal",
    "philox",
    "philox_impl",
    "rand",
    "rand4x",
    "randint",
    "randint4x",
    "randn",
    "randn4x",
    "uint_to_uniform_float",
]

_UNIFORM_SCALES = {32: 2.0**-31 - 2.0**-55, 64: 2.0**-63 - 2.0**-86}
"""A little under 2^(1 - bits), so that nothing rounds to 1."""


def _integer(value: object, what: str) -> tensor:
    found = as_tensor(value)
    if not found.value.dtype.is_integer:
        raise KernelTypeError(f"{what} must be an integer, not {describe(value)}")
    return found


def _word_bits(word: object) -> int:
    bits = _integer(word, "a random word").value.dtype.bits
    if bits not in WORD_BITS:
        raise KernelTypeError(f"a random word has 32 or 64 bits, unlike {describe(word)}")
    return bits


@builtin
def philox_impl(
    c0: object, c1: object, c2: object, c3: object, k0: object, k1: object, n_rounds: int = ROUNDS
) -> tuple[tensor, ...]:
    word = dtype(f"uint{_word_bits(c0)}")
    parts = [cast(part, word).value for part in (c0, c1, c2, c3, k0, k1)]
    rounds = tiles.constant_int(n_rounds, "`n_rounds`")
    return tuple(map(tensor, words(parts[:4], parts[4:], rounds)))


@builtin
def philox(
    seed: object, c0: object, c1: object, c2: object, c3: object, n_rounds: int = ROUNDS
) -> tuple[tensor, ...]:
    key = cast(_integer(seed, "a seed"), dtype("uint64"))
    return philox_impl(c0, c1, c2, c3, key, key >> 32 if _word_bits(c0) == 32 else 0, n_rounds)


@builtin
def randint4x(seed: object, offset: object, n_rounds: int = ROUNDS) -> tuple[tensor, ...]:
    counter = _integer(offset, "an offset")
    low = cast(counter, dtype("uint32"))
    zero = zeros_like(low)
    high = counter >> 32 if counter.value.dtype.bits == 64 else zero
    return philox(seed, low, high, zero, zero, n_rounds)


@builtin
def randint(seed: object, offset: object, n_rounds: int = ROUNDS) -> tensor:
    return randint4x(seed, offset, n_rounds)[0]


@builtin
def uint_to_uniform_float(x: object) -> tensor:
    """In [0, 1)."""
    bits = _word_bits(x)
    signed = cast(x, dtype(f"int{bits}"), bitcast=True)
    return binary("mul", where(signed < 0, ~signed, signed), _UNIFORM_SCALES[bits])


@builtin
def rand4x(seed: object, offsets: object, n_rounds: int = ROUNDS) -> tuple[tensor, ...]:
    return tuple(map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds)))


@builtin
def rand(seed: object, offset: object, n_rounds: int = ROUNDS) -> tensor:
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


@builtin
def pair_uniform_to_normal(u1: object, u2: object) -> tuple[tensor, tensor]:
    """The Box-Muller transform."""
    radius = math.sqrt(math.log(elementwise.maximum(u1, 1e-7)) * -2.0)
    angle = as_tensor(u2) * tau
    return radius * math.cos(angle), radius * math.sin(angle)


@builtin
def randn4x(seed: object, offset: object, n_rounds: int = ROUNDS) -> tuple[tensor, ...]:
    uniform = rand4x(seed, offset, n_rounds)
    return *pair_uniform_to_normal(*uniform[:2]), *pair_uniform_to_normal(*uniform[2:])


@builtin
def randn(seed: object, offset: object, n_rounds: int = ROUNDS) -> tensor:
    return pair_uniform_to_normal(*rand4x(seed, offset, n_rounds)[:2])[0]
