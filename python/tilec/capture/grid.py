"""A kernel whose function is the body of one block, and whose caller gives the grid."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from tilec import dtypes
from tilec.capture import arith, tiles
from tilec.capture.builder import current
from tilec.capture.function import Function
from tilec.capture.interpreter import Interpreter
from tilec.capture.ir import INDEX, Attribute, Block, DenseArray, Type, Value
from tilec.capture.language import Language
from tilec.capture.printer import print_module
from tilec.errors import KernelTypeError


class GridKernel:
    """Declare each run-time parameter with `argument`, then `trace` once.

    The kernel takes those parameters and then one `index` for each axis of the grid.
    """

    def __init__(self, language: Language, function: Function, rank: int) -> None:
        self.function = function
        self.name = function.name
        self.interpreter = Interpreter(language)
        self.builder = self.interpreter.builder
        self.builder.location = self._location = function.locate(function.node)
        self._prologue, self._block = Block(), Block()
        self._names: list[str] = []
        self._indices = [self._block.add_argument(INDEX) for _ in range(rank)]
        self._extents: list[Value] = []

    def argument(self, name: str, type: Type) -> Value:
        node = next((p for p in self.function.parameters if p.arg == name), None)
        self._names.append(name)
        return self._prologue.add_argument(type, self.function.locate(node) if node else None)

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        """While the block is traced, makes ops go where the launch evaluates them."""
        block, self.builder.block = self.builder.block, self._prologue
        try:
            yield
        finally:
            self.builder.block = block

    def block_index(self, axis: object) -> Value:
        """An int32, which is 0 on an axis that the grid lacks."""
        return _along(axis, self._indices, 0)

    def block_count(self, axis: object) -> Value:
        """An int32, which is 1 on an axis that the grid lacks."""
        return _along(axis, self._extents, 1)

    def trace(
        self, arguments: Callable[[], Mapping[str, object]], threads: int | None = None
    ) -> str:
        """The kernel's MLIR text.

        `arguments` gives the value of every parameter. What it emits goes to the prologue.
        """
        builder = self.builder
        with builder.ambient():
            with builder.inside(self._prologue):
                bound = arguments()
                self._extents = [
                    self.argument(f"grid[{axis}]", INDEX) for axis in range(len(self._indices))
                ]
                for axis, extent in enumerate(self._extents):
                    require_int32(extent, f"axis {axis} of the grid")
                with builder.inside(self._block):
                    self.interpreter.trace(self.function, bound)
                builder.location = self._location
                create_grid(self._block, self._extents, threads)
            builder.function("tile.kernel", self.name, self._prologue, self._names)
        return print_module(builder.module)


def create_grid(block: Block, extents: Sequence[Value], threads: int | None) -> None:
    """Ends a block's body, and creates the `tile.grid` that runs it."""
    builder = current()
    with builder.inside(block):
        builder.create("tile.yield")
    hint = [] if threads is None else [builder.constant(threads, INDEX)]
    segments: dict[str, Attribute] = {
        "operandSegmentSizes": DenseArray(dtypes.int32, (len(extents), len(hint)))
    }
    builder.create("tile.grid", [*extents, *hint], (), segments, [block])


def require(condition: Value, message: str, values: Sequence[Value] = ()) -> None:
    """Makes the launch check a condition. Each `{}` in the message shows the next value."""
    current().create("tile.require", (condition, *values), properties={"message": message})


def require_int32(size: Value, what: str, advice: str = "") -> None:
    """Makes the launch check that an `index` of the prologue is not too large for an int32."""
    fits = arith.compare("le", size, arith.like(dtypes.int32.max, size))
    require(fits, f"{what} is {{}}, but the limit is {dtypes.int32.max}{advice}", [size])


def _along(axis: object, values: list[Value], default: int) -> Value:
    axis = tiles.constant_int(axis, "the grid's axis")
    if not 0 <= axis <= 2:
        raise KernelTypeError(f"the grid's axis must be 0, 1 or 2, not {axis}")
    if axis < len(values):
        return arith.cast(values[axis], dtypes.int32)
    return tiles.full(default, dtypes.int32)
