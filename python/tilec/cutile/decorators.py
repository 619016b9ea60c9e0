"""`ct.kernel` and `ct.function`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import tilec
from tilec import dispatch
from tilec.capture.function import PythonFunction
from tilec.capture.interpreter import active
from tilec.capture.source import caller_location
from tilec.cutile.context import tracing
from tilec.cutile.errors import TileSyntaxError, TileTypeError
from tilec.cutile.options import check_kernel_hints
from tilec.cutile.rules import CuTile
from tilec.cutile.signature import Signature, is_constant

_RUN_TIME_KEY = dispatch.Key.RANK | dispatch.Key.LIST | dispatch.Key.CODED


class kernel(dispatch.Dispatcher):
    """Makes a function the body of each block of a grid. `ct.launch` runs it.

    The keywords `num_ctas`, `occupancy`, `opt_level` and `num_worker_warps` are hints.
    """

    def __new__(cls, function: object = None, /, **hints: Any) -> Any:
        if function is None:
            return functools.partial(cls, **hints)
        return super().__new__(cls)

    def __init__(self, function: object = None, /, **hints: Any) -> None:
        check_kernel_hints(hints)
        self._function = PythonFunction(function)
        self._hints = hints
        super().__init__(self._function.name)
        functools.update_wrapper(self, self._function.python, updated=())

    def replace_hints(self, **hints: Any) -> kernel:
        return kernel(self._function.python, **{**self._hints, **hints})

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        name = self._function.name
        if active():
            raise TileTypeError(f"`{name}` is a kernel; a kernel can call only plain functions")
        raise TileTypeError(
            f"a kernel cannot be called; launch it with `ct.launch(stream, grid, {name}, args)`",
            caller_location(),
        )

    def __getitem__(self, grid: object) -> NoReturn:
        self()

    def __repr__(self) -> str:
        return f"<cuTile kernel {self._function.name}>"

    def describe_parameters(self) -> Sequence[dispatch.Parameter]:
        function = self._function
        signature = function.node.args
        for extra in (signature.vararg, *signature.kwonlyargs, signature.kwarg):
            if extra is not None:
                raise TileSyntaxError(
                    "a kernel takes only positional parameters, each with its own name",
                    function.locate(extra),
                )

        def key_of(name: str) -> dispatch.Key:
            constant = is_constant(function.annotation(name))
            return dispatch.Key.CONSTANT if constant else _RUN_TIME_KEY

        return dispatch.parameters_of(function.python, key_of)

    def specialize(self, call: dispatch.Call) -> dispatch.Entry:
        language = CuTile(self._function, call.grid_rank)
        signature = Signature(language.kernel, language.watches)
        arguments = {
            name: signature.declare(
                name, kind, self._function.annotation(name), call.arguments[name]
            )
            for name, kind in call.classes.items()
        }
        source = language.kernel.trace(lambda: arguments)
        return dispatch.Entry(
            tilec.compile(source), watches=language.watches.found, sizes=signature.sizes
        )


def function(
    func: Callable[..., Any] | None = None, /, *, host: bool = False, tile: bool = True
) -> Any:
    """Says where a helper may be called. One with no decorator may be called anywhere."""
    if func is None:
        return functools.partial(function, host=host, tile=tile)
    if host:
        return func
    helper = PythonFunction(func)

    @functools.wraps(func)
    def in_kernel(*args: object, **kwargs: object) -> object:
        return tracing(helper.name).interpreter.inline(helper, args, kwargs)

    return in_kernel
