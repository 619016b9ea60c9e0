"""Reductions and scans, and associative combiners whose results no regrouping can change."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from .control import branch
from .draft import Buffer, Draft
from .writer import FLOATS, INTEGERS, Shape, Value, in_mlir, in_numpy, types

Values = Sequence[Value]


@dataclasses.dataclass(frozen=True)
class Combiner:
    dtypes: Sequence[str]
    combine: Callable[[Draft, Values, Values], Values]
    is_commutative: bool
    prepare: Callable[[Draft, Value], Value] | None = None
    """Applies to each element of the first source."""
    finish: Callable[[Draft, Value], Value] | None = None
    """Applies to each element of the first result."""


def _by(*ops: str) -> Callable[[Draft, Values, Values], Values]:
    return lambda k, a, b: [k.binary(*each) for each in zip(ops, a, b, strict=True)]


def _find_largest(k: Draft, a: Values, b: Values) -> Values:
    is_tie_won = k.binary("andi", k.compare("eq", a[0], b[0]), k.compare("lt", a[1], b[1]))
    wins = k.binary("ori", k.compare("gt", a[0], b[0]), is_tie_won)
    return [k.select(wins, *pair) for pair in zip(a, b, strict=True)]


def _compose(k: Draft, a: Values, b: Values) -> Values:
    """Of the maps x -> a[0] * x + a[1]. Every element and every swap shows in the result."""
    return [k.binary("muli", a[0], b[0]), k.binary("addi", k.binary("muli", a[1], b[0]), b[1])]


def _sum_segments(k: Draft, a: Values, b: Values) -> Values:
    return [k.select(b[1], b[0], k.binary("addi", a[0], b[0])), k.binary("ori", a[1], b[1])]


def _keep_last_positive(k: Draft, a: Values, b: Values) -> Values:
    return branch(k, k.cast(b[0], "i1"), a, lambda truth: b if truth else a)


def _make_odd(k: Draft, x: Value) -> Value:
    """Products of odd numbers never wrap to zero."""
    return k.binary("ori", x, 1)


def _make_small(k: Draft, x: Value) -> Value:
    return k.cast(k.cast(x, "i8"), x.dtype)


def pick_combiner(k: Draft, dtype: str) -> Combiner:
    whole, wide = dtype if dtype in INTEGERS else "i32", "f64" if dtype == "f64" else "f32"
    number = "i8" if dtype == "i1" else dtype
    largest, smallest = ("maxnumf", "minnumf") if dtype in FLOATS else ("maxsi", "minsi")
    total = Combiner([whole], _by("addi"), True)
    if dtype in FLOATS:
        total = Combiner([wide], _by("addf"), True, finish=_make_small)
    # Long rows take their fast paths only where the order is free.
    ordered = 0.3 if k.theme.row_length else 1
    options = [
        (4, Combiner([dtype], _by("xori"), True) if dtype == "i1" else total),
        (1, Combiner([number], _by(largest), True)),
        (1, Combiner([whole], _by("muli"), True, _make_odd)),
        (1, Combiner([number, whole], _by(smallest, "xori"), True)),
        (1, Combiner([number, "i32"], _find_largest, True)),
        (3 * ordered, Combiner([whole, whole], _compose, False, _make_odd)),
        (ordered, Combiner([whole, "i1"], _sum_segments, False)),
        (1.5 * ordered, Combiner([dtype], _keep_last_positive, False)),
        (0.5 * ordered, Combiner([dtype], lambda k, a, b: a, False)),
    ]
    return options[k.choose.weigh({n: weight for n, (weight, _) in enumerate(options)})][1]


@dataclasses.dataclass(frozen=True)
class Collective:
    combiner: Combiner
    axes: list[int]
    shape: Shape
    """Of the results."""
    mlir: str
    """The op, with a gap for its sources."""
    numpy: str


def pick_reduction(k: Draft, shape: Shape, dtype: str) -> Collective:
    axes = [len(shape) - 1]
    if k.is_odd(2):
        axes = sorted(k.choose.shuffle(range(len(shape)))[: k.choose.pick([1, 1, 2, 3])])
    combiner = pick_combiner(k, dtype)
    mark = " commutative" if combiner.is_commutative and not k.choose.chance(0.15) else ""
    kept = tuple(extent for axis, extent in enumerate(shape) if axis not in axes)
    mlir = f"tile.reduce {{}} over {axes}{mark}"
    return Collective(combiner, axes, kept, mlir, f"reduce({{}}, {axes}, {{}})")


def reduce_rows_by(op: str, shape: Shape, dtype: str) -> Collective:
    combiner = Combiner([dtype], _by(op), True)
    mlir = "tile.reduce {} over [1] commutative"
    return Collective(combiner, [1], shape[:1], mlir, "reduce({}, [1], {})")


def pick_scan(k: Draft, shape: Shape, dtype: str) -> Collective:
    axis, reverse = k.choose.recent(range(len(shape))), k.choose.chance(0.5)
    mlir = f"tile.scan {{}} along({axis}){' reverse' * reverse}"
    numpy = f"scan({{}}, {axis}, {reverse}, {{}})"
    return Collective(pick_combiner(k, dtype), [axis], shape, mlir, numpy)


def _write(k: Draft, collective: Collective, head: str, sources: Sequence[object]) -> str:
    """Writes the op from its head on, and gives the twin's call."""
    a, b = ([Value(k.name(), dtype) for dtype in collective.combiner.dtypes] for _ in range(2))
    function = k.name("combine")
    with k.region(head + " {", f"def {function}({in_numpy([*a, *b])}):", k.live):
        k.line(f"^bb0({', '.join(f'%{value}: {value.type}' for value in [*a, *b])}):")
        both = collective.combiner.combine(k, a, b)
        k.line(f"tile.yield {in_mlir(both)} : {types(both)}", f"return [{in_numpy(both)}]")
    return collective.numpy.format(function, in_numpy(sources))


def combine_tiles(k: Draft, collective: Collective, sources: Values) -> list[Value]:
    results = [Value(k.name(), source.dtype, collective.shape) for source in sources]
    op = collective.mlir.format(in_mlir(sources))
    head = f"{in_mlir(results)} = {op} : {types(sources)} -> {types(results)}"
    k.line(numpy=f"[{in_numpy(results)}] = {_write(k, collective, head, sources)}")
    return results


def combine_buffers(
    k: Draft, collective: Collective, sources: Sequence[Buffer], targets: Sequence[Buffer]
) -> None:
    kinds = [", ".join(buffer.type for buffer in side) for side in (sources, targets)]
    op = collective.mlir.format(in_mlir(sources))
    head = f"{op} : {kinds[0]} into {in_mlir(targets)} : {kinds[1]}"
    results = [k.name() for _ in targets]
    k.line(numpy=f"[{in_numpy(results)}] = {_write(k, collective, head, sources)}")
    for target, result in zip(targets, results, strict=True):
        k.line(numpy=f"np.copyto({target}, {result}.reshape({target.shape}), where={k.live})")
