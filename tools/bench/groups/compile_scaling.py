"""How compile time grows: a kernel at ten times its usual size, beside ten of the usual size.

Linear growth gives a ratio of 1 or more. Times are the process's own CPU time, with no cache.
"""

from __future__ import annotations

import functools
import time
import uuid
from collections.abc import Callable, Iterator

import numpy as np

import tilec
from table import Row, Times, WrongResultError

FACTOR = 10


def _kernel(steps: int, width: int, *, reduces: bool) -> str:
    """Each step copies its own row of a block's rows, less its greatest element if it `reduces`."""
    tile = f"tensor<1x{width}xf32>"
    body = []
    for k in range(steps):
        body.append(f"""
    %k{k} = arith.constant {k} : index
    %row{k} = arith.addi %top, %k{k} : index
    %x{k} = tile.read %x[%row{k}, %c0] else %zero : memref<?x?xf32> -> {tile}""")
        if reduces:
            body.append(f"""
    %peak{k} = tile.reduce %x{k} over [0, 1] commutative : {tile} -> f32 {{
    ^bb0(%a: f32, %b: f32):
      %greater = arith.maxnumf %a, %b : f32
      tile.yield %greater : f32
    }}
    %peaks{k} = tile.broadcast %peak{k} : f32 to {tile}
    %y{k} = arith.subf %x{k}, %peaks{k} : {tile}""")
        body.append(f"""
    tile.write %{"y" if reduces else "x"}{k}, %y[%row{k}, %c0] : {tile} -> memref<?x?xf32>""")
    return f"""
tile.kernel @steps(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {{
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %steps = arith.constant {steps} : index
  %rows = memref.dim %x, %c0 : memref<?x?xf32>
  %blocks = arith.ceildivsi %rows, %steps : index
  tile.grid (%block) in (%blocks) {{
    %top = arith.muli %block, %steps : index{"".join(body)}
  }}
}}"""


def rows() -> Iterator[Row]:
    sizes = {
        "100 copies": ((FACTOR, 1024), (FACTOR * FACTOR, 1024), False),
        "100 reductions": ((FACTOR, 1024), (FACTOR * FACTOR, 1024), True),
        "a tile of 40960": ((1, 4096), (1, FACTOR * 4096), True),
    }
    for name, (usual, large, reduces) in sizes.items():
        for place, compile_us in (("GPU", _gpu_us), ("CPU", _cpu_us)):
            measure = functools.partial(_compare, compile_us, usual, large, reduces)
            yield Row(f"compile {name} for the {place}", "10 tenths", measure, 0.5, 1)


def _compare(
    compile_us: Callable[[int, int, bool], float],
    usual: tuple[int, int],
    large: tuple[int, int],
    reduces: bool,
) -> Times:
    usual_us = min(compile_us(*usual, reduces) for _ in range(3))
    return Times(compile_us(*large, reduces), FACTOR * usual_us)


def _new_source(steps: int, width: int, reduces: bool) -> str:
    return f"// Not in any cache: {uuid.uuid4()}{_kernel(steps, width, reduces=reduces)}"


def _gpu_us(steps: int, width: int, reduces: bool) -> float:
    x = np.zeros((steps, width), np.float32)
    start = time.process_time()
    ptx = tilec.compile(_new_source(steps, width, reduces)).ptx(x, x.copy(), arch="sm_90a")
    elapsed = time.process_time() - start
    if ptx.count("st.global") < steps:
        raise WrongResultError("the PTX lacks the stores of some steps")
    return 1e6 * elapsed


def _cpu_us(steps: int, width: int, reduces: bool) -> float:
    x = np.random.default_rng(0).random((steps, width), np.float32)
    y = np.zeros_like(x)
    start = time.process_time()
    tilec.compile(_new_source(steps, width, reduces), target="cpu")(x, y)
    elapsed = time.process_time() - start
    if not np.array_equal(y, x - x.max(1, keepdims=True) if reduces else x):
        raise WrongResultError("the rows differ from NumPy's")
    return 1e6 * elapsed
