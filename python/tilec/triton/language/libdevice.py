"""`tl.extra.libdevice` and `tl.extra.cuda.libdevice`, on tilec's own math library.

The `fast_` functions may take a GPU's fast instructions, and the others are accurate.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilec import dtypes
from tilec.capture import arith, directed, float_bits, missing, tiles
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.language import compound, integer_bits, math
from tilec.triton.language.math import WIDE_FLOATS, WIDE_INTEGERS
from tilec.triton.tensors import builtin, divide, tensor

_Emitter = Callable[..., Value]

FUNCTIONS: dict[str, Callable[..., tensor]] = {}

_OPS = missing.words(
    """
    acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10
    log1p log2 round rsqrt sin sinh sqrt tan tanh trunc
    """
)
_C_TYPES = {
    "float": dtypes.float32,
    "double": dtypes.float64,
    "int": dtypes.int32,
    "uint": dtypes.uint32,
    "ll": dtypes.int64,
    "ull": dtypes.uint64,
}
# Each suffix's op that rounds to a whole number, and its mode for narrowing.
_MODES: dict[str, tuple[str, arith.Rounding]] = {
    "rn": ("roundeven", "nearest_even"),
    "rz": ("trunc", "toward_zero"),
    "rd": ("floor", "down"),
    "ru": ("ceil", "up"),
}
_DIRECTIONS = {suffix: mode for suffix, (_, mode) in _MODES.items() if suffix != "rn"}
_MISSING = missing.words(
    """
    cyl_bessel_i0 cyl_bessel_i1 erfcinv erfcx erfinv j0 j1 jn lgamma normcdfinv rcp64h tgamma
    y0 y1 yn
    """
)
_WORDS = (dtypes.int32, dtypes.uint32)


def _define(
    names: str, emit: _Emitter, count: int = 1, allowed: tuple[DType, ...] = WIDE_FLOATS
) -> None:
    def make(name: str) -> Callable[..., tensor]:
        def function(*args: object) -> tensor:
            if len(args) != count:
                raise KernelTypeError(f"`{name}` takes {count} arguments but got {len(args)}")
            return tensor(emit(*math.operands(name, allowed, *args)))

        function.__name__ = function.__qualname__ = name
        return builtin(function)

    FUNCTIONS.update({name: make(name) for name in names.split()})


def _op(name: str) -> _Emitter:
    return partial(arith.math_op, name)


def _rounded(op: str, dtype: DType, x: Value) -> Value:
    return arith.cast(arith.math_op(op, x), dtype)


def _double_of_words(high: Value, low: Value) -> Value:
    return arith.bitcast(integer_bits.join_words(high, low), dtypes.float64)


def _saturate(x: Value) -> Value:
    return arith.minimum(arith.maximum(x, arith.like(0, x)), arith.like(1, x))


def pow(arg0: object, arg1: object) -> tensor:
    if promotion.type_of(promotion.operand(arg1)) is not dtypes.int32:
        return tensor(arith.math_op("powf", *math.operands("pow", WIDE_FLOATS, arg0, arg1)))
    (base,) = math.operands("pow", WIDE_FLOATS, arg0)
    return tensor(arith.math_op("fpowi", *tiles.broadcast_all(base, promotion.to_value(arg1))))


def ldexp(arg0: object, arg1: object) -> tensor:
    (x,) = math.operands("ldexp", WIDE_FLOATS, arg0)
    (exponent,) = math.operands("ldexp", (dtypes.int32,), arg1)
    return tensor(float_bits.ldexp(*tiles.broadcast_all(x, exponent)))


def sad(arg0: object, arg1: object, arg2: object) -> tensor:
    """The addend's signedness has no say in how the others compare."""
    parts = *math.operands("sad", _WORDS, arg0, arg1), *math.operands("sad", _WORDS, arg2)
    return tensor(integer_bits.sad(*tiles.broadcast_all(*parts)))


