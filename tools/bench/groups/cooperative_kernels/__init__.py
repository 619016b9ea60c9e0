"""The same three kernels in each language, under the language's own import.

Each module has `softmax(x, y)` and `rms_norm(x, weight, eps, y)`, which give a block one row, and
`transpose(x, y)`. Triton's `exp` and `/` are approximate, so the other two ask for the same.
"""
