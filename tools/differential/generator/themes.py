"""The kinds of kernel. Most mix statements freely; the others lead to one family of fast paths."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable

from ..choices import Choices
from . import buffers, flow, memory, products, tiles
from .arrays import declare_array
from .attention import add_attention, add_sparse_attention
from .collectives import pick_reduction, reduce_rows_by
from .control import parallel
from .draft import STORED_DTYPES, Draft, Statement, Theme, draw_shape
from .elements import allocate
from .matmuls import (
    add_convolution,
    add_fusable_matmul,
    add_large_matmul,
    add_matmul,
    add_packed_matmul,
)
from .scalars import mix, pick_condition
from .writer import Shape

THREADS = (32, 1, 4, 24, 64, 96, 100, 128, 160, 256)

_FLOW: dict[Statement, float] = {flow.add_loop: 4, flow.add_branch: 1.5}
_VALUE_FORM: dict[Statement, float] = {
    tiles.add_store: 2,
    tiles.add_load: 1,
    tiles.add_arithmetic: 1,
    tiles.add_permute: 3,
    tiles.add_reshape: 1,
    tiles.add_take: 3,
    tiles.add_reduction: 3,
    tiles.add_scan: 4,
    tiles.add_atomic: 1.5,
    tiles.add_assertion: 4,
    tiles.add_pointer_walk: 1,
}
_BUFFER_FORM: dict[Statement, float] = {
    buffers.add_store: 2,
    buffers.add_buffer: 1,
    buffers.add_update: 2,
    buffers.add_copy: 1,
    buffers.add_reduction: 4,
    buffers.add_scan: 4,
    buffers.add_atomic: 2,
    buffers.add_scalar_access: 3,
    buffers.add_table: 5.5,
    buffers.add_long_loop: 1,
}
_BOTH_FORMS = _VALUE_FORM | _BUFFER_FORM | _FLOW | {buffers.add_tile_access: 3}


def _mix_freely(
    statements: dict[Statement, float], length: tuple[int, int] = (2, 5)
) -> Callable[[Choices], Theme]:
    def make(choose: Choices) -> Theme:
        threads, oddness = choose.pick(THREADS), choose.pick([0.1, 0.3, 0.4])
        shape, dtype = draw_shape(choose, threads), choose.pick(STORED_DTYPES)
        return Theme(statements, shape, dtype, threads, length, oddness=oddness)

    return make


def _reduce_rows(k: Draft) -> None:
    tiles.add_reduction(k, k.theme.shape)


def _make_long_rows(choose: Choices) -> Theme:
    """Rows that end before their tile and start off a boundary, for trimming and windows."""
    shape = choose.pick([(512,), (600,), (1024,), (2048,), (1, 1024), (2, 512), (3, 600)])
    length = shape[-1] * choose.pick([8, 2, 5, 8, 8, 9, 9, 10, 11, 13, 15]) // 16
    statements: dict[Statement, float] = {
        _reduce_rows: 2,
        tiles.add_store: 3,
        tiles.add_arithmetic: 1,
        tiles.add_pointer_walk: 0.7,
        tiles.add_scan: 0.5,
        tiles.add_atomic: 0.3,
        tiles.add_assertion: 0.3,
        flow.add_loop: 1.5,
        flow.add_branch: 0.5,
    }
    if choose.chance(0.15):
        statements = {buffers.add_reduction: 2, buffers.add_store: 3, buffers.add_update: 2} | _FLOW
    return Theme(
        statements,
        shape,
        choose.pick(["i32", "i8", "i16", "f16", "f32"]),
        choose.pick(THREADS[4:]),
        length=(0, 2),
        opening=list(statements)[: choose.pick([1, 2])],
        oddness=choose.pick([0.01, 0.01, 0.01, 0.1]),
        row_length=length + choose.pick([3, 0, 1, -1, 5, -5]),
        transposed=0,
        skewed=0.7,
    )


def _add_transpose(k: Draft) -> None:
    """In one loop, which the compiler has to split, and often as a tile too."""
    shape = (k.choose.pick([16, 12, 32, 33, 64]), k.choose.pick([16, 24, 32]))
    source = declare_array(k, shape, k.pick_dtype(), is_written=False)
    target = declare_array(k, source.shape[::-1], k.pick_dtype(), is_written=True)
    with parallel(k, [k.constant(extent) for extent in source.shape]) as indices:
        mask = pick_condition(k, indices) if k.choose.chance(0.6) else None
        element = memory.load(k, memory.locate(k, source, indices, mask))
        memory.store(k, element, memory.locate(k, target, indices[::-1]))
    if k.choose.chance(0.7):
        k.tiles.append(k.permute(tiles.load_from(k, target), [1, 0]))


def _make_transposes(choose: Choices) -> Theme:
    shape = choose.pick([(8, 64), (700,), (48, 20), (4, 4, 64)])
    dtype, threads = choose.pick(STORED_DTYPES), choose.pick(THREADS[4:])
    opening = [_add_transpose, choose.pick([buffers.add_table, tiles.add_take, tiles.add_scan])]
    return Theme(_BOTH_FORMS, shape, dtype, threads, (0, 2), opening, 0.1, transposed=0.03)


def _add_large_transpose(k: Draft) -> None:
    """Of a fragment that is too large to go through shared memory in one round."""
    shape = k.choose.pick(
        [(64, 128), (128, 64), (32, 256), (256, 32), (64, 100), (128, 50), (97, 65)]
    )
    dtype = k.choose.pick(["i64", "f64"])
    source = declare_array(k, shape, dtype, is_written=False)
    target = declare_array(k, shape[::-1], dtype, is_written=True)
    fragment = allocate(k, "fragment", shape, dtype)
    with parallel(k, [k.constant(extent) for extent in source.shape]) as indices:
        element = memory.load(k, memory.locate(k, source, indices))
        memory.store(k, element, memory.Place(fragment, indices))
    with parallel(k, [k.constant(extent) for extent in target.shape]) as indices:
        place = memory.Place(fragment, indices[::-1])
        element = memory.load(k, place)
        memory.store(k, element, memory.locate(k, target, indices))
        is_updated = k.choose.chance(0.2)
        if is_updated:
            memory.store(k, mix(k, element, indices[0]), place)
    if is_updated:
        buffers.store_buffer(k, fragment)


def _make_large_fragment(choose: Choices) -> Theme:
    shape, dtype = choose.pick([(300,), (16, 32), (5, 100)]), choose.pick(STORED_DTYPES)
    threads = choose.pick([256, 512, 512, 480])
    opening = [_add_large_transpose, choose.pick([buffers.add_table, tiles.add_scan])]
    return Theme(_BOTH_FORMS, shape, dtype, threads, (0, 2), opening, 0.15, transposed=0.03)


def _reduce_large_tile(k: Draft) -> None:
    """That nothing else uses, so that it need not be held whole."""
    shape = k.choose.pick([(16384,), (12288,), (2, 8192), (4096, 3)])
    source = declare_array(k, shape, k.choose.pick(["i32", "i8", "f32", "i64"]), is_written=False)
    tile = tiles.load_from(k, source)
    k.tiles += tiles.apply(k, pick_reduction(k, shape, tile.dtype), tile)


def _reduce_widened_tile(k: Draft) -> None:
    """Loaded in 16 bits, and used again after its extremum, as in a softmax."""
    shape = k.choose.pick([(1, 300), (16, 32), (5, 100), (1, 4096)])
    source = declare_array(k, shape, "f16", is_written=False)
    tile = k.cast(tiles.load_from(k, source), "f32")
    reduction = reduce_rows_by(k.choose.pick(["maxnumf", "minnumf"]), shape, "f32")
    [extrema] = tiles.apply(k, reduction, tile)
    k.tiles += [extrema, mix(k, tile, k.reshape(extrema, (shape[0], 1)))]


def _update_in_place(k: Draft) -> None:
    array = declare_array(k, k.theme.shape, k.theme.dtype, is_written=True)
    old = tiles.load_from(k, array)
    tiles.store_to(k, mix(k, old, tiles.pick_expression(k, old.shape, old.dtype)), array)
    if k.choose.chance(0.5):
        k.tiles.append(old)


def _make_streams(choose: Choices) -> Theme:
    shape, dtype = choose.pick([(300,), (4096,), (16, 32), (5, 100)]), choose.pick(STORED_DTYPES)
    opening = choose.pick([_reduce_large_tile, _update_in_place, _reduce_widened_tile])
    statements = _VALUE_FORM | _FLOW | {_update_in_place: 5}
    return Theme(statements, shape, dtype, choose.pick(THREADS[4:]), (0, 2), [opening], 0.05)


def _make_matmuls(choose: Choices) -> Theme:
    openings: dict[Statement, float] = {
        add_matmul: 10,
        functools.partial(flow.add_loop, only=add_matmul): 1.5,
        functools.partial(flow.add_branch, only=add_matmul): 0.7,
    }
    opening = choose.weigh(openings)
    grids = [(1,), (2,), (6,), (10,), (2, 3), (3, 2), (3, 4), (2, 1, 2), (1, 2, 3), (2, 17)]
    # Only so many blocks make those of a large GPU take turns.
    is_vast = choose.chance(0.02)
    return Theme(
        {add_matmul: 8, products.add_dot: 2, products.add_gemm: 2} | _VALUE_FORM | _BUFFER_FORM,
        (16, 32),
        choose.pick(STORED_DTYPES),
        choose.pick([128, 128, 128, 256, 256, 32, 64, 96, 100, 384, 512]),
        length=(0, 0 if is_vast else choose.below(2)),
        opening=[opening],
        oddness=choose.pick([0.02, 0.02, 0.1, 0.4]),
        transposed=choose.pick([0, 0, 0.2]),
        skewed=choose.pick([0, 0, 0, 0.3]),
        sliced=choose.pick([0, 0, 0, 0.7]),
        cast=0.01,
        grids=[(35, 17)] if is_vast else grids,
    )


def _make_large_matmuls(choose: Choices) -> Theme:
    """One block fills a multiprocessor, or two do that are fused."""
    theme = dataclasses.replace(
        _make_matmuls(choose),
        threads=choose.pick([128, 256]),
        length=(0, 0),
        opening=[add_large_matmul],
        oddness=0.02,
        # With an odd number of blocks, the last has no partner.
        grids=[(1,), (2,), (3,), (6,), (9,), (2, 3), (3, 3), (2, 1, 2)],
    )
    if choose.chance(0.4):
        return dataclasses.replace(
            theme,
            opening=[add_fusable_matmul],
            grids=[(2, 2), (4, 1), (4, 2), (2, 4), (2, 2, 2), (3, 4)],
        )
    return theme


def _make_model_kernel(opening: Statement, grids: list[Shape]) -> Callable[[Choices], Theme]:
    """That statement alone, mostly on arrays that suit the copy engine."""

    def make(choose: Choices) -> Theme:
        threads = choose.pick([128, 128, 128, 256, 256, 256, 384, 384, 64, 96])
        theme = Theme(
            _VALUE_FORM, (16, 32), "f32", threads, (0, 0), [opening], 0, cast=0, grids=grids
        )
        if choose.chance(0.2):
            return dataclasses.replace(theme, oddness=0.1, transposed=0.1, skewed=0.1, sliced=0.2)
        return dataclasses.replace(theme, transposed=0, skewed=0, is_tidy=True)

    return make


_ROW_GRIDS: list[Shape] = [(1,), (1,), (2,), (2,), (3,), (3,), (5,), (2, 2), (3, 2), (2, 1, 2)]
_TILE_GRIDS: list[Shape] = [(1,), (2,), (3,), (2, 2), (3, 2), (2, 1, 2)]


def _mix_after(
    openings: list[Statement], others: dict[Statement, float]
) -> Callable[[Choices], Theme]:
    """One of the openings, and then a few statements, among which they are frequent."""

    def make(choose: Choices) -> Theme:
        theme = _mix_freely(others | dict.fromkeys(openings, 10), (0, 2))(choose)
        threads = max(theme.threads, choose.pick([1, 128, 128]))
        return dataclasses.replace(theme, threads=threads, opening=[choose.pick(openings)])

    return make


_LOOPS: dict[Statement, float] = {
    buffers.add_store: 3,
    buffers.add_long_loop: 2,
    buffers.add_table: 2,
}

THEMES: dict[str, tuple[float, Callable[[Choices], Theme]]] = {
    "values": (17, _mix_freely(_VALUE_FORM | _FLOW)),
    "buffers": (16, _mix_freely(_BUFFER_FORM | _FLOW)),
    "both": (10, _mix_freely(_BOTH_FORMS)),
    "loops": (7, _mix_freely(_LOOPS, (1, 2))),
    "rows": (32, _make_long_rows),
    "transposes": (21, _make_transposes),
    "fragments": (18, _make_large_fragment),
    "streams": (5, _make_streams),
    "matmuls": (32, _make_matmuls),
    "pairs": (12, _make_large_matmuls),
    "products": (14, _mix_after([products.add_dot, products.add_gemm], _BOTH_FORMS)),
    "pipelines": (7, _mix_after([flow.add_pipeline], _BUFFER_FORM | _FLOW)),
    "attention": (18, _make_model_kernel(add_attention, _ROW_GRIDS)),
    "sparse": (8, _make_model_kernel(add_sparse_attention, _ROW_GRIDS)),
    "packed": (6, _make_model_kernel(add_packed_matmul, _TILE_GRIDS)),
    "convolutions": (4, _make_model_kernel(add_convolution, _TILE_GRIDS)),
}
"""Each with its weight."""


def pick_theme(choose: Choices) -> str:
    """This is a kernel's first choice."""
    with choose.part():
        return choose.weigh({name: weight for name, (weight, _) in THEMES.items()})
