"""Which ops, conversions and fast paths a compile used, from its IR and its remarks."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Trace:
    """What TILEC_DUMP_DIR holds for one variant."""

    stages: dict[str, str]
    """The IR after each pass, in order."""
    explanation: str

    @staticmethod
    def read(folder: Path) -> Trace:
        files = sorted(folder.glob("*.mlir"))
        explanation = folder / "explain.txt"
        return Trace(
            {file.stem.partition("-")[2]: file.read_text() for file in files},
            explanation.read_text() if explanation.exists() else "",
        )

    def after(self, stage: str) -> str:
        return self.stages.get(stage, "")

    def before(self, stage: str) -> str:
        names = list(self.stages)
        return self.stages[names[names.index(stage) - 1]] if stage in names else ""


Test = Callable[[Trace], object]


def _after(stage: str, pattern: str) -> Test:
    return lambda trace: re.search(pattern, trace.after(stage))


def _source(pattern: str) -> Test:
    return _after("source", pattern)


def _remark(pattern: str) -> Test:
    return lambda trace: re.search(pattern, trace.explanation)


def count_added(trace: Trace, stage: str, pattern: str) -> int:
    after, before = (
        len(re.findall(pattern, ir)) for ir in (trace.after(stage), trace.before(stage))
    )
    return after - before


def _adds(stage: str, pattern: str) -> Test:
    return lambda trace: count_added(trace, stage, pattern) > 0


def _removes(stage: str, pattern: str) -> Test:
    return lambda trace: count_added(trace, stage, pattern) < 0


def _reuses_shared(trace: Trace) -> bool:
    offsets = re.findall(r"tile\.alloc shared.* at (\d+)", trace.after("tile-allocate-shared"))
    return len(set(offsets)) < len(offsets)


def _has_operand_in_registers(trace: Trace) -> bool:
    ir = trace.after("tile-place-operands")
    firsts = re.findall(r"tile\.gemm (%\w+)", ir)
    return any(f"{name} = tile.alloc fragment" in ir for name in firsts)


def _list_loops(ir: str) -> list[str]:
    return [body for _, body in re.findall(r"(?m)^(?=( +)(?! ).*scf\.for .*\n((?:\1 .*\n)+))", ir)]


def _in_loop(pattern: str, stage: str = "source") -> Test:
    return lambda trace: any(re.search(pattern, body) for body in _list_loops(trace.after(stage)))


def _all(*tests: Test) -> Test:
    return lambda trace: all(test(trace) for test in tests)


def _has_loaded_origin(trace: Trace) -> bool:
    """Whether a loop around a product multiplies a loaded integer, perhaps after a cast."""
    loaded = r"(%\w+) = (?:memref\.load .*xi\d+[,>]|tile\.load .*-> i\d+).*\n"
    cast = r".*(%\w+) = arith\.(?:index_cast|trunci) \1 .*\n"
    pattern = rf"{loaded}(?:{cast})?.*arith\.muli (?:\1|\2), (?s:.*){_PRODUCT}"
    return bool(_in_loop(pattern)(trace))


def _has_fallback(trace: Trace) -> bool:
    return "tile.expect_bytes 0 " in trace.after("tile-pipeline-loops")


def _in_producer(pattern: str) -> Test:
    def test(trace: Trace) -> object:
        ir = trace.after("tile-pipeline-loops")
        producer = re.search(r"(?m)^( +)tile\.producer .*\n((?:\1 .*\n)+)", ir)
        return producer and re.search(pattern, producer[2])

    return test


def _has_deferred_wait(trace: Trace) -> bool:
    """Whether a loop that is not rotated has several products in flight."""
    waits = re.search(r"wait_gemms (?:[1-9] for|0 for %\w+,)", trace.after("tile-pipeline-loops"))
    return bool(waits) and "a trip later" not in trace.explanation


_is_longest_first = _remark("the longest loops start first")

_OPERANDS = {
    **{dtype: rf".* : \w+<[\dx]*x{dtype}" for dtype in ("f16", "bf16", "f64", "i8", "f8")},
    "f32": r"(?!.* tf32 ).* : \w+<[\dx]*xf32",
    "tf32": ".* tf32 ",
}
_PRODUCT = r"tile\.(?:dot|gemm) "
_TILE_OPS = """assert atomic broadcast cast_pointer copy dot gather gemm guard iota load offset
    parallel param permute pipelined read reshape scatter store take write"""
_OTHER_OPS = "memref.load memref.store scf.for scf.if scf.while"
_CASTS = "extf extsi extui fptosi index_cast sitofp truncf trunci"

FEATURES: dict[str, dict[str, Test]] = {
    "Ops": {
        **{f"tile.{op}": _source(rf"tile\.{op}\b") for op in _TILE_OPS.split()},
        **{op: _source(rf"{op}\b") for op in _OTHER_OPS.split()},
        **{f"tile.alloc {s}": _source(f"tile.alloc {s}") for s in ("fragment", "shared", "local")},
        "tile.reduce of tiles": _source(r"tile\.reduce .*: tensor"),
        "tile.reduce of buffers": _source(r"tile\.reduce .* into"),
        "tile.reduce in order": _source(r"tile\.reduce .*\] :"),
        "tile.reduce of several sources": _source(r"tile\.reduce \S+, "),
        "tile.scan forwards": _source(r"tile\.scan .*\) :"),
        "tile.scan in reverse": _source(r"tile\.scan .* reverse"),
    },
    "Conversions": {
        **{f"arith.{op}": _source(rf"arith\.{op}\b") for op in _CASTS.split()},
        "layout, through shared memory": _remark("since threads exchange it"),
        "layout, in rounds": _adds("tile-infer-layouts", r"scf\.for"),
        "fragment to local": _adds("tile-infer-layouts", "tile.alloc local"),
    },
    "Fast paths": {
        "fused loops": _removes("tile-fuse-loops", r"tile\.parallel"),
        "trimmed tile": _remark("columns are computed"),
        "split transpose": _adds("tile-split-transposes", r"tile\.parallel"),
        "chunked reduction": _remark("is only reduced"),
        "aligned windows": _remark("take aligned windows"),
        "reduction by shuffles": _remark("reduction takes [1-9]"),
        "reduction through memory": _remark(r"reduction takes .* and [1-9]\d* through"),
        "deferred sum": _remark("meet only once"),
        "scan by shuffles": _remark("scan takes [1-9]"),
        "scan through memory": _remark(r"scan takes .* and [1-9]\d* through"),
        "reused shared memory": _reuses_shared,
        "merged blocks": _remark("blocks are merged"),
        "barrier": _adds("tile-place-barriers", r"tile\.barrier"),
        "narrowed tile": _remark("stays in 16 bits"),
        "chunked loop": _adds("tile-chunk-loops", r"scf\.for"),
        "dropped guard": _removes("tile-drop-guards", r"tile\.guard"),
        "split tail": lambda trace: re.search(r"\) tail\b", trace.after("tile-assign-layouts")),
        "swizzle": _remark("is swizzled"),
        "vector load": _remark(r"the load of .* moves \d+ bytes\n"),
        "vector store": _remark(r"the store of .* moves \d+ bytes\n"),
        "tested vector load": _remark("the load of .* wherever a test"),
        "tested vector store": _remark("the store of .* wherever a test"),
        "prefetch for a later block": _after(
            "convert-tile-kernels-to-nvvm", r"nvvm\.prefetch level"
        ),
    },
    "Products": {
        **{
            f"product of {name}": _source(rf"tile\.(dot|gemm) {operands}")
            for name, operands in _OPERANDS.items()
        },
        "product on threads": _remark("runs without tensor cores"),
        "product on warps": _remark("by warps"),
        "product on warpgroups": _remark("by warpgroups"),
        "transposed operand": _after("tile-place-operands", r"tile\.gemm .* transposed"),
        "slice as an operand": _source(r"tile\.gemm .*%c[1-9]\d*[],]"),
        "copied operand": _remark("from a copy of"),
        "operand in registers": _has_operand_in_registers,
        "staged result": _remark("this result goes through shared memory"),
        "result by the copy engine": _remark("the copy engine stores this result"),
        "addition by the copy engine": _remark("the copy engine adds this result"),
        "product that clears": _after("tile-pipeline-loops", r"tile\.gemm .* clears"),
    },
    "Pipelines": {
        "copies by threads": _remark("which its threads fill"),
        "copies by the copy engine": _remark("which the copy engine fills"),
        "patches by the copy engine": _after("tile-pipeline-loops", r"tensor_map .* patches"),
        "copy engine under a test": _has_fallback,
        "asynchronous copy": _remark("bytes asynchronously"),
        "asynchronous product": _after("tile-pipeline-loops", r"tile\.gemm .* async"),
        "persistent blocks": _remark("take turns"),
        "paired blocks": _remark("blocks run in pairs"),
        "fused blocks": _remark("neighbouring blocks are fused"),
        "repacked operand": _remark("is first copied to scratch memory"),
        "blocks in bands": lambda trace: (
            count_added(trace, "tile-pipeline-loops", r"arith\.maxsi") > 0
            and not _is_longest_first(trace)
        ),
        "longest blocks first": _is_longest_first,
        "rotated loop": _remark("this product runs a trip later"),
        "turns of warpgroups": _after("tile-pipeline-loops", r"tile\.take_turn"),
        "deferred wait": _has_deferred_wait,
        "resident operand": _in_producer(r"tile\.load_box .* : memref<1x"),
        "registers handed over": _remark("hands its registers over"),
        "copy engine under a condition": _in_producer(
            r"(?m)^( +)(?! ).*scf\.for .*\n(?:\1 .*\n)*?\1  scf\.if .*\n(?:\1   .*\n)*?"
            r"\1    tile\.load_box "
        ),
        "loads in the producer": _in_producer(r"(?:memref\.load %arg|tile\.load )"),
    },
    "Loops around products": {
        "reduction between products": _in_loop(rf"(?s){_PRODUCT}.*tile\.reduce.*{_PRODUCT}"),
        "mask between products": _in_loop(
            rf"(?s){_PRODUCT}.*arith\.select [^\n]*f32.*tile\.reduce.*{_PRODUCT}"
        ),
        "chain fed by the copy engine": _all(
            _in_loop(r"(?s) on warpgroups.*tile\.reduce.* on warpgroups", "tile-place-operands"),
            _remark("which the copy engine fills"),
        ),
        "atomic after a product": _in_loop(rf"(?s){_PRODUCT}.*tile\.atomic"),
        "origin loaded from a list": _has_loaded_origin,
        "copy under a condition": _in_loop(
            r"(?m)^( +)(?! ).*scf\.if .*\n(?:\1 .*\n)*?\1 .*tile\.(?:read|copy) "
        ),
        "product under a condition": _in_loop(
            rf"(?m)^( +)(?! ).*scf\.if .*\n(?:\1 .*\n)*?\1 .*{_PRODUCT}"
        ),
        "packed operand": _in_loop(rf"(?s)arith\.shr[su]i.*arith\.mulf.*{_PRODUCT}"),
        "gathered operand": _all(
            _remark("do not form a rectangle|channels may be no multiple"),
            _remark("bytes asynchronously"),
        ),
    },
}


def find_features(trace: Trace) -> set[str]:
    return {name for group in FEATURES.values() for name, test in group.items() if test(trace)}
