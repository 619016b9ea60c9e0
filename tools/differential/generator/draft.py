"""The state of a kernel that is being generated."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..case import Scalar, View
from ..choices import Choices
from .writer import FLOATS, Shape, Value, Writer, spell

EXTENTS = (1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 24, 32, 32, 33, 48, 64, 64, 100, 128, 256, 300, 512)
STORED_DTYPES = ("i32", "i8", "i16", "i64", "f16", "f32", "f64")
DTYPES = (*STORED_DTYPES, "bf16", "i1", "i1", "i1")

Statement = Callable[["Draft"], None]


@dataclasses.dataclass(frozen=True)
class Theme:
    """What one kernel is made of."""

    statements: Mapping[Statement, float]
    shape: Shape
    dtype: str
    threads: int
    length: tuple[int, int] = (2, 5)
    """The fewest and the most statements."""
    opening: Sequence[Statement] = ()
    """Statements that come first, to set up a path that chance would seldom find."""
    oddness: float = 0.3
    """How often a shape, dtype, index or mask departs from the plain one."""
    row_length: int | None = None
    """If set, arrays have rows of this length under the shape's last axis."""
    transposed: float = 0.15
    """How many arrays are column-major."""
    skewed: float = 0.3
    """How many arrays start off an aligned address."""
    sliced: float = 0
    """How many matrices are the first columns of one whose rows are aligned."""
    cast: float = 0.1
    """How many pointers go through an integer, which hides their source."""
    is_tidy: bool = False
    """Whether arrays have aligned rows, and operands seldom wrap or go to fragments."""
    grids: Sequence[Shape] = ((1,), (2,), (3,), (5,), (11,), (2, 3), (3, 1), (2, 1, 2))


@dataclasses.dataclass(frozen=True)
class Buffer:
    name: str
    dtype: str
    shape: Shape
    space: str
    iterations: str | None = None
    """Where each iteration of a loop has its own, the twin's mask of them."""

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return spell("memref", self.shape, self.dtype)


@dataclasses.dataclass(frozen=True)
class Array:
    """An argument, of which each block owns a window. It may have a first axis of blocks too."""

    view: View
    type: str
    shape: Shape
    """The window's."""
    position: tuple[Value | None, ...]
    """On each axis of the array, how many windows come before the block's."""
    is_ragged: tuple[bool, ...]
    """Whether some window overhangs each axis."""
    index_dtype: str
    is_static: bool
    """Whether a pointer's extents and strides are constants."""
    is_written: bool
    """If not, a block may read any part."""

    def __str__(self) -> str:
        return self.view.name

    @property
    def dtype(self) -> str:
        return self.view.dtype

    @property
    def sizes(self) -> Shape:
        """The window's shape, on all axes of the array."""
        return (1,) * (len(self.position) - len(self.shape)) + self.shape


class Draft(Writer):
    def __init__(self, choose: Choices, theme: Theme) -> None:
        super().__init__()
        self.choose, self.theme = choose, theme
        self.arguments: dict[str, tuple[Scalar | View, str]] = {}
        self.grid: Shape = choose.pick(theme.grids)
        self.block_indices = [Value(name, "index") for name in "xyz"[: len(self.grid)]]
        self.block = self.flatten(self.block_indices, self.grid)
        self.tiles: list[Value] = []
        """These and the next three are what is in scope. Scalars count as tiles."""
        self.buffers: list[Buffer] = []
        self.arrays: list[Array] = []
        self.trips: list[Value] = []
        self.used: set[str] = set()
        """The tiles and buffers whose contents have gone into something else."""
        self.depth = 0

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    def is_odd(self, scale: float = 1) -> bool:
        return self.choose.chance(self.theme.oddness * scale)

    def at_launch(self, number: int, dtype: str = "index") -> Value:
        """The number as an argument, which the compiler cannot see."""
        name = f"n{number}_{dtype}".replace("-", "m")
        self.arguments[name] = Scalar(name, dtype, number), dtype
        return Value(name, dtype)

    def parameter(self, number: int) -> Value:
        mlir = f'tile.param "P{number}" = {number} : index'
        return self.let_at_launch(f"p{number}", mlir, f"index({number})", "index")

    def flatten(self, indices: Sequence[Value], shape: Shape) -> Value:
        flat = indices[0]
        for index, extent in zip(indices[1:], shape[1:], strict=True):
            flat = self.binary("addi", self.binary("muli", flat, extent), index)
        return flat

    def pick_dtype(self, among: Sequence[str] = DTYPES) -> str:
        is_usual = not self.is_odd() and self.theme.dtype in among
        floats = [dtype for dtype in among if dtype in FLOATS and self.theme.dtype in FLOATS]
        return self.theme.dtype if is_usual else self.choose.pick([*among, *floats * 3])

    def pick_shape(self) -> Shape:
        with self.choose.part():
            if self.is_odd(0.5):
                return draw_shape(self.choose, self.theme.threads)
            known = [each.shape for each in self.tiles] + [each.shape for each in self.buffers]
            return self.choose.recent([self.theme.shape, *filter(None, known)])

    def add_statements(self, fewest: int, most: int) -> None:
        for _ in self.choose.repeat(fewest, most):
            self.choose.weigh(self.theme.statements)(self)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.tiles[:], self.buffers[:], self.arrays[:], self.trips[:]
        self.depth += 1
        yield
        self.depth -= 1
        self.tiles, self.buffers, self.arrays, self.trips = outer


def draw_shape(choose: Choices, threads: int) -> Shape:
    """Leaves each thread few enough elements for a quick compile."""
    room, shape = min(max(16 * threads, 32), 1536), []
    for _ in range(choose.pick([1, 2, 2, 2, 3])):
        shape.append(choose.pick([extent for extent in EXTENTS if extent <= room]))
        room //= shape[-1]
    return tuple(reversed(shape))
