"""Assembles a traced function: a `tile.kernel` for each `with T.Kernel`, and their launches."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from tilec import dtypes
from tilec.capture.builder import Builder
from tilec.capture.grid import create_grid, require
from tilec.capture.ir import INDEX, Block, SymbolRef
from tilec.capture.printer import print_module
from tilec.capture.source import caller_location
from tilec.capture.values import describe
from tilec.errors import KernelSyntaxError, KernelTypeError, Location
from tilec.tilelang import arrivals, dealing, missing, overruns, phases, races
from tilec.tilelang.fast_math import relaxed
from tilec.tilelang.packed import in_global_memory
from tilec.tilelang.scalars import (
    Index,
    KernelScope,
    Launch,
    Symbolic,
    bounds_of,
    convert,
    kernel_scope,
    to_index,
)
from tilec.tilelang.signature import Parameter, Prologue, as_text
from tilec.tilelang.storage import Size, Tensor, TensorSpec


class PrimFunc:
    """A traced function, which `tilelang.compile` makes callable."""

    def __init__(
        self,
        name: str,
        module: Block,
        parameters: Sequence[Parameter],
        outputs: Sequence[int],
        workspaces: Sequence[Tensor],
    ) -> None:
        self.name = self.__name__ = name
        self.module = module
        self.parameters = parameters
        self.outputs = outputs
        """The positions of the `T.empty` tensors, in the order in which they are returned."""
        self.workspaces = workspaces
        """The `T.alloc_global` tensors, which the compiled function takes after `parameters`."""

    def script(self) -> str:
        """The function in the `tile` dialect."""
        return print_module(self.module)

    __str__ = script

    def __getattr__(self, name: str) -> Any:
        return missing.attribute("prim_func", name, missing.PRIM_FUNC_NAMES)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise KernelTypeError(
            f"`{self.name}` is a `T.prim_func`; `tilelang.compile({self.name})` gives a kernel",
            caller_location(),
        )


class Grid(NamedTuple):
    """What `T.Kernel(...)` gives."""

    extents: Sequence[Size]
    threads: Sequence[int]


class _Function(NamedTuple):
    body: Block
    parameters: Sequence[Parameter]
    location: Location | None


class Program:
    """Collects the parameters, assertions and kernels of one function while it is traced."""

    def __init__(self, name: str, builder: Builder, order: Sequence[str]) -> None:
        self.name = name
        self.builder = builder
        self.outputs: list[Tensor] = []
        self.workspaces: list[Tensor] = []
        self.has_fast_math = False
        self._order = order
        self._inputs: dict[str, Parameter] = {}
        self._assertions: list[tuple[Symbolic, str, Location | None]] = []
        self._kernels: list[_Function] = []
        self._checked = 0
        """How many of the assertions the last kernel holds."""

    @property
    def parameters(self) -> list[Parameter]:
        """Those known so far: the inputs in the order of the `def`, outputs, then workspaces."""
        return [
            *(self._inputs[name] for name in self._order if name in self._inputs),
            *self.outputs,
            *self.workspaces,
        ]

    def add_input(self, parameter: Parameter) -> None:
        self._inputs[parameter.name] = parameter

    def add_output(self, spec: TensorSpec) -> Tensor:
        self.outputs.append(in_global_memory("", spec, self.builder.location))
        return self.outputs[-1]

    def add_workspace(self, spec: TensorSpec) -> Tensor:
        self.workspaces.append(in_global_memory("", spec, self.builder.location))
        return self.workspaces[-1]

    def add_assertion(self, condition: Symbolic, message: object) -> None:
        self._assertions.append((condition, as_text(message), self.builder.location))

    @contextmanager
    def _function(self, parameters: Sequence[Parameter]) -> Iterator[Block]:
        """Opens the body of a kernel or of the host function, and emits the launch's checks."""
        scope, location = KernelScope(), self.builder.location
        for kind, tensors in (("output", self.outputs), ("workspace", self.workspaces)):
            for position, tensor in enumerate(tensors):
                tensor.name = tensor.name or f"{kind}{position}"
        with scope.ambient(), self.builder.inside(Block()) as body:
            Prologue(parameters, scope)
            for condition, message, place in self._assertions:
                self.builder.location = place
                require(convert(condition.emitted(), dtypes.bool_), message)
            self.builder.location = location
            yield body

    @contextmanager
    def kernel(self, grid: Grid) -> Iterator[object]:
        """Opens a kernel's grid, and gives the block's indices."""
        builder, parameters, location = self.builder, self.parameters, self.builder.location
        self._checked = len(self._assertions)
        with self._function(parameters) as body:
            sizes = grid.extents or (1,)
            extents = [to_index(size, "an extent of the grid") for size in sizes]
            lasts = [bounds_of(size)[1] - 1 for size in sizes]
            with builder.inside(Block()) as block:
                indices = [
                    Index(block.add_argument(INDEX), None, (0, max(last, 0))) for last in lasts
                ]
                launch = kernel_scope().launch = Launch(block, indices, sizes, grid.threads)
                yield indices[0] if len(indices) == 1 else indices
            for check in kernel_scope().final_checks:
                check()
            arrivals.settle(block)
            overruns.make_room(block)
            races.check(block)
            builder.location = location
            if launch.thread is not None:
                if launch.random_state is not None:
                    dealing.deal(block, launch.random_state, launch.thread, math.prod(grid.threads))
                phases.split(block, launch.thread, math.prod(grid.threads))
            create_grid(block, extents, math.prod(grid.threads))
        self._kernels.append(_Function(body, parameters, location))

    def finish(self, result: object, location: Location) -> PrimFunc:
        """`result` is what the function returned, and `location` its `def`."""
        if not self._kernels:
            raise KernelSyntaxError(
                f"`{self.name}` has no `with T.Kernel(...)`, and host code alone is not supported",
                location,
            )
        parameters, outputs = self.parameters, self._returned(result)
        with self.builder.ambient():
            first, *others = self._kernels
            sees_all = first.parameters == parameters and self._checked == len(self._assertions)
            if sees_all and not others:
                self._define("tile.kernel", self.name, first)
            else:
                self._define_host(parameters, location)
        positions = [parameters.index(output) for output in outputs]
        module = relaxed(self.builder.module) if self.has_fast_math else self.builder.module
        visible = parameters[: len(parameters) - len(self.workspaces)]
        return PrimFunc(self.name, module, visible, positions, self.workspaces)

    def _returned(self, result: object) -> list[Tensor]:
        values: Sequence[Any] = (
            () if result is None else result if isinstance(result, (tuple, list)) else [result]
        )
        for value in values:
            if not any(value is output for output in self.outputs):
                raise KernelTypeError(
                    f"only tensors from `T.empty` can be returned, not {describe(value)}",
                    self.builder.location,
                )
        for output in self.outputs:
            if output not in values:
                raise KernelSyntaxError("a tensor from `T.empty` must be returned", output.location)
        return list(values)

    def _define(self, op: str, name: str, function: _Function) -> None:
        self.builder.location = function.location
        self.builder.function(op, name, function.body, [p.name for p in function.parameters])

    def _define_host(self, parameters: Sequence[Parameter], location: Location) -> None:
        names = [f"{self.name}_{position}" for position in range(len(self._kernels))]
        for name, kernel in zip(names, self._kernels, strict=True):
            self._define("tile.kernel", name, kernel)
        self.builder.location = location
        with self._function(parameters) as body:
            arguments = dict(zip(parameters, body.arguments, strict=True))
            for name, kernel in zip(names, self._kernels, strict=True):
                self.builder.location = kernel.location
                operands = [arguments[parameter] for parameter in kernel.parameters]
                self.builder.create("tile.launch", operands, properties={"kernel": SymbolRef(name)})
            self.builder.create("func.return")
        self._define("func.func", self.name, _Function(body, parameters, location))
