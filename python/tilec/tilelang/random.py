"""`T.rng_*`: a stream of random numbers for each thread, laid out as cuRAND's Philox lays it out.

A stream is numbered 32-bit words. Word `n` is word `n % 4` of the Philox block whose counter is
`n // 4` in its low half and the stream's sequence number in its high half.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilec import dtypes
from tilec.capture import arith, builder, memory, philox
from tilec.capture.ir import INDEX, MemRefType, Op, Type, Value
from tilec.dtypes import DType
from tilec.errors import KernelSyntaxError, KernelTypeError, UnsupportedError
from tilec.tilelang import scalars, threads
from tilec.tilelang.fast_math import EXACT
from tilec.tilelang.scalars import Launch, Scalar
from tilec.tilelang.storage import guarded

_PHILOX = "curandStatePhilox4_32_10_t"
_FLOATS = {32: dtypes.float32, 64: dtypes.float64}

# The elements of a thread's state. Normal numbers come in pairs, and the second waits as the bits
# of a float64, which is NaN if none does.
_SEED, _SEQUENCE, _POSITION, _WAITING_32, _WAITING_64 = _FIELDS = range(5)


def _allocate_state(launch: Launch) -> Value:
    """At the kernel's start, since a stream outlives the branch or the loop that seeds it."""
    state = Value(MemRefType(dtypes.uint64, [len(_FIELDS)]), launch.body)
    properties = {"space": memory.space_attribute("local"), "label": "the random streams"}
    location = builder.current().location
    launch.body.ops.insert(0, Op("tile.alloc", (), [state], properties, (), location))
    return state


def _read(state: Value, field: int) -> Value:
    return memory.read_element(state, [builder.current().constant(field, INDEX)])


def _write(state: Value, field: int, value: Value) -> None:
    at = builder.current().constant(field, INDEX)
    memory.write(state, [at], arith.bitcast(value, dtypes.uint64))


def _nothing_waits() -> Value:
    return builder.current().constant(math.nan, Type(dtypes.float64))


def rng_init(seed: object, seq: object = None, off: object = 0, generator: str = _PHILOX) -> None:
    """By default, a thread's sequence is its place along the first axes of the block and grid."""
    launch = threads.launch_of_threads("`T.rng_init`")
    if generator != _PHILOX:
        raise UnsupportedError(f"the generator {generator!r} is not supported; use {_PHILOX!r}")
    if seq is None:
        first = threads.get_block_binding() * threads.get_thread_extent()
        seq = first + threads.get_thread_binding()
    state = launch.random_state = launch.random_state or _allocate_state(launch)
    for field, name, given in (
        (_SEED, "seed", seed),
        (_SEQUENCE, "seq", seq),
        (_POSITION, "off", off),
    ):
        number = scalars.operand(scalars.integer(given, f"`{name}`"))
        _write(state, field, scalars.convert(number, dtypes.uint64))
    for field in (_WAITING_32, _WAITING_64):
        _write(state, field, _nothing_waits())


def _state(what: str) -> Value:
    state = threads.current_launch(what).random_state
    if state is None:
        raise KernelSyntaxError(f"{what} needs a `T.rng_init` before it in the same kernel")
    return state


def _halves(wide: Value) -> Sequence[Value]:
    high = arith.shift_right(wide, arith.like(32, wide))
    return [arith.cast(half, dtypes.uint32) for half in (wide, high)]


def _next_word(state: Value) -> Value:
    position = _read(state, _POSITION)
    _write(state, _POSITION, arith.add(position, arith.like(1, position)))
    block = arith.shift_right(position, arith.like(2, position))
    counter = [*_halves(block), *_halves(_read(state, _SEQUENCE))]
    word, *others = philox.words(counter, _halves(_read(state, _SEED)))
    place = arith.bit_and(position, arith.like(3, position))
    for number, other in enumerate(others, 1):
        word = arith.select(arith.compare("eq", place, arith.like(number, place)), other, word)
    return word


def _fraction(integer: Value, dtype: DType, bits: int, shift: float) -> Value:
    """`(integer + shift) / 2^bits`, which is above 0 and at most 1."""
    value = arith.cast(integer, dtype)
    return arith.mul(arith.add(value, arith.like(shift, value)), arith.like(2.0**-bits, value))


def _uniform(state: Value, dtype: DType) -> Value:
    return _fraction(_next_word(state), dtype, 32, 0.5 if dtype is dtypes.float32 else 1)


def _fine_uniform(state: Value, dtype: DType) -> Value:
    """A float64 gets all its 53 bits, from two words."""
    if dtype is dtypes.float32:
        return _uniform(state, dtype)
    low, high = (arith.cast(_next_word(state), dtypes.uint64) for _ in range(2))
    return _fraction(
        arith.bit_xor(low, arith.shift_left(high, arith.like(21, high))), dtype, 53, 0.5
    )


def _normal(state: Value, dtype: DType) -> Value:
    """The Box-Muller transform."""
    field = _WAITING_32 if dtype is dtypes.float32 else _WAITING_64
    waiting = arith.bitcast(_read(state, field), dtypes.float64)
    _write(state, field, _nothing_waits())

    def first_of_a_pair() -> Value:
        u, turn = _fine_uniform(state, dtype), _fine_uniform(state, dtype)
        # An approximate logarithm may be above 0 just below 1.
        logarithm = builder.current().value("math.log", [u], u.type, EXACT)
        radius = arith.math_op("sqrt", arith.mul(logarithm, arith.like(-2, u)))
        angle = arith.mul(turn, arith.like(math.tau, turn))
        first, second = (arith.mul(radius, arith.math_op(f, angle)) for f in ("sin", "cos"))
        _write(state, field, arith.cast(second, dtypes.float64))
        return first

    return guarded(arith.is_nan(waiting), first_of_a_pair, arith.cast(waiting, dtype))[0]


def rng_rand() -> Scalar:
    """The stream's next uint32."""
    return Scalar(_next_word(_state("`T.rng_rand`")), is_data=True)


def rng_rand_float(bit: int = 32, dist: str = "uniform") -> Scalar:
    state = _state("`T.rng_rand_float`")
    if not isinstance(bit, int) or bit not in _FLOATS:
        raise KernelTypeError(f"`bit` must be 32 or 64, not {bit!r}")
    if dist not in ("uniform", "normal"):
        raise KernelTypeError(f"`dist` must be 'uniform' or 'normal', not {dist!r}")
    draw = _uniform if dist == "uniform" else _normal
    return Scalar(draw(state, _FLOATS[bit]), is_data=True)
