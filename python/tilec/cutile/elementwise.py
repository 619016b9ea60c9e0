"""The elementwise functions, most of which an operator spells too."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from tilec.cutile import operators
from tilec.cutile.context import builtin
from tilec.cutile.errors import TileTypeError
from tilec.cutile.options import RoundingMode, expect
from tilec.cutile.promotion import operand
from tilec.cutile.values import Tile, wrap

IEEE_MODES = (RoundingMode.RN, RoundingMode.RZ, RoundingMode.RM, RoundingMode.RP)
_ANY_ACCURACY = (RoundingMode.FULL, RoundingMode.APPROX)


def _define(
    name: str,
    operation: str | None = None,
    *,
    arity: int = 2,
    modes: Collection[RoundingMode] = (),
    flags: Collection[str] = (),
) -> Callable[..., Any]:
    """A function that takes `rounding_mode` if it has `modes`, and each of the bool `flags`."""

    def function(*operands: object, **options: object) -> Any:
        if len(operands) != arity:
            raise TileTypeError(f"`ct.{name}` takes {arity} operands, but got {len(operands)}")
        mode = options.pop("rounding_mode", None) if modes else None
        for option, value in options.items():
            if option not in flags:
                raise TileTypeError(f"`ct.{name}` has no option `{option}`")
            expect(value, bool, option)
        result = operators.apply(
            (operation or name) + (" with NaN" if options.get("propagate_nan") else ""),
            *map(operand, operands),
            flush_to_zero=bool(options.get("flush_to_zero")),
            mode=mode,
        )
        check_rounding(name, mode, modes, wrap(result))
        return wrap(result)

    function.__name__ = function.__qualname__ = name
    return builtin(function)


def check_rounding(
    name: str, mode: object, modes: Collection[RoundingMode], result: object
) -> None:
    """The function `name` takes `modes` or None, and only where its result is a float."""
    if mode is None:
        return
    expect(mode, RoundingMode, "rounding_mode")
    if mode not in modes:
        raise TileTypeError(f"`ct.{name}` does not take {mode}")
    if isinstance(result, Tile) and not result.value.dtype.is_float:
        raise TileTypeError(f"`rounding_mode` is for floats, not {result.dtype}")


_FLUSH = ("flush_to_zero",)

add = _define("add", modes=IEEE_MODES, flags=_FLUSH)
sub = _define("sub", modes=IEEE_MODES, flags=_FLUSH)
mul = _define("mul", modes=IEEE_MODES, flags=_FLUSH)
truediv = _define("truediv", modes=IEEE_MODES + _ANY_ACCURACY, flags=_FLUSH)
floordiv = _define("floordiv")
mod = _define("mod")
pow = _define("pow")
atan2 = _define("atan2")
minimum = _define("minimum", flags=(*_FLUSH, "propagate_nan"))
maximum = _define("maximum", flags=(*_FLUSH, "propagate_nan"))

bitwise_and = _define("bitwise_and", "and")
bitwise_or = _define("bitwise_or", "or")
bitwise_xor = _define("bitwise_xor", "xor")
bitwise_lshift = _define("bitwise_lshift", "lshift")
bitwise_rshift = _define("bitwise_rshift", "rshift")
bitwise_not = _define("bitwise_not", "invert", arity=1)

equal = _define("equal", "eq")
not_equal = _define("not_equal", "ne")
less = _define("less", "lt")
less_equal = _define("less_equal", "le")
greater = _define("greater", "gt")
greater_equal = _define("greater_equal", "ge")

negative = _define("negative", "neg", arity=1)
abs = _define("abs", arity=1)
floor = _define("floor", arity=1)
ceil = _define("ceil", arity=1)
isnan = _define("isnan", arity=1)
exp = _define("exp", arity=1, modes=_ANY_ACCURACY)
exp2 = _define("exp2", arity=1, flags=_FLUSH)
log = _define("log", arity=1)
log2 = _define("log2", arity=1)
sqrt = _define("sqrt", arity=1, modes=(*IEEE_MODES, RoundingMode.APPROX), flags=_FLUSH)
rsqrt = _define("rsqrt", arity=1, flags=_FLUSH)
sin = _define("sin", arity=1)
cos = _define("cos", arity=1)
tan = _define("tan", arity=1)
sinh = _define("sinh", arity=1)
cosh = _define("cosh", arity=1)
tanh = _define("tanh", arity=1, modes=_ANY_ACCURACY)


def cdiv(x: Any, y: Any, /) -> Any:
    """Division that rounds up, in a kernel or on the host."""
    if isinstance(x, Tile) or isinstance(y, Tile):
        return wrap(operators.apply("cdiv", operand(x), operand(y)))
    return (x + y - (1 if y > 0 else -1)) // y


@builtin
def divmod(x: object, y: object, /) -> tuple[Any, Any]:
    return floordiv(x, y), mod(x, y)


@builtin
def where(cond: object, x: object, y: object, /) -> Tile:
    return Tile(operators.where(operand(cond), operand(x), operand(y)))
