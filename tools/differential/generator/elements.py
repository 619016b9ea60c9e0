"""What one iteration of a parallel loop computes."""

from __future__ import annotations

import dataclasses

from . import memory
from .arrays import declare_array, pick_input
from .control import branch, repeat
from .draft import Array, Buffer, Draft
from .scalars import as_index, mix, pick_condition, project, stray
from .writer import Shape, Value


def allocate(k: Draft, space: str, shape: Shape, dtype: str, is_private: bool = False) -> Buffer:
    buffer = Buffer(k.name("b"), dtype, shape, space, k.live if is_private else None)
    sizes = f"{shape} + {k.live}.shape" if is_private else shape
    k.line(
        f"%{buffer} = tile.alloc {space} : {buffer.type}",
        f"{buffer} = np.zeros({sizes}, {dtype})",
        buffer.name,
    )
    return buffer


def _get_storage(memory: Array | Buffer) -> str:
    return memory.name if isinstance(memory, Buffer) else memory.view.storage


@dataclasses.dataclass(frozen=True)
class Iteration:
    k: Draft
    shape: Shape
    indices: list[Value]
    target: Array | Buffer | None
    """What the loop writes, and so may not read."""
    trips: tuple[Value, ...] = ()

    def compute(self, dtype: str, depth: int = 2) -> Value:
        k = self.k
        with k.choose.part():
            match k.choose.below(10) if depth else 0:
                case 4 | 5 | 6:
                    return mix(k, self.compute(dtype, depth - 1), self.compute(dtype, depth - 1))
                case 7 if k.is_odd(3):
                    condition = pick_condition(k, self.indices)
                    sides = branch(
                        k, condition, [Value("", dtype)], lambda _: [self.compute(dtype, depth - 1)]
                    )
                    return sides[0]
                case 8 if k.is_odd(3):
                    return self._accumulate(dtype, depth - 1)
                case 9:
                    return self._look_up(dtype)
            return k.cast(self._read(dtype), dtype)

    def _read(self, dtype: str) -> Value:
        k, known = self.k, [*self.indices, *self.trips]
        buffers = [buffer for buffer in k.buffers if buffer != self.target]
        if k.is_odd(0.4):
            scalars = [tile for tile in k.tiles if not tile.shape]
            return k.choose.recent([stray(k, known[-1], [k.block, *known]), *scalars])
        source: Array | Buffer
        if buffers and k.choose.chance(0.75):
            source = k.choose.recent(buffers)
            k.used.add(source.name)
        else:
            source = pick_input(k, self.shape, dtype)
            if self.target and _get_storage(source) == _get_storage(self.target):
                source = declare_array(k, self.shape, dtype, is_written=False)
        indices = project(k, self.indices, self.shape, source.shape)
        may_stray = not (isinstance(source, Array) and source.is_written) and k.is_odd(
            1 + len(self.trips)
        )
        if may_stray:
            indices = [stray(k, index, known) for index in indices]
            if k.choose.chance(0.2):
                indices[-1] = as_index(k, self._read("i8"))
        mask = pick_condition(k, known) if k.is_odd(0.8) else None
        return memory.load(k, memory.locate(k, source, indices, mask, may_stray))

    def _accumulate(self, dtype: str, depth: int) -> Value:
        """A loop whose length may differ between iterations."""
        k = self.k
        count = k.binary("andi", k.choose.pick([k.constant(3), k.at_launch(2), *self.indices]), 3)

        def step(trip: Value, carried: list[Value]) -> list[Value]:
            inner = dataclasses.replace(self, trips=(*self.trips, trip))
            return [mix(k, carried[0], inner.compute(dtype, depth))]

        return repeat(k, count, [self.compute(dtype, 0)], step)[0]

    def _look_up(self, dtype: str) -> Value:
        """Through a local buffer of the iteration."""
        k = self.k
        table = allocate(k, "local", (2,), dtype, is_private=True)
        for entry in range(2):
            memory.store(k, self.compute(dtype, 0), memory.Place(table, [k.constant(entry)]))
        return memory.load(
            k, memory.Place(table, [k.binary("andi", k.choose.pick(self.indices), 1)])
        )
