"""Turns a call's arguments into a kernel's parameters, and traces the kernel."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from tilec import dispatch, dtypes
from tilec.capture import tiles
from tilec.capture.function import PythonFunction
from tilec.capture.ir import Pointer, Type, Value, pointer_to
from tilec.capture.values import with_children
from tilec.errors import ArgumentError, KernelError, KernelSyntaxError, TileError
from tilec.triton import promotion
from tilec.triton.constants import constexpr, unwrap
from tilec.triton.descriptors import TensorDescriptor
from tilec.triton.dtypes import const, dtype, from_element, parse, signature_name, to_element
from tilec.triton.language.blocks import tensor_descriptor
from tilec.triton.rules import Triton
from tilec.triton.tensors import ConstPointer, tensor


class Annotation(NamedTuple):
    """What a parameter's annotation says. Any other annotation is only for readers."""

    is_constexpr: bool
    is_const: bool
    type: dtype | None

    def spelling(self) -> str:
        if self.type is not None:
            return signature_name(self.type)
        return "constexpr" if self.is_constexpr else "const" if self.is_const else ""


def read_annotation(function: PythonFunction, name: str) -> Annotation:
    """Triton matches annotations as text, so one that cannot be evaluated is no error."""
    try:
        annotation = function.annotation(name)
    except (KernelSyntaxError, TypeError):
        annotation = function.python.__annotations__[name]
    if isinstance(annotation, dtype):
        return Annotation(False, annotation.is_const(), annotation)
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    if "constexpr" in text:
        return Annotation(True, False, None)
    declared = None if text.startswith(("torch.", "numpy.")) else parse(text)
    is_const = annotation is const or text.endswith(".const")
    return Annotation(False, is_const or bool(declared and declared.is_const()), declared)


class Specialization(NamedTuple):
    """What the `repr` option of `jit` makes a kernel's name from."""

    signature: dict[str, object]
    constants: dict[str, object]


def specialization(
    classes: Mapping[str, dispatch.Class], annotations: Mapping[str, Annotation]
) -> Specialization:
    def spell(kind: dispatch.Class) -> object:
        if isinstance(kind, tuple):
            return tuple(map(spell, kind))
        if isinstance(kind, dispatch.Constant):
            return "constexpr"
        return "*" * isinstance(kind, dispatch.Array) + signature_name(from_element(kind.dtype))

    return Specialization(
        {
            name: annotations[name].spelling() if annotations[name].type else spell(kind)
            for name, kind in classes.items()
        },
        {name: kind.value for name, kind in classes.items() if isinstance(kind, dispatch.Constant)},
    )


def trace(
    language: Triton,
    classes: Mapping[str, dispatch.Class],
    annotations: Mapping[str, Annotation],
    threads: int,
) -> str:
    """The MLIR of a kernel that takes the arrays and scalars among `classes`, then the grid."""
    kernel, function = language.kernel, language.kernel.function

    def arguments() -> dict[str, object]:
        places = {p.arg: function.locate(p) for p in function.parameters}
        bound: dict[str, object] = {}
        for name, kind in classes.items():
            kernel.builder.location = places.get(name, kernel.builder.location)
            bound[name] = _parameter(language, name, kind, annotations[name])
        return bound

    try:
        return kernel.trace(arguments, threads)
    except TileError as error:
        error.location = error.location or kernel.builder.location
        raise
    except Exception as error:  # From plain Python that the kernel called.
        vars(error).pop("__notes__", None)
        raise KernelError(f"{type(error).__name__}: {error}", kernel.builder.location) from error


def _parameter(language: Triton, name: str, kind: dispatch.Class, annotation: Annotation) -> object:
    if isinstance(kind, TensorDescriptor):
        general = Annotation(False, annotation.is_const, None)
        base = _parameter(language, name, kind.base, general)
        shape = _parameter(language, f"{name}.shape", kind.shape, general)
        strides = _parameter(language, f"{name}.strides", kind.strides, general)
        settings = kind.settings.value
        return tensor_descriptor(
            base, shape, strides, unwrap(settings.block_shape), settings.padding
        )
    if isinstance(kind, tuple):
        members = [_parameter(language, f"{name}[{i}]", k, annotation) for i, k in enumerate(kind)]
        return with_children(kind, members)
    if isinstance(kind, dispatch.Constant):
        value = unwrap(kind.value)
        language.watches.argument(value)
        is_constexpr = annotation.is_constexpr or isinstance(kind.value, constexpr)
        # An integer that equals 1 is compiled in, but is a tensor like any other integer.
        is_one = not is_constexpr and type(value) is int and value == 1
        if not is_one:
            return value
        one = tiles.full(1, dtypes.int32)
        # The alias hides the number from the trace, so the same kernels are valid for every value.
        return tensor(Value(one.type, one.block, alias=one))

    declared = annotation.type and to_element(annotation.type)
    if isinstance(kind, dispatch.Array):
        if declared and not isinstance(declared, Pointer):
            raise ArgumentError(f"`{name}` is annotated as {declared}, but got an array")
        passed: dtypes.DType = pointer_to(kind.dtype)
    elif isinstance(declared, Pointer):
        if not kind.dtype.is_integer:
            raise ArgumentError(f"`{name}` takes an array or an address, but got {kind.dtype}")
        passed = dtypes.uint64
    else:
        passed = declared or kind.dtype
    argument = promotion.convert(language.kernel.argument(name, Type(passed)), declared or passed)
    is_const = annotation.is_const and promotion.is_pointer(argument)
    return ConstPointer(argument) if is_const else tensor(argument)
