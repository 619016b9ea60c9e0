"""The enumerations, annotations and hints that kernels and their parameters take."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Mapping
from typing import Annotated, Any, Generic, TypeVar

from tilec.capture.arith import Rounding
from tilec.capture.values import describe
from tilec.cutile import dtypes
from tilec.cutile.errors import TileTypeError

_T = TypeVar("_T")


class PaddingMode(enum.Enum):
    """What `ct.load` gives outside the array."""

    UNDETERMINED = "undetermined"
    ZERO = "zero"
    NEG_ZERO = "neg_zero"
    NAN = "nan"
    POS_INF = "pos_inf"
    NEG_INF = "neg_inf"


class RoundingMode(enum.Enum):
    RN = "nearest_even"
    RZ = "zero"
    RM = "negative_inf"
    RP = "positive_inf"
    RA = "nearest_away"
    FULL = "full"
    APPROX = "approx"
    RZI = "nearest_int_to_zero"


DIRECTIONS: Mapping[object, Rounding] = {
    RoundingMode.RZ: "toward_zero",
    RoundingMode.RM: "down",
    RoundingMode.RP: "up",
}


class MemoryOrder(enum.Enum):
    WEAK = "weak"
    RELAXED = "relaxed"
    ACQUIRE = "acquire"
    RELEASE = "release"
    ACQ_REL = "acq_rel"


class MemoryScope(enum.Enum):
    NONE = "none"
    BLOCK = "block"
    CLUSTER = "cluster"
    DEVICE = "device"
    SYS = "sys"


def expect(value: object, kind: type[_T], name: str) -> _T:
    """The value of the option `name`, which must be a constant of that type."""
    if not isinstance(value, kind):
        raise TileTypeError(f"`{name}` must be a constant {kind.__name__}, not {describe(value)}")
    return value


class ConstantAnnotation:
    """The parameter's value is compiled in."""


class ArrayAnnotation:
    """The type of an array's sizes and strides, and the axes on which they are compiled in."""

    def __init__(
        self,
        *,
        index_dtype: dtypes.DType = dtypes.int32,
        static_shape_dims: tuple[int, ...] = (),
        static_stride_dims: tuple[int, ...] = (),
    ) -> None:
        if index_dtype not in (dtypes.int32, dtypes.int64):
            raise ValueError(f"`index_dtype` must be int32 or int64, not {index_dtype}")
        for axes in (static_shape_dims, static_stride_dims):
            if not isinstance(axes, tuple) or any(type(axis) is not int for axis in axes):
                raise TypeError(f"static axes must be a tuple of integers, not {axes!r}")
        self.index_dtype = index_dtype
        self.static_shape_dims = static_shape_dims
        self.static_stride_dims = static_stride_dims

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArrayAnnotation) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


class ListAnnotation:
    """The annotation of each array in a list."""

    def __init__(self, *, element: object) -> None:
        marks = getattr(element, "__metadata__", (element,))
        found = [mark for mark in marks if isinstance(mark, ArrayAnnotation)]
        if len(found) != 1:
            raise TypeError(f"`element` must be or hold one `ArrayAnnotation`, unlike {element!r}")
        self.element = found[0]


class Int64Annotation:
    """An integer parameter is int64."""


Constant = Annotated[_T, ConstantAnnotation()]
IndexedWithInt64 = Annotated[_T, ArrayAnnotation(index_dtype=dtypes.int64)]
ScalarInt64 = Annotated[_T, Int64Annotation()]


class ByTarget(Generic[_T]):
    """A hint's value for each architecture, as in `ByTarget(sm_90=2, default=1)`."""

    def __init__(self, **values: _T) -> None:
        for key in values.keys() - {"default"}:
            if not (key.startswith("sm_") and key[3:].isdigit()):
                raise ValueError(f"`{key}` is not an architecture such as sm_90")
        self.values = values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByTarget) and self.values == other.values

    def __repr__(self) -> str:
        return f"ByTarget({', '.join(f'{k}={v!r}' for k, v in self.values.items())})"


_KERNEL_HINTS = {
    "num_ctas": (1, 2, 4, 8, 16),
    "occupancy": range(1, 33),
    "opt_level": range(4),
    "num_worker_warps": (4, 8),
}


def check_kernel_hints(hints: dict[str, Any]) -> None:
    """tilec plans its own schedule, but takes only the hints that cuTile would."""
    for name, hint in hints.items():
        if name not in _KERNEL_HINTS:
            raise TypeError(f"`{name}` is not a kernel hint; they are {', '.join(_KERNEL_HINTS)}")
        allowed = _KERNEL_HINTS[name]
        for value in hint.values.values() if isinstance(hint, ByTarget) else [hint]:
            if value is not None and value not in allowed:
                listed = ", ".join(map(str, allowed))
                raise ValueError(f"`{name}` must be one of {listed}, not {value!r}")


def compiler_timeout(timeout_sec: float) -> contextlib.AbstractContextManager[None]:
    """Has no effect."""
    return contextlib.nullcontext()
