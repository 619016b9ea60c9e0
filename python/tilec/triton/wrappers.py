"""The decorators that stand above `triton.jit` and add keywords to each launch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from tilec.capture.source import caller_location
from tilec.errors import KernelTypeError
from tilec.inspection import Inspectable
from tilec.kernel import Kernel
from tilec.triton.decorator import JITFunction, KernelInterface, refuse_call


class Wrapper(KernelInterface, Inspectable):
    """Subclasses take `arg_names` as Triton's do, but use those of `fn`."""

    def __init__(self, fn: JITFunction | Wrapper) -> None:
        if not isinstance(fn, (JITFunction, Wrapper)):
            raise KernelTypeError("this decorator goes above `@triton.jit`", caller_location())
        self.fn = fn
        self.arg_names: list[str] = fn.arg_names
        self.__name__ = fn.__name__

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        refuse_call(self.__name__)

    def _named(self, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, Any]:
        return dict(zip(self.arg_names, args, strict=False), **kwargs)

    def _complete(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """A call's keywords, with those that this decorator adds."""
        raise NotImplementedError

    def _resolve(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Kernel, Sequence[object]]:
        return self.fn._resolve(args, self._complete(args, kwargs))


class Heuristics(Wrapper):
    """Computes some arguments from the others, at each launch."""

    def __init__(
        self,
        fn: JITFunction | Wrapper,
        arg_names: Sequence[str] | None,
        values: Mapping[str, Callable[[dict[str, Any]], object]],
    ) -> None:
        super().__init__(fn)
        self.values = values

    def _complete(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        keywords = dict(kwargs)
        for name, heuristic in self.values.items():
            keywords[name] = heuristic(self._named(args, keywords))
        return keywords

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self.fn.run(*args, **self._complete(args, kwargs))


def heuristics(values: Mapping[str, Callable[[dict[str, Any]], object]]) -> Callable[..., Any]:
    return lambda fn: Heuristics(fn, None, values)
