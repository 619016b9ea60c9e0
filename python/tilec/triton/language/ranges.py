"""What a `for` can loop over. Its options are hints, and all but `num_stages` are ignored."""

from __future__ import annotations

import builtins
from functools import reduce

from tilec import dtypes
from tilec.capture import loops, tiles
from tilec.capture.ir import Value
from tilec.capture.values import describe
from tilec.errors import KernelTypeError
from tilec.triton import promotion
from tilec.triton.constants import constexpr
from tilec.triton.tensors import tensor


class Range:
    def __init__(self, arg1: object, arg2: object = None, step: object = None) -> None:
        start, stop = (0, arg1) if arg2 is None else (arg1, arg2)
        self.bounds = (start, stop, 1 if step is None else step)
        if isinstance(step, int) and step == 0:
            raise KernelTypeError("a loop's step cannot be zero")

    def loop(self, launch_stages: int) -> loops.Loop:
        raise NotImplementedError


class range(Range):
    """A run-time loop, whose variable has the promoted type of its bounds."""

    def __init__(
        self,
        arg1: object,
        arg2: object = None,
        step: object = None,
        num_stages: int | None = None,
        loop_unroll_factor: int | None = None,
        disallow_acc_multi_buffer: bool = False,
        flatten: bool = False,
        warp_specialize: bool = False,
        disable_licm: bool = False,
    ) -> None:
        super().__init__(arg1, arg2, step)
        self.stages = loops.stage_count(num_stages)

    def loop(self, launch_stages: int) -> loops.Loop:
        bounds = [_scalar_integer(bound) for bound in self.bounds]
        dtype = reduce(promotion.common_type, map(promotion.type_of, bounds))
        start, stop, step = (promotion.convert(bound, dtype) for bound in bounds)
        if not dtype.is_signed:  # A negative step still counts down.
            step = promotion.convert(bounds[2], dtypes.int64)
        return loops.Counted(
            start, stop, step, tensor, stages=self.stages, product_stages=launch_stages
        )


class static_range(Range):
    """An unrolled loop, whose variable is a constant."""

    def loop(self, launch_stages: int) -> loops.Loop:
        bounds = [tiles.constant_int(b, "a bound of `tl.static_range`") for b in self.bounds]
        return loops.Unrolled(map(constexpr, builtins.range(*bounds)))


def _scalar_integer(bound: object) -> promotion.Operand:
    value = promotion.operand(bound)
    shape = tiles.shape_of(value) if isinstance(value, Value) else ()
    if promotion.type_of(value).kind in ("float", "pointer") or max(shape, default=1) > 1:
        raise KernelTypeError(f"a loop's bound must be one integer, not {describe(bound)}")
    return tiles.reshape(value, ()) if isinstance(value, Value) else value
