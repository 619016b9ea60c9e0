"""Kernels whose threads hand values to each other, and a way to take their barriers away."""

import dataclasses
import subprocess
from collections.abc import Callable

import numpy as np
from installed import find_tool

SHAPE = (5, 128)
ROWS = "memref<5x128xi32>"
ROW = "memref<128xi32>"


def make_input():
    return np.random.default_rng(0).integers(1, 100, SHAPE, dtype=np.int32)


def kernel(body):
    """A kernel in which block `%row` of 128 threads runs `body` on a row of `%a` and `%out`."""
    return f"""tile.kernel @rows(%a: {ROWS} {{tile.name = "a"}},
    %out: {ROWS} {{tile.name = "out"}}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c40 = arith.constant 40 : index
  %c127 = arith.constant 127 : index
  %c128 = arith.constant 128 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  tile.grid (%row) in (%c5) threads(%c128) {{
    {body}
  }}
}}
"""


def each(*lines):
    """A loop over a row, in which `%x` is `a[row, i]` and `%j` is `i` from the other end."""
    body = "\n".join(lines)
    return f"""tile.parallel (%i) in (%c128) {{
      %x = memref.load %a[%row, %i] : {ROWS}
      %j = arith.subi %c127, %i : index
      {body}
    }}
    """


def thrice(body):
    return f"scf.for %k = %c0 to %c3 step %c1 {{\n{body}}}\n"


def alloc(name):
    return f'%{name} = tile.alloc shared "{name}" : {ROW}\n'


def store(value, name, index="%i"):
    return f"memref.store {value}, %{name}[{index}] : {ROW}"


def add_reversed(name):
    """out[row, i] += name[j]"""
    return each(
        f"%y = memref.load %{name}[%j] : {ROW}",
        f"tile.atomic add relaxed device %out[%row, %i : index, index] with %y : {ROWS} -> i32",
    )


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    reference: Callable


def count_values(a):
    return np.stack([np.bincount(row, minlength=128) for row in a])


SHARED_CASES = {
    "exchange": Case(
        kernel(alloc("s") + each(store("%x", "s")) + add_reversed("s")), lambda a: a[:, ::-1]
    ),
    "back_edge": Case(
        kernel(
            alloc("s")
            + thrice(
                "%step = arith.index_cast %k : index to i32\n"
                + each("%v = arith.addi %x, %step : i32", store("%v", "s"))
                + add_reversed("s")
            )
        ),
        lambda a: 3 * a[:, ::-1] + 3,
    ),
    "reused_storage": Case(
        kernel(
            alloc("first")
            + alloc("second")
            + each(store("%x", "first"))
            + add_reversed("first")
            # In a loop of its own, it is not fused with the last use of the first buffer.
            + thrice(
                each("%v = arith.muli %x, %x : i32", store("%v", "second")) + add_reversed("second")
            )
        ),
        lambda a: (a + 3 * a * a)[:, ::-1],
    ),
    "guarded": Case(
        kernel(
            alloc("s")
            + each(store("%zero", "s", "%j"))
            + each(
                "%low = arith.cmpi slt, %i, %c40 : index",
                f"tile.guard %low {{\n{store('%x', 's')}\n}}",
            )
            + add_reversed("s")
        ),
        lambda a: np.where(np.arange(128) < 40, a, 0)[:, ::-1],
    ),
    "histogram": Case(
        kernel(
            alloc("bins")
            + each(store("%zero", "bins"))
            + each(
                "%bin = arith.index_cast %x : i32 to index",
                f"tile.atomic add relaxed block %bins[%bin : index] with %one : {ROW} -> i32",
            )
            + add_reversed("bins")
        ),
        lambda a: count_values(a)[:, ::-1],
    ),
    "scan": Case(
        kernel(
            f"%f = tile.alloc fragment : {ROW}\n"
            + each(store("%x", "f"))
            + f"""tile.scan %f along(0) : {ROW} into %f : {ROW} {{
            ^bb0(%left: i32, %right: i32):
              %sum = arith.addi %left, %right : i32
              tile.yield %sum : i32
            }}
            """
            + each(f"%y = memref.load %f[%i] : {ROW}", f"memref.store %y, %out[%row, %i] : {ROWS}")
        ),
        lambda a: a.cumsum(axis=1),
    ),
}


def distribute(path, schedule="exact"):
    """The lines of each thread's own code, which keep their places in the file at `path`."""
    passes = [f"--tile-specialize=schedule={schedule}", "--tile-distribute"]
    locations = ["--mlir-print-debuginfo", "--mlir-print-local-scope"]
    command = [find_tool("tile-opt"), path, *passes, *locations]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def drop_each_barrier(lines):
    """For each barrier, the code without it."""
    barriers = [number for number, line in enumerate(lines) if "tile.barrier" in line]
    return ["\n".join(lines[:number] + lines[number + 1 :]) for number in barriers]
