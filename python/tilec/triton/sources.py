"""`triton.compile`: a kernel for a signature, with no arguments at hand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tilec import dispatch
from tilec.capture.ir import Pointer
from tilec.capture.source import caller_location
from tilec.capture.values import with_children
from tilec.errors import TileError, UnsupportedError, at_caller
from tilec.triton import host
from tilec.triton.compiled import CompiledKernel
from tilec.triton.constants import constexpr
from tilec.triton.decorator import OPTIONS, JITFunction
from tilec.triton.dtypes import parse, to_element

_Path = tuple[int, ...]
"""A parameter's position, and then a member's in each tuple."""


class ASTSource:
    """`attrs` promise alignment, which tilec's code tests for itself."""

    def __init__(
        self,
        fn: JITFunction,
        signature: Mapping[str, Any],
        constexprs: Mapping[str | _Path, object] | None = None,
        attrs: Mapping[_Path, object] | None = None,
    ) -> None:
        if not isinstance(fn, JITFunction):
            raise at_caller(f"`fn` must be a jit function, not a {type(fn).__name__}")
        given = constexprs or {}
        for name in (*signature, *(key for key in given if isinstance(key, str))):
            if name not in fn.arg_names:
                raise at_caller(f"`{fn.__name__}` has no parameter {name!r}")
        self.fn, self.name, self.signature, self.attrs = fn, fn.__name__, signature, attrs or {}
        self.constants = {
            (fn.arg_names.index(key),) if isinstance(key, str) else key: value
            for key, value in given.items()
        }

    def classes(self) -> dict[str, dispatch.Class]:
        names = enumerate(self.fn.arg_names)
        return {name: self._classify(name, (n,), self.signature.get(name)) for n, name in names}

    def _classify(self, name: str, path: _Path, spelling: object) -> dispatch.Class:
        if path in self.constants:
            return dispatch.Constant(constexpr(self.constants[path]))
        if isinstance(spelling, tuple):
            members = [self._classify(name, (*path, n), each) for n, each in enumerate(spelling)]
            return with_children(spelling, members)  # type: ignore[return-value]
        if str(spelling).startswith("tensordesc"):
            raise UnsupportedError("a descriptor in a signature is not supported by tilec")
        declared = parse(spelling) if isinstance(spelling, str) else None
        if declared is None:
            raise at_caller(
                f"`{name}` needs a type such as '*fp32' or a constant, not {spelling!r}"
            )
        element = to_element(declared)
        if isinstance(element, Pointer):
            return dispatch.Array(element.pointee, None, None)
        return dispatch.Scalar(element)


def compile(
    src: ASTSource, target: host.GPUTarget | None = None, options: Mapping[str, Any] | None = None
) -> CompiledKernel:
    """`target` picks the GPU whose code `asm` shows. A launch runs where its arrays are."""
    try:
        if not isinstance(src, ASTSource):
            raise UnsupportedError("compiling Triton's own IR is not supported by tilec")
        if target is not None and target.backend not in ("cuda", "cpu"):
            raise UnsupportedError(f"the back end {target.backend!r} is not supported by tilec")
        classes = src.classes()
    except TileError as error:
        error.location = error.location or caller_location()
        raise
    known = {name: value for name, value in (options or {}).items() if name in OPTIONS}
    entry = src.fn.specialize(dispatch.Call({}, classes, known, 3, None))
    kernel: Any = entry.result

    def launch(grid: Sequence[int], args: Sequence[object], stream: object) -> None:
        values = _passed(tuple(classes.values()), tuple(args))
        kernel.compiled(*values, *(*grid, 1, 1, 1)[: max(len(grid), 3)], stream=stream)

    result: CompiledKernel = kernel.retargeted(launch, target)
    return result


def _passed(kind: dispatch.Class, value: object) -> list[object]:
    """The arguments that are not compiled in."""
    if not isinstance(kind, tuple):
        return [] if isinstance(kind, dispatch.Constant) else [value]
    if not isinstance(value, tuple) or len(value) != len(kind):
        raise at_caller(f"the signature has {len(kind)} values, constants too, where this differs")
    return [leaf for pair in zip(kind, value, strict=True) for leaf in _passed(*pair)]
