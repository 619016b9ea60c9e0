"""Small kernels in MLIR that the tests of the Python package share."""

import functools
from pathlib import Path

import tilec
from tilec import dtypes

VECTOR_ADD = Path(__file__).resolve().parents[2] / "examples/vector_add.mlir"

_MLIR_TYPES = {name: dtype.mlir for name, dtype in dtypes.BY_NAME.items()}


def _attributes(name, dtype):
    unsigned = f', tile.dtype = "{dtype}"' if dtype.startswith("uint") else ""
    return f'{{tile.name = "{name}"{unsigned}}}'


@functools.cache
def vector_add(block_n=1024, schedule="auto"):
    return tilec.compile(VECTOR_ADD, params={"BLOCK_N": block_n}, schedule=schedule)


@functools.cache
def copy(dtype="float32"):
    """copy(source, out), for 2-D arrays with any strides."""
    array = f"memref<?x?x{_MLIR_TYPES[dtype]}, strided<[?, ?]>>"
    return tilec.compile(f"""
tile.kernel @copy(%source: {array} {_attributes("source", dtype)},
                  %out: {array} {_attributes("out", dtype)}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %rows = memref.dim %out, %c0 : {array}
  %columns = memref.dim %out, %c1 : {array}
  %blocks = arith.ceildivsi %columns, %c128 : index
  tile.grid (%block, %row) in (%blocks, %rows) {{
    %base = arith.muli %block, %c128 : index
    tile.parallel (%i) in (%c128) {{
      %column = arith.addi %base, %i : index
      %value = memref.load %source[%row, %column] : {array}
      memref.store %value, %out[%row, %column] : {array}
    }}
  }}
}}
""")


@functools.cache
def store(dtype):
    """store(out, at, value) sets out[at] = value."""
    element = _MLIR_TYPES[dtype]
    return tilec.compile(f"""
tile.kernel @store(%out: memref<?x{element}> {_attributes("out", dtype)},
                   %at: index {{tile.name = "at"}},
                   %value: {element} {_attributes("value", dtype)}) {{
  %c1 = arith.constant 1 : index
  tile.grid (%block) in (%c1) {{
    memref.store %value, %out[%at] : memref<?x{element}>
  }}
}}
""")


@functools.cache
def transpose(dtype, rows, columns, swizzle=""):
    """transpose(x, y), a tile at a time through the shared buffer "staged"."""
    element = _MLIR_TYPES[dtype]
    array, tile = f"memref<?x?x{element}>", f"memref<{rows}x{columns}x{element}>"
    return tilec.compile(f"""
tile.kernel @transpose(%x: {array} {_attributes("x", dtype)},
                       %y: {array} {_attributes("y", dtype)}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant {rows} : index
  %columns = arith.constant {columns} : index
  %zero = arith.constant 0 : {element}
  %m = memref.dim %x, %c0 : {array}
  %n = memref.dim %x, %c1 : {array}
  %down = arith.ceildivsi %m, %rows : index
  %across = arith.ceildivsi %n, %columns : index
  tile.grid (%a, %d) in (%across, %down) {{
    %top = arith.muli %d, %rows : index
    %left = arith.muli %a, %columns : index
    %staged = tile.alloc shared "staged" {swizzle} : {tile}
    tile.copy %x[%top, %left] [{rows}, {columns}] else %zero
        to %staged[%c0, %c0] [{rows}, {columns}] : {array} to {tile}
    tile.parallel (%j, %i) in (%columns, %rows) {{
      %row = arith.addi %left, %j : index
      %column = arith.addi %top, %i : index
      %value = memref.load %staged[%i, %j] : {tile}
      memref.store %value, %y[%row, %column] : {array}
    }}
  }}
}}
""")
