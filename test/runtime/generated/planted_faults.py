"""For each pass, an edit of its output that imitates a bug of that pass."""

import dataclasses
import re
from collections.abc import Callable, Collection

from differential.coverage import count_added
from differential.execution import Setup
from differential.generator.themes import THEMES

SIMULATOR = Setup("sim:sm_90a")


@dataclasses.dataclass(frozen=True)
class Fault:
    stage: str
    bug: str
    sign: str
    """A pattern whose count the pass changes where it does the work that the bug is in."""
    edit: Callable[[str], str]
    seed: int
    """The search starts here, at a kernel that showed the fault when this was written."""
    setup: Setup = SIMULATOR
    themes: Collection[str] = tuple(THEMES)
    edits_sign: bool = False
    """If so, the pass must have made every match of `sign`, lest the edit hit another's work."""
    is_invalid: bool = False
    """All valid choices of some passes are right, so their bugs end at the verifier."""

    def plant(self, trace):
        """The pass's faulty output, or None if this kernel gives the bug no chance."""
        if not count_added(trace, self.stage, self.sign):
            return None
        if self.edits_sign and re.search(self.sign, trace.before(self.stage)):
            return None
        faulty = self.edit(trace.after(self.stage))
        if faulty == trace.after(self.stage):
            return None
        constants = "".join(
            f"\n%{name} = arith.constant {value}"
            for name, value in [
                ("always", "true"),
                ("never", "false"),
                ("zero", "0 : index"),
                ("one", "1 : index"),
                ("seven", "7 : index"),
            ]
        )
        return re.sub(r"tile\.kernel .*", lambda head: head[0] + constants, faulty)


def replace(pattern, replacement, count=0):
    return lambda ir: re.sub(pattern, replacement, ir, count=count)


def shorten_first(op):
    return replace(rf"({op} \(.*?\) in \()%\w+", r"\1%one", 1)


def join_loops(ir):
    def join(match):
        head, indent, first, between, second = match.groups()
        for name in re.findall(r"(%\w+) =", second):
            second = re.sub(rf"{name}\b", f"%second_{name[1:]}", second)
        for name in re.findall(r"(%\w+) =", first):
            first = re.sub(rf"{name}\b", f"%first_{name[1:]}", first)
        return f"{between}{head}{first}{second}{indent}}}\n"

    body, allocs = r"((?:\2 .*\n)+)\2}\n", r"((?:.* = (?:tile\.alloc|arith\.).*\n)*)"
    return re.sub(rf"(?m)^(( +)tile\.parallel .*\n){body}{allocs}\1{body}", join, ir)


def double_groups(ir):
    return re.sub(
        r"in 1 of (64|128|256) threads", lambda m: f"in 2 of {int(m[1]) // 2} threads", ir
    )


def wait_less(op):
    return replace(rf"(tile\.{op}) ([1-9]\d*)", lambda wait: f"{wait[1]} {int(wait[2]) + 1}")


def in_matmuls(stage, bug, sign, edit, seed):
    return Fault(stage, bug, sign, edit, seed, themes=["matmuls", "pairs"])


DROP_GUARDS = replace(r"tile\.guard %\w+", "tile.guard %always")
RUN_ONCE = replace(r"(scf\.for %\w+ = %\w+ to) %\w+", r"\1 %one")
TRUST_FACTS = replace(r'tile\.expect (%\w+, ".*").*', r"tile.require \1")

