"""`custom_op`: a host function that launches kernels, registered with `torch.library`.

PyTorch wants to know what an op writes when the op is defined, but a kernel is traced only once
its dtypes and constants are known. So the default overload writes nothing, and a call that does
write goes to an overload that is defined at first need.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import torch
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
)

from tilec import dispatch, observers
from tilec.errors import at_caller
from tilec.kernel import Kernel
from tilec.torch import writes

_NAME = re.compile(r"[A-Za-z_]\w*::[A-Za-z_]\w*", re.ASCII)


class CustomOp:
    """What `custom_op` gives. It is called as the function was."""

    def __init__(
        self, name: str, function: Callable[..., Any], mutates_args: Iterable[str] | None
    ) -> None:
        if not inspect.isfunction(function) and not inspect.ismethod(function):
            raise at_caller(
                f"`custom_op` takes a Python function that launches kernels, not {function!r}"
            )
        self._name = name
        self._function = function
        self._signature = inspect.signature(function)
        self._declared = None if mutates_args is None else frozenset(mutates_args)
        self._lock = dispatch.ForkSafeLock()
        self._fake: Callable[..., Any] | None = None
        self._overloads: dict[frozenset[str], Any] = {}
        self._by_kind: dict[Hashable, Any] = {}
        self._default = self._define(self._declared or frozenset())
        functools.update_wrapper(self, function, updated=())

        def call(*args: Any, **kwargs: Any) -> Any:
            return self.overload(*args, **kwargs)(*args, **kwargs)

        # Dynamo leaves the choice of an overload to AOTAutograd, which records only the op.
        is_inferred = self._declared is None
        self._call = torch.compiler.allow_in_graph(call) if is_inferred else self._default

    def __repr__(self) -> str:
        return f"<tilec.torch.CustomOp {self._name}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def overload(self, *args: Any, **kwargs: Any) -> Any:
        """The member of `torch.ops` that serves such a call. Nothing is launched."""
        if self._declared is not None:
            return _registered(self._default)
        kind = (*map(_kind_of, args), *kwargs, *map(_kind_of, kwargs.values()))
        found = self._by_kind.get(kind)
        if found is None:
            found = self._by_kind[kind] = dispatch.untraced(self._infer)(args, kwargs)
        return found

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., Any] | None = None
    ) -> None:
        """As `torch.library.register_autograd`. It serves the calls that write no argument."""
        self._default.register_autograd(backward, setup_context=setup_context)

    def register_fake(self, function: Callable[..., Any], /) -> Callable[..., Any]:
        """As `torch.library.register_fake`, for a function that cannot run on fake tensors."""
        self._fake = function
        return function

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise at_caller(f"`{self._name}`: {error}") from None
        return dict(bound.arguments)

    def _infer(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = self._bind(args, kwargs)
        try:
            written = writes.infer(self._function, arguments)
        except (DataDependentOutputException, DynamicOutputShapeException) as error:
            reason = f"reads a tensor's values on the host, through {error.func}"
            raise self._not_inferred(reason) from error
        except writes.AddressTakenError as error:
            raise self._not_inferred(f"takes the address of `{error}`") from error
        with self._lock.current():
            return _registered(self._overloads.get(written) or self._define(written))

    def _not_inferred(self, reason: str) -> Exception:
        return at_caller(
            f"`{self._name}` {reason}, so what it writes cannot be inferred; give `custom_op` its "
            "`mutates_args`"
        )

    def _define(self, written: frozenset[str]) -> Any:
        names = list(self._signature.parameters)
        try:
            schema = torch.library.infer_schema(self._function, mutates_args=written)
        except ValueError as error:
            raise at_caller(f"`{self._name}` cannot be an op: {error}") from None

        def checker(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[Any], None]:
            """Refuses a write that the schema hides, which would make a compiled graph wrong."""
            named = dict(zip(names, args, strict=False), **kwargs)
            owners = [
                (name, writes.storage_of(tensor))
                for name, value in named.items()
                for tensor in writes.tensors_in(value)
            ]
            allowed = {storage for name, storage in owners if name in written}
            hidden = {storage: name for name, storage in owners if storage not in allowed}

            def check(tensor: torch.Tensor) -> None:
                if name := hidden.get(writes.storage_of(tensor)):
                    needed = [each for each in names if each in written or each == name]
                    raise at_caller(
                        f"`{self._name}` writes `{name}` in this call, but its schema does not "
                        f"say so; give `custom_op` `mutates_args={needed}`"
                    )

            return check

        def run(*args: Any, **kwargs: Any) -> Any:
            check = checker(args, kwargs)

            def observe(kernel: Kernel, values: tuple[Any, ...]) -> None:
                for tensor in writes.written_by(kernel, values):
                    check(tensor)

            with observers.Observing(observe, is_dry_run=False):
                return self._function(*args, **kwargs)

        def run_on_fakes(*args: Any, **kwargs: Any) -> Any:
            if self._fake is not None:
                return self._fake(*args, **kwargs)
            return writes.dry_run(lambda: self._function(*args, **kwargs), checker(args, kwargs))

        name = self._name
        if self._overloads:
            name += ".writes_" + "__".join(each for each in names if each in written)
        definition = torch.library.custom_op(name, run, mutates_args=written, schema=schema)
        definition.register_fake(run_on_fakes)
        self._overloads[written] = definition
        return definition


def _registered(definition: Any) -> Any:
    return definition._opoverload


def _kind_of(value: Any) -> Hashable:
    """Calls of one kind are taken to write the same arguments. Sizes and numbers do not count."""
    if isinstance(value, torch.Tensor):
        return value.dtype, value.ndim, value.device
    if isinstance(value, list | tuple):
        return tuple(map(_kind_of, value))
    if isinstance(value, bool | torch.SymBool):
        return bool(value)
    if isinstance(value, int | float | torch.SymInt | torch.SymFloat):
        return "number"
    return repr(value)


def custom_op(
    name: str,
    function: Callable[..., Any] | None = None,
    /,
    *,
    mutates_args: Iterable[str] | None = None,
) -> Any:
    """Registers a function that launches kernels as the op `name`, such as "mylib::add".

    The function has the type annotations that `torch.library.custom_op` asks for. Its outputs'
    shapes are inferred, and so are the arguments that it writes unless `mutates_args` names them.
    """
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise at_caller(f'`custom_op` takes a name such as "mylib::add" first, not {name!r}')
    if isinstance(mutates_args, str):
        raise at_caller(f"`mutates_args` is a list of names, such as [{mutates_args!r}]")
    if function is None:
        return functools.partial(custom_op, name, mutates_args=mutates_args)
    return CustomOp(name, function, mutates_args)
