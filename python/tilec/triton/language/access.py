"""Loads, stores and atomic updates."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec import dtypes
from tilec.capture import arith, atomics, memory, tiles
from tilec.capture.ir import Pointer, Value, pointer_to
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton.promotion import convert, operand, to_value
from tilec.triton.tensors import ConstPointer, builtin, method, tensor

__all__ = [
    "atomic_add",
    "atomic_and",
    "atomic_cas",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xchg",
    "atomic_xor",
    "load",
    "store",
]

_EVICTION_POLICIES = ("evict_first", "evict_last")
_ORDERS = ("acquire", "release", "acq_rel", "relaxed")
_SCOPES = {"gpu": "device", "cta": "block", "sys": "system"}


class Expandable:
    """A block pointer, as `load` and `store` see it."""

    def expand(
        self, boundary_check: object, padding_option: object
    ) -> tuple[tensor, tensor | None, float | None]:
        """A tile of pointers, its mask, and what the masked lanes read as."""
        raise NotImplementedError


def _pointer(pointer: object, what: str) -> tuple[Value, Pointer]:
    if isinstance(pointer, tensor) and isinstance(pointer.value.dtype, Pointer):
        return pointer.value, pointer.value.dtype
    raise KernelTypeError(f"`{what}` takes a pointer, not {describe(pointer)}")


def _writable(pointer: object, what: str) -> tuple[Value, Pointer]:
    if isinstance(pointer, ConstPointer):
        raise KernelTypeError("cannot store through a `tl.const` pointer")
    return _pointer(pointer, what)


def _mask(mask: object) -> Value | None:
    if mask is None or mask is True:
        return None
    value = to_value(mask)
    if value.dtype is not dtypes.bool_:
        raise KernelTypeError(f"a mask must be boolean, not {value.type}")
    return value


def _check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value and value not in choices:
        listed = ", ".join(map(repr, choices))
        raise KernelTypeError(f"`{name}` is one of {listed}, not {describe(value)}")


def _expand(
    pointer: object, mask: object, other: object, boundary_check: object, padding_option: object
) -> tuple[object, object, object]:
    """The first three arguments, as they would be with no block pointer."""
    if isinstance(pointer, Expandable):
        if mask is not None or other is not None:
            raise KernelTypeError("a block pointer takes `boundary_check`, not `mask` or `other`")
        return pointer.expand(boundary_check, padding_option)
    if boundary_check or padding_option:
        raise KernelTypeError(
            "`boundary_check` and `padding_option` are only for block pointers; use a mask"
        )
    return pointer, mask, other


def _check_fits(shape: tiles.Shape, **operands: Value | None) -> None:
    for name, value in operands.items():
        if value is not None and tiles.common_shape(shape, tiles.shape_of(value)) != shape:
            raise KernelTypeError(
                f"`{name}` has the shape {tiles.shape_of(value)}, but the pointers have {shape}"
            )


@builtin
def load(
    pointer: object,
    mask: object = None,
    other: object = None,
    boundary_check: Sequence[int] = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
) -> tensor:
    """Masked lanes hold `other`, or zero."""
    pointer, mask, other = _expand(pointer, mask, other, boundary_check, padding_option)
    address, dtype = _pointer(pointer, "tl.load")
    if mask is None and other is not None:
        raise KernelTypeError("`other` cannot be given without `mask`")
    _check_choice("cache_modifier", cache_modifier, (".ca", ".cg", ".cs", ".cv"))
    _check_choice("eviction_policy", eviction_policy, _EVICTION_POLICIES)
    live = _mask(mask)
    fill = None if other is None else memory.padding(operand(other), dtype.pointee, convert)
    if not tiles.shape_of(address):
        _check_fits((), mask=live, other=fill)
    if volatile:
        return tensor(_volatile_load(address, dtype, live, fill))
    return tensor(memory.load(address, live, fill))


@method
def store(
    pointer: object,
    value: object,
    mask: object = None,
    boundary_check: Sequence[int] = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    """The value is converted to the pointer's element type, whatever its own."""
    pointer, mask, _ = _expand(pointer, mask, None, boundary_check, None)
    address, dtype = _writable(pointer, "tl.store")
    _check_choice("cache_modifier", cache_modifier, (".wb", ".cg", ".cs", ".wt"))
    _check_choice("eviction_policy", eviction_policy, _EVICTION_POLICIES)
    stored, live = convert(operand(value), dtype.pointee), _mask(mask)
    _check_fits(tiles.shape_of(address), value=stored, mask=live)
    memory.store(address, stored, live)


# Atomics


def _volatile_load(address: Value, dtype: Pointer, mask: Value | None, fill: Value | None) -> Value:
    """PTX gives a volatile load the meaning of a relaxed one at the system's scope."""
    address = convert(address, pointer_to(dtype.stored))
    loaded = arith.cast(atomics.update("load", address, mask=mask, scope="system"), dtype.pointee)
    if mask is None or fill is None:
        return loaded
    return arith.select(*tiles.broadcast_all(mask, loaded, fill))


def _update(
    name: str,
    kind: str,
    pointer: object,
    sem: str | None,
    scope: str | None,
    mask: object,
    **given: object,
) -> tensor:
    address, dtype = _writable(pointer, f"tl.{name}")
    _check_choice("sem", sem, _ORDERS)
    _check_choice("scope", scope, tuple(_SCOPES))
    values = {key: convert(operand(value), dtype.pointee) for key, value in given.items()}
    live = _mask(mask)
    _check_fits(tiles.shape_of(address), mask=live, **values)
    old = atomics.update(
        kind,
        address,
        value=values["val"],
        expected=values.get("cmp"),
        mask=live,
        order=sem or "acq_rel",
        scope=_SCOPES[scope or "gpu"],
    )
    return tensor(old)


def _atomic(name: str, kind: str) -> Callable[..., tensor]:
    def function(
        pointer: object,
        val: object,
        mask: object = None,
        sem: str | None = None,
        scope: str | None = None,
    ) -> tensor:
        """The old values, and zero in the masked lanes."""
        return _update(name, kind, pointer, sem, scope, mask, val=val)

    function.__name__ = function.__qualname__ = name
    return method(function)


atomic_add, atomic_max, atomic_min, atomic_and, atomic_or, atomic_xor = (
    _atomic(f"atomic_{kind}", kind) for kind in ("add", "max", "min", "and", "or", "xor")
)
atomic_xchg = _atomic("atomic_xchg", "exchange")


@method
def atomic_cas(
    pointer: object, cmp: object, val: object, sem: str | None = None, scope: str | None = None
) -> tensor:
    return _update("atomic_cas", "compare_exchange", pointer, sem, scope, None, cmp=cmp, val=val)