FAULTS = [
    Fault(
        "tile-values-to-buffers",
        "loses masks",
        r"tile\.guard",
        DROP_GUARDS,
        seed=0,
        edits_sign=True,
    ),
    Fault(
        "tile-expand-copies",
        "copies one row",
        r"tile\.copy",
        shorten_first("tile.parallel"),
        seed=3,
    ),
    Fault(
        "tile-bind-params",
        "binds 1",
        r"tile\.param.*\n(?s:.*)in \(%\d",
        shorten_first("tile.grid"),
        seed=1,
    ),
    Fault("tile-ask-facts", "demands what it should ask", r"tile\.expect", TRUST_FACTS, seed=0),
    Fault(
        "tile-bind-facts",
        "binds the opposite",
        r"tile\.require",
        replace(r"cmpi eq(.*\n *tile\.require)", r"cmpi ne\1"),
        seed=0,
    ),
    Fault("tile-fuse-loops", "joins dependent loops", r"tile\.parallel", join_loops, seed=18),
    Fault(
        "tile-expand-collectives",
        "overlaps its groups",
        r"tile\.reduce",
        replace(r"(arith\.muli %\w+), %c8\w* : index", r"\1, %seven : index"),
        seed=7,
        setup=Setup("cpu"),
    ),
    Fault(
        "tile-expand-gemms",
        "widens one row",
        r"tile\.parallel",
        replace(
            r"(?s)(tile\.parallel \([^)]*\) in \()%\w+((?:(?!tile\.parallel).)*?tile\.gemm)",
            r"\1%one\2",
            1,
        ),
        seed=6,
        setup=Setup("cpu"),
        themes=["products"],
    ),
    in_matmuls(
        "tile-fuse-blocks",
        "starts a block where it used to",
        r"x256x",
        replace(r"constant 256 :( .*\n.*arith\.muli)", r"constant 128 :\1"),
        seed=106,
    ),
    Fault(
        "tile-trim-tiles",
        "forgets the columns past the end",
        r"tile\.parallel",
        replace(
            r"(?s)(tile\.reduce [^\n]* into (%\w+).*?)memref\.store %\w+, \2\[[^\n]*", r"\1", 1
        ),
        seed=7,
    ),
    Fault(
        "tile-split-transposes",
        "transposes twice",
        r"tile\.alloc",
        replace(r"(memref\.load %\d+)\[(%\w+), (%\w+)\]", r"\1[\3, \2]"),
        seed=11,
    ),
    Fault(
        "tile-plan",
        "gives a block to two groups",
        r"tile\.group",
        double_groups,
        seed=13,
        setup=Setup("sim:sm_90a", "exact"),
    ),
    in_matmuls(
        "tile-place-operands",
        "rounds the depth down",
        " on warps",
        replace(r"depth\(64\)", "depth(32)"),
        seed=69,
    ),
    in_matmuls(
        "tile-place-operands",
        "pads no copy",
        '"a copy of',
        replace(r"tile\.guard %\w+( {\n.*constant 0.*\n *memref\.store)", r"tile.guard %never\1"),
        seed=69,
    ),
    Fault(
        "tile-chunk-reductions",
        "computes one chunk",
        r"scf\.for",
        RUN_ONCE,
        seed=508,
        themes=["streams"],
        edits_sign=True,
    ),
    Fault(
        "tile-narrow-fragments",
        "seeks the other extremum",
        r"arith\.max\w+f .* : b?f16",
        replace(r"arith\.max(\w+f .* : b?f16)", r"arith.min\1"),
        seed=643,
        themes=["streams"],
        edits_sign=True,
    ),
    Fault(
        "tile-align-windows",
        "leaves one loop unrotated",
        r"tile\.rotate",
        replace(r"(tile\.rotate %\w+ by) %\w+", r"\1 %zero", 1),
        seed=60,
    ),
    Fault(
        "tile-infer-layouts",
        "stops after one round of a conversion",
        r"scf\.for",
        RUN_ONCE,
        seed=12,
        edits_sign=True,
    ),
    in_matmuls(
        "tile-stage-results",
        "drains the first columns again",
        r"tile\.store_fragment",
        replace(r"(tile\.store_fragment %\w+ from) \d+", r"\1 0"),
        seed=588,
    ),
    in_matmuls(
        "tile-stage-results",
        "swaps the coordinates of a box",
        r"tile\.send_fragment",
        replace(r"(tile\.send_fragment .*)\[(%\w+), (%\w+)", r"\1[\3, \2"),
        seed=193,
    ),
    in_matmuls(
        "tile-pipeline-loops",
        "reads a stage that has not landed",
        r"tile\.wait_copies",
        wait_less("wait_copies"),
        seed=126,
    ),
    in_matmuls(
        "tile-pipeline-loops",
        "frees a stage that a product still reads",
        r"tile\.release",
        wait_less("wait_gemms"),
        seed=193,
    ),
    in_matmuls(
        "tile-pipeline-loops",
        "takes one turn",
        r"tile\.resident_blocks",
        replace(r"(scf\.for %\w+ = %arg\d+ to (%\w+) step) %\w+", r"\1 \2"),
        seed=157,
    ),
    in_matmuls(
        "tile-pipeline-loops",
        "keeps a shared box to one block of a pair",
        " multicast",
        replace(" multicast", ""),
        seed=24,
    ),
    in_matmuls(
        "tile-pipeline-loops",
        "repacks a row without its shift",
        " repack ",
        replace(r"(arith\.shrui) (%\w+), %\w+ : i64", r"arith.ori \2, \2 : i64"),
        seed=168,
    ),
    Fault(
        "tile-allocate-shared",
        "overlaps live buffers",
        r" at [1-9]",
        replace(r" at \d+ :", " at 0 :"),
        seed=0,
    ),
    Fault(
        "tile-merge-blocks",
        "rounds the grid down",
        r"arith\.ceildivsi",
        replace("arith.ceildivsi", "arith.floordivsi", 1),
        seed=3,
    ),
    Fault(
        "tile-place-barriers",
        "places none",
        r"tile\.barrier",
        replace(r"tile\.barrier", ""),
        seed=0,
    ),
    Fault(
        "tile-chunk-loops",
        "runs one chunk",
        r"scf\.for",
        RUN_ONCE,
        seed=6,
        edits_sign=True,
    ),
    Fault(
        "tile-insert-guards",
        "guards nothing",
        r"tile\.guard",
        DROP_GUARDS,
        seed=44,
        edits_sign=True,
    ),
    Fault("tile-drop-guards", "proves too much", r"tile\.guard", DROP_GUARDS, seed=0),
    Fault(
        "tile-split-tails",
        "takes a tail for a full tile",
        r"\) tail\b",
        replace(r"scf\.if %\w+( {\n *tile\.parallel)", r"scf.if %always\1"),
        seed=0,
    ),
    Fault(
        "tile-assign-layouts",
        "drops iterations",
        "layout<",
        replace(r"(tile\.parallel .* thread = )\[.*\]>", r"\1[]>"),
        seed=0,
        is_invalid=True,
    ),
    Fault(
        "tile-choose-swizzles",
        "flips the bits that it reads",
        " swizzle",
        replace(r"shift = \d+", "shift = 0"),
        seed=6,
        is_invalid=True,
    ),
    Fault(
        "tile-vectorize",
        "shuffles with the wrong lane",
        r"tile\.shuffle",
        replace(r" xor \d+", " xor 1"),
        seed=7,
    ),
    Fault(
        "tile-apply-swizzles",
        "leaves one address plain",
        " swizzle",
        replace(r"arith\.xori (%\w+), %\w+ : index", r"arith.xori \1, %zero : index", 1),
        seed=5,
    ),
    Fault(
        "tile-narrow-divisions",
        "takes the remainder for the quotient",
        r"arith\.divui .* : i32",
        replace(r"arith\.divui (.* : i32)", r"arith.remui \1"),
        seed=595,
        themes=["convolutions"],
    ),
]
