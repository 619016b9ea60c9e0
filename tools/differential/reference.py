"""What the NumPy twin of a kernel may call.

A twin runs all iterations of a parallel loop at once, as arrays. `live` says which of them the
enclosing branches and loops let through.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

Array = Any
Combine = Callable[..., Sequence[Array]]

DTYPES: dict[str, Any] = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f32": np.float32,
    "f64": np.float64,
}


def unsigned(x: Array) -> Array:
    return x.astype(f"u{x.dtype.itemsize}")


def iterate(live: Array, *extents: int) -> list[Array]:
    """Which iterations of a parallel loop are live, and then its indices."""
    shape = tuple(max(int(extent), 0) for extent in extents)
    indices = [index.reshape(shape + (1,) * live.ndim) for index in np.indices(shape)]
    return [np.broadcast_to(live, shape + live.shape), *indices]


def _select(array: Array, live: Array, indices: Sequence[Array]) -> tuple[Array, tuple[Array, ...]]:
    for index, extent in zip(indices, array.shape, strict=True):
        live = live & (index >= 0) & (index < extent)
    return live, tuple(np.broadcast_to(index, live.shape)[live] for index in indices)


def load(array: Array, fill: Array, live: Array, *indices: Array) -> Array:
    live, places = _select(array, live & np.ones(np.shape(fill), bool), indices)
    result = np.full(live.shape, fill, array.dtype)
    result[live] = array[places]
    return result


def store(array: Array, value: Array, live: Array, *indices: Array) -> None:
    live, places = _select(array, live, indices)
    array[places] = np.broadcast_to(value, live.shape)[live]


def rectangle(origin: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    return [start + index for start, index in zip(origin, np.indices(sizes), strict=True)]


_UPDATES: dict[str, np.ufunc] = {
    "add": np.add,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "max": np.maximum,
    "min": np.minimum,
}


def atomic(
    kind: str, array: Array, value: Array, expected: Array, live: Array, *indices: Array
) -> Array:
    """The old values mean something only where no two elements name one place."""
    old = load(array, 0, live, *indices)
    if kind in ("exchange", "compare_exchange"):
        store(array, value, live if expected is None else live & (old == expected), *indices)
    elif kind != "load":
        if kind in ("umax", "umin"):
            kind, array, value = kind[1:], array.view(f"u{array.itemsize}"), unsigned(value)
        live, places = _select(array, live, indices)
        _UPDATES[kind].at(array, places, np.broadcast_to(value, live.shape)[live])
    return old


def scan(combine: Combine, axis: int, reverse: bool, *sources: Array) -> list[Array]:
    """Doubles the span of each element, which regroups the operands but keeps their order."""
    step = -1 if reverse else 1
    rows = [np.moveaxis(source, axis, 0)[::step].copy() for source in sources]
    span = 1
    while span < len(rows[0]):
        combined = combine(*(row[:-span].copy() for row in rows), *(r[span:].copy() for r in rows))
        for row, values in zip(rows, combined, strict=True):
            row[span:] = values
        span *= 2
    return [np.moveaxis(row[::step], 0, axis) for row in rows]


def reduce(combine: Combine, axes: Sequence[int], *sources: Array) -> list[Array]:
    moved = [np.moveaxis(source, axes, range(len(axes))) for source in sources]
    rows = [source.reshape(-1, *source.shape[len(axes) :]) for source in moved]
    return [row[-1] for row in scan(combine, 0, False, *rows)]


def multiply(a: Array, b: Array, addend: Array, exact_to: int) -> Array:
    def add_product(a: Array, b: Array, addend: Array) -> Array:
        # Unlike `@`, this starts no threads.
        return addend + np.einsum("...ik,...kj->...ij", a, b)

    wide = [matrix.astype(np.float64) for matrix in (a, b, addend)]
    assert add_product(*map(abs, wide)).max() <= exact_to, "some order of the sums would round"
    return add_product(*wide).astype(addend.dtype)


_HELPERS = unsigned, iterate, load, store, rectangle, atomic, scan, reduce, multiply
NAMES: dict[str, Any] = {"np": np, **DTYPES, **{helper.__name__: helper for helper in _HELPERS}}
