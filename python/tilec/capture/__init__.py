"""Turns Python functions into IR, for every language.

| Module | Job |
|---|---|
| `ir`, `builder`, `printer` | Typed ops, where they go, and their MLIR text |
| `arith`, `floats` | Elementwise ops on scalars and tiles, each with one explicit meaning |
| `directed`, `float_bits` | Arithmetic that rounds in one direction, and exponents and neighbours |
| `codes`, `packing` | The dtypes that the dialect lacks, and tiles as bytes |
| `debug` | Printing, with formats and f-strings, and assertions |
| `tiles`, `memory`, `grid` | Tiles as values: their shapes, loads and stores, and their kernel |
| `subscripts`, `indexing`, `rearrange` | Reading and assigning parts of a tile, and joining tiles |
| `collectives`, `combiners`, `atomics` | Reductions, scans and atomic updates |
| `products` | Matrix products |
| `source`, `function` | A function's syntax tree, names and parameters |
| `values`, `language` | What a language provides: its run-time values and its rules |
| `flow`, `loops` | Assignments, branches, loops and early exits as SSA values and regions |
| `expressions`, `interpreter` | Runs what is constant in Python, and emits the rest |
| `generators` | Inlines a context manager that is written as a generator |

The smallest whole language is `Plain` in test/runtime/capture/test_capture_interpreter.py.
"""
