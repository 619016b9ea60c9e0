"""`tl.map_elementwise`: a jit function of scalars, run once for each element of some tiles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tilec.capture import elements, tiles
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton import rules
from tilec.triton.tensors import as_tensor, builtin, tensor

__all__ = ["map_elementwise"]


@builtin
def map_elementwise(scalar_fn: Callable[..., object], *args: object, pack: int = 1) -> Any:
    """With `pack`, a call takes that many neighbours of each tile, and gives as many of each."""
    if not callable(scalar_fn):
        raise KernelTypeError(f"`scalar_fn` must be a jit function, not {describe(scalar_fn)}")
    if not args:
        raise KernelTypeError("`tl.map_elementwise` needs a tile to map over")
    inputs = [as_tensor(argument) for argument in args]
    sources = tiles.broadcast_all(*(each.value for each in inputs))
    count = math.prod(tiles.shape_of(sources[0]))
    if tiles.constant_int(pack, "`pack`") < 1 or count % pack:
        raise KernelTypeError(f"`pack` must divide the tiles' {count} elements, unlike {pack}")
    results: list[tensor] = []
    is_single = False

    def call(scalars: list[Value]) -> list[Value]:
        nonlocal is_single
        given = rules.current().call(
            scalar_fn, [inputs[n // pack].rebuild([x]) for n, x in enumerate(scalars)], {}
        )
        is_single = not isinstance(given, tuple)
        results.extend(map(as_tensor, given if isinstance(given, tuple) else (given,)))
        return [result.value for result in results]

    mapped = elements.map_scalars(call, sources, pack)
    outputs = tuple(like.rebuild([x]) for like, x in zip(results[::pack], mapped, strict=True))
    return outputs[0] if is_single else outputs
