"""Turns a launch's arguments into the values that the kernel's parameters stand for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, get_args, get_origin

from tilec import arrays, dispatch
from tilec import dtypes as core
from tilec.capture.grid import GridKernel
from tilec.capture.ir import Type
from tilec.capture.values import describe
from tilec.cutile import dtypes
from tilec.cutile.arrays import Array, ArrayList
from tilec.cutile.options import (
    ArrayAnnotation,
    ConstantAnnotation,
    Int64Annotation,
    ListAnnotation,
)
from tilec.cutile.rules import constant
from tilec.cutile.storage import Argument
from tilec.cutile.values import Tile
from tilec.errors import at_caller
from tilec.watches import Watches


def _split(annotation: object) -> tuple[object, Sequence[object]]:
    """The type in an annotation, and the marks on it."""
    if get_origin(annotation) is not Annotated:
        return annotation, ()
    inner, *marks = get_args(annotation)
    return inner, marks


def _members(annotation: object) -> list[object]:
    """The annotations in `tuple[A, B]` or `tuple[A, ...]`."""
    inner, _ = _split(annotation)
    return [a for a in get_args(inner) if a is not ...] if get_origin(inner) is tuple else []


def is_constant(annotation: object) -> bool:
    if any(isinstance(mark, ConstantAnnotation) for mark in _split(annotation)[1]):
        return True
    members = _members(annotation)
    return bool(members) and all(map(is_constant, members))


class Signature:
    """Declares a kernel's arguments, one for each array and run-time scalar in a call."""

    def __init__(self, kernel: GridKernel, watches: Watches) -> None:
        self._kernel = kernel
        self._watches = watches
        self._leaf = -1
        self.sizes: list[dispatch.Size] = []
        """The sizes, strides and integers that annotations ask to compile in."""

    def declare(self, name: str, kind: dispatch.Class, annotation: object, given: Any) -> object:
        marks = _split(annotation)[1]
        if isinstance(kind, dispatch.List):
            lists = [mark.element for mark in marks if isinstance(mark, ListAnnotation)]
            return self._list(name, kind, lists[0] if lists else ArrayAnnotation(), given)
        if isinstance(kind, tuple):
            members = _members(annotation) or [None]
            declared = get_args(_split(annotation)[0])
            if _members(annotation) and ... not in declared and len(members) != len(kind):
                raise at_caller(
                    f"`{name}` has {len(kind)} items, but its annotation has {len(members)}"
                )
            annotations = members if len(members) == len(kind) else members[:1] * len(kind)
            items = [
                self.declare(f"{name}[{position}]", *member)
                for position, member in enumerate(zip(kind, annotations, given, strict=True))
            ]
            return tuple.__new__(type(kind), items)
        if isinstance(kind, dispatch.Constant):
            self._watches.argument(kind.value)
            return constant(kind.value)
        self._leaf += 1
        if isinstance(kind, dispatch.Array):
            options = [mark for mark in marks if isinstance(mark, ArrayAnnotation)]
            return self._array(name, kind, options[0] if options else ArrayAnnotation(), given)

        dtype = kind.dtype
        if dtype.is_integer and any(isinstance(mark, Int64Annotation) for mark in marks):
            dtype = core.int64
        elif dtype.is_integer and dtype is not core.int32:
            raise at_caller(
                f"`{name}` is {given}, which does not fit in int32; annotate it with "
                "`ct.ScalarInt64` or `ct.Constant`"
            )
        argument = Tile(self._kernel.argument(name, Type(dtype)))
        if dtype.is_integer and is_constant(annotation):  # One member of a tuple.
            self.sizes.append(dispatch.Size(self._leaf))
            return int(given)
        return argument

    def _list(
        self, name: str, kinds: dispatch.List, options: ArrayAnnotation, given: list[object]
    ) -> ArrayList:
        items: list[Array] = []
        for position, (kind, item) in enumerate(zip(kinds, given, strict=True)):
            if not isinstance(kind, dispatch.Array):
                raise at_caller(f"`{name}` is a list, so it takes arrays, not {describe(item)}")
            self._leaf += 1
            items.append(self._array(f"{name}[{position}]", kind, options, item, is_listed=True))
        types = dict.fromkeys(item.type_key() for item in items)
        if len(types) != 1:
            found = "; ".join(types) or "none"
            raise at_caller(f"`{name}` needs arrays of one type, but has: {found}")
        return ArrayList(items)

    def _array(
        self,
        name: str,
        kind: dispatch.Array,
        options: ArrayAnnotation,
        given: object,
        *,
        is_listed: bool = False,
    ) -> Array:
        rank = kind.rank or 0

        def compile_in(axes: Sequence[int], *, is_stride: bool) -> dict[int, int]:
            found = {}
            for axis in axes:
                if not -rank <= axis < rank:
                    raise at_caller(
                        f"`{name}` has {rank} axes, but its annotation names axis {axis}"
                    )
                self.sizes.append(dispatch.Size(self._leaf, axis % rank, is_stride))
                info = arrays.describe(given)
                assert info is not None
                found[axis % rank] = (info.strides if is_stride else info.shape)[axis]
            return found

        storage = Argument(
            self._kernel, name, kind.dtype, rank, dtypes.element(options.index_dtype)
        )
        strides = compile_in(options.static_stride_dims, is_stride=True)
        storage.known_strides |= strides
        if is_listed and rank:  # A pointer's accesses are wide only where its stride is known.
            storage.known_strides |= compile_in([-1], is_stride=True)
        return Array(storage, compile_in(options.static_shape_dims, is_stride=False), strides)
