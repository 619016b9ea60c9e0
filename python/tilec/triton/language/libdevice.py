"""`tl.extra.libdevice` and `tl.extra.cuda.libdevice`, on tilec's own math library.

The `fast_` functions may take a GPU's fast instructions, and the others are accurate.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilec import dtypes
from tilec.capture import arith, missing, tiles
from tilec.capture.ir import Value
from tilec.dtypes import DType
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.language import math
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
_MISSING = missing.words(
    """
    brev byte_perm cospi cyl_bessel_i0 cyl_bessel_i1 double2hiint double2loint erfcinv erfcx erfinv
    fast_tanhf fdim hadd hiloint2double hypot ilogb j0 j1 jn ldexp lgamma logb mul24 nextafter
    norm3d norm4d normcdf normcdfinv rcbrt rcp64h remainder rhadd rhypot rnorm3d rnorm4d rsqrt_rn
    sad scalbn sinpi tgamma y0 y1 yn
    """
)
_MISSING_DIRECTED = missing.words(
    """
    add div fma mul rcp sqrt sub int2float ll2double ll2float uint2float ull2double ull2float
    """
)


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


def _bit_count(op: str, x: Value) -> Value:
    return arith.cast(arith.math_op(op, x), dtypes.int32)


def _first_set(x: Value) -> Value:
    below = _bit_count("cttz", x)
    is_zero = arith.compare("eq", x, arith.like(0, x))
    return arith.select(is_zero, arith.like(0, below), arith.add(below, arith.like(1, below)))


def _sign_bit(x: Value) -> Value:
    bits = arith.bitcast(x, dtypes.of(f"int{x.dtype.bits}"))
    return arith.cast(arith.compare("lt", bits, arith.like(0, bits)), dtypes.int32)


def _high_product(a: Value, b: Value) -> Value:
    high = math.umulhi(a, b).value
    if a.dtype.is_signed:  # Read as unsigned, a negative factor adds the other to the high half.
        for factor, other in ((a, b), (b, a)):
            sign = arith.shift_right(factor, arith.like(a.dtype.bits - 1, a))
            high = arith.sub(high, arith.bit_and(sign, other))
    return high


def _saturate(x: Value) -> Value:
    return arith.minimum(arith.maximum(x, arith.like(0, x)), arith.like(1, x))


def pow(arg0: object, arg1: object) -> tensor:
    if promotion.type_of(promotion.operand(arg1)) is not dtypes.int32:
        return tensor(arith.math_op("powf", *math.operands("pow", WIDE_FLOATS, arg0, arg1)))
    (base,) = math.operands("pow", WIDE_FLOATS, arg0)
    return tensor(arith.math_op("fpowi", *tiles.broadcast_all(base, promotion.to_value(arg1))))


def _define_arithmetic() -> None:
    for name in _OPS:
        _define(name, _op(name))
    for name in ("cos", "exp", "log", "log10", "log2", "sin", "tan"):
        _define(f"fast_{name}f", partial(_op(name), approximate=True))
    _define("rint nearbyint", _op("roundeven"))
    _define("llrint", partial(_rounded, "roundeven", dtypes.int64))
    _define("llround", partial(_rounded, "round", dtypes.int64))
    _define("exp10 fast_exp10f", lambda x: arith.math_op("powf", arith.like(10, x), x))
    _define("rcp_rn", lambda x: arith.true_div(arith.like(1, x), x))
    _define("sqrt_rn", _op("sqrt"))
    _define("saturatef", _saturate)
    _define("isnan", arith.is_nan)
    _define("isinf", arith.is_infinite)
    _define("finitef isfinited", arith.is_finite)
    _define("signbit", _sign_bit)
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
    _define("clz", partial(_bit_count, "ctlz"), 1, WIDE_INTEGERS)
    _define("popc", partial(_bit_count, "ctpop"), 1, WIDE_INTEGERS)
    _define("ffs", _first_set, 1, WIDE_INTEGERS)
    _define("mulhi", _high_product, 2, WIDE_INTEGERS)
    FUNCTIONS["pow"] = builtin(pow)


def _define_conversions() -> None:
    for real in ("float", "double"):
        for whole in ("int", "uint", "ll", "ull"):
            floating, integer = _C_TYPES[real], _C_TYPES[whole]
            _define(f"{whole}2{real}_rn", partial(arith.cast, dtype=floating), 1, (integer,))
            for suffix, (op, _) in _MODES.items():
                _define(f"{real}2{whole}_{suffix}", partial(_rounded, op, integer), 1, (floating,))
    for suffix, (_, rounding) in _MODES.items():
        narrow = partial(arith.narrow, dtype=dtypes.float32, rounding=rounding)
        _define(f"double2float_{suffix}", narrow, 1, (dtypes.float64,))
    types = {**_C_TYPES, "longlong": dtypes.int64}
    for pair in (("int", "float"), ("uint", "float"), ("longlong", "double")):
        for source, target in (pair, pair[::-1]):
            reinterpret = partial(arith.bitcast, dtype=types[target])
            _define(f"{source}_as_{target}", reinterpret, 1, (types[source],))


_define_arithmetic()
_define_conversions()
globals().update(FUNCTIONS)
__all__ = list(FUNCTIONS)


def __getattr__(name: str) -> object:
    directed = [f"{stem}_{mode}" for stem in _MISSING_DIRECTED for mode in ("rz", "rd", "ru")]
    return missing.attribute("libdevice", name, [*_MISSING, *directed])