def _define_arithmetic() -> None:
    for name in _OPS:
        _define(name, _op(name))
    for name in ("cos", "exp", "log", "log10", "log2", "sin", "tan", "tanh"):
        _define(f"fast_{name}f", partial(_op(name), approximate=True))
    _define("rint nearbyint", _op("roundeven"))
    _define("llrint", partial(_rounded, "roundeven", dtypes.int64))
    _define("llround", partial(_rounded, "round", dtypes.int64))
    _define("exp10 fast_exp10f", lambda x: arith.math_op("powf", arith.like(10, x), x))
    _define("rcp_rn", compound.reciprocal)
    _define("sqrt_rn", _op("sqrt"))
    _define("saturatef", _saturate)
    _define("isnan", arith.is_nan)
    _define("isinf", arith.is_infinite)
    _define("finitef isfinited", arith.is_finite)
    _define("signbit", lambda x: arith.cast(float_bits.has_sign(x), dtypes.int32))
    _define("atan2", _op("atan2"), 2)
    _define("copysign", _op("copysign"), 2)
    _define("fast_powf", _op("powf"), 2)
    _define("fmod", arith.trunc_mod, 2)
    _define("add_rn", arith.add, 2)
    _define("sub_rn", arith.sub, 2)
    _define("mul_rn", arith.mul, 2)
    _define("div_rn", arith.true_div, 2)
    _define("fast_dividef", divide, 2)
    _define("fma fma_rn", _op("fma"), 3)
    _define("abs", arith.absolute, 1, (*WIDE_FLOATS, *WIDE_INTEGERS))
    FUNCTIONS.update(pow=builtin(pow), ldexp=builtin(ldexp), scalbn=builtin(ldexp))


def _define_compounds() -> None:
    _define("ilogb", float_bits.ilogb)
    _define("logb", float_bits.logb)
    _define("nextafter", float_bits.nextafter, 2)
    _define("remainder", float_bits.remainder, 2)
    _define("fdim", compound.fdim, 2)
    _define("sinpi", compound.sinpi)
    _define("cospi", compound.cospi)
    _define("normcdf", compound.normcdf)
    _define("rcbrt", lambda x: compound.reciprocal(arith.math_op("cbrt", x)))
    _define("rsqrt_rn", compound.rsqrt_rn, 1, (dtypes.float32,))
    for count, name in enumerate(("hypot", "norm3d", "norm4d"), 2):
        _define(name, compound.norm, count)
        _define(f"r{name}", partial(compound.norm, inverse=True), count)
    counts = {"add": 2, "sub": 2, "mul": 2, "div": 2, "rcp": 1, "sqrt": 1, "fma": 3}
    for suffix, rounding in _DIRECTIONS.items():
        for name, count in counts.items():
            _define(f"{name}_{suffix}", partial(getattr(directed, name), rounding=rounding), count)


def _define_integers() -> None:
    _define("clz", partial(integer_bits.count, "ctlz"), 1, WIDE_INTEGERS)
    _define("popc", partial(integer_bits.count, "ctpop"), 1, WIDE_INTEGERS)
    _define("ffs", integer_bits.ffs, 1, WIDE_INTEGERS)
    _define("brev", integer_bits.brev, 1, WIDE_INTEGERS)
    _define("mulhi", integer_bits.mulhi, 2, WIDE_INTEGERS)
    _define("mul24", integer_bits.mul24, 2, _WORDS)
    _define("hadd", integer_bits.hadd, 2, _WORDS)
    _define("rhadd", integer_bits.rhadd, 2, _WORDS)
    _define("byte_perm", integer_bits.byte_perm, 3, _WORDS)
    _define("double2loint", partial(integer_bits.word_of, position=0), 1, (dtypes.float64,))
    _define("double2hiint", partial(integer_bits.word_of, position=1), 1, (dtypes.float64,))
    _define("hiloint2double", _double_of_words, 2, _WORDS)
    FUNCTIONS["sad"] = builtin(sad)


def _define_conversions() -> None:
    for real in ("float", "double"):
        for whole in ("int", "uint", "ll", "ull"):
            floating, integer = _C_TYPES[real], _C_TYPES[whole]
            _define(f"{whole}2{real}_rn", partial(arith.cast, dtype=floating), 1, (integer,))
            for suffix, (op, _) in _MODES.items():
                _define(f"{real}2{whole}_{suffix}", partial(_rounded, op, integer), 1, (floating,))
            for suffix, rounding in _DIRECTIONS.items():
                convert = partial(directed.from_integer, dtype=floating, rounding=rounding)
                _define(f"{whole}2{real}_{suffix}", convert, 1, (integer,))
    for suffix, (_, rounding) in _MODES.items():
        narrow = partial(arith.narrow, dtype=dtypes.float32, rounding=rounding)
        _define(f"double2float_{suffix}", narrow, 1, (dtypes.float64,))
    types = {**_C_TYPES, "longlong": dtypes.int64}
    for pair in (("int", "float"), ("uint", "float"), ("longlong", "double")):
        for source, target in (pair, pair[::-1]):
            reinterpret = partial(arith.bitcast, dtype=types[target])
            _define(f"{source}_as_{target}", reinterpret, 1, (types[source],))


_define_arithmetic()
_define_compounds()
_define_integers()
_define_conversions()
globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)


def __getattr__(name: str) -> object:
    return missing.attribute("libdevice", name, _MISSING)
